"""Find a table by ticker in a sheet, among its titles, notes and totals."""

import numpy as np

from tailfactors.data.read import vocabulary
from tailfactors.data.read.cells.date_spellings import looks_like_date
from tailfactors.data.read.cells.number_spellings import looks_numeric
from tailfactors.data.read.files.sheets import Sheet, quoted, sheet_of_columns
from tailfactors.data.read.tables.table import FileTable
from tailfactors.data.read.vocabulary import word
from tailfactors.errors import listing

_HEAD_ROWS = 50


def undated_table(sheet: Sheet) -> FileTable | None:
    """The sheet's one table, if it has any rows."""
    every = np.arange(sheet.cells.num_rows)
    if sheet.is_typed:
        return FileTable.cut(sheet, every, names=sheet.header[-1]) if len(every) else None
    rows = sheet.rows_text(every)
    counts = [0 if row[0].startswith("# ") else sum(map(bool, row)) for row in rows]
    full = [at for at, count in enumerate(counts) if count > 1]
    if not full:
        return None
    if len(full) == 2 and _runs_across(rows[full[0]], rows[full[1]]):
        pairs = [pair for pair in zip(*(rows[at] for at in full), strict=True) if pair[0]]
        sheet = sheet_of_columns(sheet.place, sheet.name, zip(*pairs, strict=True))
        rows = [list(pair) for pair in pairs]
        counts, full = [2] * len(rows), list(range(len(rows)))
    top = _header_row(rows, full, counts)
    names = [""] * len(rows[0]) if top is None else rows[top]
    body, skipped = [], []
    for at in range(full[0] if top is None else top + 1, len(rows)):
        first = next(filter(None, rows[at]), "")
        # Total and SUM are also firms, unless they close the table.
        is_total = word(first) in vocabulary.TOTAL and at >= full[-1] and first != "SUM"
        has_lost_ticker = counts[at] == 1 and looks_numeric(first) and at < full[-1]
        is_units = top is not None and at == top + 1 and _are_units(rows[at], names)
        if rows[at] != names and not (is_total or is_units) and (counts[at] > 1 or has_lost_ticker):
            body.append(at)
        elif first and rows[at] != names:
            skipped.append(quoted(first))
    notices = left_out_notices(sheet, skipped)
    return FileTable.cut(sheet, np.array(body), names=names, notices=notices) if body else None


def left_out_notices(sheet: Sheet, skipped: list[str]) -> tuple[str, ...]:
    notice = f"{sheet.place}: left out {listing(skipped)}, as totals, notes or rows with no value"
    return (notice,) if skipped else ()


def is_value(cell: str) -> bool:
    return looks_numeric(cell) or looks_like_date(cell)


def _are_units(row: list[str], names: list[str]) -> bool:
    """A row such as 'USD' below the header has neither a ticker nor a value."""
    position = vocabulary.first_named(names, vocabulary.ASSET) or 0
    return not row[position] and not any(map(is_value, row))


def _runs_across(upper: list[str], lower: list[str]) -> bool:
    """Whether two rows are tickers over their numbers."""
    cells = [(name, cell) for name, cell in zip(upper, lower, strict=True) if name]
    if word(cells[0][0]) in vocabulary.ASSET:
        return word(cells[0][1]) in vocabulary.HEADINGS and all(is_value(c) for _, c in cells[1:])
    is_header = any(word(name) in vocabulary.HEADINGS or is_value(name) for name, _ in cells)
    return not is_header and all(looks_numeric(cell) for _, cell in cells)


def _header_row(rows: list[list[str]], full: list[int], counts: list[int]) -> int | None:
    """The row with most known headings, or else the first that is as full as the rows below."""
    usual = np.median([counts[at] for at in full])
    first = next(at for at in full if counts[at] >= usual)
    # pandas leaves the corner empty, so a header may be one name short.
    wide = [
        at for at in range(min(full[-1] + 1, _HEAD_ROWS)) if counts[at] + (not rows[at][0]) >= usual
    ]
    known = {at: sum(word(cell) in vocabulary.HEADINGS for cell in rows[at]) for at in wide}
    for at in sorted(known, key=lambda at: -known[at]):
        if known[at] > (at > first) and not any(map(is_value, rows[at])):
            return at
    if first - 1 in wide:
        return first - 1
    corner, *values = filter(None, rows[first])
    if any(map(is_value, values)):
        return None
    below = list(zip(*(rows[at] for at in full[:_HEAD_ROWS] if at > first), strict=True))[1:]
    if not below or any(2 * sum(map(is_value, cells)) > len(cells) for cells in below):
        return first
    # With no numbers at all, as in a list of groups, a ticker in the corner means no header.
    return None if corner.isupper() or corner[0].isdigit() or values[0] in below[0] else first

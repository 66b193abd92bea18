"""Find the table of positions in a file, among its titles, notes and other tables."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tailfactors.data.holdings.blocks import Block, Row, stacked_blocks
from tailfactors.data.holdings.dates import stated_day
from tailfactors.data.holdings.headings import heading
from tailfactors.data.holdings.interactive_brokers import ENVELOPE, account, labelled_blocks
from tailfactors.data.holdings.options import HoldingsOptions
from tailfactors.data.holdings.statement import Statement
from tailfactors.data.read.files.sheets import Sheet, label, quoted
from tailfactors.data.read.tables.by_ticker import FilePath, one_files_sheets
from tailfactors.data.read.tables.table import FileTable, choose_table
from tailfactors.data.read.tables.undated import is_value, left_out_notices, undated_table
from tailfactors.data.read.tables.unused import refuse_unused, unused_options
from tailfactors.data.read.vocabulary import word
from tailfactors.errors import DataError, OptionError, listing, notify


def open_statement(path: FilePath, options: HoldingsOptions) -> Statement:
    sheets = one_files_sheets(path, options.encoding)
    found = [one for sheet in sheets for one in _statements(sheet, options)]
    if not found:
        raise DataError(f"{path} has no rows of positions: each needs a ticker and a size")
    statement = found[choose_table([one.table for one in found], options.table)]
    table = statement.table
    notify(*table.notices)
    every = range(table.cells.num_columns)
    refuse_unused(unused_options(table, replace(options, date_order=None), (), every), path)
    return replace(statement, decimal=options.decimal or statement.decimal)


def _statements(sheet: Sheet, options: HoldingsOptions) -> list[Statement]:
    rows, lines = _rows(sheet), sheet.lines.tolist()
    if sheet.is_typed:
        blocks = [Block(sheet.header[-1], rows=rows, lines=lines)] if rows else []
    elif options.names is not None:
        blocks = [_named(sheet.place, rows, lines, options)]
    else:
        if rows and rows[0][0] in ENVELOPE:
            rows = [[""] * len(row) if row[0] in ENVELOPE else row for row in rows]
        blocks = labelled_blocks(rows, lines) or stacked_blocks(rows, lines)
        if found := account(blocks):
            positions, base, rates, net_value = found
            whole = _statement(sheet, [positions])
            return [
                replace(
                    whole, decimal="point", base_currency=base, rates=rates, net_value=net_value
                )
            ]
        if any(block.section or "trade" in block.roles for block in blocks):
            blocks = [block for block in blocks if block.lists_positions and not block.section]
        else:
            blocks = [one for one in blocks if one.lists_positions] or _plain(sheet, rows, lines)
    if sheet.is_typed and options.names is not None:
        raise OptionError(f"{sheet.place} names its own columns: leave out --holdings-names")
    return [_statement(sheet, parts) for parts in _continued(blocks)]


def _rows(sheet: Sheet) -> list[Row]:
    return list(map(list, zip(*map(_labels, sheet.cells.columns), strict=True)))


def _labels(column: pa.ChunkedArray) -> list[str]:
    """`label` of each cell, called only for those that it may change."""
    if column.type != pa.string():
        return list(map(label, column.to_pylist()))
    column = column.fill_null("")
    cells: list[str] = column.to_numpy().tolist()
    is_odd = pc.match_substring_regex(column, r"""^[ '="]| $|[^ -~]""").to_numpy()
    for row in np.flatnonzero(is_odd).tolist():
        cells[row] = label(cells[row])
    return cells


def _named(place: str, rows: list[Row], lines: list[int], options: HoldingsOptions) -> Block:
    given = options.names.split(",") if isinstance(options.names, str) else options.names
    names = [name.strip() for name in given or ()]
    full = [at for at, row in enumerate(rows) if sum(map(bool, row)) > 1]
    width = max((at + 1 for row in rows for at, cell in enumerate(row) if cell), default=0)
    if len(names) != width:
        raise OptionError(f"{place} has {width} columns: give as many in --holdings-names")
    if full and not any(map(is_value, rows[full[0]])):
        notify(f"{place}: read the given names in place of {listing(rows[full.pop(0)][:width])}")
    return Block(names, rows=[rows[at][:width] for at in full], lines=[lines[at] for at in full])


def _plain(sheet: Sheet, rows: list[Row], lines: list[int]) -> list[Block]:
    """A table with no header, with headings that are not known, or that runs across."""
    if (table := undated_table(sheet)) is None:
        return []
    body = table.lines.tolist()
    block = Block(table.names, rows=_rows(table), lines=body)
    if len(table.names) == len(rows[0]):
        taken = set(body)
        others = [(line, row) for line, row in zip(lines, rows, strict=True) if line not in taken]
        block.above = [row for line, row in others if line < body[0] and row != table.names]
        block.below = [row for line, row in others if line > body[0] and any(row)]
    return [block]


def _continued(blocks: list[Block]) -> list[list[Block]]:
    """A header is repeated for each account or page. Under the same dated title, it starts anew."""
    groups: list[list[Block]] = []
    for block in (block for block in blocks if block.rows):
        dated = [row for row in block.above if stated_day([row])]
        for parts in groups:
            pairs = zip(map(word, parts[0].names), map(word, block.names), strict=True)
            is_alike = all(ours == theirs or not (ours and theirs) for ours, theirs in pairs)
            if is_alike and not any(row in parts[0].above for row in dated):
                parts.append(block)
                break
        else:
            groups.append([block])
    return groups


def _statement(sheet: Sheet, parts: list[Block]) -> Statement:
    names = [max(own, key=bool) for own in zip(*(part.names for part in parts), strict=True)]
    below = [row for part in parts for row in part.below]
    rows = [row for part in parts for row in part.rows]
    columns: list[Row] = [list(column) for column in zip(*rows, strict=True)]
    day, days = stated_day(below) if not stated_day(parts[0].above) else "", []
    for part in parts:
        day = stated_day(part.above) or day
        days += [day] * len(part.rows)
    titles = [next(filter(None, part.above[-1]), "") if part.above else "" for part in parts]
    if len(parts) > 1 and all(titles):
        names = [*names, "Section"]
        columns.append([own for own, part in zip(titles, parts, strict=True) for _ in part.rows])
    # A note is no loss, but a ticker with nothing beside it is.
    tickers = [at for at, name in enumerate(parts[0].names) if heading(name).role == "ticker"]
    firsts = [next(filter(None, row)) for row in below]
    lost = [
        quoted(first)
        for first, row in zip(firsts, below, strict=True)
        if len(first) < 16 and (not tickers or any(row[at] for at in tickers))
    ]
    facts: dict[str, Any] = {
        "lines": np.array([line for part in parts for line in part.lines]),
        "names": names,
        "title": titles[0] or listing([name for name in names if name], 3),
        "notices": left_out_notices(sheet, lost),
    }
    return Statement(
        table=FileTable(**vars(sheet) | facts),
        columns=[*columns],
        days=days,
        decimal=None if sheet.separator else "point",
    )

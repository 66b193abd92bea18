"""Decide which columns of a table hold the values, and which asset each belongs to."""

import re
from dataclasses import dataclass

from tailfactors.data import vocabulary
from tailfactors.data.grids import quoted
from tailfactors.data.numbers import is_text
from tailfactors.data.table import Table, matching
from tailfactors.data.vocabulary import first_named, word
from tailfactors.errors import DataError, OptionError, listing


@dataclass(frozen=True)
class Selection:
    positions: list[int]
    # None for the one asset of a table that does not name it.
    assets: list[str] | None
    # The field that was chosen, such as 'Adj Close'; empty where the header has only assets.
    field: str = ""


def wide_columns(table: Table, among: list[int], column: str | None) -> Selection:
    """Read a header of assets, of fields, or of both in either order."""
    rows = _joined_levels(table, among) or [_spread(row, among) for row in table.header]
    names = [table.names[position] for position in among]
    if len(among) == 1 and not names[0]:
        return Selection(among, None)
    corners = [row[0] if 0 not in among else "" for row in table.header]
    corners = corners if len(corners) == len(rows) else [""] * len(rows)
    is_field = [_are_fields(row) for row in rows]
    if column is not None and len(set(names)) < len(names):
        is_field = [
            known or bool(matching(row, column)) for known, row in zip(is_field, rows, strict=True)
        ]
    slots, field = list(range(len(among))), ""
    if any(is_field):
        fields = [row for row, known in zip(rows, is_field, strict=True) if known]
        slots, field = _field_slots(table, fields, column)

    # Of the other rows, the assets are in one that tells the chosen columns apart.
    candidates = []
    for depth, (row, corner) in enumerate(zip(rows, corners, strict=True)):
        assets = [row[slot] for slot in slots]
        is_labelled = word(corner) in vocabulary.ASSET
        may_name = row == names or is_labelled or not corner or len(slots) > 1
        if not is_field[depth] and may_name and all(assets) and len(set(assets)) == len(assets):
            rank = vocabulary.ASSET.index(word(corner)) if is_labelled else len(vocabulary.ASSET)
            if field or row == names or is_labelled or not _is_dated(table):
                candidates.append(((rank, row != names, -depth), assets))
    positions = [among[slot] for slot in slots]
    if candidates:
        return Selection(positions, min(candidates)[1], field)
    if field and len(slots) == 1:
        return Selection(positions, None, field)
    if field:
        raise DataError(
            f"{table.place} has {len(slots)} columns named {quoted(field)}: put each asset's name "
            "in the row above"
        )
    if len(rows) > 1 and len(set(zip(*rows[-2:], strict=True))) == len(among) > len(set(names)):
        raise unknown_field(table, [*rows[-1], *rows[-2]])
    for position in among:
        if not table.names[position]:
            table.require_named(position)
    return Selection(positions, names)


def long_column(table: Table, among: list[int], column: str | None) -> int:
    """The one column of values in a table with a row for each date and asset."""
    if column is not None:
        return table.position(column, "--column")
    names = [table.names[position] for position in among]
    if (best := first_named(names, (*vocabulary.VALUE, "value"))) is not None:
        return among[best]
    left = [
        position
        for position in among
        if word(table.names[position]) not in (*vocabulary.NOT_VALUE, *vocabulary.ASSET)
        and not is_text(table.columns[position])
    ]
    if len(left) != 1:
        raise unknown_field(table, names)
    return left[0]


def unknown_field(table: Table, names: list[str], aside: str = "") -> DataError:
    choices = listing([quoted(name) for name in dict.fromkeys(names) if name], 20) or "(none)"
    return DataError(
        f"{table.place}: cannot tell which column holds the prices or returns: choose one of "
        f"{choices} with --column{aside}"
    )


def _is_dated(table: Table) -> bool:
    """Whether the row of names says 'date', and so is surely the header."""
    return word(table.names[0]) in vocabulary.DATE


def _spread(row: list[str], among: list[int]) -> list[str]:
    """A header row with each merged cell repeated over the columns that it spans."""
    cells = [row[position] for position in among]
    for slot in range(1, len(cells) if cells[0] else 0):
        cells[slot] = cells[slot] or cells[slot - 1]
    return cells


def _are_fields(names: list[str]) -> bool:
    """LOW, NAV and OPEN are tickers too, so a few of those prove nothing."""
    known = [name for name in names if word(name) in vocabulary.FIELD]
    if not any(word(name) in (*vocabulary.VALUE, *vocabulary.VOLUME) for name in known):
        return False
    is_plain = any(len(name) > 4 or not name.isupper() for name in known)
    return len(known) == len(names) or (is_plain and 5 * len(known) >= len(set(names)))


def _field_slots(table: Table, rows: list[list[str]], column: str | None) -> tuple[list[int], str]:
    for row in reversed(rows):
        best = first_named(row, vocabulary.VALUE)
        wanted = column if column is not None or best is None else row[best]
        if wanted is not None and (slots := matching(row, wanted)):
            return slots, row[slots[0]]
    if column is None:
        raise unknown_field(table, rows[-1])
    choices = listing([quoted(name) for name in dict.fromkeys(rows[-1])], 20)
    raise OptionError(
        f"{table.place} has no column {quoted(column)}: choose --column from {choices}"
    )


def _joined_levels(table: Table, among: list[int]) -> list[list[str]] | None:
    """Split names such as AAPL.Adjusted or Close_AAPL into a row of assets and one of fields."""
    pairs = []
    for name in (table.names[position] for position in among):
        if word(name) in vocabulary.FIELD or len(name) > 80:
            return None
        cuts = [
            (name[: cut.start()], name[cut.end() :]) for cut in re.finditer(r"', '|[ _.:]+", name)
        ]
        splits = [
            pair for cut in cuts for pair in (cut, cut[::-1]) if word(pair[1]) in vocabulary.FIELD
        ]
        if not splits:
            return None
        pairs.append([part.strip("(') -") for part in max(splits, key=lambda pair: len(pair[1]))])
    levels = [list(level) for level in zip(*pairs, strict=True)]
    return levels if _are_fields(levels[1]) and all(levels[0]) else None

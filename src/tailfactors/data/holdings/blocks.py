"""Cut a sheet into the tables that follow one another in it, each under its own header."""

from dataclasses import dataclass, field

from tailfactors.data.holdings.headings import SIZES, heading
from tailfactors.data.read.cells.date_spellings import looks_like_date
from tailfactors.data.read.cells.number_spellings import looks_numeric
from tailfactors.data.read.vocabulary import word

Row = list[str]


@dataclass
class Block:
    names: Row
    # The name of its section, in a file that puts one on every row.
    section: str = ""
    # The rows with too few cells for a position, between the last table and the header; and after.
    above: list[Row] = field(default_factory=list)
    below: list[Row] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)

    @property
    def roles(self) -> set[str]:
        return _roles(self.names)

    @property
    def lists_positions(self) -> bool:
        return bool(self.rows) and _heads_positions(self.roles) and "trade" not in self.roles

    def records(self) -> list[dict[str, str]]:
        return [dict(zip(self.names, row, strict=True)) for row in self.rows]


def stacked_blocks(rows: list[Row], lines: list[int]) -> list[Block]:
    """The first header must have known headings. A later one need only follow a gap."""
    blocks: list[Block] = []
    margin: list[Row] = []
    last_line = 0
    for row, line in zip(rows, lines, strict=True):
        if not (n_filled := len(row) - row.count("")):
            continue
        is_apart, last_line = line > last_line + 1 or bool(margin), line
        if n_filled > 1 and _is_header(row, blocks[-1] if blocks else None, is_apart):
            blocks.append(Block(row, above=margin))
            margin = []
        elif blocks and not _is_margin(row, n_filled, blocks[-1].names, is_apart):
            blocks[-1].below += margin
            blocks[-1].rows.append(row)
            blocks[-1].lines.append(line)
            margin = []
        else:
            margin.append(row)
    if blocks:
        blocks[-1].below += margin
    return blocks


def _roles(row: Row) -> set[str]:
    return {heading(cell).role for cell in row if cell} - {""}


def _heads_positions(roles: set[str]) -> bool:
    return not roles.isdisjoint(("ticker", "name")) and not roles.isdisjoint(SIZES)


def _is_header(row: Row, last: Block | None, is_apart: bool) -> bool:
    if any(map(looks_numeric, reversed(row))) or any(map(looks_like_date, row)):
        return False
    if _heads_positions(roles := _roles(row)):
        return True
    if last is None:
        return len(roles) > 1 and len(row) - row.count("") > 2
    shared = set(map(word, row)).intersection(map(word, last.names)) - {""}
    is_like_last = len(shared) > 1 or word(last.names[0]) in shared
    return is_like_last or len(roles) > 2 or (is_apart and len(roles) > 0 and all(row[:3]))


def _is_margin(row: Row, n_filled: int, names: Row, is_apart: bool) -> bool:
    """A title, a note, or a pair such as "As of, 2024-01-31". A lone number has lost its ticker."""
    if row[0].startswith("# "):
        return True
    if n_filled == 1:
        return not looks_numeric(next(filter(None, row)))
    if n_filled > 2 or not is_apart:
        return False
    cells = [(name, cell) for name, cell in zip(names, row, strict=True) if cell]
    return not any(heading(name).role in SIZES and looks_numeric(cell) for name, cell in cells)

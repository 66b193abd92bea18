"""One table of a file: its header, its cells and where they came from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self
from unicodedata import normalize

import numpy as np
import pyarrow as pa

from tailfactors.arrays import Positions
from tailfactors.data.read.files.sheets import Sheet, label, quoted
from tailfactors.data.read.vocabulary import word
from tailfactors.errors import DataError, OptionError, listing, notify


@dataclass(frozen=True, kw_only=True)
class FileTable(Sheet):
    # The row of the header that names the columns.
    names: list[str]
    title: str = ""
    date_column: int = 0
    # One of several that stand side by side, each with dates of its own.
    is_part: bool = False
    # What to tell the user if this table is the one read.
    notices: tuple[str, ...] = ()

    @classmethod
    def cut(cls, sheet: Sheet, rows: Positions, **facts: Any) -> Self:
        facts |= {"cells": sheet.take(rows), "lines": sheet.lines[rows], "widths": None}
        return cls(**vars(sheet) | facts)

    @property
    def n_rows(self) -> int:
        return len(self.lines)

    def position(self, name: str, flag: str) -> int:
        """The column that the user named."""
        matches = matching(self.names, name)
        if not matches:
            raise OptionError(
                f"{self.place} has no column {quoted(name)}: choose {flag} from "
                f"{choices(self.names)}"
            )
        return matches[0]

    def labels(self, position: int) -> tuple[Positions, list[str]]:
        """A column as codes into its distinct texts, which are in order of appearance."""
        column = self.cells[position]
        try:
            coded = column.dictionary_encode(null_encoding="encode").combine_chunks()
        except pa.ArrowException as error:
            name = quoted(self.names[position])
            raise DataError(f"{self.place}: column {name} is not text: remove it") from error
        texts: dict[str, int] = {}
        merged = [
            texts.setdefault(label(cell), len(texts)) for cell in coded.dictionary.to_pylist()
        ]
        return np.array(merged, dtype=np.intp)[coded.indices.to_numpy()], list(texts)

    def is_empty(self, position: int) -> bool:
        return self.cells[position].null_count == self.n_rows

    def text(self, position: int) -> list[str]:
        return [label(cell) for cell in self.cells[position].to_pylist()]

    def require_named(self, position: int) -> None:
        """Refuse values under no name, the mark of a row that has slipped sideways."""
        if any(cells := self.text(position)):
            raise self.unnamed(position, cells)

    def unnamed(self, position: int, cells: list[str]) -> DataError:
        """The error for the first of a nameless column's `cells` that is filled."""
        row = next(row for row, cell in enumerate(cells) if cell)
        return DataError(
            f"{self.at(row)}: column {position + 1} has a value but no name in the header: name "
            "the column, or put quotes round cells that contain the separator"
        )


def choices(names: Iterable[str]) -> str:
    return listing([quoted(name) for name in dict.fromkeys(names) if name], 20) or "(none)"


def matching(names: list[str], wanted: str) -> list[int]:
    """Positions of the name as typed or, failing that, whatever its case and punctuation."""
    wanted = str(wanted)
    exact = [position for position, name in enumerate(names) if name == wanted]
    return exact or [at for at, name in enumerate(names) if name and word(name) == word(wanted)]


def named_columns(names: list[str], wanted: str) -> list[int]:
    """The column of that name, or the several with commas between them; none if one is lacking."""
    parts = [wanted] if wanted in names else str(wanted).split(",")
    found = [matching(names, part.strip()) for part in parts]
    return [matches[0] for matches in found] if all(found) else []


def choose_table(tables: Sequence[FileTable], wanted: str | int | None) -> int:
    """The position of the table with that number or title, or else of the first."""
    titles = [table.title or table.name for table in tables]
    menu = listing([f"{number} {quoted(title)}" for number, title in enumerate(titles, 1)], 12)
    if wanted is None:
        if len(tables) > 1:
            notify(f"{tables[0].place}: read the first table; --table chooses from {menu}")
        return 0
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(tables):
        return int(wanted) - 1
    part = word(str(wanted))
    matches = matching(titles, str(wanted)) or [
        at for at, table in enumerate(tables) if part in word(table.name) + word(table.title)
    ]
    if len(matches) != 1:
        problem = "several tables match" if matches else "no table matches"
        raise OptionError(f"{tables[0].place}: {problem} {quoted(wanted)}: choose from {menu}")
    return matches[0]


def notify_look_alikes(names: Iterable[str]) -> None:
    """Tell of distinct names that differ only in case, width or a final stop, as slips do."""
    first: dict[str, str] = {}
    pairs = [
        f"{original} and {name}"
        for name in names
        if (original := first.setdefault(normalize("NFKC", name).casefold().rstrip("."), name))
        != name
    ]
    if pairs:
        notify(f"names that look alike were kept apart: {listing(pairs, 4)}")

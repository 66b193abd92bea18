"""Read a table of dates × assets that is not prices: signals, weights, groups, costs or volumes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from tailfactors.data.dated import Dated
from tailfactors.data.options import DateKeywords, NumberKeywords, ReadOptions, read_options
from tailfactors.data.read import vocabulary
from tailfactors.data.read.cells.dates import row_dates
from tailfactors.data.read.cells.numbers import is_text, read_numbers
from tailfactors.data.read.limits import within_memory
from tailfactors.data.read.tables.by_ticker import FilePath, chosen_column, one_files_sheets
from tailfactors.data.read.tables.finder import dated_tables
from tailfactors.data.read.tables.table import FileTable, choose_table
from tailfactors.data.read.vocabulary import first_named, says_percent, word
from tailfactors.errors import DataError, TailFactorsError, collected_notices, notify

_VALUES = (*vocabulary.WEIGHT, *vocabulary.EXPECTED, *vocabulary.GROUP, "signal", "volume")


class _Keywords(NumberKeywords, DateKeywords, total=False):
    pass


def read_dated(
    path: FilePath, column: str | None = None, **options: Unpack[_Keywords]
) -> pd.DataFrame:
    """Numbers or names by date and asset, as they stand. Marked percents become fractions.

    Args:
        path: a file with a column for each asset, or with rows of date, ticker and value.
        column: the values to read, where such rows have several.
        **options: `table`, `asset_column`, `date_order`, `decimal` and `encoding`, as in
            `read_returns`.

    Returns:
        Dates × assets, oldest first, with NaN for a blank.

    Examples:
        >>> returns.rolling(252).sum().dropna().to_csv("momentum.csv")
        >>> tail.read_dated("momentum.csv").shape
        (849, 40)
    """
    chosen = read_options(options, _Keywords)
    if (table := _open(path, chosen)) is None:
        raise DataError(f"{path} has no rows with dates: give it a column such as 2020-01-31")
    notify(*table.notices)
    dates = pd.DatetimeIndex(row_dates(table, None, chosen.date_order), name="date")
    owner = _asset_column(table, chosen.asset_column)
    among = [at for at, name in enumerate(table.names) if at not in (table.date_column, owner)]
    for unnamed in (at for at in among if at > table.date_column and not table.names[at]):
        table.require_named(unnamed)
    if not (among := [at for at in among if table.names[at]]):
        raise DataError(f"{path} has dates but no named values: add a header that names them")
    if owner is None:
        if column is not None:
            raise DataError(f"{path} has a column for each asset: leave out the column to read")
        frame = pd.DataFrame(_cells(table, among, chosen), dates, [table.names[at] for at in among])
    else:
        position = chosen_column(table, column, among, _VALUES)
        rows = pd.MultiIndex.from_arrays([dates, table.text(owner)])
        frame = pd.DataFrame(_cells(table, [position], chosen, table.names[position]), rows)
    return Dated(frame, str(path)).frame


def read_dated_or(read: Callable[[Path], Any], path: Path, column: str | None = None) -> Any:
    """The file as a dated table if it is one, and otherwise as `read` takes it."""
    return read_dated(path, column) if _holds_a_history(path) else read(path)


def _holds_a_history(path: Path) -> bool:
    """A list by ticker may have dates too, of its export or of each purchase."""
    try:
        with collected_notices():
            # A pipe can be read only once.
            table = _open(path, ReadOptions()) if path.is_file() else None
    except TailFactorsError:
        return False
    if table is None or word(table.names[table.date_column]) not in (*vocabulary.DATE, ""):
        return False
    if (owner := _asset_column(table, None)) is None:
        return table.date_column == 0 or table.is_typed
    n_dates, n_assets = (len(table.labels(at)[1]) for at in (table.date_column, owner))
    return 1 < n_dates < table.n_rows and n_assets < table.n_rows


def _open(path: FilePath, options: ReadOptions) -> FileTable | None:
    with within_memory(path):
        sheets = one_files_sheets(path, options.encoding)
        tables = [table for sheet in sheets for table in dated_tables(sheet, options)]
    return tables[choose_table(tables, options.table)] if tables else None


def _asset_column(table: FileTable, stated: str | None) -> int | None:
    if stated is not None:
        return table.position(stated, "the asset column")
    named = first_named(table.names, vocabulary.ASSET)
    if len(table.labels(table.date_column)[1]) == table.n_rows:
        # ID and COIN are tickers too, but their columns hold numbers.
        return named if named is not None and is_text(table.cells[named]) else None
    others = (at for at in range(len(table.names)) if at != table.date_column)
    return next((at for at in others if is_text(table.cells[at])), None) if named is None else named


def _cells(
    table: FileTable, positions: list[int], options: ReadOptions, heading: str = ""
) -> np.ndarray:
    if all(is_text(table.cells[at]) for at in positions if not table.is_empty(at)):
        names = np.array([table.text(at) for at in positions], object).T
        return np.where(names == "", np.nan, names)
    values, has_percent_signs = read_numbers(table, positions, options.decimal)
    return values / 100 if says_percent(heading) and not has_percent_signs else values

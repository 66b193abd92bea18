"""Small tables by ticker: expected returns, groups and index membership."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
import pandas as pd

from tailfactors.arrays import STAMP
from tailfactors.data.options import (
    DateKeywords,
    DateOrder,
    DecimalMark,
    NumberKeywords,
    TableKeywords,
    read_options,
)
from tailfactors.data.read import vocabulary
from tailfactors.data.read.cells.date_spellings import looks_like_date
from tailfactors.data.read.cells.dates import parse_dates
from tailfactors.data.read.cells.numbers import is_text, read_numbers
from tailfactors.data.read.files.sheets import quoted
from tailfactors.data.read.tables.by_ticker import ByTicker, FilePath, chosen_column, open_by_ticker
from tailfactors.data.read.tables.table import FileTable, choices, notify_look_alikes
from tailfactors.data.read.vocabulary import first_named, word
from tailfactors.errors import DataError, listing, notify

_OPEN_ENDS = ("", "na", "nan", "nat", "null", "none", "present", "current", "open", "99991231")


def read_series(
    path: FilePath, column: str | None = None, **options: Unpack[NumberKeywords]
) -> pd.Series:
    """One number for each ticker. Percents, marked in the cells or the header, become fractions.

    Args:
        path: a file with a row for each ticker.
        column: the column of numbers, where there are several.
        **options: `table`, `asset_column`, `decimal` and `encoding`, as in `read_returns`.

    Returns:
        The number by asset.

    Examples:
        >>> pd.DataFrame({"Ticker": ["S000"], "Expected": ["5%"]}).to_csv("alpha.csv", index=False)
        >>> tail.read_series("alpha.csv").to_dict()
        {'S000': 0.05}
    """
    chosen = read_options(options, NumberKeywords)
    listed = open_by_ticker(path, chosen)
    kinds = (vocabulary.EXPECTED, vocabulary.MONEY, vocabulary.WEIGHT)
    present = [kind for kind in kinds if first_named(listed.table.names, kind) is not None]
    if column is None and len(present) > 1:
        raise DataError(
            f"{path}: cannot tell which of {choices(listed.table.names)} to read: keep only the "
            "tickers and one column of numbers"
        )
    series, has_signs = _numbers(listed, column, [*present, kinds[0]][0], chosen.decimal)
    if not has_signs and vocabulary.says_percent(series.name):
        if _may_hide_percents(listed.table, series):
            raise DataError(
                f"{path}: {quoted(series.name)} has no number above 1, as when a spreadsheet shows "
                "0.05 as 5%: give fractions under a header without %, or save it as CSV"
            )
        series = series / 100
    return _once_each(_without(series, series.isna(), path), path)


def _may_hide_percents(table: FileTable, numbers: pd.Series) -> bool:
    """A workbook stores 0.05 where it shows 5%, and does not tell us how a cell is shown."""
    return not (table.separator or table.is_typed) and numbers.abs().max() <= 1


def read_groups(
    path: FilePath, column: str | None = None, **options: Unpack[TableKeywords]
) -> pd.Series:
    """The name of each ticker's group, such as its sector.

    Args:
        path: a file with a row for each ticker.
        column: the column of groups, where there are several.
        **options: `table`, `asset_column` and `encoding`, as in `read_returns`.

    Returns:
        The group by asset.

    Examples:
        >>> lines = {"Ticker": ["S000", "S001"], "Sector": ["Energy", "Banks"]}
        >>> pd.DataFrame(lines).to_csv("sectors.csv", index=False)
        >>> tail.read_groups("sectors.csv").to_dict()
        {'S000': 'Energy', 'S001': 'Banks'}
    """
    table, assets, others = open_by_ticker(path, read_options(options, TableKeywords))
    position = chosen_column(table, column, others, vocabulary.GROUP)
    groups = pd.Series(table.text(position), assets, name=table.names[position])
    groups = _once_each(_without(groups, groups == "", path), path)
    notify_look_alikes(groups.unique())
    return groups


def read_membership(path: FilePath, **options: Unpack[DateKeywords]) -> pd.DataFrame:
    """When each ticker was in an index.

    Args:
        path: a file with a row for each spell: a ticker, a start and perhaps an end.
        **options: `table`, `asset_column`, `date_order` and `encoding`, as in `read_returns`.

    Returns:
        Columns asset, start and end, which is NaT while a spell is open.

    Examples:
        >>> spells = {"ticker": ["S000", "S001"], "start": "2015-01-02", "end": ["2017-06-30", ""]}
        >>> pd.DataFrame(spells).to_csv("members.csv", index=False)
        >>> tail.read_membership("members.csv")["end"].isna().tolist()
        [False, True]
    """
    chosen = read_options(options, DateKeywords)
    table, assets, others = open_by_ticker(path, chosen)
    start, end = (
        first_named(table.names, vocabulary.START),
        first_named(table.names, vocabulary.END),
    )
    dated = [at for at in others if any(map(looks_like_date, table.text(at)))]
    if start is None and len(dated) in (1, 2):
        start = dated[0]
    if end is None and len(dated) == 2 and start in dated:
        end = dated[0] if start == dated[1] else dated[1]
    if start is None or (end is None and len(dated) > 2):
        raise DataError(
            f"{path} needs columns named ticker, start and end: it has {choices(table.names)}"
        )
    texts = table.text(start) + ([""] * table.n_rows if end is None else table.text(end))
    starts, ends = _optional_dates(table, texts, chosen.date_order).reshape(2, -1)
    for is_wrong, problem in (
        (np.isnat(starts), "has no start date"),
        (ends < starts, "ends before it starts"),
    ):
        if is_wrong.any():
            row = int(is_wrong.argmax())
            raise DataError(f"{table.at(row)}: {quoted(assets[row])} {problem}: correct the dates")
    return pd.DataFrame({"asset": assets, "start": starts, "end": ends})


def _optional_dates(table: FileTable, texts: list[str], order: DateOrder | None) -> np.ndarray:
    first = {text: at for at, text in reversed(list(enumerate(texts)))}
    distinct = [text for text in dict.fromkeys(texts) if word(text) not in _OPEN_ENDS]
    stamps = parse_dates(distinct, order, lambda at: table.at(first[distinct[at]] % table.n_rows))
    days = dict(zip(distinct, stamps.astype("datetime64[D]"), strict=True))
    return np.array([days.get(text) for text in texts], STAMP)


def _numbers(
    listed: ByTicker, column: str | None, wanted: Sequence[str], decimal: DecimalMark | None
) -> tuple[pd.Series, bool]:
    """A number or NaN for each row, and whether the cells have percent signs."""
    table, assets, others = listed
    numeric = [
        at for at in others if word(table.names[at]) in wanted or not is_text(table.cells[at])
    ]
    position = chosen_column(table, column, numeric or others, wanted)
    values, has_percent_signs = read_numbers(table, [position], decimal)
    series = pd.Series(values[:, 0], assets, name=table.names[position])
    if np.isinf(series).any():
        raise DataError(f"{table.at(np.isinf(series).argmax())}: the value is infinite: correct it")
    return series, has_percent_signs


def _without(series: pd.Series, blank: pd.Series, path: FilePath) -> pd.Series:
    if blank.all():
        raise DataError(f"{path}: column {quoted(series.name)} is empty: fill it in")
    if blank.any():
        notify(f"{path}: left out {listing(series.index[blank])}, with no value")
    return series[~blank]


def _once_each(series: pd.Series, path: FilePath) -> pd.Series:
    if series.index.has_duplicates:
        repeated = series.index[series.index.duplicated()].unique()
        raise DataError(f"{path} lists {listing(repeated)} more than once: keep one row for each")
    return series

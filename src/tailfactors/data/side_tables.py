"""Small tables by ticker: holdings, expected returns, groups and index membership."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from tailfactors.data import vocabulary
from tailfactors.data.arrays import STAMP
from tailfactors.data.date_spellings import looks_like_date
from tailfactors.data.dates import parse_dates
from tailfactors.data.files import open_files
from tailfactors.data.formats import read_grids
from tailfactors.data.grids import quoted
from tailfactors.data.numbers import is_text, read_numbers
from tailfactors.data.options import DateOrder, ReadOptions, read_options
from tailfactors.data.table import Table, choices, choose_table, look_alikes
from tailfactors.data.undated import undated_table
from tailfactors.data.vocabulary import first_named, word
from tailfactors.errors import DataError, listing, notify

FilePath = str | PathLike[str]

_OPEN_ENDS = ("", "na", "nan", "nat", "null", "none", "present", "current", "open", "99991231")
# Weights above this gross exposure are percents or money.
_MOST_LEVERAGE = 20


def read_series(path: FilePath, column: str | None = None, **options: Any) -> pd.Series:
    """One number for each ticker. Percents, marked in the cells or the header, become fractions.

    `options` are `table`, `asset_column`, `decimal` and `encoding`, as in `read_returns`.
    """
    notices: list[str] = []
    series = _once_each(_numbers_by_asset(path, column, read_options(options), notices), path)
    notify(*notices)
    return series


def read_holdings(path: FilePath, column: str | None = None, **options: Any) -> pd.Series:
    """Weights as fractions of capital, from weights, percents or amounts of money."""
    notices: list[str] = []
    held = _numbers_by_asset(path, column, read_options(options), notices)
    heading, is_fraction = word(held.name), held.attrs["percent"]
    if heading in (*vocabulary.SHARES, *vocabulary.PRICE):
        raise DataError(f"{path}: {quoted(held.name)} is not a size: give weights or market values")
    if held.index.has_duplicates:
        repeated = held.index[held.index.duplicated()].unique()
        notices.append(f"{path}: added up the several rows of {listing(repeated)}")
        held = held.groupby(level=0, sort=False).sum()
    net, gross = held.sum(), held.abs().sum()
    if not is_fraction and gross > _MOST_LEVERAGE:
        if heading in vocabulary.WEIGHT and gross <= 100 * _MOST_LEVERAGE:
            capital, reading = 100, "percents"
        elif net > gross / 4:
            capital, reading = net, f"amounts, and divided by their sum of {net:,.2f}"
        else:
            raise DataError(
                f"{path}: the amounts are {gross:,.0f} gross but {net:,.0f} net, so the capital "
                "is unknown: divide them by it, and give weights"
            )
        notices.append(f"{path}: the holdings were read as {reading}")
        held = held / capital
    elif not is_fraction and net > 3:
        notices.append(f"{path}: the weights sum to {net:.0%}; if they are percents, add % signs")
    notify(*notices)
    return held.rename("weight")


def read_groups(path: FilePath, column: str | None = None, **options: Any) -> pd.Series:
    """The name of each ticker's group, such as its sector."""
    notices: list[str] = []
    table, assets, others = _by_asset(path, read_options(options), notices)
    position = _chosen_column(table, column, others, vocabulary.GROUP, notices)
    groups = pd.Series(table.text(position), assets, dtype="str", name=table.names[position])
    groups = _once_each(_without(groups, groups == "", path, notices), path)
    notify(*notices, *look_alikes(groups.unique()))
    return groups


def read_membership(path: FilePath, **options: Any) -> pd.DataFrame:
    """Spells in an index: columns asset, start and end, which is NaT while a spell is open."""
    notices: list[str] = []
    chosen = read_options(options)
    table, assets, others = _by_asset(path, chosen, notices)
    start, end = (
        first_named(table.names, vocabulary.START),
        first_named(table.names, vocabulary.END),
    )
    dated = [at for at in others if any(map(looks_like_date, table.text(at)[:1000]))]
    if start is None and len(dated) in (1, 2):
        start = dated[0]
    if end is None and len(dated) == 2:
        end = dated[0] if start == dated[1] else dated[1]
    if start is None:
        raise DataError(
            f"{path} needs columns named ticker, start and end: it has {choices(table.names)}"
        )
    texts = table.text(start) + ([""] * table.n_rows if end is None else table.text(end))
    starts, ends = _optional_dates(table, texts, chosen.date_order, notices).reshape(2, -1)
    for is_wrong, problem in (
        (np.isnat(starts), "has no start date"),
        (ends < starts, "ends before it starts"),
    ):
        if is_wrong.any():
            row = int(is_wrong.argmax())
            raise DataError(f"{table.at(row)}: {quoted(assets[row])} {problem}: correct the dates")
    notify(*notices)
    return pd.DataFrame({"asset": assets, "start": starts, "end": ends})


def _optional_dates(
    table: Table, texts: list[str], order: DateOrder | None, notices: list[str]
) -> np.ndarray:
    first = {text: at for at, text in reversed(list(enumerate(texts)))}
    distinct = [text for text in dict.fromkeys(texts) if word(text) not in _OPEN_ENDS]
    stamps = parse_dates(
        distinct, order, lambda at: table.at(first[distinct[at]] % table.n_rows), notices
    )
    days = dict(zip(distinct, stamps.astype("datetime64[D]"), strict=True))
    return np.array([days.get(text) for text in texts], STAMP)


def _numbers_by_asset(
    path: FilePath, column: str | None, options: ReadOptions, notices: list[str]
) -> pd.Series:
    table, assets, others = _by_asset(path, options, notices)
    wanted = (*vocabulary.WEIGHT, *vocabulary.EXPECTED, *vocabulary.MONEY)
    numeric = [
        at for at in others if word(table.names[at]) in wanted or not is_text(table.cells[at])
    ]
    position = _chosen_column(table, column, numeric or others, wanted, notices)
    numbers = read_numbers(table, [position], options.decimal, notices)
    series = pd.Series(numbers.values[:, 0], assets, name=table.names[position])
    if np.isinf(series).any():
        raise DataError(f"{table.at(np.isinf(series).argmax())}: the value is infinite: correct it")
    in_header = vocabulary.says_percent(series.name) and not numbers.has_percent_signs
    series = _without(series / 100 if in_header else series, series.isna(), path, notices)
    series.attrs["percent"] = in_header or numbers.has_percent_signs
    return series


def _without(series: pd.Series, blank: pd.Series, path: FilePath, notices: list[str]) -> pd.Series:
    if blank.all():
        raise DataError(f"{path}: column {quoted(series.name)} is empty: fill it in")
    if blank.any():
        notices.append(f"{path}: left out {listing(series.index[blank])}, with no value")
    return series[~blank]


def _once_each(series: pd.Series, path: FilePath) -> pd.Series:
    if series.index.has_duplicates:
        repeated = series.index[series.index.duplicated()].unique()
        raise DataError(f"{path} lists {listing(repeated)} more than once: keep one row for each")
    return series


def _chosen_column(
    table: Table, column: str | None, among: list[int], wanted: Sequence[str], notices: list[str]
) -> int:
    if column is not None:
        return table.position(column, "the column")
    if len(among) == 1:
        return among[0]
    best = first_named([table.names[position] for position in among], wanted)
    if best is None:
        raise DataError(
            f"{table.place}: cannot tell which of {choices(table.names)} to read: name one column "
            f"'{wanted[0]}', or remove the others"
        )
    notices.append(f"{table.place}: read the column {quoted(table.names[among[best]])}")
    return among[best]


def _by_asset(
    path: FilePath, options: ReadOptions, notices: list[str]
) -> tuple[Table, pd.Index, list[int]]:
    """The table, its tickers and the positions of its other columns."""
    file, *more = open_files(path, notices)
    if more:
        raise DataError(f"{path} holds several files: name one")
    grids = read_grids(file, options.encoding, notices)
    tables = [table for grid in grids if (table := undated_table(grid))]
    if not tables:
        raise DataError(f"{path} has no rows: each needs a ticker and a value")
    table = tables[choose_table(tables, options.table, notices)]
    notices += table.notices
    used = [at for at, name in enumerate(table.names) if name or any(table.text(at))]
    if options.asset_column is not None:
        position = table.position(options.asset_column, "the asset column")
    elif (named := first_named(table.names, vocabulary.ASSET)) is not None:
        position = named
    else:
        position = next((at for at in used if is_text(table.cells[at])), used[0])
        position = position if word(table.names[position]) not in vocabulary.HEADINGS else used[0]
    for unnamed in (at for at in used if at > position and not table.names[at]):
        if any(table.names):
            table.require_named(unnamed)
    assets = table.text(position)
    if all(looks_like_date(asset) and not asset.isdigit() for asset in assets):
        raise DataError(f"{path} has dates where the tickers should be: add a column named ticker")
    if "" in assets:
        raise DataError(f"{table.at(assets.index(''))} has no ticker: add it, or remove the row")
    others = [at for at in used if at != position and (table.names[at] or at > position)]
    if not others:
        raise DataError(f"{path} has only one column: each row needs a ticker and a value")
    return table, pd.Index(assets, dtype="str", name="asset"), others

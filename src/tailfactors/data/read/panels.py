"""The two functions that read prices or returns."""

from typing import Unpack, get_args

import numpy as np
import pandas as pd

from tailfactors.data.intake import marked
from tailfactors.data.options import Kind, ReadKeywords, ReadOptions, read_options
from tailfactors.data.panel import Panel, Splits
from tailfactors.data.read.file_quotes import read_files
from tailfactors.data.read.files.sheets import quoted
from tailfactors.data.read.files.sources import Source
from tailfactors.data.read.series.adjust import adjust
from tailfactors.data.read.series.convert import end_prices, to_returns
from tailfactors.data.read.series.quotes import Quotes
from tailfactors.data.read.series.settle import settled
from tailfactors.data.read.span import date_span
from tailfactors.data.read.tables.table import notify_look_alikes
from tailfactors.errors import (
    DataError,
    collected_notices,
    counted,
    listing,
    notify,
    require_choice,
)

_READ_AS = {
    "prices": "prices",
    "yields": "yields",
    "returns": "returns (0.01 is 1%)",
    "percent": "percent returns (1 is 1%)",
    "log": "log returns",
}


def read_returns(
    source: Source,
    *,
    kind: Kind = "simple",
    splits: Splits | None = None,
    **options: Unpack[ReadKeywords],
) -> pd.DataFrame:
    """Read a file, a folder or a list of them as returns by date and asset.

    Whatever is dropped or assumed is reported as a `TailFactorsWarning`.

    Args:
        source: the path of a file or a folder, or a list of them.
        kind: the returns wanted: "simple", "log" or "difference" (of prices or yields).
        splits: the new shares for each old one, by (asset, date), where the prices are not
            adjusted for them.
        **options: each is inferred where it is clear.

            - `values`: what the file holds: "prices", "yields", "returns", "percent" or "log".
            - `start`, `end`: the first and last dates of returns, both included.
            - `column`, `asset_column`, `date_column`: the columns of values, of tickers and of
              dates. The last two may be several: "Year,Month".
            - `names`: the columns' names, for a file with no header.
            - `where`: the rows to read, as {"Series": "EQ"}.
            - `date_format`, `date_order`, `decimal`, `encoding`, `table`: how the file is written,
              and which of its tables to read.

    Returns:
        Dates × assets. A return is NaN where the asset is not trading, and the next spans the gap.

    Examples:
        >>> tail.read_returns("prices.csv").shape
        (1100, 40)
    """
    panel = read_panel(source, kind=kind, splits=splits, **options)
    notify(*panel.notices)
    if panel.returns.empty:
        raise DataError(
            f"{panel.summary} One price gives no return: add dates, or pass read_panel(...) to "
            "a model's update"
        )
    return panel.returns


def read_panel(
    source: Source,
    *,
    kind: Kind = "simple",
    splits: Splits | None = None,
    **options: Unpack[ReadKeywords],
) -> Panel:
    """As `read_returns`, with all that the file says, and the notices returned and not warned.

    Args:
        source, kind, splits, **options: as in `read_returns`.

    Returns:
        The Panel, which every function takes in place of returns. One row of prices is enough to
        update a model.

    Examples:
        >>> tail.read_panel("prices.csv", start="2018-01-01", end="2018-12-31")
        Panel: 40 assets over 261 periods from 2018-01-01 to 2018-12-31, at 252 a year
    """
    require_choice("kind", kind, get_args(Kind))
    with collected_notices() as notices:
        panel = _panel(source, kind, read_options(options, ReadKeywords))
    told = tuple(" ".join(notice.splitlines()) for notice in dict.fromkeys(notices))
    return marked(panel.changed(notices=told).stating(splits=splits))


def _panel(source: Source, kind: Kind, options: ReadOptions) -> Panel:
    span = date_span(options.start, options.end)
    files, places, tables = read_files(source, options)
    origin = listing(places) if len(places) <= 2 else counted(len(places), "file")
    files = [settled(one, options.values, kind) for one in _named_by_file(_with_values(files))]
    adjusted = adjust(files, span)
    returns, prices, bad_prices = to_returns(adjusted.files, kind, span)
    first_prices, last_prices = end_prices(prices, span)
    notify_look_alikes(returns.assets)
    days = {price.date for price in last_prices.values()}
    if not (len(days) == 1 and first_prices == last_prices and options.start is None):
        returns = _trimmed(returns, files, origin, options)
    fields = [quoted(name) for name in dict.fromkeys(one.field for one in files) if name]
    if len(fields) > 1:
        notify(f"the files do not all have the same column: read {listing(fields)}")
    kept, yields = set(returns.assets), {asset for one in files for asset in one.yields}
    levels = {asset for one in files if one.are_index_levels(span) for asset in one.assets}
    priced = {asset: "index levels" if asset in levels else "prices" for asset in last_prices}
    panel = Panel(
        returns.frame(),
        kind=kind,
        quoted_as={
            asset: "yields" if asset in yields else priced.get(asset, "returns")
            for asset in returns.assets
        },
        adjusted=frozenset(kept.difference(*(one.unadjusted() for one in files))),
        delistings={asset: day for asset, day in adjusted.delistings.items() if asset in kept},
        first_prices=adjusted.in_earlier_shares(first_prices),
        last_prices=last_prices,
        bad_prices=pd.concat(bad_prices) if bad_prices else pd.Series(dtype=float),
        is_checked=True,
    )
    parts = [
        origin,
        *[*dict.fromkeys(tables)][:3],
        *([f"column {listing(fields)}"] if fields else []),
    ]
    return panel.changed(
        summary=f"Read {', '.join(parts)} as {_meanings(files)}: {panel.extent()}."
    )


def _meanings(files: list[Quotes]) -> str:
    meanings = []
    for one in files:
        is_percent = one.has_percent_signs and one.meaning == "returns"
        if len(one.yields) < len(one.assets):
            meanings.append(_READ_AS["percent" if is_percent else one.meaning])
        if one.yields:
            meanings.append(_READ_AS["yields"])
    return " and ".join(dict.fromkeys(meanings))


def _with_values(files: list[Quotes]) -> list[Quotes]:
    empty = [one.place for one in files if np.isnan(one.values).all()]
    if len(empty) == len(files):
        raise DataError(f"{listing(empty, 3)} has dates but no values: export it again")
    notify(*(f"{place}: passed over, as it has dates but no values" for place in empty))
    return [one for one in files if not np.isnan(one.values).all()] if empty else files


def _named_by_file(files: list[Quotes]) -> list[Quotes]:
    """Files with values in one column, of one name, on the same dates, are each an asset."""
    if len(files) < 2 or any(one.field for one in files):
        return files
    used = [np.flatnonzero(np.nan_to_num(one.values).any(axis=0)) for one in files]
    names = {asset for one, own in zip(files, used, strict=True) for asset in one.names(own)}
    dates = np.concatenate([one.dates for one in files])
    if (
        len(names) != 1
        or not all(map(len, used))
        or len(dates) - len(np.unique(dates)) < len(files)
    ):
        return files
    (name,) = names
    if any(one.name != name for one in files):
        notify(f"every file's values are under {quoted(name)}, so its asset was named by the file")
    return [one.columns(np.array(one.assets) == name).renamed(one.name) for one in files]


def _trimmed(returns: Quotes, files: list[Quotes], origin: str, options: ReadOptions) -> Quotes:
    """Without the assets and dates that have no return at all."""
    if (is_absent := returns.is_empty(axis=0)).all():
        if options.start is None and options.end is None:
            raise DataError(
                f"{origin}: no asset has two prices above zero, so there are no returns"
            )
        first = min(files, key=lambda one: one.dates[0]).date_label(0)
        last = max(files, key=lambda one: one.dates[-1]).date_label(-1)
        raise DataError(
            f"{origin}: no returns between --start and --end: the dates run from {first} to {last}"
        )
    if absent := returns.names(is_absent):
        notify(f"left out {counted(len(absent), 'asset')} with no returns: {listing(absent)}")
        returns = returns.columns(~is_absent)
    if len(closed := np.flatnonzero(is_closed := returns.is_empty(axis=1))):
        days = listing([returns.date_label(row) for row in closed], 3)
        notify(f"left out {counted(len(closed), 'date')} with no returns: {days}")
        returns = returns.rows(~is_closed)
    return returns

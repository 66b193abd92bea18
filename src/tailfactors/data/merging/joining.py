"""Put one panel's assets beside another's, on the other's calendar."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from tailfactors.data.calendar import period_label
from tailfactors.data.compounding import folded
from tailfactors.data.frames import Table
from tailfactors.data.intake import as_panel, marked
from tailfactors.data.panel import Panel, Price
from tailfactors.errors import DataError, listing


def join(first: Table, other: Table) -> Panel:
    """One panel with the assets of both, on the calendar of the first.

    Args:
        first: a Panel, or a table of returns.
        other: another. Its returns are compounded into the first's periods, and those outside the
            first's dates are not used.

    Returns:
        The Panel of both.

    Examples:
        >>> tail.join(returns[["S000", "S001"]], returns[["S002"]]).assets.tolist()
        ['S000', 'S001', 'S002']
    """
    panel = as_panel(first)
    added = as_panel(other, presumed=panel.kind)
    return marked(joined(panel, added).changed(notices=(*panel.notices, *added.notices)))


def joined(panel: Panel, other: Panel) -> Panel:
    if len(shared := panel.assets.intersection(other.assets)):
        raise DataError(f"both tables have {listing(shared)}: keep each asset in one of them")
    if panel.curve and other.curve:
        raise DataError("a panel holds one curve of yields: give the other's bonds as returns")
    bases = {each.base_currency for each in (panel, other)} - {None}
    if len(bases) > 1:
        raise DataError(f"the tables are in {' and '.join(sorted(map(str, bases)))}: choose one")
    other = onto(other, panel)
    values = np.asfortranarray(np.hstack([panel.returns.to_numpy(), other.returns.to_numpy()]))
    assets = panel.assets.append(other.assets).rename(panel.assets.name)
    return panel.changed(
        returns=pd.DataFrame(values, panel.returns.index, assets, copy=False),
        quoted_as={**panel.quoted_as, **other.quoted_as},
        adjusted=frozenset({*panel.adjusted, *other.adjusted}),
        delistings={**panel.delistings, **other.delistings},
        first_prices={**panel.first_prices, **other.first_prices},
        last_prices={**panel.last_prices, **other.last_prices},
        splits={**panel.splits, **other.splits},
        keep=frozenset({*panel.keep, *other.keep}),
        base_currency=panel.base_currency or other.base_currency,
        currencies={**panel.currencies, **other.currencies},
        curve=panel.curve or other.curve,
    )


def eve(panel: Panel) -> pd.Timestamp:
    """The date that the first period runs from."""
    dates, first = panel.dates, panel.dates[0]
    if priced := [day for day, _ in panel.first_prices.values() if day < first]:
        return max(priced)
    if len(dates) > 2 and dates[:3].is_month_end.all():
        return dates[0] - pd.offsets.MonthEnd(max(round(12 / panel.periods_per_year), 1))
    step = np.median(np.diff(dates[:21].to_numpy())) if len(dates) > 1 else np.timedelta64(1, "D")
    return dates[0] - step


def onto(other: Panel, panel: Panel) -> Panel:
    """`other` in the periods and the kind of `panel`, knowing nothing of later dates."""
    other = other.in_kind(panel.kind)
    own = set(other.assets.tolist())
    if not (panel.is_dated and other.is_dated):
        if not other.dates.equals(panel.dates):
            raise DataError("without dates, the two tables need the same rows: give both dates")
        return other
    if panel.returns.empty:
        if not (other.curve or other.last_prices):
            raise DataError("one row of prices has no periods to put returns in: join prices to it")
        # One row of prices, for an update: each side still has its own last prices or yields.
        return other.changed(returns=other.returns.iloc[:0], first_prices=_lasts(other, own))
    dates, start = panel.dates, eve(panel)
    if min(len(other.dates), len(dates)) >= 10 and (
        other.periods_per_year < panel.periods_per_year / 2
    ):
        raise DataError(
            f"{listing(other.assets, 3)} has {other.periods_per_year:.0f} returns a year, too few "
            f"to set beside {panel.periods_per_year:.0f}: give prices that are as frequent"
        )
    first, stop = other.dates.searchsorted([start, dates[-1]], "right")
    inside = other.dates[first:stop]
    every = dates.union(inside)
    table = pd.DataFrame(other.stated[first:stop], inside, other.assets).reindex(every)
    if len(every) > len(dates):
        kept, dropped = every.get_indexer(dates), np.flatnonzero(~every.isin(dates))
        values = folded(table.to_numpy(), kept, dropped, other.kind == "simple")
        table = pd.DataFrame(values, dates, other.assets)

    def landing(day: pd.Timestamp) -> pd.Timestamp:
        return day if day <= start else dates[dates.searchsorted(day)]

    def is_inside(asset: Hashable, day: pd.Timestamp) -> bool:
        return asset in own and start < day <= dates[-1]

    return other.changed(
        returns=table.set_axis(panel.returns.index),
        frequency=panel.frequency,
        adjusted=own.intersection(other.adjusted),
        splits={},
        keep={
            (asset, landing(day))
            for asset, day in (*other.keep, *other.splits)
            if is_inside(asset, day)
        },
        delistings={a: landing(day) for a, day in other.delistings.items() if is_inside(a, day)},
        first_prices={
            a: price for a, price in other.first_prices.items() if is_inside(a, price[0])
        },
        last_prices={
            asset: Price(landing(day), value)
            for asset, (day, value) in _prices_before(other, int(stop)).items()
            if day <= dates[-1]
        },
    )


def require_overlap(added: pd.DataFrame, least: int) -> None:
    """Refuse assets with too few returns on the calendar that they were put on."""
    if len(short := added.columns[added.count() < least]):
        first, last = (period_label(added.index[end]) for end in (0, -1))
        raise DataError(
            f"{listing(short)} has fewer than {least} returns from {first} to {last}: give a "
            "history that covers more of those dates"
        )


def _lasts(panel: Panel, assets: set[Hashable]) -> dict[Hashable, Price]:
    return {asset: price for asset, price in panel.last_prices.items() if asset in assets}


def _prices_before(panel: Panel, stop: int) -> dict[Hashable, Price]:
    """Each asset's last price in the rows before `stop`, with the later returns undone."""
    if stop == len(panel.dates):
        return _lasts(panel, set(panel.assets.tolist()))
    prices, later = {}, np.nan_to_num(panel.returns.to_numpy()[stop:])
    for column, asset in enumerate(panel.assets.tolist()):
        rows, since = np.flatnonzero(~panel.missing[:stop, column]), later[:, column]
        if asset in panel.last_prices and len(rows):
            value = panel.last_prices[asset].value
            growth = np.prod(1 + since) if panel.kind == "simple" else np.exp(since.sum())
            value = (
                value - since.sum() if panel.kind == "difference" else value / (growth or np.nan)
            )
            if np.isfinite(value):
                prices[asset] = Price(panel.dates[rows[-1]], float(value))
    return prices

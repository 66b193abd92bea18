"""Bonds of constant maturity as assets, from a file of yields."""

from typing import Unpack

import numpy as np
import pandas as pd

from tailfactors.data.calendar import local_dates
from tailfactors.data.intake import marked
from tailfactors.data.merging.joining import onto
from tailfactors.data.options import Kind, ReadKeywords, ReadOptions, read_options
from tailfactors.data.panel import Panel
from tailfactors.data.rates.curve import Curve, tenor_of
from tailfactors.data.read.file_quotes import read_files
from tailfactors.data.read.files.sources import Source
from tailfactors.data.read.span import date_span
from tailfactors.errors import DataError, OptionError, collected_notices, listing, require_choice

# In percent. No curve has stayed within the first of zero for a year, or stood above the second.
_LOWEST_CURVE, _HIGHEST_YIELD = 0.25, 80


class NoTenorError(DataError):
    """A column's name does not say when its bond matures."""


def read_yields(
    source: Source | pd.DataFrame, *, kind: Kind = "simple", **options: Unpack[ReadKeywords]
) -> Panel:
    """Read par yields in percent as the returns of bonds of constant maturity, one a tenor.

    Each is bought at par on one date and sold on the next, so it earns carry and roll-down.

    Args:
        source: a file, or a table of dates × yields. Each column's name gives its tenor, as DGS10,
            "10 Yr" or "3M" do. One row is enough to update a model.
        kind: "simple" or "log" returns.
        **options: as in `read_returns`.

    Returns:
        A Panel with the file's names, to `fit` as it is or to `join` to one of stocks.

    Examples:
        >>> days = pd.bdate_range("2024-06-25", periods=3)
        >>> bonds = tail.read_yields(pd.DataFrame({"DGS10": [4.0, 4.25, 4.0]}, days))
        >>> bonds.returns["DGS10"].round(2).tolist()
        [-0.02, 0.02]
    """
    require_choice("kind", kind, ("simple", "log"))
    chosen = read_options(options, ReadKeywords)
    if chosen.values not in (None, "yields"):
        raise OptionError(f"yields cannot be read as {chosen.values}: leave out values")
    span = date_span(chosen.start, chosen.end)
    with collected_notices() as notices:
        place, table = _in_percent(source, chosen)
    table = table.iloc[: span.stop_row(table.index.to_numpy())]
    table = table.dropna(how="all").dropna(axis=1, how="all")
    _require_curve(table, place)
    # The dates before the start stay on the curve, for stress tests on a longer history.
    curve = Curve(table / 100, pd.Series(1.0, table.index))
    returns = curve.returns()
    returns = returns.iloc[span.first_row(returns.index.to_numpy()) :]
    if len(table) > 1:
        if returns.empty:
            raise DataError(f"{place} ends on {table.index[-1].date()}: start before that")
        is_absent = returns.isna().all() & table.iloc[-1].isna()
        if is_absent.any():
            notices.append(f"left out, with no yields then: {listing(returns.columns[is_absent])}")
        returns = returns.loc[:, ~is_absent]
    panel = _as_bonds(returns, curve).in_kind(kind)
    extent = panel.extent() if len(returns) else f"one date, {table.index[0].date()}"
    summary = f"Read {place} as yields, giving par bonds of constant maturity: {extent}."
    return marked(panel.changed(summary=summary, notices=tuple(dict.fromkeys(notices))))


def _in_percent(source: Source | pd.DataFrame, options: ReadOptions) -> tuple[str, pd.DataFrame]:
    if not isinstance(source, pd.DataFrame):
        files, places, _ = read_files(source, options)
        tables = [one.frame() * (100 if one.has_percent_signs else 1) for one in files]
        table = tables[0]
        for other in tables[1:]:
            table = other.combine_first(table)
        return listing(places, 2), table[[*dict.fromkeys(a for one in files for a in one.assets)]]
    is_dated = isinstance(source.index, pd.DatetimeIndex) and source.index.is_unique
    if not (is_dated and all(dtype.kind in "fiu" for dtype in source.dtypes)):
        raise DataError("a table of yields needs numbers, and an index of dates, each given once")
    return "the yields", source.set_axis(local_dates(source.index)).astype(float).sort_index()


def _require_curve(table: pd.DataFrame, place: str) -> None:
    if table.empty:
        raise DataError(f"{place} has no yields on those dates: check the file and --end")
    tenors = pd.Series([tenor_of(name) for name in table], table.columns, float)
    if len(unread := tenors.index[tenors.isna()]):
        raise NoTenorError(
            f"{place}: cannot tell the tenor of {listing(unread)}: name each column by it, as 3M "
            "or 10Y, or remove it"
        )
    if len(twice := tenors.index[tenors.duplicated(keep=False)]):
        raise DataError(f"{place}: {listing(twice)} share a tenor: give one curve in the file")
    if (largest := np.nanmax(np.abs(table.to_numpy()))) > _HIGHEST_YIELD:
        raise DataError(f"{place} reaches {largest:g}: give yields in percent, as 4.25")
    # Bills did yield that little for years, but were quoted to three places at most.
    if largest < _LOWEST_CURVE and not np.allclose(table, table.round(3), 0, 1e-7, equal_nan=True):
        raise DataError(f"{place} seems to hold fractions: give yields in percent, as 4.25")


def _as_bonds(returns: pd.DataFrame, curve: Curve) -> Panel:
    return Panel(
        returns,
        quoted_as=dict.fromkeys(returns.columns, "yields"),
        adjusted=frozenset(returns.columns),
        curve=curve,
        is_checked=True,
    )


def bonds_of(curve: Curve) -> Panel:
    return _as_bonds(curve.returns(), curve)


def on_curve(history: Panel, curve: Curve) -> Panel:
    """With its bonds' returns taken afresh from this curve."""
    frame, is_bond = history.returns, history.assets.isin(curve.yields.columns)
    values = np.array(frame.to_numpy(), order="F")
    values[:, is_bond] = onto(bonds_of(curve), history).returns[history.assets[is_bond]]
    frame = pd.DataFrame(values, frame.index, frame.columns, copy=False)
    return history.changed(returns=frame, curve=curve)

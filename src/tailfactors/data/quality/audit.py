"""List what looks wrong in a panel of returns, by asset and date. Nothing is changed."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats, column_blocks
from tailfactors.data.calendar import period_label
from tailfactors.data.intake import as_panel, with_returns
from tailfactors.data.panel import Panel
from tailfactors.data.quality.duplicates import near_duplicates
from tailfactors.data.quality.screen import IMPOSSIBLE, SPIKE, SPLIT, Suspects
from tailfactors.data.runs import STALE_RUN
from tailfactors.errors import counted

# The kinds of finding, most harmful first.
KINDS = (
    SPLIT,
    SPIKE,
    IMPOSSIBLE,
    "price of zero or less",
    "possible split",
    "possible spike",
    "stale prices",
    "near-duplicate",
    "stray day",
    "dominant return",
)
_BAD_PRICE, _, _, _STALE, _DUPLICATE, _STRAY, _DOMINANT = KINDS[3:]
_LEAST_KURTOSIS = 10


class _Finding(NamedTuple):
    row: int
    # -1 for a finding about the whole day.
    column: int
    kind: str
    detail: str
    set_aside: bool = False


def audit(data: Any) -> pd.DataFrame:
    """List what looks wrong in a table of returns: bad prices, splits, stale runs and twins.

    Args:
        data: a table of returns, or a `Panel` from `read_panel`, which adds its bad prices.

    Returns:
        One row for each finding: asset, date, kind, detail and set_aside, which says whether a fit
        does without the value in the file. A finding about a whole day has an empty asset.

    Examples:
        >>> spoilt = returns.copy()
        >>> spoilt.loc["2016-03-01", "S007"] = -0.9
        >>> tail.audit(spoilt).query("set_aside")[["asset", "kind"]].to_dict("records")
        [{'asset': 'S007', 'kind': 'split'}]
    """
    panel = with_returns(as_panel(data))
    returns, values = panel.returns, panel.simple(np.asfortranarray(panel.stated))
    assets = [*returns.columns.tolist(), ""]
    findings = [
        *_large_returns(values, panel),
        *_stale_runs(values, panel),
        *_stray_days(values, returns.index),
        *_twins(values, assets),
    ]
    rows, columns, *facts = zip(*findings, strict=True) if findings else [()] * 5
    table = _table([assets[at] for at in columns], returns.index[np.array(rows, int)], *facts)
    if len(panel.bad_prices):
        table = pd.concat([table, _bad_prices(panel.bad_prices, returns.index)])
    order = pd.Index(KINDS).get_indexer(table["kind"]).argsort(kind="stable")
    return table.take(order).reset_index(drop=True)


def _table(
    assets: Sequence[Any],
    dates: pd.Index,
    kinds: Sequence[str],
    details: Sequence[str],
    set_aside: Sequence[bool],
) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "asset": pd.Series(assets, dtype=None if len(assets) else "str"),
            "date": dates.to_flat_index(),
            "kind": pd.array(kinds, "str"),
            "detail": pd.array(details, "str"),
            "set_aside": np.array(set_aside, bool),
        }
    )


def _large_returns(values: Floats, panel: Panel) -> list[_Finding]:
    # A panel that corrects nothing still has its errors listed.
    screened = panel if panel.screen else panel.changed(screen=True)
    number_format = "+.4g" if panel.kind == "difference" else "+.1%"
    return [
        *_screened(values, screened.errors, "", set_aside=panel.screen),
        *_screened(values, screened.doubts, "possible ", set_aside=False),
        *_dominant_returns(values, screened.errors, number_format),
    ]


def _twins(values: Floats, assets: list[Any]) -> Iterator[_Finding]:
    for one, other, first, correlation in near_duplicates(values):
        yield _Finding(first, other, _DUPLICATE, f"correlates {correlation:.3f} with {assets[one]}")


def _screened(values: Floats, cells: Suspects, hedge: str, set_aside: bool) -> Iterator[_Finding]:
    places = (cells.rows.tolist(), cells.columns.tolist())
    sizes = values[cells.rows, cells.columns].tolist()
    for row, column, size, kind, reason in zip(
        *places, sizes, cells.kinds, cells.reasons, strict=True
    ):
        yield _Finding(row, column, hedge + kind, f"{size:+,.1%}: {reason}", set_aside)


def _bad_prices(prices: pd.Series, dates: pd.Index) -> pd.DataFrame:
    """One finding for each unbroken run."""
    assets, days = (prices.index.get_level_values(level) for level in ("asset", "date"))
    is_break = (np.diff(dates.searchsorted(days)) > 1) | (assets[1:] != assets[:-1])
    starts = np.flatnonzero(np.r_[True, is_break])
    stops = np.r_[starts[1:], len(days)]
    details = [
        f"a price of {price:g}" + (f", and {more:,} more up to {period_label(end)}" if more else "")
        for price, more, end in zip(
            prices.iloc[starts], stops - starts - 1, days[stops - 1], strict=True
        )
    ]
    count = len(starts)
    return _table(assets[starts], days[starts], [_BAD_PRICE] * count, details, [True] * count)


def _stale_runs(values: Floats, panel: Panel) -> Iterator[_Finding]:
    lasts = np.unique(panel.stale.stops) - 1
    ends = dict(zip((lasts + 1).tolist(), map(period_label, panel.dates[lasts]), strict=True))
    for column, start, stop in np.transpose(panel.stale).tolist():
        detail = f"unchanged for {stop - start:,} periods, up to {ends[stop]}"
        yield _Finding(start, column, _STALE, detail, set_aside=True)
    # The panel takes an asset that never moves for cash, which it may not be.
    never_rises = np.flatnonzero(np.fmax.reduce(values, axis=0) == 0)
    for column in never_rises[np.fmin.reduce(values[:, never_rises], axis=0) == 0].tolist():
        if len(rows := np.flatnonzero(values[:, column] == 0)) >= STALE_RUN:
            yield _Finding(int(rows[0]), column, _STALE, "never changes, so counts as cash")


def _stray_days(values: Floats, dates: pd.Index) -> Iterator[_Finding]:
    """Holidays that the vendor filled in or a few assets traded through, and odd weekends."""
    moves = (values > 0) | (values < 0)
    ever, size = moves.any(axis=0), len(moves) + 1
    # An asset counts as listed from its first move to its last.
    first, stop = moves.argmax(axis=0)[ever], len(moves) - moves[::-1].argmax(axis=0)[ever]
    listed = (np.bincount(first, minlength=size) - np.bincount(stop, minlength=size)).cumsum()[:-1]
    moving = moves.sum(axis=1, dtype=np.int32)
    shares = moving / np.maximum(listed, 1)
    usual = float(np.median(shares[listed > 0])) if listed.any() else 0.0
    # Among a few illiquid assets, a day with no move is no surprise.
    is_stray = (shares < 0.2 * usual) & ((1 - usual) ** listed < 1e-4) & (listed >= 3)
    is_weekend = np.zeros_like(is_stray)
    if (
        isinstance(dates, pd.DatetimeIndex)
        and len(dates) > 1
        and (dates[-1] - dates[0]).days < 2 * len(dates)
    ):
        is_weekend = (dates.day_of_week >= 5) & (np.mean(dates.day_of_week >= 5) < 0.05)
    for row in np.flatnonzero(is_stray | is_weekend).tolist():
        detail = f"{moving[row]:,} of {counted(listed[row], 'asset')} moved"
        detail += f" on a {dates[row].day_name()}" if is_weekend[row] else ""
        yield _Finding(row, -1, _STRAY, detail)


def _dominant_returns(values: Floats, suspects: Suspects, number_format: str) -> list[_Finding]:
    """Returns that are kept, yet give over half of a fat-tailed asset's fourth moment."""

    @np.errstate(all="ignore")
    def find(block: slice) -> list[_Finding]:
        series = values[:, block].T.copy()
        inside = (suspects.columns >= block.start) & (suspects.columns < block.stop)
        series[suspects.columns[inside] - block.start, suspects.rows[inside]] = np.nan
        is_missing = np.isnan(series)
        counts = series.shape[1] - is_missing.view(np.uint8).sum(axis=1, dtype=np.int32)
        series[is_missing] = 0
        series -= (series.sum(axis=1) / counts)[:, None]
        series[is_missing] = 0
        squares = np.square(series, out=series)
        fourth = np.einsum("ij,ij->i", squares, squares)
        kurtosis = counts * fourth / squares.sum(axis=1) ** 2 - 3
        shares = squares.max(axis=1) ** 2 / fourth
        found = []
        for at in np.flatnonzero((shares > 0.5) & (kurtosis > _LEAST_KURTOSIS)).tolist():
            row, column = int(squares[at].argmax()), block.start + at
            detail = (
                f"{values[row, column]:{number_format}} gives {shares[at]:.0%} of the fourth "
                f"moment; excess kurtosis is {kurtosis[at]:,.0f}"
            )
            found.append(_Finding(row, column, _DOMINANT, detail))
        return found

    return [one for block in column_blocks(*values.shape) for one in find(block)]

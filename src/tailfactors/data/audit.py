"""List what looks wrong in a panel of returns, by asset and date. Nothing is changed."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tailfactors.data.calendar import period_label
from tailfactors.data.duplicates import near_duplicates
from tailfactors.data.frames import as_returns
from tailfactors.data.read import Panel
from tailfactors.data.runs import STALE_RUN, runs
from tailfactors.data.screen import IMPOSSIBLE, SPIKE, SPLIT, Suspects, screen
from tailfactors.errors import counted

# The kinds of finding, most harmful first.
KINDS = (
    SPLIT,
    SPIKE,
    IMPOSSIBLE,
    "price of zero or less",
    "possible split",
    "stale prices",
    "near-duplicate",
    "stray day",
    "dominant return",
)
_BAD_PRICE, _POSSIBLE_SPLIT, _STALE, _DUPLICATE, _STRAY, _DOMINANT = KINDS[3:]
_LEAST_KURTOSIS = 10
_BLOCK_CELLS = 200_000

Floats = NDArray[np.float64]


class _Finding(NamedTuple):
    asset: Any
    date: Any
    kind: str
    detail: str
    set_aside: bool


def audit(data: Any) -> pd.DataFrame:
    """One row for each finding: asset, date, kind, detail and set_aside.

    `data` is a table of returns, or a `Panel` from `read_panel`, which adds its bad prices.
    `set_aside` says whether a default fit treats the finding as missing data. A finding about a
    whole day has an empty asset.
    """
    returns = as_returns(data.returns if isinstance(data, Panel) else data)
    values, kind = np.asfortranarray(returns), returns.attrs.get("kind", "simple")
    labels = _Labels(
        list(returns.index), list(returns.columns), "+.4g" if kind == "difference" else "+.1%"
    )
    findings = list(_bad_prices(data.bad_prices, returns.index)) if isinstance(data, Panel) else []
    if kind == "log":
        values = np.expm1(np.minimum(values, 700))
    # Differences have no ratio by which to know a split.
    suspects, doubts = screen(values[:0] if kind == "difference" else values)
    findings += _screened(values, suspects, labels, set_aside=True)
    findings += _screened(values, doubts, labels, set_aside=False)
    findings += _stale_runs(values, labels)
    findings += _stray_days(values, returns.index)
    findings += _dominant_returns(values, suspects, labels)
    for one, other, first, correlation in near_duplicates(values):
        detail = f"correlates {correlation:.3f} with {labels.assets[one]}"
        findings.append(labels.finding(first, other, _DUPLICATE, detail))
    findings.sort(key=lambda found: KINDS.index(found.kind))
    table = pd.DataFrame(findings, columns=list(_Finding._fields))
    return table.astype(
        {"date": returns.index.dtype, "kind": "str", "detail": "str", "set_aside": bool}
    )


class _Labels(NamedTuple):
    dates: list[Any]
    assets: list[Any]
    number_format: str

    def finding(
        self, row: int, column: int, kind: str, detail: str, set_aside: bool = False
    ) -> _Finding:
        return _Finding(self.assets[column], self.dates[row], kind, detail, set_aside)


def _screened(
    values: Floats, cells: Suspects, labels: _Labels, set_aside: bool
) -> Iterator[_Finding]:
    for row, column, kind, reason in zip(
        cells.rows, cells.columns, cells.kinds, cells.reasons, strict=True
    ):
        detail = f"{values[row, column]:+,.1%}: {reason}"
        yield labels.finding(row, column, kind if set_aside else _POSSIBLE_SPLIT, detail, set_aside)


def _bad_prices(prices: pd.Series, dates: pd.Index) -> Iterator[_Finding]:
    """One finding for each unbroken run."""
    for asset, own in prices.groupby(level="asset", sort=False) if len(prices) else ():
        days = own.index.get_level_values("date")
        breaks = np.flatnonzero(np.diff(dates.searchsorted(days)) > 1) + 1
        for start, stop in zip([0, *breaks], [*breaks, len(days)], strict=True):
            detail = f"a price of {own.iloc[start]:g}"
            if stop - start > 1:
                detail += f", and {stop - start - 1:,} more up to {period_label(days[stop - 1])}"
            yield _Finding(asset, days[start], _BAD_PRICE, detail, True)


def _stale_runs(values: Floats, labels: _Labels) -> Iterator[_Finding]:
    stretches = np.array(runs(values == 0))
    stale = stretches[:, stretches[2] - stretches[1] >= STALE_RUN]
    # A fit takes an asset that never moves for cash.
    moves = {column: bool((np.abs(values[:, column]) > 0).any()) for column in set(stale[0])}
    ends = {stop: period_label(labels.dates[stop - 1]) for stop in set(stale[2])}
    for column, start, stop in stale.T.tolist():
        detail = f"unchanged for {stop - start:,} periods, up to {ends[stop]}"
        yield labels.finding(start, column, _STALE, detail, moves[column])


def _stray_days(values: Floats, dates: pd.Index) -> Iterator[_Finding]:
    """Holidays that the vendor filled in or a few assets traded through, and odd weekends."""
    moves = (values > 0) | (values < 0)
    ever = moves.any(axis=0)
    first, last = moves.argmax(axis=0)[ever], len(moves) - moves[::-1].argmax(axis=0)[ever]
    size = len(moves) + 1
    listed = np.cumsum(np.bincount(first, minlength=size) - np.bincount(last, minlength=size))[:-1]
    moving = moves.sum(axis=1)
    shares = moving / np.maximum(listed, 1)
    usual = float(np.median(shares[listed > 0])) if ever.any() else 0.0
    # Among a few illiquid assets, a day with no move is no surprise.
    is_stray = (shares < 0.2 * usual) & ((1 - usual) ** listed < 1e-4) & (listed >= 3)
    is_weekend = np.zeros_like(is_stray)
    if (
        isinstance(dates, pd.DatetimeIndex)
        and len(dates) > 1
        and (dates[-1] - dates[0]).days < 2 * len(dates)
    ):
        is_weekend = (dates.day_of_week >= 5) & (np.mean(dates.day_of_week >= 5) < 0.05)
    for row in np.flatnonzero(is_stray | is_weekend):
        detail = f"{moving[row]:,} of {counted(listed[row], 'asset')} moved"
        detail += f" on a {dates[row].day_name()}" if is_weekend[row] else ""
        yield _Finding("", dates[row], _STRAY, detail, False)


def _dominant_returns(values: Floats, suspects: Suspects, labels: _Labels) -> Iterator[_Finding]:
    """Returns that are kept, yet give over half of a fat-tailed asset's fourth moment."""
    width = max(_BLOCK_CELLS // len(values), 1)
    for start in range(0, values.shape[1], width):
        block = values[:, start : start + width].T.copy()
        inside = (suspects.columns >= start) & (suspects.columns < start + width)
        block[suspects.columns[inside] - start, suspects.rows[inside]] = np.nan
        is_missing = np.isnan(block)
        counts = block.shape[1] - is_missing.sum(axis=1)
        with np.errstate(all="ignore"):
            block[is_missing] = 0
            block -= (block.sum(axis=1) / counts)[:, None]
            block[is_missing] = 0
            squares = np.square(block, out=block)
            fourth = np.vecdot(squares, squares)
            kurtosis = counts * fourth / squares.sum(axis=1) ** 2 - 3
            shares = squares.max(axis=1) ** 2 / fourth
        for at in np.flatnonzero((shares > 0.5) & (kurtosis > _LEAST_KURTOSIS)).tolist():
            row = int(squares[at].argmax())
            detail = (
                f"{values[row, start + at]:{labels.number_format}} gives {shares[at]:.0%} of the "
                f"fourth moment; excess kurtosis is {kurtosis[at]:,.0f}"
            )
            yield labels.finding(row, start + at, _DOMINANT, detail)

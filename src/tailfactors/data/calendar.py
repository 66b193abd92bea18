"""What the row labels say about time."""

import numpy as np
import pandas as pd

from tailfactors.arrays import STAMP, Floats, Mask, Stamps

TRADING_DAYS = 252
_DAYS_PER_YEAR = 365.25
_DAY = 86_400_000_000
# Typical spacing in days, and the conventional count, for weekly to yearly data.
_COARSE = ((7, 52), (14, 26), (30.4, 12), (91.3, 4), (182.6, 2), (365.25, 1))
# Trading days a year, by days a week: 252 in proportion, and a seven-day market has no holidays.
_TRADING_YEAR = {6: 302.0, 7: 365.0}
# A row with under this much of the usual share of assets trading is a holiday for the panel.
_STRAY_SHARE = 0.1
_FEWEST_FOR_A_WEEK = 20
_LONG_WEEKEND = 4


def periods_per_year(index: pd.Index) -> float:
    """Periods per year from the dates; rows without dates count as trading days."""
    if not isinstance(index, pd.DatetimeIndex):
        return float(TRADING_DAYS)
    return yearly_rate(index.tz_localize(None).to_numpy() if index.tz else index.to_numpy())


def yearly_rate(stamps: Stamps) -> float:
    """As `periods_per_year`, for an ascending array."""
    if len(stamps) < 2:
        return float(TRADING_DAYS)
    gaps = np.diff(stamps) / np.timedelta64(1, "D")
    spacing = float(np.sort(gaps)[len(gaps) // 2])
    if spacing > 4:
        # The last Fridays of months are mostly 28 days apart too, but one in three is 35.
        if len(gaps) >= 4 and np.mean(np.abs(gaps - 28) <= 1) > 0.8:
            return 13.0
        for usual, count in _COARSE:
            if abs(spacing / usual - 1) < 0.1:
                return float(count)
    counted = _DAYS_PER_YEAR / float(gaps.mean())
    if spacing > 1.1 and not (len(gaps) < 5 and spacing <= 4):
        return counted
    days, rows_per_day = stamps.astype("datetime64[D]"), 1.0
    if spacing < 0.9:
        days, rows = np.unique(days, return_counts=True)
        rows_per_day = float(np.median(rows))
    return _TRADING_YEAR.get(int(open_weekdays(days).sum()), TRADING_DAYS) * rows_per_day


def _weekdays(stamps: Stamps) -> np.ndarray:
    """Monday is 0."""
    return (stamps.astype("datetime64[D]").view(np.int64) + 3) % 7


def open_weekdays(stamps: Stamps) -> Mask:
    """The days of the week, from Monday, that these dates fall on as a rule."""
    counts = np.bincount(_weekdays(stamps), minlength=7)
    return counts >= counts.max() / 2


def local_dates(index: pd.Index) -> pd.Index:
    """Row labels in the form in which they are matched: no zone, and no hour of a daily close."""
    if not isinstance(index, pd.DatetimeIndex):
        return index
    local = index.tz_localize(None) if index.tz else index
    if is_daily(local.values.astype(STAMP, copy=False)):
        return local
    days = local.normalize()
    # A single row is too little to tell, and most data is daily.
    return days if days.is_unique else local


def common_rows(index: pd.Index, values: Floats, missing: Mask) -> Mask:
    """The rows that form one calendar for all the assets.

    Where some assets rest at weekends, it is theirs: a coin's weekend belongs to Monday, but no
    stock's Monday can be spread over a weekend. A row in which next to nothing trades is left out.
    """
    rows = np.ones(len(values), bool)
    if missing.any():
        present = ~missing
        trading = present.sum(axis=1, dtype=np.int32)
        shares = trading / np.maximum(_listed_count(present), 1)
        rows = shares > _STRAY_SHARE * np.median(shares[trading > 0] if trading.any() else 0)
    if not isinstance(index, pd.DatetimeIndex) or len(index) < _FEWEST_FOR_A_WEEK:
        return rows
    stamps = index.to_numpy()
    weekdays = _weekdays(stamps)
    if len(np.unique(weekdays)) <= 5 or np.median(np.diff(stamps)) > np.timedelta64(1, "D"):
        return rows
    # A price that was carried over the weekend did not trade.
    present = ~missing
    moves = present & (values != 0)
    by_weekday = np.array([moves[weekdays == day].sum(axis=0) for day in range(7)])
    weeks = by_weekday > by_weekday.max(axis=0) / 5
    days_open = weeks.sum(axis=0)
    rests = weeks[:4].all(axis=0) & (days_open >= 5) & (days_open < 7)
    rests &= by_weekday.sum(axis=0) >= _FEWEST_FOR_A_WEEK
    if not rests.any():
        return rows
    patterns, counts = np.unique(weeks[:, rests], axis=1, return_counts=True)
    # One unchanged price is no sign of a holiday, but three are.
    signs = moves if rests.sum() >= 3 and moves[:, rests].any(axis=1).mean() > 0.6 else present
    is_holiday = ~signs[:, rests].any(axis=1) & (_listed_count(present[:, rests]) > 0)
    return rows & patterns[:, counts.argmax()][weekdays] & ~is_holiday


def _listed_count(present: Mask) -> np.ndarray:
    """By row, the assets that have traded and may again: a short silence at the end is no end."""
    ever, n_rows = present.any(axis=0), len(present)
    firsts = present.argmax(axis=0)[ever]
    stops = n_rows - present[::-1].argmax(axis=0)[ever]
    firsts[firsts <= _LONG_WEEKEND], stops[stops >= n_rows - _LONG_WEEKEND] = 0, n_rows
    changes = np.bincount(firsts, minlength=n_rows + 1) - np.bincount(stops, minlength=n_rows + 1)
    return changes[:-1].cumsum()


def is_daily(stamps: Stamps) -> bool:
    """Whether all the moments, which are in microseconds, are midnights."""
    ticks = stamps.view(np.int64)
    # NumPy divides by a constant several times as fast as it takes a remainder or changes a unit.
    return bool((ticks // _DAY * _DAY == ticks).all())


def period_label(period: object) -> str:
    """A row label as a person would write it: a date, with its time only if it has one."""
    if not isinstance(period, pd.Timestamp):
        return f"row {period}"
    if period.second or period.microsecond:
        return period.tz_localize(None).isoformat(" ")
    return f"{period:%Y-%m-%d %H:%M}" if period.hour or period.minute else f"{period.date()}"

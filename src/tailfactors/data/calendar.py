"""What the row labels say about time."""

import numpy as np
import pandas as pd

from tailfactors.data.arrays import Stamps

TRADING_DAYS = 252
_DAYS_PER_YEAR = 365.25
_DAY = 86_400_000_000
# Typical spacing in days, and the conventional count, for weekly to yearly data.
_COARSE = ((7, 52), (14, 26), (30.4, 12), (91.3, 4), (182.6, 2), (365.25, 1))


def periods_per_year(index: pd.Index) -> float:
    """Periods per year from the dates; rows without dates count as trading days."""
    if not isinstance(index, pd.DatetimeIndex):
        return float(TRADING_DAYS)
    return yearly_rate((index.tz_localize(None) if index.tz else index).to_numpy())


def yearly_rate(stamps: Stamps) -> float:
    """As `periods_per_year`, for an ascending array."""
    if len(stamps) < 2:
        return float(TRADING_DAYS)
    gaps = np.diff(stamps) / np.timedelta64(1, "D")
    spacing = float(np.sort(gaps)[len(gaps) // 2])
    if spacing > 4:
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
    # Markets that never close, such as crypto, trade on about two days in seven more.
    open_all_week = len(days) >= 7 and np.mean(np.is_busday(days)) < 0.76
    return (365.0 if open_all_week else TRADING_DAYS) * rows_per_day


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

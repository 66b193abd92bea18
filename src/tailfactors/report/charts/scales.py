"""Where values fall along an axis, and where its ticks go."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tailfactors.arrays import Floats
from tailfactors.report.charts.kinds import Axis

# The steps between dates, each with its length in days and the way to write it.
_DATE_STEPS = (
    *((f"{hours}h", hours / 24, "%d %b %H:%M") for hours in (1, 6)),
    *((f"{days}D", days, "%d %b") for days in (1, 2, 7, 14)),
    *((step, days, "%b %Y") for step, days in (("MS", 30), ("QS", 91), ("2QS", 182))),
)
_MOST_TICKS, _MOST_YEARS = 8, 20


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    ticks: dict[float, str]
    log: bool = False

    def __call__(self, values: ArrayLike) -> Floats:
        """From 0 at the low end to 1 at the high; NaN for what cannot be drawn."""
        points = np.append(np.asarray(values, float), [self.low, self.high])
        if self.log:
            points = np.log(np.where(points > 0, points, np.nan))
        shares = (points[:-2] - points[-2]) / (points[-1] - points[-2])
        return np.where(np.isfinite(shares), shares, np.nan)


def number_scale(values: Iterable[ArrayLike], axis: Axis, margin: float = 0.04) -> Scale:
    reach = [end for end in (axis.low, axis.high) if end is not None]
    known = np.concatenate([np.ravel(np.asarray(each, float)) for each in (*values, reach)])
    known = known[np.isfinite(known) & ((known > 0) | (not axis.log))]
    least, most = (known.min(), known.max()) if len(known) else (1.0, 1.0)
    if axis.log:
        room = max(most / least, 1.5) ** margin
        low, high = least / room, most * room
        ticks = _log_ticks(low, high)
    else:
        is_flat = most - least <= 1e-9 * abs(most)
        room = (abs(most) or 1) / 10 if is_flat else margin * (most - least)
        low = least if least in (0, axis.low) else least - room
        high = most if most in (0, axis.high) and most > low else most + room
        ticks = _round_ticks(low, high, axis.format.endswith(("d", ".0f")))
    return Scale(low, high, {tick: _tick_text(tick, axis.format) for tick in ticks}, axis.log)


def _round_ticks(low: float, high: float, whole: bool = False) -> list[float]:
    least = (high - low) / 7
    power = 10.0 ** math.floor(math.log10(least))
    step = max(whole, next(size * power for size in (1, 2, 5, 10) if size * power >= least))
    first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
    return [count * step for count in range(first, last + 1)]


def _log_ticks(low: float, high: float) -> list[float]:
    if high < 8 * low:
        return _round_ticks(low, high)
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    sizes = (1, 2, 5) if high < 300 * low else (1,)
    every = (size * 10.0**power for power, size in product(powers, sizes))
    ticks = [tick for tick in every if low <= tick <= high]
    return ticks[:: math.ceil(len(ticks) / _MOST_TICKS)]


def _tick_text(value: float, specification: str) -> str:
    if specification.endswith("%"):
        return f"{100 * value:z,.8g}%"
    for size, suffix in ((1e9, "bn"), (1e6, "m"), (1e3, "k")):
        if abs(value) >= size and "," in specification:
            return f"{value / size:,.8g}{suffix}"
    return f"{value:z.8g}"


def days(dates: ArrayLike) -> Floats:
    """Since 1970, on the local clock, as matplotlib counts them."""
    local = pd.DatetimeIndex(dates).tz_localize(None)
    return ((local - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy(float)


def date_scale(low: float, high: float) -> Scale:
    low, high = (low, high) if high > low else (low - 1, high + 1)
    first, last = pd.to_datetime([low, high], unit="D")
    fine = [step for step in _DATE_STEPS if (high - low) / step[1] < _MOST_TICKS - 1]
    if fine:
        step, _, style = fine[0]
        dates = pd.date_range(first.normalize().replace(day=1, month=1), last, freq=step)
    else:
        every = next((n for n in (1, 2, 5, 10, 20) if (high - low) / n < 365 * _MOST_YEARS), 50)
        years = range(first.year - first.year % every, last.year + 1, every)
        dates, style = pd.DatetimeIndex([pd.Timestamp(year, 1, 1) for year in years]), "%Y"
    dates = dates[dates >= first]
    return Scale(low, high, dict(zip(days(dates), dates.strftime(style), strict=True)))

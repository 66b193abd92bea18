"""Any series of returns, on a run's own dates, and how a run did against it."""

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats
from tailfactors.data.calendar import local_dates, period_label
from tailfactors.data.frames import Table
from tailfactors.data.intake import as_panel
from tailfactors.errors import DataError, counted, notify
from tailfactors.stats import moments

# Holidays that differ leave fewer of a run's periods without a return than this.
_MOST_UNMATCHED = 0.1


def on_dates(benchmark: Table, closes: pd.Index) -> Floats:
    """What it earned from each of the `closes` to the next. A gap earns nothing."""
    panel = as_panel(benchmark).as_simple("a benchmark")
    if len(panel.assets) != 1:
        raise DataError(f"the benchmark must be one series, not {len(panel.assets)}: choose one")
    if panel.is_dated != isinstance(closes, pd.DatetimeIndex):
        raise DataError("the benchmark is matched by date: give it and the returns dates")
    has_return, closes = ~panel.missing[:, 0], local_dates(closes)
    dates, earned = panel.dates[has_return], panel.outcomes[has_return, 0]
    stops = dates.searchsorted(closes, "right")
    (matched,) = np.nonzero(np.diff(stops))
    slack, count = panel.longest_holiday - 1, len(closes) - 1
    is_short = not len(dates) or dates[0] > closes[1] or dates[-1] < closes[-1]
    if not len(matched) or (is_short and max(matched[0], count - 1 - matched[-1]) > slack):
        ends = [period_label(day) for day in (*panel.dates[[0, -1]], closes[1], closes[-1])]
        raise DataError(
            "the benchmark runs from {} to {}, and the results from {} to {}: ".format(*ends)
            + "extend it, or narrow the dates"
        )
    if (unmatched := count - len(matched)) > _MOST_UNMATCHED * count:
        raise DataError(
            f"the benchmark has no return in {unmatched:,} of the results' {count:,} periods: give "
            "one that is at least as frequent"
        )
    if unmatched:
        notify(f"The benchmark has no return in {counted(unmatched, 'period')}, and earns none.")
    levels = np.concatenate([[1], moments.growth(earned)])[stops]
    if not levels[:-1].all():
        raise DataError("the benchmark loses everything: give returns as fractions, not percents")
    return levels[1:] / levels[:-1] - 1


def compound_growth(returns: Floats, periods_per_year: float) -> Floats:
    """The annual rate that compounds to the same wealth, down axis 0."""
    with np.errstate(divide="ignore"):
        return np.expm1(np.log1p(returns).mean(axis=0) * periods_per_year)


def against(returns: Floats, benchmark: Floats, periods_per_year: float) -> dict[str, float]:
    """Annual figures of the active return, which is the run's less the benchmark's."""
    active = returns - benchmark
    return {
        "benchmark_growth": float(compound_growth(benchmark, periods_per_year)),
        "active_return": float(active.mean() * periods_per_year),
        "tracking_error": float(active.std(ddof=1) * np.sqrt(periods_per_year)),
        "information_ratio": float(moments.sharpe_ratio(active, periods_per_year)),
    }

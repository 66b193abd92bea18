"""Exponentially weighted averages of the past."""

import numpy as np
from scipy.linalg import get_lapack_funcs

from tailfactors.arrays import Floats

# Loadings and correlations drift slowly, and wander about that drift. These are the two
# half-lives in trading days, each with its share of the weight.
_MEMORIES = ((500, 0.8), (40, 0.2))
_TRADING_DAYS = 252
# Older periods than this have too little weight to be worth a row of a covariance.
MEMORY_ROWS = 1000


def decay_of(half_life: float) -> float:
    return 0.5 ** (1 / half_life)


def pace_of(periods_per_year: float) -> float:
    """The periods that stand for one trading day of a half-life: √(periods a year / 252).

    A half-life weighs drift, which goes by the calendar, against noise, which goes by the count
    of periods. Their sum is least at the geometric mean of the two.
    """
    return float(np.sqrt(periods_per_year / _TRADING_DAYS))


def recency(n_periods: int, pace: float, *, lasting: bool = False) -> Floats:
    """Weights that sum to 1, oldest first; if `lasting`, those of the drift alone."""
    half_lives, shares = np.array(_MEMORIES[: 1 if lasting else None]).T
    weights = np.exp2(np.arange(1 - n_periods, 1) / (pace * half_lives[:, None]))
    return (shares / shares.sum() / weights.sum(axis=1)) @ weights


def trailing_average(series: Floats, decay: float, start: Floats | float) -> Floats:
    """a[t+1] = decay·a[t] + (1 − decay)·series[t] from a[0] = start, with one row to spare.

    It is solved as a bidiagonal system: `scipy.signal` takes longer to import than a fit takes.
    """
    known = np.empty((len(series) + 1, series.shape[1]), series.dtype, order="F")
    known[0] = start
    np.multiply(series, 1 - decay, out=known[1:])
    band = np.full((2, len(known)), -decay, series.dtype, order="F")
    solve = get_lapack_funcs("tbtrs", [known])
    return np.asarray(solve(band, known, uplo="L", diag="U", overwrite_b=True)[0])

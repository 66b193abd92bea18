"""Exponentially weighted averages of the past."""

from functools import lru_cache

import numpy as np

from tailfactors.arrays import Floats

# Loadings and correlations drift slowly, and wander about that drift. These are the two
# half-lives in trading days, each with its share of the weight.
_MEMORIES = ((500, 0.8), (40, 0.2))
_TRADING_DAYS = 252
# Older periods than this have too little weight to be worth a row of a covariance.
MEMORY_ROWS = 1000
_BLOCK = 32
# Smaller weights are zero, since subnormal numbers are slow.
_LEAST_WEIGHT = 1e-20


def decay_of(half_life: float) -> float:
    return 0.5 ** (1 / half_life)


def pace_of(periods_per_year: float) -> float:
    """The periods that stand for one trading day of a half-life: √(periods a year / 252).

    A half-life weighs drift, which goes by the calendar, against noise, which goes by the count
    of periods. Their sum is least at the geometric mean of the two.
    """
    return float(np.sqrt(periods_per_year / _TRADING_DAYS))


# A backtest asks for the same lengths after every refit.
@lru_cache(maxsize=256)
def recency(n_periods: int, pace: float) -> Floats:
    """Weights that sum to 1, oldest first."""
    half_lives, shares = np.array(_MEMORIES).T
    weights = np.exp2(np.arange(1 - n_periods, 1) / (pace * half_lives[:, None]))
    mixed: Floats = (shares / weights.sum(axis=1)) @ weights
    mixed.flags.writeable = False
    return mixed


def trailing_average(series: Floats, decay: float, start: Floats | float) -> Floats:
    """a[t+1] = decay·a[t] + (1 − decay)·series[t] from a[0] = start, with one row to spare.

    Each block of rows is one matrix product, from the average at which the block starts:
    `scipy.signal` takes longer to import than a fit takes.
    """
    (n_rows, width), dtype = series.shape, series.dtype
    n_blocks = n_rows // _BLOCK + 1
    # Each block is led by the average before it.
    blocks = np.zeros((n_blocks, _BLOCK + 1, width), dtype)
    whole = (n_blocks - 1) * _BLOCK
    blocks[:-1, 1:] = series[:whole].reshape(n_blocks - 1, _BLOCK, width)
    blocks[-1, 1 : n_rows - whole + 1] = series[whole:]
    within = _powers(decay, _BLOCK + 1).astype(dtype)
    within[:, 1:] *= 1 - decay
    added = np.empty((n_blocks, width), dtype)
    added[0], added[1:] = start, within[-1] @ blocks[:-1]
    blocks[:, 0] = _powers(decay**_BLOCK, n_blocks).astype(dtype) @ added
    return np.asarray((within[:-1] @ blocks).reshape(n_blocks * _BLOCK, width)[: n_rows + 1])


def _powers(decay: float, size: int) -> Floats:
    """decayⁱ⁻ʲ on and below the diagonal."""
    steps = np.arange(size)
    powers = np.concatenate([decay**steps, np.zeros(size)])
    powers[powers < _LEAST_WEIGHT] = 0
    return np.asarray(powers[steps[:, None] - steps])

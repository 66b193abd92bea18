"""Exponentially weighted averages of the past, as matrix products."""

import numpy as np

from tailfactors.stats.arrays import Floats

_BLOCK = 32
# Loadings and correlations drift, so a period's weight in them halves every this many periods.
_MEMORY = 350
# Older periods than this have too little weight to be worth a row of a covariance.
MEMORY_ROWS = 1000


def recency(n_periods: int) -> Floats:
    """Weights that sum to 1, oldest first."""
    weights = 0.5 ** (np.arange(n_periods)[::-1] / _MEMORY)
    return weights / weights.sum()


def trailing_average(series: Floats, half_life: float, start: Floats | float) -> Floats:
    """Row t averages the rows before t, beginning from `start`; the extra last row is the next.

    This is a[t+1] = d·a[t] + (1 − d)·series[t], unrolled over blocks of rows.
    """
    decay = 0.5 ** (1 / half_life)
    lags = np.subtract.outer(np.arange(_BLOCK), np.arange(_BLOCK))
    kernel = np.tril((1 - decay) * decay ** np.abs(lags)).astype(series.dtype)
    carry = (decay ** np.arange(1, _BLOCK + 1)).astype(series.dtype)[:, None]
    averages = np.empty((len(series) + 1, series.shape[1]), series.dtype)
    averages[0] = start
    for first in range(0, len(series), _BLOCK):
        block = series[first : first + _BLOCK]
        size = len(block)
        target = averages[first + 1 : first + 1 + size]
        np.matmul(kernel[:size, :size], block, out=target)
        target += carry[:size] * averages[first]
    return averages

"""Value at risk and expected shortfall of equally likely scenarios, down axis 0.

With n scenarios, the tail holds m = n·(1 − level) of them, which need not be whole. VaR is the
⌈m⌉-th worst loss. ES averages the worst ⌊m⌋ and the remaining fraction of the next.
"""

import math

import numpy as np
from scipy.special import gammaln, ndtri, stdtrit

from tailfactors.errors import require_between
from tailfactors.stats.arrays import Floats


def require_level(level: float) -> None:
    require_between("level", level, 0.5 - 1e-12, 1, "give the confidence, such as 0.99 for 99%")


def tail_weights(n_scenarios: int, level: float) -> Floats:
    """The weight in ES of the worst scenario, the next worst, and so on."""
    # Rounding stops 100 × (1 − 0.95) from counting as a little more than 5.
    size = max(round(n_scenarios * (1 - level), 9), 1e-9)
    return np.minimum(size - np.arange(math.ceil(size)), 1) / size


def tail_losses(returns: Floats, level: float) -> tuple[Floats, Floats]:
    """VaR and ES, as positive losses."""
    weights = tail_weights(len(returns), level)
    by_series = np.array(returns.T, order="C")
    by_series.partition(len(weights) - 1, axis=-1)
    worst = by_series[..., : len(weights)].astype(float)
    return -worst[..., -1], -worst @ weights


def student_tail_ratios(excess_kurtosis: Floats, near: float, far: float) -> tuple[Floats, Floats]:
    """How VaR and ES grow from level `near` to `far`, for Student's t of this kurtosis."""
    freedom = 4 + 6 / np.maximum(excess_kurtosis, 0.06)

    def losses(level: float) -> tuple[Floats, Floats]:
        quantile = stdtrit(freedom, level)
        constant = gammaln((freedom + 1) / 2) - gammaln(freedom / 2) - np.log(np.pi * freedom) / 2
        density = np.exp(constant - (freedom + 1) / 2 * np.log1p(quantile**2 / freedom))
        return quantile, density * (freedom + quantile**2) / ((freedom - 1) * (1 - level))

    (near_var, near_es), (far_var, far_es) = losses(near), losses(far)
    return far_var / near_var, far_es / near_es


def tail_index(returns: Floats) -> Floats:
    """Hill's estimate, from the largest √T moves, of the order at which moments become infinite."""
    count = max(2, round(math.sqrt(len(returns))))
    sizes = np.sort(np.abs(returns - np.median(returns, axis=0)), axis=0)[-count - 1 :]
    logs = np.log(np.maximum(sizes, 1e-300))
    return 1 / np.maximum(np.mean(logs[1:] - logs[0], axis=0), 1e-3)


def tail_ratio(returns: Floats) -> Floats:
    """The range from 1% to 99% over the interquartile range, against a normal distribution's."""
    lowest, low, high, highest = np.quantile(returns, [0.01, 0.25, 0.75, 0.99], axis=0)
    return (highest - lowest) / np.maximum(high - low, 1e-300) * ndtri(0.75) / ndtri(0.99)

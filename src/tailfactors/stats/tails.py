"""Value at risk and expected shortfall of equally likely scenarios, down axis 0.

With n scenarios, the tail holds m = n·(1 − level) of them, which need not be whole. VaR is the
⌈m⌉-th worst loss. ES averages the worst ⌊m⌋ and the remaining fraction of the next.
"""

import math

import numpy as np
from scipy.special import betainc, boxcox, gammaln, ndtri, stdtrit

from tailfactors.arrays import Floats
from tailfactors.errors import require_between
from tailfactors.stats.moments import kurtosis_floor

# With fewer scenarios than this in the tail, history alone cannot say how far it goes.
_FEWEST_IN_TAIL = 4


def require_level(level: float) -> None:
    require_between("level", level, 0.5 - 1e-12, 1, "give the confidence, such as 0.99 for 99%")


def tail_weights(n_scenarios: int, level: float) -> Floats:
    """The weight in ES of the worst scenario, the next worst, and so on."""
    # Rounding stops 100 × (1 − 0.95) from counting as a little more than 5.
    size = max(round(n_scenarios * (1 - level), 9), 1e-9)
    return np.minimum(size - np.arange(math.ceil(size)), 1) / size


def quantile_weights(n_scenarios: int, level: float) -> Floats:
    """Harrell and Davis's weight of each rank, worst first: the chance that it is the VaR.

    Rank i has the mass from (i − 1)/n to i/n of Beta((n + 1)·(1 − level), (n + 1)·level).
    """
    edges = np.linspace(0, 1, n_scenarios + 1)
    return np.diff(betainc((n_scenarios + 1) * (1 - level), (n_scenarios + 1) * level, edges))


def tail_losses(returns: Floats, level: float) -> tuple[Floats, Floats]:
    """VaR and ES, as positive losses."""
    weights = tail_weights(len(returns), level)
    by_series = np.array(returns.T, order="C")
    by_series.partition(len(weights) - 1, axis=-1)
    return _losses(by_series, weights)


def _losses(worst_first: Floats, weights: Floats) -> tuple[Floats, Floats]:
    worst = worst_first[..., : len(weights)].astype(float)
    return -worst[..., -1], -worst @ weights


def threshold_level(n_scenarios: int) -> float:
    """The farthest level that this many scenarios can show."""
    return max(1 - _FEWEST_IN_TAIL / n_scenarios, 0.75)


def extended_tail_losses(
    returns: Floats, level: float, volatility: Floats, excess_kurtosis: Floats
) -> tuple[Floats, Floats]:
    """VaR and ES of one distribution: the scenarios up to a threshold, and a Pareto tail beyond.

    The threshold u is the VaR at `threshold_level`, passed with probability p₀. For p < p₀, with
    mean excess e and shape ξ, the generalised Pareto distribution has

        VaR = u + e·(1 − ξ)·((p₀/p)^ξ − 1)/ξ,    ES = VaR + e·(p₀/p)^ξ.

    A few scenarios may lie close together by chance, so e is at least that of Student's t with
    this volatility and kurtosis, which also gives ξ. ES counts that tail at every level.
    """
    near = threshold_level(len(returns))
    # Only the worst count, so they are found once.
    count = len(tail_weights(len(returns), min(level, near)))
    worst = np.sort(np.partition(returns.T, count - 1)[..., :count]).astype(float)
    threshold, shortfall = _losses(worst, tail_weights(len(returns), near))
    least_excess, shape = _student_tail(excess_kurtosis, near, len(returns))
    excess = np.maximum(shortfall - threshold, volatility * least_excess)
    rarity = (1 - near) / (1 - level)
    if level <= near:
        var, es = _losses(worst, tail_weights(len(returns), level))
        return var, es + rarity * (threshold + excess - shortfall)
    var = threshold + excess * (1 - shape) * boxcox(rarity, shape)
    return var, var + excess * rarity**shape


def _student_tail(excess_kurtosis: Floats, level: float, n_scenarios: int) -> tuple[Floats, Floats]:
    """The mean excess of a unit-variance t beyond this level, and the Pareto shape that fits there.

    A Pareto tail's mean excess grows as p^−ξ, so ξ is read from its growth over a decade of p.
    """
    # A short sample seldom shows its kurtosis, so that is taken two standard errors up.
    freedom = 4 + 6 / (np.maximum(excess_kurtosis, 0) + 2 * kurtosis_floor(n_scenarios))
    chances = (1 - level) * np.array([[1], [0.1]])
    quantiles = -stdtrit(freedom, chances)
    constant = gammaln((freedom + 1) / 2) - gammaln(freedom / 2) - np.log(np.pi * freedom) / 2
    density = np.exp(constant - (freedom + 1) / 2 * np.log1p(quantiles**2 / freedom))
    near, far = density * (freedom + quantiles**2) / ((freedom - 1) * chances) - quantiles
    return near * np.sqrt(1 - 2 / freedom), np.maximum(np.log10(far / near), 0)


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

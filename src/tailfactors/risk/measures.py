"""Risk figures for many books at once, on plain arrays."""

from dataclasses import dataclass

import numpy as np

from tailfactors.factors.dynamics import Dynamics
from tailfactors.risk.scenarios import Scenarios
from tailfactors.stats.arrays import Floats
from tailfactors.stats.tails import student_tail_ratios, tail_losses

# With fewer scenarios than this in the tail, history alone cannot say how far it goes.
_FEWEST_IN_TAIL = 4
_CELLS_AT_ONCE = 2**21


@dataclass(frozen=True)
class Measures:
    """One entry a book."""

    volatility: Floats
    var: Floats
    es: Floats
    skewness: Floats
    excess_kurtosis: Floats
    var_error: Floats
    es_error: Floats
    allowance: Floats


def observable_level(scenarios: Scenarios) -> float:
    """The level to read off the scenarios; past it, the tail is extrapolated."""
    if scenarios.horizon > 1:
        return scenarios.level
    farthest = max(1 - _FEWEST_IN_TAIL / len(scenarios.dynamics.shocks.history), 0.75)
    return min(scenarios.level, farthest)


def one_period_variances(dynamics: Dynamics, weights: Floats) -> tuple[Floats, Floats]:
    """Each book's variance under the model's covariance, and the allowance for its volatility."""
    variances = dynamics.variance(weights)
    return variances, dynamics.shocks.flattery.allowance(dynamics.variance, weights, variances)


def measure(scenarios: Scenarios, weights: Floats) -> Measures:
    """The scenarios give the shape, and the model's covariance, which is less noisy, the size."""
    dynamics = scenarios.dynamics
    variances, allowance = one_period_variances(dynamics, weights)
    # Unit-risk books keep single precision's powers in range, in weights or in money.
    exposures = dynamics.exposures(weights) / np.sqrt(np.where(variances > 0, variances, 1))
    level = observable_level(scenarios)
    totals = _Totals(scenarios.pieces(exposures), level)
    for batch in scenarios.batches():
        totals.add(batch)
    var, es, second, third, fourth = totals.sums / totals.count
    one_period = second
    if scenarios.horizon > 1:
        one_period = np.square(dynamics.shocks.history @ exposures.astype(np.float32)).mean(axis=0)
    size = np.sqrt(variances / np.where(one_period > 0, one_period, 1)) * allowance
    moves = second > 0
    skewness = third / np.where(moves, second, 1) ** 1.5
    kurtosis = np.where(moves, fourth / np.where(moves, second, 1) ** 2 - 3, 0)
    if level < scenarios.level:
        var_ratio, es_ratio = student_tail_ratios(kurtosis, level, scenarios.level)
        var, es = var * var_ratio, es * es_ratio
    var_error, es_error = totals.errors() * size
    return Measures(
        np.sqrt(second) * size,
        var * size,
        es * size,
        skewness,
        kurtosis,
        var_error,
        es_error,
        allowance,
    )


class _Totals:
    """Running sums over batches, so that memory does not grow with the number of scenarios."""

    def __init__(self, pieces: Floats, level: float) -> None:
        self.pieces, self.level = pieces, level
        self.count = 0
        self.sums = np.zeros((5, pieces.shape[1]))
        self.squares = np.zeros((2, pieces.shape[1]))

    def add(self, batch: Floats) -> None:
        self.count += 1
        step = max(1, _CELLS_AT_ONCE // batch.shape[0])
        for first in range(0, self.pieces.shape[1], step):
            books = slice(first, first + step)
            profits = batch @ self.pieces[:, books]
            tails = tail_losses(profits, self.level)
            # The forecast mean is zero, so raw moments are central ones.
            squares = np.square(profits)
            moments = [
                np.einsum("sb,sb->b", *pair, dtype=float) / len(profits)
                for pair in ((profits, profits), (squares, profits), (squares, squares))
            ]
            self.sums[:, books] += [*tails, *moments]
            self.squares[:, books] += np.square(tails)

    def errors(self) -> Floats:
        """Standard errors of VaR and ES from their spread over batches; zero for a single one."""
        if self.count == 1:
            return np.zeros_like(self.squares)
        spread = np.maximum(self.squares - self.sums[:2] ** 2 / self.count, 0)
        return np.sqrt(spread / (self.count * (self.count - 1)))

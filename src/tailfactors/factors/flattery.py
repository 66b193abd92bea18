"""How much a covariance understates the risk of the book that minimises it.

An optimiser seeks out the model's errors. On 500 stocks, minimum variance realises about one and
a half times its predicted volatility, while books chosen without the model are predicted well.
"""

from dataclasses import dataclass

import numpy as np

from tailfactors.stats.arrays import Floats, Mask
from tailfactors.stats.ewma import MEMORY_ROWS, recency
from tailfactors.stats.low_rank import LowRankCovariance

_FEWEST_HELD_OUT = 20
# A book that correlates less than this with minimum variance owes nothing to the optimiser.
_ORDINARY_CORRELATION = 0.5


@dataclass(frozen=True)
class Flattery:
    ratio: float
    """Realised over predicted variance of minimum variance, on periods held out of its fit."""
    benchmarks: Floats
    """Assets × 2: the minimum-variance book and the equal-weight one."""

    def allowance(
        self, covariance: LowRankCovariance, weights: Floats, variances: Floats
    ) -> Floats:
        """What to multiply each book's risk by: 1 for an ordinary book, √ratio at the minimum."""
        least, equal = covariance.variance(self.benchmarks)
        ordinary = max(_ORDINARY_CORRELATION**2, least / equal)
        # The squared correlation of any book with minimum variance.
        net = weights[self.benchmarks[:, 1] > 0].sum(axis=0)
        likeness = least * net**2 / np.where(variances > 0, variances, np.inf)
        return np.sqrt(
            1 + (self.ratio - 1) * np.clip((likeness - ordinary) / max(1 - ordinary, 0.25), 0, 1)
        )


def measure_flattery(
    shocks: Floats,
    volatilities: Floats,
    loadings: Floats,
    shrinkage: Floats,
    tradable: Mask,
    covariance: LowRankCovariance,
) -> Flattery:
    """Rebuild the covariance without the last quarter of the history, and test it there."""
    ones = np.ones(tradable.sum())
    benchmarks = np.zeros((len(tradable), 2))
    benchmarks[tradable] = np.column_stack([covariance.subset(tradable).solve(ones), ones])
    benchmarks /= benchmarks.sum(axis=0)

    shocks = shocks[-MEMORY_ROWS:]
    held_out = len(shocks) // 4
    n_factors = loadings.shape[1]
    if held_out < max(_FEWEST_HELD_OUT, n_factors):
        return Flattery(1.0, benchmarks)
    factors = shocks[:, :n_factors] * volatilities[:n_factors]
    residuals = shocks[:, n_factors:][:, tradable] * volatilities[n_factors:][tradable]
    weights = np.sqrt(recency(len(shocks) - held_out))[:, None]
    early_factors, early = factors[:-held_out] * weights, residuals[:-held_out] * weights
    shifts = np.linalg.solve(early_factors.T @ early_factors, early_factors.T @ early)
    early -= early_factors @ shifts
    common = np.linalg.qr(early_factors, mode="r") @ (loadings[tradable].T + shifts)
    rebuilt = LowRankCovariance(
        shrinkage[tradable] * np.square(early).sum(axis=0)
        + 1e-9 * volatilities[n_factors:][tradable] ** 2,
        np.concatenate([common, np.sqrt(1 - shrinkage[tradable]) * early]),
    )
    book = rebuilt.solve(ones)
    realised = factors[-held_out:] @ (book @ loadings[tradable]) + residuals[-held_out:] @ book
    return Flattery(max(1.0, float(np.mean(realised**2) / rebuilt.variance(book))), benchmarks)

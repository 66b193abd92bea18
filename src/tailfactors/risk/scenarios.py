"""Scenarios of each period's returns, as linear maps of a risk model's shocks.

A scenario for one period is one row of shocks at today's volatilities. A scenario for several is a
path of resampled rows, each weighted by where its market's volatility has moved to.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from tailfactors.arrays import Floats, Integers
from tailfactors.factors.next_period import NextPeriod

LONGEST_HORIZON = 5000
_FEWEST_BATCHES = 5
_BATCH = 10_000
_TAIL_PER_BATCH = 50
_STEPS_AT_ONCE = 2**17


@dataclass(frozen=True)
class Draws:
    """Some whole paths. Both arrays are steps × paths × 2.

    They map *pieces* to paths: what the factors earn in each period of history, then the residuals.
    """

    rows: Integers
    weights: Floats
    n_pieces: int

    def by_path(self) -> sparse.csr_array:
        """Paths × pieces: the sum over the steps."""
        return self._map(self.rows.swapaxes(0, 1), self.weights.swapaxes(0, 1))

    def by_step(self, paths: slice) -> sparse.csr_array:
        """(Steps × these paths) × pieces."""
        width = self.rows.shape[2]
        return self._map(self.rows[:, paths].reshape(-1, width), self.weights[:, paths])

    def _map(self, rows: Integers, weights: Floats) -> sparse.csr_array:
        starts = np.arange(0, rows.size + 1, rows[0].size, dtype=rows.dtype)
        return sparse.csr_array((weights.ravel(), rows.ravel(), starts), (len(rows), self.n_pieces))


@dataclass(frozen=True)
class Scenarios:
    next_period: NextPeriod
    horizon: int
    level: float
    n_scenarios: int
    seed: int
    compounds: bool = True
    """False for differences, which add, and have no floor."""

    @cached_property
    def matched(self) -> Floats:
        """What brings each residual's shocks to the variance that the covariance gives them.

        Compounding is not linear, so an asset needs its right size before, not after.
        """
        next_period = self.next_period
        matched = np.ones(len(next_period.volatilities))
        if self.compounds and self.horizon > 1:
            residuals = next_period.shocks[:, next_period.n_factors :]
            sampled = np.einsum("tn,tn->n", residuals, residuals) / len(residuals)
            stated = next_period.residual_covariance.variances()
            matched[next_period.n_factors :] = np.sqrt(
                np.divide(stated, sampled, out=np.ones_like(stated), where=sampled > 0)
            )
        return matched

    @cached_property
    def volatilities(self) -> Floats:
        """What multiplies each series' shocks."""
        return self.next_period.volatilities * self.matched

    @property
    def batch_size(self) -> int:
        if self.horizon == 1:
            return self.next_period.n_scenarios
        enough = max(_BATCH, round(_TAIL_PER_BATCH / (1 - self.level)))
        return min(enough, -(-self.n_scenarios // _FEWEST_BATCHES))

    @property
    def n_batches(self) -> int:
        """Batches are independent, and of equal size."""
        return 1 if self.horizon == 1 else -(-self.n_scenarios // self.batch_size)

    def draws(self, batch: int, market: int) -> Iterator[tuple[slice, Draws]]:
        """A batch's paths in parts, each with its place in it. Every market draws the same rows."""
        n_periods = self.next_period.n_scenarios
        offsets = np.array([0, n_periods], np.int32)
        if self.horizon == 1:
            rows = np.arange(n_periods, dtype=np.int32)[None, :, None] + offsets
            yield slice(None), Draws(rows, np.ones(rows.shape, np.float32), 2 * n_periods)
            return
        rng = np.random.default_rng([self.seed, batch])
        together = _STEPS_AT_ONCE // min(self.horizon, 128)
        for first in range(0, self.batch_size, together):
            count = min(together, self.batch_size - first)
            periods = rng.integers(n_periods, size=(self.horizon, count))
            rows = np.stack([periods + offset for offset in offsets], axis=2, dtype=np.int32)
            draws = Draws(rows, self.next_period.volatility_paths(periods, market), 2 * n_periods)
            yield slice(first, first + count), draws

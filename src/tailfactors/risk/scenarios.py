"""Scenarios for a book's profit, as linear maps of the model's history of shocks.

A scenario for one period is one period of history at today's volatilities. A scenario for several
is a path of resampled periods, each weighted by where the shared volatility has moved to. Either
way, thousands of books cost two matrix products, and attribution is the same map read backwards.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from tailfactors.factors.dynamics import Dynamics
from tailfactors.factors.volatility import groups
from tailfactors.risk.paths import VariancePaths
from tailfactors.stats.arrays import Floats, Integers

LONGEST_HORIZON = 5000
_FEWEST_BATCHES = 5
_BATCH = 5000
_TAIL_PER_BATCH = 50
_PERIODS_AT_ONCE = 64


@dataclass(frozen=True)
class Scenarios:
    dynamics: Dynamics
    horizon: int
    level: float
    n_scenarios: int
    seed: int

    @property
    def spans(self) -> dict[int, slice]:
        return groups(self.dynamics.shocks.n_factors)

    @cached_property
    def stretch(self) -> Floats:
        """Each series' own volatility over the horizon, against the next period's."""
        stretch = np.ones(len(self.dynamics.volatilities))
        for group, span in self.spans.items():
            if stage := self.dynamics.now.stages.get(f"own {group}"):
                now = self.dynamics.levels[f"own {group}"]
                stretch[span] = np.sqrt(stage.layer.average_ahead(now, self.horizon) / now)
        return stretch

    def pieces(self, exposures: Floats) -> Floats:
        """(Groups × periods) × books: what each group's shocks would earn each book."""
        history = self.dynamics.shocks.history
        scaled = (exposures * self.stretch[:, None]).astype(np.float32)
        return np.concatenate([history[:, span] @ scaled[span] for span in self.spans.values()])

    def per_series(self, piece_weights: Floats) -> Floats:
        """The reverse: from weights on the pieces' rows, what each series' unit exposure earns."""
        history = self.dynamics.shocks.history
        by_group = piece_weights.astype(np.float32).reshape(len(self.spans), len(history), -1)
        earned = [
            history[:, span].T @ part
            for span, part in zip(self.spans.values(), by_group, strict=True)
        ]
        return np.concatenate(earned) * self.stretch[:, None]

    def batches(self) -> Iterator[sparse.csr_array]:
        """Maps from the pieces to scenarios. Batches are independent, and of equal size."""
        n_periods = len(self.dynamics.shocks.history)
        if self.horizon == 1:
            ones = np.ones((n_periods, len(self.spans)), np.float32)
            yield self._map(np.arange(n_periods)[:, None] + self._offsets, ones)
            return
        size = min(
            max(_BATCH, round(_TAIL_PER_BATCH / (1 - self.level))),
            -(-self.n_scenarios // _FEWEST_BATCHES),
        )
        rng = np.random.default_rng(self.seed)
        for _ in range(-(-self.n_scenarios // size)):
            paths = VariancePaths(self.dynamics)
            firsts = range(0, self.horizon, _PERIODS_AT_ONCE)
            legs = (
                self._leg(paths, size, min(_PERIODS_AT_ONCE, self.horizon - first), rng)
                for first in firsts
            )
            yield sum(legs, start=next(legs))

    @property
    def _offsets(self) -> Integers:
        return np.arange(len(self.spans)) * len(self.dynamics.shocks.history)

    def _leg(
        self, paths: VariancePaths, size: int, length: int, rng: np.random.Generator
    ) -> sparse.csr_array:
        history, levels = self.dynamics.shocks.history, self.dynamics.levels
        periods = rng.integers(len(history), size=(length, size))
        variances = paths.common(periods, history[:, 0][periods])
        relative = np.concatenate(
            [
                variances[group] / np.float32(levels["shared"][0] * levels[f"group {group}"][0])
                for group in self.spans
            ],
            axis=2,
        )
        return self._map(periods.T[..., None] + self._offsets, np.sqrt(relative).swapaxes(0, 1))

    def _map(self, rows: Integers, weights: Floats) -> sparse.csr_array:
        size, width = len(rows), rows[0].size
        shape = (size, len(self.spans) * len(self.dynamics.shocks.history))
        return sparse.csr_array((weights.ravel(), rows.ravel(), np.arange(size + 1) * width), shape)

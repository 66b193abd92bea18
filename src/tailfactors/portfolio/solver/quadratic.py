"""A low-rank covariance whose rows are scaled, as a Hessian's are at each step."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tailfactors.arrays import Floats
from tailfactors.portfolio.solver.subset import Subset, times_held
from tailfactors.stats.low_rank import LowRankCovariance


@dataclass(frozen=True)
class Quadratic:
    """Σ diagonal·w² + Σ scales·(rows·w)². A scale may be negative where the sum is convex."""

    diagonal: Floats
    rows: Floats
    scales: Floats

    @classmethod
    def of(cls, rows: Floats, diagonal: Floats | None = None) -> "Quadratic":
        diagonal = np.zeros(rows.shape[1]) if diagonal is None else diagonal
        return cls(diagonal, rows, np.ones(len(rows)))

    def scaled(self, factor: float) -> "Quadratic":
        return Quadratic(self.diagonal * factor, self.rows, self.scales * factor)

    def value(self, weights: Floats) -> float:
        return float(self.diagonal @ weights**2 + self.scales @ times_held(self.rows, weights) ** 2)

    def times(self, weights: Floats) -> Floats:
        """The matrix times the weights: half the gradient."""
        if not weights.any():
            return np.zeros_like(weights)
        if "matrix" in vars(self) and len(weights) < len(self.rows):
            return self.matrix.dot(weights)
        return self.diagonal * weights + (self.scales * times_held(self.rows, weights)) @ self.rows

    @cached_property
    def matrix(self) -> Floats:
        root = self.rows * np.sqrt(np.abs(self.scales))[:, None]
        matrix = LowRankCovariance(self.diagonal, root).dense()
        if len(negative := root[self.scales < 0]):
            matrix -= 2 * negative.T @ negative
        return matrix


def restricted(forms: Sequence[Quadratic], subset: Subset) -> list[Quadratic]:
    """Each form on these assets. Those that shared their rows still do, and so can be summed."""
    found: list[Quadratic] = []
    for form in forms:
        shared = [new.rows for old, new in zip(forms, found, strict=False) if old.rows is form.rows]
        rows = shared[0] if shared else subset.columns(form.rows)
        found.append(Quadratic(form.diagonal[subset.assets], rows, form.scales))
    return found

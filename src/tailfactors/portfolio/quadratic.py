"""A variance, or any convex quadratic in the weights, without its N × N matrix."""

from dataclasses import dataclass, replace

import numpy as np

from tailfactors.stats.arrays import Floats, Integers
from tailfactors.stats.low_rank import LowRankCovariance


@dataclass(frozen=True)
class Quadratic:
    """|root·w|² + Σ diagonal·r², where r = w − portfolios·exposures·w.

    So the diagonal charges only the part of a book that the `portfolios` do not replicate.
    """

    diagonal: Floats
    root: Floats
    portfolios: Floats
    """Assets × factors."""
    exposures: Floats
    """Factors × assets."""

    @classmethod
    def of(cls, root: Floats, diagonal: Floats | None = None) -> "Quadratic":
        n_assets = root.shape[1]
        diagonal = np.zeros(n_assets) if diagonal is None else diagonal
        return cls(diagonal, root, np.zeros((n_assets, 0)), np.zeros((0, n_assets)))

    def scaled(self, factor: float) -> "Quadratic":
        return replace(self, diagonal=self.diagonal * factor, root=self.root * np.sqrt(factor))

    def remainder(self, weights: Floats) -> Floats:
        return weights - self.portfolios @ (self.exposures @ weights)

    def value(self, weights: Floats) -> float:
        own = self.diagonal @ np.square(self.remainder(weights))
        return float(own + np.square(self.root @ weights).sum())

    def times(self, weights: Floats) -> Floats:
        """The matrix times the weights: half the gradient."""
        if not weights.any():
            return np.zeros_like(weights)
        own = self.diagonal * self.remainder(weights)
        return own - (own @ self.portfolios) @ self.exposures + (self.root @ weights) @ self.root

    def block(self, assets: Integers) -> Floats:
        """The dense matrix for some of the assets."""
        matrix = LowRankCovariance(self.diagonal, self.root).subset(assets).dense()
        if len(self.exposures):
            weighted, exposures = self.portfolios.T * self.diagonal, self.exposures[:, assets]
            half = exposures.T @ (weighted @ self.portfolios @ exposures / 2 - weighted[:, assets])
            matrix += half + half.T
        return matrix

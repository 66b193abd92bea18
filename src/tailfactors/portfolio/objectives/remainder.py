"""The risks of a book's exposures x to the factors, and of its remainder u = w − portfolios·x."""

from dataclasses import dataclass, replace

import numpy as np

from tailfactors.arrays import Floats
from tailfactors.portfolio.solver.objective_function import ScenarioTerm, SmoothTerm
from tailfactors.portfolio.solver.quadratic import Quadratic, restricted
from tailfactors.portfolio.solver.subset import Subset


def on_remainder(diagonal: Floats, portfolios: Floats, exposures: Floats) -> Quadratic:
    """Σ diagonal·u², as a form in w."""
    spreads = np.sqrt(diagonal)
    basis, triangle = np.linalg.qr(portfolios * spreads[:, None])
    # Only the part of a book within the portfolios' span changes when they are taken out.
    within = basis.T * spreads
    rows = np.vstack([within - triangle @ exposures, within])
    return Quadratic(diagonal, rows, np.repeat([1.0, -1.0], len(within)))


@dataclass(frozen=True)
class FactorTails(ScenarioTerm):
    """Σ (directions·x)⁴, where x = rows·w. A direction is a factor, or a past period."""

    directions: Floats
    least: Floats | float = 0.0
    """The least square of each term in the curvature, which keeps a step finite where it is 0."""
    is_nonnegative = True

    def value(self, weights: Floats) -> float:
        squares = np.square(self.directions @ self.returns(weights))
        return float(squares @ squares)

    def gradient(self, weights: Floats) -> Floats:
        terms = self.directions @ self.returns(weights)
        return 4 * (terms**2 * terms) @ self.directions @ self.rows

    def curvature(self, weights: Floats) -> list[Quadratic]:
        squares = np.maximum(np.square(self.directions @ self.returns(weights)), self.least)
        scales, axes = np.linalg.eigh((self.directions.T * (6 * squares)) @ self.directions)
        return [Quadratic(np.zeros_like(weights), axes.T @ self.rows, np.maximum(scales, 0))]


@dataclass(frozen=True)
class FourthCumulant(SmoothTerm):
    """The factors' tails, plus Σ on_residuals·u⁴."""

    portfolios: Floats
    factors: FactorTails
    on_residuals: Floats
    subset: Subset | None = None
    is_nonnegative = True

    def restricted(self, subset: Subset) -> SmoothTerm:
        return replace(self, subset=subset)

    def _parts(self, weights: Floats) -> tuple[Floats, Floats]:
        whole = self.subset.whole(weights) if self.subset else weights
        return whole, whole - self.portfolios @ self.factors.returns(whole)

    def value(self, weights: Floats) -> float:
        whole, remainder = self._parts(weights)
        return self.factors.value(whole) + float(self.on_residuals @ remainder**4)

    def gradient(self, weights: Floats) -> Floats:
        whole, remainder = self._parts(weights)
        own = 4 * self.on_residuals * remainder**3
        slope = own - own @ self.portfolios @ self.factors.rows + self.factors.gradient(whole)
        return slope[self.subset.assets] if self.subset else slope

    def curvature(self, weights: Floats) -> list[Quadratic]:
        whole, remainder = self._parts(weights)
        forms = [
            *self.factors.curvature(whole),
            on_remainder(6 * self.on_residuals * remainder**2, self.portfolios, self.factors.rows),
        ]
        return restricted(forms, self.subset) if self.subset else forms

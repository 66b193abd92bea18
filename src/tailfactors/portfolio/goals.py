"""The functions that are minimised, on plain arrays, each with its local quadratic model."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.polynomial.polynomial import polyder, polyval
from scipy.linalg.blas import dger

from tailfactors.portfolio.quadratic import Quadratic
from tailfactors.stats.arrays import Floats
from tailfactors.stats.tails import tail_losses


class Goal(Protocol):
    def value(self, weights: Floats) -> float: ...

    def around(self, weights: Floats) -> "Direct":
        """A convex goal that a solver takes as it is, with the same gradient at these weights."""


@dataclass(frozen=True)
class Shortfall:
    """`scale` times the expected shortfall of equally likely scenarios × assets."""

    scenarios: Floats
    level: float
    scale: float

    @property
    def tail_size(self) -> float:
        return len(self.scenarios) * (1 - self.level)

    def value(self, weights: Floats) -> float:
        return self.scale * float(tail_losses(self.scenarios @ weights, self.level)[1])


@dataclass(frozen=True)
class Direct:
    """linear·w + form(w) + shortfall(w)."""

    linear: Floats
    form: Quadratic | None = None
    shortfall: Shortfall | None = None

    def value(self, weights: Floats) -> float:
        terms = (term.value(weights) for term in (self.form, self.shortfall) if term)
        return float(self.linear @ weights + sum(terms))

    def around(self, weights: Floats) -> "Direct":
        return self

    def smooth_gradient(self, weights: Floats) -> Floats:
        return self.linear + (2 * self.form.times(weights) if self.form else 0)


def _tangent(gradient: Floats, form: Quadratic, weights: Floats) -> Direct:
    return Direct(gradient - 2 * form.times(weights), form)


@dataclass(frozen=True)
class RootFourthMoment:
    """scale·sqrt(mean((scenarios·w)⁴)).

    The root grows as a variance does, so Newton's method needs fewer steps than on the moment.
    """

    scenarios: Floats
    scale: float

    def value(self, weights: Floats) -> float:
        return self.scale * float(np.sqrt(np.mean(np.square(self.scenarios @ weights) ** 2)))

    def around(self, weights: Floats) -> Direct:
        path = self.scenarios @ weights
        if not path.any():
            path = np.ones_like(path)
        length = np.linalg.norm(path**2)
        unit = path**2 / length
        # Half the Hessian is c·Yᵀ(3I − 2uuᵀ)Y, with Y the scenarios weighted by the path.
        root = (
            self.scenarios * (path * np.sqrt(3 * self.scale / length / len(path) ** 0.5))[:, None]
        )
        root = dger(3**-0.5 - 1, unit, unit @ root, a=root, overwrite_a=True)
        return Direct(np.zeros_like(weights), Quadratic.of(root))


@dataclass(frozen=True)
class Polynomial:
    """linear·w + Σ p(rows·w) + remainder(w), where p has no constant or linear term."""

    linear: Floats
    rows: Floats
    coefficients: Floats
    """Of the powers from zero up: one set for all rows, or a column for each."""
    least_curvature: Floats | float
    """Keeps a step finite where p is flat or concave."""
    remainder: Quadratic
    """Has a diagonal only."""

    def value(self, weights: Floats) -> float:
        terms = polyval(self.rows @ weights, self.coefficients, tensor=False)
        return float(self.linear @ weights + np.sum(terms) + self.remainder.value(weights))

    def around(self, weights: Floats) -> Direct:
        path = self.rows @ weights
        slopes, curvatures = (
            polyval(path, polyder(self.coefficients, order), tensor=False) for order in (1, 2)
        )
        root = self.rows * np.sqrt(np.maximum(curvatures, self.least_curvature) / 2)[:, None]
        gradient = self.linear + slopes @ self.rows + 2 * self.remainder.times(weights)
        return _tangent(gradient, replace(self.remainder, root=root), weights)

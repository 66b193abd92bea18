"""The functions that are minimised, on plain arrays."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from tailfactors.arrays import Floats
from tailfactors.portfolio.solver.quadratic import Quadratic
from tailfactors.portfolio.solver.subset import Subset, times_held
from tailfactors.stats.tails import tail_losses, tail_weights


class SmoothTerm(ABC):
    """A twice differentiable function of the weights."""

    is_nonnegative: ClassVar[bool] = False
    needs_interior: ClassVar[bool] = False
    """Whether it may be infinite at a bound, so that no asset can be fixed at one."""

    @abstractmethod
    def value(self, weights: Floats) -> float: ...

    @abstractmethod
    def gradient(self, weights: Floats) -> Floats: ...

    @abstractmethod
    def curvature(self, weights: Floats) -> list[Quadratic]:
        """Forms that sum to half the Hessian, or to a convex stand-in for it."""

    @abstractmethod
    def restricted(self, subset: Subset) -> "SmoothTerm": ...

    def size(self, weights: Floats) -> float:
        return abs(self.value(weights))

    def check_at(self, weights: Floats) -> None:  # noqa: B027
        """Raise if the solver cannot start here."""


@dataclass(frozen=True)
class ScenarioTerm(SmoothTerm):
    """A function of the portfolio's return in each scenario, r = rows·w + offset."""

    rows: Floats
    offset: Floats | float = field(default=0.0, kw_only=True)

    def returns(self, weights: Floats) -> Floats:
        return times_held(self.rows, weights) + self.offset

    def restricted(self, subset: Subset) -> SmoothTerm:
        return replace(self, rows=subset.columns(self.rows), offset=subset.offset(self.rows))


@dataclass(frozen=True)
class RootFourthMoment(ScenarioTerm):
    """scale·√(Σ r⁴), which grows as a variance does."""

    scale: float
    is_nonnegative = True

    def value(self, weights: Floats) -> float:
        return self.scale * _length(self.returns(weights) ** 2)

    def gradient(self, weights: Floats) -> Floats:
        r = self.returns(weights)
        return 2 * self.scale / _length(r**2) * (r**2 * r) @ self.rows

    def curvature(self, weights: Floats) -> list[Quadratic]:
        r = self.returns(weights)
        length, zeros = _length(r**2), np.zeros_like(weights)
        shares = r**2 / length
        slope = (shares * r / np.sqrt(length)) @ self.rows
        return [
            Quadratic(zeros, self.rows, 3 * self.scale * shares),
            Quadratic(zeros, slope[None], np.array([-2 * self.scale])),
        ]


def _length(vector: Floats) -> float:
    return max(float(vector @ vector) ** 0.5, 1e-100)


@dataclass(frozen=True)
class Quartic(ScenarioTerm):
    """Σ second·r² + third·r³ + fourth·r⁴."""

    second: float
    third: float
    fourth: float
    least_curvature: float
    """Keeps a step finite where the function is flat or concave."""

    def value(self, weights: Floats) -> float:
        r = self.returns(weights)
        return float(r**2 @ (self.second + r * (self.third + r * self.fourth)))

    def gradient(self, weights: Floats) -> Floats:
        r = self.returns(weights)
        return r * (2 * self.second + r * (3 * self.third + r * (4 * self.fourth))) @ self.rows

    def curvature(self, weights: Floats) -> list[Quadratic]:
        r = self.returns(weights)
        scales = self.second + r * (3 * self.third + r * (6 * self.fourth))
        scales = np.maximum(scales, self.least_curvature)
        return [Quadratic(np.zeros_like(weights), self.rows, scales)]


@dataclass(frozen=True)
class Cvar:
    """`scale` times the expected shortfall of equally likely scenarios × assets."""

    scenarios: Floats
    level: float
    scale: float

    @property
    def tail_size(self) -> float:
        return len(self.scenarios) * (1 - self.level)

    def returns(self, weights: Floats) -> Floats:
        return times_held(self.scenarios, weights)

    def value(self, weights: Floats) -> float:
        return self.scale * float(tail_losses(self.returns(weights), self.level)[1])

    def slope(self, weights: Floats) -> Floats:
        """A subgradient: each asset's mean loss in the book's worst scenarios."""
        shares = tail_weights(len(self.scenarios), self.level)
        worst = np.argsort(self.returns(weights))[: len(shares)]
        return -self.scale * shares @ self.scenarios[worst]


@dataclass(frozen=True)
class ObjectiveFunction:
    """f(w) = linear·w + form(w) + smooth(w) + shortfall(w) + constant."""

    linear: Floats
    form: Quadratic | None = None
    smooth: SmoothTerm | None = None
    shortfall: Cvar | None = None
    constant: float = 0.0

    @classmethod
    def distance(cls, form: Quadratic, centre: Floats) -> "ObjectiveFunction":
        """form(w − centre)."""
        return cls(-2 * form.times(centre), form, constant=form.value(centre))

    def charging(self, form: Quadratic, centre: Floats) -> "ObjectiveFunction":
        """This, plus form(w − centre)."""
        more = self.distance(form, centre)
        if own := self.form:
            rows, scales = np.vstack([own.rows, form.rows]), np.append(own.scales, form.scales)
            form = Quadratic(own.diagonal + form.diagonal, rows, scales)
        linear, constant = self.linear + more.linear, self.constant + more.constant
        return replace(self, linear=linear, form=form, constant=constant)

    def value(self, weights: Floats) -> float:
        terms = (self.form, self.smooth, self.shortfall)
        affine = self.linear @ weights + self.constant
        return float(affine + sum(term.value(weights) for term in terms if term))

    def size(self, weights: Floats) -> float:
        """The value, were no term to cancel another. Tolerances are relative to this."""
        size = sum(abs(term.value(weights)) for term in (self.form, self.shortfall) if term)
        size += self.smooth.size(weights) if self.smooth else 0
        return float(np.abs(self.linear) @ np.abs(weights) + size) or 1.0

    def restricted(self, subset: Subset, form: Quadratic | None) -> "ObjectiveFunction":
        """On these assets, without the shortfall and up to a constant. `form` is restricted."""
        linear = self.linear + 2 * self.form.times(subset.fixed) if self.form else self.linear
        smooth = self.smooth and self.smooth.restricted(subset)
        return ObjectiveFunction(linear[subset.assets], form, smooth)

    def gradient(self, weights: Floats) -> Floats:
        """Of all but the shortfall, which the solver takes as constraints."""
        gradient = self.linear + 2 * self.form.times(weights) if self.form else self.linear
        return gradient + self.smooth.gradient(weights) if self.smooth else gradient

    def curvature(self, weights: Floats) -> list[Quadratic]:
        forms = [self.form] if self.form else []
        return forms + self.smooth.curvature(weights) if self.smooth else forms

"""Solve for a closed form's objective, at the aversion to risk that meets a volatility."""

from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise

import numpy as np

from tailfactors.arrays import Floats
from tailfactors.errors import notify
from tailfactors.portfolio.constraints.base import Constraint
from tailfactors.portfolio.constraints.limits import require_fraction
from tailfactors.portfolio.constraints.targets import TargetVolatility
from tailfactors.portfolio.inputs.optimizer_inputs import OptimizerInputs
from tailfactors.portfolio.mandates.units import require_fractions
from tailfactors.portfolio.objectives.families import ObjectiveFamily
from tailfactors.portfolio.objectives.sized import DEFAULT_VOLATILITY, Sized
from tailfactors.portfolio.problem import Problem, Solution
from tailfactors.portfolio.solver.quadratic import Quadratic

# How many times less averse to risk an objective may become, to reach a target volatility.
_SIZES = (1, 2, 8, 64, 1024)

_ON_TARGET = 1e-6


def solve_sized(
    inputs: OptimizerInputs, objective: Sized, constraints: tuple[Constraint, ...]
) -> Solution:
    """The weights, and the objective's value per period."""
    targets = [each for each in constraints if isinstance(each, TargetVolatility)]
    target = min(targets, key=lambda each: each.volatility, default=None)
    volatility = objective.volatility or (target.volatility if target else DEFAULT_VOLATILITY)
    require_fraction("a volatility", volatility, inputs)
    family = objective.family(inputs, volatility)
    problem = Problem.of(inputs, [c for c in constraints if c not in targets], inputs.risky)
    require_fractions(inputs, problem.blocks, problem.feasible, volatility, seeks_return=True)
    if target is None:
        function = family.function(1.0)
        solution = problem.solution(function, problem.minimise(function, family.unconstrained))
    else:
        ceiling = target.block(inputs)
        sizer = _Sizer(family, problem, problem.adding(target, ceiling), ceiling.form)
        solution = sizer.at(1.0) if objective.volatility else sizer.on_target()
        if not objective.volatility and (excess := sizer.excess(solution.weights)) < 0:
            notify(
                f"The constraints hold volatility to {volatility * (1 + excess):.1%}, "
                f"below the target of {volatility:.1%}."
            )
    return solution.quoted(lambda value: -value / inputs.periods_per_year)


@dataclass(frozen=True)
class _Sizer:
    """A size is how many times less averse to risk the objective is."""

    family: ObjectiveFamily
    free: Problem
    capped: Problem
    """The same, with the target as a ceiling."""
    variance: Quadratic
    """Over the target's."""

    def excess(self, weights: Floats) -> float:
        miss = float(np.sqrt(self.variance.value(weights))) - 1
        return miss if abs(miss) > _ON_TARGET else 0.0

    def _minimise(self, problem: Problem, size: float) -> Floats:
        return problem.minimise(self.family.function(size), size * self.family.unconstrained)

    def at(self, size: float, free: Floats | None = None) -> Solution:
        """`free` is the optimum at this size with no ceiling, if that is known."""
        weights = self._minimise(self.free, size) if free is None else free
        if self.excess(weights) > 0:
            weights = self._minimise(self.capped, size)
        return self.capped.solution(self.family.function(size), weights)

    def on_target(self) -> Solution:
        size, free = self._raised(self.free, self.variance.value(self.family.unconstrained) ** -0.5)
        solution = self.at(size, free)
        if self.excess(solution.weights) >= 0 or self.excess(free) < 0:
            return solution
        # A few names earn less for their risk, so less of them is held at the same aversion.
        size, kept = self._raised(self.free.holding(solution.weights), size)
        weights, _, bound = solution = self.at(size)
        if bound is None or self.excess(weights) >= self.excess(kept):
            return solution
        bound += self.free.feasible.cost(weights) - self.free.feasible.cost(kept)
        return Solution(self.capped.verified(kept), self.family.function(size).value(kept), bound)

    def _raised(self, problem: Problem, first: float) -> tuple[float, Floats]:
        """The least size from `first` on that reaches the target, and its weights."""
        from scipy.optimize import brentq

        at = cache(partial(self._minimise, problem))
        if self.excess(at(first)) >= 0:
            return first, at(first)
        for smaller, larger in pairwise(first * each for each in _SIZES):
            if self.excess(at(larger)) >= 0:
                size = brentq(lambda size: self.excess(at(size)), smaller, larger)
                return size, at(size)
        return larger, at(larger)

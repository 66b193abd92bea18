"""Objectives that weigh expected return against variance, over a budget."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from tailfactors.arrays import Floats
from tailfactors.errors import DataError, InfeasibleError, OptionError, require_between
from tailfactors.portfolio.inputs.optimizer_inputs import OptimizerInputs
from tailfactors.portfolio.objectives.base import Invested
from tailfactors.portfolio.problem import Problem, Solution, UnlimitedError
from tailfactors.portfolio.solver.objective_function import ObjectiveFunction

# The search for the tangency multiplies the aversion by this, at most so many times.
_STRIDE, _MOST_STRIDES = 4.0, 9


class _SeeksReturn(Invested):
    prefers_prior = True
    uses_factors = False

    def per_period(self, value: float, inputs: OptimizerInputs) -> float:
        return -value / inputs.periods_per_year

    def sample(self, inputs: OptimizerInputs) -> Floats | None:
        return inputs.covariance_sample


@dataclass(frozen=True)
class MaxReturn(_SeeksReturn):
    """Maximise (μ − r)·w. Only the constraints limit its risk.

    Examples:
        >>> limits = [tail.Bounds(0, 0.1)]
        >>> weights = tail.optimize(model, tail.MaxReturn(), limits)
        >>> int((weights != 0).sum())
        10
    """

    name = "max-return"
    uses_covariance = False

    def function(self, inputs: OptimizerInputs) -> ObjectiveFunction:
        if not inputs.excess_means[inputs.risky].any():
            raise DataError("no asset is expected to beat or trail cash: pass expected_returns")
        return ObjectiveFunction(-inputs.excess_means)

    def sample(self, inputs: OptimizerInputs) -> None:
        return None


@dataclass(frozen=True)
class MeanVariance(_SeeksReturn):
    """Maximise (μ − r)·w − γ/2·wᵀΣw, where γ is `risk_aversion`.

    Args:
        risk_aversion: γ.

    Examples:
        >>> limits = [tail.LongOnly()]
        >>> weights = tail.optimize(model, tail.MeanVariance(3), limits)
        >>> float(round(weights.sum(), 4))
        1.0
    """

    name = "mean-variance"
    risk_aversion: float = 5.0

    def __post_init__(self) -> None:
        require_between("risk_aversion", self.risk_aversion, 0, np.inf)

    def function(self, inputs: OptimizerInputs) -> ObjectiveFunction:
        form = inputs.variance.scaled(self.risk_aversion / 2)
        return ObjectiveFunction(-inputs.excess_means, form)


@dataclass(frozen=True)
class MaxSharpe(_SeeksReturn):
    """Maximise ((μ − r)·w − costs) / √(wᵀΣw).

    That is the `MeanVariance` portfolio whose γ is its own mean over its own variance. The frontier
    is concave, so there is one such γ under any convex constraints.

    Examples:
        >>> limits = [tail.LongOnly()]
        >>> weights = tail.optimize(model, tail.MaxSharpe(), limits)
        >>> float(round(weights.sum(), 4))
        1.0
    """

    name = "max-sharpe"
    # A book of bills has next to no risk, and would have the best ratio.
    fills_with_bills = False

    def function(self, inputs: OptimizerInputs, aversion: float = 1.0) -> ObjectiveFunction:
        return MeanVariance(aversion).function(inputs)

    def solve(self, problem: Problem) -> Solution:
        if problem.allows_nothing:
            raise OptionError(
                "max-sharpe is the same at any size, and these constraints allow any down to "
                "nothing: add a Budget above zero, or use Kelly with a TargetVolatility"
            )
        inputs = problem.inputs
        try:
            aversion, relaxed = self._tangency(problem)
        except InfeasibleError:
            if not Problem.of(inputs, problem.constraints, self.chooses(inputs)).is_empty():
                raise InfeasibleError(
                    "these constraints can be met only with bills, which max-sharpe never holds: "
                    "use Kelly with a Budget and a TargetVolatility, which fills the rest with them"
                ) from None
            raise
        weights, _, bound = problem.solution(self.function(inputs, aversion), relaxed)
        if weights is not relaxed:
            # Fewer names have a tangency of their own, at which other names may do better.
            aversion, first = self._tangency(problem.holding(weights))
            again = problem.solution(self.function(inputs, aversion), relaxed).weights
            second = self._tangency(problem.holding(again))[1]
            weights = problem.verified(max(first, second, key=partial(_net_ratio, problem)))
        ratio = float(inputs.excess_means @ weights / np.sqrt(inputs.variance.value(weights)))
        if bound is not None:
            bound = ratio + max(_net_ratio(problem, relaxed) - _net_ratio(problem, weights), 0)
        solution = Solution(weights, ratio, bound)
        return solution.quoted(lambda ratio: ratio / np.sqrt(inputs.periods_per_year))

    def _tangency(self, problem: Problem) -> tuple[float, Floats]:
        """The aversion and the weights, under the limits that are convex."""
        from scipy.optimize import brentq

        inputs = problem.inputs

        @cache
        def at(log_aversion: float) -> Floats:
            return problem.minimise(self.function(inputs, np.exp(log_aversion)))

        def excess(log_aversion: float) -> float:
            weights = at(log_aversion)
            charge = np.exp(log_aversion) * inputs.variance.value(weights)
            return float(np.arctan2(_net_mean(problem, weights), charge) - np.pi / 4)

        # That of equal weights, were their ratio 1.
        near = -np.log(inputs.variance.value(inputs.source.equal_weights)) / 2
        sign = 1 if excess(near) > 0 else -1
        for _ in range(_MOST_STRIDES):
            far = near + sign * np.log(_STRIDE)
            if sign * excess(far) <= 0:
                root = brentq(excess, near, far, xtol=1e-7)
                return float(np.exp(root)), at(root)
            near = far
        if sign > 0:
            raise DataError(
                "some allowed book shows a return and no risk: add LongOnly, or use fit(returns)"
            )
        if _net_mean(problem, at(near)) > 0:
            raise UnlimitedError(
                "the Sharpe ratio rises without end as a long-short book grows: add Bounds, "
                "LongOnly or GrossLeverage"
            )
        raise DataError(
            "no allowed portfolio is expected to beat cash, so none has a best Sharpe ratio: "
            "pass expected_returns, or use MinVariance"
        )


def _net_mean(problem: Problem, weights: Floats) -> float:
    return float(problem.inputs.excess_means @ weights - problem.feasible.cost(weights))


def _net_ratio(problem: Problem, weights: Floats) -> float:
    return _net_mean(problem, weights) / problem.inputs.variance.value(weights) ** 0.5

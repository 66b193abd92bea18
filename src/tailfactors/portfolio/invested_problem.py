"""Solve for an objective that has a budget."""

import numpy as np

from tailfactors.arrays import Floats
from tailfactors.errors import DataError, OptionError, counted, notify
from tailfactors.portfolio.constraints.base import Constraint
from tailfactors.portfolio.constraints.exposures import MarketNeutral
from tailfactors.portfolio.constraints.weights import Budget
from tailfactors.portfolio.inputs.optimizer_inputs import OptimizerInputs
from tailfactors.portfolio.mandates.units import require_fractions
from tailfactors.portfolio.objectives.base import Invested, MinRisk
from tailfactors.portfolio.objectives.sized import DEFAULT_VOLATILITY
from tailfactors.portfolio.problem import Problem, Solution

# A book this much calmer than its typical asset has hedged the sample, not the risk.
_RISKLESS = 1e-3


def invested_problem(
    inputs: OptimizerInputs,
    objective: Invested,
    constraints: tuple[Constraint, ...],
    seeks_return: bool = False,
) -> Problem:
    if not any(
        isinstance(c, Budget) or (isinstance(c, MarketNeutral) and c.net) for c in constraints
    ):
        constraints = (objective.default_budget(inputs), *constraints)
    uses_covariance = objective.uses_covariance or any(c.uses_covariance for c in constraints)
    if inputs.stated_covariance is not None and not uses_covariance:
        raise OptionError(f"{objective.name} works on scenarios, not on a covariance: leave it out")
    problem = Problem.of(inputs, constraints, objective.chooses(inputs), objective.fills_with_bills)
    seeks_return |= objective.uses_means
    require_fractions(inputs, problem.blocks, problem.feasible, DEFAULT_VOLATILITY, seeks_return)
    return problem


def solve_invested(problem: Problem, objective: Invested) -> Solution:
    inputs = problem.inputs
    if isinstance(objective, MinRisk) and problem.allows_nothing:
        raise OptionError(
            f"{objective.name} would hold nothing, which these constraints allow and which "
            "has no risk: add a TargetReturn, or a Budget above zero"
        )
    solution = objective.solve(problem)
    if (sample := objective.sample(inputs)) is not None:
        _check_risk_is_real(solution.weights, sample, inputs.source.n_periods)
    return solution


def _check_risk_is_real(weights: Floats, rows: Floats, n_periods: int) -> None:
    """With enough assets, a book can cancel every period of a sample, and none of the future."""
    (held,) = np.nonzero(weights)
    rows = rows[:, held]
    seen = np.linalg.norm(rows @ weights[held])
    if seen < _RISKLESS * np.linalg.norm(rows * weights[held]):
        remedy = "add LongOnly or a tighter GrossLeverage" if (weights < 0).any() else "add periods"
        raise DataError(
            f"a book of {counted(len(held), 'asset')} shows no risk at all in "
            f"{counted(n_periods, 'period')}, which will not last: {remedy}, or use MinVariance on "
            "fit(returns)"
        )
    if len(held) > n_periods / 2 and (weights < 0).any():
        notify(
            f"{len(held):,} weights were fitted to {n_periods:,} periods, so the "
            "risk will be well above its estimate: add LongOnly or a tighter GrossLeverage."
        )

"""Expected return against the least risk that earns it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np
import pandas as pd

from tailfactors.data.frames import Table
from tailfactors.errors import OptionError, notify, require_count
from tailfactors.factors.risk_model import RiskModel
from tailfactors.parallel.blas import threads_for
from tailfactors.portfolio.constraints.base import Constraint, as_constraints
from tailfactors.portfolio.constraints.limits import one_row
from tailfactors.portfolio.constraints.targets import TargetReturn
from tailfactors.portfolio.constraints.trading import BorrowCosts, TradingCosts
from tailfactors.portfolio.inputs.optimizer_inputs import InputOptions, OptimizerInputs
from tailfactors.portfolio.invested_problem import invested_problem, solve_invested
from tailfactors.portfolio.mandates.dating import as_known_to
from tailfactors.portfolio.objectives.base import MinRisk
from tailfactors.portfolio.objectives.moments import MinExpectedShortfall
from tailfactors.portfolio.problem import Problem, UnlimitedError
from tailfactors.portfolio.solver.feasible_set import ConstraintBlock, L1Distance
from tailfactors.portfolio.solver.objective_function import ObjectiveFunction

_DEFAULT_RISK = MinExpectedShortfall()
# At the very top a single portfolio is left, and the solver has no room.
_SHORT_OF_TOP = 1e-5


@dataclass(frozen=True, eq=False)
class Frontier:
    points: pd.DataFrame
    """One row a portfolio: annual `expected_return` and `volatility`, and per-period `risk`."""
    weights: pd.DataFrame
    """Assets × points."""


def frontier(
    source: RiskModel | Table,
    constraints: Iterable[Constraint] = (),
    *,
    risk: MinRisk = _DEFAULT_RISK,
    n_points: int = 20,
    **options: Unpack[InputOptions],
) -> Frontier:
    """Portfolios at evenly spaced returns, from the least risky to the best-paid one allowed.

    Where nothing limits the return, it ends one spread of the assets' returns above its start.

    Args:
        source: a fitted model, or returns.
        constraints: as in `optimize`. With no `Budget`, the book is fully invested.
        risk: `MinExpectedShortfall()`, `MinFourthMoment()` or `MinVariance()`.
        n_points: how many portfolios.
        **options: `expected_returns`, `risk_free`, `covariance` and `screen`, as in `optimize`.

    Returns:
        A `Frontier`: each portfolio's figures in `points`, and its `weights`.

    Examples:
        >>> traced = tail.frontier(model, [tail.LongOnly()], n_points=5)
        >>> traced.weights.shape, traced.points["risk"].is_monotonic_increasing
        ((40, 5), True)
    """
    require_count("n_points", n_points, 2, 1000)
    if not isinstance(risk, MinRisk):
        raise OptionError(
            f"risk must be MinExpectedShortfall(), MinFourthMoment() or MinVariance(), not {risk!r}"
        )
    inputs = OptimizerInputs.of(source, **options)
    with threads_for():
        listed = tuple(as_known_to(inputs.source, each) for each in as_constraints(constraints))
        problem = invested_problem(inputs, risk, listed, seeks_return=True)
        solved = [solve_invested(problem, risk)]
        means = inputs.excess_means
        lowest = float(means @ solved[0].weights)
        span = _highest_return(problem, lowest) - lowest
        if span > 1e-6 * np.abs(means).max():
            for share in np.linspace(0, 1 - _SHORT_OF_TOP, n_points)[1:]:
                least = lowest + share * span
                floor = one_row(means, least, np.inf)
                raised = problem.adding(TargetReturn(least + inputs.cash_rate), floor)
                solved.append(solve_invested(replace(raised, guess=solved[-1].weights), risk))
        else:
            notify("The least risky portfolio also earns the most, so the frontier is one point.")
        columns = {
            "expected_return": [means @ each.weights + inputs.cash_rate for each in solved],
            "risk": [each.value for each in solved],
            "volatility": [
                np.sqrt(inputs.measured_variance.value(each.weights)) for each in solved
            ],
        }
    points = pd.DataFrame(columns).rename_axis("point")
    books = np.column_stack([each.weights for each in solved])
    return Frontier(points, pd.DataFrame(books, inputs.assets, points.index))


def _free_of_impact(block: ConstraintBlock) -> ConstraintBlock:
    return replace(block, impact=0.0) if isinstance(block, L1Distance) else block


def _highest_return(problem: Problem, lowest: float) -> float:
    means = problem.inputs.excess_means
    # Returns are stated before costs, which discourage a trade and forbid none.
    free = problem.without(lambda each: isinstance(each, TradingCosts | BorrowCosts))
    free = replace(free, blocks=[(each, _free_of_impact(block)) for each, block in free.blocks])
    function = ObjectiveFunction(-means)
    try:
        return -free.solution(function, free.minimise(function)).value
    except UnlimitedError:
        return float(lowest + np.ptp(means[problem.inputs.investable]))

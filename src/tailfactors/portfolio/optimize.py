"""The best portfolio for an objective, under constraints and costs."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats
from tailfactors.data.frames import Table
from tailfactors.data.rates.cash import RiskFree
from tailfactors.errors import InfeasibleError, OptionError, notify
from tailfactors.factors.risk_model import RiskModel
from tailfactors.parallel.blas import threads_for
from tailfactors.portfolio.beliefs.means import PRIOR
from tailfactors.portfolio.beliefs.views import ExpectedReturns
from tailfactors.portfolio.constraints.base import Constraint, as_constraints
from tailfactors.portfolio.constraints.weights import Bounds, GrossLeverage
from tailfactors.portfolio.defaults import usual_leverage
from tailfactors.portfolio.doubts import notify_moved_weights
from tailfactors.portfolio.inputs.optimizer_inputs import OptimizerInputs
from tailfactors.portfolio.inputs.sources import FittedModel, ObservedSource
from tailfactors.portfolio.invested_problem import invested_problem, solve_invested
from tailfactors.portfolio.mandates.dating import as_known_to
from tailfactors.portfolio.objectives.base import Invested, Objective
from tailfactors.portfolio.objectives.returns import MaxSharpe
from tailfactors.portfolio.objectives.sized import Sized
from tailfactors.portfolio.problem import Solution, UnlimitedError
from tailfactors.portfolio.sized_problem import solve_sized

_HEAVY_LEVERAGE = 10
_PROVED = 1e-5

Listed = tuple[Constraint, ...]


def optimize(
    source: RiskModel | Table,
    objective: Objective,
    constraints: Iterable[Constraint] = (),
    *,
    expected_returns: ExpectedReturns | None = None,
    risk_free: RiskFree = 0.0,
    covariance: Table | None = None,
    screen: bool = True,
) -> pd.Series:
    """Weights for every asset of `source`, any risk model or plain returns.

    An asset that is left out is held only where a constraint asks for it.

    Args:
        source: a fitted model, your own `RiskModel`, or plain returns.
        objective: all but Kelly, FatTailed and Hybrid are fully invested
            unless Budget or MarketNeutral sets the net exposure.
        constraints: limits and costs.
        expected_returns: annual numbers by asset, one or more `View`s, "prior" or "history". On a
            fitted model, an objective that seeks return has the prior by default; otherwise the
            default is the historical means.
        risk_free: what cash earns and borrowing costs: an annual rate, a dated series of them, or
            the name of a bill's column.
        covariance: per period and labelled by asset, in place of the source's own.
        screen: correct proven splits and bad ticks in plain returns.

    Returns:
        Fractions of capital. `attrs` hold "objective", "objective_value" (per period, before
        costs) and "optimum" ("global" or "local"). With MaxHoldings, MinPosition or Ucits they also
        hold "objective_bound", which no allowed portfolio can beat, and "gap", its distance from
        the value as a share of the value.

    Examples:
        >>> weights = tail.optimize(model, tail.MinVariance(), [tail.Bounds(0, 0.05)])
        >>> float(round(weights.sum(), 6)), float(round(weights.max(), 6))
        (1.0, 0.05)
    """
    inputs = OptimizerInputs.of(
        source,
        expected_returns=expected_returns,
        risk_free=risk_free,
        covariance=covariance,
        screen=screen,
    )
    return best_weights(inputs, objective, constraints)


def best_weights(
    inputs: OptimizerInputs, objective: Objective, constraints: Iterable[Constraint]
) -> pd.Series:
    listed = tuple(as_known_to(inputs.source, each) for each in as_constraints(constraints))
    objective = as_known_to(inputs.source, objective)
    if not isinstance(objective, Sized | Invested):
        raise OptionError(
            f"{objective!r} is not an objective: pass one such as MinVariance(), "
            "or subclass SmoothObjective"
        )
    if not uses_means(objective, listed):
        _refuse_means(inputs, objective)
    has_prior = objective.prefers_prior and isinstance(inputs.source, FittedModel)
    if has_prior and inputs.expected_returns is None:
        inputs = replace(inputs, expected_returns=PRIOR)

    def solve(inputs: OptimizerInputs, listed: Listed, guess: Floats | None = None) -> Solution:
        with threads_for():
            if isinstance(objective, Sized):
                return solve_sized(inputs, objective, listed)
            problem = invested_problem(inputs, objective, listed)
            return solve_invested(replace(problem, guess=guess), objective)

    # On plain returns, Kelly is the textbook's tangency portfolio.
    is_free = has_prior or (objective.prefers_prior and isinstance(objective, Invested))
    is_free &= not any(type(each) in (Bounds, GrossLeverage) for each in listed)
    most = usual_leverage(inputs) if is_free else np.inf
    (weights, value, bound), listed = _within(most, partial(solve, inputs), listed, objective.name)
    if not objective.is_convex:
        notify(
            f"The {objective.name} objective is not known to be convex, so this optimum is local: "
            "a better portfolio may exist."
        )
    gross = np.abs(weights).sum()
    if gross > _HEAVY_LEVERAGE and not inputs.source.in_own_units:
        notify(
            f"The {objective.name} portfolio needs {gross:.0f} times its capital in gross "
            "exposure: add GrossLeverage or Bounds."
        )
    elif gross < 1e-6:
        notify(f"The {objective.name} portfolio is empty: nothing allowed is worth holding.")
    result = pd.Series(weights + 0.0, inputs.assets, name=objective.name)
    result.attrs = {
        "objective": objective.name,
        "objective_value": float(value),
        "optimum": "global" if objective.is_convex else "local",
    }
    if bound is not None:
        result.attrs |= _distance_from_optimum(value, bound if objective.is_convex else np.nan)
    if isinstance(source := inputs.source, ObservedSource):
        notify_moved_weights(
            source.data.panel,
            inputs.tradable,
            result,
            lambda: solve(replace(inputs, source=source.without_doubts()), listed, weights).weights,
        )
    return result


def _within(
    most: float, solve: Callable[[Listed], Solution], listed: Listed, name: str
) -> tuple[Solution, Listed]:
    """The solution and its constraints, with a limit on gross exposure if it needs one."""
    try:
        free = solve(listed)
    except UnlimitedError:
        # The best ratio on a budget may lie at any distance; a linear objective has no best at all.
        if most == np.inf or name != MaxSharpe.name:
            raise
        free = None
    if free and np.abs(free.weights).sum() <= most:
        return free, listed
    limited = (*listed, GrossLeverage(most))
    try:
        solution = solve(limited)
    except InfeasibleError:
        # The user's own constraints may need more.
        return free or solve(listed), listed
    wanted = f"{np.abs(free.weights).sum():.1f} times its capital in" if free else "unlimited"
    notify(
        f"The {name} portfolio would take {wanted} gross exposure, and was held to {most:g}: "
        "a GrossLeverage moves that limit."
    )
    return solution, limited


def _distance_from_optimum(value: float, bound: float) -> dict[str, float | str]:
    gap = abs(bound - value) / max(abs(value), 1e-300)
    optimum = "global" if gap < _PROVED else "local"
    return {"objective_bound": float(bound), "gap": float(gap), "optimum": optimum}


def uses_means(objective: Objective, constraints: Iterable[Constraint]) -> bool:
    """Whether expected returns, and the rate on cash, have any bearing."""
    return objective.uses_means or any(each.uses_means for each in constraints)


def _refuse_means(inputs: OptimizerInputs, objective: Objective) -> None:
    has_rate = inputs.source.past_cash(inputs.risk_free).any()
    if has_rate or inputs.expected_returns is not None:
        raise OptionError(
            f"{objective.name} looks only at risk, so "
            f"{'risk_free' if has_rate else 'expected_returns'} would have no effect: drop it, or "
            "add a TargetReturn"
        )

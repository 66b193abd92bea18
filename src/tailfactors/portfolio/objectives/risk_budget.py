"""Give each asset, or each factor, its stated share of the risk."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats, Mask
from tailfactors.data.frames import ByAsset
from tailfactors.errors import DataError, OptionError, SolverError, listing, notify, require_choice
from tailfactors.portfolio.constraints.weights import Budget
from tailfactors.portfolio.inputs.optimizer_inputs import OptimizerInputs
from tailfactors.portfolio.inputs.tables import labelled
from tailfactors.portfolio.objectives.base import Invested
from tailfactors.portfolio.problem import Problem, Solution
from tailfactors.portfolio.solver.feasible_set import Box, FeasibleSet
from tailfactors.portfolio.solver.objective_function import Cvar, ObjectiveFunction, SmoothTerm
from tailfactors.portfolio.solver.quadratic import Quadratic
from tailfactors.portfolio.solver.subset import Subset
from tailfactors.portfolio.solver.working_set import UnboundedError, minimise
from tailfactors.stats.tails import require_level

# Of the gross exposure: a smaller move from the budgeted weights is not worth a notice.
_MOVED = 0.01
# With each part at a risk of 1, sizes beyond this mean that the parts cancel each other.
_HEDGED = 1e4


@dataclass(frozen=True, eq=False, repr=False)
class RiskBudget(Invested):
    """Hold x ≥ 0 of each part so that xᵢ·∂R/∂xᵢ = bᵢ·R, for the risk R and the `budgets` b.

    That x minimises R(x) − Σ b·log x, and is then scaled to the Budget. A part is an asset, or the
    least volatile portfolio with a unit of one factor and none of the others, turned to be net
    long. Under constraints, the weights are the nearest by the Hessian of that function for
    volatility, Σ + diag(b·σ²/x²).

    Args:
        budgets: each part's share of the risk, in proportion. Equal by default.
        measure: "volatility", or "es" for expected shortfall.
        by: "asset" or "factor".
        level: of the expected shortfall; 0.95 by default.

    Examples:
        >>> weights = tail.optimize(model, tail.RiskBudget())
        >>> shares = weights * (model.holding_covariance() @ weights)
        >>> bool(np.allclose(shares / shares.sum(), 1 / 40))
        True
    """

    name = "risk-budget"
    uses_means = False
    budgets: ByAsset | None = None
    measure: Literal["volatility", "es"] = field(default="volatility", kw_only=True)
    by: Literal["asset", "factor"] = field(default="asset", kw_only=True)
    level: float | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        require_choice("measure", self.measure, ("volatility", "es"))
        require_choice("by", self.by, ("asset", "factor"))
        if self.level is not None:
            if self.measure != "es":
                raise OptionError('a level is that of expected shortfall: add measure="es"')
            require_level(self.level)
        if self.budgets is not None:
            shares = labelled(self.budgets, "budgets")
            if (shares < 0).any() or not shares.any():
                raise OptionError(
                    "budgets are shares of risk: give none below zero, and some above"
                )

    def __repr__(self) -> str:
        return f"RiskBudget(measure={self.measure!r}, by={self.by!r})"

    @property
    def uses_factors(self) -> bool:
        return self.by == "factor"

    @property
    def uses_covariance(self) -> bool:
        return self.measure == "volatility" or self.by == "factor"

    def chooses(self, inputs: OptimizerInputs) -> Mask:
        return inputs.risky if self.by == "factor" else self._asset_shares(inputs) > 0

    def sample(self, inputs: OptimizerInputs) -> None:
        return None

    def function(self, inputs: OptimizerInputs) -> ObjectiveFunction:
        return ObjectiveFunction.distance(*self._target(inputs, 1.0))

    def solve(self, problem: Problem) -> Solution:
        totals = [each.top for each in problem.constraints if isinstance(each, Budget)]
        if (capital := min(totals, default=0)) <= 0:
            raise OptionError("risk-budget is sized by a Budget above zero: add one, or use Hybrid")
        form, target = self._target(problem.inputs, capital)
        function, feasible = ObjectiveFunction.distance(form, target), problem.feasible
        is_free = feasible.violation(target) < 1e-12 and not feasible.cost(target)
        weights = target if is_free else problem.minimise(function, target)
        solution = problem.solution(function, weights)
        if (moved := np.abs(solution.weights - target).sum()) > _MOVED * np.abs(target).sum():
            notify(
                f"The constraints and costs move the weights {moved:.0%} in all from those that "
                "meet the risk budgets."
            )
        return solution.quoted(lambda value: self.per_period(max(value, 0), problem.inputs))

    def _target(self, inputs: OptimizerInputs, capital: float) -> tuple[Quadratic, Floats]:
        """The measure of distance, and the weights that meet the budgets."""
        variance, weights = inputs.variance, np.zeros(len(inputs.assets))
        if self.by == "factor":
            shares, parts = self._factor_portfolios(inputs)
            rows = np.vstack([variance.rows @ parts, np.sqrt(variance.diagonal)[:, None] * parts])
            form = Quadratic(np.zeros(len(shares)), rows, np.ones(len(rows)))
            form.scales[: len(variance.scales)] = variance.scales
            tail = self._tail(inputs)
            sizes = _budgeted(
                shares, form, tail and replace(tail, scenarios=tail.scenarios @ parts)
            )
            weights = parts @ sizes
            if not weights.sum() > 1e-3 * np.abs(weights).sum():
                raise DataError("these factors' portfolios invest no capital: use Hybrid")
            return variance, weights * capital / weights.sum()
        shares = self._asset_shares(inputs)
        held, tail = shares > 0, self._tail(inputs)
        form = Quadratic(variance.diagonal[held], variance.rows[:, held], variance.scales)
        sizes = _budgeted(
            shares[held], form, tail and replace(tail, scenarios=tail.scenarios[:, held])
        )
        weights[held] = sizes * capital / sizes.sum()
        diagonal = variance.diagonal.copy()
        diagonal[held] += shares[held] * variance.value(weights) / weights[held] ** 2
        return replace(variance, diagonal=diagonal), weights

    def _tail(self, inputs: OptimizerInputs) -> Cvar | None:
        return inputs.shortfall(self.level or 0.95) if self.measure == "es" else None

    def _asset_shares(self, inputs: OptimizerInputs) -> Floats:
        """Equal risk in a bill would be nearly all bills, so one has a share only if named."""
        if self.budgets is None:
            return inputs.source.equal_weights
        shares = inputs.by_asset(self.budgets, "budgets", np.nan)
        if len(lacking := inputs.assets[np.isnan(shares) & inputs.risky]):
            raise DataError(f"budgets lacks {listing(lacking)}: give each a share, which may be 0")
        if len(ended := inputs.assets[(shares > 0) & ~inputs.tradable]):
            notify(f"No recent price, and so no share of the risk: {listing(ended)}.")
        shares = np.where(inputs.tradable, np.nan_to_num(shares), 0)
        if not shares.any():
            raise DataError("budgets gives a share to no asset that trades: name one")
        return shares / shares.sum()

    def _factor_portfolios(self, inputs: OptimizerInputs) -> tuple[Floats, Floats]:
        """The shares, and assets × factors: Σ⁻¹B·(BᵀΣ⁻¹B)⁻¹, for the factors that have a share."""
        loadings = inputs.source.loadings("RiskBudget by factor")
        shares = pd.Series(1.0, loadings.columns)
        if self.budgets is not None:
            shares = labelled(self.budgets, "budgets")
            if len(unknown := shares.index.difference(loadings.columns)):
                known = listing(loadings.columns, 20)
                raise OptionError(f"budgets: there is no {listing(unknown)}; use {known}")
            shares = shares.reindex(loadings.columns, fill_value=0)
        risky, covariance = loadings.to_numpy()[inputs.risky], inputs.period_covariance
        solved = np.array([*map(covariance.subset(inputs.risky).solve, risky.T)])
        parts = np.zeros(loadings.shape)
        parts[inputs.risky] = np.linalg.lstsq(solved @ risky, solved)[0].T
        parts *= np.where(parts.sum(axis=0) < 0, -1, 1)
        return shares[shares > 0].to_numpy() / shares.sum(), parts[:, shares > 0]


def _budgeted(shares: Floats, variance: Quadratic, shortfall: Cvar | None) -> Floats:
    """Sizes with these shares of the shortfall, or else of the variance."""
    spreads = np.sqrt(variance.diagonal + variance.scales @ variance.rows**2)
    if not spreads.min() > 1e-9 * spreads.max():
        raise DataError("an asset with no risk can take no share of it: give it a budget of 0")
    # In units of each part's own risk, a bill's size is as accurate as a stock's.
    form = Quadratic(variance.diagonal / spreads**2, variance.rows / spreads, variance.scales)
    zeros, guess = np.zeros_like(shares), shares / np.sqrt(form.value(shares))
    if shortfall:
        shortfall = replace(shortfall, scenarios=shortfall.scenarios / spreads)
        shortfall = replace(shortfall, scale=1 / (abs(shortfall.value(guess)) or 1))
    function = ObjectiveFunction(
        zeros, None if shortfall else form.scaled(0.5), _LogBarrier(shares), shortfall
    )
    positive = FeasibleSet.of([Box(zeros, zeros + np.inf)], shares > 0)
    try:
        sizes = minimise(function, positive, guess)
    except (UnboundedError, SolverError):
        sizes = zeros + np.inf
    if not sizes.sum() < _HEDGED:
        raise DataError(
            "some mix of these holdings shows no risk, so the risk cannot be shared out: drop one "
            "of any pair that cancel, or use fit(returns)"
        )
    return sizes / spreads


@dataclass(frozen=True)
class _LogBarrier(SmoothTerm):
    """−Σ shares·log x."""

    shares: Floats
    needs_interior = True

    def value(self, weights: Floats) -> float:
        return -float(self.shares @ np.log(weights)) if weights.min() > 0 else np.inf

    def gradient(self, weights: Floats) -> Floats:
        return -self.shares / weights

    def curvature(self, weights: Floats) -> list[Quadratic]:
        return [Quadratic.of(np.zeros((0, len(weights))), self.shares / (2 * weights**2))]

    def restricted(self, subset: Subset) -> SmoothTerm:
        return _LogBarrier(self.shares[subset.assets])

    def size(self, weights: Floats) -> float:
        return 1.0

"""A bound for few names among many, from the perspective relaxation of each name's own variance.

Charge μ for each name, of which K may be held. A weight with a variance d·w² of its own then costs
at least its convex envelope,

    (d·t + μ/t)·|w| + d·max(|w| − t, 0)²,    t = √(μ/d), kept within the name's least and most size.

So the least of that convex problem, less μ·K, is a bound for any μ ≥ 0. A ceiling on risk joins the
objective at its multiplier.
"""

from dataclasses import dataclass, replace

import numpy as np

from tailfactors.arrays import Floats
from tailfactors.errors import SolverError
from tailfactors.portfolio.names.choice import Choice
from tailfactors.portfolio.solver.feasible_set import FeasibleSet, L1Distance
from tailfactors.portfolio.solver.objective_function import ObjectiveFunction, SmoothTerm
from tailfactors.portfolio.solver.optimum import Optimum
from tailfactors.portfolio.solver.quadratic import Quadratic
from tailfactors.portfolio.solver.subset import Subset
from tailfactors.portfolio.solver.working_set import NoPortfolioError, UnboundedError, optimum

_ROUNDS = 3
# Of each variance, this much stays as it is, so that the solver's steps have some curvature.
_KEPT = 0.02


def perspective_bound(
    function: ObjectiveFunction, feasible: FeasibleSet, choice: Choice, best: Optimum
) -> float:
    """No allowed portfolio has a lower value. The `best` so far suggests the multipliers."""
    for each, price in zip(feasible.ellipsoids, best.ellipsoid_prices, strict=True):
        function = function.charging(each.form.scaled(price), each.centre)
        function = replace(function, constant=function.constant - price)
    form, most = function.form, choice.selection.most
    if function.smooth or not form or (form.scales < 0).any() or not form.diagonal.any():
        return -np.inf
    own = (1 - _KEPT) * form.diagonal
    function = replace(function, form=replace(form, diagonal=_KEPT * form.diagonal))
    # At the best μ, the shares min(|w| / t, 1) of the names sum to K.
    is_full = np.count_nonzero(best.weights) == most
    fee, bound = is_full * float(np.sqrt(own) @ np.abs(best.weights) / most) ** 2, -np.inf
    for _ in range(_ROUNDS if is_full else 1):
        knee = np.sqrt(fee / np.maximum(own, 1e-12 * own.max()))
        knee = np.maximum(np.clip(knee, choice.selection.least, choice.caps), 1e-12)
        slopes = L1Distance(np.zeros_like(own), price=(own * knee + fee / knee) * (choice.caps > 0))
        convex = replace(feasible, distances=(*feasible.distances, slopes), ellipsoids=())
        try:
            found = optimum(replace(function, smooth=_Beyond(own, knee)), convex, best.weights)
        except (NoPortfolioError, UnboundedError, SolverError):
            break
        bound = max(bound, found.value - fee * most)
        if abs((filled := np.minimum(np.abs(found.weights) / knee, 1).sum() / most) - 1) < 0.2:
            break
        fee *= float(filled) ** 0.5
    return bound


@dataclass(frozen=True)
class _Beyond(SmoothTerm):
    """Σ own·max(|w| − knee, 0)²."""

    own: Floats
    knee: Floats
    is_nonnegative = True

    def value(self, weights: Floats) -> float:
        return float(self.own @ np.maximum(np.abs(weights) - self.knee, 0) ** 2)

    def gradient(self, weights: Floats) -> Floats:
        return 2 * self.own * (weights - np.clip(weights, -self.knee, self.knee))

    def curvature(self, weights: Floats) -> list[Quadratic]:
        return [Quadratic.of(np.zeros((0, len(weights))), self.own * (np.abs(weights) > self.knee))]

    def restricted(self, subset: Subset) -> SmoothTerm:
        return _Beyond(self.own[subset.assets], self.knee[subset.assets])

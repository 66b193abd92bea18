"""The whole lots nearest to some weights, within the cash and the limits.

Each asset has a few candidate sizes, of which a binary variable picks one. Any sum over the assets
is then linear: the squared error, the cash, turnover, the count of names and the UCITS total. A
ceiling on risk is its tangent at the target, lowered until the rounded book meets it.
"""

from dataclasses import dataclass

import numpy as np

from tailfactors.arrays import Floats, Mask
from tailfactors.portfolio.solver.feasible_set import FeasibleSet
from tailfactors.portfolio.solver.selection import THRESHOLD, Selection

# Lots away from the nearest. The far ones serve where lots are tiny and a limit needs real room.
_NEAR, _FAR = np.arange(-1, 2), np.outer([-1, 1], 2 ** np.arange(1, 24)).ravel()
# Of a position: the furthest that those may take it.
_MOST_MOVE = 0.05
_ROUNDS, _NODES, _GAP = 8, 500, 0.01
_EXACT = 1e-12


@dataclass(frozen=True)
class Lots:
    """Everything is a fraction of the capital."""

    held: Floats
    target: Floats
    lot: Floats
    cost: Floats
    """Of each unit traded."""
    impact: Floats
    """Of a trade's size to the power 3/2."""
    most_spent: float
    """On purchases and costs, less sales."""

    def costs(self, weights: Floats) -> Floats:
        sizes = np.abs(weights - self.held)
        return (self.cost + self.impact * np.sqrt(sizes)) * sizes

    def spent(self, weights: Floats) -> Floats:
        return weights - self.held + self.costs(weights)

    def on(self, net: float) -> "Lots":
        """On the share of the capital that the costs leave. What was not to trade still is not."""
        held = self.held / net
        target = np.where(np.abs(self.target - self.held) <= _EXACT, held, self.target)
        impact = self.impact * np.sqrt(net)
        return Lots(held, target, self.lot / net, self.cost, impact, self.most_spent / net)

    def candidates(self, steps: Floats) -> tuple[Floats, Mask]:
        """Steps × assets: weights, and which keep to the target's side. The last row is none."""
        nearest = np.round((self.target - self.held) / self.lot)
        weights = self.held + (nearest + steps[:, None]) * self.lot
        weights[np.abs(weights) < 1e-6 * self.lot] = 0
        weights = np.vstack([weights, np.zeros_like(self.held)])
        is_near = np.abs(weights - self.target) <= np.maximum(
            2 * self.lot, _MOST_MOVE * np.abs(self.target)
        )
        allowed = is_near & (weights * self.target > 0)
        allowed[-1] = is_near[-1]
        return weights, allowed


def rounded(lots: Lots, feasible: FeasibleSet, selection: Selection) -> Floats | None:
    """The weights of the best rounding, or None if none was found."""
    for steps in (_NEAR, np.append(_NEAR, _FAR)):
        weights, allowed = lots.candidates(steps * 1.0)
        box = feasible.box
        allowed &= (weights >= box.lower - _EXACT) & (weights <= box.upper + _EXACT)
        allowed &= (weights == 0) | (np.abs(weights) >= selection.least - _EXACT)
        if allowed.any(axis=0).all():
            found = _chosen(lots, weights, allowed, feasible, selection)
            if found is not None:
                return found
    return None


def _chosen(
    lots: Lots, weights: Floats, allowed: Mask, feasible: FeasibleSet, selection: Selection
) -> Floats | None:
    target, sizes = lots.target, np.abs(weights)
    is_large = selection.ruled & (sizes > THRESHOLD + _EXACT)
    matrix, constant, n_equalities = feasible.rows.one_sided()
    matrix = np.vstack([matrix, -matrix[:n_equalities]])
    constant = np.append(constant, -constant[:n_equalities])
    # Each limit is a term for every candidate, and the most that the chosen terms may sum to.
    limits = [
        (lots.spent(weights), lots.most_spent),
        (sizes * is_large, selection.total),
        (np.sign(sizes), selection.most),
        *((-row * weights, side) for row, side in zip(matrix, constant, strict=True)),
        *((np.abs(weights - each.centre), each.limit) for each in feasible.distances),
    ]
    tangents = [
        *(2 * each.form.times(target - each.centre) for each in feasible.ellipsoids),
        *(each.slope(target) for each in feasible.shortfalls),
    ]

    def risks(book: Floats) -> Floats:
        forms = [each.form.value(book - each.centre) for each in feasible.ellipsoids]
        return np.array([*forms, *(each.value(book) for each in feasible.shortfalls)])

    rooms = 1 - risks(target)
    for number in range(_ROUNDS):
        cuts = [
            (slope * (weights - target), room) for slope, room in zip(tangents, rooms, strict=True)
        ]
        found = _nearest(weights, target, allowed, limits + cuts)
        if found is None or (excess := risks(found) - 1).max(initial=0) <= 0:
            return found
        used = np.array(tangents) @ (found - target)
        rooms = np.where(excess > 0, used - excess * 1.5**number, rooms)
    return None


def _nearest(
    weights: Floats, target: Floats, allowed: Mask, limits: list[tuple[Floats, float]]
) -> Floats | None:
    """Minimise Σ (w − target)², over one candidate for each asset."""
    from scipy.optimize import LinearConstraint, milp
    from scipy.sparse import csr_array

    errors = np.where(allowed, (weights - target) ** 2, np.inf)
    best = errors.argmin(axis=0), np.arange(len(target))
    if all(terms[best].sum() <= most + _EXACT for terms, most in limits):
        return weights[best]
    steps, assets = np.nonzero(allowed)
    one_each = csr_array((np.ones(len(assets)), (assets, np.arange(len(assets)))))
    stated = [LinearConstraint(one_each, 1, 1)]
    for terms, most in limits:
        # Measured from the nearest, on a scale of lots, the solver's tolerance is far below a cent.
        changes, room = (terms - terms[best])[allowed], most - terms[best].sum() + _EXACT
        if changes.any() and room < np.inf:
            unit = np.median(np.abs(changes[changes != 0]))
            stated.append(LinearConstraint(changes / unit, ub=room / unit))
        elif room < 0:
            return None
    costs = errors[allowed]
    found = milp(
        costs / (np.median(costs[costs > 0]) if costs.any() else 1),
        integrality=1,
        bounds=(0, 1),
        constraints=stated,
        options={"node_limit": _NODES, "mip_rel_gap": _GAP},
    )
    if found.x is None:
        return None
    result, taken = np.zeros_like(target), found.x > 0.5
    result[assets[taken]] = weights[steps[taken], assets[taken]]
    return result

"""From the optimum with every name free, to the best portfolio found and a bound."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from tailfactors.arrays import Floats
from tailfactors.errors import SolverError
from tailfactors.portfolio.names.branching import Branching, is_allowed
from tailfactors.portfolio.names.choice import Choice, Price
from tailfactors.portfolio.names.perspective import perspective_bound
from tailfactors.portfolio.names.surrogate import Indices, Surrogate
from tailfactors.portfolio.names.swaps import SwapSearch
from tailfactors.portfolio.solver.feasible_set import FeasibleSet
from tailfactors.portfolio.solver.objective_function import ObjectiveFunction
from tailfactors.portfolio.solver.optimum import Optimum
from tailfactors.portfolio.solver.selection import THRESHOLD

# These trade time for the chance of a better portfolio. Effort is counted in steps, not seconds,
# so that an answer does not depend on the machine's load.
_MOST_ASSETS, _MOST_HELD, _LARGEST_HELD = 500, 300, 40
_MOST_STEPS, _FEWEST_STEPS, _STEPS_TIMES_NAMES = 2000, 100, 12_000
_MOST_ROUNDS, _PROPOSALS = 12, 2
# Branching proves the optimum among a few assets, and among many moves the bound little.
_FEW_ASSETS, _SOLVES_TO_PROVE, _SOLVES_TO_FIND = 25, 400, 1000
# A gap below this, against the value, is closed.
_CLOSED = 1e-6


class NameSearch:
    def __init__(
        self, function: ObjectiveFunction, feasible: FeasibleSet, choice: Choice, price: Price
    ) -> None:
        """`choice` is the open one, and `price` solves for the function under any other."""
        self.function, self.feasible, self.choice, self.price = function, feasible, choice, price
        self.best: Optimum | None = None
        self.tried: set[bytes] = set()
        self.rng = np.random.default_rng(0)

    def run(self) -> tuple[Optimum | None, float]:
        """The best portfolio found, and a bound on its value: infinite if none is allowed."""
        if not (root := self.price(self.choice)):
            return None, np.inf
        if is_allowed(self.choice, root.weights):
            return root, root.value
        size = self.function.size(root.weights) + self.feasible.cost(root.weights)
        self._swap(root, size)
        n_solves = _SOLVES_TO_PROVE if np.count_nonzero(self.choice.caps) <= _FEW_ASSETS else 0
        n_solves = n_solves if self.best else _SOLVES_TO_FIND
        tolerance = _CLOSED * max(abs(root.value), 1e-4 * size)
        branching = Branching(self.function, self.feasible, self.price)
        best, bound = branching.run(self.choice, root, self.best, n_solves, tolerance)
        if best and bound < best.value - tolerance:
            tighter = perspective_bound(self.function, self.feasible, self.choice, best)
            bound = max(bound, min(tighter, best.value))
        return best, bound

    def _swap(self, root: Optimum, size: float) -> None:
        """Model the problem at the best portfolio so far, until that proposes none better."""
        function, feasible = self.function, self.feasible
        held = [each.centre for each in feasible.distances if each.centre.any()]
        starts = [self._rounded(each) for each in (root.weights, *held[:1])]
        is_exact = not (function.smooth or function.shortfall or feasible.ellipsoids)
        is_exact &= not (feasible.shortfalls or any(d.limit < np.inf for d in feasible.distances))
        is_exact &= not any(np.any(each.impact) for each in feasible.distances)
        near, pool = root, self._pool(root, starts[0])
        n_steps = _STEPS_TIMES_NAMES // max(int(np.count_nonzero(starts[0])), 1)
        n_steps = min(max(n_steps, _FEWEST_STEPS), _MOST_STEPS, 4 * len(pool))
        for number in range(_MOST_ROUNDS):
            model = Surrogate.of(function, feasible, self.choice, near, pool, starts[0], size)
            effort = n_steps if is_exact else n_steps // (4 if number < 2 else 12)
            proposals, nearby = SwapSearch(model, self.rng).run(starts, effort)
            before = self.best
            self._try(proposals, _PROPOSALS)
            if not is_exact:
                self._try([*nearby, *starts], len(nearby) + len(starts))
            if self.best and (is_exact or self.best is before):
                return
            if self.best:
                near, starts = self.best, [self.best.weights]
            else:
                near, starts = self._stricter(near, proposals[0], size), proposals[:1]

    def _try(self, proposals: list[Floats], count: int) -> None:
        """Price the first few that are new."""
        for weights in proposals:
            choice = self.choice.like(weights)
            key = choice.lower.tobytes() + choice.upper.tobytes()
            if key in self.tried or choice.is_void:
                continue
            self.tried.add(key)
            with suppress(SolverError):
                found = self.price(choice)
                if found and not (self.best and self.best.value <= found.value):
                    self.best = found
            if not (count := count - 1):
                return

    def _stricter(self, near: Optimum, weights: Floats, size: float) -> Optimum:
        """With a higher price on each limit that the model's best weights miss."""
        feasible = self.feasible
        ellipsoids = [
            4 * price + size / 10 if each.form.value(weights - each.centre) > 1 else price
            for each, price in zip(feasible.ellipsoids, near.ellipsoid_prices, strict=True)
        ]
        distances = [
            4 * price + size / 10 if np.abs(weights - each.centre).sum() > each.limit else price
            for each, price in zip(feasible.distances, near.distance_prices, strict=True)
        ]
        slopes = list(near.shortfall_slopes)
        for place, each in enumerate(feasible.shortfalls):
            if each.value(weights) > 1:
                slopes[place] = 4 * slopes[place] + size / 10 * each.slope(near.weights)
        return replace(
            near, ellipsoid_prices=ellipsoids, distance_prices=distances, shortfall_slopes=slopes
        )

    def _rounded(self, weights: Floats) -> Floats:
        """The largest positions, each moved to a size that is allowed."""
        choice, selection = self.choice, self.choice.selection
        weights = np.clip(weights, choice.lower, choice.upper)
        order = np.argsort(-np.where(choice.taken, np.inf, np.abs(weights)), kind="stable")
        sizes = np.abs(weights)
        sizes[order[selection.most :]] = 0
        sizes = np.where(sizes >= selection.least / 2, np.maximum(sizes, selection.least), 0)
        large = order[selection.large(sizes)[order]]
        sizes[large[np.cumsum(sizes[large]) > selection.total]] = THRESHOLD
        return np.clip(np.sign(weights) * sizes, choice.lower, choice.upper)

    def _pool(self, root: Optimum, start: Floats) -> Indices:
        """The assets that the model may move: those held, and those nearest to being held."""
        by_size = np.argsort(-np.abs(start), kind="stable")[: np.count_nonzero(start)]
        if len(by_size) > _MOST_HELD:
            # The middle of a broad book is far from both the least size and the UCITS threshold.
            by_size = np.append(by_size[:_LARGEST_HELD], by_size[_LARGEST_HELD - _MOST_HELD :])
        others = np.lexsort([-root.descent_rates, -np.abs(root.weights)])
        others = others[(start[others] == 0) & (self.choice.caps[others] > 0)]
        return np.sort(np.append(by_size, others)[:_MOST_ASSETS])

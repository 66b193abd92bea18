"""Minimise an objective over a feasible set, by column and row generation.

Most assets of a constrained optimum rest at zero, at a bound or at what is already held, and most
scenarios lie outside its tail. Only the others go to the solver. Its multipliers then show whether
any fixed asset should move, so the end is the optimum of the whole problem.
"""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from tailfactors.arrays import Floats, Mask
from tailfactors.errors import SolverError
from tailfactors.portfolio.solver.feasible_set import FeasibleSet
from tailfactors.portfolio.solver.objective_function import ObjectiveFunction
from tailfactors.portfolio.solver.optimum import Optimum
from tailfactors.portfolio.solver.subproblem import Subproblem
from tailfactors.portfolio.solver.subset import Subset

# These change the time, not the optimum. They were timed on minimum variance, minimum ES and
# fat-tailed, long-only and capped, on 756 days of 497 S&P stocks. Starting with every asset took
# up to 6 times as long, and with half or twice as many up to 1.7 times.
_FIRST_ASSETS = 60
# How many that nearly matter enter too, and the most that enter for each that is in. Half or twice
# either moved the time by under 20%.
_SPARE, _MOST_GROWTH = 30, 2
# The least ES of a long book holds no more assets than it has scenarios, and a step costs the cube
# of those that are in. With no such limit, tracking 5,000 US stocks took 1.7 times as long.
_FEW_ENTERING = 150
# A rough answer shows that the set is too small. Solving each round exactly took up to 25% longer.
_ROUGH, _EXACT = 1e-2, 1e-10
# Assets and scenarios leave the set only this early on, which rules out cycles. With none leaving,
# minimum ES on 2,500 days of 3,000 US stocks took 5 times as long.
_PRUNING_ROUNDS = 8
_MOST_ROUNDS = 300
# Against the size of the objective, for a whole book's worth of the asset.
_LEAST_DESCENT = 1e-7
# Against the typical weight.
_NEAR_BREAKPOINT = 0.01

# Against the objective at the guess: an optimum below the first, as a book of bills is, is solved
# again on its own scale, down to the second.
_RESCALE_BELOW, _LEAST_RESCALE = 1e-5, 1e-11
# Against the typical asset's own variance.
_WILD = 1e3

_MOST_VIOLATION = 1e-6
# Against the size of the objective.
_CEILING_PRICES = np.geomspace(1, 1e7, 15)
_SNAP_DISTANCES = (5e-7, 2e-8, 1e-9)


class NoPortfolioError(Exception):
    """The feasible set is empty."""


class UnboundedError(Exception):
    """The objective falls without end."""


def minimise(objective: ObjectiveFunction, feasible: FeasibleSet, guess: Floats) -> Floats:
    """The weights of the `optimum`."""
    return optimum(objective, feasible, guess).weights


def optimum(objective: ObjectiveFunction, feasible: FeasibleSet, guess: Floats) -> Optimum:
    """`guess` is a portfolio of about the right size, and need not be allowed."""
    if (feasible.box.lower > feasible.box.upper).any():
        raise NoPortfolioError
    if frozen := _frozen(objective, feasible):
        return frozen
    guess = _without_wild_assets(objective, guess)
    try:
        solved = _WorkingSet(objective, feasible, guess).run()
    except SolverError:
        if found := _under_tight_ceiling(objective, feasible, guess):
            return found
        raise
    weights, size = _checked(solved.weights, feasible), objective.size(guess)
    least = objective.size(weights) + feasible.cost(weights)
    if least < _RESCALE_BELOW * size and np.abs(weights).sum() > 1e-2 * np.abs(guess).sum():
        # A book with no risk at all has no scale, and the first answer stands.
        with suppress(SolverError, NoPortfolioError, UnboundedError):
            finer = _WorkingSet(objective, feasible, weights, max(least, _LEAST_RESCALE * size))
            again = finer.run()
            return again.optimum(_checked(again.weights, feasible))
    return solved.optimum(weights)


def _without_wild_assets(objective: ObjectiveFunction, guess: Floats) -> Floats:
    """One broken price series would set the scale of a variance, which is then solved twice."""
    if not objective.form or objective.linear.any():
        return guess
    own = objective.form.diagonal
    tame = guess * (own <= _WILD * np.median(own))
    return tame if 2 * np.abs(tame).sum() > np.abs(guess).sum() else guess


def _frozen(objective: ObjectiveFunction, feasible: FeasibleSet) -> Optimum | None:
    """The holdings, if no trade is allowed and they meet the limits as nearly as an answer must.

    The solver asks for more, and would prove that an answer of its own, once rounded, is no answer.
    """
    for each in feasible.distances:
        held = np.clip(each.centre, feasible.box.lower, feasible.box.upper)
        allowed = _MOST_VIOLATION * max(1, np.abs(held).sum())
        if each.limit <= _MOST_VIOLATION and feasible.violation(held) <= allowed:
            zeros, n_shortfalls = 0 * held, len(feasible.shortfalls) + bool(objective.shortfall)
            return Optimum(
                held,
                objective.value(held) + feasible.cost(held),
                [0.0] * len(feasible.ellipsoids),
                [0.0] * len(feasible.distances),
                [zeros] * n_shortfalls,
                zeros,
            )
    return None


def _under_tight_ceiling(
    objective: ObjectiveFunction, feasible: FeasibleSet, guess: Floats
) -> Optimum | None:
    """A ceiling on risk that is just the least possible has no interior, and no finite multiplier.

    So it is charged for instead, at a price that rises until it is met.
    """
    for place, ceiling in enumerate(feasible.ellipsoids):
        rest = replace(
            feasible, ellipsoids=tuple(e for e in feasible.ellipsoids if e is not ceiling)
        )
        for price in objective.size(guess) * _CEILING_PRICES:
            charged = objective.charging(ceiling.form.scaled(price), ceiling.centre)
            try:
                solved = _WorkingSet(charged, rest, guess).run()
                found = solved.optimum(_checked(solved.weights, rest))
            except (SolverError, UnboundedError):
                break
            if feasible.violation(found.weights) <= _MOST_VIOLATION / 2:
                found.ellipsoid_prices.insert(place, price)
                value = objective.value(found.weights) + feasible.cost(found.weights)
                return replace(found, value=value)
    return None


class _WorkingSet:
    """`working` assets move, the others are `fixed_at`, and only the `tail` scenarios count."""

    def __init__(
        self, objective: ObjectiveFunction, feasible: FeasibleSet, guess: Floats, size: float = 0
    ) -> None:
        self.objective, self.feasible = objective, feasible
        self.movable = feasible.box.lower < feasible.box.upper
        # What is held, if trading is limited or charged; otherwise as little as the bounds allow.
        held = [each.centre for each in feasible.distances if each.centre.any()]
        self.fixed_at = np.clip(held[0] if held else 0.0, feasible.box.lower, feasible.box.upper)
        needed = max(np.abs(self.fixed_at).sum(), feasible.rows.least_gross)
        self.guess = guess = guess * max(1, needed / np.abs(guess).sum())
        self.size = size or objective.size(guess)
        self.least_size, self.least_gross = 1e-4 * self.size, 1e-2 * np.abs(guess).sum()
        self.working = ~feasible.at_breakpoint(self.fixed_at)
        self.is_long_only = bool((feasible.box.lower >= 0).all())
        # A guess with few names is the answer to a problem like this one.
        named = self.movable & (guess != 0)
        named &= 2 * named.sum() < self.movable.sum()
        self.working |= named
        descent, self.tail = -objective.gradient(guess), np.ones(0, bool)
        if shortfall := objective.shortfall:
            self.tail = np.ones(len(shortfall.scenarios), bool)
            self.n_watched = math.ceil(2 * shortfall.tail_size) + _SPARE
            # A book that can go short freely hedges whichever scenarios it is shown.
            if self.is_long_only or any(d.limit < np.inf for d in feasible.distances):
                count = self.n_watched + int(named.sum())
                self.tail = _best(-shortfall.returns(guess), self.tail, count)
            descent += self.tail @ shortfall.scenarios * (shortfall.scale / self.tail.sum())
        is_interior = objective.smooth and objective.smooth.needs_interior
        self._admit(descent, len(guess) if is_interior else _FIRST_ASSETS)

    def run(self) -> Subproblem:
        for number in range(_MOST_ROUNDS):
            if solved := self._round(may_prune=number < _PRUNING_ROUNDS):
                return solved
        raise SolverError(
            f"the search had not settled after {_MOST_ROUNDS} rounds: add Bounds or GrossLeverage"
        )

    def _round(self, may_prune: bool) -> Subproblem | None:
        """A problem whose optimum is that of the whole, or else None and a better working set."""
        subset = Subset(self.working, self.fixed_at)
        problem = Subproblem(
            self.objective, self.feasible, subset, self.tail, self.guess, self.size
        )
        is_whole = self.tail.all() and not self.outside.any()
        for tolerance in (_EXACT,) if is_whole else (_ROUGH, _EXACT):
            outcome = problem.solver.run(tolerance)
            if outcome == "unbounded":
                if self.tail.all():
                    raise UnboundedError
                self.tail = np.ones_like(self.tail)
                return None
            if outcome == "infeasible":
                descent_rates = problem.descent_rates(self.fixed_at, is_solved=False)
                if not (descent_rates[self.outside] > 0).any():
                    raise NoPortfolioError
                self._admit(descent_rates, self.most_entering)
                return None
            if not is_whole and self._improve(problem, may_prune):
                return None
        return problem

    @property
    def outside(self) -> Mask:
        return self.movable & ~self.working

    @property
    def most_entering(self) -> int:
        count = int(self.working.sum())
        most = _MOST_GROWTH * count
        if self.objective.shortfall and self.is_long_only:
            most = min(most, _FEW_ENTERING + count // 4)
        return max(_SPARE, most)

    def _improve(self, problem: Subproblem, may_prune: bool) -> bool:
        """Change the working set, if it left out an asset or a scenario that matters."""
        weights, gross, count = problem.weights, np.abs(self.guess).sum(), int(self.working.sum())
        breakpoints = self.feasible.nearest_breakpoints(weights)
        descent_rates = problem.descent_rates(breakpoints, is_solved=True)
        n_wanted = int((descent_rates[self.outside] > _LEAST_DESCENT * self.size / gross).sum())
        missed = self._missed_scenarios(weights)
        if not (n_wanted or missed.any()):
            return False
        spare = _SPARE + count // 10
        is_near = np.abs(weights - breakpoints) <= _NEAR_BREAKPOINT * gross / max(count, 1)
        idle = self.working & is_near & (descent_rates < 0) & may_prune
        idle &= ~_best(descent_rates, idle, _SPARE // 3 + count // 10)
        self._admit(descent_rates, min(self.most_entering, n_wanted + spare), leaving=idle)
        self.fixed_at = np.where(idle, breakpoints, self.fixed_at)
        self._watch(weights, missed, int((~is_near).sum()), may_prune)
        if np.abs(weights).sum() > self.least_gross:
            # An optimum may be far below the first guess, and tolerances must follow it.
            seen = float(np.abs(self.objective.linear) @ np.abs(weights))
            seen += abs(problem.solver.radial_slope) * self.size
            self.guess, self.size = weights, max(seen, self.least_size)
        return True

    def _admit(self, descent_rates: Floats, count: int, leaving: Mask | bool = False) -> None:
        entering = _best(descent_rates, self.outside, count)
        self.working = (self.working & np.logical_not(leaving)) | entering

    def _missed_scenarios(self, weights: Floats) -> Mask:
        """Those that were not counted, and belong in the tail."""
        if not (shortfall := self.objective.shortfall):
            return self.tail
        losses = -shortfall.returns(weights)
        threshold = np.sort(losses[self.tail])[-math.ceil(shortfall.tail_size)]
        return ~self.tail & (losses > threshold)

    def _watch(self, weights: Floats, missed: Mask, n_free: int, may_prune: bool) -> None:
        """Count the worst scenarios. Each free weight ties one more of them at the tail's edge."""
        if not (shortfall := self.objective.shortfall) or self.tail.all():
            return
        losses, count = -shortfall.returns(weights), self.n_watched + n_free
        kept = _best(losses, self.tail, count) if may_prune else self.tail
        self.tail = kept | _best(losses, np.ones_like(kept), count) | _best(losses, missed, count)


def _best(scores: Floats, among: Mask, count: int) -> Mask:
    (candidates,) = np.nonzero(among)
    if count >= len(candidates):
        return among.copy()
    chosen = np.zeros_like(among)
    chosen[candidates[np.argpartition(-scores[candidates], count)[:count]]] = True
    return chosen


def _checked(weights: Floats, feasible: FeasibleSet) -> Floats:
    violation = feasible.violation(weights)
    if not violation <= _MOST_VIOLATION * max(1, np.abs(weights).sum()):
        raise SolverError(
            f"the solver's answer misses a constraint by {violation:.1g}: "
            "loosen any constraint that leaves almost no room"
        )
    # Tiny trades are no orders, and go wherever the constraints can spare them.
    for distance in _SNAP_DISTANCES:
        tidy = feasible.balanced(feasible.snapped(weights, distance))
        if feasible.violation(tidy) <= max(violation, _MOST_VIOLATION / 10):
            return tidy
    return np.clip(weights, feasible.box.lower, feasible.box.upper)

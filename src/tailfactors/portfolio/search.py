"""Minimise a goal over a region: Newton steps, on a working set that grows as it needs to.

Most assets of a constrained optimum rest at zero, at a bound or at what is already held. Only
the others go to the solver. Its multipliers then show whether any resting asset should move, so
the end is the optimum of the whole problem.
"""

import math

import numpy as np

from tailfactors.errors import SolverError
from tailfactors.portfolio.goals import Direct, Goal, Shortfall
from tailfactors.portfolio.region import Region
from tailfactors.portfolio.restricted import Restricted
from tailfactors.stats.arrays import Floats, Mask

_FIRST_ASSETS = 60
_FEWEST_ENTERING = 30
_MOST_ROUNDS = 300
# Assets and scenarios leave the working set only this early on, which rules out cycles.
_PRUNING_ROUNDS = 8
# The next three are relative to the size of the goal.
_SOLVER_SIZE = 100
_LEAST_GAIN = 1e-7
_LEAST_PROGRESS = 1e-9

_MOST_BREACH = 1e-6
_SPECK = 5e-7


class NoPortfolioError(Exception):
    """The region is empty."""


class UnboundedError(Exception):
    """The goal falls without end."""


def minimise(goal: Goal, region: Region, guess: Floats) -> Floats:
    """The optimum. `guess` is a portfolio of about the right size, and need not be allowed."""
    if (region.box.lower > region.box.upper).any():
        raise NoPortfolioError
    local = goal.around(guess)
    size = _size(local, guess)
    slack = _LEAST_PROGRESS * size
    least_gain = _LEAST_GAIN * size / np.abs(guess).sum()
    tail = _first_tail(local.shortfall, guess, region)
    appeal = -local.smooth_gradient(guess)
    if local.shortfall:
        appeal += local.shortfall.scenarios[tail].mean(axis=0)
    movable = region.box.lower < region.box.upper
    weights = _first_rest(region)
    working = ~region.at_rest(weights)
    working |= _best(appeal, movable & ~working, _FIRST_ASSETS)
    is_allowed = False

    for round_number in range(_MOST_ROUNDS):
        step = Restricted(local, region, weights, working, tail, _SOLVER_SIZE / size).solve()
        outside, room = movable & ~working, max(_FEWEST_ENTERING, int(working.sum()))
        if step.outcome == "unbounded":
            if tail.all():
                raise UnboundedError
            tail[:] = True
            continue
        if step.outcome == "infeasible":
            if not (outside & ((step.gains > 0) | bool(region.ellipsoids))).any():
                raise NoPortfolioError
            # The proof says nothing of the ellipsoids. Calm assets and a benchmark's may meet them.
            hints = [appeal, *(np.abs(each.centre) for each in region.ellipsoids)]
            hints = hints if region.ellipsoids else [step.gains]
            for hint in hints:
                working |= _best(hint, movable & ~working, room // len(hints))
            continue

        is_settled = local is goal
        if is_allowed and not is_settled:
            promised = _total(local, region, weights) - _total(local, region, step.weights)
            is_settled = promised < slack
            weights = _line_search(goal, region, weights, step.weights, promised, slack)
        else:
            weights, is_allowed = step.weights, True
        entering = _best(step.gains, outside & (step.gains > least_gain), room)
        may_prune = round_number < _PRUNING_ROUNDS
        tail, is_tail_whole = _next_tail(local.shortfall, weights, tail, may_prune)
        if is_settled and is_tail_whole and not entering.any():
            return _checked(weights, region)
        if may_prune:
            idle = working & region.at_rest(weights) & (step.gains < -least_gain)
            working &= ~idle | _best(step.gains, idle, _FEWEST_ENTERING // 3)
        working |= entering
        local = goal.around(weights)
    raise SolverError(
        f"the search had not settled after {_MOST_ROUNDS} steps: add Bounds or GrossLeverage"
    )


def _size(goal: Direct, guess: Floats) -> float:
    terms = [abs(term.value(guess)) for term in (goal.form, goal.shortfall) if term]
    return float(np.abs(goal.linear) @ np.abs(guess) + sum(terms)) or 1.0


def _total(goal: Goal, region: Region, weights: Floats) -> float:
    return goal.value(weights) + region.cost(weights)


def _first_rest(region: Region) -> Floats:
    """What is held, if trading is limited or charged; otherwise as little as the bounds allow."""
    held = [each.centre for each in region.distances if each.centre.any()]
    return np.clip(held[0] if held else 0.0, region.box.lower, region.box.upper)


def _best(scores: Floats, among: Mask, count: int) -> Mask:
    (candidates,) = np.nonzero(among)
    chosen = np.zeros_like(among)
    chosen[candidates[np.argsort(-scores[candidates], kind="stable")[:count]]] = True
    return chosen


def _first_tail(shortfall: Shortfall | None, guess: Floats, region: Region) -> Mask:
    if shortfall is None:
        return np.ones(0, bool)
    everything = np.ones(len(shortfall.scenarios), bool)
    # A book that can go short freely hedges whichever scenarios it is shown.
    if (region.box.lower < 0).any() and all(np.isinf(each.limit) for each in region.distances):
        return everything
    return _best(-shortfall.scenarios @ guess, everything, _watched(shortfall))


def _watched(shortfall: Shortfall) -> int:
    return math.ceil(2 * shortfall.tail_size) + _FEWEST_ENTERING


def _next_tail(
    shortfall: Shortfall | None, weights: Floats, tail: Mask, may_prune: bool
) -> tuple[Mask, bool]:
    """The scenarios to count next, and whether those counted so far held the whole tail."""
    if shortfall is None or tail.all():
        return tail, True
    losses = -shortfall.scenarios @ weights
    threshold = np.sort(losses[tail])[-math.ceil(shortfall.tail_size)]
    missed = ~tail & (losses > threshold)
    count = _watched(shortfall)
    if may_prune:
        tail = _best(losses, tail, count) | (tail & (losses > threshold - 1e-6 * abs(threshold)))
    return tail | _best(losses, missed, count), not missed.any()


def _line_search(
    goal: Goal, region: Region, start: Floats, end: Floats, promised: float, slack: float
) -> Floats:
    """The longest of the halved steps that keeps part of its promise, give or take the slack."""
    before = _total(goal, region, start)
    for halvings in range(50):
        share = 0.5**halvings
        weights = end + (1 - share) * (start - end)
        if before - _total(goal, region, weights) >= 0.1 * share * promised - slack:
            return weights
    raise SolverError("the search stalled short of an optimum: add Bounds or GrossLeverage")


def _checked(weights: Floats, region: Region) -> Floats:
    breach = region.breach(weights)
    if not breach <= _MOST_BREACH * max(1, np.abs(weights).sum()):
        raise SolverError(
            f"the solver's answer misses a constraint by {breach:.1g}: "
            "loosen any constraint that leaves almost no room"
        )
    # Specks this small are no orders, and go wherever the constraints can spare them.
    tidy = region.balanced(region.snapped(weights, _SPECK))
    return tidy if region.breach(tidy) <= max(breach, _MOST_BREACH / 10) else weights

"""The inputs and their constraints, with errors that say which of them are at fault."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import is_
from typing import NamedTuple

import numpy as np

from tailfactors.arrays import Floats, Mask
from tailfactors.errors import InfeasibleError, OptionError, SolverError, collected_notices, counted
from tailfactors.portfolio.constraints.base import Blocks, Constraint
from tailfactors.portfolio.constraints.trading import Turnover
from tailfactors.portfolio.constraints.weights import FullyInvested
from tailfactors.portfolio.inputs.optimizer_inputs import OptimizerInputs
from tailfactors.portfolio.names.branching import is_allowed
from tailfactors.portfolio.names.choice import Choice
from tailfactors.portfolio.names.search import NameSearch
from tailfactors.portfolio.reserved import ReservedLimits
from tailfactors.portfolio.solver.feasible_set import ConstraintBlock, FeasibleSet
from tailfactors.portfolio.solver.objective_function import ObjectiveFunction
from tailfactors.portfolio.solver.optimum import Optimum
from tailfactors.portfolio.solver.quadratic import Quadratic
from tailfactors.portfolio.solver.selection import Selection
from tailfactors.portfolio.solver.working_set import NoPortfolioError, UnboundedError, optimum

# Of the capital or the gross exposure: the solver's own allowance, and that of a size found by it.
_MOST_VIOLATION = 3e-6
# Against the size of the objective: a charge that no gain in it makes up for.
_PROHIBITIVE = 1e3


class Solution(NamedTuple):
    weights: Floats
    value: float
    """The objective's, before costs."""
    bound: float | None = None
    """Where names had to be chosen: the best value that any choice could have, at equal costs."""

    def quoted(self, convert: Callable[[float], float]) -> "Solution":
        """With the value and the bound in other units."""
        bound = None if self.bound is None else convert(self.bound)
        return Solution(self.weights, convert(self.value), bound)


@dataclass(frozen=True)
class Problem:
    inputs: OptimizerInputs
    blocks: Blocks
    reserved: ReservedLimits
    decided: Sequence[ConstraintBlock] = ()
    """The limits that follow from a choice of names."""
    guess: Floats | None = None
    """The answer to a problem like this one, which saves time and changes no optimum."""

    @classmethod
    def of(
        cls,
        inputs: OptimizerInputs,
        constraints: Sequence[Constraint],
        chosen: Mask,
        fills_with_bills: bool = True,
    ) -> "Problem":
        """The objective picks among the `chosen` assets; only constraints call on the others."""
        stated = [(each, each.block(inputs)) for each in constraints]
        blocks = [
            (each, each.beside(inputs, stated) if isinstance(each, FullyInvested) else block)
            for each, block in stated
        ]
        return cls(inputs, blocks, ReservedLimits.of(inputs, blocks, chosen, fills_with_bills))

    def adding(self, constraint: Constraint, block: ConstraintBlock) -> "Problem":
        return replace(self, blocks=[*self.blocks, (constraint, block)])

    def without(self, is_dropped: Callable[[Constraint], bool]) -> "Problem":
        return replace(self, blocks=[each for each in self.blocks if not is_dropped(each[0])])

    @property
    def constraints(self) -> list[Constraint]:
        return [constraint for constraint, _ in self.blocks]

    @cached_property
    def feasible(self) -> FeasibleSet:
        return self._within(self.reserved.usual)

    @property
    def allows_nothing(self) -> bool:
        """Whether the book could be empty, once there had been time to sell it."""
        lasting = self.without(lambda each: isinstance(each, Turnover))
        return lasting.feasible.violation(np.zeros(len(self.inputs.assets))) <= 0

    def _within(self, reserved: Iterable[ConstraintBlock]) -> FeasibleSet:
        return FeasibleSet.of(
            [*(block for _, block in self.blocks), *self.decided, *reserved], self.inputs.tradable
        )

    def verified(self, weights: Floats) -> Floats:
        """The weights, if they meet every constraint as it was stated. All results pass here."""
        if missed := self.missed(weights):
            raise SolverError(
                f"the solver's answer misses {missed[0]}: loosen any constraint that leaves almost "
                "no room"
            )
        return weights

    def missed(self, weights: Floats) -> list[str]:
        """Each constraint that the weights miss, and by how much."""
        everything, found = np.ones(len(weights), bool), []
        for constraint, block in self.blocks:
            violation = FeasibleSet.of([block], everything).violation(weights)
            if isinstance(block, Selection):
                violation = max(violation, block.violation(weights))
            if not violation <= _MOST_VIOLATION * max(1, np.abs(weights).sum()):
                found.append(f"{constraint} by {violation:.1g}")
        return found

    def solution(self, function: ObjectiveFunction, relaxed: Floats) -> Solution:
        """The answer, from the weights that `minimise` gave for this function."""
        if not (choice := self._open_choice) or is_allowed(choice, relaxed):
            value = function.value(relaxed)
            return Solution(self.verified(relaxed), value, value if choice else None)
        if self.is_empty():
            raise self._conflict()
        guess = relaxed if relaxed.any() else self.inputs.source.equal_weights

        def price(names: Choice) -> Optimum | None:
            try:
                return self.within(names)._solve(function, guess)
            except NoPortfolioError:
                return None

        best, bound = NameSearch(function, self.feasible, choice, price).run()
        if not best:
            raise self._no_names(is_proved=bound == np.inf)
        value = function.value(best.weights)
        return Solution(self.verified(best.weights), value, value - (best.value - bound))

    def within(self, names: Choice) -> "Problem":
        return replace(self, decided=names.blocks())

    def holding(self, weights: Floats) -> "Problem":
        """With the same names as these weights, which leaves only limits that are convex."""
        return self.within(self._open_choice.like(weights)) if self._open_choice else self

    @cached_property
    def _open_choice(self) -> Choice | None:
        if not (selection := Selection.of(block for _, block in self.blocks)):
            return None
        return Choice.open(selection, self._within(self.reserved.widest).box)

    def _no_names(self, is_proved: bool) -> InfeasibleError | SolverError:
        named = [str(each) for each, block in self.blocks if isinstance(block, Selection)]
        others = [str(each) for each, block in self.blocks if not isinstance(block, Selection)]
        limits = f"{' and '.join(named)} beside {', '.join(others) or 'what trades'}"
        if is_proved:
            return InfeasibleError(f"no portfolio meets {limits}: loosen one of them")
        return SolverError(
            f"the search found no portfolio that meets {limits}, though one may exist: loosen one"
        )

    def _solve(self, function: ObjectiveFunction, guess: Floats) -> Optimum:
        try:
            return optimum(function, self.feasible, guess)
        except (NoPortfolioError, SolverError):
            if not (penalty := self.reserved.penalty):
                raise
        price = _PROHIBITIVE * function.size(guess) / np.abs(guess).sum()
        charge = replace(penalty, price=price * penalty.price)
        return optimum(function, self._within([*self.reserved.relaxed, charge]), guess)

    def minimise(self, function: ObjectiveFunction, guess: Floats | None = None) -> Floats:
        """The optimum under the limits that are convex."""
        guess = self.guess if guess is None else guess
        guess = self.inputs.source.equal_weights if guess is None else guess
        try:
            return self._solve(function, guess).weights
        except (NoPortfolioError, UnboundedError, SolverError) as failure:
            if self.is_empty():
                raise self._conflict() from None
            if isinstance(failure, UnboundedError):
                raise UnlimitedError(
                    "the objective improves without end, as some long-short book gains in every "
                    "period: add Bounds, LongOnly or GrossLeverage"
                ) from None
            if isinstance(failure, SolverError):
                raise
            raise SolverError(
                "the constraints leave too little room to solve accurately: loosen the tightest"
            ) from None

    def is_empty(self) -> bool:
        """Whether it is proved that no portfolio meets the constraints."""
        if (choice := self._open_choice) and (
            choice.is_void
            or choice.selection.most_gross(choice.caps) < self.feasible.rows.least_gross - 1e-9
        ):
            return True
        count = len(self.inputs.assets)
        smallest = ObjectiveFunction(
            np.zeros(count), Quadratic.of(np.zeros((0, count)), np.ones(count))
        )
        try:
            self._solve(smallest, self.inputs.source.equal_weights)
        except (NoPortfolioError, SolverError) as failure:
            return isinstance(failure, NoPortfolioError)
        return False

    def _conflict(self) -> InfeasibleError:
        """Name constraints that cannot all hold, though they can if any one is dropped."""
        core = self
        for constraint in reversed(self.constraints):
            if (rest := core.without(partial(is_, constraint))).is_empty():
                core = rest
        *others, last = map(str, core.constraints)
        named = f"{', '.join(others)} and {last} together" if others else last
        with collected_notices():
            hints = "; ".join(
                filter(None, (each.conflict_hint(self.inputs) for each in core.constraints))
            )
        return InfeasibleError(
            f"no portfolio of {counted(int(self.inputs.investable.sum()), 'asset')} meets {named}"
            + (f" ({hints})" if hints else "")
            + f": loosen {'one of them' if others else 'it'}"
        )


class UnlimitedError(OptionError):
    """Nothing limits the size of the best portfolio."""

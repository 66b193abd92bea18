"""A market and its constraints, with errors that say which of them are at fault."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tailfactors.errors import InfeasibleError, OptionError, SolverError, counted
from tailfactors.portfolio.constraints import Constraint
from tailfactors.portfolio.goals import Goal
from tailfactors.portfolio.market import Market
from tailfactors.portfolio.quadratic import Quadratic
from tailfactors.portfolio.region import Piece, Region
from tailfactors.portfolio.solver.search import NoPortfolioError, UnboundedError, minimise
from tailfactors.stats.arrays import Floats


def as_constraints(constraints: Constraint | Iterable[Constraint]) -> tuple[Constraint, ...]:
    listed = tuple(constraints) if isinstance(constraints, Iterable) else (constraints,)
    for each in listed:
        if not isinstance(each, Constraint):
            raise OptionError(
                f"{each!r} is not a constraint: pass objects such as [Budget(1), LongOnly()]"
            )
    return listed


@dataclass(frozen=True)
class Problem:
    market: Market
    pieces: dict[Constraint, Piece]

    @classmethod
    def of(cls, market: Market, constraints: Sequence[Constraint]) -> "Problem":
        return cls(market, {each: each.piece(market) for each in constraints})

    def adding(self, constraint: Constraint, piece: Piece) -> "Problem":
        return Problem(self.market, {**self.pieces, constraint: piece})

    def without(self, dropped: Iterable[Constraint]) -> "Problem":
        if not (gone := set(dropped)):
            return self
        return Problem(self.market, {c: p for c, p in self.pieces.items() if c not in gone})

    @cached_property
    def region(self) -> Region:
        return Region.of(self.pieces.values(), self.market.investable)

    def minimise(self, goal: Goal, guess: Floats | None = None) -> Floats:
        try:
            return minimise(
                goal, self.region, self.market.equal_weights if guess is None else guess
            )
        except (NoPortfolioError, UnboundedError, SolverError) as failure:
            if self._is_empty():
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

    def _is_empty(self) -> bool:
        """Whether it is proved that no portfolio meets the constraints."""
        count = len(self.market.assets)
        smallest = Goal(np.zeros(count), Quadratic.of(np.zeros((0, count)), np.ones(count)))
        try:
            minimise(smallest, self.region, self.market.equal_weights)
        except (NoPortfolioError, SolverError) as failure:
            return isinstance(failure, NoPortfolioError)
        return False

    def _conflict(self) -> InfeasibleError:
        """Name constraints that cannot all hold, though they can if any one is dropped."""
        core = self
        for constraint in reversed(self.pieces):
            if (rest := core.without([constraint]))._is_empty():
                core = rest
        *others, last = map(repr, core.pieces)
        named = f"{', '.join(others)} and {last} together" if others else last
        with warnings.catch_warnings(action="ignore"):
            remarks = "; ".join(filter(None, (each.remark(self.market) for each in core.pieces)))
        return InfeasibleError(
            f"no portfolio of {counted(int(self.market.investable.sum()), 'asset')} meets {named}"
            + (f" ({remarks})" if remarks else "")
            + f": loosen {'one of them' if others else 'it'}"
        )


class UnlimitedError(OptionError):
    """Nothing limits the size of the best portfolio."""

"""Limits on each weight, and on their sum."""

from dataclasses import dataclass, field

import numpy as np

from tailfactors.data.frames import ByAsset
from tailfactors.errors import (
    InfeasibleError,
    counted,
    listing,
    notify,
)
from tailfactors.portfolio.constraints.base import Blocks, Constraint
from tailfactors.portfolio.constraints.limits import (
    Limit,
    one_row,
    require_limits,
    require_number,
    sums_of_limits,
)
from tailfactors.portfolio.inputs.optimizer_inputs import OptimizerInputs
from tailfactors.portfolio.inputs.tables import is_table, labelled
from tailfactors.portfolio.mandates.benchmark import benchmark_weights, holds_cash
from tailfactors.portfolio.solver.feasible_set import (
    Box,
    ConstraintBlock,
    Ellipsoid,
    L1Distance,
)


@dataclass(frozen=True, eq=False, repr=False)
class Budget(Constraint):
    """Σw = total, or total ≤ Σw ≤ most.

    Args:
        total: a fraction of capital.
        most: the top of a range.

    Examples:
        >>> limits = [tail.Budget(0.9)]
        >>> weights = tail.optimize(model, tail.MinVariance(), limits)
        >>> float(round(weights.sum(), 4))
        0.9
    """

    total: float = 1.0
    most: float | None = None

    def __post_init__(self) -> None:
        require_number("Budget", self.total)
        if self.most is not None:
            require_number("the top of a Budget", self.most, self.total)

    @property
    def top(self) -> float:
        return self.total if self.most is None else self.most

    def block(self, inputs: OptimizerInputs) -> ConstraintBlock:
        return one_row(np.ones(len(inputs.assets)), self.total, self.top)


@dataclass(frozen=True, eq=False, repr=False)
class FullyInvested(Budget):
    """The budget where none is stated. It leaves room for as much cash as a benchmark holds."""

    def beside(self, inputs: OptimizerInputs, blocks: Blocks) -> ConstraintBlock:
        # The centre of a tracking limit is its benchmark.
        nets = [block.centre.sum() for _, block in blocks if isinstance(block, Ellipsoid)]
        least = min([self.total, *(net for net in nets if holds_cash(net, self.total))])
        return Budget(least, self.top).block(inputs)

    def __repr__(self) -> str:
        return repr(Budget(self.total, self.most))


@dataclass(frozen=True, eq=False, repr=False)
class Bounds(Constraint):
    """lower ≤ w ≤ upper. A side is one number, or numbers for the assets that are named.

    Args:
        lower: the floor, or None.
        upper: the cap, or None.
        benchmark: with these weights, the limits are on the difference from them.

    Examples:
        >>> limits = [tail.Bounds({"S000": 0.2}, 0.2)]
        >>> weights = tail.optimize(model, tail.MinVariance(), limits)
        >>> float(weights["S000"])
        0.2
    """

    lower: Limit = None
    upper: Limit = None
    benchmark: ByAsset | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        require_limits("Bounds", self.lower, self.upper)

    def block(self, inputs: OptimizerInputs) -> Box:
        sides = []
        for limit, sign in ((self.lower, -1), (self.upper, 1)):
            if not is_table(limit):
                side = np.full(len(inputs.assets), sign * np.inf if limit is None else limit, float)
                if len(ended := inputs.assets[(sign * side < 0) & ~inputs.tradable]):
                    notify(f"{self!r} is for the assets that trade, so not {listing(ended)}.")
                side[~inputs.tradable] = 0
            else:
                side = inputs.by_asset(limit, "Bounds", sign * np.inf)
                named = labelled(limit, "Bounds")
                asked = named.index[sign * named < 0]
                if len(unmet := asked[inputs.assets[inputs.tradable].get_indexer(asked) < 0]):
                    raise InfeasibleError(
                        f"Bounds ask for a position in {listing(unmet)}, with no recent price to "
                        "trade at: add its returns, or drop that limit"
                    )
            sides.append(side)
        if self.benchmark is None:
            return Box(*sides)
        centre = benchmark_weights(self.benchmark, inputs) * inputs.tradable
        return Box(*(side + centre for side in sides))

    def conflict_hint(self, inputs: OptimizerInputs) -> str:
        box = self.block(inputs)
        if len(crossed := inputs.assets[box.lower > box.upper]):
            return f"the floor of {listing(crossed)} is above its cap"
        held = inputs.investable | (box.lower > 0) | (box.upper < 0)
        return sums_of_limits(
            Box(box.lower[held], box.upper[held]), counted(int(held.sum()), "asset")
        )


@dataclass(frozen=True, eq=False, repr=False)
class LongOnly(Constraint):
    """w ≥ 0.

    Examples:
        >>> limits = [tail.LongOnly()]
        >>> weights = tail.optimize(model, tail.MinVariance(), limits)
        >>> float(weights.min())
        0.0
    """

    def block(self, inputs: OptimizerInputs) -> ConstraintBlock:
        return Bounds(0).block(inputs)


@dataclass(frozen=True, eq=False, repr=False)
class GrossLeverage(Constraint):
    """Σ|w| ≤ limit: 1.6 for a 130/30 book.

    Args:
        limit: a multiple of capital.

    Examples:
        >>> limits = [tail.GrossLeverage(1.6)]
        >>> weights = tail.optimize(model, tail.MinVariance(), limits)
        >>> float(round(weights.abs().sum(), 4))
        1.6
    """

    limit: float

    def __post_init__(self) -> None:
        require_number("GrossLeverage", self.limit, 0)

    def block(self, inputs: OptimizerInputs) -> ConstraintBlock:
        return L1Distance(np.zeros(len(inputs.assets)), self.limit)

"""How much may be held of the assets that an objective does not choose by itself.

They are those that a model leaves out, and for objectives that seek a return the cash-like ones
too, which would otherwise be borrowed or levered. Each may lie anywhere between zero and the
weights that the constraints name for it: a floor, a benchmark's weight, or what is held.
"""

from dataclasses import dataclass

import numpy as np

from tailfactors.arrays import Floats, Mask
from tailfactors.portfolio.constraints.base import Blocks, LinearConstraint
from tailfactors.portfolio.constraints.exposures import GroupLimits
from tailfactors.portfolio.constraints.limits import one_row
from tailfactors.portfolio.constraints.linear import LinearLimits
from tailfactors.portfolio.constraints.weights import Budget
from tailfactors.portfolio.inputs.optimizer_inputs import OptimizerInputs
from tailfactors.portfolio.solver.feasible_set import (
    Box,
    ConstraintBlock,
    Ellipsoid,
    L1Distance,
    LinearRows,
)


@dataclass(frozen=True)
class ReservedLimits:
    usual: tuple[ConstraintBlock, ...]
    relaxed: tuple[ConstraintBlock, ...] = ()
    """Wider, where a group's or a user's limit may need more of them than that."""
    penalty: L1Distance | None = None
    """How far the weights go beyond the usual limits, at a price of 1."""

    @property
    def widest(self) -> tuple[ConstraintBlock, ...]:
        return self.relaxed or self.usual

    @classmethod
    def of(
        cls, inputs: OptimizerInputs, blocks: Blocks, chosen: Mask, fills_with_bills: bool
    ) -> "ReservedLimits":
        if not (reserved := inputs.tradable & ~chosen).any():
            return cls(())
        named: list[Floats] = [np.zeros(len(reserved))]
        for _, block in blocks:
            if isinstance(block, Box):
                named.append(np.clip(0, block.lower, block.upper))
            elif isinstance(block, L1Distance | Ellipsoid):
                named.append(block.centre)
        lower, upper = np.min(named, axis=0), np.max(named, axis=0)
        more, less, budget = np.zeros_like(reserved), np.zeros_like(reserved), 0.0
        for constraint, block in blocks:
            if isinstance(constraint, Budget) and isinstance(block, LinearRows):
                budget = max(budget, block.lower[0])
            elif isinstance(
                constraint, GroupLimits | LinearLimits | LinearConstraint
            ) and isinstance(block, LinearRows):
                # Rows of the form a·w ≥ something above zero.
                floors = np.vstack([block.matrix[block.lower > 0], -block.matrix[block.upper < 0]])
                more |= (floors > 0).any(axis=0) & reserved
                less |= (floors < 0).any(axis=0) & reserved
        totals: list[ConstraintBlock] = []
        # Capital that must be invested, and that the objective has no use for, may sit in bills.
        if budget and fills_with_bills and (bills := reserved & inputs.investable).any():
            most = max(budget, upper[bills].sum())
            totals.append(one_row(bills * 1.0, -np.inf, most))
            upper[bills], more[bills] = most, False
        lower[~reserved], upper[~reserved] = -np.inf, np.inf
        if not (more | less).any():
            return cls((Box(lower, upper), *totals))
        wider = Box(np.where(less, -np.inf, lower), np.where(more, np.inf, upper))
        penalty = L1Distance(np.select([more, less], [upper, lower]), price=(more | less) * 1.0)
        return cls((Box(lower, upper), *totals), (wider, *totals), penalty)

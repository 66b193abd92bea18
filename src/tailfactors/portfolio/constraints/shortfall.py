"""A limit on the tail."""

from dataclasses import dataclass

import numpy as np

from tailfactors.errors import OptionError, require_between
from tailfactors.portfolio.constraints.base import Constraint
from tailfactors.portfolio.inputs.optimizer_inputs import OptimizerInputs
from tailfactors.portfolio.solver.feasible_set import ShortfallCeiling
from tailfactors.stats.tails import require_level

_ONE_PERIOD = "give one period's loss as a fraction; 0.02 is 2%"


@dataclass(frozen=True, eq=False, repr=False)
class ShortfallLimit(Constraint):
    """One period's mean loss in the worst 1 − `level` of scenarios is at most `limit`.

    Args:
        limit: a fraction of capital.
        level: the confidence.

    Examples:
        >>> limits = [tail.LongOnly(), tail.ShortfallLimit(0.05)]
        >>> weights = tail.optimize(model, tail.MaxReturn(), limits)
        >>> float(round(weights.sum(), 4))
        1.0
    """

    limit: float
    level: float = 0.95

    def __post_init__(self) -> None:
        require_between("ShortfallLimit", self.limit, 0, np.inf, _ONE_PERIOD)
        require_level(self.level)

    def block(self, inputs: OptimizerInputs) -> ShortfallCeiling:
        if self.limit >= 1 and not inputs.source.in_own_units:
            raise OptionError(f"{self} allows a loss of {self.limit:.0%}: {_ONE_PERIOD}")
        return ShortfallCeiling(inputs.shortfall(self.level, 1 / self.limit))

    def conflict_hint(self, inputs: OptimizerInputs) -> str:
        equal = inputs.shortfall(self.level).value(inputs.source.equal_weights)
        return f"equal weights have a shortfall of {equal:.3g}"

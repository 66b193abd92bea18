"""Limits on risk and on expected return."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats
from tailfactors.data.frames import ByAsset
from tailfactors.errors import (
    require_between,
)
from tailfactors.portfolio.constraints.base import Constraint
from tailfactors.portfolio.constraints.limits import (
    ANNUAL_FRACTION,
    one_row,
    require_fraction,
    require_number,
)
from tailfactors.portfolio.inputs.optimizer_inputs import OptimizerInputs
from tailfactors.portfolio.mandates.benchmark import benchmark_weights, holds_cash, less_fixed
from tailfactors.portfolio.solver.feasible_set import (
    ConstraintBlock,
    Ellipsoid,
)


@dataclass(frozen=True, eq=False, repr=False)
class TargetVolatility(Constraint):
    """√(wᵀΣw) ≤ volatility, by the forecast. Kelly, FatTailed and Hybrid also size up to it.

    Args:
        volatility: annual.

    Examples:
        >>> limits = [tail.LongOnly(), tail.TargetVolatility(0.07)]
        >>> weights = tail.optimize(model, tail.Kelly(), limits)
        >>> float(np.sqrt(252 * weights @ model.covariance() @ weights).round(3))
        0.07
    """

    uses_covariance = True
    volatility: float

    def __post_init__(self) -> None:
        require_between("TargetVolatility", self.volatility, 0, np.inf, ANNUAL_FRACTION)

    def block(self, inputs: OptimizerInputs) -> Ellipsoid:
        require_fraction("a volatility", self.volatility, inputs)
        return Ellipsoid(
            inputs.limited_variance.scaled(self.volatility**-2), np.zeros(len(inputs.assets))
        )

    def conflict_hint(self, inputs: OptimizerInputs) -> str:
        if inputs.stated_covariance is not None or not inputs.source.has_lead_lag:
            return ""
        return "these returns lead and lag, so a year's volatility is more than one period implies"


@dataclass(frozen=True, eq=False, repr=False)
class TargetReturn(Constraint):
    """r + (μ − r)·w ≥ least, where cash earns r. It is before costs.

    Args:
        least: annual.

    Examples:
        >>> limits = [tail.TargetReturn(0.5)]
        >>> weights = tail.optimize(model, tail.MinVariance(), limits)
        >>> float(round(252 * model.means @ weights, 3))
        0.5
    """

    uses_means = True
    least: float

    def __post_init__(self) -> None:
        require_number("TargetReturn", self.least)

    def block(self, inputs: OptimizerInputs) -> ConstraintBlock:
        require_fraction("TargetReturn", self.least, inputs)
        return one_row(inputs.excess_means, self.least - inputs.cash_rate, np.inf)

    def conflict_hint(self, inputs: OptimizerInputs) -> str:
        return f"the best asset is expected to earn {inputs.means[inputs.investable].max():.1%}"


@dataclass(frozen=True, eq=False, repr=False)
class TrackingError(Constraint):
    """√((w − b)ᵀΣ(w − b)) ≤ limit. The `benchmark` b is by default equal risky weights.

    Args:
        limit: annual.
        benchmark: weights by asset.
        fixed: holdings beside the portfolio that cannot be traded. A walk-forward fills them in.

    Examples:
        >>> held = pd.Series(1 / 40, model.assets)
        >>> limits = [tail.TrackingError(0.02, held)]
        >>> weights = tail.optimize(model, tail.MinVariance(), limits)
        >>> active = weights - held
        >>> float(np.sqrt(252 * active @ model.covariance() @ active).round(3))
        0.02
    """

    uses_covariance = True
    limit: float
    benchmark: ByAsset | None = None
    fixed: pd.Series | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        require_between("TrackingError", self.limit, 0, np.inf, ANNUAL_FRACTION)

    def block(self, inputs: OptimizerInputs) -> ConstraintBlock:
        require_fraction("TrackingError", self.limit, inputs, most=1)
        return Ellipsoid(inputs.limited_variance.scaled(self.limit**-2), self._centre(inputs))

    def _centre(self, inputs: OptimizerInputs) -> Floats:
        if self.benchmark is None:
            return inputs.source.equal_weights * (1 if self.fixed is None else 1 - self.fixed.sum())
        if self.fixed is None:
            return benchmark_weights(self.benchmark, inputs)
        return benchmark_weights(less_fixed(self.benchmark, self.fixed), inputs)

    def conflict_hint(self, inputs: OptimizerInputs) -> str:
        if not holds_cash(net := self._centre(inputs).sum()):
            return ""
        return f"the benchmark is {1 - net:.0%} cash, for which Budget({net:.2g}, 1) leaves room"

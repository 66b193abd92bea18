"""Follow a benchmark, given by its weights or by its returns."""

from dataclasses import dataclass, field

import pandas as pd

from tailfactors.arrays import Floats, Mask
from tailfactors.data.frames import ByAsset, Table, as_returns
from tailfactors.errors import DataError, OptionError, counted, notify
from tailfactors.portfolio.constraints.weights import Budget, FullyInvested
from tailfactors.portfolio.inputs.optimizer_inputs import OptimizerInputs
from tailfactors.portfolio.mandates.benchmark import benchmark_weights, holds_cash
from tailfactors.portfolio.objectives.base import Invested
from tailfactors.portfolio.solver.objective_function import ObjectiveFunction
from tailfactors.portfolio.solver.quadratic import Quadratic

_FEWEST_PERIODS = 20
# Two calendars that share less than this of their dates have periods of different lengths.
_LEAST_SHARED = 0.8


@dataclass(frozen=True, eq=False, repr=False)
class MinTrackingError(Invested):
    """Minimise the variance of the portfolio's return less a benchmark's.

    For `benchmark` weights b, by default equal, that is (w − b)ᵀΣ(w − b). For a series of simple
    `returns`, it is the sample variance over the dates that it shares with the assets.

    Args:
        benchmark: weights by asset.
        returns: a dated series, to follow instead.

    Examples:
        >>> weights = tail.optimize(model, tail.MinTrackingError(returns=returns["S007"]))
        >>> weights.idxmax()
        'S007'
    """

    name = "min-tracking-error"
    uses_means = uses_factors = False
    benchmark: ByAsset | None = None
    returns: Table | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if self.benchmark is not None and self.returns is not None:
            raise OptionError("MinTrackingError follows a benchmark's weights or returns: give one")
        if isinstance(getattr(self.benchmark, "index", None), pd.DatetimeIndex):
            raise OptionError("a benchmark is weights by asset: pass a dated series as returns=")

    def __repr__(self) -> str:
        return f"MinTrackingError({'' if self.benchmark is self.returns else '…'})"

    def function(self, inputs: OptimizerInputs) -> ObjectiveFunction:
        if self.returns is None:
            return ObjectiveFunction.distance(inputs.variance, self._weights(inputs))
        if inputs.stated_covariance is not None:
            raise OptionError("a series of returns is tracked on history: leave covariance out")
        assets, target = _shared_periods(inputs, self.returns)
        scale = inputs.periods_per_year / (len(target) - 1)
        form = Quadratic.of(assets).scaled(scale)
        return ObjectiveFunction(
            -2 * scale * target @ assets, form, constant=float(scale * target @ target)
        )

    def chooses(self, inputs: OptimizerInputs) -> Mask:
        return inputs.investable | (inputs.tradable & (self._weights(inputs) != 0))

    def default_budget(self, inputs: OptimizerInputs) -> Budget:
        """With room for the benchmark's cash."""
        net = float(self._weights(inputs).sum())
        return FullyInvested(net, 1) if holds_cash(net) else FullyInvested()

    def sample(self, inputs: OptimizerInputs) -> Floats | None:
        return None if self.returns is None else inputs.scenarios

    def per_period(self, value: float, inputs: OptimizerInputs) -> float:
        return max(value, 0) / inputs.periods_per_year

    def _weights(self, inputs: OptimizerInputs) -> Floats:
        if self.benchmark is None:
            return inputs.source.equal_weights
        return benchmark_weights(self.benchmark, inputs)


def _shared_periods(inputs: OptimizerInputs, returns: Table) -> tuple[Floats, Floats]:
    """The assets' returns and the series', each centred, where both are known."""
    table = as_returns(returns, in_own_units=inputs.source.in_own_units)
    if table.shape[1] != 1:
        raise DataError(f"the returns to track are {table.shape[1]} series: choose a column")
    history, series = inputs.source.history(), table.iloc[:, 0].dropna()
    dates = history.index[history.index.isin(series.index)]
    if len(dates) < _FEWEST_PERIODS:
        raise DataError(
            f"the returns to track share {counted(len(dates), 'date')} with the assets: give at "
            f"least {_FEWEST_PERIODS}, labelled alike"
        )
    spans = (len(each.loc[dates[0] : dates[-1]]) for each in (history, series))
    if len(dates) < _LEAST_SHARED * max(spans):
        raise DataError(
            "the returns to track are not of the assets' frequency: compound the more frequent "
            "to the other's dates"
        )
    if len(dates) < len(history):
        notify(f"The returns to track cover {len(dates):,} of the {len(history):,} periods.")
    assets, target = history.loc[dates].to_numpy(), series.loc[dates].to_numpy()
    return assets - assets.mean(axis=0), target - target.mean()

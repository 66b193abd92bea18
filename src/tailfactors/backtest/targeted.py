"""The strategies that aim at a volatility: the closed forms, and equal weight as their baseline."""

from dataclasses import dataclass
from typing import get_args

import numpy as np
import pandas as pd

from tailfactors.errors import OptionError, require_between, require_choice, require_flag
from tailfactors.factors.model import FactorModel
from tailfactors.portfolio.beliefs.means import HISTORY, PRIOR, is_named
from tailfactors.portfolio.beliefs.views import ExpectedReturns
from tailfactors.portfolio.closed_forms.forms import FORMS
from tailfactors.portfolio.closed_forms.signal import Signal
from tailfactors.portfolio.constraints.limits import ANNUAL_FRACTION
from tailfactors.portfolio.defaults import usual_leverage, usual_sizing
from tailfactors.portfolio.inputs.optimizer_inputs import OptimizerInputs
from tailfactors.portfolio.inputs.sources import FittedModel
from tailfactors.portfolio.sizing import scale_to, within_leverage
from tailfactors.risk.volatility import Sizing, annual_volatility

TARGETED_EQUAL_WEIGHT = "targeted-equal-weight"
TARGETED = (*FORMS, TARGETED_EQUAL_WEIGHT)
SIZING_OPTIONS = frozenset({"volatility", "sizing", "resize", "max_leverage"})
# The key in a decision's `attrs` of the annual volatility that it is kept to until the next.
RESIZE_TO = "resize_to"


@dataclass(frozen=True, eq=False)
class TargetedRule:
    """Its options are those of `strategy`, where None is the default."""

    name: str
    volatility: float = 0.10
    expected_returns: ExpectedReturns = PRIOR
    sizing: Sizing | None = None
    resize: bool | None = None
    max_leverage: float | None = None
    track: bool | None = None
    carry: float | None = None

    def __post_init__(self) -> None:
        require_between("volatility", self.volatility, 0, 2, ANNUAL_FRACTION)
        require_choice("sizing", self.measure, get_args(Sizing))
        if self.resize is not None:
            require_flag("resize", self.resize)
        if self.max_leverage not in (None, np.inf):
            require_between("max_leverage", self.max_leverage or 0, 0, np.inf)
        if self.carry and not self.is_tracked:
            raise OptionError("independent refits carry nothing over: drop carry, or track=False")
        if not 0 <= self.kept < 1:
            raise OptionError(f"carry must be at least 0 and below 1, not {self.carry}")

    @property
    def measure(self) -> Sizing:
        return usual_sizing(self.expected_returns) if self.sizing is None else self.sizing

    @property
    def is_tracked(self) -> bool:
        """Past means are noisy enough to be worth averaging over refits."""
        if self.track is None:
            return self.carry is not None or is_named(self.expected_returns, HISTORY)
        return self.track

    @property
    def needs_rotation(self) -> bool:
        """On the prior, these see only the space that the factors span."""
        sees_space = self.name in ("kelly", "fat-tailed", "combined", TARGETED_EQUAL_WEIGHT)
        return self.is_tracked or not (sees_space and is_named(self.expected_returns, PRIOR))

    @property
    def kept(self) -> float:
        return 0.5 if self.carry is None else self.carry

    def decide(
        self, source: FittedModel, rate: float, last: pd.Series | None
    ) -> tuple[pd.Series, pd.Series | None]:
        """The weights, and what to pass as `last` the next time."""
        model = source.model
        inputs = OptimizerInputs.of(
            source,
            expected_returns=self.expected_returns,
            risk_free=rate,
            allows_unknown_assets=True,
        )
        if self.name == TARGETED_EQUAL_WEIGHT:
            direction = pd.Series(inputs.risky * 1.0, model.assets)
        else:
            direction = FORMS[self.name].weights(Signal(inputs))
        if not self.is_tracked:
            return self._sized(inputs, model, direction), None
        direction = scale_to(model, direction, self.volatility)
        if last is not None:
            # wₜ = (1 − carry) × this model's weights + carry × wₜ₋₁, at the long-run volatility.
            before = last.reindex(model.assets, fill_value=0) * model.investable
            mixed = (1 - self.kept) * direction + self.kept * before
            direction = scale_to(model, mixed, self.volatility)
        return self._sized(inputs, model, direction), direction

    def _sized(
        self, inputs: OptimizerInputs, model: FactorModel, direction: pd.Series
    ) -> pd.Series:
        free = scale_to(model, direction, self.volatility, self.measure)
        weights = within_leverage(model, free, self.max_leverage or usual_leverage(inputs))
        reached = self.volatility
        if weights is not free:
            reached = annual_volatility(model, weights, self.measure)
        weights.attrs = {"predicted_volatility": reached}
        is_usual = self.measure == "forecast" and not is_named(self.expected_returns, HISTORY)
        if is_usual if self.resize is None else self.resize:
            weights.attrs[RESIZE_TO] = self.volatility
        return weights

"""Objectives on a portfolio's moments and its tail."""

from dataclasses import dataclass

import numpy as np

from tailfactors.arrays import Floats
from tailfactors.errors import require_between
from tailfactors.portfolio.inputs.optimizer_inputs import OptimizerInputs
from tailfactors.portfolio.objectives.base import Invested, MinRisk
from tailfactors.portfolio.solver.objective_function import (
    ObjectiveFunction,
    Quartic,
    RootFourthMoment,
)
from tailfactors.stats.tails import require_level


@dataclass(frozen=True)
class MinVariance(MinRisk):
    """Minimise wᵀΣw.

    Examples:
        >>> limits = [tail.LongOnly()]
        >>> weights = tail.optimize(model, tail.MinVariance(), limits)
        >>> float(round(weights.sum(), 4))
        1.0
    """

    name = "min-variance"
    uses_covariance = True

    def function(self, inputs: OptimizerInputs) -> ObjectiveFunction:
        return ObjectiveFunction(np.zeros(len(inputs.assets)), inputs.variance)

    def sample(self, inputs: OptimizerInputs) -> Floats | None:
        return inputs.covariance_sample


@dataclass(frozen=True)
class MinFourthMoment(MinRisk):
    """Minimise m₄ = mean (r·w)⁴ over the centred scenarios r.

    Examples:
        >>> limits = [tail.LongOnly()]
        >>> weights = tail.optimize(model, tail.MinFourthMoment(), limits)
        >>> float(round(weights.sum(), 4))
        1.0
    """

    name = "min-fourth-moment"

    def function(self, inputs: OptimizerInputs) -> ObjectiveFunction:
        # √(m₄/3) has the same optimum, and for normal returns is the variance.
        scale = inputs.periods_per_year / np.sqrt(3 * len(inputs.scenarios))
        return ObjectiveFunction(
            np.zeros(len(inputs.assets)), smooth=RootFourthMoment(inputs.scenarios, scale)
        )

    def per_period(self, value: float, inputs: OptimizerInputs) -> float:
        return 3 * (max(value, 0) / inputs.periods_per_year) ** 2


@dataclass(frozen=True)
class MinExpectedShortfall(MinRisk):
    """Minimise ES = min over t of t + mean max(−r·w − t, 0) / (1 − level), over the scenarios r.

    A model's scenarios have a mean of zero, as its risk forecasts do. Plain returns are taken as
    they were, so there a high past mean lowers an asset's losses. `expected_returns` changes
    neither: to ask for a return, add a TargetReturn.

    Args:
        level: the confidence, such as 0.975.

    Examples:
        >>> limits = [tail.LongOnly()]
        >>> weights = tail.optimize(model, tail.MinExpectedShortfall(0.975), limits)
        >>> float(round(weights.sum(), 4))
        1.0
    """

    name = "min-es"
    level: float = 0.95

    def __post_init__(self) -> None:
        require_level(self.level)

    def function(self, inputs: OptimizerInputs) -> ObjectiveFunction:
        shortfall = inputs.shortfall(self.level, np.sqrt(inputs.periods_per_year))
        return ObjectiveFunction(np.zeros(len(inputs.assets)), shortfall=shortfall)

    def per_period(self, value: float, inputs: OptimizerInputs) -> float:
        return value / np.sqrt(inputs.periods_per_year)


@dataclass(frozen=True)
class MeanVarianceSkewnessKurtosis(Invested):
    """Maximise mean − γ/2·m₂ + skewness·m₃ − kurtosis·m₄, on one period's central moments.

    γ is `risk_aversion`. The other two default to power utility's, which make the problem convex.

    Args:
        risk_aversion: γ.
        skewness: the weight on m₃; γ(γ + 1)/6 by default.
        kurtosis: the weight on m₄; γ(γ + 1)(γ + 2)/24 by default.

    Examples:
        >>> limits = [tail.LongOnly()]
        >>> weights = tail.optimize(model, tail.MeanVarianceSkewnessKurtosis(), limits)
        >>> float(round(weights.sum(), 4))
        1.0
    """

    name = "mvsk"
    prefers_prior = True
    uses_covariance = False
    risk_aversion: float = 5.0
    skewness: float | None = None
    kurtosis: float | None = None

    def __post_init__(self) -> None:
        require_between("risk_aversion", self.risk_aversion, 0, np.inf)
        for name in ("skewness", "kurtosis"):
            if (value := getattr(self, name)) is not None and value != 0:
                require_between(name, value, 0, np.inf)

    @property
    def preferences(self) -> tuple[float, float, float]:
        aversion = self.risk_aversion
        third = aversion * (aversion + 1) / 6
        return (
            aversion / 2,
            third if self.skewness is None else self.skewness,
            third * (aversion + 2) / 4 if self.kurtosis is None else self.kurtosis,
        )

    @property
    def is_convex(self) -> bool:
        second, third, fourth = self.preferences
        return 3 * third**2 <= 8 * second * fourth

    def function(self, inputs: OptimizerInputs) -> ObjectiveFunction:
        scale = inputs.periods_per_year / len(inputs.scenarios)
        second, third, fourth = (scale * each for each in self.preferences)
        moments = Quartic(inputs.scenarios, second, -third, fourth, second / 10)
        return ObjectiveFunction(-inputs.excess_means, smooth=moments)

    def per_period(self, value: float, inputs: OptimizerInputs) -> float:
        return -value / inputs.periods_per_year

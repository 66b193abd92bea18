"""The closed forms' own objectives, which are sized by a volatility and need no budget."""

from dataclasses import dataclass

import numpy as np

from tailfactors.errors import OptionError, require_between
from tailfactors.portfolio.inputs.optimizer_inputs import OptimizerInputs
from tailfactors.portfolio.inputs.sources import FittedModel
from tailfactors.portfolio.objectives.base import Objective
from tailfactors.portfolio.objectives.families import ObjectiveFamily, factor_family, full_kelly

DEFAULT_VOLATILITY = 0.10


@dataclass(frozen=True)
class Sized(Objective):
    """A closed form's own objective, as averse to risk as gives that form this `volatility`.

    That is the forecast volatility or, on past means, the long-run one, as in the closed forms. By
    default it is 10%, or whatever reaches a TargetVolatility.
    """

    prefers_prior = True
    volatility: float | None = None

    def __post_init__(self) -> None:
        if self.volatility is not None:
            require_between("volatility", self.volatility, 0, np.inf)

    def family(self, inputs: OptimizerInputs, volatility: float) -> ObjectiveFamily:
        name = type(self).__name__
        if not isinstance(inputs.source, FittedModel):
            inputs.source.factor_model(name)
        if inputs.stated_covariance is not None:
            raise OptionError(f"{name} takes its risk from the factors: leave covariance out")
        return factor_family(inputs, self.name, volatility)


@dataclass(frozen=True)
class Kelly(Sized):
    """Maximise μ·w − λ·wᵀΣw.

    Args:
        volatility: annual; what the portfolio would have with no constraints. 10% by default.

    Examples:
        >>> weights = tail.optimize(model, tail.Kelly())
        >>> bool(np.allclose(weights, tail.kelly(model), atol=1e-5))
        True
    """

    name = "kelly"

    def family(self, inputs: OptimizerInputs, volatility: float) -> ObjectiveFamily:
        if isinstance(inputs.source, FittedModel) and inputs.stated_covariance is None:
            return super().family(inputs, volatility)
        return full_kelly(inputs, volatility)


@dataclass(frozen=True)
class FatTailed(Sized):
    """Maximise μ·w − ν·Σ κ·x⁴ − the residuals' risk, for the exposures x to the factors.

    On the prior or views, the sum gives way to the fourth moment of those exposures' own history.
    The residuals are charged for their variance and, where they are expected to earn, their tails.

    Args:
        volatility: annual; what the portfolio would have with no constraints. 10% by default.

    Examples:
        >>> weights = tail.optimize(model, tail.FatTailed())
        >>> bool(np.allclose(weights, tail.fat_tailed(model), atol=1e-5))
        True
    """

    name = "fat-tailed"


@dataclass(frozen=True)
class Hybrid(Sized):
    """Minimise (w − h)ᵀΣ(w − h), where h = `hybrid(model)` has equal risk in each factor.

    Args:
        volatility: annual; what the portfolio would have with no constraints. 10% by default.

    Examples:
        >>> weights = tail.optimize(model, tail.Hybrid())
        >>> bool(np.allclose(weights, tail.hybrid(model), atol=1e-5))
        True
    """

    name = "hybrid"

"""How a portfolio is sized and capped where the user has not said."""

import numpy as np
import pandas as pd

from tailfactors.portfolio.beliefs.means import HISTORY, is_named
from tailfactors.portfolio.inputs.optimizer_inputs import OptimizerInputs
from tailfactors.risk.volatility import Sizing

MAX_LEVERAGE = 4.0


def usual_sizing(expected_returns: object) -> Sizing:
    return "long-run" if is_named(expected_returns, HISTORY) else "forecast"


def uses_prior(inputs: OptimizerInputs) -> bool:
    """It has a say unless the user states every asset's return, or asks for past means."""
    beliefs = inputs.expected_returns
    if isinstance(beliefs, pd.Series):
        return not inputs.assets[inputs.risky].isin(beliefs.index).all()
    return not is_named(beliefs, HISTORY)


def usual_leverage(inputs: OptimizerInputs) -> float:
    return MAX_LEVERAGE if uses_prior(inputs) and not inputs.source.in_own_units else np.inf

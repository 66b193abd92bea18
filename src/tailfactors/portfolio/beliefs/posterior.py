"""The expected returns that a portfolio is built on, for the user to see."""

import pandas as pd

from tailfactors.data.frames import Table
from tailfactors.data.rates.cash import RiskFree
from tailfactors.factors.risk_model import RiskModel
from tailfactors.portfolio.beliefs.means import PRIOR
from tailfactors.portfolio.beliefs.views import ExpectedReturns
from tailfactors.portfolio.inputs.optimizer_inputs import OptimizerInputs


def posterior_returns(
    source: RiskModel | Table, views: ExpectedReturns = PRIOR, *, risk_free: RiskFree = 0.0
) -> pd.Series:
    """What each asset is expected to earn, on the prior or once views have moved it.

    Args:
        source: any risk model, or plain returns.
        views: anything that `optimize` takes as `expected_returns`.
        risk_free: an annual rate, a dated series of them, or the name of a bill's column.

    Returns:
        Annual returns by asset, with the latest rate on cash included.

    Examples:
        >>> tail.posterior_returns(model, tail.View("S001", -0.05)).round(4)["S001"].item()
        -0.05
    """
    inputs = OptimizerInputs.of(source, expected_returns=views, risk_free=risk_free)
    return pd.Series(inputs.means, inputs.assets, name="expected_return")

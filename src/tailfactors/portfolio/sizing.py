"""Scale a portfolio to a volatility."""

import numpy as np
import pandas as pd

from tailfactors.data.frames import ByAsset, as_series
from tailfactors.errors import DataError, require_between
from tailfactors.factors.risk_model import RiskModel, require_risk_model
from tailfactors.parallel.blas import threads_for
from tailfactors.portfolio.constraints.limits import ANNUAL_FRACTION
from tailfactors.portfolio.solver.feasible_set import FeasibleSet, L1Distance
from tailfactors.portfolio.solver.objective_function import ObjectiveFunction
from tailfactors.portfolio.solver.quadratic import Quadratic
from tailfactors.portfolio.solver.working_set import minimise
from tailfactors.risk.volatility import Sizing, annual_volatility


def scale_to(
    model: RiskModel, weights: ByAsset, volatility: float, sizing: Sizing = "long-run"
) -> pd.Series:
    """The same portfolio, levered to an annual volatility: "long-run", or today's "forecast".

    Args:
        model: any risk model.
        weights: by asset.
        volatility: annual.
        sizing: "long-run", over the model's history, or today's "forecast".

    Returns:
        A weight for every asset.

    Examples:
        >>> weights = tail.scale_to(model, {"S000": 1, "S001": -1}, 0.05, "forecast")
        >>> round(tail.forecast_risk(model, weights).volatility * 252**0.5, 2)
        0.05
    """
    require_risk_model(model)
    most = 2 if model.compounds else np.inf
    require_between("volatility", volatility, 0, most, ANNUAL_FRACTION)
    book = as_series(weights, model.assets, "weights").reindex(model.assets, fill_value=0.0)
    if not (current := annual_volatility(model, book, sizing)) > 0:
        raise DataError("the weights carry no risk, so they cannot be scaled: hold a risky asset")
    return book * (volatility / current)


def within_leverage(model: RiskModel, weights: pd.Series, most: float) -> pd.Series:
    """The book of these assets that tracks `weights` best, with a gross exposure of `most`.

    Scaling down would lose risk in proportion. This drops the hedges and the calm assets, which
    take much capital for little risk. Its forecast volatility is never above that of `weights`.
    """
    target = weights.to_numpy()
    if (gross := np.abs(target).sum()) <= most:
        return weights
    forecast = model.next_period().covariance
    variance = Quadratic.of(forecast.root, forecast.diagonal)
    variance = variance.scaled(1 / variance.value(target))
    allowed = FeasibleSet.of([L1Distance(np.zeros(len(target)), most)], target != 0)
    with threads_for():
        function = ObjectiveFunction(-2 * variance.times(target), variance)
        nearest = pd.Series(minimise(function, allowed, target * most / gross), weights.index)
    before, after = (annual_volatility(model, book, "forecast") for book in (weights, nearest))
    return nearest * min(1, before / after, most / nearest.abs().sum())

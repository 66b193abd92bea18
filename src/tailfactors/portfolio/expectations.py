"""What a portfolio is expected to earn: the model's own means, or the user's."""

from typing import Protocol

import numpy as np
import pandas as pd

from tailfactors.data.frames import ByAsset, as_series
from tailfactors.errors import DataError, OptionError, listing, require_between
from tailfactors.factors.model import FactorModel
from tailfactors.factors.settings import Settings
from tailfactors.stats.arrays import Floats


class Universe(Protocol):
    """What a model and a table of plain returns have in common."""

    @property
    def assets(self) -> pd.Index: ...
    @property
    def left_out(self) -> pd.Series: ...
    @property
    def settings(self) -> Settings: ...


def require_risk_free(risk_free: float) -> None:
    require_between("risk_free", risk_free, -1, 1, "give an annual fraction, such as 0.03 for 3%")


def period_rate(model: Universe, risk_free: float) -> float:
    """The annual risk-free rate, per period and in the model's kind of return."""
    require_risk_free(risk_free)
    if risk_free and model.settings.kind == "difference":
        raise OptionError("a risk-free rate needs returns, not price differences: leave it at 0")
    annual = np.log1p(risk_free) if model.settings.kind == "log" else risk_free
    return float(annual / model.settings.periods_per_year)


def stated_means(model: Universe, expected_returns: ByAsset) -> Floats:
    """The user's annual expected returns, per period, in the model's order of assets."""
    stated = as_series(expected_returns, model.assets, "expected_returns")
    lacking = model.assets.difference(stated.index).difference(model.left_out.index)
    if len(lacking):
        raise DataError(f"expected_returns lacks {listing(lacking)}: give one for every asset")
    if model.settings.kind != "difference" and stated.abs().median() > 1:
        raise DataError(
            f"expected_returns are typically {stated.abs().median():.0%} a year: "
            "give annual fractions, such as 0.07 for 7%"
        )
    return stated.reindex(model.assets, fill_value=0).to_numpy() / model.settings.periods_per_year


def factor_excess_means(
    model: FactorModel, expected_returns: ByAsset | None, risk_free: float
) -> Floats:
    """Each factor's mean per period, after paying the risk-free rate on its net exposure."""
    weights = model.factor_weights.to_numpy()
    rate = period_rate(model, risk_free)
    if expected_returns is None:
        return model.factor_returns.to_numpy().mean(axis=0) - rate * weights.sum(axis=0)
    return (stated_means(model, expected_returns) - rate) @ weights

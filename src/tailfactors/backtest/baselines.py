"""Minimum variance on the covariances that our own is measured against."""

from typing import Any

import numpy as np
import pandas as pd

from tailfactors.backtest.mandates import Position, rebalanced
from tailfactors.data.panel import Panel
from tailfactors.errors import DataError
from tailfactors.factors.estimation.sample import Sample
from tailfactors.factors.gerber import gerber_covariance
from tailfactors.factors.settings import settled
from tailfactors.portfolio.mandates.mandate import Mandate
from tailfactors.stats.ledoit_wolf import ledoit_wolf, ledoit_wolf_solve

# A covariance that knows nothing of gaps gets only the assets that have this much of the window.
_NEARLY_COMPLETE = 0.95


def least_variance(
    estimator: str,
    past: Panel,
    mandate: Mandate,
    position: Position | None,
    risk_free: float,
    options: dict[str, Any],
) -> tuple[pd.Series, float]:
    """The weights by "ledoit-wolf" or "gerber", and the annual volatility that it predicts.

    With only a budget, w = Σ⁻¹1 / 1ᵀΣ⁻¹1, and its variance is 1 / 1ᵀΣ⁻¹1.
    """
    sample = Sample.of(*settled(past, method="pca", **options))
    dates = sample.returns.index
    offered = sample.investable if mandate.constraints else sample.in_factors
    usable = offered & (sample.observed.counts >= _NEARLY_COMPLETE * len(dates))
    if usable.sum() < 2:
        raise DataError("fewer than 2 assets have nearly all of the window: shorten it")
    assets, observed = past.assets[usable], sample.observed.columns(usable)
    # The few gaps that remain are at the mean.
    centred = observed.centred(1.0, np.float64).values
    if estimator == "ledoit-wolf" and not mandate.constraints:
        unscaled = ledoit_wolf_solve(centred, np.ones(len(assets)))
        weights, variance = pd.Series(unscaled / unscaled.sum(), assets), 1 / unscaled.sum()
    else:
        if estimator == "gerber":
            matrix = gerber_covariance(pd.DataFrame(centred, columns=assets))
        else:
            matrix = pd.DataFrame(ledoit_wolf(centred).dense(), assets, assets)
        cleaned = pd.DataFrame(observed.with_nan(), dates, assets)

        def solve(mandate: Mandate, holdings: pd.Series | None) -> pd.Series:
            rate = risk_free if mandate.uses_means else 0.0
            return mandate.weights(
                cleaned, holdings, covariance=matrix, risk_free=rate, screen=False
            )

        weights = rebalanced(mandate, solve, position)
        variance = weights[assets] @ matrix @ weights[assets]
        if estimator == "gerber":
            # Gerber's scores are smaller than correlations, which flatters every broad book.
            variance = max(variance, np.mean(np.square(centred @ weights[assets].to_numpy())))
    return weights, float(np.sqrt(variance * sample.settings.periods_per_year))

"""How sure each weight of a closed-form portfolio is."""

import numpy as np
import pandas as pd

from tailfactors.data.rates.cash import RiskFree
from tailfactors.errors import OptionError, require_choice
from tailfactors.factors.diagnostics.reliability import Reliability, percentile_interval
from tailfactors.portfolio.beliefs.means import HISTORY, PRIOR
from tailfactors.portfolio.closed_forms.forms import Form
from tailfactors.portfolio.closed_forms.portfolios import CLOSED_FORMS
from tailfactors.portfolio.closed_forms.rules import RULES
from tailfactors.portfolio.expectations import past_cash_in_kind
from tailfactors.portfolio.inputs.sources import FittedModel
from tailfactors.risk.volatility import annual_volatility


def weight_intervals(
    reliability: Reliability,
    portfolio: str = "fat-tailed",
    volatility: float = 0.10,
    *,
    expected_returns: str | None = None,
    risk_free: RiskFree = 0.0,
) -> pd.DataFrame:
    """Each asset's weight, its bootstrap interval, and how often its sign comes back.

    The resamples move the factors and, with "history", their means. The prior stays as it is.

    Args:
        reliability: a model's resamples.
        portfolio: "fat-tailed", "kelly", "hybrid", "combined" or "power-law".
        volatility: annual.
        expected_returns: "prior", the default, or "history".
        risk_free: as for `fat_tailed`.

    Returns:
        A row for each asset: its `weight`, the interval's `low` and `high`, and `same_sign`.

    Examples:
        >>> found = tail.weight_intervals(tail.reliability(model, n_resamples=20))
        >>> bool((found["low"] <= found["high"]).all())
        True
    """
    if not isinstance(reliability, Reliability):
        raise OptionError(
            f"this takes a model's resamples, not a {type(reliability).__name__}: "
            "pass reliability(fit(returns))"
        )
    require_choice("portfolio", portfolio, RULES)
    expected_returns = PRIOR if expected_returns is None else expected_returns
    if not (isinstance(expected_returns, str) and expected_returns in (PRIOR, HISTORY)):
        raise OptionError('intervals resample only the factors: give "prior" or "history"')
    model, refits = reliability.model, reliability.refits
    weights = CLOSED_FORMS[portfolio](
        model, volatility, expected_returns=expected_returns, risk_free=risk_free
    )
    form, cash = Form.named(portfolio, model), past_cash_in_kind(model, risk_free)
    prior = FittedModel(model).prior if expected_returns == PRIOR else None
    if prior:
        stated, beyond = prior.by_asset()[model.in_factors], slice(model.n_factors, None)
        # Each resample takes the long-run risk of these weights, however they were sized.
        volatility = annual_volatility(model, weights, "long-run")
    resampled = np.zeros((len(refits.rows), len(weights)), np.float32)
    for resample, portfolios in enumerate(refits.weights):
        drawn, rows = refits.drawn(resample), refits.rows[resample]
        if prior:
            drawn = np.hstack([drawn, prior.span.scores[rows, beyond]])
            portfolios = np.vstack([portfolios, prior.span.portfolios[model.in_factors, beyond].T])
            means = portfolios @ stated / model.periods_per_year
            exposures = form.on_prior(means, drawn - drawn.mean(axis=0), model.n_factors)
        else:
            means = drawn.mean(axis=0) - cash[rows].mean() * portfolios.sum(axis=1)
            exposures = form.rule(means, drawn - drawn.mean(axis=0))
        size = volatility / (np.std(drawn @ exposures) * np.sqrt(model.periods_per_year))
        resampled[resample, model.in_factors] = size * exposures @ portfolios
    resampled[:, ~model.investable] = 0
    low, high = percentile_interval(resampled, reliability.confidence)
    # Resamples of a noisy portfolio crowd toward zero, and can all fall short of its largest
    # weights.
    low, high = np.minimum(low, weights.to_numpy()), np.maximum(high, weights.to_numpy())
    same_sign = np.mean(np.sign(resampled) == np.sign(weights.to_numpy()), axis=0)
    columns = {
        "weight": weights,
        "low": low.astype(float),
        "high": high.astype(float),
        "same_sign": same_sign,
    }
    return pd.DataFrame(columns).rename_axis("asset")

"""How sure each weight of a closed-form portfolio is."""

from functools import partial

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats, Integers
from tailfactors.data.rates.cash import RiskFree
from tailfactors.errors import OptionError, collected_notices, require_choice
from tailfactors.factors.diagnostics.reliability import Reliability, percentile_interval
from tailfactors.factors.imputation import filled
from tailfactors.factors.model import FactorModel
from tailfactors.portfolio.beliefs.means import HISTORY, PRIOR
from tailfactors.portfolio.beliefs.prior import diversified
from tailfactors.portfolio.beliefs.span import exposures_to, with_remainder
from tailfactors.portfolio.closed_forms.forms import FORMS, Form
from tailfactors.portfolio.closed_forms.portfolios import CLOSED_FORMS
from tailfactors.portfolio.defaults import usual_leverage
from tailfactors.portfolio.expectations import past_cash_in_kind
from tailfactors.portfolio.inputs.optimizer_inputs import OptimizerInputs
from tailfactors.portfolio.sizing import within_leverage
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

    The resamples move the factors, and the prior or the past means. The size stays as it is.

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
    require_choice("portfolio", portfolio, [name for name in FORMS if name != "cokurtosis"])
    expected_returns = PRIOR if expected_returns is None else expected_returns
    if not (isinstance(expected_returns, str) and expected_returns in (PRIOR, HISTORY)):
        raise OptionError('intervals resample only the factors: give "prior" or "history"')
    model, refits = reliability.model, reliability.refits
    closed_form = partial(CLOSED_FORMS[portfolio], model, volatility)
    weights = closed_form(expected_returns=expected_returns, risk_free=risk_free)
    form = FORMS[portfolio].on(model, expected_returns == PRIOR)
    cash = past_cash_in_kind(model, risk_free)
    if on_prior := _OnPrior(model, form) if expected_returns == PRIOR else None:
        # Each resample takes the long-run risk of the weights before their cap on leverage.
        with collected_notices():
            volatility = annual_volatility(model, closed_form(max_leverage=np.inf), "long-run")
    resampled = np.zeros((len(refits.rows), len(weights)), np.float32)
    for resample, factor_weights in enumerate(refits.weights):
        drawn, rows = refits.drawn(resample), refits.rows[resample]
        portfolios, scores = factor_weights.T, drawn - drawn.mean(axis=0)
        if on_prior:
            portfolios, scores, exposures = on_prior.refitted(portfolios, scores, rows)
        else:
            means = drawn.mean(axis=0) - cash[rows].mean() * portfolios.sum(axis=0)
            exposures = form.rule(means, scores)
        size = volatility / (np.std(scores @ exposures) * np.sqrt(model.periods_per_year))
        resampled[resample, model.in_factors] = size * portfolios @ exposures
    resampled[:, ~model.investable] = 0
    most = usual_leverage(OptimizerInputs.of(model, expected_returns=expected_returns))
    for row in np.flatnonzero(np.abs(resampled).sum(axis=1) > most):
        resampled[row] = within_leverage(
            model, pd.Series(resampled[row], model.assets, float), most
        )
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


class _OnPrior:
    """A closed form on the prior that a resample's own volatilities and loadings give."""

    def __init__(self, model: FactorModel, form: Form) -> None:
        self.model, self.form, self.risky = model, form, model.investable[model.in_factors]
        returns = filled(model)[:, model.in_factors]
        self.returns = (returns - returns.mean(axis=0)).astype(np.float32)
        self.squares = np.square(self.returns)
        # Gaps were filled with no residual, which the model's volatilities allow for.
        variances = model.volatilities.to_numpy()[model.in_factors] ** 2
        self.unseen = np.maximum(variances - self.squares.mean(axis=0), 0)

    def refitted(
        self, portfolios: Floats, scores: Floats, rows: Integers
    ) -> tuple[Floats, Floats, Floats]:
        """With the prior's remainder: the portfolios, their scores, and the exposures to them."""
        risky, count = self.risky, len(self.returns)
        shares = np.bincount(rows, minlength=count).astype(np.float32) / len(rows)
        by_period = np.zeros((count, scores.shape[1]), np.float32)
        by_period[rows] = scores
        loadings = ((by_period.T * shares) @ self.returns).astype(float) * risky
        root = np.linalg.solve(np.linalg.cholesky(scores.T @ scores / len(rows)), loadings)
        volatilities, book = np.sqrt(shares @ self.squares + self.unseen), np.zeros(len(risky))
        book[risky] = diversified(root[:, risky], volatilities[risky], self.model.compounds)
        portfolios = portfolios * risky[:, None]
        portfolios, scores, held = with_remainder(
            portfolios,
            exposures_to(portfolios, loadings),
            scores,
            book,
            lambda weights: (self.returns @ weights.astype(np.float32))[rows],
        )
        means = scores @ held @ scores / len(rows)
        return portfolios, scores, self.form.on_prior(means, scores, self.model.n_factors)

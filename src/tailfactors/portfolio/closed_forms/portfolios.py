"""The papers' portfolios: combinations of the factors, as asset weights at a target volatility."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd

from tailfactors.data.rates.cash import RiskFree
from tailfactors.errors import OptionError, listing, notify, require_between, require_flag
from tailfactors.factors.model import FactorModel, require_model
from tailfactors.portfolio.beliefs.means import PRIOR, is_named
from tailfactors.portfolio.beliefs.views import ExpectedReturns
from tailfactors.portfolio.closed_forms.forms import FORMS, Form
from tailfactors.portfolio.closed_forms.signal import Signal
from tailfactors.portfolio.defaults import uses_prior, usual_leverage, usual_sizing
from tailfactors.portfolio.doubts import notify_moved_weights
from tailfactors.portfolio.inputs.optimizer_inputs import OptimizerInputs
from tailfactors.portfolio.inputs.sources import FittedModel
from tailfactors.portfolio.sizing import scale_to, within_leverage
from tailfactors.risk.volatility import Sizing, annual_volatility
from tailfactors.stats.moments import excess_kurtosis, kurtosis_floor

_HEAVY_LEVERAGE = 25


def kelly(
    model: FactorModel,
    volatility: float = 0.10,
    *,
    expected_returns: ExpectedReturns | None = None,
    risk_free: RiskFree = 0.0,
    sizing: Sizing | None = None,
    max_leverage: float | None = None,
) -> pd.Series:
    """The most mean for the variance: each factor at μ/σ². On the prior, its diversified book.

    Args:
        model: a fitted model.
        volatility: annual.
        expected_returns: as for `fat_tailed`.
        risk_free: likewise.
        sizing: likewise.
        max_leverage: likewise.

    Returns:
        A weight for every asset.

    Examples:
        >>> weights = tail.kelly(model, expected_returns=tail.View("S001", -0.2))
        >>> weights.idxmin()
        'S001'
    """
    terms = (volatility, expected_returns, risk_free, sizing, max_leverage)
    return _portfolio("kelly", FORMS["kelly"], model, *terms)


def fat_tailed(
    model: FactorModel,
    volatility: float = 0.10,
    *,
    expected_returns: ExpectedReturns | None = None,
    risk_free: RiskFree = 0.0,
    sizing: Sizing | None = None,
    max_leverage: float | None = None,
    cokurtosis: bool = False,
) -> pd.Series:
    """The most mean for the tails.

    With past or stated means, that is the paper's cbrt(μ/κ) of each factor. On the prior or views,
    it is the least fourth moment of the book's own history.

    Args:
        model: a fitted model.
        volatility: annual.
        expected_returns: "prior" (the default), "history" (the paper's method), annual numbers
            by asset, or one or more `View`s, which are blended with the prior. What the factors
            do not span is earned on the residuals.
        risk_free: an annual rate, a dated series of them, or the name of a bill's column. The
            prior is stated over cash, so the rate bears only on the others.
        sizing: whether the volatility is today's "forecast", or the "long-run" one over the
            model's history. It is the forecast, except with "history".
        max_leverage: the most gross exposure. It is 4 where the prior has a say, or else none.
        cokurtosis: minimise the fourth cumulant with the factors' joint tails, numerically.

    Returns:
        A weight for every asset.

    Examples:
        >>> weights = tail.fat_tailed(model, 0.08)
        >>> round(tail.forecast_risk(model, weights).volatility * 252**0.5, 2)
        0.08
    """
    require_flag("cokurtosis", cokurtosis)
    terms = (volatility, expected_returns, risk_free, sizing, max_leverage)
    if cokurtosis:
        return _portfolio("fat_tailed_cokurtosis", FORMS["cokurtosis"], model, *terms)
    return _portfolio("fat_tailed", FORMS["fat-tailed"], model, *terms)


def hybrid(
    model: FactorModel,
    volatility: float = 0.10,
    *,
    expected_returns: ExpectedReturns | None = None,
    risk_free: RiskFree = 0.0,
    sizing: Sizing | None = None,
    max_leverage: float | None = None,
) -> pd.Series:
    """Equal risk in each factor, long or short as its mean suggests: sign(μ)/σ.

    Args:
        model: a fitted model.
        volatility: annual.
        expected_returns: as for `fat_tailed`.
        risk_free: likewise.
        sizing: likewise.
        max_leverage: likewise.

    Returns:
        A weight for every asset.

    Examples:
        >>> weights = tail.hybrid(model, expected_returns="history")
        >>> risks = (weights @ model.loadings).abs() * model.factor_returns.std()
        >>> bool(np.allclose(risks, risks.mean()))
        True
    """
    terms = (volatility, expected_returns, risk_free, sizing, max_leverage)
    return _portfolio("hybrid", FORMS["hybrid"], model, *terms)


def combined(
    model: FactorModel,
    volatility: float = 0.10,
    *,
    tail_aversion: float = 0.5,
    expected_returns: ExpectedReturns | None = None,
    risk_free: RiskFree = 0.0,
    sizing: Sizing | None = None,
    max_leverage: float | None = None,
) -> pd.Series:
    """The most mean for variance and tails together.

    Args:
        model: a fitted model.
        volatility: annual.
        tail_aversion: from 0, which is `kelly`, to 1, which is `fat_tailed`.
        expected_returns: as for `fat_tailed`.
        risk_free: likewise.
        sizing: likewise.
        max_leverage: likewise.

    Returns:
        A weight for every asset.

    Examples:
        >>> bool(np.allclose(tail.combined(model, tail_aversion=0), tail.kelly(model)))
        True
    """
    if not (isinstance(tail_aversion, Real) and 0 <= tail_aversion <= 1):
        raise OptionError(f"tail_aversion must be from 0 to 1, not {tail_aversion!r}")
    terms = (volatility, expected_returns, risk_free, sizing, max_leverage)
    return _portfolio("combined", Form.combined(tail_aversion), model, *terms)


def power_law(
    model: FactorModel,
    volatility: float = 0.10,
    *,
    power: float = 4.0,
    expected_returns: ExpectedReturns | None = None,
    risk_free: RiskFree = 0.0,
    sizing: Sizing | None = None,
    max_leverage: float | None = None,
) -> pd.Series:
    """The most mean for each factor's absolute moment.

    Args:
        model: a fitted model.
        volatility: annual.
        power: the order of the moment; 2 gives Kelly.
        expected_returns: as for `fat_tailed`.
        risk_free: likewise.
        sizing: likewise.
        max_leverage: likewise.

    Returns:
        A weight for every asset.

    Examples:
        >>> tail.power_law(model, power=3).index.equals(model.assets)
        True
    """
    require_between("power", power, 1, 100)
    terms = (volatility, expected_returns, risk_free, sizing, max_leverage)
    return _portfolio("power_law", Form.power_law(power), model, *terms)


def _portfolio(
    name: str,
    form: Form,
    model: FactorModel,
    volatility: float,
    expected_returns: ExpectedReturns | None,
    risk_free: RiskFree,
    sizing: Sizing | None,
    max_leverage: float | None,
) -> pd.Series:
    require_model(model)
    beliefs = PRIOR if expected_returns is None else expected_returns
    inputs = OptimizerInputs.of(model, expected_returns=beliefs, risk_free=risk_free)
    if is_named(inputs.expected_returns, PRIOR) and inputs.source.past_cash(risk_free).any():
        notify(
            "The prior is a return over cash, so risk_free does not move these weights. It bears "
            'on stated expected_returns, and on "history".'
        )
    measure = usual_sizing(beliefs) if sizing is None else sizing
    most = usual_leverage(inputs) if max_leverage is None else max_leverage
    if most != np.inf:
        require_between("max_leverage", most, 0, np.inf)

    def sized(inputs: OptimizerInputs) -> pd.Series:
        signal = Signal(inputs)
        return scale_to(signal.model, form.weights(signal), volatility, measure)

    def without_doubts() -> pd.Series:
        source = FittedModel(model.without_doubts())
        return within_leverage(source.model, sized(replace(inputs, source=source)), most)

    free = sized(inputs)
    book = within_leverage(model, free, most).rename(name)
    notify_moved_weights(model.panel, model.in_factors, book, lambda: without_doubts().to_numpy())
    gross = free.abs().sum()
    needs = f"The {name} portfolio needs {gross:.1f} times its capital in gross exposure to reach"
    if gross > most:
        notify(
            f"{needs} {volatility:.0%} volatility. This is the nearest within {most:g} times, at "
            f"{annual_volatility(model, book, measure):.1%}; max_leverage moves that limit."
        )
    elif model.compounds and gross > _HEAVY_LEVERAGE:
        notify(f"{needs} {volatility:.0%} volatility: lower the volatility, or set max_leverage.")
    if name in ("fat_tailed", "combined"):
        book.attrs["kurtosis_floored"] = [] if uses_prior(inputs) else notify_floor(model)
    return book


def floored_factors(model: FactorModel) -> list[str]:
    """The factors whose kurtosis is too small to tell from zero."""
    if model.rotation == "arbitrary":
        return []
    returns = model.factor_returns.to_numpy()
    return list(model.factors[excess_kurtosis(returns) < kurtosis_floor(len(returns))])


def notify_floor(model: FactorModel) -> list[str]:
    if floored := floored_factors(model):
        notify(
            f"The kurtosis of {listing(floored)} cannot be told from zero, and was raised to its "
            f"standard error, {kurtosis_floor(len(model.returns)):.2f}, to keep weights finite."
        )
    return floored


# The portfolios by the names that the commands and the report use.
CLOSED_FORMS: dict[str, Callable[..., pd.Series]] = {
    "fat-tailed": fat_tailed,
    "kelly": kelly,
    "hybrid": hybrid,
    "combined": combined,
    "power-law": power_law,
    "cokurtosis": lambda *args, **options: fat_tailed(*args, cokurtosis=True, **options),
}

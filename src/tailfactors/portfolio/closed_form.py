"""The papers' portfolios: combinations of the factors, as asset weights at a target volatility.

In each, `volatility`, `expected_returns` and `risk_free` are annual fractions. The volatility is
the long-run one, over the model's whole history.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from tailfactors.data.frames import ByAsset
from tailfactors.errors import (
    DataError,
    OptionError,
    listing,
    notify,
    require_between,
)
from tailfactors.factors.model import FactorModel
from tailfactors.portfolio.cokurtosis import cokurtosis_rule
from tailfactors.portfolio.expectations import factor_excess_means
from tailfactors.portfolio.factor_rules import (
    combined_rule,
    fat_tailed_rule,
    floored_kurtosis,
    power_law_rule,
)
from tailfactors.stats.arrays import Floats
from tailfactors.stats.eigen import covariance
from tailfactors.stats.moments import excess_kurtosis, kurtosis_floor, standardise

# From the means and the centred returns of unit-variance factors to their weights.
Rule = Callable[[Floats, Floats], Floats]

_HEAVY_LEVERAGE = 25


def kelly(
    model: FactorModel,
    volatility: float = 0.10,
    *,
    expected_returns: ByAsset | None = None,
    risk_free: float = 0.0,
) -> pd.Series:
    """The most mean for the variance: each factor at μ/σ²."""

    def rule(means: Floats, scores: Floats) -> Floats:
        return np.linalg.solve(covariance(scores), means)

    return _portfolio("kelly", rule, model, volatility, expected_returns, risk_free)


def fat_tailed(
    model: FactorModel,
    volatility: float = 0.10,
    *,
    expected_returns: ByAsset | None = None,
    risk_free: float = 0.0,
    cokurtosis: bool = False,
) -> pd.Series:
    """The most mean for the fourth cumulant: each factor at cbrt(μ/κ).

    That formula takes the factors to be independent. With `cokurtosis`, the problem is solved
    numerically with their joint tails instead.
    """

    def rule(means: Floats, scores: Floats) -> Floats:
        # Gaussian factors have no tails to tell apart, and Kelly alone ignores their rotation.
        if model.rotation == "arbitrary":
            return means
        return fat_tailed_rule(means, floored_kurtosis(scores))

    if cokurtosis:
        name = "fat_tailed_cokurtosis"
        return _portfolio(name, cokurtosis_rule, model, volatility, expected_returns, risk_free)
    weights = _portfolio("fat_tailed", rule, model, volatility, expected_returns, risk_free)
    return _record_floor(weights, model)


def hybrid(
    model: FactorModel,
    volatility: float = 0.10,
    *,
    expected_returns: ByAsset | None = None,
    risk_free: float = 0.0,
) -> pd.Series:
    """Equal risk in each factor, long or short as its mean suggests: sign(μ)/σ."""

    def rule(means: Floats, _: Floats) -> Floats:
        return np.sign(means)

    return _portfolio("hybrid", rule, model, volatility, expected_returns, risk_free)


def combined(
    model: FactorModel,
    volatility: float = 0.10,
    *,
    tail_aversion: float = 0.5,
    expected_returns: ByAsset | None = None,
    risk_free: float = 0.0,
) -> pd.Series:
    """The most mean for variance and fourth cumulant together.

    `tail_aversion` runs from 0, which is Kelly, to 1, which is fat-tailed. It mixes the two
    aversions at which each of those portfolios, alone, would have the same volatility.
    """
    if not 0 <= tail_aversion <= 1:
        raise OptionError(f"tail_aversion must be from 0 to 1, not {tail_aversion}")

    def rule(means: Floats, scores: Floats) -> Floats:
        kurtoses = floored_kurtosis(scores)
        for_variance = float(np.linalg.norm(means)) / 2
        for_kurtosis = float(np.linalg.norm(fat_tailed_rule(means, kurtoses))) ** 3 / 4
        return combined_rule(
            means, kurtoses, (1 - tail_aversion) * for_variance, tail_aversion * for_kurtosis
        )

    weights = _portfolio("combined", rule, model, volatility, expected_returns, risk_free)
    return _record_floor(weights, model)


def power_law(
    model: FactorModel,
    volatility: float = 0.10,
    *,
    power: float = 4.0,
    expected_returns: ByAsset | None = None,
    risk_free: float = 0.0,
) -> pd.Series:
    """The most mean for each factor's absolute moment of order `power`; 2 gives Kelly."""
    require_between("power", power, 1, 100)

    def rule(means: Floats, scores: Floats) -> Floats:
        return power_law_rule(means, scores, power)

    return _portfolio("power_law", rule, model, volatility, expected_returns, risk_free)


def _portfolio(
    name: str,
    rule: Rule,
    model: FactorModel,
    volatility: float,
    expected_returns: ByAsset | None,
    risk_free: float,
) -> pd.Series:
    in_fractions = model.settings.kind != "difference"
    most = 2 if in_fractions else np.inf
    require_between("volatility", volatility, 0, most, "give an annual fraction; 0.10 is 10%")
    model.require_factors(f"the {name} portfolio")
    factor_returns = model.factor_returns.to_numpy()
    spreads = factor_returns.std(axis=0)
    means = factor_excess_means(model, expected_returns, risk_free) / spreads
    if np.abs(means).max() < 1e-12:
        raise DataError(
            "no factor is expected to earn more or less than the risk-free rate, as with "
            "demeaned returns, so there is nothing to buy: pass expected_returns"
        )
    exposures = rule(means, standardise(factor_returns)) / spreads
    weights = model.factor_weights.to_numpy() @ exposures * model.investable
    variance = exposures @ model.factor_covariance @ exposures + _unseen_variance(model, weights)
    weights *= volatility / np.sqrt(variance * model.periods_per_year)
    if in_fractions and (gross := np.abs(weights).sum()) > _HEAVY_LEVERAGE:
        notify(
            f"The {name} portfolio needs {gross:.0f} times its capital in gross exposure to reach "
            f"{volatility:.0%} volatility: lower the volatility, or use fewer factors."
        )
    return pd.Series(weights, model.assets, name=name)


def _unseen_variance(model: FactorModel, weights: Floats) -> float:
    """The factor returns lack the residuals of assets that were not trading; the book will not."""
    absent = 1 - model.observed.counts / len(model.returns)
    return float(np.sum(weights**2 * absent * model.residual_variances.to_numpy()))


def floored_factors(model: FactorModel) -> list[str]:
    """The factors whose kurtosis is too small to tell from zero."""
    if model.rotation == "arbitrary":
        return []
    returns = model.factor_returns.to_numpy()
    return list(model.factors[excess_kurtosis(returns) < kurtosis_floor(len(returns))])


def _record_floor(weights: pd.Series, model: FactorModel) -> pd.Series:
    weights.attrs["kurtosis_floored"] = floored = floored_factors(model)
    if floored:
        notify(
            f"The kurtosis of {listing(floored)} cannot be told from zero, and was raised to its "
            f"standard error, {kurtosis_floor(len(model.returns)):.2f}, to keep weights finite."
        )
    return weights


# The portfolios by the names that the commands and the report use.
CLOSED_FORMS: dict[str, Callable[..., pd.Series]] = {
    "fat-tailed": fat_tailed,
    "kelly": kelly,
    "hybrid": hybrid,
    "combined": combined,
    "power-law": power_law,
    "cokurtosis": lambda *args, **options: fat_tailed(*args, cokurtosis=True, **options),
}

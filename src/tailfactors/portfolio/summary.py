"""What a portfolio holds, and how it would have done over the model's own history."""

import numpy as np
import pandas as pd

from tailfactors.data.frames import ByAsset, as_columns, as_frame
from tailfactors.data.rates.cash import RiskFree
from tailfactors.errors import notify
from tailfactors.factors.model import FactorModel, require_model
from tailfactors.portfolio.doubts import jumps_in_doubt
from tailfactors.portfolio.expectations import past_cash
from tailfactors.risk.doubts import MATERIAL
from tailfactors.stats import moments


def exposure(weights: ByAsset) -> pd.Series | pd.DataFrame:
    """Gross and net exposure, and concentration, of one portfolio or of each column.

    Args:
        weights: by asset, in one column or several.

    Returns:
        `gross`, `net`, `largest_weight` and `effective_assets`; for several portfolios, a row each.

    Examples:
        >>> tail.exposure({"A": 1.5, "B": -0.5})[["gross", "net"]].tolist()
        [2.0, 1.0]
    """
    books = as_frame(pd.Series(weights) if isinstance(weights, dict) else weights, "weights")
    sizes = books.abs()
    table = pd.DataFrame(
        {
            "gross": sizes.sum(),
            "net": books.sum(),
            "largest_weight": sizes.max(),
            "effective_assets": sizes.sum() ** 2 / (sizes**2).sum(),
        }
    )
    return table if len(getattr(weights, "shape", ())) == 2 else table.iloc[0]


def in_sample_returns(
    model: FactorModel, weights: ByAsset, risk_free: RiskFree = 0.0
) -> pd.DataFrame:
    """Returns of each portfolio, less `risk_free`, rebalanced every period and at no cost.

    They are simple returns even for a model of log returns. A gap earns nothing, and the next
    return spans it. Before an asset was listed, it earns what its loadings imply.

    Args:
        model: a fitted model.
        weights: by asset, in one column or several.
        risk_free: an annual rate, a dated series of them, or the name of a bill's column.

    Returns:
        Periods × portfolios.

    Examples:
        >>> tail.in_sample_returns(model, tail.kelly(model)).shape
        (1100, 1)
    """
    require_model(model)
    books = as_columns(weights, model.assets, "weights").reindex(model.assets, fill_value=0)
    sizes = books.to_numpy()
    earned = model.outcomes() @ sizes - np.outer(past_cash(model, risk_free), sizes.sum(axis=0))
    return pd.DataFrame(earned, model.returns.index, books.columns)


def performance(returns: pd.DataFrame, periods_per_year: float) -> pd.DataFrame:
    """One row for each column of simple excess returns. Mean and volatility are annual."""
    values = returns.to_numpy()
    columns = {
        "mean": values.mean(axis=0) * periods_per_year,
        "volatility": values.std(axis=0, ddof=1) * np.sqrt(periods_per_year),
        "sharpe_ratio": moments.sharpe_ratio(values, periods_per_year),
        "skewness": moments.skewness(values),
        "excess_kurtosis": moments.excess_kurtosis(values),
        "fat_tailed_ratio": moments.fat_tailed_ratio(values, periods_per_year),
        "max_drawdown": moments.drawdown(values).max(axis=0),
    }
    return pd.DataFrame(columns, index=returns.columns)


def in_sample_summary(
    model: FactorModel, weights: ByAsset, risk_free: RiskFree = 0.0
) -> pd.DataFrame:
    """One row a portfolio: its performance with hindsight, its exposure and its concentration.

    Args:
        model: a fitted model.
        weights: by asset, in one column or several.
        risk_free: an annual rate, a dated series of them, or the name of a bill's column.

    Returns:
        Annual mean, volatility and Sharpe ratio, the tails, the worst drawdown, and `exposure`.

    Examples:
        >>> weights = tail.kelly(model, 0.08, sizing="long-run")
        >>> float(round(tail.in_sample_summary(model, weights).loc["kelly", "volatility"], 2))
        0.08
    """
    require_model(model)
    books = as_columns(weights, model.assets, "weights")
    results = performance(in_sample_returns(model, books, risk_free), model.periods_per_year)
    notify(*results_in_doubt(model, books, risk_free, results))
    return results.join(exposure(books))


def results_in_doubt(
    model: FactorModel, books: pd.DataFrame, risk_free: RiskFree, results: pd.DataFrame
) -> list[str]:
    """The `results` of the book that jumps in doubt move most, both ways, if they move any."""
    is_held = model.assets.isin(books.index[books.any(axis=1)])
    if not (jumps := jumps_in_doubt(model.panel, is_held)):
        return []
    earned = in_sample_returns(model.without_doubts(), books, risk_free)
    other = performance(earned, model.periods_per_year)
    # Near zero, a mean is judged against the volatility, and a kurtosis against a normal's.
    sizes = {
        "mean": np.maximum(results["mean"].abs(), results["volatility"] / 2),
        "volatility": results["volatility"],
        "excess_kurtosis": results["excess_kurtosis"] + 3,
        "max_drawdown": results["max_drawdown"],
    }
    moves = ((other - results)[list(sizes)].abs() / pd.DataFrame(sizes)).fillna(0).max(axis=1)
    if not moves.max() > MATERIAL:
        return []
    most = int(moves.argmax())
    real, otherwise = (
        "a mean of {mean:.1%}, a volatility of {volatility:.1%}, excess kurtosis of "
        "{excess_kurtosis:.1f} and a drawdown of {max_drawdown:.1%}".format(**table.iloc[most])
        for table in (results, other)
    )
    name = results.index[most] if len(results) > 1 else "the portfolio"
    return [
        f"With {jumps} counted as real, {name} had {real}; as an error in the data, {otherwise}."
    ]

import numpy as np
import pandas as pd
import pytest
from planted import planted_panel

import tailfactors as tail
from tailfactors.factors import imputation
from tailfactors.factors.estimation.twins import find_twins
from tailfactors.stats.masked import MaskedPanel

pytestmark = pytest.mark.filterwarnings("ignore::tailfactors.TailFactorsWarning")


def with_twin():
    """Most of S000's risk is its own, which no factor can impute."""
    returns, rng = planted_panel(750, 20).returns, np.random.default_rng(1)
    returns["S000"] += 0.02 * rng.standard_normal(750)
    return returns.assign(twin=returns["S000"] + 0.0005 * rng.standard_normal(750))


@pytest.mark.parametrize("every", [2, 5])
def test_a_fund_priced_now_and_then_has_its_daily_volatility_and_beta(every):
    returns = planted_panel(1500, 20).returns
    market = returns.mean(axis=1)
    daily = market + 0.002 * np.random.default_rng(1).standard_normal(1500)
    sparse = (1 + daily).cumprod().iloc[every - 1 :: every].pct_change()
    model = tail.fit(returns.assign(fund=sparse), method="pca")
    assert model.volatilities["fund"] == pytest.approx(daily.std(), rel=0.06)
    books = pd.DataFrame({"market": pd.Series(1 / 20, returns.columns), "fund": {"fund": 1.0}})
    books = books.fillna(0.0).reindex(model.assets)
    for each in (model, model.update()):
        covariance = books.T @ each.covariance() @ books
        np.testing.assert_allclose(covariance["fund"] / covariance.iloc[0, 0], 1, atol=0.15)


def test_later_returns_that_span_gaps_do_not_raise_the_forecast():
    returns = planted_panel(900, 20).returns
    returns["fund"] = returns.mean(axis=1) + 0.002 * np.random.default_rng(1).standard_normal(900)
    model, later = tail.fit(returns[:700], method="pca"), returns[700:]
    weekly = later["fund"].rolling(5).sum().iloc[4::5]
    daily, sparse = (
        tail.forecast_risk(model.update(rows), {"fund": 1.0}).volatility
        for rows in (later, later.assign(fund=weekly))
    )
    assert sparse == pytest.approx(daily, rel=0.1)


def test_a_hidden_asset_is_replayed_from_its_twin():
    returns = with_twin()
    model = tail.fit(returns[250:], method="pca")
    for first in (0, 50, 100):
        dates = returns.index[first], returns.index[first + 20]
        hidden, truth = (
            tail.replay(model, {"twin": 1.0}, *dates, returns=table).loss
            for table in (returns.drop(columns="twin"), returns)
        )
        assert hidden == pytest.approx(truth, abs=0.012)


def test_imputation_is_the_conditional_mean():
    returns = planted_panel(300, 12).returns
    model, earned = tail.fit(returns, method="pca"), returns.to_numpy()[:30]
    absent = np.random.default_rng(0).random(earned.shape) < 0.3
    imputed = imputation.imputed(model, np.where(absent, 0, earned), absent, absent & False)
    covariance = model.over_year().covariance.dense()
    for row, found, hidden in zip(earned, imputed, absent, strict=True):
        solved = np.linalg.solve(covariance[np.ix_(~hidden, ~hidden)], row[~hidden])
        np.testing.assert_allclose(found, covariance[:, ~hidden] @ solved, atol=2e-4)


@pytest.mark.parametrize("is_included", [False, True])
def test_twenty_days_are_enough_to_know_a_twin(is_included):
    whole = with_twin()
    returns = whole.assign(twin=whole["twin"].iloc[-20:])
    if is_included:
        model = tail.fit(returns.drop(columns="twin"), method="pca").including(returns[["twin"]])
    else:
        model = tail.fit(returns, method="pca")
    assert model.volatilities["twin"] == pytest.approx(whole["twin"].std(), rel=0.03)
    loss = tail.stress(model, {"twin": 1.0}, assets={"S000": -0.2}).loss
    assert loss == pytest.approx(0.2, abs=0.01)
    assert np.corrcoef(model.outcomes()[:, -1], whole["twin"])[0, 1] > 0.995


def test_chance_makes_no_twins():
    values = planted_panel(300, 600, noise=1).returns.to_numpy().copy()
    for column in range(300):
        values[: -5 - column % 30, column] = np.nan
    assert len(find_twins(MaskedPanel.from_nan(values)).followers) <= 2

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import garch_panel, planted_panel
from scipy import stats

import tailfactors as tail

RETURNS = planted_panel(900, 25).returns
MODEL = tail.fit(RETURNS)
BOOK = pd.Series(np.random.default_rng(0).normal(0.02, 0.1, 25), RETURNS.columns)


def paths(horizon, count):
    return {"n_scenarios": count} if horizon > 1 else {}


@pytest.mark.parametrize("horizon", [1, 10])
def test_gaussian_returns_get_the_closed_form(horizon):
    rng = np.random.default_rng(0)
    loadings = 0.01 * rng.standard_normal((2, 10))
    returns = rng.standard_normal((8000, 2)) @ loadings + 0.01 * rng.standard_normal((8000, 10))
    weights = rng.standard_normal(10)
    volatility = np.sqrt(horizon * (np.sum((loadings @ weights) ** 2) + 1e-4 * weights @ weights))
    risk = tail.forecast_risk(tail.fit(returns), weights, 0.975, horizon)
    expected = volatility * np.array([1, 1.96, stats.norm.pdf(1.96) / 0.025])
    assert [risk.volatility, risk.var, risk.es] == pytest.approx(expected, rel=0.06)
    assert [risk.skewness, risk.excess_kurtosis] == pytest.approx([0, 0], abs=0.2)


def test_the_forecast_follows_a_planted_volatility():
    returns, truth = garch_panel()
    model, equal = tail.fit(returns.iloc[:1000]), pd.Series(1 / 30, returns.columns)
    rows = np.arange(1001, 1500, 10)
    forecasts = [
        tail.forecast_risk(model.update(returns.iloc[1000:row]), equal).volatility for row in rows
    ]
    assert np.corrcoef(forecasts, truth[rows])[0, 1] > 0.93
    assert np.mean(forecasts / truth[rows]) == pytest.approx(1, abs=0.08)


def test_volatility_agrees_with_the_covariance():
    covariance = MODEL.covariance()
    assert np.linalg.eigvalsh(covariance).min() > 0
    assert tail.forecast_risk(MODEL, BOOK).volatility == pytest.approx(
        np.sqrt(BOOK @ covariance @ BOOK)
    )


@given(st.integers(0, 100), st.sampled_from([1, 3]), st.sampled_from([0.9, 0.975]))
def test_contributions_add_up(seed, horizon, level):
    book = BOOK.sample(seed % 25 + 1, random_state=seed) * (-1) ** seed
    risk = tail.forecast_risk(MODEL, book, level, horizon, **paths(horizon, 2000))
    assert set(risk.by_asset.index) == set(book.index)
    for parts in (risk.by_asset, risk.by_factor):
        np.testing.assert_allclose(
            parts.sum(), [risk.volatility, risk.es, risk.fourth_moment], rtol=1e-6
        )
    assert 0 < risk.var <= risk.es


@pytest.mark.parametrize("horizon", [1, 5])
def test_contributions_are_the_slopes_of_the_totals(horizon):
    def totals(book):
        risk = tail.forecast_risk(MODEL, book, 0.95, horizon, **paths(horizon, 5000))
        es = risk.es
        if horizon == 1:  # What the fitted tail adds is shared as the scenarios' own ES is.
            profits = MODEL.scenarios().to_numpy() @ book.to_numpy()
            es = tail.tail_risk(profits, 0.95)["es"] * risk.volatility / profits.std()
        return np.array([risk.volatility, es, risk.fourth_moment**0.25])

    risk = tail.forecast_risk(MODEL, BOOK, 0.95, horizon, **paths(horizon, 5000))
    for asset in BOOK.abs().nlargest(4).index:
        nudge = 0.002 * BOOK.where(BOOK.index == asset, 0)
        slopes = (totals(BOOK + nudge) - totals(BOOK - nudge)) / 0.004 / totals(BOOK)
        np.testing.assert_allclose(
            risk.by_asset.loc[asset] / risk.by_asset.sum(), slopes, atol=3e-3
        )


def test_volatility_contributions_are_eulers_where_two_assets_are_tied():
    returns = MODEL.returns.iloc[:, :8].copy()
    noise = np.random.default_rng(0).standard_normal(len(returns))
    returns["twin"] = returns.iloc[:, 0] + 0.1 * returns.iloc[:, 0].std() * noise
    model = tail.fit(returns, n_factors=1)
    book = pd.Series([3, -2, 1, -1, 2, -2, 1, -3, -1.0], returns.columns)
    expected = book * (model.covariance() @ book)
    parts = tail.forecast_risk(model, book).by_asset["volatility"]
    np.testing.assert_allclose(parts / parts.sum(), expected / expected.sum(), atol=1e-5)


def test_a_factors_own_portfolio_owes_its_risk_to_that_factor():
    shares = tail.forecast_risk(MODEL, MODEL.factor_weights["IC2"]).by_factor["volatility"]
    assert shares["IC2"] / shares.sum() > 0.9


def test_many_books_match_one_at_a_time_and_money_scales():
    books = pd.DataFrame({"long": BOOK.abs(), "mixed": BOOK, "money": 1e9 * BOOK, "none": 0 * BOOK})
    together = tail.forecast_risk(MODEL, books.iloc[::-1], horizon=4)
    alone = tail.forecast_risk(MODEL, BOOK.to_dict(), horizon=4)
    assert together.es[["mixed", "money", "none"]].tolist() == pytest.approx(
        [alone.es, 1e9 * alone.es, 0], rel=1e-5
    )
    pd.testing.assert_frame_equal(together["mixed"].by_factor, alone.by_factor)
    assert tail.forecast_risk(MODEL, 1e9 * BOOK, horizon=4, capital=1e9).es == pytest.approx(
        alone.es, rel=1e-5
    )
    table = pl.DataFrame({"asset": list(BOOK.index), "weight": BOOK.to_numpy()})
    assert tail.forecast_risk(MODEL, table, horizon=4).es == alone.es


def test_the_monte_carlo_error_is_the_spread_between_seeds():
    runs = [
        tail.forecast_risk(MODEL, BOOK, horizon=5, n_scenarios=10_000, seed=seed)
        for seed in range(40)
    ]
    assert np.mean([run.es_error for run in runs]) == pytest.approx(
        np.std([run.es for run in runs]), rel=0.35
    )
    assert tail.forecast_risk(MODEL, BOOK).es_error == 0


def test_levels_beyond_the_history_keep_rising():
    losses = [tail.forecast_risk(MODEL, BOOK, level).var for level in (0.99, 0.995, 0.999, 0.9999)]
    assert (np.diff(losses) > 0).all()


def test_the_covariance_and_the_forecast_agree_on_minimum_variance(bucket_file):
    model = tail.fit(tail.read_returns(bucket_file), method="pca")
    covariance = model.covariance().loc[model.investable, model.investable]
    least = pd.Series(np.linalg.solve(covariance, np.ones(len(covariance))), covariance.index)
    risk = tail.forecast_risk(model, pd.DataFrame({"least": least, "equal": 1.0}))
    assert risk.volatility["least"] == pytest.approx(np.sqrt(least @ covariance @ least), rel=1e-4)
    assert (risk.allowance == 1).all()


def test_a_pair_trade_between_share_classes_is_not_overstated():
    returns = planted_panel(750, 200).returns
    returns["S001"] = returns["S000"] + 0.05 * returns["S001"]
    risk = tail.forecast_risk(tail.fit(returns), {"S000": 1.0, "S001": -1.0})
    assert risk.volatility == pytest.approx((returns["S000"] - returns["S001"]).std(), rel=0.3)


def test_a_split_does_not_drive_the_risk():
    split = RETURNS.copy()
    split.iloc[-20, 0] = (1 + split.iloc[-20, 0]) * 10 - 1
    risks = [tail.forecast_risk(tail.fit(panel), {"S000": 1.0}).es for panel in (RETURNS, split)]
    assert risks[1] == pytest.approx(risks[0], rel=0.05)


def test_cash_has_no_risk_and_a_new_listing_has_its_peers():
    returns = RETURNS.assign(CASH=1e-4, NEW=np.nan)
    returns.iloc[-3:, -1] = [0.001, -0.001, 0.002]
    model = tail.fit(returns)
    assert tail.forecast_risk(model, {"CASH": 1.0}).es == 0
    with pytest.warns(tail.TailFactorsWarning, match="too little history.*NEW"):
        assert tail.forecast_risk(model, {"NEW": 1.0}).volatility == pytest.approx(
            RETURNS.std().median(), rel=0.5
        )


@pytest.mark.parametrize(
    ("weights", "options", "message"),
    [
        ({"S000": 0.5, "NOPE": 0.2, "NIX": 0.3}, {}, "no returns for NOPE, NIX"),
        ({"S000": np.nan}, {}, "S000 has no finite number"),
        ({}, {}, "empty|labelled"),
        (BOOK, {"level": 99}, "0.99 for 99%"),
        (BOOK, {"level": 0.01}, "0.99 for 99%"),
        (BOOK, {"horizon": 0}, "horizon must be"),
        (BOOK, {"horizon": 2, "level": 0.9999}, "raise n_scenarios"),
    ],
)
def test_bad_requests_are_named(weights, options, message):
    with pytest.raises(tail.TailFactorsError, match=message):
        tail.forecast_risk(MODEL, weights, **options)


def test_an_asset_shock_spreads_by_regression():
    covariance = pd.DataFrame(MODEL.over_year().covariance.dense(), MODEL.assets, MODEL.assets)
    expected = -0.2 * covariance["S003"] / covariance.loc["S003", "S003"]
    assert tail.stress(MODEL, BOOK, assets={"S003": -0.2}).loss == pytest.approx(-expected @ BOOK)
    assert tail.stress(MODEL, BOOK, assets={"S003": -0.2}, spread=False).loss == pytest.approx(
        0.2 * BOOK["S003"]
    )


def test_a_factor_shock_costs_its_own_portfolio_that_many_deviations():
    book = MODEL.factor_weights["IC1"]
    loss = tail.stress(MODEL, book, factors={"IC1": -3}).loss
    assert loss == pytest.approx(3 * tail.forecast_risk(MODEL, book).volatility, rel=0.05)
    with pytest.raises(tail.OptionError, match="no factor IC9"):
        tail.stress(MODEL, book, factors={"IC9": -3})


def test_a_replay_buys_and_holds():
    expected = -((1 + RETURNS.loc["2016-03-01":"2016-03-31"]).prod() - 1) @ BOOK
    assert tail.replay(MODEL, BOOK, "2016-03-01", "2016-03-31").loss == pytest.approx(expected)
    recent = tail.fit(RETURNS.loc["2017":])
    assert tail.replay(
        recent, BOOK, "2016-03-01", "2016-03-31", returns=RETURNS
    ).loss == pytest.approx(expected)
    with pytest.raises(tail.DataError, match="covers only 2017"):
        tail.replay(recent, BOOK, "2016-03-01", "2017-03-31")

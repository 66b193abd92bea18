"""What cash earns, what a portfolio earned, and the jumps that may be errors."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from mixed_panel import STOCKS, mixed_returns
from planted import planted_panel, prices_of

import tailfactors as tail
from tailfactors.errors import collected_notices
from tailfactors.portfolio.mandates.rebalancing import rebalancing
from tailfactors.report.sections.portfolios import portfolio_section

pytestmark = pytest.mark.filterwarnings("ignore::tailfactors.TailFactorsWarning")

LONG = [tail.Budget(1), tail.LongOnly()]


@pytest.fixture(scope="module")
def returns():
    return mixed_returns()[[*STOCKS, "BILL"]]


@pytest.fixture(scope="module")
def model(returns):
    return tail.fit(returns, n_factors=3)


@pytest.fixture(scope="module")
def rates(returns):
    """Earned from the next day: nothing for 100 days, and then 6%, so 4% on average."""
    return pd.Series(np.where(np.arange(300) >= 99, 0.06, 0.0), returns.index)


def test_past_means_are_over_past_rates_and_stated_ones_over_the_latest(returns, model, rates):
    views = pd.Series(np.linspace(0.02, 0.15, 12), STOCKS)
    for build in (
        partial(tail.fat_tailed, model, expected_returns="history"),
        partial(tail.optimize, model, tail.Kelly(), LONG, expected_returns="history"),
        lambda **options: tail.optimize(returns, tail.Kelly(), **options),
    ):
        assert (build(risk_free=0.04) - build()).abs().max() > 1e-3
        np.testing.assert_allclose(build(risk_free=rates), build(risk_free=0.04), atol=1e-6)
        by_column = build(risk_free="BILL")
        np.testing.assert_allclose(by_column, build(risk_free=252 * returns.BILL.mean()), atol=1e-6)
        np.testing.assert_allclose(
            build(risk_free=rates, expected_returns=views),
            build(risk_free=0.06, expected_returns=views),
            atol=1e-6,
        )


def test_a_target_return_is_past_premiums_on_top_of_the_latest_rate(returns, rates):
    stocks = returns[STOCKS]
    traced = tail.frontier(stocks, LONG, risk=tail.MinVariance(), n_points=3, risk_free=rates)
    expected = 252 * stocks.mean() @ traced.weights - 0.04 + 0.06
    np.testing.assert_allclose(traced.points.expected_return, expected)
    target = [*LONG, tail.TargetReturn(expected[1])]
    found = tail.optimize(stocks, tail.MinVariance(), target, risk_free=rates)
    np.testing.assert_allclose(found, traced.weights[1], atol=1e-5)


def test_intervals_take_a_column_for_cash(returns, model):
    trust = tail.reliability(model, n_resamples=20)
    by_column, by_rate = (
        tail.weight_intervals(trust, "kelly", risk_free=rate) for rate in ("BILL", 0.04)
    )
    np.testing.assert_allclose(by_column.iloc[:, :3], by_rate.iloc[:, :3], atol=1e-3)
    assert not by_column.loc["BILL", ["weight", "low", "high"]].any()


def test_in_sample_returns_are_over_what_cash_earned_each_day(returns, model):
    earned = tail.in_sample_returns(model, {"S000": 0.5, "BILL": 0.3}, "BILL").iloc[:, 0]
    np.testing.assert_allclose(earned, 0.5 * (returns.S000 - returns.BILL), atol=1e-15)


def test_the_report_says_over_cash_only_of_cash_that_earns(model, rates):
    weights = pd.DataFrame({"Fat-tailed": tail.fat_tailed(model), "Kelly": tail.kelly(model)})
    assert "over cash" not in repr(portfolio_section(model, weights))
    assert "4.0% a year on average" in repr(portfolio_section(model, weights, rates))


def assert_plain_arithmetic(prices, path):
    prices.to_parquet(path)
    model = tail.fit(tail.read_panel(path), n_factors=2)
    weights = pd.Series(np.linspace(-0.1, 0.3, prices.shape[1]), prices.columns)
    levels = prices.astype(float).ffill().loc[[prices.index[0], *model.returns.index]]
    expected = levels.pct_change().iloc[1:] @ weights
    np.testing.assert_allclose(
        tail.in_sample_returns(model, weights).iloc[:, 0], expected, atol=1e-6
    )


@pytest.mark.parametrize("seed", range(5))
def test_in_sample_returns_are_ratios_of_prices_for_any_gaps(seed, tmp_path):
    prices = prices_of(planted_panel(n_periods=200, n_assets=8, seed=seed).returns)
    rng = np.random.default_rng(seed)
    absent = rng.random(prices.shape) < 0.08
    absent[50:70, 0] = absent[170:, 1] = absent[100, 1:] = True
    absent[0] = False
    assert_plain_arithmetic(prices.mask(absent), tmp_path / "prices.parquet")


def test_in_sample_returns_of_world_indices_are_ratios_of_prices(market_data, tmp_path):
    prices = pd.read_parquet(market_data / "markets" / "world_indices.parquet")
    prices = prices.loc["2007-03-06":"2009"]
    assert_plain_arithmetic(prices.loc[:, prices.iloc[0].notna()], tmp_path / "prices.parquet")


@pytest.fixture(scope="module")
def halved():
    """A fall that may be a split, in the asset with the most weight."""
    returns = planted_panel(n_periods=300, n_assets=12).returns
    asset = tail.optimize(returns, tail.MinVariance(), LONG).idxmax()
    returns.loc[returns.index[-20], asset] = -0.5
    assert len(tail.Panel(returns).doubts) == 1
    return returns, asset


def said(job):
    with collected_notices() as notices:
        result = job()
    return result, " ".join(each for each in notices if "as an error in the data" in each)


def test_a_jump_in_doubt_is_given_both_ways(halved):
    returns, asset = halved
    found, notice = said(lambda: tail.optimize(returns, tail.MinVariance(), LONG))
    stated = tail.Panel(returns, splits={(asset, returns.index[-20]): 2})
    other = tail.optimize(stated, tail.MinVariance(), LONG)
    assert f"holds {found[asset]:.2%} in {asset}" in notice
    assert f"would hold {other[asset]:.2%}" in notice

    model = tail.fit(returns, n_factors=3)
    for job in (tail.kelly, lambda model: tail.optimize(model, tail.MinVariance(), LONG)):
        assert f"{asset} on 2016-01-29 (-50%)" in said(lambda job=job: job(model))[1]
    summary, notice = said(lambda: tail.in_sample_summary(model, {asset: 1.0}))
    assert f"a volatility of {summary.volatility.iloc[0]:.1%}" in notice
    calm = returns[asset].replace(-0.5, 0).std() * np.sqrt(252)
    assert f"a volatility of {calm:.1%}" in notice
    weights = pd.DataFrame({"Fat-tailed": other, "Kelly": found})
    assert "as an error in the data" in repr(said(lambda: portfolio_section(model, weights))[0])


def test_a_jump_that_moves_nothing_is_not_mentioned(halved):
    returns, asset = halved
    assert not said(lambda: tail.optimize(returns, tail.MinVariance(), [tail.Bounds(0, 1 / 12)]))[1]
    model, other = tail.fit(returns, n_factors=3), returns.columns.drop(asset)[0]
    assert not said(lambda: tail.in_sample_summary(model, {other: 1.0}))[1]


def test_nothing_is_solved_twice_without_doubts_or_in_a_walk_forward(halved, model, monkeypatch):
    doubtful = tail.fit(halved[0], n_factors=3)
    monkeypatch.setattr(tail.FactorModel, "without_doubts", lambda _: pytest.fail("solved twice"))
    for job in (tail.kelly, lambda model: tail.optimize(model, tail.MinVariance())):
        assert job(model).any()
        with rebalancing(doubtful.assets, doubtful.panel.dates[-1]):
            assert job(doubtful).any()


def test_a_rate_typed_as_text_is_refused_and_a_mark_for_no_rate_is_a_blank(returns, model):
    rate, book = pd.Series(0.02, returns.index, object), {model.assets[0]: 1.0}
    clean = tail.in_sample_returns(model, book, rate)
    rate.iloc[5] = "."
    pd.testing.assert_frame_equal(tail.in_sample_returns(model, book, rate), clean)
    rate.iloc[6] = "3%"
    with pytest.raises(tail.DataError, match="'3%' on 20"):
        tail.in_sample_returns(model, book, rate)

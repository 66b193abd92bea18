import numpy as np
import pandas as pd
import pytest
from planted import garch_panel, planted_panel
from scipy import stats

import tailfactors as tail


def test_true_forecasts_pass_and_gaussian_ones_fail_on_fat_tails():
    shape = stats.t(4)
    returns = pd.DataFrame(shape.rvs((4000, 100), random_state=0))
    true_var, normal_var = shape.ppf(0.99), shape.std() * stats.norm.ppf(0.99)

    def judged(var, es):
        return tail.judge_forecasts(returns, 0 * returns + var, 0 * returns + es).summary()

    right = judged(true_var, shape.expect(lb=true_var, conditional=True))
    wrong = judged(normal_var, shape.std() * stats.norm.pdf(stats.norm.ppf(0.99)) / 0.01)
    assert (right[["kupiec", "es_test"]] < 0.05).mean().max() < 0.1
    assert (wrong[["kupiec", "es_test"]] < 0.05).mean().min() > 0.7
    assert right["es_ratio"].mean() == pytest.approx(1, abs=0.02)
    assert right["pinball_loss"].mean() < wrong["pinball_loss"].mean()


def test_forecasts_are_calibrated_and_are_those_of_a_daily_update():
    returns = garch_panel(1300, 8)[0]
    book = pd.Series(1 / 8, returns.columns)
    record = tail.backtest_risk(returns, book, 0.95, window=600, every=350, workers=1)
    assert (record.summary()[["kupiec", "christoffersen", "es_test"]] > 0.01).all(axis=None)
    by_hand = tail.fit(returns.iloc[:600], method="pca").update(returns.iloc[600:640])
    assert record.var.iloc[40, 0] == pytest.approx(
        tail.forecast_risk(by_hand, book, 0.95).var, rel=1e-5
    )
    assert record.volatility.iloc[40, 0] == pytest.approx(
        tail.forecast_risk(by_hand, book).volatility, rel=1e-5
    )
    np.testing.assert_allclose(record.returns.iloc[:, 0], returns.iloc[600:] @ book)


def test_a_forecast_never_sees_its_own_horizon():
    returns = garch_panel(360, 8)[0]
    crashed = returns.copy()
    crashed.iloc[330:] -= 0.05
    before, after = (
        tail.backtest_risk(panel, tail.kelly, horizon=5, window=300, every=20)
        for panel in (returns, crashed)
    )
    assert before.var.index.equals(returns.index[300::5])
    pd.testing.assert_frame_equal(before.var.iloc[:7], after.var.iloc[:7], rtol=1e-12, atol=0)
    assert before.var.iloc[7, 0] != after.var.iloc[7, 0]


@pytest.mark.parametrize("planted", [[0.3, 1 / 1.3 - 1], [4.0], [0.0] * 11])
def test_a_forecast_does_not_know_that_a_price_will_prove_wrong_or_stale(planted):
    returns = garch_panel(320, 8)[0] / 2
    returns.iloc[303 : 303 + len(planted), 0] = planted
    # It moves the book through the factors. Held, it would be at no risk while it has no price.
    book = pd.Series(1 / 7, returns.columns[1:])
    record = tail.backtest_risk(returns, book, window=300, workers=1)
    model = tail.fit(returns.iloc[:300], method="pca")
    for row in (303, 304, 305, 308, 316):
        by_hand = tail.forecast_risk(model.update(returns.iloc[300:row]), book)
        assert record.var.iloc[row - 300, 0] == pytest.approx(by_hand.var, rel=1e-5)


def test_log_returns_are_tested_as_the_profits_that_they_stand_for():
    returns = garch_panel(330, 8)[0]
    book = pd.Series(1 / 8, returns.columns)
    simple = tail.backtest_risk(returns, book, window=300)
    logs = tail.backtest_risk(np.log1p(returns), book, window=300, kind="log")
    np.testing.assert_allclose(logs.returns, simple.returns)
    np.testing.assert_allclose(logs.var, simple.var, rtol=1e-4)


def test_a_book_is_judged_only_while_it_could_be_held():
    returns = garch_panel(500, 8)[0]
    returns.iloc[:330, 0], returns.iloc[380:, 1], returns.iloc[:490, 3] = np.nan, np.nan, np.nan
    books = pd.DataFrame(np.eye(4), returns.columns[:4], ["late", "ended", "whole", "never"])
    record = tail.backtest_risk(returns, books, 0.9, window=300, every=100, workers=1)
    table = record.summary()
    assert table["forecasts"].tolist() == [100, 80, 200, 0]
    for name in books.columns[:3]:
        own = (part[[name]].dropna() for part in (record.returns, record.var, record.es))
        alone = tail.judge_forecasts(*own, 0.9).summary()
        alone["volatility_ratio"] = ((record.returns / record.volatility) ** 2).mean() ** 0.5
        pd.testing.assert_frame_equal(table.loc[[name]], alone, check_dtype=False)
    assert table.loc["never", ["breach_rate", "kupiec"]].isna().all()
    with pytest.raises(tail.DataError, match="nothing to judge"):
        tail.backtest_risk(returns, books["never"][lambda book: book > 0], window=300, every=100)


def test_an_outcome_over_a_horizon_is_bought_and_held():
    returns = garch_panel(360, 8)[0]
    returns.iloc[[312, 319, 320], 0] = np.nan
    book = pd.Series(np.linspace(-0.2, 0.5, 8), returns.columns)
    record = tail.backtest_risk(returns, book, horizon=20, window=300, workers=1)
    prices = (1 + returns.fillna(0)).cumprod().iloc[299::20]
    np.testing.assert_allclose(record.returns.iloc[:, 0], prices.pct_change().iloc[1:] @ book)


def test_holidays_neither_pass_nor_breach():
    logs = pd.DataFrame(0.01 * np.random.default_rng(0).standard_normal((1100, 5))).add_prefix("S")
    prices = np.exp(logs.cumsum())
    # Three days in four are holidays, but only after the model has been fitted.
    prices.loc[(prices.index > 700) & (prices.index % 4 > 0), "S0"] = np.nan
    returns = (prices / prices.ffill().shift() - 1).iloc[1:]
    record = tail.backtest_risk(returns, {"S0": 1.0}, 0.9, window=700, every=400, workers=1)
    assert len(record.var) == 99
    assert record.var.iloc[0, 0] == pytest.approx(2 * 0.01 * stats.norm.ppf(0.9), rel=0.15)
    assert record.summary()["breach_rate"].iloc[0] < 0.17


def test_the_loss_that_ends_a_halt_is_a_breach():
    returns = garch_panel(400, 8)[0]
    returns.iloc[280:350, 0], returns.iloc[350, 0] = np.nan, -0.58
    record = tail.backtest_risk(returns, {returns.columns[0]: 1.0}, window=300, every=40, workers=1)
    assert (record.returns.index[0], record.returns.iloc[0, 0]) == (returns.index[350], -0.58)
    assert record.breaches.iloc[0, 0]


@pytest.mark.parametrize("way", ["gerber", "matrix", "exposures", "log"])
def test_a_model_is_tested_as_it_was_fitted(way):
    returns = garch_panel(310, 8)[0]
    book = pd.Series(np.linspace(-0.2, 0.5, 8), returns.columns)
    exposures = pd.DataFrame({"market": 1.0, "tilt": np.arange(8.0)}, returns.columns)
    fitted = {
        "gerber": lambda table: tail.fit(table, matrix="gerber", n_factors=2),
        "matrix": lambda table: tail.fit(table, matrix=returns.cov(), n_factors=2),
        "exposures": lambda table: tail.fit_exposures(table, exposures),
        "log": lambda table: tail.fit(np.log1p(table), kind="log", scaling="none", n_factors=3),
    }[way]
    record = tail.backtest_risk(fitted(returns), book, window=300, workers=1)
    expected = tail.forecast_risk(fitted(returns.iloc[:300]), book).var
    assert record.var.iloc[0, 0] == pytest.approx(expected, rel=1e-3)
    np.testing.assert_allclose(record.returns.iloc[:, 0], returns.iloc[300:] @ book)
    assert any("knows the future" in each for each in record.notices) == (
        way in ("matrix", "exposures")
    )


def test_a_holding_whose_prices_stop_is_said_to_go_untested():
    returns = planted_panel(360, 6, 2).returns
    returns.iloc[330:, :2] = np.nan
    record = tail.backtest_risk(returns, {"S000": 0.5, "S002": 0.5}, window=300)
    assert [notice.split(": ")[-1] for notice in record.notices] == ["S000."]

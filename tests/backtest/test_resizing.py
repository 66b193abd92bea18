"""Strategies that aim at a volatility, and what they do between rebalances."""

import numpy as np
import pandas as pd
import pytest
from planted import planted_panel

import tailfactors as tail
from tailfactors.backtest import past

RETURNS = planted_panel(420, 10, 2).returns
# Risk quadruples for a while, soon after the only rebalance.
STORMY = RETURNS.mul(np.where((np.arange(420) >= 310) & (np.arange(420) < 335), 4, 1), axis=0)


def walked(returns, name="fat-tailed", lag=0, **options):
    rule = tail.strategy(name, **options)
    return tail.walk_forward(returns, rule, 300, 200, 10, lag=lag, risk_free=0.0252, screen=False)


@pytest.mark.parametrize("lag", [0, 2])
def test_the_accounts_match_a_plain_loop(lag):
    run = walked(STORMY, lag=lag)
    held, variance, cash = run.weights.iloc[0].to_numpy(), 0.01 / 252, run.cash.iloc[0]
    sizes, traded, earned = [1.0] * (lag + 1), np.abs(held).sum(), []
    for day, returns in enumerate(STORMY.to_numpy()[300 + lag :]):
        if day:
            step = sizes[day] / sizes[day - 1]
            traded, held = abs(step - 1) * np.abs(held).sum(), held * step
        excess = held @ (returns - cash)
        earned.append(excess + cash - 0.001 * traded)
        held = held * (1 + returns) / (1 + earned[-1])
        variance += (1 - 0.5**0.2) * ((excess / sizes[day]) ** 2 - variance)
        wanted = min(1, np.sqrt(0.01 / 252 / variance))
        sizes.append(wanted if abs(np.log(wanted / sizes[-1])) >= np.log(1.4) else sizes[-1])
    assert min(sizes) < 0.5 and sizes[-1] > 1.5 * min(sizes)
    np.testing.assert_allclose(run.returns, earned, atol=1e-12)
    held_at = pd.Series(sizes[: len(earned)], run.returns.index)
    assert run.resizings.to_dict() == pytest.approx(held_at[held_at.diff().abs() > 0].to_dict())


@pytest.mark.parametrize("name", ["fat-tailed", "targeted-equal-weight"])
def test_it_takes_the_edge_off_a_storm(name):
    cut, left = (walked(STORMY, name, resize=each).returns for each in (None, False))
    assert cut.iloc[15:35].std() < 0.6 * left.iloc[15:35].std()


def test_the_papers_method_is_left_alone():
    usual, left = (walked(STORMY, expected_returns="history", resize=r) for r in (None, False))
    pd.testing.assert_series_equal(usual.returns, left.returns)


def test_targeted_equal_weight_holds_no_bill_and_keeps_to_the_cap():
    bill = 1e-4 + 1e-5 * np.random.default_rng(0).standard_normal(420)
    returns = RETURNS.assign(BILL=bill)
    weights = walked(returns, "targeted-equal-weight").weights.iloc[0]
    assert weights.BILL == 0 and weights.drop("BILL").nunique() == 1
    forecast = tail.forecast_risk(tail.fit(returns[:300], screen=False), weights)
    assert forecast.volatility * np.sqrt(252) == pytest.approx(0.1)
    capped = walked(returns, "targeted-equal-weight", volatility=1.5, max_leverage=2)
    assert capped.weights.iloc[0].abs().sum() == pytest.approx(2)
    assert capped.risk.predicted.iloc[0] < 1


def test_the_prior_needs_no_rotation_and_shares_any_fit(monkeypatch):
    methods, fit = [], past.fit
    monkeypatch.setattr(
        past, "fit", lambda *a, **k: methods.append(k.get("method")) or fit(*a, **k)
    )
    names = ["fat-tailed", "min-variance", "combined", "kelly", "targeted-equal-weight"]
    alone = tail.walk_forward(RETURNS, names, 300, 60, workers=1)
    assert methods == ["pca"] * 2
    beside = tail.walk_forward(RETURNS, [*names, "hybrid"], 300, 60, workers=1)
    assert methods[2:] == [None] * 2
    for name in names:
        np.testing.assert_allclose(alone[name].weights, beside[name].weights, atol=1e-4)

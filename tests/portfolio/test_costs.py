"""Costs by asset, borrow fees and market impact, against cvxpy."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from planted import planted_panel, prices_of

import tailfactors as tail

CAPITAL = 2e7


def market(seed, n_assets):
    returns = planted_panel(260, n_assets, seed=seed).returns
    rng, prices = np.random.default_rng(seed), prices_of(returns)
    sizes = rng.normal(11, 1.5, n_assets) + rng.normal(0, 0.3, prices.shape)
    return returns, prices, pd.DataFrame(np.exp(sizes), prices.index, prices.columns)


@pytest.mark.parametrize("seed", range(12))
def test_the_optimum_with_every_cost_is_cvxpys(seed):
    n = (12, 30, 150)[seed % 3]
    returns, prices, volumes = market(seed, n)
    rng, assets = np.random.default_rng(seed), returns.columns
    held = pd.Series(rng.dirichlet(np.ones(n)) * 1.4 - 0.4 / n, assets)
    means, spread, fee = (pd.Series(rng.uniform(0, top, n), assets) for top in (0.1, 30, 400))
    spread *= seed % 4 > 0
    participation, coefficient = (None, 0.05)[seed % 2], 10.0 ** (seed % 5 - 3)
    covariance = returns.cov() + 1e-5 * np.eye(n)
    limits = [
        tail.Bounds(-0.5, 0.8),
        tail.Turnover(1.0, held),
        tail.TradingCosts(spread, held, years=0.5),
        tail.BorrowCosts(fee),
        tail.MarketImpact(
            volumes, prices, CAPITAL, held,
            coefficient=coefficient, participation=participation, years=0.5,
        ),
    ]  # fmt: skip
    objective = tail.MeanVariance(4)
    ours = tail.optimize(returns, objective, limits, expected_returns=means, covariance=covariance)

    money = (volumes * prices).iloc[-63:].median().to_numpy()
    sigma = np.sqrt((returns.iloc[-63:] ** 2).mean().to_numpy())
    w = cp.Variable(n)
    trade = cp.abs(w - held.to_numpy())
    impact = coefficient * sigma * np.sqrt(CAPITAL / money)
    costs = (spread.to_numpy() / 1e4 @ trade + impact @ cp.power(trade, 1.5)) / 0.5
    costs += fee.to_numpy() / 1e4 @ cp.neg(w)
    risk = cp.quad_form(w, cp.psd_wrap(252 * covariance.to_numpy()))
    rules = [cp.sum(w) == 1, w >= -0.5, w <= 0.8, cp.sum(trade) <= 1]
    rules += [trade <= participation * money / CAPITAL] if participation else []
    problem = cp.Problem(cp.Maximize(means.to_numpy() @ w - 2 * risk - costs), rules)
    best = problem.solve(cp.CLARABEL)
    np.testing.assert_allclose(ours, w.value, atol=1e-3)
    w.value = ours.to_numpy()
    assert problem.objective.value > best - 1e-7
    assert max(np.max(rule.violation()) for rule in rules) < 1e-6


def test_a_trade_that_the_spread_holds_at_zero_does_not_stall_the_solver():
    returns, prices, volumes = market(0, 8)
    model, rng = tail.fit(returns, method="pca"), np.random.default_rng(0)
    for capital in np.logspace(4, 10, 30):
        held, means = (pd.Series(rng.dirichlet(np.ones(8)), returns.columns) for _ in range(2))
        limits = [
            tail.TrackingError(0.06, held),
            tail.TradingCosts(200, held),
            tail.MarketImpact(volumes, prices, capital, held),
        ]
        weights = tail.optimize(model, tail.MaxReturn(), limits, expected_returns=means / 2)
        assert weights @ means > held @ means - 1e-9


@pytest.mark.parametrize("objective", [tail.MinExpectedShortfall(), tail.MinFourthMoment()])
def test_a_larger_book_trades_less(objective):
    returns, prices, volumes = market(0, 12)
    held = pd.Series(1 / 12, returns.columns)
    traded = [
        (tail.optimize(returns, objective, [impact]) - held).abs().sum()
        for impact in (tail.MarketImpact(volumes, prices, size, held) for size in (1e6, 1e9, 1e12))
    ]
    assert traded[0] > traded[1] > traded[2] > 0


def test_later_volumes_are_not_seen_and_missing_ones_are_said():
    returns, prices, volumes = market(1, 12)
    held, volumes = pd.Series(1 / 12, returns.columns), volumes.drop(columns="S003")
    books = []
    for table in (volumes, volumes.iloc[:201]):
        impact = tail.MarketImpact(table, prices, 1e9, held)
        with pytest.warns(tail.TailFactorsWarning, match="volumes has no value for S003"):
            books.append(tail.optimize(returns.iloc[:200], tail.MinVariance(), [impact]))
    pd.testing.assert_series_equal(*books, check_exact=True)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"capital": 1}, "in money"),
        ({"participation": 10}, "0.1 is 10%"),
        ({"prices": market(0, 12)[0]}, "not returns"),
        ({"prices": market(0, 12)[1].iloc[::5]}, "differ in frequency"),
        ({"prices": tail.Panel(market(0, 12)[0])}, "no prices"),
        ({"volumes": {"S000": 1e6}}, "a row for each date"),
    ],
)
def test_bad_impact_is_refused(changes, message):
    _, prices, volumes = market(0, 12)
    with pytest.raises(tail.TailFactorsError, match=message):
        tail.MarketImpact(**{"volumes": volumes, "prices": prices, "capital": 1e8} | changes)

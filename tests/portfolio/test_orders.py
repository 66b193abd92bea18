"""Whole lots, against every rounding in turn and against the limits worked out by hand."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from planted import planted_panel, prices_of

import tailfactors as tail
from tailfactors.cli.main import run


@pytest.mark.parametrize("seed", range(6))
def test_the_nearest_rounding_that_the_cash_covers(seed):
    rng, assets = np.random.default_rng(seed), list("ABCDE")
    prices = pd.Series(rng.uniform(10, 40, 5), assets)
    book = tail.Book.from_quantities({"A": 37, "B": 100}, prices, cash=20_000)
    target = pd.Series(rng.dirichlet(np.full(5, 9.0)), assets)
    placed = tail.orders(target, book, lots=10, cost_bps=30)

    held, price = np.array([37, 100, 0, 0, 0]), prices.to_numpy()
    nearest = np.round((target.to_numpy() * book.capital / price - held) / 10)
    trades = 10 * (nearest + np.array([*product(range(-2, 3), repeat=5)]))
    left = 20_000 - trades @ price - 0.003 * np.abs(trades) @ price
    net = book.capital - 0.003 * np.abs(trades) @ price
    errors = (((held + trades) * price / net[:, None] - target.to_numpy()) ** 2).sum(axis=1)
    assert ((placed["weight"] - target) ** 2).sum() <= 1.011 * errors[left >= 0].min()
    assert (placed["order"] % 10 == 0).all()
    paid = placed["order"] @ prices + 0.003 * placed["order"].abs() @ prices
    assert 0 <= placed.attrs["cash"] == pytest.approx(20_000 - paid)


def test_closing_sells_the_odd_shares_and_a_short_stays_short():
    book = tail.Book.from_quantities({"A": 137.5}, {"A": 10, "B": 7, "C": 9}, cash=8625)
    placed = tail.orders({"A": 0, "B": 1.3, "C": -0.3}, book, lots={"A": 100, "B": 100})
    assert placed["order"].to_dict() == {"B": 1800, "C": -333, "A": -137.5}


def test_costs_are_found_from_tiny_lots():
    book = tail.Book.from_quantities({"A": 1e6}, {"A": 10, "B": 7, "C": 9})
    placed = tail.orders({"B": 0.5, "C": 0.5}, book, cost_bps=10)
    assert 0 <= placed.attrs["cash"] < placed.attrs["costs"]


def test_a_foreign_line_trades_at_its_price_in_the_base_currency(tmp_path):
    (tmp_path / "fx.csv").write_text("Date,EURUSD\n2020-01-02,1.25\n2020-01-03,1.25\n")
    facts = {"currencies": {"E": "EUR"}, "base_currency": "USD", "fx": tmp_path / "fx.csv"}
    book = tail.Book.from_quantities({"E": 10}, {"E": 80, "N": 5}, cash=1000, **facts)
    assert tail.orders({"E": 1}, book)["order"]["E"] == 10
    with pytest.raises(tail.DataError, match="several currencies"):
        tail.orders({"N": 1}, book)


@pytest.fixture(scope="module")
def market():
    returns = planted_panel(300, 60, 2, seed=1).returns
    return tail.fit(returns, n_factors=2), prices_of(returns)


@pytest.mark.parametrize("capital", [3e5, 2e6, 1e9])
def test_the_rounded_book_meets_the_mandate(market, capital):
    model, prices = market[0], market[1].iloc[-1]
    alpha = pd.Series(np.random.default_rng(0).normal(0, 0.03, 60), model.assets)
    groups = pd.Series(np.arange(60) % 4, model.assets).map("G{}".format)
    limits = [
        tail.Budget(1),
        tail.LongOnly(),
        tail.Ucits(),
        tail.MaxHoldings(22),
        tail.MinPosition(0.02),
        tail.GroupLimits(groups, upper=0.27),
        tail.TrackingError(0.02),
        tail.Turnover(1.4),
    ]
    mandate = tail.Mandate(tail.MaxReturn(), limits)
    book = tail.Book.from_quantities((capital / 60 / prices).round(), prices, cash=50)
    weights = mandate.weights(model, book.weights, expected_returns=alpha)
    placed = tail.orders(weights, book, mandate, model)

    after = (placed["after"] * prices / book.capital).reindex(model.assets)
    active, held = after - 1 / 60, after[after != 0]
    assert len(held) <= 22
    assert 0.02 <= held.min() <= held.max() <= 0.1
    assert held[held > 0.05].sum() <= 0.4
    assert after.groupby(groups).sum().max() <= 0.27
    assert 0.0195 < np.sqrt(252 * active @ model.covariance() @ active) <= 0.02
    assert (after - book.weights).abs().sum() <= 1.4
    assert 0 <= placed.attrs["cash"] <= prices.max()
    assert (after - weights).abs().sum() < 1e-5 + 30 * prices.max() / capital


@pytest.mark.parametrize("capital", [1e6, 1e9])
def test_limits_hold_on_the_capital_that_the_mandates_costs_leave(market, capital):
    model, prices = market
    rng, last = np.random.default_rng(0), prices.iloc[-1]
    alpha, bps = (pd.Series(rng.uniform(low, 40, 60), model.assets) for low in (-40, 5))
    impact = tail.MarketImpact(0 * prices + capital / 200, prices, capital, years=2)
    limits = [tail.LongOnly(), tail.Ucits(), tail.TradingCosts(bps, years=0.5), impact]
    mandate = tail.Mandate(tail.MaxReturn(), limits)
    book = tail.Book.from_quantities({"S000": 100}, last, cash=capital - 100 * last.S000)
    weights = mandate.weights(model, book.weights, expected_returns=alpha / 100)
    placed = tail.orders(weights, book, mandate, model)

    traded, recent = placed["value"].abs(), prices.iloc[-64:]
    volatility = np.sqrt((recent.pct_change() ** 2).mean())
    moves = volatility * np.sqrt(traded / (capital / 200 * recent.iloc[1:]).median())
    assert placed.attrs["costs"] == pytest.approx((traded * (bps / 1e4 + moves)).sum())
    values = placed["after"] * last[placed.index]
    left = capital - values.sum() - placed.attrs["costs"]
    assert 0 <= placed.attrs["cash"] == pytest.approx(left, abs=1e-3)
    after = values / (values.sum() + placed.attrs["cash"])
    np.testing.assert_allclose(placed["weight"], after)
    assert 0.099 < after.max() <= 0.1
    assert 0.39 < after[after > 0.05].sum() <= 0.4


def test_what_was_not_to_trade_is_not_sold_for_the_costs():
    book = tail.Book.from_quantities({"A": 1e6}, {"A": 10, "B": 10}, cash=3e7)
    placed = tail.orders({"A": 0.25, "B": 0.5}, book, cost_bps={"A": 5, "B": 20})
    assert placed["order"].to_dict() == {"A": 0, "B": round(2e6 / 1.001)}


def test_what_cannot_be_ordered_is_refused(market):
    model, prices = market[0], market[1].iloc[-1]
    book = tail.Book.from_quantities({"S000": 10}, prices)
    weights = pd.Series(0.05, model.assets[:20])
    with pytest.raises(tail.InfeasibleError, match="smaller lots"):
        tail.orders(weights, book, [tail.Bounds(0, 0.05), tail.Bounds({"S001": 0.05})], model)
    with pytest.raises(tail.InfeasibleError, match="themselves miss MaxHoldings"):
        tail.orders(weights, book, [tail.MaxHoldings(5)], model)
    with pytest.raises(tail.DataError, match=r"no price .* NEW"):
        tail.orders({"NEW": 1}, book)


def test_the_command_writes_orders(market, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    market[1].to_csv("prices.csv")
    (tmp_path / "held.csv").write_text("ticker,quantity\nS000,5000\nS001,3000\n")
    line = "weights prices.csv --objective min-variance --long-only --max-holdings 3 --n-factors 2"
    assert run(f"{line} --holdings held.csv --orders --lots 10 -o out.csv".split()) == 0
    placed = pd.read_csv("out.csv", index_col=0)
    assert np.count_nonzero(placed["after"]) == 3
    assert (placed["order"] % 10 == 0).all()
    assert -10 * placed["price"].max() < placed["order"] @ market[1].iloc[-1][placed.index] <= 0


def test_the_command_weighs_and_reserves_each_cost_for_a_dated_signal(
    market, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    prices, rng = market[1], np.random.default_rng(0)
    signal = pd.DataFrame(rng.normal(0, 0.05, (2, 60)), prices.index[[-30, -5]], prices.columns)
    bps, volumes = pd.Series(rng.uniform(5, 50, 60), prices.columns, name="bps"), 1e7 / prices
    tables = {
        "prices": prices,
        "signal": signal,
        "volumes": volumes,
        "bps": bps.rename_axis("asset"),
    }
    for name, table in tables.items():
        table.to_csv(f"{name}.csv")
    (tmp_path / "held.csv").write_text("ticker,quantity\nS000,5000\nS001,3000\n")
    line = (
        "weights prices.csv --objective mean-variance --min-weight -0.1 --n-factors 2 --orders "
        "--expected-returns signal.csv --holdings held.csv --cost-bps bps.csv --borrow-bps 300 "
        "--volumes volumes.csv --cost-years 0.5 -o out.csv"
    )
    assert run(line.split()) == 0

    panel = tail.read_panel("prices.csv")
    book, model = tail.read_book("held.csv", panel), tail.fit(panel, n_factors=2)
    impact = tail.MarketImpact(volumes, prices, book.capital, years=0.5)
    limits = [tail.Bounds(-0.1), tail.TradingCosts(bps, years=0.5), tail.BorrowCosts(300), impact]
    mandate = tail.Mandate(tail.MeanVariance(), limits, expected_returns=signal.iloc[-1])
    expected = tail.orders(mandate.weights(model, book.weights), book, mandate, model)
    placed = pd.read_csv("out.csv", index_col=0)
    np.testing.assert_allclose(placed["order"], expected["order"][placed.index], atol=1)
    assert placed["value"].sum() <= -0.99 * expected.attrs["costs"] < 0

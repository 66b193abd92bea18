"""Each figure of a risk run, against the same worked out the long way."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from morning_files import FX, LINES, PRICES, RATES, book_on, models
from planted import hard_panel
from scipy.optimize import minimize
from scipy.stats import norm

import tailfactors as tail
from tailfactors.factors.volatility.dynamics import Dynamics
from tailfactors.risk.contributions import Contributions
from tailfactors.risk.exposures import exposures
from tailfactors.risk.forecast import checked_scenarios

pytestmark = pytest.mark.filterwarnings("ignore::tailfactors.TailFactorsWarning")
FIGURES = ["volatility", "var", "es"]
BOOK = book_on(-1)
GROUPINGS = ["asset", "currency", "desk", "sector"]


@cache
def run_over(horizon):
    before, today = models()
    draws = {"n_scenarios": 5000} if horizon > 1 else {}
    return tail.risk_run(today, BOOK, horizon=horizon, previous=before, **draws), draws


def grouped(run, name):
    return {"asset": run.by_asset, "currency": run.by_currency, **run.by_tag}[name]


def lines_of(book):
    cash = book.cash_by_currency.rename("value").rename_axis("currency").reset_index()
    cash = cash.assign(asset="Cash " + cash["currency"], desk="(cash)", sector="(cash)")
    return pd.concat([book.positions, cash], ignore_index=True)


def amounts(lines):
    """Money on each stock and on each foreign currency."""
    stocks = lines[~lines["asset"].str.startswith("Cash")].groupby("asset")["value"].sum()
    foreign = lines.groupby("currency")["value"].sum().drop("USD", errors="ignore")
    return pd.concat([stocks, foreign.add_suffix("/USD")])


def risk(held, model=None, **options):
    wide = exposures(model or models()[1], BOOK).model
    return tail.forecast_risk(wide, held, **options).summary()[FIGURES].iloc[0]


@pytest.mark.parametrize("horizon", [1, 5])
def test_the_parts_add_up_to_the_forecast(horizon):
    run, draws = run_over(horizon)
    whole = risk(amounts(lines_of(BOOK)), horizon=horizon, **draws)
    np.testing.assert_allclose(run.summary[FIGURES].iloc[0], whole, rtol=1e-6)
    for table in (run.by_factor, *(grouped(run, name) for name in GROUPINGS)):
        np.testing.assert_allclose(table[FIGURES].sum(), whole, rtol=1e-6)
    assert run.by_tag["desk"]["exposure"].sum() == pytest.approx(BOOK.capital)


@pytest.mark.parametrize("name", GROUPINGS)
def test_components_and_marginals_are_slopes(name):
    lines, table = lines_of(BOOK), grouped(run_over(1)[0], name)

    wide = exposures(models()[1], BOOK).model
    scenarios, covariance = wide.scenarios().to_numpy(), wide.covariance().to_numpy()

    def logs(step):
        """Of the volatility and of the scenarios' ES, whose fitted tail is shared as they are."""
        held = amounts(lines.assign(value=lines["value"] + step))
        held = held.reindex(wide.assets, fill_value=0).to_numpy()
        profits, volatility = scenarios @ held, np.sqrt(held @ covariance @ held)
        es = tail.tail_risk(profits, 1 - 4 / len(profits))["es"] * volatility / profits.std()
        return np.log([volatility, es])

    def slope(step):
        return (logs(1e-6 * step) - logs(-1e-6 * step)) / 2e-6 * table[["volatility", "es"]].sum()

    for group, row in table.iterrows():
        chosen = lines["value"] * (lines[name] == group)
        np.testing.assert_allclose(row[["volatility", "es"]], slope(chosen), atol=1)
        bought = slope(chosen.abs())["es"] / chosen.abs().sum()
        assert row["marginal_es"] == pytest.approx(bought, rel=2e-4, abs=1e-6)


@pytest.mark.parametrize(("name", "horizon"), [*((name, 1) for name in GROUPINGS), ("desk", 5)])
def test_an_increment_is_the_risk_that_goes_with_the_row(name, horizon):
    (run, draws), lines = run_over(horizon), lines_of(BOOK)
    for group, row in grouped(run, name).iterrows():
        rest = risk(amounts(lines[lines[name] != group]), horizon=horizon, **draws)
        expected = [run.var - rest["var"], run.es - rest["es"]]
        np.testing.assert_allclose(row[["incremental_var", "incremental_es"]], expected, atol=0.1)


def test_increments_are_full_recomputations_for_minimum_variance():
    model = tail.fit(hard_panel(200, 300, 2, 0), method="pca")
    weights = pd.Series(np.linalg.solve(model.covariance(), np.ones(300)), model.assets)
    weights /= weights.sum()
    run = tail.risk_run(model, weights)
    rest = tail.forecast_risk(
        model, (1 - np.eye(300)) * pd.DataFrame(dict.fromkeys(model.assets, weights))
    )
    np.testing.assert_allclose(
        run.by_asset["incremental_es"][model.assets], run.es - rest.es, atol=1e-5 * run.es
    )
    longer = tail.risk_run(model, weights, horizon=2, n_scenarios=2500)
    np.testing.assert_allclose(
        longer.by_asset["incremental_es"][model.assets] / longer.es,
        run.by_asset["incremental_es"][model.assets] / run.es,
        # They are for the horizon's average period, whose levels are not quite tomorrow's.
        atol=2e-3,
    )
    assert any("scaled to the horizon" in notice for notice in longer.notices)


def test_the_exchange_rates_part_is_their_component():
    plain = tail.forecast_risk(models()[1], BOOK).by_asset["es"]
    parts = run_over(1)[0].by_currency["fx_es"]
    assert parts.to_dict() == pytest.approx(
        {"USD": 0, "EUR": plain["EUR/USD"], "JPY": plain["JPY/USD"]}, rel=1e-5
    )


class Normal(tail.RiskModel):
    assets, periods_per_year = pd.Index([*"ABC"]), 252
    loadings = pd.DataFrame([[1.0, 0.2], [0.8, -0.5], [0.3, 0.9]], assets, ["f", "g"])
    common = pd.DataFrame([[1e-4, 3e-5], [3e-5, 2e-4]], ["f", "g"], ["f", "g"])
    specific = pd.Series([1e-4, 2e-4, 5e-5], assets)

    def factor_form(self):
        return tail.FactorForm(self.loadings, self.common, self.specific)


def test_for_normal_returns_the_parts_of_var_have_their_closed_form():
    model, held = Normal(), pd.Series([600.0, 700.0, -300.0], Normal.assets)

    def var(on_factors, on_residuals):
        return norm.ppf(0.99) * np.sqrt(
            on_factors @ model.common @ on_factors + on_residuals**2 @ model.specific
        )

    on_factors = held @ model.loadings
    whole = var(on_factors, held)
    parts = Contributions(
        exposures(model, tail.Book.from_values(held)),
        checked_scenarios(model, 0.99, 1, 50_000, 0),
        np.array([1, whole, 1, 1]),
    )
    covariance = model.covariance()
    shares = held * (covariance @ held) / (held @ covariance @ held)
    np.testing.assert_allclose(parts.by("asset")["var"][held.index] / whole, shares, atol=0.06)
    without = [
        var(on_factors * [0, 1], held),
        var(on_factors * [1, 0], held),
        var(on_factors, 0 * held),
    ]
    by_factor = parts.by_factor()
    np.testing.assert_allclose(
        by_factor["incremental_var"], whole - np.array(without), atol=0.03 * whole
    )
    np.testing.assert_allclose(
        by_factor["exposure"][:2], on_factors * np.sqrt(np.diag(model.common))
    )


def test_the_change_has_four_causes_that_add_up():
    (before, today), old = models(), book_on(-2, LINES.iloc[:-1])
    run = tail.risk_run(today, BOOK, previous=before, previous_book=old)
    now = amounts(lines_of(BOOK))
    then, since = (
        np.sqrt(np.diag(wide.covariance()))
        for wide in (exposures(each, BOOK).model for each in (before, today))
    )
    ratio = pd.Series(since / then, exposures(today, BOOK).model.assets)[now.index]
    steps = [
        risk(amounts(lines_of(old)), before),
        risk(amounts(lines_of(book_on(-1, LINES.iloc[:-1]))), before),
        risk(now, before),
        risk(now * ratio, before),
        risk(now),
    ]
    np.testing.assert_allclose(run.change, [steps[0], *np.diff(steps, axis=0), steps[-1]], atol=0.1)
    assert abs(run.change.loc["correlation", "volatility"]) > 0
    profit = book_on(-1, LINES.iloc[:-1]).capital - old.capital
    assert run.profit.iloc[0].tolist() == pytest.approx(
        [1, profit, steps[0]["var"], -profit > steps[0]["var"]], rel=1e-5
    )


def test_by_default_the_last_run_held_todays_quantities():
    before, today = models()
    stated = tail.risk_run(today, BOOK, previous=before, previous_book=book_on(-2))
    run = run_over(1)[0]
    np.testing.assert_allclose(run.change, stated.change, atol=0.1)
    assert not run.change.loc["trades"].any()
    assert run.profit["profit"].item() == pytest.approx(
        BOOK.capital - book_on(-2).capital, rel=1e-5
    )


def test_a_loss_over_several_days_is_set_against_the_var_for_as_many():
    before = models()[0]
    days = pd.bdate_range(PRICES.index[-1], periods=3)
    after = before.update(pd.DataFrame(-0.04, days, PRICES.columns))
    old = tail.Book.from_values({"S000": 1000.0})
    run = tail.risk_run(after, tail.Book.from_values({"S000": 1000 * 0.96**3}), previous=before)
    expected = [3, 1000 * (0.96**3 - 1), tail.forecast_risk(before, old, horizon=3).var, True]
    assert run.profit.iloc[0].tolist() == pytest.approx(expected, rel=1e-4)


def test_a_model_saved_long_ago_still_gives_a_var_for_the_whole_span():
    returns = PRICES.pct_change().iloc[1:]
    before = tail.fit(returns.iloc[:-100], method="pca")
    book = tail.Book.from_values({"S000": 50.0})
    run = tail.risk_run(before.update(returns.iloc[-100:]), book, previous=before)
    worth = 50 * PRICES["S000"].iloc[-101] / PRICES["S000"].iloc[-1]
    var = tail.forecast_risk(before, {"S000": worth}, horizon=100, n_scenarios=5000).var
    assert run.profit.iloc[0, :3].tolist() == pytest.approx([100, 50 - worth, var], rel=1e-4)


def test_risk_against_a_benchmark_is_that_of_the_difference():
    (before, today), index = models(), pd.Series({"S000": 0.4, "S002": 0.3, "S007": 0.3})
    members = tail.Book.from_weights(index, base_currency="USD")
    run = tail.risk_run(today, BOOK, benchmark=members, previous=before)
    short = pd.concat([index, pd.Series({"EUR/USD": 0.3})]) * BOOK.capital
    active = amounts(lines_of(BOOK)).sub(short, fill_value=0)
    np.testing.assert_allclose(run.summary.loc["active", FIGURES], risk(active), rtol=1e-6)
    assert run.summary.loc["book", "es"] == pytest.approx(run_over(1)[0].es)
    assert run.by_tag["desk"]["es"].sum() == pytest.approx(run.es)
    grown = (PRICES.iloc[-1] / PRICES.iloc[-2])[index.index]
    grown["S002"] *= RATES["EURUSD"].iloc[-1] / RATES["EURUSD"].iloc[-2]
    earned = BOOK.capital - book_on(-2).capital / (index / grown).sum()
    assert run.profit["active_profit"].item() == pytest.approx(earned, rel=1e-4)
    alone = run_over(1)[0].profit
    pd.testing.assert_frame_equal(run.profit[alone.columns], alone, rtol=1e-4)
    assert run.profit["active_var"].item() == pytest.approx(run.change.loc["last run", "var"])
    assert "Active profit" in tail.risk_run_report(run).html()


def test_a_book_that_is_its_benchmark_has_no_active_risk():
    held = {"S000": 0.5, "S001": 0.5}
    before, today = models()
    run = tail.risk_run(today, held, benchmark=held, previous=before, hedges=["S002"])
    assert (run.es, run.trades["hedge"].item()) == (0, 0)
    assert "0.00%" in tail.risk_run_report(run).html()


def test_a_trade_in_a_foreign_stock_carries_its_currency():
    run = tail.risk_run(models()[1], BOOK, trade={"S002": -1e5, "S009:USD": 5e4})
    bought = pd.Series({"S002": -1e5, "EUR/USD": -1e5, "S009": 5e4})
    expected = risk(amounts(lines_of(BOOK)).add(bought, fill_value=0))
    np.testing.assert_allclose(run.what_if.loc["after the trade", FIGURES], expected, rtol=1e-6)
    assert run.what_if["es_change"].tolist() == pytest.approx([0, expected["es"] - run.es])


def test_no_search_finds_a_much_better_hedge():
    names, held = ["S007", "S008", "EUR/USD"], amounts(lines_of(BOOK))

    def es(hedge):
        return risk(held.add(pd.Series(hedge, names), fill_value=0))["es"]

    run = tail.risk_run(models()[1], BOOK, hedges=["S007:USD", "S008:USD", "EUR/USD"])
    hedged = run.what_if.loc["after the hedge", "es"]
    assert hedged == pytest.approx(es(run.trades["hedge"].to_numpy()), rel=1e-6)
    searched = minimize(
        lambda x: es(x * 1e5), -np.ones(3), method="Nelder-Mead", options={"maxfev": 80}
    )
    assert hedged < min(0.8 * run.es, 1.005 * searched.fun)


def test_a_hedge_keeps_to_its_cap_and_sells_a_lone_holding_outright():
    model, book = models()[1], tail.Book.from_values({"S000": 1000.0})
    assert tail.risk_run(model, book, hedges={"S000": 5000}).trades[
        "hedge"
    ].item() == pytest.approx(-1000, abs=1)
    capped = tail.risk_run(model, book, hedges={"S000": 300})
    assert capped.trades["hedge"].item() == pytest.approx(-300)
    assert "as much as it may of S000" in capped.notices[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"previous_book": BOOK}, "give previous"),
        ({"previous": "today"}, "as it was before"),
        ({"previous": "before", "previous_book": {"S000": 1.0}}, "both as weights"),
        ({"previous": "before", "previous_book": replace(BOOK, base_currency="EUR")}, "one base"),
        (
            {"benchmark": tail.Book.from_values({"S000": 1.0}, base_currency="EUR", fx=FX)},
            "one base",
        ),
        ({"by": ["trader"]}, "no column 'trader'"),
        ({"history": PRICES.pct_change().iloc[1:]}, "only stress tests"),
        ({"hedges": "S000"}, "list instruments"),
        ({"hedges": {"S000": -1}}, "above 0"),
        ({"trade": {"S0O0": 1.0}}, "S0O0"),
        ({"trade": {}}, "empty"),
        ({"workers": 2}, "only a backtest"),
        ({"seed": 1}, "no use over one period"),
    ],
)
def test_an_argument_is_used_or_refused(options, message):
    named = dict(zip(("before", "today"), models(), strict=True))
    if "previous" in options:
        options = options | {"previous": named[options["previous"]]}
    with pytest.raises(tail.TailFactorsError, match=message):
        tail.risk_run(named["today"], BOOK, **options)


def test_the_last_runs_figure_is_what_that_run_gave():
    """With currencies added to each, a model and its update fit alike, but for the later day."""
    before = tail.fit(PRICES.pct_change().iloc[1:-1], method="pca")
    alone = tail.risk_run(replace(before), book_on(-2)).es
    today = before.update(PRICES.pct_change().iloc[-1:])
    run = tail.risk_run(today, BOOK, previous=before)
    assert run.change.loc["last run", "es"] == pytest.approx(alone, rel=1e-6)
    then, now = (exposures(each, BOOK).model.next_period() for each in (before, today))
    np.testing.assert_allclose(now.history.shocks[:-1], then.history.shocks, atol=1e-5)


def test_the_last_run_shares_todays_fit_only_where_they_are_equal(monkeypatch):
    before, today = models()
    fits, fitted = [], Dynamics.fitted
    monkeypatch.setattr(Dynamics, "fitted", lambda *given: fits.append(1) or fitted(*given))
    tail.risk_run(today, BOOK, previous=before)
    assert len(fits) == 1
    other = tail.fit(before.history, n_factors=1)
    run = tail.risk_run(today, BOOK, previous=other)
    assert len(fits) == 3
    assert run.change.loc["last run", "var"] != run_over(1)[0].change.loc["last run", "var"]

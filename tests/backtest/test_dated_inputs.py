"""Dated tables are seen only as of each decision, and the ledger charges what they say."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from planted import planted_panel, prices_of

import tailfactors as tail

RETURNS = planted_panel(240, 8, 2).returns
PRICES, DATES, ASSETS = prices_of(RETURNS), RETURNS.index, RETURNS.columns
CUT = 180
KELLY = tail.strategy("kelly", method="pca", n_factors=2)


@cache
def _tables(seed):
    rng = np.random.default_rng(seed)

    def drawn(low, high):
        return pd.DataFrame(rng.uniform(low, high, RETURNS.shape), DATES, ASSETS)

    weights = drawn(0, 1)
    return {
        "signal": drawn(-0.1, 0.2),
        "benchmark": weights.div(weights.sum(axis=1), axis=0),
        "targets": drawn(-0.1, 0.3),
        "groups": drawn(0, 1).rank(axis=1).map(lambda rank: "xy"[int(rank) % 2]),
        "costs": drawn(1, 60),
        "borrow": drawn(10, 900),
        "volumes": drawn(1, 9) ** 6,
        "prices": PRICES.iloc[1:] * drawn(0.98, 1.02),
        "rate": drawn(0, 0.08).iloc[:, 0],
    }


def tables(seed):
    return dict(_tables(seed))


def run_on(given, lag):
    limits = [
        tail.TrackingError(0.06, given["benchmark"]),
        tail.GroupLimits(given["groups"], upper=0.55),
        tail.TradingCosts(given["costs"]),
        tail.BorrowCosts(given["borrow"]),
        tail.MarketImpact(given["volumes"], given["prices"], 1e5),
        tail.Budget(0.5, 1),
    ]

    def by_hand(past, holdings, expected_returns):
        # Even a whole table, inside a function of one's own, is cut to the day.
        tracking = tail.TrackingError(0.06, given["benchmark"])
        return tail.optimize(past, tail.MaxReturn(), [tracking], expected_returns=expected_returns)

    rules = [tail.Mandate(tail.MeanVariance(), limits), by_hand, given["targets"], KELLY]
    options = {"expected_returns": given["signal"], "risk_free": given["rate"], "lag": lag}
    options["workers"] = 1
    return tail.walk_forward(RETURNS, rules, 150, 30, **options)


@pytest.fixture(scope="module")
def originals():
    return {lag: run_on(tables(0), lag) for lag in (0, 2)}


@pytest.mark.parametrize(("name", "lag"), [*((name, 0) for name in tables(0)), ("signal", 2)])
def test_rewriting_a_tables_future_changes_only_the_future(originals, name, lag):
    before, given = originals[lag], tables(0)
    given[name] = pd.concat([given[name].iloc[:CUT], tables(1)[name].iloc[CUT:]])
    after = run_on(given, lag)
    for rule, run in before.items():
        assert run.failures.empty
        assert run.weights.index[1] == DATES[CUT + lag]
        pd.testing.assert_frame_equal(run.weights[:2], after[rule].weights[:2], check_exact=True)
        early = run.returns.loc[: DATES[CUT]]
        pd.testing.assert_series_equal(early, after[rule].returns[: len(early)], check_exact=True)
    users = {"targets": ["targets"], "signal": ["mandate", "by_hand", "kelly"]}
    for rule in users.get(name, ["mandate"]):
        assert (before[rule].weights - after[rule].weights).abs().max(axis=None) > 1e-6


def test_a_table_of_weights_is_traded_at_the_close_of_its_dates():
    saturday = DATES[40] + pd.offsets.Week(weekday=5)
    targets = pd.DataFrame({"S000": [1, np.nan], "S001": [np.nan, 0.5]}, [DATES[9], saturday])
    run = tail.walk_forward(RETURNS, targets, cost_bps=0)
    # Monday is the first close at which Saturday's row is known.
    tuesday = saturday + pd.Timedelta(days=3)
    assert run.weights.index.tolist() == [DATES[10], tuesday]
    np.testing.assert_allclose(run.returns[: DATES[40]], RETURNS["S000"].iloc[10:41])
    assert run.returns[tuesday] == pytest.approx(RETURNS.loc[tuesday, "S001"] / 2)
    long = targets.stack().dropna()
    for form in (long, long.reset_index()):
        pd.testing.assert_frame_equal(tail.walk_forward(RETURNS, form).weights, run.weights)


def test_stale_missing_and_late_rows_are_said():
    signal = tables(0)["signal"].iloc[155:185].drop(columns="S007")
    rate = pd.Series(0.02, DATES.delete(range(160, 200)))

    def rule(past, expected_returns):
        return expected_returns

    with pytest.warns(tail.TailFactorsWarning):
        run = tail.walk_forward(RETURNS, rule, 150, 30, expected_returns=signal, risk_free=rate)
    assert "expected_returns has no row on or before" in run.failures[DATES[150]]
    said = run.events["event"].groupby(level=0).agg(" ".join)
    assert "has no value for S007" in said[DATES[180]]
    assert ["expected_returns is stale" in text for text in said] == [False, True]
    assert ["risk_free is stale" in text for text in said] == [True, False]
    assert len(run.notices) == 4
    np.testing.assert_array_equal(run.weights.iloc[:, :7], signal.loc[DATES[[179, 184]]])


def test_a_row_labelled_by_its_month_is_first_seen_at_the_months_end():
    months = DATES.strftime("%Y-%m").unique()
    signal = pd.DataFrame({"S000": np.arange(len(months)) / 100}, months)
    run = tail.walk_forward(
        RETURNS, lambda past, expected_returns: expected_returns, 150, 30, expected_returns=signal
    )
    decided = DATES[DATES.get_indexer(run.weights.index) - 1]
    ended = (decided + pd.Timedelta(days=1)).to_period("M") - 1
    np.testing.assert_array_equal(run.weights["S000"], signal.loc[ended.astype(str), "S000"])


def test_every_cost_by_plain_arithmetic():
    given, book = tables(0), pd.Series({"S000": 0.8, "S001": -0.4})
    impact = tail.MarketImpact(given["volumes"], PRICES, 1e7, coefficient=0.7)
    options = {"borrow_bps": given["borrow"], "impact": impact}
    run = tail.walk_forward(RETURNS, lambda past: book, 200, 1, given["costs"], **options)
    held = 0 * book
    for row in (200, 201, 202):
        size, eve, recent = (book - held).abs(), DATES[row - 1], DATES[row - 63 : row]
        money = (given["volumes"] * PRICES).loc[recent].median()
        move = 0.7 * np.sqrt((RETURNS.loc[recent] ** 2).mean() * size * 1e7 / money)
        cost = (size * (given["costs"].loc[eve] / 1e4 + move)).sum()
        cost += 0.4 * given["borrow"].loc[eve, "S001"] / 1e4 / 252
        earned = RETURNS.iloc[row, :2]
        assert run.costs[DATES[row]] == pytest.approx(cost)
        assert run.returns[DATES[row]] == pytest.approx(book @ earned - cost)
        held = book * (1 + earned) / (1 + book @ earned - cost)


def test_an_order_beyond_the_participation_limit_takes_several_periods():
    impact = tail.MarketImpact(1e6 / PRICES, PRICES, 1e6, coefficient=0, participation=0.3)
    with pytest.warns(tail.TailFactorsWarning, match="spread the order"):
        run = tail.walk_forward(RETURNS / 1e6, lambda past: {"S000": 1}, 200, 50, 0, impact=impact)
    np.testing.assert_allclose(run.exposure["net"].iloc[:5], [0.3, 0.6, 0.9, 1, 1], atol=1e-6)


def test_a_mandate_file_takes_dated_files_and_is_charged_its_own_costs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given = tables(0) | {"prices": PRICES}
    for name, table in given.items():
        if name in ("benchmark", "groups"):
            table = table.rename_axis(columns="ticker").stack().rename("value")
        table.to_csv(f"{name}.csv")
    Path("fund.toml").write_text("""
        objective = "mean-variance"
        expected_returns = "signal.csv"
        benchmark = "benchmark.csv"
        tracking_error = 0.06
        cost_bps = "costs.csv"
        borrow_bps = "borrow.csv"
        groups = { file = "groups.csv", max = 0.55 }
        impact = { volumes = "volumes.csv", prices = "prices.csv", capital = 1e5 }
    """)
    impact = tail.MarketImpact(given["volumes"], PRICES, 1e5)
    limits = [
        tail.TrackingError(0.06, given["benchmark"]),
        tail.GroupLimits(given["groups"], upper=0.55),
        tail.TradingCosts(given["costs"]),
        tail.BorrowCosts(given["borrow"]),
        impact,
    ]
    options = {"expected_returns": given["signal"], "borrow_bps": given["borrow"], "impact": impact}
    mandate = tail.Mandate(tail.MeanVariance(), limits)
    expected = tail.walk_forward(RETURNS, mandate, 150, 30, given["costs"], **options)
    run = tail.walk_forward(RETURNS, tail.Mandate.from_toml("fund.toml"), 150, 30)
    np.testing.assert_allclose(run.returns, expected.returns, atol=1e-7)
    for date, book in run.weights.iterrows():
        groups = given["groups"].shift().loc[date]
        assert book.groupby(groups).sum().max() < 0.55 + 1e-6


def test_a_list_by_ticker_with_dates_in_it_is_not_a_history(tmp_path):
    (tmp_path / "b.csv").write_text(
        "date,ticker,weight\n2030-01-02,S000,0.6\n2030-01-02,S001,0.4\n"
    )
    settings = {"objective": "min-variance", "tracking_error": 0.01, "benchmark": "b.csv"}
    (limit,) = tail.Mandate.from_mapping(settings, tmp_path).constraints
    assert limit.benchmark.to_dict() == {"S000": 0.6, "S001": 0.4}


@pytest.mark.parametrize(
    ("rule", "options", "message"),
    [
        ("min-variance", {"expected_returns": tables(0)["signal"]}, "has a use for"),
        ("equal-weight", {"cost_bps": tables(0)["costs"][200:]}, "no row on or before"),
        ("equal-weight", {"cost_bps": tables(0)["costs"] / 1e4}, "basis points"),
        ("equal-weight", {"borrow_bps": {"NONE": 5}}, "none of the assets"),
        (tables(0)["benchmark"] * 100, {}, "fractions"),
        (
            {n: tail.Mandate(tail.MinVariance(), [tail.BorrowCosts(n)]) for n in (1, 2)},
            {},
            "differ in their borrow_bps",
        ),
    ],
)
def test_what_cannot_be_used_is_refused(rule, options, message):
    with pytest.raises(tail.TailFactorsError, match=message):
        tail.walk_forward(RETURNS, rule, 150, **options)

"""Whatever trades can be held, and a hard constraint holds or raises."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from mixed_panel import STOCKS, mixed_returns
from planted import planted_panel

import tailfactors as tail
from tailfactors.cli.flags.mandates import Limits
from tailfactors.portfolio import problem
from tailfactors.portfolio.mandates.keys import OBJECTIVES

pytestmark = pytest.mark.filterwarnings("ignore::tailfactors.TailFactorsWarning")

LONG = [tail.Budget(1), tail.LongOnly()]
LEFT_OUT = ["ZERO", "TWIN", "NEW", "DEAD"]
ON_EITHER = [("model", name) for name in OBJECTIVES] + [
    ("returns", name) for name in OBJECTIVES if name not in ("fat-tailed", "hybrid")
]


@pytest.fixture(scope="module")
def returns():
    return mixed_returns()


@pytest.fixture(scope="module")
def model(returns):
    return tail.fit(returns, n_factors=3)


def volatility(model, weights):
    weights = pd.Series(weights).reindex(model.assets, fill_value=0)
    return np.sqrt(252 * weights @ model.covariance() @ weights)


@pytest.mark.parametrize(("source", "name"), ON_EITHER)
def test_what_trades_is_held_where_a_floor_asks_and_not_otherwise(request, source, name):
    source, objective = request.getfixturevalue(source), OBJECTIVES[name]()
    assert not tail.optimize(source, objective, LONG)[LEFT_OUT].any()
    floors = {"BILL": 0.1, "ZERO": 0.05, "TWIN": 0.04, "NEW": 0.03}
    found = tail.optimize(source, objective, [*LONG, tail.Bounds(floors)])
    assert found.BILL >= 0.1
    assert list(found[LEFT_OUT]) == [0.05, 0.04, 0.03, 0]
    assert found.sum() == pytest.approx(1)


def test_a_floor_for_all_covers_all_that_trade(model):
    with pytest.warns(tail.TailFactorsWarning, match="that trade, so not DEAD"):
        found = tail.optimize(model, tail.MinVariance(), [tail.Bounds(0.01)])
    assert list(found[LEFT_OUT]) == [0.01, 0.01, 0.01, 0]


@pytest.mark.parametrize(("source", "name"), ON_EITHER)
def test_a_group_floor_takes_no_more_of_a_left_out_asset_than_it_needs(request, source, name):
    groups = tail.GroupLimits({"S001": "a", "NEW": "a", "ZERO": "b"}, {"a": 0.2, "b": 0.1})
    limits = [*LONG, groups, tail.Bounds(upper={"S001": 0.15})]
    found = tail.optimize(request.getfixturevalue(source), OBJECTIVES[name](), limits)
    np.testing.assert_allclose(found[["S001", "NEW", "ZERO"]], [0.15, 0.05, 0.1], atol=1e-6)


@pytest.mark.parametrize(
    ("limit", "named"),
    [
        (tail.Bounds({"DEAD": 0.01}), "DEAD"),
        (tail.Bounds(upper={"DEAD": -0.01}), "DEAD"),
        (tail.Bounds({"STRANGER": 0.01}), "STRANGER"),
        (tail.GroupLimits({"S000": "a", "DEAD": "gone"}, 0.1), "gone"),
        (tail.GroupLimits({"S000": "a", "STRANGER": "abroad"}, 0.1), "abroad"),
        (tail.TrackingError(0.05, {"S000": 0.8, "STRANGER": 0.2}), "STRANGER"),
    ],
)
def test_what_cannot_be_bought_raises_on_every_path(model, limit, named):
    for path in (
        lambda: tail.optimize(model, tail.FatTailed(), [limit]),
        lambda: tail.Mandate(tail.MinVariance(), [limit]).weights(model),
        lambda: tail.frontier(model, [limit], n_points=2),
    ):
        with pytest.raises(tail.TailFactorsError, match=named):
            path()


def test_holdings_that_still_trade_are_never_forced_out(model):
    held = {"S001": 0.2, "BILL": 0.2, "ZERO": 0.2, "TWIN": 0.2, "NEW": 0.2}
    for objective in (tail.MinVariance(), tail.Kelly()):
        found = tail.optimize(model, objective, [*LONG, tail.Turnover(0, held)])
        assert found[found != 0].to_dict() == pytest.approx(held)


def test_spending_a_line_of_cash_is_no_sale(model):
    found = tail.optimize(
        model, tail.MinVariance(), [tail.Turnover(0.1, {"S001": 0.9, "Cash (USD)": 0.1})]
    )
    assert pytest.approx(0.9) == found.S001


@pytest.mark.parametrize("rest", [{}, {"CASH": 0.3}, {"USD": 0.3}, {"BILL": 0.3}, {"ZERO": 0.3}])
@pytest.mark.parametrize("name", ["min-variance", "mvsk", "kelly"])
def test_a_benchmark_that_holds_cash_is_tracked_as_it_is(model, rest, name):
    stocks = dict.fromkeys(STOCKS, 0.7 / 12)
    limits = [tail.LongOnly(), tail.TrackingError(0.01, stocks | rest)]
    found = tail.Mandate(OBJECTIVES[name](), limits).weights(model)
    assert volatility(model, found.sub(pd.Series(stocks), fill_value=0)) < 0.01001


def test_only_a_stated_budget_forbids_a_benchmarks_cash(returns, tmp_path):
    model = tail.fit(returns[STOCKS], n_factors=3)
    benchmark = pd.Series({"S000": 0.3, "S001": 0.3, "CASH": 0.4}, name="weight")
    benchmark.rename_axis("ticker").to_csv(tmp_path / "index.csv")
    flags = Limits(
        objective="mvsk", long_only=True, tracking_error=0.01, benchmark=tmp_path / "index.csv"
    )
    assert 0.599 < flags.build(None).weights(model).sum() < 0.75
    with pytest.raises(tail.InfeasibleError, match=r"40% cash, for which Budget\(0.6, 1\)"):
        tail.optimize(model, tail.MinVariance(), [*LONG, tail.TrackingError(0.01, benchmark)])


def test_equal_weights_are_in_the_risky_assets(model):
    found = tail.optimize(model, tail.MinVariance(), [tail.TrackingError(1e-4)])
    np.testing.assert_allclose(found[STOCKS], 1 / 12, atol=2e-3)


@pytest.mark.parametrize("invested", [0.8, 1, None])
@pytest.mark.parametrize("trading", [[], [tail.Turnover(2)]], ids=repr)
def test_a_walk_forward_tracks_a_benchmark_whose_members_come_and_go(invested, trading):
    returns = planted_panel(n_periods=260, n_assets=8).returns
    returns.iloc[:150, 0] = returns.iloc[220:, 1] = returns.iloc[120:140, 2] = np.nan
    benchmark = invested and dict.fromkeys(returns, invested / 8) | {"CASH": 1 - invested}
    mandate = tail.Mandate(tail.MinVariance(), [tail.TrackingError(1e-4, benchmark), *trading])
    run = tail.walk_forward(returns, mandate, 100, 10, risk_free=0.02)
    assert run.failures.empty
    np.testing.assert_allclose(run.weights.sum(axis=1), invested or 1, atol=2e-3)
    np.testing.assert_allclose(run.weights.iloc[0, 1:], (invested or 1) / 7, atol=2e-3)


@pytest.mark.parametrize("kind", [tail.Kelly, tail.FatTailed, tail.Hybrid])
@pytest.mark.parametrize(
    "limits",
    [
        [],
        [tail.LongOnly()],
        [tail.MarketNeutral(beta=False)],
        [tail.Budget(-1)],
        [tail.Bounds(-0.05, 0.05)],
    ],
    ids=repr,
)
def test_a_bill_is_neither_levered_nor_borrowed(returns, kind, limits):
    tables = [returns[[*STOCKS, "BILL"]], returns[STOCKS]]
    pairs = [[tail.fit(each, n_factors=3) for each in tables]] + [tables] * (kind is tail.Kelly)
    for pair in pairs:
        with_bill, without = (tail.optimize(each, kind(), limits) for each in pair)
        assert with_bill.pop("BILL") == 0
        np.testing.assert_allclose(with_bill, without, atol=1e-3)


@pytest.mark.parametrize("source", ["model", "returns"])
def test_a_bill_takes_the_capital_that_kelly_has_no_use_for(request, source):
    source = request.getfixturevalue(source)
    free = tail.optimize(source, tail.Kelly(0.02), [tail.LongOnly()])
    invested = tail.optimize(source, tail.Kelly(0.02), LONG)
    assert pytest.approx(1 - free.sum(), abs=1e-3) == invested.BILL
    np.testing.assert_allclose(invested[STOCKS], free[STOCKS], atol=1e-3)


@pytest.mark.parametrize("bill_volatility", [1e-4, 1e-5, 1e-6, 1e-7])
@pytest.mark.parametrize("seed", range(3))
def test_variances_far_apart_are_solved_exactly(seed, bill_volatility):
    returns = mixed_returns(seed, bill_volatility)[[*STOCKS, "BILL"]]
    returns["BILL2"] = 2 * returns.BILL.to_numpy()[::-1]
    exact = np.linalg.solve(returns.cov(), np.ones(14))
    found = tail.optimize(returns, tail.MinVariance())
    np.testing.assert_allclose(found, exact / exact.sum(), atol=1e-5)
    for objective in (tail.MinVariance(), tail.MinFourthMoment()):
        found = tail.optimize(returns, objective, LONG)
        assert pytest.approx(0.8, abs=0.06) == found.BILL
        assert found.BILL + found.BILL2 > 0.98


@pytest.mark.parametrize("name", ["min-variance", "min-fourth-moment", "min-es"])
def test_a_book_with_no_risk_at_all_can_be_the_answer(model, name):
    limits = [*LONG, tail.Turnover(2, {"ZERO": 1})]
    found = tail.optimize(model, OBJECTIVES[name](), limits)
    assert pytest.approx(1, abs=1e-4) == found.ZERO


def test_an_asset_that_a_stated_covariance_lacks_keeps_its_own_risk(returns):
    table = returns[[*STOCKS, "TWIN"]]
    limits = [tail.Bounds({"TWIN": 0.9}), tail.LongOnly()]
    found = tail.optimize(table, tail.MinVariance(), limits, covariance=returns[STOCKS].cov())
    assert found.attrs["objective_value"] == pytest.approx((table @ found).var(), rel=0.15)


def test_an_answer_that_misses_a_constraint_is_never_returned(model, monkeypatch):
    monkeypatch.setattr(problem, "optimum", lambda _, __, guess: SimpleNamespace(weights=guess))
    floor = [tail.Bounds({"BILL": 0.1})]
    for objective in (tail.MinVariance(), tail.Kelly()):
        with pytest.raises(tail.SolverError, match="misses Bounds"):
            tail.optimize(model, objective, floor)


def random_mandate(rng, model):
    """Constraints, each with its own plain statement of how far a book is outside it."""
    assets = model.assets

    def book(size):
        return pd.Series(rng.dirichlet(np.ones(size)), rng.choice(assets, size, replace=False))

    floors, held, benchmark = book(3) * rng.uniform(0.1, 0.6), book(8), book(8)
    benchmark *= rng.choice([1, 0.7])
    groups = pd.Series(rng.integers(0, 8, len(assets)), assets).astype(str)
    floor, cap, turn, track, least, loading = rng.uniform(
        [0, 0.2, 0.3, 0.02, 0, 0.002], [0.05, 0.6, 1.5, 0.1, 0.1, 0.01]
    )

    def away(weights, centre):
        return weights.sub(centre, fill_value=0)

    choices = [
        (tail.LongOnly(), lambda w: -w.min()),
        (tail.Bounds(floors), lambda w: (floors - w[floors.index]).max()),
        (tail.Bounds(-cap, cap), lambda w: w.abs().max() - cap),
        (tail.GrossLeverage(1.5), lambda w: w.abs().sum() - 1.5),
        (tail.GroupLimits(groups, floor), lambda w: floor - w.groupby(groups).sum().min()),
        (tail.Turnover(turn, held), lambda w: away(w, held).abs().sum() - turn),
        (
            tail.TrackingError(track, benchmark),
            lambda w: volatility(model, away(w, benchmark)) - track,
        ),
        (tail.TargetReturn(least), lambda w: least - 252 * model.means @ w),
        (
            tail.FactorLimits(-loading, loading),
            lambda w: (w @ model.loadings).abs().max() - loading,
        ),
    ]
    chosen = [each for each in choices if rng.random() < 0.45]
    return [(tail.Budget(1), lambda w: abs(w.sum() - 1)), *chosen]


@pytest.mark.parametrize("seed", range(len(OBJECTIVES)))
def test_every_constraint_of_a_random_mandate_holds_or_it_raises(model, seed):
    rng, solved = np.random.default_rng(seed), 0
    objective = list(OBJECTIVES.values())[seed % len(OBJECTIVES)]()
    for _ in range(12):
        limits, breaches = zip(*random_mandate(rng, model), strict=True)
        means = {"expected_returns": "history"} if objective.uses_means else {}
        try:
            found = tail.Mandate(objective, limits).weights(model, **means)
        except tail.InfeasibleError:
            continue
        except tail.UnlimitedError:
            assert objective.name in ("max-return", "max-sharpe")
            continue
        solved += 1
        assert found.DEAD == 0
        for limit, breach in zip(limits, breaches, strict=True):
            assert breach(found) < 1e-5, limit
    assert solved >= 3


def test_a_floor_on_treasury_bills_holds_with_every_objective(market_data):
    returns = tail.read_returns(market_data / "markets" / "etfs.parquet").loc["2022":"2023"]
    model = tail.fit(returns)
    for kind in OBJECTIVES.values():
        assert tail.optimize(model, kind(), [*LONG, tail.Bounds({"BIL": 0.1})]).BIL >= 0.1


def test_four_moments_never_lever_or_borrow_a_bill(returns):
    noise = np.random.default_rng(0).normal(0, 1e-4, (len(returns), 2))
    bills = pd.DataFrame(noise + np.array([2e-4, 1e-4]), returns.index, ["HIGH", "LOW"])
    model = tail.fit(returns[STOCKS].join(bills), n_factors=3)
    found = tail.optimize(model, tail.MeanVarianceSkewnessKurtosis())[bills.columns]
    assert found.min() >= 0
    assert found.sum() <= 1 + 1e-6


def test_max_sharpe_says_that_only_bills_could_meet_the_limits(returns):
    model = tail.fit(returns[[*STOCKS, "BILL"]], n_factors=3)
    with pytest.raises(tail.InfeasibleError, match="only with bills"):
        tail.optimize(model, tail.MaxSharpe(), [tail.LongOnly(), tail.TargetVolatility(0.01)])
    with pytest.raises(tail.InfeasibleError, match="caps sum to"):
        tail.optimize(model, tail.MaxSharpe(), [tail.Bounds(0, 0.01)])


def test_a_limit_holds_by_todays_forecast_in_a_storm_that_is_expected_to_pass():
    returns = planted_panel(600, 12, 2).returns
    model = tail.fit(returns[:590]).update(5 * returns[590:])
    means = pd.Series(np.linspace(0.02, 0.1, 12), model.assets)
    limits = [tail.LongOnly(), tail.Budget(0, 1), tail.TargetVolatility(0.05)]
    weights = tail.optimize(model, tail.MaxReturn(), limits, expected_returns=means)
    assert tail.forecast_risk(model, weights).volatility * 252**0.5 == pytest.approx(0.05, 1e-4)
    assert 252 * weights @ model.holding_covariance() @ weights < 0.045**2


def test_a_bill_among_bonds_is_neither_levered_nor_borrowed():
    rng = np.random.default_rng(0)
    sizes = pd.Series({"stocks": 0.15, "long": 0.04, "medium": 0.03, "short": 0.015, "bill": 0.002})
    moves = (rng.standard_normal((500, 1)) + rng.standard_normal((500, 5))) / (2 * 252) ** 0.5
    model = tail.fit(pd.DataFrame(moves, columns=sizes.index) * sizes)
    assert tail.fat_tailed(model, 0.05)["bill"] == 0
    assert model.assets[~model.in_factors].tolist() == ["bill"]

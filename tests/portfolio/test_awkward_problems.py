"""Conflicts, degenerate data and bad arguments each have a defined outcome."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from planted import planted_panel

import tailfactors as tail
from tailfactors.portfolio.mandates.keys import OBJECTIVES
from tailfactors.portfolio.solver import interior

LONG = [tail.Budget(1), tail.LongOnly()]
SAMPLE_RISKS = [tail.MinVariance(), tail.MinFourthMoment(), tail.MinExpectedShortfall()]


@pytest.fixture(scope="module")
def returns():
    return planted_panel(n_periods=300, n_assets=12).returns


@pytest.fixture(scope="module")
def model(returns):
    return tail.fit(returns, n_factors=3)


def conflict(source, constraints, objective=SAMPLE_RISKS[0]):
    with pytest.raises(tail.InfeasibleError) as caught:
        tail.optimize(source, objective, constraints)
    return str(caught.value)


def test_caps_too_low_are_named_without_the_bystanders(returns):
    limits = [tail.Budget(1), tail.GrossLeverage(3), tail.Bounds(0, 0.2), tail.TrackingError(0.9)]
    assert conflict(returns.iloc[:, :3], limits) == (
        "no portfolio of 3 assets meets Budget(1) and Bounds(0, 0.2) together "
        "(over 3 assets, the caps sum to 0.6): loosen one of them"
    )


@pytest.mark.parametrize("name", OBJECTIVES)
def test_group_floors_past_one_are_named(model, name):
    groups = dict(zip(model.assets, "ab" * 6, strict=True))
    message = conflict(model, [*LONG, tail.GroupLimits(groups, 0.6)], OBJECTIVES[name]())
    assert "Budget(1) and GroupLimits" in message
    assert "floors sum to 1.2" in message


@pytest.mark.parametrize(
    ("extra", "named"),
    [
        (tail.TargetVolatility(0.001), "Budget(1) and TargetVolatility(0.001)"),
        (tail.TargetReturn(1.9), "Budget(1), LongOnly() and TargetReturn(1.9)"),
        (tail.MarketNeutral(), "Budget(1) and MarketNeutral()"),
        (tail.Bounds({"S001": 0.5}, 0.3), "floor of S001 is above its cap"),
        (tail.Turnover(0.1, {"S000": 0.7, "GONE": 0.3}), "no weight takes 0.3"),
    ],
    ids=repr,
)
def test_other_conflicts_are_named(model, extra, named):
    assert named in conflict(model, [extra, *LONG]) + conflict(model, [*LONG, extra])


def test_a_conflict_is_found_beyond_the_working_set_and_a_tight_fit_is_not_one():
    returns = planted_panel(n_periods=100, n_assets=200).returns
    assert "caps sum to 0.98" in conflict(returns, [tail.Bounds(0, 0.0049)])
    only = tail.optimize(returns, tail.MinFourthMoment(), [tail.Bounds(0, 0.005)])
    np.testing.assert_allclose(only, 0.005)


def test_bounds_that_fix_every_weight_are_kept_or_named(model):
    assert (tail.optimize(model, tail.FatTailed(), [tail.Bounds(0.1, 0.1)]) == 0.1).all()
    assert "floors sum to 1.2" in conflict(model, [tail.Bounds(0.1, 0.1)])


@pytest.mark.parametrize("objective", SAMPLE_RISKS, ids=repr)
def test_a_budget_in_money_scales_the_weights(model, objective):
    amounts = tail.optimize(model, objective, [tail.Budget(1e6), tail.LongOnly()])
    np.testing.assert_allclose(amounts / 1e6, tail.optimize(model, objective, LONG), atol=1e-6)


def test_the_least_volatility_is_a_ceiling_that_can_be_met():
    model = tail.fit(planted_panel(n_periods=150, n_assets=300).returns, n_factors=3)
    calmest = tail.optimize(model, tail.MinVariance(), LONG, covariance=model.covariance())
    ceiling = tail.TargetVolatility(np.sqrt(252 * calmest.attrs["objective_value"]))
    found = tail.optimize(model, tail.MinExpectedShortfall(), [*LONG, ceiling])
    np.testing.assert_allclose(found, calmest, atol=2e-3)


def test_a_hedged_fourth_moment_is_refused_under_limits_too():
    wide = planted_panel(n_periods=40, n_assets=400).returns
    limits = [tail.MarketNeutral(), tail.Bounds(-0.02, 0.02), tail.TargetReturn(0.1)]
    with pytest.raises(tail.DataError, match="no risk at all"):
        tail.optimize(wide, tail.MinFourthMoment(), limits)


def test_a_long_book_is_not_warned_of_its_closed_forms_leverage(recwarn):
    model = tail.fit(planted_panel(n_assets=12).returns / 100, n_factors=3)
    with pytest.warns(tail.TailFactorsWarning, match="times its capital"):
        tail.kelly(model)
    tail.optimize(model, tail.Kelly(), LONG)
    assert not [each for each in recwarn if "times its capital" in str(each.message)]


def test_only_plain_returns_count_their_mean_in_the_shortfall(returns, model):
    def shortfall(source):
        equal = [tail.Bounds(1 / 12, 1 / 12)]
        return tail.optimize(source, tail.MinExpectedShortfall(), equal).attrs["objective_value"]

    assert shortfall(returns + 0.001) == pytest.approx(shortfall(returns) - 0.001)
    richer = tail.fit(returns + 0.001, n_factors=3)
    assert shortfall(richer) == pytest.approx(shortfall(model), rel=1e-3)


def test_costs_do_not_cut_the_frontier_short(model):
    costs = tail.TradingCosts(5000, pd.Series(1 / 12, model.assets))
    points = tail.frontier(model, [*LONG, costs], risk=tail.MinVariance(), n_points=3).points
    assert points.expected_return.iloc[-1] == pytest.approx(252 * model.means.max(), rel=1e-4)


def test_a_failed_solve_returns_no_weights(model, monkeypatch):
    monkeypatch.setattr(interior, "_MOST_STEPS", 2)
    with pytest.raises(tail.SolverError, match="without an answer"):
        tail.optimize(model, tail.MinVariance(), LONG)


def test_a_wrong_solve_returns_no_weights(model, monkeypatch):
    monkeypatch.setattr(interior.InteriorPoint, "run", lambda *_: "solved")
    with pytest.raises(tail.SolverError, match="misses a constraint"):
        tail.optimize(model, tail.MinVariance(), [tail.Budget(0.5), tail.LongOnly()])


def test_minimum_risk_is_invested_unless_told_otherwise(model):
    assert tail.optimize(model, tail.MinVariance(), [tail.LongOnly()]).sum() == pytest.approx(1)
    with pytest.raises(tail.OptionError, match="would hold nothing"):
        tail.optimize(model, tail.MinVariance(), [tail.MarketNeutral()])


def test_negative_means_give_shorts_the_least_bad_book_or_cash(returns):
    losing = returns - returns.mean() - 0.001
    assert tail.optimize(losing, tail.Kelly()).sum() < 0
    # Equal means leave only variance to choose by.
    np.testing.assert_allclose(
        tail.optimize(losing, tail.Kelly(), LONG, screen=False),
        tail.optimize(losing, tail.MinVariance(), LONG, screen=False),
        atol=1e-6,
    )
    with pytest.warns(tail.TailFactorsWarning, match="is empty"):
        assert not tail.optimize(losing, tail.Kelly(), [tail.LongOnly()]).any()


def test_more_assets_than_periods_need_a_model_or_limits():
    wide = planted_panel(n_periods=40, n_assets=70).returns
    for objective in [*SAMPLE_RISKS, tail.MeanVarianceSkewnessKurtosis()]:
        with pytest.raises(tail.TailFactorsError, match=r"add .*LongOnly"):
            tail.optimize(wide, objective)
        assert tail.optimize(wide, objective, LONG).sum() == pytest.approx(1)
    with pytest.raises(tail.DataError, match="singular"):
        tail.optimize(wide, tail.Kelly())
    assert tail.optimize(tail.fit(wide), tail.MinVariance()).abs().max() < 0.5


def test_a_duplicate_gets_nothing_and_changes_nothing(returns):
    with pytest.warns(tail.TailFactorsWarning, match="a copy of another asset"):
        found = tail.optimize(returns.assign(TWIN=returns.S000), tail.MinVariance())
    assert found.pop("TWIN") == 0
    np.testing.assert_allclose(found, tail.optimize(returns, tail.MinVariance()), atol=1e-8)


def test_a_split_and_a_late_listing_do_not_drive_plain_weights(returns):
    clean = tail.optimize(returns, tail.MinFourthMoment(), LONG)
    split = returns.copy()
    split.loc[split.index[150], clean.idxmax()] = -0.9
    with pytest.warns(tail.TailFactorsWarning, match="Corrected"):
        assert (tail.optimize(split, tail.MinFourthMoment(), LONG) - clean).abs().max() < 0.02
    late, wildest = returns.copy(), returns.std().idxmax()
    late.loc[: late.index[230], wildest] = np.nan
    with pytest.warns(tail.TailFactorsWarning, match="Gaps in 1 asset"):
        assert tail.optimize(late, tail.MinVariance(), LONG)[wildest] < 0.05


def test_every_kind_of_table_gives_the_same_weights(returns):
    expected = tail.optimize(returns, tail.MinExpectedShortfall(), LONG).to_numpy()
    logs = tail.Panel(np.log1p(returns), kind="log")
    for table in (returns.to_numpy(), pl.from_pandas(returns.reset_index()), logs):
        found = tail.optimize(table, tail.MinExpectedShortfall(), LONG)
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_model_with_no_factors_still_has_a_least_risk():
    noise = tail.fit(0.01 * np.random.default_rng(0).standard_normal((400, 10)))
    assert noise.n_factors == 0
    np.testing.assert_allclose(tail.optimize(noise, tail.MinVariance()), 0.1, atol=0.06)
    with pytest.raises(tail.DataError, match="needs factors"):
        tail.optimize(noise, tail.FatTailed(), expected_returns="history")


def test_prohibitive_costs_leave_the_holdings_exactly(model):
    held = pd.Series(1 / 12, model.assets)
    found = tail.optimize(model, tail.MinVariance(), [tail.TradingCosts(5000, held)])
    assert not tail.trades(found, held).trade.any()


def test_a_target_out_of_reach_is_said(model):
    with pytest.warns(tail.TailFactorsWarning, match="below the target of 90"):
        tail.optimize(model, tail.FatTailed(), [*LONG, tail.TargetVolatility(0.9)])


@pytest.mark.parametrize(
    ("constraint", "message"),
    [
        (lambda: tail.Budget(np.nan), "must be a number"),
        (lambda: tail.Bounds(0.1, 0), "swap them"),
        (lambda: tail.Bounds(np.inf), "use None"),
        (lambda: tail.Bounds(0, {"TYPO": 0.1}), "no returns for TYPO"),
        (lambda: tail.Bounds(0, np.full(12, 0.5)), "never matched by position"),
        (lambda: tail.Turnover(0.5, np.full(12, 0.1)), "never matched by position"),
        (lambda: tail.Turnover(0.5), "need holdings"),
        (lambda: tail.TradingCosts({"S000": 5}, {}), "give S001"),
        (lambda: tail.TargetVolatility(10), "annual fraction"),
        (lambda: tail.FactorLimits({"IC9": 0}), "there is no IC9"),
        (lambda: tail.GroupLimits({"S000": "a"}, {"b": 0.1}), "there is no b"),
        (lambda: tail.GroupLimits({"X": "a"}, 0.1), "none of the assets"),
        (lambda: tail.LongOnly, "not a constraint"),
    ],
)
def test_bad_constraints_are_explained(model, constraint, message):
    with pytest.raises(tail.TailFactorsError, match=message):
        tail.optimize(model, tail.MinVariance(), [constraint()])


def test_bad_pairings_are_explained(returns):
    indefinite = returns.cov()
    indefinite.iloc[0, 1] = indefinite.iloc[1, 0] = 0.01
    for objective, covariance, message in (
        (tail.FatTailed(), None, "needs factors"),
        (tail.MinExpectedShortfall(0.999), None, "no tail"),
        (tail.MinVariance, None, "not an objective"),
        (tail.MinFourthMoment(), returns.cov(), "not on a covariance"),
        (tail.MinVariance(), 252 * returns.cov(), "per period"),
        (tail.MinVariance(), indefinite, "not positive semidefinite"),
        (tail.MeanVarianceSkewnessKurtosis(1, 500, 0), None, "add Bounds"),
    ):
        with pytest.raises(tail.TailFactorsError, match=message):
            tail.optimize(returns, objective, covariance=covariance)

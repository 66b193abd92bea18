"""MaxHoldings, MinPosition and Ucits, against every choice of names in turn."""

from itertools import combinations, product

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from planted import planted_panel
from scipy.optimize import lsq_linear

import tailfactors as tail
from tailfactors.portfolio.mandates.keys import OBJECTIVES
from tailfactors.portfolio.names import search
from tailfactors.portfolio.names.swaps import box_minimum


def fitted(n_assets, seed=0):
    return tail.fit(planted_panel(260, n_assets, 2, seed=seed).returns, n_factors=2)


def alpha_of(model):
    return pd.Series(np.random.default_rng(2).uniform(0.01, 0.11, len(model.assets)), model.assets)


@pytest.fixture(scope="module")
def small():
    return fitted(7)


@pytest.fixture(scope="module")
def wide():
    return fitted(60)


def enumerated(model, objective, limits, boxes, sign, **options):
    """The best value over these bounds, each a convex problem."""
    values = []
    for lower, upper in boxes:
        bounds = tail.Bounds(pd.Series(lower, model.assets), pd.Series(upper, model.assets))
        try:
            found = tail.optimize(model, objective, [*limits, bounds], **options)
        except tail.InfeasibleError:
            continue
        values.append(sign * found.attrs["objective_value"])
    return sign * min(values)


def long_boxes(n_assets, most, least):
    for count in range(1, most + 1):
        for names in combinations(range(n_assets), count):
            held = np.isin(np.arange(n_assets), names)
            yield least * held, 1.0 * held


@pytest.mark.parametrize(
    ("objective", "limits", "sign"),
    [
        (tail.MinVariance(), [], 1),
        (tail.MinExpectedShortfall(0.9), [], 1),
        (tail.MinFourthMoment(), [], 1),
        (tail.MinTrackingError(), [], 1),
        (tail.MeanVariance(30), [], -1),
        (tail.MaxReturn(), [tail.TrackingError(0.1)], -1),
    ],
    ids=lambda each: getattr(each, "name", ""),
)
def test_the_optimum_is_that_of_enumeration(small, objective, limits, sign, monkeypatch):
    options = {"expected_returns": alpha_of(small)} if objective.uses_means else {}
    best = enumerated(small, objective, limits, long_boxes(7, 3, 0.25), sign, **options)
    few = [*limits, tail.LongOnly(), tail.MaxHoldings(3), tail.MinPosition(0.25)]
    weights = tail.optimize(small, objective, few, **options)
    assert weights.attrs["objective_value"] == pytest.approx(best, rel=1e-5)
    assert weights.attrs["optimum"] == "global"
    assert np.count_nonzero(weights) <= 3
    assert weights[weights != 0].min() >= 0.25

    # As on a large problem: the swaps alone, and the bound with no branching.
    monkeypatch.setattr(search, "_FEW_ASSETS", 0)
    found = tail.optimize(small, objective, few, **options).attrs
    assert found["objective_value"] == pytest.approx(best, rel=0.01)
    assert sign * found["objective_bound"] <= sign * best + 1e-7 * abs(best)

    # And the branching alone.
    monkeypatch.setattr(search.NameSearch, "_swap", lambda *_: None)
    found = tail.optimize(small, objective, few, **options).attrs
    assert found["objective_value"] == pytest.approx(best, rel=1e-5)


@pytest.mark.parametrize("least", [0, 0.25])
@pytest.mark.parametrize("limit", [None, 0.1])
def test_the_perspective_bound_is_safe_and_near(limit, least, monkeypatch):
    class Diagonal(tail.RiskModel):
        assets, periods_per_year = pd.Index([*"ABCDEFG"]), 252

        def factor_form(self):
            betas = pd.DataFrame({"market": np.linspace(0.8, 1.2, 7)}, self.assets)
            own = pd.Series(np.linspace(3e-4, 1e-4, 7), self.assets)
            return tail.FactorForm(betas, pd.DataFrame([[1e-4]], ["market"], ["market"]), own)

    model, bounds, bound_of = Diagonal(), [], search.perspective_bound
    objective, limits, sign, options = tail.MinTrackingError(), [], 1, {}
    if limit:
        objective, limits, sign = tail.MaxReturn(), [tail.TrackingError(limit)], -1
        options = {"expected_returns": alpha_of(model)}
    best = (
        sign * 252 * enumerated(model, objective, limits, long_boxes(7, 3, least), sign, **options)
    )
    monkeypatch.setattr(search, "_FEW_ASSETS", 0)
    monkeypatch.setattr(
        search, "perspective_bound", lambda *a: bounds.append(bound_of(*a)) or -np.inf
    )
    few = [tail.LongOnly(), tail.MaxHoldings(3), *[tail.MinPosition(0.25)] * bool(least)]
    tail.optimize(model, objective, [*limits, *few], **options)
    assert best - 0.2 * abs(best) < bounds[0] <= best + 1e-9


def test_max_sharpe_over_pairs(small):
    options = {"expected_returns": 60 * small.holding_covariance().sum() + alpha_of(small) / 10}
    best = enumerated(small, tail.MaxSharpe(), [], long_boxes(7, 2, 0), -1, **options)
    few = [tail.LongOnly(), tail.MaxHoldings(2)]
    found = tail.optimize(small, tail.MaxSharpe(), few, **options).attrs
    assert found["objective_value"] == pytest.approx(best, rel=1e-6)
    assert found["objective_bound"] > best


def test_shorts_have_a_least_size_too():
    model = fitted(4)
    options = {"expected_returns": alpha_of(model)}
    spans = [(-1, -0.3), (0, 0), (0.3, 1)]
    boxes = (np.array(each, float).T for each in product(spans, repeat=4))
    best = enumerated(model, tail.MeanVariance(3), [], boxes, -1, **options)
    limits = [tail.Bounds(-1, 1), tail.MinPosition(0.3)]
    weights = tail.optimize(model, tail.MeanVariance(3), limits, **options)
    assert weights.attrs["objective_value"] == pytest.approx(best, rel=1e-6)
    assert weights[weights != 0].abs().min() >= 0.3


def test_ucits_against_a_mixed_integer_solver(wide):
    alpha = alpha_of(wide)
    exposure = wide.loadings.iloc[:, 0]
    limit = exposure.quantile(0.3)
    w, large = cp.Variable(60), cp.Variable(60, boolean=True)
    counted = cp.Variable(60, nonneg=True)
    rule = [w <= 0.05 + 0.05 * large, counted >= w - 0.05 * (1 - large), cp.sum(counted) <= 0.4]
    same = [cp.sum(w) == 1, w >= 0, exposure.to_numpy() @ w <= limit, *rule]
    best = cp.Problem(cp.Maximize(alpha.to_numpy() @ w), same).solve(cp.SCIPY)
    limits = [tail.LongOnly(), tail.Ucits(), tail.LinearLimits(exposure, upper=limit)]
    weights = tail.optimize(wide, tail.MaxReturn(), limits, expected_returns=alpha)
    # The search is local, and rounding decides which of several near optima it ends at.
    assert 0.99 * best <= weights @ alpha <= best + 1e-6
    assert 252 * weights.attrs["objective_bound"] >= best


@pytest.mark.parametrize("name", OBJECTIVES)
def test_every_objective_keeps_all_three_limits(wide, name):
    settings = {"budget": 1, "long_only": True, "max_holdings": 18, "min_position": 0.02}
    mandate = tail.Mandate.from_mapping({"objective": name, "ucits": True, **settings})
    options = {"expected_returns": alpha_of(wide)} if mandate.uses_means else {}
    weights = mandate.weights(wide, **options)
    held = weights[weights != 0]
    assert len(held) <= 18
    assert 0.02 <= held.min() <= held.max() <= 0.1
    assert held[held > 0.05].sum() <= 0.4 + 1e-7
    assert held.sum() == pytest.approx(1)
    assert weights.attrs["gap"] >= 0


def test_a_rebalance_keeps_its_turnover(wide):
    few = [tail.LongOnly(), tail.MaxHoldings(10), tail.MinPosition(0.05)]
    held = tail.optimize(wide, tail.MinTrackingError(), few)
    alpha = alpha_of(wide)
    limits = [*few, tail.Turnover(0.3, held), tail.TrackingError(0.08)]
    weights = tail.optimize(wide, tail.MaxReturn(), limits, expected_returns=alpha)
    assert (weights - held).abs().sum() <= 0.3 + 1e-6
    assert weights @ alpha > held @ alpha + 0.005
    assert np.count_nonzero(weights) <= 10


def test_equal_sizes_and_a_floor(wide):
    limits = [tail.Bounds(0, 0.1), tail.MinPosition(0.1), tail.Bounds({"S007": 0.01})]
    weights = tail.optimize(wide, tail.MinVariance(), limits)
    assert weights[weights != 0].tolist() == [0.1] * 10
    assert weights["S007"] == 0.1


@pytest.mark.parametrize(
    "limits",
    [
        [tail.Bounds(0, 0.05), tail.MaxHoldings(19)],
        [tail.Ucits(), tail.MaxHoldings(15)],
        [tail.Bounds(0.01), tail.MaxHoldings(59)],
    ],
)
def test_a_count_that_cannot_be_met_is_named(wide, limits):
    with pytest.raises(tail.InfeasibleError, match="MaxHoldings"):
        tail.optimize(wide, tail.MinVariance(), limits)


def test_branching_proves_a_conflict(small):
    with pytest.raises(tail.InfeasibleError, match="MinPosition"):
        tail.optimize(small, tail.MinVariance(), [tail.Bounds(0, 0.45), tail.MinPosition(0.4)])


@pytest.mark.parametrize("seed", range(5))
def test_box_minimum_is_bounded_least_squares(seed):
    rng = np.random.default_rng(seed)
    rows, target = rng.normal(size=(30, 12)), rng.normal(size=30)
    lower, upper = -rng.uniform(0, 0.2, 12), rng.uniform(0, 0.2, 12)
    found = box_minimum(rows.T @ rows, -target @ rows, lower, upper, rng.normal(size=12))
    np.testing.assert_allclose(found, lsq_linear(rows, target, (lower, upper), "bvls").x, atol=1e-8)


def test_few_names_reach_a_target_volatility(wide):
    limits = [tail.MaxHoldings(8), tail.TargetVolatility(0.08)]
    weights = tail.optimize(wide, tail.Kelly(), limits, expected_returns=alpha_of(wide))
    assert np.count_nonzero(weights) == 8
    assert 0.05 < np.sqrt(252 * weights @ wide.covariance() @ weights) <= 0.08 + 1e-6


@pytest.mark.parametrize("objective", [tail.Kelly(), tail.FatTailed()], ids=repr)
def test_few_neutral_names_are_sized_up_to_the_target(wide, objective):
    limits = [tail.MarketNeutral(), tail.TargetVolatility(0.05), tail.MaxHoldings(5)]
    weights = tail.optimize(wide, objective, limits, expected_returns=alpha_of(wide) - 0.06)
    assert np.count_nonzero(weights) == 5
    assert np.sqrt(252 * weights @ wide.covariance() @ weights) == pytest.approx(0.05, rel=1e-3)
    assert weights.attrs["objective_bound"] >= weights.attrs["objective_value"]


def test_a_frontier_of_few_names(wide):
    limits = [tail.LongOnly(), tail.MaxHoldings(3)]
    traced = tail.frontier(wide, limits, risk=tail.MinVariance(), n_points=3)
    assert (traced.weights != 0).sum().max() == 3
    assert traced.points["risk"].is_monotonic_increasing


def test_a_halted_holding_takes_one_of_the_places():
    returns = planted_panel(160, 8, 2).returns
    mandate = tail.Mandate(tail.MinTrackingError(), [tail.LongOnly(), tail.MaxHoldings(3)])
    largest = mandate.weights(returns.iloc[:100]).idxmax()
    returns.loc[returns.index[105:125], largest] = np.nan
    weights = tail.walk_forward(returns, mandate, 100, 20, 0).weights
    assert weights[largest].iloc[1] > 0
    assert (weights != 0).sum(axis=1).tolist() == [3, 3, 3]


def test_a_halted_holding_counts_toward_the_ucits_total():
    returns = planted_panel(140, 30, 2).returns
    mandate = tail.Mandate(tail.MinVariance(), [tail.LongOnly(), tail.Ucits()])
    largest = mandate.weights(returns.iloc[:100]).idxmax()
    returns.loc[returns.index[105:125], largest] = np.nan
    book = tail.walk_forward(returns, mandate, 100, 20, 0).weights.iloc[1]
    assert book[largest] > 0.05
    assert 0.3 < book[book > 0.05 + 1e-9].sum() <= 0.4 + 1e-6


def test_a_halted_holding_leaves_the_benchmarks_stated_total(small):
    benchmark, fixed = pd.Series(0.9 / 7, small.assets), pd.Series({small.assets[0]: 0.1})
    limits = [tail.Budget(0.8), tail.TrackingError(0.001, benchmark, fixed=fixed)]
    with pytest.warns(tail.TailFactorsWarning, match=r"sum to 90\.0%"):
        weights = tail.optimize(small, tail.MinVariance(), limits)
    np.testing.assert_allclose(weights.add(fixed, fill_value=0), benchmark, atol=0.01)

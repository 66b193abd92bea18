"""Optima against closed forms, and against cvxpy on the plain formulation of each problem."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import planted_panel
from scipy.stats import kurtosis

import tailfactors as tail
from tailfactors.portfolio.solver.objective_function import (
    ObjectiveFunction,
    Quartic,
    RootFourthMoment,
)

CLOSED = [
    (tail.Kelly, tail.kelly),
    (tail.FatTailed, tail.fat_tailed),
    (tail.Hybrid, tail.hybrid),
]
CAPPED = [tail.Budget(1), tail.Bounds(0, 0.05)]


@pytest.fixture(scope="module")
def returns():
    # More assets than the first working set holds.
    return planted_panel(n_periods=260, n_assets=90, seed=3).returns


@pytest.fixture(scope="module")
def model(returns):
    return tail.fit(returns, n_factors=3)


@pytest.fixture(scope="module")
def ragged(returns):
    gappy = returns.copy()
    gappy.iloc[:120, :15] = np.nan
    gappy.iloc[-30:, 20] = np.nan
    return tail.fit(gappy, n_factors=3)


def root_of(model):
    return np.linalg.cholesky(252 * model.holding_covariance().to_numpy()).T


def forecast_root(model):
    return np.linalg.cholesky(252 * model.covariance().to_numpy()).T


def least(loss, limits):
    problem = cp.Problem(cp.Minimize(loss), limits)
    problem.solve(cp.CLARABEL)
    return problem.value


def mandates(model, w):
    """Our constraints, the same in cvxpy, and the annual cost of trading."""
    assets, root = model.assets, root_of(model)
    held = pd.Series(np.random.default_rng(0).dirichlet(np.ones(len(assets))), assets)
    sectors = pd.Series(np.arange(len(assets)) % 3, assets).map("G{}".format)
    equal = np.full(len(assets), 1 / len(assets))
    means, loadings = 252 * model.means.to_numpy(), model.loadings.to_numpy()
    invested, traded = cp.sum(w) == 1, cp.norm1(w - held.to_numpy())
    return {
        "capped": (CAPPED, [invested, w >= 0, w <= 0.05], 0),
        "130/30 by group": (
            [tail.Budget(1), tail.GrossLeverage(1.6), tail.GroupLimits(sectors, {"G0": 0.5}, 0.55)],
            [invested, cp.norm1(w) <= 1.6, cp.sum(w[::3]) >= 0.5]
            + [cp.sum(w[first::3]) <= 0.55 for first in range(3)],
            0,
        ),
        "rebalance": (
            [
                tail.Budget(1),
                tail.LongOnly(),
                tail.Turnover(0.6, held),
                tail.TradingCosts(90, held),
            ],
            [invested, w >= 0, traded <= 0.6],
            0.009 * traded,
        ),
        "tracker": (
            [tail.Budget(0.9, 1), tail.LongOnly(), tail.TrackingError(0.03)],
            [
                cp.sum(w) >= 0.9,
                cp.sum(w) <= 1,
                w >= 0,
                cp.norm(forecast_root(model) @ (w - equal)) <= 0.03,
            ],
            0,
        ),
        "neutral": (
            [
                tail.MarketNeutral(),
                tail.Bounds(-0.04, 0.04),
                tail.TargetReturn(0.05),
                tail.FactorLimits(-0.1, 0.1),
            ],
            [
                cp.sum(w) == 0,
                (root @ equal) @ root @ w == 0,
                cp.abs(w) <= 0.04,
                means @ w >= 0.05,
                cp.abs(loadings.T @ w) <= 0.1,
            ],
            0,
        ),
    }


def past_means(objective):
    return {"expected_returns": "history"} if objective.uses_means else {}


def annual_loss(objective, model, w):
    """Each objective as the manual states it."""
    percents = 100 * model.scenarios().to_numpy()
    path, count = percents @ w, len(percents)
    if objective.name == "min-variance":
        return cp.sum_squares(root_of(model) @ w)
    if objective.name == "min-es":
        return cp.cvar(-path, objective.level) / 100 * np.sqrt(252)
    if objective.name == "min-fourth-moment":
        return cp.square(cp.pnorm(path, 4)) / 1e4 * 252 / np.sqrt(3 * count)
    if objective.name == "mvsk":
        second, fourth = cp.sum_squares(path) / 1e4, cp.sum(cp.power(path, 4)) / 1e8
        return 252 * ((2.5 * second + objective.kurtosis * fourth) / count - model.means.values @ w)
    loadings, factors = model.loadings.to_numpy(), model.factor_returns.to_numpy()
    remainder = w - model.factor_weights.to_numpy() @ (loadings.T @ w)
    residual = 252 * model.residual_variances.to_numpy() @ cp.square(remainder)
    ideal = loadings.T @ dict(CLOSED)[type(objective)](model, expected_returns="history").to_numpy()
    means, exposures = 252 * factors.mean(axis=0), loadings.T @ w
    aversion = means @ ideal / (2 * 0.1**2)
    if objective.name == "fat-tailed":
        cumulants = kurtosis(factors) * factors.std(axis=0) ** 4
        quartic = cumulants * (means @ ideal) / (4 * cumulants @ ideal**4)
        tails = cp.sum(cp.power(cp.multiply(quartic**0.25, exposures), 4))
        return tails + aversion * residual - means @ exposures
    covariance = 252 * np.cov(factors.T)
    if objective.name == "kelly":
        return aversion * (cp.quad_form(exposures, covariance) + residual) - means @ exposures
    return aversion * (cp.quad_form(exposures - ideal, covariance) + residual)


@pytest.mark.parametrize("name", ["capped", "130/30 by group", "rebalance", "tracker", "neutral"])
@pytest.mark.parametrize(
    "objective",
    [
        tail.MinVariance(),
        tail.MinFourthMoment(),
        tail.MinExpectedShortfall(0.93),
        tail.MeanVarianceSkewnessKurtosis(5, skewness=0, kurtosis=5000),
        tail.Kelly(),
        tail.FatTailed(),
        tail.Hybrid(),
    ],
    ids=lambda objective: objective.name,
)
def test_no_worse_than_cvxpy_and_within_the_limits(model, objective, name):
    w = cp.Variable(len(model.assets))
    ours, limits, cost = mandates(model, w)[name]
    loss = annual_loss(objective, model, w) + cost
    best = least(100 * loss, limits) / 100
    w.value = tail.optimize(model, objective, ours, **past_means(objective)).to_numpy()
    assert max(np.max(limit.violation()) for limit in limits) < 1e-6
    assert loss.value == pytest.approx(best, rel=1e-5, abs=1e-7)


@pytest.mark.parametrize("objective", [tail.MinVariance(), tail.Kelly()], ids=repr)
def test_a_wide_book_takes_the_sparse_form_to_the_same_optimum(objective):
    model = tail.fit(planted_panel(n_periods=90, n_assets=200).returns, n_factors=3)
    w, centre = cp.Variable(200), np.full(200, 1 / 200)
    limits = [
        cp.sum(w) == 1,
        cp.abs(w) <= 0.03,
        cp.norm(forecast_root(model) @ (w - centre)) <= 0.05,
    ]
    loss = annual_loss(objective, model, w)
    best = least(100 * loss, limits) / 100
    ours = [tail.Budget(1), tail.Bounds(-0.03, 0.03), tail.TrackingError(0.05)]
    w.value = tail.optimize(model, objective, ours, **past_means(objective)).to_numpy()
    assert max(np.max(limit.violation()) for limit in limits) < 1e-6
    assert loss.value == pytest.approx(best, rel=1e-5)


@pytest.mark.parametrize(("objective", "closed_form"), CLOSED)
@pytest.mark.parametrize("which", ["model", "ragged"])
def test_slack_constraints_leave_the_closed_form(request, which, objective, closed_form):
    model = request.getfixturevalue(which)
    stated = pd.Series(np.linspace(0, 0.2, len(model.assets)), model.assets)[::-1]
    slack = [tail.Bounds(-1, 1), tail.GrossLeverage(50)]
    for beliefs in (None, "history", stated):
        options = {"expected_returns": beliefs, "risk_free": 0.03}
        long_run = closed_form(model, 0.15, **options)
        forecast = long_run * 0.15 / np.sqrt(252 * long_run @ model.covariance() @ long_run)
        for sized, limits, expected in (
            (objective(0.15), slack, long_run),
            (objective(), [tail.TargetVolatility(0.15)], forecast),
        ):
            found = tail.optimize(model, sized, limits, **options)
            np.testing.assert_allclose(found, expected, atol=1e-6)


def test_gaussian_factors_make_fat_tailed_kelly():
    rng = np.random.default_rng(1)
    common = rng.standard_normal((600, 3)) @ rng.standard_normal((3, 30))
    model = tail.fit(0.01 * (common + rng.standard_normal((600, 30))), n_factors=3)
    assert model.rotation == "arbitrary"
    fat, kelly = (
        tail.optimize(model, each, CAPPED, expected_returns="history")
        for each in (tail.FatTailed(), tail.Kelly())
    )
    np.testing.assert_allclose(fat, kelly, atol=1e-9)


def test_minimum_variance_is_the_textbook_one_for_each_covariance(returns, model, ragged):
    gerber = tail.gerber_covariance(returns)
    for source, options, covariance in (
        (model, {}, model.holding_covariance()),
        (ragged, {}, ragged.holding_covariance().drop(index="S020", columns="S020")),
        (returns, {"screen": False}, returns.cov()),
        (returns, {"covariance": gerber.iloc[::-1, ::-1]}, gerber),
    ):
        expected = pd.Series(
            np.linalg.solve(covariance, np.ones(len(covariance))), covariance.index
        )
        expected /= expected.sum()
        found = tail.optimize(source, tail.MinVariance(), **options)
        np.testing.assert_allclose(found, expected.reindex(found.index, fill_value=0), atol=1e-7)
        assert found.attrs["objective_value"] == pytest.approx(expected @ covariance @ expected)
        assert found.attrs["optimum"] == "global"


def test_kelly_on_plain_returns_is_the_tangency_portfolio(returns):
    few = returns.iloc[:, :12]
    expected = np.linalg.solve(few.cov(), few.mean() - 0.02 / 252)
    expected *= 0.2 / (few @ expected).std() / np.sqrt(252)
    found = tail.optimize(few, tail.Kelly(0.2), risk_free=0.02, screen=False)
    np.testing.assert_allclose(found, expected, atol=1e-7)


@pytest.mark.parametrize("target", [0.10, 0.17])
def test_kelly_earns_the_most_that_a_target_volatility_allows(returns, target):
    few, w = returns.iloc[:, :30], cp.Variable(30)
    volatility = cp.norm(np.linalg.cholesky(252 * few.cov().to_numpy()).T @ w)
    best = -least(-252 * few.mean().to_numpy() @ w, [w >= 0, cp.sum(w) <= 1, volatility <= target])
    limits = [tail.Budget(0, 1), tail.LongOnly(), tail.TargetVolatility(target)]
    found = tail.optimize(few, tail.Kelly(), limits, screen=False)
    assert (few @ found).std() * np.sqrt(252) == pytest.approx(target, rel=1e-5)
    assert 252 * few.mean() @ found == pytest.approx(best, rel=1e-5)


@pytest.mark.parametrize("tastes", [(5, None, None), (2, 400, 2000)])
def test_no_shift_between_two_assets_improves_the_four_moments(returns, tastes, recwarn):
    objective = tail.MeanVarianceSkewnessKurtosis(*tastes)
    second, third, fourth = (2.5, 5, 8.75) if tastes[1] is None else (1, *tastes[1:])

    def utility(paths):
        m2, m3, m4 = (np.mean((paths - paths.mean(axis=0)) ** k, axis=0) for k in (2, 3, 4))
        return paths.mean(axis=0) - second * m2 + third * m3 - fourth * m4

    found = tail.optimize(returns, objective, [tail.LongOnly()], screen=False)
    values = returns.to_numpy()
    path = values @ found.to_numpy()
    assert found.attrs["objective_value"] == pytest.approx(utility(path))
    for sold in np.flatnonzero(found > 1e-3):
        shifted = path[:, None] + 1e-3 * (values - values[:, [sold]])
        assert utility(shifted).max() <= utility(path) + 1e-12
    is_local = tastes[1] is not None
    assert found.attrs["optimum"] == ("local" if is_local else "global")
    assert any("optimum is local" in str(each.message) for each in recwarn) == is_local


@pytest.mark.parametrize(("kind", "shape"), [(RootFourthMoment, [2]), (Quartic, [1, -1, 2, 0])])
def test_a_curve_is_modelled_right_to_second_order(kind, shape):
    rng = np.random.default_rng(0)
    goal = ObjectiveFunction(np.zeros(4), smooth=kind(rng.standard_t(5, (50, 4)), *shape))
    weights, step = rng.random(4), 1e-5 * rng.standard_normal(4)
    bend = goal.value(weights + step) - goal.value(weights) - goal.gradient(weights) @ step
    assert sum(form.value(step) for form in goal.curvature(weights)) == pytest.approx(bend, 1e-3)


def test_the_frontier_runs_from_least_risk_to_most_return(model):
    traced = tail.frontier(model, CAPPED, risk=tail.MinExpectedShortfall(0.9), n_points=5)
    points, means = traced.points, 252 * model.means
    np.testing.assert_allclose(means @ traced.weights, points.expected_return)
    assert points.expected_return.iloc[-1] == pytest.approx(means.nlargest(20).mean(), rel=1e-4)
    for point, floor in ((0, -1), (2, points.expected_return[2])):
        w = cp.Variable(len(means))
        shortfall = cp.cvar(-100 * model.scenarios().to_numpy() @ w, 0.9)
        limits = [cp.sum(w) == 1, w >= 0, w <= 0.05, means.to_numpy() @ w >= floor]
        assert 100 * points.risk[point] == pytest.approx(least(shortfall, limits), rel=1e-5)
    unlimited = tail.frontier(model, risk=tail.MinVariance(), n_points=3).points
    assert (unlimited.diff().iloc[1:] > 0).all(axis=None)


@given(st.integers(0, 1000), st.integers(3, 100), st.floats(1.05, 4))
def test_minimum_variance_meets_its_optimality_conditions_in_any_order(seed, count, room):
    returns = planted_panel(n_periods=80, n_assets=count, seed=seed).returns
    shuffled = returns.sample(frac=1, axis=1, random_state=seed)
    cap = room / count
    found = tail.optimize(shuffled, tail.MinVariance(), [tail.Bounds(0, cap)], screen=False)
    slopes = returns.cov() @ found
    assert found.sum() == pytest.approx(1, abs=1e-7)
    assert found.between(0, cap).all()
    cheapest_to_buy, dearest_held = slopes[found < cap - 1e-4].min(), slopes[found > 1e-4].max()
    assert cheapest_to_buy >= dearest_held - 1e-4 * slopes.abs().max()


def test_real_minimum_shortfall_equals_skfolios(market_data):
    from skfolio import RiskMeasure
    from skfolio.optimization import MeanRisk

    returns = (
        tail.read_returns(market_data / "sp500/2010_2012.parquet").dropna(axis=1).iloc[:, :120]
    )
    peer = MeanRisk(risk_measure=RiskMeasure.CVAR, max_weights=0.05, solver="SCIPY").fit(returns)
    found = tail.optimize(returns, tail.MinExpectedShortfall(), CAPPED, screen=False)
    assert found.attrs["objective_value"] == pytest.approx(peer.predict(returns).cvar, rel=1e-6)

"""Return-seeking, tracking and risk-budget objectives, and their limits, against cvxpy."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from planted import planted_panel

import tailfactors as tail

LONG = [tail.Bounds(0, 0.1)]


@pytest.fixture(scope="module")
def returns():
    # More assets than the first working set holds.
    return planted_panel(n_periods=300, n_assets=70, seed=5).returns


@pytest.fixture(scope="module")
def model(returns):
    return tail.fit(returns, n_factors=3)


@pytest.fixture(scope="module")
def alpha(model):
    return pd.Series(np.random.default_rng(0).normal(0.05, 0.04, 70), model.assets)


@pytest.fixture(scope="module")
def index(model):
    return pd.Series(np.random.default_rng(1).dirichlet(np.full(70, 3.0)), model.assets)


def root_of(model):
    return np.linalg.cholesky(252 * model.holding_covariance().to_numpy()).T


def most(gain, limits):
    return cp.Problem(cp.Maximize(gain), limits).solve(cp.CLARABEL)


def shortfall(model, w, level):
    scenarios, t = model.scenarios().to_numpy(), cp.Variable()
    losses = -(scenarios - scenarios.mean(axis=0)) @ w
    return t + cp.sum(cp.pos(losses - t)) / (len(scenarios) * (1 - level))


def test_mean_variance(model, alpha):
    w = cp.Variable(70)
    gain = alpha.to_numpy() @ w - 4 * cp.sum_squares(root_of(model) @ w)
    ours = tail.optimize(model, tail.MeanVariance(8), LONG, expected_returns=alpha)
    best = most(gain, [cp.sum(w) == 1, w >= 0, w <= 0.1])
    assert 252 * ours.attrs["objective_value"] == pytest.approx(best, abs=1e-7)


def test_max_return_under_relative_limits(model, alpha, index):
    sectors = pd.Series(np.arange(70) % 3, model.assets).map("G{}".format)
    scores = pd.DataFrame({"carbon": alpha * 900, "size": np.arange(70.0)})
    limits = [
        tail.LongOnly(),
        tail.Bounds(-0.01, 0.02, benchmark=index),
        tail.GroupLimits(sectors, -0.002, 0.002, benchmark=index),
        tail.FactorLimits(-0.001, 0.001, benchmark=index),
        tail.LinearLimits(scores, {"size": 3}, {"carbon": 15}, benchmark=index),
    ]
    w = cp.Variable(70)
    active = w - index.to_numpy()
    same = [
        [w >= 0],
        [active >= -0.01, active <= 0.02],
        [cp.abs(cp.sum(active[first::3])) <= 0.002 for first in range(3)],
        [cp.abs(model.loadings.to_numpy().T @ active) <= 0.001],
        [np.arange(70) @ active >= 3, 900 * alpha.to_numpy() @ active <= 15],
    ]
    found = []
    for count in range(1, 6):
        ours = tail.optimize(model, tail.MaxReturn(), limits[:count], expected_returns=alpha)
        stated = [cp.sum(w) == 1, *(each for some in same[:count] for each in some)]
        found.append(most(alpha.to_numpy() @ w, stated))
        assert ours @ alpha == pytest.approx(found[-1], abs=1e-7)
    assert (np.diff(found) < -1e-6).all()


@pytest.mark.parametrize("floor", [0, -0.05])
def test_max_sharpe_is_the_homogenised_optimum(model, alpha, index, floor):
    y, k = cp.Variable(70), cp.Variable(nonneg=True)
    net = (alpha.to_numpy() - 0.02) @ y - 0.003 * cp.norm1(y - k * index.to_numpy())
    best = most(
        net, [cp.norm(root_of(model) @ y) <= 1, cp.sum(y) == k, y >= floor * k, y <= k / 10]
    )
    limits = [tail.Bounds(floor, 0.1), tail.TradingCosts(30, index)]
    ours = tail.optimize(model, tail.MaxSharpe(), limits, expected_returns=alpha, risk_free=0.02)
    earned = ours @ alpha - 0.02 - 0.003 * (ours - index).abs().sum()
    assert earned / np.linalg.norm(root_of(model) @ ours) == pytest.approx(best, rel=1e-6)


def test_max_sharpe_does_not_hide_in_bills(returns):
    bill = 1e-4 + np.random.default_rng(0).normal(0, 1e-6, len(returns))
    weights = tail.optimize(
        returns.iloc[:, :9].assign(BILL=bill), tail.MaxSharpe(), tail.LongOnly()
    )
    assert weights["BILL"] == 0
    assert weights.sum() == pytest.approx(1)


def test_max_sharpe_says_when_there_is_none(model, alpha):
    with pytest.raises(tail.DataError, match="beat cash"):
        tail.optimize(model, tail.MaxSharpe(), LONG, expected_returns=alpha - 0.5)
    with pytest.raises(tail.UnlimitedError):
        tail.optimize(model, tail.MaxSharpe(), expected_returns=alpha - 0.3)
    with pytest.raises(tail.OptionError, match="any size"):
        tail.optimize(model, tail.MaxSharpe(), [tail.MarketNeutral()])


@pytest.mark.parametrize("floor", [0, -0.05])
def test_two_shortfall_limits(model, alpha, floor):
    box = [tail.Bounds(floor, 0.1)]
    free = tail.optimize(model, tail.MaxReturn(), box, expected_returns=alpha)
    calm = tail.optimize(model, tail.MinExpectedShortfall(), box)
    mixed = (0.4 * free + 0.6 * calm).to_numpy()
    ceilings = {each: most(-shortfall(model, mixed, each), []) * -1 for each in (0.9, 0.99)}
    limits = [tail.ShortfallLimit(limit, level) for level, limit in ceilings.items()]
    w = cp.Variable(70)
    same = [shortfall(model, w, level) <= limit for level, limit in ceilings.items()]
    best = most(alpha.to_numpy() @ w, [cp.sum(w) == 1, w >= floor, w <= 0.1, *same])
    ours = tail.optimize(model, tail.MaxReturn(), box + limits, expected_returns=alpha)
    assert ours @ alpha == pytest.approx(best, abs=1e-6)
    assert best < free @ alpha - 1e-3


def test_a_shortfall_limit_beside_the_shortfall_objective(model):
    far = tail.optimize(model, tail.MinExpectedShortfall(0.99), LONG).attrs["objective_value"]
    objective, w = tail.MinExpectedShortfall(0.8), cp.Variable(70)
    ours = tail.optimize(model, objective, [*LONG, tail.ShortfallLimit(1.01 * far, 0.99)])
    same = [cp.sum(w) == 1, w >= 0, w <= 0.1, shortfall(model, w, 0.99) <= 1.01 * far]
    best = -most(-100 * shortfall(model, w, 0.8), same) / 100
    assert ours.attrs["objective_value"] == pytest.approx(best, rel=1e-5)
    with pytest.raises(tail.InfeasibleError, match="ShortfallLimit"):
        tail.optimize(model, objective, [*LONG, tail.ShortfallLimit(0.98 * far, 0.99)])


def test_tracking_finds_the_planted_weights(returns, model, index):
    series = (returns @ index + 1e-4).iloc[40:]
    for source in (returns, model):
        for objective in (tail.MinTrackingError(returns=series), tail.MinTrackingError(index)):
            found = tail.optimize(source, objective, [tail.LongOnly()])
            np.testing.assert_allclose(found, index, atol=1e-5)
    capped = tail.optimize(returns, tail.MinTrackingError(returns=series), [tail.Bounds(0, 0.02)])
    missed = (returns @ capped - series).var()
    assert capped.attrs["objective_value"] == pytest.approx(missed, rel=1e-6)
    with_cash = tail.optimize(model, tail.MinTrackingError(0.9 * index))
    np.testing.assert_allclose(with_cash, 0.9 * index, atol=1e-4)


def test_tracking_refuses_another_frequency(returns, index):
    with pytest.raises(tail.DataError, match="frequency"):
        tail.optimize(returns, tail.MinTrackingError(returns=(returns @ index).iloc[::5]))


def test_volatility_budgets_are_met(model, index):
    weights = tail.optimize(model, tail.RiskBudget(100 * index))
    shares = weights * (model.holding_covariance() @ weights)
    np.testing.assert_allclose(shares / shares.sum(), index, rtol=1e-6)
    assert weights.sum() == pytest.approx(1)


def test_shortfall_budgets_are_those_of_the_log_barrier(model, index):
    x = cp.Variable(70)
    most(index.to_numpy() @ cp.log(x) - 100 * shortfall(model, x, 0.9), [])
    weights = tail.optimize(model, tail.RiskBudget(index, measure="es", level=0.9))
    np.testing.assert_allclose(weights, x.value / x.value.sum(), rtol=2e-3)


def test_factor_budgets_are_met(model):
    budgets = pd.Series([0.5, 0.3, 0.2], model.factors)
    weights = tail.optimize(model, tail.RiskBudget(budgets, by="factor"))
    slopes = np.linalg.lstsq(model.loadings, model.holding_covariance() @ weights)[0]
    shares = (model.loadings.T @ weights) * slopes
    np.testing.assert_allclose(shares / shares.sum(), budgets, rtol=1e-6)


def test_a_capped_risk_budget_keeps_the_others_near_theirs(model):
    cap = tail.optimize(model, tail.RiskBudget()).quantile(0.9)
    with pytest.warns(tail.TailFactorsWarning, match="risk budgets"):
        weights = tail.optimize(model, tail.RiskBudget(), [tail.Bounds(0, cap)])
    shares = (weights * (model.holding_covariance() @ weights))[weights < cap]
    assert weights.max() == cap
    assert shares.std() < 0.05 * shares.mean()


def test_a_riskless_pair_has_no_risk_budget(returns):
    pair = returns.iloc[:, :1].assign(SHORT=-returns.iloc[:, 0], OTHER=returns.iloc[:, 1])
    covariance = pair.cov()
    with pytest.raises(tail.DataError, match="no risk"):
        tail.optimize(pair, tail.RiskBudget(), covariance=covariance)


def test_the_mandate_file_states_the_same(model, alpha, index):
    settings = {
        "objective": "mean-variance",
        "risk_aversion": 2,
        "benchmark": index.to_dict(),
        "max_active_weight": 0.01,
        "shortfall_limit": 0.05,
        "shortfall_level": 0.9,
        "factors": {"min": -0.001, "max": 0.001, "relative": True},
        "linear": {"coefficients": alpha.to_dict(), "max": 0.06},
    }
    limits = [
        tail.Bounds(-0.01, 0.01, benchmark=index),
        tail.ShortfallLimit(0.05, 0.9),
        tail.FactorLimits(-0.001, 0.001, benchmark=index),
        tail.LinearLimits(alpha, upper=0.06),
    ]
    stated = tail.Mandate.from_mapping(settings).weights(model, expected_returns=alpha)
    direct = tail.optimize(model, tail.MeanVariance(2), limits, expected_returns=alpha)
    pd.testing.assert_series_equal(stated, direct)

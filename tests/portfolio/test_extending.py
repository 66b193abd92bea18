"""A user's own constraints, objectives and risk models, against cvxpy and scipy."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from planted import planted_panel
from scipy.optimize import minimize

import tailfactors as tail

LONG = [tail.LongOnly()]


@pytest.fixture(scope="module")
def returns():
    return planted_panel(n_periods=400, n_assets=80).returns


@pytest.fixture(scope="module")
def model(returns):
    return tail.fit(returns, n_factors=3)


@pytest.fixture(scope="module")
def scores(returns):
    return pd.Series(np.random.default_rng(0).random(80), returns.columns)[::-1]


@dataclass
class Stated(tail.LinearConstraint):
    """As a dataclass that is not frozen, it has no hash."""

    matrix: object
    lower: object = None
    upper: object = None

    def rows(self, inputs):
        return self.matrix, self.lower, self.upper


class LogGrowth(tail.SmoothObjective):
    is_convex = True

    def value(self, weights, inputs):
        return -252 * np.log1p(inputs.scenarios @ weights).mean() - inputs.excess_means @ weights

    def gradient(self, weights, inputs):
        slopes = 252 / (1 + inputs.scenarios @ weights) / len(inputs.scenarios)
        return -slopes @ inputs.scenarios - inputs.excess_means


class Barrier(tail.SmoothObjective):
    """Infinite at a weight of zero, and far from zero at its optimum."""

    is_convex = True

    def value(self, weights, inputs):
        return 1000 + inputs.variance.value(weights) - 1e-4 * np.log(weights).sum()

    def gradient(self, weights, inputs):
        return 2 * inputs.variance.times(weights) - 1e-4 / weights


class BarrierWithHessian(Barrier):
    def hessian(self, weights, inputs):
        self.was_asked = True
        return 2 * inputs.variance.matrix + np.diag(1e-4 / weights**2)


def solved(loss, limits):
    problem = cp.Problem(cp.Minimize(loss), limits)
    problem.solve(cp.CLARABEL)
    return problem.value


def test_a_linear_constraint_equals_cvxpys(model, scores):
    table = pd.DataFrame({"score": scores, "square": scores**2}).T
    found = tail.optimize(model, tail.MinVariance(), [*LONG, Stated(table, [0.7, 0], [1, 0.515])])
    w, matrix = cp.Variable(80), table[model.assets].to_numpy()
    limits = [cp.sum(w) == 1, w >= 0, matrix[0] @ w >= 0.7, matrix[1] @ w <= 0.515]
    best = solved(cp.quad_form(w, 1e4 * model.holding_covariance().to_numpy()), limits)
    assert 1e4 * found.attrs["objective_value"] == pytest.approx(best, rel=1e-6)
    np.testing.assert_allclose(matrix @ found, [0.7, 0.515], atol=1e-6)


def test_a_conflict_names_the_users_constraint_on_one_line(model, scores):
    with pytest.raises(tail.InfeasibleError, match=r"LongOnly\(\) and Stated together"):
        tail.optimize(model, tail.MinVariance(), [*LONG, Stated(scores, 2)])


def test_a_linear_constraint_can_ask_for_an_asset_that_is_left_out(returns):
    with_cash = tail.fit(returns.assign(CASH=0.0), n_factors=3)
    floor = Stated(with_cash.assets == "CASH", 0.1)
    found = tail.optimize(with_cash, tail.MinVariance(), [*LONG, floor])
    assert found["CASH"] == pytest.approx(0.1, abs=1e-6)


@pytest.mark.parametrize(
    "constraint",
    [
        Stated(np.ones(3), 0),
        Stated(np.full(80, np.nan), 0),
        Stated(pd.Series({"S000": 1.0}), 0),
        Stated(np.ones(80), 1, 0),
        Stated(np.ones(80), np.nan),
        Stated(np.ones(80), [0, 0]),
    ],
)
def test_malformed_rows_are_refused(model, constraint):
    with pytest.raises(tail.TailFactorsError, match="Stated: give each"):
        tail.optimize(model, tail.MinVariance(), [constraint])


def test_an_objective_with_no_hessian_equals_scipys_beside_costs_and_a_cone(model):
    held, sigma = np.full(80, 1 / 80), 252 * model.covariance().to_numpy()
    limits = [*LONG, tail.TrackingError(0.04), tail.TradingCosts(50, pd.Series(held, model.assets))]
    found = tail.optimize(model, LogGrowth(), limits).to_numpy()
    scenarios = (model.scenarios() - model.scenarios().mean()).to_numpy()

    def loss(trades):
        w = held + trades[:80] - trades[80:]
        return 0.005 * trades.sum() - 252 * (np.log1p(scenarios @ w).mean() + model.means @ w)

    def room(trades):
        return 1 - (away := trades[:80] - trades[80:]) @ sigma @ away / 0.04**2

    rules = [
        {"type": "eq", "fun": lambda trades: trades[:80].sum() - trades[80:].sum()},
        {"type": "ineq", "fun": room},
    ]
    bounds = [(0, 1)] * 80 + [(0, 1 / 80)] * 80
    best = minimize(loss, np.zeros(160), bounds=bounds, constraints=rules, tol=1e-9)
    trades = np.maximum(np.r_[found - held, held - found], 0)
    assert loss(trades) == pytest.approx(best.fun, rel=1e-5)
    assert room(trades) == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("kind", [Barrier, BarrierWithHessian])
def test_an_objective_that_is_infinite_at_a_bound_equals_cvxpys(model, kind):
    found = tail.optimize(model, objective := kind(), LONG)
    w, sigma = cp.Variable(80), 252 * model.holding_covariance().to_numpy()
    solved(cp.quad_form(w, 1e4 * sigma) - cp.sum(cp.log(w)), [cp.sum(w) == 1])
    np.testing.assert_allclose(found, w.value, atol=2e-5)
    assert (found.name, found.attrs["optimum"]) == (kind.__name__, "global")
    assert hasattr(objective, "was_asked") == (kind is BarrierWithHessian)


def test_an_objective_that_is_not_convex_finds_a_local_optimum_and_says_so(model):
    class Sharpe(tail.SmoothObjective):
        def value(self, w, inputs):
            return -inputs.excess_means @ w / inputs.variance.value(w) ** 0.5

        def gradient(self, w, inputs):
            mean, variance = inputs.excess_means @ w, inputs.variance.value(w)
            return (
                mean / variance * inputs.variance.times(w) - inputs.excess_means
            ) / variance**0.5

    with pytest.warns(tail.TailFactorsWarning, match="local"):
        found = tail.optimize(model, Sharpe(), LONG)
    w, sigma = cp.Variable(80), 252 * model.holding_covariance().to_numpy()
    least = solved(cp.quad_form(w, sigma), [w >= 0, 252 * model.means.to_numpy() @ w == 1])
    assert found.attrs["objective_value"] == pytest.approx(-(least**-0.5), rel=1e-6)


@pytest.mark.parametrize(
    ("method", "wrong", "remedy"),
    [
        ("gradient", lambda self, w, inputs: -inputs.excess_means, "not the slope"),
        ("gradient", lambda self, w, inputs: w[1:], "shape"),
        ("hessian", lambda self, w, inputs: w, "shape"),
        ("value", lambda self, w, inputs: np.nan, "not finite"),
    ],
)
def test_a_faulty_objective_is_refused(model, method, wrong, remedy):
    with pytest.raises(tail.OptionError, match=remedy):
        tail.optimize(model, type("Faulty", (Barrier,), {method: wrong})(), LONG)


def test_both_work_in_a_walk_forward(returns, scores):
    mandate = tail.Mandate(LogGrowth(), [*LONG, Stated(scores, 0.6, 0.6), tail.Turnover(0.5)])
    weights = tail.walk_forward(returns, mandate, 250, 50, workers=1).weights
    assert len(weights) == 3
    np.testing.assert_allclose(weights @ scores, 0.6, atol=1e-6)


class Own(tail.RiskModel):
    periods_per_year = 252

    def __init__(self, model):
        self.assets, self.model = model.assets, model


class OwnCovariance(Own):
    def covariance(self):
        return self.model.holding_covariance()


class OwnFactors(Own):
    def factor_form(self):
        stated, form = self.model.objective_covariance(), self.model.factor_form()
        common, rest = np.split(stated.root, [len(form.factor_covariance)])
        mixing = np.tril(np.ones((len(common), len(common))))
        return tail.FactorForm(
            0 * form.loadings + common.T @ np.linalg.inv(mixing),
            0 * form.factor_covariance + mixing @ mixing.T,
            0 * form.specific_variances + stated.diagonal,
            pd.DataFrame(rest, columns=self.assets),
        )


class OwnScenarios(Own):
    def scenarios(self):
        return self.model.scenarios()


def test_a_users_covariance_sets_the_limits_too(model):
    rules = tail.MinVariance(), [*LONG, tail.TrackingError(0.03)]
    stated = tail.optimize(model, *rules, covariance=model.holding_covariance())
    np.testing.assert_allclose(tail.optimize(OwnCovariance(model), *rules), stated, atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "objective", "limits"),
    [
        (OwnCovariance, tail.MinVariance(), LONG),
        (OwnFactors, tail.MinVariance(), [tail.GrossLeverage(1.6)]),
        (OwnScenarios, tail.MinExpectedShortfall(), LONG),
        (OwnScenarios, tail.MinFourthMoment(), LONG),
    ],
)
def test_a_users_risk_model_gives_the_portfolio_of_the_model_it_copies(
    model, kind, objective, limits
):
    found = tail.Mandate(objective, limits).weights(kind(model))
    np.testing.assert_allclose(found, tail.optimize(model, objective, limits), atol=1e-5)


def test_factor_limits_use_a_users_loadings(model):
    limits = [tail.FactorLimits(0, 0)]
    found = tail.optimize(OwnFactors(model), tail.MinVariance(), limits)
    np.testing.assert_allclose(found @ OwnFactors(model).factor_form().loadings, 0, atol=1e-8)
    with pytest.raises(tail.OptionError, match="factor_form"):
        tail.optimize(OwnCovariance(model), tail.MinVariance(), limits)


@pytest.mark.parametrize("kind", [OwnCovariance, OwnFactors])
def test_a_users_risk_model_takes_stated_returns(model, scores, kind):
    own, means = kind(model), scores[model.assets] / 10
    found = tail.optimize(own, tail.Kelly(), expected_returns=means, risk_free=0.02)
    direction = np.linalg.solve(252 * model.holding_covariance(), means - 0.02)
    np.testing.assert_allclose(
        found, 0.1 * direction / (direction @ (means - 0.02)) ** 0.5, atol=1e-6
    )
    ours, theirs = (
        tail.frontier(each, LONG, risk=tail.MinVariance(), n_points=3, expected_returns=means)
        for each in (model, own)
    )
    np.testing.assert_allclose(theirs.points, ours.points, rtol=1e-5)
    with pytest.raises(tail.OptionError, match="pass expected_returns"):
        tail.optimize(own, tail.Kelly())
    with pytest.raises(tail.OptionError, match=r"pass fit\(returns\)"):
        tail.optimize(own, tail.FatTailed(), expected_returns=means)

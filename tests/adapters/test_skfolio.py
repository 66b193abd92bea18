import numpy as np
import pandas as pd
import polars as pl
import pytest
from planted import planted_panel, prices_of
from scipy.stats import kurtosis
from skfolio import RiskMeasure
from skfolio.model_selection import WalkForward, cross_val_predict
from skfolio.optimization import (
    EqualWeighted,
    HierarchicalRiskParity,
    MeanRisk,
    ObjectiveFunction,
    RiskBudgeting,
)
from skfolio.prior import EmpiricalPrior
from sklearn.model_selection import GridSearchCV

import tailfactors as tail
from tailfactors.adapters.skfolio import FactorCovariance, FactorOptimization, FactorPrior

LEFT_OUT = ["flat", "twin", "young", "gone", "empty"]


@pytest.fixture(scope="module")
def returns():
    return planted_panel(n_assets=20).returns


@pytest.fixture(scope="module")
def model(returns):
    return tail.fit(returns)


@pytest.fixture(scope="module")
def messy(returns):
    """A late listing that can be held, and one asset for each reason to get no weight."""
    rng, rows = np.random.default_rng(1), np.arange(len(returns))
    noise = rng.normal(0, 0.004, (2, len(returns)))
    return returns.assign(
        S001=returns["S001"].mask(rows < 200),
        flat=0.0,
        twin=returns["S000"],
        young=np.where(rows > 740, noise[0], np.nan),
        gone=np.where(rows < 300, noise[1], np.nan),
        empty=np.nan,
    )


def test_prior_holds_the_models_moments(returns, model):
    prior = FactorPrior().fit(returns).return_distribution_
    np.testing.assert_allclose(prior.mu, returns.mean())
    np.testing.assert_allclose(prior.covariance, model.covariance(), rtol=1e-9)
    np.testing.assert_allclose(prior.returns.mean(axis=0), prior.mu)
    covariance = FactorCovariance().fit(returns).covariance_
    np.testing.assert_allclose(covariance, prior.covariance, rtol=1e-3, atol=1e-9)


@pytest.mark.parametrize("correlated", [True, False])
def test_factor_model_adds_up(returns, model, correlated):
    prior = FactorPrior(correlated_residuals=correlated).fit(returns).return_distribution_
    parts, loadings = prior.factor_model, prior.factor_model.loading_matrix
    own = parts.idio_covariance if correlated else np.diag(parts.idio_covariance)
    total = loadings @ parts.factor_covariance @ loadings.T + own
    np.testing.assert_allclose(total, prior.covariance, rtol=1e-9)
    np.testing.assert_allclose(np.diag(total), np.diag(model.covariance()))
    np.testing.assert_allclose(loadings @ parts.factor_mu + parts.idio_mu, prior.mu)
    intercepts = returns - parts.factor_returns @ loadings.T - parts.idio_returns
    assert intercepts.std().max() < 1e-12
    assert list(parts.summary().index) == ["IC1", "IC2", "IC3"]
    # The loadings lean to recent periods, but are on the same factors as the long-run ones.
    assert np.linalg.norm(loadings - model.loadings) < 0.15 * np.linalg.norm(model.loadings)


@pytest.mark.parametrize("n_scenarios", [None, 20_000])
def test_scenarios_have_fat_tails(n_scenarios):
    returns = planted_panel(5000, 20).returns
    prior = FactorPrior(n_scenarios=n_scenarios).fit(returns).return_distribution_
    assert len(prior.returns) == (n_scenarios or len(returns))
    assert np.median(kurtosis(prior.returns)) > 0.7


@pytest.mark.parametrize("n_scenarios", [None, 20_000])
def test_scenarios_have_residuals(returns, n_scenarios):
    prior = FactorPrior(n_scenarios=n_scenarios).fit(returns).return_distribution_
    # A book with no exposure to any factor has only the residuals' risk.
    hedged = np.linalg.svd(prior.factor_model.loading_matrix)[0][:, 3:]
    ratios = (prior.returns @ hedged).var(axis=0) / np.diag(hedged.T @ prior.covariance @ hedged)
    assert ratios.min() > 0.75 and ratios.max() < 1.33


@pytest.mark.parametrize(
    ("measure", "objective"),
    [
        (RiskMeasure.VARIANCE, tail.MinVariance()),
        (RiskMeasure.CVAR, tail.MinExpectedShortfall(0.95)),
    ],
)
def test_mean_risk_on_the_prior_agrees_with_our_optimiser(messy, measure, objective):
    # skfolio's CVaR is net of the mean, and our expected shortfall is not. A late listing's
    # mean in the model is not its sample mean.
    messy = messy - np.nan_to_num(FactorPrior().fit(messy).return_distribution_.mu)
    theirs = MeanRisk(risk_measure=measure, prior_estimator=FactorPrior()).fit(messy)
    ours = FactorOptimization(objective, [tail.LongOnly()]).fit(messy)
    weights = ours.weights_
    if measure is RiskMeasure.VARIANCE:
        # The prior is the next period's, and our optimiser's own covariance is a quarter's.
        model = ours.model_
        np.testing.assert_allclose(weights, tail.optimize(model, objective, [tail.LongOnly()]))
        weights = tail.optimize(model, objective, [tail.LongOnly()], covariance=model.covariance())
    np.testing.assert_allclose(weights, theirs.weights_, atol=2e-3)


def test_mean_risk_limits_our_factors_by_name(returns):
    def exposures(**options):
        fitted = MeanRisk(prior_estimator=FactorPrior(), min_weights=-1, **options).fit(returns)
        parts = fitted.prior_estimator_.return_distribution_.factor_model
        return fitted.weights_ @ parts.loading_matrix

    assert exposures(linear_constraints=["IC2 == 0.3"])[1] == pytest.approx(0.3, abs=1e-6)
    assert abs(exposures()[1] - 0.3) > 0.05


@pytest.mark.parametrize(
    "optimiser",
    [
        MeanRisk(prior_estimator=FactorPrior(), min_weights=-1),
        MeanRisk(ObjectiveFunction.MAXIMIZE_RATIO, prior_estimator=FactorPrior(n_scenarios=300)),
        RiskBudgeting(prior_estimator=FactorPrior(correlated_residuals=False)),
        FactorOptimization(),
        FactorOptimization(tail.MinFourthMoment()),
    ],
    ids=["shorts", "ratio", "budgeting", "closed-form", "objective"],
)
def test_assets_left_out_get_no_weight_and_change_nothing(messy, optimiser):
    weights = pd.Series(optimiser.fit(messy).weights_, messy.columns)
    assert (weights[LEFT_OUT] == 0).all()
    without = optimiser.fit(messy.drop(columns=LEFT_OUT)).weights_
    assert np.abs(weights.drop(LEFT_OUT) - without).max() < 0.1 * np.abs(without).max()


@pytest.mark.parametrize(
    ("optimiser", "least", "most"),
    [
        (MeanRisk(prior_estimator=FactorPrior(), max_weights={"bill": 0.3}), 0.299, 0.301),
        (MeanRisk(risk_measure=RiskMeasure.CVAR, prior_estimator=FactorPrior()), 0.95, 1.001),
        (RiskBudgeting(prior_estimator=FactorPrior(correlated_residuals=False)), 0.9, 1),
        (FactorOptimization(risk_free="bill"), 0, 0),
        (FactorOptimization(tail.MinVariance(), risk_free="bill"), 0.99, 1.01),
        (FactorOptimization(tail.Kelly(), [tail.Bounds({"bill": 0.1, "flat": 0.1})]), 0.1, 0.1),
    ],
)
def test_a_bill_can_be_held(messy, optimiser, least, most):
    table = messy.assign(bill=np.random.default_rng(2).normal(1e-4, 1e-5, len(messy)))
    assert least <= optimiser.fit(table).weights_[-1] <= most


def test_a_floor_on_what_has_ended_raises(messy):
    with pytest.raises(tail.InfeasibleError, match="gone"):
        FactorOptimization(tail.MinVariance(), [tail.Bounds({"gone": 0.1})]).fit(messy)


def test_attribution_is_finite_with_assets_left_out(messy):
    fitted = MeanRisk(prior_estimator=FactorPrior()).fit(messy)
    prior, weights = fitted.prior_estimator_.return_distribution_, fitted.weights_
    attribution = prior.factor_model.predicted_attribution(weights)
    variance = weights @ np.nan_to_num(prior.covariance) @ weights
    assert attribution.total.vol == pytest.approx(np.sqrt(252 * variance))


def test_hierarchical_risk_parity_passes_over_an_asset_that_has_gone(messy):
    fitted = HierarchicalRiskParity(prior_estimator=FactorPrior()).fit(messy)
    weights = pd.Series(fitted.weights_, messy.columns)
    assert weights["gone"] == 0 and weights.sum() == pytest.approx(1)


def test_covariance_leaves_assets_out_and_is_positive_definite_when_wide(messy):
    returns = messy.drop(columns=["young", "gone", "empty", "S001"])
    prior = EmpiricalPrior(covariance_estimator=FactorCovariance())
    weights = MeanRisk(prior_estimator=prior).fit(returns).weights_
    model = tail.fit(returns)
    ours = tail.optimize(
        model, tail.MinVariance(), [tail.LongOnly()], covariance=model.covariance()
    )
    np.testing.assert_allclose(weights, ours, atol=2e-3)
    assert (weights[-2:] == 0).all()
    assert np.isfinite(FactorCovariance().fit(messy).score(messy[-20:]))
    wide = FactorCovariance().fit(planted_panel(60, 150).returns).covariance_
    assert 0 < np.linalg.cond(wide) < 1e6 and np.linalg.eigvalsh(wide)[0] > 0


def test_too_many_assets_for_a_matrix(returns, monkeypatch):
    monkeypatch.setattr("tailfactors.adapters.distribution.MOST_IN_MATRIX", 19)
    with pytest.raises(tail.OptionError, match="FactorOptimization works without it"):
        FactorPrior().fit(returns)


def test_a_model_without_factors_is_still_a_prior():
    noise = np.random.default_rng(0).normal(0, 0.01, (400, 10))
    fitted = MeanRisk(prior_estimator=FactorPrior()).fit(noise)
    assert fitted.prior_estimator_.return_distribution_.factor_model is None
    np.testing.assert_allclose(fitted.weights_, 0.1, atol=0.05)


def test_closed_forms_take_their_own_arguments(returns, model):
    params = {"volatility": 0.2, "tail_aversion": 0.3, "expected_returns": "history"}
    fitted = FactorOptimization("combined", objective_params=params, risk_free=0.0252).fit(returns)
    np.testing.assert_allclose(fitted.weights_, tail.combined(model, risk_free=0.0252, **params))
    portfolio = fitted.predict(returns)
    assert portfolio.annualized_standard_deviation == pytest.approx(0.2)
    assert portfolio.risk_free_rate == pytest.approx(1e-4)


@pytest.mark.parametrize(
    "optimiser",
    [
        MeanRisk(risk_measure=RiskMeasure.CVAR, prior_estimator=FactorPrior()),
        FactorOptimization("hybrid"),
    ],
    ids=["prior", "optimiser"],
)
def test_walk_forward_sees_only_the_past(messy, optimiser):
    cv = WalkForward(train_size=300, test_size=150)
    rewritten = messy.copy()
    rewritten.iloc[450:, :10] *= -2
    first, second = (cross_val_predict(optimiser, each, cv=cv) for each in (messy, rewritten))
    same = [np.array_equal(a.weights, b.weights) for a, b in zip(first, second, strict=True)]
    assert same == [True, True, False]
    np.testing.assert_allclose(first[0].returns, messy[300:450].fillna(0) @ first[0].weights)


def test_walk_forward_with_our_covariance(returns):
    optimiser = MeanRisk(prior_estimator=EmpiricalPrior(covariance_estimator=FactorCovariance()))
    cv = WalkForward(train_size=300, test_size=150)
    ours, equal = (cross_val_predict(each, returns, cv=cv) for each in (optimiser, EqualWeighted()))
    assert ours.standard_deviation < 0.9 * equal.standard_deviation


@pytest.mark.parametrize("convert", [pd.DataFrame, np.asarray])
def test_turnover_counts_from_the_last_fold(returns, convert):
    # The calmer half of the assets changes with each fold, so the best portfolio must move.
    returns = returns * (1 + 2 * (np.add.outer(np.arange(len(returns)) // 200, np.arange(20)) % 2))

    def turnovers(*constraints):
        mandate = tail.Mandate(tail.MinVariance(), [tail.LongOnly()])
        cv = WalkForward(train_size=150, test_size=200)
        path = cross_val_predict(FactorOptimization(mandate, constraints), convert(returns), cv=cv)
        return np.abs(np.diff([each.weights for each in path], axis=0)).sum(axis=1)

    assert turnovers().min() > 0.06
    np.testing.assert_allclose(turnovers(tail.Turnover(0.05)), 0.05, atol=1e-5)


def test_grid_search_and_polars(returns):
    grid = {"objective": ["kelly", tail.MinVariance()], "n_factors": [2]}
    search = GridSearchCV(FactorOptimization(), grid, cv=WalkForward(250, 250)).fit(returns)
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    dated = pl.from_pandas(returns.reset_index())
    expected = search.predict(returns).returns
    np.testing.assert_allclose(search.best_estimator_.fit_predict(dated).returns, expected)


def test_an_infeasible_problem_goes_to_the_fallback(returns):
    optimiser = FactorOptimization(tail.MinVariance(), [tail.Bounds(0, 0.01)])
    with pytest.raises(tail.InfeasibleError):
        optimiser.fit(returns)
    np.testing.assert_allclose(
        optimiser.set_params(fallback=EqualWeighted()).fit(returns).weights_, 0.05
    )


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (FactorOptimization("kely"), "objective must be one of"),
        (FactorOptimization(tail.MinVariance), "is not an objective"),
        (FactorOptimization("kelly", [tail.LongOnly()]), "takes no constraints"),
        (FactorOptimization(objective_params={"vol": 0.1}), "objective_params.*'volatility'"),
        (
            FactorOptimization(tail.Kelly(), objective_params={"volatility": 0.1}),
            "objective_params.*'expected_returns'",
        ),
        (FactorPrior(n_scenarios=0), "n_scenarios must be"),
    ],
)
def test_bad_options_are_named(returns, estimator, message):
    with pytest.raises(tail.OptionError, match=message):
        estimator.fit(returns)


@pytest.mark.parametrize("estimator", [FactorPrior, FactorCovariance, FactorOptimization])
def test_prices_are_refused(returns, estimator):
    with pytest.raises(tail.DataError, match="look like prices"):
        estimator().fit(prices_of(returns))

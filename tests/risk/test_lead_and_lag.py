import numpy as np
import pandas as pd
import pytest
from planted import hard_panel, planted_panel
from scipy.signal import lfilter

import tailfactors as tail
from tailfactors.factors.serial.search import find_lead_lag
from tailfactors.stats.arma import Arma

WEST, EAST = [f"W{i}" for i in range(4)], [f"E{i}" for i in range(4)]
BOOKS = pd.DataFrame(
    {
        "global": pd.Series(1 / 8, WEST + EAST),
        "regions": pd.Series([0.25] * 4 + [-0.25] * 4, WEST + EAST),
        "twins": pd.Series({"gold": 1.0, "bullion": -1.0}),
        "smoothed": pd.Series({"property": 1.0}),
    }
).fillna(0.0)


def world(n_periods, seed=0):
    """The east sees 70% of the news a day late; twins' prices have noise; property is appraised."""
    rng = np.random.default_rng(seed)
    news, gold, noise, drift, value = rng.standard_normal((5, n_periods))
    late = lfilter([0.3, 0.7], 1, news)
    columns = {name: news + 0.4 * rng.standard_normal(n_periods) for name in WEST}
    columns |= {name: late + 0.4 * rng.standard_normal(n_periods) for name in EAST}
    columns |= {"gold": gold, "bullion": gold + lfilter([0.1, -0.1], 1, noise) + 0.05 * drift}
    columns["property"] = lfilter([0.5], [1, -0.5], value)
    return 0.005 * pd.DataFrame(columns)


def true_volatility(books, horizon):
    sums = world(200_000, seed=1).rolling(horizon).sum().dropna()
    return (sums[books.index] @ books).std()


@pytest.fixture(scope="module")
def model():
    return tail.fit(world(1000), method="pca")


def test_variance_ratios_are_those_of_the_impulse_response():
    arma = Arma(np.array([0, 0.5, 0.65, 0]), np.array([-0.9, 0, -0.3, 0.4]))
    response = arma.filter(np.eye(200)[:, :1] * np.ones(4), np.zeros(4))[0]
    np.testing.assert_allclose(np.square(response).sum(axis=0), 1)
    for horizon in (1, 2, 10):
        summed = lfilter(np.ones(horizon), 1, response, axis=0)
        expected = np.square(summed).sum(axis=0) / horizon
        np.testing.assert_allclose(arma.variance_ratios(horizon), expected)


def test_a_horizons_risk_has_the_planted_lags(model):
    one, ten = (tail.forecast_risk(model, BOOKS, horizon=h).volatility for h in (1, 10))
    expected = true_volatility(BOOKS, 10) / true_volatility(BOOKS, 1)
    assert (np.abs(np.log(expected / 10**0.5)) > 0.22).all()
    np.testing.assert_allclose(ten / one, expected, rtol=0.17)


def test_contributions_add_up_over_a_horizon(model):
    forecast = tail.forecast_risk(model, BOOKS["regions"], horizon=10, n_scenarios=5000)
    for parts in (forecast.by_asset, forecast.by_factor):
        np.testing.assert_allclose(
            parts[["volatility", "es"]].sum(), [forecast.volatility, forecast.es], rtol=1e-4
        )


def test_an_optimiser_is_given_no_credit_for_a_reversal(model):
    regions = BOOKS["regions"].reindex(model.assets, fill_value=0).to_numpy()
    plain = regions @ model.next_period().held_for(63).covariance.dense() @ regions
    assert regions @ model.over_year().covariance.dense() @ regions < 0.6 * plain
    assert regions @ model.holding_covariance() @ regions > 0.95 * plain


def test_a_limit_that_is_out_of_reach_names_lead_and_lag(model):
    with pytest.raises(tail.InfeasibleError, match="lead and lag"):
        tail.optimize(model, tail.MinVariance(), [tail.LongOnly(), tail.TargetVolatility(1e-4)])


def test_the_compact_covariance_is_the_whole_product(model):
    mapping = model.lead_lag.books_over(252, np.eye(len(model.assets)))
    expected = mapping.T @ model.next_period().held_for(63).covariance.dense() @ mapping
    np.testing.assert_allclose(
        model.over_year().covariance.dense(), expected, atol=0.003 * expected.max()
    )


def test_a_shock_reaches_the_markets_that_had_closed(model):
    loss = tail.stress(model, pd.Series(0.25, EAST), assets=dict.fromkeys(WEST, -0.2)).loss
    assert loss == pytest.approx(0.2 / 1.04, abs=0.035)


@pytest.mark.parametrize("sizing", ["long-run", "forecast"])
def test_an_annual_volatility_is_that_of_a_year(model, sizing):
    books = BOOKS[["global", "smoothed"]].apply(lambda w: tail.scale_to(model, w, 0.1, sizing))
    np.testing.assert_allclose(true_volatility(books, 252), 0.1, rtol=0.17)


def test_a_tracking_error_is_that_of_a_year(model):
    benchmark = BOOKS["global"]
    limits = [tail.LongOnly(), tail.TrackingError(0.01, benchmark)]
    active = tail.optimize(model, tail.MinVariance(), limits) - benchmark
    assert true_volatility(active.to_frame(), 252).iloc[0] == pytest.approx(0.01, rel=0.17)


@pytest.mark.parametrize(("n_periods", "n_paths"), [(10, 3000), (30_000, 1)])
def test_simulated_returns_have_the_lags_and_the_same_daily_risk(model, n_periods, n_paths):
    paths = tail.simulate(model, n_periods, n_paths=n_paths)
    profits = (paths[BOOKS.index] @ BOOKS).to_numpy().reshape(-1, 10, BOOKS.shape[1])
    for horizon in (1, 10):
        sizes = profits[:, :horizon].sum(axis=1).std(axis=0)
        np.testing.assert_allclose(sizes, true_volatility(BOOKS, horizon), rtol=0.25)


def test_a_saved_and_an_updated_model_keep_their_lags(model, tmp_path):
    later = model.update(world(1020).iloc[1000:])
    tail.save_model(later, tmp_path / "model.npz")
    loaded = tail.load_model(tmp_path / "model.npz")
    assert later.lead_lag is model.lead_lag
    first, second = (tail.forecast_risk(each, BOOKS, horizon=5).var for each in (later, loaded))
    np.testing.assert_allclose(first, second, rtol=1e-5)


def test_a_backtest_uses_the_lags():
    record = tail.backtest_risk(world(800), BOOKS["regions"], horizon=10, window=500, every=300)
    truth = true_volatility(BOOKS, 10)["regions"]
    assert record.volatility.mean().iloc[0] == pytest.approx(truth, rel=0.3)


def test_independent_periods_are_left_alone():
    panels = (hard_panel(750, 30, 3, seed).to_numpy() for seed in range(40))
    assert sum(find_lead_lag(panel, np.ones(30, bool)) is not None for panel in panels) <= 3
    model = tail.fit(planted_panel().returns, method="pca")
    assert model.lead_lag is None and model.over(10) is model.next_period().averaged_over(10)


def test_one_bouncing_price_among_many_is_found_and_keeps_its_beta():
    returns = planted_panel(750, 150).returns
    returns["S007"] += np.diff(0.02 * np.random.default_rng(0).standard_normal(751))
    model, clean = (
        tail.fit(table, method="pca") for table in (returns, planted_panel(750, 150).returns)
    )
    book, shock = pd.Series({"S007": 1.0}), dict.fromkeys(returns.columns[10:30], -0.1)
    found, truth = (tail.forecast_risk(m, book, horizon=20).volatility for m in (model, clean))
    assert found == pytest.approx(np.hypot(truth, 0.02 * 2**0.5), rel=0.25)
    found, truth = (tail.stress(m, book, assets=shock).loss for m in (model, clean))
    assert found == pytest.approx(truth, abs=0.03)


@pytest.mark.filterwarnings("ignore::tailfactors.TailFactorsWarning")
def test_a_constant_asset_adds_no_risk():
    model = tail.fit(world(400).assign(cash=0.0), method="pca")
    books = pd.DataFrame({"alone": {"property": 1.0, "cash": 0.0}, "with cash": 1.0})
    alone, with_cash = tail.forecast_risk(model, books, horizon=5, n_scenarios=3000).var
    assert with_cash == pytest.approx(alone)


def test_a_limit_allows_for_smoothing_and_is_never_below_the_forecast(model):
    limited, plain = model.limit_covariance().dense(), model.covariance().to_numpy()
    assert np.linalg.eigvalsh(limited - plain).min() > -1e-12
    books = BOOKS[["global", "smoothed"]].reindex(model.assets).to_numpy()
    ratios = np.sqrt(np.diag(books.T @ limited @ books) / np.diag(books.T @ plain @ books))
    truth = true_volatility(BOOKS, 252) / true_volatility(BOOKS, 1) / 252**0.5
    np.testing.assert_allclose(ratios, truth[["global", "smoothed"]], rtol=0.17)

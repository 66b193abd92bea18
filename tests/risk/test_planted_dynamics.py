"""Each part of the risk model, on data where it matters, against the planted truth."""

import numpy as np
import pandas as pd
import pytest
from planted import garch_panel

import tailfactors as tail

SEEDS = [0, 1]
SIZE = 0.002


def dated(values):
    names = [f"S{i:03d}" for i in range(values.shape[1])]
    return pd.DataFrame(SIZE * values, pd.bdate_range("2010-01-04", periods=len(values)), names)


def fitted(returns, n_factors=1):
    return tail.fit(returns, n_factors=n_factors, method="pca", screen=False)


def garch(rng, shape, alpha, beta, *, shared=False):
    """Returns, and their variances with one more row; `shared` drives one variance by them all."""
    shocks, variances = rng.standard_normal(shape), np.ones((shape[0] + 1, shape[1]))
    for t, squares in enumerate(shocks**2):
        driver = squares.mean() if shared else squares
        variances[t + 1] = 1 - alpha - beta + (alpha * driver + beta) * variances[t]
    return shocks * np.sqrt(variances[:-1]), variances


def wandering(rng, n_periods, persistence, spread):
    """A volatility whose logarithm is AR(1), with this standard deviation."""
    logs = rng.standard_normal(n_periods) * spread * np.sqrt(1 - persistence**2)
    for t in range(1, n_periods):
        logs[t] += persistence * logs[t - 1]
    return np.exp(logs)


def log_errors(returns, books, truth, rows, n_factors=1):
    """Rows × books: log of forecast over true volatility, as a model is updated to each row."""
    model = fitted(returns.iloc[: rows[0] - 1], n_factors)
    books = pd.DataFrame(books, returns.columns)
    forecasts = [
        tail.forecast_risk(model.update(returns.iloc[rows[0] - 1 : row]), books).volatility
        for row in rows
    ]
    return np.log(np.array(forecasts) / (SIZE * truth[rows].reshape(len(rows), -1)))


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_slow_level_that_scales_everything_is_followed(seed):
    rng = np.random.default_rng(seed)
    level = np.exp(0.5 * np.sin(np.arange(1600) * 2 * np.pi / 700))
    values = level[:, None] * (rng.standard_normal((1600, 1)) + rng.standard_normal((1600, 60)))
    errors = log_errors(dated(values), np.ones(60) / 60, level, np.arange(1000, 1600, 15))
    assert rms(errors) < 0.15


@pytest.mark.parametrize("seed", SEEDS)
def test_a_fast_level_that_the_residuals_share_is_followed(seed):
    rng = np.random.default_rng(seed)
    level = wandering(rng, 1300, 0.9, 0.4)
    values = 2 * rng.standard_normal((1300, 1)) + level[:, None] * rng.standard_normal((1300, 60))
    neutral = np.resize([1, -1], 60) / np.sqrt(60)
    errors = log_errors(dated(values), neutral, level, np.arange(1000, 1300, 5))
    assert rms(errors) < 0.28


def sectors(rng, factors):
    """A market, and each of `factors` long in three assets and short in three more."""
    loadings = np.kron(np.eye(factors.shape[1]), np.resize([1, -1], 6))
    noise = 0.3 * rng.standard_normal((len(factors), loadings.shape[1]))
    return 2 * rng.standard_normal((len(factors), 1)) + factors @ loadings + noise, loadings.T / 6


@pytest.mark.parametrize("seed", SEEDS)
def test_a_fast_level_that_the_other_factors_share_is_followed(seed):
    rng = np.random.default_rng(seed)
    level = wandering(rng, 1300, 0.9, 0.4)
    values, books = sectors(rng, level[:, None] * rng.standard_normal((1300, 12)))
    errors = log_errors(dated(values), books, level, np.arange(1000, 1300, 5), 13)
    assert rms(errors) < 0.31


@pytest.mark.parametrize("seed", SEEDS)
def test_a_spread_has_a_volatility_of_its_own(seed):
    """Two pairs of twins, whose gaps widen and narrow out of step while nothing else changes."""
    rng = np.random.default_rng(seed)
    gaps = 0.1 * np.exp(0.6 * np.sin(np.arange(1600)[:, None] * 2 * np.pi / 300 + [0, 3]))
    values = rng.standard_normal((1600, 1)) + rng.standard_normal((1600, 20))
    values[:, :2] = values[:, 2:4] + gaps * rng.standard_normal((1600, 2))
    books = np.eye(20)[:, :2] - np.eye(20)[:, 2:4]
    assert rms(log_errors(dated(values), books, gaps, np.arange(1300, 1600, 15))) < 0.31


@pytest.mark.parametrize("seed", SEEDS)
def test_twins_that_share_their_holidays_stay_hedged(seed):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((1000, 1)) + rng.standard_normal((1000, 20))
    values[:, 1] = values[:, 0] + 0.05 * rng.standard_normal(1000)
    values[10::25, :2] = np.nan
    risk = tail.forecast_risk(fitted(dated(values)), {"S000": 1, "S001": -1})
    assert abs(np.log(risk.volatility / (SIZE * 0.05))) < 0.2


@pytest.mark.parametrize(
    ("holidays", "of_twin"),
    [
        ([-1], []),
        ([-2], []),
        ([-4, -3], []),
        (range(10, 1000, 25), []),
        (range(-22, -12), []),
        ([-3], [-4]),
        ([-5, -3], [-4]),
        (range(10, 999, 7), range(13, 999, 7)),
        ([-5, -4, -3], [-4]),
        ([-4, -3], [-4]),
    ],
)
def test_a_twin_with_holidays_of_its_own_stays_hedged(holidays, of_twin):
    rng = np.random.default_rng(0)
    values = rng.standard_normal((1000, 1)) + rng.standard_normal((1000, 20))
    values[:, 1] = -2 * values[:, 0] + 0.05 * rng.standard_normal(1000)
    prices = (1 + dated(values)).cumprod()
    prices.iloc[holidays, 1] = prices.iloc[of_twin, 0] = np.nan
    returns = (prices / prices.ffill().shift() - 1)[1:]
    # Ten days' moves in the spread arrive as one, which the fast level follows.
    bound = 0.3 if holidays == range(-22, -12) else 0.2
    for model in (fitted(returns), fitted(returns[:-30]).update(returns[-30:])):
        risk = tail.forecast_risk(model, {"S000": 2, "S001": 1})
        assert abs(np.log(risk.volatility / (SIZE * 0.05))) < bound


@pytest.mark.parametrize("seed", SEEDS)
def test_a_broken_peg_is_followed_within_days(seed):
    rng = np.random.default_rng(seed)
    values = garch(rng, (1030, 1), 0.05, 0.93)[0] + garch(rng, (1030, 15), 0.05, 0.93)[0]
    values[:1000, 0] *= 0.1
    values[1000, 0] = 15
    errors = log_errors(dated(values), np.eye(15)[:, 0], np.full(1030, 1.4), np.arange(1000, 1030))
    assert errors[0] < -2 and np.abs(errors[2:]).max() < 0.9


@pytest.mark.parametrize(("seed", "n_assets"), [(0, 5), (1, 30)])
def test_one_assets_jump_stays_its_own_and_a_refit_counts_it_once(seed, n_assets):
    rng = np.random.default_rng(seed)
    values = garch(rng, (770, 1), 0.05, 0.93)[0] + garch(rng, (770, n_assets), 0.05, 0.93)[0]
    calm, jumped = dated(values), dated(values)
    jumped.iloc[750, 0] = -150 * SIZE
    before = fitted(calm[:750])
    for stop in (751, 770):
        without, updated, refitted = (
            np.sqrt(np.diag(model.covariance()))
            for model in (
                before.update(calm[750:stop]),
                before.update(jumped[750:stop]),
                fitted(jumped[:stop]),
            )
        )
        assert updated[0] > 2 * without[0] and refitted[0] == pytest.approx(updated[0], rel=0.25)
        np.testing.assert_allclose(updated[1:], without[1:], rtol=0.08)
        np.testing.assert_allclose(refitted[1:], without[1:], rtol=0.12)


def test_a_crash_that_the_assets_share_is_a_factors():
    returns = dated(
        np.random.default_rng(0).standard_normal((751, 21)) @ np.r_[np.eye(20), [[1] * 20]]
    )
    returns.iloc[-1] -= 20 * SIZE
    crashed = fitted(returns[:-1]).update(returns[-1:])
    scenarios = crashed.scenarios()
    assert scenarios.corr().iloc[0, 1] > 0.45 and scenarios.iloc[-1].mean() < -15 * SIZE


@pytest.mark.parametrize("seed", SEEDS)
def test_a_spread_that_keeps_tightening_is_not_expected_to_widen_again(seed):
    rng = np.random.default_rng(seed)
    gaps = 0.2 * 0.5 ** (np.arange(1100) / 300)
    values = rng.standard_normal((1100, 1)) + rng.standard_normal((1100, 20))
    values[:, 0] = values[:, 1] + gaps * rng.standard_normal(1100)
    book = np.eye(20)[0] - np.eye(20)[1]
    assert abs(log_errors(dated(values), book, gaps, np.arange(900, 1100, 20)).mean()) < 0.2


@pytest.mark.parametrize("seed", SEEDS)
def test_the_optimisers_covariance_looks_past_a_passing_spell(seed):
    rng = np.random.default_rng(seed)
    market, variances = garch(rng, (3000, 1), 0.1, 0.8)
    returns = dated(market + 0.5 * rng.standard_normal((3000, 20)))
    row = 2000 + variances[2000:].argmax()
    model = fitted(returns.iloc[:row])
    ahead = 1 + (variances[row, 0] - 1) * np.mean(0.9 ** np.arange(63))
    held, today = (
        table.to_numpy().mean() for table in (model.holding_covariance(), model.covariance())
    )
    assert abs(np.log(held / (SIZE**2 * ahead))) / 2 < 0.15 and today > 1.7 * held


@pytest.mark.parametrize("seed", SEEDS)
def test_new_periods_enter_the_correlations_and_the_scenarios(seed):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((1300, 1)) + rng.standard_normal((1300, 8))
    values[1000:, 1] = values[1000:, 0]
    returns = dated(values)
    before = fitted(returns.iloc[:1000])
    after = before.update(returns.iloc[1000:])
    gap = np.eye(8)[0] - np.eye(8)[1]
    # The 300 new periods have 56% of the weight.
    assert 0.3 < gap @ after.covariance() @ gap / (gap @ before.covariance() @ gap) < 0.6
    assert len(after.scenarios()) == 1300


def test_monthly_data_forget_in_years_and_not_in_decades():
    """One beta changed its sign ten years ago. The old sign keeps 26% of the weight, not 39%."""
    rng, betas = np.random.default_rng(0), np.ones((240, 30))
    betas[:120, 0] = -1
    returns = dated(betas * rng.choice([-1, 1], (240, 1)) + 0.1 * rng.standard_normal((240, 30)))
    covariance = fitted(
        returns.set_axis(pd.date_range("2000", periods=240, freq="ME"))
    ).covariance()
    assert covariance.iloc[0, 1] / covariance.iloc[1, 1] == pytest.approx(0.48, abs=0.1)


def own_garch(seed):
    rng = np.random.default_rng(seed)
    residuals, variances = garch(rng, (1500, 120), 0.05, 0.93)
    model = fitted(dated(0.5 * rng.standard_normal((1500, 1)) + residuals))
    return model, variances[-1]


@pytest.mark.parametrize("seed", SEEDS)
def test_an_asset_has_a_volatility_of_its_own(seed):
    model, variances = own_garch(seed)
    errors = np.log(np.diag(model.covariance()) / (SIZE**2 * (0.25 + variances))) / 2
    assert rms(errors) < 0.085


@pytest.mark.parametrize("seed", SEEDS)
def test_an_assets_volatility_reverts_to_its_mean_over_a_horizon(seed):
    model, variances = own_garch(seed)
    extremes = np.argsort(variances)[[*range(6), *range(-6, 0)]]
    books = pd.DataFrame(np.eye(120)[:, extremes], model.assets)
    ahead = 1 + (variances[extremes] - 1) * np.mean(0.98 ** np.arange(120))
    risk = tail.forecast_risk(model, books, horizon=120, n_scenarios=2500)
    assert rms(np.log(risk.volatility / (SIZE * np.sqrt(120 * (0.25 + ahead))))) < 0.11


@pytest.mark.parametrize("seed", SEEDS)
def test_the_markets_volatility_is_followed_and_reverts_to_its_mean(seed):
    rng = np.random.default_rng(seed)
    market, variances = garch(rng, (3000, 1), 0.1, 0.85)
    returns = dated(market + 0.5 * rng.standard_normal((3000, 20)))
    row = 2000 + variances[2000:].argmax()
    model = fitted(returns.iloc[:1999]).update(returns.iloc[1999:row])
    equal = pd.Series(1 / 20, returns.columns)
    today = tail.forecast_risk(model, equal).volatility
    later = tail.forecast_risk(model, equal, horizon=250, n_scenarios=2500).volatility
    ahead = 1 + (variances[row, 0] - 1) * np.mean(0.95 ** np.arange(250))
    assert abs(np.log(today / (SIZE * np.sqrt(variances[row, 0])))) < 0.25
    assert abs(np.log(later / (SIZE * np.sqrt(250 * ahead)))) < 0.25


@pytest.mark.parametrize("seed", SEEDS)
def test_a_fall_raises_the_markets_volatility_more_than_a_rise(seed):
    returns, truth = garch_panel(4000, 12, seed)
    row = 3900 + np.abs(truth[3900:] - np.median(truth)).argmin()
    model, equal = fitted(returns.iloc[:row]), pd.Series(1 / 12, returns.columns)
    move = 0 * returns.iloc[[row]] + 4 * truth[row]
    fall, rise = (tail.forecast_risk(model.update(sign * move), equal) for sign in (-1, 1))
    planted = np.sqrt((0.9 + 0.2 * 16) / (0.9 + 0.02 * 16))
    assert abs(np.log(fall.volatility / rise.volatility / planted)) < 0.3


@pytest.mark.parametrize("seed", SEEDS)
def test_loadings_follow_a_change(seed):
    rng = np.random.default_rng(seed)
    tilt = np.resize([0.5, -0.5], 30)
    betas = 1 + np.outer(np.where(np.arange(3000) < 1500, -1, 1), tilt)
    returns = dated(betas * rng.standard_normal((3000, 1)) + rng.standard_normal((3000, 30)))
    covariance = fitted(returns).covariance().to_numpy()
    with_market = covariance.mean(axis=1) / covariance.mean()
    assert rms(with_market - betas[-1]) < 0.15


@pytest.mark.parametrize("seed", SEEDS)
def test_a_late_listing_has_its_full_risk_and_no_false_tail(seed):
    rng = np.random.default_rng(seed)
    values = 0.5 * rng.standard_normal((1000, 1)) + rng.standard_normal((1000, 40))
    values[:800, :8] = np.nan
    model = fitted(dated(values))
    risk = tail.forecast_risk(model, pd.DataFrame(np.eye(40)[:, :8], model.assets))
    assert abs(np.log(risk.volatility.mean() / (SIZE * np.sqrt(1.25)))) < 0.1
    assert abs(risk.excess_kurtosis.mean()) < 0.8


@pytest.mark.parametrize("seed", SEEDS)
def test_residuals_that_move_together_do_not_diversify(seed):
    """Ten industries of four, none of them a factor, and no two assets close enough to be twins."""
    rng = np.random.default_rng(seed)
    industries = np.repeat(np.eye(10), 4, axis=0)
    values = 2 * rng.standard_normal((1000, 1)) + rng.standard_normal((1000, 40))
    model = fitted(dated(values + rng.standard_normal((1000, 10)) @ industries.T))
    books = pd.DataFrame(industries[:, :5] - industries[:, 5:], model.assets)
    volatility = tail.forecast_risk(model, books).volatility.mean()
    assert abs(np.log(volatility / (SIZE * np.sqrt(2 * (4 + 16))))) < 0.15


@pytest.mark.parametrize("seed", SEEDS)
def test_the_forecast_of_minimum_variance_allows_for_optimisation_bias(seed):
    """Twice as many assets as periods. One history measures the bias roughly, so five are drawn."""
    rng, errors = np.random.default_rng(seed), []
    for _ in range(5):
        loadings = np.vstack([rng.normal(1, 0.4, 400), rng.normal(0, 0.5, (10, 400))])
        model = fitted(
            dated(rng.normal(size=(200, 11)) @ loadings + rng.normal(size=(200, 400))), 11
        )
        least = pd.Series(np.linalg.solve(model.covariance(), np.ones(400)), model.assets)
        truth = SIZE * np.sqrt(np.square(loadings @ least).sum() + least @ least)
        errors.append(np.log(tail.forecast_risk(model, least).volatility / truth))
    assert abs(np.mean(errors)) < 0.1


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("signal", ["momentum", "past means", "volatility"])
def test_the_risk_of_a_signal_that_the_factors_do_not_span_is_in_the_covariance(signal, seed):
    """Each day's weak factor is long the assets with more of the signal, and short the rest."""
    rng = np.random.default_rng(seed)
    values, betas = rng.standard_normal((1000, 300)), rng.uniform(-3, 3, 300)
    values += (signal == "past means") * 0.08 * rng.standard_normal(300)

    def weak(row):
        span = slice(row - 252, row - 21) if signal == "momentum" else slice(row)
        alpha = np.hypot(betas, 1) if signal == "volatility" else values[span].sum(axis=0)
        return (alpha - alpha.mean()) / np.linalg.norm(alpha - alpha.mean())

    for row in range(252, 1000):
        values[row] += 1.3 * rng.standard_normal() * weak(row)
    model = fitted(dated(values + rng.standard_normal((1000, 1)) * betas))
    covariance, errors = model.covariance().to_numpy() / SIZE**2, []
    for alpha in (weak(1000), rng.standard_normal(300)):
        book = np.linalg.solve(covariance, alpha)
        truth = book @ book + (book @ betas) ** 2 + (1.3 * book @ weak(1000)) ** 2
        errors.append(np.log(book @ covariance @ book / truth) / 2)
    assert np.abs(errors).max() < 0.2


@pytest.mark.parametrize("closed_on", [749, 750])
def test_a_jump_stays_its_own_beside_markets_that_were_closed(closed_on):
    rng = np.random.default_rng(0)
    calm = dated(rng.standard_normal((751, 1)) + rng.standard_normal((751, 8)))
    calm.iloc[closed_on, 5:] = np.nan
    jumped = calm.copy()
    jumped.iloc[750, 0] = -150 * SIZE
    before = fitted(calm[:750])
    without, updated = (np.diag(before.update(each[750:]).covariance()) for each in (calm, jumped))
    np.testing.assert_allclose(updated[1:] ** 0.5, without[1:] ** 0.5, rtol=0.05)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_close_pair_keeps_its_tie_among_residuals_that_are_mostly_noise(seed):
    rng = np.random.default_rng(seed)
    residuals = rng.standard_normal((750, 200))
    residuals[:, :6] = 0.7 * residuals[:, 6:12] + np.sqrt(0.51) * residuals[:, :6]
    model = fitted(dated(rng.standard_normal((750, 1)) + residuals))
    books = pd.DataFrame(np.eye(200)[:, :6] - np.eye(200)[:, 6:12], model.assets)
    volatility = tail.forecast_risk(model, books).volatility.mean()
    assert abs(np.log(volatility / (SIZE * np.sqrt(0.6)))) < 0.1


@pytest.mark.parametrize("seed", SEEDS)
def test_a_sector_does_not_drown_the_level_that_the_residuals_share(seed):
    rng = np.random.default_rng(seed)
    level = wandering(rng, 1300, 0.9, 0.4)
    values = 6 * rng.standard_normal((1300, 1)) + level[:, None] * rng.standard_normal((1300, 60))
    values += 1.5 * rng.standard_normal((1300, 1)) * np.resize([1, 1, -1, -1], 60)
    neutral = np.resize([1, -1], 60) / np.sqrt(60)
    errors = log_errors(dated(values), neutral, level, np.arange(1000, 1300, 5), 2)
    assert rms(errors) < 0.35


@pytest.mark.parametrize("seed", SEEDS)
def test_a_few_large_days_count_for_less_when_a_portfolio_is_chosen(seed):
    """Two sets of assets move against each other on one day in forty, and by a lot."""
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((800, 1)) + rng.standard_normal((800, 6))
    values[5::40] += 3.5 * rng.choice([-1, 1], (20, 1)) * (tilt := np.resize([1, -1], 6))
    model = fitted(dated(values))
    plain = model.next_period().averaged_over(63).covariance.dense()
    assert tilt @ model.holding_covariance() @ tilt < 0.87 * tilt @ plain @ tilt


def test_an_optimiser_expects_hedges_to_drift_and_each_asset_to_keep_its_variance():
    """A pair that correlates ρ gets ρ / (1 + ¼·(1 − ρ²)), and a constant asset takes no part."""
    rng = np.random.default_rng(0)
    values = 2 * rng.standard_normal((800, 1)) + rng.standard_normal((800, 3))
    model = fitted(dated(values * [1, 5, 0]))
    plain, held = model.over_year().covariance.dense(), model.holding_covariance().to_numpy()
    np.testing.assert_allclose(np.diag(held), np.diag(plain))
    unexplained = 1 - plain[0, 1] ** 2 / (plain[0, 0] * plain[1, 1])
    assert held[0, 1] == pytest.approx(plain[0, 1] / (1 + unexplained / 4))

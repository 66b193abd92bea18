import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.covariance import ledoit_wolf as peer_ledoit_wolf

import tailfactors as tail
from tailfactors.stats.bootstrap import block_rows
from tailfactors.stats.garch import ONE_COMPONENT, Garch, fit_garch, linear_recurrence
from tailfactors.stats.johnson import fit_johnson
from tailfactors.stats.ledoit_wolf import ledoit_wolf
from tailfactors.stats.low_rank import LowRankCovariance
from tailfactors.stats.tails import extended_tail_losses, tail_losses, threshold_level


@given(st.integers(1, 200), st.sampled_from([1, 3, 4, 49, 600]))
def test_the_recurrence_matches_a_plain_loop(length, width):
    gains = np.random.default_rng(length).uniform(0.5, 1.3, (length, 2, width))
    expected = [np.full((2, width), 3.0)]
    for gain in gains:
        expected.append(gain * expected[-1] + 0.1)
    np.testing.assert_allclose(linear_recurrence(gains, 0.1, expected[0]), expected)


def test_garch_follows_the_textbook_recursion_and_its_parameters_are_recovered():
    garch = Garch(alpha=0.054, beta=0.917)
    shocks = (np.random.default_rng(0).standard_t(8, (6000, 8)) / np.sqrt(8 / 6)) ** 2
    variances = np.ones((6001, 8))
    for t, shock in enumerate(shocks):
        variances[t + 1] = 0.029 + 0.054 * shock * variances[t] + 0.917 * variances[t]
    squares = shocks * variances[:-1]
    np.testing.assert_allclose(garch.simulate(shocks, np.ones(8)), variances)
    np.testing.assert_allclose(
        garch.level(garch.averages(squares, ONE_COMPONENT, np.ones((1, 8))), ONE_COMPONENT),
        variances,
    )
    fitted = fit_garch(squares, (2, 4, 8, 16, 32))
    assert (fitted.alpha, fitted.beta) == pytest.approx((0.054, 0.917), abs=0.008)
    assert fit_garch(shocks, (2, 4, 8, 16, 32)).alpha < 0.01


def test_a_level_against_a_moving_base_matches_a_plain_loop():
    rng, garch = np.random.default_rng(0), Garch(alpha=0.1, beta=0.8)
    drivers, base = rng.exponential(size=50), rng.uniform(0.5, 2, 51)
    expected, average = [2.0], (2.0 - 0.5) * base[0] / 0.5
    for driver, before, after in zip(drivers, base, base[1:], strict=False):
        average = 0.8 * average + 0.2 * before * driver
        expected.append(0.5 + 0.5 * average / after)
    np.testing.assert_allclose(garch.levels(drivers, base, 2.0), expected)


def test_a_component_models_forecast_is_its_recursion_with_expected_drivers():
    garch, components = Garch(alpha=0.04, beta=0.95), {0.5: 0.3, 4: 0.7}
    decays, averages, levels = 0.95 ** np.array([2, 0.25]), np.array([5.0, 0.5]), []
    expected = garch.level(averages, components, 40)
    for _ in range(40):
        levels.append(0.2 + 0.8 * (0.3 * averages[0] + 0.7 * averages[1]))
        averages = decays * averages + (1 - decays) * levels[-1]
    assert expected == pytest.approx(np.mean(levels))


def test_johnson_recovers_a_planted_distribution():
    truth = stats.johnsonsu(0.6, 2.0)
    sample = (truth.rvs((50_000, 1), random_state=0) - truth.mean()) / truth.std()
    levels = np.array([0.001, 0.01, 0.5, 0.99, 0.999])
    fitted = fit_johnson(np.sort(sample, axis=0)).from_normal(stats.norm.ppf(levels)[:, None])
    np.testing.assert_allclose(
        fitted[:, 0], (truth.ppf(levels) - truth.mean()) / truth.std(), atol=0.15
    )


def test_fractional_tails_by_hand():
    returns = np.random.default_rng(0).permutation(-np.arange(1.0, 31))
    assert tail.tail_risk(returns, 0.95).to_dict() == pytest.approx(
        {"var": 29, "es": (30 + 0.5 * 29) / 1.5}
    )
    assert tail.tail_risk(returns, 0.9).to_dict() == pytest.approx({"var": 28, "es": 29})
    assert tail.tail_risk(returns, 0.99).to_dict() == pytest.approx({"var": 30, "es": 30})


@given(st.integers(2, 80), st.floats(0.5, 0.999))
def test_shortfall_is_the_minimum_of_rockafellar_and_uryasevs_function(count, level):
    losses = np.random.default_rng(count).standard_normal(count)
    minimum = min(cut + np.maximum(losses - cut, 0).mean() / (1 - level) for cut in losses)
    assert tail_losses(-losses, level)[1] == pytest.approx(minimum, abs=1e-6)


def extended(returns, level):
    centred = returns - returns.mean(axis=0)
    return extended_tail_losses(centred, level, centred.std(axis=0), stats.kurtosis(centred))


@given(st.integers(3, 1500), st.sampled_from([1.5, 4, 100]), st.integers(0, 99))
def test_the_extended_tail_is_ordered_and_has_no_step(count, freedom, seed):
    returns = np.random.default_rng(seed).standard_t(freedom, (count, 5))
    near = threshold_level(count)
    levels = np.sort(np.r_[1 - np.geomspace(0.5, 1e-6, 25), near, near + 1e-10])
    var, es = np.swapaxes([extended(returns, level) for level in levels], 0, 1)
    assert (es >= var).all()
    assert (np.diff(var, axis=0) >= 0).all()
    assert (np.diff(es, axis=0) >= -1e-9).all()
    np.testing.assert_allclose(extended(returns, near), extended(returns, near + 1e-10), atol=1e-4)


@pytest.mark.parametrize(("count", "level"), [(36, 0.6), (36, 0.99), (756, 0.99), (756, 0.999)])
def test_extended_shortfall_is_the_mean_of_the_values_at_risk_beyond(count, level):
    returns = np.random.default_rng(0).standard_t(5, (count, 6))
    # The chance is (1 − level)·x⁴, which puts the points where the tail is steep.
    points = (np.arange(400) + 0.5) / 400
    beyond = [extended(returns, 1 - (1 - level) * x**4)[0] for x in points]
    np.testing.assert_allclose(4 * points**3 @ beyond / 400, extended(returns, level)[1], rtol=5e-3)


@pytest.mark.parametrize("count", [400, 756, 2500])
def test_a_long_history_gives_its_own_value_at_risk(count):
    returns = np.random.default_rng(0).standard_t(4, (count, 20))
    expected = -np.sort(returns - returns.mean(axis=0), axis=0)[-(-count // 100) - 1]
    np.testing.assert_allclose(extended(returns, 0.99)[0], expected)


@pytest.mark.parametrize("count", [36, 60, 250])
def test_a_short_history_is_calibrated_on_students_t(count):
    truth = stats.t(5)
    var, es = extended(truth.rvs((count, 4000), random_state=0), 0.99)
    assert truth.sf(var).mean() == pytest.approx(0.01, abs=0.003)
    assert es.mean() == pytest.approx(truth.expect(lb=truth.ppf(0.99), conditional=True), rel=0.07)


@pytest.mark.parametrize("shape", [(60, 10), (10, 60)])
def test_low_rank_algebra_and_ledoit_wolf_match_dense_peers(shape):
    rng = np.random.default_rng(0)
    data = rng.standard_normal(shape) + rng.standard_normal((shape[0], 1))
    np.testing.assert_allclose(
        ledoit_wolf(data - data.mean(axis=0)).dense(), peer_ledoit_wolf(data)[0]
    )
    covariance, vector = (
        LowRankCovariance(rng.uniform(1, 2, shape[1]), data),
        rng.standard_normal(shape[1]),
    )
    np.testing.assert_allclose(
        covariance.solve(vector), np.linalg.solve(covariance.dense(), vector)
    )
    np.testing.assert_allclose(covariance.times(vector), covariance.dense() @ vector)


def test_blocks_are_runs_and_cover_every_row_equally():
    rows = block_rows(200, 2000, np.random.default_rng(0))
    assert np.mean(np.diff(rows, axis=1) % 200 == 1) > 0.9
    assert np.bincount(rows.ravel()) == pytest.approx(2000, rel=0.1)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.covariance import ledoit_wolf as peer_ledoit_wolf

import tailfactors as tail
from tailfactors.stats.bootstrap import block_rows
from tailfactors.stats.garch import Layer, fit_layer, linear_recurrence
from tailfactors.stats.johnson import fit_johnson
from tailfactors.stats.ledoit_wolf import ledoit_wolf
from tailfactors.stats.low_rank import LowRankCovariance
from tailfactors.stats.tails import student_tail_ratios, tail_losses


@given(st.integers(1, 200), st.sampled_from([1, 3, 50, 600]))
def test_the_recurrence_matches_a_plain_loop(length, width):
    gains = np.random.default_rng(length).uniform(0.5, 1.3, (length, 2, width))
    expected = [np.full((2, width), 3.0)]
    for gain in gains:
        expected.append(gain * expected[-1] + 0.1)
    np.testing.assert_allclose(linear_recurrence(gains, 0.1, expected[0]), expected)


def test_filtering_undoes_simulation_and_recovers_the_parameters():
    layer = Layer(half_life=8, strength=0.65)
    shocks = (np.random.default_rng(0).standard_t(8, (6000, 8)) / np.sqrt(8 / 6)) ** 2
    variances = layer.evolve(shocks, np.ones(8))
    np.testing.assert_allclose(layer.filter(shocks * variances[:-1]), variances)
    fitted = fit_layer(shocks * variances[:-1], (2, 4, 8, 16, 32))
    assert (fitted.half_life, fitted.strength) == pytest.approx((8, 0.65), rel=0.1)
    assert fit_layer(shocks, (2, 4, 8, 16, 32)).strength < 0.1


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


def test_student_tail_ratios_match_integration():
    shape = stats.t(7)
    shortfalls = [shape.expect(lb=shape.ppf(level), conditional=True) for level in (0.99, 0.999)]
    expected = (shape.ppf(0.999) / shape.ppf(0.99), shortfalls[1] / shortfalls[0])
    assert student_tail_ratios(np.array(2.0), 0.99, 0.999) == pytest.approx(expected)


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

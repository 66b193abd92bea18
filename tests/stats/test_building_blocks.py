import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tailfactors.stats import eigen, moments
from tailfactors.stats.ewma import trailing_average
from tailfactors.stats.gaps import Gappy, solve_observed


@given(st.integers(1, 150), st.floats(0.5, 200))
def test_trailing_average_matches_the_plain_recursion(n_periods, half_life):
    series = np.random.default_rng(n_periods).random((n_periods, 3))
    expected, decay = [np.full(3, 2.0)], 0.5 ** (1 / half_life)
    for row in series:
        expected.append(decay * expected[-1] + (1 - decay) * row)
    np.testing.assert_allclose(trailing_average(series, half_life, 2.0), expected)


@pytest.mark.parametrize("n_regressors", [1, 4, 40])
def test_regression_across_gaps_matches_one_column_at_a_time(n_regressors):
    rng = np.random.default_rng(0)
    design, values = rng.standard_normal((200, n_regressors)), rng.standard_normal((200, 9))
    values[:, 3:][rng.random((200, 6)) < 0.3] = np.nan
    panel = Gappy.from_nan(values)
    fitted = solve_observed(design, panel, panel.against(design), np.zeros(1))
    for column, coefficients in zip(values.T, fitted, strict=True):
        seen = ~np.isnan(column)
        np.testing.assert_allclose(coefficients, np.linalg.lstsq(design[seen], column[seen])[0])
    np.testing.assert_allclose(panel.volatilities, pd.DataFrame(values).std())


def test_lanczos_without_a_gram_matrix_matches_the_svd(monkeypatch):
    monkeypatch.setattr(eigen, "_GRAM_SIZE", 0)
    data = np.random.default_rng(0).standard_normal((130, 300))
    values, vectors = eigen.leading_directions(data, 4)
    _, singular, right = np.linalg.svd(data)
    np.testing.assert_allclose(values, singular[:4] ** 2)
    np.testing.assert_allclose(np.abs(right[:4] @ vectors), np.eye(4), atol=1e-9)


def test_moments_match_scipy():
    returns = np.random.default_rng(0).gamma(2, size=(300, 3))
    np.testing.assert_allclose(moments.skewness(returns), stats.skew(returns))
    np.testing.assert_allclose(moments.excess_kurtosis(returns), stats.kurtosis(returns))


def test_drawdown_counts_a_loss_in_the_first_period():
    np.testing.assert_allclose(moments.drawdown(np.array([-0.1, 0.5, -0.2])), [0.1, 0, 0.2])

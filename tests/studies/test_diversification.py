from itertools import product

import numpy as np
import pandas as pd
import pytest

from tailfactors.studies.diversification import diversification, fitted_exponents


def test_independent_sources_diversify_at_the_exact_rates():
    # Every combination of these values, once each, is exactly independent; the kurtosis is 4 − 3.
    sources = np.array(list(product([-2.0, 0, 0, 0, 0, 0, 0, 2.0], repeat=5)))
    table, n = diversification(sources * [1, 2, 3, 4, 5]), np.arange(1.0, 6)
    powers = {
        "variance": -1,
        "fourth_cumulant": -3,
        "cumulant_over_variance": -2,
        "excess_kurtosis": -1,
        "excess_kurtosis_any_order": -1,
    }
    for name, power in powers.items():
        assert table[name].to_numpy() == pytest.approx(n**power)
    assert fitted_exponents(table).to_dict() == pytest.approx(powers)


def test_putting_the_fattest_first_does_not_steepen_the_shuffled_rate():
    fat, mild = [-1.0, 1.0] + [0.0] * 38, [-1.0, 1.0] + [0.0] * 6
    exponents = fitted_exponents(diversification(np.array(list(product(fat, mild, mild)))))
    assert exponents["excess_kurtosis"] < -1.5
    assert exponents["excess_kurtosis_any_order"] == pytest.approx(-1)


def test_shared_volatility_stops_the_fall():
    rng = np.random.default_rng(0)
    sources = rng.standard_normal((20_000, 6)) * rng.choice([1, 3], (20_000, 1))
    assert abs(fitted_exponents(diversification(sources))["excess_kurtosis_any_order"]) < 0.15


def test_no_exponent_is_fitted_to_negative_values():
    assert fitted_exponents(pd.DataFrame({"x": [1.0, -1, -2]}, [1, 2, 3])).isna().all()

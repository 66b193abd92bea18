import numpy as np
import pytest
from planted import matched_correlations
from sklearn.decomposition import FastICA
from threadpoolctl import threadpool_limits

import tailfactors as tail
from tailfactors.stats.moments import standardise


@pytest.fixture(scope="module")
def returns(bucket_file):
    return tail.read_returns(bucket_file)


def test_default_factors_are_broad(returns):
    for method in ("ica", "pca"):
        risk = tail.fit(returns, method=method, n_factors=10).factor_weights.T * returns.std()
        assert ((risk**2).max(axis=1) / (risk**2).sum(axis=1)).max() < 0.15


def test_seeds_column_order_and_threads_do_not_change_the_answer(returns):
    reference = tail.fit(returns, n_factors=10).factor_returns
    for seed in range(1, 11):
        with threadpool_limits(1 + seed % 2):
            model = tail.fit(
                returns.sample(frac=1, axis=1, random_state=seed), n_factors=10, seed=seed
            )
        assert model.converged
        assert model.factor_returns.corrwith(reference).min() > 0.99
        assert matched_correlations(model.factor_returns, reference).min() > 0.99


def log_cosh_distance(sources):
    nodes, weights = np.polynomial.hermite_e.hermegauss(200)
    gaussian = weights @ np.log(np.cosh(nodes)) / weights.sum()
    return np.abs(np.log(np.cosh(sources)).mean(axis=0) - gaussian).sum()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("scaling", ["volatility", "none"])
def test_the_optimum_matches_the_best_of_twenty_fastica_seeds(returns, scaling):
    white = standardise(
        tail.fit(returns, n_factors=10, scaling=scaling, stabilise=False).factor_returns.to_numpy()
    )
    peer = max(
        log_cosh_distance(
            FastICA(whiten=False, random_state=seed, tol=1e-8, max_iter=500).fit_transform(white)
        )
        for seed in range(20)
    )
    assert log_cosh_distance(white) > peer * (1 - 1e-5)

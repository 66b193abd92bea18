"""Real returns beside simulated ones, and beside a Gaussian factor model's."""

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats
from tailfactors.errors import DataError, require_count
from tailfactors.factors.model import FactorModel, require_model
from tailfactors.factors.risk_model import Method
from tailfactors.parallel.blas import threads_for
from tailfactors.risk.simulation.simulate import simulate
from tailfactors.stats import moments
from tailfactors.stats.eigen import leading_directions

_MOST_ASSETS = 600
_LAGS = (1, 2, 3, 5, 10, 20)


def realism(
    model: FactorModel, *, method: Method = "fitted", n_paths: int = 20, seed: int = 0
) -> pd.DataFrame:
    """Set the history's tails, clustering and co-movement beside simulated and Gaussian ones.

    Args:
        model: a fitted model.
        method, seed: as in `simulate`.
        n_paths: how many paths, each as long as the history.

    Returns:
        One row a measure. The two models' figures are medians over the paths, except volatility,
        which is pooled. Asset figures are medians over the assets with no gaps, and the market is
        their average.

    Examples:
        >>> list(tail.realism(model, n_paths=2))
        ['real', 'simulated', 'gaussian']
    """
    require_model(model)
    require_count("n_paths", n_paths, most=10_000)
    require_count("seed", seed, least=0)
    n_periods = len(model.returns)
    complete = np.flatnonzero(model.in_factors & (model.observed.counts == n_periods))
    if len(complete) < 2 or n_periods < 100:
        raise DataError(
            "the realism check needs 2 assets with no gaps over 100 periods: narrow the dates"
        )
    chosen = complete[:: -(-len(complete) // _MOST_ASSETS)]
    rng = np.random.default_rng(seed)
    root = model.loadings.to_numpy()[chosen] @ np.linalg.cholesky(model.factor_covariance)
    noise = np.sqrt(model.residual_variances.to_numpy()[chosen])

    def ours() -> Floats:
        path = simulate(model, n_periods, method=method, seed=int(rng.integers(2**63)))
        return path.to_numpy()[:, chosen]

    def gaussian() -> Floats:
        common = root @ rng.standard_normal((model.n_factors, n_periods))
        return (common + noise[:, None] * rng.standard_normal(common.shape)).T

    with threads_for():
        table = {
            "real": _describe(
                model.simple(model.observed.values[:, chosen]), model.periods_per_year
            )
        }
        for name, draw in (("simulated", ours), ("gaussian", gaussian)):
            paths = pd.DataFrame(
                [_describe(draw(), model.periods_per_year) for _ in range(n_paths)]
            )
            table[name] = paths.median()
            table[name]["volatility"] = np.sqrt(np.mean(paths["volatility"] ** 2))
    return pd.DataFrame(table).rename_axis("measure")


def _describe(returns: Floats, periods_per_year: float) -> pd.Series:
    n_assets = returns.shape[1]
    returns = np.asfortranarray(returns, np.float32)
    scores, market = moments.standardise(returns), moments.standardise(returns.mean(axis=1))
    eigenvalues = leading_directions(scores, min(5, n_assets))[0] / scores.size
    # A full sort is vectorised, and far faster than the partial one in np.quantile.
    ranks, parts = np.divmod(np.array([0.01, 0.05, 0.99]) * (len(scores) - 1), 1)
    below, above = np.sort(scores, axis=0)[np.add.outer([0, 1], ranks.astype(int))]
    lowest, low, highest = below + parts[:, None] * (above - below)
    crashing = (scores <= low).sum(axis=1)
    measures = {
        "volatility": np.median(returns.std(axis=0)) * np.sqrt(periods_per_year),
        "first_eigenvalue_share": eigenvalues[0],
        "next_four_eigenvalues_share": eigenvalues[1:].sum(),
        "skewness": np.median(moments.skewness(returns)),
        "market_skewness": moments.skewness(market),
        "excess_kurtosis": np.median(moments.excess_kurtosis(returns)),
        "market_excess_kurtosis": moments.excess_kurtosis(market),
        "lower_1_percent_in_deviations": np.median(lowest),
        "upper_1_percent_in_deviations": np.median(highest),
        "share_beyond_4_deviations": np.mean(np.abs(scores) > 4),
        # The chance that one asset is in its worst 5%, given that another is.
        "joint_tail_frequency": np.sum(crashing * (crashing - 1))
        / (crashing.sum() * (n_assets - 1)),
        "volatility_clustering": np.median(_persistence(scores)),
        "market_volatility_clustering": _persistence(market),
    }
    return pd.Series(measures, dtype=float)


def _persistence(scores: Floats) -> Floats:
    """The autocorrelation of absolute returns, averaged over lags up to 20."""
    sizes = moments.standardise(np.abs(scores))
    return np.mean(
        [np.vecdot(sizes[lag:].T, sizes[:-lag].T) / (len(sizes) - lag) for lag in _LAGS], axis=0
    )

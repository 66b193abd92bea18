"""A covariance that the user states, in place of the source's own."""

import numpy as np

from tailfactors.data.frames import Table, as_frame, as_matrix
from tailfactors.errors import DataError
from tailfactors.portfolio.inputs.sources import Source
from tailfactors.stats.low_rank import LowRankCovariance, covariance_root


def stated_covariance(stated: Table, source: Source) -> LowRankCovariance:
    """An asset outside the factors may be missing: it gets its own beta and residual."""
    table = as_frame(stated, "covariance")
    filled = table.dropna(how="all").dropna(how="all", axis=1)
    needed = source.risky | source.assets.isin(filled.columns[filled.notna().all()])
    matrix = as_matrix(table, source.assets, needed, "covariance")
    ratio = np.median(np.diag(matrix)[source.risky[needed]]) / source.typical_volatility**2
    if ratio > max(source.periods_per_year / 5, 6):
        raise DataError(
            f"covariance is about {ratio:,.0f} times the variance of the returns: "
            "give it per period and in fractions, not annual or as correlations"
        )
    cholesky = covariance_root(matrix, "covariance")
    root, diagonal = np.zeros((len(cholesky), len(needed))), np.zeros(len(needed))
    root[:, needed] = cholesky
    if not needed.all():
        market, others = source.scenarios @ source.equal_weights, source.scenarios[:, ~needed]
        betas = market @ others / (market @ market)
        root[:, ~needed] = np.outer(root @ source.equal_weights, betas)
        diagonal[~needed] = np.var(others - np.outer(market, betas), axis=0)
    return LowRankCovariance(diagonal, root)


def calibrated(stated: LowRankCovariance, forecast: LowRankCovariance) -> LowRankCovariance:
    """The principal portfolios of its correlations, each with the forecast's variance."""
    sizes = np.sqrt(stated.variances())
    per_unit = 1 / np.where(sizes > 0, sizes, np.inf)
    axes = np.linalg.eigh(stated.dense() * np.outer(per_unit, per_unit))[1]
    variances = forecast.variance(axes * per_unit[:, None])
    return LowRankCovariance(np.zeros(len(sizes)), (axes * np.sqrt(variances)).T * sizes)

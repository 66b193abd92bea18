"""Loadings from factor returns, and factor returns from loadings, across gaps."""

from dataclasses import dataclass

import numpy as np

from tailfactors.stats.arrays import Floats
from tailfactors.stats.gaps import Gappy, solve_observed

# An asset seen for no time at all gets the typical asset's loadings, with this many periods'
# weight; the weight falls to zero as its history becomes complete.
_PRIOR_PERIODS = 20
# With fewer returns than this, an asset's own volatility says less than its peers' does.
_FEW_PERIODS = 5


@dataclass(frozen=True)
class Exposures:
    means: Floats
    loadings: Floats
    residual_variances: Floats


def regress_on_factors(panel: Gappy, white_factors: Floats) -> Exposures:
    """Regress each asset on uncorrelated, unit-variance factors over the periods that it has.

    The intercept is the mean over the whole span, so a listing in a rally is not flattered.
    """
    n_periods, n_factors = white_factors.shape
    design = np.column_stack([white_factors, np.ones(n_periods)])
    products = panel.against(design)
    absent = 1 - panel.counts / n_periods
    unseen = panel.counts < min(_FEW_PERIODS, n_periods // 2)
    ridge, prior = np.zeros_like(products), np.zeros_like(products)
    if panel.missing is not None:
        ridge[:, :n_factors] = _PRIOR_PERIODS * absent[:, None]
        ridge[unseen, n_factors] = _PRIOR_PERIODS
        prior[:, :n_factors] = _typical_loadings(panel, white_factors, products, unseen)
    pull = ridge * prior
    fitted = solve_observed(design, panel, products + pull, ridge)
    unexplained = panel.squares - np.einsum("nk,nk->n", fitted, products - pull + ridge * fitted)
    freedom = np.maximum(panel.counts - 1 - n_factors * absent, panel.counts / 2)
    variances = np.maximum(unexplained, 0) / np.maximum(freedom, 1)
    if unseen.any():
        variances[unseen] = np.median(variances[~unseen])
    return Exposures(fitted[:, n_factors], fitted[:, :n_factors], variances)


def _typical_loadings(
    panel: Gappy, white_factors: Floats, products: Floats, unseen: np.ndarray
) -> Floats:
    """The average asset's correlations with the factors, at each asset's own volatility."""
    volatilities = panel.volatilities
    moving = ~unseen & (volatilities > 0)
    covariances = products[moving, : white_factors.shape[1]] / volatilities[moving, None]
    correlations = covariances.sum(axis=0) / panel.counts[moving].sum()
    return np.outer(np.where(unseen, np.median(volatilities[moving]), volatilities), correlations)


def expected_factors(panel: Gappy, loadings: Floats, noise: Floats) -> Floats:
    """Each period's expected unit-variance factors, given the assets that traded in it.

    `noise` is each asset's residual variance; an infinite one ignores the asset.
    """
    products = panel.transposed.against(loadings / noise[:, None])
    design = loadings / np.sqrt(noise)[:, None]
    return solve_observed(design, panel.transposed, products, np.ones(1))


def portfolio_returns(panel: Gappy, weights: Floats, loadings: Floats, noise: Floats) -> Floats:
    """Returns of the portfolios in `weights`, where a missing asset earns what its peers imply."""
    returns = panel.transposed.against(weights)
    if panel.missing is None:
        return returns
    held_gaps = np.flatnonzero(weights.any(axis=1) & (panel.counts < len(panel.values)))
    if len(held_gaps):
        implied = expected_factors(panel, loadings, noise) @ loadings[held_gaps].T
        implied *= panel.missing[:, held_gaps]
        returns += implied @ weights[held_gaps]
    return returns

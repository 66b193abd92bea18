"""Find the space that the factors span. PCA and ICA differ only by a rotation inside it."""

from dataclasses import dataclass

import numpy as np

from tailfactors.factors.regression import (
    expected_factors,
    portfolio_returns,
    regress_on_factors,
)
from tailfactors.stats.arrays import Floats
from tailfactors.stats.eigen import leading_directions, whiten
from tailfactors.stats.ewma import trailing_average
from tailfactors.stats.gaps import Gappy

_HALF_LIFE = 30
_CLIP = 4.0
# A little long-run variance keeps a quiet spell from making the next move look huge.
_LONG_RUN_SHARE = 0.05
# Eigenvalues this far below the largest are lost in single precision, and then in double.
_SINGLE_RANGE = 1e-4
RANK_TOLERANCE = 1e-12
_GAP_SWEEPS = 2


@dataclass(frozen=True)
class Space:
    """Portfolios that span the factors. Times `scale`, their weights are orthonormal."""

    weights: Floats
    returns: Floats
    scale: Floats


def volatility_scores(panel: Gappy) -> Gappy:
    """Returns over their own trailing volatility, clipped, so that no asset or day dominates."""
    scores = panel.centred(panel.volatilities, np.float32).values
    squares = np.square(scores)
    if panel.missing is not None:
        np.copyto(squares, 1, where=panel.missing)
    variances = trailing_average(squares, _HALF_LIFE, 1.0)[:-1]
    del squares
    variances *= 1 - _LONG_RUN_SHARE
    variances += _LONG_RUN_SHARE
    np.divide(scores, np.sqrt(variances, out=variances), out=variances)
    clipped = np.clip(variances, -_CLIP, _CLIP, out=variances)
    return Gappy(clipped, panel.missing).centred(1.0, np.float32)


def find_space(panel: Gappy, n_factors: int, *, scaled: bool, precise: bool) -> Space:
    """The leading directions of the scaled or raw panel, and their returns, unclipped."""
    scale = panel.volatilities if scaled else np.full(len(panel.means), panel.volatilities.max())
    if scaled:
        scores = volatility_scores(panel)
    else:
        scores = panel.centred(scale[0], np.float64 if precise else np.float32)
    strengths, directions = leading_directions(scores.values, n_factors)
    if not (scaled or precise) and strengths[-1] < _SINGLE_RANGE * strengths[0]:
        return find_space(panel, n_factors, scaled=False, precise=True)

    loadings, noise = directions, 1.0
    if scores.missing is not None and strengths[-1] > RANK_TOLERANCE * strengths[0]:
        directions, loadings, noise = _see_through_gaps(scores, directions, strengths)
    del scores
    weights = directions / scale[:, None]
    returns = portfolio_returns(panel, weights, loadings * scale[:, None], noise * scale**2)
    return Space(weights, returns, scale)


def _see_through_gaps(
    scores: Gappy, directions: Floats, strengths: Floats
) -> tuple[Floats, Floats, float]:
    """Alternate between factors and loadings, fitted only to the cells that were observed.

    Zero-filling, the starting point, shrinks an asset's loadings by the share that it lacks.
    Returns the directions, and the loadings and noise variance of probabilistic PCA.
    """
    n_periods, n_assets = scores.values.shape
    variances = strengths / (n_periods - 1)
    leftover = scores.squares.sum() / (n_periods - 1) - variances.sum()
    loadings, noise = _split_noise(directions, variances, leftover)
    for _ in range(_GAP_SWEEPS):
        factors = whiten(expected_factors(scores, loadings, np.full(n_assets, noise)))[0]
        fitted = regress_on_factors(scores, factors)
        directions, spreads, _ = np.linalg.svd(fitted.loadings, full_matrices=False)
        loadings, noise = _split_noise(directions, spreads**2, fitted.residual_variances.sum())
    return directions, loadings, noise


def _split_noise(directions: Floats, variances: Floats, leftover: float) -> tuple[Floats, float]:
    n_assets, n_factors = directions.shape
    noise = leftover / max(n_assets - n_factors, 1)
    noise = float(np.clip(noise, 1e-3 * variances[-1], 0.9 * variances[-1]))
    return directions * np.sqrt(variances - noise), noise

"""The way that assets group together as a guide to the rotation, and when to follow it."""

from dataclasses import replace

import numpy as np

from tailfactors.arrays import Floats
from tailfactors.factors.ica.ascent import ascend
from tailfactors.factors.ica.contrasts import Term
from tailfactors.factors.ica.search import informed_start
from tailfactors.stats.eigen import symmetric_power
from tailfactors.stats.moments import cross_correlations

# The weight and the thresholds were set on the S&P 500, 2007-18, and on planted sources.
_WEIGHT = 2.0
# Loadings can be sharply grouped and still not be the sources', so they must be the more
# precise guide by this much, in squared radians, before they get a say.
_HANDICAP = 0.03
_PILOT_TOLERANCE, _PILOT_ITERATIONS = 0.01, 60
# In standard errors.
_DEPENDENT = 2.5
# Twice the histories on which the thresholds were set.
_LONG_HISTORY = 1500


def grouping_term(loadings: Floats) -> Term:
    """Rewards factors that each move a distinct group of assets, as sectors do."""
    whitened = symmetric_power(loadings.mT @ loadings / loadings.shape[-2], -0.5) @ loadings.mT
    return Term(whitened.astype(np.float32), weight=_WEIGHT, peaked_only=True)


def needs_stabilising(returns: Term, grouping: Term) -> bool:
    """Whether the loadings form real groups, which fix the rotation better than the returns do."""
    plain = _pilot(returns)
    error = returns.error(plain)
    if returns.data.shape[1] > _LONG_HISTORY:
        error = max(error, _error_between_halves(returns))
    if (spare := error - _HANDICAP) <= 0:
        return False
    grouped = _pilot(grouping)
    return (
        _is_beyond_chance(grouping, grouped)
        and spare > grouping.error(grouped)
        and not _groups_mix_independent_sources(returns, plain, grouped)
    )


def _pilot(term: Term) -> Floats:
    start = informed_start(term)[None]
    return ascend([term], start, _PILOT_ITERATIONS, _PILOT_TOLERANCE).rotations[0]


def _error_between_halves(returns: Term) -> float:
    """The mean squared angle of a component's error, from how far the history's halves disagree.

    The sandwich formula falls as 1/T, but real factors drift and have rival optima: on 15 years of
    the S&P 500 it gives a tenth of the bootstrap's error. Each half has twice the whole's squared
    error, so the angle between them has four times.
    """
    found = []
    for half in np.array_split(returns.data, 2, axis=1):
        whitening = symmetric_power(half @ half.T / half.shape[1], -0.5).astype(np.float32)
        components = _pilot(replace(returns, data=whitening @ half)) @ whitening
        found.append(components / np.linalg.norm(components, axis=1, keepdims=True))
    return float(1 - np.square(found[0] @ found[1].T).max(axis=1).mean()) / 4


def _is_beyond_chance(grouping: Term, rotation: Floats) -> bool:
    """Some rotation makes any loadings look grouped, and it has nothing to do with the sources.

    The bar is three standard deviations above what simulated normal loadings reach.
    """
    n_factors, n_assets = grouping.data.shape
    peaks = np.maximum(-grouping.distances(rotation), 0).sum() * np.sqrt(n_assets)
    return bool(peaks > 0.025 * n_factors**2 + 0.2 * np.sqrt(n_factors))


def _groups_mix_independent_sources(returns: Term, plain: Floats, grouped: Floats) -> bool:
    """Whether plain ICA finds sources that really are independent, and the groups would mix them.

    Mixing them loses most of their distance from the normal distribution.
    """
    sizes = np.abs(plain @ returns.data).T
    n_periods, n_factors = sizes.shape
    shared = np.triu(cross_correlations(sizes, sizes), 1).sum()
    is_independent = shared < _DEPENDENT * np.sqrt(n_factors * (n_factors - 1) / (2 * n_periods))
    most, kept = (np.abs(returns.distances(rotation)).sum() for rotation in (plain, grouped))
    return bool(is_independent and kept < most / 2)

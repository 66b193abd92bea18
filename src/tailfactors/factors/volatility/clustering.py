"""Split assets into sets that move together, and little with the rest.

This is divisive clustering of variables around their first principal components (Sarle's VARCLUS).
The `series` are assets × periods, each of unit length, and zero in a gap.
"""

from typing import NamedTuple

import numpy as np

from tailfactors.arrays import Floats, Integers, Mask
from tailfactors.stats.eigen import leading_directions

# Correlations that stay below these, two standard errors up, part one set from another and an asset
# from its set.
_APART, _STRAY = 0.6, 0.27
# A set of n assets shows only n / (n + this) of the variance of what they share.
_OWN_NOISE = 0.8
MOST_MARKETS = 16
# More assets than this, with nothing in common, stay together.
_FEW = 4
# This many of a block's assets show its leading components.
_MOST_SAMPLED = 256
# Assets that correlate this much move as one. They are sought among this many near a border.
_TWINS, _MOST_ON_BORDERS = 0.8, 400


def clusters(series: Floats, counts: Integers) -> tuple[Integers, Floats]:
    """Each asset's set, and its correlation with that set's factor. `counts` are periods seen."""
    labels, ties = _divided(series, counts)
    labels, ties = _joined(series, counts, labels, ties)
    labels, ties = _reassigned(series, counts, labels, ties)
    ties = _with_factors(series, labels, ties)[np.arange(len(labels)), labels]
    return labels, ties * np.copysign(1, np.bincount(labels, ties))[labels]


def _divided(series: Floats, counts: Integers) -> tuple[Integers, Floats]:
    """Halve each block until its halves are not apart. Its strays are pooled, and split in turn."""
    labels, ties = np.zeros(len(series), np.intp), np.zeros(len(series))
    pending, strays, n_found = [np.arange(len(series))], labels[:0], 0
    while pending:
        has_room = n_found + len(pending) + 1 < MOST_MARKETS
        block = _Block.of(series, counts, chosen := pending.pop(0))
        if has_room and (half := block.half()) is not None:
            pending += [chosen[half], chosen[~half]]
            continue
        labels[chosen], ties[chosen], n_found = n_found, block.correlations[:, 0], n_found + 1
        if n_found + len(pending) < MOST_MARKETS:
            strays = np.concatenate([strays, chosen[block.strays()]])
        if not pending and len(strays):
            pending, strays = [np.sort(strays)], strays[:0]
    return labels, ties


def _factors(series: Floats, labels: Integers, ties: Floats) -> Floats:
    """Sets × periods: the members, weighted by their ties, at unit length."""
    weights = (labels == np.arange(labels.max() + 1)[:, None]) * ties
    factors = weights.astype(series.dtype) @ series
    return np.asarray(factors / np.maximum(np.linalg.norm(factors, axis=1, keepdims=True), 1e-30))


def _with_factors(series: Floats, labels: Integers, ties: Floats) -> Floats:
    """Assets × sets: correlations."""
    return (series @ _factors(series, labels, ties).T).astype(float)


def _closeness(factors: Floats, counts: Integers, labels: Integers) -> tuple[Floats, Floats]:
    """Sets × sets: their correlations; and above the diagonal, the most that those could be.

    That allows for chance, and by Spearman's correction for the noise in a small set's factor.
    """
    between, sizes = factors @ factors.T, np.bincount(labels)
    seen, shown = np.bincount(labels, counts) / sizes, np.sqrt(sizes / (sizes + _OWN_NOISE))
    most = _at_most(np.abs(between), np.minimum.outer(seen, seen), factors)
    return between, np.triu(most / np.outer(shown, shown), 1)


def _joined(
    series: Floats, counts: Integers, labels: Integers, ties: Floats
) -> tuple[Integers, Floats]:
    """An early cut may part what belongs together, so the closest sets join until all are apart."""
    while labels.any():
        factors = _factors(series, labels, ties)
        between, closeness = _closeness(factors, counts, labels)
        if closeness.max() < _APART:
            break
        first, second = np.unravel_index(closeness.argmax(), closeness.shape)
        ties = np.where((labels == second) & (between[first, second] < 0), -ties, ties)
        labels = np.where(labels == second, first, labels - (labels > second))
    return labels, ties


def _reassigned(
    series: Floats, counts: Integers, labels: Integers, ties: Floats
) -> tuple[Integers, Floats]:
    """Each asset moves to the set that it follows most, and twins move together."""
    if not labels.any():
        return labels, ties
    correlations = _with_factors(series, labels, ties)
    sizes = np.abs(correlations)
    second, best = np.sort(sizes, axis=1)[:, -2:].T
    near = np.argsort((best - second) / np.maximum(best, 1e-30), kind="stable")[:_MOST_ON_BORDERS]
    is_twin = np.abs(series[near] @ series[near].T) > _TWINS
    sizes[near] = is_twin @ sizes[near] / is_twin.sum(axis=1, keepdims=True)
    follows = _at_most(sizes.max(axis=1), counts, series) >= _STRAY
    labels = np.where(follows, sizes.argmax(axis=1), labels)
    return np.unique(labels, return_inverse=True)[1], correlations[np.arange(len(labels)), labels]


class _Block(NamedTuple):
    series: Floats
    """Assets × periods, each of unit length."""
    counts: Integers
    correlations: Floats
    """Assets × the first two components, with a gap counted as no move."""
    eigenvalue: float
    has_factor: bool

    @classmethod
    def of(cls, series: Floats, counts: Integers, assets: Integers) -> "_Block":
        block = series[assets]
        values, correlations, n_sampled = leading_components(block, 2)
        # Marchenko and Pastur's bound on what noise gives.
        edge = (1 + np.sqrt(n_sampled / block.shape[1])) ** 2
        return cls(block, counts[assets], correlations, values[0], values[0] > 1.1 * edge)

    def half(self) -> Mask | None:
        """The assets nearer the first of the two components after quartimax, if those are apart."""
        if len(self.series) < 2 or (len(self.series) > _FEW and not self.has_factor):
            return None
        turned = self.correlations @ [1, 1j]
        turned *= np.exp(-1j * np.angle(np.sum(turned**4)) / 4)
        half = np.abs(turned.real) > np.abs(turned.imag)
        if half.all() or not half.any():
            return None
        labels = half.astype(np.intp)
        factors = _factors(self.series, labels, np.where(half, turned.real, turned.imag))
        return half if _closeness(factors, self.counts, labels)[1].max() < _APART else None

    def strays(self) -> Mask:
        """The assets that hardly follow the factor of the others; none, if that is all of them."""
        whole = np.abs(self.correlations[:, 0])
        own = whole / self.eigenvalue
        ties = (whole - own) / np.sqrt(np.maximum(1 - 2 * own * whole + own**2, 1e-6))
        strays = _at_most(ties, self.counts, self.series) < _STRAY
        return strays if self.has_factor and not strays.all() else np.zeros_like(strays)


def leading_components(series: Floats, count: int) -> tuple[Floats, Floats, int]:
    """Of a sample of the rows: its eigenvalues, all the rows' slopes, and its size.

    The slopes are on its principal components, at unit length.
    """
    sample = series[:: -(-len(series) // _MOST_SAMPLED)]
    values, vectors = leading_directions(sample.T, min(count, len(sample)))
    components = vectors.T.astype(series.dtype) @ sample
    components /= np.sqrt(np.maximum(values, 1e-6), dtype=series.dtype)[:, None]
    return values, (series @ components.T).astype(float), len(sample)


def _at_most(ties: Floats, counts: Integers | Floats, series: Floats) -> Floats:
    """Correlations over the periods seen, plus two standard errors."""
    return np.asarray((ties * np.sqrt(series.shape[1]) + 2) / np.sqrt(counts))

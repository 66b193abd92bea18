"""Split a panel into markets: sets of assets that move together, and little with the rest.

This is divisive clustering of variables around their first principal components (Sarle's VARCLUS).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tailfactors.arrays import Floats, Integers, Mask
from tailfactors.stats.eigen import leading_directions
from tailfactors.stats.ewma import MEMORY_ROWS

# Correlations that stay below these, two standard errors up, part one market from another and an
# asset from its market.
_APART, _STRAY = 0.57, 0.27
MOST_MARKETS = 12
# More assets than this, with nothing in common, stay together.
_FEW = 4
# This many of a block's assets show its leading components.
_MOST_SAMPLED = 256
_LARGEST_SCORE = 4
_ASSETS_A_SECTOR, _MOST_SECTORS = 8, 4


class Directions(NamedTuple):
    """Portfolios V and the assets' loadings P on them, both assets × directions, with VᵀP = I."""

    portfolios: Floats
    loadings: Floats

    def stretch(self, rows: Floats, multiples: Floats) -> Floats:
        """r + P·diag(multiples − 1)·Vᵀr for each row r, in place. The multiples may be by row."""
        earned = rows @ self.portfolios.astype(rows.dtype, copy=False)
        earned *= multiples - 1
        rows += _product(earned, self.loadings.T)
        return rows

    def in_units_of(self, units: Floats) -> "Directions":
        """For rows that have been divided by these."""
        per_unit = 1 / np.where(units > 0, units, np.inf)
        return Directions(self.portfolios * units[:, None], self.loadings * per_unit[:, None])

    @property
    def for_books(self) -> "Directions":
        """The transposed map, which does the same to a book's exposures."""
        return Directions(self.loadings, self.portfolios)


@dataclass(frozen=True, eq=False)
class Markets:
    labels: Integers
    """Each asset's market, from 0."""
    betas: Floats
    """Each standardised return's slope on its market's factor."""
    weights: Floats
    """Its weight in that factor: its slope over its variance, scaled so that Σ weight·beta = 1."""

    @cached_property
    def members(self) -> Mask:
        """Assets × markets."""
        return np.asarray(self.labels[:, None] == np.arange(self.labels.max() + 1))

    @property
    def count(self) -> int:
        return self.members.shape[1]

    @cached_property
    def directions(self) -> Directions:
        return Directions(*(self.members * each[:, None] for each in (self.weights, self.betas)))

    def spread(self, by_market: Floats, slopes: Floats | float) -> Floats:
        """Periods × assets, from periods × markets. A product is faster than indexing."""
        return _product(by_market, self.members.T * slopes)

    def sectors(self, left: Floats) -> Floats:
        """Assets × the leading directions of what each market's factor has `left`; orthonormal."""
        found = [np.empty((len(self.labels), 0))]
        for members in self.members.T:
            if count := min(members.sum() // _ASSETS_A_SECTOR, _MOST_SECTORS):
                assets, recent = np.flatnonzero(members), left[-MEMORY_ROWS:]
                assets = assets[np.argsort(self.betas[assets], kind="stable")]
                found.append(np.zeros((len(members), count)))
                found[-1][assets] = np.linalg.qr(leading_components(recent.T[assets], count)[1])[0]
        return np.hstack(found)

    @classmethod
    def among(cls, scores: Floats, seen: Mask) -> "Markets":
        """From standardised returns, which are zero where not seen."""
        series = np.clip(scores[-MEMORY_ROWS:].T, -_LARGEST_SCORE, _LARGEST_SCORE, order="C")
        counts = np.maximum(seen[-MEMORY_ROWS:].sum(axis=0, dtype=np.int32), 1)
        norms = np.sqrt(np.vecdot(series, series))
        series /= np.where(norms > 0, norms, 1)[:, None]
        # Sorted by a statistic of their own, so that the order of the columns does not matter.
        assets = np.argsort(series[:, ::2].sum(axis=1), kind="stable")
        labels, (betas, weights) = np.zeros(len(series), np.intp), np.zeros((2, len(series)))
        for label, (block, ties) in enumerate(_blocks(series, counts, assets[norms[assets] > 0])):
            sizes = norms[block] / np.sqrt(counts[block])
            ties = ties * np.sqrt(series.shape[1] / counts[block])
            labels[block], betas[block] = label, ties * sizes
            weights[block] = ties / sizes / (ties @ ties)
        return cls(labels, betas, weights)


def _product(left: Floats, right: Floats) -> Floats:
    """In the precision of `left`. NumPy's product is slow where the inner size is 1."""
    right = np.asarray(right, left.dtype)
    return left * right if len(right) == 1 else left @ right


def _blocks(series: Floats, counts: Integers, assets: Integers) -> list[tuple[Integers, Floats]]:
    """Each market's assets and their correlations with its factor. Strays are split afresh."""
    found: list[tuple[Integers, Floats]] = []
    pending, strays = [assets] if len(assets) else [], assets[:0]
    while pending:
        has_room = len(found) + len(pending) + bool(len(strays)) < MOST_MARKETS
        block = _Block.of(series, counts, chosen := pending.pop(0))
        if has_room and (half := block.half()) is not None:
            pending += [chosen[half], chosen[~half]]
            continue
        stays = ~block.strays() if has_room or len(strays) else np.ones(len(chosen), bool)
        found.append((chosen[stays], block.correlations[stays, 0]))
        strays = np.concatenate([strays, chosen[~stays]])
        if not pending and len(strays):
            pending, strays = [strays], strays[:0]
    return found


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
        correlations *= np.copysign(1, correlations.sum(axis=0))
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
        weights = np.array([turned.real * half, turned.imag * ~half], self.series.dtype)
        one, other = weights @ self.series
        tie = abs(one @ other) / max(np.linalg.norm(one) * np.linalg.norm(other), 1e-30)
        # A half that was listed late ties only over its own periods.
        shared = min(float(np.median(self.counts[each])) for each in (half, ~half))
        return half if _at_most(tie, shared, len(one)) < _APART else None

    def strays(self) -> Mask:
        """The assets that hardly follow the factor of the others; none, if that is all of them."""
        whole = np.abs(self.correlations[:, 0])
        own = whole / self.eigenvalue
        ties = (whole - own) / np.sqrt(np.maximum(1 - 2 * own * whole + own**2, 1e-6))
        strays = _at_most(ties, self.counts, self.series.shape[1]) < _STRAY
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


def _at_most(ties: Floats, counts: Integers | float, n_periods: int) -> Floats:
    """Correlations over the periods seen, plus two standard errors."""
    return np.asarray((ties * np.sqrt(n_periods) + 2) / np.sqrt(counts))

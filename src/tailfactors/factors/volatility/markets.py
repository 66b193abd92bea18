"""A panel's markets: sets of assets that move together, each with a factor of its own."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tailfactors.arrays import Floats, Integers, Mask
from tailfactors.factors.volatility.clustering import clusters, leading_components
from tailfactors.stats.ewma import MEMORY_ROWS

_LARGEST_SCORE = 4
_MOST_TYPICAL = 25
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

    def typical(self, levels: Floats) -> Floats:
        """Periods × markets: the lower median over its closest members, which no one jump moves."""
        ties, found = self.weights * self.betas, []
        for members in map(np.flatnonzero, self.members.T):
            closest = members[np.argsort(-ties[members], kind="stable")[:_MOST_TYPICAL]]
            found.append(np.sort(levels[:, closest], axis=1)[:, (len(closest) - 1) // 2])
        return np.column_stack(found).astype(float)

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
        # Sorted by a statistic of their own, so that the order of the columns does not matter.
        order = np.argsort(series[:, ::2].sum(axis=1) / np.maximum(norms, 1e-30), kind="stable")
        moving = order[norms[order] > 0]
        labels, (betas, weights) = np.zeros(len(series), np.intp), np.zeros((2, len(series)))
        if len(moving):
            series, counts = series[moving], counts[moving]
            series /= norms[moving, None]
            found, ties = clusters(series, counts)
            ties *= np.sqrt(series.shape[1] / counts)
            sizes = norms[moving] / np.sqrt(counts)
            labels[moving], betas[moving] = found, ties * sizes
            weights[moving] = ties / sizes / np.bincount(found, ties**2)[found]
        return cls(labels, betas, weights)


def _product(left: Floats, right: Floats) -> Floats:
    """In the precision of `left`. NumPy's product is slow where the inner size is 1."""
    right = np.asarray(right, left.dtype)
    return left * right if len(right) == 1 else left @ right

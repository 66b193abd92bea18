"""Mixes of residuals that nearly cancel, such as a fund against its twin or its members.

Their risk has little to do with the assets' own, and has regimes that no asset shows.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from tailfactors.arrays import Floats, Integers, Mask
from tailfactors.factors.volatility.markets import Directions

# A mix of unit length whose variance is under this share of one residual's is a spread.
_TIGHT = 0.2
# Below this it is an identity, as between copies.
_EXACT = 1e-5
# With at least this many periods an asset, chance alone leaves no mix as tight.
_PERIODS_AN_ASSET = 6
_MOST_ASSETS = 128
# Assets are of one family if the projection onto the spreads ties them by more than this.
_LINKED = 0.1
# Shrinking the assets with this much of a spread may add this share to its variance.
_MEMBER, _MOST_ADDED = 0.1, 0.002


@dataclass(frozen=True)
class Spreads:
    assets: Integers
    mixes: Floats
    """Those assets × spreads: orthonormal eigenvectors of their residual shocks' covariance."""
    volatilities: Floats

    @classmethod
    def among(cls, residuals: Floats, shrinkage: Floats, portfolios: Floats) -> "Spreads":
        """In a wide panel, among the assets whose correlations stand clearest of the noise.

        The factors' own `portfolios`, in these units, have no residual but what gaps give them.
        """
        most = min(_MOST_ASSETS, len(residuals) // _PERIODS_AN_ASSET)
        limit = np.partition(shrinkage, most)[most] if len(shrinkage) > most else np.inf
        assets = np.flatnonzero(shrinkage < limit)
        block = residuals[:, assets].astype(float)
        own = np.linalg.qr(portfolios)[0][assets]
        covariance = block.T @ block / len(block) + own @ own.T
        if (mixes := _tight(covariance)).size:
            # Found again within each family, a spread has no stray part of any other asset.
            families = _families(np.abs(mixes @ mixes.T) > _LINKED)
            each = (families == family for family in np.flatnonzero(np.bincount(families) > 1))
            mixes = np.hstack([mixes[:, :0], *(_tight(covariance, members) for members in each)])
        variances = np.square(block @ mixes).mean(axis=0)
        return cls(assets, mixes[:, variances > _EXACT], np.sqrt(variances[variances > _EXACT]))

    def sparing(self, shrinkage: Floats) -> Floats:
        """The same intensities, lowered where they would add much to a spread's variance."""
        most = np.where(np.abs(self.mixes) > _MEMBER, _MOST_ADDED * self.volatilities**2, 1)
        spared = shrinkage.copy()
        spared[self.assets] = np.minimum(spared[self.assets], most.min(axis=1, initial=1))
        return spared

    @contextmanager
    def changing(self, residuals: Floats) -> Iterator[Floats]:
        """Periods × spreads, with a variance of 1. Changes to them reach the residuals."""
        scores = residuals[:, self.assets] @ (self.mixes / self.volatilities)
        yield (changed := scores.copy())
        residuals[:, self.assets] += (changed - scores) @ (self.mixes * self.volatilities).T

    def stretched(self, block: Floats, multiples: Floats) -> Floats:
        """Rows × those assets with each spread multiplied, in place."""
        return Directions(self.mixes, self.mixes).stretch(block, multiples)

    def stretch(self, residuals: Floats, multiples: Floats) -> Floats:
        """The same for rows × all the assets."""
        if len(multiples):
            block = residuals[:, self.assets].astype(float, copy=False)
            residuals[:, self.assets] = self.stretched(block, multiples)
        return residuals


def _families(links: Mask) -> Integers:
    """For each asset, the first that a chain of links leads to."""
    firsts = np.arange(len(links))
    while ((joined := np.where(links, firsts, firsts[:, None]).min(axis=1)) < firsts).any():
        firsts = np.minimum(joined, firsts)
    return firsts


def _tight(covariance: Floats, members: Mask | slice = slice(None)) -> Floats:
    """Assets × the eigenvectors among these members that have little variance."""
    variances, vectors = np.linalg.eigh(covariance[members][:, members])
    mixes = np.zeros((len(covariance), np.count_nonzero(variances < _TIGHT)))
    mixes[members] = vectors[:, variances < _TIGHT]
    return mixes

"""How returns over several periods differ from a sum of independent ones."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tailfactors.arrays import Floats
from tailfactors.stats.arma import Arma
from tailfactors.stats.low_rank import LowRankCovariance


@dataclass(frozen=True, eq=False)
class LeadLag:
    """r = P·x + u: a few portfolios x = Vᵀr, and what they leave of each asset.

    The *series*, x and then u, each have a serial correlation of their own. With s the root of a
    series' variance ratio, h periods have the covariance h·AΣAᵀ, where Σ is one period's and

        A = P·diag(sₓ)·Vᵀ + diag(sᵤ)·(I − P·Vᵀ).
    """

    portfolios: Floats
    """V: assets × portfolios."""
    loadings: Floats
    """P: assets × portfolios."""
    arma: Arma

    def without_reversals(self) -> "LeadLag | None":
        """Only the series that follow themselves; None if none does."""
        follows = self.arma.decays + self.arma.echoes > 0
        arma = Arma(self.arma.decays * follows, self.arma.echoes * follows)
        return replace(self, arma=arma) if follows.any() else None

    def _map(self, horizon: int) -> tuple[Floats, Floats]:
        """(a, Q), such that A = diag(a) + Q·Vᵀ."""
        sizes = np.sqrt(self.arma.variance_ratios(horizon))
        common, own = np.split(sizes, [self.portfolios.shape[1]])
        return own, self.loadings * (common - own[:, None])

    def own_multiples(self, horizon: int) -> Floats:
        """sᵤ."""
        return self._map(horizon)[0]

    def returns_over(self, horizon: int, returns: Floats) -> Floats:
        """A·r for each row."""
        own, shifts = (part.astype(returns.dtype) for part in self._map(horizon))
        mapped = (returns @ self.portfolios.astype(returns.dtype)) @ shifts.T
        mapped += returns * own
        return mapped

    def books_over(self, horizon: int, weights: Floats) -> Floats:
        """Aᵀw: the books that have the same risk if periods are independent."""
        own, shifts = self._map(horizon)
        return (own * weights.T).T + self.portfolios @ (shifts.T @ weights)

    def added_to(self, covariance: LowRankCovariance, horizon: int) -> LowRankCovariance:
        """Σ + P·G·VᵀΣV·G·Pᵀ + diag(gᵤ²·var u), with g² = max(s² − 1, 0).

        That is AΣAᵀ if the series are uncorrelated and none reverses, but it is never below Σ.
        """
        gains = np.maximum(self.arma.variance_ratios(horizon) - 1, 0)
        common, own = np.split(gains, [self.portfolios.shape[1]])
        root, diagonal, loadings = covariance.root, covariance.diagonal, self.loadings
        with_assets = root.T @ (root @ self.portfolios) + diagonal[:, None] * self.portfolios
        among = self.portfolios.T @ with_assets
        left = covariance.variances() + np.vecdot(loadings @ among - 2 * with_assets, loadings)
        variances, axes = np.linalg.eigh(among[np.ix_(common > 0, common > 0)])
        rows = (loadings * np.sqrt(common))[:, common > 0] @ (axes * np.sqrt(variances.clip(0)))
        return LowRankCovariance(diagonal + own * left.clip(0), np.concatenate([root, rows.T]))

    def paths(
        self, blocks: Iterator[Floats], n_periods: int, means: Floats, compounds: bool
    ) -> Iterator[Floats]:
        """Serially correlated paths, from uncorrelated ones that are one period longer.

        A block is a stretch of one path, or several whole paths. The first period of each stands
        for the past.
        """
        length, done, n_common = n_periods + 1, 0, self.portfolios.shape[1]
        carried: Floats = np.empty(0)
        for block in blocks:
            steps = (block - means).reshape(-1, min(length, len(block)), len(means)).swapaxes(0, 1)
            common = steps @ self.portfolios
            series = np.concatenate([common, steps - common @ self.loadings.T], axis=2)
            if done % length == 0:
                carried, series = self.arma.stationary(series[0]), series[1:]
            done += len(block)
            series, carried = self.arma.filter(series, carried)
            returns = series[..., :n_common] @ self.loadings.T + series[..., n_common:] + means
            if compounds:
                np.maximum(returns, -1, out=returns)
            yield returns.swapaxes(0, 1).reshape(-1, len(means)).astype(block.dtype)

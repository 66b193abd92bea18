"""A risk model's forecast on plain arrays, which is all that risk and portfolios read."""

from abc import ABC
from functools import cached_property

import numpy as np

from tailfactors.arrays import Floats, Integers
from tailfactors.stats.low_rank import LowRankCovariance


class NextPeriod(ABC):
    """The next period's returns, r = B·(σ_f ∘ z_f) + σ_e ∘ z_e, with a mean of zero.

    The *series* are the factors, then one residual an asset. Their shocks z have a covariance,
    which gives the size of a risk, and equally likely values, which give its shape. Weights are
    assets × books. As it stands, volatility is constant.
    """

    loadings: Floats
    """B: assets × factors."""
    volatilities: Floats
    """σ: one a series."""
    shocks: Floats
    """z: scenarios × series, in single precision."""
    factor_root: Floats
    """R, where RᵀR is the covariance of z_f."""
    residual_covariance: LowRankCovariance
    """Of z_e, which is uncorrelated with z_f."""
    basis: Floats
    """The model's named factors times this matrix are the factors here."""

    @property
    def n_factors(self) -> int:
        return self.loadings.shape[1]

    @property
    def n_scenarios(self) -> int:
        return len(self.shocks)

    def exposures(self, weights: Floats) -> Floats:
        """Series × books: each book's profit from a unit shock."""
        return np.concatenate([self.loadings.T @ weights, weights]) * self.volatilities[:, None]

    def variance(self, weights: Floats) -> Floats:
        """wᵀΣw for each book, without the cost of building `covariance`."""
        exposures, n_factors = self.exposures(weights), self.n_factors
        common = np.square(self.factor_root @ exposures[:n_factors]).sum(axis=0)
        return common + self.residual_variance(exposures[n_factors:])

    def residual_variance(self, exposures: Floats) -> Floats:
        return self.residual_covariance.variance(exposures)

    def residual_variances(self) -> Floats:
        return self.residual_covariance.variances()

    def profits(self, weights: Floats) -> Floats:
        """Scenarios × books, in single precision."""
        return self.shocks @ self.exposures(weights).astype(np.float32)

    def explained_variances(self) -> Floats:
        """The factors' part of each asset's variance."""
        common = self.loadings * self.volatilities[: self.n_factors]
        return np.square(common @ self.factor_root.T).sum(axis=1)

    def asset_variances(self) -> Floats:
        """The diagonal of Σ."""
        own = self.volatilities[self.n_factors :]
        return self.explained_variances() + self.residual_variances() * own**2

    @cached_property
    def covariance(self) -> LowRankCovariance:
        """Σ. The first rows of its root are the factors'."""
        n_factors, own = self.n_factors, self.residual_covariance
        factor, residual = np.split(self.volatilities, [n_factors])
        root = np.empty((n_factors + len(own.root), len(residual)))
        root[:n_factors] = self.factor_root @ (self.loadings * factor).T
        np.multiply(own.root, residual, out=root[n_factors:])
        return LowRankCovariance(own.diagonal * residual**2, root)

    def named_factors(self) -> tuple[Floats, Floats]:
        """The loadings on the model's named factors, and a root of their covariance."""
        root = self.factor_root * self.volatilities[: self.n_factors]
        return self.loadings @ self.basis.T, root @ np.linalg.inv(self.basis)

    def factor_moves(self) -> Floats:
        """Assets × named factors: the return when one rises by its standard deviation."""
        loadings, root = self.named_factors()
        return loadings * np.linalg.norm(root, axis=0)

    def scenarios(self) -> Floats:
        """Scenarios × assets: r for each row of the shocks."""
        factors, residuals = np.split(self.shocks, [self.n_factors], axis=1)
        common, own = np.split(self.volatilities, [self.n_factors])
        scenarios = (factors * common) @ self.loadings.T
        scenarios += residuals * own
        return scenarios

    def averaged_over(self, horizon: int) -> "NextPeriod":
        """The forecast of the average period in a horizon, with no lead or lag."""
        return self

    def held_for(self, horizon: int) -> "NextPeriod":
        """The same for choosing a portfolio, which must not trade on what will pass."""
        return self

    @property
    def markets(self) -> Integers:
        """A number an asset. The volatilities of those that share one move together on a path."""
        return np.zeros(len(self.loadings), np.intp)

    def volatility_paths(self, rows: Integers, market: int) -> Floats:
        """Steps × paths × (factors, residuals): the multiple of σ where these rows are drawn."""
        return np.ones((*rows.shape, 2), np.float32)

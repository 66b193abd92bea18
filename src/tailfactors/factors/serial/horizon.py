"""One period's forecast, restated so that independent periods add up to a horizon's risk."""

from functools import cached_property

import numpy as np

from tailfactors.arrays import Floats, Integers
from tailfactors.factors.next_period import NextPeriod
from tailfactors.factors.serial.lead_lag import LeadLag
from tailfactors.stats.low_rank import LowRankCovariance

# Specific risk reaches other assets from this many, which each cost the covariance a row.
_MOST_SPREAD = 128
# This share of it stays on the diagonal, which the solver needs to be positive.
_UNSPREAD = 0.002


class AveragePeriod(NextPeriod):
    """A·r, for the returns r of `base` and the A of `lead_lag`."""

    def __init__(self, base: NextPeriod, lead_lag: LeadLag, horizon: int) -> None:
        self._base, self._lead_lag, self._horizon = base, lead_lag, horizon
        self.factor_root, self.basis = base.factor_root, base.basis
        self.loadings = self._mapped(base.loadings.T).T
        common, self._own = np.split(base.volatilities, [base.n_factors])
        residuals = self._residuals()
        own = np.sqrt(residuals.variances())
        self._per_unit = 1 / np.where(own > 0, own, np.inf)
        self.volatilities = np.r_[common, own]
        self.residual_covariance = LowRankCovariance(
            residuals.diagonal * self._per_unit**2, residuals.root * self._per_unit
        )

    def _mapped(self, rows: Floats) -> Floats:
        return self._lead_lag.returns_over(self._horizon, rows)

    def _residuals(self) -> LowRankCovariance:
        """A·(D + RᵀR)·Aᵀ. Only the largest parts of D count in the portfolios."""
        stated, n_assets = self._base.residual_covariance, len(self._own)
        specific = stated.diagonal * self._own**2
        stakes = specific * np.square(self._lead_lag.portfolios).sum(axis=1)
        spread = np.argsort(-stakes, kind="stable")[: min(_MOST_SPREAD, np.count_nonzero(stakes))]
        rows = np.zeros((len(spread), n_assets))
        rows[np.arange(len(spread)), spread] = np.sqrt((1 - _UNSPREAD) * specific[spread])
        specific[spread] *= _UNSPREAD
        return LowRankCovariance(
            specific * self._lead_lag.own_multiples(self._horizon) ** 2,
            self._mapped(np.concatenate([stated.root * self._own, rows])),
        )

    @cached_property
    def shocks(self) -> Floats:  # type: ignore[override]
        factors, residuals = np.split(self._base.shocks, [self.n_factors], axis=1)
        residuals = self._mapped(residuals * self._own.astype(np.float32))
        return np.hstack([factors, residuals * self._per_unit.astype(np.float32)])

    @property
    def markets(self) -> Integers:
        return self._base.markets

    def volatility_paths(self, rows: Integers, market: int) -> Floats:
        return self._base.volatility_paths(rows, market)

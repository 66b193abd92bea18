"""What each asset is expected to earn when nothing more is known.

Equal Sharpe ratios would make a fund held with its inverse free money. So on a fitted model the
prior is the returns at which a diversified book b is the best, as in Black and Litterman:

    b = σ⁻¹ ∘ (R + λ·I)⁻¹·1,    π ∝ Σ·b,

for long-run volatilities σ and correlations R. At λ = 0 that is equal Sharpe ratios, and as λ
grows b tends to inverse volatility.
"""

from dataclasses import dataclass

import numpy as np

from tailfactors.arrays import Floats, Mask
from tailfactors.factors.model import FactorModel
from tailfactors.portfolio.beliefs.span import Span
from tailfactors.stats.low_rank import LowRankCovariance

# About what broad markets have earned. It sets the prior's weight against a view, and nothing else.
PRIOR_SHARPE_RATIO = 0.3
# λ, against R's largest eigenvalue. From 0.15 to 0.5 did about as well on the design markets.
_RIDGE = 0.25
# Against the median volatility. A calmer asset takes much capital, and may be a peg that breaks.
_CALMEST = 0.5


def equal_sharpe_means(variances: Floats, periods_per_year: float) -> Floats:
    """Annual, over cash."""
    return PRIOR_SHARPE_RATIO * np.sqrt(variances * periods_per_year)


@dataclass(frozen=True)
class Prior:
    span: Span
    means: Floats
    """Of the span's portfolios: per period, over cash."""

    @classmethod
    def of(cls, model: FactorModel, risky: Mask, valued: Mask) -> "Prior":
        """The scale is that at which b earns what equal Sharpe ratios would give it."""
        volatilities, book = model.volatilities.to_numpy(), np.zeros(len(risky))
        root = np.linalg.cholesky(model.factor_covariance).T @ model.loadings.to_numpy()[risky].T
        book[risky] = diversified(root, volatilities[risky], model.compounds)
        span = Span(model, risky, valued, book)
        means = span.scores @ span.held @ span.scores
        year = model.periods_per_year
        earned = equal_sharpe_means(volatilities[risky] ** 2, year) @ book[risky] / year
        return cls(span, means * (earned / (means @ span.held)))

    def by_asset(self) -> Floats:
        """Annual."""
        return self.means @ self.span.exposures * self.span.model.periods_per_year


def diversified(root: Floats, volatilities: Floats, has_one_scale: bool) -> Floats:
    """b, where rootᵀ·root is the covariance that the factors explain."""
    root = root / volatilities
    ridge = _RIDGE * np.linalg.eigvalsh(root @ root.T).max(initial=1)
    shrunk = LowRankCovariance(np.maximum(1 - np.square(root).sum(axis=0), 0) + ridge, root)
    least = _CALMEST * np.median(volatilities) * has_one_scale
    return shrunk.solve(np.ones(len(volatilities))) / np.maximum(volatilities, least)

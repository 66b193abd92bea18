"""The portfolios that the closed forms combine: the factors', and perhaps one more."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tailfactors.arrays import Floats, Mask
from tailfactors.factors.imputation import filled
from tailfactors.factors.model import FactorModel
from tailfactors.stats.moments import standardise

# Against the book's volatility. A smaller remainder takes too much capital to be levered alone.
_LEAST_REMAINDER = 0.05


@dataclass(frozen=True, eq=False)
class Span:
    """Each portfolio has a long-run variance of 1, and holds only the `risky` assets."""

    model: FactorModel
    risky: Mask
    valued: Mask
    """The assets with an exposure. One like cash has none, and so is no way to lever a factor."""
    book: Floats | None = None
    """What the factors leave of this book is the last portfolio."""

    @cached_property
    def _factors(self) -> tuple[Floats, Floats, Floats]:
        returns = self.model.factor_returns.to_numpy()
        portfolios = self.model.factor_weights.to_numpy() * self.risky[:, None]
        loadings, spreads = self.model.loadings.to_numpy().T * self.valued, returns.std(axis=0)
        portfolios = portfolios / spreads
        return (
            portfolios,
            exposures_to(portfolios, loadings * spreads[:, None]),
            standardise(returns),
        )

    @cached_property
    def _returns(self) -> Floats:
        return filled(self.model)

    @cached_property
    def _parts(self) -> tuple[Floats, Floats, Floats]:
        portfolios, exposures, scores = self._factors
        if self.book is None:
            return portfolios, scores, np.zeros(len(exposures))
        return with_remainder(portfolios, exposures, scores, self.book, self._returns.__matmul__)

    @property
    def portfolios(self) -> Floats:
        """Assets × portfolios."""
        return self._parts[0]

    @property
    def scores(self) -> Floats:
        """Periods × portfolios: their returns, less the mean."""
        return self._parts[1]

    @property
    def held(self) -> Floats:
        """How much of each portfolio `book` holds."""
        return self._parts[2]

    @cached_property
    def exposures(self) -> Floats:
        """Portfolios × assets. Beyond the factors, it is the beta of each asset's residual."""
        portfolios, exposures, _ = self._factors
        if len(self.held) == len(exposures):
            return exposures
        betas = self.scores[:, -1] @ self._returns
        betas = (betas - betas @ portfolios @ exposures) * self.valued
        return np.vstack([exposures, betas / (betas @ self.portfolios[:, -1])])


def exposures_to(portfolios: Floats, loadings: Floats) -> Floats:
    """With gaps, a factor's portfolio loads on that factor alone only after this correction."""
    return np.linalg.lstsq(loadings @ portfolios, loadings, rcond=1e-9)[0]


def with_remainder(
    portfolios: Floats,
    exposures: Floats,
    scores: Floats,
    book: Floats,
    earned_by: Callable[[Floats], Floats],
) -> tuple[Floats, Floats, Floats]:
    """The portfolios and scores with what they leave of the book, and how much it holds of each.

    A remainder with next to no risk is shared out among the portfolios instead.
    """
    held = exposures @ book
    remainder = book - portfolios @ held
    earned = earned_by(remainder)
    if (spread := earned.std()) <= _LEAST_REMAINDER * np.linalg.norm(held):
        return portfolios + np.outer(remainder, held / (held @ held)), scores, held
    return (
        np.column_stack([portfolios, remainder / spread]),
        np.column_stack([scores, (earned - earned.mean()) / spread]),
        np.append(held, spread),
    )

"""The risk of thousands of books that each differ a little from one, in one pass.

A change d moves each scenario's profit by r·d, and the variance by 2·dᵀΣw + dᵀΣd, so it costs only
as much as it has assets. On 2,000 single holdings this is about four times as fast as `measure`.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from tailfactors.arrays import Floats
from tailfactors.risk.measures import measure, most_lost, sampled_figures
from tailfactors.risk.scenarios import Scenarios

FIGURES = ["volatility", "var", "es"]
_BOOKS_AT_ONCE = 512


def figures_of(scenarios: Scenarios, weights: Floats) -> Floats:
    """Books × `FIGURES`, from assets × books."""
    measures = measure(scenarios, weights)
    return np.column_stack([getattr(measures, name) for name in FIGURES])


class Variations:
    """One book over one period. Each method gives changes × `FIGURES`, as `measure` would."""

    def __init__(self, scenarios: Scenarios, weights: Floats) -> None:
        self._scenarios, self._weights = replace(scenarios, horizon=1), weights
        ahead = self._ahead = scenarios.next_period
        volatility = np.sqrt(ahead.variance(weights[:, None]))
        # At unit risk, single precision's powers stay in range.
        self._unit = volatility[0] or np.abs(weights).sum() or 1.0
        self._common, self._own = np.split(ahead.volatilities / self._unit, [ahead.n_factors])
        self._factors, residuals = np.split(ahead.shocks, [ahead.n_factors], axis=1)
        # A sparse product reads one row an asset.
        self._residuals = np.ascontiguousarray(residuals.T)
        self._root = np.ascontiguousarray(ahead.residual_covariance.root.T)
        self._on_factors = weights @ ahead.loadings * self._common
        self._on_residuals = weights * self._own
        self._residual_profits = self._on_residuals.astype(np.float32) @ self._residuals
        self._residual_rows = self._on_residuals @ self._root

    def plus(self, changes: sparse.csr_array) -> Floats:
        """After adding each row of changes × assets."""
        firsts = range(0, changes.shape[0], _BOOKS_AT_ONCE)
        return np.concatenate([self._plus(changes[at : at + _BOOKS_AT_ONCE]) for at in firsts])

    def without_each_factor(self) -> Floats:
        """With the exposure to each named factor taken away in turn, and lastly the residuals'."""
        ahead = self._ahead
        named = ahead.basis @ (self._weights @ ahead.loadings)
        parts = (np.linalg.inv(ahead.basis) * named).T * self._common
        changes = np.zeros((len(parts) + 1, len(self._weights)))
        changes[-1] = -self._weights
        factors = self._on_factors - np.vstack([parts, np.zeros(len(parts))])
        variances, shapes = self._unsized(factors, sparse.csr_array(changes))
        return shapes * np.sqrt(variances)[:, None]

    def _plus(self, changes: sparse.csr_array) -> Floats:
        factors = self._on_factors + changes @ self._ahead.loadings * self._common
        variances, shapes = self._unsized(factors, changes)
        books = changes.toarray()
        books += self._weights
        figures = shapes * np.sqrt(variances)[:, None]
        ceilings = most_lost(self._scenarios, books.T, figures[:, 2])
        figures[:, 1:] = np.minimum(figures[:, 1:], ceilings[:, None])
        return figures

    def _unsized(self, factors: Floats, changes: sparse.csr_array) -> tuple[Floats, Floats]:
        """Each book's variance, and its figures for a volatility of 1."""
        moved = sparse.csr_array(changes.multiply(self._own))
        diagonal = self._ahead.residual_covariance.diagonal
        rows = moved @ self._root
        rows += self._residual_rows
        variances = (
            np.square(factors @ self._ahead.factor_root.T).sum(axis=1)
            + np.vecdot(rows, rows)
            + diagonal @ self._on_residuals**2
            + moved @ (2 * diagonal * self._on_residuals)
            + moved.power(2) @ diagonal
        )
        profits = moved.astype(np.float32) @ self._residuals
        profits += self._residual_profits
        profits += factors.astype(np.float32) @ self._factors.T
        var, es, second, *_ = sampled_figures(self._scenarios, profits.T)
        size = np.sqrt(np.where(second > 0, second, 1))
        shapes = np.column_stack([np.ones_like(size), var / size, es / size])
        return np.maximum(variances, 0) * self._unit**2, shapes

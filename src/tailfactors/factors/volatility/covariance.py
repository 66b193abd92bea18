"""The covariance of a history of shocks: the principal factors' first, and then the residuals'."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from tailfactors.arrays import Floats, Integers
from tailfactors.stats.ewma import MEMORY_ROWS

# Correlations are measured on shocks clipped here, so that no one period sets them.
_LARGEST_SHOCK = 4
# A residual that has been exactly zero, as a copy's is, is not known to stay so.
_LEAST_VARIANCE = 0.01
# The weight, in periods, that holds the slopes at zero where the factors outnumber the periods.
_RIDGE = 0.1


def clipped(shocks: Floats, stops: Sequence[int]) -> Iterator[Floats]:
    """The rows in memory before each stop. Each series keeps the variance that clipping took."""
    first = max(stops[0] - MEMORY_ROWS, 0)
    shocks, stops = shocks[first:], [stop - first for stop in stops]
    rows = np.clip(shocks, -_LARGEST_SHOCK, _LARGEST_SHOCK)

    def squares(span: slice) -> Floats:
        return np.array(
            [np.einsum("tn,tn->n", each[span], each[span]) for each in (shocks, rows)], float
        )

    sums, known = np.zeros((2, shocks.shape[1])), slice(0, 0)
    for stop in stops:
        span = slice(max(stop - MEMORY_ROWS, 0), stop)
        sums += squares(slice(known.stop, stop))
        if span.start:
            sums -= squares(slice(known.start, span.start))
        whole, kept = np.maximum(sums, 1e-6)
        yield rows[span] * np.sqrt(whole / kept).astype(rows.dtype)
        known = span


class ShockCovariance:
    """z_e = slopes·z_f + ε, by least squares in which recent periods count for more.

    With S the second moments of ε, its covariance has Sᵢⱼ·√((1 − δᵢ)(1 − δⱼ)) off the diagonal.
    """

    def __init__(self, rows: Floats, shrinkage: Floats, weights: Floats) -> None:
        """`rows` are `clipped` shocks, and `shrinkage` is δ."""
        self.n_rows, n_factors = len(rows), rows.shape[1] - len(shrinkage)
        self._rows, self._weights, self._shrinkage = rows, weights, shrinkage
        self._factors, self._own = rows[:, :n_factors].astype(float), rows[:, n_factors:]
        weighted = self._factors.T * self._weights
        self._ridge = _RIDGE / len(rows)
        gram = weighted @ self._factors + np.eye(n_factors) * self._ridge
        self.factor_root = np.linalg.cholesky(gram).T
        self._cross = (weighted.astype(rows.dtype) @ self._own).astype(float)
        self.slopes = np.linalg.solve(gram, self._cross).T
        """Assets × factors."""

    def weighted(self, weights: Floats) -> "ShockCovariance":
        return ShockCovariance(self._rows, self._shrinkage, weights)

    @cached_property
    def variances(self) -> Floats:
        """The diagonal of S."""
        total = self._weights.astype(self._own.dtype) @ np.square(self._own)
        return np.maximum(
            total - np.vecdot(self.slopes, self._cross.T + self._ridge * self.slopes), 0
        )

    @cached_property
    def diagonal(self) -> Floats:
        """The part of each variance of ε that is shared with no other."""
        return self._shrinkage * np.maximum(self.variances, _LEAST_VARIANCE)

    @cached_property
    def kept(self) -> Floats:
        return np.sqrt(1 - self._shrinkage)

    def rows(self, assets: Integers | slice = slice(None), out: Floats | None = None) -> Floats:
        """Periods × assets: the root of S."""
        rows = np.matmul(self._factors, -self.slopes[assets].T, out=out)
        rows += self._own[:, assets]
        rows *= np.sqrt(self._weights)[:, None]
        return rows

    def variance(self, books: Floats) -> Floats:
        """wᵀSw for each book, without building the rows."""
        earned = self._own.astype(float) @ books
        earned -= self._factors @ (self.slopes.T @ books)
        return self._weights @ np.square(earned, out=earned)

    def times(self, books: Floats) -> Floats:
        """S·w for each book, in the precision of the shocks."""
        dtype = self._own.dtype
        earned = self._own @ books.astype(dtype) - self._factors @ (self.slopes.T @ books)
        earned *= self._weights[:, None]
        return (earned.T.astype(dtype) @ self._own).T - self.slopes @ (self._factors.T @ earned)

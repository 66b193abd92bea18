"""A covariance held as a diagonal plus a few rows, so that N × N is never needed."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dposv, dpstrf

from tailfactors.arrays import Floats
from tailfactors.errors import DataError


@dataclass(frozen=True)
class LowRankCovariance:
    """diag(diagonal) + rootᵀ·root, where `root` is rows × assets."""

    diagonal: Floats
    root: Floats

    def times(self, weights: Floats) -> Floats:
        """The product with a vector, or with each column of a matrix."""
        return (self.diagonal * weights.T).T + self.root.T @ (self.root @ weights)

    def variance(self, weights: Floats) -> Floats:
        return self.diagonal @ np.square(weights) + np.square(self.root @ weights).sum(axis=0)

    def variances(self) -> Floats:
        return self.diagonal + np.einsum("rn,rn->n", self.root, self.root)

    def dense(self) -> Floats:
        matrix = self.root.T @ self.root
        matrix[np.diag_indices_from(matrix)] += self.diagonal
        return matrix

    def subset(self, assets: np.ndarray) -> "LowRankCovariance":
        if assets.dtype == bool and assets.all():
            return self
        return LowRankCovariance(self.diagonal[assets], self.root[:, assets])

    def solve(self, vector: Floats) -> Floats:
        """The inverse times a vector or columns, through the smaller side, by Woodbury's identity.

        With a zero on the diagonal the matrix may be singular, and this is its pseudo-inverse.
        """
        if not self.diagonal.all():
            return np.linalg.lstsq(self.dense(), vector)[0]
        if self.root.shape[1] <= len(self.root):
            return _solve_definite(self.dense(), vector)
        scale = np.sqrt(self.diagonal)
        scaled = self.root / scale
        inner = scaled @ scaled.T + np.eye(len(scaled))
        vector = (vector.T / scale).T
        return ((vector - scaled.T @ _solve_definite(inner, scaled @ vector)).T / scale).T


def _solve_definite(matrix: Floats, vector: Floats) -> Floats:
    """By Cholesky's method, which is twice as fast as LU, unless rounding defeats it."""
    *_, solution, failure = dposv(matrix.T, vector) if matrix.size else (vector, 0)
    return np.linalg.solve(matrix, vector) if failure else np.asarray(solution)


def covariance_root(matrix: Floats, name: str) -> Floats:
    """R with RᵀR = matrix, by pivoted Cholesky, with only as many rows as the rank."""
    factor, order, rank, _ = dpstrf(matrix)
    root, rest = np.triu(factor[:rank])[:, np.argsort(order)], order[rank:] - 1
    error = np.abs(matrix[np.ix_(rest, rest)] - root[:, rest].T @ root[:, rest]).max(initial=0)
    if not rank or error > 1e-6 * np.abs(np.diag(matrix)).max():
        raise DataError(
            f"{name} is not positive semidefinite, so some portfolio has a negative "
            "variance: shrink it, or clip its eigenvalues"
        )
    return root

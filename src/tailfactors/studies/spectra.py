"""The leading eigenvalues of many small covariance matrices at once.

LAPACK spends 0.5 ms on a matrix of 100 × 100, most of it on eigenvalues that nobody asked for.
Lanczos finds the leading ones in a fraction of that when a stack of matrices shares each NumPy
call, and it says when it has not, so that LAPACK can take over.
"""

import numpy as np
from scipy.linalg.lapack import dsterf

from tailfactors.stats.arrays import Floats, Mask

# Steps beyond the number of eigenvalues wanted, at the first and second tries.
_EXTRA_STEPS = (30, 54)
# A residual r puts an eigenvalue within r of the truth, and usually within r² over its gap.
# It cannot show one that was skipped: ten times looser, one basket in 5,000 missed its last.
_VALUE_TOLERANCE = 1e-4
_VECTOR_TOLERANCE = 1e-6


def leading_spectra(matrices: Floats, count: int) -> tuple[Floats, Floats]:
    """Each semidefinite matrix's `count` largest eigenvalues, descending, and its first vector."""
    n_matrices, size, _ = matrices.shape
    values, vectors = np.empty((n_matrices, count)), np.empty((n_matrices, size))
    left = np.arange(n_matrices)
    for steps in (count + extra for extra in _EXTRA_STEPS):
        if len(left) and steps < size:
            # A matrix of low rank breaks the recurrence, and is then not converged.
            with np.errstate(all="ignore"):
                values[left], vectors[left], converged = _lanczos(matrices, count, steps)
            left, matrices = left[~converged], matrices[~converged]
    all_values, all_vectors = np.linalg.eigh(matrices.astype(float))
    values[left], vectors[left] = all_values[:, ::-1][:, :count], all_vectors[:, :, -1]
    return np.maximum(values, 0), vectors


def _lanczos(matrices: Floats, count: int, steps: int) -> tuple[Floats, Floats, Mask]:
    basis, diagonal, beside = _tridiagonalise(matrices, steps)
    is_sound = (beside > 1e-6 * diagonal.max(axis=1, keepdims=True)).all(axis=1)
    diagonal[~is_sound] = beside[~is_sound] = 1
    values = np.array([dsterf(*bands)[0] for bands in zip(diagonal, beside[:, :-1], strict=True)])
    values = values[:, ::-1][:, :count]
    coordinates = _tridiagonal_vectors(diagonal, beside, values)
    residuals = beside[:, -1:] * np.abs(coordinates[-1]) / np.abs(values)
    converged = (residuals < _VALUE_TOLERANCE).all(axis=1)
    converged &= residuals[:, 0] < _VECTOR_TOLERANCE
    first = coordinates[:, :, 0].T.astype(basis.dtype, order="C")
    return values, (first[:, None] @ basis[:, :-1])[:, 0], converged & is_sound


def _tridiagonalise(matrices: Floats, steps: int) -> tuple[Floats, Floats, Floats]:
    """An orthonormal basis for each matrix, and the matrix's two bands in that basis."""
    n_matrices, size, _ = matrices.shape
    basis = np.empty((n_matrices, steps + 1, size), matrices.dtype)
    start = np.random.default_rng(0).standard_normal(size)
    basis[:, 0] = start / np.linalg.norm(start)
    diagonal, beside = np.empty((2, n_matrices, steps))
    for step in range(steps):
        known, latest = basis[:, : step + 1], basis[:, step : step + 1]
        new = latest @ matrices
        # The two large terms go first, so that one full pass leaves only rounding behind.
        recent = known[:, -2:]
        overlaps = new @ recent.mT
        new -= overlaps @ recent
        new -= (new @ known.mT) @ known
        length = np.sqrt(np.vecdot(new, new))
        np.divide(new[:, 0], length, out=basis[:, step + 1])
        diagonal[:, step], beside[:, step] = overlaps[:, 0, -1], length[:, 0]
    return basis, diagonal, beside


def _tridiagonal_vectors(diagonal: Floats, beside: Floats, values: Floats) -> Floats:
    """Steps × matrices × values of unit vectors, built from the end, where they are smallest."""
    steps = diagonal.shape[1]
    vectors = np.zeros((steps + 1, *values.shape))
    vectors[steps - 1] = 1
    for step in range(steps - 1, 0, -1):
        pull = (values - diagonal[:, step, None]) * vectors[step]
        pull -= beside[:, step, None] * vectors[step + 1]
        vectors[step - 1] = pull / beside[:, step - 1, None]
    vectors /= np.abs(vectors).max(axis=0)
    return vectors[:-1] / np.sqrt(np.einsum("smk,smk->mk", vectors, vectors))

"""Leading principal directions, without ever squaring the longer side of the data."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from tailfactors.stats.arrays import Floats
from tailfactors.stats.threads import threads_for

# Up to this size a full decomposition beats Lanczos.
_DENSE_SIZE = 96
# Past this size, Lanczos on the data costs less than forming the Gram matrix.
_GRAM_SIZE = 3000


def leading_directions(centred: Floats, count: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues of XᵀX, descending, and their unit vectors (columns × count).

    The heavy products run in the precision of `centred`; the results are float64.
    """
    is_wide = centred.shape[1] > centred.shape[0]
    tall = centred.T if is_wide else centred
    size = tall.shape[1]
    if size <= _GRAM_SIZE or 6 * count > size:
        values, vectors = leading_eigenvectors(tall.T @ tall, count)
    else:
        gram = LinearOperator((size, size), lambda v: tall.T @ (tall @ v), dtype=tall.dtype)
        values, vectors = _lanczos(gram, count)
    if is_wide:
        with threads_for():
            vectors = np.linalg.qr((vectors.T @ centred).T.astype(float))[0]
    return np.asarray(values, float), np.asarray(vectors, float)


def leading_eigenvectors(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues of a symmetric matrix, descending, and their vectors."""
    if len(matrix) > _DENSE_SIZE and 6 * count <= len(matrix):
        with threads_for():
            return _lanczos(matrix, count)
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def _lanczos(gram: Floats | LinearOperator, count: int) -> tuple[Floats, Floats]:
    # Any fixed vector with no pattern that data could share will do.
    start = np.sin(np.arange(1.0, gram.shape[0] + 1) ** 2).astype(gram.dtype)
    tolerance = 1e-5 if gram.dtype == np.float32 else 1e-13
    basis = min(2 * count + 6, gram.shape[0])
    values, vectors = eigsh(gram, count, which="LA", v0=start, ncv=max(basis, 20), tol=tolerance)
    order = np.argsort(values)[::-1]
    return values[order], vectors[:, order]


def symmetric_power(matrix: Floats, exponent: float) -> Floats:
    """A power of a positive definite matrix, or of each in a stack."""
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * values[..., None, :] ** exponent) @ vectors.mT


def covariance(columns: Floats) -> Floats:
    """The sample covariance of complete columns, with divisor T − 1."""
    centred = columns - columns.mean(axis=0)
    return centred.T @ centred / (len(centred) - 1)


def whiten(columns: Floats) -> tuple[Floats, Floats]:
    """Centred, uncorrelated, unit-variance columns, and the matrix that makes them so."""
    scale = columns.std(axis=0)
    whitening = symmetric_power(covariance(columns / scale), -0.5) / scale[:, None]
    return (columns - columns.mean(axis=0)) @ whitening, whitening


def nearest_orthogonal(matrix: Floats) -> Floats:
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return left @ right

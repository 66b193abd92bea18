"""Leading principal directions, without ever squaring the longer side of the data."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

from tailfactors.arrays import Floats
from tailfactors.parallel.blas import threads_for

# Both are break-even points, timed on one thread on daily returns of US stocks.
# Up to this size a full decomposition beats Lanczos for ten directions.
_DENSE_SIZE = 96
# With more rows than this for each direction, forming the Gram matrix costs more than Lanczos on
# the data. Timed from 756 × 500 to 2,520 × 2,500, for 5 to 25 directions.
_ROWS_PER_DIRECTION = 40
# Lanczos reads all the data at each step, which takes this much longer once it outgrows the cache.
_CACHE_BYTES, _BEYOND_CACHE = 2**23, 2.5

Eigenpairs: TypeAlias = tuple[Floats, Floats]


def leading_directions(centred: Floats, count: int) -> Eigenpairs:
    """The largest eigenvalues of XᵀX, descending, and their unit vectors (columns × count).

    The heavy products run in the precision of `centred`; the results are float64.
    """
    is_wide = centred.shape[1] > centred.shape[0]
    tall = centred.T if is_wide else centred
    size, found = tall.shape[1], None
    slowdown = _BEYOND_CACHE if tall.nbytes > _CACHE_BYTES else 1
    if size > max(_DENSE_SIZE, _ROWS_PER_DIRECTION * slowdown * count):
        found = _by_lanczos(lambda row: (row @ tall.T) @ tall, size, tall.dtype, count)
    values, vectors = found or leading_eigenvectors(tall.T @ tall, count)
    if is_wide:
        with threads_for():
            vectors = np.linalg.qr((vectors.T @ centred).T.astype(float))[0]
    return np.asarray(values, float), np.asarray(vectors, float)


def leading_eigenvectors(matrix: Floats, count: int) -> Eigenpairs:
    """The largest eigenvalues of a symmetric matrix, descending, and their vectors."""
    is_few = len(matrix) > _DENSE_SIZE and 6 * count <= len(matrix)
    if is_few and (
        found := _by_lanczos(lambda row: row @ matrix, len(matrix), matrix.dtype, count)
    ):
        return found
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def _by_lanczos(
    times: Callable[[Floats], Floats], size: int, dtype: np.dtype[np.floating], count: int
) -> Eigenpairs | None:
    """By ARPACK. None if a value is zero or repeated, where it would draw at random or miss one."""
    tolerance = 1e-5 if dtype == np.float32 else 1e-12
    matrix = LinearOperator((size, size), times, dtype=dtype)
    start = lanczos_start(size).astype(dtype)
    try:
        with threads_for():
            values, vectors = eigsh(matrix, count, which="LA", v0=start, tol=tolerance)
    except ArpackError:
        return None
    is_distinct = (np.diff(values, prepend=0) > 10 * np.finfo(dtype).eps * values[-1]).all()
    return (values[::-1].astype(float), vectors[:, ::-1]) if is_distinct else None


def lanczos_start(size: int) -> Floats:
    """A fixed unit vector, with no pattern that data could share."""
    start = np.sin(np.arange(1.0, size + 1) ** 2)
    return start / np.sqrt(start @ start)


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

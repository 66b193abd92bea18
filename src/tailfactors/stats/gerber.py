"""The Gerber statistic: how often two assets make large moves together, less how often apart."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from tailfactors.errors import DataError, require_between, require_choice
from tailfactors.stats.arrays import Floats, Mask
from tailfactors.stats.threads import threads_for

# Named by the denominator: periods when either moves, the geometric mean, or when both move.
Variant = Literal["either", "geometric", "both"]

# The result alone takes 3.2 GB here.
MOST_ASSETS = 20_000
# float32 counts exactly up to here.
MOST_PERIODS = 2**23
# A volatility this small beside the mean is rounding error.
_CONSTANT = 1e-12
_CACHE_CELLS = 2**16
_TILE = 512

Moves = NDArray[np.float32]


def gerber_matrix(
    values: Floats, threshold: float = 0.5, variant: Variant = "either", center: bool = True
) -> Floats:
    """Assets × assets with a unit diagonal, from periods × assets with NaN in the gaps."""
    return gerber_statistic(values, threshold, variant, center)[0]


def gerber_statistic(
    values: Floats, threshold: float, variant: Variant, center: bool
) -> tuple[Floats, Floats]:
    """The matrix, and each asset's volatility with divisor T."""
    require_between("threshold", threshold, 0, float("inf"), "it is in standard deviations")
    require_choice("variant", variant, get_args(Variant))
    n_periods, n_assets = values.shape
    if n_assets > MOST_ASSETS or n_periods > MOST_PERIODS:
        raise DataError(
            f"{n_periods:,} periods of {n_assets:,} assets are past the Gerber matrix's limit of "
            f"{MOST_PERIODS:,} periods and {MOST_ASSETS:,} assets: pass fewer"
        )
    moves, volatilities, _ = _large_moves(values, threshold, center)
    with threads_for(n_periods * n_assets**2):
        matrix = _ratios(moves, variant)
    np.fill_diagonal(matrix, 1)
    return matrix, volatilities


def _large_moves(values: Floats, threshold: float, center: bool) -> tuple[Moves, Floats, bool]:
    """Assets × periods of +1, −1 and 0; the volatilities; and whether there were gaps."""
    n_periods, n_assets = values.shape
    moves = np.empty((n_assets, n_periods), np.float32)
    volatilities = np.empty(n_assets)
    has_gaps = False
    step = max(8, _CACHE_CELLS // n_periods)
    for first in range(0, n_assets, step):
        chosen = slice(first, first + step)
        block = np.ascontiguousarray(values.T[chosen], float)
        means, counts = block.mean(axis=1), n_periods
        missing: Mask | None = None
        if np.isnan(means).any():
            has_gaps, missing = True, np.isnan(block)
            block = np.where(missing, 0, block)
            counts = np.maximum(n_periods - np.count_nonzero(missing, axis=1), 1)
            means = block.sum(axis=1) / counts
        centred = block - means[:, None]
        if missing is not None:
            centred[missing] = 0
        spread = np.sqrt(np.vecdot(centred, centred) / counts)
        spread[spread <= _CONSTANT * np.abs(means)] = 0
        volatilities[chosen] = spread
        limit = np.where(spread > 0, threshold * spread, np.inf)[:, None]
        judged = centred if center else block
        moves[chosen] = (judged >= limit).view(np.int8) - (judged <= -limit).view(np.int8)
    return moves, volatilities, has_gaps


def _ratios(moves: Moves, variant: Variant) -> Floats:
    n_assets = len(moves)
    sizes = np.abs(moves)
    counts = np.maximum(sizes.sum(axis=1), 1)
    inverse_roots = 1 / np.sqrt(counts, dtype=float)
    matrix = np.empty((n_assets, n_assets))
    for first in range(0, n_assets, _TILE):
        rows = slice(first, first + _TILE)
        for second in range(0, first + 1, _TILE):
            columns = slice(second, second + _TILE)
            net, tile = moves[rows] @ moves[columns].T, matrix[rows, columns]
            if variant == "geometric":
                np.multiply(net, np.outer(inverse_roots[rows], inverse_roots[columns]), out=tile)
            else:
                periods = sizes[rows] @ sizes[columns].T
                if variant == "either":
                    np.subtract(counts[rows, None], periods, out=periods)
                    periods += counts[columns]
                else:
                    np.maximum(periods, 1, out=periods)
                np.divide(net, periods, out=tile, dtype=float)
            if second < first:
                matrix[columns, rows] = tile.T
    return matrix

"""Resample a history in blocks, which keeps volatility's clusters together."""

import numpy as np

from tailfactors.arrays import Integers


def block_length(n_periods: int) -> int:
    """About a month of days in three years, growing with the cube root of the history."""
    return max(1, min(round(2 * n_periods ** (1 / 3)), n_periods // 10))


def block_rows(n_periods: int, n_resamples: int, rng: np.random.Generator) -> Integers:
    """Resamples × periods of row numbers. Blocks wrap around, so that every row is as likely."""
    length = block_length(n_periods)
    starts = rng.integers(n_periods, size=(n_resamples, -(-n_periods // length)))
    blocks = (np.arange(n_periods)[:, None] + np.arange(length)) % n_periods
    return blocks[starts].reshape(n_resamples, -1)[:, :n_periods]


def row_counts(rows: Integers) -> Integers:
    """How often each resample drew each period."""
    return np.stack([np.bincount(drawn, minlength=len(drawn)) for drawn in rows])

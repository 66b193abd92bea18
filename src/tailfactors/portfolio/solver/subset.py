"""Some of the assets, with the rest held where they are."""

import numpy as np

from tailfactors.arrays import Floats, Mask

# Picking out columns pays below this share of a table of this many cells.
_FEW_HELD, _MANY_CELLS = 0.2, 100_000


def times_held(matrix: Floats, weights: Floats) -> Floats:
    """matrix·weights, where most weights may be zero."""
    if matrix.size > _MANY_CELLS and matrix.flags.f_contiguous:
        (held,) = np.nonzero(weights)
        if len(held) < _FEW_HELD * len(weights):
            return matrix[:, held] @ weights[held]
    return matrix @ weights


class Subset:
    def __init__(self, working: Mask, fixed_at: Floats) -> None:
        self.assets = np.flatnonzero(working)
        self.is_fixed = ~working
        self.fixed = np.where(working, 0, fixed_at)

    def columns(self, matrix: Floats) -> Floats:
        return matrix if len(self.assets) == len(self.fixed) else matrix[:, self.assets]

    def offset(self, matrix: Floats) -> Floats:
        """What the fixed assets add to each row."""
        return times_held(matrix, self.fixed) if self.fixed.any() else np.zeros(len(matrix))

    def whole(self, weights: Floats) -> Floats:
        everything = self.fixed.copy()
        everything[self.assets] = weights
        return everything

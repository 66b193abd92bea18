"""Fold some periods' returns into later ones, so that every ratio of prices is kept."""

import numpy as np

from tailfactors.arrays import Floats, Positions


def folded(values: Floats, kept: Positions, dropped: Positions, is_simple: bool) -> Floats:
    """The `kept` rows, each with the `dropped` ones since the last: Π(1 + r) − 1, or else Σr.

    A gap stays one unless a dropped row moved, since a vendor pads closed days with zeros.
    """
    result = np.asfortranarray(values[kept])
    if len(dropped):
        targets, starts = np.unique(kept.searchsorted(dropped), return_index=True)
        early, own = np.nan_to_num(values[dropped]), result[targets]
        if is_simple:
            total = np.multiply.reduceat(1 + early, starts) * (1 + np.nan_to_num(own)) - 1
        else:
            total = np.add.reduceat(early, starts) + np.nan_to_num(own)
        result[targets] = np.where(np.logical_or.reduceat(early != 0, starts), total, own)
    return result

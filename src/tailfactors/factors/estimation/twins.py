"""The fuller history, if any, that a short or gappy one plainly tracks."""

from typing import NamedTuple

import numpy as np

from tailfactors.arrays import Floats, Integers, Mask
from tailfactors.stats.masked import MaskedPanel

# A twin's correlation is at least this, at a confidence that allows for the search.
_PLAIN_CORRELATION = 0.8
_CHANCE = 0.05
_FEWEST_SHARED, _MOST_SHARED = 5, 120
_ASSETS_AT_ONCE = 512


class Twins(NamedTuple):
    """follower = ratio × leader + a little more."""

    followers: Integers
    leaders: Integers
    ratios: Floats


def find_twins(panel: MaskedPanel) -> Twins:
    """A leader has returns from the first tenth of the periods on, and a follower has not."""
    is_late = panel.rows(slice(len(panel.values) // 10 + 1)).counts == 0
    return twins_among(panel, is_late, ~is_late)


def twins_among(panel: MaskedPanel, may_follow: Mask, may_lead: Mask) -> Twins:
    recent = panel.rows(slice(-_MOST_SHARED, None))
    short = np.flatnonzero(may_follow & (recent.counts >= _FEWEST_SHARED))
    long = np.flatnonzero(may_lead & (recent.counts > 0.9 * len(recent.values)))
    found = [Twins(short[:0], long[:0], np.empty(0))]
    if not (len(short) and len(long)):
        return found[0]
    present = np.ones(recent.values.shape, bool) if recent.missing is None else ~recent.missing
    theirs = recent.values[:, long].astype(np.float32)
    # Fisher's atanh ρ has a standard error of 1 / √(n − 3).
    margin = np.sqrt(2 * np.log(len(long) / _CHANCE))
    for first in range(0, len(short), _ASSETS_AT_ONCE):
        chosen = short[first : first + _ASSETS_AT_ONCE]
        own, seen = recent.values[:, chosen], present[:, chosen]
        products = own.T.astype(np.float32) @ theirs
        products *= chosen[:, None] != long
        squares = seen.T.astype(np.float32) @ np.square(theirs) + np.float32(1e-30)
        best = (np.square(products) / squares).argmax(axis=1)
        product, square = (table[np.arange(len(best)), best] for table in (products, squares))
        least = np.tanh(np.arctanh(_PLAIN_CORRELATION) + margin / np.sqrt(seen.sum(axis=0) - 3))
        is_plain = np.abs(product) > least * np.sqrt(square * recent.squares[chosen])
        found.append(Twins(chosen[is_plain], long[best[is_plain]], (product / square)[is_plain]))
    return Twins(*map(np.concatenate, zip(*found, strict=True)))

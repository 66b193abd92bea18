"""The fuller history, if any, that a short or gappy one plainly tracks."""

from typing import NamedTuple

import numpy as np

from tailfactors.arrays import Floats, Integers, Mask
from tailfactors.factors.estimation.spans import spanned_gaps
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
    long = np.flatnonzero(may_lead & (recent.counts > 0.75 * len(recent.values)))
    found = [Twins(short[:0], long[:0], np.empty(0))]
    if not (len(short) and len(long)):
        return found[0]
    present = np.ones(panel.values.shape, bool) if panel.missing is None else ~panel.missing
    # A pair is compared only in the single periods that both have.
    spans = spanned_gaps(~present)
    present[spans.stops, spans.columns] = False
    present = present[-_MOST_SHARED:]
    values, counted = (recent.values * present).astype(np.float32), present.astype(np.float32)
    theirs, their_squares, are_there = values[:, long], values[:, long] ** 2, counted[:, long]
    # Fisher's atanh ρ has a standard error of 1 / √(n − 3).
    margin = np.sqrt(2 * np.log(len(long) / _CHANCE))
    for first in range(0, len(short), _ASSETS_AT_ONCE):
        chosen = short[first : first + _ASSETS_AT_ONCE]
        own, seen = values[:, chosen].T, counted[:, chosen].T
        products, squares = own @ theirs, seen @ their_squares
        ties = np.square(products) / (squares * (own**2 @ are_there) + np.float32(1e-35))
        ties *= chosen[:, None] != long
        cells = np.arange(len(chosen)), (best := ties.argmax(axis=1))
        n_shared = np.vecdot(seen, are_there.T[best])
        least = np.tanh(np.arctanh(_PLAIN_CORRELATION) + margin / np.sqrt(n_shared.clip(4) - 3))
        is_plain = (ties[cells] > least**2) & (n_shared >= _FEWEST_SHARED)
        ratios = products[cells][is_plain] / squares[cells][is_plain]
        found.append(Twins(chosen[is_plain], long[best[is_plain]], ratios))
    return Twins(*map(np.concatenate, zip(*found, strict=True)))

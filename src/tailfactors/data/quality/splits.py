"""Tell the splits and changes of unit that prices prove from those that they only suggest.

A split lands within an ordinary move of a round ratio, and the periods around it are ordinary.
News lands anywhere, and is followed by wild periods or, after a takeover bid, by very still ones.
The thresholds were set on the S&P 500 members of 2007-2018, with splits planted among them.
`benchmarks.evidence_audit` measures both error rates on other markets.
"""

from typing import NamedTuple

import numpy as np

from tailfactors.arrays import Floats, Mask, Positions
from tailfactors.data.quality.moves import Moves, mean_size
from tailfactors.data.quality.ticks import WIDE

# A 3-for-2 split, less an ordinary day's move.
LEAST_JUMP = 0.33
# New shares for each old one. Pence for pounds is 100.
_UNITS = [100, 1000]
_USUAL = np.array([2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50, *_UNITS])
_RATIOS = np.r_[1.5, _USUAL, 1 / _USUAL]
# 400 years of one stock's days: were they unadjusted, larger splits would show it.
_MANY_CELLS = 100_000
# The periods after a jump that hold its aftershocks, and how many must be seen to rule them out.
_AFTER, _LEAST_AFTER = 5, 3
_PINNED = 20
# How far a split may land from its ratio, in ordinary moves: it can fall on an earnings day.
_NEAR = 8
# A jump's size in multiples of the asset's other moves: to be in doubt, and to be proven.
_NOTABLE, _SURE = 6, 20
# Small drug firms lose 80% on a failed trial, with mild aftershocks. Set on those of 2008-2017,
# at the most that leaves 99% of 5-for-1 splits in the S&P 500 of 2010-2018 proven.
_SURE_FALL = 35
# Nearly all of them move 5% on their own within days. Hardly any loses 90%.
_AFTERSHOCK, _BEYOND_CRASHES = 0.05, 10
ABSURD_RISE = np.log(50)


class Verdicts(NamedTuple):
    """For each jump. `ratios` is new shares for each old one."""

    ratios: Floats
    is_split: Mask
    is_absurd: Mask
    """No real move explains it, and no adjustment for splits would have removed it."""
    may_be_split: Mask
    may_be_tick: Mask


def judge_jumps(moves: Moves, at: Positions, adjusted: Mask, n_cells: int) -> Verdicts:
    """`at` holds all the lone jumps in `n_cells`; `adjusted` marks those that cannot be splits."""
    sizes = moves.sizes(at)
    size, is_rise = np.abs(sizes), sizes > 0
    volatility, market = moves.volatility(at), np.abs(moves.market(at))
    ordinary = np.hypot(volatility, market)
    ratios = _round_ratios(sizes, _NEAR * ordinary)
    fold, miss = np.maximum(ratios, 1 / ratios).round(1), np.abs(sizes + np.log(ratios))
    is_near = miss <= np.minimum(_NEAR * ordinary, 0.15 * size)
    is_exact = miss <= np.minimum(3 * ordinary, 0.1)

    later = moves.around(at, np.arange(1, _PINNED + 1))
    is_fresh = np.isnan(later[:, _LEAST_AFTER - 1])
    beside = mean_size(np.c_[moves.around(at, np.r_[-1]), later[:, :_AFTER]])
    score = size / np.maximum(ordinary, beside)
    is_calm = beside <= 3 * volatility + market
    is_pinned = is_rise & ~is_fresh & (mean_size(later) < 0.25 * volatility)
    is_clean = is_calm & ~is_pinned & ~is_fresh & (score >= _SURE) & ~adjusted
    is_textbook = is_clean & is_exact & (fold >= 2)
    is_absurd = (score >= _SURE) & (np.isin(fold, _UNITS) | (sizes >= ABSURD_RISE))
    # Firms do lose three quarters of their value overnight, but hardly ever gain as much.
    is_split = is_textbook & is_rise & (fold >= 4)
    is_large = is_clean & is_near & (fold >= 5)
    may_be_crash = ~is_rise & (size < _SURE_FALL * beside)
    falls = np.flatnonzero(is_large & ~is_rise & (fold < _BEYOND_CRASHES))
    may_be_crash[falls] |= moves.aftershock(at[falls], _AFTER) >= _AFTERSHOCK
    is_split |= is_large & ~may_be_crash

    stands_out = (score >= _NOTABLE) & ~adjusted
    is_unadjusted = _is_unadjusted(moves.columns(at[is_textbook]), int(stands_out.sum()))
    is_split |= is_textbook & is_unadjusted

    # The smaller the ratio, the more news there is of its size, and the better it must fit.
    fits = np.select(
        [fold >= 5, fold >= 3, fold >= 2],
        [np.ones_like(is_near), is_near, is_near & is_calm & ~is_pinned],
        is_exact & is_calm & (is_fresh | is_unadjusted | (n_cells < _MANY_CELLS)),
    )
    may_be_tick = is_fresh & (score >= _NOTABLE) & (size >= np.where(adjusted, np.log(4), WIDE))
    return Verdicts(ratios, is_split, is_absurd, stands_out & fits, may_be_tick)


def _round_ratios(sizes: Floats, tolerance: Floats) -> Floats:
    """The nearest usual ratio or, where that is too far and the jump large, whole number."""
    misses = np.abs(sizes[:, None] + np.log(_RATIOS))
    whole = np.exp(np.abs(sizes)).round()
    is_unusual = (misses.min(axis=1) > tolerance) & (whole > 8)
    return np.where(is_unusual, whole ** -np.sign(sizes), _RATIOS[misses.argmin(axis=1)])


def _is_unadjusted(textbook_assets: Positions, n_jumps: int) -> bool:
    """Whether three assets have textbook splits, and these are over a third of all jumps.

    News is mostly smaller than a halving, so few of an adjusted file's jumps look like splits.
    """
    return len(np.unique(textbook_assets)) >= 3 and 3 * len(textbook_assets) > n_jumps


def ratio_text(ratio: float) -> str:
    """Such as '3-for-2' or '1-for-10'."""
    if ratio < 1:
        return f"1-for-{1 / ratio:.0f}"
    return f"{ratio:.0f}-for-1" if ratio == round(ratio) else f"{2 * ratio:.0f}-for-2"

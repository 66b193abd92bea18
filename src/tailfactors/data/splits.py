"""Weigh whether a jump in price is an unadjusted split or real news.

A split lands within an ordinary day's move of a round ratio, and the days after it are ordinary.
News lands anywhere, and the days after it are wild or, after a takeover bid, unusually still.
"""

import numpy as np

from tailfactors.data.arrays import Floats

# A jump is at least this large as a log return, and this many local volatilities.
LEAST_JUMP = 0.3
LEAST_SCORE = 6.0
# The periods after a jump that are weighed, and how many of them hold its aftershocks.
AFTER, _AFTERSHOCKS = 20, 3

# New shares for each old one, with rough shares of all splits. 100 is also pence for pounds.
_FORWARD = {1.5: 20, 2: 40, 2.5: 0.5, 3: 8, 4: 4, 5: 3, 6: 0.5, 7: 0.5, 8: 0.5, 10: 3, 15: 0.2}
_FORWARD |= {20: 0.5, 25: 0.1, 50: 0.2, 100: 0.5, 1000: 0.1}
_REVERSE = {2: 1.5, 3: 2, 4: 3, 5: 4, 6: 1.5, 7: 1, 8: 1.5, 10: 7, 12: 0.7, 15: 1.5, 20: 2}
_REVERSE |= {25: 0.7, 30: 0.7, 40: 0.4, 50: 0.5, 100: 0.7, 1000: 0.1}
_RATIOS = np.array([*_FORWARD, *(1 / old for old in _REVERSE)])
_SHARES = np.array([*_FORWARD.values(), *_REVERSE.values()])
_SHARES /= _SHARES.sum()
# Returns have a cubic tail.
_TAIL = 3.0
# Before a file's own jumps are counted, three in eight are presumed to be splits.
_PRIOR_SPLITS, _PRIOR_JUMPS = 3, 8
# The typical mean size of the returns after a jump, in volatilities, and its spread as a log.
_Bell = tuple[float, float]
_AFTER_A_BID: _Bell = (0.2, 0.7)
# The share of large rises that are takeover bids.
_BIDS = 0.4
_LARGEST_BID = np.log(2.5)


def split_chances(
    sizes: Floats, scale: Floats, market: Floats, before: Floats, after: Floats
) -> tuple[Floats, Floats]:
    """For each jump, the chance that it is a split, and the ratio that fits it best.

    `scale` is the asset's volatility, `market` the others' move; `before` and `after` hold the
    sizes of the last return and of the next `AFTER`.
    """
    spread = np.hypot(scale, market / 2)
    misses = ((sizes - market)[:, None] + np.log(_RATIOS)) / spread[:, None]
    # Student's t with four degrees of freedom.
    base = 1 / (1 + misses * misses / 4)
    fits = _SHARES * base * base * np.sqrt(base)
    as_split = 0.375 * fits.sum(axis=1) / spread
    # Firms split their shares after a rise, not in distress.
    as_split /= np.where(sizes < 0, 1 + (spread / 0.07) ** 4, 1)
    # Where one ratio's range runs into the next, to be near one proves nothing.
    as_split /= 1 + (9 * spread / np.abs(sizes)) ** 8
    # Nor does a split follow a wild day, as the second day of a collapse does.
    as_split /= 1 + np.minimum(np.nan_to_num(before / spread / 5) ** 4, 30)
    least = np.maximum(LEAST_JUMP, LEAST_SCORE * scale)
    as_news = 0.5 * _TAIL / np.abs(sizes) * (least / np.abs(sizes)) ** _TAIL
    odds = as_split / as_news
    odds[np.abs(sizes - market) < LEAST_JUMP] = 0

    # A file is adjusted or it is not, so each clear split makes the doubtful ones likelier.
    share = _PRIOR_SPLITS / _PRIOR_JUMPS
    for _ in range(5):
        chances = share * odds / (share * odds + 1 - share)
        share = (chances.sum() + _PRIOR_SPLITS) / (len(odds) + _PRIOR_JUMPS)
    news, is_rise = 1 - chances, sizes > 0
    soon, later = (
        after[:, :_AFTERSHOCKS] / spread[:, None],
        after[:, _AFTERSHOCKS:] / scale[:, None],
    )
    stillness = np.where(is_rise, _BIDS, 0.02)
    odds *= _discounted(_calm_odds(soon, (0.75, 0.6), (2.0, 0.7), stillness), news)
    # A bid pins the price for months, which a few days cannot show. No fall has such a sequel.
    may_be_bid = is_rise & (sizes < _LARGEST_BID)
    lasting = _calm_odds(later[may_be_bid], (0.85, 0.4), (1.25, 0.45), _BIDS)
    odds[may_be_bid] *= _discounted(lasting, news[may_be_bid])
    odds *= share / (1 - share)
    return odds / (1 + odds), _RATIOS[fits.argmax(axis=1)]


def _calm_odds(after: Floats, split: _Bell, news: _Bell, stillness: Floats | float) -> Floats:
    """How much likelier these returns, in volatilities, are after a split than after news."""
    counts = np.count_nonzero(after == after, axis=1)
    level = np.log(np.clip(np.nansum(after, axis=1) / np.maximum(counts, 1), 0.15, 10))
    after_news = (1 - stillness) * _bell(level, *news) + stillness * _bell(level, *_AFTER_A_BID)
    return (_bell(level, *split) / after_news) ** (counts / after.shape[1])


def _discounted(calm: Floats, news: Floats) -> Floats:
    """Calm proves less in a file where the jumps that fit no ratio are followed by calm too."""
    return calm / max((calm @ news + _PRIOR_JUMPS) / (news.sum() + _PRIOR_JUMPS), 1)


def _bell(level: Floats, typical: float, width: float) -> Floats:
    return np.exp(-0.5 * ((level - np.log(typical)) / width) ** 2) / width


def ratio_text(ratio: float) -> str:
    """Such as '3-for-2' or '1-for-10'."""
    if ratio < 1:
        return f"1-for-{1 / ratio:.0f}"
    return f"{ratio:.0f}-for-1" if ratio == round(ratio) else f"{2 * ratio:.0f}-for-2"

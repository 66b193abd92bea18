"""Find bad ticks: prices that leap away and come straight back.

The thresholds were set on the S&P 500 members of 2007-2018, to keep the rebounds of 2008 and
catch 99% of planted doublings. `benchmarks.evidence_audit` measures both on other markets.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tailfactors.arrays import Positions
from tailfactors.data.quality.moves import Moves, mean_size

# A doubling or a halving, less an ordinary day's move.
WIDE = np.log(1.8)
_LEAP = np.log(3)
LONGEST_TRIP = 10


class RoundTrip(NamedTuple):
    """Large moves of one asset that cancel. If neither proven nor in doubt, they are real."""

    legs: list[int]
    is_proven: bool
    is_in_doubt: bool


def round_trips(moves: Moves) -> list[RoundTrip]:
    """The round trips that are bad ticks or as wide as a doubling. No two share a leg."""
    # A real move that is large, but less so, may fall between the legs.
    larger = moves.at_least(np.log(1.6))
    found = [
        trip
        for pool, n_legs in ((moves.large, 2), (larger, 2), (larger, 3))
        if len(pool) >= n_legs
        for trip in _judged(moves, sliding_window_view(pool, n_legs))
    ]
    taken: set[int] = set()
    proven = _disjoint([trip for trip in found if trip.is_proven], taken)
    return proven + _disjoint(_scrambles(moves, taken) + found, taken)


def _disjoint(trips: list[RoundTrip], taken: set[int]) -> list[RoundTrip]:
    kept = []
    for trip in trips:
        if taken.isdisjoint(trip.legs):
            kept.append(trip)
            taken.update(trip.legs)
    return kept


def _judged(moves: Moves, legs: Positions) -> list[RoundTrip]:
    """Each row of `legs` is a run of large moves that may be a round trip."""
    path = moves.sizes(legs).cumsum(axis=1)
    left_over = np.abs(path[:, -1])
    # How far the prices in between lie from the midpoint of those on either side.
    size = np.abs(path[:, :-1] - path[:, -1:] / 2).min(axis=1)
    first, last = legs[:, 0], legs[:, -1]
    cancels = (left_over <= 0.25 * size) & (last - first <= LONGEST_TRIP)
    cancels &= (moves.columns(first) == moves.columns(last)) & (
        (legs.shape[1] == 2) | (size >= _LEAP)
    )
    legs, first, last, size, left_over = (x[cancels] for x in (legs, first, last, size, left_over))

    volatility = moves.volatility(first)
    markets = np.array([moves.market(at) * np.sign(moves.sizes(at)) for at in (first, last)])
    # What the two legs would have come to without the tick.
    ordinary = np.sqrt(2 * volatility**2 + (markets**2).sum(axis=0))
    is_exact, is_close = left_over <= 2.5 * ordinary, left_over <= 0.1 * size
    steps, is_prompt = np.arange(1, LONGEST_TRIP), last - first == 1
    neighbours = np.c_[moves.around(first, -steps[:3]), moves.around(last, steps[:3])]
    between = mean_size(
        np.where(steps < (last - first)[:, None], moves.around(first, steps), np.nan)
    )

    is_wide = size >= WIDE
    stands_out = size >= np.where(is_prompt, 4, 6) * np.maximum(volatility, between)
    # A crash can rebound most of the way, so a fall must come back closer than a rise.
    is_back = is_exact | (left_over <= np.where(moves.sizes(first) < 0, np.log(1.1), 8 * ordinary))
    # News can be this small, and be undone days later, so the return must be prompt and exact.
    is_sharp = is_prompt & is_exact & is_close
    is_sharp &= size >= 8 * np.maximum(volatility, mean_size(neighbours))
    is_sharp &= np.isfinite(neighbours).sum(axis=1) >= 3
    # No misprint moves the other assets, down with one leg and up with the other.
    is_shared = markets.min(axis=0) >= np.maximum(1.5 * volatility, 0.05 * size)
    # A price that triples and comes back is wrong however wild the asset is.
    is_leap = (size >= _LEAP) & is_close
    is_proven = is_leap | (((is_wide & stands_out & is_back) | is_sharp) & ~is_shared)
    is_in_doubt = ~is_proven & ~is_shared & stands_out
    listed = (x[is_proven | is_wide].tolist() for x in (legs, is_proven, is_in_doubt))
    return list(map(RoundTrip, *listed))


def _scrambles(moves: Moves, taken: set[int]) -> list[RoundTrip]:
    """Stretches of repeated triplings and collapses, as when two securities share a ticker."""
    large, leaps = moves.large, moves.at_least(_LEAP)
    breaks = np.flatnonzero((np.diff(leaps) > LONGEST_TRIP) | (np.diff(moves.columns(leaps)) != 0))
    edges = np.r_[0, breaks + 1, len(leaps)]
    rises = np.diff(np.r_[0, np.cumsum(moves.sizes(leaps) > 0)][edges])
    episodes = []
    for one in np.flatnonzero((rises >= 2) & (np.diff(edges) - rises >= 2)).tolist():
        loose = [at for at in leaps[edges[one] : edges[one + 1]].tolist() if at not in taken]
        if len(loose) >= 2:
            inside = large[large.searchsorted(loose[0]) : large.searchsorted(loose[-1]) + 1]
            legs = [at for at in inside.tolist() if at not in taken]
            episodes.append(RoundTrip(legs, True, False))
    return episodes

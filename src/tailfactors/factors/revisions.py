"""How far a panel's usable returns are the same whether or not its later rows are known."""

import numpy as np

from tailfactors.data.panel import Panel
from tailfactors.data.quality.moves import LARGE
from tailfactors.data.quality.ticks import LONGEST_TRIP, WIDE
from tailfactors.data.runs import STALE_RUN, runs


def first_revisable_row(panel: Panel, first: int) -> int:
    """No row from `first` up to this one can be found stale or wrong, however many rows follow.

    An error is a move of `WIDE`, or a `LARGE` one that soon follows one the other way.
    """
    starts, stops = runs(panel.returns.to_numpy() == 0, least=STALE_RUN)[1:]
    rows = [len(panel.dates), *starts[stops >= first]]
    if panel.screen and panel.kind != "difference":
        returns = panel.simple(panel.stated)
        rise, fall = np.expm1([LARGE, -LARGE])
        returns = returns[:, ((returns[first:] >= rise) | (returns[first:] <= fall)).any(axis=0)]
        is_suspect = (returns >= np.expm1(WIDE)) | (returns <= np.expm1(-WIDE))
        moves = (np.abs(returns) > 0).cumsum(axis=0)
        ways = returns >= rise, returns <= fall
        for there, back in (ways, ways[::-1]):
            latest = np.maximum.accumulate(np.where(there, moves, -np.inf))
            is_suspect |= back & (moves - latest <= LONGEST_TRIP)
        rows += np.flatnonzero(is_suspect.any(axis=1))[:1].tolist()
    return int(min(rows))

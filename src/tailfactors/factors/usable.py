"""Which returns a model may learn from. The user's own table is never changed."""

import numpy as np
import pandas as pd

from tailfactors.data.calendar import period_label
from tailfactors.data.runs import STALE_RUN
from tailfactors.data.screen import suspect_returns
from tailfactors.errors import counted, listing
from tailfactors.factors.settings import Settings
from tailfactors.stats.arrays import Floats, Mask

# A return after a longer gap than this is many periods' move, and would pass for a fat tail.
LONGEST_HOLIDAY = 5
# Periods of history that the screen is shown around the ones that it judges.
SCREEN_CONTEXT = 60


def ignored_cells(
    returns: pd.DataFrame, settings: Settings, first: int = 0
) -> tuple[Mask | None, list[str]]:
    """The returns to treat as missing, if any, and what to tell the user about them.

    Rows before `first` are only context.
    """
    values = returns.to_numpy()
    if settings.scaling == "none" and not (settings.screen or np.isnan(values.sum())):
        return None, []
    missing = np.isnan(values)
    ignored = np.zeros_like(missing)
    notices = []
    if settings.scaling == "volatility":
        ignored = _stale(values)
        if ignored[first:].any():
            notices.append(
                f"Prices that stood still for {STALE_RUN} periods or more count as not trading: "
                f"{listing(returns.columns[ignored[first:].any(axis=0)])}."
            )
    resumed = _after_long_gap(missing | ignored)
    resumed[:first] = False
    if resumed.any():
        ignored |= resumed
        notices.append(
            f"The first return after a gap of over {LONGEST_HOLIDAY} periods spans the whole gap, "
            f"and is not used to estimate risk: {listing(returns.columns[resumed.any(axis=0)])}."
        )
    if settings.screen and settings.kind != "difference":
        simple = np.expm1(values) if settings.kind == "log" else values
        suspects = unkept_suspects(returns, simple, settings.keep)
        if cells := [cell for cell in suspects if cell[0] >= first]:
            ignored[tuple(np.transpose(cells))] = True
            notices.append(describe_set_aside(returns, simple, cells))
    return (ignored if ignored.any() else None), notices


def _runs_start(flags: Mask, length: int) -> Mask:
    """True at row t where rows t to t + length − 1 are all flagged."""
    count = max(len(flags) - length + 1, 0)
    starts = flags[:count].copy(order="K")
    for shift in range(1, length):
        starts &= flags[shift : count + shift]
    return starts


def _stale(values: Floats) -> Mask:
    starts = _runs_start(values == 0, STALE_RUN)
    stale = np.zeros_like(values, bool)
    if starts.any():
        # A column of nothing but zeros is cash, and its lack of risk is real.
        starts &= np.fmax.reduce(values) > np.fmin.reduce(values)
        for shift in range(STALE_RUN):
            stale[shift : len(starts) + shift] |= starts
    return stale


def _after_long_gap(absent: Mask) -> Mask:
    resumed = np.zeros_like(absent)
    if absent.any():
        length = LONGEST_HOLIDAY + 1
        resumed[length:] = _runs_start(absent, length)[:-1] & ~absent[length:]
        # A listing follows no earlier price.
        resumed[absent.argmin(axis=0), np.arange(absent.shape[1])] = False
    return resumed


def unkept_suspects(
    returns: pd.DataFrame, simple: Floats, keep: tuple[tuple[str, str], ...]
) -> list[tuple[int, int]]:
    """The row and column of each likely data error, but for those that the user vouched for."""
    suspects = suspect_returns(simple)
    return [
        (row, column)
        for row, column in zip(suspects.rows.tolist(), suspects.columns.tolist(), strict=True)
        if not (keep and (str(returns.columns[column]), str(returns.index[row])) in keep)
    ]


def describe_set_aside(returns: pd.DataFrame, simple: Floats, cells: list[tuple[int, int]]) -> str:
    named = [
        f"{returns.columns[column]} on {period_label(returns.index[row])} "
        f"({simple[row, column]:+.0%})"
        for row, column in sorted(cells, key=lambda cell: -abs(simple[cell]))[:5]
    ]
    more = f" and {len(cells) - len(named):,} more" if len(cells) > len(named) else ""
    return (
        f"Set aside {counted(len(cells), 'return')} as likely splits or bad ticks: "
        f"{', '.join(named)}{more}. The audit (tailfactors check) lists them; "
        "keep= or screen=False (--keep, --no-screen) overrides."
    )

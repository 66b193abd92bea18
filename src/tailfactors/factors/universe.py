"""Which assets may be given a weight, and why the others may not."""

import numpy as np
import pandas as pd

from tailfactors.data.calendar import period_label
from tailfactors.errors import counted, listing
from tailfactors.factors.settings import Settings
from tailfactors.factors.usable import LONGEST_HOLIDAY
from tailfactors.stats.arrays import Mask
from tailfactors.stats.gaps import Gappy
from tailfactors.stats.moments import is_constant

# Scaling by volatility would lever an asset this much calmer than its peers twenty times over.
_CASH_LIKE = 0.05

TOO_SHORT = "too little history"
NOT_TRADING = "no longer trading"


def reasons_left_out(panel: Gappy, assets: pd.Index, settings: Settings) -> dict[int, str]:
    """The reason for each asset that gets no weight, by column."""
    volatilities = panel.volatilities
    constant = is_constant(volatilities, panel.means)
    tests = {
        TOO_SHORT: panel.counts < settings.min_history,
        "constant": constant,
        NOT_TRADING: stopped_trading(panel.missing, len(assets)),
    }
    is_scaled = settings.scaling == "volatility"
    if is_scaled and settings.kind != "difference" and not constant.all():
        tests["cash-like"] = volatilities < _CASH_LIKE * np.median(volatilities[~constant])
    reasons: dict[int, str] = {}
    for reason, failed in tests.items():
        for column in np.flatnonzero(failed):
            reasons.setdefault(int(column), reason)
    if is_scaled:
        reasons |= dict.fromkeys(copies(panel, assets, set(reasons)), "a copy of another asset")
    return reasons


def stopped_trading(missing: Mask | None, n_assets: int) -> Mask:
    """Assets with no return at the end, unless their own record shows it may be a holiday."""
    if missing is None:
        return np.zeros(n_assets, bool)
    # A last row or two that only a few assets have reached is not yet the end.
    traded = (~missing[-LONGEST_HOLIDAY - 1 :]).sum(axis=1)
    end = len(missing) - int(np.argmax(traded[::-1] * 2 >= traded.max()))
    stopped = np.asarray(missing[end - 1 :].all(axis=0))
    lately_seen = ~missing[max(end - LONGEST_HOLIDAY - 1, 0) : end].all(axis=0)
    doubtful = np.flatnonzero(stopped & lately_seen)
    record = missing[:, doubtful]
    comebacks = (record[:-1] & ~record[1:]).sum(axis=0) - record[0]
    stopped[doubtful[comebacks >= 2]] = False
    return stopped


def copies(panel: Gappy, assets: pd.Index, skipped: set[int]) -> list[int]:
    """Columns identical to another; of each set, the label that sorts first is the original."""
    order = np.argsort(panel.means)
    tied = np.flatnonzero(np.diff(panel.means[order]) == 0)
    candidates = {*order[tied].tolist(), *order[tied + 1].tolist()} - skipped
    originals: dict[bytes, int] = {}
    return [
        column
        for column in sorted(candidates, key=lambda column: str(assets[column]))
        if originals.setdefault(panel.values[:, column].tobytes(), column) != column
    ]


def describe_left_out(left_out: pd.Series) -> list[str]:
    return [
        f"No weight for {counted(len(assets), 'asset')} ({reason}): {listing(assets)}."
        for reason in dict.fromkeys(left_out)
        if len(assets := left_out.index[left_out.to_numpy() == reason])
    ]


def thin_periods(missing: Mask, periods: pd.Index, n_factors: int) -> tuple[Mask, list[str]]:
    """Periods in which too few assets traded to tell what the factors did."""
    n_assets = missing.shape[1]
    needed = max(min(n_factors, (n_assets + 1) // 2), n_assets // 20)
    thin = n_assets - missing.sum(axis=1, dtype=np.int32) < needed
    if not thin.any():
        return thin, []
    return thin, [
        f"Left out {counted(int(thin.sum()), 'period')} in which fewer than {needed} of the "
        f"{n_assets} usable assets traded: {listing(periods[thin].map(period_label), 3)}."
    ]

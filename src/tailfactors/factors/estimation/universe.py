"""Which assets can be held, which the factors are built from, and why the others are not."""

import numpy as np
import pandas as pd

from tailfactors.arrays import Mask
from tailfactors.data.calendar import period_label
from tailfactors.data.gaps import is_trading
from tailfactors.data.panel import Panel
from tailfactors.errors import counted, listing
from tailfactors.factors.settings import Settings
from tailfactors.stats.masked import MaskedPanel
from tailfactors.stats.moments import is_constant

# Scaling by volatility would lever an asset this much calmer than its peers twenty times over.
_CASH_LIKE = 0.05
# Among bonds a bill is less far below the median. It has under this annual volatility, and under
# this share of the riskiest asset's.
_BILL, _OF_RISKIEST = 0.0075, 0.2
# A bill's price moves in a good share of periods even at a rate of zero.
_FEWEST_MOVES = 0.1

NOT_TRADING = "no longer trading"
TOO_SHORT = "too little history"
CONSTANT = "constant"
COPY = "a copy of another asset"


def reasons_left_out(observed: MaskedPanel, panel: Panel, settings: Settings) -> pd.Series:
    """The reason for each asset that no portfolio chooses, as of the end of `panel`."""
    is_scaled = settings.scaling == "volatility"
    # The papers take a price that stands still at face value.
    trading = panel.trading() if is_scaled else is_trading(panel.missing, panel.longest_holiday)
    tests = {
        NOT_TRADING: ~trading & (observed.counts > 0),
        TOO_SHORT: observed.counts < settings.min_history,
        CONSTANT: is_constant(observed.volatilities, observed.means)
        | _hardly_moves(observed, settings),
    }
    reasons: dict[int, str] = {}
    for reason, failed in tests.items():
        for column in np.flatnonzero(failed):
            reasons.setdefault(int(column), reason)
    if is_scaled:
        reasons |= dict.fromkeys(copies(observed, panel.assets, set(reasons)), COPY)
    columns = np.array(sorted(reasons), int)
    texts = np.array([reasons[column] for column in columns.tolist()], object)
    labels = panel.assets.take(columns) if reasons else panel.assets[:0]
    return pd.Series(texts, labels, object, "reason")


def _hardly_moves(observed: MaskedPanel, settings: Settings) -> Mask:
    """As calm as cash only because the price is seldom updated, which least risk would reward."""
    still = cash_like(observed, observed.counts > 0, settings)
    moves = np.count_nonzero(observed.values[:, still], axis=0)
    still[still] = moves < _FEWEST_MOVES * observed.counts[still]
    return still


def cash_like(observed: MaskedPanel, investable: Mask, settings: Settings) -> Mask:
    """Bills, pegs and short bonds. They can be held, but factors built on them would lever them."""
    if settings.scaling == "none" or settings.kind == "difference" or not investable.any():
        return np.zeros_like(investable)
    volatilities = observed.volatilities
    # The upper of two middles, so that one bill beside one stock is still seen for what it is.
    typical = np.sort(volatilities[investable])[investable.sum() // 2]
    riskiest = volatilities[investable].max()
    bill = min(_BILL / settings.periods_per_year**0.5, _OF_RISKIEST * riskiest)
    return investable & (volatilities < max(_CASH_LIKE * typical, bill))


def copies(observed: MaskedPanel, assets: pd.Index, skipped: set[int]) -> list[int]:
    """Columns identical to another; of each set, the label that sorts first is the original."""
    order = np.argsort(observed.means)
    tied = np.flatnonzero(np.diff(observed.means[order]) == 0)
    candidates = {*order[tied].tolist(), *order[tied + 1].tolist()} - skipped
    originals: dict[bytes, int] = {}
    return [
        column
        for column in sorted(candidates, key=lambda column: str(assets[column]))
        if originals.setdefault(observed.values[:, column].tobytes(), column) != column
    ]


def describe_universe(panel: Panel, left_out: pd.Series, in_factors: Mask) -> list[str]:
    notices = [
        f"New portfolios give no weight to {counted(len(assets), 'asset')} ({reason})"
        f"{' unless a constraint asks for it' * (reason != NOT_TRADING)}: {listing(assets)}."
        for reason in dict.fromkeys(left_out)
        if len(assets := left_out.index[left_out.to_numpy() == reason])
    ]
    if in_factors.all() and not panel.missing[-1].any():
        return notices
    investable = ~panel.assets.isin(left_out.index)
    if len(apart := panel.assets[investable & ~in_factors]):
        notices.append(f"These can be held, but are not part of any factor: {listing(apart)}.")
    if len(late := panel.assets[investable & panel.missing[-1]]):
        notices.append(
            f"No price on {period_label(panel.returns.index[-1])}, which is taken for a holiday: "
            f"{listing(late)}."
        )
    return notices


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

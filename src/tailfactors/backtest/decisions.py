"""Ask strategies for their weights, window by window."""

from contextlib import nullcontext
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats
from tailfactors.backtest.accounts.ledger import Ledger, Order
from tailfactors.backtest.accounts.tape import RunningTape, Tape
from tailfactors.backtest.accounts.terms import Terms
from tailfactors.backtest.mandates import PARTIAL, Position
from tailfactors.backtest.past import BacktestData, Past
from tailfactors.backtest.strategies import Decide, Strategy
from tailfactors.backtest.targeted import RESIZE_TO
from tailfactors.data.dated import DatedNotice
from tailfactors.data.frames import ByAsset, as_series
from tailfactors.data.panel import Panel
from tailfactors.errors import TailFactorsError, collected_notices
from tailfactors.parallel import Progress
from tailfactors.parallel.blas import unthrottled
from tailfactors.portfolio.mandates.rebalancing import rebalancing


@dataclass(frozen=True)
class Decision:
    order: Order | None = None
    """None if the strategy failed."""
    weights: Floats = field(default_factory=lambda: np.zeros(0))
    """The book that was ordered, over the whole panel's assets, halted holdings included."""
    volatility: float = np.nan
    """Predicted, annual."""
    failure: str = ""
    outsiders: list[int] = field(default_factory=list)
    """The columns that were given a weight, and trade, but were not in the universe."""
    is_partial: bool = False
    """Whether a turnover limit stopped it short of its mandate."""
    remarks: tuple[DatedNotice, ...] = ()
    """The stale rows and missing values that it met."""


Decisions = dict[str, dict[int, Decision]]


def decide_all(
    data: BacktestData,
    rules: dict[str, Strategy],
    windows: list[tuple[int, int]],
    terms: Terms,
    tape: Tape,
    drafts: Decisions,
    progress: Progress | None = None,
) -> Decisions:
    """Each strategy's decisions over the windows, in order, by the row where each takes effect.

    `drafts` were made apart, with no book in view. They stand, unless a holding is halted.
    """
    start, lag = windows[0][1], terms.lag
    functions = {
        name: rule.start()
        for name, rule in rules.items()
        if name not in drafts or rule.fits_around_halts
    }
    decisions: Decisions = {name: {} for name in rules}
    known = RunningTape(data.panel, tape, start)
    ledgers = {name: Ledger(known.tape, terms, start, {}) for name in rules}
    has_holder = any(rule.needs_holdings for rule in rules.values())
    ever_ordered = np.zeros(len(data.panel.assets), bool)
    for done, (first, stop) in enumerate(windows, 1):
        past, is_over = Past(data, first, stop), tape.is_over(stop - 1)
        has_halt = (ever_ordered & ~past.trading & ~is_over).any()
        restated = known.read_to(stop) if has_holder or has_halt else stop
        for name, rule in _rotated_first(rules):
            ledger = ledgers[name]
            held: Floats = np.zeros(len(is_over))
            ledger.restate_from(restated)
            if rule.needs_holdings or has_halt:
                ledger.run_saving_to(stop)
                # Under a long lag the last order is still to be placed, and this follows from it.
                row = next(reversed(ledger.orders), -1)
                held = ledger.held if row < stop else decisions[name][row].weights * ~is_over
            stuck, position = ~past.trading & (held != 0), None
            if rule.needs_holdings or (rule.fits_around_halts and stuck.any()):
                assets = data.panel.assets
                holdings = pd.Series(held, assets)[held != 0]
                position = Position(holdings, assets[stuck], is_first=not ledger.orders)
            if name in drafts and position is None:
                made = drafts[name][stop + lag]
            else:
                made = _decide(rule, functions[name], data.panel, past, position)
            if order := made.order:
                if stuck.any():
                    made = replace(made, weights=order.fitted_to(held)[0])
                ledger.orders[stop + lag] = order
                ever_ordered |= made.weights != 0
            decisions[name][stop + lag] = made
        if progress:
            progress(done, len(windows))
    return decisions


def draft(
    shared: tuple[BacktestData, dict[str, Strategy]], window: tuple[int, int]
) -> dict[str, Decision]:
    """One window's decisions, for strategies that need neither their book nor a memory."""
    data, rules = shared
    past = Past(data, *window)
    return {
        name: _decide(rule, rule.start(), data.panel, past, None)
        for name, rule in _rotated_first(rules)
    }


def _rotated_first(rules: dict[str, Strategy]) -> list[tuple[str, Strategy]]:
    """So that the others find their fit, and need none of their own."""
    return sorted(rules.items(), key=lambda each: not each[1].needs_rotation)


def _decide(
    rule: Strategy, decide: Decide, panel: Panel, past: Past, position: Position | None
) -> Decision:
    halted = ~past.trading
    held: Floats = np.zeros(len(panel.assets))
    if position:
        held = position.holdings.reindex(panel.assets, fill_value=0.0).to_numpy()
    try:
        # Each fit would repeat its remarks on the data; a failure is what must be seen.
        threads = nullcontext() if rule.is_built_in else unthrottled()
        with collected_notices() as said, rebalancing(panel.assets, past.date), threads:
            answer = decide(past, position)
        wanted = _over_all_assets(answer, panel, past)
    except Exception as error:
        kind = "" if isinstance(error, TailFactorsError) else f"{type(error).__name__}: "
        return Decision(failure=kind + " ".join(str(error).split()))
    # A holding that has left the universe may be kept or cut, but not added to.
    is_kept = (wanted * held > 0) & (np.abs(wanted) <= np.abs(held))
    is_outside = (wanted != 0) & ~past.eligible & ~halted & ~is_kept
    wanted, trades = np.where(is_outside, 0, wanted), None
    if rule.needs_holdings and position and not position.is_first:
        is_trade = (wanted == held) | (rule.limits_turnover & (wanted != 0))
        trades = np.where(is_trade, wanted - held, np.nan)
    weights = np.where(halted, held, wanted)
    remarks = getattr(answer, "attrs", {})
    volatility, kept_to = remarks.get("predicted_volatility"), remarks.get(RESIZE_TO)
    if volatility is None:
        volatility = np.std(past.earned @ weights) * np.sqrt(panel.periods_per_year)
    return Decision(
        Order(wanted, halted, trades, kept_to / panel.periods_per_year**0.5 if kept_to else None),
        weights,
        float(volatility),
        outsiders=np.flatnonzero(is_outside).tolist(),
        is_partial=bool(remarks.get(PARTIAL)),
        remarks=tuple(notice for notice in said if isinstance(notice, DatedNotice)),
    )


def _over_all_assets(answer: ByAsset, panel: Panel, past: Past) -> Floats:
    wanted, name = np.zeros(len(panel.assets)), "the strategy's weights"
    if isinstance(answer, pd.Series) and answer.index.equals(past.assets):
        wanted[past.eligible] = as_series(answer, past.assets, name).to_numpy()
    elif not isinstance(answer, pd.Series | dict) or len(answer):
        stated = as_series(answer, panel.assets, name)
        wanted[panel.assets.get_indexer(stated.index)] = stated.to_numpy()
    return wanted

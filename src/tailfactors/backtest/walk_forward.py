"""Run a strategy through history, showing it only the past."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypedDict, Unpack, overload

import numpy as np
import pandas as pd

from tailfactors.backtest.accounts.settlement import settle
from tailfactors.backtest.accounts.tape import Tape
from tailfactors.backtest.accounts.terms import Terms, delisting_marks, one_rate, run_charges
from tailfactors.backtest.decisions import decide_all, draft
from tailfactors.backtest.past import BacktestData
from tailfactors.backtest.results.attribution import Run
from tailfactors.backtest.results.result import WalkForward
from tailfactors.backtest.schedule import Span, following, periods_in, schedule, usual_window
from tailfactors.backtest.strategies import Strategy, StrategyLike, as_strategy
from tailfactors.data.frames import ByAsset, Table
from tailfactors.data.intake import as_panel, with_returns
from tailfactors.data.panel import Cells, Panel
from tailfactors.data.rates.cash import RiskFree, cash_returns
from tailfactors.errors import (
    OptionError,
    collected_notices,
    notify,
    require_count,
    require_flag,
)
from tailfactors.parallel import Progress, Workers, checked_workers, parallel_map
from tailfactors.portfolio.beliefs.views import ExpectedReturns
from tailfactors.portfolio.constraints.trading import MarketImpact

Several = Mapping[str, StrategyLike] | Sequence[StrategyLike]


class _Options(TypedDict, total=False):
    expanding: bool
    borrow_bps: float | ByAsset | None
    impact: MarketImpact | None
    expected_returns: ExpectedReturns | None
    risk_free: RiskFree | None
    lag: int
    membership: pd.DataFrame | None
    delisting_returns: ByAsset | float
    screen: bool | None
    keep: Cells
    workers: Workers
    progress: Progress | None


# A name is also a sequence of strings, so this form must come first.
@overload
def walk_forward(  # type: ignore[overload-overlap]
    returns: Table,
    strategy: StrategyLike,
    window: Span | None = None,
    every: Span | None = None,
    cost_bps: float | ByAsset | None = None,
    **options: Unpack[_Options],
) -> WalkForward: ...
@overload
def walk_forward(
    returns: Table,
    strategy: Several,
    window: Span | None = None,
    every: Span | None = None,
    cost_bps: float | ByAsset | None = None,
    **options: Unpack[_Options],
) -> dict[str, WalkForward]: ...
def walk_forward(
    returns: Table,
    strategy: StrategyLike | Several,
    window: Span | None = None,
    every: Span | None = None,
    cost_bps: float | ByAsset | None = None,
    *,
    expanding: bool = False,
    borrow_bps: float | ByAsset | None = None,
    impact: MarketImpact | None = None,
    expected_returns: ExpectedReturns | None = None,
    risk_free: RiskFree | None = None,
    lag: int = 0,
    membership: pd.DataFrame | None = None,
    delisting_returns: ByAsset | float = 0.0,
    screen: bool | None = None,
    keep: Cells = (),
    workers: Workers = None,
    progress: Progress | None = None,
) -> WalkForward | dict[str, WalkForward]:
    """Rebalance to `strategy`'s weights again and again, and keep the accounts.

    A dated table has a row for each date and a column for each asset. A decision sees only its
    latest row at or before the last period that is known.

    Args:
        returns: a Panel, or periods × assets.
        strategy: a callable from past returns to a Series of weights, which is also given the
            current `holdings` and `expected_returns` if it has such parameters; a Strategy; a
            built-in one's name; a Mandate; a dated table of weights; or a skfolio optimiser.
            Several, in a list or a dict, share their model fits.
        window: the past that it sees, in periods or as a length such as "3Y". By default, the
            periods in three years.
        every: the time between rebalances, in periods or as "1W", "1M", "1Q" or "1Y". By default,
            the periods in a month, or after each row of a table of weights.
        cost_bps: paid on every unit bought or sold: one number, one by asset, or a dated table. By
            default a Mandate's own `TradingCosts`, or else 5.
        expanding: show all of the past, once there is a `window` of it.
        borrow_bps: paid a year on short positions, in the same forms. By default a Mandate's own
            `BorrowCosts`, or else nothing.
        impact: the `MarketImpact` that trades pay and are limited by; by default a Mandate's own.
        expected_returns: annual, by asset or as a dated table, for the strategies that use them
            and have none of their own.
        risk_free: earned on cash, and paid on borrowed cash: an annual rate, a dated series of
            them, or the name of a bill's column. Built-in strategies are told the latest.
        lag: periods between a decision and its trade.
        membership: asset, start and end of each spell in the universe, as `read_membership` gives.
        delisting_returns: earned once a holding has had no price for a month; one number, or one
            by asset. An asset whose delisting return is in the panel earns only that.
        screen: correct proven splits and bad ticks. On, unless the Panel says otherwise.
        keep: (asset, date) pairs whose returns are real, whatever they look like.
        workers: processes, or a Dask scheduler's address, for rebalances that do not depend on
            each other. By default built-in strategies use every core, and a callable of your own,
            which may keep state, runs here and in order.
        progress: called with the rebalances done, and their total.

    Returns:
        A `WalkForward`; or for several strategies, a dict of them by name.

    Examples:
        >>> def inverse_volatility(past):
        ...     return (1 / past.std()) / (1 / past.std()).sum()
        >>> run = tail.walk_forward(returns, inverse_volatility, window=252, every=63)
        >>> len(run.returns), run.weights.shape
        (848, (14, 40))
    """
    require_count("lag", lag, least=0)
    if not isinstance(every, str | None):
        require_count("every", every)
    require_flag("expanding", expanding)
    rules, workers = _named(strategy), checked_workers(workers)
    panel = with_returns(as_panel(returns, screen=screen, keep=keep))
    panel = panel.as_simple("a backtest").on_one_calendar()
    if isinstance(expected_returns, str):
        raise OptionError(
            f"expected_returns={expected_returns!r} is no table: give it to a strategy or a Mandate"
        )
    if expected_returns is not None and not any(rule.takes_signal for rule in rules.values()):
        raise OptionError(
            "none of these strategies has a use for expected_returns: drop it, or give a Mandate "
            "that seeks a return, or a function with a parameter of that name"
        )
    data = BacktestData(panel, membership, one_rate(risk_free, rules, panel), expected_returns)
    windows = _windows(panel, rules, window, every, expanding, lag)
    terms = Terms(
        run_charges(panel, rules.values(), cost_bps, borrow_bps, impact),
        cash_returns(data.risk_free, panel),
        delisting_marks(delisting_returns, panel),
        panel.longest_holiday,
        lag,
    )
    # A table of costs that starts too late is refused before any work is done.
    with collected_notices():
        terms.charges.check(windows[0][1], np.zeros(len(panel.assets)))
    apart = {
        name: rule
        for name, rule in rules.items()
        if not (rule.needs_holdings or rule.has_memory)
        and (rule.has_memory is False or workers is not None)
    }
    is_any_in_order = len(apart) < len(rules)
    total, drafts = len(windows) * (is_any_in_order + bool(apart)), {}
    if apart:
        counting = _offset(progress, 0, total)
        made = parallel_map(draft, (data, apart), windows, workers=workers, progress=counting)
        rows = [stop + lag for _, stop in windows]
        drafts = {n: {row: each[n] for row, each in zip(rows, made, strict=True)} for n in apart}
    tape, results = Tape.of(panel), {}
    counting = _offset(progress, total - len(windows), total) if is_any_in_order else None
    decisions = decide_all(data, rules, windows, terms, tape, drafts, counting)
    run = Run(data, tape, terms, windows)
    for name in rules:
        results[name] = settle(run, name, decisions[name])
        if rules[name].name == "mandate":
            results[name] = replace(results[name], mandate=rules[name].mandate)
        notify(*results[name].notices)
    is_several = isinstance(strategy, Mapping | Sequence) and not isinstance(strategy, str)
    return results if is_several else results.popitem()[1]


def _named(given: StrategyLike | Several) -> dict[str, Strategy]:
    if isinstance(given, Mapping):
        named = [(str(name), as_strategy(each)) for name, each in given.items()]
    else:
        listed = [given] if isinstance(given, str) or not isinstance(given, Sequence) else given
        named = [(rule.name, rule) for rule in map(as_strategy, listed)]
    if not 0 < len(dict(named)) == len(named):
        raise OptionError("give at least one strategy, each with its own name: a dict names them")
    return dict(named)


def _windows(
    panel: Panel,
    rules: dict[str, Strategy],
    window: Span | None,
    every: Span | None,
    expanding: bool,
    lag: int,
) -> list[tuple[int, int]]:
    """Tables of weights set the dates, unless `every` does, and need no past to start from."""
    year, index = panel.periods_per_year, panel.returns.index
    tables = [rule.dates for rule in rules.values() if rule.dates is not None]
    usual = usual_window(year)
    if not tables:
        every = periods_in(1, year) if every is None else every
        return schedule(index, usual if window is None else window, every, expanding, spare=lag)
    if window is None and len(tables) == len(rules):
        windows = schedule(index, 1, every or 1, spare=lag)
        windows = [(0 if expanding else max(stop - usual, 0), stop) for _, stop in windows]
    else:
        windows = schedule(index, usual if window is None else window, every or 1, expanding, lag)
    new = following(panel.dates, tables[0].append(tables[1:]).sort_values(), windows)
    return new if every is None else windows[windows.index(new[0]) :]


def _offset(progress: Progress | None, before: int, total: int) -> Progress | None:
    return progress and (lambda done, _: progress(before + done, total))

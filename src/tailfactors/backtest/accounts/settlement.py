"""From a strategy's decisions to its results, on the tape as it turned out."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tailfactors.backtest.accounts.ledger import (
    SPREAD_OUT,
    UNAVAILABLE,
    Incident,
    Ledger,
    keep_accounts,
)
from tailfactors.backtest.accounts.tape import Tape
from tailfactors.backtest.decisions import Decision
from tailfactors.backtest.notices import among, both_ways, corrections
from tailfactors.backtest.results.attribution import Run
from tailfactors.backtest.results.result import WalkForward
from tailfactors.data.calendar import period_label
from tailfactors.data.dated import Dated, DatedNotice, is_dated
from tailfactors.data.intake import is_from_reader
from tailfactors.errors import DataError, collected_notices, counted, listing


def settle(run: Run, name: str, decisions: dict[int, Decision]) -> WalkForward:
    panel, tape, terms = run.data.panel, run.tape, run.terms
    dates, first = panel.returns.index, min(decisions)
    orders = {row: made.order for row, made in decisions.items() if made.order}
    failed = {row: made.failure for row, made in decisions.items() if not made.order}
    notices = []
    if failed:
        row, message = next(iter(failed.items()))
        summary = f"first on {period_label(dates[row])}: {message}"
        if not orders:
            raise DataError(f"the {name} strategy failed at every rebalance, {summary}")
        notices.append(
            f"{counted(len(failed), 'rebalance')} of {name} failed and kept the holdings, {summary}"
        )
    ledger = keep_accounts(tape, terms, first, orders)
    refusals = ledger.refusals + [
        Incident(row, column, UNAVAILABLE)
        for row, made in decisions.items()
        for column in made.outsiders
    ]
    if refusals:
        assets = dict.fromkeys(panel.assets[event.column] for event in refusals)
        notices.append(
            f"The weights of {name} on assets that were not available stayed in cash: "
            f"{listing(assets)}."
        )
    ended, resumed = _ends(tape, ledger.delistings)
    if resumed:
        notices.append(
            f"{name} set aside {listing(panel.assets[resumed])} after a month with no price, and "
            "booked the whole move when trading resumed. The events give the dates."
        )
    events = [*ledger.delistings, *ledger.events, *refusals]
    if partial := [row for row, made in decisions.items() if made.is_partial]:
        events += [
            Incident(row, None, "the turnover limit left the mandate unmet") for row in partial
        ]
        notices.append(
            f"At {counted(len(partial), 'rebalance')} of {name}, first on "
            f"{period_label(dates[partial[0]])}, the other constraints could not be met within the "
            "turnover limit. The book went as far towards them as the limit allows."
        )
    if slowed := sum(event.what == SPREAD_OUT for event in events):
        notices.append(
            f"At {counted(slowed, 'rebalance')} of {name}, {SPREAD_OUT}. Until it was filled, the "
            "book was short of its weights."
        )
    for found in _dated_notices(run, decisions).values():
        events += found
        notices.append(
            f"At {counted(len(found), 'rebalance')} of {name}, first on "
            f"{period_label(dates[found[0].row])}, {found[0].what}"
        )
    if ledger.ruin is not None:
        events.append(Incident(ledger.ruin, None, "all capital was lost; later returns are zero"))
        notices.append(
            f"The {name} book lost all its capital on {period_label(dates[ledger.ruin])}."
        )
    events.sort(key=lambda event: event.row)

    periods, rows = dates[first:], np.array(list(orders))
    earned = pd.Series(ledger.returns[first:], periods, name=name)
    # Realised volatility is √(periods a year × mean R²), from each rebalance to the next.
    mean_squares = np.add.reduceat(ledger.returns**2, rows) / np.diff(rows, append=len(dates))
    books = np.array([decisions[row].weights for row in orders])
    risk = {
        "predicted": [decisions[row].volatility for row in orders],
        "realised": np.sqrt(mean_squares * panel.periods_per_year),
    }
    resized = np.setdiff1d(np.flatnonzero(np.abs(np.diff(ledger.sizes)) > 0) + 1, rows)
    result = WalkForward(
        returns=earned,
        weights=pd.DataFrame(books, dates[rows], panel.assets),
        resizings=pd.Series(ledger.sizes[resized], dates[resized], name="size"),
        turnover=pd.Series(np.add.reduceat(ledger.turnover, rows), dates[rows], name="turnover"),
        costs=pd.Series(ledger.costs[first:], periods, name="costs"),
        exposure=pd.DataFrame({"gross": ledger.gross[first:], "net": ledger.net[first:]}, periods),
        risk=pd.DataFrame(risk, dates[rows]),
        failures=pd.Series(list(failed.values()), dates[list(failed)], object, "failure"),
        events=pd.DataFrame(
            [(None if at is None else panel.assets[at], what) for _, at, what in events],
            dates[[event.row for event in events]],
            ["asset", "event"],
        ),
        delistings=pd.Series(panel.assets[list(ended)], dates[[*ended.values()]], object, "asset"),
        cash=pd.Series(terms.cash[first:], periods, name="cash"),
        periods_per_year=panel.periods_per_year,
        _run=run,
        _orders=orders,
    )
    notices += corrections(panel, ledger.was_held, name)
    notices += _doubts(run, ledger, result, first)
    return replace(result, notices=tuple(notices))


def _dated_notices(run: Run, decisions: dict[int, Decision]) -> dict[str, list[Incident]]:
    """The stale rows and missing values that the decisions and their costs met, by topic."""
    found: dict[str, list[Incident]] = {}
    rate, dates = run.data.risk_free, run.data.panel.dates
    is_series = isinstance(rate, pd.Series) and not is_from_reader(rate)
    frame = rate.to_frame() if is_series else None  # type: ignore[union-attr]
    rates = Dated(frame, "risk_free") if is_dated(frame) else None
    for row, made in decisions.items():
        with collected_notices() as said:
            if made.order:
                run.terms.charges.check(row, made.weights)
            if rates and dates[row - 1] >= rates.frame.index[0]:
                rates.check_age(dates[row - 1])
        notices = (each for each in (*made.remarks, *said) if isinstance(each, DatedNotice))
        for topic, text in {each.topic: str(each) for each in notices}.items():
            found.setdefault(topic, []).append(Incident(row, None, text))
    return found


def _ends(tape: Tape, left: list[Incident]) -> tuple[dict[int, int], list[int]]:
    """The columns that left the book for good, by the row after their last price, and the rest."""
    ended, resumed = {}, {}
    for row, column, _ in left:
        assert column is not None
        priced = tape.priced[:, column]
        if tape.delisted[column] > row and priced[row + 1 :].any():
            resumed[column] = row
        else:
            ended[column] = min(row + 1 - int(priced[row::-1].argmax()), len(priced) - 1)
    return ended, list(resumed)


def _doubts(run: Run, ledger: Ledger, result: WalkForward, first: int) -> list[str]:
    panel = run.data.panel
    if not len(doubts := among(panel.doubts, ledger.was_held)):
        return []
    other = keep_accounts(run.tape_without_doubts, ledger.terms, first, ledger.orders)
    otherwise = replace(result, returns=pd.Series(other.returns[first:], result.returns.index))
    return both_ways(panel, doubts, str(result.returns.name), _figures(result), _figures(otherwise))


def _figures(result: WalkForward) -> list[str]:
    total = f"a total return of {(1 + result.returns).prod() - 1:+z,.1%}"
    sharpe = result.summary()["sharpe_ratio"] if len(result.returns) > 1 else np.nan
    return [total] if np.isnan(sharpe) else [total, f"a Sharpe ratio of {sharpe:z.2f}"]

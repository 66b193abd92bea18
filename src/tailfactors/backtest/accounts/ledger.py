"""The one state of a book: its holdings, its unfilled order, and the accounts so far.

Holdings and trades are fractions of the current capital, and the rest of it is cash. In a period
with asset returns r, a book that trades from w⁻ to w earns

    R = w·r + (1 − Σw) × cash rate − the costs of trading w − w⁻ and of borrowing the shorts,

and drifts to w ⊙ (1 + r) / (1 + R). At R ≤ −1 it is ruined, and earns nothing more.

A holding with no price for a month is set aside: it leaves the book at its last price and its
delisting return, and its capital is cash. If it trades again, the rest of its move is booked.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tailfactors.arrays import Floats, Integers, Mask
from tailfactors.backtest.accounts.tape import Tape
from tailfactors.backtest.accounts.terms import Terms
from tailfactors.backtest.resizing import Resizing

UNAVAILABLE = "not available, so its weight stayed in cash"
SPREAD_OUT = "the participation limit spread the order over later periods"
_ROUNDING = 1e-12
# Periods that are run at once. A book that is resized sooner has run the rest for nothing.
_LONGEST_STRETCH = 32
# The states to go back to. They reach well past the rows that the screen may restate.
_SAVED_EVERY, _MOST_SAVED = 5, 25


@dataclass(frozen=True)
class Order:
    weights: Floats
    halted: Mask
    """The assets that were known not to be trading. They stay as they are."""
    trades: Floats | None = None
    """Where not NaN, the amount to trade, whatever the holding has become since the decision."""
    resize_to: float | None = None
    """The volatility per period that the book is kept to until the next order."""

    @property
    def is_sized(self) -> Mask:
        return np.ones(len(self.weights), bool) if self.trades is None else np.isnan(self.trades)

    def fitted_to(self, held: Floats) -> tuple[Floats, Floats]:
        """The book that it asks for, and the most that the long and the short side may come to."""
        weights, is_sized = self.weights, self.is_sized
        goal = weights if self.trades is None else np.where(is_sized, weights, held + self.trades)
        goal = np.where(self.halted, held, goal)
        # Neither side of the book may outgrow the order, so the rest fits around what is halted.
        ceiling = np.maximum(_sides(weights), _sides(held[~is_sized]))
        free = is_sized & ~self.halted
        for sign, excess, total in zip(
            (1, -1), _sides(goal) - ceiling, _sides(goal[free]), strict=True
        ):
            if excess > _ROUNDING and total:
                goal[free & (sign * goal > 0)] *= max(1 - excess / total, 0)
        return goal, ceiling


class Incident(NamedTuple):
    """A row of the result's `events`. The column is None if it concerns the whole book."""

    row: int
    column: int | None
    what: str


@dataclass(frozen=True)
class _Unfilled:
    row: int
    weights: Floats
    trades: Floats
    exits: Mask
    """The holdings to sell whole, whatever they are worth by then."""
    room: Floats
    """How much the long side and the short side may still grow."""


class _State(NamedTuple):
    held: Floats
    aside: Floats
    is_spent: Mask
    unfilled: _Unfilled | None
    resizing: Resizing | None
    size: float


class Ledger:
    """Runs orders against a tape. The accounts have one entry a row of the tape."""

    def __init__(self, tape: Tape, terms: Terms, first: int, orders: dict[int, Order]) -> None:
        self.tape, self.terms, self.row = tape, terms, first
        n_periods, n_assets = tape.earned.shape
        self.held: Floats = np.zeros(n_assets)
        self.aside: Floats = np.zeros(n_assets)
        """What was set aside, at its last price."""
        self._is_spent = np.zeros(n_assets, bool)
        """Whether the book has traded since then, and so may have used the capital."""
        self.orders = orders
        """By the row that each is placed just before."""
        self._accounts = np.zeros((5, n_periods))
        self.returns, self.profits, self.interest, self.costs, self.net = self._accounts
        self.turnover, self.gross = np.zeros((2, n_periods))
        self.sizes = np.full(n_periods, np.nan)
        """The share of the book last ordered that resizing leaves."""
        self.was_held = np.zeros((n_periods, n_assets), bool)
        self.events: list[Incident] = []
        self.delistings: list[Incident] = []
        """Each holding that left the book for want of a price, whether or not for good."""
        self.refusals: list[Incident] = []
        self.ruin: int | None = None
        self._unfilled: _Unfilled | None = None
        self._resizing: Resizing | None = None
        self._size = 1.0
        self._saved = {first: self._state()}

    def _state(self) -> _State:
        return _State(
            self.held, self.aside, self._is_spent, self._unfilled, self._resizing, self._size
        )

    def run_to(self, stop: int) -> None:
        while self.row < stop and self.ruin is None:
            self._stretch(stop)

    def run_saving_to(self, stop: int) -> None:
        """The same, for a tape whose last rows may yet be restated."""
        while self.row < stop and self.ruin is None:
            if self.row >= next(reversed(self._saved)) + _SAVED_EVERY:
                self._saved[self.row] = self._state()
            self._stretch(stop)
        for row in [*self._saved][1:-_MOST_SAVED]:
            del self._saved[row]

    def books_to(self, stop: int) -> Floats:
        """Run on, and give the book that was held through each of these periods."""
        first, books = self.row, np.zeros((stop - self.row, len(self.held)))
        while self.row < stop and self.ruin is None:
            start, (amounts, capitals) = self.row, self._stretch(stop)
            books[start - first : self.row - first] = amounts / capitals[:, None]
        self.row = stop
        return books

    def restate_from(self, row: int) -> None:
        """Go back to before a row of the tape that has changed."""
        if row >= self.row:
            return
        while len(self._saved) > 1 and next(reversed(self._saved)) > row:
            self._saved.popitem()
        self.row, state = next(reversed(self._saved.items()))
        self.held, self.aside, self._is_spent, self._unfilled, self._resizing, self._size = state
        for log in (self.events, self.delistings, self.refusals):
            log[:] = [event for event in log if event.row < self.row]
        self.ruin = None

    def _stretch(self, stop: int) -> tuple[Floats, Floats]:
        """Trade, and hold until anything but a price changes. Gives each period's book and capital.

        Amounts are in the capital at the start, until they are booked.
        """
        row, terms, before = self.row, self.terms, self.held
        self._trade()
        held, n_quiet = self.held, self._quiet_periods(stop)
        earned = self.tape.earned[row : row + max(n_quiet, 1)]
        values = np.empty((len(earned) + 1, len(held)))
        values[0] = held
        np.add(earned, 1, out=values[1:])
        # `cumprod` goes down one column at a time, which is slow in a wide table.
        for before_close, at_close in pairwise(values):
            at_close *= before_close
        opening = values[:-1]
        profits, nets, sizes = np.vecdot(opening, earned), opening.sum(axis=1), np.abs(opening)
        costs = terms.charges.borrowing(row, opening)
        if traded := 0.0 if held is before else np.abs(held - before).sum():
            costs[0] += terms.charges.trading(row, before).cost(held)
        if traded > _ROUNDING:
            self._is_spent = self.aside != 0
        is_aside = self.aside != 0
        freed: Floats = np.zeros(2)
        if not n_quiet:
            gain, cost, freed = self._close(values[1])
            profits[0], costs[0] = profits[0] + gain, costs[0] + cost
        capitals = self._book(profits, nets, costs)
        rows, count = slice(row, self.row), self.row - row
        self.turnover[rows], self.turnover[row] = 0, traded
        self.sizes[rows] = self._size
        self.gross[rows] = sizes[:count].sum(axis=1) / capitals[:-1]
        self.was_held[rows] = (sizes[:count] > 0) | is_aside
        if self.ruin is not None:
            self.held = np.zeros_like(held)
        else:
            self.held, self.aside = values[count] / capitals[-1], self.aside / capitals[-1]
            if unfilled := self._unfilled:
                trades, room = unfilled.trades, unfilled.room + freed
                self._unfilled = replace(
                    unfilled, trades=trades / capitals[-1], room=room / capitals[-1]
                )
        return opening[:count], capitals[:-1]

    def _trade(self) -> None:
        if self.row in self.orders:
            self._place(order := self.orders[self.row])
            self._size, volatility = 1.0, order.resize_to
            self._resizing = Resizing.at(volatility, self.terms.lag) if volatility else None
        elif self._resizing and (size := self._resizing.sizes[0]) != self._size:
            book = self._wanted(self._unfilled) if self._unfilled else self.held
            self._place(Order(book * (size / self._size), np.zeros(len(book), bool)))
            self._size = size
        if self._unfilled:
            self._fill(self._unfilled)

    def _quiet_periods(self, stop: int) -> int:
        """How many pass before the next trade, or a close at which a holding leaves or returns."""
        if self._unfilled:
            return 0
        row, tape = self.row, self.tape
        stop = min(stop, row + _LONGEST_STRETCH)
        stop = next((later for later in range(row + 1, stop) if later in self.orders), stop)
        is_held, is_aside = self.held != 0, self.aside != 0
        is_event = (tape.silent[row:stop] & is_held).any(axis=1)
        if is_aside.any():
            is_event |= tape.priced[row:stop, is_aside].any(axis=1)
        is_event[max(tape.delisted[is_held | is_aside].min(initial=stop) - row, 0) :] = True
        return int(is_event.argmax()) if is_event.any() else stop - row

    def _close(self, closing: Floats) -> tuple[float, float, Floats]:
        """Take holdings back and set others aside: the profit, the cost, and the sides freed."""
        profit, cost = 0.0, 0.0
        if self.aside.any():
            profit, sold = self._reopen(closing)
            if sold.any():
                cost = self.terms.charges.trading(self.row + 1, sold).cost(0 * sold)
        gone = np.flatnonzero(self.tape.is_over(self.row) & (closing != 0))
        freed = _sides(closing[gone])
        return profit + (self._set_aside(closing, gone) if len(gone) else 0.0), cost, freed

    def _book(self, profits: Floats, nets: Floats, costs: Floats) -> Floats:
        """Enter these periods, as far as ruin or a new size. Gives the capital around each."""
        first, capital, capitals, entries = self.row, 1.0, [1.0], []
        rates = self.terms.cash[first : first + len(profits)]
        for profit, net, cost, rate in np.array([profits, nets, costs, rates]).T.tolist():
            profit, net, cost = profit / capital, net / capital, cost / capital
            interest = (1 - net) * rate
            result = max(profit + interest - cost, -1)
            booked = profit if result > -1 else result - interest + cost
            entries.append((result, booked, interest, cost, net))
            capitals.append(capital := capital * (1 + result))
            if result == -1:
                self.ruin = first + len(entries) - 1
                break
            if self._resizing:
                self._resizing = self._resizing.after(profit - net * rate)
                if self._resizing.sizes[0] != self._size:
                    break
        self.row += len(entries)
        self._accounts[:, first : self.row] = np.array(entries).T
        return np.array(capitals)

    def _set_aside(self, closing: Floats, gone: Integers) -> float:
        """Take these holdings out of `closing`, and give the profit of their delisting returns."""
        row, profit, self.aside = self.row, 0.0, self.aside.copy()
        self._is_spent = self._is_spent & (self.aside != 0)
        for column in gone.tolist():
            what = "delisted, and became cash"
            if self.tape.delisted[column] > row:
                mark = self.terms.delisting[column]
                self.aside[column], profit = closing[column], profit + closing[column] * mark
                what = f"stopped trading; set aside as cash at {mark:+.1%} on its last price"
            self.delistings.append(Incident(row, column, what))
        closing[gone] = 0
        return profit

    def _reopen(self, closing: Floats) -> tuple[float, Floats]:
        """The profit on what was set aside and has a price again, and the amounts of it sold.

        It goes back into `closing` only if its capital cannot have been used for anything else.
        """
        row, tape = self.row, self.tape
        back = np.where(tape.priced[row] | (tape.delisted == row), self.aside, 0)
        worth = back * (1 + tape.earned[row])
        for column in np.flatnonzero(back).tolist():
            fate = "sold" if self._is_spent[column] else "held again"
            what = f"traded again at {tape.earned[row, column]:+.1%} on its last price; {fate}"
            self.events.append(Incident(row, column, what))
        closing += np.where(self._is_spent, 0, worth)
        self.aside = self.aside - back
        return float(worth.sum() - back @ (1 + self.terms.delisting)), worth * self._is_spent

    def _place(self, order: Order) -> None:
        if last := self._unfilled:
            self._note_waits(last, self._wanted(last) != self.held, "so its order lapsed")
        held, weights = self.held, order.weights
        goal, ceiling = order.fitted_to(held)
        for column in np.flatnonzero(order.halted & (held != 0)).tolist():
            self.events.append(Incident(self.row, column, "halted, so it could not be traded"))
        for column in np.flatnonzero(
            order.halted & (held == 0) & (weights != 0) & order.is_sized
        ).tolist():
            self.refusals.append(Incident(self.row, column, UNAVAILABLE))
        exits = (goal == 0) & (held != 0)
        self._unfilled = _Unfilled(self.row, weights, goal - held, exits, ceiling - _sides(held))

    def _wanted(self, order: _Unfilled) -> Floats:
        wanted = np.where(order.exits, 0, self.held + order.trades)
        # A sale of more than is left must not open a short, nor a cover a long.
        return np.where((wanted * order.weights <= 0) & (order.trades != 0), 0, wanted)

    def _fill(self, order: _Unfilled) -> None:
        """Trade what has a price, as far as its volume allows. Purchases wait for their sales."""
        held, priced, wanted = self.held, self.tape.priced[self.row - 1], self._wanted(order)
        most = self.terms.charges.trading(self.row, held).most
        is_capped = priced & (np.abs(wanted - held) > most + _ROUNDING)
        filled = np.where(priced, wanted, held)
        if is_capped.any():
            filled = np.where(is_capped, np.clip(wanted, held - most, held + most), filled)
            if self.row == order.row:
                self.events.append(Incident(self.row, None, SPREAD_OUT))
        for sign, excess in zip((1, -1), _sides(filled) - _sides(held) - order.room, strict=True):
            if excess > _ROUNDING:
                growth = np.maximum(np.maximum(sign * filled, 0) - np.maximum(sign * held, 0), 0)
                filled = filled - sign * growth * (excess / max(growth.sum(), excess))
        self.held = filled
        self._note_waits(order, filled != held, "so its order was filled late")
        if not (is_capped | (~priced & (wanted != held))).any():
            self._unfilled = None
            return
        room = order.room - (_sides(filled) - _sides(held))
        self._unfilled = replace(order, trades=wanted - filled, room=room)

    def _note_waits(self, order: _Unfilled, assets: Mask, outcome: str) -> None:
        if self.row - order.row > self.terms.holiday:
            columns = np.flatnonzero(assets)
            silent = ~self.tape.priced[order.row - 1 : self.row - 1, columns].any(axis=0)
            for column in columns[silent].tolist():
                self.events.append(Incident(self.row, column, f"had no price, {outcome}"))


def _sides(weights: Floats) -> Floats:
    """The size of the long side, and of the short."""
    gross, net = np.abs(weights).sum(), weights.sum()
    return np.array([(gross + net) / 2, (gross - net) / 2])


def keep_accounts(tape: Tape, terms: Terms, first: int, orders: dict[int, Order]) -> Ledger:
    ledger = Ledger(tape, terms, first, orders)
    ledger.run_to(len(tape.earned))
    return ledger

"""One planted case for each part of the ledger, with its answer worked out by hand."""

import numpy as np
import pandas as pd
import pytest

import tailfactors as tail
from tailfactors.backtest.accounts.ledger import Ledger
from tailfactors.backtest.accounts.tape import RunningTape

GAP = np.nan


def run(book, every=100, cost_bps=0, *, options=None, **returns):
    """Trade into `book` after one period of history. MARKET keeps every date a trading day."""
    table = pd.DataFrame({asset: [0.01, *values] for asset, values in returns.items()})
    table["MARKET"] = 0.001 * (-1) ** np.arange(len(table))
    table.index = pd.bdate_range("2024-01-01", periods=len(table))
    rule = book if callable(book) else lambda past: book
    return tail.walk_forward(table, rule, 1, every, cost_bps, screen=False, **options or {})


def in_turn(*books):
    left = iter(books)
    return lambda past: next(left)


def test_drift():
    result = run({"A": 0.5}, A=[0.2, 0.1])
    assert result.returns.tolist() == pytest.approx([0.1, 0.1 * 0.6 / 1.1])


def test_costs_fall_on_sales_and_purchases_from_the_drifted_book():
    result = run(in_turn({"A": 0.5}, {"B": 0.25}), 1, 100, A=[0.2, 0.01], B=[0.01, 0.0])
    assert result.returns.tolist() == pytest.approx([0.1 - 0.005, -0.01 * (0.6 / 1.095 + 0.25)])


def test_borrowing_is_paid_on_the_short_side_alone():
    result = run({"A": 1.0, "B": -0.4}, options={"borrow_bps": 2520}, A=[0.0], B=[0.0])
    assert result.returns.tolist() == pytest.approx([-0.4 * 0.001])


@pytest.mark.parametrize("weight", [0.25, 3.0, -1.0])
def test_cash_earns_the_rate_and_a_loan_pays_it(weight):
    result = run({"A": weight}, options={"risk_free": 0.252}, A=[0.0])
    assert result.returns.tolist() == pytest.approx([(1 - weight) * 0.001])


def test_a_lag_misses_the_move_that_the_strategy_saw_coming():
    rule = in_turn({"A": 1.0}, {}, {})
    assert run(rule, 1, options={"lag": 1}, A=[0.2, 0.01, 0.03, 0.04]).returns.tolist() == (
        pytest.approx([0.01, 0, 0])
    )


def test_under_a_lag_a_strategy_is_shown_its_pending_order():
    seen = []

    def rule(past, holdings):
        seen.append(holdings.sum())
        return {"A": 0.5}

    result = run(rule, 1, options={"lag": 2}, A=[0.2, 0.1, 0.2, 0.1, 0.1, 0.1])
    assert seen == pytest.approx([0, 0.5, 0.5, 0.5])
    assert result.returns.iloc[0] == pytest.approx(0.1)


def test_a_halted_holding_takes_its_loss_and_the_rest_fits_around_it():
    rule = in_turn({"A": 0.5, "B": 0.5}, {"B": 0.5, "C": 0.5})
    wobble = [0.01, 1 / 1.01 - 1] * 7
    others = {"B": [0.0, *wobble, 0.0, 0.0, 0.1], "C": [0.0, *wobble, 0.0, 0.0, 0.3]}
    result = run(rule, 15, A=[0.0, *[GAP] * 15, -0.4, 0.0], **others)
    # A keeps its half of the capital, so B and C each get a quarter.
    assert result.returns.iloc[15:].tolist() == pytest.approx([0, -0.2, 0.25 * (0.1 + 0.3) / 0.8])
    assert result.events["event"].tolist() == ["halted, so it could not be traded"]


def test_a_late_fill_misses_the_return_that_spans_the_gap():
    result = run({"A": 1.0}, options={"lag": 1}, A=[GAP, 0.2, 0.03])
    assert result.returns.tolist() == pytest.approx([0, 0.03])


def test_a_delisting_is_charged_once_and_then_earns_cash():
    options = {"delisting_returns": -0.4, "risk_free": 0.252}
    result = run({"A": 1.0}, options=options, A=[0.1, *[GAP] * 30])
    assert result.returns.tolist() == pytest.approx([0.1, *[0] * 21, -0.4, *[0.001] * 8])


def test_an_end_in_the_last_month_is_still_charged():
    result = run({"A": 1.0}, options={"delisting_returns": -0.4}, A=[0.1, *[GAP] * 8])
    assert result.returns.tolist() == pytest.approx([0.1, *[0] * 7, -0.4])


@pytest.mark.parametrize("mark", [0, -0.3])
def test_a_long_halt_frees_its_capital_and_its_whole_loss_is_still_booked(mark):
    rule = in_turn({"A": 0.5}, {"MARKET": 1e-9})
    options = {"delisting_returns": mark}
    with pytest.warns(tail.TailFactorsWarning, match="set aside A after a month"):
        result = run(rule, 25, options=options, A=[0.0, *[GAP] * 30, -0.58, 0.5])
    assert (1 + result.returns).prod() == pytest.approx(1 - 0.5 * 0.58)
    assert result.returns.iloc[22] == pytest.approx(0.5 * mark)
    assert result.exposure["gross"].iloc[23:].max() < 1e-8
    assert result.events["event"].iloc[-1] == "traded again at -58.0% on its last price; sold"
    assert result.delistings.empty


def test_ruin_stops_at_the_capital_and_nothing_follows():
    result = run({"A": 5.0}, 1, options={"risk_free": 0.252}, A=[-0.3, 0.1, 0.1])
    assert result.returns.tolist() == [-1, 0, 0]


def test_restating_each_window_never_runs_the_whole_book_again(monkeypatch):
    starts, stretch = [], Ledger._stretch
    monkeypatch.setattr(
        Ledger, "_stretch", lambda self, stop: starts.append(self.row) or stretch(self, stop)
    )
    monkeypatch.setattr(RunningTape, "read_to", lambda _, stop: stop - 15)
    run(lambda past, holdings: {"A": 0.5}, 10, A=np.resize([0.01, -0.01], 400))
    assert 1 < np.bincount(starts).max() <= 4

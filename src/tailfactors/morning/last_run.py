"""Why risk changed since the last run, and what the book earned against that run's VaR.

The last run is a model and a book that the caller gives. Nothing is remembered between runs.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats
from tailfactors.data.book import Book
from tailfactors.data.calendar import period_label
from tailfactors.data.quality.naming import named_returns
from tailfactors.errors import DataError, collected_notices, notify
from tailfactors.factors.model import FactorModel, require_model
from tailfactors.factors.updating import on_shared_fit
from tailfactors.morning.forecasting import Forecasting
from tailfactors.morning.standing import Standing, standing, worth
from tailfactors.risk.doubts import MATERIAL
from tailfactors.risk.exposures import Exposures, exposures
from tailfactors.risk.lines import is_cash, line_sizes
from tailfactors.risk.scenarios import LONGEST_HORIZON

# Books whose sizes differ by more than this were not read in the same units.
_MOST_GROWTH = 100
_MOST_STEPS = 500_000


def since_last_run(
    today: Standing, previous: FactorModel, previous_book: Book | None, forecasting: Forecasting
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The change in each figure, by cause; and the profit beside the VaR that was forecast for it.

    The causes are taken in turn, each with those before it already changed:

    - prices: the last run's quantities at today's prices, on the last run's model;
    - trades: today's book, on that model;
    - volatility: each asset's own volatility is today's, and the correlations are still the old;
    - correlation: today's model. This is the rest, so it has any change in the tails' shape too.
    """
    require_model(previous)
    dates = _panel_after(today.own, previous).index
    has_traded = previous_book is not None
    if previous_book is not None:
        previous_book = _comparable(previous_book, today.own)
    stood = _stood(today, previous, previous_book)
    then = stood.active
    with collected_notices():
        traded = exposures(then.model, today.active.book, **today.own.options)
        is_covered = then.model.assets.isin(today.model.assets).all()
        now = today.active if is_covered else today.mapping(then.book)
    returns = _returns(now, previous, then.model.assets)
    profits = then.profits(returns)
    weights = today.active.amounts.reindex(traded.model.assets, fill_value=0).to_numpy()
    old, new = _volatilities(traded), _volatilities(today.active).reindex(traded.model.assets)
    rescaled = weights * (new / old.where(old > 0)).fillna(1).to_numpy()
    drifted = then.model, then.matrix.T @ _growth(then, profits)
    books = [
        drifted if has_traded else (traded.model, weights),
        (traded.model, weights),
        (traded.model, rescaled),
    ]
    steps = [
        forecasting.of(then),
        *(forecasting.figures(model, book[:, None]).iloc[0] for model, book in books),
        forecasting.of(today.active),
    ]
    causes = ["last run", "prices", "trades", "volatility", "correlation", "this run"]
    rows = [steps[0], *np.diff(steps, axis=0), steps[-1]]
    change = pd.DataFrame(np.array(rows), pd.Index(causes, name="cause"), steps[0].index)
    # Rounding must not show as a trade.
    change = change.mask(change.abs() < 1e-6 * change.abs().max(), 0.0)
    outcome = _outcome(stood, returns, len(dates), forecasting)
    if jumps := _held_jumps(now, previous, then):
        other = _outcome(
            _stood(today, previous, previous_book, as_errors=True),
            _returns(now, previous, then.model.assets, as_errors=True),
            len(dates),
            forecasting,
        )
        notify(*_both_ways(jumps, outcome, other, today.own.capital))
    since = pd.Index([period_label(previous.returns.index[-1])], name="since")
    return change, pd.DataFrame(outcome, since)


def presumed_book(today: Book) -> str:
    """What the last run is taken to have held, if its book is not given."""
    return "today's weights" if today.is_weights else "today's quantities"


def _stood(
    today: Standing, previous: FactorModel, book: Book | None, as_errors: bool = False
) -> Standing:
    """Weights say nothing of quantities: rolled back, one that crashed would have been huge."""
    benchmark = today.benchmark
    if book is None and today.own.book.is_weights:
        book = today.own.book
    else:
        book = _rolled_back(today.own, previous, as_errors) if book is None else book
        if benchmark is not None:
            benchmark = _rolled_back(today.mapping(benchmark), previous, as_errors)
    with collected_notices():
        stood = standing(previous, book, benchmark, today.own.options)
    # Each has had the book's currencies added.
    assert isinstance(stood.model, FactorModel) and isinstance(today.model, FactorModel)
    return stood.on(on_shared_fit(stood.model, today.model))


def _outcome(
    stood: Standing, returns: Floats, periods: int, forecasting: Forecasting
) -> dict[str, float]:
    outcome: dict[str, float] = {"periods": periods}
    books = {"": stood.own} | ({} if stood.benchmark is None else {"active_": stood.active})
    for prefix, held in books.items():
        profit, var = held.profits(returns).sum(), _var_over(periods, held, forecasting)
        outcome |= {
            f"{prefix}profit": profit,
            f"{prefix}var": var,
            f"{prefix}breach": bool(-profit > var),
        }
    return outcome


def _held_jumps(now: Exposures, previous: FactorModel, then: Exposures) -> str:
    """The jumps in doubt since the last run, in what it held, by name."""
    assert isinstance(now.model, FactorModel)
    panel, doubts = now.model.panel, now.model.panel.doubts
    if not len(doubts):
        return ""
    is_held = panel.assets[doubts.columns].isin(then.model.assets[then.held])
    is_new = panel.dates[doubts.rows] > previous.panel.dates[-1]
    return named_returns(panel, doubts.where(is_held & is_new), 3) if any(is_held & is_new) else ""


def _both_ways(
    jumps: str, real: dict[str, float], other: dict[str, float], capital: float
) -> Iterator[str]:
    for prefix in ("", "active_")[: 1 + ("active_profit" in real)]:
        profit, breach = f"{prefix}profit", f"{prefix}breach"
        is_moved = abs(real[profit] - other[profit]) > MATERIAL * real[f"{prefix}var"]
        if is_moved or real[breach] != other[breach]:
            first, second = (
                f"{each[profit] / capital:z.2%} of capital, {'a' if each[breach] else 'no'} breach"
                for each in (real, other)
            )
            yield (
                f"The {profit.replace('_', ' ')} since the last run counts {jumps} as real: it is "
                f"{first}. As an error in the data, it would be {second}."
            )


def _var_over(periods: int, then: Exposures, forecasting: Forecasting) -> float:
    """A model that was saved months ago gets fewer paths, so that the run does not wait on it."""
    if periods > LONGEST_HORIZON:
        return np.nan
    if periods != forecasting.horizon:
        paths = min(forecasting.n_scenarios, _MOST_STEPS // periods)
        forecasting = replace(forecasting, n_scenarios=paths).at(forecasting.level, periods)
    return float(forecasting.of(then)["var"])


def _panel_after(mapped: Exposures, previous: FactorModel, as_errors: bool = False) -> pd.DataFrame:
    """What each asset earned in each period since the last run; `as_errors` corrects the doubts."""
    require_model(mapped.model)
    assert isinstance(mapped.model, FactorModel)
    panel, last = mapped.model.panel, previous.panel.dates[-1]
    if panel.is_dated != previous.panel.is_dated or not panel.dates[-1] > last:
        raise DataError(
            f"the last run's model ends on {period_label(last)}, and this one on "
            f"{period_label(panel.dates[-1])}: give the model as it was before the newer prices"
        )
    if (first := panel.dates.searchsorted(last, "right")) == 0:
        raise DataError(
            f"this model starts after {period_label(last)}, where the last run's ends: give a "
            "later one as the last run's"
        )
    earned, doubts = panel.outcomes[first:], panel.doubts
    if as_errors:
        earned, new = earned.copy(), doubts.rows >= first
        earned[doubts.rows[new] - first, doubts.columns[new]] = doubts.corrected[new]
    return pd.DataFrame(earned, panel.dates[first:], panel.assets)


def _returns(
    mapped: Exposures, previous: FactorModel, assets: pd.Index, as_errors: bool = False
) -> Floats:
    table = _panel_after(mapped, previous, as_errors)
    earned = table.reindex(columns=assets, fill_value=0.0).to_numpy()
    return np.prod(1 + earned, axis=0) - 1 if mapped.model.compounds else earned.sum(axis=0)


def _growth(mapped: Exposures, profits: Floats) -> Floats:
    """By line, its value after these profits over its value before."""
    sizes = line_sizes(mapped)
    return 1 + profits * mapped.model.compounds / np.where(sizes != 0, sizes, np.inf)


def _rolled_back(mapped: Exposures, previous: FactorModel, as_errors: bool) -> Book:
    """The same quantities, at the last run's prices and exchange rates."""
    book = mapped.book
    profits = mapped.profits(_returns(mapped, previous, mapped.model.assets, as_errors))
    growth = _growth(mapped, profits)
    # What became worthless cannot be traced back from its value, and stays as it is.
    shrink, in_cash = 1 / np.where(growth > 0, growth, 1), is_cash(mapped)
    positions = book.positions.copy()
    positions[["value", "dv01"]] *= shrink[~in_cash, None]
    cash = book.cash_by_currency[book.cash_by_currency != 0] * shrink[in_cash]
    capital = book.stated_capital
    if capital and mapped.model.compounds and capital > profits @ shrink:
        capital -= float(profits @ shrink)
    return replace(book, positions=positions, cash_by_currency=cash, stated_capital=capital)


def _comparable(previous_book: Book, today: Exposures) -> Book:
    if not isinstance(previous_book, Book):
        raise DataError(f"previous_book must be a Book, not a {type(previous_book).__name__}")
    book = today.book
    if len({previous_book.base_currency, book.base_currency} - {None}) > 1:
        raise DataError(
            f"the last run's book is in {previous_book.base_currency} and this one in "
            f"{book.base_currency}: read both with one base currency"
        )
    then = worth(previous_book)
    if not today.capital / _MOST_GROWTH < then < today.capital * _MOST_GROWTH:
        raise DataError(
            f"the last run's capital is {then:,.2f} and this one's {today.capital:,.2f}: give both "
            "books in money, or both as weights"
        )
    # With the same rates, the currencies are added to each model once.
    return replace(previous_book, fx=book.fx or previous_book.fx)


def _volatilities(mapped: Exposures) -> pd.Series:
    return pd.Series(np.sqrt(mapped.model.next_period().asset_variances()), mapped.model.assets)

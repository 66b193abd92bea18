"""A book from market values or quantities, and the checks on its capital."""

from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats, Mask
from tailfactors.data.book import Book
from tailfactors.data.holdings.assembly import assembled, with_cash
from tailfactors.data.holdings.denomination import denomination, dv01_currencies
from tailfactors.data.holdings.exchange import of_each_exchange, refuse_mixed_exchanges, to_base
from tailfactors.data.holdings.quotes import Prices, last_date
from tailfactors.data.holdings.repricing import at_last_prices
from tailfactors.data.holdings.rows import ACCRUALS, Held
from tailfactors.data.holdings.scale import value_per_weight
from tailfactors.data.holdings.valuation import as_stated
from tailfactors.data.panel import Panel
from tailfactors.data.rates.converting import as_quoted
from tailfactors.data.rates.currencies import ExchangeRates
from tailfactors.data.rates.currency_codes import major_unit
from tailfactors.data.read.vocabulary import says_percent
from tailfactors.errors import DataError, listing, notify

# Below this share of the gross, the net of longs and shorts says little about the capital.
_LEAST_NET = 0.25


def book_of_money(
    held: Held,
    prices: Prices | None,
    fx: ExchangeRates | None,
    base: str | None,
    capital: float | None,
    value_currency: str | None,
) -> Book:
    is_converted = isinstance(prices, Panel) and bool(prices.base_currency)
    if isinstance(prices, Panel) and is_converted and held.columns.quantity is not None:
        held = _with_currencies_of(prices, held)
        prices = as_quoted(prices, dict(zip(held.assets, held.lines.currencies, strict=True)), fx)
    lines, place = held.lines, held.statement.place
    counted_in = denomination(held, value_currency, base)
    # A value worked out from a quantity is in the currency of the price.
    is_given = np.isfinite(lines.value) | (np.abs(lines.notional) > 0)
    units = np.where(is_given, counted_in.of_values, lines.currencies)
    is_local = (units == lines.currencies) | (not any(lines.currencies))
    stated = as_stated(held, is_local)
    valued = stated if prices is None else at_last_prices(held, stated, prices, is_local)
    _require_values(held, np.isnan(valued.exposure) & np.isnan(lines.dv01), prices is not None)
    product = lines.quantity * valued.price * valued.multiplier
    is_unlabelled = ~held.is_cash & (units == "") & np.isclose(valued.exposure, product, 0.02)
    if not is_converted:
        refuse_mixed_exchanges(compress(held.assets, is_unlabelled))
    if not any(lines.currencies) and not is_converted:
        _report_mixed_exchanges(held, units)
    day = _valuation_date(held.days, valued.priced_on, place)
    base = base or counted_in.base or None
    if base is None:
        _check_unlabelled(held, units)
    of_dv01 = dv01_currencies(held, units.tolist(), counted_in.base, base)
    is_undated = day is None
    if is_undated and fx is not None:
        day = last_date(prices)
    base, rates = to_base([*units.tolist(), *of_dv01], base, fx, day, counted_in.rates)
    if is_undated and day and any(major_unit(unit)[0] != base for unit in rates if unit):
        notify(
            f"{place} has no date, and was converted at the rates of {day:%Y-%m-%d}, where the "
            "prices end; --holdings-as-of gives another"
        )
    factors = np.array([rates[unit] for unit in units.tolist()])
    numbers = {
        "value": valued.exposure * factors,
        "quantity": lines.quantity,
        "price": valued.price,
        "multiplier": valued.multiplier,
        "dv01": lines.dv01 * np.array([rates[unit] for unit in of_dv01]),
    }
    book = assembled(held, numbers, np.nan_to_num(valued.loan) * factors, base)
    book = replace(book, stated_capital=capital, as_of=day, fx=fx)
    if capital is not None or book.positions["value"].hasnans:
        return book
    return _with_known_capital(book, held, (stated.exposure - stated.loan) * factors)


def _report_mixed_exchanges(held: Held, units: np.ndarray) -> None:
    if len(mixed := of_each_exchange(compress(held.assets, ~held.is_cash & (units == "")))) > 1:
        notify(
            f"{held.statement.place}: took the values of {listing(mixed, 3)} to be in one "
            "currency; if they are not, add a column of currencies"
        )


def _check_unlabelled(held: Held, units: np.ndarray) -> None:
    """With no base currency, lines that name none would be added to those that name one."""
    is_blank = (units == "") & ~held.is_cash & (held.lines.value != 0)
    if is_blank.any() and len(named := set(units.tolist()) - {""}) == 1:
        place, code = held.statement.place, named.pop()
        if (units[~held.is_cash] != "").any() and not any(held.lines.marks):
            raise DataError(
                f"{place}: {held.lines.named(is_blank)} has no currency, and others are in "
                f"{code}: add it, or give the --base-currency"
            )
        notify(f"{place}: took every value to be in {code}; --base-currency says otherwise")


def _with_currencies_of(converted: Panel, held: Held) -> Held:
    """A file's own price is a local one, in the currency that the panel was converted from."""
    lines = held.lines
    currencies = [
        own or (converted.currencies.get(asset, "") if price > 0 else "")
        for own, asset, price in zip(lines.currencies, held.assets, lines.price, strict=True)
    ]
    return held._replace(lines=replace(lines, currencies=currencies))


def _with_known_capital(book: Book, held: Held, worth: Floats) -> Book:
    """`worth` is what each line adds to the capital, at the file's own prices."""
    statement, place, net = held.statement, held.statement.place, float(np.nansum(worth))
    is_comparable = held.is_whole and book.base_currency == statement.base_currency
    if is_comparable and statement.net_value and abs(net / statement.net_value - 1) > ACCRUALS:
        notify(
            f"{place} gives a net asset value of {statement.net_value:,.2f}, but its positions "
            f"and cash come to {net:,.2f}"
        )
    if held.is_whole and (unlisted := _unlisted(held, worth)):
        notify(f"{place}: by its weights, {unlisted:,.2f} is not listed, and was read as cash")
        return with_cash(book, unlisted)
    net, gross = book.capital, book.positions["value"].abs().sum()
    # Cash settles it, and so do the stocks behind a future.
    paid_for = np.nansum(np.abs(worth)) if held.is_future.any() else gross
    if net <= (1e-9 * gross if held.is_cash.any() else _LEAST_NET * paid_for):
        raise DataError(
            f"{place}: the amounts are {gross:,.0f} gross but {net:,.0f} net, so the capital is "
            "unknown: give the --capital, or add a line of cash"
        )
    if held.columns.is_doubtful and not any(held.lines.marks):
        notify(f"{place}: the holdings were read as amounts, with a capital of {net:,.2f}")
    return book


def _require_values(held: Held, is_lacking: Mask, has_prices: bool) -> None:
    """A statement may leave a dead stock with no value, but a list of shares must all be valued."""
    is_lacking &= np.abs(held.lines.quantity) > 0
    if is_lacking.any() and held.columns.value is None:
        remedy = "add it to the prices" if has_prices else "give prices"
        raise DataError(
            f"{held.statement.place}: no price for {held.lines.named(is_lacking)}: {remedy}, or "
            "give weights or market values"
        )


def _valuation_date(
    days: list[pd.Timestamp], priced_on: pd.Timestamp | None, place: str
) -> pd.Timestamp | None:
    if len(days) > 1 and priced_on is None:
        notify(
            f"{place}: its date is {days[0]:%Y-%m-%d} or {days[1]:%Y-%m-%d}, and was left unknown; "
            "--holdings-date-order says which"
        )
    return priced_on if priced_on is not None or len(days) != 1 else days[0]


def _unlisted(held: Held, values: Floats) -> float:
    """The capital that the file's weights imply, beyond its lines: as in a fund's largest ten."""
    statement, weights, position = held.statement, held.lines.weight, held.columns.weight
    if position is None or np.isnan(weights[np.abs(values) > 0]).any():
        return 0.0
    if (ratio := value_per_weight(values, weights)) is None:
        return 0.0
    has_signs = "%" in statement.sample(position)[0]
    is_hidden = not statement.table.separator and np.nanmax(np.abs(weights)) <= 1
    is_marked = says_percent(statement.names[position]) and not is_hidden
    whole = 100 if not has_signs and (is_marked or np.nansum(np.abs(weights)) > 5) else 1
    unlisted = ratio * whole - np.nansum(values)
    return float(unlisted) if abs(unlisted) > 0.02 * ratio * whole else 0.0

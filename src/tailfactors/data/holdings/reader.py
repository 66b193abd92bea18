"""From a file of positions to a book."""

from dataclasses import replace
from typing import Unpack

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats
from tailfactors.data.book import Book
from tailfactors.data.holdings.assembly import assembled, with_cash
from tailfactors.data.holdings.exchange import exchange_rates
from tailfactors.data.holdings.money import book_of_money
from tailfactors.data.holdings.options import (
    HoldingsKeywords,
    HoldingsOptions,
    holdings_options,
    with_own_flags,
)
from tailfactors.data.holdings.quotes import Prices, priced_assets
from tailfactors.data.holdings.rows import Held, held_lines
from tailfactors.data.holdings.scale import are_weights, as_fractions
from tailfactors.data.panel import Panel
from tailfactors.data.rates.currencies import Rates
from tailfactors.data.rates.currency_codes import base_code, major_unit
from tailfactors.data.read.limits import within_memory
from tailfactors.data.read.tables.by_ticker import FilePath
from tailfactors.data.read.vocabulary import says_percent
from tailfactors.errors import DataError, OptionError, copied_notices, require_between


def read_book(
    path: FilePath,
    prices: Prices | None = None,
    *,
    fx: Rates | None = None,
    base_currency: str | None = None,
    capital: float | None = None,
    column: str | None = None,
    **options: Unpack[HoldingsKeywords],
) -> Book:
    """Read a file of weights, market values or quantities, as a broker or a fund exports it.

    Args:
        path: CSV or its kin, a workbook or Parquet.
        prices: a Panel, such as a model's `history`, or a price for each asset. It values the
            quantities where the file has no prices or older ones, and gives the tickers its own
            spelling.
        fx: a file of exchange rates, or `read_rates` of one.
        base_currency: the currency to count in.
        capital: by default the values and the cash, or 1 for a file of weights.
        column: the column of sizes.
        **options: `sizes`, `value_currency`, `as_of`, `asset_column`, `names`, `where`, `table`,
            `date_order`, `decimal` and `encoding`. Each is inferred where it is clear.

    Returns:
        The Book. All that was inferred or left out is warned of, and kept in its `notices`.

    Examples:
        >>> lines = {"Symbol": ["S000", "S001"], "Quantity": [100, -20]}
        >>> pd.DataFrame(lines).to_csv("positions.csv", index=False)
        >>> book = tail.read_book("positions.csv", prices={"S000": 50.0, "S001": 25.0})
        >>> book.values.to_dict()
        {'S000': 5000.0, 'S001': -500.0}
    """
    chosen = holdings_options(column, options)
    with copied_notices() as notices, within_memory(path), with_own_flags():
        book, _ = _read(path, prices, fx, base_currency, capital, chosen)
    return replace(book, notices=tuple(dict.fromkeys(notices)), prices=prices)


def read_holdings(
    path: FilePath,
    column: str | None = None,
    *,
    capital: float | None = None,
    prices: Prices | None = None,
    fx: Rates | None = None,
    base_currency: str | None = None,
    **options: Unpack[HoldingsKeywords],
) -> pd.Series:
    """The weights of `read_book`, as fractions of capital by asset. Cash is what they leave.

    Args:
        path: a file of weights, market values or quantities.
        column: the column of sizes.
        capital: what divides amounts of money. It is refused for a file of weights.
        prices, fx, base_currency, **options: as in `read_book`.

    Returns:
        Each asset's weight.

    Examples:
        >>> lines = {"Symbol": ["S000", "S001"], "Market Value": [6000, 2000]}
        >>> pd.DataFrame(lines).to_csv("values.csv", index=False)
        >>> tail.read_holdings("values.csv", capital=10_000).to_dict()
        {'S000': 0.6, 'S001': 0.2}
    """
    chosen = holdings_options(column, options)
    with within_memory(path), with_own_flags():
        book, weighed = _read(path, prices, fx, base_currency, capital, chosen)
    if weighed and capital is not None:
        raise DataError(
            f"{path} holds {weighed}, not amounts: leave out the capital, or give a column of "
            "market values"
        )
    return book.weights


def _read(
    path: FilePath,
    prices: Prices | None,
    fx: Rates | None,
    base: str | None,
    capital: float | None,
    options: HoldingsOptions,
) -> tuple[Book, str]:
    """The book and, if its sizes were shares of the capital, "weights" or "percents"."""
    if capital is not None:
        require_between("capital", capital, 0, np.inf)
    if isinstance(prices, Panel):
        base = base or prices.base_currency
    base, known = base and base_code(base), priced_assets(prices)
    held = held_lines(path, options, known, base, capital)
    statement, columns, lines, rates = held.statement, held.columns, held.lines, exchange_rates(fx)
    position, sizes = columns.weight, lines.weight
    if columns.value is not None:
        name = statement.names[columns.value]
        is_weight = (
            columns.is_doubtful and not any(lines.marks) and are_weights(lines.value, name, capital)
        )
        position, sizes = columns.value if is_weight else None, lines.value
    elif columns.quantity is not None and columns.price is not None:
        position = None
    if position is None:
        return book_of_money(held, prices, rates, base, capital, options.value_currency), ""
    if options.value_currency is not None:
        raise OptionError(f"{path} holds weights: leave out --holdings-value-currency")
    weights = as_fractions(sizes, statement, position, options.sizes)
    is_percent = says_percent(statement.names[position] + statement.sample(position)[0])
    book = _book_of_weights(held, weights, base, capital or 1.0)
    return replace(book, fx=rates, is_weights=True), "percents" if is_percent else "weights"


def _book_of_weights(held: Held, weights: Floats, base: str | None, capital: float) -> Book:
    codes = {major_unit(code)[0] for code in set(held.lines.currencies) if code}
    base, values = base or (codes.pop() if len(codes) == 1 else None), weights * capital
    numbers = {"value": values, "price": held.lines.price, "dv01": np.full(len(values), np.nan)}
    book = assembled(held, numbers, np.zeros(len(values)), base)
    return replace(with_cash(book, capital - float(np.nansum(values))), stated_capital=capital)

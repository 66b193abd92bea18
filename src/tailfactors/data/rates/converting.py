"""Prices in many currencies, as a holder who counts in one sees them."""

from collections.abc import Hashable, Mapping
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats, Mask
from tailfactors.data.frames import Table
from tailfactors.data.intake import as_panel, marked
from tailfactors.data.merging.joining import eve
from tailfactors.data.options import ReadOptions
from tailfactors.data.panel import Panel, Price
from tailfactors.data.rates.bonds import on_curve
from tailfactors.data.rates.currencies import ExchangeRates, Rates, read_rates
from tailfactors.data.rates.currency_codes import base_code, major_unit
from tailfactors.data.rates.curve import Curve
from tailfactors.data.read.tables.by_ticker import FilePath, chosen_column, open_by_ticker
from tailfactors.data.runs import STALE_RUN
from tailfactors.errors import DataError, OptionError, listing

Currencies: TypeAlias = str | pd.Series | Mapping[Any, str]


def in_currency(prices: Table, currencies: Currencies, fx: Rates, base_currency: str) -> Panel:
    """The Panel of the same prices in a base currency, unhedged: 1 + R = (1 + r)·(1 + x).

    Args:
        prices: a Panel, or dated returns, each in its own currency.
        currencies: every asset's currency, by asset; or one for them all. Pence are "GBp".
        fx: a file of rates, or `read_rates` of one. A price takes the last rate by its date.
        base_currency: the code of the currency to count in.

    Returns:
        A Panel for `fit`, `optimize` or `walk_forward`. A model remembers the conversion, adds no
        currency risk to these assets again, and takes updates only if they are converted too.

    Examples:
        >>> days = pd.bdate_range("2014-12-01", "2019-12-31")
        >>> fx = tail.read_rates(pd.DataFrame({"EURUSD": np.linspace(1.2, 1.1, len(days))}, days))
        >>> tail.in_currency(tail.read_panel("prices.csv"), "EUR", fx, "USD").base_currency
        'USD'
    """
    panel, rates, base = as_panel(prices), read_rates(fx), base_code(base_currency)
    if panel.base_currency:
        raise DataError(
            f"these prices are in {panel.base_currency} already: convert the local ones"
        )
    if not panel.is_dated or panel.kind == "difference":
        raise DataError("only prices or returns with dates can be converted to another currency")
    named = _of_each(panel, currencies)
    panel = panel.of(np.ones(len(named), bool))
    converted = _exchanged(panel, named, rates, base, 1).changed(
        base_currency=base, currencies=named
    )
    if panel.curve:
        end = panel.dates[-1] if len(panel.dates) else pd.Timestamp.max
        curve = _curve_in(panel.curve, named, rates, base, end)
        converted = (
            on_curve(converted, curve) if len(panel.dates) else converted.changed(curve=curve)
        )
    return marked(converted)


def as_quoted(panel: Panel, currencies: Mapping[Hashable, str], fx: ExchangeRates | None) -> Panel:
    """A converted panel, with the assets that are held in these currencies put back in them.

    A book converts its own lines, and would otherwise convert their prices a second time.
    """
    named = {
        asset: code
        for asset, code in currencies.items()
        if code and asset in panel.currencies and code != panel.base_currency
    }
    if not named:
        return panel
    if fx is None:
        raise DataError(
            f"the prices were converted to {panel.base_currency}, and {listing(named, 3)} is held "
            "in another currency: give the exchange rates (--fx)"
        )
    return _exchanged(panel, named, fx, str(panel.base_currency), -1)


def _exchanged(
    panel: Panel, named: dict[Hashable, str], rates: ExchangeRates, base: str, power: int
) -> Panel:
    """With these assets' prices times their currencies' rates, to a power of ±1."""
    values = np.array(panel.returns.to_numpy(), float, order="F")
    for currency in dict.fromkeys(named.values()) if len(values) else ():
        if major_unit(currency)[0] != base:
            chosen = np.array([named.get(asset) == currency for asset in panel.assets.tolist()])
            local, growth = (
                values[:, chosen],
                _growth(panel, chosen, rates, currency, base) ** power,
            )
            is_log = panel.kind == "log"
            values[:, chosen] = local + np.log(growth) if is_log else (1 + local) * growth - 1

    @cache
    def worth(currency: str | None, day: pd.Timestamp) -> float:
        return rates.rate(currency, base, day) ** power if currency else 1.0

    def exchanged(quotes: Mapping[Hashable, Price]) -> dict[Hashable, Price]:
        return {a: Price(day, at * worth(named.get(a), day)) for a, (day, at) in quotes.items()}

    return panel.changed(
        returns=pd.DataFrame(values, panel.returns.index, panel.assets, copy=False),
        first_prices=exchanged(panel.first_prices),
        last_prices=exchanged(panel.last_prices),
    )


def converted_like(panel: Panel, history: Panel, fx: Rates) -> Panel:
    """Local prices, converted as the history's were. Assets that it lacks stay as they are."""
    base = str(history.base_currency)
    named = {asset: history.currencies.get(asset, base) for asset in panel.assets.tolist()}
    if panel.curve and history.curve:
        # The bonds may go by other names.
        codes = [
            history.currencies[bond] for bond in history.curve.yields if bond in history.foreign
        ]
        named |= dict.fromkeys(panel.curve.yields, codes[0] if codes else base)
    return in_currency(panel, named, fx, base)


def read_currencies(path: FilePath) -> pd.Series:
    """Each ticker's currency, from a file with a column of them."""
    table, assets, others = open_by_ticker(path, ReadOptions())
    position = chosen_column(table, None, others, ("currency", "ccy", "curr", "crncy"))
    currencies = pd.Series(table.text(position), assets, name="currency")
    if len(twice := currencies.index[currencies.groupby(level=0).transform("nunique") > 1]):
        raise DataError(f"{path} gives {listing(twice.unique())} two currencies: keep one")
    return currencies[~currencies.index.duplicated()]


def _of_each(panel: Panel, currencies: Currencies) -> dict[Hashable, str]:
    assets = panel.assets.tolist()
    if isinstance(currencies, str):
        currencies = dict.fromkeys(assets, currencies)
    if not isinstance(currencies, pd.Series | Mapping):
        raise OptionError('give the currencies by asset, as {"SAP": "EUR"}, or one for them all')
    given = {
        str(asset): code.strip() for asset, code in currencies.items() if isinstance(code, str)
    }
    if lacking := [asset for asset in assets if not given.get(str(asset))]:
        raise DataError(f"no currency is given for {listing(lacking)}: name one for every asset")
    return {asset: given[str(asset)] for asset in assets}


def _growth(panel: Panel, chosen: Mask, rates: ExchangeRates, currency: str, base: str) -> Floats:
    """The currency's, for each return: since the asset's last price, however long ago."""
    days = panel.dates.insert(0, eve(panel))
    levels = rates.levels(currency, base, days)
    # A price that the vendor carries on must not seem to trade because its currency does.
    is_idle, stale = panel.missing.copy(), panel.stale
    is_idle[stale._replace(starts=stale.starts + STALE_RUN).cells()] = True
    is_priced = ~is_idle[:, chosen]
    rows = np.where(is_priced, np.arange(1, len(days))[:, None], 0)
    since = np.vstack([np.zeros_like(rows[0]), np.maximum.accumulate(rows)[:-1]])
    before, opened = levels[since], days[is_priced.argmax(axis=0)].tolist()
    for column, asset in enumerate(panel.assets[chosen].tolist()):
        opened[column] = panel.first_prices.get(asset, (opened[column],))[0]
    before = np.where(since > 0, before, rates.levels(currency, base, pd.DatetimeIndex(opened)))
    if len(unknown := np.argwhere(is_priced & np.isnan(before * levels[1:, None]))):
        row, column = unknown[0]
        day = days[row + 1] if np.isnan(levels[row + 1]) else opened[column]
        raise rates.lacking(currency, base, day)
    return np.where(is_priced, levels[1:, None] / before, np.nan)


def _curve_in(
    curve: Curve, named: dict[Hashable, str], rates: ExchangeRates, base: str, end: pd.Timestamp
) -> Curve:
    currency, *others = {named[bond] for bond in curve.yields if bond in named}
    if others:
        raise DataError(f"the bonds are on one curve, so they share a currency: not {others[0]}")
    worth = rates.levels(currency, base, curve.yields.index)
    rates.rate(currency, base, min(curve.yields.index[-1], end))
    known = ~np.isnan(worth)
    return Curve(curve.yields[known], pd.Series(worth, curve.yields.index)[known])


def require_same_currency(history: Panel, new: Panel, what: str) -> None:
    """Refuse local prices beside converted ones, or the other way about."""
    ours, theirs = history.foreign, new.foreign
    shared = history.assets.intersection(new.assets).tolist()
    same_base = history.base_currency == new.base_currency
    if unlike := [
        a for a in shared if ours.get(a) != theirs.get(a) or (a in ours and not same_base)
    ]:
        remedy = (
            f"were converted to {history.base_currency}: convert {what} from the same currencies, "
            "with in_currency (--fx)"
            if ours
            else f"are in their own currencies: give {what} as they are, unconverted"
        )
        raise DataError(f"the model's prices of {listing(unlike, 3)} {remedy}")

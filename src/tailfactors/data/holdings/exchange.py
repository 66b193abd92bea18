"""Bring amounts in several currencies to one."""

from collections.abc import Hashable, Iterable, Mapping

import pandas as pd

from tailfactors.data.holdings.currency_marks import exchange_currency
from tailfactors.data.rates.currencies import ExchangeRates, Rates, read_rates
from tailfactors.data.rates.currency_codes import base_code, major_unit
from tailfactors.errors import DataError, OptionError, listing, notify


def exchange_rates(fx: Rates | None) -> ExchangeRates | None:
    return None if fx is None else read_rates(fx)


def to_base(
    currencies: Iterable[str],
    base: str | None,
    fx: ExchangeRates | None,
    on: pd.Timestamp | None,
    own_rates: Mapping[str, float] | None = None,
) -> tuple[str | None, dict[str, float]]:
    """The base currency, and its units for one of each currency. "" is a currency not stated.

    `own_rates` are a statement's, into any one currency. They serve where there is no `fx`.
    """
    units = {currency: major_unit(currency) for currency in dict.fromkeys(currencies) if currency}
    named = list(dict.fromkeys(code for code, _ in units.values()))
    if base is not None:
        base = base_code(base)
    elif len(named) == 1:
        base = named[0]
    if fx is None and set(named) - {base}:
        own = {
            major_unit(code)[0]: rate / major_unit(code)[1]
            for code, rate in (own_rates or {}).items()
        }
        if base and own.keys() >= {base, *named}:
            notify(f"converted {listing(sorted({*named} - {base}))} to {base} at the file's rates")
            return base, {"": 1.0} | {
                currency: unit * own[code] / own[base] for currency, (code, unit) in units.items()
            }
        raise DataError(
            f"the positions are in {listing(named)}, which cannot be added up"
            f"{f' in {base}' if base else ''} without exchange rates: give --fx RATES.csv"
            f"{'' if base else ' and --base-currency'}"
        )
    if base is None and named:
        raise OptionError(f"the positions are in {listing(named)}: choose a --base-currency")
    return base, {"": 1.0} | {
        currency: fx.rate(currency, base, on) if fx and base and code != base else unit
        for currency, (code, unit) in units.items()
    }


def of_each_exchange(assets: Iterable[Hashable]) -> list[Hashable]:
    """One asset for each currency that the tickers' suffixes show."""
    return [*{exchange_currency(str(asset)) or "USD": asset for asset in assets}.values()]


def refuse_mixed_exchanges(assets: Iterable[Hashable]) -> None:
    """Prices with no stated currency are added only if the tickers do not show several."""
    if len(mixed := of_each_exchange(assets)) > 1:
        raise DataError(
            f"{listing(mixed, 3)} seem to be priced in different currencies: state "
            "each position's currency, and give exchange rates"
        )

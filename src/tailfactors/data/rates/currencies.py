"""Exchange rates: what one unit of a currency is worth in another, on any date."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats
from tailfactors.data.calendar import local_dates, period_label
from tailfactors.data.options import ReadOptions
from tailfactors.data.rates.currency_codes import CODE, major_unit
from tailfactors.data.read.file_quotes import read_files
from tailfactors.errors import DataError, collected_notices, listing, notify

_PAIR = re.compile(r"(?:C:)?([A-Z]{3})[ /._-]?([A-Z]{3})(?:=X|=R?| CURNCY|\.FOREX)?")
_PER_DOLLAR = re.compile(r"([A-Z]{3})=X")
# Each has always cost far less than a euro, so a rate below 1 is the other way up.
_SMALL_UNITS = ("JPY", "KRW", "INR", "HUF", "IDR", "SEK", "NOK", "HKD", "CNY", "MXN", "CZK")
# No market closes for longer.
_LONGEST_CLOSURE = np.timedelta64(7, "D")

Pair = tuple[str, str]


@dataclass(frozen=True, eq=False, repr=False)
class ExchangeRates:
    """Dated quotes of currency pairs, from which any cross rate follows. See `read_rates`."""

    quotes: pd.DataFrame
    """Ascending dates × pairs. "EURUSD" is dollars for one euro."""
    source: str = "the exchange rates"

    @cached_property
    def _pairs(self) -> list[Pair]:
        return [(name[:3], name[3:]) for name in self.quotes.columns]

    @property
    def currencies(self) -> list[str]:
        return sorted({currency for pair in self._pairs for currency in pair})

    def __repr__(self) -> str:
        first, last = (period_label(self.quotes.index[end]) for end in (0, -1))
        return f"ExchangeRates: {listing(self.currencies)}, from {first} to {last}"

    def rate(self, currency: str, base: str, on: Any = None) -> float:
        """Units of `base` for one of `currency`, as last quoted by `on` (by default, the end)."""
        day = self.quotes.index[-1] if on is None else pd.Timestamp(on).tz_localize(None)
        (level,) = self.levels(currency, base, pd.DatetimeIndex([day]))
        if np.isnan(level):
            raise self.lacking(currency, base, day)
        return float(level)

    def levels(self, currency: str, base: str, dates: pd.Index) -> Floats:
        """The rate on each date; NaN before the first quote, and where the last one is stale."""
        (currency, unit), (base, base_unit) = major_unit(currency), major_unit(base)
        days = local_dates(dates).to_numpy()
        levels = np.full(len(days), unit / base_unit)
        for column, power in self._route(currency, base):
            quoted, values = self._quoted(column)
            rows = quoted.searchsorted(days, "right") - 1
            is_fresh = (rows >= 0) & (days - quoted[rows] <= self._shelf_life)
            levels *= np.where(is_fresh, values[rows] ** power, np.nan)
        return levels

    def lacking(self, currency: str, base: str, day: pd.Timestamp) -> DataError:
        """The error for a date on which `levels` has no rate."""
        spans = []
        for column, _ in self._route(major_unit(currency)[0], major_unit(base)[0]):
            quoted = pd.DatetimeIndex(self._quoted(column)[0])
            before, pair = quoted[quoted <= day], self.quotes.columns[column]
            if before.empty:
                spans.append(f"{pair} starts on {period_label(quoted[0])}")
            elif day - before[-1] > self._shelf_life:
                spans.append(f"{pair} was last quoted on {period_label(before[-1])}")
        return DataError(
            f"{self.source}: no rate for {currency} in {base} on {period_label(day)}, as "
            f"{' and '.join(spans)}: give rates that cover the date, or check the currency"
        )

    def returns(
        self, base: str, currencies: Iterable[str] | None = None, dates: pd.Index | None = None
    ) -> pd.DataFrame:
        """What holding each currency earned in `base` from each date to the next, with no interest.

        The first date has no row. A period with no fresh rate is NaN, and the next one spans it.
        """
        dates = self.quotes.index if dates is None else dates
        if currencies is None:
            currencies = [code for code in self.currencies if code != major_unit(base)[0]]
        levels = pd.DataFrame({code: self.levels(code, base, dates) for code in currencies}, dates)
        is_repeated = np.diff(self.quotes.index.searchsorted(local_dates(dates), "right")) == 0
        levels.loc[np.r_[False, is_repeated]] = np.nan
        return (levels / levels.ffill().shift() - 1).iloc[1:]

    def _quoted(self, column: int) -> tuple[Any, Floats]:
        values = self.quotes.to_numpy()[:, column]
        is_quoted = ~np.isnan(values)
        return self.quotes.index.to_numpy()[is_quoted], values[is_quoted]

    @cached_property
    def _shelf_life(self) -> np.timedelta64:
        """A week, or in a file of months a little over one."""
        steps = np.sort(np.diff(self.quotes.index.to_numpy()))
        usual = steps[len(steps) // 2] * 1.2 if len(steps) > 2 else _LONGEST_CLOSURE
        return max(_LONGEST_CLOSURE, usual)

    def _route(self, currency: str, base: str) -> list[tuple[int, int]]:
        """The fewest columns, each with a power of ±1, whose product is the rate."""
        routes: dict[str, list[tuple[int, int]]] = {currency: []}
        reached = [currency]
        for here in reached:
            if here == base:
                return routes[here]
            for column, (first, second) in enumerate(self._pairs):
                there = second if first == here else first
                if here in (first, second) and there not in routes:
                    routes[there] = [*routes[here], (column, 1 if first == here else -1)]
                    reached.append(there)
        raise DataError(
            f"{self.source}: nothing links {currency} to {base}, among "
            f"{listing(self.currencies, 12)}: add a column named {currency}{base}"
        )


Rates: TypeAlias = ExchangeRates | pd.DataFrame | str | Path


def read_rates(source: Rates) -> ExchangeRates:
    """Read exchange rates from a file or a folder, or from a table of dates × rates.

    Args:
        source: the European Central Bank's history as it comes, whose columns are units for one
            euro; or columns named as pairs: EURUSD, EUR/USD and EURUSD=X are dollars for one euro.

    Returns:
        The rates. Their `rate(currency, base, on)` is the units of `base` for one of `currency`.

    Examples:
        >>> quotes = pd.DataFrame({"EURUSD": 1.25}, pd.bdate_range("2024-06-24", "2024-06-28"))
        >>> tail.read_rates(quotes).rate("USD", "EUR", on="2024-06-28")
        0.8
    """
    if isinstance(source, ExchangeRates):
        return source
    if isinstance(source, pd.DataFrame):
        place, table = "the exchange rates", source
        if not isinstance(table.index, pd.DatetimeIndex) or table.index.has_duplicates:
            raise DataError("exchange rates need an index of dates, each given once")
        if words := [name for name, kind in table.dtypes.items() if kind.kind not in "fiu"]:
            raise DataError(
                f"the exchange rates for {listing(words)} are not numbers: convert them"
            )
        table = table.set_axis(local_dates(table.index)).astype(float)
    else:
        with collected_notices() as notices:
            files = read_files(source, ReadOptions()).quotes
        notify(*notices)
        place, table = str(source), pd.concat([one.frame() for one in files], axis=1, sort=True)
    table = table.dropna(axis=1, how="all").dropna(how="all").sort_index()
    if table.empty:
        raise DataError(f"{place} holds no exchange rates: export it again")
    if (is_bad := (table <= 0) | np.isinf(table)).any(axis=None):
        row, column = np.argwhere(is_bad.to_numpy())[0]
        raise DataError(
            f"{place}: {table.columns[column]} is {table.iat[row, column]} on "
            f"{period_label(table.index[row])}, which is no exchange rate: correct or blank it"
        )
    pairs = pd.Index(_pair_names(table, place))
    if pairs.has_duplicates:
        raise DataError(f"{place} quotes {listing(pairs[pairs.duplicated()])} twice: keep one")
    return ExchangeRates(pd.DataFrame(table.to_numpy(), table.index, pairs), place)


def _pair_names(table: pd.DataFrame, place: str) -> list[str]:
    names = [str(name).strip().upper() for name in table.columns]
    if all(CODE.fullmatch(name) for name in names):
        _require_per_euro(table.set_axis(names, axis=1), place)
        return ["EUR" + name for name in names]
    pairs = [_pair(name) for name in names]
    if unread := [name for name, pair in zip(table.columns, pairs, strict=True) if not pair]:
        raise DataError(
            f"{place}: cannot tell the two currencies of {listing(unread)}: name each column as a "
            "pair, such as EURUSD for dollars a euro"
        )
    return pairs


def _pair(name: str) -> str:
    if match := _PAIR.fullmatch(name):
        return match[1] + match[2]
    return "USD" + match[1] if (match := _PER_DOLLAR.fullmatch(name)) else ""


def _require_per_euro(table: pd.DataFrame, place: str) -> None:
    """Bare codes do not say what they are quoted against, so they must look like the ECB's."""
    usual = table.median()
    is_inverted = any(usual.get(code, 2) < 1 for code in _SMALL_UNITS) or usual.get("GBP", 0) > 1
    if "EUR" in usual or is_inverted or not 0.8 < usual.get("USD", 0) < 1.7 or usual["USD"] == 1:
        raise DataError(
            f"{place}: cannot tell what {listing(table.columns, 4)} are quoted against: name each "
            "column as a pair, such as USDJPY for yen a dollar"
        )
    if "GBP" not in usual:
        notify(f"Read {place} as units for one euro; columns named as pairs say otherwise.")

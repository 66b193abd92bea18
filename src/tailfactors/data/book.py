"""Positions and cash, in money."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any, TypeAlias, TypedDict, Unpack

import numpy as np
import pandas as pd

from tailfactors.data.holdings.currency_marks import exchange_currency
from tailfactors.data.holdings.exchange import exchange_rates, refuse_mixed_exchanges, to_base
from tailfactors.data.holdings.quotes import Prices, last_quotes
from tailfactors.data.panel import Panel
from tailfactors.data.rates.converting import as_quoted
from tailfactors.data.rates.currencies import ExchangeRates, Rates
from tailfactors.data.rates.currency_codes import CODE, major_unit
from tailfactors.errors import DataError, OptionError, counted, listing, require_between

COLUMNS = ("asset", "value", "quantity", "price", "multiplier", "currency", "dv01")
Keyed: TypeAlias = pd.Series | Mapping[Any, Any]


class WeightKeywords(TypedDict, total=False):
    """What may be said about a book besides its sizes. See `Book.from_values`."""

    currencies: Keyed | None
    tags: pd.DataFrame | Mapping[str, Keyed] | None
    futures: Collection[Hashable]
    base_currency: str | None
    fx: Rates | None
    as_of: str | date | None


class BookKeywords(WeightKeywords, total=False):
    cash: float | Keyed
    capital: float | None


@dataclass(frozen=True, eq=False, repr=False)
class Book:
    """What is held, valued in one currency. `read_book` and the `from_` methods make one.

    >>> book = tail.Book.from_values({"AAA": 600.0, "BBB": -100.0}, cash=500.0)
    >>> book.capital, book.weights.to_dict()
    (1000.0, {'AAA': 0.6, 'BBB': -0.1})
    """

    positions: pd.DataFrame
    """A row for each line but cash: `COLUMNS`, NaN where not known, and then the tags.

    `value` and `dv01` are in the base currency, and `price` is in the line's `currency`.
    """
    _: KW_ONLY
    cash_by_currency: pd.Series = field(default_factory=lambda: pd.Series(dtype=float))
    """In the base currency. A future is its underlying bought with a loan, which counts here."""
    stated_capital: float | None = None
    base_currency: str | None = None
    """None where nothing names a currency. Its cash is then under the label ""."""
    as_of: pd.Timestamp | None = None
    notices: tuple[str, ...] = ()
    fx: ExchangeRates | None = None
    """The rates that it was valued with."""
    prices: Prices | None = None
    """The prices that it was valued with, which may cover assets that it has yet to buy."""
    unstated: frozenset[Hashable] = frozenset()
    """The assets for which its file named no currency."""
    is_weights: bool = False
    """Whether it was given as shares of the capital, which say nothing of quantities."""

    def __post_init__(self) -> None:
        if self.stated_capital is not None:
            require_between("capital", self.stated_capital, 0, np.inf)
        if tuple(self.positions.columns[: len(COLUMNS)]) != COLUMNS:
            raise DataError(
                f"the positions must start with the columns {listing(COLUMNS)}: "
                "Book.from_values makes them"
            )

    @cached_property
    def values(self) -> pd.Series:
        """Market value by asset, in the base currency. Shorts are negative."""
        lines = self.positions
        if len(unvalued := lines["asset"][lines["value"].isna()].unique()):
            raise DataError(
                f"{listing(unvalued)} has a DV01 but no market value: give the yields that "
                "turn one into the other"
            )
        return lines.groupby("asset", sort=False)["value"].sum()

    @property
    def cash(self) -> float:
        return float(self.cash_by_currency.sum())

    @property
    def capital(self) -> float:
        """The stated capital, or else the values and the cash."""
        return float(self.stated_capital or self.values.sum() + self.cash)

    @property
    def weights(self) -> pd.Series:
        """The values as fractions of the capital."""
        if (capital := self.capital) <= 1e-9 * self.values.abs().sum():
            raise DataError(
                f"the positions and cash come to {capital:,.2f}, so the capital is unknown: "
                "state it"
            )
        return (self.values / capital).rename("weight")

    @property
    def tags(self) -> tuple[str, ...]:
        """The names of the other columns of `positions`, such as a desk or a sector."""
        return tuple(self.positions.columns[len(COLUMNS) :])

    def __repr__(self) -> str:
        unit = f" {self.base_currency}" if self.base_currency else ""
        day = "" if self.as_of is None else f", as of {self.as_of:%Y-%m-%d}"
        return (
            f"Book: {counted(len(self.positions), 'position')} worth "
            f"{self.positions['value'].sum():,.2f}{unit} and {self.cash:,.2f} in cash{day}"
        )

    def trade(self, values: Keyed, currencies: Keyed | None = None) -> "Book":
        """The book after buying these amounts, in the base currency, for cash in that currency.

        Each trade is a new line. It has the price, the currency and the tags that all the asset's
        lines share, so a trade in an asset that is on two desks is on neither.

        An asset that is not held takes its currency from its name, as in "SAP.DE:EUR", or else
        as in `currencies_of`. A pair such as "EUR/USD" adds no line: it buys euros for dollars.
        """
        amounts = _numbers(values, "the trades")
        pairs = {name: pair for name in amounts.index if (pair := self._pair(name))}
        flows = []
        for name, (bought, sold) in pairs.items():
            flows += [(bought, amounts[name]), (sold, -amounts[name])]
        amounts = amounts.drop([*pairs])
        stated = dict(map(self._with_currency, amounts.index))
        if len(stated) < len(amounts):
            raise DataError("the trades name an asset twice: keep one row for each")
        amounts.index = pd.Index([*stated], tupleize_cols=False)
        known = self.positions[self.positions["asset"].isin(amounts.index)].groupby("asset")
        lines = known.first().where(known.nunique(dropna=False) == 1).reindex(amounts.index)
        valued = self.positions.dropna(subset="value")
        sums = valued.groupby("asset", sort=False)[["value", "quantity", "dv01"]].sum(min_count=1)
        for size in ("quantity", "dv01"):
            per_unit = sums[size] / sums["value"].replace(0, np.nan)
            lines[size] = amounts * per_unit.reindex(amounts.index)
        lines["value"] = amounts
        if self.base_currency:
            remedy = "name it as {}:{}, for instance"
            codes = self.currencies_of(stated, remedy, currencies)
            for asset, code in codes.items():
                if stated[asset] and major_unit(stated[asset])[0] != major_unit(code)[0]:
                    raise DataError(f"{asset} is held in {code}: leave out :{stated[asset]}")
            lines["currency"] = pd.Series(codes, dtype=object)
        lines = lines.rename_axis("asset").reset_index().astype(self.positions.dtypes.iloc[1:])
        # What is held only by its DV01 is like a future: bought with a loan in its own currency.
        is_lent = lines["asset"].isin(known["dv01"].count().loc[lambda count: count > 0].index)
        is_lent &= ~lines["asset"].isin(valued["asset"])
        paid_in = lines["currency"].where(is_lent).fillna("")
        flows += zip(paid_in, -lines["value"], strict=True)
        cash = pd.Series([flow for _, flow in flows], [code for code, _ in flows], float)
        paid = by_currency(cash, self.base_currency)
        return replace(
            self,
            positions=pd.concat([self.positions, lines], ignore_index=True),
            cash_by_currency=self.cash_by_currency.add(paid, fill_value=0),
        )

    def currencies_of(
        self, stated: Mapping[Any, str], remedy: str, known: Keyed | None = None
    ) -> dict[Hashable, str]:
        """Each asset's currency: as held, or else as `stated`, `known` or in converted prices.

        Failing those it is the base currency, but only in a book with no foreign position. In any
        other it is an error, whose `remedy` has places for an asset and a currency.
        """
        base, pairs = self.base_currency or "", self.positions[["asset", "currency"]].dropna()
        pairs = pairs.drop_duplicates()
        found: dict[Hashable, str] = {
            **(self.prices.currencies if isinstance(self.prices, Panel) else {}),
            **pd.Series(known, dtype=object).dropna().to_dict(),
            **{asset: code for asset, code in stated.items() if code},
            **dict(pairs.drop_duplicates("asset", keep=False).to_numpy()),
        }
        foreign = sorted({major_unit(code)[0] for code in set(pairs["currency"])} - {base})
        if foreign and (unknown := [asset for asset in stated if asset not in found]):
            example = remedy.format(unknown[0], exchange_currency(str(unknown[0])) or base)
            raise DataError(
                f"nothing says which currency {listing(unknown)} is in, and the book has "
                f"foreign positions: {example}"
            )
        return {asset: found.get(asset, base) for asset in stated}

    def _with_currency(self, name: Hashable) -> tuple[Hashable, str]:
        """From "SAP.DE:EUR", the asset and its currency. A ticker may have a colon of its own."""
        asset, _, code = str(name).rpartition(":")
        is_stated = asset and self._has_rates(code) and name not in self.positions["asset"].array
        return (asset, code) if is_stated else (name, "")

    def _pair(self, name: Hashable) -> list[str] | None:
        codes = str(name).split("/")
        is_pair = len(codes) == 2 and all(map(self._has_rates, codes))
        return codes if is_pair and name not in self.positions["asset"].array else None

    def _has_rates(self, code: str) -> bool:
        if not (self.base_currency and CODE.fullmatch(code.upper())):
            return False
        return major_unit(code)[0] in (self.base_currency, *(self.fx.currencies if self.fx else ()))

    @classmethod
    def from_values(cls, values: Keyed, **facts: Unpack[BookKeywords]) -> "Book":
        """A book from market values by asset, each in the asset's own currency.

        `cash` is an amount of the base currency, or amounts by currency. `currencies` names each
        asset's, where it is not `base_currency`, and `fx` is a file of rates or `read_rates` of
        one. `tags` is a table by asset. `futures` lists the assets whose value is an exposure that
        took no cash. `capital` is by default the values and the cash.
        """
        return _keyed_book(_numbers(values, "the values").to_frame("value"), **facts)

    @classmethod
    def from_weights(
        cls, weights: Keyed, capital: float = 1.0, **facts: Unpack[WeightKeywords]
    ) -> "Book":
        """A book from fractions of `capital`, of which the rest is cash. See `from_values`."""
        require_between("capital", capital, 0, np.inf)
        if "cash" in facts:
            raise OptionError("the cash is what the weights leave: leave out cash")
        lines = (_numbers(weights, "the weights") * capital).to_frame("value")
        book = _keyed_book(lines, in_base=True, capital=capital, **facts)
        rest = pd.Series({book.base_currency or "": capital - book.values.sum() - book.cash})
        cash = book.cash_by_currency.add(rest, fill_value=0)
        return replace(book, cash_by_currency=cash, is_weights=True)

    @classmethod
    def from_quantities(
        cls,
        quantities: Keyed,
        prices: Prices,
        multipliers: Keyed | None = None,
        **facts: Unpack[BookKeywords],
    ) -> "Book":
        """A book worth quantity × price × multiplier. See `from_values`.

        `prices` is a Panel, whose last prices are used, or a price for each asset. By default the
        `futures` are the assets with a multiplier above 1.
        """
        if isinstance(prices, Panel) and prices.base_currency:
            facts["fx"] = rates = exchange_rates(facts.get("fx"))
            prices = as_quoted(prices, dict(pd.Series(facts.get("currencies")).dropna()), rates)
            facts["base_currency"] = facts.get("base_currency") or prices.base_currency
        lines, quotes = (
            _numbers(quantities, "the quantities").to_frame("quantity"),
            last_quotes(prices),
        )
        if unpriced := [asset for asset in lines.index if not quotes.get(asset, (None, 0))[1] > 0]:
            raise DataError(f"no price for {listing(unpriced)}: add one, or give market values")
        lines["price"] = [quotes[asset][1] for asset in lines.index]
        sizes = _numbers({} if multipliers is None else multipliers, "the multipliers")
        lines["multiplier"] = sizes.reindex(lines.index, fill_value=1.0)
        lines["value"] = lines.prod(axis=1)
        days = [day for asset in lines.index if (day := quotes[asset][0]) is not None]
        if facts.get("currencies") is None and not getattr(prices, "base_currency", None):
            refuse_mixed_exchanges(lines.index)
        facts.setdefault("futures", lines.index[lines["multiplier"] > 1].tolist())
        facts.setdefault("as_of", max(days, default=None))
        return replace(_keyed_book(lines, **facts), prices=prices)


def _numbers(given: Keyed, name: str) -> pd.Series:
    if not isinstance(given, pd.Series | Mapping):
        raise DataError(f"{name} must be a Series or a dict, not {type(given).__name__}")
    numbers = pd.to_numeric(pd.Series(given), errors="coerce").astype(float)
    if len(blank := numbers.index[~np.isfinite(numbers)]):
        raise DataError(f"{name}: {listing(blank)} has no finite number; give one or remove it")
    if len(repeated := numbers.index[numbers.index.duplicated()].unique()):
        raise DataError(f"{name}: {listing(repeated)} appears twice; keep one row for each")
    return numbers


def _keyed_book(
    lines: pd.DataFrame,
    *,
    in_base: bool = False,
    cash: float | Keyed = 0.0,
    currencies: Keyed | None = None,
    tags: pd.DataFrame | Mapping[str, Keyed] | None = None,
    futures: Collection[Hashable] = (),
    capital: float | None = None,
    base_currency: str | None = None,
    fx: Rates | None = None,
    as_of: str | date | None = None,
) -> Book:
    lines["currency"] = pd.Series(currencies, dtype=object).reindex(lines.index).fillna("")
    balances = _numbers(cash if isinstance(cash, pd.Series | Mapping) else {"": cash}, "the cash")
    rates, day = exchange_rates(fx), None if as_of is None else pd.Timestamp(as_of)
    named = [*lines["currency"], *balances.index]
    if base_currency is None and any(named) and "" in named[: len(lines)]:
        raise OptionError("some assets have no currency: name theirs as base_currency")
    base, rate = to_base([] if in_base and base_currency else named, base_currency, rates, day)
    if not in_base:
        lines["value"] *= lines["currency"].map(rate).astype(float)
    balances *= [rate[currency] for currency in balances.index]
    if unknown := [asset for asset in futures if asset not in lines.index]:
        raise OptionError(f"futures names {listing(unknown)}, which the book does not hold")
    loans = -lines.loc[list(futures)].set_index("currency")["value"]
    labels = pd.DataFrame(tags).reindex(lines.index)
    if taken := [name for name in labels if name in COLUMNS]:
        raise OptionError(f"a tag cannot be named {listing(taken)}: rename it")
    return Book(
        as_positions(lines.join(labels).rename_axis("asset").reset_index(), base),
        cash_by_currency=by_currency(pd.concat([balances, loans]), base),
        stated_capital=capital,
        base_currency=base,
        as_of=day,
        fx=rates,
    )


def as_positions(lines: pd.DataFrame, base: str | None) -> pd.DataFrame:
    """With every one of `COLUMNS`, and the base currency where a line's is ""."""
    lines = lines.reindex(columns=[*COLUMNS, *lines.columns.difference(COLUMNS, sort=False)])
    currencies = [currency or base or np.nan for currency in lines["currency"]]
    return lines.assign(currency=pd.Series(currencies, lines.index, object))


def by_currency(cash: pd.Series, base: str | None) -> pd.Series:
    """Amounts labelled by currency, or by "" for the base, added up."""
    codes = [major_unit(label)[0] if label else base or "" for label in cash.index]
    totals = cash.groupby(np.array(codes, object)).sum()
    return totals.astype(float).rename("cash").rename_axis("currency")

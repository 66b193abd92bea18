"""A book on a model, alone and against its benchmark."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from tailfactors.data.book import Book, Keyed
from tailfactors.errors import DataError
from tailfactors.factors.model import FactorModel
from tailfactors.factors.risk_model import RiskModel
from tailfactors.risk.exposures import Exposures, exposures
from tailfactors.risk.lines import line_sizes

BENCHMARK = "(benchmark)"


@dataclass(frozen=True)
class Standing:
    """All on one model, which has the currencies of the book and of the benchmark."""

    own: Exposures
    active: Exposures
    """The book, less as much of the benchmark as it has capital; with none, the book itself."""
    benchmark: Book | None

    @property
    def model(self) -> RiskModel:
        return self.active.model

    def on(self, model: RiskModel) -> "Standing":
        """On another model of the same assets."""
        own = replace(self.own, model=model)
        active = own if self.active is self.own else replace(self.active, model=model)
        return Standing(own, active, self.benchmark)

    def mapping(self, book: Book) -> Exposures:
        return exposures(self.model, book, **self.own.options)

    def trading(self, values: Keyed) -> "Standing":
        return standing(self.model, self.book_after(values), self.benchmark, self.own.options)

    def book_after(self, values: Keyed) -> Book:
        """The benchmark or the model may know the currency of an asset that is not held."""
        listed = self.active.book.positions.set_index("asset")["currency"].to_dict()
        return self.own.book.trade(values, {**_converted_from(self.model), **listed})


def standing(
    model: RiskModel, book: Book, benchmark: Book | None, options: dict[str, Any]
) -> Standing:
    """`options` are those of `exposures`."""
    if benchmark is None:
        own = exposures(model, book, **options)
        return Standing(own, own, None)
    benchmark = _in_terms_of(book, benchmark, model)
    active = exposures(model, _less(book, benchmark), **options)
    return Standing(exposures(active.model, book, **active.options), active, benchmark)


def capital_of(mapped: Exposures) -> float:
    if not mapped.capital > 1e-9 * abs(line_sizes(mapped)).sum():
        raise DataError(
            f"the positions and cash come to {mapped.capital:,.2f}, so the capital is unknown: "
            "state it (--capital)"
        )
    return mapped.capital


def worth(book: Book) -> float:
    """The capital. A line that has only a DV01 counts for nothing, as a swap does."""
    return float(book.stated_capital or book.positions["value"].sum() + book.cash)


def _converted_from(model: RiskModel) -> Mapping[Hashable, str]:
    return model.history.currencies if isinstance(model, FactorModel) else {}


def _in_terms_of(book: Book, benchmark: Book, model: RiskModel) -> Book:
    """With the book's currencies and columns. A tag that it lacks reads "(benchmark)"."""
    base = book.base_currency or benchmark.base_currency
    if benchmark.base_currency not in (None, base):
        raise DataError(
            f"the book is in {book.base_currency} and the benchmark in {benchmark.base_currency}: "
            "read both with one base currency"
        )
    if not worth(benchmark) > 0:
        raise DataError("the benchmark is worth nothing: give its weights, or its market values")
    names = {str(tag).casefold(): tag for tag in book.tags}
    lines = benchmark.positions.rename(columns=lambda name: names.get(str(name).casefold(), name))
    lines = lines.reindex(columns=book.positions.columns, fill_value=BENCHMARK)
    # A bare list of weights names no currency, and an asset has but one.
    currencies = lines["currency"].astype(object)
    if base:
        stated = currencies.mask(lines["asset"].isin(benchmark.unstated)).fillna("")
        codes = replace(book, base_currency=base).currencies_of(
            dict(zip(lines["asset"], stated, strict=True)),
            "give the benchmark a column of currencies, with {} in {} for instance",
            _converted_from(model),
        )
        currencies = lines["asset"].map(codes).astype(object)
    return replace(
        benchmark,
        positions=lines.assign(currency=currencies),
        unstated=frozenset(),
        cash_by_currency=benchmark.cash_by_currency.rename({"": base or ""}),
        base_currency=base,
        fx=book.fx or benchmark.fx,
    )


def _less(book: Book, benchmark: Book) -> Book:
    """The benchmark's lines follow the book's."""
    scale, lines = -worth(book) / worth(benchmark), benchmark.positions.copy()
    lines[["value", "quantity", "dv01"]] *= scale
    return replace(
        benchmark,
        positions=pd.concat([book.positions, lines], ignore_index=True),
        cash_by_currency=book.cash_by_currency.add(
            benchmark.cash_by_currency * scale, fill_value=0
        ),
        stated_capital=worth(book) if worth(book) > 0 else None,
    )

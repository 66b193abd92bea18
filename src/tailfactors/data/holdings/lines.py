"""The lines of a statement, as numbers and labels."""

import re
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from tailfactors.arrays import Floats, Mask
from tailfactors.data.holdings.columns import Columns, currency_column
from tailfactors.data.holdings.currency_marks import MARK, marked_currency
from tailfactors.data.holdings.headings import heading, is_no_size
from tailfactors.data.holdings.statement import Statement
from tailfactors.data.read.files.sheets import quoted
from tailfactors.data.read.vocabulary import word
from tailfactors.errors import DataError, listing, notify

_NO_TAG = ("value", "notional", "quantity", "set aside", "price", "multiplier", "weight", "dv01")
# A future that is valued at less than this share of its exposure is valued at its profit.
LEAST_EXPOSURE = 0.3
_SIGNED = ("value", "base_value", "notional", "quantity", "weight", "dv01")


@dataclass(frozen=True, kw_only=True)
class Lines:
    """One entry for each line: NaN or "" where the file has none."""

    # The ticker or, failing that, what else names the line.
    assets: list[str]
    has_ticker: Mask
    # Where other lines have one.
    lacks_ticker: Mask
    names: list[str]
    kinds: list[str]
    kind_heading: str
    # What the line trades in, and the currency written in the cell of its value.
    currencies: list[str]
    marks: list[str]
    value: Floats
    base_value: Floats
    notional: Floats
    quantity: Floats
    price: Floats
    multiplier: Floats
    weight: Floats
    dv01: Floats
    # Units of the file's base currency for one of the line's.
    rate: Floats
    # Rows of the statement.
    rows: np.ndarray

    def __len__(self) -> int:
        return len(self.assets)

    def only(self, kept: Mask) -> "Lines":
        if kept.all():
            return self
        rows, parts = np.flatnonzero(kept).tolist(), dict[str, Any]()
        for name in (one.name for one in fields(self)):
            if isinstance(whole := getattr(self, name), list):
                parts[name] = [whole[row] for row in rows]
            elif isinstance(whole, np.ndarray):
                parts[name] = whole[kept]
        return replace(self, **parts)

    def named(self, chosen: Mask) -> str:
        return listing(dict.fromkeys(self.assets[row] for row in np.flatnonzero(chosen)))


def line_labels(statement: Statement, identifiers: list[int]) -> list[str]:
    labels = statement.text(identifiers[0])
    for at in identifiers[1:]:
        if "" in labels:
            labels = [own or other for own, other in zip(labels, statement.text(at), strict=True)]
    return labels


def read_lines(
    statement: Statement, identifiers: list[int], columns: Columns, base: str | None
) -> Lines:
    def first(*roles: str) -> int | None:
        return next((at for at in statement.named(*roles) if at != identifiers[0]), None)

    is_given = np.array(list(map(bool, statement.text(identifiers[0]))), bool)
    is_ticker = heading(statement.names[identifiers[0]]).role != "name"
    numbers = {}
    for name, at in columns.positions().items():
        try:
            numbers[name] = statement.numbers(at)
        except DataError as error:
            # Beside the values these are only checks, and may read "<0.01%".
            if columns.value is None or name not in ("weight", "price") or at is None:
                raise
            notify(f"passed over a column: {str(error).rpartition(': ')[0]}")
            numbers[name] = statement.numbers(None)
    if columns.quantity is not None:
        # Zerodha counts pledged shares apart from those available.
        for at in statement.named("set aside"):
            numbers["quantity"] += np.nan_to_num(statement.numbers(at))
    marks = _marks(statement, columns.value, base)
    priced_in = _marks(statement, columns.price, base)
    stated = statement.text(currency_column(statement))
    spelt = {code: _currency(statement, stated, code, base) for code in set(stated)}
    kind = first("kind")
    return Lines(
        assets=line_labels(statement, identifiers),
        has_ticker=is_given & is_ticker,
        lacks_ticker=~is_given,
        names=statement.text(
            next((at for at in identifiers[1:] if at in statement.named("name")), None)
        ),
        kinds=statement.text(kind),
        kind_heading="" if kind is None else word(statement.names[kind]),
        currencies=[
            spelt[own] or by_price or mark
            for own, by_price, mark in zip(stated, priced_in, marks, strict=True)
        ],
        marks=marks,
        rate=statement.numbers(first("rate")),
        rows=np.arange(len(statement)),
        **numbers,
    )


def _marks(statement: Statement, position: int | None, base: str | None) -> list[str]:
    if position is None or not MARK.search(" ".join(set(statement.sample(position)))):
        return statement.text(None)
    bare = [cell.strip("0123456789.,") for cell in statement.columns[position]]
    codes = {text: marked_currency(text, base) for text in set(bare)}
    return [codes[text] for text in bare]


def _currency(statement: Statement, cells: list[str], cell: str, base: str | None) -> str:
    if not cell or re.fullmatch("[A-Za-z]{3}", cell):
        return cell if cell in ("GBp", "ZAc") else cell.upper()
    if code := marked_currency(cell, base):
        return code
    raise DataError(
        f"{statement.table.at(cells.index(cell))}: {quoted(cell)} is not a currency: give a "
        "three-letter code, such as USD"
    )


def with_signs(lines: Lines, statement: Statement) -> Lines:
    """Brokers show a short by the word, or by a minus on only one of its numbers."""
    # A future's value may be its open profit, whose sign is its own.
    exposure = np.fmax(
        np.abs(lines.notional), np.abs(lines.quantity * lines.price * lines.multiplier)
    )
    is_profit = np.abs(lines.value) < LEAST_EXPOSURE * exposure
    is_profit &= (lines.multiplier > 1) | np.isfinite(lines.notional)
    is_short = (lines.quantity < 0) | ((lines.value < 0) & ~is_profit)
    reason = "its quantity or its value is negative"
    for at, name in enumerate(statement.names):
        is_named = heading(name).role == "side"
        seen = set() if at in statement.numeric else set(map(word, statement.sample(at)))
        if is_named or (seen and seen <= {"long", "short", "cash", "margin"}):
            if re.search("(?i)term|period|duration|maturity|horizon", name):
                continue
            sides = [word(cell) in ("short", "s", "sell", "sld") for cell in statement.columns[at]]
            if any(sides):
                is_short |= np.array(sides)[lines.rows]
                reason = f"{quoted(name)} says short"
    is_turned = {name: is_short & (getattr(lines, name) > 0) for name in _SIGNED}
    for name in ("value", "base_value", "weight"):
        is_turned[name] &= ~is_profit
    if (is_changed := np.any([*is_turned.values()], axis=0)).any():
        notify(f"{statement.place}: read {lines.named(is_changed)} as short, since {reason}")
    signed: dict[str, Any] = {
        name: np.where(turned, -1, 1) * getattr(lines, name) for name, turned in is_turned.items()
    }
    return replace(lines, **signed)


def tag_columns(statement: Statement, used: set[int | None]) -> list[int]:
    """Every other column of words or codes. One of costs or gains labels nothing."""
    return [
        at
        for at, name in enumerate(statement.names)
        if name and at not in used and (sample := statement.sample(at))
        if heading(name).role not in (*_NO_TAG, "rate", "detail", "currency", "local currency")
        if at not in statement.numeric
        or (
            all(cell.replace("-", "").isdigit() for cell in sample)
            and not is_no_size(name.lower().replace("book", ""))
        )
    ]

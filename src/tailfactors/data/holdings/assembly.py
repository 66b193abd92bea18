"""Put the valued lines together as positions, cash and tags."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats
from tailfactors.data.book import COLUMNS, Book, as_positions, by_currency
from tailfactors.data.holdings.rows import Held
from tailfactors.errors import DataError, listing, notify


def assembled(
    held: Held,
    numbers: dict[str, Floats],
    loans: Floats,
    base: str | None,
) -> Book:
    """`numbers` are columns of the positions, and `loans` what each future's exposure cost."""
    assets, is_cash = held.assets, held.is_cash
    statement, lines, values = held.statement, held.lines, numbers["value"]
    place, is_blank = statement.place, np.isnan(values) & np.isnan(numbers["dv01"])
    if is_blank.all():
        raise DataError(f"{place} has no position with a size: fill them in")
    is_unnamed = np.array([not asset for asset in lines.assets]) & ~is_cash
    if (is_lost := is_unnamed & (np.abs(values) > 0)).any():
        line = statement.table.at(lines.rows[is_lost.argmax()])
        raise DataError(f"{line} has no ticker: add it, or remove the row")
    # A right or a dead stock may be listed as worth nothing, and will have no prices.
    is_blank |= (
        (values == 0) & np.isnan(numbers["dv01"]) & (lines.lacks_ticker | ("quantity" in numbers))
    )
    is_kept = ~is_cash & ~is_blank & ~is_unnamed
    for chosen, message in (
        (is_blank & ~is_unnamed & ~(is_cash & (values == 0)), "left out {}, with no value"),
        (is_cash & ~is_blank, "read {} as cash"),
        (is_kept & lines.lacks_ticker, "kept {} by name, having no ticker"),
    ):
        if chosen.any():
            notify(f"{place}: {message.format(lines.named(chosen) or 'a line with no name')}")
    rows = np.flatnonzero(is_kept).tolist()
    table: dict[str, Any] = {"asset": [assets[row] for row in rows]}
    table |= {name: own[is_kept] for name, own in numbers.items()}
    table["currency"] = [lines.currencies[row] for row in rows]
    if repeated := [asset for asset, count in Counter(table["asset"]).items() if count > 1]:
        notify(f"{place}: added up the several rows of {listing(repeated)}")
    file_rows = lines.rows[is_kept].tolist()
    for at in held.tags:
        name, cells = statement.names[at], statement.text(at)
        name = f"{name} (column {at + 1})" if name in table or name in COLUMNS else name
        table[name] = [cells[row] or None for row in file_rows]
    has_cash = (is_cash & ~is_blank) | (loans != 0)
    amounts = np.where(is_cash, values, -loans)[has_cash]
    cash = pd.Series(amounts, [lines.currencies[row] for row in np.flatnonzero(has_cash)], float)
    return Book(
        as_positions(pd.DataFrame(table), base),
        cash_by_currency=by_currency(cash, base),
        base_currency=base,
        as_of=held.days[0] if len(held.days) == 1 else None,
        unstated=frozenset(assets[row] for row in rows if not lines.currencies[row]),
    )


def with_cash(book: Book, amount: float) -> Book:
    """With more of the base currency."""
    cash = pd.concat([book.cash_by_currency, pd.Series({"": amount})])
    return replace(book, cash_by_currency=by_currency(cash, book.base_currency))

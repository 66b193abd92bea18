"""Which currency a file's values are in: each line's own, or one for them all."""

from collections import defaultdict
from itertools import compress
from typing import NamedTuple

import numpy as np

from tailfactors.arrays import Floats, Mask
from tailfactors.data.holdings.columns import Columns, currency_column
from tailfactors.data.holdings.currency_marks import marked_currency
from tailfactors.data.holdings.headings import heading
from tailfactors.data.holdings.lines import Lines
from tailfactors.data.holdings.rows import Held
from tailfactors.data.holdings.scale import value_per_weight
from tailfactors.data.holdings.statement import Statement
from tailfactors.data.rates.currency_codes import major_unit
from tailfactors.errors import DataError, listing, notify


class Denomination(NamedTuple):
    # The currency of each line's value; "" is the book's base currency.
    of_values: list[str]
    # The currency that the file itself converts to, or "", and its rate for each other one.
    base: str
    rates: dict[str, float]


def denomination(held: Held, told: str | None, base: str | None) -> Denomination:
    """`told` is what the user says of the values: a currency, or "local"."""
    statement, columns, lines, is_cash = held.statement, held.columns, held.lines, held.is_cash
    ratios = _by_currency(lines, _value_over_price(lines, is_cash))
    common = None if told == "local" else told
    if told is None and columns.value is not None:
        common = _common_currency(statement, columns.value, lines, ratios, is_cash, base)
    if common is not None:
        if not common and len(set(lines.currencies)) > 1:
            notify(
                f"{statement.place}: the values are already in one currency"
                + (f", taken to be {base}" if base else "")
                + "; --holdings-value-currency names it"
            )
        return Denomination([common] * len(lines), common, {})
    codes = {major_unit(code)[0] for code in set(lines.currencies) if code}
    if len(codes) > 1 and held.sum_is_stated and told is None and not ratios:
        raise DataError(
            f"{statement.place} adds up {listing(sorted(codes))} as they stand: name the one "
            "currency of its values with --holdings-value-currency, or give it 'local'"
        )
    own = [mark or code for mark, code in zip(lines.marks, lines.currencies, strict=True)]
    for row, ratio in enumerate(_value_over_price(lines, is_cash).tolist()):
        # A price in pence often stands beside a value in pounds.
        if abs(ratio - 0.01) < 1e-4 and own[row]:
            own[row] = major_unit(own[row])[0]
    return Denomination(own, *_own_rates(statement, columns, lines, own, base))


def dv01_currencies(held: Held, of_values: list[str], own_base: str, base: str | None) -> list[str]:
    """By line: what the column's heading says, or else the currency of the line's value."""
    if held.columns.dv01 is None:
        return of_values
    unit = heading(held.statement.names[held.columns.dv01]).unit
    if not unit:
        return of_values
    common = marked_currency(unit, base) or own_base or held.statement.base_currency or ""
    return [
        usual if np.isnan(dv01) else own if unit == "local" else common
        for usual, own, dv01 in zip(of_values, held.lines.currencies, held.lines.dv01, strict=True)
    ]


def _common_currency(
    statement: Statement,
    position: int,
    lines: Lines,
    ratios: dict[str, Floats],
    is_cash: Mask,
    base: str | None,
) -> str | None:
    """None if each value is in its line's currency, and "" if all are in one that is not named."""
    unit = heading(statement.names[position] or statement.names[position - 1]).unit
    if unit == "local":
        return None
    if named := marked_currency(unit, base):
        return named
    if len(marks := set(lines.marks) - {""}) > 1:
        return None
    stated = _constant(statement, "base currency") or statement.base_currency
    beside = _constant(statement, "currency", besides=currency_column(statement))
    codes = set(lines.currencies) - {""}
    if beside or marks:
        return beside or marks.pop()
    at_par = [code for code, own in ratios.items() if _is_unit(code, float(np.median(own)))]
    # Value over quantity × price is then the rate, and the same on each line of a currency.
    converted = [
        code
        for code, own in ratios.items()
        if code not in at_par and np.ptp(own) < 0.01 * own.mean() and len(own) + len(codes) > 2
    ]
    is_weighed = len(codes) > 1 and value_per_weight(lines.value, lines.weight) is not None
    is_converted = bool(converted) and len(at_par) <= 1
    if not (unit == "base" or is_converted or is_weighed):
        return None
    # Only the file's own currency has cash whose quantity is its value.
    is_home = is_cash & (np.abs(lines.quantity - lines.value) <= 1) & (np.abs(lines.value) > 50)
    home = set(compress(lines.currencies, is_home)) or set(at_par)
    return stated or (major_unit(home.pop())[0] if len(home) == 1 and "" not in home else "")


def _value_over_price(lines: Lines, is_cash: Mask) -> Floats:
    price = np.where(is_cash, 1, lines.price) * np.nan_to_num(lines.multiplier, nan=1)
    with np.errstate(all="ignore"):
        return np.where(np.abs(lines.value) >= 10, lines.value / (lines.quantity * price), np.nan)


def _is_unit(currency: str, ratio: float) -> bool:
    """Whether the ratio is 1, or that of pence, of percents of par or of a contract's size."""
    is_round = ratio >= 5 and abs(ratio / float(f"{ratio:.2g}") - 1) < 1e-4
    is_cents = abs(ratio - 0.01) < (1e-6 if currency == "JPY" else 2e-4)
    return abs(ratio - 1) < 0.02 or is_cents or is_round


def _by_currency(
    lines: Lines, numbers: Floats, labels: list[str] | None = None
) -> dict[str, Floats]:
    grouped = defaultdict(list)
    for code, number in zip(labels or lines.currencies, numbers.tolist(), strict=True):
        if code and 0 < number < np.inf:
            grouped[code].append(number)
    return {code: np.array(own) for code, own in grouped.items()}


def _constant(statement: Statement, role: str, besides: int | None = None) -> str:
    for at in statement.named(role):
        if at != besides and len(cells := set(statement.text(at)) - {""}) == 1:
            return cells.pop().upper()
    return ""


def _own_rates(
    statement: Statement, columns: Columns, lines: Lines, own: list[str], base: str | None
) -> tuple[str, dict[str, float]]:
    """From a column of rates, from a second column of values, or from another section."""
    rates = dict(statement.rates)
    rates |= {code: float(each[0]) for code, each in _by_currency(lines, lines.rate, own).items()}
    converted = _by_currency(lines, np.abs(lines.base_value), own)
    local = _by_currency(lines, np.abs(lines.value + 0 * lines.base_value), own)
    rates |= {code: converted[code].sum() / local[code].sum() for code in local.keys() & converted}
    unit = "" if columns.base_value is None else heading(statement.names[columns.base_value]).unit
    at_par = [code for code, rate in rates.items() if abs(rate - 1) < 1e-6]
    named = marked_currency(unit, base) or statement.base_currency
    named = named or _constant(statement, "base currency") or next(iter(at_par), "")
    # Rates into a currency that is not named still give the crosses between the others.
    return named, rates | ({named: 1.0} if named else {})

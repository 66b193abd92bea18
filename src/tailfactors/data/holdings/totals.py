"""Tell the totals in a list of holdings from the holdings, and hold the rest to them."""

import re
from collections.abc import Collection, Hashable
from itertools import compress

import numpy as np

from tailfactors.arrays import Floats, Mask
from tailfactors.data.holdings.lines import Lines
from tailfactors.data.holdings.scale import last_digit
from tailfactors.data.holdings.statement import Statement
from tailfactors.data.read import vocabulary
from tailfactors.data.read.vocabulary import word

_TICKER = re.compile(r"[A-Z0-9^][A-Z0-9.:/=-]{0,11}(?: [A-Z]{2})?(?: Equity)?")
_CASH = re.compile(r"(?i:cash|money market|liquid)|^[A-Z]{3}$")
_SUM = "|".join(vocabulary.SUM)
_STARTS_AS_TOTAL = re.compile(rf"(?i)\W*(?:{_SUM}|grand total|sub-total)(?!\w)")
_ENDS_AS_TOTAL = re.compile(rf"(?i)\w\W+(?:{_SUM})\W*$")


def total_rows(
    statement: Statement, lines: Lines, sizes: tuple[Floats, ...], known: Collection[Hashable]
) -> Mask:
    """The rows that add up others, in any of the `sizes`, such as before and after shorts turn.

    One holding may equal the sum of the rest by chance, as 50 does beside 30 and 20, so the row
    must also differ from the rest in some other way.
    """
    # The word may stand in any column.
    labels = [
        asset or next((own[row] for own in statement.columns if own[row]), "")
        for row, asset in enumerate(lines.assets)
    ]
    is_named = np.array([len(one) > 1 and bool(_STARTS_AS_TOTAL.match(one)) for one in labels])
    product = np.abs(lines.quantity * lines.price)
    # A spreadsheet's total may add up the quantities and the prices too.
    is_held = (product > 0) & (~is_named | np.isclose(product, np.abs(lines.value), 0.02))
    is_held |= [asset in known or asset == "SUM" for asset in lines.assets]
    is_named &= ~is_held
    is_odd, is_total = _unlike_the_rest(statement, lines, ~is_held), np.zeros(len(lines), bool)
    for row in np.flatnonzero(~is_held).tolist():
        label, is_last = labels[row], row == len(lines) - 1 or not lines.assets[row]
        if is_last or not label.isalnum():
            is_alone = is_last and word(label) in vocabulary.TOTAL
            is_total[row] = is_alone or bool(_ENDS_AS_TOTAL.search(label))
    if np.isfinite(lines.quantity).any():
        is_total |= is_named & np.isnan(lines.quantity)
    elif is_named.any() and all(map(_TICKER.fullmatch, compress(labels, ~is_named & ~is_total))):
        # Among tickers, "Total long" is no firm.
        is_total |= (
            is_named
            & (~is_named).any()
            & [" " in label and not _TICKER.fullmatch(label) for label in labels]
        )
    for numbers in sizes:
        if (is_total | is_named).any() or not _is_whole(float(np.nansum(numbers))):
            is_total = _with_sums(np.nan_to_num(numbers), is_total, is_named, is_odd, is_held)
    return is_total


def unexplained_total(sizes: tuple[Floats, ...], is_total: Mask) -> tuple[int, float] | None:
    """The largest total, if no run of lines and no side adds up to it; and the sum of all lines."""
    totals = np.flatnonzero(is_total & (np.abs(sizes[0]) > 0))
    if not len(totals):
        return None
    row = int(totals[np.abs(sizes[0][totals]).argmax()])
    for numbers in sizes:
        parts = np.where(is_total, 0, np.nan_to_num(numbers))
        running = np.concatenate([[0], parts.cumsum()])
        sides = [parts[parts > 0].sum(), parts[parts < 0].sum(), np.abs(parts).sum()]
        sums = np.concatenate([running, np.abs(running - running[row]), sides])
        sums = np.concatenate([sums, -sums])
        rounding = last_digit(parts) * np.sqrt(len(parts)) + 1e-9 * abs(numbers[row])
        if (np.abs(sums - numbers[row]) <= rounding).any():
            return None
    return row, float(np.nansum(sizes[-1][~is_total]))


def _with_sums(
    numbers: Floats, is_total: Mask, is_named: Mask, is_odd: Mask, is_held: Mask
) -> Mask:
    is_total, doubtful = is_total.copy(), []
    rows, rounding = np.arange(len(numbers)), last_digit(numbers)
    # A total that heads the list comes last, once the subtotals below it are known.
    for row in dict.fromkeys([*rows[1:][(is_named | is_odd)[1:]], rows[-1], 0]):
        if is_held[row]:
            continue
        above = np.flatnonzero(is_total[:row]).max(initial=-1)
        if _adds_up(numbers[row], numbers[~is_total & (rows != row)], is_named[row], rounding):
            is_all = _is_whole(numbers[row]) and numbers.min() >= 0
            is_total[row] |= is_named[row] or is_odd[row] or is_all or _is_no_chance(numbers, row)
        elif (is_named[row] or is_odd[row]) and _adds_up(
            numbers[row], numbers[above + 1 : row], is_named[row], rounding
        ):
            is_sure = is_named[row] or is_total[row] or _is_no_chance(numbers, row)
            is_total[row] = True
            doubtful += [] if is_sure else [row]
    # Subtotals do not come alone.
    if is_total.sum() == 1:
        is_total[doubtful] = False
    return is_total


def _adds_up(total: float, parts: Floats, is_named: bool, rounding: float) -> bool:
    """To within the rounding of the parts."""
    if np.count_nonzero(parts) < (1 if is_named else 2) or not total:
        return False
    return bool(abs(total - parts.sum()) <= min(rounding * np.sqrt(len(parts)), 0.003 * abs(total)))


def _is_whole(size: float) -> bool:
    """Whether this is all of the capital, as a weight or a percent."""
    return abs(size - 1) < 0.003 or abs(size - 100) < 0.3


def _is_no_chance(numbers: Floats, row: int) -> bool:
    """Whether the row has too many digits to be a round half of the book."""
    return float(f"{numbers[row]:.3g}") != numbers[row] and len(set(numbers)) > 2


def _unlike_the_rest(statement: Statement, lines: Lines, among: Mask) -> Mask:
    """Rows, other than cash, that lack a ticker or a cell that most others have."""
    if not among.any():
        return among
    traits = [list(map(bool, map(_TICKER.fullmatch, lines.assets)))]
    traits += [list(map(bool, statement.text(at))) for at in range(len(statement.names))]
    has = np.array(traits)
    is_usual = has.sum(axis=1) >= max(2, 0.9 * len(lines) - 20)
    is_odd = np.asarray((~has[is_usual]).any(axis=0) & among | lines.lacks_ticker & among)
    for row in np.flatnonzero(is_odd):
        is_odd[row] = not _CASH.search(lines.assets[row])
    return is_odd

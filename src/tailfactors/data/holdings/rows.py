"""From a file to the lines that are held: one date's, with no totals, lots or unwanted rows."""

from collections.abc import Collection, Hashable
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats, Mask
from tailfactors.data.holdings.columns import Columns, currency_column, identifiers, size_columns
from tailfactors.data.holdings.dates import on_one_date
from tailfactors.data.holdings.finder import open_statement
from tailfactors.data.holdings.instruments import (
    cash_lines,
    future_lines,
    refuse_options,
    with_cash_currencies,
)
from tailfactors.data.holdings.lines import Lines, line_labels, read_lines, tag_columns, with_signs
from tailfactors.data.holdings.options import HoldingsOptions
from tailfactors.data.holdings.spelling import respelt
from tailfactors.data.holdings.statement import Statement
from tailfactors.data.holdings.totals import total_rows, unexplained_total
from tailfactors.data.read.cells.number_spellings import looks_numeric
from tailfactors.data.read.tables.by_ticker import FilePath
from tailfactors.data.read.vocabulary import word
from tailfactors.errors import DataError, OptionError, listing, notify

# Accrued income, which no line shows, can be this much of a total.
ACCRUALS = 0.01


class Held(NamedTuple):
    statement: Statement
    columns: Columns
    lines: Lines
    # As the prices spell them.
    assets: list[Hashable]
    is_cash: Mask
    is_future: Mask
    tags: list[int]
    # The date of the positions, or the two that it may be.
    days: list[pd.Timestamp]
    # Whether the file has a total, and the values as they stand add up to it.
    sum_is_stated: bool
    # False if the user chose some of the rows.
    is_whole: bool


def held_lines(
    path: FilePath,
    options: HoldingsOptions,
    known: Collection[Hashable],
    base: str | None,
    capital: float | None,
) -> Held:
    statement = _without_details(open_statement(path, options))
    naming = identifiers(statement, options, known)
    is_wanted, days, dated = on_one_date(statement, line_labels(statement, naming), options)
    statement = statement.only(is_wanted)
    columns = size_columns(statement, naming[0], options, bool(known))
    used = {naming[0], dated, currency_column(statement)}
    used |= set(columns.positions().values())
    _refuse_slipped_cells(statement, naming[0], used)
    unsigned = read_lines(statement, naming, columns, base)
    lines = with_signs(unsigned, statement)
    sizes = (_sizes(unsigned, columns), _sizes(lines, columns))
    is_total = total_rows(statement, lines, sizes, known)
    _check_totals(statement, columns, lines, sizes, is_total, capital)
    lines = lines.only(~is_total & _chosen(statement, options))
    refuse_options(lines, statement)
    is_cash = cash_lines(lines, known)
    lines = _without_namesakes(lines, is_cash, statement.place)
    is_future = future_lines(lines) & ~is_cash
    labels = iter(respelt([*compress(lines.assets, ~is_cash)], known, statement.place))
    return Held(
        statement,
        columns,
        with_cash_currencies(lines, is_cash),
        [own if cash else next(labels) for own, cash in zip(lines.assets, is_cash, strict=True)],
        is_cash,
        is_future,
        tag_columns(statement, used),
        days,
        sum_is_stated=bool(
            np.isclose(sizes[1][is_total], np.nansum(sizes[1][~is_total]), 1e-4).any()
        ),
        is_whole=not options.where,
    )


def _sizes(lines: Lines, columns: Columns) -> Floats:
    """The numbers that a total would add up."""
    for name in ("base_value", "value", "weight", "quantity"):
        if getattr(columns, name) is not None:
            return np.asarray(getattr(lines, name))
    return lines.dv01


def _without_namesakes(lines: Lines, is_cash: Mask, place: str) -> Lines:
    """A world fund has two firms called MRK. The larger keeps the ticker."""
    if len(set(lines.currencies)) < 2 or len(set(lines.assets)) == len(lines):
        return lines
    assets, owners = [*lines.assets], dict[str, int]()
    sizes = np.nan_to_num(np.abs(np.where(np.isnan(lines.weight), lines.value, lines.weight)))
    for row in np.argsort(-sizes, kind="stable").tolist():
        owner = owners.setdefault(assets[row], row)
        is_other = lines.currencies[row] != lines.currencies[owner] and not is_cash[row]
        if is_other and word(lines.names[row]) not in ("", word(lines.names[owner])):
            assets[row] = f"{assets[row]} ({lines.names[row]})"
    if renamed := [new for new, old in zip(assets, lines.assets, strict=True) if new != old]:
        notify(f"{place}: kept {listing(renamed, 4)} apart from other firms with the same tickers")
    return replace(lines, assets=assets)


def _without_details(statement: Statement) -> Statement:
    """Less the lots that a summary line adds up, and a row of units under the header."""
    is_kept = np.ones(len(statement), bool)
    for at in statement.named("detail"):
        is_lot = np.array([word(cell) == "lot" for cell in statement.columns[at]])
        if any(word(cell) == "summary" for cell in statement.columns[at]):
            is_kept &= ~is_lot
    first = [column[0] for column in statement.columns]
    if len(statement) > 1 and not first[0] and not any(map(looks_numeric, first)):
        is_kept[0] = any(first[at] for at in statement.named("ticker", "name"))
    return statement.only(is_kept)


def _refuse_slipped_cells(statement: Statement, asset: int, used: set[int | None]) -> None:
    """A value beyond the header is the mark of a separator in a cell, as in 1,000."""
    if any(statement.names):
        last = max(at for at, name in enumerate(statement.names) if name)
        for at in range(max(last, asset) + 1, len(statement.names)):
            if at not in used and statement.sample(at):
                raise statement.table.unnamed(at, statement.text(at))


def _check_totals(
    statement: Statement,
    columns: Columns,
    lines: Lines,
    sizes: tuple[Floats, ...],
    is_total: Mask,
    capital: float | None,
) -> None:
    """A total that the lines do not reach means a lost line, or a misread one."""
    if not is_total.any():
        return
    labels = [
        lines.assets[row] or statement.table.line(row) for row in np.flatnonzero(is_total).tolist()
    ]
    notify(f"{statement.place}: left out {listing(labels)}, as totals of other rows")
    is_mixed = len(set(lines.currencies) - {""}) > 1 and columns.base_value is None
    if columns.value is None or is_mixed or not (missed := unexplained_total(sizes, is_total)):
        return
    (row, found), total = missed, sizes[0][missed[0]]
    problem = (
        f"{statement.table.at(row)}: the total is {total:,.2f}, but the lines sum to {found:,.2f}"
    )
    if capital is None and abs(found / total - 1) > ACCRUALS:
        raise DataError(f"{problem}: export the file again, or give the --capital")
    notify(problem)


def _chosen(statement: Statement, options: HoldingsOptions) -> Mask:
    is_chosen = np.ones(len(statement), bool)
    for name, wanted in (options.where or {}).items():
        cells = statement.columns[statement.table.position(name, "the column of --holdings-where")]
        texts = set(map(str, [wanted] if isinstance(wanted, str | int) else wanted))
        if lacking := sorted(texts.difference(cells)):
            raise OptionError(
                f"{statement.place}: no row has {listing(lacking)} under {name!r}: choose from "
                f"{listing([cell for cell in dict.fromkeys(cells) if cell])}"
            )
        is_chosen &= [cell in texts for cell in cells]
    return is_chosen

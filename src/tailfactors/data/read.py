"""Files in, one panel of returns out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, get_args

import numpy as np
import pandas as pd

from tailfactors.data.calendar import period_label, periods_per_year
from tailfactors.data.convert import Piece, by_day, date_span, to_returns
from tailfactors.data.files import File, Source, open_files
from tailfactors.data.finder import dated_tables
from tailfactors.data.grids import quoted, read_grids
from tailfactors.data.layouts import Quotes, read_quotes
from tailfactors.data.meaning import require_prices, require_returns, settle_values
from tailfactors.data.options import Kind, ReadOptions, Values, read_options
from tailfactors.data.table import choose_table, look_alikes
from tailfactors.errors import DataError, counted, listing, notify, require_choice

_READ_AS = {
    "prices": "prices",
    "returns": "returns (0.01 is 1%)",
    "percent": "percent returns (1 is 1%)",
    "log": "log returns",
}


@dataclass(frozen=True)
class Panel:
    """Returns by date and asset, with what was read and all that was dropped or inferred."""

    returns: pd.DataFrame
    summary: str
    notices: tuple[str, ...] = ()
    # The prices of zero or less that were set aside, indexed by date and asset.
    bad_prices: pd.Series = field(default_factory=lambda: pd.Series(dtype=float))


def read_returns(
    source: Source,
    *,
    kind: Kind = "simple",
    values: Values | None = None,
    start: str | date | None = None,
    end: str | date | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Read a file, a folder or a list of them as returns by date and asset.

    An asset's return is NaN where it is not trading, and the next one spans the gap. Whatever is
    dropped or assumed is reported as a `TailFactorsWarning`.

    Parameters
    ----------
    kind
        The returns wanted: "simple", "log" or "difference" (of prices).
    values
        What the file holds: "prices", "returns", "percent" or "log". Inferred when it is clear.
    start, end
        The first and last dates of returns, both included.
    options
        `column`, `asset_column`, `table`, `date_order`, `decimal` and `encoding`, for files
        that leave them in doubt.
    """
    panel = read_panel(source, kind=kind, values=values, start=start, end=end, **options)
    notify(*panel.notices)
    return panel.returns


def read_panel(source: Source, *, kind: Kind = "simple", **options: Any) -> Panel:
    """As `read_returns`, with a summary, and with the notices returned and not warned."""
    require_choice("kind", kind, get_args(Kind))
    chosen = read_options(options)
    span = date_span(chosen.start, chosen.end)
    notices: list[str] = []
    places, tables, quotes = [], [], []
    for file in _files_with_data(source, notices):
        places.append(file.place)
        found, table = _quotes_in(file, chosen, notices)
        quotes += found
        tables += [table] if table else []
    quotes = [one for one in quotes if _has_values(one, len(quotes), notices)]
    if not quotes:
        raise DataError(f"{listing(places, 3)} hold no values: export them again")
    pieces = [_settled(one, chosen.values, kind, notices) for one in quotes]
    if len(pieces) > 1:
        pieces = _named_by_file(pieces, quotes)
    returns, bad_prices = to_returns(pieces, kind, span, notices)
    origin = listing(places) if len(places) <= 2 else counted(len(places), "file")
    notices += look_alikes(dict.fromkeys(asset for piece in pieces for asset in piece.frame))
    returns = _trimmed(returns, pieces, origin, chosen, notices)
    returns.attrs["kind"] = kind

    fields = dict.fromkeys(quoted(one.field) for one in quotes if one.field)
    parts = [*list(dict.fromkeys(tables))[:3], *([f"column {listing(fields)}"] if fields else [])]
    first, last = (period_label(returns.index[at]) for at in (0, -1))
    meanings = dict.fromkeys(
        _READ_AS["percent" if one.has_percent_signs and piece.values == "returns" else piece.values]
        for one, piece in zip(quotes, pieces, strict=True)
    )
    summary = (
        f"Read {', '.join([origin, *parts])} as {' and '.join(meanings)}: "
        f"{counted(returns.shape[1], 'asset')} over {counted(len(returns), 'period')} from {first} "
        f"to {last}, at {periods_per_year(returns.index):,.0f} a year."
    )
    if len(fields) > 1:
        notices.append(f"the files do not all have the same column: read {listing(fields)}")
    lines = tuple(" ".join(notice.splitlines()) for notice in dict.fromkeys(notices))
    return Panel(returns, summary, lines, bad_prices)


def _files_with_data(source: Source, notices: list[str]) -> Iterator[File]:
    """Bulk downloads hold an empty file, or a bare header, for each ticker with no data."""
    empty, n_files = [], 0
    for file in open_files(source, notices):
        n_files += 1
        if not re.search(rb"\d", file.content):
            empty.append(file.place)
        else:
            yield file
    if len(empty) == n_files:
        raise DataError(f"{empty[0]} is empty, or holds no numbers: export it again")
    if empty:
        notices.append(f"passed over {counted(len(empty), 'empty file')}: {listing(empty, 3)}")


def _quotes_in(file: File, options: ReadOptions, notices: list[str]) -> tuple[list[Quotes], str]:
    """The file's numbers and, if it has several tables, which of them was read."""
    found = [
        dated
        for grid in read_grids(file, options.encoding, notices)
        for dated in dated_tables(grid)
    ]
    if not found:
        raise DataError(
            f"{file.place} has no rows with dates: it needs a column of dates such as 2020-01-31, "
            "and prices or returns beside it"
        )
    if len(found) == 1 and options.table is None:
        return [read_quotes(found[0], options, notices)], ""
    tables = [dated.table for dated in found]
    names = [table.name for table in tables]
    names = names if len(set(names)) == len(names) else [table.title for table in tables]
    menu: list[str] = []
    position = choose_table(tables, options.table, menu)
    own: list[str] = []
    quotes = read_quotes(found[position], options, own)
    # A sheet or a block for each ticker makes one panel.
    is_by_ticker = not quotes.is_named and all(table.names == tables[0].names for table in tables)
    if options.table is None and (found[0].is_part or is_by_ticker):
        parts = [dated for dated in found if dated.table.place == tables[0].place or is_by_ticker]
        every = [read_quotes(dated, options, notices) for dated in parts]
        if all(one.is_named or name for one, name in zip(every, names, strict=False)):
            named = [_renamed(one, name) for one, name in zip(every, names, strict=False)]
            notices += menu if len(parts) < len(found) else []
            return named, counted(len(named), "table")
    notices += menu + own
    title = quoted(tables[position].title or tables[position].name)
    quotes = _renamed(quotes, names[position] or file.stem)
    return [quotes], f"table {position + 1} of {len(tables)} ({title})"


def _renamed(quotes: Quotes, name: str) -> Quotes:
    return (
        quotes if quotes.is_named else replace(quotes, frame=quotes.frame.set_axis([name], axis=1))
    )


def _has_values(quotes: Quotes, n_tables: int, notices: list[str]) -> bool:
    if not np.isnan(quotes.frame.to_numpy()).all():
        return True
    if n_tables == 1:
        raise DataError(f"{quotes.place} has dates but no values: export it again")
    notices.append(f"{quotes.place}: passed over, as it has dates but no values")
    return False


def _settled(quotes: Quotes, stated: Values | None, kind: Kind, notices: list[str]) -> Piece:
    """Say what the numbers are. A statement that they plainly contradict is refused."""
    frame, place = by_day(quotes.frame), quotes.place
    if quotes.has_percent_signs:
        if stated == "prices":
            raise DataError(f"{place} has percent signs, so it is not prices: drop --values")
        return Piece(frame, place, "log" if stated == "log" else "returns")
    if stated is None:
        return Piece(
            frame, place, settle_values(frame, place, quotes.field, quotes.context, notices)
        )
    if stated != "prices":
        require_returns(frame, place)
    elif kind != "difference":
        require_prices(frame, place)
    return Piece(frame, place, stated)


def _named_by_file(pieces: list[Piece], quotes: list[Quotes]) -> list[Piece]:
    """Files with one column, of one name, on the same dates, are each an asset."""
    labels = {tuple(piece.frame.columns) for piece in pieces}
    if len(labels) > 1 or pieces[0].frame.shape[1] > 1 or any(one.field for one in quotes):
        return pieces
    dates = np.concatenate([piece.frame.index.to_numpy() for piece in pieces])
    if len(dates) - len(np.unique(dates)) < len(pieces):
        return pieces
    return [
        replace(piece, frame=piece.frame.set_axis([one.name], axis=1))
        for piece, one in zip(pieces, quotes, strict=True)
    ]


def _trimmed(
    returns: pd.DataFrame,
    pieces: list[Piece],
    origin: str,
    options: ReadOptions,
    notices: list[str],
) -> pd.DataFrame:
    """Without the assets and dates that have no return at all."""
    is_missing = np.isnan(returns.to_numpy())
    if is_missing.all():
        if options.start is None and options.end is None:
            raise DataError(
                f"{origin}: no asset has two prices above zero, so there are no returns"
            )
        first = period_label(min(piece.frame.index[0] for piece in pieces))
        last = period_label(max(piece.frame.index[-1] for piece in pieces))
        raise DataError(
            f"{origin}: no returns between --start and --end: the dates run from {first} to {last}"
        )
    if (is_absent := is_missing.all(axis=0)).any():
        absent = returns.columns[is_absent]
        notices.append(
            f"left out {counted(len(absent), 'asset')} with no returns: {listing(absent)}"
        )
        returns = returns.loc[:, ~is_absent]
    if (is_closed := is_missing.all(axis=1)).any():
        closed = [period_label(day) for day in returns.index[is_closed]]
        notices.append(
            f"left out {counted(len(closed), 'date')} with no returns: {listing(closed, 3)}"
        )
        returns = returns[~is_closed]
    return returns

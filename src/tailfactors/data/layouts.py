"""From a wide or a long table to numbers by date and asset."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tailfactors.data import vocabulary
from tailfactors.data.calendar import period_label
from tailfactors.data.columns import Selection, long_column, unknown_field, wide_columns
from tailfactors.data.dates import Stamps, parse_dates
from tailfactors.data.finder import DatedTable
from tailfactors.data.grids import Rows, quoted
from tailfactors.data.limits import require_shape
from tailfactors.data.meaning import look_like_fields
from tailfactors.data.numbers import is_text, read_numbers
from tailfactors.data.options import ReadOptions
from tailfactors.data.table import Table
from tailfactors.data.vocabulary import first_named, word
from tailfactors.errors import DataError, counted, listing

_MISSING_CODES = (-99.99, -999.0, -999.99, -9999.0, -99999.0)
_CRSP_CODES = (-44.0, -55.0, -66.0, -77.0, -88.0, -99.0)


@dataclass(frozen=True)
class Quotes:
    """A table's numbers by date and asset, before it is settled what they mean."""

    frame: pd.DataFrame
    place: str
    # The name of the file or the sheet.
    name: str
    field: str
    has_percent_signs: bool
    # False where the table does not name its one asset, and the file's name stands in.
    is_named: bool = True
    # The whole table, where one column of it was asked for.
    context: pd.DataFrame | None = None


def read_quotes(dated: DatedTable, options: ReadOptions, notices: list[str]) -> Quotes:
    table = dated.table
    notices += table.notices
    time_column = _time_column(table, dated.date_column)
    rows, dates = _dates(table, dated.date_column, time_column, options, notices)
    among = _data_columns(table, dated.date_column, time_column)
    asset_column = _asset_column(table, among, len(dates), options)
    if asset_column is None:
        return _wide(table, among, rows, dates, options, notices)
    position = long_column(table, [at for at in among if at != asset_column], options.column)
    field = table.names[position]
    values, has_percent_signs = _values(table, [position], field, options, notices)
    codes, assets = table.labels(asset_column)
    is_filled = ~np.isnan(values[:, 0])
    if "" in assets and (nameless := is_filled & (codes == assets.index(""))).any():
        raise DataError(f"{table.at(nameless.argmax())} names no asset: add it, or remove the row")
    frame = _pivot(table, values, rows, dates, codes[:, None], assets, notices)
    return Quotes(
        frame.drop(columns="", errors="ignore"), table.place, table.name, field, has_percent_signs
    )


def _time_column(table: Table, date_column: int) -> int | None:
    position = first_named(table.names, vocabulary.TIME)
    if position is None or position == date_column:
        return None
    first = str(table.columns[position][0].as_py())
    return position if re.fullmatch(r"\d\d?:\d\d.*|\d{6}|0", first) else None


def _dates(
    table: Table, position: int, time_column: int | None, options: ReadOptions, notices: list[str]
) -> tuple[Rows, Stamps]:
    """The distinct dates in order, and each row's position among them."""
    codes, texts = table.labels(position)
    if time_column is not None:
        time_codes, times = table.labels(time_column)
        times = [
            re.sub(r"^(\d\d)(\d\d)(\d\d)$", r"\1:\2:\3", time.zfill(6)) if time.isdigit() else time
            for time in times
        ]
        codes, pairs = pd.factorize(codes * len(times) + time_codes)
        texts = [
            f"{texts[pair // len(times)]} {times[pair % len(times)]}".strip() for pair in pairs
        ]
    stamps = parse_dates(
        texts, options.date_order, lambda code: table.at((codes == code).argmax()), notices
    )
    dates, order = np.unique(stamps, return_inverse=True)
    return order[codes], dates


def _data_columns(table: Table, date_column: int, time_column: int | None) -> list[int]:
    """All but the dates, empty columns, and the row numbers that pandas and R write."""
    is_headed = any(table.names)
    among = []
    for position, name in enumerate(table.names):
        is_nameless = not name or (position == 0 and name in ("Unnamed: 0", "index", "#"))
        is_spanned = any(row[position] for row in table.header) or len(table.header) > 1
        if position in (date_column, time_column):
            continue
        if not is_nameless:
            among.append(position)
        elif position < date_column and not is_text(table.columns[position]):
            continue
        elif any(table.text(position)):
            if is_headed and position > date_column and not is_spanned:
                table.require_named(position)
            among.append(position)
    if not among:
        raise DataError(f"{table.place} has dates but no values: add a column for each asset")
    return among


def _asset_column(table: Table, among: list[int], n_dates: int, options: ReadOptions) -> int | None:
    """The column that names each row's asset, if the table is long."""
    if options.asset_column is not None:
        return table.position(options.asset_column, "--asset-column")
    dates_repeat = table.n_rows >= 1.2 * n_dates
    named = [at for at in among if word(table.names[at]) in vocabulary.ASSET]
    for position in sorted(named, key=lambda at: vocabulary.ASSET.index(word(table.names[at]))):
        # ID and COIN are tickers too, but their columns hold prices that vary.
        is_identifier = word(table.names[position]) in vocabulary.NUMERIC_ASSET
        if len(among) > 1 and (dates_repeat or is_identifier or is_text(table.columns[position])):
            return position
    if not dates_repeat or len(among) < 2:
        return None
    return next((position for position in among[:20] if is_text(table.columns[position])), None)


def _values(
    table: Table, positions: list[int], field: str, options: ReadOptions, notices: list[str]
) -> tuple[NDArray[np.float64], bool]:
    """The numbers, with the vendors' numeric codes undone."""
    numbers = read_numbers(table, positions, options.decimal, notices)
    values = numbers.values
    if word(field) in vocabulary.SIGNED_PRICE:
        notices.append(
            f"{table.place}: {field} is not adjusted for splits or dividends, and a minus sign was "
            "read as marking a bid-ask midpoint"
        )
        values = np.abs(values)
    codes = _MISSING_CODES + (_CRSP_CODES if word(field) in vocabulary.CRSP_RETURN else ())
    if np.fmin.reduce(values, axis=None) <= max(codes):
        is_code = np.isin(values, [*codes, *np.array(codes, np.float32)])
        if is_code.any():
            found = listing([f"{code:g}" for code in np.unique(values[is_code])])
            notices.append(
                f"{table.place}: read {found} as missing ({counted(is_code.sum(), 'cell')})"
            )
            values[is_code] = np.nan
    return values, numbers.has_percent_signs


def _wide(
    table: Table,
    among: list[int],
    rows: Rows,
    dates: Stamps,
    options: ReadOptions,
    notices: list[str],
) -> Quotes:
    if not any(table.names) and len(among) > 1:
        raise DataError(f"{table.place} has no header: add a first row that names the columns")
    chosen = wide_columns(table, among, options.column, notices)

    def quotes(selection: Selection, context: pd.DataFrame | None = None) -> Quotes:
        values, signs = _values(table, selection.positions, selection.field, options, notices)
        assets = selection.assets or [table.name]
        values, assets = _without_twins(table, values, assets, notices)
        frame = _pivot(table, values, rows, dates, None, assets, notices)
        return Quotes(
            frame, table.place, table.name, selection.field, signs, bool(selection.assets), context
        )

    if chosen.field or chosen.assets is None:
        return quotes(chosen)
    numeric = {
        position: asset
        for position, asset in zip(chosen.positions, chosen.assets, strict=True)
        if not is_text(table.columns[position])
    }
    if options.column is not None:
        position = table.position(options.column, "--column")
        others = _readable(table, list(numeric)[:50], options)
        if others is not None and look_like_fields(others.to_numpy()):
            return quotes(Selection([position], None, table.names[position]))
        return quotes(Selection([position], [table.names[position]]), others)
    if not numeric:
        return quotes(chosen)
    if words := [quoted(table.names[at]) for at in chosen.positions if at not in numeric]:
        notices.append(f"{table.place}: left out {listing(words)}, with text and no numbers")
    whole = quotes(Selection(list(numeric), list(numeric.values())))
    if options.values is None and look_like_fields(whole.frame.to_numpy()):
        raise unknown_field(table, chosen.assets, ", or pass --values prices if each is an asset")
    return whole


def _readable(table: Table, positions: list[int], options: ReadOptions) -> pd.DataFrame | None:
    """Columns that were not asked for are only evidence, so a fault in them is no error."""
    try:
        return pd.DataFrame(_values(table, positions, "", options, [])[0]) if positions else None
    except DataError:
        return None


def _without_twins(
    table: Table, values: NDArray[np.float64], assets: list[str], notices: list[str]
) -> tuple[NDArray[np.float64], list[str]]:
    first: dict[str, int] = {}
    for slot, asset in enumerate(assets):
        original = first.setdefault(asset, slot)
        if original != slot and not np.array_equal(values[:, original], values[:, slot], True):
            raise DataError(
                f"{table.place} has two different columns named {quoted(asset)}: rename or "
                "remove one"
            )
    if len(first) == len(assets):
        return values, assets
    repeats = dict.fromkeys(asset for slot, asset in enumerate(assets) if first[asset] != slot)
    notices.append(f"{table.place}: left out exact repeats of the column {listing(repeats)}")
    return values[:, list(first.values())], list(first)


def _pivot(
    table: Table,
    values: NDArray[np.float64],
    rows: Rows,
    dates: Stamps,
    columns: Rows | None,
    assets: list[str],
    notices: list[str],
) -> pd.DataFrame:
    """Put each value at its date and asset. `columns` is None if they are already in order."""
    index, labels = pd.DatetimeIndex(dates, name="date"), pd.Index(assets, dtype="str")
    if columns is None and len(dates) == len(rows):
        is_sorted = (rows[1:] > rows[:-1]).all()
        return pd.DataFrame(
            values if is_sorted else values[rows.argsort()], index, labels, copy=False
        )
    require_shape(table.place, len(dates), len(assets), values.size)
    places = (np.arange(len(assets)) if columns is None else columns) * len(dates) + rows[:, None]
    is_filled = ~np.isnan(values)
    places, filled = places[is_filled], values[is_filled]
    panel = np.full(len(dates) * len(assets), np.nan)
    panel[places] = filled
    if repeats := len(filled) - int(np.count_nonzero(panel == panel)):
        if (clashes := panel[places] != filled).any():
            place = places[clashes.argmax()]
            first, *_, last = np.nonzero(is_filled)[0][places == place]
            hint = ", or name the column of tickers with --asset-column" if repeats > 9 else ""
            raise DataError(
                f"{table.at(last)}: {quoted(assets[place // len(dates)])} has a second, different "
                f"value for {period_label(index[place % len(dates)])}, after line "
                f"{table.lines[first]}: remove one{hint}"
            )
        notices.append(f"{table.place}: left out {counted(repeats, 'value')} repeated exactly")
    return pd.DataFrame(panel.reshape(len(assets), len(dates)).T, index, labels, copy=False)

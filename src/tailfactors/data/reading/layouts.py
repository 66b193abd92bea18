"""From a wide or a long table to numbers by date and asset."""

from dataclasses import dataclass

import numpy as np

from tailfactors.data.arrays import Floats
from tailfactors.data.options import ReadOptions
from tailfactors.data.reading import vocabulary
from tailfactors.data.reading.columns import Selection, long_column, unknown_field, wide_columns
from tailfactors.data.reading.finder import DatedTable
from tailfactors.data.reading.grids import quoted
from tailfactors.data.reading.history import History
from tailfactors.data.reading.meaning import look_like_fields
from tailfactors.data.reading.numbers import is_text, read_numbers, text_columns
from tailfactors.data.reading.pivot import from_long, from_wide
from tailfactors.data.reading.row_dates import RowDates, row_dates, time_column
from tailfactors.data.reading.table import Table
from tailfactors.data.reading.vocabulary import word
from tailfactors.errors import DataError, counted, listing

_MISSING_CODES = (-99.99, -999.0, -999.99, -9999.0, -99999.0)
_CRSP_CODES = (-44.0, -55.0, -66.0, -77.0, -88.0, -99.0)


@dataclass(frozen=True)
class Quotes:
    """A table's numbers by date and asset, before it is settled what they mean."""

    history: History
    place: str
    # The name of the file or the sheet.
    name: str
    field: str
    has_percent_signs: bool
    # False where the table does not name its one asset, and the file's name stands in.
    is_named: bool = True
    # The whole table, where one column of it was asked for.
    context: Floats | None = None


def read_quotes(dated: DatedTable, options: ReadOptions, notices: list[str]) -> Quotes:
    table = dated.table
    notices += table.notices
    time_position = time_column(table, dated.date_column)
    when = row_dates(dated, time_position, options.date_order, notices)
    among = _data_columns(table, dated.date_column, time_position)
    asset_column = _asset_column(table, among, len(when.dates), options)
    if asset_column is None:
        return _wide(table, among, when, options, notices)
    position = long_column(table, [at for at in among if at != asset_column], options.column)
    field = table.names[position]
    values, has_percent_signs = field_values(table, [position], field, options, notices)
    codes, assets = table.labels(asset_column)
    if "" in assets and (nameless := ~np.isnan(values[:, 0]) & (codes == assets.index(""))).any():
        raise DataError(f"{table.at(nameless.argmax())} names no asset: add it, or remove the row")
    history = from_long(table, values, when, codes[:, None], assets, notices)
    if "" in assets:
        history = history.columns(np.array(assets) != "")
    return Quotes(history, table.place, table.name, field, has_percent_signs)


def _data_columns(table: Table, date_column: int, time_position: int | None) -> list[int]:
    """All but the dates, empty columns, and the row numbers that pandas and R write."""
    is_headed = any(table.names)
    among = []
    for position, name in enumerate(table.names):
        is_nameless = not name or (position == 0 and name in ("Unnamed: 0", "index", "#"))
        if position in (date_column, time_position):
            continue
        if not is_nameless:
            among.append(position)
        elif position < date_column and not is_text(table.cells[position]):
            continue
        elif any(table.text(position)):
            is_spanned = any(row[position] for row in table.header) or len(table.header) > 1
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
        if len(among) > 1 and (dates_repeat or is_identifier or is_text(table.cells[position])):
            return position
    if not dates_repeat or len(among) < 2:
        return None
    return next((position for position in among[:20] if is_text(table.cells[position])), None)


def field_values(
    table: Table, positions: list[int], field: str, options: ReadOptions, notices: list[str]
) -> tuple[Floats, bool]:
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
    if len(low := np.flatnonzero(np.fmin.reduce(values) <= max(codes))):
        part = values[:, low]
        is_code = np.isin(part, [*codes, *np.array(codes, np.float32)])
        if is_code.any():
            found = listing([f"{code:g}" for code in np.unique(part[is_code])])
            notices.append(
                f"{table.place}: read {found} as missing ({counted(is_code.sum(), 'cell')})"
            )
            # The table may be read again, for another column.
            values = values.copy("F")
            values[:, low] = np.where(is_code, np.nan, part)
    return values, numbers.has_percent_signs


def _wide(
    table: Table, among: list[int], when: RowDates, options: ReadOptions, notices: list[str]
) -> Quotes:
    if not any(table.names) and len(among) > 1:
        raise DataError(f"{table.place} has no header: add a first row that names the columns")
    chosen = wide_columns(table, among, options.column, notices)

    def quotes(selection: Selection, context: Floats | None = None) -> Quotes:
        values, signs = field_values(table, selection.positions, selection.field, options, notices)
        history = from_wide(table, values, when, selection.assets or [table.name], notices)
        is_named = bool(selection.assets)
        return Quotes(history, table.place, table.name, selection.field, signs, is_named, context)

    if chosen.field or chosen.assets is None:
        return quotes(chosen)
    words = text_columns(table, chosen.positions)
    numeric = dict(zip(chosen.positions, chosen.assets, strict=True))
    for position in words:
        del numeric[position]
    if options.column is not None:
        position = table.position(options.column, "--column")
        others = _readable(table, list(numeric)[:50], options)
        if others is not None and look_like_fields(others):
            return quotes(Selection([position], None, table.names[position]))
        return quotes(Selection([position], [table.names[position]]), others)
    if not numeric:
        return quotes(chosen)
    if words:
        left_out = listing([quoted(table.names[at]) for at in words])
        notices.append(f"{table.place}: left out {left_out}, with text and no numbers")
    whole = quotes(Selection(list(numeric), list(numeric.values())))
    if options.values is None and look_like_fields(whole.history.values):
        raise unknown_field(table, chosen.assets, ", or pass --values prices if each is an asset")
    return whole


def _readable(table: Table, positions: list[int], options: ReadOptions) -> Floats | None:
    """Columns that were not asked for are only evidence, so a fault in them is no error."""
    try:
        return field_values(table, positions, "", options, [])[0] if positions else None
    except DataError:
        return None

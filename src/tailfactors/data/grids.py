"""From a file's bytes to rectangles of cells, with nothing yet interpreted."""

import ast
import codecs
import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
from charset_normalizer import from_bytes
from numpy.typing import NDArray
from python_calamine import CalamineError, CalamineWorkbook

from tailfactors.data.files import UNPACK_ERRORS, WORKBOOKS, File
from tailfactors.data.limits import require_shape, require_within
from tailfactors.errors import DataError, OptionError

Rows = NDArray[np.intp]

# In order of preference: a comma beside another separator is a decimal or thousands mark.
_SEPARATORS = "\t;|,"
_NOT_SEPARATORS = re.compile(rb'"[^"]*"|[^\t;|,"]+|"')
# In order of preference: nearly any bytes are Windows-1252, but few are UTF-8 by chance.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BATCH_CELLS = 500_000


@dataclass(frozen=True)
class Grid:
    """Cells by column: text, or typed where `header` comes with the format. Empty ones are null."""

    place: str
    name: str
    cells: pa.Table
    separator: str = ""
    header: list[list[str]] | None = None
    # For text with uneven lines: the line that each row starts on, and its number of cells.
    lines: Rows | None = field(default=None, repr=False)
    widths: Rows | None = field(default=None, repr=False)

    def line_numbers(self, rows: Rows) -> Rows:
        return rows + 1 if self.lines is None else self.lines[rows]

    def take(self, rows: Rows) -> pa.Table:
        """The cells of ascending rows, without a copy if they are adjacent."""
        is_run = len(rows) and rows[-1] - rows[0] + 1 == len(rows)
        return self.cells.slice(rows[0], len(rows)) if is_run else self.cells.take(rows)

    def text(self, rows: Rows) -> list[list[str]]:
        columns = (map(label, column.to_pylist()) for column in self.take(rows).columns)
        return [list(row) for row in zip(*columns, strict=True)]


def label(cell: object) -> str:
    """A cell's text, less padding and the guards that keep it text in a spreadsheet."""
    if cell is None:
        return ""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    text = str(cell).strip()
    if not text.isascii():
        # macOS writes é as two characters, and web pages add invisible ones.
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ").strip("\ufeff\u200b ")
    if text[:1] in "'=\"" and (guarded := re.fullmatch(r"""'([-=+@\d].*)|=?"([^"]*)\"""", text)):
        return guarded[1] or guarded[2]
    return text


def quoted(cell: object) -> str:
    """A cell for a one-line message."""
    text = label(cell)
    return repr(text if len(text) <= 50 else text[:50] + "…")


def read_grids(file: File, encoding: str | None, notices: list[str]) -> list[Grid]:
    """One grid for a text or Parquet file, and one for each sheet of a workbook."""
    if not file.content or file.content.isspace():
        raise DataError(f"{file.place} is empty: export it again")
    if file.content.startswith(b"PAR1") or file.suffix in (".parquet", ".pq"):
        return [_parquet_grid(file)]
    # Some vendors name a text file .xls, so the content decides.
    is_packed = file.content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))
    if is_packed or (file.suffix in WORKBOOKS and file.suffix != ".xls"):
        return _workbook_grids(file)
    return [_text_grid(file, _utf8(file, encoding, notices))]


def grid_of_rows(place: str, name: str, rows: Iterable[Sequence[str]]) -> Grid:
    return Grid(place, name, _rectangle(place, iter(rows)))


def _utf8(file: File, encoding: str | None, notices: list[str]) -> bytes:
    try:
        if encoding is not None:
            return file.content.decode(encoding).removeprefix("\ufeff").encode()
    except LookupError as error:
        raise OptionError(f"{encoding!r} is not an encoding: try one such as cp1250") from error
    except UnicodeError as error:
        raise DataError(f"{file.place} is not {encoding} text: change --encoding") from error
    # A table is mostly punctuation and digits, which the default threshold takes for noise.
    matches = from_bytes(file.content, cp_isolation=_ENCODINGS, threshold=99)
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in str(match):
        raise DataError(
            f"{file.place} is not CSV, Excel or Parquet, or it holds bytes that are not text in "
            "UTF-8, UTF-16 or Windows-1252: export it again, or pass --encoding"
        )
    if match.encoding == "cp1252":
        notices.append("text was read as Windows-1252; if names look wrong, pass --encoding")
    return (
        file.content.removeprefix(codecs.BOM_UTF8)
        if match.encoding == "utf_8"
        else str(match).encode()
    )


def _separator(place: str, text: bytes) -> str:
    """Sniff the commonest pattern of separators, so that titles and notes have no say."""
    lines = (line[:2000] for line in text[: 2**20].splitlines()[:100])
    patterns = Counter(filter(None, (_NOT_SEPARATORS.sub(b"", line) for line in lines)))
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        commonest = max(patterns, key=lambda found: (patterns[found], len(found)), default=b"")
        return sniffer.sniff(commonest.decode(), _SEPARATORS).delimiter
    except csv.Error as error:
        raise DataError(
            f"{place} has only one column: separate the columns with commas, semicolons, tabs or |"
        ) from error


def _text_grid(file: File, text: bytes) -> Grid:
    separator = _separator(file.place, text)
    if (cells := _even_cells(file.place, text, separator)) is not None:
        return Grid(file.place, file.stem, cells, separator)
    lines: list[int] = []
    widths: list[int] = []
    cells = _rectangle(file.place, _uneven_rows(file.place, text, separator, lines, widths))
    return Grid(file.place, file.stem, cells, separator, None, np.array(lines), np.array(widths))


def _even_cells(place: str, text: bytes, separator: str) -> pa.Table | None:
    """Split at Arrow's speed, if every line is one row with as many cells as the first."""
    first = re.match(rb"[^\r\n]*", text)
    assert first is not None
    width = re.sub(rb'"[^"]*"', b"", first[0]).count(separator.encode()) + 1
    n_lines = text.count(b"\n") + (not text.endswith(b"\n"))
    require_shape(place, n_lines, width, filled=len(text))
    names = [str(position) for position in range(width)]
    # Each block makes one chunk of every column, so wide tables need large blocks.
    block_size = min(2**20 + 8192 * width, 2**28)
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(text),
            pyarrow.csv.ReadOptions(column_names=names, block_size=block_size),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    return cells if cells.num_rows == n_lines else None


def _uneven_rows(
    place: str, text: bytes, separator: str, lines: list[int], widths: list[int]
) -> Iterator[list[str]]:
    stream = io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="")
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            # A quote left open swallows the rows after it into one cell.
            if reader.line_num > line and any(
                cell.partition("\n")[2].count(separator) >= max(len(row) - 1, 1) for cell in row
            ):
                raise csv.Error
            if row:
                lines.append(line)
                widths.append(len(row))
                yield row
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"{place}, line {line}: a quote is left open, or a cell is far too long: correct it"
        ) from error


def _rectangle(place: str, rows: Iterator[Sequence[str]]) -> pa.Table:
    """Pad the rows to one width, in batches, since Python's strings are many times Arrow's size."""
    batches = []
    n_rows = width = filled = 0
    while batch := list(islice(rows, max(_BATCH_CELLS // width, 100) if width else 1000)):
        n_rows += len(batch)
        width = max(width, *map(len, batch))
        filled += sum(map(len, batch))
        require_shape(place, n_rows, width, filled)
        padded = zip_longest(*batch)
        columns = (pa.array([cell or None for cell in cells], pa.string()) for cells in padded)
        batches.append(pa.table({str(n): column for n, column in enumerate(columns)}))
    return pa.concat_tables(batches, promote_options="default") if batches else pa.table({})


def _workbook_grids(file: File) -> list[Grid]:
    try:
        if file.content.startswith(b"PK"):
            _check_workbook(file)
        # Its notice about merged cells concerns an option that older versions lack.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            book = CalamineWorkbook.from_filelike(io.BytesIO(file.content))
            sheets = {
                name: book.get_sheet_by_name(name).to_python(skip_empty_area=False)
                for name in book.sheet_names
            }
    except (CalamineError, *UNPACK_ERRORS) as error:
        raise DataError(
            f"{file.place} is not a workbook that can be read: save it again, without a password"
        ) from error
    filled = {name: rows for name, rows in sheets.items() if rows}
    if not filled:
        raise DataError(f"{file.place} is empty: export it again")
    return [
        grid_of_rows(
            f"{file.place}, sheet {quoted(name)}" if len(filled) > 1 else file.place,
            name if len(filled) > 1 else file.stem,
            ([label(cell) for cell in row] for row in rows),
        )
        for name, rows in filled.items()
    ]


def _check_workbook(file: File) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell could exhaust the memory."""
    with zipfile.ZipFile(io.BytesIO(file.content)) as archive:
        size = sum(entry.file_size for entry in archive.infolist())
        require_within(file.place, size, "bytes of workbook")
        for name in archive.namelist():
            if "worksheets/" in name and name.endswith(".xml"):
                sheet = archive.read(name)
                letters = re.findall(rb' r="([A-Z]{1,7})\d', sheet)
                last = max(set(letters), key=lambda found: (len(found), found), default=b"")
                width = sum((code - 64) * 26**n for n, code in enumerate(reversed(last)))
                height = max(map(int, re.findall(rb'row r="(\d{1,12})"', sheet)), default=0)
                require_shape(file.place, height, width, len(letters))


def _parquet_grid(file: File) -> Grid:
    try:
        parquet = pyarrow.parquet.ParquetFile(pa.BufferReader(file.content))
        facts = parquet.metadata
        require_shape(file.place, facts.num_rows, facts.num_columns)
        size = sum(facts.row_group(group).total_byte_size for group in range(facts.num_row_groups))
        require_within(file.place, size, "unpacked bytes")
        cells, header = _as_pandas_meant(parquet.read())
        cells.validate(full=True)
        for column in cells.columns:
            if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
                pc.min_max(column).as_py()  # Raises if a date is beyond the calendar.
    except DataError:
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError, OverflowError) as error:
        raise DataError(f"{file.place} is not a whole Parquet file: export it again") from error
    return Grid(file.place, file.stem, cells, header=header)


def _as_pandas_meant(cells: pa.Table) -> tuple[pa.Table, list[list[str]]]:
    """pandas stores its index last, periods as counts, and a header of several rows as tuples."""
    layout, names = cells.schema.pandas_metadata or {}, cells.column_names
    for column in layout.get("columns", ()):
        if period := re.fullmatch(r"period\[(.+)\]", column["numpy_type"]):
            position = names.index(column["field_name"])
            ordinals = cells.column(position).cast(pa.int64()).to_numpy()
            ends = pd.PeriodIndex.from_ordinals(ordinals, freq=period[1]).end_time.normalize()
            cells = cells.set_column(position, names[position], pa.array(ends))
    index = [name for name in layout.get("index_columns", ()) if isinstance(name, str)]
    order = sorted(range(len(names)), key=lambda position: names[position] not in index)
    depth = max(len(layout.get("column_indexes", ())), 1)
    header = zip(*(_levels(names[position], depth) for position in order), strict=True)
    return cells.select(order), [list(row) for row in header]


def _levels(name: str, depth: int) -> list[str]:
    levels: Any = [""] * (depth - 1) + [re.sub(r"^__index_level_\d+__$", "", name)]
    if depth > 1 and re.fullmatch(
        rf"\((?:(?:'[^'\\\n]*'|\"[^\"\\\n]*\")(?:, |\)$)){{{depth}}}", name
    ):
        levels = ast.literal_eval(name)
    return [label(level) for level in levels]

"""From a file's bytes to grids, by its format."""

from tailfactors.data.reading.delimited import text_grid
from tailfactors.data.reading.files import WORKBOOKS, File
from tailfactors.data.reading.grids import Grid
from tailfactors.data.reading.parquet import parquet_grid
from tailfactors.data.reading.workbooks import workbook_grids
from tailfactors.errors import DataError


def read_grids(file: File, encoding: str | None, notices: list[str]) -> list[Grid]:
    """One grid for a text or Parquet file, and one for each sheet of a workbook."""
    if not file.content or file.content.isspace():
        raise DataError(f"{file.place} is empty: export it again")
    if is_text_file(file):
        return [text_grid(file, encoding, notices)]
    return [parquet_grid(file)] if _is_parquet(file) else workbook_grids(file)


def is_text_file(file: File) -> bool:
    # Some vendors name a text file .xls, so the content decides.
    is_workbook = file.content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) or (
        file.suffix in WORKBOOKS and file.suffix != ".xls"
    )
    return not (is_workbook or _is_parquet(file))


def _is_parquet(file: File) -> bool:
    return file.content.startswith(b"PAR1") or file.suffix in (".parquet", ".pq")

"""Reading leaves the process as it found it: within its memory, and with its warnings."""

import bz2
import gzip
import lzma
import tracemalloc
import warnings
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tailfactors.data.holdings.reader import read_holdings
from tailfactors.data.read import limits, read_panel
from tailfactors.data.read.files import sources as files
from tailfactors.errors import DataError

PACKERS = {
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lambda text: lzma.compress(text, preset=0),
    ".zst": lambda text: pa.compress(text, "zstd", asbytes=True),
}
PRICES = pd.DataFrame({"A": np.linspace(50, 60, 400)}, pd.bdate_range("2020", periods=400))


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_stream_past_the_limit_is_refused_without_being_held(suffix, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_CHUNK", 2**16)
    monkeypatch.setattr(files, "_HELD_UNMEASURED", 2**18)
    monkeypatch.setitem(limits.MOST, "unpacked bytes", 2**24)
    path = tmp_path / f"large.csv{suffix}"
    path.write_bytes(PACKERS[suffix](b"0" * 2**20) * 17)
    tracemalloc.start()
    try:
        with pytest.raises(DataError, match="past the limit"):
            read_panel(path)
        assert tracemalloc.get_traced_memory()[1] < 2**23
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_stream_that_was_measured_first_is_read_whole(suffix, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_CHUNK", 2**8)
    monkeypatch.setattr(files, "_HELD_UNMEASURED", 2**10)
    path = tmp_path / f"prices.csv{suffix}"
    path.write_bytes(PACKERS[suffix](PRICES.to_csv().encode()))
    np.testing.assert_allclose(read_panel(path).returns, PRICES.pct_change()[1:])


def test_a_workbook_that_is_packed_too_tightly_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", b"0" * 70_000_000)
    with pytest.raises(DataError, match="past the limit"):
        read_panel(tmp_path / "book.xlsx")


@pytest.mark.parametrize("read", [read_panel, read_holdings])
def test_too_little_memory_is_a_one_line_error(read, tmp_path, monkeypatch):
    PRICES.to_csv(tmp_path / "prices.csv.gz")
    monkeypatch.setattr(files, "_joined", lambda chunks: bytes(2**62))
    with pytest.raises(DataError, match="does not fit in the memory"):
        read(tmp_path / "prices.csv.gz")


def test_workbooks_are_read_without_warning(tmp_path):
    PRICES[:5].to_excel(tmp_path / "book.xlsx")
    with warnings.catch_warnings(action="error"):
        assert list(read_panel(tmp_path / "book.xlsx").returns) == ["A"]


@pytest.mark.parametrize("is_filled", [True, False])
def test_repeated_cells_count_in_an_opendocument_sheet_unless_empty(is_filled, tmp_path):
    cell = '<table:table-cell office:value-type="{0}" office:{0}-value="{1}"/>'.format
    rows = [cell("string", "Date") + cell("string", "A")]
    rows += [cell("date", f"2020-01-0{n}") + cell("string", 50 + n) for n in (2, 3)]
    value = 'office:value-type="float" office:value="1"' * is_filled
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr(
            "content.xml",
            '<table:table table:name="One">'
            + "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
            + '<table:table-row table:number-rows-repeated="9000"><table:table-cell '
            + f'table:number-columns-repeated="1000" {value}/></table:table-row></table:table>',
        )
    if is_filled:
        with pytest.raises(DataError, match="past the limit"):
            read_panel(tmp_path / "book.ods")
    else:
        assert read_panel(tmp_path / "book.ods").returns.shape == (1, 1)

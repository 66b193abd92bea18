"""Made-up look-alikes of what vendors export, each read to known returns."""

import gzip
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from tailfactors.data.read import read_panel

DAYS = pd.to_datetime(["2021-03-15", "2021-03-16", "2021-03-17"])
# Every layout below holds A at 100, 110, 99 and, where it has a second asset, B at 20, 19, 19.95.
A, B = [0.1, -0.1], [-0.05, 0.05]

TWO_ASSETS = {
    "plain": "Date,A,B\n2021-03-15,100,20\n2021-03-16,110,19\n2021-03-17,99,19.95\n",
    "newest first, no corner": ",A,B\n20210317,99,19.95\n20210316,110,19\n20210315,100,20",
    "dates last": "B,A,Date\n20,100,3/15/2021\n19,110,3/16/2021\n19.95,99,3/17/2021\n",
    "row numbers": ",date,A,B\n0,2021-03-15,100,20\n1,2021-03-16,110,19\n2,2021-03-17,99,19.95\n",
    "R": '"A" \t"B"\n"2021-03-15"\t100\t20\n"2021-03-16"\t110\t19\n"2021-03-17"\t99\t19.95\n',
    "titles and notes": (
        "Prices, daily\nExported,2021-03-18\n\nDate,A,B\n,USD,USD\n\n15 Mar 2021,100,20\n,,\n"
        "# a halt, lifted\n16 Mar 2021,110,19\nDate,A,B\n17 Mar 2021,99,19.95\nAverage,103,19.6\n"
        "Source: made up\n"
    ),
    "a date for a title": (
        "2021-03-18\nDate,A,B\n2021-03-15,100,20\n2021-03-16,110,19\n2021-03-17,99,19.95"
    ),
    "decimal commas": (
        "sep=;\nDatum;A;B\n15.03.2021;1.000,00 €;20\n16.03.2021;1.100;19\n17.03.2021;990;19,95\n"
    ),
    "currency": (
        'Date|A|B\n"Mar 15, 2021"|$1,000.00|CHF 2\'000\n"Mar 16, 2021"|$1,100|CHF 1\'900\n'
        '"Mar 17, 2021"|$990|CHF 1\'995\n'
    ),
    "dates across": "Ticker,2021-03-15,2021-03-16,2021-03-17\nA,100,110,99\nB,20,19,19.95\n",
    "field over ticker": (
        "Price,Close,Close,Adj Close,Adj Close,Volume,Volume\nTicker,A,B,A,B,A,B\nDate,,,,,,\n"
        "2021-03-15,1,1,100,20,5,5\n2021-03-16,1,1,110,19,6,6\n2021-03-17,1,1,99,19.95,7,7\n"
    ),
    "merged ticker over field": (
        ",A,,B,\nDate,Volume,Close,Volume,Close\n"
        "2021-03-15,5,100,5,20\n2021-03-16,6,110,6,19\n2021-03-17,7,99,7,19.95\n"
    ),
    "a field that only one asset has": (
        "Price,Adj Close,Adj Close,Close,Close\nTicker,A,B,A,B\n"
        "2021-03-15,100,,1,20\n2021-03-16,110,,1,19\n2021-03-17,99,,1,19.95\n"
    ),
    "joined names": (
        "Index,A.Close,A.Adjusted,B.Close,B.Adjusted\n"
        "2021-03-15,1,100,1,20\n2021-03-16,1,110,1,19\n2021-03-17,1,99,1,19.95\n"
    ),
    "name, code and currency": (
        "Name,Alpha,Beta\nCode,A,B\nCURRENCY,U$,U$\n"
        "2021-03-15,100,20\n2021-03-16,110,19\n2021-03-17,99,19.95\n"
    ),
    "dates for each asset": (
        "A,,,B,\nDate,PX_LAST,,Date,PX_LAST\n2021-03-15,100,,2021-03-17,19.95\n"
        "2021-03-16,110,,2021-03-16,19\n2021-03-17,99,,2021-03-15,20\n"
    ),
    "a block for each asset": (
        "A\nDate,Close\n2021-03-15,100\n2021-03-16,110\n2021-03-17,99\n\n"
        "B\nDate,Close\n2021-03-15,20\n2021-03-16,19\n2021-03-17,19.95\n"
    ),
    "long, as on Kaggle": "date,open,close,volume,Name\n"
    + "".join(
        f"2021-03-{15 + n},1,{price},900,{asset}\n"
        for asset, prices in (("A", (100, 110, 99)), ("B", (20, 19, 19.95)))
        for n, price in enumerate(prices)
    ),
    "long, unknown words": (
        "päivä,osake,hinta\n2021-03-15,A,100\n2021-03-15,B,20\n2021-03-16,A,110\n"
        "2021-03-16,B,19\n2021-03-17,A,99\n2021-03-17,B,19.95\n"
    ),
    "long, each market's own midnight": (
        "Date,Symbol,Close\n2021-03-15 00:00:00+09:00,A,100\n2021-03-15 00:00:00-04:00,B,20\n"
        "2021-03-16 00:00:00+09:00,A,110\n2021-03-16 00:00:00-04:00,B,19\n"
        "2021-03-17 00:00:00+09:00,A,99\n2021-03-17 00:00:00-04:00,B,19.95\n"
    ),
    "each market's own close": (
        "Date,A,B\n2021-03-15T06:00Z,100,\n2021-03-15T20:00Z,,20\n2021-03-16T06:00Z,110,\n"
        "2021-03-16T20:00Z,,19\n2021-03-17T06:00Z,99,\n2021-03-17T20:00Z,,19.95\n"
    ),
    "percent signs": "Date,A,B\n2021-03-16,10%,(5.0%)\n2021-03-17,−10 %,+5%\n",
    "CRSP": (
        "PERMNO,date,TICKER,PRC,RET\nA,20210315,X,-50,C\nA,20210316,X,27,0.1\n"
        "A,20210317,Y,25,-0.1\nB,20210315,Z,9,-66.0\nB,20210316,Z,9,-0.05\nB,20210317,Z,9,0.05\n"
    ),
}
ONE_ASSET = {
    "Yahoo": (
        "Date,Open,High,Low,Close,Adj Close,Volume\n2021-03-15,1,1,1,1,100,5\n"
        "2021-03-16,1,1,1,1,110,5\n2021-03-17,1,1,1,1,99,5\n2021-03-18,null,null,null,null,null,null"
    ),
    "yfinance history": (
        "Date,Open,Close,Volume,Dividends,Stock Splits\n2021-03-15 00:00:00+09:00,1,100,5,0,0\n"
        "2021-03-16 00:00:00+09:00,1,110,5,0,0\n2021-03-17 00:00:00+09:00,1,99,5,0,0\n"
    ),
    "Nasdaq": (
        "Date, Close/Last, Volume, Open\n03/17/2021, $99.00, 5, $1\n03/16/2021, $110, N/A, $1\n"
        "03/15/2021, $100, 5, $1\n"
    ),
    "Investing.com in German": (
        '"Datum","Zuletzt","Eröffn.","Vol.","+/- %"\n"17.03.2021","99,00","1,0","1,2M","-10,00%"\n'
        '"16.03.2021","110,00","1,0","","10,00%"\n"15.03.2021","100,00","1,0","7K","0,10%"\n'
    ),
    "Stooq in bulk": (
        "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<CLOSE>,<VOL>\nA,D,20210315,000000,1,100,5\n"
        "A,D,20210316,000000,1,110,5\nA,D,20210317,000000,1,99,5\n"
    ),
    "total return index": (
        "Dates,PX_LAST,TOT_RETURN_INDEX_GROSS_DVDS\n44270,1,100\n44271,1,110\n44272,1,99\n"
    ),
    "units": "Date,Close,Volume\n,USD,lots\n2021-03-15,100,1\n2021-03-16,110,1\n2021-03-17,99,1",
    "Unix time": "timestamp,close\n1615766400000,100\n1615852800000,110\n1615939200000,99\n",
    "no header": "2021-03-15,100\n2021-03-16,110\n2021-03-17,99\n",
    "midpoints": "date,PRC,VOL\n2021-03-15,100,1\n2021-03-16,-110,0\n2021-03-17,99,1\n",
}


def assert_reads(source, expected, **options):
    returns = read_panel(source, **options).returns
    assert list(returns.index) == list(DAYS[1:])
    assert sorted(returns.columns) == sorted(expected)
    np.testing.assert_allclose(returns[list(expected)].T, list(expected.values()), atol=1e-12)


@pytest.mark.parametrize("name", [*TWO_ASSETS, *ONE_ASSET])
def test_text_layouts(name, tmp_path):
    path = tmp_path / "A.csv"
    path.write_text((TWO_ASSETS | ONE_ASSET)[name], encoding="utf-8")
    assert_reads(path, {"A": A, "B": B} if name in TWO_ASSETS else {"A": A})


@pytest.mark.parametrize(
    "name", ["field over ticker", "dates for each asset", "a block for each asset"]
)
def test_the_same_layouts_in_a_workbook(name, tmp_path):
    def typed(cell):
        if cell.startswith("2021-"):
            return pd.Timestamp(cell).to_pydatetime()
        return float(cell) if cell[:1].isdigit() else cell or None

    book = openpyxl.Workbook()
    for line in TWO_ASSETS[name].splitlines():
        book.active.append([typed(cell) for cell in line.split(",")])
    book.create_sheet("Notes").append(["Made up", "for a test"])
    book.save(tmp_path / "book.xlsx")
    assert_reads(tmp_path / "book.xlsx", {"A": A, "B": B})


def test_an_opendocument_spreadsheet(tmp_path):
    def row(*cells):
        inside = "".join(
            f'<table:table-cell office:value-type="{kind}" office:{key}="{value}"/>'
            for kind, key, value in cells
        )
        return f"<table:table-row>{inside}</table:table-row>"

    rows = row(("string", "string-value", "Date"), ("string", "string-value", "A"))
    for day, price in zip(DAYS, (100, 110, 99), strict=True):
        rows += row(("date", "date-value", day.date()), ("currency", "value", price))
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="One">{rows}</table:table>')
    assert_reads(tmp_path / "book.ods", {"A": A})


@pytest.fixture
def prices():
    return pd.DataFrame({"A": [100, 110, 99], "B": [20, 19, 19.95]}, DAYS.rename("Date"))


def test_a_sheet_for_each_asset(prices, tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for asset, close in prices.items():
            close.to_frame("Close").to_excel(book, sheet_name=asset)
    assert_reads(tmp_path / "book.xlsx", {"A": A, "B": B})
    assert_reads(tmp_path / "book.xlsx", {"B": B}, table="B")


@pytest.mark.parametrize(
    "shape",
    [
        lambda prices: prices.rename_axis(None),
        lambda prices: prices.tz_localize("Asia/Tokyo"),
        lambda prices: prices.to_period("D"),
        lambda prices: prices.set_axis(prices.index.date),
        lambda prices: prices.astype(str).reset_index(),
        lambda prices: pd.concat({"Volume": prices * 0 + 5, "Close": prices}, axis=1),
        lambda prices: prices.rename_axis(columns="ticker").stack().to_frame("close"),
        lambda prices: prices.reset_index().melt("Date").astype({"variable": "category"}),
    ],
)
def test_parquet_as_pandas_writes_it(shape, prices, tmp_path):
    shape(prices).to_parquet(tmp_path / "prices.parquet")
    assert_reads(tmp_path / "prices.parquet", {"A": A, "B": B})


def test_a_file_for_each_asset_as_a_list_a_folder_or_an_archive(prices, tmp_path):
    folder = tmp_path / "prices"
    folder.mkdir()
    texts = {asset: close.to_frame("Close").to_csv().encode() for asset, close in prices.items()}
    (folder / "A.csv.gz").write_bytes(gzip.compress(texts["A"]))
    (folder / "B.CSV.xz").write_bytes(lzma.compress(texts["B"]))
    (folder / "GONE.csv").write_text("Date,Close\n")
    for name in ("EMPTY.csv", ".DS_Store", "logo.png"):
        (folder / name).touch()
    with zipfile.ZipFile(tmp_path / "prices.zip", "w") as archive:
        for asset, text in texts.items():
            archive.writestr(f"daily/{asset}.txt", text)
    for source in (folder, sorted(folder.glob("[AB].*")), tmp_path / "prices.zip"):
        assert_reads(source, {"A": A, "B": B})
    notices = " ".join(read_panel(folder).notices)
    assert all(name in notices for name in ("EMPTY.csv", "GONE.csv", "logo.png"))


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zip", ".zst"])
def test_each_packing(suffix, prices, tmp_path):
    path = tmp_path / f"prices.tsv{suffix}"
    if suffix == ".zst":
        path.write_bytes(pa.compress(prices.to_csv(sep="\t").encode(), "zstd", asbytes=True))
    else:
        prices.to_csv(path, sep="\t")
    assert_reads(path, {"A": A, "B": B})


def test_files_that_share_a_column_name_are_named_by_file(prices, tmp_path):
    for asset, close in prices.items():
        close.to_frame("Value").to_csv(tmp_path / f"{asset}.csv")
    assert_reads(tmp_path, {"A": A, "B": B})


def test_consecutive_files_lose_no_return_at_the_join(prices, tmp_path):
    prices[:2].to_csv(tmp_path / "early.csv")
    prices[2:].to_csv(tmp_path / "late.csv")
    assert_reads(tmp_path, {"A": A, "B": B})


def test_overlapping_files_at_different_levels_join_by_returns(prices, tmp_path):
    prices[:2].to_csv(tmp_path / "early.csv")
    (prices[1:] * 7).to_csv(tmp_path / "late.csv")
    assert_reads(tmp_path, {"A": A, "B": B})


def test_an_overlap_elsewhere_loses_no_return_at_a_join(prices, tmp_path):
    prices[:2].to_csv(tmp_path / "early.csv")
    prices[2:].to_csv(tmp_path / "late.csv")
    prices[:2].to_csv(tmp_path / "again.csv")
    assert_reads(tmp_path, {"A": A, "B": B})


def test_a_file_of_returns_loses_no_return_at_a_join_of_prices(prices, tmp_path):
    prices[["A"]][:2].to_csv(tmp_path / "early.csv")
    prices[["A"]][2:].to_csv(tmp_path / "late.csv")
    (tmp_path / "b.csv").write_text("Date,B\n2021-03-16,-5%\n2021-03-17,5%\n")
    assert_reads(tmp_path, {"A": A, "B": B})
    assert list(read_panel(tmp_path).returns) == ["B", "A"]


def test_a_level_from_another_file_never_makes_a_return(tmp_path):
    (tmp_path / "one.csv").write_text("Date,A,B\n2021-03-15,100,5\n2021-03-16,,5\n2021-03-17,99,5")
    (tmp_path / "two.csv").write_text("Date,A,B\n2021-03-16,700,5\n2021-03-17,693,5")
    np.testing.assert_allclose(read_panel(tmp_path).returns["A"], [np.nan, -0.01])


def test_overlapping_files_make_no_return_across_an_absence(prices, tmp_path):
    prices[:2].to_csv(tmp_path / "1.csv")
    prices[["A"]][1:].to_csv(tmp_path / "2.csv")
    (tmp_path / "3.csv").write_text("Date,A\n2021-03-17,99\n2021-03-18,99\n")
    (tmp_path / "4.csv").write_text("Date,A,B\n2021-03-18,99,700\n2021-03-19,99,770\n")
    np.testing.assert_allclose(read_panel(tmp_path).returns["B"], [-0.05, np.nan, np.nan, 0.1])


def test_a_file_name_is_spelled_as_a_header_would_be(prices, tmp_path):
    prices["A"].to_frame("Close").to_csv(tmp_path / "Nestle\u0301.csv")
    assert_reads(tmp_path, {"Nestlé": A})


def test_several_tables_are_named_and_can_be_chosen(tmp_path):
    path = tmp_path / "industries.CSV"
    path.write_text(
        "Made up. Missing data are indicated by -99.99, or -999.\n\n  Value Weighted -- Monthly\n"
        ",Food ,Mines\n202001,  2.50, -99.99\n202002, -4.00,   6.00\n\n  Value Weighted -- Annual\n"
        ",Food ,Mines\n  2019, 21.00, -12.00\n  2020, -9.00,  30.00\n\nCopyright nobody\n"
    )
    monthly = read_panel(path)
    np.testing.assert_allclose(monthly.returns, [[0.025, np.nan], [-0.04, 0.06]])
    assert list(monthly.returns.index.day) == [31, 29]
    assert "table 1 of 2 ('Value Weighted -- Monthly')" in monthly.summary
    assert "2 'Value Weighted -- Annual'" in monthly.notices[0]
    for choice in (2, "annual"):
        assert read_panel(path, table=choice).returns.loc["2020-12-31", "Mines"] == 0.3


def test_intraday_times_are_kept_and_zones_become_utc(tmp_path):
    (tmp_path / "zoned.csv").write_text(
        "Datetime,A\n2021-11-07 00:30:00-04:00,100\n2021-11-07 01:30:00-04:00,110\n"
        "2021-11-07 01:30:00-05:00,99\n"
    )
    (tmp_path / "split.csv").write_text(
        "Date,Time,A\n2021-11-07,4:30 AM,100\n2021-11-07,5:30 AM,110\n2021-11-07,6:30 AM,99\n"
    )
    for path in tmp_path.iterdir():
        returns = read_panel(path).returns
        assert list(returns.index.strftime("%H:%M")) == ["05:30", "06:30"]
        np.testing.assert_allclose(returns["A"], A)


@pytest.mark.parametrize(
    ("name", "shape", "last"),
    [
        ("ariva_semicolon_decimal_comma_BMW.csv", (748, 1), {"sep": ";", "decimal": ",", "at": 4}),
        ("investing_com_NYX.csv", (1081, 1), {"at": 1}),
        ("stooq_kaggle_aapl.us.txt", (749, 1), {"at": 4}),
        ("stooq_polish_aapl_us_d.csv", (503, 1), {"at": 4}),
        ("yahoo_single_IBM.csv", (749, 1), {"at": 5}),
        ("yfinance_single_3row_7203T.csv", (244, 1), {"skiprows": 2, "at": 1}),
        ("yfinance_multi_price_first_hourly.csv", (32, 5), {"skiprows": 2, "at": 1}),
    ],
)
def test_real_exports_match_pandas_told_the_layout(name, shape, last, market_data):
    path, options = market_data / "vendor" / name, dict(last)
    position = options.pop("at")
    table = pd.read_csv(path, index_col=0, parse_dates=True, **options).sort_index()
    returns = read_panel(path).returns
    assert returns.shape == shape
    np.testing.assert_allclose(
        returns.iloc[:, 0], table.iloc[:, position - 1].pct_change()[1:], atol=1e-12
    )


def test_the_other_real_exports(market_data):
    folder = market_data / "vendor"
    french = pd.read_csv(folder / "french_factors_daily.CSV", skiprows=4, index_col=0).dropna()
    np.testing.assert_allclose(
        read_panel(folder / "french_factors_daily.CSV").returns, french / 100
    )
    rate = read_panel(folder / "french_factors_daily.CSV", column="RF").returns
    np.testing.assert_allclose(rate["RF"], french["RF"] / 100)

    path = folder / "french_48_industry_monthly.CSV"
    industries = pd.read_csv(path, skiprows=11, nrows=24, index_col=0).replace(-99.99, np.nan)
    np.testing.assert_allclose(read_panel(path).returns, industries.dropna(axis=1, how="all") / 100)

    crsp = pd.read_csv(folder / "crsp_layout_made_up.csv", na_values="C")
    expected = crsp.pivot(index="date", columns="PERMNO", values="RET")
    np.testing.assert_allclose(read_panel(folder / "crsp_layout_made_up.csv").returns, expected)

    path = folder / "bloomberg_layout_made_up.xlsx"
    sheet = pd.read_excel(path, skiprows=6, index_col=0, engine="openpyxl")
    sheet = sheet.apply(pd.to_numeric, errors="coerce")
    np.testing.assert_allclose(read_panel(path).returns, (sheet / sheet.ffill().shift() - 1)[1:])

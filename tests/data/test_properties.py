"""Random panels in random layouts come back equal, and random damage never ends in a traceback."""

import csv
import io
import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tailfactors.data.holdings.reader import read_holdings
from tailfactors.data.read import read_returns
from tailfactors.data.side_tables import read_groups, read_membership
from tailfactors.errors import TailFactorsError

TICKERS = ["NA", "0700", "7203", "BRK.B", "Nestlé", "<b>x", "=1+1", "$x$", "[red]", "null", "A, B"]
DATES = ["%Y-%m-%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d-%b-%y", "%a, %B %d, %Y"]
DATES += ["%Y/%m/%d 16:00", "%Y-%m-%dT00:00:00+09:00"]


def random_prices(rng):
    assets = rng.sample(TICKERS, rng.randint(1, 5))
    numbers = np.random.default_rng(rng.getrandbits(32))
    steps = numbers.normal(0, 0.02, (rng.randint(25, 40), len(assets)))
    prices = (numbers.choice([5, 80, 2500], len(assets)) * np.exp(steps.cumsum(axis=0))).round(2)
    prices[:, 1:][numbers.random(prices[:, 1:].shape) < 0.1] = np.nan
    return pd.DataFrame(prices, pd.bdate_range("2019-12-09", periods=len(prices)), assets)


def random_file(prices, rng):
    spelling, missing = rng.choice(DATES), rng.choice(["", "#N/A", "null", "NaN", "-"])
    marks = str.maketrans(*rng.choice([(",", ","), (",.", ".,"), (",.", " ,"), (",", "'")]))
    pattern = rng.choice(["{:.2f}", "{:,.2f}", "${:,.2f}", "{:.2f} €"])
    days = [f"{day:{spelling}}" for day in prices.index]
    cells = prices.map(lambda x: pattern.format(x).translate(marks) if x == x else missing)
    assets, rows = list(prices), list(zip(days, cells.to_numpy().tolist(), strict=True))
    layout = rng.choice(["wide", "long", "two rows"])
    if layout == "wide":
        header, body = [["Date", *assets]], [[day, *row] for day, row in rows]
    elif layout == "long":
        header = [["Ticker", "Date", "Volume", "Close"]]
        body = [[a, day, "7", x] for day, row in rows for a, x in zip(assets, row, strict=True)]
    else:
        header = [["", *assets * 2], ["", *["Open"] * len(assets), *["Close"] * len(assets)]]
        header = header[:: rng.choice([1, -1])]
        body = [[day, *["1"] * len(assets), *row] for day, row in rows]
    body = body[:: rng.choice([1, -1])]
    if rng.random() < 0.3:
        body.insert(rng.randrange(len(body)), [])
    above = rng.choice([[], [["Daily prices"], []], [["Made up; 2020, by us"], ["Rows", "40"], []]])
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=rng.choice(",;\t|"),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        lineterminator=rng.choice(["\n", "\r\n", "\r"]),
    ).writerows([*above, *header, *body, *rng.choice([[], [[], ["Source: nobody"]]])])
    return text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("random") / "data.csv"


@settings(max_examples=150)
@given(st.integers(0, 2**32))
def test_random_layouts_read_back_equal(path, seed):
    rng = random.Random(seed)
    prices = random_prices(rng)
    path.write_bytes(random_file(prices, rng))
    returns = read_returns(path)
    assert sorted(returns) == sorted(prices) and list(returns.index) == list(prices.index[1:])
    for asset, column in prices.items():
        expected = column.dropna().pct_change().reindex(returns.index)
        np.testing.assert_array_equal(returns[asset], expected)


SCRAPS = [*',;\t\n"#%-0', "", "\n\n", "Date", "Close", "Ticker", "2020-01-02", "1e999", "13/13/13"]
SCRAPS += ["Time", "Weight", "Total", "²", "1999", "25:61", "\0"]


def damaged(rng):
    content = bytearray(random_file(random_prices(rng)[: rng.choice([1, 3, 30])], rng))
    if rng.random() < 0.3:
        return "".join(rng.choices(SCRAPS + [",", "\n"] * 6, k=rng.randint(1, 40))).encode()
    for _ in range(rng.randint(1, 6)):
        start = rng.randrange(len(content) + 1)
        content[start : start + rng.choice([0, 1, 10, 60])] = rng.choice(SCRAPS).encode()
    return bytes(content)


@settings(max_examples=200)
@given(st.integers(0, 2**32))
def test_damaged_files_end_in_data_or_a_one_line_error(path, seed):
    path.write_bytes(damaged(random.Random(seed)))
    for read in (
        read_returns,
        read_holdings,
        read_groups,
        read_membership,
    ):
        try:
            data = read(path)
        except TailFactorsError as error:
            assert "\n" not in str(error)
        else:
            assert len(data) and not pd.DataFrame(data).isin([np.inf, -np.inf]).any(axis=None)


OPTIONS = {
    "date_column": ["Date", "Ticker,Date", "b"],
    "date_format": ["%Y-%m-%d", "%d/%m/%Y", "%d.%m.%y", "%Y", "%Y-%m-%dT%H:%M:%S%z"],
    "names": ["a,b", "date,x,y", "ticker,date,volume,close"],
    "where": [{"Ticker": "NA"}, {"Volume": [7]}, {"Date": "x"}],
    "asset_column": ["Ticker", "Ticker,Volume"],
    "start": ["2020"],
}


@settings(max_examples=200)
@given(st.integers(0, 2**32))
def test_any_options_end_in_data_or_a_one_line_error(path, seed):
    rng = random.Random(seed)
    path.write_bytes(rng.choice([damaged(rng), random_file(random_prices(rng), rng)]))
    options = {name: rng.choice(OPTIONS[name]) for name in rng.sample(list(OPTIONS), 2)}
    try:
        assert len(read_returns(path, **options))
    except TailFactorsError as error:
        assert "\n" not in str(error)

"""Reading against a bare `pandas.read_csv`, and the audit against the read."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import market_data, race, show
from benchmarks.panels import simulated
from tailfactors.data.audit import audit
from tailfactors.data.read import read_panel

# Within 1.3 times the peer's time.
TARGET = 1 / 1.3


def prices(n_periods: int, n_assets: int) -> pd.DataFrame:
    return (100 * np.exp(simulated(n_periods, n_assets).cumsum() / 2)).round(4)


def write(table: pd.DataFrame, path: Path) -> Path:
    """As `to_csv` would write it, in a fraction of the time."""
    table = table.assign(date=table["date"].dt.date)
    with path.open("wb") as file:
        file.write(",".join(table.columns).encode() + b"\n")
        options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
        pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), file, options)
    return path


def wide(folder: Path) -> None:
    path = write(prices(5000, 5000).reset_index(), folder / "wide.csv")
    times = race(lambda: read_panel(path), lambda: pd.read_csv(path, index_col=0), repeats=3)
    show("Wide CSV, 5,000 × 5,000", "pandas.read_csv", times, TARGET)
    _audit("that file", path)


def long(folder: Path) -> None:
    rows = prices(5000, 2000).rename_axis(columns="ticker").stack().rename("close").reset_index()
    path = write(rows, folder / "long.csv")
    del rows

    def peer() -> pd.DataFrame:
        return pd.read_csv(path).pivot(index="date", columns="ticker", values="close")

    times = race(lambda: read_panel(path), peer, repeats=3)
    show("Long CSV, 10 million rows", "pandas.read_csv and pivot", times, TARGET)
    _audit("that file", path)


def by_ticker(folder: Path) -> None:
    for ticker, close in prices(2500, 500).items():
        fields = dict.fromkeys(("Open", "High", "Low", "Close", "Adj Close"), close)
        write(pd.DataFrame(fields).assign(Volume=1000).reset_index(), folder / f"{ticker}.csv")

    def peer() -> pd.DataFrame:
        tables = {path.stem: pd.read_csv(path, index_col=0) for path in folder.iterdir()}
        return pd.concat({ticker: table["Adj Close"] for ticker, table in tables.items()}, axis=1)

    times = race(lambda: read_panel(folder), peer, repeats=3)
    show("500 files of 2,500 days", "pandas.read_csv and concat", times)


def broad(_: Path) -> None:
    _audit("5,600 real stocks in Parquet", market_data() / "us_broad_1998_2017.parquet")


def _audit(name: str, path: Path) -> None:
    panel = read_panel(path)
    times = race(lambda: audit(panel), lambda: read_panel(path), repeats=3)
    show(f"Audit of {name}", "our read", times, 1)


def main(*names: str) -> None:
    for job in (wide, long, by_ticker, broad):
        if not names or job.__name__ in names:
            with TemporaryDirectory() as folder:
                job(Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""A first forecast, `report` and `backtest` against the last release's, each as it is shipped."""

import io
import os
import resource
import subprocess
import sys
import tarfile
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import pandas as pd

import tailfactors as tail
from benchmarks.harness import market_data, show

RELEASE = "bef1aab"
TARGET = 3
# Takes a file and the largest move of any asset held, and prints seconds and peak bytes.
_FIRST_FORECAST = """
import sys, time, tracemalloc, warnings
import tailfactors as tail

warnings.simplefilter("ignore")
returns = tail.read_returns(sys.argv[1], values="prices").iloc[-756:]
book = (returns.abs().max() < float(sys.argv[2])) / returns.shape[1]
laps = []
for model in [tail.fit(returns, method="pca") for _ in range(3)]:
    start = time.perf_counter()
    tail.forecast_risk(model, book)
    laps.append(time.perf_counter() - start)
model = tail.fit(returns, method="pca")
tracemalloc.start()
tail.forecast_risk(model, book)
print(sorted(laps)[1], tracemalloc.get_traced_memory()[1])
"""


def checked_out(folder: Path) -> Path:
    command = ["git", "-C", str(Path(__file__).parents[1]), "archive", RELEASE, "src"]
    archive = subprocess.run(command, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder / "src"


def panels() -> list[tuple[pd.DataFrame, int]]:
    """Prices, and how many times to run on them: 15 years of the S&P, and 5 of the broad market."""
    stocks = pd.read_parquet(market_data() / "markets/sp500_2010_2025.parquet")
    broad = pd.read_parquet(market_data() / "us_broad_1998_2017.parquet").iloc[-1261:]
    longest = broad.count().nlargest(5000).index.sort_values()
    return [(stocks.iloc[:, :500:25], 3), (stocks, 1), (broad[longest], 1)]


def run(source: Path, arguments: list[str]) -> tuple[float, float]:
    """Seconds on the clock, and of all the processors."""
    command = [sys.executable, "-m", "tailfactors", *arguments]
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), perf_counter()
    ended = subprocess.run(
        command, env=os.environ | {"PYTHONPATH": str(source)}, capture_output=True
    )
    elapsed, after = perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if ended.returncode:
        sys.exit(f"{' '.join(arguments)} failed in {source}:\n{ended.stderr.decode()}")
    return elapsed, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def first_forecasts(sources: tuple[Path, Path], file: str) -> None:
    """A book that holds a jump in doubt is forecast twice, to give its figures both ways."""
    for held, limit in (("no jump in doubt", "0.4"), ("jumps in doubt", "inf")):
        ours, theirs = (
            subprocess.check_output(
                [sys.executable, "-c", _FIRST_FORECAST, file, limit],
                env=os.environ | {"PYTHONPATH": str(source)},
            ).split()
            for source in sources
        )
        against = f"{RELEASE} (peak memory {float(theirs[1]) / float(ours[1]):.2f}× ours)"
        times = float(ours[0]), float(theirs[0])
        show(f"First forecast, 756 × 5,000, holding {held}", against, times, 1 / 2)


def main() -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        sources = Path(tail.__file__).parents[1], checked_out(folder)
        for source in sources:
            subprocess.run([sys.executable, "-m", "compileall", "-q", str(source)], check=True)
        file = str(folder / "prices.parquet")
        for prices, repeats in panels():
            prices.to_parquet(file)
            for command in (["report", file, "-o", str(folder / "page.html")], ["backtest", file]):
                laps = [[run(source, command) for source in sources] for _ in range(repeats)]
                clock, used = (
                    [median(lap[side][kind] for lap in laps) for side in (0, 1)] for kind in (0, 1)
                )
                work = f"`{command[0]}`, {len(prices) - 1:,} × {prices.shape[1]:,}"
                against = f"{RELEASE} (processor time {used[1] / used[0]:.2f}× ours)"
                show(work, against, (clock[0], clock[1]), TARGET)
        first_forecasts(sources, file)

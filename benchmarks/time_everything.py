"""Every public function and command at 20, 500 and 5,000 assets, complete and ragged.

The floor for a function is one Gram matrix of the panel, and for a command `import pandas`.
The other benchmarks hold the races against peers.
"""

import subprocess
import sys
import tempfile
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

import tailfactors as tail
from benchmarks.harness import Job, duration, peak_bytes, print_table, race, seconds, show
from benchmarks.panels import simulated

SIZES = (20, 500, 5000)


def write_inputs(returns: pd.DataFrame, folder: Path) -> pd.Series:
    prices = 100 * (1 + returns).cumprod()
    prices.to_parquet(folder / "prices.parquet")
    prices.round(4).to_csv(folder / "prices.csv")
    book = pd.Series(1 / returns.shape[1], returns.columns, name="weight").rename_axis("asset")
    book.to_csv(folder / "held.csv")
    tail.save_model(tail.fit(returns), folder / "model.npz")
    return book


def functions(returns: pd.DataFrame, folder: Path) -> dict[str, Job]:
    book = write_inputs(returns, folder)
    model, earlier = tail.fit(returns), tail.fit(returns.iloc[:-1])
    trust, sectors = tail.reliability(model, 20), pd.Series(np.arange(len(book)) % 5, book.index)
    runs = tail.walk_forward(returns, ["equal-weight", "kelly"], 504, 126)
    capped = [tail.Budget(1), tail.Bounds(0, max(0.05, 3 / len(book)))]
    gram = returns.fillna(0).to_numpy()
    gram = gram if len(gram) < gram.shape[1] else gram.T
    first, last = returns.index[[-40, -20]]
    return {
        "The floor: one Gram matrix": lambda: gram @ gram.T,
        "read_returns, CSV": partial(tail.read_returns, folder / "prices.csv"),
        "read_returns, Parquet": partial(tail.read_returns, folder / "prices.parquet"),
        "read_holdings": partial(tail.read_holdings, folder / "held.csv"),
        "audit": partial(tail.audit, returns),
        "fit": partial(tail.fit, returns),
        "fit, ten factors": partial(tail.fit, returns, n_factors=10),
        "fit_exposures": partial(tail.fit_exposures, returns, model.loadings),
        "gerber_covariance": partial(tail.gerber_covariance, returns),
        "split_covariance": partial(tail.split_covariance, model),
        "predict_returns": partial(tail.predict_returns, model, model.factor_returns),
        "save_model": partial(tail.save_model, model, folder / "again.npz"),
        "load_model": partial(tail.load_model, folder / "model.npz"),
        "update": partial(earlier.update, returns.iloc[-1:]),
        "forecast_risk, first call": lambda: tail.forecast_risk(replace(model), book),
        "forecast_risk, with contributions": lambda: tail.forecast_risk(model, book).by_asset,
        "forecast_risk, ten days": partial(tail.forecast_risk, model, book, horizon=10),
        "covariance": model.covariance,
        "stress": partial(tail.stress, model, book, assets={book.index[0]: -0.2}),
        "replay": partial(tail.replay, model, book, first, last),
        "simulate, 2,520 days": partial(tail.simulate, model, 2520),
        "realism": partial(tail.realism, model),
        "fat_tailed": partial(tail.fat_tailed, model),
        "fat_tailed, cokurtosis": partial(tail.fat_tailed, model, cokurtosis=True),
        "in_sample_summary": partial(tail.in_sample_summary, model, book),
        "optimize, minimum variance": partial(tail.optimize, model, tail.MinVariance(), capped),
        "optimize, fat-tailed": partial(tail.optimize, model, tail.FatTailed(), capped),
        "reliability": partial(tail.reliability, model),
        "weight_intervals, 20 resamples": partial(tail.weight_intervals, trust),
        "describe_factors": partial(tail.describe_factors, model, sectors),
        "factor_history": partial(tail.factor_history, model),
        "walk_forward, 12 rebalances": partial(tail.walk_forward, returns, "fat-tailed", 504),
        "compare": partial(tail.compare, runs, "kelly"),
        "backtest_risk, 63 days": partial(tail.backtest_risk, returns, book, window=693),
    }


def measured(job: Job) -> str:
    """The median time and the peak memory, after a warm-up."""
    seconds(job)
    peak = peak_bytes(job)
    laps = [seconds(job)]
    laps += [seconds(job) for _ in range(4 if laps[0] < 0.2 else 0)]
    return f"{duration(median(laps))}, {peak / 1e6:,.0f} MB"


# A child starts with its parent's peak memory, so a small go-between launches each command.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], capture_output=True, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def python(*arguments: str, folder: Path | None = None) -> str:
    line = [sys.executable, *arguments]
    return subprocess.run(line, cwd=folder, capture_output=True, text=True, check=True).stdout


def command(*arguments: str, folder: Path) -> str:
    elapsed, kilobytes = map(float, python("-c", LAUNCHER, *arguments, folder=folder).split())
    return f"{duration(elapsed)}, {kilobytes / 1e3:,.0f} MB"


COMMANDS = (
    "check prices.csv",
    "fit prices.csv -o fitted.npz",
    "weights model.npz --long-only -o weights.csv",
    "risk model.npz --holdings held.csv",
    "simulate model.npz --periods 2520 -o paths.parquet",
    "backtest prices.parquet --window 504 --strategy fat-tailed",
    "study fat-tailed prices.parquet",
    "study non-normal-pca prices.parquet",
    "report prices.parquet",
)


def by_size() -> None:
    in_python, in_shell = {}, {}
    for n_assets in SIZES:
        for ragged in (False, True):
            heading = f"{n_assets:,}" + " ragged" * ragged
            with tempfile.TemporaryDirectory() as name:
                jobs = functions(simulated(756, n_assets, ragged), Path(name))
                in_python[heading] = {work: measured(job) for work, job in jobs.items()}
                lines = {"The floor: import pandas": ["-c", "import pandas"]}
                lines |= {line: ["-m", "tailfactors", *line.split()] for line in COMMANDS}
                in_shell[heading] = {
                    work: command(*line, folder=Path(name)) for work, line in lines.items()
                }
    print_table(
        "Functions at 756 periods: time, and peak memory beyond the inputs", pd.DataFrame(in_python)
    )
    print_table("Commands: time, and the process's peak memory", pd.DataFrame(in_shell))


def ten_times_larger() -> None:
    columns = {}
    for n_periods, n_assets in ((756, 500), (7560, 500), (756, 5000), (756, 50_000)):
        returns = simulated(n_periods, n_assets)
        model, book = tail.fit(returns), pd.Series(1 / n_assets, returns.columns)
        jobs = {
            "audit": partial(tail.audit, returns),
            "fit": partial(tail.fit, returns),
            "forecast_risk, first call": lambda model=model, book=book: tail.forecast_risk(
                replace(model), book
            ),
            "simulate, 252 days": partial(tail.simulate, model),
            "optimize, minimum variance": partial(
                tail.optimize, model, tail.MinVariance(), [tail.Bounds(0, 0.05)]
            ),
        }
        columns[f"{n_periods:,} × {n_assets:,}"] = {
            work: measured(job) for work, job in jobs.items()
        }
    print_table("Ten times the periods, and ten times the assets", pd.DataFrame(columns))


def main() -> None:
    times = race(
        partial(python, "-m", "tailfactors", "--help"), partial(python, "-c", "import pandas")
    )
    show("tailfactors --help", "import pandas", times, 2)
    for n_assets in SIZES:
        ragged, complete = (
            partial(tail.fit, simulated(756, n_assets, gaps), n_factors=min(10, n_assets // 4))
            for gaps in (True, False)
        )
        show(f"Ragged fit, {n_assets:,} assets", "Complete fit", race(ragged, complete), 1 / 3)
    with warnings.catch_warnings(action="ignore"):
        by_size()
        ten_times_larger()

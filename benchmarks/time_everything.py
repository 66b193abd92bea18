"""Every public function and command at 20, 500 and 5,000 assets, complete and ragged, and at ten
times the usual size in each direction.

The floor for a function is one Gram matrix of the panel, and for a command `import pandas`.
The other benchmarks hold the races against peers.
"""

import compileall
import re
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path
from statistics import median

import pandas as pd

import tailfactors as tail
from benchmarks.every_function import every_function
from benchmarks.harness import Job, duration, peak_bytes, print_table, race, seconds, show
from benchmarks.panels import simulated

SIZES = (20, 500, 5000)


def measured(job: Job) -> str:
    """The median time and the peak memory, after a warm-up unless the job is a long one."""
    try:
        laps = [seconds(job)]
    except (tail.OptionError, tail.DataError) as refusal:
        assert re.search("limit|too large", str(refusal)), refusal
        return "past its limit"
    peak = peak_bytes(job)
    if laps[0] < 10:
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
    "demo",
)


def at_size(n_periods: int, n_assets: int, ragged: bool) -> tuple[dict[str, str], dict[str, str]]:
    """The figures for the functions, and for the commands."""
    lines = {"The floor: import pandas": ["-c", "import pandas"]}
    lines |= {line: ["-m", "tailfactors", *line.split()] for line in COMMANDS}
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings(action="ignore"):
        jobs = every_function(simulated(n_periods, n_assets, ragged), Path(name))
        in_python = {work: measured(job) for work, job in jobs.items()}
        return in_python, {work: command(*line, folder=Path(name)) for work, line in lines.items()}


def print_sizes(sizes: dict[str, tuple[int, int, bool]]) -> None:
    figures = {heading: at_size(*size) for heading, size in sizes.items()}
    titles = (
        "Functions: time, and peak memory beyond the inputs",
        "Commands: time, and the process's peak memory",
    )
    for part, title in enumerate(titles):
        print_table(title, pd.DataFrame({heading: both[part] for heading, both in figures.items()}))


def ragged_against_complete() -> None:
    for n_assets in SIZES:
        for count in (None, min(10, n_assets // 4)):
            ragged, complete = (
                partial(tail.fit, simulated(756, n_assets, gaps), n_factors=count)
                for gaps in (True, False)
            )
            work = f"Ragged fit, {n_assets:,} assets, " + (
                f"{count} factors" if count else "default"
            )
            show(work, "Complete fit", race(ragged, complete), 1 / 3)


def main() -> None:
    # An installed package has its bytecode, as pandas does here; a checkout may not.
    compileall.compile_dir(Path(tail.__file__).parent, quiet=1)
    times = race(
        partial(python, "-m", "tailfactors", "--help"), partial(python, "-c", "import pandas")
    )
    show("tailfactors --help", "import pandas", times, 2)
    ragged_against_complete()
    usual = {f"{n:,}" + " ragged" * gaps: (756, n, gaps) for n in SIZES for gaps in (False, True)}
    print_sizes(
        usual | {"500, ten times the periods": (7560, 500, False), "50,000": (756, 50_000, False)}
    )

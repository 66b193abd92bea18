"""Time ours and a peer alternately in one run, and report the ratio of medians."""

import os
import tracemalloc
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter

import pandas as pd
from threadpoolctl import threadpool_limits

Job = Callable[[], object]

_SPIN_SECONDS, _LONG_SECONDS = 0.12, 0.5


class NoMarketDataError(Exception):
    """The benchmark needs the real panels, and they are absent."""


def market_data() -> Path:
    folder = Path(os.environ.get("TAILFACTORS_DATA", Path(__file__).parents[2] / "shared/data"))
    if not folder.is_dir():
        raise NoMarketDataError("no market data: set TAILFACTORS_DATA to its folder")
    return folder


def seconds(job: Job, threads: int | None = None) -> float:
    with warnings.catch_warnings(action="ignore"), threadpool_limits(threads):
        start = perf_counter()
        job()
        return perf_counter() - start


def settled_seconds(job: Job, threads: int | None = None) -> float:
    """Seconds for a job that has had the machine to itself, as it would outside a race.

    BLAS threads spin for a while after their work, and slow whichever entrant comes next.
    """
    start = perf_counter()
    elapsed = seconds(job, threads)
    while elapsed < _LONG_SECONDS and perf_counter() - start - elapsed < _SPIN_SECONDS:
        elapsed = seconds(job, threads)
    return elapsed


def race(
    ours: Job, *peer_settings: Job, repeats: int = 7, threads: int | None = None
) -> tuple[float, float]:
    """Median seconds for ours as shipped, and for the peer at its best setting and thread count.

    With one repeat the peer is too slow to warm up or to try twice, and runs on one thread.
    `threads` holds both sides to that many.
    """
    thread_counts = {1, os.cpu_count() or 1} if repeats > 1 else {1}
    thread_counts = {threads} if threads else thread_counts
    entrants = [(ours, threads)] + [(peer, n) for peer in peer_settings for n in thread_counts]
    for entrant in entrants if repeats > 1 else entrants[:1]:
        seconds(*entrant)
    laps = [[settled_seconds(*entrant) for entrant in entrants] for _ in range(repeats)]
    medians = [median(column) for column in zip(*laps, strict=True)]
    return medians[0], min(medians[1:])


def peak_bytes(job: Job) -> int:
    """The most memory that Python and NumPy held at once, beyond the inputs."""
    tracemalloc.start()
    try:
        seconds(job)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def show(work: str, peer: str, times: tuple[float, float], target: float | None = None) -> None:
    """Print one row of a Markdown table; `target` is the least speed-up that was asked for."""
    ours, theirs = times
    ratio = theirs / ours
    verdict = "" if target is None else f"{target:.3g}×, {'met' if ratio >= target else 'missed'}"
    cells = (work, duration(ours), peer, duration(theirs), f"{ratio:,.2f}×", verdict)
    print("| " + " | ".join(cells) + " |", flush=True)


def duration(elapsed: float) -> str:
    return f"{elapsed * 1e3:.3g} ms" if elapsed < 1 else f"{elapsed:.3g} s"


def print_table(title: str, table: pd.DataFrame, number_format: str = ".3g") -> None:
    """Print figures as a Markdown table."""

    def cell(value: object) -> str:
        if isinstance(value, tuple):
            return ", ".join(map(cell, value))
        return format(value, number_format) if isinstance(value, float) else str(value)

    print(f"\n### {title}\n\n| | " + " | ".join(map(cell, table.columns)) + " |")
    print("|---" * (table.shape[1] + 1) + "|")
    for row in table.itertuples():
        print("| " + " | ".join(map(cell, row)) + " |", flush=True)

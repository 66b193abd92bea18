"""Share work on a large table among the cores. NumPy and Arrow run outside Python's lock."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

import pyarrow as pa

Job = TypeVar("Job")
Result = TypeVar("Result")

# A block stays in the cache from one pass to the next.
_BLOCK_CELLS = 2**17


def column_blocks(n_rows: int, n_columns: int) -> list[slice]:
    width = max(_BLOCK_CELLS // max(n_rows, 1), 1)
    return [slice(start, min(start + width, n_columns)) for start in range(0, n_columns, width)]


def in_threads(
    work: Callable[[Job], Result], jobs: Sequence[Job], cores: int | None = None
) -> list[Result]:
    """The results in order. Of several errors, the first job's is raised."""
    n_threads = min(cores or pa.cpu_count(), len(jobs))
    if n_threads < 2:
        return [work(job) for job in jobs]
    # One share for each thread, since handing over a job costs as much as a small one.
    cuts = [len(jobs) * thread // n_threads for thread in range(n_threads + 1)]
    first, *others = (jobs[start:stop] for start, stop in pairwise(cuts))
    with ThreadPoolExecutor(len(others)) as pool:
        shares = pool.map(lambda share: [work(job) for job in share], others)
        return [work(job) for job in first] + [result for share in shares for result in share]

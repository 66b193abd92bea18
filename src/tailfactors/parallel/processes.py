"""joblib's processes on this machine, which end when the caller does."""

import math
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from multiprocessing.connection import Connection, Pipe, wait
from threading import RLock, Thread
from typing import Any

from tailfactors.parallel.memory import keep_freed_memory
from tailfactors.parallel.task import Parcel

# A script's next job finds them started. Until they end, they hold the last job's data.
_IDLE_SECONDS = 30
# joblib has one pool, and stops all of it at an error, so the caller's threads take turns.
_pool_in_use = RLock()


@contextmanager
def on_processes(count: int, parcel: Parcel) -> Iterator[tuple[Any, Parcel]]:
    from joblib import Parallel

    parallel = Parallel(
        count,
        "loky",
        return_as="generator",
        idle_worker_timeout=_IDLE_SECONDS,
        initializer=_follow_caller,
        initargs=(_lifeline()[0],),
    )
    with _pool_in_use:
        yield parallel, parcel


def pool_of_one() -> Any:
    """An executor with one process, on one BLAS thread."""
    from joblib.externals.loky import ProcessPoolExecutor

    return ProcessPoolExecutor(
        1,
        timeout=_IDLE_SECONDS,
        initializer=_follow_caller,
        initargs=(_lifeline()[0],),
        env={"OPENBLAS_NUM_THREADS": "1"},
    )


@cache
def _lifeline() -> tuple[Connection, Connection]:
    """A pipe that nothing is written to. The system closes it when this process ends, however."""
    return Pipe(duplex=False)


def _follow_caller(lifeline: Connection) -> None:
    from joblib.externals.loky import process_executor

    def leave() -> None:
        wait([lifeline])
        os._exit(1)

    Thread(target=leave, daemon=True).start()
    # Ctrl-C reaches the whole process group, and is the caller's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    keep_freed_memory()
    # loky takes 300 MB of growth for a leak, and ends the process with the job that it holds.
    process_executor._MAX_MEMORY_LEAK_SIZE = math.inf

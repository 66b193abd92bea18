"""Run one function over many tasks: here, on every core, or on a Dask cluster, through joblib."""

from collections.abc import Callable, Iterable
from concurrent.futures import BrokenExecutor
from contextlib import AbstractContextManager, suppress
from time import perf_counter
from typing import Any, TypeAlias, TypeVar

from tailfactors.errors import MissingExtraError, OptionError, TailFactorsError, require_count
from tailfactors.parallel.blas import unthrottled
from tailfactors.parallel.helpers import Helpers, are_waiting, sent_to_one, spare_cores
from tailfactors.parallel.processes import on_processes
from tailfactors.parallel.task import (
    CannotSendError,
    Parcel,
    inside_task,
    run_in_worker,
    run_task,
)

__all__ = ["Progress", "Workers", "begun", "checked_workers", "parallel_map"]

# Takes the work done and the total.
Progress: TypeAlias = Callable[[int, int], object]
# None for every core, a number of processes, or the address of a Dask scheduler.
Workers: TypeAlias = int | str | None

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

MOST_WORKERS = 512
# What a new process takes to import NumPy, SciPy, pandas and our own, and a started one to be sent
# a large panel.
_START_SECONDS, _SEND_SECONDS = 1.5, 0.1
_LONG_TASK_SECONDS = 0.3
_MOST_ATTEMPTS = 3


def parallel_map(
    function: Callable[[Shared, Task], Result],
    shared: Shared,
    tasks: Iterable[Task],
    *,
    workers: Workers = None,
    progress: Progress | None = None,
) -> list[Result]:
    """`[function(shared, task) for task in tasks]`, with BLAS on one thread in every call.

    Notices, warnings and the first error reach the caller, in the order of the tasks. A task may
    run twice if a worker dies, so it must not change `shared` or carry state to the next.

    Args:
        shared: unpickled once by each worker. It and `function` may hold closures and lambdas.
        workers: how many processes, or a Dask scheduler's address. By default this one, joined
            by one for each other core once the first tasks show that the rest are worth it.
        progress: called here with the number of tasks done and their total.
    """
    workers, tasks = checked_workers(workers), list(tasks)
    results: list[Result] = []

    def accept(result: Result, n_ahead: int = 0) -> None:
        results.append(result)
        if progress:
            with unthrottled():
                progress(len(results) + n_ahead, len(tasks))

    if inside_task.get() or not tasks or (len(tasks) == 1 and not isinstance(workers, str)):
        workers = 1
    if workers is None:
        seconds: list[float] = []
        while len(results) < len(tasks) and not _is_worth_sharing(seconds, len(tasks)):
            start = perf_counter()
            result = run_task(function, shared, tasks[len(results)])
            seconds.append(perf_counter() - start)
            accept(result)
        if left := tasks[len(results) :]:
            _with_helpers(function, shared, left, accept)
    elif workers != 1:
        _share(Parcel(function, shared, tasks), len(tasks), workers, accept)
    for task in tasks[len(results) :]:
        accept(run_task(function, shared, task))
    return results


def begun(
    function: Callable[[Shared, Task], Result], shared: Shared, task: Task
) -> Callable[[], Result]:
    """`function(shared, task)`, to be asked for later. A helper that is waiting starts it now."""
    wait = None
    if are_waiting() and not inside_task.get():
        with suppress(CannotSendError):
            wait = sent_to_one(Parcel(function, shared, [task]))

    def result() -> Result:
        outcome = wait() if wait else None
        return outcome.replay({}) if outcome else function(shared, task)

    return result


def checked_workers(workers: Workers) -> Workers:
    if isinstance(workers, str) and workers.isdecimal():
        workers = int(workers)
    if isinstance(workers, str) and ":" not in workers:
        raise OptionError(
            f"workers must be a count or a Dask scheduler's address, such as tcp://host:8786, "
            f"not {workers!r}"
        )
    if isinstance(workers, str | None):
        return workers
    require_count("workers", workers, most=MOST_WORKERS)
    return int(workers)


def _is_worth_sharing(seconds: list[float], n_tasks: int) -> bool:
    """Whether the work that is left would outlast the time that helpers take to join in."""
    # A first task also pays for imports and cold caches, so it counts only if it is long.
    if not seconds or (len(seconds) == 1 and seconds[0] < _LONG_TASK_SECONDS):
        return False
    n_left = n_tasks - len(seconds)
    work = min(seconds[-2:]) * (n_left - 1)
    return work > (_SEND_SECONDS if are_waiting() else _START_SECONDS) and spare_cores() > 0


def _with_helpers(
    function: Callable[[Any, Any], Any],
    shared: Any,
    tasks: list[Any],
    accept: Callable[[Any, int], None],
) -> None:
    try:
        parcel = Parcel(function, shared, tasks)
    except CannotSendError:
        # No one asked for processes, and this one gives the same answer.
        return
    warned_of: dict[Any, Any] = {}
    with Helpers(parcel, len(tasks)) as helpers:
        for number, task in enumerate(tasks):
            outcome = helpers.claim(number)
            result = outcome.replay(warned_of) if outcome else run_task(function, shared, task)
            accept(result, helpers.n_ahead)


def _share(parcel: Parcel, n_tasks: int, workers: int | str, accept: Callable[[Any], None]) -> None:
    """Accept each result in order. If a worker dies, start again from the first that is missing."""
    from joblib import delayed

    done, attempts = 0, 0
    warned_of: dict[Any, Any] = {}
    while done < n_tasks:
        try:
            with _backend(workers, parcel, n_tasks) as (parallel, sent):
                outcomes = parallel(delayed(run_in_worker)(sent, n) for n in range(done, n_tasks))
                try:
                    for outcome in outcomes:
                        accept(outcome.replay(warned_of))
                        done, attempts = done + 1, 0
                except BaseException as error:
                    # This stops the other tasks. Closing would too, but with a warning.
                    outcomes.throw(error)
        except BrokenExecutor as error:
            if (attempts := attempts + 1) == _MOST_ATTEMPTS:
                raise TailFactorsError(
                    "one task ended several workers in a row: give them more memory, or use fewer"
                ) from error


def _backend(workers: int | str, parcel: Parcel, n_tasks: int) -> AbstractContextManager[Any]:
    if isinstance(workers, int):
        return on_processes(min(workers, n_tasks), parcel)
    try:
        from tailfactors.parallel.cluster import on_cluster
    except ImportError as error:
        raise MissingExtraError("Running on a cluster", "dask") from error
    return on_cluster(workers, parcel)

"""Processes that take tasks from the end of a job, while the caller works from its start.

The caller never waits for one to start, and runs whatever they could not.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from threading import Condition, Thread
from typing import Any

from tailfactors.parallel.memory import keep_freed_memory
from tailfactors.parallel.processes import pool_of_one
from tailfactors.parallel.task import (
    CannotSendError,
    Outcome,
    Parcel,
    open_parcel,
    run_in_worker,
    run_opened,
)

# Each has one process, so that a job is sent to it once. Between jobs they wait here.
_idle: list[Any] = []
# More than these could cost a short command more than they save it.
_MOST_STARTED_AHEAD = 3


def spare_cores() -> int:
    from joblib import cpu_count

    return int(cpu_count()) - 1


def are_waiting() -> bool:
    return bool(_idle)


@contextmanager
def started_ahead(module: str) -> Iterator[None]:
    """For a command: helpers import `module` while it does the same, and end when it does."""
    keep_freed_memory()
    with suppress(OSError, NotImplementedError):
        for _ in range(min(spare_cores(), _MOST_STARTED_AHEAD)):
            _idle.append(pool_of_one())
            _idle[-1].submit(_load, module)
    try:
        yield
    finally:
        while _idle:
            _idle.pop().shutdown(kill_workers=True)


def sent_to_one(parcel: Parcel) -> Callable[[], Outcome | None]:
    """Give the parcel's only task to a waiting helper. Later jobs queue behind it."""
    return _submitted(next(reversed(_idle), None), partial(run_in_worker, parcel, 0))


def _submitted(pool: Any, call: Callable[[], Outcome]) -> Callable[[], Outcome | None]:
    """Gives a wait for the outcome, which is None if the helper died or could not open the job."""
    future = None
    with suppress(Exception):
        future = pool.submit(call)

    def wait() -> Outcome | None:
        with suppress(Exception):
            if future and not isinstance((outcome := future.result()).error, CannotSendError):
                return outcome
        return None

    return wait


def _load(module: str) -> None:
    gc.disable()
    import_module(module)
    gc.freeze()
    gc.enable()


class Helpers:
    """A context in which the parcel's tasks are shared. The caller `claim`s each, in order."""

    def __init__(self, parcel: Parcel, n_tasks: int) -> None:
        self._parcel, self._change = parcel, Condition()
        self._front, self._back = 0, n_tasks
        """The tasks from one to the other are no one's yet."""
        self._outcomes: dict[int, Outcome | None] = {}
        self._pools: list[Any] = []
        self._lost: set[Any] = set()

    def __enter__(self) -> "Helpers":
        # Some systems have no processes to give, or no semaphores.
        with suppress(OSError, NotImplementedError):
            for _ in range(min(spare_cores(), self._back - 1)):
                try:
                    self._pools.append(_idle.pop())
                except IndexError:
                    self._pools.append(pool_of_one())
        for pool in self._pools:
            Thread(target=self._open, args=(pool,), daemon=True).start()
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        with self._change:
            self._back = 0
        for pool in self._pools:
            if error or pool in self._lost:
                pool.shutdown(kill_workers=True)
            else:
                _idle.append(pool)

    @property
    def n_ahead(self) -> int:
        """The tasks that are done, and that the caller has not come to."""
        return len(self._outcomes)

    def claim(self, number: int) -> Outcome | None:
        """A helper's outcome, or None if the task is for the caller to run."""
        with self._change:
            if number < self._back:
                self._front = number + 1
                return None
            self._change.wait_for(lambda: number in self._outcomes)
            return self._outcomes.pop(number)

    def _open(self, pool: Any) -> None:
        if self._ask(pool, partial(open_parcel, self._parcel)):
            # A task in the queue hides the time that messages take, but is a wait at the end.
            Thread(target=self._feed, args=(pool, 2 * len(self._pools) + 1), daemon=True).start()
            self._feed(pool, 0)

    def _feed(self, pool: Any, leaving: int) -> None:
        while pool not in self._lost:
            with self._change:
                if self._back - self._front <= leaving:
                    return
                number = self._back = self._back - 1
            outcome = self._ask(pool, partial(run_opened, self._parcel.key, number))
            with self._change:
                self._outcomes[number] = outcome
                self._change.notify()

    def _ask(self, pool: Any, call: Any) -> Outcome | None:
        outcome = _submitted(pool, call)()
        if outcome is None:
            self._lost.add(pool)
        return outcome

"""How one task runs, here or in a worker, and what a worker sends back."""

import os
import pickle
import traceback
import warnings
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import Lock
from typing import Any
from uuid import uuid4

import numpy as np

from tailfactors.errors import OptionError, TailFactorsError, collected_notices, notify
from tailfactors.parallel.blas import threads_for

# The cores are already taken when a task asks for workers of its own.
inside_task = ContextVar("inside_task", default=False)
# Warning filters belong to a whole process, so a Dask worker's threads take turns.
_one_at_a_time = Lock()
# A worker's latest job, by its parcel's key.
_opened: dict[str, Any] = {}


class CannotSendError(OptionError):
    """The work cannot be pickled here, or unpickled there."""


def _cannot_send(cause: Exception) -> CannotSendError:
    return CannotSendError(f"the work cannot be sent to another process ({cause}): use workers=1")


def run_task(function: Callable[[Any, Any], Any], shared: Any, task: Any) -> Any:
    token = inside_task.set(True)
    try:
        # The number of BLAS threads changes the rounding, which must not depend on the workers.
        with threads_for():
            return function(shared, task)
    finally:
        inside_task.reset(token)


class Parcel:
    """A whole job, pickled once. As an array, joblib maps it into its workers' memory."""

    def __init__(self, function: Callable[[Any, Any], Any], shared: Any, tasks: list[Any]) -> None:
        from joblib.externals.loky.backend.reduction import dumps

        self.key, self.caller = uuid4().hex, os.getpid()
        try:
            pickled = dumps((function, shared, tasks), protocol=pickle.HIGHEST_PROTOCOL)
        except (pickle.PicklingError, TypeError) as error:
            raise _cannot_send(error) from error
        self.pickled = np.frombuffer(pickled, np.uint8)


@dataclass
class Outcome:
    result: Any = None
    error: Exception | None = None
    notices: list[str] = field(default_factory=list)
    warned: list[tuple[str, type[Warning], str, int]] = field(default_factory=list)
    """Other libraries' warnings, as the arguments of `warnings.warn_explicit`."""

    def replay(self, warned_of: dict[Any, Any]) -> Any:
        """Notify, warn, and raise or return, as the task would have in this process."""
        notify(*self.notices)
        for warning in self.warned:
            warnings.warn_explicit(*warning, registry=warned_of)
        if self.error:
            raise self.error
        return self.result


def run_in_worker(parcel: Parcel, number: int) -> Outcome:
    with _one_at_a_time:
        opening = open_parcel(parcel)
        if opening.error:
            return opening
        # A Dask cluster of threads shares the caller's filters, which must not be swapped.
        return (_outcome if os.getpid() == parcel.caller else run_opened)(parcel.key, number)


def open_parcel(parcel: Parcel) -> Outcome:
    if parcel.key not in _opened:
        _opened.clear()
        try:
            _opened[parcel.key] = pickle.loads(parcel.pickled.data)
        except (ImportError, AttributeError) as error:
            return Outcome(error=_cannot_send(error))
    return Outcome()


def run_opened(key: str, number: int) -> Outcome:
    with warnings.catch_warnings(record=True, action="always") as caught:
        outcome = _outcome(key, number)
    outcome.warned = [(str(w.message), w.category, w.filename, w.lineno) for w in caught]
    return outcome


def _outcome(key: str, number: int) -> Outcome:
    function, shared, tasks = _opened[key]
    with collected_notices() as notices:
        try:
            return Outcome(run_task(function, shared, tasks[number]), None, notices)
        except Exception as error:
            if not isinstance(error, TailFactorsError):
                error.add_note("In a worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
            return Outcome(None, error, notices)

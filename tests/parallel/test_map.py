import os
import signal
import socket
import subprocess
import sys
import threading
import time
import warnings
from pathlib import Path

import numpy as np
import psutil
import pytest
from threadpoolctl import threadpool_info

from tailfactors.errors import (
    DataError,
    MissingExtraError,
    OptionError,
    TailFactorsError,
    TailFactorsWarning,
    notify,
)
from tailfactors.parallel import begun, parallel_map
from tailfactors.parallel.helpers import started_ahead
from tailfactors.parallel.processes import pool_of_one


def eventually(is_so):
    deadline = time.monotonic() + 20
    while not is_so() and time.monotonic() < deadline:
        time.sleep(0.02)
    return is_so()


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, scheduler_kwargs=scheduler, **options
    ) as running:
        yield running


@pytest.fixture(params=["processes", "cluster"])
def workers(request):
    if request.param == "processes":
        return 2
    return request.getfixturevalue("cluster").scheduler_address


def test_other_processes_give_the_serial_answer_and_get_the_panel_once(workers, tmp_path):
    def unpack(values):
        with (tmp_path / str(os.getpid())).open("a") as log:
            log.write("x")
        return {"values": values, "scale": lambda x: 2 * x}

    class Panel(dict):
        def __reduce__(self):
            return unpack, (self["values"],)

    def work(panel, task):
        # Neither process may finish the job before the other has started.
        assert eventually(lambda: len(list(tmp_path.iterdir())) == 2)
        notify(f"task {task}")
        threads = {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
        gram = panel["scale"](panel["values"][task:].T @ panel["values"][task:])
        return gram.tobytes(), threads, os.getpid()

    panel = Panel(values=np.random.default_rng(0).normal(size=(3000, 60)), scale=lambda x: 2 * x)
    steps = []
    with pytest.warns(TailFactorsWarning) as caught:
        results = parallel_map(
            work, panel, range(40), workers=workers, progress=lambda *step: steps.append(step)
        )
    grams, threads, processes = zip(*results, strict=True)
    assert list(grams) == [gram for gram, *_ in parallel_map(work, panel, range(40), workers=1)]
    assert all(count == {1} for count in threads)
    assert len(set(processes) - {os.getpid()}) == 2
    assert {log.read_text() for log in tmp_path.iterdir()} == {"x"}
    notices = [str(w.message) for w in caught if w.category is TailFactorsWarning]
    assert notices == [f"task {task}" for task in range(40)]
    assert steps == sorted(steps) and steps[-1] == (40, 40)


def test_the_first_error_arrives_as_itself(workers):
    def work(_, task):
        raise MissingExtraError("Flying", "wings") if task == 0 else DataError("later")

    with pytest.raises(MissingExtraError) as caught, warnings.catch_warnings(action="error"):
        parallel_map(work, None, range(6), workers=workers)
    assert str(caught.value) == str(MissingExtraError("Flying", "wings"))


def test_killing_a_worker_loses_nothing(workers, tmp_path):
    caller, mark = os.getpid(), tmp_path / "killed"

    def work(_, task):
        if os.getpid() != caller and task == 0 and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return task**2

    assert parallel_map(work, None, range(30), workers=workers) == [n**2 for n in range(30)]
    assert mark.exists()


def test_losing_every_worker_of_a_cluster_at_once_loses_nothing(cluster, tmp_path):
    cluster.wait_for_workers(2, timeout=60)
    processes, mark = [nanny.pid for nanny in cluster.workers.values()], tmp_path / "killed"

    def work(_, task):
        if task == 3 and not mark.exists():
            mark.touch()
            for process in sorted(processes, key=lambda process: process == os.getpid()):
                os.kill(process, signal.SIGKILL)
        return task

    assert parallel_map(work, None, range(9), workers=cluster.scheduler_address) == list(range(9))
    assert mark.exists()


def test_a_task_that_kills_every_worker_is_one_line(workers, monkeypatch):
    monkeypatch.setattr("tailfactors.parallel._MOST_ATTEMPTS", 1)
    caller = os.getpid()

    def work(_, task):
        if os.getpid() != caller and task == 1:
            os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(TailFactorsError, match="ended several workers"):
        parallel_map(work, None, range(3), workers=workers)
    assert parallel_map(pow, 2, range(3), workers=workers) == [1, 2, 4]


def test_a_cluster_takes_any_task_and_is_left_as_it_was_found(cluster):
    address = cluster.scheduler_address
    assert parallel_map(lambda _, task: task[1], 0, [(len, 3)], workers=address) == [3]
    assert eventually(lambda: not cluster.scheduler.tasks)


def test_a_missing_scheduler_is_one_line(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("tailfactors.parallel.cluster.PATIENCE_SECONDS", 0.2)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        with pytest.raises(OptionError, match="no Dask scheduler answers"):
            parallel_map(pow, 2, [1], workers=address)


def test_a_cluster_needs_the_extra(monkeypatch):
    monkeypatch.delitem(sys.modules, "tailfactors.parallel.cluster", raising=False)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(MissingExtraError, match=r"\[dask\]"):
        parallel_map(pow, 2, [1], workers="tcp://127.0.0.1:1")


def test_by_default_short_work_stays_here_and_long_work_is_shared(monkeypatch, tmp_path):
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    caller, mark = os.getpid(), tmp_path / "shared"
    assert set(parallel_map(lambda *_: os.getpid(), None, range(50))) == {caller}

    def work(_, task):
        if os.getpid() != caller:
            mark.touch()
        time.sleep(0 if mark.exists() else 0.05)
        return task

    assert parallel_map(work, None, range(600)) == list(range(600))
    assert mark.exists()


@pytest.fixture
def one_helper(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    monkeypatch.setattr("tailfactors.parallel._START_SECONDS", 0)
    monkeypatch.setattr("tailfactors.parallel._SEND_SECONDS", 0)


def helped(mark, at_the_end):
    """Work at which the caller waits, on its fourth task, until a helper has begun the last."""
    caller = os.getpid()

    def work(_, task):
        if os.getpid() != caller and task == 9:
            mark.touch()
            at_the_end()
        assert task != 3 or eventually(mark.exists)
        notify(f"task {task}")
        return task, os.getpid() == caller

    return work


def test_the_caller_works_beside_its_helpers_and_all_is_told_in_order(one_helper, tmp_path):
    steps, work = [], helped(tmp_path / "begun", lambda: None)
    with pytest.warns(TailFactorsWarning) as caught:
        results = parallel_map(work, None, range(10), progress=lambda *step: steps.append(step))
    tasks, is_here = zip(*results, strict=True)
    assert tasks == tuple(range(10)) and is_here[2] and not is_here[9]
    assert [str(each.message) for each in caught] == [f"task {task}" for task in range(10)]
    assert steps == sorted(steps) and steps[-1] == (10, 10)


def test_a_helper_s_error_arrives_as_itself(one_helper, tmp_path):
    with pytest.raises(ZeroDivisionError):
        parallel_map(helped(tmp_path / "begun", lambda: 1 / 0), None, range(10))


def test_the_caller_runs_the_tasks_of_a_helper_that_is_killed(one_helper, tmp_path):
    work = helped(tmp_path / "begun", lambda: os.kill(os.getpid(), signal.SIGKILL))
    results = parallel_map(work, None, range(10))
    assert [task for task, _ in results] == list(range(10)) and results[9][1]


def test_work_is_begun_by_a_waiting_helper_and_else_done_here(one_helper, monkeypatch):
    monkeypatch.setattr("tailfactors.parallel.helpers.keep_freed_memory", lambda: None)
    caller = os.getpid()

    def work(_, is_fatal):
        if is_fatal and os.getpid() != caller:
            os.kill(os.getpid(), signal.SIGKILL)
        notify("told")
        return os.getpid()

    with started_ahead("math"):
        result = begun(work, None, False)
        with pytest.warns(TailFactorsWarning, match="told"):
            assert result() != caller
        assert begun(work, threading.Lock(), False)() == caller
        assert begun(work, None, True)() == caller
    assert begun(work, None, False)() == caller


def test_work_that_cannot_be_sent_runs_here_unless_processes_were_asked_for(one_helper):
    assert parallel_map(lambda _, task: task, threading.Lock(), range(5)) == list(range(5))
    with pytest.raises(OptionError, match="workers=1"):
        parallel_map(lambda _, task: task, threading.Lock(), range(5), workers=2)


def test_a_task_starts_no_workers_of_its_own():
    def outer(*_):
        return parallel_map(lambda *_: os.getpid(), None, range(4), workers=2)

    with warnings.catch_warnings(action="error"):
        assert parallel_map(outer, None, [0], workers=1) == [[os.getpid()] * 4]


@pytest.mark.parametrize("bad", [0, -1, 1.5, True, "many", 10_000])
def test_bad_workers_are_refused(bad):
    with pytest.raises(OptionError, match="workers must be"):
        parallel_map(pow, 2, [1], workers=bad)


INTERRUPTED = """
import os, sys, time
from tailfactors.parallel import parallel_map

def work(caller, task):
    if os.getpid() != caller:
        os.write(1, b"%d\\n" % os.getpid())
    time.sleep(600)

try:
    parallel_map(work, os.getpid(), range(4), workers=2)
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.mark.parametrize("how", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_caller_that_is_stopped_leaves_no_process_behind(how):
    def has_ended(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "-c", INTERRUPTED],
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        cwd=Path(__file__).parent,
        **pipes,
    ) as program:
        busy = {int(program.stdout.readline()) for _ in range(2)}
        children = psutil.Process(program.pid).children(recursive=True)
        assert busy <= {child.pid for child in children}
        # Ctrl-C goes to the whole group, and the others to the caller alone.
        (os.killpg if how == "SIGINT" else os.kill)(program.pid, getattr(signal, how))
        try:
            assert eventually(lambda: all(map(has_ended, children)))
        finally:
            for child in children:
                if not has_ended(child):
                    child.kill()
        complaints = program.communicate(timeout=60)[1]
    if how == "SIGINT":
        assert (program.returncode, complaints) == (130, "")


def test_a_helper_that_grows_to_hold_a_wide_panel_stays():
    def grow():
        sys.held = np.ones(50_000_000)
        time.sleep(1.1)

    with pool_of_one() as pool:
        first = pool.submit(os.getpid).result()
        pool.submit(grow).result()
        assert pool.submit(os.getpid).result() == first

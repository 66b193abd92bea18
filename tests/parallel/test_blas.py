"""The limit on BLAS threads covers our own small steps, and nothing of the user's."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from planted import planted_panel
from threadpoolctl import threadpool_info, threadpool_limits

import tailfactors as tail
from tailfactors.parallel import parallel_map
from tailfactors.parallel.blas import threads_for, unthrottled

RETURNS = planted_panel(130, 5, 1).returns


def threads():
    # One of cvxpy's solvers brings a BLAS that was built without threads.
    pools = [pool for pool in threadpool_info() if pool.get("threading_layer") != "disabled"]
    (count,) = {pool["num_threads"] for pool in pools if pool["user_api"] == "blas"}
    return count


@pytest.fixture(autouse=True)
def two_threads():
    import scipy.linalg  # noqa: F401

    with threadpool_limits(2, "blas"):
        yield


def test_limits_nest_and_are_undone_by_an_error():
    with threads_for(1e12):
        assert threads() == 2
    with pytest.raises(ZeroDivisionError), threads_for():
        with unthrottled():
            assert threads() == 2
            with threads_for():
                assert threads() == 1
            assert threads() == 2
        assert threads() == 1
        raise ZeroDivisionError
    assert threads() == 2


def test_threads_that_finish_out_of_turn_leave_the_users_setting():
    entered, left = Event(), Event()

    def second():
        with threads_for():
            entered.set()
            left.wait(30)

    with ThreadPoolExecutor(1) as pool:
        with threads_for():
            later = pool.submit(second)
            entered.wait(30)
        left.set()
    later.result()
    assert threads() == 2


def test_tasks_are_limited():
    assert parallel_map(lambda *_: threads(), None, range(2)) == [1, 1]


JOBS = {
    "strategy": lambda mine, _: tail.walk_forward(RETURNS, mine, 100),
    "strategy as a task": lambda mine, _: tail.walk_forward(RETURNS, mine, 100, workers=1),
    "book": lambda mine, _: tail.backtest_risk(RETURNS, mine, window=125, workers=1),
    "progress in order": lambda mine, _: tail.walk_forward(RETURNS, "kelly", 100, progress=mine),
    "progress of tasks": lambda mine, _: tail.walk_forward(RETURNS, "gerber", 100, progress=mine),
    "progress of a simulation": lambda mine, folder: tail.simulate_to_parquet(
        tail.fit(RETURNS), folder / "paths.parquet", progress=mine
    ),
}


@pytest.mark.parametrize("job", JOBS)
def test_the_users_own_code_keeps_its_threads(job, tmp_path):
    seen = set()

    def mine(*_):
        seen.add(threads())
        return {"S000": 1.0}

    JOBS[job](mine, tmp_path)
    assert seen == {2}

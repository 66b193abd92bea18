"""The solver on plain arrays, against cvxpy and against dense linear algebra."""

import tracemalloc
from contextlib import suppress

import cvxpy as cp
import numpy as np
import pytest
from planted import planted_panel

import tailfactors as tail
from tailfactors.portfolio.solver import newton_system
from tailfactors.portfolio.solver.feasible_set import (
    Box,
    Ellipsoid,
    FeasibleSet,
    L1Distance,
    LinearRows,
)
from tailfactors.portfolio.solver.objective_function import (
    Cvar,
    ObjectiveFunction,
    Quartic,
    RootFourthMoment,
)
from tailfactors.portfolio.solver.quadratic import Quadratic
from tailfactors.portfolio.solver.working_set import NoPortfolioError, UnboundedError, minimise

N_PERIODS = 40
OUTCOMES = {cp.OPTIMAL, cp.INFEASIBLE, cp.UNBOUNDED}


def drawn_objective(rng, kind, scenarios, form, w):
    """An objective, and the same in cvxpy. Linear goals and samples of low rank are degenerate."""
    means, path = 0.1 * rng.standard_normal(w.size), scenarios @ w
    variance = form.diagonal @ cp.square(w) + cp.sum_squares(form.rows @ w)
    return [
        (ObjectiveFunction(-means), -means @ w),
        (ObjectiveFunction(-means, form), variance - means @ w),
        (ObjectiveFunction(0 * means, shortfall=Cvar(scenarios, 0.9, 1)), cp.cvar(-path, 0.9)),
        (
            ObjectiveFunction(0 * means, smooth=RootFourthMoment(scenarios, 1)),
            cp.square(cp.pnorm(path, 4)),
        ),
        (
            ObjectiveFunction(-means, smooth=Quartic(scenarios, 0.5, 0, 2, 0.05)),
            cp.sum_squares(path) / 2 + 2 * cp.sum(cp.power(path, 4)) - means @ w,
        ),
    ][kind]


def drawn_blocks(rng, chance, form, w):
    """Blocks, each with its limits and its cost in cvxpy. Some leave no room, or too little."""
    n = w.size
    held, groups = rng.dirichlet(np.ones(n)), np.eye(3)[np.arange(n) % 3].T
    floor, cap = rng.choice([0, -2]) / n, rng.choice([0.99, 1, 2, 8, 8, 8]) / n
    gross, turnover = rng.choice([1, 1.6, 1.6]), rng.choice([0, 0.3, 1, 1])
    radius, least, most = rng.uniform(0.01, 0.1), *[(1 / 3, 1 / 3), (0.1, 0.4)][rng.integers(2)]
    away = w - held
    risk = cp.norm(cp.hstack([cp.multiply(np.sqrt(form.diagonal), away), form.rows @ away]))
    choices = [
        (Box(np.full(n, floor), np.full(n, cap)), [w >= floor, w <= cap], 0),
        (L1Distance(0 * held, gross), [cp.norm1(w) <= gross], 0),
        (L1Distance(held, turnover), [cp.norm1(away) <= turnover], 0),
        (L1Distance(held, price=0.05), [], 0.05 * cp.norm1(away)),
        (Ellipsoid(form.scaled(radius**-2), held), [risk <= radius], 0),
        (
            LinearRows(groups, np.full(3, least), np.full(3, most)),
            [groups @ w >= least, groups @ w <= most],
            0,
        ),
    ]
    budget = LinearRows(np.ones((1, n)), np.ones(1), np.ones(1)), [cp.sum(w) == 1], 0
    return [budget, *(each for each in choices if rng.random() < chance)]


def their_status(twin, w):
    """Clarabel can miss that a problem is unbounded, so a far wall stands for infinity."""
    walled = cp.Problem(twin.objective, [*twin.constraints, cp.abs(w) <= 300])
    with suppress(cp.SolverError):
        walled.solve(cp.CLARABEL)
    is_at_wall = walled.status == cp.OPTIMAL and np.abs(w.value).max() > 299
    return cp.UNBOUNDED if is_at_wall else walled.status, walled.value


def our_status(objective, feasible, w):
    try:
        w.value = minimise(objective, feasible, np.full(w.size, 1 / w.size))
    except NoPortfolioError:
        return cp.INFEASIBLE
    except UnboundedError:
        return cp.UNBOUNDED
    return cp.OPTIMAL


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize(("n_assets", "much_work"), [(6, 1e8), (45, 1e8), (150, 1e8), (160, 0)])
def test_random_problems_end_as_cvxpys_do(monkeypatch, n_assets, much_work):
    # These sizes take each form of Newton's equations, the last in single precision.
    monkeypatch.setattr(newton_system, "_MUCH_WORK", much_work)
    statuses = []
    for seed in range(40):
        rng, w = np.random.default_rng([n_assets, seed]), cp.Variable(n_assets)
        scenarios = 0.1 * (
            rng.standard_t(5, (N_PERIODS, n_assets)) + rng.normal(size=(N_PERIODS, 1))
        )
        form = Quadratic.of(scenarios / N_PERIODS**0.5, rng.choice([0, 0.02]) * rng.random(w.size))
        objective, loss = drawn_objective(rng, seed % 5, scenarios, form, w)
        blocks, limits, costs = zip(*drawn_blocks(rng, seed / 60, form, w), strict=True)
        limits = [limit for each in limits for limit in each]
        twin = cp.Problem(cp.Minimize(loss + sum(costs)), limits)
        expected, best = their_status(twin, w)
        status = our_status(objective, FeasibleSet.of(blocks, np.ones(n_assets, bool)), w)
        if expected not in OUTCOMES:
            continue
        assert status == expected, seed
        statuses.append(status)
        if status == cp.OPTIMAL:
            assert max(np.max(limit.violation()) for limit in limits) < 1e-6, seed
            assert twin.objective.value == pytest.approx(best, rel=1e-6, abs=1e-6), seed
    assert len(statuses) >= 35
    assert set(statuses) == OUTCOMES


@pytest.mark.parametrize(
    ("n", "least_diagonal", "stays_single"),
    [(30, 0.1, False), (200, 0.1, True), (200, 1e-7, False)],
)
def test_newtons_equations_equal_their_dense_form(monkeypatch, n, least_diagonal, stays_single):
    monkeypatch.setattr(newton_system, "_MUCH_WORK", 0)
    rng = np.random.default_rng(0)
    root, rows = rng.standard_normal((20, n)), rng.standard_normal((3, n))
    root[0] /= 1e5
    scales, diagonal = np.append(-1, np.ones(19)), np.append([least_diagonal] * 5, np.ones(n - 5))
    form, s_over_z = Quadratic(np.zeros(n), root, scales), np.array([0, 1e-3, 10])
    hessian = np.diag(diagonal) + 5 * root.T * scales @ root
    dense = np.block([[hessian, -rows.T], [rows, np.diag(s_over_z)]])
    right = rng.standard_normal(n + 3)
    system = newton_system.NewtonSystem()
    system.factorise([(2, form), (1, form.scaled(3))], diagonal, rows, s_over_z, dual_scale=1)
    found = np.concatenate(system.solve(right[:n], right[n:], refine=True))
    np.testing.assert_allclose(found, np.linalg.solve(dense, right), atol=1e-5)
    assert system.is_single == stays_single


@pytest.mark.parametrize("objective", [tail.MinVariance(), tail.FatTailed()], ids=repr)
def test_a_book_of_every_asset_builds_no_square_matrix(objective):
    model = tail.fit(planted_panel(n_periods=60, n_assets=3000).returns, n_factors=3)
    limits = [tail.Budget(1), tail.GrossLeverage(5), tail.TrackingError(0.01)]
    tail.forecast_risk(model, tail.kelly(model))
    tracemalloc.start()
    found = tail.optimize(model, objective, limits)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.count_nonzero(found) > 2000
    assert peak < 8 * 3000**2 / 4


def test_a_wide_frontier_s_points_are_those_solved_from_scratch():
    rng = np.random.default_rng(0)
    returns = 0.01 * (rng.standard_normal((260, 400)) + rng.standard_normal((260, 1)))
    limits, risk = [tail.Budget(1), tail.LongOnly()], tail.MinExpectedShortfall(0.9)
    means = 252 * returns.mean(axis=0)
    traced = tail.frontier(returns, limits, risk=risk, n_points=4, expected_returns=means)
    for point in (1, 2):
        floor = tail.TargetReturn(traced.points["expected_return"][point])
        alone = tail.optimize(returns, risk, [*limits, floor], expected_returns=means)
        np.testing.assert_allclose(traced.weights[point], alone, atol=1e-5)


def test_one_wild_asset_changes_no_optimum():
    rng = np.random.default_rng(0)
    own, rows = rng.uniform(0.5, 2, 150), rng.standard_normal((3, 150))
    own[7] = 1e9
    everything = Box(np.full(150, -np.inf), np.full(150, np.inf))
    budget = LinearRows(np.ones((1, 150)), np.ones(1), np.ones(1))
    feasible = FeasibleSet.of([everything, budget], np.ones(150, bool))
    objective = ObjectiveFunction(np.zeros(150), Quadratic.of(rows, own))
    expected = np.linalg.solve(np.diag(own) + rows.T @ rows, np.ones(150))
    found = minimise(objective, feasible, np.full(150, 1 / 150))
    np.testing.assert_allclose(found, expected / expected.sum(), atol=1e-8)

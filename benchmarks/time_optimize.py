"""Constrained portfolios against skfolio, cvxpy, Riskfolio-Lib and yand-mvsk, and on large books.

Both sides start from the same table of returns. Of a peer's solvers and settings, the fastest that
reaches our objective value counts.
"""

import resource
import sys
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pandas as pd

import tailfactors as tail
from benchmarks.harness import duration, race, seconds, show
from benchmarks.panels import real, simulated
from tailfactors.portfolio.constraints.base import Constraint
from tailfactors.portfolio.inputs.sources import as_source
from tailfactors.portfolio.mandates.keys import OBJECTIVES
from tailfactors.stats.tails import tail_losses

CAP = 0.05
CAPPED = (tail.Budget(1), tail.Bounds(0, CAP))
# Objective values this near count as the same.
SAME = 1e-4

Solve = Callable[[], np.ndarray]
Measure = Callable[[np.ndarray], float]


def panel() -> pd.DataFrame:
    """The stocks that trade throughout, cleaned first so that our screen alters nothing."""
    source = as_source(real("sp500/2013_2015"), screen=True)
    cleaned = pd.DataFrame(source.outcomes, source.data.returns.index, source.assets)
    return cleaned.loc[:, source.investable]


def fourth_moment(path: np.ndarray) -> float:
    return np.mean((path - path.mean()) ** 4)


def compare(
    work: str,
    returns: pd.DataFrame,
    ours: Solve,
    peers: dict[str, Solve],
    measure: Measure,
    target: float,
    repeats: int = 3,
) -> None:
    """Race the peer's fastest setting among those that reach the same objective value."""
    found: dict[str, np.ndarray] = {}
    best = measure(returns.to_numpy() @ ours())
    laps = {
        name: seconds(lambda name=name, solve=solve: found.update({name: solve()}), 1)
        for name, solve in peers.items()
    }
    # A first-order solver may spend a little less than the budget, which lowers any risk.
    found = {name: weights / weights.sum() for name, weights in found.items()}
    gaps = {name: (measure(returns.to_numpy() @ found[name]) - best) / abs(best) for name in found}
    if min(gaps.values()) < -SAME:
        sys.exit(f"{work}: a peer found a better portfolio than ours: {gaps}")
    near = [name for name in peers if gaps[name] < SAME] or [min(gaps, key=gaps.get)]
    name = min(near, key=laps.get)
    # A peer that takes a minute has had its one run.
    times = race(ours, peers[name], repeats=repeats) if repeats else (seconds(ours), laps[name])
    size = f"{returns.shape[0]} × {returns.shape[1]}"
    show(f"{work}, {size}", f"{name} (objective {gaps[name]:+.0e})", times, target)


def against_skfolio(returns: pd.DataFrame) -> None:
    from skfolio import RiskMeasure
    from skfolio.optimization import MeanRisk

    def peers(risk: RiskMeasure, *solvers: str) -> dict[str, Solve]:
        def solve(solver: str) -> np.ndarray:
            return MeanRisk(risk_measure=risk, max_weights=CAP, solver=solver).fit(returns).weights_

        return {f"skfolio, {solver}": partial(solve, solver) for solver in solvers}

    ours = partial(tail.optimize, returns, tail.MinVariance(), CAPPED)
    # skfolio writes variance as a cone, which only these solvers take.
    variance = peers(RiskMeasure.VARIANCE, "CLARABEL", "SCS")
    compare("Minimum variance", returns, ours, variance, np.var, 10)
    ours = partial(tail.optimize, returns, tail.MinExpectedShortfall(0.95), CAPPED)
    # PIQP is left out, as the slowest by far.
    shortfall = peers(RiskMeasure.CVAR, "CLARABEL", "HIGHS", "SCIPY")
    compare("Minimum ES", returns, ours, shortfall, lambda path: tail_losses(path, 0.95)[1], 5)


def against_cvxpy(returns: pd.DataFrame) -> None:
    import cvxpy as cp

    def plain(solver: str) -> np.ndarray:
        percents = 100 * (returns - returns.mean()).to_numpy()
        weights = cp.Variable(returns.shape[1])
        moment = cp.sum(cp.power(percents @ weights, 4)) / len(returns)
        limits = [cp.sum(weights) == 1, weights >= 0, weights <= CAP]
        cp.Problem(cp.Minimize(moment), limits).solve(solver)
        return weights.value

    ours = partial(tail.optimize, returns, tail.MinFourthMoment(), CAPPED)
    peers = {f"cvxpy, {solver}": partial(plain, solver) for solver in ("CLARABEL", "SCS")}
    compare("Minimum fourth moment", returns, ours, peers, fourth_moment, 50)


def against_riskfolio(returns: pd.DataFrame) -> None:
    import riskfolio

    few = returns.iloc[:, :50]

    def theirs() -> np.ndarray:
        # In fractions SCS stops at twice the optimum, and Clarabel takes over 90 s.
        portfolio = riskfolio.Portfolio(returns=100 * few, upperlng=CAP)
        portfolio.solvers = ["SCS"]
        portfolio.assets_stats(method_mu="hist", method_cov="hist", method_kurt="hist")
        return portfolio.optimization(rm="KT", obj="MinRisk").to_numpy()[:, 0]

    ours = partial(tail.optimize, few, tail.MinFourthMoment(), CAPPED)
    peers = {"Riskfolio-Lib, SCS": theirs}
    compare("Minimum fourth moment", few, ours, peers, fourth_moment, 500, repeats=0)


def against_yand(returns: pd.DataFrame) -> None:
    from yand_mvsk import crra_coefficients, yand_mvsk_solve

    objective = tail.MeanVarianceSkewnessKurtosis()
    tastes = crra_coefficients(objective.risk_aversion)

    def disutility(path: np.ndarray) -> float:
        moments = [np.mean((path - path.mean()) ** power) for power in (2, 3, 4)]
        return tastes @ [-path.mean(), moments[0], -moments[1], moments[2]]

    def theirs(**options: object) -> np.ndarray:
        return yand_mvsk_solve(returns.to_numpy(), tastes, **options).x

    ours = partial(tail.optimize, returns, objective, [tail.Budget(1), tail.LongOnly()])
    peers = {
        f"yand-mvsk, {'PCG' if pcg else 'direct'}, {search}": partial(
            theirs, use_pcg=pcg, line_search=search
        )
        for pcg in (False, True)
        for search in ("quartic", "armijo")
    }
    compare("Mean-variance-skewness-kurtosis", returns, ours, peers, disutility, 3, repeats=7)


def _at_scale(name: str) -> tuple[float, int]:
    """Seconds, and the peak bytes of the whole process."""
    with warnings.catch_warnings(action="ignore"):
        model = tail.fit(simulated(756, 5000, ragged=True))
    limits = [tail.Budget(1), tail.Bounds(0, 0.01)]
    elapsed = seconds(partial(tail.optimize, model, OBJECTIVES[name](), limits))
    unit = 1 if sys.platform == "darwin" else 1024
    return elapsed, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def memory() -> None:
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as pool:
        for name, (elapsed, peak) in zip(OBJECTIVES, pool.map(_at_scale, OBJECTIVES), strict=True):
            figures = f"{elapsed:.2f} s, {peak / 1e9:.2f} GB"
            show_alone(f"{name}, simulated 756 × 5,000", figures, "2 GB", peak <= 2e9)


def show_alone(work: str, figures: str, target: str, is_met: bool) -> None:
    print(f"| {work} | {figures} | | | | {target}, {'met' if is_met else 'missed'} |", flush=True)


def time_mandate(
    work: str, model: tail.FactorModel, name: str, limits: list[Constraint], most: float = 5
) -> None:
    tail.forecast_risk(model, pd.Series(model.investable * 1.0, model.assets))
    found = []
    elapsed = seconds(lambda: found.append(tail.optimize(model, OBJECTIVES[name](), limits)))
    figures = f"{duration(elapsed)}, {np.count_nonzero(found[0]):,} held"
    size = "{:,} × {:,}".format(*model.returns.shape)
    show_alone(f"{name}, {work}, {size}", figures, f"{most:g} s", elapsed <= most)


def large_mandates() -> None:
    """Mandates that hold thousands of assets, so that no working set can stay small."""
    model = tail.fit(simulated(756, 5000))
    held = pd.Series(np.random.default_rng(0).dirichlet(np.ones(5000)), model.assets)
    sectors = pd.Series(np.arange(5000) % 11, model.assets)
    invested, levered = tail.Budget(1), tail.GrossLeverage(1.6)
    time_mandate("130/30", model, "min-variance", [invested, levered])
    mandates = {
        "2% tracking error": [invested, tail.LongOnly(), tail.TrackingError(0.02)],
        "130/30 with tracking, turnover and sectors": [
            invested,
            levered,
            tail.Bounds(-0.01, 0.025),
            tail.TrackingError(0.03),
            tail.Turnover(1, held),
            tail.GroupLimits(sectors, 0.05, 0.12),
        ],
    }
    for work, limits in mandates.items():
        for name in OBJECTIVES:
            time_mandate(work, model, name, limits)


def largest_panels() -> None:
    time_mandate("capped", tail.fit(simulated(756, 50_000)), "min-variance", [*CAPPED], most=1)
    time_mandate("capped", tail.fit(real("us_broad_1998_2017")), "min-es", [*CAPPED])


def main() -> None:
    memory()
    with warnings.catch_warnings(action="ignore"):
        large_mandates()
        largest_panels()
        returns = panel()
        for against in (against_skfolio, against_cvxpy, against_yand, against_riskfolio):
            against(returns)

"""The solver against PIQP called directly, and how its time grows with the assets."""

from collections.abc import Callable
from functools import partial
from statistics import median

import numpy as np
import pandas as pd

import tailfactors as tail
from benchmarks.harness import duration, race, seconds, show
from benchmarks.panels import real, simulated

LONG_ONLY = (tail.Budget(1), tail.LongOnly())
MOST_GROWTH = 15


def by_piqp(returns: pd.DataFrame) -> np.ndarray:
    import piqp

    values = returns.to_numpy()
    # In percent, PIQP's default tolerances reach the optimum.
    centred, count = 100 * (values - values.mean(axis=0)), values.shape[1]
    solver = piqp.DenseSolver()
    solver.setup(
        P=(centred.T @ centred / len(values)).T,
        c=np.zeros(count),
        A=np.ones((1, count), order="F"),
        b=np.ones(1),
        x_l=np.zeros(count),
    )
    solver.solve()
    return solver.result.x


def against_piqp(returns: pd.DataFrame) -> None:
    """Both start from the table of returns, and minimise its sample variance."""
    ours = partial(tail.optimize, returns, tail.MinVariance(), LONG_ONLY, screen=False)
    variances = [np.var(returns.to_numpy() @ each) for each in (ours(), by_piqp(returns))]
    work = "Long-only minimum variance, {:,} × {:,}".format(*returns.shape)
    peer = f"Dense PIQP (objective {variances[1] / variances[0] - 1:+.0e})"
    show(work, peer, race(ours, partial(by_piqp, returns), repeats=9), 2)


def all_and_a_tenth(returns: pd.DataFrame) -> list[tail.FactorModel]:
    return [tail.fit(part) for part in (returns, returns.iloc[:, ::10])]


def growth(
    work: str,
    solve: Callable[[tail.FactorModel], object],
    models: list[tail.FactorModel],
    repeats: int = 3,
) -> None:
    """The first run of each works out the model's risk, and is not timed."""
    jobs = [partial(solve, model) for model in models]
    for job in jobs:
        job()
    laps = [[seconds(job) for job in jobs] for _ in range(repeats)]
    large, small = map(median, zip(*laps, strict=True))
    count, verdict = len(models[0].assets), "met" if large <= MOST_GROWTH * small else "missed"
    cells = [f"{work}, {count:,} assets", duration(large), f"{count // 10:,}", duration(small)]
    cells += [f"{large / small:.1f}× the time", f"{MOST_GROWTH}× at most, {verdict}"]
    print("| " + " | ".join(cells) + " |", flush=True)


def main() -> None:
    stocks = real("markets/sp500_2010_2025").iloc[-1192:].dropna(axis=1)
    # Our optimiser would set aside a price that stands still for weeks, and PIQP would not.
    against_piqp(stocks.loc[:, (stocks == 0).mean() < 0.02])
    against_piqp(simulated(756, 500))

    tracking = [*LONG_ONLY, tail.TrackingError(0.02)]
    shortfall = partial(tail.optimize, objective=tail.MinExpectedShortfall(), constraints=tracking)
    models = all_and_a_tenth(simulated(756, 5000))
    growth("Minimum ES within 2% tracking, simulated", shortfall, models)
    broad = real("us_broad_1998_2017").iloc[-756:]
    broad = broad[broad.count().nlargest(5000).index.sort_values()]
    growth("Minimum ES within 2% tracking, US broad", shortfall, all_and_a_tenth(broad), repeats=1)

    # Among 50,000, enough would move against the market for a long book to show no loss at all.
    many = simulated(756, 50_000)
    models = all_and_a_tenth(many.add(many.mean(axis=1), axis=0))
    for name, risk in {"ES": tail.MinExpectedShortfall(), "variance": tail.MinVariance()}.items():
        frontier = partial(tail.frontier, constraints=LONG_ONLY, risk=risk)
        growth(f"Long-only frontier of {name}, simulated", frontier, models, repeats=1)

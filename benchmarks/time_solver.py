"""The solver against PIQP called directly, and how its time grows with the assets."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

import tailfactors as tail
from benchmarks.harness import duration, race, show
from benchmarks.panels import real, simulated

LONG_ONLY = (tail.Budget(1), tail.LongOnly())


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


def growth(work: str, solve: Callable[[tail.FactorModel], object], fewer: int, most: float) -> None:
    """Ten times the assets, on models whose risk has been worked out."""
    jobs = [partial(solve, tail.fit(simulated(756, count))) for count in (10 * fewer, fewer)]
    large, small = race(*jobs, repeats=3 if fewer < 1000 else 2)
    verdict = f"{most:g}× at most, {'met' if large <= most * small else 'missed'}"
    cells = f"{work}, {10 * fewer:,} assets", duration(large), f"{fewer:,} assets", duration(small)
    print("| " + " | ".join([*cells, f"{large / small:.1f}× the time", verdict]) + " |", flush=True)


def main() -> None:
    stocks = real("markets/sp500_2010_2025").iloc[-1192:].dropna(axis=1)
    # Our optimiser would set aside a price that stands still for weeks, and PIQP would not.
    against_piqp(stocks.loc[:, (stocks == 0).mean() < 0.02])
    against_piqp(simulated(756, 500))
    tracking = [*LONG_ONLY, tail.TrackingError(0.02)]
    shortfall = partial(tail.optimize, objective=tail.MinExpectedShortfall(), constraints=tracking)
    growth("Minimum ES within 2% tracking error", shortfall, 500, 15)
    growth("Long-only frontier", partial(tail.frontier, constraints=LONG_ONLY), 5000, 15)

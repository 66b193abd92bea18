"""Ten independent components, against scikit-learn."""

from functools import partial
from itertools import count

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA, FastICA

import tailfactors as tail
from benchmarks.harness import peak_bytes, race, show
from benchmarks.panels import real, simulated


def compare(returns: pd.DataFrame, source: str) -> None:
    size = f"{source} {returns.shape[0]:,} × {returns.shape[1]:,}"
    values = returns.to_numpy()
    # The number of iterations depends on the start, so both sides get a new seed each time.
    seeds = count()

    def plain() -> object:
        return tail.fit(returns, n_factors=10, scaling="none", n_starts=1, seed=next(seeds))

    def fastica(data: np.ndarray = values, **options: str) -> object:
        return FastICA(10, random_state=next(seeds), **options).fit_transform(data)

    def reduced_first() -> object:
        return fastica(PCA(10, svd_solver="randomized", random_state=0).fit_transform(values))

    # The eigh solver squares the assets, which only pays when they are fewer than the periods.
    solvers = ("svd", "eigh") if values.shape[1] < len(values) else ("svd",)
    best = [partial(fastica, whiten_solver=solver) for solver in solvers]
    default = partial(tail.fit, returns, n_factors=10)
    show(f"Plain fit, {size}", "FastICA, best setting", race(plain, *best, repeats=9), 4)
    show(f"Plain fit, {size}", "Randomised PCA, FastICA", race(plain, reduced_first, repeats=15), 2)
    show(f"Default fit, {size}", "Default FastICA", race(default, fastica, repeats=5), 1)
    peaks = [f"{peak_bytes(job) / values.nbytes:.1f}×" for job in (plain, default)]
    print(f"| Peak memory, plain / default | {' / '.join(peaks)} the panel | | | | 4× at most |")


def main() -> None:
    compare(simulated(756, 497), "simulated")
    compare(real("sp500/2013_2015").fillna(0), "S&P")
    broad = real("us_broad_1998_2017", start="2015").dropna(axis=1, how="all")
    compare(broad.clip(-0.3, 0.3).fillna(0), "US broad")

"""Ten independent components, against scikit-learn."""

from functools import partial
from itertools import count

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA, FastICA

import tailfactors as tail
from benchmarks.harness import peak_bytes, race, show
from benchmarks.panels import real, simulated

# The number of iterations depends on the start, so both sides get a new seed each time.
SEEDS = count()


def plain(returns: pd.DataFrame) -> object:
    return tail.fit(returns, n_factors=10, scaling="none", n_starts=1, seed=next(SEEDS))


def fastica(values: np.ndarray, **options: str) -> object:
    return FastICA(10, random_state=next(SEEDS), **options).fit_transform(values)


def reduced_first(values: np.ndarray) -> object:
    return fastica(PCA(10, svd_solver="randomized", random_state=0).fit_transform(values))


def named(returns: pd.DataFrame, source: str) -> str:
    return "{} {:,} × {:,}".format(source, *returns.shape)


def against_randomised_pca(returns: pd.DataFrame, source: str) -> None:
    jobs = partial(plain, returns), partial(reduced_first, returns.to_numpy())
    for threads, words in ((None, ""), (1, ", one thread")):
        times = race(*jobs, repeats=7, threads=threads)
        show(f"Plain fit, {named(returns, source)}{words}", "Randomised PCA, FastICA", times, 2)


def against_fastica(returns: pd.DataFrame, source: str) -> None:
    size, values = named(returns, source), returns.to_numpy()
    # The eigh solver squares the assets, which only pays when they are fewer than the periods.
    solvers = ("svd", "eigh") if values.shape[1] < len(values) else ("svd",)
    best = [partial(fastica, values, whiten_solver=solver) for solver in solvers]
    ours, default = partial(plain, returns), partial(tail.fit, returns, n_factors=10)
    show(f"Plain fit, {size}", "FastICA, best setting", race(ours, *best, repeats=5), 4)
    times = race(default, partial(fastica, values), repeats=5)
    show(f"Default fit, {size}", "Default FastICA", times, 1)
    peaks = [f"{peak_bytes(job) / values.nbytes:.1f}×" for job in (ours, default)]
    print(f"| Peak memory, plain / default | {' / '.join(peaks)} the panel | | | | 4× at most |")


def broad(start: str, end: str) -> pd.DataFrame:
    returns = real("us_broad_1998_2017", start=start, end=end)
    return returns.dropna(axis=1, how="all").clip(-0.3, 0.3).fillna(0)


def main() -> None:
    tuned = {"simulated": simulated(756, 497), "S&P 2013-15": real("sp500/2013_2015").fillna(0)}
    for source, returns in (tuned | {"US broad 2015-17": broad("2015", "2017")}).items():
        against_fastica(returns, source)
        against_randomised_pca(returns, source)
    # No setting was chosen on these.
    against_randomised_pca(real("sp500/2016_2018").fillna(0), "S&P 2016-18")
    against_randomised_pca(real("markets/sp500_2010_2025").fillna(0), "S&P 2010-25")
    against_randomised_pca(real("markets/etfs", start="2015").fillna(0), "ETFs 2015-26")
    against_randomised_pca(broad("2003", "2007"), "US broad 2003-07")

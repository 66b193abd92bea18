"""Work that fits again and again: the bootstrap, and a walk-forward run."""

import numpy as np
from skfolio.model_selection import WalkForward, cross_val_predict
from skfolio.moments import LedoitWolf
from skfolio.optimization import MeanRisk
from skfolio.prior import EmpiricalPrior
from sklearn.decomposition import FastICA

import tailfactors as tail
from benchmarks.harness import race, show
from benchmarks.panels import real
from tailfactors.stats.bootstrap import block_rows


def bootstrap() -> None:
    returns = real("sp500/2013_2015").fillna(0)
    model, values = tail.fit(returns, n_factors=10), returns.to_numpy()
    rows = block_rows(len(values), 200, np.random.default_rng(0))

    def peer() -> None:
        for seed, drawn in enumerate(rows):
            FastICA(10, whiten_solver="eigh", random_state=seed).fit(values[drawn])

    times = race(lambda: tail.reliability(model), peer, repeats=3)
    show("200 bootstrap refits, 756 × 497", "FastICA, best setting", times, 10)


def walk_forward() -> None:
    returns = real("sp500_1998_2013").iloc[-756 - 2520 :].dropna(axis=1)
    mandate = tail.Mandate(tail.MinVariance(), [tail.Bounds(0, 0.05)])
    peer = MeanRisk(
        max_weights=0.05, prior_estimator=EmpiricalPrior(covariance_estimator=LedoitWolf())
    )
    times = race(
        lambda: tail.walk_forward(returns, mandate),
        lambda: cross_val_predict(
            peer, returns, cv=WalkForward(test_size=21, train_size=756), n_jobs=-1
        ),
        repeats=1,
    )
    work = f"Ten years of monthly minimum variance, {returns.shape[1]} assets"
    show(work, "skfolio with Ledoit-Wolf, every core", times, 5)


def main() -> None:
    bootstrap()
    walk_forward()

"""Unconstrained minimum variance, with no costs: ours against the anchor and DCC-NL."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.risk_evidence import ours
from benchmarks.risk_evidence.cache import cached
from benchmarks.risk_evidence.covariances import anchor, dcc_nl
from benchmarks.risk_evidence.markets import INDEX
from benchmarks.risk_evidence.optimised import least_variance
from benchmarks.risk_evidence.stretches import Stretch

# Part of the cache's key: raise it with any change to a peer.
_REVISION = 1
_SOURCES = ("ours", "anchor", "dcc-nl")


def peer_weights(stretch: Stretch, cache: Path) -> list[np.ndarray]:
    past = _without_index(stretch).earned[: stretch.window]
    days = 21 if stretch.market.is_monthly else 1
    return cached(
        cache / stretch.market.name,
        f"minimum variance {_REVISION} {stretch.length}",
        [past],
        lambda: [least_variance(anchor(past, days)), least_variance(dcc_nl(past, stretch.length))],
    )


def minimum_variance(stretches: Iterable[Stretch], cache: Path) -> dict[str, float]:
    """Annual volatility in percent, and a year's purchases plus sales at the refits.

    Weights stay fixed between refits, so turnover is the estimator's own, without drift.
    """
    earned, books = [], []
    for stretch in map(_without_index, stretches):
        covariance = ours.fit(stretch.past, stretch.market.kind).holding_covariance().to_numpy()
        weights = np.transpose([least_variance(covariance), *peer_weights(stretch, cache)])
        earned.append(stretch.earned[stretch.origins(1)] @ weights)
        books.append(pd.DataFrame(weights, stretch.returns.columns, _SOURCES))
    year, outcomes = stretch.market.periods_per_year, np.concatenate(earned)
    volatility = 100 * np.sqrt(year) * outcomes.std(axis=0, ddof=1)
    traded = pd.concat(books, keys=range(len(books))).unstack(fill_value=0.0).diff().abs()
    turnover = traded.sum().groupby(level=0).sum() * year / (len(outcomes) - len(earned[-1]))
    row = dict(zip(_SOURCES, volatility, strict=True))
    return row | {f"turnover {source}": turnover[source] for source in _SOURCES}


def _without_index(stretch: Stretch) -> Stretch:
    return replace(stretch, returns=stretch.returns.drop(columns=INDEX, errors="ignore"))

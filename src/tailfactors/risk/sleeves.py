"""Split books into sleeves: fixed mixes of assets, whose returns are linear in the shocks.

Where profits add, a book has one sleeve a market. Where they compound, each holding is its own.
That costs holdings × paths × periods, so a wide book pools its small holdings with their like.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from scipy.special import exprel

from tailfactors.arrays import Floats, Integers
from tailfactors.risk.scenarios import Scenarios

_ALONE = 32
_POOLS = 32
MOST_SLEEVES = _ALONE + _POOLS


@dataclass(frozen=True)
class Sleeves:
    scenarios: Scenarios
    market: int
    assets: Integers | slice
    mixes: Floats
    """Those assets × sleeves: the weights in a unit of each sleeve."""
    amounts: Floats | None = None
    """Sleeves × books, bought and held. None where each sleeve is a book, and its profits add."""
    widening: Floats | float = 1.0
    """What multiplies each asset's residual."""

    @property
    def n_books(self) -> int:
        return (self.mixes if self.amounts is None else self.amounts).shape[1]

    @property
    def residual_volatilities(self) -> Floats:
        n_factors = self.scenarios.next_period.n_factors
        return self.scenarios.volatilities[n_factors:][self.assets] * self.widening

    @property
    def residuals(self) -> Floats:
        """Periods × assets: their shocks."""
        next_period = self.scenarios.next_period
        return next_period.shocks[:, next_period.n_factors :][:, self.assets]

    @cached_property
    def pieces(self) -> Floats:
        """(2 × periods) × sleeves: what the factors' shocks earn each, and then the residuals'."""
        next_period = self.scenarios.next_period
        common = next_period.loadings[self.assets].T @ self.mixes
        common = (common * self.scenarios.volatilities[: len(common), None]).astype(np.float32)
        own = (self.mixes * self.residual_volatilities[:, None]).astype(np.float32)
        factors = next_period.shocks[:, : len(common)]
        return np.concatenate([factors @ common, self.residuals @ own])


def sleeves_of(scenarios: Scenarios, weights: Floats) -> list[Sleeves]:
    """Sets of sleeves, each within one market, whose profits sum to the books'."""
    held, markets = np.flatnonzero(weights.any(axis=1)), scenarios.next_period.markets
    if scenarios.horizon == 1 or not len(held):
        return [Sleeves(scenarios, 0, slice(None), weights)]
    # Books share the assets' own paths, so for many of them pooling would save nothing.
    if scenarios.compounds and len(held) > MOST_SLEEVES * weights.shape[1]:
        return [*chain(*(_pooled(scenarios, weights, book) for book in range(weights.shape[1])))]
    by_market = {each: held[markets[held] == each] for each in np.unique(markets[held]).tolist()}
    if not scenarios.compounds:
        return [Sleeves(scenarios, each, own, weights[own]) for each, own in by_market.items()]
    return [
        Sleeves(scenarios, each, assets, np.eye(len(assets)), weights[assets].astype(np.float32))
        for each, own in by_market.items()
        for assets in np.array_split(own, -(-len(own) // MOST_SLEEVES))
    ]


def _pooled(scenarios: Scenarios, weights: Floats, book: int) -> Iterator[Sleeves]:
    """One book: the holdings with most risk of their own alone, and the rest in pools."""
    next_period = scenarios.next_period
    assets = np.flatnonzero(weights[:, book])
    sizes, markets = weights[assets, book], next_period.markets[assets]
    common, own = np.split(scenarios.volatilities, [next_period.n_factors])
    order = np.argsort(-np.abs(sizes) * own[assets], kind="stable")
    alone, rest = np.split(order, [_ALONE if len(assets) > MOST_SLEEVES else len(assets)])
    pools = _pools(rest, sizes, markets, next_period.loadings[assets] * common)
    members = [*alone[:, None], *pools]
    mixes = np.zeros((len(assets), len(members)))
    amounts = np.zeros((len(members), weights.shape[1]), np.float32)
    for sleeve, chosen in enumerate(members):
        amounts[sleeve, book] = total = sizes[chosen].sum()
        mixes[chosen, sleeve] = sizes[chosen] / total
    # Compounding turns a residual's variance v into eᵛ − 1, but a pool's only for its own share.
    variances = scenarios.horizon * own[assets] ** 2
    variances *= 1 - mixes.max(axis=1, initial=0)
    widening = np.sqrt(exprel(np.minimum(variances, 1)))
    for market in np.unique(markets).tolist():
        rows = markets == market
        used = mixes[rows].any(axis=0)
        yield Sleeves(
            scenarios, market, assets[rows], mixes[rows][:, used], amounts[used], widening[rows]
        )


def _pools(
    holdings: Integers, sizes: Floats, markets: Integers, loadings: Floats
) -> list[Integers]:
    """By market and side; then halve the pool whose loadings are most spread, and repeat."""
    heap: list[tuple[float, int, Integers, Floats]] = []

    def push(pool: Integers) -> None:
        size, offsets = np.abs(sizes[pool]), loadings[pool]
        offsets -= size @ offsets / size.sum()
        spreads = size @ np.square(offsets)
        widest = offsets[:, spreads.argmax()] if len(spreads) else np.zeros(len(pool))
        divides = widest.min() <= 0 < widest.max()
        heapq.heappush(heap, (-spreads.sum() * divides, pool[0], pool, widest))

    kinds = 2 * markets[holdings] + (sizes[holdings] < 0)
    for kind in np.unique(kinds):
        push(holdings[kinds == kind])
    while 0 < len(heap) < _POOLS and heap[0][0] < 0:
        *_, pool, widest = heapq.heappop(heap)
        push(pool[widest > 0])
        push(pool[widest <= 0])
    return [pool for *_, pool, _ in heap]

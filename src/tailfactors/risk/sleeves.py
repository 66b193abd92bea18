"""Split books into sleeves: fixed mixes of assets, whose returns are linear in the shocks.

Where profits add, a whole book is one sleeve. Where they compound, each holding is its own. That
costs holdings × paths × periods, so a wide book pools its small holdings with others like them.
"""

import heapq
from dataclasses import dataclass
from functools import cached_property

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
    assets: Integers | slice
    mixes: Floats
    """Those assets × sleeves: the weights in a unit of each sleeve."""
    amounts: Floats | None = None
    """Sleeves × books, bought and held. None where each sleeve is a book, and its profits add."""
    widening: Floats | float = 1.0
    """What multiplies each asset's residual."""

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
        """(Groups × periods) × sleeves: what each group's shocks would earn each sleeve."""
        next_period = self.scenarios.next_period
        common = next_period.loadings[self.assets].T @ self.mixes
        common = (common * self.scenarios.volatilities[: len(common), None]).astype(np.float32)
        own = (self.mixes * self.residual_volatilities[:, None]).astype(np.float32)
        *factor_spans, _ = next_period.groups
        by_factors = [next_period.shocks[:, span] @ common[span] for span in factor_spans]
        return np.concatenate([*by_factors, self.residuals @ own])


def sleeves_of(scenarios: Scenarios, weights: Floats) -> list[Sleeves]:
    """Sets of sleeves whose profits sum to the books'. One book has one set."""
    held = np.flatnonzero(weights.any(axis=1))
    if scenarios.horizon == 1 or not scenarios.compounds or not len(held):
        return [Sleeves(scenarios, slice(None), weights)]
    # Books share the assets' own paths, so for many of them pooling would save nothing.
    if len(held) > MOST_SLEEVES * weights.shape[1]:
        return [_pooled(scenarios, weights, book) for book in range(weights.shape[1])]
    return [
        Sleeves(scenarios, assets, np.eye(len(assets)), weights[assets].astype(np.float32))
        for assets in np.array_split(held, -(-len(held) // MOST_SLEEVES))
    ]


def _pooled(scenarios: Scenarios, weights: Floats, book: int) -> Sleeves:
    """One book: the holdings with most risk of their own alone, and the rest in pools."""
    next_period = scenarios.next_period
    assets = np.flatnonzero(weights[:, book])
    sizes = weights[assets, book]
    common, own = np.split(scenarios.volatilities, [next_period.n_factors])
    order = np.argsort(-np.abs(sizes) * own[assets], kind="stable")
    alone, rest = np.split(order, [_ALONE if len(assets) > MOST_SLEEVES else len(assets)])
    members = [*alone[:, None], *_pools(rest, sizes, next_period.loadings[assets] * common)]
    mixes = np.zeros((len(assets), len(members)))
    amounts = np.zeros((len(members), weights.shape[1]), np.float32)
    for sleeve, chosen in enumerate(members):
        amounts[sleeve, book] = total = sizes[chosen].sum()
        mixes[chosen, sleeve] = sizes[chosen] / total
    # Compounding turns a residual's variance v into eᵛ − 1, but a pool's only for its own share.
    variances = scenarios.horizon * own[assets] ** 2
    variances *= 1 - mixes.max(axis=1, initial=0)
    widening = np.sqrt(exprel(np.minimum(variances, 1)))
    return Sleeves(scenarios, assets, mixes, amounts, widening)


def _pools(holdings: Integers, sizes: Floats, loadings: Floats) -> list[Integers]:
    """Longs apart from shorts; then halve the pool whose loadings are most spread, and repeat."""
    heap: list[tuple[float, int, Integers, Floats]] = []

    def push(pool: Integers) -> None:
        size, offsets = np.abs(sizes[pool]), loadings[pool]
        offsets -= size @ offsets / size.sum()
        spreads = size @ np.square(offsets)
        widest = offsets[:, spreads.argmax()] if len(spreads) else np.zeros(len(pool))
        divides = widest.min() <= 0 < widest.max()
        heapq.heappush(heap, (-spreads.sum() * divides, pool[0], pool, widest))

    for side in (holdings[sizes[holdings] > 0], holdings[sizes[holdings] < 0]):
        if len(side):
            push(side)
    while 0 < len(heap) < _POOLS and heap[0][0] < 0:
        *_, pool, widest = heapq.heappop(heap)
        push(pool[widest > 0])
        push(pool[widest <= 0])
    return [pool for *_, pool, _ in heap]

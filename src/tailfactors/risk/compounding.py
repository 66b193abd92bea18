"""What sleeves earn along paths, and the same map read backwards.

A sleeve that is bought and held earns ∏(1 + rₜ) − 1, with each rₜ at least −1. That is also
Σ hₜ·rₜ, where hₜ is what it is worth before step t, which gives every shock its part of the profit.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy import sparse

from tailfactors.arrays import Floats
from tailfactors.risk.scenarios import Draws
from tailfactors.risk.sleeves import Sleeves

# Returns worked on at once, so that they stay in the processor's cache.
_CELLS_AT_ONCE = 2**18


def batch_profits(sets: list[Sleeves], batch: int) -> Floats:
    """Scenarios × books."""
    scenarios = sets[0].scenarios
    profits = np.zeros((scenarios.batch_size, sets[0].n_books), np.float32)
    for market in dict.fromkeys(sleeves.market for sleeves in sets):
        held = [sleeves for sleeves in sets if sleeves.market == market]
        for place, draws in scenarios.draws(batch, market):
            profits[place] += _profits(held, draws)
    return profits


def piece_weights(sleeves: Sleeves, batch: int, emphasis: Floats) -> Floats:
    """Pieces × sleeves × measures: the weight of each piece in Σ emphasis × a sleeve's profit.

    `emphasis` is scenarios × measures.
    """
    weights = np.zeros((emphasis.shape[1], *sleeves.pieces.shape))
    for place, draws in sleeves.scenarios.draws(batch, sleeves.market):
        if sleeves.amounts is None:
            weights += (draws.by_path().T @ emphasis[place]).T[..., None]
            continue
        for paths, steps in _stretches(draws, sleeves.pieces.shape[1]):
            worth = _worth((steps @ sleeves.pieces).reshape(len(draws.rows), -1, weights.shape[2]))
            backwards = steps.T
            for total, by_path in zip(weights, emphasis[place][paths].T, strict=True):
                weighted = worth * by_path[:, None].astype(np.float32)
                total += backwards @ weighted.reshape(steps.shape[0], -1)
    return np.moveaxis(weights, 0, 2)


def _profits(sets: list[Sleeves], draws: Draws) -> Floats:
    # Cut once, and only if some set compounds.
    stretches = cache(lambda: [*_stretches(draws, max(each.pieces.shape[1] for each in sets))])

    def earned(sleeves: Sleeves) -> Floats:
        if sleeves.amounts is None:
            return draws.by_path() @ sleeves.pieces
        gains = np.empty((draws.rows.shape[1], sleeves.pieces.shape[1]), np.float32)
        for paths, steps in stretches():
            returns = (steps @ sleeves.pieces).reshape(len(draws.rows), *gains[paths].shape)
            gains[paths] = _compounded(returns)
        return gains @ sleeves.amounts

    profits = earned(sets[0])
    for sleeves in sets[1:]:
        profits += earned(sleeves)
    return profits


def _stretches(draws: Draws, n_sleeves: int) -> Iterator[tuple[slice, sparse.csr_array]]:
    horizon, n_paths, _ = draws.rows.shape
    together = max(1, _CELLS_AT_ONCE // (horizon * max(n_sleeves, 1)))
    for first in range(0, n_paths, together):
        paths = slice(first, first + together)
        yield paths, draws.by_step(paths)


def _compounded(returns: Floats) -> Floats:
    """Down axis 0, in place. Pairs join as a + b + ab: 1 + r would round off a bill's return."""
    if returns.min(initial=0) < -1:
        np.maximum(returns, -1, out=returns)
    while half := len(returns) // 2:
        early, late = returns[:half], returns[-half:]
        both = early * late
        early += late
        early += both
        returns = returns[:-half]
    return returns[0]


def _worth(returns: Floats) -> Floats:
    """hₜ down axis 0, scaled down in a step whose fall is cut short at −100%."""
    growth, worth = 1 + returns, np.ones_like(returns)
    if is_cut := growth.min() < 0:
        np.maximum(growth, 0, out=growth)
    for step in range(1, len(returns)):
        np.multiply(worth[step - 1], growth[step - 1], out=worth[step])
    return worth / np.maximum(-returns, 1) if is_cut else worth

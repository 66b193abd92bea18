"""One asset's jump moves its own level and its own scenarios, and nothing that others share."""

from typing import NamedTuple

import numpy as np

from tailfactors.arrays import Floats, Integers, Mask
from tailfactors.factors.volatility.layers import Layer, VolatilityFilter
from tailfactors.stats.masked import MaskedPanel

# A move is the asset's own beyond this many deviations, or beyond this multiple of a move that a
# quarter of the assets make.
_LONE_MOVE, _SHARED_MOVE = 5, 3
# The levels take in all of a jump. As a scenario, and in a long-run variance, it stops here.
_LARGEST_SHOCK = 10
# Each round at least halves what a jump adds, so these take it below the least share.
_MOST_CAPPINGS, _LEAST_SHARE = 24, 1e-6


class Jumps(NamedTuple):
    rows: Integers
    sizes: Floats
    """Those rows × assets, as returns."""

    @classmethod
    def taken_from(cls, scores: Floats, in_factors: Mask, volatilities: Floats) -> "Jumps":
        """Beyond the bound c, a score z keeps 2c − |z|, and from 2c on nothing (Hampel 1974)."""
        sizes, peers = np.abs(scores), in_factors | (in_factors.sum() < 2)
        rank = min(max(2, peers.sum() // 4), len(peers))
        bounds = np.full(len(scores), float(_LONE_MOVE))
        # Few periods have a shared move that raises the bound, and only those are sorted.
        is_wild = (sizes > _LONE_MOVE / _SHARED_MOVE) & peers
        wild = np.flatnonzero(is_wild.sum(axis=1, dtype=np.int32) >= rank)
        bounds[wild] = _SHARED_MOVE * np.partition(sizes[wild][:, peers], -rank, axis=1)[:, -rank]
        cells = periods, assets = np.nonzero(sizes > bounds[:, None].astype(sizes.dtype))
        rows, places = np.unique(periods, return_inverse=True)
        kept = np.copysign(np.maximum(2 * bounds[periods] - sizes[cells], 0), scores[cells])
        jumps = np.zeros((len(rows), len(peers)))
        jumps[places, assets] = (scores[cells] - kept) * volatilities[assets]
        scores[cells] = kept
        return cls(rows, jumps)

    def restore(self, shocks: Floats, scales: Floats, run: VolatilityFilter) -> None:
        """Add them to the residuals' shocks, in those units, and cap every shock; in place."""
        own = slice(len(scales) - self.sizes.shape[1], None)
        variances = (
            run.residual_levels[self.rows] * run.result.layers[Layer.RESIDUALS].output_variance
        )
        shocks[self.rows, own] += (
            self.sizes / np.where(scales > 0, scales, np.inf)[own] / np.sqrt(variances)
        )
        np.clip(shocks, -_LARGEST_SHOCK, _LARGEST_SHOCK, out=shocks)


def without_jumps(panel: MaskedPanel, means: Floats, volatilities: Floats) -> tuple[Floats, Floats]:
    """What jumps add to each mean; and each volatility once its returns stop at the largest shock.

    Among T returns none can stand √T deviations out, so a short history stops at half of that.
    """
    largest = np.clip(np.sqrt(panel.counts) / 2, _LONE_MOVE, _LARGEST_SHOCK)
    reach = np.maximum(panel.values.max(axis=0) - means, means - panel.values.min(axis=0))
    is_jumpy = (reach > largest * volatilities) & (volatilities > 0)
    added, usual = np.zeros(len(means)), volatilities.copy()
    if len(jumpy := np.flatnonzero(is_jumpy)):
        returns = panel.columns(is_jumpy).with_nan()
        centres, spreads = mean, whole = np.nanmean(returns, axis=0), np.nanstd(returns, axis=0)
        for _ in range(_MOST_CAPPINGS):
            most, before = largest[jumpy] * spreads, spreads
            capped = np.clip(returns, centres - most, centres + most)
            centres, spreads = np.nanmean(capped, axis=0), np.nanstd(capped, axis=0)
            if (spreads > 0.95 * before).all():
                break
        # An asset that does nothing but jump keeps its jumps.
        moves = spreads > _LEAST_SHARE * whole
        added[jumpy[moves]] = (mean - centres)[moves]
        usual[jumpy[moves]] *= spreads[moves] / whole[moves]
    return added, usual

"""One asset's jump moves its own level and its own scenarios, and nothing that others share."""

from typing import NamedTuple

import numpy as np

from tailfactors.arrays import Floats, Integers, Mask
from tailfactors.factors.volatility.markets import Markets
from tailfactors.stats.garch import LARGEST_SHOCK
from tailfactors.stats.masked import MaskedPanel

# A move is the asset's own beyond this many deviations, or beyond this multiple of a move that a
# quarter of the assets make.
_LONE_MOVE, _SHARED_MOVE = 5, 3
# Clear of a half, which is what one of two assets has.
_MOST_OF_A_MARKET = 0.55
# Each round at least halves what a jump adds, so these take it below the least share.
_MOST_CAPPINGS, _LEAST_SHARE = 24, 1e-6


class Jumps(NamedTuple):
    periods: Integers
    assets: Integers
    sizes: Floats
    """As returns."""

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
        beyond = np.flatnonzero(sizes > bounds[:, None].astype(sizes.dtype))
        cells = periods, assets = np.divmod(beyond, len(peers))
        kept = np.copysign(np.maximum(2 * bounds[periods] - sizes[cells], 0), scores[cells])
        jumps = cls(periods, assets, (scores[cells] - kept) * volatilities[assets])
        scores[cells] = kept
        return jumps

    def of_markets(self, markets: Markets, volatilities: Floats, n_periods: int) -> Floats:
        """Periods × markets: what they would add to a factor, where over half of it has jumped.

        A small market's move is few of the panel's assets, and so looks like their own.
        """
        cells, weights = (self.periods, markets.labels[self.assets]), markets.weights[self.assets]
        shares, moves = np.zeros((2, n_periods, markets.count))
        np.add.at(shares, cells, weights * markets.betas[self.assets])
        np.add.at(moves, cells, weights * self.sizes / volatilities[self.assets])
        return np.where(shares > _MOST_OF_A_MARKET, moves, 0)

    def restore(self, shocks: Floats, scales: Floats, markets: Markets, levels: Floats) -> None:
        """Add them to the residuals' shocks in place, over their market's level d at the time."""
        columns = markets.count + markets.labels[self.assets]
        units = scales[self.assets] * np.sqrt(levels[self.periods, columns])
        shocks[self.periods, self.assets] += self.sizes / units


def cap_shocks(shocks: Floats) -> None:
    np.clip(shocks, -LARGEST_SHOCK, LARGEST_SHOCK, out=shocks)


def without_jumps(panel: MaskedPanel, means: Floats, volatilities: Floats) -> tuple[Floats, Floats]:
    """What jumps add to each mean; and each volatility once its returns stop at the largest shock.

    Among T returns none can stand √T deviations out, so a short history stops at half of that.
    """
    largest = np.clip(np.sqrt(panel.counts) / 2, _LONE_MOVE, LARGEST_SHOCK)
    reach = np.maximum(panel.values.max(axis=0) - means, means - panel.values.min(axis=0))
    is_jumpy = (reach > largest * volatilities) & (volatilities > 0)
    added, usual = np.zeros(len(means)), volatilities.copy()
    if len(jumpy := np.flatnonzero(is_jumpy)):
        returns = np.ascontiguousarray(panel.columns(is_jumpy).with_nan().T)
        mean, whole = np.nanmean(returns, axis=1), np.nanstd(returns, axis=1)
        centres, spreads, going = mean.copy(), whole.copy(), np.arange(len(jumpy))
        for _ in range(_MOST_CAPPINGS):
            before = spreads[going]
            most = (largest[jumpy[going]] * before)[:, None]
            capped = np.clip(returns[going] - centres[going, None], -most, most)
            centres[going] += np.nanmean(capped, axis=1)
            spreads[going] = np.nanstd(capped, axis=1)
            if not len(going := going[spreads[going] <= 0.95 * before]):
                break
        # An asset that does nothing but jump keeps its jumps.
        moves = spreads > _LEAST_SHARE * whole
        added[jumpy[moves]] = (mean - centres)[moves]
        usual[jumpy[moves]] *= spreads[moves] / whole[moves]
    return added, usual

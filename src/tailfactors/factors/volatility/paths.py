"""Paths of moving volatility, driven by resampled periods of history."""

from dataclasses import dataclass

import numpy as np

from tailfactors.arrays import Floats, Integers
from tailfactors.factors.volatility.fitting import VolatilityFit
from tailfactors.factors.volatility.levels import Levels
from tailfactors.stats.garch import Garch

_PILOT_SHAPE = (1000, 128)
_BURN_IN = 250
_STEPS_AT_ONCE = 64


@dataclass(frozen=True)
class Drivers:
    """What each period of history does to the levels. Each row is a series, with a mean of 1."""

    of_markets: Floats
    squares: Floats
    """The same without the leverage effect."""
    unspanned: Floats
    """By market, the share of its residuals that is its own factor, where the model's miss that."""

    @classmethod
    def of(cls, fit: VolatilityFit, shocks: Floats) -> "Drivers":
        drivers, squares = (
            np.array((each / np.maximum(each.mean(axis=0), 1e-30)).T, np.float32, order="C")
            for each in (fit.layers.markets.drivers(shocks), np.square(shocks))
        )
        portfolios, loadings = fit.market_residuals
        missed = np.square(fit.shocks[:, fit.n_factors :] @ portfolios.astype(np.float32))
        shares = np.minimum(np.square(loadings) * missed.mean(axis=0), 1)
        unspanned = shares.sum(axis=0) / fit.markets.members.sum(axis=0)
        return cls(drivers, squares, unspanned.astype(np.float32))


class LevelPaths:
    """Some series' levels along any number of paths, which move on with each call."""

    def __init__(self, garch: Garch, start: Floats | float, highest: Floats | float) -> None:
        # Left alone, the recursion has bursts, and so a kurtosis, far beyond anything seen.
        self._garch, self._state = garch, start
        self._ceiling = np.maximum(highest, start).astype(np.float32)

    def advance(self, drivers: Floats) -> Floats:
        """The level in each period: periods × paths, and × series, as the drivers are."""
        with np.errstate(over="ignore"):
            levels = self._garch.simulate(drivers, self._state)
        np.minimum(levels, self._ceiling, out=levels)
        self._state = levels[-1].copy()
        return levels[:-1]


def market_path(fit: VolatilityFit, series: int, start: float) -> LevelPaths:
    return LevelPaths(fit.layers.markets.garch[series], start, fit.states.markets[:, series].max())


def multiples_of_volatility(
    fit: VolatilityFit, drivers: Drivers, today: Levels, market: int, periods: Integers
) -> Floats:
    """Steps × paths × 2: √(g·h) for a market's factors, and √(d·h) for its residuals.

    Each is over its expected mean. h is the median asset's, and has one component.
    """
    members, layer, horizon = fit.markets.members[:, market], fit.layers.assets, len(periods)
    typical = float(np.median(today.assets[members]))
    own = LevelPaths(layer.garch, typical, float(np.median(layer.highest[members])))
    series, share = [market, fit.markets.count + market], fit.layers.markets.shares[market]
    paths = {i: market_path(fit, i, today.markets[i]) for i in series}
    means = fit.layers.markets.averaged(today.markets, horizon)[series]
    means *= layer.garch.mean_over(typical, horizon)
    missed = drivers.unspanned[market]
    means[1] += missed * (means[0] - means[1])
    multiples = np.empty((*periods.shape, 2), np.float32)
    for first in range(0, horizon, _STEPS_AT_ONCE):
        leg = slice(first, first + _STEPS_AT_ONCE)
        common, rest = (paths[i].advance(drivers.of_markets[i].take(periods[leg])) for i in series)
        factor, residual = (drivers.squares[i].take(periods[leg]) for i in series)
        level = own.advance(share * common * factor + (1 - share) * rest * residual)
        multiples[leg, :, 0] = common * level / np.float32(means[0])
        multiples[leg, :, 1] = (rest + missed * (common - rest)) * level / np.float32(means[1])
    return np.sqrt(multiples, out=multiples)


def long_run_variances(fit: VolatilityFit, drivers: Drivers) -> Floats:
    """Each market's mean level on long paths, which the ceilings keep from being 1."""
    periods = np.random.default_rng(0).integers(drivers.squares.shape[1], size=_PILOT_SHAPE)
    means = np.empty(len(drivers.squares))
    for series, each in enumerate(drivers.of_markets):
        path = market_path(fit, series, 1)
        means[series] = path.advance(each.take(periods))[_BURN_IN:].mean()
    (common, rest), shares = np.split(means, 2), fit.layers.markets.shares
    return np.asarray(shares * common + (1 - shares) * rest)

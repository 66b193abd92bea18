"""Paths of moving volatility, driven by resampled periods of history."""

from dataclasses import dataclass

import numpy as np

from tailfactors.arrays import Floats, Integers
from tailfactors.factors.volatility.fitting import VolatilityFit
from tailfactors.stats.garch import Garch

_PILOT_SHAPE = (1000, 128)
_BURN_IN = 250
_STEPS_AT_ONCE = 64


@dataclass(frozen=True)
class Drivers:
    """What each period of history does to the markets' levels."""

    of_markets: Floats
    """Series × periods, each with a mean of 1."""
    unspanned: Floats
    """By market, the share of its residuals that is its own factor, where the model's miss that."""

    @classmethod
    def of(cls, fit: VolatilityFit, shocks: Floats) -> "Drivers":
        drivers = fit.layers.markets.drivers(shocks)
        drivers /= np.maximum(drivers.mean(axis=0), 1e-30)
        portfolios, loadings = fit.market_residuals
        missed = np.square(fit.shocks[:, fit.n_factors :] @ portfolios.astype(np.float32))
        shares = np.minimum(np.square(loadings) * missed.mean(axis=0), 1)
        unspanned = shares.sum(axis=0) / fit.markets.members.sum(axis=0)
        return cls(np.array(drivers.T, np.float32, order="C"), unspanned.astype(np.float32))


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
    fit: VolatilityFit, drivers: Drivers, today: Floats, market: int, periods: Integers
) -> Floats:
    """Steps × paths × 2: √g for a market's factors and √d for its residuals, over their means."""
    series, missed = [market, fit.markets.count + market], drivers.unspanned[market]
    paths = {i: market_path(fit, i, today[i]) for i in series}
    means = fit.layers.markets.averaged(today, len(periods))[series].astype(np.float32)
    means[1] += missed * (means[0] - means[1])
    multiples = np.empty((*periods.shape, 2), np.float32)
    for first in range(0, len(periods), _STEPS_AT_ONCE):
        leg = slice(first, first + _STEPS_AT_ONCE)
        common, rest = (paths[i].advance(drivers.of_markets[i].take(periods[leg])) for i in series)
        multiples[leg, :, 0] = common / means[0]
        multiples[leg, :, 1] = (rest + missed * (common - rest)) / means[1]
    return np.sqrt(multiples, out=multiples)


def long_run_variances(fit: VolatilityFit, drivers: Drivers) -> Floats:
    """Each market's mean level on long paths, which the ceilings keep from being 1."""
    periods = np.random.default_rng(0).integers(drivers.of_markets.shape[1], size=_PILOT_SHAPE)
    means = np.empty(len(drivers.of_markets))
    for series, each in enumerate(drivers.of_markets):
        path = market_path(fit, series, 1)
        means[series] = path.advance(each.take(periods))[_BURN_IN:].mean()
    (common, rest), shares = np.split(means, 2), fit.layers.markets.shares
    return np.asarray(shares * common + (1 - shares) * rest)

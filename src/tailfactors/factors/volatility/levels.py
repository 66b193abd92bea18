"""The three layers of moving volatility, each fitted to what the last one left.

1. Each *asset* has a level of its own, which scales its whole return.
2. Each *market* has two fast levels: one for its factor, and one for the rest.
3. Each *spread*, a mix of residuals that nearly cancels, has a level of its own.
"""

from typing import NamedTuple

import numpy as np

from tailfactors.arrays import Floats
from tailfactors.factors.volatility.market_levels import MarketLevels
from tailfactors.factors.volatility.own_levels import OwnLevels


class Levels(NamedTuple):
    """Variances, against a long-run level of 1."""

    assets: Floats
    markets: Floats
    """The factors', and then the dispersions'."""
    spreads: Floats


class States(NamedTuple):
    """Where the layers stand after each of some periods, which run along the last axis but one."""

    assets: Floats
    """The drivers' fast and slow averages."""
    markets: Floats
    spreads: Floats
    market_shocks: Floats
    """Of the whole history."""

    def without_last(self, count: int) -> "States":
        return States(*(each[..., : each.shape[-2] - count, :] for each in self))


class Layers(NamedTuple):
    assets: OwnLevels
    markets: MarketLevels
    spreads: OwnLevels | None

    def levels(self, now: States, horizon: int = 1) -> Levels:
        """For the next period, or averaged over a horizon."""
        return Levels(
            self.assets.level(now.assets[:, -1], horizon),
            self.markets.averaged(now.markets[-1], horizon),
            self.spreads.level(now.spreads[:, -1], horizon) if self.spreads else np.ones(0),
        )

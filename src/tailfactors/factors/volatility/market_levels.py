"""Each market's two fast levels: g for its factor, and d for what that leaves of its assets.

With z the standardised returns, b their betas and m the factor, the filter gives

    u = b·m / √g + (z − b·m) / √d.

g is GJR-GARCH on m, and d is GARCH on the dispersion, the root mean square of what is left of each
asset once m and the market's few largest sectors are taken out, in units of its usual size.

A shock raises the assets' own levels too, and g and d multiply those. So each is measured against
the typical asset's own volatility, which keeps the product from overshooting in a crash.
"""

from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple

import numpy as np

from tailfactors.arrays import Floats, Mask
from tailfactors.factors.volatility.markets import Markets
from tailfactors.stats.garch import (
    LARGEST_DRIVER,
    LARGEST_SHOCK,
    Garch,
    fit_garch,
    leveraged_squares,
)

# The grids of β, as half-lives in trading days.
_FACTOR_HALF_LIVES, _DISPERSION_HALF_LIVES = (2, 4, 9, 20), (1, 2, 4, 8)
# A spread that is flat but for rare steps would take d to nothing, and its steps past any bound.
_DISPERSION_SHARES = (0, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8)
# One asset's jump says little about the others, so it stops at five deviations.
_LARGEST_SQUARE = 25
# Assets move together, so a dispersion counts as the mean of at most this many independent squares.
_MOST_INDEPENDENT = 10
# Where most of a market is closed, its factor leans on zero as if this many assets said so.
_CLOSED_WEIGHT = 0.5
# Taking all of a sector out would leave the books that hold one with no fast level.
_SECTOR_TAKEN = 0.6


class Returns(NamedTuple):
    """What the assets' own levels have left."""

    scores: Floats
    """Periods × assets, which are filtered in place."""
    seen: Mask
    jumps: Floats
    """Periods × markets: what the scores lack of each factor, which still moves its level."""
    typical: Floats
    """The typical asset's √h, by market: before each period, and after the last."""


@dataclass(frozen=True, eq=False)
class MarketLevels:
    """The *series* are every market's factor, and then every market's dispersion."""

    markets: Markets
    garch: tuple[Garch, ...]
    sectors: Floats
    residual_variances: Floats
    """Of what is left after those."""
    shares: Floats
    """By market, its factor's share of the average asset's variance."""
    sizes: Floats
    """Each series' root mean square."""
    driver_means: Floats

    @classmethod
    def fitted(
        cls, returns: Returns, markets: Markets, pace: float, known: tuple[Garch, ...]
    ) -> tuple["MarketLevels", Floats, Floats]:
        """Also does what `filter` does."""
        scores, seen, jumps, typical = returns
        factors, left = _split(scores, seen, markets)
        whole, rest = (np.einsum("tn,tn->n", x, x) @ markets.members for x in (scores, left))
        shares = np.clip(1 - rest / np.maximum(whole, 1e-30), 0, 1).astype(np.float32)
        sectors = markets.sectors(left).astype(left.dtype)
        squares = _squares(left, seen, sectors)
        variances = squares.sum(axis=0) / np.maximum(seen.sum(axis=0, dtype=np.int32), 1)
        series, is_open = _series(factors, squares, variances, seen, markets)
        sizes = np.sqrt(_mean(np.square(series), is_open))
        series = _with_jumps(series, jumps, markets) / sizes
        garch = known or _search(series, is_open, typical, markets, pace)
        drivers = leveraged_squares(series, np.array([each.asymmetry for each in garch]))
        fitted = cls(markets, garch, sectors, variances, shares, sizes, _usual(drivers, is_open))
        return fitted, *fitted._divide(returns, factors, series, is_open, None)

    def filter(self, returns: Returns, start: Floats) -> tuple[Floats, Floats]:
        """Gives the levels before each row and after the last, and the series' shocks."""
        factors, left = _split(returns.scores, returns.seen, self.markets)
        squares = _squares(left, returns.seen, self.sectors)
        series, is_open = _series(
            factors, squares, self.residual_variances, returns.seen, self.markets
        )
        series = _with_jumps(series, returns.jumps, self.markets) / self.sizes
        return self._divide(returns, factors, series, is_open, start)

    def _divide(
        self, returns: Returns, factors: Floats, series: Floats, is_open: Mask, start: Floats | None
    ) -> tuple[Floats, Floats]:
        scores, bases = returns.scores, np.tile(returns.typical, 2).T
        drivers = np.where(is_open, self.drivers(series) / self.driver_means, 1)
        starts = [None] * len(self.garch) if start is None else start
        levels = np.column_stack([*map(Garch.levels, self.garch, drivers.T, bases, starts)])
        common, own = np.split(np.sqrt(levels[:-1], dtype=scores.dtype), 2, axis=1)
        moved = self.markets.spread(factors * (own / common - 1), self.markets.betas)
        moved *= returns.seen
        scores += moved
        scores *= self.markets.spread(1 / own, 1)
        shocks = np.clip(series / np.sqrt(levels[:-1]), -LARGEST_SHOCK, LARGEST_SHOCK)
        return levels, np.where(is_open, shocks, 1)

    def drivers(self, series: Floats) -> Floats:
        return leveraged_squares(series, np.array([each.asymmetry for each in self.garch]))

    def averaged(self, levels: Floats, horizon: int) -> Floats:
        return np.array([*map(Garch.mean_over, self.garch, levels.tolist(), repeat(horizon))])


def _split(scores: Floats, seen: Mask, markets: Markets) -> tuple[Floats, Floats]:
    """The factors, by least squares on the assets seen; and what they leave."""
    weights, loadings = (each.astype(scores.dtype) for each in markets.directions)
    factors = scores @ weights
    if not seen.all():
        there = seen.astype(scores.dtype) @ (weights * loadings)
        factors /= there + (1 - there) * _CLOSED_WEIGHT / markets.members.sum(axis=0)
    left = markets.spread(factors, markets.betas)
    left -= scores
    left *= seen
    return factors, left


def _squares(left: Floats, seen: Mask, sectors: Floats) -> Floats:
    """In place. A sector's move would count once for each of its members, and drown the rest."""
    if sectors.size:
        left -= left @ sectors @ (_SECTOR_TAKEN * sectors.T)
        left *= seen
    return np.square(left, out=left)


def _series(
    factors: Floats, squares: Floats, variances: Floats, seen: Mask, markets: Markets
) -> tuple[Floats, Mask]:
    """Periods × series, and whether each was seen. An asset that is alone has one level, twice."""
    # A copy of its market has nothing left but rounding.
    squares /= np.maximum(variances, 1e-6)
    members = markets.members.astype(squares.dtype)
    totals = np.minimum(squares, _LARGEST_SQUARE, out=squares) @ members
    counts = seen.astype(squares.dtype) @ members
    dispersions = np.where(_is_alone(markets), factors, np.sqrt(totals / np.maximum(counts, 1)))
    return np.hstack([factors, dispersions], dtype=float), np.tile(counts > 0, 2)


def _with_jumps(series: Floats, jumps: Floats, markets: Markets) -> Floats:
    return series + np.hstack([jumps, jumps * _is_alone(markets)])


def _is_alone(markets: Markets) -> Mask:
    return np.count_nonzero(markets.directions.loadings, axis=0) < 2


def _search(
    series: Floats, is_open: Mask, typical: Floats, markets: Markets, pace: float
) -> tuple[Garch, ...]:
    def drivers(column: int, asymmetry: float = 0) -> Floats:
        squares = leveraged_squares(series[:, [column]], asymmetry)
        there = is_open[:, [column]]
        return np.where(there, squares / _usual(squares, there), 1).astype(np.float32)

    slow, fast = (
        tuple(max(1, days * pace) for days in grid)
        for grid in (_FACTOR_HALF_LIVES, _DISPERSION_HALF_LIVES)
    )
    factors, dispersions = [], []
    for market, is_alone in enumerate(_is_alone(markets)):
        base, freedom = typical[:-1, market], markets.members[:, market].sum() - 1
        factors.append(fit_garch(drivers(market), slow, drivers(market, 1), base=base))
        averaged = min(freedom, _MOST_INDEPENDENT) if freedom > 2 else None
        rest = drivers(markets.count + market)
        dispersions.append(
            factors[-1]
            if is_alone
            else fit_garch(rest, fast, n_averaged=averaged, shares=_DISPERSION_SHARES, base=base)
        )
    return (*factors, *dispersions)


def _usual(drivers: Floats, seen: Mask) -> Floats:
    return _mean(np.minimum(drivers, LARGEST_DRIVER), seen)


def _mean(values: Floats, seen: Mask) -> Floats:
    """Each column's mean over the periods seen; 1 where there is nothing to measure."""
    means = (values * seen).sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    return np.where(means > 1e-12, means, 1)

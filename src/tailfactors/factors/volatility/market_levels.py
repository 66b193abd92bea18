"""Each market's two fast levels: g for its factor, and d for what that leaves of its assets.

With z the standardised returns, b their betas and m the factor, the filter gives

    u = b·m / √g + (z − b·m) / √d.

g is GJR-GARCH on m, and d is GARCH on the dispersion, the root mean square of what is left of each
asset once m and the market's few largest sectors are taken out, in units of its usual size.
"""

from dataclasses import dataclass
from itertools import repeat

import numpy as np

from tailfactors.arrays import Floats, Mask
from tailfactors.factors.volatility.markets import Markets
from tailfactors.stats.garch import Garch, fit_garch, leveraged_squares

# The grids of β, as half-lives in trading days.
_FACTOR_HALF_LIVES, _DISPERSION_HALF_LIVES = (2, 4, 9, 20), (1, 2, 4, 8)
# One asset's jump says little about the others, so it stops at five deviations.
_LARGEST_SQUARE = 25
# Assets move together, so a dispersion counts as the mean of at most this many independent squares.
_MOST_INDEPENDENT = 10
# Where most of a market is closed, its factor leans on zero as if this many assets said so.
_CLOSED_WEIGHT = 0.5
_SECTOR_TAKEN = 0.6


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
        cls,
        scores: Floats,
        seen: Mask,
        jumps: Floats,
        markets: Markets,
        pace: float,
        known: tuple[Garch, ...],
    ) -> tuple["MarketLevels", Floats, Floats]:
        """Also filters the scores, and returns what `filter` does."""
        factors, left = _split(scores, seen, markets)
        whole, rest = (np.einsum("tn,tn->n", x, x) @ markets.members for x in (scores, left))
        shares = np.clip(1 - rest / np.maximum(whole, 1e-30), 0, 1).astype(np.float32)
        sectors = markets.sectors(left).astype(left.dtype)
        squares = _squares(left, seen, sectors)
        variances = squares.sum(axis=0) / np.maximum(seen.sum(axis=0, dtype=np.int32), 1)
        series, is_open = _series(factors + jumps, squares, variances, seen, markets)
        sizes = np.sqrt(_mean(np.square(series), is_open))
        series /= sizes
        garch = known or _search(series, is_open, markets, pace)
        drivers = leveraged_squares(series, np.array([each.asymmetry for each in garch]))
        fitted = cls(markets, garch, sectors, variances, shares, sizes, _mean(drivers, is_open))
        return fitted, *fitted._divide(scores, seen, factors, series, is_open, None)

    def filter(
        self, scores: Floats, seen: Mask, jumps: Floats, start: Floats
    ) -> tuple[Floats, Floats]:
        """In place. Gives the levels before each row and after the last, and the series' shocks.

        `jumps` is what the scores lack of each factor, which moves its level all the same.
        """
        factors, left = _split(scores, seen, self.markets)
        squares = _squares(left, seen, self.sectors)
        series, is_open = _series(
            factors + jumps, squares, self.residual_variances, seen, self.markets
        )
        return self._divide(scores, seen, factors, series / self.sizes, is_open, start)

    def _divide(
        self,
        scores: Floats,
        seen: Mask,
        factors: Floats,
        series: Floats,
        is_open: Mask,
        start: Floats | None,
    ) -> tuple[Floats, Floats]:
        drivers = np.where(is_open, self.drivers(series) / self.driver_means, 1)
        starts = [None] * len(self.garch) if start is None else start
        levels = np.column_stack([*map(Garch.levels, self.garch, drivers.T, starts)])
        common, own = np.split(np.sqrt(levels[:-1], dtype=scores.dtype), 2, axis=1)
        moved = self.markets.spread(factors * (own / common - 1), self.markets.betas)
        moved *= seen
        scores += moved
        scores *= self.markets.spread(1 / own, 1)
        return levels, np.where(is_open, series / np.sqrt(levels[:-1]), 1)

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


def _is_alone(markets: Markets) -> Mask:
    return np.count_nonzero(markets.directions.loadings, axis=0) < 2


def _search(series: Floats, is_open: Mask, markets: Markets, pace: float) -> tuple[Garch, ...]:
    def drivers(column: int, asymmetry: float = 0) -> Floats:
        squares = leveraged_squares(series[:, [column]], asymmetry)
        there = is_open[:, [column]]
        return np.where(there, squares / _mean(squares, there), 1).astype(np.float32)

    slow, fast = (
        tuple(max(1, days * pace) for days in grid)
        for grid in (_FACTOR_HALF_LIVES, _DISPERSION_HALF_LIVES)
    )
    factors = [fit_garch(drivers(each), slow, drivers(each, 1)) for each in range(markets.count)]
    freedoms = np.minimum(markets.members.sum(axis=0) - 1, _MOST_INDEPENDENT)
    dispersions = [
        factors[each]
        if is_alone
        else fit_garch(drivers(markets.count + each), fast, n_averaged=freedom * (freedom > 2))
        for each, (is_alone, freedom) in enumerate(zip(_is_alone(markets), freedoms, strict=True))
    ]
    return (*factors, *dispersions)


def _mean(values: Floats, seen: Mask) -> Floats:
    """Each column's mean over the periods seen; 1 where there is nothing to measure."""
    means = (values * seen).sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    return np.where(means > 1e-12, means, 1)

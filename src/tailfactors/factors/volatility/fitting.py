"""Fit the moving volatility of assets, factors and residuals, which leaves a history of shocks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tailfactors.arrays import Floats, Mask
from tailfactors.factors.volatility.decomposition import (
    Decomposition,
    FactorTables,
    decomposition_of,
    take_out,
)
from tailfactors.factors.volatility.jumps import Jumps, cap_shocks
from tailfactors.factors.volatility.levels import Layers, States
from tailfactors.factors.volatility.market_levels import MarketLevels, Returns
from tailfactors.factors.volatility.markets import Directions, Markets
from tailfactors.factors.volatility.own_levels import ASSETS, SPREADS, OwnLevels
from tailfactors.factors.volatility.spreads import Spreads
from tailfactors.stats.ewma import MEMORY_ROWS, pace_of
from tailfactors.stats.garch import Garch
from tailfactors.stats.masked import MaskedPanel, solve_observed
from tailfactors.stats.shrinkage import correlation_shrinkage

# The weight, in periods, that pulls an asset's loadings toward the factor model's.
_LONG_RUN_WEIGHT = 10
# With fewer shocks than this, an asset borrows its peers'.
_FEW_SHOCKS = 30
_SHARED_DRAWS = 3
# No asset is taken to be explained entirely, which would make the covariance singular.
_LEAST_RESIDUAL = 1e-3


@dataclass(frozen=True, eq=False)
class RiskParameters:
    """All that is estimated about the dynamics. With these, the history has only to be filtered."""

    asset_garch: Garch
    markets: Markets
    market_garch: tuple[Garch, ...]
    spreads: Spreads
    spread_garch: Garch | None
    shrinkage: Floats
    """How far each residual's correlations are shrunk toward zero."""
    signals: Floats
    """Rows that join the root of the residual shocks' covariance."""


@dataclass(frozen=True, eq=False)
class VolatilityFit:
    """What a fit learns about risk. New periods leave all of it as it is."""

    decomposition: Decomposition
    loadings: Floats
    """Assets × principal factors, once the levels are divided out."""
    long_run_volatilities: Floats
    long_run_loadings: Floats
    """The same for the returns as they were, in which turbulent periods count for more."""
    scales: Floats
    """What gives each series a variance of 1: the principal factors, then the residuals."""
    shocks: Floats
    """Periods × series, divided by their volatility at the time."""
    layers: Layers
    states: States
    shrinkage: Floats
    spreads: Spreads
    pace: float

    @property
    def n_factors(self) -> int:
        return self.loadings.shape[1]

    @property
    def markets(self) -> Markets:
        return self.layers.markets.markets

    @cached_property
    def _per_volatility(self) -> Floats:
        volatilities = self.decomposition.volatilities
        return 1 / np.where(volatilities > 0, volatilities, np.inf)

    def squared_size(self, returns: Floats) -> Floats:
        """Each row's sum of squares, with every asset standardised."""
        return np.maximum(np.square(returns) @ np.square(self._per_volatility), 1e-300)

    @cached_property
    def market_factors(self) -> Directions:
        """For returns."""
        return self.markets.directions.in_units_of(self._per_volatility)

    @cached_property
    def market_residuals(self) -> Directions:
        """The same for the residuals' shocks."""
        return self.market_factors.in_units_of(self.scales[self.n_factors :])

    def filter(
        self, panel: MaskedPanel, factor_returns: Floats, before: States
    ) -> tuple[States, Floats]:
        """Where the layers stand after these periods, which follow `before`; and their shocks."""
        parts, layers = self.decomposition, self.layers
        scores, seen = parts.standardised(panel)
        imputed = parts.imputed_factors(scores, seen, factor_returns)
        assets, own = layers.assets.filter(scores, seen, before.assets[:, -1])
        jumps = parts.jumps_from(scores)
        left = _left(scores, seen, own, jumps, self.markets, parts)
        markets, market_shocks = layers.markets.filter(left, before.markets[-1])
        series = parts.series(scores, seen, imputed, self.loadings)
        series /= np.where(self.scales > 0, self.scales, np.inf).astype(np.float32)
        residuals = series[:, self.n_factors :]
        spreads: Floats = np.empty((2, len(series) + 1, 0))
        if not seen.all():
            rows = (len(before.market_shocks) + np.arange(len(series))) % len(self.shocks)
            np.copyto(residuals, self.shocks[rows, self.n_factors :], where=~seen)
        if layers.spreads:
            with self.spreads.changing(residuals) as each:
                spreads, _ = layers.spreads.filter(each, np.isfinite(each), before.spreads[:, -1])
        jumps.restore(residuals, self.scales[self.n_factors :], self.markets, markets)
        cap_shocks(series)
        market_shocks = np.concatenate([before.market_shocks, market_shocks])
        return States(assets, markets, spreads, market_shocks), series


def fit_volatility(
    panel: MaskedPanel, tables: FactorTables, known: RiskParameters | None
) -> VolatilityFit:
    n_factors, pace = tables.factor_returns.shape[1], pace_of(tables.periods_per_year)
    parts, long_run = decomposition_of(panel, tables)
    moves = parts.volatilities > 0
    scores, seen = parts.standardised(panel)
    imputed = parts.imputed_factors(scores, seen, tables.factor_returns)
    assets, asset_state, own = OwnLevels.fitted(
        scores, seen, ASSETS, pace, known.asset_garch if known else None
    )
    jumps = parts.jumps_from(scores)
    markets = known.markets if known else Markets.among(scores, seen)
    left = _left(scores, seen, own, jumps, markets, parts)
    by_market, market_levels, market_shocks = MarketLevels.fitted(
        left, markets, pace, known.market_garch if known else ()
    )
    series = parts.series(scores, seen, imputed, long_run)
    del scores, own, left

    residuals, factors = series[:, n_factors:], series[:, :n_factors].astype(float)
    masked = MaskedPanel(residuals, panel.missing)
    ridge = _LONG_RUN_WEIGHT * np.square(factors).mean(axis=0)
    shifts = solve_observed(factors, masked, masked.against(factors), ridge)
    take_out(shifts, series, seen)

    counts = np.r_[np.full(n_factors, len(series)), panel.counts * moves]
    scales = np.sqrt(np.einsum("tn,tn->n", series, series) / np.maximum(counts, 1))
    few = counts[n_factors:] < min(_FEW_SHOCKS, len(series) // 2)
    stated = np.sqrt(np.maximum(tables.volatilities**2 - np.square(long_run).sum(axis=1), 0))
    residual = np.where(few, stated, scales[n_factors:])
    scales[n_factors:] = np.maximum(residual, _LEAST_RESIDUAL * parts.volatilities) * moves
    series /= np.where(scales > 0, scales, np.inf).astype(np.float32)
    _fill_gaps(residuals, seen, few)
    series -= series.mean(axis=0)

    if known:
        shrinkage, spreads = known.shrinkage, known.spreads
    else:
        shrinkage = correlation_shrinkage(residuals[-MEMORY_ROWS:], markets.labels, pace)
        portfolios = tables.factor_weights * scales[n_factors:, None]
        spreads = Spreads.among(residuals, shrinkage, portfolios)
        shrinkage = spreads.sparing(shrinkage)
    by_spread = None
    spread_state: Floats = np.empty((2, 1, 0))
    if len(spreads.volatilities):
        with spreads.changing(residuals) as each:
            by_spread, spread_state, _ = OwnLevels.fitted(
                each, np.isfinite(each), SPREADS, pace, known.spread_garch if known else None
            )
    jumps.restore(residuals, scales[n_factors:], markets, market_levels)
    cap_shocks(series)
    series -= series.mean(axis=0)
    return VolatilityFit(
        parts,
        long_run + shifts,
        tables.volatilities * moves,
        long_run,
        scales,
        series,
        Layers(assets, by_market, by_spread),
        States(asset_state, market_levels, spread_state, market_shocks),
        shrinkage,
        spreads,
        pace,
    )


def _left(
    scores: Floats, seen: Mask, own: Floats, jumps: Jumps, markets: Markets, parts: Decomposition
) -> Returns:
    shared = jumps.of_markets(markets, parts.volatilities, len(scores))
    return Returns(scores, seen, shared, np.sqrt(markets.typical(own)))


def _fill_gaps(shocks: Floats, seen: Mask, few: Mask) -> None:
    """Give each gap one of that asset's own shocks, or of any asset's if it has too few."""
    gappy = np.flatnonzero(~seen.all(axis=0) | few)
    if not len(gappy):
        return
    rng = np.random.default_rng(0)
    block, known = np.ascontiguousarray(shocks[:, gappy].T), np.ascontiguousarray(seen[:, gappy].T)
    known[few[gappy]] = False
    # Assets that close together borrow from the same period, which keeps the ties between them.
    for _ in range(_SHARED_DRAWS):
        donors = rng.permutation(len(shocks))
        borrows = ~known & known[:, donors]
        np.copyto(block, block[:, donors], where=borrows)
        known |= borrows
    counts = known.sum(axis=1)
    peers = shocks[-200:, ~few][seen[-200:, ~few]]
    pool = np.concatenate([block[known], peers])
    firsts = np.where(counts > 0, np.cumsum(counts) - counts, counts.sum())
    sizes, needed = np.where(counts > 0, counts, len(peers)), len(shocks) - counts
    draws = rng.random(needed.sum()) * np.repeat(sizes, needed)
    block[~known] = pool[np.repeat(firsts, needed) + draws.astype(np.intp)]
    shocks[:, gappy] = block.T

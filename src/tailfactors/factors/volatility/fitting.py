"""Fit the moving volatility of assets, factors and residuals, which leaves a history of shocks."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tailfactors.arrays import Floats, Mask
from tailfactors.factors.volatility.jumps import Jumps, without_jumps
from tailfactors.factors.volatility.layers import (
    Filtered,
    Group,
    Layer,
    VolatilityFilter,
    groups_of,
)
from tailfactors.factors.volatility.spreads import Spreads
from tailfactors.stats.eigen import covariance, whiten
from tailfactors.stats.ewma import MEMORY_ROWS, pace_of
from tailfactors.stats.garch import Garch
from tailfactors.stats.masked import MaskedPanel, solve_observed
from tailfactors.stats.moments import is_constant
from tailfactors.stats.shrinkage import correlation_shrinkage

# The weight, in periods, that pulls an asset's loadings toward the factor model's.
_LONG_RUN_WEIGHT = 10
# With fewer shocks than this, an asset borrows its peers'.
_FEW_SHOCKS = 30
_SHARED_DRAWS = 3
# No asset is taken to be explained entirely, which would make the covariance singular.
_LEAST_RESIDUAL = 1e-3


class FactorTables(NamedTuple):
    """A factor model over its whole history, on plain arrays."""

    factor_returns: Floats
    factor_weights: Floats
    loadings: Floats
    volatilities: Floats
    tradable: Mask
    periods_per_year: float


@dataclass(frozen=True, eq=False)
class RiskParameters:
    """All that is estimated about the dynamics. With these, the history has only to be filtered."""

    garch: dict[Layer, Garch]
    shrinkage: Floats
    """How far each residual's correlations are shrunk toward zero."""
    spreads: Spreads
    signals: Floats
    """Rows that join the root of the residual shocks' covariance."""


@dataclass(frozen=True, eq=False)
class Decomposition:
    """Turns returns into principal factors and residuals, at each asset's long-run volatility."""

    means: Floats
    means_of_jumps: Floats
    volatilities: Floats
    """Without what jumps add."""
    factor_means: Floats
    factor_weights: Floats
    to_principal: Floats
    """Turns the model's centred factor returns into unit-variance principal ones."""

    def series(
        self, run: VolatilityFilter, panel: MaskedPanel, factor_returns: Floats, loadings: Floats
    ) -> tuple[Floats, Mask, Jumps]:
        """The factors and the residuals side by side, zero where not seen, and without jumps."""
        n_factors, moves = len(self.to_principal), self.volatilities > 0
        series = np.empty((len(factor_returns), n_factors + len(moves)), np.float32)
        seen, returns = np.ones(series.shape, bool), series[:, n_factors:]
        seen[:, n_factors:] = moves if panel.missing is None else moves & ~panel.missing
        np.subtract(panel.values, self.means, out=returns, casting="same_kind")
        returns *= seen[:, n_factors:]
        weights = self.factor_weights.astype(np.float32)
        unfiltered = returns @ weights
        if len(jumpy := np.flatnonzero(self.means_of_jumps)):
            centred = panel.values[:, jumpy] - (self.means - self.means_of_jumps)[jumpy]
            returns[:, jumpy] = centred * seen[:, n_factors + jumpy]
        returns /= np.where(moves, self.volatilities, 1).astype(np.float32)
        run.own(Layer.ASSET, returns, seen[:, n_factors:])
        jumps = Jumps.taken_from(returns, np.count_nonzero(weights, axis=1) > 0, self.volatilities)
        returns *= self.volatilities.astype(np.float32)
        # The factors are portfolios, so they lose what their assets lost to the filter.
        factors = factor_returns - self.factor_means + (returns @ weights - unfiltered)
        series[:, :n_factors] = factors @ self.to_principal
        _take_out(loadings, series, panel.missing)
        return series, seen, jumps


@dataclass(frozen=True, eq=False)
class VolatilityFit:
    """What a fit learns about risk. New periods leave all of it as it is."""

    decomposition: Decomposition
    loadings: Floats
    """Assets × principal factors, once each asset's own level is divided out."""
    long_run_volatilities: Floats
    long_run_loadings: Floats
    """The same for the returns as they were, in which turbulent periods count for more."""
    scales: Floats
    """What gives each series a variance of 1: the principal factors, then the residuals."""
    shocks: Floats
    """Periods × series, divided by their volatility at the time."""
    filtered: Filtered
    shrinkage: Floats
    spreads: Spreads
    pace: float

    @property
    def n_factors(self) -> int:
        return self.loadings.shape[1]

    @property
    def groups(self) -> list[Group]:
        return groups_of(self.n_factors)

    @cached_property
    def shock_sizes(self) -> Floats:
        """What multiplies each series' shock, with every layer at its long-run level."""
        layers = self.filtered.layers
        outputs = np.concatenate([layers[group.layer].output_variance for group in self.groups])
        return self.scales * np.sqrt(outputs)

    def filter(
        self, panel: MaskedPanel, factor_returns: Floats, before: Filtered, first_row: int
    ) -> tuple[Filtered, Floats]:
        """Where the layers stand after these periods, which follow `before`; and their shocks."""
        run = VolatilityFilter(self.pace, before)
        series, seen, jumps = self.decomposition.series(run, panel, factor_returns, self.loadings)
        series /= np.where(self.scales > 0, self.scales, np.inf).astype(np.float32)
        run.groups(series, seen, self.n_factors)
        if not seen.all():
            stand_ins = self.shocks.take(first_row + np.arange(len(series)), axis=0, mode="wrap")
            np.copyto(series, stand_ins, where=~seen)
        _filter_spreads(run, self.spreads, series[:, self.n_factors :])
        jumps.restore(series, self.scales, run)
        return run.result, series


def fit_volatility(
    panel: MaskedPanel, tables: FactorTables, known: RiskParameters | None
) -> VolatilityFit:
    factor_returns, factor_weights, loadings, volatilities, tradable, periods_per_year = tables
    n_factors, pace = factor_returns.shape[1], pace_of(periods_per_year)
    moves = ~is_constant(volatilities, panel.means)
    scale = np.where(moves, volatilities, np.inf)
    to_principal = _principal_basis(factor_returns, loadings[tradable] / scale[tradable, None])
    factor_means = factor_returns.mean(axis=0)
    principal = (factor_returns - factor_means) @ to_principal
    long_run = loadings @ covariance(factor_returns) @ to_principal * moves[:, None]
    means = panel.means - _means_where_seen(panel, principal, long_run)
    of_jumps, usual = without_jumps(panel, means, volatilities * moves)
    parts = Decomposition(means, of_jumps, usual, factor_means, factor_weights, to_principal)

    run = VolatilityFilter(pace, known=known.garch if known else None)
    series, seen, jumps = parts.series(run, panel, factor_returns, long_run)
    residuals, factors = series[:, n_factors:], series[:, :n_factors].astype(float)
    masked = MaskedPanel(residuals, panel.missing)
    ridge = _LONG_RUN_WEIGHT * np.square(factors).mean(axis=0)
    shifts = solve_observed(factors, masked, masked.against(factors), ridge)
    _take_out(shifts, series, panel.missing)

    counts = seen.sum(axis=0, dtype=np.int32)
    scales = np.sqrt(np.einsum("tn,tn->n", series, series) / np.maximum(counts, 1))
    few = counts[n_factors:] < min(_FEW_SHOCKS, len(series) // 2)
    stated = np.sqrt(np.maximum(volatilities**2 - np.square(long_run).sum(axis=1), 0))
    residual = np.where(few, stated, scales[n_factors:])
    scales[n_factors:] = np.maximum(residual, _LEAST_RESIDUAL * usual) * moves
    series /= np.where(scales > 0, scales, np.inf).astype(np.float32)
    run.groups(series, seen, n_factors)
    _fill_gaps(residuals, seen[:, n_factors:], few)
    series -= series.mean(axis=0)

    if known:
        shrinkage, spreads = known.shrinkage, known.spreads
    else:
        shrinkage = correlation_shrinkage(residuals[-MEMORY_ROWS:], pace)
        sizes = scales[n_factors:] * np.sqrt(run.result.layers[Layer.RESIDUALS].output_variance)
        spreads = Spreads.among(residuals, shrinkage, factor_weights * sizes[:, None])
        shrinkage = spreads.sparing(shrinkage)
    _filter_spreads(run, spreads, residuals)
    jumps.restore(series, scales, run)
    series -= series.mean(axis=0)
    return VolatilityFit(
        parts,
        long_run + shifts,
        volatilities * moves,
        long_run,
        scales,
        series,
        run.result,
        shrinkage,
        spreads,
        pace,
    )


def _filter_spreads(run: VolatilityFilter, spreads: Spreads, residuals: Floats) -> None:
    if len(spreads.volatilities):
        scores = spreads.scores(residuals)
        filtered = scores.copy()
        run.own(Layer.SPREAD, filtered, np.ones(scores.shape, bool))
        spreads.move(residuals, filtered - scores)


def _principal_basis(factor_returns: Floats, scaled_loadings: Floats) -> Floats:
    """Risk is modelled on the principal factors, so that it does not depend on the rotation."""
    whitening = whiten(factor_returns)[1]
    white_loadings = scaled_loadings @ covariance(factor_returns) @ whitening
    axes = np.linalg.eigh(white_loadings.T @ white_loadings)[1][:, ::-1]
    return whitening @ axes * np.copysign(1, (white_loadings @ axes).sum(axis=0))


def _means_where_seen(panel: MaskedPanel, principal: Floats, loadings: Floats) -> Floats:
    if panel.missing is None:
        return np.zeros(len(loadings))
    absent = MaskedPanel(panel.missing.astype(np.float32), None).against(principal)
    return -np.vecdot(absent, loadings) / np.maximum(panel.counts, 1)


def _take_out(loadings: Floats, series: Floats, missing: Mask | None) -> None:
    """Subtract from the residuals what these loadings explain."""
    factors, residuals = np.split(series, [loadings.shape[1]], axis=1)
    residuals -= factors @ loadings.T.astype(np.float32)
    if missing is not None:
        np.copyto(residuals, 0, where=missing)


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

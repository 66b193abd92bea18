"""Filtered historical simulation (Barone-Adesi, Giannopoulos and Vosper 1999).

Each period of history, divided by its volatility at the time and multiplied by today's, is a
scenario for the next.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tailfactors.arrays import Floats, Integers
from tailfactors.factors.next_period import NextPeriod
from tailfactors.factors.volatility.covariance import ShockCovariance, clipped
from tailfactors.factors.volatility.decomposition import FactorTables
from tailfactors.factors.volatility.fitting import (
    RiskParameters,
    VolatilityFit,
    fit_volatility,
)
from tailfactors.factors.volatility.levels import Levels, States
from tailfactors.factors.volatility.paths import Drivers, multiples_of_volatility
from tailfactors.factors.volatility.signals import signal_rows
from tailfactors.parallel.blas import threads_for
from tailfactors.stats.ewma import recency
from tailfactors.stats.low_rank import LowRankCovariance
from tailfactors.stats.masked import MaskedPanel

# A period in which almost nothing moved, as on a holiday, weighs as one with this mean square.
_CALMEST = 0.1


@dataclass(frozen=True, eq=False)
class FilteredHistory:
    """A fit, where its layers stand after any later periods, and the shocks of all the periods."""

    fit: VolatilityFit
    now: States
    shocks: Floats
    moments: ShockCovariance
    signals: Floats

    @cached_property
    def today(self) -> Levels:
        return self.fit.layers.levels(self.now)

    @cached_property
    def drivers(self) -> Drivers:
        return Drivers.of(self.fit, self.now.market_shocks)

    def for_choosing(self) -> "FilteredHistory":
        """With each period's weight divided by its root mean square shock.

        That is half way to Tyler's estimator: an optimiser then leans less on a few large days.
        The budget's signal is left out, since it would only bend what it measures.
        """
        n_rows, sizes = self.moments.n_rows, self.fit.markets.members.mean(axis=0)
        common = sizes * self.fit.layers.markets.shares
        shares = np.r_[common, sizes - common]
        squares = np.maximum(np.square(self.now.market_shocks[-n_rows:]) @ shares, _CALMEST)
        plain = recency(n_rows, self.fit.pace)
        weights = plain / np.sqrt(squares)
        weights *= (plain @ squares) / (weights @ squares)
        return replace(self, moments=self.moments.weighted(weights), signals=self.signals[1:])


class Dynamics(NextPeriod):
    """A filtered history at some levels, which are today's unless they are given.

    What has a cell for each period and asset is built when asked for, which one period's VaR never
    does.
    """

    def __init__(self, history: FilteredHistory, levels: Levels | None = None) -> None:
        self.history, self.fit, self._moments = history, history.fit, history.moments
        fit, levels = history.fit, levels or history.today
        self.basis, self.factor_root = fit.decomposition.to_principal, self._moments.factor_root
        common, own = fit.scales[: fit.n_factors], fit.scales[fit.n_factors :]
        factor, rest = np.sqrt(levels.markets).reshape(2, -1)
        self._growth, self._lead = np.sqrt(levels.spreads), factor / rest
        self._slopes = self._at_spreads(self._moments.slopes.T.copy())
        usual = fit.loadings.T + self._slopes * own / common[:, None]
        moved = fit.market_factors.stretch(usual.copy(), self._lead) * rest[fit.markets.labels]
        # What the markets' levels do to a factor as a whole is its volatility, and not a loading.
        swell = np.sqrt(fit.squared_size(moved) / fit.squared_size(usual))
        level = np.sqrt(levels.assets)
        self.loadings = moved.T / swell * level[:, None]
        self.volatilities = np.concatenate([common * swell, own * level * rest[fit.markets.labels]])
        self._averaged: dict[int, Dynamics] = {}

    def _at_spreads(self, residuals: Floats) -> Floats:
        """In place, for each row. The map is symmetric, so it serves for exposures too."""
        return self.fit.spreads.stretch(residuals, self._growth)

    def _at_markets(self, residuals: Floats) -> Floats:
        """Likewise. What the named factors miss of a market's factor moves with its level too."""
        return self.fit.market_residuals.stretch(residuals, self._lead)

    def _before_markets(self, exposures: Floats) -> Floats:
        return self.fit.market_residuals.for_books.stretch(exposures, self._lead)

    @cached_property
    def shocks(self) -> Floats:  # type: ignore[override]
        shocks = self.history.shocks - self.history.shocks.mean(axis=0)
        factors, residuals = np.split(shocks, [self.n_factors], axis=1)
        self._at_spreads(residuals)
        residuals -= factors @ self._slopes.astype(np.float32)
        self._at_markets(residuals)
        return shocks

    @cached_property
    def residual_covariance(self) -> LowRankCovariance:  # type: ignore[override]
        n_rows, signals = self._moments.n_rows, self.history.signals
        root = np.empty((n_rows + len(signals), len(self.loadings)))
        self._at_spreads(self._moments.rows(out=root[:n_rows]))
        root[:n_rows] *= self._moments.kept
        self._at_markets(root[:n_rows])
        root[n_rows:] = signals
        return LowRankCovariance(self._moments.diagonal, root)

    @property
    def n_scenarios(self) -> int:
        return len(self.history.shocks)

    def profits(self, weights: Floats) -> Floats:
        exposures = self.exposures(weights).T
        factors, residuals = exposures[:, : self.n_factors], exposures[:, self.n_factors :]
        factors -= self._before_markets(residuals) @ self._slopes.T
        self._at_spreads(residuals)
        # By book, which is how their tails are sorted.
        profits = exposures.astype(np.float32) @ self.history.shocks.T
        profits -= profits.mean(axis=1, keepdims=True)
        return profits.T

    def residual_variances(self) -> Floats:
        """Each residual x becomes x + p·m, for its loading p on its market's factor m."""
        moments, spreads, labels = self._moments, self.fit.spreads, self.fit.markets.labels
        shared = moments.variances.copy()
        if len(self._growth):
            rows = spreads.stretched(moments.rows(spreads.assets), self._growth)
            shared[spreads.assets] = np.einsum("tn,tn->n", rows, rows)
        portfolios, loadings = self.fit.market_residuals
        ties = moments.times(self._at_spreads(portfolios.T * moments.kept).T)
        ties = self._at_spreads(ties.T) * moments.kept
        slopes, of_markets = loadings @ (self._lead - 1), np.vecdot(ties, portfolios.T)
        added = slopes * (2 * ties[labels, np.arange(len(labels))] + slopes * of_markets[labels])
        shared = np.maximum(shared * moments.kept**2 + added, 0)
        return moments.diagonal + shared + np.square(self.history.signals).sum(axis=0)

    def residual_variance(self, exposures: Floats) -> Floats:
        moments = self._moments
        books = self._before_markets(exposures.T.copy()) * moments.kept
        chased = np.square(self.history.signals @ exposures).sum(axis=0)
        shared = moments.variance(self._at_spreads(books).T)
        return shared + chased + moments.diagonal @ np.square(exposures)

    @classmethod
    def fitted(
        cls, panel: MaskedPanel, tables: FactorTables, known: RiskParameters | None
    ) -> "Dynamics":
        """With `known`, nothing is searched for or tested: the history is only filtered."""
        with threads_for():
            fit = fit_volatility(panel, tables, known)
            signals = known.signals if known else signal_rows(fit, panel.values, tables)
            (rows,) = clipped(fit.shocks, [len(fit.shocks)])
            moments = ShockCovariance(rows, fit.shrinkage, recency(len(rows), fit.pace))
            return cls(FilteredHistory(fit, fit.states, fit.shocks, moments, signals))

    @property
    def parameters(self) -> RiskParameters:
        fit, (assets, markets, spreads) = self.fit, self.fit.layers
        return RiskParameters(
            assets.garch,
            fit.markets,
            markets.garch,
            fit.spreads,
            spreads.garch if spreads else None,
            fit.shrinkage,
            self.history.signals,
        )

    def advanced(self, panel: MaskedPanel, factor_returns: Floats) -> "Dynamics":
        """After these further periods."""
        with threads_for():
            return next(self.after_each(panel, factor_returns, [len(factor_returns)]))

    def after_each(
        self, panel: MaskedPanel, factor_returns: Floats, counts: Iterable[int]
    ) -> Iterator["Dynamics"]:
        """After each count of these further periods, which are filtered once."""
        fit, before = self.fit, self.history
        states, later = fit.filter(panel, factor_returns, before.now)
        shocks = np.concatenate([before.shocks, later])
        stops = [len(before.shocks) + count for count in counts]
        for stop, rows in zip(stops, clipped(shocks, stops), strict=True):
            now = states.without_last(len(shocks) - stop)
            moments = ShockCovariance(rows, fit.shrinkage, recency(len(rows), fit.pace))
            yield Dynamics(FilteredHistory(fit, now, shocks[:stop], moments, before.signals))

    def averaged_over(self, horizon: int) -> NextPeriod:
        # The last one asked for is kept, since books are often forecast one by one.
        if horizon not in self._averaged:
            levels = self.fit.layers.levels(self.history.now, horizon)
            self._averaged = {horizon: Dynamics(self.history, levels)}
        return self._averaged[horizon]

    def held_for(self, horizon: int) -> NextPeriod:
        """The fast levels would have an optimiser trade on noise, so it gets √g, and d = 1."""
        levels = self.fit.layers.levels(self.history.now, horizon)
        common, rest = np.split(levels.markets, 2)
        calmed = np.concatenate([np.sqrt(common), np.ones_like(rest)])
        with threads_for():
            return Dynamics(self.history.for_choosing(), levels._replace(markets=calmed))

    @property
    def markets(self) -> Integers:
        return self.fit.markets.labels

    def volatility_paths(self, rows: Integers, market: int) -> Floats:
        drivers, today = self.history.drivers, self.history.today.markets
        return multiples_of_volatility(self.fit, drivers, today, market, rows)

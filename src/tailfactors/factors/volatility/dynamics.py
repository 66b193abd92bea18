"""Filtered historical simulation (Barone-Adesi, Giannopoulos and Vosper 1999).

Each period of history, divided by its volatility at the time and multiplied by today's, is a
scenario for the next.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from tailfactors.arrays import Floats, Integers
from tailfactors.factors.next_period import NextPeriod
from tailfactors.factors.volatility.covariance import ShockCovariance, clipped
from tailfactors.factors.volatility.fitting import (
    FactorTables,
    RiskParameters,
    VolatilityFit,
    fit_volatility,
)
from tailfactors.factors.volatility.layers import Filtered, Layer
from tailfactors.factors.volatility.paths import Drivers, VariancePaths, typical_levels
from tailfactors.factors.volatility.signals import signal_rows
from tailfactors.parallel.blas import threads_for
from tailfactors.stats.garch import ONE_COMPONENT
from tailfactors.stats.low_rank import LowRankCovariance
from tailfactors.stats.masked import MaskedPanel

_STEPS_AT_ONCE = 64


class Dynamics(NextPeriod):
    """A fit, where its layers stand after any later periods, and the shocks of all the periods.

    What has a cell for each period and asset is built when asked for, which one period's VaR never
    does.
    """

    def __init__(
        self,
        fit: VolatilityFit,
        now: Filtered,
        history: Floats,
        rows: Floats,
        signals: Floats,
        held: int = 1,
    ) -> None:
        """`rows` are the recent `history`, clipped. Levels are averaged over the periods `held`."""
        self.fit, self._now, self.history, self._signals = fit, now, history, signals
        self.levels, self.basis = now.states_over(held), fit.decomposition.to_principal
        self._rows = rows
        self._moments = ShockCovariance(rows, fit.shrinkage, fit.pace, lasting=held > 1)
        self.factor_root = self._moments.factor_root
        self._growth = _spread_growth(self.levels)
        self._slopes = self._at_todays_spreads(self._moments.slopes.T.copy()).T
        common, own = _sizes(fit, self.levels)
        self.unit_loadings = fit.loadings + self._slopes * own[:, None] / common
        """Before each asset's own level."""
        level = np.sqrt(self.levels[Layer.ASSET])
        self.loadings = self.unit_loadings * level[:, None]
        self.volatilities = np.concatenate([common, own * level])

    def _at_todays_spreads(self, residuals: Floats) -> Floats:
        """In place, for each row. The map is symmetric, so it serves for exposures too."""
        return self.fit.spreads.stretch(residuals, self._growth)

    @cached_property
    def shocks(self) -> Floats:  # type: ignore[override]
        shocks = self.history - self.history.mean(axis=0)
        factors, residuals = np.split(shocks, [self.n_factors], axis=1)
        self._at_todays_spreads(residuals)
        residuals -= factors @ self._slopes.T.astype(np.float32)
        return shocks

    @cached_property
    def residual_covariance(self) -> LowRankCovariance:  # type: ignore[override]
        n_rows = len(self._rows)
        root = np.empty((n_rows + len(self._signals), len(self.loadings)))
        self._at_todays_spreads(self._moments.rows(out=root[:n_rows]))
        root[:n_rows] *= self._moments.kept
        root[n_rows:] = self._signals
        return LowRankCovariance(self._moments.diagonal, root)

    @property
    def n_scenarios(self) -> int:
        return len(self.history)

    def profits(self, weights: Floats) -> Floats:
        exposures, n_factors = self.exposures(weights), self.n_factors
        exposures[:n_factors] -= self._slopes.T @ exposures[n_factors:]
        self._at_todays_spreads(exposures[n_factors:].T)
        # By book, which is how their tails are sorted.
        profits = exposures.T.astype(np.float32) @ self.history.T
        profits -= profits.mean(axis=1, keepdims=True)
        return profits.T

    def residual_variances(self) -> Floats:
        moments, spreads = self._moments, self.fit.spreads
        shared = moments.variances.copy()
        if len(self._growth):
            rows = spreads.stretched(moments.rows(spreads.assets), self._growth)
            shared[spreads.assets] = np.einsum("tn,tn->n", rows, rows)
        return moments.diagonal + shared * moments.kept**2 + np.square(self._signals).sum(axis=0)

    def residual_variance(self, exposures: Floats) -> Floats:
        moments = self._moments
        shared = moments.variance(self._at_todays_spreads(exposures.T * moments.kept).T)
        chased = np.square(self._signals @ exposures).sum(axis=0)
        return shared + chased + moments.diagonal @ np.square(exposures)

    @classmethod
    def fitted(
        cls, panel: MaskedPanel, tables: FactorTables, known: RiskParameters | None
    ) -> "Dynamics":
        """With `known`, nothing is searched for or tested: the history is only filtered."""
        with threads_for():
            fit = fit_volatility(panel, tables, known)
            signals = known.signals if known else _signals(fit, panel, tables)
            return cls(
                fit, fit.filtered, fit.shocks, next(clipped(fit.shocks, [len(fit.shocks)])), signals
            )

    @property
    def parameters(self) -> RiskParameters:
        garch = {layer: fitted.garch for layer, fitted in self.fit.filtered.layers.items()}
        return RiskParameters(garch, self.fit.shrinkage, self.fit.spreads, self._signals)

    def advanced(self, panel: MaskedPanel, factor_returns: Floats) -> "Dynamics":
        """After these further periods."""
        with threads_for():
            return next(self.after_each(panel, factor_returns, [len(factor_returns)]))

    def after_each(
        self, panel: MaskedPanel, factor_returns: Floats, counts: Iterable[int]
    ) -> Iterator["Dynamics"]:
        """After each count of these further periods, which are filtered once."""
        fit, n_known = self.fit, len(self.history)
        filtered, shocks = fit.filter(panel, factor_returns, self._now, n_known)
        history = np.concatenate([self.history, shocks])
        stops = [n_known + count for count in counts]
        for stop, rows in zip(stops, clipped(history, stops), strict=True):
            now = filtered.without_last(len(history) - stop)
            yield Dynamics(fit, now, history[:stop], rows, self._signals)

    @cached_property
    def drivers(self) -> Drivers:
        return Drivers.of(self.fit, self._now, self.history)

    @property
    def groups(self) -> list[slice]:
        return [group.span for group in self.fit.groups]

    def averaged_over(self, horizon: int) -> NextPeriod:
        with threads_for():
            return Dynamics(self.fit, self._now, self.history, self._rows, self._signals, horizon)

    def volatilities_over(self, horizon: int) -> Floats:
        """Paths move a typical asset's level, with one component. This is the rest of each own."""
        garch, today = self._now.layers[Layer.ASSET].garch, self.levels[Layer.ASSET]
        own = self._now.states_over(horizon)[Layer.ASSET] / today
        typical = typical_levels(self.levels)[Layer.ASSET]
        average = 1 + (typical - 1) / (garch.share or 1)
        on_paths = garch.level(average[None], ONE_COMPONENT, horizon) / typical
        return self.volatilities * np.sqrt(
            np.r_[np.full(self.n_factors, np.median(own)), own] / on_paths
        )

    def volatility_paths(self, rows: Integers) -> Floats:
        """The groups' levels, and a typical asset's, move with the shocks drawn."""
        levels = typical_levels(self.levels)
        paths = VariancePaths(self.fit, self.drivers, levels)
        relative = np.empty((*rows.shape, len(self.groups)), np.float32)
        for first in range(0, len(rows), _STEPS_AT_ONCE):
            leg = slice(first, first + _STEPS_AT_ONCE)
            variances = paths.typical(rows[leg])
            for column, group in enumerate(self.fit.groups):
                today = np.float32(levels[Layer.ASSET][0] * levels[group.layer][0])
                relative[leg, :, column] = variances[column][..., 0] / today
        return np.sqrt(relative, out=relative)


def _sizes(fit: VolatilityFit, levels: dict[Layer, Floats]) -> list[Floats]:
    """The factors' volatilities, and the residuals' before each asset's own level."""
    sizes = fit.shock_sizes.copy()
    for span, layer in fit.groups:
        sizes[span] *= np.sqrt(levels[layer])
    return [sizes[: fit.n_factors], sizes[fit.n_factors :]]


def _spread_growth(levels: dict[Layer, Floats]) -> Floats:
    return np.sqrt(levels.get(Layer.SPREAD, np.ones(0)))


def _signals(fit: VolatilityFit, panel: MaskedPanel, tables: FactorTables) -> Floats:
    common, own = _sizes(fit, fit.filtered.states)
    shocks = fit.shocks.copy()
    fit.spreads.stretch(shocks[:, fit.n_factors :], _spread_growth(fit.filtered.states))
    return signal_rows(
        panel.values,
        shocks,
        fit.loadings * common / np.where(own > 0, own, np.inf)[:, None],
        own * np.sqrt(fit.filtered.states[Layer.ASSET]) * tables.tradable,
        fit.shrinkage,
        tables.periods_per_year,
        fit.pace,
    )

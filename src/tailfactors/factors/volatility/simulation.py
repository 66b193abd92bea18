"""Draw simulated returns, a block at a time."""

from collections.abc import Iterator

import numpy as np

from tailfactors.arrays import Floats, Integers
from tailfactors.factors.risk_model import Method, Start
from tailfactors.factors.volatility.dynamics import Dynamics
from tailfactors.factors.volatility.fitting import VolatilityFit
from tailfactors.factors.volatility.levels import Levels
from tailfactors.factors.volatility.paths import LevelPaths, long_run_variances, market_path
from tailfactors.stats.garch import huber_squares
from tailfactors.stats.johnson import fit_johnson
from tailfactors.stats.normals import normal_quantiles

_BLOCK_CELLS = 2**18
_ROWS_FOR_DRIVERS = 2000
# The share of a factor's shock that is new, so that no period of history is repeated exactly.
_FACTOR_NOVELTY = 0.05


class Simulator:
    """What simulation needs from a fit. Setting it up costs as much as drawing years of returns."""

    def __init__(self, dynamics: Dynamics, start: Start, *, compounds: bool) -> None:
        """From the long run, every period weighs equally, to mimic the history as a whole."""
        fit, n_factors, is_today = dynamics.fit, dynamics.n_factors, start == "today"
        self._fit, self._compounds, self._drivers = fit, compounds, dynamics.history.drivers
        today = dynamics.history.today
        self._levels = today if is_today else Levels(*map(np.ones_like, today))
        # The paths put the assets' and the markets' levels in.
        usual = Levels(np.ones_like(today.assets), np.ones_like(today.markets), today.spreads)
        dynamics = Dynamics(dynamics.history, usual)
        history = dynamics.shocks if is_today else dynamics.history.shocks
        # Both methods draw shocks with a variance of 1.
        sizes = np.sqrt(np.einsum("tn,tn->n", history, history) / len(history))
        self._history = history / np.where(sizes > 0, sizes, 1)
        common, own = _todays_sizes(dynamics) if is_today else _long_run_sizes(fit)
        variances = np.square(common).sum(axis=1) + own**2
        # Returns are drawn with a variance of 1, which drives the assets' own levels.
        per_unit = 1 / np.sqrt(np.where(variances > 0, variances, np.inf))
        self._loadings = np.ascontiguousarray(common.T * per_unit, np.float32)
        self._own = (own * per_unit).astype(np.float32)
        sample = self._history[-_ROWS_FOR_DRIVERS:]
        self._driver_scales = 1 / np.maximum(huber_squares(self._mixed(sample)).mean(axis=0), 0.5)
        self._markets = fit.market_factors.in_units_of(np.sqrt(variances))
        inflation = 1 if is_today else long_run_variances(fit, self._drivers)[fit.markets.labels]
        self._volatilities = np.sqrt(variances / inflation).astype(np.float32)

        scores = np.array(self._history.T, order="C")
        order = np.argsort(scores, axis=1)
        self._distribution = fit_johnson(np.sort(scores, axis=1).T)
        np.put_along_axis(scores, order, normal_quantiles(order.shape[1])[None], axis=1)
        moving = n_factors + np.flatnonzero(fit.scales[n_factors:])
        # A period's size is partly chance, the more so with few assets.
        spread = np.sqrt((np.square(scores[moving]).sum(axis=0) + 20) / (len(moving) + 20))
        novelty = np.r_[np.full(n_factors, _FACTOR_NOVELTY), fit.shrinkage].astype(np.float32)
        self._kept = np.ascontiguousarray(scores.T) * np.sqrt(1 - novelty)
        self._new = np.tile(np.sqrt(novelty), (len(spread), 1))
        self._new[:, n_factors:] *= spread[:, None]

    def blocks(
        self, n_periods: int, n_paths: int, rng: np.random.Generator, method: Method
    ) -> Iterator[Floats]:
        """Rows × assets in order: a stretch of one path, or several whole paths."""
        fit, layer = self._fit, self._fit.layers.assets
        rows = max(16, _BLOCK_CELLS // len(fit.loadings))
        together = max(1, rows // n_periods)
        for first_path in range(0, n_paths, together):
            own = LevelPaths(layer.garch, self._levels.assets, layer.highest)
            markets = [market_path(fit, *each) for each in enumerate(self._levels.markets)]
            count = min(together, n_paths - first_path)
            for first in range(0, n_periods, rows):
                shape = (min(rows, n_periods - first), count)
                periods = rng.integers(len(self._history), size=shape)
                returns = self._returns(own, markets, periods, self._shocks(periods, method, rng))
                yield returns.swapaxes(0, 1).reshape(-1, returns.shape[2])

    def _shocks(self, periods: Integers, method: Method, rng: np.random.Generator) -> Floats:
        """Fitted: Johnson SU of √(1 − v)·(the period's normal scores) + √v·(noise of its size)."""
        if method == "history":
            return self._history.take(periods, axis=0)
        noise = self._new.take(periods, axis=0)
        noise *= rng.standard_normal(noise.shape, np.float32)
        noise += self._kept.take(periods, axis=0)
        return self._distribution.from_normal(noise)

    def _mixed(self, series: Floats) -> Floats:
        factors, residuals = np.split(series, [len(self._loadings)], axis=1)
        returns = residuals * self._own
        returns += factors @ self._loadings
        return returns

    def _returns(
        self, own: LevelPaths, markets: list[LevelPaths], periods: Integers, series: Floats
    ) -> Floats:
        drawn = self._drivers.of_markets.take(periods, axis=1)
        levels = np.reshape([*map(LevelPaths.advance, markets, drawn)], (2, -1, periods.size))
        common, rest = np.sqrt(levels).mT
        returns = self._mixed(series.reshape(periods.size, -1))
        self._markets.stretch(returns, common / rest)
        returns *= self._fit.markets.spread(rest, 1)
        returns = returns.reshape(*periods.shape, -1)
        drivers = huber_squares(returns)
        drivers *= self._driver_scales
        returns *= np.sqrt(own.advance(drivers))
        returns *= self._volatilities
        returns += self._fit.decomposition.means.astype(np.float32)
        if self._compounds:
            np.maximum(returns, -1, out=returns)
        return returns


def _todays_sizes(dynamics: Dynamics) -> tuple[Floats, Floats]:
    """What a unit shock to each factor, and to its residual, does to each asset at levels of 1."""
    stated = np.r_[np.square(dynamics.factor_root).sum(axis=0), dynamics.residual_variances()]
    sizes = dynamics.volatilities * np.sqrt(stated)
    return dynamics.loadings * sizes[: dynamics.n_factors], sizes[dynamics.n_factors :]


def _long_run_sizes(fit: VolatilityFit) -> tuple[Floats, Floats]:
    left = fit.long_run_volatilities**2 - np.square(fit.long_run_loadings).sum(axis=1)
    return fit.long_run_loadings, np.sqrt(np.maximum(left, 0))

"""The source of risk, with what the user states about returns, cash and the covariance."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats, Mask
from tailfactors.data.dated import is_dated
from tailfactors.data.frames import ByAsset, Table, as_series
from tailfactors.data.rates.cash import RiskFree
from tailfactors.errors import DataError, listing, notify
from tailfactors.factors.gerber import IS_GERBER
from tailfactors.factors.risk_model import RiskModel
from tailfactors.portfolio.beliefs.means import HISTORY, Beliefs, as_beliefs, excess_means
from tailfactors.portfolio.beliefs.views import ExpectedReturns
from tailfactors.portfolio.inputs.covariance import calibrated, stated_covariance
from tailfactors.portfolio.inputs.sources import Source, as_source
from tailfactors.portfolio.inputs.tables import labelled
from tailfactors.portfolio.mandates.dating import row_of, today
from tailfactors.portfolio.solver.objective_function import Cvar
from tailfactors.portfolio.solver.quadratic import Quadratic
from tailfactors.stats.low_rank import LowRankCovariance

# A sum of this many times the capital is in percents or in money.
MOST_LEVERAGE = 50


class InputOptions(TypedDict, total=False):
    """The keyword arguments of `optimize`."""

    expected_returns: ExpectedReturns | None
    risk_free: RiskFree
    covariance: Table | None
    screen: bool


@dataclass(frozen=True)
class OptimizerInputs:
    """Arrays are in the order of `assets`. Every figure is annual, unless it says otherwise."""

    source: Source
    expected_returns: Beliefs | None = None
    risk_free: RiskFree = 0.0
    stated_covariance: Table | None = None
    allows_unknown_assets: bool = False
    """Whether a table may name assets that the source lacks, as when a universe changes."""

    @classmethod
    def of(
        cls,
        given: RiskModel | Table | Source,
        *,
        expected_returns: ExpectedReturns | None = None,
        risk_free: RiskFree = 0.0,
        covariance: Table | None = None,
        screen: bool = True,
        allows_unknown_assets: bool = False,
    ) -> "OptimizerInputs":
        source = as_source(given, screen)
        if is_dated(expected_returns):
            risky = source.assets[source.risky]
            row = row_of(expected_returns, "expected_returns", today(source), risky)
            expected_returns = row[row.index.isin(source.assets)]
        beliefs = None
        if expected_returns is not None:
            beliefs = as_beliefs(expected_returns, source, allows_unknown_assets)
        source.past_cash(risk_free)  # Refuses a rate that does not fit the returns.
        return cls(source, beliefs, risk_free, covariance, allows_unknown_assets)

    @property
    def assets(self) -> pd.Index:
        return self.source.assets

    @property
    def investable(self) -> Mask:
        """The assets that an objective may choose."""
        return self.source.investable

    @property
    def risky(self) -> Mask:
        """Those of them that are not cash-like."""
        return self.source.risky

    @property
    def tradable(self) -> Mask:
        """The investable assets, and those left out that can still be bought."""
        return self.source.tradable

    @property
    def periods_per_year(self) -> float:
        return self.source.periods_per_year

    @property
    def scenarios(self) -> Floats:
        """Equally likely periods × assets: one period's returns, with a mean of zero."""
        return self.source.scenarios

    @cached_property
    def cash_rate(self) -> float:
        """The latest."""
        return self.source.cash_rate(self.risk_free)

    @cached_property
    def excess_means(self) -> Floats:
        """μ − r: the expected returns over cash."""
        beliefs = HISTORY if self.expected_returns is None else self.expected_returns
        return np.where(self.tradable, excess_means(beliefs, self.source, self.risk_free), 0)

    @property
    def means(self) -> Floats:
        return self.excess_means + self.cash_rate * self.tradable

    @cached_property
    def period_covariance(self) -> LowRankCovariance:
        """The user's, or the model's for the time that a book is held, or the sample's."""
        if self.stated_covariance is None:
            return self.source.covariance
        return stated_covariance(self.stated_covariance, self.source)

    @cached_property
    def variance(self) -> Quadratic:
        """wᵀΣw is its `value(w)`, Σw its `times(w)`, and Σ its `matrix`."""
        return self._annual(self.period_covariance)

    @cached_property
    def measured_variance(self) -> Quadratic:
        """The same for figures, which Gerber's covariance would understate."""
        if not getattr(self.stated_covariance, "attrs", {}).get(IS_GERBER):
            return self.variance
        return self._annual(calibrated(self.period_covariance, self.source.forecast_covariance))

    @cached_property
    def limited_variance(self) -> Quadratic:
        """The same for limits, which must hold by today's forecast however fast it will fade."""
        if self.stated_covariance is not None:
            return self.measured_variance
        forecast = self.source.forecast_covariance
        return self.variance if forecast is self.source.covariance else self._annual(forecast)

    def _annual(self, covariance: LowRankCovariance) -> Quadratic:
        return Quadratic.of(covariance.root, covariance.diagonal).scaled(self.periods_per_year)

    @property
    def covariance_sample(self) -> Floats | None:
        """The covariance's rows, if it has nothing else, so that a book could hedge them all."""
        return None if self.variance.diagonal.any() else self.variance.rows

    def shortfall(self, level: float, scale: float = 1.0) -> Cvar:
        """`scale` times one period's expected shortfall."""
        shortfall = Cvar(self.source.outcomes, level, scale)
        if shortfall.tail_size < 1 - 1e-9:
            raise DataError(
                f"{len(shortfall.scenarios):,} periods hold no tail beyond {level:g}: "
                "lower the level, or widen the dates"
            )
        return shortfall

    def require_weights(self, name: str, weights: pd.Series) -> None:
        if not self.source.in_own_units and abs(total := weights.sum()) >= MOST_LEVERAGE:
            raise DataError(
                f"{name}: the weights sum to {total:,.0f}; give fractions of capital, not "
                "percents or money"
            )

    def by_asset(self, table: ByAsset, name: str, default: float) -> Floats:
        """A table's numbers in the order of the assets, with `default` for those it lacks."""
        table = labelled(table, name)
        if self.allows_unknown_assets and not isinstance(table.index, pd.RangeIndex):
            if len(unknown := table.index.difference(self.assets)):
                notify(f"{name}: no returns, and so no weight, for {listing(unknown)}.")
            table = table.drop(unknown)
        if table.empty:
            return np.full(len(self.assets), float(default))
        series = as_series(table, self.assets, name)
        return series.reindex(self.assets, fill_value=default).to_numpy(float)

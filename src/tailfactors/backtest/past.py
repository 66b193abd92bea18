"""A backtest's data, and the part of them that was known at a rebalance."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats, Mask
from tailfactors.data.dated import Dated, is_dated
from tailfactors.data.frames import Table
from tailfactors.data.membership import members_on
from tailfactors.data.panel import Panel
from tailfactors.data.rates.cash import RiskFree, latest_rate
from tailfactors.errors import DataError
from tailfactors.factors.estimation.usable import SCREEN_CONTEXT
from tailfactors.factors.fit import fit
from tailfactors.factors.model import FactorModel
from tailfactors.portfolio.beliefs.views import ExpectedReturns
from tailfactors.portfolio.inputs.sources import FittedModel
from tailfactors.portfolio.inputs.tables import labelled
from tailfactors.portfolio.mandates.dating import row_of


@dataclass(frozen=True)
class BacktestData:
    panel: Panel
    """On one calendar."""
    membership: pd.DataFrame | None = None
    risk_free: RiskFree = 0.0
    expected_returns: ExpectedReturns | None = None

    def __post_init__(self) -> None:
        if self.membership is not None and not self.panel.is_dated:
            raise DataError(
                "a membership table needs returns with dates: give them a DatetimeIndex"
            )


@dataclass(frozen=True, eq=False, repr=False)
class Past:
    """What a `Strategy` may know at a rebalance: the rows from `first` to before `stop`."""

    _data: BacktestData
    first: int
    stop: int
    _models: dict[tuple[FactorModel | None, Hashable], FactorModel] = field(default_factory=dict)
    _sources: dict[FactorModel, FittedModel] = field(default_factory=dict)

    @cached_property
    def trading(self) -> Mask:
        """Over all of the backtest's assets, as `eligible` and `earned` are."""
        return self._data.panel.trading(self.stop)

    @cached_property
    def eligible(self) -> Mask:
        """The assets that can be bought: trading, in the universe, and with some returns."""
        panel, membership = self._data.panel, self._data.membership
        eligible = self.trading & has_returns(panel, self.first, self.stop)
        if membership is not None:
            eligible &= panel.assets.isin(members_on(membership, panel.dates[self.stop - 1]))
        return eligible

    @cached_property
    def assets(self) -> pd.Index:
        """The labels of the eligible assets."""
        return self._data.panel.assets[self.eligible]

    @property
    def date(self) -> Any:
        """The last period that is known."""
        return self._data.panel.dates[self.stop - 1]

    def latest(self, table: Table, name: str = "the table") -> pd.Series:
        """A dated table's latest row at or before `date`, without its blanks.

        A stale row is reported with the results, and no row at all fails the rebalance.
        """
        return Dated(table, name).as_of(self.date)

    def signal(self) -> Any:
        """The run's `expected_returns` as of `date`, for the eligible assets; or else None."""
        table = self._data.expected_returns
        if is_dated(table):
            table = row_of(table, "expected_returns", self.date, self.assets)
        elif not isinstance(table, pd.Series | dict):
            return table
        row = labelled(table, "expected_returns")
        return row[row.index.isin(self.assets)]

    def panel(self) -> Panel:
        """The eligible assets' window."""
        return self._window

    @cached_property
    def _window(self) -> Panel:
        part = self._data.panel.part(slice(self.first, self.stop), self.eligible)
        part.returns.index = self._dates()
        return part

    def returns(self) -> pd.DataFrame:
        """The same as a plain table of its own, with the errors proven so far corrected."""
        values = self.earned[:, self.eligible]
        values[self._data.panel.missing[self.first : self.stop, self.eligible]] = np.nan
        return pd.DataFrame(
            np.asfortranarray(values), self._dates(), self.assets.copy(), copy=False
        )

    def model(self, previous: FactorModel | None = None, **fit_options: Any) -> FactorModel:
        """`fit` to the window. Strategies that ask with the same arguments share one fit."""
        key = previous, _key(fit_options)
        if key not in self._models:
            self._models[key] = fit(self._window, previous=previous, **fit_options)
        return self._models[key]

    def risk_model(self, **fit_options: Any) -> FactorModel:
        """A model for its risk alone. That is the same in any rotation, so any that is fitted."""
        rotated = self._models.get((None, _key(fit_options)))
        return rotated or self.model(None, **{"method": "pca"} | fit_options)

    def source(self, model: FactorModel) -> FittedModel:
        """The built-in strategies on one model share its prior."""
        if model not in self._sources:
            self._sources[model] = FittedModel(model)
        return self._sources[model]

    def _dates(self) -> pd.Index:
        # A view of the dates would lead to later ones.
        return self._data.panel.returns.index[self.first : self.stop].copy(deep=True)

    @cached_property
    def earned(self) -> Floats:
        return earned_by(self._data.panel, self.first, self.stop)

    @cached_property
    def rate(self) -> float:
        """The latest annual risk-free rate."""
        panel = self._data.panel
        return latest_rate(self._data.risk_free, panel.part(slice(self.stop)))


def _key(fit_options: dict[str, Any]) -> Hashable:
    options = {"method": "ica"} | fit_options
    if all(isinstance(value, str | int | float | None) for value in options.values()):
        return repr(sorted(options.items()))
    from joblib import hash as digest

    return digest(options)


def has_returns(panel: Panel, first: int, stop: int) -> Mask:
    return np.asarray(~panel.missing[first:stop].all(axis=0))


def earned_by(panel: Panel, first: int, stop: int) -> Floats:
    """The outcomes of the rows from `first` to `stop`, as far as they were known at `stop`."""
    context = min(first, SCREEN_CONTEXT)
    # Even an empty column for a later listing would change the screen's sample of the market.
    listed = has_returns(panel, first - context, stop)
    if listed.all():
        return panel.part(slice(first - context, stop)).outcomes[context:]
    earned = np.zeros((stop - first, len(listed)), order="F")
    earned[:, listed] = panel.part(slice(first - context, stop), listed).outcomes[context:]
    return earned

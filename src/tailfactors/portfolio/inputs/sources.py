"""Where risk and past returns come from: any risk model, a fitted one, or plain returns."""

from abc import ABC, abstractmethod
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats, Mask
from tailfactors.data.frames import Table
from tailfactors.data.rates.cash import RiskFree
from tailfactors.errors import DataError, OptionError, counted, listing, notify, require_flag
from tailfactors.factors.estimation.sample import Sample
from tailfactors.factors.estimation.universe import NOT_TRADING
from tailfactors.factors.model import FactorModel
from tailfactors.factors.risk_model import RiskModel, require_risk_model
from tailfactors.factors.settings import settled
from tailfactors.portfolio.beliefs.prior import Prior, equal_sharpe_means
from tailfactors.portfolio.expectations import current_rate, past_cash
from tailfactors.portfolio.inputs.gaps import filled_returns
from tailfactors.stats.low_rank import LowRankCovariance


class Source(ABC):
    """Every figure is per period. As it stands, every asset is risky and there is no history."""

    def __init__(self, assets: pd.Index, periods_per_year: float, in_own_units: bool) -> None:
        self.assets, self.periods_per_year = assets, periods_per_year
        self.in_own_units = in_own_units
        self.investable = self.risky = self.tradable = np.ones(len(assets), bool)

    @property
    @abstractmethod
    def covariance(self) -> LowRankCovariance: ...

    @property
    def forecast_covariance(self) -> LowRankCovariance:
        """Today's, where `covariance` is that of the weeks for which a book is held."""
        return self.covariance

    @property
    def has_lead_lag(self) -> bool:
        return False

    @property
    @abstractmethod
    def outcomes(self) -> Floats:
        """Equally likely periods × assets, on which shortfall is measured."""

    @property
    def scenarios(self) -> Floats:
        """The same, with a mean of zero."""
        return self.outcomes

    @property
    def n_periods(self) -> int:
        return len(self.scenarios)

    @property
    def has_returns(self) -> Mask:
        return self.tradable

    @property
    def equal_weights(self) -> Floats:
        return self.risky / self.risky.sum()

    @property
    def typical_volatility(self) -> float:
        return float(np.sqrt(np.median(self.covariance.variances())))

    def past_cash(self, risk_free: RiskFree) -> Floats:
        return np.array([self.cash_rate(risk_free) / self.periods_per_year])

    def cash_rate(self, risk_free: RiskFree) -> float:
        """The latest, annual."""
        if not (isinstance(risk_free, Real) and abs(float(risk_free)) < 1):
            raise OptionError("this model has no dates: give risk_free as one rate, such as 0.03")
        return float(risk_free)

    def past_excess_means(self, risk_free: RiskFree) -> Floats:
        raise OptionError("this model forecasts risk, and no returns: pass expected_returns")

    def history(self) -> pd.DataFrame:
        """Dates × assets: simple returns as they were, with no gap."""
        raise OptionError("this model has no history: pass fit(returns), or the returns")

    @property
    def earning(self) -> Mask:
        """The assets that can be bought, less those like cash."""
        return self.tradable & (self.risky | ~self.investable)

    def prior_excess_means(self) -> Floats:
        """Annual: the same Sharpe ratio for every asset but those like cash."""
        means = equal_sharpe_means(self.covariance.variances(), self.periods_per_year)
        return means * self.earning

    def factor_model(self, purpose: str) -> FactorModel:
        raise OptionError(f"{purpose} needs factors and their history: pass fit(returns)")

    def loadings(self, purpose: str) -> pd.DataFrame:
        return self.factor_model(purpose).loadings


class ModelSource(Source):
    """Any risk model."""

    def __init__(self, model: RiskModel) -> None:
        require_risk_model(model)
        Source.__init__(self, model.assets, model.periods_per_year, not model.compounds)
        self.model = model

    @cached_property
    def covariance(self) -> LowRankCovariance:
        return self.model.objective_covariance()

    @cached_property
    def forecast_covariance(self) -> LowRankCovariance:
        return self.model.limit_covariance()

    @property
    def has_lead_lag(self) -> bool:
        return self.model.lead_lag is not None

    @cached_property
    def outcomes(self) -> Floats:
        return _centred(self.model.next_period().scenarios())

    def loadings(self, purpose: str) -> pd.DataFrame:
        if not len(self.model.factors):
            raise OptionError(f"{purpose} needs factors: define the model's factor_form")
        return self.model.factor_form().loadings.loc[self.assets]


class ObservedSource(Source):
    """One with a panel, which says what trades, what is cash-like, and what cash earned."""

    def __init__(self, data: FactorModel | Sample) -> None:
        settings, assets = data.settings, data.panel.assets
        Source.__init__(self, assets, settings.periods_per_year, settings.kind == "difference")
        self.data = data
        self.investable = self.tradable = data.investable
        self.risky = data.in_factors & data.investable
        if not self.risky.any():
            raise DataError("none of the model's risky assets still trades: fit it again")
        if (is_other := data.left_out.to_numpy() != NOT_TRADING).any():
            others = data.left_out.index[is_other]
            self.tradable = self.investable | (assets.isin(others) & data.panel.trading())

    @abstractmethod
    def without_doubts(self) -> "ObservedSource": ...

    @abstractmethod
    def past_means(self) -> Floats: ...

    @property
    def n_periods(self) -> int:
        return len(self.data.panel.dates)

    @property
    def has_returns(self) -> Mask:
        return self.data.observed.counts > 0

    @cached_property
    def typical_volatility(self) -> float:
        return float(np.median(self.data.observed.volatilities[self.risky]))

    def past_cash(self, risk_free: RiskFree) -> Floats:
        return past_cash(self.data, risk_free)

    def cash_rate(self, risk_free: RiskFree) -> float:
        return current_rate(self.data, risk_free)

    def past_excess_means(self, risk_free: RiskFree) -> Floats:
        """A risky asset's mean covers the whole history, and a bill's only its own life."""
        cash, missing = self.past_cash(risk_free), self.data.observed.missing
        earned = np.full(len(self.assets), cash.mean())
        if missing is not None and cash.any():
            seen = ~missing[:, ~self.risky]
            earned[~self.risky] = cash @ seen / np.maximum(seen.sum(axis=0), 1)
        return self.past_means() - earned


class FittedModel(ObservedSource, ModelSource):
    model: FactorModel

    def __init__(self, model: FactorModel) -> None:
        super().__init__(model)
        self.model = model

    def without_doubts(self) -> "FittedModel":
        return FittedModel(self.model.without_doubts())

    def history(self) -> pd.DataFrame:
        return pd.DataFrame(self.model.outcomes(), self.model.panel.dates, self.assets)

    def past_means(self) -> Floats:
        model = self.model
        drag = model.volatilities**2 / 2 if model.settings.kind == "log" else 0
        return model.simple((model.means + drag).to_numpy())

    @cached_property
    def prior(self) -> Prior:
        return Prior.of(self.model, self.risky, self.earning)

    def prior_excess_means(self) -> Floats:
        return self.prior.by_asset()

    def factor_model(self, purpose: str) -> FactorModel:
        self.model.require_factors(purpose)
        return self.model

    def loadings(self, purpose: str) -> pd.DataFrame:
        return self.factor_model(purpose).loadings


class PlainReturns(ObservedSource):
    def without_doubts(self) -> "PlainReturns":
        history = self.data.history.changed(splits=self.data.panel.without_doubts().splits)
        return PlainReturns(Sample.of(history, self.data.settings))

    def history(self) -> pd.DataFrame:
        return pd.DataFrame(self.outcomes, self.data.panel.dates, self.assets)

    def past_means(self) -> Floats:
        return self.outcomes.mean(axis=0)

    @cached_property
    def outcomes(self) -> Floats:
        """As simple returns, with their gaps filled."""
        values, missing = self.data.observed.values, self.data.observed.missing
        if self.data.settings.kind == "log":
            values = np.expm1(values)
        if missing is None:
            return values
        if (gappy := missing.any(axis=0) & self.investable).any():
            notify(
                f"Gaps in {counted(int(gappy.sum()), 'asset')} were filled with the market's move "
                f"and the asset's own moves from other periods: {listing(self.assets[gappy])}."
            )
        return filled_returns(values, missing, self.risky)

    @cached_property
    def scenarios(self) -> Floats:
        return _centred(self.outcomes)

    @cached_property
    def covariance(self) -> LowRankCovariance:
        root = self.scenarios / np.sqrt(self.n_periods - 1)
        return LowRankCovariance(np.zeros(len(self.assets)), root)


def as_source(given: RiskModel | Table | Source, screen: bool) -> Source:
    require_flag("screen", screen)
    if isinstance(given, Source):
        return given
    if not isinstance(given, RiskModel):
        sample = Sample.of(*settled(given, method="pca", screen=screen and None))
        notify(*sample.notices)
        return PlainReturns(sample)
    if not screen:
        raise OptionError("a model is screened when it is fitted: pass screen=False to fit")
    return FittedModel(given) if isinstance(given, FactorModel) else ModelSource(given)


def _centred(periods: Floats) -> Floats:
    # A working set takes whole columns.
    return np.subtract(periods, periods.mean(axis=0), order="F")

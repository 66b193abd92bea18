"""What risk forecasts and portfolios need from a model, and how a user's own supplies it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats
from tailfactors.data.frames import Table, as_columns, as_frame, as_matrix
from tailfactors.errors import DataError, OptionError, listing
from tailfactors.factors.next_period import NextPeriod
from tailfactors.factors.serial.horizon import AveragePeriod
from tailfactors.factors.serial.lead_lag import LeadLag
from tailfactors.stats.low_rank import LowRankCovariance, covariance_root

Method = Literal["fitted", "history"]
Start = Literal["long-run", "today"]

MOST_IN_MATRIX = 25_000
# The 99% quantile of this many normal draws has a standard error of 1.1% of itself.
_NORMAL_DRAWS = 20_000
_FEWEST_SCENARIOS = 20


@dataclass(frozen=True, eq=False)
class FactorForm:
    """A covariance as Σ = B·Ω·Bᵀ + diag(d) + RᵀR, labelled by asset and factor."""

    loadings: pd.DataFrame
    """B: assets × factors."""
    factor_covariance: pd.DataFrame
    """Ω: factors × factors."""
    specific_variances: pd.Series
    """d: the variance that each asset shares with no other."""
    residual_root: pd.DataFrame | None = None
    """R: any number of rows × assets, for residuals that are correlated."""

    @property
    def root(self) -> pd.DataFrame:
        """Rows × assets, such that wᵀΣw = ‖root·w‖² + Σ d·w²."""
        common = _root(self.factor_covariance, self.loadings.columns, "factor_covariance")
        rows = pd.DataFrame(common @ self.loadings.to_numpy().T, columns=self.loadings.index)
        return pd.concat([rows, self.residual_root], ignore_index=True)


class RiskModel:
    """A forecast of the next period's simple returns. `FactorModel` is one.

    For your own, subclass this, set `assets` and `periods_per_year`, and define any of
    `covariance`, `factor_form` and `scenarios`: the others follow. The covariance gives the size
    of a risk, and the scenarios its shape. Every figure is per period.
    """

    assets: pd.Index
    periods_per_year: float

    @property
    def compounds(self) -> bool:
        """False for changes in their own units, which add and have no floor at −100%."""
        return True

    @property
    def factors(self) -> pd.Index:
        """The names of the factors in `factor_form`."""
        return self.factor_form().loadings.columns if _defines(self, "factor_form") else _NO_FACTORS

    def covariance(self) -> pd.DataFrame:
        """Assets × assets."""
        self.require_small_matrix()
        return self._as_table(self.next_period().covariance)

    def holding_covariance(self) -> pd.DataFrame:
        """The one that `optimize`'s objectives use: of the average period in the coming quarter."""
        self.require_small_matrix()
        return self._as_table(self.objective_covariance())

    def _as_table(self, covariance: LowRankCovariance) -> pd.DataFrame:
        return pd.DataFrame(covariance.dense(), self.assets, self.assets, copy=False)

    def factor_form(self) -> FactorForm:
        """The same covariance, without its N × N matrix."""
        ahead, factors = self.next_period(), self.factors
        loadings, root = ahead.named_factors()
        return FactorForm(
            pd.DataFrame(loadings, self.assets, factors),
            pd.DataFrame(root.T @ root, factors, factors),
            pd.Series(ahead.covariance.diagonal, self.assets),
            pd.DataFrame(ahead.covariance.root[len(factors) :], columns=self.assets),
        )

    def scenarios(self) -> pd.DataFrame:
        """Equally likely returns × assets, whose mean is not used. By default, normal draws."""
        return pd.DataFrame(self.next_period().scenarios(), columns=self.assets, copy=False)

    def paths(
        self, n_periods: int, n_paths: int, rng: np.random.Generator, method: Method, start: Start
    ) -> Iterator[Floats]:
        """Blocks of rows × assets for `simulate`, one path after another.

        By default each period is a scenario drawn afresh, so the methods and starts coincide.
        """
        scenarios = self.next_period().scenarios().astype(np.float32)
        if self.compounds:
            np.maximum(scenarios, -1, out=scenarios)
        for _ in range(n_paths):
            yield scenarios[rng.integers(len(scenarios), size=n_periods)]

    def update(self, new_returns: Table) -> "RiskModel":
        """A new model, which has seen these later periods too."""
        raise OptionError(f"{type(self).__name__} cannot take in new returns: define its update")

    def long_run_variance(self, weights: Floats) -> float:
        """Of one book, in the order of `assets`. By default, the same as `over_year` gives."""
        return float(self.over_year().variance(weights[:, None])[0])

    @property
    def lead_lag(self) -> LeadLag | None:
        """How periods depend on one another. By default they do not."""
        return None

    def over(self, horizon: int, ahead: NextPeriod | None = None) -> NextPeriod:
        """What a horizon's paths are drawn from: its average period, from today or from `ahead`."""
        ahead = ahead or self.next_period()
        if horizon == 1:
            return ahead
        ahead = ahead.averaged_over(horizon)
        return AveragePeriod(ahead, self.lead_lag, horizon) if self.lead_lag else ahead

    def over_year(self) -> NextPeriod:
        """The coming quarter's average period, with a year's lead and lag."""
        return self._lagged(self.lead_lag)

    def objective_covariance(self) -> LowRankCovariance:
        """Its covariance with no credit for reversals, which an optimiser would lever."""
        if self.lead_lag is None:
            return self.over_year().covariance
        return self._lagged(self.lead_lag.without_reversals()).covariance

    def limit_covariance(self) -> LowRankCovariance:
        """The next period's, with what a year's lead and lag add to it."""
        covariance = self.next_period().covariance
        return self.lead_lag.added_to(covariance, self.year) if self.lead_lag else covariance

    def _lagged(self, lead_lag: LeadLag | None) -> NextPeriod:
        ahead = self.next_period().held_for(max(round(self.year / 4), 1))
        return AveragePeriod(ahead, lead_lag, self.year) if lead_lag else ahead

    @property
    def year(self) -> int:
        """In whole periods."""
        return max(round(self.periods_per_year), 1)

    def next_period(self) -> NextPeriod:
        """The covariance, scenarios and volatility paths, checked and on plain arrays."""
        return _Stated(self)

    def require_small_matrix(self) -> None:
        if len(self.assets) > MOST_IN_MATRIX:
            raise OptionError(
                f"a covariance of over {MOST_IN_MATRIX:,} assets is too large to build: "
                "forecast_risk and optimize work without it"
            )


_NO_FACTORS = pd.Index([], dtype=object)


def require_risk_model(model: object) -> None:
    name = type(model).__name__
    if not isinstance(model, RiskModel):
        raise OptionError(f"this takes a fitted model, not a {name}: pass fit(returns)")
    assets = getattr(model, "assets", None)
    if not (isinstance(assets, pd.Index) and assets.is_unique and len(assets)):
        raise OptionError(f"{name} must set assets to a pandas Index that names each asset once")
    if not getattr(model, "periods_per_year", 0) > 0:
        raise OptionError(f"{name} must set periods_per_year, such as 252 for daily returns")


def _defines(model: RiskModel, method: str) -> bool:
    return getattr(type(model), method) is not getattr(RiskModel, method)


class _Stated(NextPeriod):
    """From whichever tables a user's model defines."""

    def __init__(self, model: RiskModel) -> None:
        require_risk_model(model)
        self._model, n_assets = model, len(model.assets)
        self.loadings = np.empty((n_assets, 0))
        self.factor_root = np.empty((0, 0))
        diagonal: Floats = np.zeros(n_assets)
        root: Floats = np.empty((0, n_assets))
        if _defines(model, "factor_form"):
            form = model.factor_form()
            self.loadings = self._by_asset(form.loadings, "loadings")
            common = _root(form.factor_covariance, form.loadings.columns, "factor_covariance")
            self.factor_root = np.pad(common, [(0, self.n_factors - len(common)), (0, 0)])
            diagonal = self._by_asset(form.specific_variances, "specific_variances")[:, 0]
            if (diagonal < 0).any():
                negative = listing(model.assets[diagonal < 0])
                raise DataError(f"specific_variances is negative for {negative}: give 0 or more")
            if form.residual_root is not None:
                root = self._by_asset(form.residual_root.T, "residual_root").T
        elif _defines(model, "covariance"):
            root = _root(model.covariance(), model.assets, "covariance")
        elif _defines(model, "scenarios"):
            root = self._given_scenarios / np.sqrt(len(self._given_scenarios))
        else:
            raise OptionError(
                f"{type(model).__name__} says nothing of risk: define its covariance, "
                "factor_form or scenarios"
            )
        own = np.sqrt(LowRankCovariance(diagonal, root).variances())
        # An asset that the factors explain entirely has no residual to standardise.
        self._per_unit = 1 / np.where(own > 0, own, np.inf)
        self.residual_covariance = LowRankCovariance(
            diagonal * self._per_unit**2, root * self._per_unit
        )
        self.volatilities = np.r_[np.ones(self.n_factors), own]
        self.basis = np.eye(self.n_factors)

    def _by_asset(self, table: Table, name: str) -> Floats:
        assets = self._model.assets
        frame = as_columns(table, assets, name)
        if len(lacking := assets.difference(frame.index)):
            raise DataError(f"{name} lacks {listing(lacking)}: cover each of the model's assets")
        return frame.loc[assets].to_numpy()

    @cached_property
    def _given_scenarios(self) -> Floats:
        table = as_frame(self._model.scenarios(), "scenarios")
        if len(table) < _FEWEST_SCENARIOS:
            raise DataError(
                f"{len(table)} scenarios cannot show a tail: give at least {_FEWEST_SCENARIOS}"
            )
        scenarios = self._by_asset(table.T, "scenarios").T
        return scenarios - scenarios.mean(axis=0)

    @cached_property
    def shocks(self) -> Floats:  # type: ignore[override]
        if not _defines(self._model, "scenarios"):
            return self._normal_shocks()
        # The covariance gives the size, to a simulation and an optimiser as to a forecast.
        spreads = self._given_scenarios.std(axis=0)
        returns = self._given_scenarios * np.sqrt(self.covariance.variances())
        returns /= np.where(spreads > 0, spreads, 1)
        factors: Floats = np.empty((len(returns), 0))
        if self.n_factors:
            # The factors' expected returns in each scenario: E[f | r] = Ω·Bᵀ·Σ⁻¹·r.
            with_assets = self.loadings @ self.factor_root.T @ self.factor_root
            factors = returns @ np.column_stack([*map(self.covariance.solve, with_assets.T)])
        residuals = (returns - factors @ self.loadings.T) * self._per_unit
        return np.hstack([factors, residuals], dtype=np.float32)

    def _normal_shocks(self) -> Floats:
        """Each draw comes with its negative, so that the mean and the skewness are zero."""
        rng, own = np.random.default_rng(0), self.residual_covariance

        def normals(width: int) -> Floats:
            return rng.standard_normal((_NORMAL_DRAWS // 2, width), np.float32)

        residuals = normals(len(own.root)) @ own.root
        residuals += normals(len(own.diagonal)) * np.sqrt(own.diagonal)
        half = np.hstack([normals(self.n_factors) @ self.factor_root, residuals], dtype=np.float32)
        return np.concatenate([half, -half])


def _root(table: Table, labels: pd.Index, name: str) -> Floats:
    if not len(labels):
        return np.empty((0, 0))
    return covariance_root(as_matrix(table, labels, np.ones(len(labels), bool), name), name)

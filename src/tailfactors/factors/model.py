"""The one value that every way of fitting makes, and everything above reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats, Mask
from tailfactors.data.calendar import period_label
from tailfactors.data.display import Displayed
from tailfactors.data.frames import Table
from tailfactors.data.gaps import Gap
from tailfactors.data.panel import Cells, Panel, Splits
from tailfactors.errors import DataError, OptionError, counted
from tailfactors.factors import aligning, forecasting, imputation
from tailfactors.factors.estimation.count import FactorCount
from tailfactors.factors.estimation.regression import portfolio_returns
from tailfactors.factors.estimation.tracking import Tracking
from tailfactors.factors.ica.rotation import Rotation
from tailfactors.factors.ica.search import Convergence
from tailfactors.factors.including import including
from tailfactors.factors.next_period import NextPeriod
from tailfactors.factors.risk_model import Method, RiskModel, Start
from tailfactors.factors.serial.fitted import lead_lag_of
from tailfactors.factors.serial.lead_lag import LeadLag
from tailfactors.factors.settings import Settings, default_min_history
from tailfactors.factors.updating import corrected, updated
from tailfactors.factors.volatility.dynamics import Dynamics
from tailfactors.factors.volatility.fitting import RiskParameters
from tailfactors.factors.volatility.simulation import Simulator
from tailfactors.stats import moments
from tailfactors.stats.eigen import covariance, symmetric_power
from tailfactors.stats.low_rank import LowRankCovariance
from tailfactors.stats.masked import MaskedPanel
from tailfactors.stats.shrinkage import with_drifting_hedges


@dataclass(frozen=True, eq=False, repr=False)
class FactorModel(RiskModel, Displayed):
    """returns = means + (factor_returns − their mean) · loadingsᵀ + residuals.

    Every figure is per period. Each table covers all the assets that were passed in.
    """

    history: Panel
    """As it was passed in, with the last prices."""
    panel: Panel
    """The same on one calendar, whose periods are the model's."""
    observed: MaskedPanel
    """The returns that the model learns from."""
    in_factors: Mask
    """The assets that the factors are built from."""
    factor_returns: pd.DataFrame
    """Periods × factors."""
    factor_weights: pd.DataFrame
    """Assets × factors: the portfolio that earns each factor."""
    loadings: pd.DataFrame
    """Assets × factors: how much each asset moves with each factor."""
    means: pd.Series
    residual_variances: pd.Series
    variance_explained: pd.Series
    """Each factor's share of the variance; with volatility scaling, of the average asset's."""
    left_out: pd.Series
    """The reason for each asset that no portfolio chooses."""
    settings: Settings
    data_notices: tuple[str, ...]
    rotation: Rotation
    convergence: Convergence | None = None
    """How the search for independent components ended; None where there was no search."""
    selection: FactorCount | None = None
    """Why this many factors, where the number was left to the data."""
    tracking: Tracking | None = None
    """How the factors relate to those of the `previous` model, if one was given."""
    update_notices: tuple[str, ...] = ()
    """What the last update restated or assumed."""
    origin: "FactorModel | None" = None
    """The model as it was fitted, if this one has been updated since."""
    n_included: int = 0
    """How many of the last assets were added by `including`."""
    saved_dynamics: RiskParameters | None = field(default=None, init=False)
    """Known already, as from a model file. A changed copy of this model fits its own."""

    def __post_init__(self) -> None:
        n_periods, n_assets = self.returns.shape
        n_factors = self.factor_returns.shape[1]
        expected = {
            "factor_returns": (n_periods, n_factors),
            "factor_weights": (n_assets, n_factors),
            "loadings": (n_assets, n_factors),
            "means": (n_assets,),
            "residual_variances": (n_assets,),
            "variance_explained": (n_factors,),
        }
        for name, shape in expected.items():
            if getattr(self, name).shape != shape:
                raise ValueError(f"{name} has shape {getattr(self, name).shape}, not {shape}")

    @property
    def returns(self) -> pd.DataFrame:
        """Periods × assets, uncorrected."""
        return self.panel.returns

    @property
    def assets(self) -> pd.Index:
        return self.returns.columns

    @property
    def factors(self) -> pd.Index:
        return self.factor_returns.columns

    @property
    def n_factors(self) -> int:
        return len(self.factors)

    @property
    def periods_per_year(self) -> float:  # type: ignore[override]
        return self.settings.periods_per_year

    @property
    def compounds(self) -> bool:
        return self.settings.kind != "difference"

    @property
    def converged(self) -> bool:
        return self.convergence is None or self.convergence.converged

    @property
    def notices(self) -> tuple[str, ...]:
        """Everything that the user should know about this fit."""
        notices = [*self.data_notices, *self.update_notices]
        notices += self.tracking.notices() if self.tracking else ()
        if not self.n_factors:
            notices.append(
                "No factor stands clear of the noise, so the model has none; "
                "n_factors asks for some regardless."
            )
        if self.rotation == "arbitrary":
            notices.append(
                "The factors cannot be told from Gaussian, so their rotation is arbitrary: only "
                "the space that they span has meaning, and the cube root gives way to Kelly."
            )
        if (ending := self.convergence) and not ending.converged:
            notices.append(
                f"ICA did not converge in {ending.iterations} iterations (factors would still turn "
                f"by {ending.remaining_angle:.1g} radians): raise max_iterations, or ask for fewer "
                "factors."
            )
        return tuple(notices)

    @cached_property
    def investable(self) -> Mask:
        return ~self.assets.isin(self.left_out.index)

    @property
    def factor_means(self) -> pd.Series:
        """Over the periods of the fit, as `means` are."""
        return (self.origin or self).factor_returns.mean()

    @cached_property
    def factor_covariance(self) -> Floats:
        """The factors' covariance over the whole history."""
        return covariance(self.factor_returns.to_numpy())

    @cached_property
    def volatilities(self) -> pd.Series:
        """Each asset's long-run volatility, as if it had traded throughout."""
        loadings = self.loadings.to_numpy()
        common = np.einsum("nk,nk->n", loadings @ self.factor_covariance, loadings)
        return np.sqrt(common + self.residual_variances).rename("volatility")

    @cached_property
    def aligned(self) -> aligning.Aligned:
        """`observed`, with each return that spans a gap as one period's, and twins traced back."""
        return aligning.aligned(self)

    @cached_property
    def dynamics(self) -> Dynamics:
        """Moving volatility and the history of shocks, worked out when risk is first asked for."""
        return forecasting.dynamics_of(self)

    def next_period(self) -> NextPeriod:
        return self.dynamics

    @property
    def markets(self) -> pd.Series:
        """A number an asset, from 0. Those that share one share their fast moves in volatility."""
        return pd.Series(self.dynamics.markets, self.assets, name="market")

    @cached_property
    def lead_lag(self) -> LeadLag | None:
        """Found when first asked for, and kept through updates; None if periods are independent."""
        return self.origin.lead_lag if self.origin else lead_lag_of(self)

    def over_year(self) -> NextPeriod:
        return self._over_year

    @cached_property
    def _over_year(self) -> NextPeriod:
        return super().over_year()

    def objective_covariance(self) -> LowRankCovariance:
        return self._objective_covariance

    @cached_property
    def _objective_covariance(self) -> LowRankCovariance:
        return with_drifting_hedges(super().objective_covariance())

    def next_periods(self, panel: Panel, first: int, stops: Sequence[int]) -> Iterator[NextPeriod]:
        """For each stop in rising order, after the rows of `panel` from `first` up to it.

        This is `update` without new models. The earlier rows are context for the screen.
        """
        if stops and stops[0] == first:
            yield self.dynamics
        yield from forecasting.dynamics_after(self, panel, first, [s for s in stops if s > first])

    def paths(
        self, n_periods: int, n_paths: int, rng: np.random.Generator, method: Method, start: Start
    ) -> Iterator[Floats]:
        if self.lead_lag is None:
            return self._independent_paths(n_periods, n_paths, rng, method, start)
        blocks = self._independent_paths(n_periods + 1, n_paths, rng, method, start)
        means = self.simple(imputation.filled(self.origin or self)).mean(axis=0)
        return self.lead_lag.paths(blocks, n_periods, means, self.compounds)

    def _independent_paths(
        self, n_periods: int, n_paths: int, rng: np.random.Generator, method: Method, start: Start
    ) -> Iterator[Floats]:
        simulator = self._simulator if start == "today" else self._long_run_simulator
        return simulator.blocks(n_periods, n_paths, rng, method)

    @cached_property
    def _simulator(self) -> Simulator:
        return Simulator(self.dynamics, "today", compounds=self.compounds)

    @cached_property
    def _long_run_simulator(self) -> Simulator:
        return Simulator(self.dynamics, "long-run", compounds=self.compounds)

    def residual_returns(self) -> Floats:
        """Periods × assets: what the loadings of `factor_form` leave; NaN in the gaps."""
        return forecasting.residual_returns(self)

    def fit_options(self) -> dict[str, Any]:
        """The arguments with which `refit` treats other returns as these were treated."""
        settings, fitted = self.settings, self.origin or self
        options = {each.name: getattr(settings, each.name) for each in fields(settings)}
        if settings.min_history == default_min_history(len(fitted.history.dates)):
            options["min_history"] = None
        if self.rotation != "given":
            del options["residual_covariance"]
            return options | {"n_factors": None if self.selection else self.n_factors}
        shared = ("method", "min_history", "screen", "kind", "periods_per_year", "scaling")
        given = {"exposures": self.loadings, "residual_covariance": settings.residual_covariance}
        return {name: options[name] for name in shared} | given

    def outcomes(self) -> Floats:
        """What a holder of each asset earned; before it was listed, what the others imply."""
        return self._outcomes

    @cached_property
    def _outcomes(self) -> Floats:
        gaps = self.panel.gaps
        outcomes = imputation.imputed(
            self, self.panel.outcomes, gaps == Gap.UNLISTED, gaps == Gap.ENDED
        )
        outcomes.flags.writeable = False
        return outcomes

    def long_run_variance(self, weights: Floats) -> float:
        books = self.lead_lag.books_over(self.year, weights) if self.lead_lag else weights
        return imputation.long_run_variance(self, books)

    def require_factors(self, purpose: str) -> None:
        if not self.n_factors:
            raise DataError(
                f"{purpose} needs factors, and none stands clear of the noise in these returns: "
                "add assets or periods, or set n_factors"
            )

    def simple(self, returns: Floats) -> Floats:
        """The model's kind of return as the kind that profit is counted in."""
        return np.expm1(returns) if self.settings.kind == "log" else returns

    def update(
        self,
        new_returns: Table | None = None,
        *,
        skip_known: bool = False,
        keep: Cells = (),
        splits: Splits | None = None,
    ) -> "FactorModel":
        """The same factors, with later periods taken in and volatilities brought up to date.

        A Panel may be one row of prices, and may go over known periods again: what it restates is
        taken in. A plain table may do that with `skip_known`. `keep` and `splits` may name any
        period, and need no new returns.
        """
        return updated(self, new_returns, skip_known, keep, splits)

    def including(self, returns: Table) -> "FactorModel":
        """The same factors, with further assets from their own history and without a refit.

        `returns` is a Panel or a table. It is compounded into the model's periods and regressed on
        the factors, and nothing after the model's last day is used.
        """
        return including(self, returns)

    def without_doubts(self) -> "FactorModel":
        """The same factors, as if each jump in doubt were an error."""
        return self._without_doubts if len(self.panel.doubts) else self

    @cached_property
    def _without_doubts(self) -> "FactorModel":
        return corrected(self)

    def factors_in(self, panel: MaskedPanel) -> Floats:
        """What the factors earned in these rows of returns on the model's assets."""
        return portfolio_returns(panel, self.factor_weights.to_numpy(), *self._gap_model)

    @cached_property
    def _gap_model(self) -> tuple[Floats, Floats]:
        unit_loadings = self.loadings.to_numpy() @ symmetric_power(self.factor_covariance, 0.5)
        noise = np.maximum(self.residual_variances, 1e-4 * self.volatilities**2).to_numpy()
        return unit_loadings, np.where(self.in_factors, noise, np.inf)

    def summary(self) -> pd.DataFrame:
        """One row a factor, in sample. Mean and volatility are annual."""
        values = self.factor_returns.to_numpy()
        fourth = moments.standardise(values) ** 4
        risk_shares = np.square(self.factor_weights.to_numpy().T * self.volatilities.to_numpy())
        columns = {
            "variance_explained": self.variance_explained,
            "mean": values.mean(axis=0) * self.periods_per_year,
            "volatility": values.std(axis=0, ddof=1) * np.sqrt(self.periods_per_year),
            "sharpe_ratio": moments.sharpe_ratio(values, self.periods_per_year),
            "skewness": moments.skewness(values),
            "excess_kurtosis": moments.excess_kurtosis(values),
            "largest_asset_share": risk_shares.max(axis=1, initial=0) / risk_shares.sum(axis=1),
            "largest_period_share": fourth.max(axis=0) / fourth.sum(axis=0),
        }
        return pd.DataFrame(columns, index=self.factors)

    def headline(self) -> str:
        first, last = (period_label(self.returns.index[end]) for end in (0, -1))
        return (
            f"FactorModel: {counted(self.n_factors, self.settings.method.upper() + ' factor')}, "
            f"{counted(len(self.assets), 'asset')} ({len(self.left_out):,} left out), "
            f"{first} to {last}, {self.periods_per_year:g} periods a year"
            + ("" if self.converged else ", NOT converged")
        )

    def _shown(self) -> pd.DataFrame:
        return self.summary()


def require_model(model: object) -> None:
    if not isinstance(model, FactorModel):
        raise OptionError(
            f"this takes a fitted model, not a {type(model).__name__}: pass fit(returns)"
        )

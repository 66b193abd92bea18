"""The one value that every way of fitting makes, and everything above reads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tailfactors.data.calendar import period_label
from tailfactors.errors import counted
from tailfactors.factors.ica import Convergence
from tailfactors.factors.settings import Settings
from tailfactors.stats import moments
from tailfactors.stats.arrays import Floats, Mask
from tailfactors.stats.eigen import covariance
from tailfactors.stats.gaps import Gappy


@dataclass(frozen=True, eq=False, repr=False)
class FactorModel:
    """returns = means + (factor_returns − their mean) · loadingsᵀ + residuals.

    Every figure is per period. Each table covers all the assets that were passed in.
    """

    returns: pd.DataFrame
    """Periods × assets, as they were passed in."""
    ignored: Mask | None
    """Periods × assets: the returns that the model treats as missing."""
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
    """The reason for each asset that gets no weight."""
    settings: Settings
    convergence: Convergence | None
    """How the search for independent components ended; None where there was no search."""
    notices: tuple[str, ...]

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
    def assets(self) -> pd.Index:
        return self.returns.columns

    @property
    def factors(self) -> pd.Index:
        return self.factor_returns.columns

    @property
    def n_factors(self) -> int:
        return len(self.factors)

    @property
    def periods_per_year(self) -> float:
        return self.settings.periods_per_year

    @property
    def converged(self) -> bool:
        return self.convergence is None or self.convergence.converged

    @cached_property
    def observed(self) -> Gappy:
        """The returns that the model learns from."""
        return Gappy.from_nan(self.returns.to_numpy(), self.ignored)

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
            "largest_asset_share": risk_shares.max(axis=1) / risk_shares.sum(axis=1),
            "largest_period_share": fourth.max(axis=0) / fourth.sum(axis=0),
        }
        return pd.DataFrame(columns, index=self.factors)

    def _headline(self) -> str:
        first, last = (period_label(self.returns.index[end]) for end in (0, -1))
        return (
            f"FactorModel: {counted(self.n_factors, self.settings.method.upper() + ' factor')}, "
            f"{counted(len(self.assets), 'asset')} ({len(self.left_out):,} left out), "
            f"{first} to {last}, {self.periods_per_year:g} periods a year"
            + ("" if self.converged else ", NOT converged")
        )

    def __repr__(self) -> str:
        return f"{self._headline()}\n{self.summary().to_string(float_format='{:.3f}'.format)}"

    def _repr_html_(self) -> str:
        return f"<p>{self._headline()}</p>{self.summary().to_html(float_format='{:.3f}'.format)}"


def read_only(values: Floats, index: pd.Index, columns: pd.Index | None = None) -> pd.DataFrame:
    """Label an array so that writing to the model's copy fails, as a frozen value should."""
    values.flags.writeable = False
    if columns is None:
        return pd.Series(values, index, copy=False)
    return pd.DataFrame(values, index, columns, copy=False)

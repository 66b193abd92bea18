"""From a user's table to the cells and assets that a fit may use, and from there to a model."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from tailfactors.errors import DataError, listing
from tailfactors.factors.model import FactorModel, read_only
from tailfactors.factors.regression import Exposures
from tailfactors.factors.settings import Settings
from tailfactors.factors.universe import (
    copies,
    describe_left_out,
    reasons_left_out,
    thin_periods,
)
from tailfactors.factors.usable import ignored_cells
from tailfactors.stats.arrays import Floats, Mask
from tailfactors.stats.gaps import Gappy

FEWEST_PERIODS = 10


@dataclass(frozen=True)
class Sample:
    returns: pd.DataFrame
    settings: Settings
    ignored: Mask | None
    panel: Gappy
    left_out: pd.Series
    investable: Mask
    notices: tuple[str, ...]

    @classmethod
    def of(cls, returns: pd.DataFrame, settings: Settings) -> Self:
        _require_periods(len(returns))
        ignored, notices = ignored_cells(returns, settings)
        panel = Gappy.from_nan(returns.to_numpy(), ignored)
        assets = returns.columns
        reasons = dict(sorted(reasons_left_out(panel, assets, settings).items()))
        labels = assets.take(np.fromiter(reasons, int))
        left_out = pd.Series(np.array(list(reasons.values()), object), labels, object, "reason")
        investable = np.ones(len(assets), bool)
        investable[list(reasons)] = False
        notices += describe_left_out(left_out) if reasons else []
        if investable.sum() < 2:
            raise DataError(
                f"factors need at least 2 usable assets, and there are {investable.sum()}: "
                f"add assets or widen the dates. {' '.join(notices)}".strip()
            )
        if settings.scaling == "none" and (twins := copies(panel, assets, set(reasons))):
            notices.append(f"Identical to another asset, and kept: {listing(assets[twins])}.")
        return cls(returns, settings, ignored, panel, left_out, investable, tuple(notices))

    def without_thin_periods(self, n_factors: int) -> "Sample":
        if self.panel.missing is None:
            return self
        missing = self.panel.missing[:, self.investable]
        thin, notices = thin_periods(missing, self.returns.index, n_factors)
        if not notices:
            return self
        rest = Sample.of(self.returns.loc[~thin], self.settings)
        return replace(rest, notices=(*notices, *rest.notices))

    def model(
        self,
        names: pd.Index,
        factor_returns: Floats,
        weights: Floats,
        exposures: Exposures,
        variance_explained: Floats,
        **record: Any,
    ) -> FactorModel:
        """Label the results of a fit. `record` is the fields that say how it went."""
        assets = self.returns.columns
        return FactorModel(
            returns=self.returns,
            ignored=self.ignored,
            factor_returns=read_only(factor_returns, self.returns.index, names),
            factor_weights=read_only(weights, assets, names),
            loadings=read_only(exposures.loadings, assets, names),
            means=read_only(exposures.means, assets),
            residual_variances=read_only(exposures.residual_variances, assets),
            variance_explained=read_only(variance_explained, names),
            left_out=self.left_out,
            settings=self.settings,
            data_notices=self.notices,
            **record,
        )


def _require_periods(count: int) -> None:
    if count < FEWEST_PERIODS:
        raise DataError(
            f"factors need at least {FEWEST_PERIODS} periods of returns, and there are {count}: "
            "widen the dates"
        )

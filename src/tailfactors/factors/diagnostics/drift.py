"""How a model's factors changed through its history."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tailfactors.errors import DataError, TailFactorsError, collected_notices, require_count
from tailfactors.factors.model import FactorModel, require_model
from tailfactors.factors.refit import refit
from tailfactors.parallel import Progress, Workers, parallel_map
from tailfactors.stats.moments import excess_kurtosis


@dataclass(frozen=True, eq=False)
class FactorHistory:
    """Windows, by their last period, × the model's factors; NaN where a factor was not found."""

    variance_explained: pd.DataFrame
    excess_kurtosis: pd.DataFrame
    likeness: pd.DataFrame
    """The correlation, inside the window, between the refitted factor and the model's."""
    window: int

    def changes(self) -> pd.DataFrame:
        """One row a factor: how often it was found, and whether it appeared or faded."""
        found = self.likeness.notna()
        edge = max(1, len(found) // 4)
        early, late = found.iloc[:edge].any(), found.iloc[-edge:].any()
        change = np.select(
            [early & late, late, early], ["lasting", "appeared", "faded"], "fleeting"
        )
        return pd.DataFrame({"windows_found": found.mean(), "change": change})


def factor_history(
    model: FactorModel,
    window: int | None = None,
    n_windows: int = 12,
    *,
    workers: Workers = None,
    progress: Progress | None = None,
) -> FactorHistory:
    """Refit on evenly spaced rolling windows, and look for each of the model's factors in them.

    Args:
        model: from `fit`.
        window: in periods; by default a third of the history, up to three years.
        n_windows: how many.
        workers: processes, or a Dask scheduler's address; by default every core.
        progress: called with the windows done, and their total.

    Returns:
        A `FactorHistory`, whose `changes()` says which factors appeared or faded.

    Examples:
        >>> history = tail.factor_history(model, 400, n_windows=3)
        >>> history.variance_explained.shape == (3, model.n_factors)
        True
    """
    require_model(model)
    model.require_factors("a history of the factors")
    n_periods = len(model.returns)
    if window is None:
        window = max(
            min(n_periods // 3, max(round(3 * model.periods_per_year), 60)),
            10,
            min(2 * model.n_factors, n_periods),
        )
    require_count("window", window, least=10, most=n_periods)
    require_count("n_windows", n_windows, least=2, most=1000)
    stops = np.unique(np.linspace(window, n_periods, n_windows).round().astype(int))
    rows = parallel_map(_in_window, (model, window), stops, workers=workers, progress=progress)
    if not any(len(row) for row in rows):
        raise DataError(f"no window of {window} periods could be fitted: lengthen it")
    ends = model.returns.index[stops - 1]
    tables = (
        pd.DataFrame(
            [row.get(name, pd.Series(dtype=float)).reindex(model.factors) for row in rows],
            ends,
            model.factors,
        )
        for name in ("variance_explained", "excess_kurtosis", "likeness")
    )
    return FactorHistory(next(tables), next(tables), next(tables), window)


def _in_window(shared: tuple[FactorModel, int], stop: int) -> dict[str, pd.Series]:
    model, window = shared
    rows = slice(stop - window, stop)
    returns = pd.DataFrame(
        model.observed.rows(rows).with_nan(), model.returns.index[rows], model.assets, copy=False
    )
    options: dict[str, Any] = model.fit_options() | {"screen": False}
    if model.rotation != "given":
        is_stabilised = model.rotation == "stabilised"
        options.update(
            n_factors=model.n_factors, stabilise=is_stabilised, n_starts=1, previous=model
        )
    try:
        with collected_notices():
            found = refit(model.panel.part(rows).changed(returns=returns, splits={}), **options)
    except TailFactorsError:
        return {}  # Too few assets traded then, so no factor was found.
    kurtosis = excess_kurtosis(found.factor_returns.to_numpy())
    return {
        "variance_explained": found.variance_explained,
        "excess_kurtosis": pd.Series(kurtosis, found.factors),
        "likeness": pd.Series(found.tracking.correlations, dtype=float)
        if found.tracking
        else found.factor_returns.corrwith(model.factor_returns),
    }

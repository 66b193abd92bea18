"""Carry a fitted model over to a longer or a corrected history. The factors stay as they are."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tailfactors.data.calendar import period_label, periods_per_year
from tailfactors.data.frames import Table
from tailfactors.data.intake import as_panel
from tailfactors.data.merging.continuing import continued
from tailfactors.data.panel import Cells, Panel, Splits
from tailfactors.data.prices_or_returns import prices_among_returns
from tailfactors.errors import DataError, OptionError, notify
from tailfactors.factors.estimation.universe import describe_universe, reasons_left_out
from tailfactors.factors.estimation.usable import usable_returns
from tailfactors.factors.tables import read_only
from tailfactors.stats.masked import MaskedPanel

if TYPE_CHECKING:
    from tailfactors.factors.model import FactorModel


def updated(
    model: "FactorModel", data: Table | None, skip_known: bool, keep: Cells, splits: Splits | None
) -> "FactorModel":
    history = model.history
    if data is None:
        return on_history(model, history.stating(keep, splits))
    new = _as_news(data, history)
    last = period_label(history.returns.index[-1])
    if skip_known and not history.is_dated:
        raise OptionError("skip_known needs dates to know a row by: pass only the new rows")
    overlaps = history.is_dated and new.is_dated and (new.dates <= history.dates[-1]).any()
    if overlaps and not (skip_known or isinstance(data, Panel)):
        raise DataError(
            f"the new returns start on {period_label(new.returns.index[0])}, but the model already "
            f"runs to {last}: pass only later rows, or skip_known=True"
        )
    joined, said = continued(history, new)
    result = on_history(model, joined.stating(keep, splits))
    if (waiting := joined.dates[joined.dates > result.panel.dates[-1]]).size:
        said.append(
            f"Too few assets traded after {period_label(result.returns.index[-1])}, so the returns "
            f"up to {period_label(waiting[-1])} will count toward the next trading day."
        )
    elif len(joined.dates) == len(history.dates):
        said.append(f"There are no returns after {last}, where the model already ends.")
    notify(*said, *(note for note in result.data_notices if note not in model.data_notices))
    return replace(result, update_notices=tuple(said))


def _as_news(data: Table, history: Panel) -> Panel:
    if isinstance(data, pd.Series) and isinstance(data.name, pd.Timestamp):
        data = data.to_frame().T
    new = as_panel(data, presumed=history.kind)
    # An update may be a row or two, which is too few for the test that every table gets.
    n_prices = prices_among_returns(new.returns.to_numpy(), least_rows=1).sum()
    n_quoted = (~new.missing).any(axis=0).sum()
    if new.kind != "difference" and not new.last_prices and 2 * n_prices > n_quoted:
        raise DataError(
            "most of the new values exceed 1, so they look like prices: pass returns, or "
            "read_panel(file)"
        )
    return new


def on_history(model: "FactorModel", history: Panel) -> "FactorModel":
    """The whole history is screened again, since a bad tick shows only once it reverses."""
    fitted, dates = model.origin or model, history.dates
    is_new = ~dates.isin(model.history.dates)
    is_new[dates.get_loc(model.panel.dates[-1]) + 1 :] = True
    rows = dates.isin(model.panel.dates) | (is_new & history.common_rows)
    if is_on_two_calendars(model):
        rows = history.common_rows
        settings = replace(model.settings, periods_per_year=history.periods_per_year)
        fitted = replace(fitted, settings=settings)
    panel = history.compounded(rows)
    observed, notices = usable_returns(panel, model.settings.scaling)
    n_fitted = int(rows[: dates.get_loc(fitted.panel.dates[-1]) + 1].sum())
    fitted = _restated(fitted, panel.part(slice(n_fitted)), observed.rows(slice(n_fitted)))
    later = fitted.factors_in(observed.rows(slice(n_fitted, None)))
    factor_returns = np.concatenate([fitted.factor_returns.to_numpy(), later])
    left_out = reasons_left_out(fitted.observed, panel, model.settings)
    return replace(
        fitted,
        history=history,
        panel=panel,
        observed=observed,
        factor_returns=read_only(factor_returns, panel.returns.index, model.factors),
        left_out=left_out,
        data_notices=(*notices, *describe_universe(panel, left_out, fitted.in_factors)),
        update_notices=model.update_notices,
        origin=fitted,
    )


def corrected(model: "FactorModel") -> "FactorModel":
    """With each jump in doubt as an error. It keeps the risk parameters, so nothing else moves."""
    fitted = model.origin or model
    result = on_history(model, model.history.changed(splits=model.panel.without_doubts().splits))
    if result.origin is not fitted:
        object.__setattr__(result.origin, "saved_dynamics", fitted.dynamics.parameters)
    return result


def on_shared_fit(earlier: "FactorModel", later: "FactorModel") -> "FactorModel":
    """Where the two go back to equal fits, they get the same one, whose risk is modelled once."""
    ours, theirs = earlier.origin or earlier, later.origin or later
    is_equal = (
        ours is not theirs
        and ours.saved_dynamics is theirs.saved_dynamics
        and ours.loadings.equals(theirs.loadings)
        and ours.factor_returns.equals(theirs.factor_returns)
        and np.array_equal(ours.observed.values, theirs.observed.values)
    )
    return replace(earlier, origin=theirs) if is_equal else earlier


def is_on_two_calendars(model: "FactorModel") -> bool:
    """Whether it has weekends in which most of its assets rest, as a version 1 file may."""
    dates = model.panel.dates
    return model.panel.is_dated and periods_per_year(dates) > 1.1 * model.history.periods_per_year


def _restated(fitted: "FactorModel", panel: Panel, observed: MaskedPanel) -> "FactorModel":
    """The model as fitted; or, where its periods have changed, its factors on the new values."""
    rows = fitted.panel.dates.get_indexer(panel.dates)
    is_same = np.array_equal(rows, np.arange(len(fitted.panel.dates)))
    before = fitted.observed.values if is_same else fitted.observed.values[rows]
    changed = np.flatnonzero((rows < 0) | (observed.values != before).any(axis=1))
    if is_same and not len(changed) and np.array_equal(observed.counts, fitted.observed.counts):
        return fitted
    factor_returns = fitted.factor_returns.to_numpy()[rows]
    factor_returns[changed] = fitted.factors_in(observed.rows(changed))
    return replace(
        fitted,
        history=panel,
        panel=panel,
        observed=observed,
        factor_returns=read_only(factor_returns, panel.returns.index, fitted.factors),
    )

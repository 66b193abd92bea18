"""Check new periods against a model's history."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tailfactors.data.calendar import period_label, periods_per_year
from tailfactors.data.frames import Table, as_returns
from tailfactors.errors import DataError, counted, listing, notify
from tailfactors.factors.kinds import kind_of
from tailfactors.factors.settings import Settings
from tailfactors.stats.arrays import Floats, Mask
from tailfactors.stats.gaps import Gappy

# More than this many usual steps between the history and the new rows is data left out.
_LONGEST_STEP = 3


@dataclass(frozen=True)
class Stretch:
    """Periods from outside a fit, as its model sees them."""

    profits: Gappy
    """The usable returns, as simple ones."""
    factor_returns: Floats
    ignored: Mask
    notices: list[str]


def later_rows(
    history: pd.DataFrame, new: Table, settings: Settings, skip_known: bool
) -> pd.DataFrame:
    """The new returns, on the model's assets and following on from its last period."""
    if isinstance(new, pd.Series) and isinstance(new.name, pd.Timestamp):
        new = new.to_frame().T
    rows = as_returns(new)
    kind = rows.attrs.get("kind", kind_of(rows) if settings.kind == "simple" else settings.kind)
    if kind != settings.kind:
        raise DataError(
            f'the model holds {settings.kind} returns: pass the same kind, not "{kind}"'
        )
    # A row or two is too few for the usual test of prices, which is that they never fall.
    if kind != "difference" and np.count_nonzero(rows.to_numpy() > 1) * 2 > rows.count().sum():
        raise DataError("most of the new values exceed 1, so they look like prices: pass returns")
    if isinstance(history.index, pd.DatetimeIndex):
        rows = _following(history.index, rows, skip_known)
    else:
        rows = rows.set_axis(pd.RangeIndex(len(history), len(history) + len(rows)))
    if rows.columns.equals(history.columns):
        return rows
    absent, unknown = (
        history.columns.difference(rows.columns),
        rows.columns.difference(history.columns),
    )
    if len(absent) == history.shape[1]:
        raise DataError(
            f"the new returns have none of the model's assets, such as {listing(absent, 3)}"
        )
    if len(absent):
        notify(
            f"No new returns for {counted(len(absent), 'asset')}, taken as not trading: "
            f"{listing(absent)}."
        )
    if len(unknown):
        notify(f"Not in the model, and ignored until it is refitted: {listing(unknown)}.")
    return rows.reindex(columns=history.columns)


def _following(dates: pd.DatetimeIndex, rows: pd.DataFrame, skip_known: bool) -> pd.DataFrame:
    last = period_label(dates[-1])
    if not isinstance(rows.index, pd.DatetimeIndex) or (rows.index.tz is None) != (
        dates.tz is None
    ):
        raise DataError(f"the new returns need dates like the model's, which end on {last}")
    if len(rows) >= 10 and not 0.5 < periods_per_year(rows.index) / periods_per_year(dates) < 2:
        raise DataError("the new returns come at another frequency than the model's: resample them")
    if rows.index[0] <= dates[-1] and not skip_known:
        raise DataError(
            f"the new returns start on {period_label(rows.index[0])}, but the model already runs "
            f"to {last}: pass only later rows, or skip_known=True"
        )
    rows = rows.loc[rows.index > dates[-1]]
    if rows.empty:
        notify(f"The model is already up to date: there are no returns after {last}.")
    elif rows.index[0] - dates[-1] > _LONGEST_STEP * np.diff(dates[-20:].to_numpy()).max():
        notify(
            f"The model ends on {last} and the new returns start on {period_label(rows.index[0])}; "
            "volatilities will not reflect what happened in between."
        )
    return rows.tz_convert(dates.tz) if dates.tz else rows

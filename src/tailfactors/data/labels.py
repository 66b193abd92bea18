"""The row and column labels of a user's table, as dates and assets."""

import numpy as np
import pandas as pd

from tailfactors.data.calendar import period_label
from tailfactors.errors import DataError, listing, notify

# The range of whole numbers that spells a day as 20160104, or a month as 201601.
_NUMBERED = {"%Y%m%d": (1800_01_01, 2200_12_31), "%Y%m": (1800_01, 2200_12)}
_OFFSET = r"(?<=:\d\d)(Z|[+-]\d\d:?\d\d)$"


def by_asset(frame: pd.DataFrame) -> pd.DataFrame:
    """With one label a column. Of several header rows, the one that tells the columns apart."""
    columns = frame.columns
    if not isinstance(columns, pd.MultiIndex):
        return frame
    levels = [columns.get_level_values(level) for level in range(columns.nlevels)]
    if not (telling := [level for level in levels if level.is_unique]):
        raise DataError(
            f"the columns have {columns.nlevels} levels, such as {listing(columns, 2)}, and none "
            'names the assets alone: choose one field, as in table["Close"]'
        )
    if len(columns) > 1 and any(
        level.nunique() > 1 for level in levels if level is not telling[-1]
    ):
        notify(f"Assets are named by one level of the columns: {listing(telling[-1], 3)}.")
    return frame.set_axis(telling[-1], axis=1)


def in_time_order(frame: pd.DataFrame) -> pd.DataFrame:
    """Oldest first, with a DatetimeIndex if the labels, or a first column of numbers, are dates."""
    if isinstance(frame.index, pd.RangeIndex) and frame.shape[1] > 1:
        first = frame.iloc[:, 0]
        if first.dtype.kind in "iu" and _numbered_dates(pd.Index(first)) is not None:
            frame = frame.set_index(frame.columns[0])
    if (dates := as_dates(frame.index)) is None:
        return frame
    if dates.hasnans:
        raise DataError(f"row {dates.isna().argmax()} has no date: give it one or drop it")
    if not dates.is_unique:
        repeated = period_label(dates[dates.duplicated()][0])
        raise DataError(f"the date {repeated} appears twice: keep one row for each date")
    frame = frame if dates is frame.index else frame.set_axis(dates)
    return frame if dates.is_monotonic_increasing else frame.sort_index()


def as_dates(index: pd.Index) -> pd.DatetimeIndex | None:
    """The labels as dates, however they are stored; None if they only number the rows."""
    if isinstance(index, pd.DatetimeIndex):
        return index
    if isinstance(index, pd.RangeIndex | pd.MultiIndex):
        return None
    if isinstance(index, pd.PeriodIndex):
        return index.to_timestamp(how="end").normalize()
    if index.dtype.kind in "iuf":
        return _numbered_dates(index)
    labels = pd.Index(index.to_numpy(object), object, name=index.name)
    held = pd.api.types.infer_dtype(labels)
    if held == "integer":
        return _numbered_dates(labels)
    if held == "period":
        return as_dates(pd.PeriodIndex(labels))
    if held not in ("date", "datetime", "datetime64", "string", "mixed"):
        return None
    texts = labels.astype(str)
    # Summer time gives one zone two offsets, and the local time is what is meant.
    has_two = texts.str.extract(_OFFSET, expand=False).nunique() > 1
    local = texts.str.replace(_OFFSET, "", regex=True) if has_two else labels
    # Only ISO dates are unambiguous; guessing at others could misstate the frequency.
    dates = pd.to_datetime(local, format="ISO8601", errors="coerce")
    if (is_spoilt := dates.isna() & labels.notna()).any():
        raise DataError(
            f"the row label {labels[is_spoilt][0]!r} is not a YYYY-MM-DD date: give the "
            "returns a DatetimeIndex, with one row a period and one column an asset"
        )
    # A month's figure is known at its end.
    return dates + pd.offsets.MonthEnd(0) if texts.str.fullmatch(r"\d{4}-\d\d").all() else dates


def _numbered_dates(index: pd.Index) -> pd.DatetimeIndex | None:
    numbers = index.to_numpy(float, na_value=np.nan)
    for spelling, (lowest, highest) in _NUMBERED.items():
        if ((lowest <= numbers) & (numbers <= highest) & (numbers % 1 == 0)).all():
            texts = pd.Index(numbers.astype(int).astype(str), name=index.name)
            dates = pd.to_datetime(texts, format=spelling, errors="coerce")
            if not dates.hasnans:
                return dates if spelling.endswith("d") else dates + pd.offsets.MonthEnd(0)
    return None

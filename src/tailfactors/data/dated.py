"""Tables of dates × assets, which are only ever seen as of a date.

That is the latest row dated at or before it. A row that is overdue is used, and said to be.
"""

from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from tailfactors.data.calendar import local_dates, period_label
from tailfactors.data.frames import as_frame
from tailfactors.data.labels import as_dates, in_time_order
from tailfactors.errors import DataError, listing, notify

# A row is stale after half as long again as the usual time between rows, and a long weekend.
_OVERDUE, _GRACE = 1.5, pd.Timedelta(days=4)
_LONE_ROW = pd.Timedelta(days=31)


class DatedNotice(str):
    """A stale row or a missing value. A walk-forward reports these, and hushes other notices."""

    topic: str

    @classmethod
    def on(cls, topic: str, text: str) -> Self:
        notice = cls(text)
        notice.topic = topic
        return notice


def is_dated(table: object) -> bool:
    """Whether it is a table whose rows are dates, and not assets."""
    if isinstance(table, pd.Series):
        return isinstance(table.index, pd.MultiIndex) and _are_dates(table.index.levels[0])
    if not hasattr(table, "columns"):
        return False
    index = as_frame(table, "the table").index
    return _are_dates(index.levels[0] if isinstance(index, pd.MultiIndex) else index)


def _are_dates(index: pd.Index) -> bool:
    # Tickers that are numbers can spell a month, so only these forms count.
    if index.inferred_type == "string":
        return bool(len(index)) and bool(index.str.match(r"\d{4}-\d\d($|-\d\d)").all())
    return index.inferred_type in ("datetime64", "datetime", "date", "period")


class Dated:
    """Numbers or names by date and asset. A row that is wholly blank is no row."""

    def __init__(self, table: Any, name: str) -> None:
        if not is_dated(table):
            raise DataError(f"{name} must have a row for each date and a column for each asset")
        frame = in_time_order(_wide(as_frame(table, name), name)).dropna(how="all")
        if frame.empty:
            raise DataError(f"{name} has dates but no values: fill it in")
        if frame.columns.has_duplicates:
            repeated = frame.columns[frame.columns.duplicated()]
            raise DataError(f"{name}: {listing(repeated)} appears twice; keep one column for each")
        self.name, self.frame = name, frame.set_axis(local_dates(frame.index))

    @cached_property
    def shelf_life(self) -> pd.Timedelta:
        steps = np.diff(self.frame.index.to_numpy())
        return _OVERDUE * (pd.Timedelta(np.median(steps)) if len(steps) else _LONE_ROW) + _GRACE

    def position(self, date: Any) -> int:
        """The latest row at or before the date."""
        if not isinstance(date, pd.Timestamp):
            raise DataError(f"{self.name} is matched by date: give the returns a DatetimeIndex")
        dates = self.frame.index
        if (row := int(dates.searchsorted(date, "right")) - 1) < 0:
            raise DataError(
                f"{self.name} has no row on or before {period_label(date)}: it starts on "
                f"{period_label(dates[0])}, so extend it, or start later"
            )
        return row

    def check_age(self, date: pd.Timestamp) -> None:
        if (age := date - (day := self.frame.index[self.position(date)])) > self.shelf_life:
            text = f"{self.name} is stale: its latest row, of {period_label(day)}, is {age.days:,}"
            notify(DatedNotice.on(f"stale {self.name}", f"{text} days old, and was used."))

    def as_of(self, date: Any) -> pd.Series:
        """The row's values, without its blanks."""
        row = self.frame.iloc[self.position(date)].dropna().infer_objects().rename(self.name)
        self.check_age(date)
        return row.copy()


def notify_lacking(name: str, assets: pd.Index, outcome: str) -> None:
    if len(assets):
        text = f"{name} has no value for {listing(assets)}: {outcome}."
        notify(DatedNotice.on(f"missing {name}", text))


def _wide(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """From rows of date, asset and value, if that is its form."""
    if (
        frame.index.nlevels == 1
        and frame.shape[1] == 2
        and (frame.index.has_duplicates or [each.kind for each in frame.dtypes] == ["O", "f"])
    ):
        frame = frame.set_index(frame.columns[0], append=True)
    if not isinstance(frame.index, pd.MultiIndex):
        return frame
    if frame.shape[1] != 1 or frame.index.nlevels != 2 or frame.index.has_duplicates:
        raise DataError(f"{name} must have one value for each date and asset: keep one of each")
    wide = frame.iloc[:, 0].unstack()
    return wide.set_axis(as_dates(wide.index))

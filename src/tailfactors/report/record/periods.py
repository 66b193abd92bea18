"""Returns cut by the calendar, by drawdown and by crisis."""

import calendar

import numpy as np
import pandas as pd

from tailfactors.data.calendar import local_dates, period_label
from tailfactors.report.formats import opening
from tailfactors.risk.stress.episodes import EPISODES
from tailfactors.stats.moments import drawdown

_MONTHLY = 12.5
_SPELLINGS = {"ltcm": "LTCM", "us": "US", "monday": "Monday"}


def by_year(earned: pd.DataFrame, periods_per_year: float) -> pd.DataFrame:
    """Compound returns. A first or last year that is not whole has a star."""
    years = (1 + earned).groupby(earned.index.year)
    table, counts = years.prod() - 1, years.size()
    is_part = (counts < 0.95 * periods_per_year) & counts.index.isin(counts.index[[0, -1]])
    labels = [f"{year}{'*' * part}" for year, part in is_part.items()]
    return table.set_axis(pd.Index(labels, name="year"))


def by_month(returns: pd.Series) -> pd.DataFrame:
    """Years × months."""
    dates = returns.index
    table = ((1 + returns).groupby([dates.year, dates.month]).prod() - 1).unstack()
    table = table.reindex(columns=range(1, 13)).set_axis(calendar.month_abbr[1:], axis=1)
    return table.rename(index=str).rename_axis("year")


def drawdowns(earned: pd.DataFrame) -> pd.DataFrame:
    """The first column's falls from a peak, the deepest first, and what the others earned then."""
    dates, values = earned.index, earned.to_numpy()
    depths = drawdown(values[:, 0])
    edges = np.flatnonzero(np.diff(depths > 0, prepend=False, append=False)).reshape(-1, 2)
    spells = sorted(edges.tolist(), key=lambda spell: -depths[slice(*spell)].max())
    rows = []
    for first, stop in spells:
        low = first + int(depths[first:stop].argmax())
        rows.append(
            [
                period_label(dates[first - 1]) if first else "the start",
                period_label(dates[low]),
                period_label(dates[stop]) if stop < len(depths) else "not yet",
                min(stop + 1, len(depths)) - first,
                *np.prod(1 + values[first : low + 1], axis=0) - 1,
            ]
        )
    columns = ["peak", "trough", "recovered", "periods", *earned.columns]
    return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="rank"), columns)


def crises(earned: pd.DataFrame, periods_per_year: float) -> pd.DataFrame:
    """What was earned in the periods of each named crisis that the results cover.

    Among weeks or months, a crisis that is shorter than half of one would say nothing.
    """
    if not isinstance(earned.index, pd.DatetimeIndex):
        return pd.DataFrame(columns=["from", "to"])
    dates = local_dates(earned.index).normalize()
    if periods_per_year < _MONTHLY:
        # Vendors date a month by its first day, its last, or its last trading day.
        dates = dates + pd.offsets.MonthEnd(0)
    rows = {}
    for key, ends in EPISODES.items():
        start, end = map(pd.Timestamp, ends)
        is_seen = ((end - start).days + 1) * periods_per_year >= 365 / 2
        if is_seen and dates[0] <= start and end <= dates[-1]:
            part = earned.iloc[dates.searchsorted(start) : _stop(dates, end, periods_per_year)]
            if len(part):
                words = " ".join(_SPELLINGS.get(word, word) for word in key.split("-"))
                returns = (1 + part).prod() - 1
                rows[opening(words)] = [*map(period_label, part.index[[0, -1]]), *returns]
    table = pd.DataFrame([*rows.values()], [*rows], ["from", "to", *earned.columns])
    return table.rename_axis("crisis")


def _stop(dates: pd.DatetimeIndex, end: pd.Timestamp, periods_per_year: float) -> int:
    """A week or a month is dated by its end, so the one that holds `end` is dated after it."""
    is_daily = periods_per_year > 200
    return int(dates.searchsorted(end, "right") if is_daily else dates.searchsorted(end) + 1)

"""From prices or returns, in one table or many, to one panel of returns."""

import re
from dataclasses import dataclass
from datetime import date, datetime

import numpy as np
import pandas as pd

from tailfactors.data.calendar import period_label, periods_per_year
from tailfactors.data.limits import require_shape
from tailfactors.data.options import Kind, Values
from tailfactors.data.runs import runs
from tailfactors.errors import DataError, OptionError, counted, listing

Span = tuple[pd.Timestamp | None, pd.Timestamp | None]


@dataclass(frozen=True)
class Piece:
    frame: pd.DataFrame
    place: str
    values: Values


def date_span(start: str | date | None, end: str | date | None) -> Span:
    """The first and last moments meant. A day, month or year is taken whole."""
    first, last = _bound("start", start), _bound("end", end)
    if first is not None and last is not None and first > last:
        raise OptionError(f"start ({start}) is after end ({end}): swap them")
    return first, last


def _bound(name: str, value: str | date | None) -> pd.Timestamp | None:
    if value is None:
        return None
    text = period_label(pd.Timestamp(value)) if isinstance(value, datetime) else str(value).strip()
    try:
        if not re.fullmatch(r"\d{4}(-\d\d?){0,2}([ T][\d:]+)?|\d{8}", text):
            raise ValueError(text)
        period = pd.Period(text)
        return period.start_time if name == "start" else period.end_time
    except ValueError:
        raise OptionError(
            f"{name} must be a date such as 2020-01-31, 2020-01 or 2020, not {value!r}"
        ) from None


def to_returns(
    pieces: list[Piece], kind: Kind, span: Span, notices: list[str]
) -> tuple[pd.DataFrame, pd.Series]:
    """The returns, and the prices of zero or less that were set aside, by date and asset."""
    _require_one_frequency(pieces)
    if len(pieces) > 1 and all(piece.values == "prices" for piece in pieces):
        # Files that overlap may each be adjusted to another level, so their returns are joined.
        prices, overlaps = _overlay(pieces, must_agree=False)
        pieces = pieces if overlaps else [Piece(prices, "the files", "prices")]
    converted, set_aside = [], []
    for piece in pieces:
        frame = _without_infinities(piece.frame.loc[: span[1]], notices)
        if piece.values == "prices":
            if kind != "difference":
                frame, bad = _positive(frame, span, notices)
                set_aside.append(bad)
            frame = _without_infinities(_changes(frame, kind, span, notices), notices)
        else:
            frame = _restated(frame.loc[span[0] :], piece, kind, notices)
        converted.append(Piece(frame, piece.place, "returns"))
    returns = _overlay(converted, must_agree=True)[0] if len(pieces) > 1 else converted[0].frame
    return returns, pd.concat([_cells(returns.iloc[:0], np.empty((0, 0), bool)), *set_aside])


def by_day(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop the time of day if it only says when each market closed."""
    days = frame.index.normalize()
    if days.equals(frame.index):
        return frame
    if days.is_unique:
        return frame.set_axis(days)
    groups = frame.groupby(days)
    return groups.first() if groups.count().to_numpy().max() <= 1 else frame


def _require_one_frequency(pieces: list[Piece]) -> None:
    rates = {p.place: periods_per_year(p.frame.index) for p in pieces if len(p.frame) >= 20}
    # An illiquid stock's file has few rows too, but not at a calendar's regular spacing.
    coarse = [place for place, rate in rates.items() if rate in (52, 12, 4, 1)]
    if coarse and max(rates.values()) > 3 * rates[coarse[0]]:
        fine = max(rates, key=lambda place: rates[place])
        raise DataError(
            f"{coarse[0]} has {rates[coarse[0]]:.0f} periods a year and {fine} has "
            f"{rates[fine]:.0f}: export them at one frequency"
        )


def _overlay(pieces: list[Piece], must_agree: bool) -> tuple[pd.DataFrame, bool]:
    """All the pieces on the union of their dates, and whether any cell was given twice."""
    dates = np.unique(np.concatenate([piece.frame.index.to_numpy() for piece in pieces]))
    names = dict.fromkeys(asset for piece in pieces for asset in piece.frame.columns)
    assets = {asset: position for position, asset in enumerate(names)}
    require_shape("the input", len(dates), len(assets), sum(piece.frame.size for piece in pieces))
    panel = np.full((len(dates), len(assets)), np.nan, order="F")
    overlaps = False
    for piece in pieces:
        frame = piece.frame
        rows = np.searchsorted(dates, frame.index.to_numpy())
        cells = np.ix_(rows, np.array([assets[asset] for asset in frame.columns], np.intp))
        old, new = panel[cells], frame.to_numpy()
        overlaps |= bool(np.any((old == old) & (new == new)))
        # Prices rounded to cents, from different adjustments, leave returns this far apart.
        if must_agree and (clashes := np.abs(old - new) > 1e-3).any():
            row, column = np.argwhere(clashes)[0]
            raise DataError(
                f"{piece.place} and an earlier file disagree about {frame.columns[column]} on "
                f"{period_label(frame.index[row])}: remove one, or rename the asset"
            )
        panel[cells] = np.where(old == old, old, new)
    index = pd.DatetimeIndex(dates, name="date")
    return pd.DataFrame(panel, index, pd.Index(list(assets), dtype="str"), copy=False), overlaps


def _cells(frame: pd.DataFrame, mask: np.ndarray) -> pd.Series:
    columns, rows = np.divmod(np.flatnonzero(mask.T), max(len(mask), 1))
    index = pd.MultiIndex.from_arrays([frame.index[rows], frame.columns[columns]])
    return pd.Series(frame.to_numpy()[rows, columns], index.set_names(["date", "asset"]))


def _report(
    frame: pd.DataFrame, mask: np.ndarray, noun: str, what: str, notices: list[str]
) -> None:
    if mask.any():
        columns = np.flatnonzero(mask.any(axis=0))
        first = period_label(frame.index[mask[:, columns[0]].argmax()])
        assets = [f"{frame.columns[columns[0]]} (first on {first})", *frame.columns[columns[1:]]]
        notices.append(f"set aside {counted(mask.sum(), noun)} {what}: {listing(assets)}")


def _without_infinities(frame: pd.DataFrame, notices: list[str]) -> pd.DataFrame:
    is_infinite = np.isinf(frame.to_numpy())
    _report(frame, is_infinite, "value", "of infinity", notices)
    return _blanked(frame, is_infinite)


def _positive(
    prices: pd.DataFrame, span: Span, notices: list[str]
) -> tuple[pd.DataFrame, pd.Series]:
    is_bad = prices.to_numpy() <= 0
    if not is_bad.any():
        return prices, _cells(prices.iloc[:0], is_bad[:0])
    # The price before the range sets its first return, so it counts too.
    first = max(len(prices) - len(prices.loc[span[0] :]) - 1, 0)
    _report(prices.iloc[first:], is_bad[first:], "price", "of zero or less", notices)
    return _blanked(prices, is_bad), _cells(prices.iloc[first:], is_bad[first:])


@np.errstate(all="ignore")
def _changes(prices: pd.DataFrame, kind: Kind, span: Span, notices: list[str]) -> pd.DataFrame:
    """Each price against the asset's last one, however long ago that was."""
    is_missing = np.isnan(prices.to_numpy())
    if (is_empty := is_missing.all(axis=1)).any():
        if dropped := [period_label(day) for day in prices[is_empty].loc[span[0] :].index]:
            notices.append(f"left out {counted(len(dropped), 'empty date')}: {listing(dropped, 3)}")
        prices, is_missing = prices[~is_empty], is_missing[~is_empty]
    first = max(len(prices) - len(prices.loc[span[0] :]), 1)
    levels, compare = prices.to_numpy(), np.subtract if kind == "difference" else np.divide
    changes = compare(levels[first:], levels[first - 1 : -1])
    columns, starts, stops = runs(is_missing)
    is_gap = (starts > 0) & (stops >= first) & (stops < len(levels))
    columns, starts, stops = columns[is_gap], starts[is_gap], stops[is_gap]
    changes[stops - first, columns] = compare(levels[stops, columns], levels[starts - 1, columns])
    if kind == "simple":
        changes -= 1
    elif kind == "log":
        np.log(changes, out=changes)
    if len(columns):
        notices.append(
            f"the return after a missing price spans the gap ({counted(len(columns), 'time')}): "
            f"{listing(prices.columns[np.unique(columns)], 5)}"
        )
    return pd.DataFrame(changes, prices.index[first:], prices.columns, copy=False)


def _blanked(frame: pd.DataFrame, mask: np.ndarray) -> pd.DataFrame:
    """As `frame.mask`, but each asset's values stay together in memory."""
    if not mask.any():
        return frame
    values = np.where(mask, np.nan, frame.to_numpy())
    return pd.DataFrame(values, frame.index, frame.columns, copy=False)


@np.errstate(all="ignore")
def _restated(frame: pd.DataFrame, piece: Piece, kind: Kind, notices: list[str]) -> pd.DataFrame:
    if kind == "difference":
        raise OptionError(f"{piece.place} holds returns, and price differences need prices")
    if piece.values == "log":
        return frame if kind == "log" else _without_infinities(np.expm1(frame), notices)
    frame = frame / 100 if piece.values == "percent" else frame
    if kind == "simple":
        return frame
    is_total_loss = frame.to_numpy() <= -1
    _report(frame, is_total_loss, "return", "of -100% or less, with no logarithm", notices)
    return np.log1p(_blanked(frame, is_total_loss))

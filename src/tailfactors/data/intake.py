"""Take in a Panel or a plain table, and know again a table that the reader gave out.

pandas hands a table's `attrs` on to whatever is made from it, a conversion too. So the mark there
only points to the panel that was read, and counts while the numbers are still that panel's.
"""

import math
from collections.abc import Hashable
from functools import cached_property
from typing import Any, get_args

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats, Positions
from tailfactors.data.calendar import local_dates
from tailfactors.data.frames import Table, as_returns
from tailfactors.data.options import Kind
from tailfactors.data.panel import Cells, Panel, Price
from tailfactors.data.prices_or_returns import are_in_own_units
from tailfactors.errors import DataError, OptionError, notify, require_choice

_KEY = "tailfactors"
# This many rows and columns settle whether the numbers are the same.
_SAMPLE = 40


class _Mark(str):
    """Text, so that pandas can compare it and save it with the table."""

    panel: Panel

    def __deepcopy__(self, _: object) -> "_Mark":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # Simple returns need no mark, and it would double what is sent to another process.
        return (
            (str, (str(self),))
            if self == "simple"
            else (_Mark, (str(self),), {"panel": self.panel})
        )

    @cached_property
    def prices(self) -> tuple[Floats, Positions]:
        """Each asset's last price before each row and after the last; and its row, or -1."""
        panel, values = self.panel, np.nan_to_num(self.panel.returns.to_numpy())
        lasts = np.array([panel.last_prices.get(asset, (0, np.nan))[1] for asset in panel.assets])
        with np.errstate(all="ignore"):
            steps = np.log1p(values) if panel.kind == "simple" else values
            to_come = np.vstack([steps[::-1].cumsum(axis=0)[::-1], np.zeros(len(lasts))])
            prices = lasts - to_come if panel.kind == "difference" else lasts / np.exp(to_come)
        rows = np.where(panel.missing, -1, np.arange(len(values), dtype=np.int32)[:, None])
        return prices, np.vstack([np.full(len(lasts), -1), np.maximum.accumulate(rows)])

    def prices_before(self, row: int, columns: Positions) -> dict[Hashable, Price]:
        panel = self.panel
        if row in (0, len(panel.dates)) or not panel.last_prices:
            return dict(panel.last_prices if row else panel.first_prices)
        prices, rows = (table[row, columns].tolist() for table in self.prices)
        dates = {at: panel.dates[at] for at in set(rows)}
        return {
            asset: Price(dates[at], price) if at >= 0 else panel.first_prices[asset]
            for asset, price, at in zip(panel.assets[columns].tolist(), prices, rows, strict=True)
            if math.isfinite(price)
        }


def marked(panel: Panel) -> Panel:
    """The same panel, with a table that leads back to it."""
    mark, frame = _Mark(panel.kind), panel.returns.copy(deep=False)
    mark.panel, frame.attrs = panel, {_KEY: mark}
    return panel.changed(returns=frame)


def as_panel(
    data: Table,
    *,
    kind: Kind | None = None,
    screen: bool | None = None,
    keep: Cells = (),
    presumed: Kind = "simple",
) -> Panel:
    """A Panel as it is, or one made from a table of returns.

    `kind` is the user's word on what a table holds; `presumed` holds where nothing says.
    """
    panel = data if isinstance(data, Panel) else _from_table(data, kind, presumed)
    if kind not in (None, panel.kind):
        raise OptionError(
            f'the panel holds {panel.kind} returns: drop kind="{kind}", or give it to read_panel'
        )
    if screen is not None and screen != panel.screen:
        require_choice("screen", screen, (True, False))
        panel = panel.changed(screen=screen)
    return panel.stating(keep)


def with_returns(panel: Panel) -> Panel:
    if panel.returns.empty:
        raise DataError(
            "one row of prices gives no returns: add dates, or name a saved model first"
        )
    return panel


def simple_table(data: Table, purpose: str) -> pd.DataFrame:
    """Simple returns with the stated splits taken out, for work that cuts a table up."""
    panel = with_returns(as_panel(data)).as_simple(purpose)
    frame = pd.DataFrame(panel.stated, panel.returns.index, panel.assets, copy=False)
    return marked(panel.changed(returns=frame, splits={}, first_prices={}, last_prices={})).returns


def is_from_reader(table: Any) -> bool:
    return _KEY in getattr(table, "attrs", {})


def _from_table(table: Table, kind: Kind | None, presumed: Kind) -> Panel:
    mark = getattr(table, "attrs", {}).get(_KEY)
    frame = as_returns(table, in_own_units="difference" in (kind or mark, presumed))
    if isinstance(mark, _Mark) and (panel := _recognised(frame, mark)):
        if kind in (None, panel.kind):
            return panel
    elif mark in ("log", "difference") and kind is None:
        notify(
            f"This table was read as {mark} returns, but its numbers have changed or been saved "
            'since: pass kind="log" or kind="difference" unless they are now simple returns.'
        )
    kind = kind or (_evident_kind(frame) if presumed == "simple" else presumed)
    require_choice("kind", kind, get_args(Kind))
    return Panel(frame, kind=kind, is_checked=True)


def _recognised(frame: pd.DataFrame, mark: _Mark) -> Panel | None:
    """The panel that `frame` is part of, if most of its numbers are as they were read."""
    source = mark.panel
    rows = source.dates.get_indexer(local_dates(frame.index))
    columns = source.assets.get_indexer(frame.columns)
    ours = _sample(frame.to_numpy())
    if (rows >= 0).any() and (columns >= 0).any():
        cells = np.ix_(_thinned(rows), _thinned(columns))
        theirs = source.returns.to_numpy()[cells]
        theirs[(cells[0] < 0) | (cells[1] < 0)] = np.nan
    else:
        # Under other labels, the numbers themselves must tell.
        moves = ours[np.abs(ours) > 0]
        if source.kind != "simple" and 2 * np.isin(moves, source.returns).sum() >= len(moves):
            return Panel(frame, kind=source.kind, is_checked=True)
        theirs = source.returns.to_numpy()[:0, :0]
    if theirs.shape != ours.shape:
        return None
    telling = (np.abs(ours) > 0) & (np.abs(theirs) > 0)
    ours, theirs = ours[telling], theirs[telling]
    as_read = np.isclose(ours, theirs, rtol=2e-7, atol=0)
    if source.kind == "log" and np.isclose(ours, np.expm1(theirs), 2e-7, 0).sum() > as_read.sum():
        source = source.as_simple("")
    elif as_read.sum() * 2 < len(as_read):
        return None
    known = columns[columns >= 0]
    return source.changed(
        returns=frame,
        first_prices=mark.prices_before(rows[0], known) if rows[0] >= 0 else {},
        last_prices=mark.prices_before(rows[-1] + 1, known) if rows[-1] >= 0 else {},
        notices=(),
        summary="",
    )


def _thinned(positions: np.ndarray) -> np.ndarray:
    return positions[:: -(-len(positions) // _SAMPLE)]


def _sample(values: Floats) -> Floats:
    return _thinned(_thinned(values).T).T


def _evident_kind(returns: pd.DataFrame) -> Kind:
    """Simple returns, unless they plainly cannot be."""
    if not are_in_own_units(returns.to_numpy()):
        return "simple"
    notify(
        "Many assets fall by more than 1, so the values are not simple returns, and every result "
        "is in their own units. If they are percentages, divide by 100."
    )
    return "difference"

"""What each cell of a table of returns means. Everything that counts profit or risk asks here."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import KW_ONLY, InitVar, dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tailfactors.arrays import Floats, Mask, Positions
from tailfactors.data import calendar
from tailfactors.data.calendar import local_dates, period_label
from tailfactors.data.compounding import folded
from tailfactors.data.frames import as_returns
from tailfactors.data.gaps import Runs, classify, is_trading, longest_holiday, stale_runs
from tailfactors.data.options import Kind
from tailfactors.data.quality.screen import Suspects, screen
from tailfactors.data.rates.currency_codes import major_unit
from tailfactors.data.rates.curve import Curve
from tailfactors.data.runs import STALE_RUN
from tailfactors.errors import (
    DataError,
    OptionError,
    counted,
    listing,
    require_between,
    require_choice,
)

# An asset, and a date or the label of a row.
Cell = tuple[Hashable, Any]
Cells = Iterable[Cell]
# The new shares for each old one.
Splits = Mapping[Cell, float]

_NO_PRICES = pd.Series(dtype=float)


class Price(NamedTuple):
    date: pd.Timestamp
    value: float


@dataclass(frozen=True, eq=False, repr=False)
class Panel:
    """Returns by period and asset, as the file has them, with all that is known about them.

    NaN is a period with no price, and the next return spans it. What is known is keyed by label,
    so it holds for any part of the table.
    """

    returns: pd.DataFrame
    _: KW_ONLY
    kind: Kind = "simple"
    frequency: float | None = None
    """Periods a year, where the dates are not to say."""
    quoted_as: Mapping[Hashable, str] = field(default_factory=dict)
    """What the file gave for each asset: "prices", "index levels", "yields" or "returns"."""
    adjusted: Collection[Hashable] = frozenset()
    """The assets that are known to be adjusted for splits."""
    delistings: Mapping[Hashable, pd.Timestamp] = field(default_factory=dict)
    """The date of each delisting return that the table includes."""
    first_prices: Mapping[Hashable, Price] = field(default_factory=dict)
    """What each asset's first return starts from."""
    last_prices: Mapping[Hashable, Price] = field(default_factory=dict)
    splits: Splits = field(default_factory=dict)
    """Splits that the user states, and the returns are not adjusted for."""
    keep: Collection[Cell] = frozenset()
    """Returns that the user vouches for."""
    screen: bool = True
    """Whether proven errors are corrected."""
    summary: str = ""
    notices: tuple[str, ...] = ()
    """All that the reader dropped or inferred."""
    bad_prices: pd.Series = field(default_factory=lambda: _NO_PRICES)
    """The prices of zero or less that were set aside, by date and asset."""
    base_currency: str | None = None
    """What the returns and prices were converted to, if they were."""
    currencies: Mapping[Hashable, str] = field(default_factory=dict)
    """The currency that each asset was converted from."""
    curve: Curve | None = None
    """The yields behind the assets that are bonds of constant maturity."""
    is_checked: InitVar[bool] = False

    def __post_init__(self, is_checked: bool) -> None:
        if is_checked:
            return
        require_choice("kind", self.kind, get_args(Kind))
        require_choice("screen", self.screen, (True, False))
        if self.frequency is not None:
            require_between("frequency", self.frequency, 0, np.inf, "give the periods in a year")
        frame = as_returns(self.returns, in_own_units=self.kind == "difference")
        object.__setattr__(self, "returns", frame)
        if isinstance(self.adjusted, bool):
            object.__setattr__(self, "adjusted", frozenset(frame.columns if self.adjusted else ()))
        if unknown := [asset for asset in self.adjusted if asset not in frame.columns]:
            raise OptionError(f"adjusted: there is no {listing(unknown)}; check the spelling")
        stated = self.changed(keep=frozenset(), splits={}).stating(self.keep, self.splits)
        object.__setattr__(self, "keep", stated.keep)
        object.__setattr__(self, "splits", stated.splits)

    def changed(self, **fields: Any) -> "Panel":
        return replace(self, is_checked=True, **fields)

    def stating(self, keep: Cells = (), splits: Splits | None = None) -> "Panel":
        """With more returns vouched for, and more splits stated."""
        kept = {self._cell("keep", *cell) for cell in keep}
        stated = {self._cell("splits", *cell): ratio for cell, ratio in (splits or {}).items()}
        if not (kept or stated):
            return self
        for (asset, _), ratio in stated.items():
            require_between(f"the split of {asset}", ratio, 0, np.inf, "give 4 for 4-for-1")
            if self.kind == "difference" and not self.returns.empty:
                raise OptionError("a split needs simple or log returns, not price differences")
        return self.changed(keep=frozenset({*self.keep, *kept}), splits={**self.splits, **stated})

    def _cell(self, name: str, asset: Hashable, period: Any) -> Cell:
        try:
            label = self._label(period)
            is_there = label in self.dates and asset in self.assets
        except (TypeError, ValueError):
            label, is_there = period, False
        # A model that is updated has a return for the first price too.
        if not is_there and not (
            asset in self.first_prices and self.first_prices[asset][0] == label
        ):
            raise OptionError(f"{name}: there is no return for {asset} on {period}; check both")
        return asset, label

    def _label(self, period: Any) -> Any:
        if not self.is_dated:
            return period
        moment = pd.Timestamp(str(period) if isinstance(period, int) else period).tz_localize(None)
        return moment if moment in self.dates else moment.normalize()

    def _places(self, cells: Collection[Cell]) -> tuple[Positions, Positions, Mask]:
        """The rows and columns of those cells that fall inside the panel, and which those are."""
        columns = self.assets.get_indexer([asset for asset, _ in cells])
        periods = pd.Index([period for _, period in cells])
        if self.is_dated and len(self.dates):
            # A day that was compounded into a later one is found there.
            rows = self.dates.searchsorted(periods)
            rows[(periods < self.dates[0]) | (rows == len(self.dates))] = -1
        else:
            rows = self.dates.get_indexer(periods)
        inside = (rows >= 0) & (columns >= 0)
        return rows[inside], columns[inside], inside

    # The labels and the calendar.

    @property
    def assets(self) -> pd.Index:
        return self.returns.columns

    @property
    def is_dated(self) -> bool:
        return isinstance(self.returns.index, pd.DatetimeIndex)

    @cached_property
    def dates(self) -> pd.Index:
        """The row labels as other tables' are matched to them, with no zone."""
        return local_dates(self.returns.index)

    @cached_property
    def common_rows(self) -> Mask:
        """The rows of the calendar that all the assets share."""
        return calendar.common_rows(self.dates, self.returns.to_numpy(), self.missing)

    @cached_property
    def periods_per_year(self) -> float:
        """On the calendar that all the assets share."""
        if self.frequency:
            return self.frequency
        dates, rows = self.dates, self.common_rows
        return calendar.periods_per_year(dates if rows.all() else dates[rows])

    @property
    def longest_holiday(self) -> int:
        """More periods than this with no price are a halt."""
        return longest_holiday(self.periods_per_year)

    @cached_property
    def foreign(self) -> Mapping[Hashable, str]:
        """The currency of each asset whose returns include a currency's."""
        codes = {asset: major_unit(code)[0] for asset, code in self.currencies.items()}
        return {asset: code for asset, code in codes.items() if code != self.base_currency}

    def extent(self) -> str:
        assets = counted(len(self.assets), "asset")
        if not len(index := self.returns.index):
            days = [price.date for price in self.last_prices.values()]
            # One row of yields has a curve, and no prices.
            if self.curve and not days:
                days = list(self.curve.yields.index)
            return f"{assets} on {period_label(max(days))}" if days else f"{assets} over no periods"
        return (
            f"{assets} over {counted(len(index), 'period')} from {period_label(index[0])} to "
            f"{period_label(index[-1])}, at {self.periods_per_year:,.0f} a year"
        )

    def __repr__(self) -> str:
        return f"Panel: {self.extent()}"

    # Parts, and other forms.

    def part(self, rows: slice = slice(None), assets: Mask | None = None) -> "Panel":
        """Some of the panel. It is screened on its own, and so knows nothing of later rows."""
        if assets is None:
            frame = self.returns.iloc[rows].copy(deep=False)
            frame.attrs = {}
        else:
            values = self.returns.to_numpy()[rows].T[assets].T
            frame = pd.DataFrame(values, self.returns.index[rows], self.assets[assets], copy=False)
        return self.changed(
            returns=frame, frequency=self.periods_per_year, first_prices={}, last_prices={}
        )

    def of(self, assets: Mask) -> "Panel":
        """Only these assets, with their prices."""
        kept = set(self.assets[assets].tolist())

        def known(facts: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
            return {asset: fact for asset, fact in facts.items() if asset in kept}

        return self.changed(
            returns=self.returns.loc[:, assets],
            quoted_as=known(self.quoted_as),
            first_prices=known(self.first_prices),
            last_prices=known(self.last_prices),
            currencies=known(self.currencies),
            curve=self.curve if self.curve and kept.intersection(self.curve.yields) else None,
        )

    def on_one_calendar(self) -> "Panel":
        """With weekends and stray days compounded into the next day that the assets share."""
        return self.compounded(self.common_rows)

    def compounded(self, kept: Mask) -> "Panel":
        """Only the `kept` rows, each of which takes in the returns since the one before.

        Rows after the last kept one are left for later, and a long run before the first is dropped.
        """
        if kept.all():
            return self
        (rows,), (dropped,) = np.nonzero(kept), np.nonzero(~kept)
        if not len(rows):
            raise DataError("no period has returns for enough of the assets: check the dates")
        dropped = dropped[dropped < rows[-1]]
        if rows[0] > self.longest_holiday:
            dropped = dropped[dropped > rows[0]]
        values = folded(self.returns.to_numpy(), rows, dropped, self.kind == "simple")
        frame = pd.DataFrame(values, self.returns.index[rows], self.assets, copy=False)
        return self.changed(returns=frame)

    def as_simple(self, purpose: str) -> "Panel":
        """In simple returns, for a `purpose` that counts profit as a share of capital."""
        if self.kind == "difference":
            raise DataError(f"{purpose} needs simple or log returns, as fractions: 0.01 is 1%")
        if self.kind == "simple":
            return self
        values = self.simple(self.returns.to_numpy())
        frame = pd.DataFrame(values, self.returns.index, self.assets, copy=False)
        return self.changed(returns=frame, kind="simple")

    def in_kind(self, kind: Kind) -> "Panel":
        """In the kind of return that a model holds."""
        if self.kind == kind or not len(self.dates):
            return self
        if "difference" in (self.kind, kind):
            raise DataError(
                f'the model holds {kind} returns: pass the same kind, not "{self.kind}"'
            )
        if self.kind == "log":
            return self.as_simple("")
        if (self.returns <= -1).any(axis=None):
            raise DataError("a loss of everything has no log return: fit simple returns")
        return self.changed(returns=np.log1p(self.returns), kind="log")

    # What happened.

    def simple(self, values: Floats) -> Floats:
        """Values of the panel's kind as simple returns. Differences stay as they are."""
        # The exponential overflows past 709.
        return np.expm1(np.minimum(values, 700)) if self.kind == "log" else values

    @cached_property
    def stated(self) -> Floats:
        """The returns, in the panel's kind, with the stated splits taken out."""
        values = self.returns.to_numpy()
        if self.splits:
            rows, columns, inside = self._places(self.splits.keys())
            ratios, values = np.array([*self.splits.values()], float)[inside], values.copy("K")
            old = values[rows, columns]
            values[rows, columns] = (
                old + np.log(ratios) if self.kind == "log" else (1 + old) * ratios - 1
            )
        return values

    @cached_property
    def _screened(self) -> tuple[Suspects, Suspects]:
        # Differences have no ratio by which to know a split.
        if not self.screen or self.kind == "difference":
            return screen(self.stated[:0])
        real = None
        if vouched := [*self.keep, *self.splits, *self.delistings.items()]:
            real = np.zeros(self.returns.shape, bool)
            real[self._places(vouched)[:2]] = True
        adjusted = self.assets.isin(self.adjusted) if len(self.adjusted) else None
        return screen(self.simple(self.stated), adjusted, real)

    @property
    def errors(self) -> Suspects:
        """The returns that are proven wrong, each with what a holder really earned."""
        return self._screened[0]

    @property
    def doubts(self) -> Suspects:
        """Jumps that may be errors. They count as real."""
        return self._screened[1]

    def without_doubts(self) -> "Panel":
        """As it would be if each jump in doubt were an error."""
        doubts, simple = self.doubts, self.simple(self.stated)
        ratios = (1 + doubts.corrected) / (1 + simple[doubts.rows, doubts.columns])
        cells = zip(self.assets[doubts.columns], self.dates[doubts.rows], strict=True)
        return self.changed(
            splits={**self.splits, **dict(zip(cells, ratios.tolist(), strict=True))}
        )

    @cached_property
    def outcomes(self) -> Floats:
        """What a holder earned in each period, as simple returns or differences.

        A gap earns nothing, and only a proven error is corrected. A later row may be the proof,
        so a decision must ask a `part` that ends when it is made.
        """
        earned = np.where(self.missing, 0, self.simple(self.stated))
        earned[self.errors.rows, self.errors.columns] = self.errors.corrected
        if self.kind != "difference":
            np.maximum(earned, -1, out=earned)
        earned.flags.writeable = False
        return earned

    # What could be traded.

    @cached_property
    def missing(self) -> Mask:
        return np.isnan(self.returns.to_numpy())

    @cached_property
    def _stale_runs(self) -> tuple[Runs, Mask]:
        rate = None if self.kind == "difference" else self.periods_per_year
        found, follows_a_move = stale_runs(self.returns.to_numpy(), rate)
        if not len(found.columns):
            return found, follows_a_move
        # A yield can rest at its floor for months.
        is_price = [self.quoted_as.get(asset) != "yields" for asset in self.assets[found.columns]]
        return found.where(np.array(is_price, bool)), follows_a_move[np.array(is_price, bool)]

    @property
    def stale(self) -> Runs:
        """Stretches in which the vendor repeated the last price."""
        return self._stale_runs[0]

    @cached_property
    def _ended_from(self) -> Positions:
        stops = np.full(len(self.assets), len(self.dates))
        if self.delistings:
            rows, columns, _ = self._places(self.delistings.items())
            stops[columns] = rows + 1
        return stops

    @cached_property
    def gaps(self) -> NDArray[np.int8]:
        """Periods × assets of `Gap`: why each empty or stale cell is so, with hindsight."""
        listed_from = np.full(len(self.assets), -1)
        if self.first_prices and len(late := np.flatnonzero(self.missing[:1].any(axis=0))):
            for column in late.tolist():
                if price := self.first_prices.get(self.assets[column]):
                    listed_from[column] = self.dates.searchsorted(price.date, "right")
        return classify(
            self.missing, self.stale, listed_from, self._ended_from, self.longest_holiday
        )

    def trading(self, stop: int | None = None) -> Mask:
        """The assets that could be bought after the rows before `stop`, as was known then."""
        stop = len(self.dates) if stop is None else stop
        trading = is_trading(self.missing[:stop], self.longest_holiday)
        stale, follows_a_move = self._stale_runs
        is_stale = follows_a_move & (stale.starts + STALE_RUN <= stop) & (stop <= stale.stops)
        trading[stale.columns[is_stale]] = False
        if self.delistings:
            rows, columns, _ = self._places(self.delistings.items())
            trading[columns[rows < stop]] = False
        return trading

"""What the ledger charges for a trade or a short position, by asset and as of each date."""

from dataclasses import replace
from typing import Any

import numpy as np

from tailfactors.arrays import Floats, Mask
from tailfactors.data.dated import Dated, is_dated
from tailfactors.data.frames import ByAsset
from tailfactors.data.panel import Panel
from tailfactors.errors import OptionError, collected_notices, require_between
from tailfactors.portfolio.constraints.trading import MarketImpact
from tailfactors.portfolio.costs import borrowing, filled_bps, trading
from tailfactors.portfolio.inputs.tables import is_table
from tailfactors.portfolio.solver.feasible_set import L1Distance


class Charges:
    """A row's trade is made at the close before it, and is priced as of that close."""

    def __init__(
        self,
        panel: Panel,
        cost_bps: float | ByAsset,
        borrow_bps: float | ByAsset,
        impact: MarketImpact | None,
    ) -> None:
        if not isinstance(impact, MarketImpact | None):
            raise OptionError("impact must be a MarketImpact(volumes, prices, capital)")
        self._panel, self._impact = panel, impact
        self._spread = _Rates(cost_bps, "cost_bps", panel, 10_000)
        self._borrow = _Rates(borrow_bps, "borrow_bps", panel, 100_000)
        self._impacts: dict[int, tuple[Floats, Floats]] = {}

    def trading(self, row: int, held: Floats) -> L1Distance:
        """The cost of trading away from `held`, and the most of each asset that can be."""
        if not self._impact:
            return trading(held, self._spread.at(row))
        if row not in self._impacts:
            assets, date = self._panel.assets, self._panel.dates[row - 1]
            with collected_notices():
                self._impacts[row] = self._impact.rates(date, assets, assets[:0])
        impact, most = self._impacts[row]
        return replace(trading(held, self._spread.at(row), impact), most=most)

    def borrowing(self, row: int, books: Floats) -> Floats:
        """For each of the books that are held in the periods from `row` on."""
        costs, year = np.zeros(len(books)), self._panel.periods_per_year
        if self._borrow.is_charged:
            for period in np.flatnonzero((books < 0).any(axis=1)).tolist():
                costs[period] = borrowing(self._borrow.at(row + period) / year).cost(books[period])
        return costs

    def check(self, row: int, weights: Floats) -> None:
        """Refuse tables that start too late for this book, and tell of stale or missing values."""
        self._spread.check(row, weights != 0)
        self._borrow.check(row, weights < 0)
        if self._impact:
            assets = self._panel.assets
            self._impact.rates(self._panel.dates[row - 1], assets, assets[weights != 0])

    def __str__(self) -> str:
        parts = [f"{self._spread} a trade"]
        parts += [f"{self._borrow} a year on shorts"] * self._borrow.is_charged
        if impact := self._impact:
            parts.append(f"market impact on a capital of {impact.capital:,.0f}")
        return ", and ".join(parts)


class _Rates:
    """Basis points as fractions by asset: one number, a table, or a dated table."""

    def __init__(self, bps: Any, name: str, panel: Panel, most: float) -> None:
        if not is_table(bps):
            require_between(name, bps, -1e-12, most)
        self._bps, self._name, self._panel = bps, name, panel
        self._dated = Dated(bps, name) if is_dated(bps) else None
        self._by_row: dict[int, Floats] = {}
        self.is_charged = is_table(bps) or bool(bps)

    def at(self, row: int) -> Floats:
        key = self._dated.position(self._panel.dates[row - 1]) if self._dated else 0
        if key not in self._by_row:
            with collected_notices():
                self._by_row[key] = self.check(row, np.zeros(len(self._panel.assets), bool))
        return self._by_row[key]

    def check(self, row: int, needed: Mask) -> Floats:
        assets = self._panel.assets
        if not is_table(self._bps):
            return np.full(len(assets), self._bps / 1e4)
        table = self._dated.as_of(self._panel.dates[row - 1]) if self._dated else self._bps
        return np.asarray(filled_bps(table, self._name, assets, assets[needed]), float) / 1e4

    def __str__(self) -> str:
        return "each asset's own cost" if is_table(self._bps) else f"{self._bps:g} basis points"

"""Where a run's return came from, by the loadings that were known at the time.

With the book w at the start of a period, and the latest model's loadings B and factor portfolios W,
factor k earned (Bᵀw)ₖ·(Wᵀr)ₖ. What else the assets earned is specific.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from tailfactors.backtest.accounts.ledger import Ledger, Order
from tailfactors.backtest.accounts.tape import Tape
from tailfactors.backtest.accounts.terms import Terms
from tailfactors.backtest.past import BacktestData, Past
from tailfactors.backtest.schedule import periods_in
from tailfactors.data.frames import Table, as_frame
from tailfactors.errors import OptionError, collected_notices
from tailfactors.factors.diagnostics.describe import factor_names
from tailfactors.factors.exposures import fit_exposures
from tailfactors.factors.fit import fit

_REFIT_MONTHS = 3
_OTHER_PARTS = ("specific", "cash", "costs")

# The first row that it is used for; the loadings and the factor portfolios; their names.
_Factors = tuple[int, pd.DataFrame, pd.DataFrame, pd.Series]


@dataclass(frozen=True, eq=False)
class Run:
    """What the strategies of one walk-forward share."""

    data: BacktestData
    tape: Tape
    terms: Terms
    windows: list[tuple[int, int]]
    _fits: dict[str, list[_Factors]] = field(default_factory=dict)

    @cached_property
    def tape_without_doubts(self) -> Tape:
        return self.tape.without_doubts(self.data.panel)

    def by_factor(
        self, orders: dict[int, Order], exposures: Table | None, options: dict[str, Any]
    ) -> pd.DataFrame:
        from joblib import hash as digest

        if (key := digest((exposures, options))) not in self._fits:
            with collected_notices():
                self._fits[key] = list(self._refits(exposures, options))
        fits, dates = self._fits[key], self.data.panel.returns.index
        first, parts = fits[0][0], []
        ledger = Ledger(self.tape, self.terms, first, orders)
        stops = [*(start for start, *_ in fits[1:]), len(dates)]
        for (start, loadings, portfolios, _), stop in zip(fits, stops, strict=True):
            books = ledger.books_to(stop)
            earned = (books @ loadings.to_numpy()) * (self.tape.earned[start:stop] @ portfolios)
            parts.append(earned.set_axis(dates[start:stop]))
        table = pd.concat(parts).fillna(0.0)
        if taken := [name for name in _OTHER_PARTS if name in table]:
            raise OptionError(f"a factor cannot be called {taken[0]}: rename it")
        table.attrs["names"] = {code: name for *_, names in fits for code, name in names.items()}
        return table.assign(
            specific=ledger.profits[first:] - table.sum(axis=1),
            cash=ledger.interest[first:],
            costs=0 - ledger.costs[first:],
        )

    def _refits(self, exposures: Table | None, options: dict[str, Any]) -> Iterator[_Factors]:
        """A model a quarter, each following on from the last, so that factors keep their names."""
        panel, model, due = self.data.panel, None, 0
        for first, stop in self.windows:
            if stop < due:
                continue
            known = Past(self.data, first, stop).panel()
            if exposures is None:
                model = fit(known, previous=model if model and model.n_factors else None, **options)
            else:
                stated = as_frame(exposures, "exposures")
                model = fit_exposures(known, stated[stated.index.isin(known.assets)], **options)
            loadings, portfolios = (
                each.reindex(panel.assets).fillna(0.0)
                for each in (model.loadings, model.factor_weights)
            )
            yield stop + self.terms.lag, loadings, portfolios, factor_names(model)
            due = stop + periods_in(_REFIT_MONTHS, panel.periods_per_year)

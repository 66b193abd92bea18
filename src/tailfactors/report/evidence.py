"""Today's weights, and the out-of-sample tests that there is enough history for."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from tailfactors.arrays import Floats
from tailfactors.backtest.forecasts.coverage import BASEL_PERIODS
from tailfactors.backtest.forecasts.risk_backtest import backtest_risk
from tailfactors.backtest.forecasts.risk_record import RiskBacktest
from tailfactors.backtest.mandates import PARTIAL, Position
from tailfactors.backtest.past import BacktestData, Past
from tailfactors.backtest.results.benchmark import on_dates
from tailfactors.backtest.schedule import periods_in, usual_window
from tailfactors.backtest.strategies import Strategy
from tailfactors.backtest.walk_forward import walk_forward
from tailfactors.data.book import Book
from tailfactors.data.dated import is_dated
from tailfactors.data.panel import Panel
from tailfactors.data.rates.cash import RiskFree
from tailfactors.errors import (
    DataError,
    InfeasibleError,
    TailFactorsError,
    collected_notices,
    counted,
    listing,
    notify,
)
from tailfactors.factors.model import FactorModel
from tailfactors.parallel import Progress
from tailfactors.portfolio.beliefs.means import HISTORY, is_named
from tailfactors.portfolio.closed_forms.portfolios import fat_tailed, floored_factors
from tailfactors.portfolio.doubts import notify_moved_weights
from tailfactors.portfolio.inputs.optimizer_inputs import OptimizerInputs
from tailfactors.portfolio.mandates.rebalancing import rebalancing
from tailfactors.report.formats import title_of
from tailfactors.report.offers import Offers
from tailfactors.report.record.results import Record
from tailfactors.report.record.words import ON_VIEWS

_SHORTEST_WINDOW = 60
# Monthly rebalancing is thinned out once all the windows together would hold this many returns.
_CELLS_IN_WINDOWS = 60_000_000
_MOST_REBALANCES = 180


class Evidence:
    """The window is three years, or half the history; under a year is not enough to test on."""

    def __init__(
        self, model: FactorModel, fit_options: dict[str, Any], risk_free: RiskFree, wanted: bool
    ) -> None:
        self.panel, self.risk_free = model.panel.as_simple("the report"), risk_free
        self.model = model
        self.year, n_periods = model.periods_per_year, len(self.panel.dates)
        usual = max(usual_window(self.year), _SHORTEST_WINDOW)
        self.window = min(usual, n_periods // 2)
        is_possible = self.window >= max(0.95 * min(self.year, BASEL_PERIODS), _SHORTEST_WINDOW)
        self.is_tested = is_possible and wanted
        self.obstacle = (
            "The out-of-sample test was switched off."
            if not wanted
            else "There is too little history for an out-of-sample test, which takes two years "
            f"and {2 * _SHORTEST_WINDOW} periods."
        )
        """Why there is no record, if there is none."""
        if not is_possible:
            self.window = min(usual, n_periods)
        # A matrix or an earlier model knows about periods after a window's end.
        self.options: dict[str, Any] = {
            name: value
            for name, value in fit_options.items()
            if name not in ("keep", "kind", "previous", "method")
            and (name != "matrix" or isinstance(value, str))
        }

    def today(
        self, offers: Offers, volatility: float, beliefs: Any, holdings: pd.Series | None
    ) -> tuple[pd.DataFrame, FactorModel, Offers]:
        """What each strategy would order today, the model behind that, and those that answered."""
        past, first = self._latest(self.panel, offers), next(iter(offers.rules))
        # The whole history's model has said all that this fit would.
        with collected_notices():
            model = past.model(**self.options)
            if offers.signal is not None and not is_dated(offers.signal):
                # A strategy passes over assets that its window lacks, and so would miss a typo.
                _ = OptimizerInputs.of(self.model, expected_returns=offers.signal).excess_means
        weights = {}
        for name, rule in offers.rules.items():
            try:
                with collected_notices() as notices:
                    weights[name] = self._order(rule, past, holdings)
            except TailFactorsError as error:
                if name in (first, "benchmark", ON_VIEWS):
                    raise
                notify(f"{title_of(name)} is left out, since it has no weights today: {error}")
            if name in ("mandate", "benchmark"):
                notify(*(notice for notice in notices if notice not in model.notices))
        if first != "mandate":
            with rebalancing(self.panel.assets, past.date):
                _warn_of_fat_tailed(past, model, volatility, beliefs)

        def without_doubts() -> Floats:
            other = self._latest(self.panel.without_doubts(), offers)
            return self._order(offers.rules[first], other, holdings).to_numpy()

        chosen = weights[first].rename(first)
        notify_moved_weights(model.panel, model.investable, chosen, without_doubts)
        table = pd.DataFrame(weights).rename(columns=title_of).rename_axis("asset")
        return table, model, replace(offers, rules={name: offers.rules[name] for name in weights})

    def _latest(self, panel: Panel, offers: Offers) -> Past:
        data, stop = BacktestData(panel, None, self.risk_free, offers.signal), len(panel.dates)
        return Past(data, stop - self.window, stop)

    def _order(self, rule: Strategy, past: Past, holdings: pd.Series | None) -> pd.Series:
        assets, position = self.panel.assets, None
        if holdings is not None and rule.needs_holdings:
            halted = holdings.index.intersection(assets[~past.trading])
            position = Position(holdings, halted, is_first=False)
            if len(halted):
                notify(
                    f"{listing(halted)} cannot be traded, and so stays in the mandate's portfolio "
                    f"at {holdings[halted].sum():.0%} of capital, whatever its limits."
                )
        with rebalancing(assets, past.date):
            weights = rule.start()(past, position)
        # A backtest must go on, and so goes part of the way. Advice must keep to the mandate.
        if getattr(weights, "attrs", {}).get(PARTIAL):
            raise InfeasibleError(
                "no portfolio within the mandate can be reached from your holdings within its "
                "turnover limit: raise that limit, or leave out the holdings"
            )
        return pd.Series(weights).reindex(assets, fill_value=0.0)

    def record(
        self, offers: Offers, cost_bps: float | None, progress: Progress | None
    ) -> Record | None:
        if not self.is_tested:
            return None
        if not isinstance(offers.benchmark, str | None):
            # One that does not cover the test is refused before the work, not after it.
            on_dates(offers.benchmark, self.panel.returns.index[self.window - 1 :])
        month = periods_in(1, self.year)
        n_periods, n_assets = self.panel.returns.shape
        affordable = min(max(_CELLS_IN_WINDOWS // (self.window * n_assets), 12), _MOST_REBALANCES)
        every = month * -(-(n_periods - self.window) // (month * affordable))
        try:
            with collected_notices() as notices:
                results = walk_forward(
                    self.panel,
                    offers.rules,
                    self.window,
                    every,
                    cost_bps,
                    expected_returns=offers.signal,
                    risk_free=self.risk_free,
                    progress=progress,
                )
        except DataError as error:
            self.obstacle = f"The walk-forward test could not be run: {error}."
            return None
        # The page lists what befell the other strategies, which is mostly the same again.
        others = {notice for run in [*results.values()][1:] for notice in run.notices}
        notify(*(notice for notice in notices if notice not in others))
        return Record(results, offers.benchmark)

    def forecasts(
        self, holdings: pd.Series | Book | None, record: Record | None
    ) -> Iterator[RiskBacktest]:
        """The last 250 forecasts of VaR, for the holdings or else for the strategy's own books."""
        book: Any = holdings
        if holdings is None and record:
            book = partial(_book_after, record.run.weights)
        if not self.is_tested or book is None:
            return
        recent = self.panel.part(slice(-self.window - BASEL_PERIODS, None))
        try:
            yield backtest_risk(recent, book, window=self.window, method="pca", **self.options)
        except DataError as error:
            notify(f"The risk forecasts could not be tested: {error}")


def _book_after(weights: pd.DataFrame, model: FactorModel) -> pd.Series:
    """The latest that was decided by the model's last period; a row is dated by the next one."""
    decided = weights.index.searchsorted(model.returns.index[-1], "right")
    return weights.iloc[max(decided - 1, 0)]


def _warn_of_fat_tailed(past: Past, model: FactorModel, volatility: float, beliefs: Any) -> None:
    """A strategy gives no notices, so they are asked of the portfolio that it holds."""
    signal = past.signal()
    rate = past.rate if signal is not None or is_named(beliefs, HISTORY) else 0.0
    with collected_notices() as notices:
        stated = beliefs if signal is None else signal
        fat_tailed(model, volatility, expected_returns=stated, risk_free=rate)
    # This window's factors are not those that the page names.
    floored = floored_factors(model)
    words = f"of {listing(floored)} ", f"of {counted(len(floored), 'factor')} in the latest window "
    notify(*(notice.replace(*words) for notice in notices))

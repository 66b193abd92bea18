"""Did the risk forecasts hold? Refit now and then, update every period, and count."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats, Integers, Mask
from tailfactors.backtest.accounts.tape import has_price
from tailfactors.backtest.forecasts.risk_record import RiskBacktest
from tailfactors.backtest.notices import among, both_ways, corrections
from tailfactors.backtest.past import has_returns
from tailfactors.backtest.schedule import Span, periods_in, schedule, usual_window
from tailfactors.data.book import Book
from tailfactors.data.calendar import period_label
from tailfactors.data.frames import ByAsset, Table
from tailfactors.data.intake import as_panel, with_returns
from tailfactors.data.panel import Panel
from tailfactors.errors import DataError, collected_notices, counted, listing, notify, require_count
from tailfactors.factors.estimation.usable import SCREEN_CONTEXT
from tailfactors.factors.including import FEWEST_RETURNS
from tailfactors.factors.model import FactorModel
from tailfactors.factors.refit import refit
from tailfactors.parallel import Progress, Workers, parallel_map
from tailfactors.parallel.blas import unthrottled
from tailfactors.risk.books import as_books
from tailfactors.risk.exposures import Exposures, Holdings, as_exposures, on_model
from tailfactors.risk.measures import measure
from tailfactors.risk.scenarios import LONGEST_HORIZON, Scenarios
from tailfactors.stats.tails import require_level

_SCENARIOS = 10_000
_MOST_BOOKS_NAMED = 3
_OF_PANEL = ("kind", "screen", "keep")


@dataclass(frozen=True)
class _Test:
    panel: Panel
    priced: Mask
    weights: ByAsset | Callable[[FactorModel], ByAsset]
    level: float
    horizon: int
    options: dict[str, Any]
    n_included: int
    """The last assets, which each refit adds after it has found the factors."""
    mapped: Exposures | None


class _Stretch(NamedTuple):
    """From one refit to the next."""

    rows: Integers
    books: pd.DataFrame
    """Assets × books, without the holdings that the model has never seen."""
    unseen: Mask
    """By asset: those holdings."""
    forecasts: Floats
    """(VaR, ES, volatility) × rows × books; NaN where none of a book had a price."""


def backtest_risk(
    returns: Table | FactorModel,
    weights: Holdings | Callable[[FactorModel], ByAsset],
    level: float = 0.99,
    horizon: int = 1,
    *,
    window: Span | None = None,
    every: Span | None = None,
    workers: Workers = None,
    progress: Progress | None = None,
    **fit_options: Any,
) -> RiskBacktest:
    """Forecast each book's VaR and ES from the past alone, and record what then happened.

    A holding counts from the first refit at which it has returns, and a book is judged only on
    periods in which some holding has a price.

    Args:
        returns: or a model, to test the way in which it was fitted on its own history.
        weights: a Book, weights or a table of them, bought anew for each horizon and held through
            it; or a function that builds them from each refitted model.
        level, horizon: of each forecast, as in `forecast_risk`. Horizons do not overlap.
        window, every: the past that each refit sees, and the time between refits, in periods or as
            "3Y" and "1Q". By default, the periods in three years and in a quarter.
        workers, progress: as in `walk_forward`.
        **fit_options: go to each refit.

    Returns:
        A `RiskBacktest`: the forecasts, the outcomes, the `breaches`, and the tests in `summary()`.

    Examples:
        >>> record = tail.backtest_risk(returns, {"S000": 0.6, "S001": 0.4}, window=1000)
        >>> int(record.summary()["forecasts"].iloc[0])
        100
    """
    require_level(level)
    require_count("horizon", horizon, most=LONGEST_HORIZON)
    mapped = None
    if isinstance(weights, Book | Exposures):
        if not isinstance(returns, FactorModel):
            # A Book is mapped onto a model, of which only the history is then used.
            about = {name: fit_options.pop(name) for name in _OF_PANEL if name in fit_options}
            with collected_notices():
                returns = refit(as_panel(returns, **about), **{"method": "pca"} | fit_options)
        mapped = as_exposures(returns, weights)
        returns, weights = on_model(returns, mapped or weights)
    n_included = returns.n_included if isinstance(returns, FactorModel) else 0
    panel, options = _estimator(returns, fit_options, needs_factors=callable(weights))
    if not callable(weights):
        as_books(weights, panel.assets)
    year = panel.periods_per_year
    window = usual_window(year) if window is None else window
    every = periods_in(3, year) if every is None else every
    windows = schedule(panel.returns.index, window, every, spare=horizon - 1)
    due = np.arange(windows[0][1], len(panel.dates) - horizon + 1, horizon)
    rows = np.split(due, np.searchsorted(due, [stop for _, stop in windows[1:]]))
    tasks = [(window, part) for window, part in zip(windows, rows, strict=True) if len(part)]
    test = _Test(panel, has_price(panel), weights, level, horizon, options, n_included, mapped)
    parts = parallel_map(
        _forecast_stretch, replace(test, mapped=None), tasks, workers=workers, progress=progress
    )
    stretches = [part for part in parts if isinstance(part, _Stretch)]
    failures = [part for part in parts if isinstance(part, str)]
    if not stretches:
        raise DataError(f"every refit failed, first {failures[0]}")
    record = _record(test, stretches, panel)
    notices = [*_remarks(test, stretches, failures), *_screen_notices(test, stretches, record)]
    notify(*notices)
    return replace(record, notices=tuple(notices))


def _estimator(
    source: Table | FactorModel, given: dict[str, Any], needs_factors: bool
) -> tuple[Panel, dict[str, Any]]:
    """The panel to test on, and the options for each refit."""
    about = {name: given.pop(name) for name in _OF_PANEL if name in given}
    if isinstance(source, FactorModel):
        panel, options = as_panel(source.history, **about), source.fit_options()
        options["screen"] = panel.screen
    else:
        panel, options = with_returns(as_panel(source, **about)), {"screen": about.get("screen")}
        panel = panel if panel.kind == "difference" else panel.as_simple("a backtest")
    if given.get("periods_per_year") and not panel.is_dated:
        panel = panel.changed(frequency=given["periods_per_year"])
    # Risk does not depend on the rotation, so only books built from the factors need ICA.
    if not needs_factors and "exposures" not in options:
        options["method"] = "pca"
    return panel.on_one_calendar(), options | given


def _forecast_stretch(test: _Test, task: tuple[tuple[int, int], Integers]) -> _Stretch | str:
    """The books at one refit and their forecasts until the next, or why the refit failed."""
    ((first, stop), rows), panel = task, test.panel
    # A halted asset stays in, or the loss with which it reopens would go unseen.
    seen = has_returns(panel, first, stop)
    is_added = np.arange(len(seen)) >= len(seen) - test.n_included
    seen[is_added] &= (~panel.missing[first:stop, is_added]).sum(axis=0) >= FEWEST_RETURNS
    with collected_notices():
        try:
            model = refit(panel.part(slice(first, stop), seen & ~is_added), **test.options)
            if (seen & is_added).any():
                added = panel.part(slice(first, stop), seen & is_added)
                model = model.including(added.changed(curve=None))
        except DataError as error:
            return f"for {period_label(panel.returns.index[stop])}: {error}"
        with unthrottled():
            weights = test.weights(model) if callable(test.weights) else test.weights
        books = as_books(weights, panel.assets)
    start = max(stop - SCREEN_CONTEXT, 0)
    known = panel.part(slice(start, rows[-1]), seen).changed(screen=model.settings.screen)
    # At least 50 scenarios fall beyond the VaR.
    count = max(_SCENARIOS, round(50 / (1 - test.level)))
    forecasts = np.full((3, len(rows), len(books.names)), np.nan)
    aheads = model.next_periods(known, stop - start, (rows - start).tolist())
    for place, (row, ahead) in enumerate(zip(rows.tolist(), aheads, strict=True)):
        # Variance grows with time, so a holding is at risk for as long as its outcome spans.
        held = books.weights[seen] * np.sqrt(_spans(test, row)[seen, None] / test.horizon)
        if not (is_judged := held.any(axis=0)).any():
            continue
        compounds = panel.kind != "difference"
        scenarios = Scenarios(
            model.over(test.horizon, ahead), test.horizon, test.level, count, row, compounds
        )
        measures = measure(scenarios, held[:, is_judged])
        forecasts[:, place, is_judged] = measures.var, measures.es, measures.volatility
    table = pd.DataFrame(books.weights * seen[:, None], panel.assets, books.names)
    return _Stretch(rows, table, books.weights.any(axis=1) & ~seen, forecasts)


def _spans(test: _Test, row: int) -> Integers:
    """By asset, the periods from its last price before the horizon to its last price in it.

    Only a holiday's length of an earlier gap counts, so that a long halt excuses no loss.
    """
    inside = test.priced[row : row + test.horizon][::-1]
    before = test.priced[max(row - test.panel.longest_holiday, 0) : row][::-1]
    waited = np.where(before.any(axis=0), before.argmax(axis=0), len(before))
    return np.where(inside.any(axis=0), waited + test.horizon - inside.argmax(axis=0), 0)


def _record(test: _Test, stretches: list[_Stretch], panel: Panel) -> RiskBacktest:
    """With the outcomes that `panel` gives."""
    outcomes = []
    for stretch in stretches:
        paths = panel.outcomes[stretch.rows[0] : stretch.rows[-1] + test.horizon]
        paths = paths.reshape(len(stretch.rows), test.horizon, -1)
        adds = panel.kind == "difference" or test.horizon == 1
        earned = paths.sum(axis=1) if adds else (1 + paths).prod(axis=1) - 1
        if test.mapped:
            outcomes.append(test.mapped.total_profits(earned * ~stretch.unseen)[:, None])
        else:
            outcomes.append(earned @ stretch.books.to_numpy())
    var, es, volatility = np.concatenate([stretch.forecasts for stretch in stretches], axis=1)
    if not (kept := ~np.isnan(var).all(axis=1)).any():
        raise DataError(
            "no holding has returns both before a refit and after it, so there is nothing to "
            "judge: shorten the window, or refit more often"
        )
    dates = panel.returns.index[np.concatenate([stretch.rows for stretch in stretches])[kept]]
    realised = np.where(np.isnan(var), np.nan, np.concatenate(outcomes))
    names = stretches[0].books.columns
    tables = (
        pd.DataFrame(values[kept], dates, names) for values in (realised, var, es, volatility)
    )
    return RiskBacktest(
        next(tables),
        next(tables),
        next(tables),
        test.level,
        test.horizon,
        volatility=next(tables),
        periods_per_year=panel.periods_per_year,
    )


def _remarks(test: _Test, stretches: list[_Stretch], failures: list[str]) -> Iterator[str]:
    if failures:
        yield (
            f"{counted(len(failures), 'refit')} failed, and nothing was judged until the next; "
            f"first {failures[0]}"
        )
    if (unseen := np.any([stretch.unseen for stretch in stretches], axis=0)).any():
        yield (
            "Past forecasts were tested without these holdings while they had no returns: "
            f"{listing(test.panel.assets[unseen])}."
        )
    priced = test.priced[stretches[0].rows[0] :]
    is_held = np.any([stretch.books.any(axis=1) for stretch in stretches], axis=0)
    ends = np.where(priced.any(axis=0), priced[::-1].argmax(axis=0), len(priced))
    if (is_ended := is_held & (ends > test.panel.longest_holiday)).any():
        yield (
            "Past forecasts were tested without these holdings after their last price, so the test "
            f"says nothing of their risk today: {listing(test.panel.assets[is_ended])}."
        )
    for name in ("matrix", "exposures", "residual_covariance"):
        if not isinstance(test.options.get(name), str | None):
            yield (
                f"Every refit used the {name} that you gave. If that was estimated from these "
                "dates it knows the future, and flatters the test."
            )


def _screen_notices(test: _Test, stretches: list[_Stretch], record: RiskBacktest) -> list[str]:
    panel, whose = test.panel, "the risk backtest"
    was_held = np.zeros(panel.returns.shape, bool)
    for stretch in stretches:
        rows = slice(stretch.rows[0], stretch.rows[-1] + test.horizon)
        was_held[rows] = stretch.books.to_numpy().any(axis=1)
    notices = corrections(panel, was_held, whose)
    if len(doubts := among(panel.doubts, was_held)):
        other = _record(test, stretches, panel.without_doubts())
        pairs = zip(_verdicts(record), _verdicts(other), strict=True)
        moved = [pair for pair in pairs if pair[0] != pair[1]][:_MOST_BOOKS_NAMED]
        notices += both_ways(panel, doubts, whose, *([pair[at] for pair in moved] for at in (0, 1)))
    return notices


def _verdicts(record: RiskBacktest) -> list[str]:
    table = record.summary()
    return [
        f"{count} breach{'es' * (count != 1)} at an ES ratio of {ratio:.2f}"
        + f" for {book}" * (len(table) > 1)
        for book, count, ratio in table[["breaches", "es_ratio"]].itertuples()
    ]

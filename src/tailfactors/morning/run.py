"""The daily risk run, from a model and a book to all that a risk committee reads."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tailfactors.data.book import Book, Keyed
from tailfactors.data.frames import Table
from tailfactors.errors import OptionError, copied_notices
from tailfactors.factors.model import FactorModel, require_model
from tailfactors.morning.describing import inputs_of, named_factors, unmodelled
from tailfactors.morning.forecasting import Forecasting
from tailfactors.morning.last_run import presumed_book, since_last_run
from tailfactors.morning.limit_use import limit_use
from tailfactors.morning.limits import RiskLimit, read_limits
from tailfactors.morning.result import RiskRun
from tailfactors.morning.standing import Standing, capital_of, standing
from tailfactors.morning.stressing import Stressing
from tailfactors.morning.what_if import Hedges, with_proposals
from tailfactors.parallel import Progress, Workers
from tailfactors.parallel.blas import threads_for
from tailfactors.risk.contributions import Contributions
from tailfactors.risk.exposures import Exposures, Proxies
from tailfactors.risk.forecast import USUAL_SCENARIOS, forecast_risk
from tailfactors.risk.lines import column_named, exposure_sums, line_labels
from tailfactors.risk.stress.scenario_file import Scenario, read_scenarios

if TYPE_CHECKING:
    from tailfactors.backtest.forecasts.risk_record import RiskBacktest

# A tag with more values than this must also have several assets to each, or it only names them.
_FEW_VALUES = 12
_IN_MONEY = ["volatility", "var", "es", "var_error", "es_error"]


def risk_run(
    model: FactorModel,
    book: Book | Keyed,
    level: float = 0.99,
    horizon: int = 1,
    *,
    benchmark: Book | Keyed | None = None,
    by: Sequence[str] | None = None,
    previous: FactorModel | None = None,
    previous_book: Book | Keyed | None = None,
    stress: Sequence[Scenario] | str | Path = (),
    history: Table | None = None,
    limits: Sequence[RiskLimit] | str | Path = (),
    trade: Keyed | None = None,
    hedges: Hedges | None = None,
    proxies: Proxies | None = None,
    extra: Table | None = None,
    backtest: int | None = None,
    n_scenarios: int = USUAL_SCENARIOS,
    seed: int = 0,
    workers: Workers = None,
    progress: Progress | None = None,
) -> RiskRun:
    """A book's VaR and ES, where they come from, why they changed, its stress tests and limits.

    Args:
        model: today's, from `fit` or `update`.
        book: a Book, or weights by asset.
        level: the confidence of VaR and ES.
        horizon: how many periods ahead.
        benchmark: the same kind of thing as the book. It is scaled to the book's capital.
        by: the tags to break risk down by. By default, those that group the assets.
        previous: the model of the last run, such as this one before its update.
        previous_book: the book of the last run, valued then. By default, today's quantities or,
            for a book of weights, today's weights.
        stress: a TOML file of scenarios, or those from `read_scenarios`.
        history: a longer Panel, for the stress tests' episodes.
        limits: a TOML file, or `RiskLimit` values.
        trade: a proposal, as money to buy by asset.
        hedges: instruments, or the most money to trade in each. By default that is the book's
            gross exposure.
        proxies: a stand-in for each holding that the model lacks, as in `exposures`.
        extra: returns of holdings that the model lacks.
        backtest: test past forecasts too, each fitted to this many periods.
        n_scenarios: the paths to draw, for a horizon beyond one period.
        seed: of those draws.
        workers: for the backtest, a count of processes or a Dask scheduler's address.
        progress: called with the backtest's work done, and its total.

    Returns:
        A `RiskRun`, whose tables are in money. `breaches` names the limits that are broken.

    Examples:
        >>> limits = [tail.RiskLimit("concentration", max_share=0.5, name="Largest")]
        >>> run = tail.risk_run(model, {"S000": 0.6, "S001": 0.4}, limits=limits)
        >>> run.breaches, run.var < run.es
        (['Largest'], True)
    """
    require_model(model)
    if previous is None and previous_book is not None:
        raise OptionError("previous_book needs the model of that run too: give previous")
    if backtest is None and workers is not None:
        raise OptionError("workers serve only a backtest: give backtest, or leave them out")
    forecasting = Forecasting(level, horizon, n_scenarios, seed)
    book, against = _as_book(book), None if benchmark is None else _as_book(benchmark)
    with copied_notices() as notices:
        scenarios = read_scenarios(stress) if isinstance(stress, str | Path) else stress
        limits = read_limits(limits) if isinstance(limits, str | Path) else limits
        with threads_for():
            today = standing(model, book, against, {"proxies": proxies, "extra": extra})
            tags = _tags(today.active, by)
            stressing = Stressing(today, scenarios, history)
            run = replace(
                _forecast(today, tags, forecasting),
                stress=stressing.table(),
                stress_by_tag=stressing.by_tag(tags),
                limits=limit_use(limits, today, forecasting, stressing) if limits else None,
                unmodelled=unmodelled(model, today.own),
                factor_names=named_factors(model, book),
                inputs=inputs_of(model, today, forecasting),
            )
            if previous is not None:
                held = None if previous_book is None else _as_book(previous_book)
                change, profit = since_last_run(today, previous, held, forecasting)
                whose = presumed_book(book) if held is None else "its own book"
                inputs = run.inputs | {"last run": f"{profit.index[0]}, with {whose}"}
                run = replace(run, change=change, profit=profit, inputs=inputs)
            run = with_proposals(run, today, trade, hedges, forecasting, limits, stressing)
        if backtest is not None:
            options = {"window": backtest, "workers": workers, "progress": progress}
            run = replace(run, backtest=_backtest(today.active, level, horizon, options))
    return replace(run, notices=tuple(dict.fromkeys([*book.notices, *notices, *model.notices])))


def _as_book(given: Book | Keyed) -> Book:
    return given if isinstance(given, Book) else Book.from_weights(given)


def _tags(mapped: Exposures, asked: Sequence[str] | None) -> list[str]:
    if asked is not None:
        named = [
            column_named(mapped, name) for name in ([asked] if isinstance(asked, str) else asked)
        ]
        return [name for name in dict.fromkeys(named) if name in mapped.book.tags]
    positions = mapped.book.positions
    most = max(_FEW_VALUES, positions["asset"].nunique() // 3)
    return [
        tag
        for tag in mapped.book.tags
        if positions[tag].dtype.kind != "f" and 1 < positions[tag].nunique(dropna=False) <= most
    ]


def _forecast(today: Standing, tags: list[str], forecasting: Forecasting) -> RiskRun:
    """The part of a run that is always there."""
    model, mapped, capital = today.model, today.active, capital_of(today.own)
    assert isinstance(model, FactorModel)
    books = {"book": mapped} if today.benchmark is None else {"active": mapped, "book": today.own}
    # Notices give four figures, which read better as shares of capital than as money.
    forecasts = [
        forecast_risk(model, each, capital=capital, **vars(forecasting)) for each in books.values()
    ]
    summary = pd.concat([each.summary() for each in forecasts]).set_axis(
        pd.Index(books, name="book")
    )
    summary[summary.columns.intersection(_IN_MONEY)] *= capital
    sums = pd.DataFrame([exposure_sums(each) for each in books.values()], summary.index)
    totals = [
        *summary.iloc[0][["volatility", "var", "es"]],
        forecasts[0].fourth_moment * capital**4,
    ]
    parts = Contributions(mapped, forecasting.scenarios(model), np.array(totals))
    currencies = set(line_labels(mapped, "currency"))
    return RiskRun(
        as_of=model.returns.index[-1],
        level=forecasting.level,
        horizon=forecasting.horizon,
        periods_per_year=model.periods_per_year,
        capital=capital,
        currency=mapped.book.base_currency,
        summary=summary.join(sums),
        by_asset=parts.by("asset"),
        by_factor=parts.by_factor(),
        by_currency=parts.by("currency") if len(currencies) > 1 or mapped.currencies else None,
        by_tag={tag: parts.by(tag) for tag in tags},
    )


def _backtest(
    mapped: Exposures, level: float, horizon: int, options: dict[str, Any]
) -> "RiskBacktest":
    # Its imports would slow every run that has none.
    from tailfactors.backtest.forecasts.risk_backtest import backtest_risk

    assert isinstance(mapped.model, FactorModel)
    return backtest_risk(mapped.model, mapped.amounts / mapped.capital, level, horizon, **options)

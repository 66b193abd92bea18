"""`tailfactors backtest`."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from tailfactors.backtest.results.comparison import RISK_MEASURES
from tailfactors.backtest.strategies import STRATEGIES, StrategyLike, strategies
from tailfactors.backtest.targeted import TARGETED, TargetedRule
from tailfactors.backtest.walk_forward import walk_forward
from tailfactors.cli.console import progress_bar
from tailfactors.cli.flags.beliefs import read_beliefs
from tailfactors.cli.flags.cash import NO_INTEREST, RiskFree
from tailfactors.cli.flags.costs import USUAL_COSTS, Costs
from tailfactors.cli.flags.currencies import AS_QUOTED, Converting
from tailfactors.cli.flags.fitting import (
    DEFAULT_FITTING,
    Files,
    Fitting,
    Json,
    OptionalOutput,
    Workers,
)
from tailfactors.cli.flags.inputs import Reading, files_read, load_panel
from tailfactors.cli.flags.mandates import NO_LIMITS, Limits
from tailfactors.cli.results import deliver, save_page
from tailfactors.data.dated_file import read_dated
from tailfactors.data.intake import as_panel
from tailfactors.data.output import CSV, HTML, JSON, check_output
from tailfactors.data.read import read_panel
from tailfactors.data.side_tables import read_membership, read_series
from tailfactors.errors import OptionError, require_count
from tailfactors.portfolio.closed_forms.portfolios import CLOSED_FORMS
from tailfactors.report.formats import BACKTEST_COLUMNS, growth_table, mishap_columns
from tailfactors.report.record.results import Record

Name = Literal[
    "fat-tailed",
    "kelly",
    "hybrid",
    "combined",
    "power-law",
    "cokurtosis",
    "min-variance",
    "equal-weight",
    "ledoit-wolf",
    "gerber",
    "targeted-equal-weight",
]
_USUAL: tuple[Name, ...] = ("fat-tailed", "kelly", "min-variance", "ledoit-wolf", "equal-weight")


def backtest(
    files: Files,
    /,
    *,
    output: OptionalOutput = None,
    json: Json = False,
    strategy: tuple[Name, ...] = (),
    window: str | None = None,
    every: str | None = None,
    expanding: bool = False,
    volatility: float | None = None,
    expected_returns: Path | None = None,
    target_weights: Path | None = None,
    against: str | None = None,
    trials: int | None = None,
    by_factor: bool = False,
    costs: Costs = USUAL_COSTS,
    risk_free: RiskFree = NO_INTEREST,
    lag: int = 0,
    membership: Path | None = None,
    delisting_returns: Path | None = None,
    workers: Workers = None,
    limits: Limits = NO_LIMITS,
    converting: Converting = AS_QUOTED,
    fitting: Fitting = DEFAULT_FITTING,
    reading: Reading | None = None,
) -> None:
    """Walk strategies forward after costs. Write a report to .html, or their returns to .csv.

    Parameters
    ----------
    strategy
        A strategy to run; may be repeated. By default ours and the baselines, or the mandate
        beside equal weight.
    window
        The past that each rebalance sees, in periods or as 3Y. Three years by default.
    every
        The time between rebalances, in periods or as 1W, 1M, 1Q or 1Y. A month by default.
    expanding
        Use all of the past, once there is a window of it.
    volatility
        The factor portfolios' annual volatility; 0.10 by default.
    expected_returns
        A file of annual expected returns by date and asset: the signal that strategies trade on.
        Or, as in `weights`, an undated file, history or prior.
    target_weights
        A file of weights by date and asset, to trade to after each date.
    against
        The benchmark: a file of one series of prices or returns, or a strategy's name.
    trials
        How many variants you have tried in all, for the deflated Sharpe ratio.
    by_factor
        Split each strategy's return by the factors that were known at the time.
    lag
        Periods between a decision and its trade.
    membership
        A file of each asset's spells in the universe.
    delisting_returns
        A file of what each asset earned after its last price.
    """
    mandate = limits.build(volatility)
    if output:
        check_output(
            output,
            [
                *files_read(files, reading),
                *converting.files,
                risk_free.file,
                membership,
                delisting_returns,
                expected_returns,
                target_weights,
                Path(against) if against else None,
                *costs.files,
                *(mandate.files if mandate else ()),
            ],
            CSV,
            JSON,
            HTML,
        )
    if fitting.kind != "simple":
        raise OptionError("a backtest fits simple returns: drop --kind")
    panel = converting.converted(load_panel(files, reading))
    cash = risk_free.read(panel)
    # What is said of the data holds for the results too, and not only for the fits.
    options: dict[str, Any] = fitting.options()
    options.pop("kind", None)
    panel = as_panel(panel, screen=options.pop("screen", None), keep=options.pop("keep"))
    if (frequency := options.pop("periods_per_year", None)) is not None:
        panel = replace(panel, frequency=frequency)
    charges = costs.read(panel)
    if costs.cost_years is not None:
        if not mandate or all(each is None for each in charges.values()):
            raise OptionError("--cost-years needs a mandate, and a cost such as --cost-bps")
        mandate = mandate.paying(**charges, years=costs.cost_years)
    usual = ("equal-weight",) if mandate else () if target_weights else _USUAL
    names = dict.fromkeys([*(strategy or usual), *(name for name in STRATEGIES if name == against)])
    if volatility is not None and (not mandate or names.keys() & TARGETED):
        options["volatility"] = volatility
    signal = read_beliefs(expected_returns)
    if mandate and mandate.uses_means and signal is not None:
        mandate = replace(mandate, expected_returns=signal)
        signal = signal if names.keys() & CLOSED_FORMS else None
    if signal is not None:
        options["expected_returns"] = signal
    rules: list[StrategyLike] = [read_dated(target_weights)] if target_weights else []
    rules += strategies([mandate, *names] if mandate else names, **options)
    is_run = against in (*names, *["mandate"] * bool(mandate), *["targets"] * bool(target_weights))
    benchmark = against if against is None or is_run else read_panel(against)
    if trials is not None:
        require_count("trials", trials, least=len(rules))
    spans = [int(span) if span and span.isdecimal() else span for span in (window, every)]
    with progress_bar("Walking forward") as progress:
        results = walk_forward(
            panel,
            rules,
            spans[0],
            spans[1],
            expanding=expanding,
            risk_free=cash,
            lag=lag,
            membership=read_membership(membership) if membership else None,
            delisting_returns=read_series(delisting_returns) if delisting_returns else 0.0,
            workers=workers,
            progress=progress,
            **charges,
        )
    record = Record(results, benchmark, trials, by_factor)
    summary, first = record.summary, next(iter(results))
    earned = pd.DataFrame({name: run.returns for name, run in results.items()})
    data: dict[str, Any] = {
        "summary": summary,
        "failures": {name: run.failures for name, run in results.items()},
        "notices": [notice for run in results.values() for notice in run.notices],
    }
    over_cash = "; mean and drawdown are over cash" * bool(record.run.cash.any())
    columns = [*BACKTEST_COLUMNS, *mishap_columns(summary), "failures"]
    shown = {f"Out of sample, after costs{over_cash}": summary[columns]}
    shown["Returns"] = growth_table(summary)
    if by_factor:
        shown["Mean return a year by source, in percent"] = record.sources
    if (differences := record.differences) is not None:
        data["differences"] = differences
        on_risk = differences.index.isin(RISK_MEASURES, "measure")
        shown[f"Each less {first}, with 95% intervals"] = differences[on_risk]
    if output and HTML.fits(output):
        from tailfactors.report.sections.backtest import backtest_page

        inputs = {
            "Expected returns": expected_returns,
            "Target weights": target_weights,
            "Universe": membership,
            "Delisting returns": delisting_returns,
            "Benchmark": Path(against) if against and not is_run else None,
        }
        facts = {term: f"From {path.name}" for term, path in inputs.items() if path}
        if names.keys() & TARGETED:
            facts["Set volatility"] = f"{100 * (volatility or TargetedRule.volatility):g}% a year"
        save_page(backtest_page(record, subtitle=panel.summary, facts=facts), output)
        output = None
    deliver(data, earned, shown, output, json)

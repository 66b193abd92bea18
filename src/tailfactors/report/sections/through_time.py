"""A record's detail: by year and month, in drawdowns and crises, and what was held."""

from collections.abc import Iterator

import pandas as pd

from tailfactors.errors import counted
from tailfactors.report.charts.kinds import HeatMap
from tailfactors.report.figures import portfolios as charts
from tailfactors.report.figures.risk import predicted_against_realised
from tailfactors.report.formats import ACTIVE_COLUMNS, period_name
from tailfactors.report.page import Block, Chart, DataTable
from tailfactors.report.record import periods
from tailfactors.report.record.results import Record


def calendar_blocks(record: Record) -> Iterator[Block]:
    earned, year = record.earned, record.run.periods_per_year
    if not isinstance(earned.index, pd.DatetimeIndex):
        return
    years = periods.by_year(earned, year)
    caption = "After costs." + " * Part of a year." * any("*" in year for year in years.index)
    yield Chart("years", charts.yearly_returns(years[[record.name, *record.rivals]]), caption)
    yield DataTable("by_year", years, caption, ".1%", folded="Every strategy, by year")
    if year > 11:
        months = periods.by_month(record.run.returns)
        yield Chart("months", HeatMap(f"{record.name}: return in each month", months, ".1%"))
        yield DataTable("by_month", months, default=".1%", folded="The months, as a table")


def fall_blocks(record: Record) -> Iterator[Block]:
    earned, year = record.earned[[record.name, *record.rivals]], record.run.periods_per_year
    falls = periods.drawdowns(earned)
    length = f"{period_name(year)}s under water"
    if len(falls):
        yield DataTable(
            "drawdowns",
            _figure_first(falls.rename(columns={"periods": length}), record.name),
            "Each return is from that peak to that trough.",
            ".1%",
            title=f"{record.name}: drawdowns, the deepest first",
        )
    if len(record.crises):
        caption = "The return after costs, over those dates."
        yield DataTable(
            "crises",
            _figure_first(record.crises, record.name),
            caption,
            ".1%",
            title="In the named crises",
        )
    else:
        yield "None of the named crises falls within these results."


def _figure_first(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """A phone shows only the first few columns."""
    return table[[name, *table.columns.drop(name)]]


def weight_blocks(record: Record, groups: pd.Series | None = None) -> Iterator[Block]:
    run, weights, by = record.run, record.run.weights, "asset"
    if groups is not None:
        weights, by = by_group(weights.T, groups).T, "group"
    title = f"{record.name}: weights at each rebalance, by {by}"
    panels = [charts.weights_through_time(weights, title)] * bool(weights.any(axis=None))
    panels.append(charts.exposure_through_time(run.exposure))
    yield Chart("weights_through_time", panels, stacked=True)
    yield Chart("predicted_risk", predicted_against_realised(run.risk, record.name))
    if len(run.resizings):
        yield DataTable(
            "resizings",
            run.resizings.rename_axis("date").to_frame(),
            "The share of the last rebalance's book that was held from each date.",
            ".0%",
            folded=f"{counted(len(run.resizings), 'resizing')} between rebalances",
        )
    if len(run.events):
        title = f"{counted(len(run.events), 'event')}: delistings, halts and unfilled orders"
        yield DataTable("events", run.events.astype(object).rename_axis("date"), folded=title)
    if len(run.failures):
        title = f"Why {counted(len(run.failures), 'rebalance')} failed"
        yield DataTable("failures", run.failures.rename_axis("date").to_frame(), folded=title)


def by_group(weights: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    """From assets to groups, down the rows."""
    labels = groups.astype(object).reindex(weights.index).fillna("No group")
    return weights.groupby(labels.astype(str).to_numpy()).sum().rename_axis("group")


def benchmark_blocks(record: Record) -> Iterator[Block]:
    if (name := record.benchmark_name) is None:
        return
    if name != record.name and (record.earned[name] > -1).all():
        relative = charts.relative_growth(record.earned[record.name], record.earned[name])
        yield Chart("against_benchmark", relative)
    yield DataTable(
        "against_benchmark",
        record.table.loc[[run for run in record.runs if run != name], ["growth", *ACTIVE_COLUMNS]],
        "Active return is the mean a year over the benchmark's. Tracking error is its volatility, "
        "and the information ratio is the one over the other.",
    )

"""The page of a risk run: a committee's questions in turn, with the detail folded."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from tailfactors.data.calendar import period_label
from tailfactors.errors import OptionError
from tailfactors.morning.limit_use import BREACH, NEAR, WITHIN
from tailfactors.morning.result import RiskRun
from tailfactors.report import run_findings as findings
from tailfactors.report.charts.kinds import Bars, Rule
from tailfactors.report.figures.risk import shares_of_shortfall
from tailfactors.report.formats import period_name
from tailfactors.report.page import Block, Chart, DataTable, Facts, Fold, Report, Section
from tailfactors.report.run_tables import (
    RunTable,
    forecast_name,
    money_format,
    run_tables,
    subject,
    units,
)

_MOST_BARS = 10
_CAPTIONS = {
    "summary": "At {forecast}, {units}. Value at risk (VaR) is the loss that is exceeded only as "
    "often as the level allows, and expected shortfall (ES) the average loss when it is.",
    "limits": "Use is the value over its bound. Risk is over one {period} unless it says "
    "otherwise, and each limit is on the book itself unless it says active.",
    "change": "{basis} Prices: the same quantities, revalued. Trades: today's book in their place. "
    "Volatility: each asset's own. Correlation: the rest. The four add up to the change.",
    "profit": "What the last run's positions earned, had they been held with no trades, beside "
    "that run's VaR at {level} over as many periods.",
    "stress_tests": "The book's own, {units}. A loss is positive. Imputed is the share of the book "
    "that had no prices then.",
    "trades": "To buy, or if negative to sell. The hedge is the one with the least ES.",
    "what_if": "{basis} The trade and the hedge are each taken alone. Neither bears any cost.",
    "unmodelled": "They are in today's figures, but took no part in finding the factors.",
    "by_currency": "{basis} By the currency that a line is held in. The FX part is the exchange "
    "rate's.",
    "by_factor": "{basis} A factor's exposure is the profit when it rises by a standard deviation. "
    "The residual is what no factor explains.",
    "var_breaches": "The dates on which {subject}, as it stands today, would have lost more than "
    "its VaR at {forecast}.",
}
_TERMS = {
    "Component": "The columns Volatility, VaR and ES. They add up to the whole; a negative one is "
    "a hedge.",
    "Marginal": "The change in risk for each unit of money bought.",
    "Incremental": "The risk that would go if the row were sold.",
    "Factor": "A pattern that many assets' returns share, named for the holdings that drive it.",
}


def risk_run_report(run: RiskRun) -> Report:
    """The page of a risk run: its verdict, its warnings, and each table with a chart.

    Args:
        run: from `risk_run`.

    Returns:
        A `Report`, whose notices name files without their folders.

    Examples:
        >>> report = tail.risk_run_report(tail.risk_run(model, {"S000": 0.6, "S001": 0.4}))
        >>> [section.title for section in report.sections]
        ['How much could it lose?', 'Where does the risk come from?']
        >>> report.save("risk.html")
    """
    if not isinstance(run, RiskRun):
        raise OptionError(f"this takes a RiskRun, not a {type(run).__name__}: pass risk_run(...)")
    tables = {table.name: table for table in run_tables(run)}
    questions = (
        ("Is the book within its limits?", "Limits", _limits, findings.limit_findings),
        ("How much could it lose?", "Risk", _risk, findings.risk_findings),
        ("Where does the risk come from?", "Sources", _sources, findings.source_findings),
        ("What changed since the last run?", "Change", _change, findings.change_findings),
        ("What would a crisis cost?", "Stress tests", _stress, findings.stress_findings),
        ("What would a trade do?", "Trades", _trades, findings.trade_findings),
    )
    sections = [
        Section(title, blocks, [*answers(run)], short=short)
        for title, short, detail, answers in questions
        if (blocks := [*detail(run, tables)])
    ]
    if run.backtest is not None:
        # Its imports would slow every run that has no backtest.
        from tailfactors.report.sections.coverage import coverage_section

        past = coverage_section(run.backtest, subject(run))
        dated = tables["var_breaches"]
        listed = _table(dated) if len(dated.values) else f"{dated.title}: none."
        sections.append(replace(past, blocks=[*past.blocks, listed], short="Past forecasts"))
    return Report(
        "Risk report",
        f"As of {period_label(run.as_of)}, at {forecast_name(run)}, {units(run)}",
        sections,
        key_figures=[*findings.key_figures(run)],
        facts=_facts(run),
    ).noting(*run.notices)


def _facts(run: RiskRun) -> dict[str, str]:
    facts = {term.capitalize(): text for term, text in run.inputs.items()}
    gross, net = run.summary[["gross", "net"]].iloc[-1] / run.capital
    facts["Book"] = facts.get("Book", "Positions") + f": {gross:.0%} gross and {net:z.0%} net"
    facts["Forecast"] = f"For {subject(run)}, at {forecast_name(run)}, with no trades or costs"
    asked = {
        "limits": run.limits,
        "stress tests": run.stress,
        "the change since a last run": run.change,
        "a test of past forecasts": run.backtest,
    }
    if unasked := [name for name, answer in asked.items() if answer is None]:
        facts["Not run"] = "; ".join(unasked).capitalize()
    return facts


def _basis(run: RiskRun) -> str:
    return f"For {subject(run)}, at {forecast_name(run)}."


def _table(table: RunTable, folded: bool = False) -> DataTable:
    run, (shown, formats) = table.run, table.for_people()
    status = table.values["status"] if table.name == "limits" else pd.Series()
    caption = _CAPTIONS.get(table.name, "{basis}" if table.is_long else "").format(
        basis=_basis(run),
        forecast=forecast_name(run),
        level=f"{100 * run.level:g}%",
        period=period_name(run.periods_per_year),
        subject=subject(run),
        units=units(run),
    )
    return DataTable(
        table.name,
        shown,
        caption,
        formats=formats,
        folded=table.title * folded,
        marks={str(row): str(each) for row, each in status.items() if each != WITHIN},
        title=table.title * (not folded),
    )


def _limits(run: RiskRun, tables: dict[str, RunTable]) -> Iterator[Block]:
    if "limits" not in tables:
        return
    limits = tables["limits"].values
    is_many = len(limits) > _MOST_BARS
    shown = limits[:_MOST_BARS]
    shades = [{BREACH: "red", NEAR: "orange"}.get(status, "blue") for status in shown["status"]]
    title = "Use of each limit" + f": the highest {len(shown)} of {len(limits):,}" * is_many
    bars = Bars(
        title,
        shown["use"].to_frame("Use"),
        rules=[Rule(1, "The limit", colour="ink")],
        colours=shades,
    )
    yield Chart("limit_use", bars)
    whole = _table(tables["limits"], folded=is_many)
    if is_many and (count := int((limits["status"] != WITHIN).sum())):
        title = "Limits that are breached or near"
        yield replace(whole, name="limits_near", table=whole.table[:count], folded="", title=title)
    yield replace(whole, folded=f"All {len(limits):,} limits" * is_many)


def _risk(run: RiskRun, tables: dict[str, RunTable]) -> Iterator[Block]:
    whole, sizes = _table(tables["summary"]), ["long", "short", "gross", "net"]
    meanings = (
        " Skewness below 0 and excess kurtosis above it mean a worse tail than the normal's."
        + " Active is the book less its benchmark." * run.is_active
    )
    risk = whole.table.drop(columns=[*sizes, "allowance"])
    yield replace(whole, table=risk, title="Forecast", caption=whole.caption + meanings)
    title = "Positions, without cash"
    yield DataTable("exposure", whole.table[sizes], formats=whole.formats, title=title)
    if "unmodelled" in tables:
        yield _table(tables["unmodelled"])


def _sources(run: RiskRun, tables: dict[str, RunTable]) -> Iterator[Block]:
    factors = run.by_factor.rename(index={**run.factor_names, "residual": "No factor (residual)"})
    groupings = [("holding", run.by_asset), ("factor", factors), *run.by_tag.items()]
    groupings += [("currency", run.by_currency)] * (run.by_currency is not None)
    bars = [shares_of_shortfall(table["es"], by, _MOST_BARS) for by, table in groupings]
    caption = f"{_basis(run)} A negative share is a hedge."
    if run.es > 0:
        for number in range(0, len(bars), 2):
            name = "risk_contributions" + f"_{number // 2 + 1}" * bool(number)
            yield Chart(name, bars[number : number + 2], caption * (number + 2 >= len(bars)))
    parts = [table for table in tables.values() if table.is_long]
    yield from (_table(table, folded=True) for table in [parts[-1], *parts[:-1]])
    yield Fold("How to read these tables", [Facts(_TERMS)])


def _change(run: RiskRun, tables: dict[str, RunTable]) -> Iterator[Block]:
    if run.change is None:
        return
    causes = run.change[["var", "es"]][1:-1].set_axis(["VaR", "ES"], axis=1)
    title = f"Change in risk by cause, {units(run, briefly=True)}"
    yield Chart("change", Bars(title, causes.rename(str.capitalize), f"+{money_format(run)}"))
    yield from (_table(tables[name]) for name in ("change", "profit"))


def _stress(run: RiskRun, tables: dict[str, RunTable]) -> Iterator[Block]:
    if run.stress is None:
        return
    losses = run.stress.filter(["loss", "active_loss"]) / run.capital
    worst = np.argsort(-losses["loss"].to_numpy(), kind="stable")[:_MOST_BARS]
    which = f"the {len(worst)} worst of {len(losses):,} tests" if len(worst) < len(losses) else ""
    shown = losses.iloc[worst].rename(columns={"loss": "Book", "active_loss": "Active"})
    usual = f"The book's ES, {forecast_name(run)}"
    es = Rule(run.summary["es"].iloc[-1] / run.capital, usual, colour="ink")
    title = f"Loss in {which or 'each test'}, as a share of capital"
    yield Chart("stress_losses", Bars(title, shown, rules=[es]))
    yield _table(tables["stress_tests"])
    yield from (_table(each, True) for name, each in tables.items() if name.startswith("stress_by"))


def _trades(run: RiskRun, tables: dict[str, RunTable]) -> Iterator[Block]:
    yield from (_table(tables[name]) for name in ("trades", "what_if") if name in tables)

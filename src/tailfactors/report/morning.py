"""The page of a risk run, for a committee: the headline and the breaches first, detail folded."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from tailfactors.data.calendar import period_label
from tailfactors.errors import OptionError, counted, listing
from tailfactors.morning.limit_use import BREACH, NEAR, WITHIN
from tailfactors.morning.result import RiskRun
from tailfactors.morning.stressing import worst_test
from tailfactors.report.formats import period_name
from tailfactors.report.page import Block, DataTable, Finding, KeyFigure, Report, Section
from tailfactors.report.run_tables import RunTable, forecast_name, money_format, run_tables, units

_ROWS_SHOWN = 10
_PARTS = (
    "Volatility, VaR and ES are components, which add up to the book's; a negative one is a hedge. "
    "Marginal is the change in risk for each unit of money bought. Incremental is what would go if "
    "the row were sold."
)
_CAPTIONS = {
    "summary": "VaR is the loss that is exceeded only as often as the level allows. Expected "
    "shortfall (ES) is the average loss when it is.",
    "change": "Prices: the same quantities, revalued. Trades: today's book in their place. "
    "Volatility: each asset's own. Correlation: the rest. The four add up to the change.",
    "profit": "What the last run's positions earned, had they been held with no trades. "
    "An active figure is for those positions less the benchmark.",
    "stress_tests": "A loss is positive. Imputed is the share of the book that had no prices then.",
    "what_if": "The trade and the hedge are each taken alone. Neither bears any cost.",
    "by_currency": "By the currency that a line is held in. The FX part is the exchange rate's.",
    "by_factor": "A factor's exposure is the profit when it rises by a standard deviation. The "
    "residual is what no factor explains.",
    "var_breaches": "Today's book, on the dates when it would have lost more than its VaR.",
}


def risk_run_report(run: RiskRun) -> Report:
    """The page of a risk run.

    Args:
        run: from `risk_run`.

    Returns:
        A `Report`, whose notices name files without their folders.

    Example:
        >>> risk_run_report(risk_run(model, book)).save("risk.html")  # doctest: +SKIP
    """
    if not isinstance(run, RiskRun):
        raise OptionError(f"this takes a RiskRun, not a {type(run).__name__}: pass risk_run(...)")
    tables = {table.name: table for table in run_tables(run)}

    def blocks(*prefixes: str) -> list[Block]:
        chosen = [tables.pop(name) for name in [*tables] if name.startswith(prefixes)]
        return [block for table in chosen for block in _blocks(table)]

    sections = [
        Section("Limits", blocks("limits"), [*_limit_findings(run)]),
        Section("Risk", blocks("summary"), [_risk_finding(run)]),
        Section("Since the last run", blocks("change", "profit"), [*_change_findings(run)]),
        Section("Stress tests", blocks("stress"), [*_stress_findings(run)]),
        Section("What if", blocks("trades", "what_if"), [*_trade_findings(run)]),
        Section("Where the risk comes from", [_PARTS, *blocks("by_asset"), *blocks("by_")]),
    ]
    if run.backtest is not None:
        # Only its chart needs matplotlib, which takes longer to load than the run does.
        from tailfactors.report.sections.risk import coverage_section

        past = coverage_section(replace(run.backtest, notices=()), _subject(run))
        sections.append(replace(past, blocks=[*past.blocks, *blocks("var_breaches")]))
    return Report(
        "Risk report",
        f"As of {period_label(run.as_of)}, at {forecast_name(run)}, {units(run)}",
        [section for section in sections if section.blocks],
        key_figures=[*_key_figures(run)],
    ).noting(*run.notices)


def _blocks(table: RunTable) -> Iterator[Block]:
    """What needs attention is open, and the rest is a click away."""
    values, whole = table.values, _table(table)
    if not len(values):
        yield f"{table.title}: none."
    elif table.name == "summary":
        shown, formats = table.for_people()
        sizes = ["long", "short", "gross", "net"]
        yield replace(whole, table=shown.drop(columns=sizes))
        yield DataTable("exposure", shown[sizes], "Positions, without cash.", formats=formats)
    elif table.name == "limits" and len(values) > _ROWS_SHOWN:
        count = max(3, int((values["status"] != WITHIN).sum()))
        yield replace(whole, name="limits_most_used", table=whole.table.iloc[:count])
        yield replace(whole, folded=f"All {len(values):,} limits")
    elif table.name == "by_asset":
        largest = table.largest(_ROWS_SHOWN)
        if largest is not table:
            yield replace(_table(largest), name="largest_assets", caption=f"{largest.title}.")
        yield replace(whole, folded=table.title * (largest is not table))
    else:
        is_detail = table.is_long or table.name.startswith("stress_by_")
        yield replace(whole, folded=table.title * is_detail)


def _table(table: RunTable) -> DataTable:
    shown, formats = table.for_people()
    status = table.values["status"] if table.name == "limits" else pd.Series()
    marks = {str(row): str(each) for row, each in status.items() if each != WITHIN}
    return DataTable(table.name, shown, _CAPTIONS.get(table.name, ""), formats=formats, marks=marks)


def _subject(run: RiskRun) -> str:
    return "the book" if len(run.summary) == 1 else "the book less its benchmark"


def _amount(run: RiskRun, amount: float) -> str:
    return f"{amount:z{money_format(run)}}" + f" {run.currency}" * bool(
        run.in_money and run.currency
    )


def _both_ways(run: RiskRun, amount: float) -> str:
    return _amount(run, amount) + f" ({amount / run.capital:z.2%} of capital)" * run.in_money


def _key_figures(run: RiskRun) -> Iterator[KeyFigure]:
    def figure(label: str, amount: float, is_alarm: bool = False) -> KeyFigure:
        share = f"{amount / run.capital:z.2%} of capital" if run.in_money else "of capital"
        return KeyFigure(label, f"{amount:z{money_format(run)}}", share, is_alarm)

    active = "Active " * (len(run.summary) > 1)
    yield figure(f"{active}VaR", run.var)
    yield figure(f"{active}ES", run.es)
    if run.stress is not None:
        yield figure("Worst stress loss", _worst_stress(run.stress)[1])
    if run.profit is not None:
        last = run.profit.iloc[0]
        yield figure("Profit since last run", last["profit"], bool(last["breach"]))
        if active:
            yield figure("Active profit", last["active_profit"], bool(last["active_breach"]))
    if run.limits is not None:
        count, near = len(run.breaches), (run.limits["status"] == NEAR).sum()
        note = f"of {len(run.limits):,}, and {near:,} near"
        yield KeyFigure("Limits breached", f"{count:,}", note, count > 0)


def _limit_findings(run: RiskRun) -> Iterator[Finding]:
    if run.limits is None:
        return
    uses = run.limits.sort_values("use", ascending=False, kind="stable")
    named = pd.Series(
        [f"{name} ({use:,.1%} used)" for name, use in uses["use"].items()], uses.index
    )
    if count := len(run.breaches):
        claim = f"{counted(count, 'limit')} {'is' if count == 1 else 'are'} breached."
        yield Finding(claim, f"{listing(named[uses['status'] == BREACH], 5)}.")
    else:
        yield Finding("No limit is breached.", f"The nearest is {named.iloc[0]}.")


def _risk_finding(run: RiskRun) -> Finding:
    period = period_name(run.periods_per_year)
    stretch = period if run.horizon == 1 else f"{run.horizon:,}-{period} stretch"
    tables = {"holding": run.by_asset, **run.by_tag}
    sources = [
        f"by {name}, {table['es'].idxmax()} ({table['es'].max() / run.es:.0%})"
        for name, table in list(tables.items())[:3]
        if run.es > 0
    ]
    evidence = f"The average such loss is {_both_ways(run, run.es)}."
    if sources:
        evidence += f" Its largest sources: {'; '.join(sources)}."
    if run.by_currency is not None and run.es > 0:
        evidence += f" Exchange rates make up {run.by_currency['fx_es'].sum() / run.es:z.0%}."
    return Finding(
        f"On one {stretch} in {1 / (1 - run.level):,g}, expect {_subject(run)} to lose over "
        f"{_both_ways(run, run.var)}.",
        evidence,
    )


def _change_findings(run: RiskRun) -> Iterator[Finding]:
    if run.change is None or run.profit is None:
        return
    var, last = run.change["var"], run.profit.iloc[0]
    causes, change = var.iloc[1:-1], var.iloc[-1] - var.iloc[0]
    parts = ", ".join(f"{name} {size:+z{money_format(run)}}" for name, size in causes.items())
    verb = "rose" if change > 0 else "fell"
    subject = "Active VaR" if "active_var" in last else "VaR"
    yield Finding(
        f"{subject} {verb} by {_amount(run, abs(change))} since {last.name}.", f"By cause: {parts}."
    )
    for prefix, name in {"": "loss", "active_": "active loss"}.items():
        if last.get(f"{prefix}breach"):
            loss, forecast = -last[f"{prefix}profit"], last[f"{prefix}var"]
            yield Finding(
                f"The {name} since then exceeded its VaR.",
                f"It was {_both_ways(run, loss)}, against {_amount(run, forecast)}.",
            )


def _worst_stress(tests: pd.DataFrame) -> tuple[object, float]:
    name = worst_test(tests["loss"], tests["kind"])
    return name, float(tests["loss"][name])


def _stress_findings(run: RiskRun) -> Iterator[Finding]:
    if run.stress is not None:
        name, loss = _worst_stress(run.stress)
        yield Finding(
            f"The worst stress test is {name}.",
            f"The book {'loses' if loss > 0 else 'gains'} {_both_ways(run, abs(loss))}.",
        )


def _trade_findings(run: RiskRun) -> Iterator[Finding]:
    if run.what_if is not None:
        for name, row in run.what_if.iloc[1:].iterrows():
            verb = "rise" if row["es_change"] > 0 else "fall"
            change = _amount(run, abs(row["es_change"]))
            yield Finding(
                f"{str(name).capitalize()}, ES would {verb} by {change}.",
                f"It would be {_both_ways(run, row['es'])}.",
            )

"""The main report: what to hold, whether that worked, and what it can lose."""

from dataclasses import replace
from typing import Any

import pandas as pd

from tailfactors.data.book import Book
from tailfactors.data.frames import ByAsset, Table, as_series
from tailfactors.data.rates.cash import RiskFree, latest_rate
from tailfactors.errors import DataError, OptionError, copied_notices, counted, require_choice
from tailfactors.factors.diagnostics.describe import (
    Groups,
    as_groups,
    describe_factors,
    labels_of,
)
from tailfactors.factors.fit import fit
from tailfactors.factors.model import FactorModel
from tailfactors.parallel import Progress, begun
from tailfactors.portfolio.beliefs.views import ExpectedReturns
from tailfactors.portfolio.mandates.mandate import Mandate
from tailfactors.report.evidence import Evidence
from tailfactors.report.formats import opening, period_name
from tailfactors.report.offers import Offers, offers
from tailfactors.report.page import OUT_OF_SAMPLE, Facts, Finding, Report, Section
from tailfactors.report.record import verdicts
from tailfactors.report.record.results import Record
from tailfactors.report.record.words import TERMS, called, mandate_in_words, run_facts, span
from tailfactors.report.sections.backtest import benchmark_fact, lead_chart, record_section
from tailfactors.report.sections.coverage import coverage_section
from tailfactors.report.sections.data import data_section
from tailfactors.report.sections.factors import factors_section
from tailfactors.report.sections.portfolios import invested, portfolio_section
from tailfactors.report.sections.risk import BookRisk, book_in_words, is_money
from tailfactors.risk.exposures import Exposures, as_exposures

_HINDSIGHT = "with hindsight"


def build_report(
    returns: Table,
    *,
    title: str = "Factors and tail risk",
    volatility: float = 0.10,
    mandate: Mandate | None = None,
    benchmark: Table | ByAsset | None = None,
    expected_returns: ExpectedReturns | None = None,
    risk_free: RiskFree = 0.0,
    holdings: Book | ByAsset | None = None,
    groups: Groups | None = None,
    references: Table | None = None,
    out_of_sample: bool = True,
    cost_bps: float | None = None,
    progress: Progress | None = None,
    **fit_options: Any,
) -> Report:
    """One page on what to hold, whether that worked out of sample, and what it can lose.

    Args:
        returns: a table, or a Panel from `read_panel`, whose remarks join the data section.
        title: the heading.
        volatility: the annual target of the factor portfolios and of targeted equal weight.
        mandate: its portfolio leads the page, in place of the fat-tailed one.
        benchmark: a series of returns; or weights, by asset or as a dated table. By default the
            one that the mandate is stated against, if any.
        expected_returns: as in `fat_tailed`, or a dated table. Your own go to the mandate if it
            has a use for them, and otherwise to a further fat-tailed portfolio. Unless they are
            dated, its record is marked as hindsight.
        risk_free: earned on cash: an annual rate, a dated series of them, or a bill's column.
        holdings: a Book, or weights. The risk is then theirs, and the page lists the trades.
        groups, references: sectors, and returns of indices or known factors, to name factors by.
        out_of_sample: walk the strategies and the risk forecasts forward, given enough history.
        cost_bps: paid in that test on every unit bought or sold; by default the mandate's, or 5.
        progress: called with the rebalances done, and their total.
        fit_options: go to `fit`.

    Returns:
        A `Report`, to `save` as one HTML file or to take `tables` and `figures` from.

    Examples:
        >>> report = tail.build_report(returns[-300:], holdings={"S000": 0.6, "S001": 0.4})
        >>> [section.title for section in report.sections][:3]
        ['What to hold', 'Did it work?', 'What it can lose']
    """
    require_choice("method", fit_options.get("method", "ica"), ["ica"])
    for name, given in (("cost_bps", cost_bps), ("benchmark", benchmark)):
        if given is not None and not out_of_sample:
            raise OptionError(f"{name} is used only out of sample: drop it, or out_of_sample=False")
    model = fit(returns, **fit_options)
    evidence = Evidence(model, fit_options, risk_free, out_of_sample)
    with copied_notices() as notices:
        is_described = model.n_factors or groups is not None or references is not None
        described = describe_factors(model, groups, references) if is_described else pd.DataFrame()
        # The bootstrap fills the time in which this process prepares the walk-forward.
        factors = begun(factors_section, model, described)
        sectors = None if groups is None else as_groups(groups)
        book, held = _holdings(model, holdings)
        offered = offers(
            model.assets, volatility, expected_returns, mandate, benchmark, evidence.options
        )
        weights, latest, offered = evidence.today(offered, volatility, expected_returns, held)
        chosen = weights.iloc[:, 0]
        whose = called(str(chosen.name), "portfolio") if book is None else "your holdings"
        names = labels_of(described) if model.n_factors else None
        risk = BookRisk(model, chosen if book is None else book, whose, factor_names=names)

        record = evidence.record(offered, cost_bps, progress)
        is_hindsight = next(iter(offered.rules)) in offered.hindsight
        how = _HINDSIGHT if is_hindsight else "out of sample"
        objection = ""
        if record:
            # No other strategy keeps to a mandate.
            objection = verdicts.objection(record, [] if mandate else [*weights])
        tested = whose if book is not None else called(str(chosen.name))
        coverage = [
            coverage_section(past, tested, is_money(book))
            for past in evidence.forecasts(getattr(book, "book", book), record)
        ]
        sections = [
            portfolio_section(model, weights, risk_free, held, sectors, objection, latest),
            _record_section(record, offered, evidence, sectors),
            risk.section(coverage),
            factors(),
            data_section(model),
            Section("Terms", [Facts(TERMS)]),
        ]
        facts = _facts(model, evidence, offered, record, volatility, mandate, book, held)
        return Report(
            title,
            f"{counted(len(model.assets), 'asset')}, {span(model.returns.index)}",
            sections,
            key_figures=[
                invested(chosen, not objection),
                *(verdicts.key_figures(record, is_hindsight) if record else ()),
                *risk.key_figures()[: 1 if record else None],
            ],
            lead=[lead_chart(record, how)] if record else [],
            facts=facts,
        ).noting(*notices, *(verdicts.unpaid_interest(record) if record else ()))


def _holdings(
    model: FactorModel, holdings: Book | ByAsset | None
) -> tuple[Exposures | pd.Series | None, pd.Series | None]:
    """The book whose risk is forecast; and its weights, unless its capital is unknown."""
    if holdings is None:
        return None, None
    if mapped := as_exposures(model, holdings):
        weights = mapped.book.weights if mapped.capital > 0 else None
        if is_money(mapped) or mapped.currencies:
            return mapped, weights
        holdings = mapped.amounts[mapped.amounts != 0]
    book = as_series(holdings, model.assets, "holdings")
    if not book.any():
        raise DataError("the holdings are all zero: give at least one position")
    return book, book


def _record_section(
    record: Record | None, offered: Offers, evidence: Evidence, groups: pd.Series | None
) -> Section:
    if record is None:
        unused = " The benchmark is therefore not used." * (offered.benchmark is not None)
        untested = Finding("Whether it works is untested.", evidence.obstacle + unused, "warn")
        return Section("Did it work?", ["No figure on this page is out of sample."], [untested])
    if not offered.hindsight:
        return record_section(record, [verdicts.did_it_work(record)], groups, OUT_OF_SAMPLE)
    (name,) = (record.titles[name] for name in offered.hindsight)
    caveat = (
        f"Your expected returns were not known in the past, so the record of {called(name)} is no "
        "test of them: it holds today's throughout."
    )
    if name != record.name:
        findings = [verdicts.did_it_work(record), Finding(caveat, "", "warn", leads=False)]
        return record_section(record, findings, groups, OUT_OF_SAMPLE)
    found, plain = verdicts.did_it_work(record, opening(_HINDSIGHT)), record.table.loc["Fat-tailed"]
    without = (
        f" Without them, out of sample, the fat-tailed strategy's was {plain['sharpe_ratio']:z.2f}."
    )
    tone = "bad" if found.tone == "bad" else "warn"
    finding = replace(found, evidence=f"{caveat} {found.evidence}{without}", tone=tone)
    return record_section(record, [finding], groups, opening(_HINDSIGHT))


def _facts(
    model: FactorModel,
    evidence: Evidence,
    offered: Offers,
    record: Record | None,
    volatility: float,
    mandate: Mandate | None,
    book: Exposures | pd.Series | None,
    held: pd.Series | None,
) -> dict[str, str]:
    facts = {} if book is None else {"Your holdings": book_in_words(book)}
    if mandate:
        start = "your holdings" if held is not None else "cash, free of turnover limits and costs"
        facts["Mandate"] = mandate_in_words(mandate)
        facts["Mandate"] += f". Today's portfolio starts from {start}" * mandate.counts_trades
    facts["Expected returns"] = offered.beliefs
    facts["Set volatility"] = f"{100 * volatility:g}% a year, for the strategies that have one"
    if record:
        return facts | run_facts(record.run) | benchmark_fact(record)
    rate = latest_rate(evidence.risk_free, evidence.panel)
    window = counted(evidence.window, period_name(model.periods_per_year))
    return facts | {
        "Window": f"Today's weights rest on the last {window}",
        "Cash": f"Earns {rate:.1%} a year" if rate else "Earns no interest",
    }

"""The page of a backtest, and the main report's section on the same."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from tailfactors.backtest.results.result import WalkForward
from tailfactors.data.calendar import period_label
from tailfactors.data.frames import Table
from tailfactors.errors import copied_notices, counted, listing
from tailfactors.report.charts.kinds import Span
from tailfactors.report.figures import portfolios as charts
from tailfactors.report.formats import COLUMNS, growth_table, mishap_columns, period_name
from tailfactors.report.page import (
    Block,
    Chart,
    DataTable,
    Facts,
    Finding,
    Fold,
    KeyFigure,
    Notes,
    Report,
    Section,
)
from tailfactors.report.record import verdicts
from tailfactors.report.record.results import Record, on_shared_periods
from tailfactors.report.record.words import (
    MEANINGS,
    TERMS,
    called,
    mandate_in_words,
    run_facts,
    span,
)
from tailfactors.report.sections import through_time

_COLUMNS = ["growth", "sharpe_ratio", "max_drawdown", "volatility", "es", "excess_kurtosis"]
# A shorter crisis would be a hairline on a chart of years.
_VISIBLE = pd.Timedelta(days=20)
_SHORT_TITLES = {
    "Years and months": "Calendar",
    "Drawdowns and crises": "Drawdowns",
    "Against the benchmark": "Benchmark",
    "Where the return came from": "By factor",
}


def backtest_report(
    results: Mapping[str, WalkForward],
    method: str = "",
    subtitle: str = "",
    *,
    benchmark: str | Table | None = None,
    trials: int | None = None,
    by_factor: bool = False,
) -> Report:
    """A page on walk-forward runs: the verdict, then years, drawdowns, crises and weights.

    Args:
        results: runs by name. The first is on trial, against the benchmark and any equal weights
            among the others, or else against the second.
        method: a sentence on how they were made, beyond the window, costs and cash rate, which
            the page states.
        subtitle: the line beneath the heading.
        benchmark, trials, by_factor: as in `summarise`.

    Returns:
        A `Report`.

    Examples:
        >>> runs = tail.walk_forward(returns, ["ledoit-wolf", "equal-weight"], every="1Q")
        >>> list(tail.backtest_report(runs).tables["by_year"])
        ['Ledoit-Wolf', 'Equal-weight']
    """
    with copied_notices() as notices:
        record = Record(on_shared_periods(results), benchmark, trials, by_factor)
    return backtest_page(record, method, subtitle).noting(*notices)


def backtest_page(
    record: Record, method: str = "", subtitle: str = "", facts: Mapping[str, str] | None = None
) -> Report:
    """`facts` are what was run, where the results do not show it."""
    with copied_notices() as notices:
        findings = [verdicts.did_it_work(record), *verdicts.tails(record)]
        findings += [*verdicts.against_benchmark(record), *verdicts.mishaps(record)]
        meanings = {name: MEANINGS[name] for name in record.runs if name in MEANINGS}
        blocks: list[Block] = [_introduction(record), *[Facts(meanings)] * bool(meanings)]
        sections = [Section("Did it work?", [*blocks, *_results(record)], findings)]
        topics = _topics(record)
    held = record.run.weights.loc[:, record.run.weights.any()].T.rename_axis("asset")
    caption = "As ordered, and dated by the first period that they were held."
    topics["What it held"].append(
        DataTable("weights", held, caption, ".2%", folded="Every weight, at every rebalance")
    )
    sections += [
        Section(title, blocks, short=_SHORT_TITLES.get(title, ""))
        for title, blocks in topics.items()
    ]
    sections.append(Section("Terms", [Facts(TERMS)]))
    ours = record.table.loc[record.name]
    predicted = ours["predicted_volatility"]
    note = "A year." + f" Predicted: {predicted:.1%}." * bool(pd.notna(predicted))
    costs = f"Times capital a year, bought plus sold. Costs took {ours['costs']:.2%} a year."
    stated = {"Strategy": f"{record.name}, on {counted(record.run.weights.shape[1], 'asset')}"}
    for name, run in record.runs.items():
        stated |= {name: mandate_in_words(run.mandate)} if run.mandate else {}
    stated |= run_facts(record.run) | benchmark_fact(record) | dict(facts or {})
    return Report(
        f"Backtest of {called(record.name)}",
        subtitle or span(record.run.returns.index),
        sections,
        key_figures=[
            *verdicts.key_figures(record),
            KeyFigure("Volatility", f"{ours['volatility']:.1%}", note),
            KeyFigure("Turnover", f"{ours['turnover']:.1f}×", costs),
        ],
        lead=[lead_chart(record)],
        facts=stated | ({"Method": method} if method else {}),
    ).noting(*record.run.notices, *verdicts.unpaid_interest(record), *notices)


def record_section(
    record: Record, findings: Sequence[Finding], groups: pd.Series | None, badge: str
) -> Section:
    """For the main report, with the detail folded and only the first of the findings on top."""
    others = [*verdicts.tails(record), *verdicts.against_benchmark(record)]
    findings = [*findings, *(replace(each, leads=False) for each in others)]
    folds = [Fold(title, blocks) for title, blocks in _topics(record, groups).items()]
    blocks = [_introduction(record), *_results(record), *folds]
    return Section("Did it work?", blocks, [*findings, *verdicts.mishaps(record)], badge)


def lead_chart(record: Record, how: str = "out of sample") -> Chart:
    shown = record.earned[[record.name, *record.rivals]]
    dated = record.crises[["from", "to"]].map(pd.Timestamp).itertuples()
    spans = [Span(start, end, name) for name, start, end in dated if end - start > _VISIBLE]
    panels = charts.growth_and_drawdown(shown, f"Growth of 1 after costs, {how}", spans)
    meanings = (
        f"{name}: {MEANINGS[name][0].lower()}{MEANINGS[name][1:]}"
        for name in shown
        if name in MEANINGS and name in record.runs
    )
    return Chart("out_of_sample_growth", panels, " ".join(meanings), stacked=True)


def benchmark_fact(record: Record) -> dict[str, str]:
    if (name := record.benchmark_name) in record.runs:
        return {"Benchmark": "Its weights, traded with costs" if name == "Benchmark" else name}
    return {} if record.benchmark is None else {"Benchmark": "A series of returns, with no costs"}


def _topics(record: Record, groups: pd.Series | None = None) -> dict[str, list[Block]]:
    topics = {
        "Years and months": through_time.calendar_blocks(record),
        "Drawdowns and crises": through_time.fall_blocks(record),
        "Against the benchmark": through_time.benchmark_blocks(record),
        "What it held": through_time.weight_blocks(record, groups),
        "Where the return came from": _by_factor(record),
    }
    return {title: blocks for title, found in topics.items() if (blocks := [*found])}


def _introduction(record: Record) -> str:
    return (
        f"Each strategy was rebuilt {counted(len(record.run.windows), 'time')} from the prices "
        "known by then, which is what out of sample means, and paid for its trades. If the file "
        "holds only assets that survived, the results are flattered all the same."
    )


def _results(record: Record) -> Iterator[Block]:
    table, run = record.table, record.run
    cash = f"The mean is over cash, which earned {run.risk_free:.1%} a year" * bool(run.cash.any())
    yield DataTable(
        "out_of_sample",
        table[[*_COLUMNS, "mean", "turnover", *mishap_columns(record.summary)]],
        f"After costs. Growth is compound. {cash or 'Cash earned no interest'}. "
        f"ES is the average loss in the worst 2.5% of {period_name(run.periods_per_year)}s. "
        "Turnover is bought plus sold a year, in multiples of capital.",
        title=f"Walk-forward results, {span(run.returns.index)}",
    )
    more: list[Block] = []
    if (leads := record.leads) is not None:
        if len(ratios := leads.xs("sharpe_ratio", level="measure").dropna()):
            caption = "Where a line crosses zero, the difference could be luck."
            yield Chart("sharpe_leads", charts.sharpe_leads(ratios, record.name), caption)
        caption = "Brackets are 95% block-bootstrap intervals. * The interval excludes zero."
        title = f"{record.name} less each other"
        more.append(DataTable("out_of_sample_differences", _in_words(leads), caption, title=title))
    runs = table.loc[[*record.runs]]
    caption = "Gross and net are averages."
    if "deflated_sharpe" in table:
        caption += (
            " The deflated Sharpe ratio is the confidence that the true one is above the best that "
            f"{counted(record.trials or len(runs), 'trial')} would show by luck."
        )
    figures = growth_table(runs).join(runs[["predicted_volatility", "gross", "net"]])
    more.append(DataTable("out_of_sample_returns", figures, caption))
    if len(record.earned.columns) > 1 + len(record.rivals):
        every = charts.growth_and_drawdown(record.earned, "Growth of 1 after costs")[0]
        more.append(Chart("every_growth", every))
    yield Fold("Every strategy in detail", more)
    notes = [note for each in [*record.runs.values()][1:] for note in each.notices]
    notes += [_delistings(name, each) for name, each in record.runs.items() if len(each.delistings)]
    if notes:
        yield Fold(f"{counted(len(notes), 'note')} on delistings, errors and jumps", [Notes(notes)])


def _by_factor(record: Record) -> Iterator[Block]:
    if record.by_factor:
        yield DataTable(
            "out_of_sample_by_factor",
            record.sources.rename(columns=record.titles),
            "Mean return a year in percent, by the loadings that were known at the time. Specific "
            "is what no factor explains. The parts add up to the mean with cash.",
            ".2f",
        )


def _delistings(name: str, run: WalkForward) -> str:
    named = [f"{asset} on {period_label(date)}" for date, asset in run.delistings.items()]
    return (
        f"{name}: {counted(len(named), 'holding')} stopped trading and became cash, at the last "
        f"price and any delisting return that was given: {listing(named)}."
    )


def _in_words(leads: pd.DataFrame) -> pd.DataFrame:
    rows: dict[str, dict[str, str]] = {}
    for (other, measure), *figures, is_clear in leads.itertuples():
        cells = (format(figure, f"z{COLUMNS[measure][1]}") for figure in figures)
        text = "{} ({} to {})".format(*cells) + " *" * is_clear
        rows.setdefault(other, {})[measure] = text if pd.notna(figures[0]) else "–"
    return pd.DataFrame.from_dict(rows, orient="index", dtype=object).rename_axis("against")

"""What a record allows one to say. A difference is claimed only if its interval excludes zero."""

from collections.abc import Iterator

import pandas as pd

from tailfactors.data.calendar import period_label
from tailfactors.errors import counted, listing
from tailfactors.report.formats import period_name
from tailfactors.report.page import Finding, KeyFigure
from tailfactors.report.record.periods import drawdowns
from tailfactors.report.record.results import Record
from tailfactors.report.record.words import called, opening


def _growth(rate: float) -> str:
    return f"{'grew' if rate >= 0 else 'lost'} {abs(rate):.1%} a year"


def _margin(record: Record) -> float:
    """Of a Sharpe or information ratio near zero, at 95%: 1.96 / √years."""
    return float(1.96 / record.years**0.5)


def _sides(record: Record, measure: str) -> tuple[list[str], list[str]]:
    """The rivals that the first run is clearly above, and those that it is clearly below."""
    assert record.leads is not None
    leads = record.leads.xs(measure, level="measure").loc[record.rivals]
    return [*leads.index[leads["low"] > 0]], [*leads.index[leads["high"] < 0]]


def _named(titles: list[str]) -> str:
    *first, last = map(called, titles)
    return f"{', '.join(first)} and {last}" if first else last


def beaten_by(record: Record) -> list[str]:
    """The rivals that clearly earned more for their risk."""
    return [] if record.leads is None else _sides(record, "sharpe_ratio")[1]


def did_it_work(record: Record, how: str = "Out of sample") -> Finding:
    subject, table = called(record.name), record.table
    if record.run.is_ruined:
        date = period_label(record.run.returns.idxmin())
        claim = f"{how} and after costs, {subject} lost all its capital."
        return Finding(claim, f"That was on {date}, so it has no Sharpe ratio.", "bad")
    ours, margin = table.loc[record.name], _margin(record)
    claim = f"{how} and after costs, {subject} {_growth(ours['growth'])}"
    luck = ", which could be luck" * (not abs(ours["sharpe_ratio"]) > margin)
    evidence = (
        f"Its return for the risk, or Sharpe ratio, was {ours['sharpe_ratio']:z.2f} ± {margin:.2f} "
        f"over {record.years:.1f} years{luck}."
    )
    tone = "bad" if ours["sharpe_ratio"] < -margin else "warn"
    theirs = table.loc[record.rivals, "sharpe_ratio"].dropna()
    if record.leads is None or theirs.empty:
        tone = "" if ours["sharpe_ratio"] > margin else tone
        return Finding(f"{claim}.", evidence, tone)
    above, below = _sides(record, "sharpe_ratio")
    higher = theirs[theirs > ours["sharpe_ratio"]]
    if below:
        standing, tone = f"clearly trailed {_named(below)}", "bad"
    elif len(above) == len(theirs):
        standing = f"clearly beat {_named(above)}"
        tone = "good" if ours["sharpe_ratio"] > margin else tone
    elif len(higher):
        standing = f"trailed {called(higher.idxmax())}, by no more than luck explains"
    else:
        standing = f"led {called(theirs.drop(above).idxmax())}, by no more than luck explains"
    ratios = "; ".join(f"{called(name)}, {ratio:z.2f}" for name, ratio in theirs.items())
    return Finding(f"{claim}. For its risk, it {standing}.", f"{evidence} {opening(ratios)}.", tone)


def tails(record: Record) -> Iterator[Finding]:
    """Less tail risk takes one measure that is clearly lower, and the other no higher."""
    if record.leads is None or record.run.is_ruined:
        return
    rival, measures = record.rivals[0], ["es", "excess_kurtosis"]
    ours, theirs = record.table.loc[record.name], record.table.loc[rival]
    leads = record.leads.xs(rival, level="strategy").loc[measures]
    gaps = ours[measures] - theirs[measures]
    if (leads["high"] < 0).any() and (gaps <= 0).all():
        claim, tone = "had clearly less tail risk than", "good"
    elif (leads["low"] > 0).any() and (gaps >= 0).all():
        claim, tone = "had clearly more tail risk than", "bad"
    elif leads["clear"].any():
        lower = (
            "smaller worst losses but fatter"
            if gaps["es"] < 0
            else "larger worst losses but thinner"
        )
        claim, tone = f"had {lower} tails than", "warn"
    else:
        claim, tone = "showed no clear difference in tail risk from", ""
    period = period_name(record.run.periods_per_year)
    yield Finding(
        f"{opening(called(record.name))} {claim} {called(rival)}.",
        f"Its average loss in the worst 2.5% of {period}s (ES) was {ours['es']:.2%} against "
        f"{theirs['es']:.2%}, at a volatility of {ours['volatility']:.1%} against "
        f"{theirs['volatility']:.1%}. Excess kurtosis, which is higher where extreme moves stand "
        f"out more, was {ours['excess_kurtosis']:z.1f} against {theirs['excess_kurtosis']:z.1f}.",
        tone,
    )


def against_benchmark(record: Record) -> Iterator[Finding]:
    """By compound growth, since a higher mean at a higher volatility can still end lower."""
    ours = record.table.loc[record.name]
    if record.benchmark is None or pd.isna(ratio := ours["information_ratio"]):
        return
    gap, margin = ours["growth"] - ours["benchmark_growth"], _margin(record)
    is_clear = abs(ratio) > margin and ratio * gap > 0
    yield Finding(
        f"It grew {abs(gap):.1%} a year {'faster' if gap >= 0 else 'slower'} than its benchmark, "
        + ("more than luck explains." if is_clear else "which could be luck."),
        f"That is {ours['growth']:z.1%} against {ours['benchmark_growth']:z.1%}. The difference in "
        f"returns had a volatility, or tracking error, of {ours['tracking_error']:.1%} a year, and "
        f"a mean of {ratio:z.2f} ± {margin:.2f} times that: the information ratio.",
        "" if not is_clear else "good" if gap > 0 else "bad",
    )


def mishaps(record: Record) -> Iterator[Finding]:
    if failed := {
        name: len(run.failures) for name, run in record.runs.items() if len(run.failures)
    }:
        yield Finding(
            f"{counted(sum(failed.values()), 'rebalance')} failed, and left the book to drift.",
            f"{listing([f'{name}: {count:,}' for name, count in failed.items()])}.",
            "bad",
            leads=record.name in failed,
        )
    if ruined := [name for name, run in [*record.runs.items()][1:] if run.is_ruined]:
        yield Finding("Some strategies lost all their capital.", f"{listing(ruined)}.", "bad")


def key_figures(record: Record, is_hindsight: bool = False) -> list[KeyFigure]:
    ours = record.table.loc[record.name]

    def figure(label: str, column: str, form: str, note: str) -> KeyFigure:
        for rival in record.rivals[:1]:
            if pd.notna(theirs := record.table.loc[rival, column]):
                note += f" {rival}: {theirs:z{form}}."
        return KeyFigure(label, "–" if pd.isna(ours[column]) else f"{ours[column]:z{form}}", note)

    worst = drawdowns(record.earned[[record.name]], 1)["trough"]
    how = "with hindsight" if is_hindsight else "and out of sample: with no hindsight"
    mean = "Mean over cash" if record.run.cash.any() else "Mean"
    fall = "".join(f", on {date}" for date in worst)
    return [
        figure("Growth a year", "growth", ".1%", f"After costs, {how}."),
        figure(
            "Return for the risk",
            "sharpe_ratio",
            ".2f",
            f"{mean} ÷ volatility: the Sharpe ratio.",
        ),
        figure("Worst fall", "max_drawdown", ".1%", f"Below its peak{fall}."),
    ]

"""What a record allows one to say. A difference is claimed only if its interval excludes zero."""

from collections.abc import Iterator

import pandas as pd

from tailfactors.data.calendar import period_label
from tailfactors.errors import counted, listing
from tailfactors.report.formats import opening, period_name
from tailfactors.report.page import Finding, KeyFigure
from tailfactors.report.record.periods import drawdowns
from tailfactors.report.record.results import Record
from tailfactors.report.record.words import called

# As a share of capital.
_MUCH = 0.1


def _earning(record: Record, name: str) -> tuple[float, str]:
    """Its growth, and over what. Less than a year is not blown up into one."""
    rate = record.table.loc[name, "growth"]
    if record.years >= 1:
        return rate, "a year"
    return (1 + rate) ** record.years - 1, f"in {_length(record)}"


def _length(record: Record) -> str:
    periods = counted(len(record.run.returns), period_name(record.run.periods_per_year))
    return f"{record.years:.1f} years" if record.years >= 1 else periods


def _margin(record: Record) -> float:
    """Of a Sharpe or information ratio near zero, at 95%: 1.96 / √years."""
    return float(1.96 / record.years**0.5)


def _sides(record: Record, measure: str) -> tuple[list[str], list[str]]:
    """The rivals that the first run is clearly above, and those that it is clearly below."""
    assert record.leads is not None
    leads = record.leads.xs(measure, level="measure").loc[record.rivals]
    return [*leads.index[leads["low"] > 0]], [*leads.index[leads["high"] < 0]]


def _named(titles: list[str]) -> str:
    return _joined([*map(called, titles)])


def _joined(parts: list[str]) -> str:
    *first, last = parts
    return f"{', '.join(first)} and {last}" if first else last


def objection(record: Record, offered: list[str]) -> str:
    """What the record has against holding the first run, given the others that could be held."""
    ratios = record.table["sharpe_ratio"]
    ahead = [] if record.leads is None else _sides(record, "sharpe_ratio")[1]
    if better := [name for name in ahead if name in offered and ratios[name] > 0]:
        return (
            f"Consider {called(ratios[better].idxmax())}, which clearly earned more for its risk "
            f"than {called(record.name)}."
        )
    if not ratios[record.name] > 0:
        return f"The record gives no reason to hold {called(record.name, 'portfolio')}."
    return ""


def did_it_work(record: Record, how: str = "Out of sample") -> Finding:
    subject, table = called(record.name), record.table
    if record.run.is_ruined:
        date = period_label(record.run.returns.idxmin())
        claim = f"{how} and after costs, {subject} lost all its capital."
        return Finding(claim, f"That was on {date}, so it has no Sharpe ratio.", "bad")
    ours, margin = table.loc[record.name], _margin(record)
    growth, over = _earning(record, record.name)
    verb = "grew" if growth >= 0 else "lost"
    claim = f"{how} and after costs, {subject} {verb} {abs(growth):.1%} {over}"
    if pd.isna(ours["sharpe_ratio"]):
        return Finding(f"{claim}.", "Its returns did not vary, so it has no Sharpe ratio.", "warn")
    luck = ", which could be luck" * (not abs(ours["sharpe_ratio"]) > margin)
    evidence = (
        f"Its return for the risk, or Sharpe ratio, was {ours['sharpe_ratio']:z.2f} ± {margin:.2f} "
        f"over {_length(record)}{luck}."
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
    ratios = _joined([f"{ratio:z.2f} for {called(name)}" for name, ratio in theirs.items()])
    evidence += f" It was {ratios}."
    leads = record.leads.xs("sharpe_ratio", level="measure").drop(record.rivals)
    if len(ahead := table.loc[leads.index[leads["high"] < 0], "sharpe_ratio"]):
        evidence += f" It was clearly higher, {ahead.max():z.2f}, for {called(ahead.idxmax())}."
    return Finding(f"{claim}. For its risk, it {standing}.", evidence, tone)


def tails(record: Record) -> Iterator[Finding]:
    """Less tail risk takes one measure that is clearly lower, and the other no higher."""
    if record.leads is None or pd.isna(record.table.loc[record.name, "sharpe_ratio"]):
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
    if (name := record.benchmark_name) in (None, record.name) or pd.isna(ours["information_ratio"]):
        return
    (growth, over), (theirs, _) = _earning(record, record.name), _earning(record, str(name))
    gap, ratio, margin = growth - theirs, ours["information_ratio"], _margin(record)
    is_clear = abs(ratio) > margin and ratio * gap > 0
    yield Finding(
        f"It grew {abs(gap):.1%} {'more' if gap >= 0 else 'less'} {over} than its benchmark, "
        + ("more than luck explains." if is_clear else "which could be luck."),
        f"That is {growth:z.1%} against {theirs:z.1%}. The volatility of the difference, or "
        f"tracking error, was {ours['tracking_error']:.1%} a year. Its mean over that, the "
        f"information ratio, was {ratio:z.2f} ± {margin:.2f}.",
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


def unpaid_interest(record: Record) -> Iterator[str]:
    """A notice, if the first run borrowed much for nothing."""
    exposure, subject = record.run.exposure, opening(called(record.name))
    if (
        borrowed := (exposure["net"] - 1).clip(lower=0).mean()
    ) > _MUCH and not record.run.cash.any():
        yield (
            f"{subject} borrowed {borrowed:.0%} of its capital on average, and paid no interest, "
            "which flatters it. Give a rate with risk_free (--risk-free)."
        )


def key_figures(record: Record, is_hindsight: bool = False) -> list[KeyFigure]:
    table = record.table
    growths = pd.Series({name: _earning(record, name)[0] for name in table.index})

    def figure(label: str, values: pd.Series, form: str, note: str) -> KeyFigure:
        ours = values[record.name]
        for rival in record.rivals[:1]:
            if pd.notna(theirs := values[rival]):
                name = opening(called(rival).removeprefix("the "))
                note += f" {name}:\N{NO-BREAK SPACE}{theirs:z{form}}."
        return KeyFigure(label, "–" if pd.isna(ours) else f"{ours:z{form}}", note)

    worst = drawdowns(record.earned[[record.name]])[:1]["trough"]
    how = "with hindsight" if is_hindsight else "with no hindsight"
    mean = "Mean over cash" if record.run.cash.any() else "Mean"
    fall = "".join(f", on {date}" for date in worst)
    return [
        figure(
            f"Growth {_earning(record, record.name)[1]}", growths, ".1%", f"After costs, {how}."
        ),
        figure(
            "Return for the risk",
            table["sharpe_ratio"],
            ".2f",
            f"{mean} ÷ volatility: the Sharpe ratio.",
        ),
        figure("Worst fall", table["max_drawdown"], ".1%", f"Below its peak{fall}."),
    ]

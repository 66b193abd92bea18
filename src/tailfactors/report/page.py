"""A report as plain values. `rendering` turns them into one offline HTML file."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import pandas as pd

from tailfactors.data.output import HTML, write_text
from tailfactors.errors import OptionError, listing
from tailfactors.report.charts.colours import assign_colours
from tailfactors.report.charts.kinds import Graphic
from tailfactors.report.formats import as_text, sentence, without_folders

if TYPE_CHECKING:
    from matplotlib.figure import Figure

IN_SAMPLE, OUT_OF_SAMPLE = "In sample", "Out of sample"


@dataclass(frozen=True)
class Chart:
    """A chart on a page, which `report.figures` gives by its name.

    Args:
        name: its key in `report.figures`.
        figure: a matplotlib figure of your own. The library's charts are plain data.
        caption: a sentence or two beneath it.
        stacked: where it has several panels, put them one above another.

    Examples:
        >>> from matplotlib.figure import Figure
        >>> figure = Figure(figsize=(6, 2))
        >>> _ = figure.subplots().plot(returns["S000"].cumsum())
        >>> section = tail.Section("One stock", [tail.Chart("path", figure)])
        >>> tail.Report("Mine", "", [section]).figures["path"] is figure
        True
    """

    name: str
    figure: "Figure | Graphic | Sequence[Graphic]"
    caption: str = ""
    stacked: bool = False

    @property
    def graphics(self) -> list[Graphic]:
        """Its panels; none if it is a matplotlib figure."""
        if isinstance(self.figure, Sequence):
            return [*self.figure]
        return [self.figure] if isinstance(self.figure, Graphic) else []


@dataclass(frozen=True)
class DataTable:
    """A table that the reader can sort, search and download, however long it is.

    Args:
        name: its key in `report.tables`, and the name of its CSV file.
        table: the values, unrounded.
        caption: a sentence or two beneath it.
        default: the format of its numbers.
        formats: the formats of particular columns, by name.
        folded: if given, the table is hidden behind this title until it is opened.
        marks: by label, the rows that stand out: "breach", "near" or "good".
        title: a heading above it.

    Examples:
        >>> table = tail.DataTable("sizes", pd.DataFrame({"share": [0.256]}), default=".1%")
        >>> table.text.iloc[0, 0]
        '25.6%'
    """

    name: str
    table: pd.DataFrame
    caption: str = ""
    default: str = ".3g"
    formats: dict[str, str] = field(default_factory=dict)
    folded: str = ""
    marks: dict[str, str] = field(default_factory=dict)
    title: str = ""

    @property
    def text(self) -> pd.DataFrame:
        """The table as it is written."""
        return as_text(self.table, self.default, self.formats)


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Notes:
    items: Sequence[str]


@dataclass(frozen=True)
class Facts:
    """Terms, each with what it is or means."""

    items: Mapping[str, str]


@dataclass(frozen=True)
class KeyFigure:
    """One number in large type."""

    label: str
    value: str
    note: str = ""
    is_alarm: bool = False


@dataclass(frozen=True)
class Card:
    """A titled group that is kept on one printed page."""

    title: str
    blocks: Sequence["Block"]
    badge: str = ""
    tone: str = ""
    """The badge's, as in `Finding`."""


@dataclass(frozen=True)
class Fold:
    """Detail that is hidden behind its title until it is opened, or printed."""

    title: str
    blocks: Sequence["Block"]


# A plain string is a paragraph.
Block: TypeAlias = str | Heading | Chart | DataTable | Notes | Facts | Card | Fold


@dataclass(frozen=True)
class Finding:
    """A conclusion: a short claim, then the figures behind it.

    Args:
        claim: one sentence, in bold.
        evidence: the figures.
        tone: "good", "warn" or "bad", to mark it so.
        leads: whether it is part of the verdict at the top of the page, or heads its own section.

    Examples:
        >>> tail.Finding("The hedge held.", "It gained 2.1% in the fall.", "good").claim
        'The hedge held.'
    """

    claim: str
    evidence: str
    tone: str = ""
    leads: bool = True


@dataclass(frozen=True)
class Section:
    """A titled part of a page.

    Args:
        title: its heading.
        blocks: paragraphs, as plain strings, and each `DataTable` and `Chart`, in order.
        findings: its conclusions.
        badge: what kind of evidence it is: "In sample", "Out of sample" or "Forecast".
        short: its name in the page's navigation, if not the title.

    Examples:
        >>> section = tail.Section("Desk notes", ["The hedge is rolled on Friday."])
        >>> "rolled on Friday" in tail.risk_report(model, {"S000": 1}).adding(section).html()
        True
    """

    title: str
    blocks: Sequence[Block]
    findings: Sequence[Finding] = ()
    badge: str = ""
    short: str = ""


@dataclass(frozen=True, repr=False)
class Report:
    """A page, with its findings, figures and tables.

    Args:
        title, subtitle: its heading, and the line beneath.
        sections: its parts, in order.
        notices: the warnings that bear on its figures.
        key_figures: the numbers that it opens with.
        lead: blocks that follow the verdict.
        facts: what was run, by term.

    Examples:
        >>> report = tail.risk_report(model, {"S000": 0.6, "S001": 0.4})
        >>> report.save("risk.html")
        >>> "risk" in report.tables, "risk_contributions" in report.figures
        (True, True)
    """

    title: str
    subtitle: str
    sections: Sequence[Section]
    notices: Sequence[str] = ()
    key_figures: Sequence[KeyFigure] = ()
    lead: Sequence[Block] = ()
    facts: Mapping[str, str] = field(default_factory=dict)

    def adding(self, *sections: Section) -> "Report":
        """With these sections at the end, and their findings among the others."""
        report = replace(self, sections=[*self.sections, *sections])
        names = [chart.name for chart in report._charts]
        if repeated := {name for name in names if names.count(name) > 1}:
            raise OptionError(f"the report already has a chart {listing(repeated)}: rename yours")
        return report

    def noting(self, *notices: str) -> "Report":
        """With those of the notices that the page does not yet have, less any folders' names."""
        notes = (block for block in self._blocks() if isinstance(block, Notes))
        listed = {sentence(without_folders(item)) for block in notes for item in block.items}
        every = dict.fromkeys(sentence(without_folders(n)) for n in (*self.notices, *notices))
        return replace(self, notices=[notice for notice in every if notice not in listed])

    @property
    def findings(self) -> list[Finding]:
        """Every section's conclusions."""
        return [finding for section in self.sections for finding in section.findings]

    @cached_property
    def figures(self) -> Mapping[str, "Figure"]:
        """The charts as matplotlib figures, by name. Each is drawn when it is first asked for."""
        return _Figures({chart.name: chart for chart in self._charts}, self._colours)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables, unrounded, by name."""
        return {block.name: block.table for block in self._blocks() if isinstance(block, DataTable)}

    def _blocks(self) -> Iterator[Block]:
        return _every([*self.lead, *(block for each in self.sections for block in each.blocks)])

    @property
    def _charts(self) -> list[Chart]:
        return [block for block in self._blocks() if isinstance(block, Chart)]

    @property
    def _colours(self) -> dict[str, str]:
        return assign_colours(graphic for chart in self._charts for graphic in chart.graphics)

    def html(self) -> str:
        """The whole page, which needs no other file and no network."""
        from tailfactors.report.rendering import render

        return render(self, self._colours)

    def save(self, path: str | Path) -> None:
        """Write the page to `path`, whole or not at all."""
        write_text(self.html(), path, HTML)

    def __repr__(self) -> str:
        findings = (f"- {finding.claim} {finding.evidence}" for finding in self.findings)
        notices = (f"Note: {notice}" for notice in self.notices)
        return "\n".join([self.title, self.subtitle, *findings, *notices])

    def _repr_html_(self) -> str:
        return f'<iframe srcdoc="{escape(self.html())}" width="100%" height="720"></iframe>'


def _every(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        yield from _every(block.blocks) if isinstance(block, Card | Fold) else [block]


class _Figures(Mapping[str, "Figure"]):
    def __init__(self, charts: dict[str, Chart], colours: dict[str, str]) -> None:
        self._charts, self._colours = charts, colours
        self._drawn = {name: chart.figure for name, chart in charts.items() if not chart.graphics}

    def __getitem__(self, name: str) -> "Figure":
        chart = self._charts[name]
        if name not in self._drawn:
            from tailfactors.report.charts.drawing import draw

            self._drawn[name] = draw(chart.graphics, chart.stacked, self._colours)
        return self._drawn[name]  # type: ignore[return-value]

    def __contains__(self, name: object) -> bool:
        return name in self._charts

    def __iter__(self) -> Iterator[str]:
        return iter(self._charts)

    def __len__(self) -> int:
        return len(self._charts)

    def __repr__(self) -> str:
        return f"Figures: {', '.join(self)}"

"""`tailfactors study`: each paper's experiment, on the user's files."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from cyclopts import App

from tailfactors.cli.console import print_findings, print_table, progress_bar
from tailfactors.cli.flags.fitting import Files, Json, Keep, Output, Workers, kept_returns
from tailfactors.cli.flags.inputs import Reading, files_read, load_panel
from tailfactors.cli.flags.unused import refuse_unused
from tailfactors.cli.results import with_notices
from tailfactors.cli.streams import notices_so_far, say, show
from tailfactors.data.options import Values
from tailfactors.data.output import CSV, HTML, atomic_path, check_output, csv_text
from tailfactors.data.side_tables import read_membership
from tailfactors.errors import OptionError
from tailfactors.factors.options import Contrast, Scaling, Scheme
from tailfactors.studies.tables import Study

if TYPE_CHECKING:
    from tailfactors.data.panel import Panel
    from tailfactors.report.page import Report

study = App(
    name="study", help="Run either paper's experiment on your own data.", help_format="markdown"
)


@study.command(sort_key=1)
def fat_tailed(
    files: Files,
    /,
    *,
    output: Output = Path("fat-tailed.html"),
    years: int | None = None,
    membership: Path | None = None,
    n_factors: int | None = None,
    kind: Literal["log", "simple"] = "log",
    scaling: Scaling = "none",
    contrast: Contrast = "logcosh",
    scheme: Scheme = "symmetric",
    screen: bool = True,
    keep: Keep = (),
    volatility: float = 0.10,
    seed: int = 0,
    workers: Workers = None,
    as_json: Json = False,
    reading: Reading | None = None,
) -> None:
    """Set Kelly against the fat-tailed portfolio, as in "Fat Tailed Factors".

    Several files are a bucket each. One file or folder is cut into buckets. The tables are
    written as CSV beside the report.

    Parameters
    ----------
    years
        Read the files as one panel, and cut it into buckets of this many calendar years; 3 for
        one file.
    membership
        A table of tickers with start and end dates. A bucket holds the members on its eve.
    n_factors
        How many PCs, and as many ICs; 10 by default.
    kind
        The returns to find the factors in. Profit always comes from simple returns.
    scaling
        none is the paper's method; volatility finds broader factors.
    contrast
        ICA's measure of distance from the normal.
    scheme
        Find the components together, or one at a time.
    screen
        Set aside likely splits and bad ticks. The paper has no such step.
    volatility
        The portfolios' annual volatility.
    seed
        The seed for ICA's starts.
    """
    from tailfactors.report.fat_tailed_study import fat_tailed_report
    from tailfactors.studies.fat_tailed import FatTailedStudy, fat_tailed_study

    paths = _table_paths(output, FatTailedStudy, [*files_read(files, reading), membership])
    kept = kept_returns(keep, screen)
    spells = read_membership(membership) if membership else None
    groups = [files] if years is not None else [[file] for file in files]
    panels = _load_buckets(groups, reading or Reading())
    with progress_bar("Fitting the buckets") as progress:
        result = fat_tailed_study(
            panels if len(panels) > 1 else panels[0],
            years=years,
            membership=spells,
            n_factors=n_factors,
            kind=kind,
            scaling=scaling,
            contrast=contrast,
            scheme=scheme,
            screen=screen,
            keep=kept,
            volatility=volatility,
            seed=seed,
            workers=workers,
            progress=progress,
        )
    _deliver(result, fat_tailed_report(result, _remarks(panels)), output, paths, as_json)


@study.command(sort_key=2)
def non_normal_pca(
    files: Files,
    /,
    *,
    output: Output = Path("non-normal-pca.html"),
    years: int = 2,
    basket_size: int = 100,
    repetitions: int = 1000,
    truncation: float = 0.30,
    index: Path | None = None,
    index_column: str | None = None,
    index_values: Values | None = None,
    coverage: float = 0.99,
    screen: bool = True,
    seed: int = 0,
    workers: Workers = None,
    as_json: Json = False,
    reading: Reading | None = None,
) -> None:
    """Measure the principal components of random baskets, as Gerber and others did.

    The tables are written as CSV beside the report.

    Parameters
    ----------
    years
        The calendar years in a period.
    basket_size
        The assets in a basket, drawn with replacement.
    repetitions
        The baskets in a period.
    truncation
        Cap each return at this size; 0 leaves them whole.
    index
        A file of a market index, which signs the first component. By default, the average asset.
    index_column
        The index to use, where that file has several.
    index_values
        What that file's numbers are, as --values says of the others.
    coverage
        The share of a period's returns that an asset needs to be drawn.
    screen
        Set aside likely splits and bad ticks first. The paper only truncates.
    seed
        The seed for the draws.
    """
    from tailfactors.report.non_normal_pca_study import non_normal_pca_report
    from tailfactors.studies.non_normal_pca import NonNormalPcaStudy, non_normal_pca_study

    if index is None:
        refuse_unused(
            "without --index: add it", index_column=index_column, index_values=index_values
        )
    paths = _table_paths(output, NonNormalPcaStudy, [*files_read(files, reading), index])
    panels = [load_panel(files, reading)]
    if index:
        panels.append(load_panel([index], Reading(column=index_column, values=index_values)))
    with progress_bar("Drawing baskets") as progress:
        result = non_normal_pca_study(
            panels[0],
            years=years,
            basket_size=basket_size,
            repetitions=repetitions,
            truncation=truncation or None,
            index=panels[1] if index else None,
            coverage=coverage,
            screen=screen,
            seed=seed,
            workers=workers,
            progress=progress,
        )
    _deliver(result, non_normal_pca_report(result, _remarks(panels)), output, paths, as_json)


def _load_buckets(groups: list[list[Path]], reading: Reading) -> list["Panel"]:
    """Each split goes to the buckets that have its date."""
    splits = reading.splits()
    panels = [load_panel(group, replace(reading, split=())) for group in groups]
    for cell, ratio in splits.items():
        refusals = []
        for position, panel in enumerate(panels):
            try:
                panels[position] = panel.stating(splits={cell: ratio})
            except OptionError as error:
                refusals.append(error)
        if len(refusals) == len(panels):
            raise refusals[0]
    return panels


def _table_paths(output: Path, kind: type[Study], inputs: list[Path | None]) -> dict[str, Path]:
    check_output(output, inputs, HTML)
    return {
        name: check_output(output.with_name(f"{output.stem}_{name}.csv"), inputs)
        for name in kind.table_names()
    }


def _remarks(panels: Iterable["Panel"]) -> list[str]:
    return [remark for panel in panels for remark in (panel.summary, *panel.notices)]


def _deliver(
    result: Study, report: "Report", output: Path, paths: dict[str, Path], as_json: bool
) -> None:
    from tailfactors.report.page import DataTable

    texts = {paths[name]: csv_text(table) for name, table in result.tables.items()}
    # No file takes its place until all of them are written.
    with ExitStack() as files:
        for path, text in (texts | {output: report.noting(*notices_so_far()).html()}).items():
            scratch = files.enter_context(atomic_path(path, HTML if path == output else CSV))
            scratch.write_text(text, encoding="utf-8", newline="")
    if as_json:
        paper = result.replication()
        tables = result.tables | {"claims": paper.claims, "paper_figures": paper.figures}
        summaries = {
            name: table.reset_index().to_dict("records")
            for name, table in tables.items()
            if name not in result.details
        }
        show(with_notices(summaries))
    else:
        print_table(DataTable("", result.tables[result.main_table], default=".2%").text)
        print_findings(report)
    say(f"Wrote {output}, and {len(paths)} tables as {output.stem}_*.csv beside it")

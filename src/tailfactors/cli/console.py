"""Tables, findings, JSON and progress bars, for the terminal."""

import json
import math
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from tailfactors.cli.streams import printable, show
from tailfactors.data.calendar import period_label

if TYPE_CHECKING:
    from tailfactors.report.page import Report


def _print(console: Console, part: Table | Text) -> None:
    with console.capture() as captured:
        console.print(part)
    show(captured.get())


def print_table(table: pd.DataFrame, title: str = "") -> None:
    """Print a table whose cells are already formatted."""
    grid = Table(box=box.SIMPLE_HEAD, title=Text(printable(title), "bold"), title_justify="left")
    grid.add_column(Text(printable(table.index.name or "")), overflow="fold")
    for name, column in table.items():
        is_prose = column.map(lambda cell: len(str(cell)) > 24).any()
        grid.add_column(
            Text(printable(name)), justify="left" if is_prose else "right", overflow="fold"
        )
    for row in table.itertuples():
        grid.add_row(*(Text(printable(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 160
    _print(console, grid)


def print_wide_table(table: pd.DataFrame, title: str) -> None:
    """For many columns of figures, which go on below rather than fold in a narrow terminal."""
    text = table.map(printable).rename(index=printable, columns=lambda name: f"  {printable(name)}")
    text = text.rename_axis(index=None, columns=printable(table.index.name or ""))
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    _print(Console(soft_wrap=True), Text(printable(title), "bold"))
    show((text.to_string(line_width=width) if len(text) else "None") + "\n\n")


def print_findings(report: "Report", only_leading: bool = False) -> None:
    console = Console(soft_wrap=not sys.stdout.isatty())
    for section in report.sections:
        label = f" [{section.badge.lower()}]" if section.badge else ""
        for finding in (each for each in section.findings if each.leads or not only_leading):
            claim, evidence = printable(finding.claim), printable(finding.evidence)
            _print(console, Text.assemble("- ", (claim, "bold"), f" {evidence}", (label, "dim")))


def json_text(data: Any) -> str:
    """Strict JSON: tables become objects keyed by row label, and NaN becomes null."""
    return json.dumps(_plain(data), indent=2, allow_nan=False) + "\n"


def _key(label: Any) -> str:
    if isinstance(label, str):
        return label
    return " ".join(map(_key, label)) if isinstance(label, tuple) else str(_plain(label))


def _plain(data: Any) -> Any:
    if isinstance(data, float):
        return float(data) if math.isfinite(data) else None
    if isinstance(data, pd.DataFrame):
        return _plain(data.to_dict("index"))
    if isinstance(data, Mapping | pd.Series):
        return {_key(key): _plain(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_plain(item) for item in data]
    if pd.isna(data) or data in (math.inf, -math.inf):
        return None
    if isinstance(data, pd.Timestamp):
        return period_label(data)
    return data.item() if hasattr(data, "item") else data


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a callback that takes the work done and the total. It draws only on a terminal."""
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)

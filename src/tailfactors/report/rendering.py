"""A report as one HTML file, which needs no other and no network."""

import math
from base64 import b64encode
from collections.abc import Iterator, Mapping
from hashlib import sha256
from html import escape
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import pandas as pd

from tailfactors.report.charts.colours import PALETTE
from tailfactors.report.charts.markup import Painter
from tailfactors.report.formats import without_folders

if TYPE_CHECKING:
    from tailfactors.report.page import Chart, DataTable, Report

# The letters in a cell from which a table of words is one of sentences.
_SENTENCE = 40
# Texts no longer than this, such as dates, stay on one line.
_UNBROKEN = 14
# A larger table would slow the opening of its page, so its later rows wait there as text.
_MOST_CELLS, _FIRST_ROWS = 50_000, 60
_FOLDER = Path(__file__).with_name("templates")
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_FOLDER),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"kind": lambda block: type(block).__name__, "public": without_folders}


def render(report: "Report", colours: Mapping[str, str]) -> str:
    painter, numbers = Painter(colours), count()

    def draw(chart: "Chart") -> str:
        if chart.graphics:
            return painter(chart.graphics, chart.stacked)
        from tailfactors.report.charts.drawing import svg

        own: Any = chart.figure
        return f'<div class="scroll own">{svg(own, f"f{next(numbers)}")}</div>'

    style, script = (
        "".join(path.read_text("utf-8") for path in sorted(_FOLDER.glob(pattern)))
        for pattern in ("*.css", "*.js")
    )
    return _TEMPLATES.get_template("page.html").render(
        report=report,
        draw=draw,
        painter=painter,
        tabulate=lambda grid: "\n".join(_table(grid)),
        palette=PALETTE,
        style=style,
        script=script,
        # The page may run this script alone, which its hash names.
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        version=version("tailfactors"),
    )


def _table(grid: "DataTable") -> Iterator[str]:
    text = grid.text
    classes = [_look(column) for _, column in grid.table.items()]
    headings = (f"<th{look}>{escape(h)}</th>" for look, h in zip(classes, text, strict=True))
    is_prose = all(classes) and max(map(len, text.to_numpy().flat), default=0) > _SENTENCE
    look = ' class="prose"' if is_prose else ' class="brief"' * _is_brief(text.index)
    yield f'<table data-name="{escape(grid.name)}"{look}>'
    yield f"<thead><tr><th>{escape(text.index.name)}</th>{''.join(headings)}</tr></thead><tbody>"
    if is_prose:
        classes = [f' class="words" data-heading="{escape(heading)}"' for heading in text]
    columns = [
        [
            _cell(value, shown, look)
            for value, shown in zip(column.tolist(), texts.tolist(), strict=True)
        ]
        for (_, column), (_, texts), look in zip(
            grid.table.items(), text.items(), classes, strict=True
        )
    ]
    rows = [
        f"<tr{_mark(grid, label)}><th>{escape(label)}</th>{''.join(cells)}</tr>"
        for label, *cells in zip(text.index.tolist(), *columns, strict=True)
    ]
    parsed = _FIRST_ROWS if text.size > _MOST_CELLS else len(rows)
    yield from rows[:parsed]
    yield "</tbody></table>"
    if rest := rows[parsed:]:
        yield f"<noscript>The other {len(rest):,} rows need the page's script.</noscript>"
        yield from (f'<script type="text/html" data-rows="{len(rest)}">', *rest, "</script>")


def _mark(grid: "DataTable", label: str) -> str:
    return f' class="{escape(grid.marks[label])}"' if label in grid.marks else ""


def _look(column: pd.Series) -> str:
    if pd.api.types.infer_dtype(column) not in ("string", "categorical"):
        return ""
    return ' class="words brief"' if _is_brief(column.dropna()) else ' class="words"'


def _is_brief(texts: pd.Index | pd.Series) -> bool:
    return all(len(str(text)) <= _UNBROKEN for text in texts.tolist())


def _cell(value: object, text: str, look: str) -> str:
    """A number is there in full too, for sorting and download."""
    if isinstance(value, float) and math.isfinite(value):
        return f'<td{look} data-value="{value:.12g}">{text}</td>'
    if isinstance(value, int) and not isinstance(value, bool):
        return f'<td{look} data-value="{value}">{text}</td>'
    if isinstance(value, float) and math.isinf(value):
        return f'<td{look} data-value="{"-" * (value < 0)}Infinity">{text}</td>'
    blank = ' data-value=""' * (pd.isna(value) is True)
    return f"<td{look}{blank}>{escape(text)}</td>"

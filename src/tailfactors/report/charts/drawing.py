"""Charts as matplotlib figures, without touching the user's settings."""

import io
import re
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from threading import RLock
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tailfactors.report.charts.colours import PALETTE, colour_keys
from tailfactors.report.charts.kinds import Bars, Dots, Graphic, HeatMap, Line, Plot
from tailfactors.report.charts.layout import Layout, bar_scale
from tailfactors.report.charts.scales import Scale
from tailfactors.report.formats import labels_of, written

_LIGHT = {name: light for name, (light, _) in PALETTE.items()}
_SETTINGS: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": _LIGHT["faint"],
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9.5,
    "font.size": 8.5,
    "grid.color": "#e3e7ec",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "tailfactors",
    # A ticker such as $x$ is text, not a formula.
    "text.parse_math": False,
}
_LETTERS_ACROSS = 140
# matplotlib's settings belong to the whole process, so threads take turns.
_turn = RLock()


@contextmanager
def _styled() -> Iterator[None]:
    with _turn, mpl.rc_context(_SETTINGS):
        yield


def draw(graphics: Sequence[Graphic], stacked: bool, colours: Mapping[str, str]) -> Figure:
    heights = [
        (2.0 if each.short else 3.0) if isinstance(each, Plot) else 1.6 + 0.26 * len(each.values)
        for each in graphics
    ]
    with _styled():
        figure = Figure((9, sum(heights) if stacked else max(heights)), layout="constrained")
        grid: dict[str, Any] = (
            {"nrows": len(heights), "height_ratios": heights}
            if stacked
            else {"ncols": len(heights)}
        )
        for axes, each in zip(figure.subplots(squeeze=False, **grid).flat, graphics, strict=True):
            shades = [_LIGHT[colours[key]] for key in colour_keys(each)]
            axes.set_title(textwrap.fill(each.title, 100 if stacked else 100 // len(graphics) - 8))
            if isinstance(each, Plot):
                _plot(axes, Layout(each), shades)
            elif isinstance(each, Bars):
                _bars(axes, each, shades)
            else:
                _heat_map(axes, each)
    return figure


def _plot(axes: Axes, layout: Layout, colours: list[str]) -> None:
    plot, keys = layout.plot, {}
    for number, (trace, (x, y)) in enumerate(zip(plot.traces, layout.points, strict=True)):
        colour = colours[number]
        drawn: Any = None
        if number in layout.columns:
            left, right = layout.columns[number]
            drawn = axes.bar(left, y, right - left, align="edge", color=colour)
        for band in layout.areas.get(number, ()):
            drawn = axes.fill_between(layout.stops, *band, color=colour, linewidth=0)
        if isinstance(trace, Dots):
            (drawn,) = axes.plot(x, y, "o", color=colour, markersize=3.5, zorder=4)
        elif isinstance(trace, Line):
            style = "o" * trace.dots + ("--" if trace.dashed else "-")
            look: dict[str, Any] = {"linewidth": 0.8 if trace.thin else 1.4, "markersize": 3}
            (drawn,) = axes.plot(x, y, style, color=colour, zorder=3 - number / 100, **look)
            if trace.filled:
                axes.fill_between(x, y, color=colour, alpha=0.15, linewidth=0)
        keys[trace.name] = drawn
    for rule in layout.rules:
        rule_at, place = (
            (axes.axvline, layout.along([rule.value])[0])
            if rule.upright
            else (axes.axhline, rule.value)
        )
        keys[rule.name] = rule_at(place, color=_LIGHT[rule.colour], linestyle="--", linewidth=1)
    for start, end, _ in layout.spans:
        axes.axvspan(start, end, color=_LIGHT["grey"], alpha=0.15, linewidth=0)
    if layout.is_dated:
        axes.xaxis_date()
    _scale(axes, "x", layout.x)
    _scale(axes, "y", layout.y)
    axes.set(xlabel=plot.x.label, ylabel=plot.y.label)
    axes.grid(axis="y")
    _legend(axes, keys)


def _scale(axes: Axes, which: str, scale: Scale) -> None:
    axes.set(**{f"{which}scale": "log"} if scale.log else {})
    letters = sum(len(text) + 3 for text in scale.ticks.values()) * (which == "x")
    shown = slice(None, None, 1 + int(letters / (_LETTERS_ACROSS * axes.get_position().width)))
    places, texts = [*scale.ticks][shown], [*scale.ticks.values()][shown]
    getattr(axes, f"set_{which}ticks")(places, texts, parse_math=False)
    axes.set(**{f"{which}lim": (scale.low, scale.high)})
    axes.minorticks_off()


def _legend(axes: Axes, keys: Mapping[str, Any]) -> None:
    named = {name: drawn for name, drawn in keys.items() if name and drawn is not None}
    if len(named) > 1:
        axes.legend(named.values(), named, ncols=1 + len(named) // 5)


def _rows(axes: Axes, labels: list[str]) -> None:
    axes.set_yticks(
        range(len(labels)), [textwrap.fill(each, 40) for each in labels], parse_math=False
    )
    axes.set_ylim(max(len(labels), 1) - 0.5, -0.5)


def _bars(axes: Axes, bars: Bars, colours: list[str]) -> None:
    scale, keys = bar_scale(bars), dict[str, Any]()
    table = bars.values.clip(scale.low, scale.high)
    height = 0.75 / table.shape[1]
    first = np.arange(len(table)) - 0.375 + height / 2
    for number, (name, column) in enumerate(table.items()):
        colour, rows = colours if bars.colours_rows else colours[number], first + number * height
        keys[str(name)] = (
            axes.scatter(column, rows, color=colour, zorder=3)
            if bars.dots
            else axes.barh(rows, column, height, color=colour)
        )
    for order, (name, *pair) in enumerate(bars.intervals):
        low, high = (end.reindex(table.index) for end in pair)
        colour = _LIGHT["faint" if order else "ink"]
        keys[name] = axes.hlines(first, low, high, colour, linewidth=7 if order else 1)
    for rule in bars.rules:
        keys[rule.name] = axes.axvline(rule.value, color=_LIGHT[rule.colour], linestyle="--")
    _rows(axes, labels_of(table.index))
    _scale(axes, "x", scale)
    axes.grid(axis="x")
    _legend(axes, keys)


def _heat_map(axes: Axes, heat: HeatMap) -> None:
    values, headings = heat.values.to_numpy(float), labels_of(heat.values.columns)
    # The palest part of the map, so that dark text can be read on all of it.
    axes.imshow(values.clip(-heat.full, heat.full), "RdBu", aspect="auto").set_clim(
        -1.7 * heat.full, 1.7 * heat.full
    )
    headings = [textwrap.fill(heading, 20) for heading in headings]
    turn = 90 * (sum(map(len, headings)) > 70)
    axes.set_xticks(range(len(headings)), headings, rotation=turn, parse_math=False)
    _rows(axes, labels_of(heat.values.index))
    for row, cells in enumerate(values if len(headings) <= 20 else ()):
        for column, text in enumerate(written(cells, heat.format, missing="")):
            axes.text(column, row, text, ha="center", va="center", size=7)


def svg(figure: Figure, prefix: str) -> str:
    """A user's own figure as an inline element, with ids that are unique within a page."""
    buffer = io.StringIO()
    # The browser draws the text, with fonts that matplotlib may lack. This filter can stay in
    # place, as it matches only calls from this module.
    warnings.filterwarnings("ignore", "Glyph .* missing|.* support .* natively", module=__name__)
    with _styled():
        blank = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        figure.savefig(buffer, format="svg", metadata=blank)
    markup = buffer.getvalue()
    markup = re.sub(r"<style.*?</style>", "", markup[markup.index("<svg") :], flags=re.DOTALL)
    own = rf"\1{prefix}-"
    return re.sub(r"<[^>]+>", lambda tag: re.sub(r'( id="|url\(#|href="#)', own, tag[0]), markup)

"""Charts as HTML. Shapes are SVG that stretches to any width, and all text is the page's own.

So a chart is legible on a phone and on paper, and needs the script only for its exact values.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats, Positions
from tailfactors.report.charts.colours import colour_keys
from tailfactors.report.charts.kinds import Bars, Dots, Graphic, HeatMap, Line, Plot, Rule, Trace
from tailfactors.report.charts.layout import Layout, bar_scale
from tailfactors.report.charts.scales import Scale
from tailfactors.report.formats import labels_of, written

# The entries of a legend: each name, and the classes of its mark.
Keys = list[tuple[str, str]]

_UNITS = 4000
# No screen shows more of a line than the highest and lowest points in this many slices.
_SLICES = 700
_MOST_CELLS_WRITTEN = 14
_LETTER_PIXELS = 7


class Painter:
    """Draws a page's charts, and collects their exact values, each list of which is kept once."""

    def __init__(self, colours: Mapping[str, str]) -> None:
        self.colours = colours
        self._lists: dict[str, int] = {}

    def __call__(self, graphics: Sequence[Graphic], stacked: bool) -> str:
        """Where every panel has the same legend, it stands once, at the top."""
        titles, legends, bodies = zip(*map(self._graphic, graphics), strict=True)
        above = ""
        if len(legends) > len(set(legends)) == 1:
            above = legends[0] * (not stacked)
            legends = (legends[0] * stacked, *[""] * (len(legends) - 1))
        return above + "".join(
            map('<div class="graphic">{}{}{}</div>'.format, titles, legends, bodies)
        )

    def _graphic(self, graphic: Graphic) -> tuple[str, str, str]:
        """Its title, its legend and its body."""
        colours = [self.colours[key] for key in colour_keys(graphic)]
        if isinstance(graphic, Plot):
            keys, body = self._plot(Layout(graphic), colours)
        elif isinstance(graphic, Bars):
            keys, body = _bars(graphic, colours)
        else:
            keys, body = _heat_map(graphic)
        return f"<h4>{escape(graphic.title)}</h4>" * bool(graphic.title), _legend(keys), body

    @property
    def values(self) -> str:
        """JSON that cannot end the element that holds it."""
        return f"[{','.join(self._lists)}]".replace("<", "\\u003c")

    def _kept(self, items: object) -> int:
        return self._lists.setdefault(json.dumps(items, separators=(",", ":")), len(self._lists))

    def _plot(self, layout: Layout, colours: list[str]) -> tuple[Keys, str]:
        plot, x, y = layout.plot, layout.x, layout.y
        shapes = [
            _path(_outline(_units(x, [a, b]), np.zeros(2), np.full(2, _UNITS)), "span")
            for a, b, _ in layout.spans
        ]
        shapes += [_rule(layout, Rule(tick), "gridline" if tick else "zero") for tick in y.ticks]
        # Areas lie lowest and dots highest, and the first line is above the others.
        depth = [isinstance(t, Line) + 2 * isinstance(t, Dots) for t in plot.traces]
        for number in sorted(range(len(depth)), key=lambda n: (depth[n], -n)):
            shapes += _trace(layout, number, colours[number])
        shapes += [_rule(layout, rule, f"line thin dashed {rule.colour}") for rule in layout.rules]
        keys = [(t.name, f"{_style(t)} {c}") for t, c in zip(plot.traces, colours, strict=True)]
        keys = keys * (len(keys) > 1) + _rule_keys(layout.rules)
        keys.append((", ".join(name for *_, name in sorted(layout.spans)), "solid wash grey"))
        levels = "".join(
            f'<span style="bottom:{share:.2%}">{escape(text)}</span>'
            for share, text in zip(y([*y.ticks]), y.ticks.values(), strict=True)
        )
        return keys, (
            f"{_axis_label(plot.y.label, 'y')}"
            f'<div class="plot{" short" * plot.short}"><div class="levels">{levels}</div>'
            f'<div class="frame" tabindex="0" data-values="{self._exact(layout, colours)}">'
            f'<svg viewBox="0 0 {_UNITS} {_UNITS}" preserveAspectRatio="none" role="img" '
            f'aria-label="{escape(plot.title)}">{"".join(shapes)}</svg></div>{_ticks(x)}</div>'
            f"{_axis_label(plot.x.label, 'x')}"
        )

    def _exact(self, layout: Layout, colours: list[str]) -> int:
        """The places where the pointer stops, their headings, and each trace's value at each."""
        plot, traces = layout.plot, layout.plot.traces
        names = [getattr(trace, "labels", None) for trace in traces]
        is_scatter = any(
            given is not None or not trace.values.index.is_unique
            for trace, given in zip(traces, names, strict=True)
        )
        if is_scatter:
            stops, heights = (np.concatenate(each) for each in zip(*layout.points, strict=True))
            owner = np.repeat(range(len(traces)), [len(trace.values) for trace in traces])
            values = [np.where(owner == n, heights, np.nan) for n in range(len(traces))]
            headings = [
                heading if given is None else f"{[*given][n]}: {heading}"
                for trace, given in zip(traces, names, strict=True)
                for n, heading in enumerate(_headings(layout, trace.values.index))
            ]
        else:
            stops, headings = layout.stops, _headings(layout, layout.index)
            values = [trace.values.reindex(layout.index).to_numpy(float) for trace in traces]
        return self._kept(
            {
                "x": self._kept(_thousandths(layout.x(stops))),
                "y": _thousandths(1 - layout.y(heights)) if is_scatter else None,
                "headings": self._kept(headings),
                "spans": [[*_thousandths(layout.x([a, b])), name] for a, b, name in layout.spans],
                "traces": [
                    [trace.name, colour, written(each, plot.y.format, missing="")]
                    for trace, colour, each in zip(traces, colours, values, strict=True)
                ],
            }
        )


def _headings(layout: Layout, index: pd.Index) -> list[str]:
    axis = layout.plot.x
    texts = written(index, axis.format) if index.dtype.kind == "f" else labels_of(index)
    return [f"{axis.label} {text}" for text in texts] if axis.label else texts


def _thousandths(shares: Floats) -> list[float]:
    return np.nan_to_num(1000 * shares, nan=-1e6).round(2).tolist()


def _style(trace: Trace) -> str:
    if isinstance(trace, Line):
        return "line" + " thin" * trace.thin + " dashed" * trace.dashed
    return "dots" if isinstance(trace, Dots) else "solid"


def _units(scale: Scale, values: object, upwards: bool = False) -> Floats:
    shares = scale(np.asarray(values, float)).reshape(np.shape(np.asarray(values)))
    return np.rint(_UNITS * (1 - shares if upwards else shares))


def _trace(layout: Layout, number: int, colour: str) -> Iterator[str]:
    trace, (along, values) = layout.plot.traces[number], layout.points[number]
    x, y = _units(layout.x, along), _units(layout.y, values, True)
    floor = np.nan_to_num(_units(layout.y, np.zeros(len(y)), True), nan=_UNITS)
    if number in layout.columns:
        left, right = _units(layout.x, layout.columns[number])
        yield _path(_boxes(left, np.maximum(right, left + 2), floor, y), f"solid {colour}")
    for band in layout.areas.get(number, ()):
        outline = _outline(_units(layout.x, layout.stops), *_units(layout.y, band, True))
        yield _path(outline, f"solid area {colour}")
    known = np.isfinite(x + y)
    if isinstance(trace, Line):
        kept = _extremes(y)
        if trace.filled:
            outline = _outline(x[kept], floor[kept], np.where(known, y, floor)[kept])
            yield _path(outline, f"solid wash {colour}")
        yield _path(_polyline(x[kept], y[kept]), f"{_style(trace)} {colour}")
    if isinstance(trace, Dots) or (isinstance(trace, Line) and trace.dots):
        dots = "".join(map("M{:.0f} {:.0f}h0".format, x[known], y[known]))
        yield _path(dots, f"dots{' small' * (isinstance(trace, Line) or len(x) > 60)} {colour}")


def _extremes(y: Floats) -> Positions:
    """The positions of the points that shape a long line: its ends, peaks, troughs and gaps."""
    size = len(y) // _SLICES
    if size < 3:
        return np.arange(len(y))
    starts = np.arange(0, len(y) - size + 1, size)
    slices = np.nan_to_num(y[: len(starts) * size]).reshape(-1, size)
    edges = np.flatnonzero(np.diff(np.isnan(y)))
    rest = np.arange(starts[-1] + size - 1, len(y))
    peaks = [starts + slices.argmin(axis=1), starts + slices.argmax(axis=1)]
    return np.unique(np.concatenate([[0], *peaks, edges, edges + 1, rest]))


def _polyline(x: Floats, y: Floats) -> str:
    known = np.isfinite(x + y)
    starts = (known & ~np.append(False, known[:-1]))[known].tolist()
    points = zip(starts, x[known].astype(int).tolist(), y[known].astype(int).tolist(), strict=True)
    # A step of no length shows a point that stands alone.
    return "".join(f"M{a} {b}l0 0L{a} {b}" if start else f" {a} {b}" for start, a, b in points)


def _outline(x: Floats, near: Floats, far: Floats) -> str:
    return _polyline(np.append(x, x[::-1]), np.append(near, far[::-1]))


def _boxes(left: Floats, right: Floats, base: Floats, top: Floats) -> str:
    boxes = np.column_stack([left, base, top, right, base])
    known = boxes[np.isfinite(boxes).all(axis=1)].astype(int).tolist()
    return "".join("M{} {}V{}H{}V{}z".format(*box) for box in known)


def _path(steps: str, classes: str) -> str:
    return f'<path class="{classes}" d="{steps}"/>'


def _rule(layout: Layout, rule: Rule, classes: str) -> str:
    ends = np.array([0.0, _UNITS])
    if rule.upright:
        return _path(_polyline(_units(layout.x, layout.along([rule.value] * 2)), ends), classes)
    return _path(_polyline(ends, _units(layout.y, [rule.value] * 2, True)), classes)


def _rule_keys(rules: Iterable[Rule]) -> Keys:
    return [(rule.name, f"line dashed {rule.colour}") for rule in rules]


def _legend(keys: Keys) -> str:
    items = [
        f'<li><i class="{look}"></i>{escape(name)}</li>'
        for name, look in dict(keys).items()
        if name
    ]
    return f'<ul class="legend">{"".join(items)}</ul>' if items else ""


def _axis_label(label: str, axis: str) -> str:
    return f'<p class="axis-{axis}">{escape(label)}</p>' if label else ""


def _ticks(scale: Scale) -> str:
    """Each says how wide the axis must be to show it, so that a narrow one shows every other."""
    shares = scale([*scale.ticks])
    room = _LETTER_PIXELS * (2 + max(map(len, scale.ticks.values()), default=0))
    ticks = []
    for number, (share, text) in enumerate(zip(shares, scale.ticks.values(), strict=True)):
        # The largest power of two in its number is the widest stride that lands on it.
        gap = np.diff(shares[:: number & -number]).min() if number else np.inf
        place = f"left:{share:.2%};--needs:{room / gap:.0f}px"
        ticks.append(f'<span style="{place}">{escape(text)}</span>')
    return f'<div class="ticks">{"".join(ticks)}</div>'


def _bars(bars: Bars, colours: list[str]) -> tuple[Keys, str]:
    scale, table = bar_scale(bars), bars.values

    def stretch(classes: str, *ends: float) -> str:
        left, right = np.sort(scale(np.clip(ends, scale.low, scale.high)))
        place = f"left:{left:.2%};width:{right - left:.2%}"
        return f'<i class="{classes}" style="{place}"></i>' if np.isfinite(left + right) else ""

    rules = stretch("zero", 0, 0) * bool(scale.low <= 0 <= scale.high)
    rules += "".join(stretch(f"rule {rule.colour}", *[rule.value] * 2) for rule in bars.rules)
    rows = []
    for row, (label, values) in enumerate(zip(labels_of(table.index), table.values, strict=True)):
        texts = written(values, bars.format)
        tip = [label, *map("{}: {}".format, table.columns, texts)]
        tracks = [
            stretch(
                f"{'dot' if bars.dots else 'bar'} {colours[row if bars.colours_rows else column]}",
                value if bars.dots else 0,
                value,
            )
            for column, value in enumerate(values)
        ]
        for order, (name, *pair) in enumerate(bars.intervals):
            ends = [end.reindex(table.index).iloc[row] for end in pair]
            tracks[0] += stretch("box" if order else "whisker", *ends)
            tip.append(f"{name}: {' to '.join(written(ends, bars.format))}")
        cells = "".join(f"<div>{track}</div>" for track in tracks)
        rows.append(
            f'<div class="row" data-tip="{_tip(tip)}"><span>{escape(label)}</span>'
            f'<div class="track">{rules}{cells}</div><b>{"<br>".join(texts)}</b></div>'
        )
    keys = [(str(n), f"solid {c}") for n, c in zip(table.columns, colours, strict=False)]
    keys = keys * (len(keys) > 1) + _rule_keys(bars.rules)
    keys += [
        (name, "solid faint" if n else "line ink") for n, (name, *_) in enumerate(bars.intervals)
    ]
    axis = _ticks(scale) if bars.dots or bars.intervals else ""
    return keys, f'<div class="bars">{"".join(rows)}{axis}</div>'


def _tip(lines: Iterable[str]) -> str:
    return escape("\n".join(lines))


def _heat_map(heat: HeatMap) -> tuple[Keys, str]:
    table = heat.values
    headings = [escape(label) for label in labels_of(table.columns)]
    shades = np.nan_to_num(table.to_numpy(float) / heat.full).clip(-1, 1)
    rows = []
    for label, values, row in zip(labels_of(table.index), table.values, shades, strict=True):
        cells = "".join(
            f'<td class="{"red" if shade < 0 else "blue"}" style="--shade:{0.62 * abs(shade):.0%}">'
            f"{text}</td>"
            for text, shade in zip(written(values, heat.format, missing=""), row, strict=True)
        )
        rows.append(f"<tr><th>{escape(label)}</th>{cells}</tr>")
    is_dense = len(headings) > _MOST_CELLS_WRITTEN
    is_turned = is_dense or max(map(len, headings), default=0) > 8
    top = "".join(f"<th><span>{heading}</span></th>" for heading in headings)
    low, high = written([-heat.full, heat.full], heat.format)
    return [(low, "solid red"), (high, "solid blue")] * is_dense, (
        f'<div class="scroll"><table class="heat{" dense" * is_dense}{" turned" * is_turned}">'
        f"<thead><tr><th></th>{top}</tr></thead><tbody>{''.join(rows)}</tbody></table></div>"
    )

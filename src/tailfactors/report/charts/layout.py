"""A chart's geometry, in the units of its data, which the page and matplotlib both draw from."""

import math
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats
from tailfactors.report.charts.kinds import Area, Axis, Bars, Columns, Line, Plot, Rule, Span
from tailfactors.report.charts.scales import Scale, date_scale, days, number_scale
from tailfactors.report.formats import labels_of


class Layout:
    """Each trace's points; what each column and area covers; and the two scales."""

    def __init__(self, plot: Plot) -> None:
        self.plot, traces = plot, plot.traces
        indexes = [trace.values.index for trace in traces if len(trace.values)] or [pd.Index([0])]
        self.index = reduce(lambda a, b: a if a.equals(b) else a.append(b), indexes).unique()
        self.is_dated = isinstance(self.index, pd.DatetimeIndex)
        self.is_numeric = pd.api.types.is_numeric_dtype(self.index)
        if self.is_dated or self.is_numeric:
            self.index = self.index.sort_values()
        self.stops = self.along(self.index)
        self.points = [(self.along(t.values.index), t.values.to_numpy(float)) for t in traces]
        self.rules = [layer for layer in plot.layers if isinstance(layer, Rule)]
        self.columns, self.areas = self._columns(), self._areas()
        self.x, self.y = self._x_scale(), self._y_scale()

    def along(self, labels: Any) -> Floats:
        """Where these fall on the x axis."""
        if self.is_dated:
            return days(labels)
        return np.asarray(labels if self.is_numeric else self.index.get_indexer(labels), float)

    @property
    def spans(self) -> list[tuple[float, float, str]]:
        """As much of each as is in view."""
        spans = [layer for layer in self.plot.layers if isinstance(layer, Span)]
        ends = [np.clip(self.along([s.start, s.end]), self.x.low, self.x.high) for s in spans]
        return [(a, b, s.name) for (a, b), s in zip(ends, spans, strict=True) if b > a]

    def _numbered(self, kind: type) -> list[int]:
        return [n for n, trace in enumerate(self.plot.traces) if isinstance(trace, kind)]

    def _columns(self) -> dict[int, tuple[Floats, Floats]]:
        """By trace, the left and right edges."""
        numbers, edges = self._numbered(Columns), {}
        for order, number in enumerate(numbers):
            places = np.unique(np.concatenate([self.points[each][0] for each in numbers]))
            room = 0.85 * (np.diff(places).min() if len(places) > 1 else 1)
            left = self.points[number][0] + room * (order / len(numbers) - 0.5)
            edges[number] = left, left + room / len(numbers)
        return edges

    def _areas(self) -> dict[int, list[tuple[Floats, Floats]]]:
        """By trace, the two edges at each stop of its part above zero, and of its part below."""
        reached = np.zeros((2, len(self.stops)))
        bands: dict[int, list[tuple[Floats, Floats]]] = {}
        for number in self._numbered(Area):
            values = self.plot.traces[number].values.reindex(self.index).fillna(0).to_numpy(float)
            further = reached + np.array([values.clip(min=0), values.clip(max=0)])
            bands[number] = [(a, b) for a, b in zip(reached, further, strict=True) if any(a != b)]
            reached = further
        return bands

    def _x_scale(self) -> Scale:
        upright = self.along([rule.value for rule in self.rules if rule.upright])
        edges = [edge for pair in self.columns.values() for edge in pair]
        reach = np.concatenate([self.stops, upright, *edges])
        if self.is_dated:
            return date_scale(reach.min(), reach.max())
        if self.is_numeric:
            is_whole = pd.api.types.is_integer_dtype(self.index)
            axis = replace(self.plot.x, format=".0f") if is_whole else self.plot.x
            return number_scale([reach], axis, margin=0.03)
        shown = slice(None, None, math.ceil(len(self.index) / 24))
        ticks = dict(zip(self.stops[shown], labels_of(self.index[shown]), strict=True))
        return Scale(-0.5, len(self.index) - 0.5, ticks)

    def _y_scale(self) -> Scale:
        reach: list[Any] = [rule.value for rule in self.rules if not rule.upright]
        for number, trace in enumerate(self.plot.traces):
            reach += self.areas.get(number, [self.points[number][1]])
            if isinstance(trace, Columns) or (isinstance(trace, Line) and trace.filled):
                reach.append(0)
        return number_scale(reach, self.plot.y)


def bar_scale(bars: Bars) -> Scale:
    ends = [end for _, *pair in bars.intervals for end in pair]
    reach = [bars.values, *ends, [rule.value for rule in bars.rules], [0] * (not bars.dots)]
    return number_scale(reach, Axis(bars.format), margin=0.02)

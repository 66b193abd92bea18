"""The kinds of chart, as plain values. `markup` draws them on a page, `drawing` in matplotlib."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Axis:
    format: str = ".4g"
    """Of the exact values. The ticks follow it in being percentages or whole numbers."""
    label: str = ""
    _: KW_ONLY
    log: bool = False
    low: float | None = None
    """The axis reaches at least this far down, and as far up as `high`. No value is cut off."""
    high: float | None = None


@dataclass(frozen=True)
class Trace:
    values: pd.Series
    """The index is x: dates, numbers, or any labels in their order."""
    name: str
    _: KW_ONLY
    colour: str = ""
    """A key of `colours.PALETTE`, or a name. Each name has one colour throughout a report."""


@dataclass(frozen=True, kw_only=True)
class Line(Trace):
    """It breaks at a missing value."""

    thin: bool = False
    dashed: bool = False
    dots: bool = False
    filled: bool = False
    """Shaded down, or up, to zero."""


@dataclass(frozen=True, kw_only=True)
class Dots(Trace):
    labels: Sequence[str] | None = None
    """Each point's own name, for a scatter."""


@dataclass(frozen=True)
class Columns(Trace):
    """Upright bars. Those of several layers stand side by side."""


@dataclass(frozen=True, kw_only=True)
class Area(Trace):
    """Stacked on the areas before it: upwards where positive, and downwards where negative."""


@dataclass(frozen=True)
class Rule:
    value: Any
    name: str = ""
    _: KW_ONLY
    colour: str = "grey"
    upright: bool = False


@dataclass(frozen=True)
class Span:
    """A shaded stretch of x, such as a crisis."""

    start: Any
    end: Any
    name: str


Layer: TypeAlias = Trace | Rule | Span


@dataclass(frozen=True)
class Plot:
    """Layers on one pair of axes. Of several lines, the first is drawn on top."""

    title: str
    layers: Sequence[Layer]
    y: Axis = Axis()
    x: Axis = Axis()
    _: KW_ONLY
    short: bool = False

    @property
    def traces(self) -> list[Trace]:
        return [layer for layer in self.layers if isinstance(layer, Trace)]


@dataclass(frozen=True)
class Bars:
    """A row for each label, which is written in full, and in it a bar for each column."""

    title: str
    values: pd.DataFrame
    format: str = ".1%"
    _: KW_ONLY
    intervals: Sequence[tuple[str, pd.Series, pd.Series]] = ()
    """The name, the low ends and the high ends, about the first column; the widest first."""
    dots: bool = False
    """Mark each value with a dot, on an axis that need not reach zero."""
    rules: Sequence[Rule] = ()
    colours: Sequence[str] = ()
    """Each column's or, if there is only one, each row's: keys of `colours.PALETTE`, or names."""

    @property
    def colours_rows(self) -> bool:
        return bool(self.colours) and self.values.shape[1] == 1


@dataclass(frozen=True)
class HeatMap:
    """Blue above zero and red below."""

    title: str
    values: pd.DataFrame
    format: str = ".2f"
    _: KW_ONLY
    limit: float | None = None
    """The size that has the full colour; by default the largest."""

    @property
    def full(self) -> float:
        sizes = np.abs(self.values.to_numpy(float))
        return self.limit or float(sizes[np.isfinite(sizes)].max(initial=0)) or 1.0


Graphic: TypeAlias = Plot | Bars | HeatMap


def histogram(
    title: str, values: pd.Series, x: Axis, rules: Sequence[Rule] = (), bins: int = 30
) -> Plot:
    """How many of the values fall in each bin, at its centre."""
    known = values[np.isfinite(values)].to_numpy(float)
    # Values that all agree leave a range too narrow to cut into bins.
    margin = 1e-3 * (np.abs(known).max(initial=0) or 1)
    ends = (known.min() - margin, known.max() + margin) if len(known) else (0, 1)
    counts, edges = np.histogram(known, bins, ends)
    columns = Columns(pd.Series(counts, (edges[1:] + edges[:-1]) / 2), "Count", colour="blue")
    return Plot(title, [columns, *rules], Axis(",.0f"), x, short=True)

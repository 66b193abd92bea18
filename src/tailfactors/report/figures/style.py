"""One look for every figure, without touching the user's matplotlib settings."""

from collections.abc import Callable
from functools import wraps
from threading import RLock
from typing import Any, ParamSpec, TypeVar

import matplotlib as mpl
import matplotlib.dates as mdates
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

INK, MUTED, FAINT = "#1d2733", "#66717e", "#e3e7ec"
# Distinct for colour-blind readers; the first is ours, the second what it is compared with.
COLOURS = ("#1566a9", "#d9730d", "#2a9470", "#b5548f", "#62b1dd", "#8a7422", "#7b8591", "#1d2733")
BLUE, ORANGE = COLOURS[:2]
RED = "#bf3b30"
PAGE_WIDTH = 9.0

_SETTINGS: dict[Any, Any] = {
    "axes.edgecolor": "#b9c1ca",
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.labelcolor": MUTED,
    "axes.prop_cycle": f"cycler(color={[colour[1:] for colour in COLOURS]})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9.5,
    "axes.titley": 1.0,
    "axes.xmargin": 0.01,
    "font.size": 8.5,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "path.simplify_threshold": 0.4,
    "svg.fonttype": "none",
    "svg.hashsalt": "tailfactors",
    "text.color": INK,
    # A ticker such as $x$ is text, not a formula.
    "text.parse_math": False,
    "xtick.color": MUTED,
    "xtick.major.size": 0,
    "ytick.color": MUTED,
    "ytick.major.size": 0,
}

# matplotlib's settings belong to the whole process, so threads take turns.
_drawing = RLock()

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def styled(draw: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Run a drawing function under the report's settings."""

    @wraps(draw)
    def in_style(*args: Arguments.args, **options: Arguments.kwargs) -> Result:
        with _drawing, mpl.rc_context(_SETTINGS):
            return draw(*args, **options)

    return in_style


def panels(
    columns: int = 1,
    rows: int = 1,
    height: float = 2.8,
    width: float = PAGE_WIDTH,
    *,
    left: float = 0.6,
    bottom: float = 0.45,
    top: float = 0.3,
    **grid: Any,
) -> tuple[Figure, list[Axes]]:
    """A grid of axes with margins in inches; an automatic layout would draw everything twice."""
    figure = Figure(figsize=(width, height))
    margins = {
        "left": left / width,
        "right": 1 - 0.15 / width,
        "bottom": bottom / height,
        "top": 1 - top / height,
        "wspace": 0.75 * columns / width * 1.2,
        "hspace": 0.5 * rows / height * 1.6,
    }
    return figure, list(
        figure.subplots(rows, columns, squeeze=False, gridspec_kw=margins | grid).flat
    )


def legend_above(figure: Figure, axes: Axes, columns: int = 6) -> None:
    """A legend across the top of the figure, where it hides no data. Leave `top` room for it."""
    figure.legend(
        *axes.get_legend_handles_labels(), loc="upper center", ncols=columns, borderaxespad=0
    )


def time_axis(axes: Axes, index: pd.Index, ticks: int = 8) -> np.ndarray:
    """Set up the x axis for these rows, and return their positions on it."""
    if not isinstance(index, pd.DatetimeIndex):
        return np.arange(len(index))
    locator = mdates.AutoDateLocator(minticks=3 if ticks >= 8 else 2, maxticks=ticks)
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(mdates.ConciseDateFormatter(locator))
    return mdates.date2num(index.tz_localize(None).to_numpy())


def as_percent(axis: Any) -> None:
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * round(value, 9) + 0:g}%"))

"""Which colour each name has, throughout a report."""

from collections import defaultdict
from collections.abc import Iterable

from tailfactors.report.charts.kinds import Bars, Graphic, Plot
from tailfactors.report.formats import title_of

# On light paper and on dark. The first six stay distinct for colour-blind readers.
PALETTE = {
    "blue": ("#1566a9", "#5aa7e8"),
    "orange": ("#d9730d", "#f0a050"),
    "green": ("#2a9470", "#4cc49b"),
    "pink": ("#b5548f", "#e08bbe"),
    "sky": ("#62b1dd", "#72e0ee"),
    "olive": ("#8a7422", "#c9b458"),
    "purple": ("#6a4fb3", "#a792ea"),
    "teal": ("#0b5d63", "#2b9aa3"),
    "brown": ("#7d4a2b", "#b9825f"),
    "lime": ("#8fb339", "#b5d96a"),
    "red": ("#c0362c", "#ff7b70"),
    "grey": ("#737e8b", "#8f9ba8"),
    "faint": ("#b4bdc7", "#566270"),
    "ink": ("#1d2733", "#e3e8ee"),
}
_FOR_SERIES = list(PALETTE)[:10]
_STRATEGIES = {
    "fat-tailed": "blue",
    "kelly": "orange",
    "equal-weight": "grey",
    "min-variance": "green",
    "ledoit-wolf": "olive",
    "hybrid": "sky",
    "targeted-equal-weight": "pink",
}
_FIXED = {title_of(name): colour for name, colour in _STRATEGIES.items()} | {
    "Independent components": "blue",
    "Principal components": "orange",
    "Benchmark": "ink",
}


def assign_colours(graphics: Iterable[Graphic]) -> dict[str, str]:
    """Give each name the colour least used by those that share a chart with it.

    The colours of the report's strategies are the last to be given to anything else.
    """
    neighbours: dict[str, set[str]] = defaultdict(set)
    colours = _FIXED | {colour: colour for colour in PALETTE}
    for graphic in graphics:
        names = colour_keys(graphic)
        for name in names:
            neighbours[name].update(names)
    strategies = {_FIXED.get(name) for name in neighbours}
    choices = sorted(_FOR_SERIES, key=strategies.__contains__)
    for name, others in neighbours.items():
        taken = [colours.get(other) for other in others]
        colours.setdefault(name, min(choices, key=taken.count))
    return colours


def colour_keys(graphic: Graphic) -> list[str]:
    """For each trace, column or row: its own colour, or else its name."""
    if isinstance(graphic, Plot):
        return [trace.colour or trace.name for trace in graphic.traces]
    if isinstance(graphic, Bars):
        return [*graphic.colours] or [str(name) for name in graphic.values.columns]
    return []

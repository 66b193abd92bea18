"""Tell the user where the screen bears on a backtest's result."""

from collections.abc import Sequence

from tailfactors.arrays import Mask
from tailfactors.data.panel import Panel
from tailfactors.data.quality.naming import named_returns
from tailfactors.data.quality.screen import Suspects
from tailfactors.errors import counted


def among(cells: Suspects, was_held: Mask) -> Suspects:
    """The cells in which the asset was held."""
    return cells.where(was_held[cells.rows, cells.columns])


def corrections(panel: Panel, was_held: Mask, whose: str) -> list[str]:
    if not len(errors := among(panel.errors, was_held)):
        return []
    return [
        f"In the results of {whose}, {counted(len(errors), 'return')} counted as a split or a bad "
        f"tick, and not as profit or loss: {named_returns(panel, errors)}. "
        "keep= or screen=False (--keep, "
        "--no-screen) overrides."
    ]


def both_ways(
    panel: Panel, doubts: Suspects, whose: str, figures: Sequence[str], otherwise: Sequence[str]
) -> list[str]:
    """Nothing, if the figures read the same either way."""
    if list(figures) == list(otherwise):
        return []
    return [
        f"The results of {whose} count as real {counted(len(doubts), 'jump')} that may be an error "
        f"in the data: {named_returns(panel, doubts)}. "
        f"They show {' and '.join(figures)}; with the same "
        f"decisions and no such jump, {' and '.join(otherwise)}. Settle it with splits= or keep= "
        "(--split, --keep)."
    ]

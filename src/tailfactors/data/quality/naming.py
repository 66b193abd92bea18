"""Suspect returns in words, for a message."""

import numpy as np

from tailfactors.data.calendar import period_label
from tailfactors.data.panel import Panel
from tailfactors.data.quality.screen import Suspects


def named_returns(panel: Panel, cells: Suspects, most: int = 5) -> str:
    """The largest of them, as 'JAVA on 2007-11-12 (+299%)'."""
    sizes = panel.simple(panel.stated[cells.rows, cells.columns])
    names = [
        f"{panel.assets[cells.columns[at]]} on "
        f"{period_label(panel.returns.index[cells.rows[at]])} ({sizes[at]:+.0%})"
        for at in np.argsort(-np.abs(sizes), kind="stable")[:most]
    ]
    return ", ".join(names) + (f" and {len(sizes) - most:,} more" if len(sizes) > most else "")

"""Which returns a model may learn from. What happened, which the Panel says, is never changed."""

import numpy as np

from tailfactors.arrays import Mask
from tailfactors.data.gaps import Runs
from tailfactors.data.panel import Panel
from tailfactors.data.quality.naming import named_returns
from tailfactors.data.runs import STALE_RUN
from tailfactors.errors import counted, listing
from tailfactors.factors.estimation.spans import root_lengths, spanned_gaps
from tailfactors.factors.options import Scaling
from tailfactors.stats.masked import MaskedPanel

# Periods of history that the screen is shown before the ones that it judges.
SCREEN_CONTEXT = 60


def usable_returns(panel: Panel, scaling: Scaling) -> tuple[MaskedPanel, list[str]]:
    """The returns with proven errors and stale prices as gaps, and what to tell the user.

    A return that ends a gap of n periods is divided by √(n + 1), to be one period's move.
    """
    values, missing, assets = panel.stated, _not_trading(panel, scaling), panel.assets
    notices = []
    if len(panel.errors):
        notices.append(
            f"Corrected {counted(len(panel.errors), 'return')} as splits or bad ticks: "
            f"{named_returns(panel, panel.errors)}. The audit (tailfactors check) lists them; "
            "keep= or screen=False (--keep, --no-screen) overrides."
        )
    if len(panel.doubts):
        notices.append(
            f"In doubt, and counted as real: {named_returns(panel, panel.doubts)}. "
            "State a split with "
            "splits= (--split), or vouch for a return with keep= (--keep)."
        )
    if scaling == "volatility" and len(panel.stale.columns):
        notices.append(
            f"Prices that stood still for {STALE_RUN} periods or more count as not trading: "
            f"{listing(assets[np.unique(panel.stale.columns)])}."
        )
    if not (len(panel.errors) or missing.any()):
        return MaskedPanel(values, None), notices
    values = np.where(missing, 0, values)
    gaps = spanned_gaps(missing)
    values[gaps.stops, gaps.columns] /= root_lengths(gaps)
    halts = gaps.where(gaps.stops - gaps.starts > panel.longest_holiday)
    if len(halts.columns):
        notices.append(
            "The return after a long closure spans all of it, and was scaled to one period to "
            f"estimate risk: {listing(assets[np.unique(halts.columns)])}."
        )
    if len(panel.errors):
        missing, cells = missing.copy("K"), (panel.errors.rows, panel.errors.columns)
        values[cells], missing[cells] = 0, True
    return MaskedPanel(values, missing), notices


def gaps_spanned(panel: Panel, scaling: Scaling) -> Runs:
    """The gaps whose next return `usable_returns` scales."""
    return spanned_gaps(_not_trading(panel, scaling))


def _not_trading(panel: Panel, scaling: Scaling) -> Mask:
    if scaling != "volatility" or not len(panel.stale.columns):
        return panel.missing
    missing = panel.missing.copy("K")
    missing[panel.stale.cells()] = True
    return missing

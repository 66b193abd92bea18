"""Say where a jump in doubt moves a portfolio or its results, with the figure both ways."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats, Mask
from tailfactors.data.panel import Panel
from tailfactors.data.quality.naming import named_returns
from tailfactors.errors import TailFactorsError, collected_notices, notify
from tailfactors.portfolio.mandates.rebalancing import is_rebalancing
from tailfactors.risk.doubts import MATERIAL


def jumps_in_doubt(panel: Panel, assets: Mask) -> str:
    """Those of these assets, by name. A walk-forward drops its notices, and so has none."""
    if is_rebalancing() or not len(doubts := panel.doubts):
        return ""
    return named_returns(panel, doubts.where(assets[doubts.columns]), 3)


def notify_moved_weights(
    panel: Panel, assets: Mask, weights: pd.Series, otherwise: Callable[[], Floats]
) -> None:
    """`otherwise` gives the weights with the jumps of these `assets` taken as errors."""
    if not (jumps := jumps_in_doubt(panel, assets)):
        return
    lead = f"The {weights.name} portfolio counts {jumps} as real"
    try:
        with collected_notices():
            other = otherwise()
    except TailFactorsError as error:
        notify(f"{lead}; as an error in the data, there would be none: {error}.")
        return
    shifts = np.abs(other - weights.to_numpy())
    if shifts.sum() > MATERIAL * max(weights.abs().sum(), 1e-4):
        most = int(shifts.argmax())
        notify(
            f"{lead}, and holds {weights.iloc[most]:z.2%} in {weights.index[most]}; as an error in "
            f"the data, it would hold {other[most]:z.2%}, and the weights would differ by "
            f"{shifts.sum():.1%} in all."
        )

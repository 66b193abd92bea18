"""The orders that turn one portfolio into another."""

import pandas as pd

from tailfactors.data.frames import ByAsset
from tailfactors.errors import DataError
from tailfactors.portfolio.inputs.tables import labelled


def trades(weights: ByAsset, holdings: ByAsset) -> pd.DataFrame:
    """Columns held, weight and trade, for every asset in either; a positive trade is a purchase.

    Args:
        weights: the portfolio that is wanted.
        holdings: the current weights.

    Returns:
        A row for each asset.

    Examples:
        >>> tail.trades({"A": 0.5, "B": 0.5}, {"A": 1.0})["trade"].to_dict()
        {'A': -0.5, 'B': 0.5}
    """
    wanted, held = labelled(weights, "weights"), labelled(holdings, "holdings")
    if len(held) and isinstance(wanted.index, pd.RangeIndex) != isinstance(
        held.index, pd.RangeIndex
    ):
        raise DataError("label both the weights and the holdings by asset, as Series or dicts")
    assets = wanted.index.union(held.index, sort=False).rename("asset")
    held, wanted = (each.reindex(assets, fill_value=0.0) for each in (held, wanted))
    return pd.DataFrame({"held": held, "weight": wanted, "trade": wanted - held})

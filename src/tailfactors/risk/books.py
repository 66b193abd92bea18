"""Holdings, matched to a model's assets by label."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats
from tailfactors.data.frames import ByAsset, as_columns
from tailfactors.errors import DataError, listing, notify, require_between
from tailfactors.factors.estimation.universe import CONSTANT, NOT_TRADING, TOO_SHORT
from tailfactors.factors.model import FactorModel
from tailfactors.factors.risk_model import RiskModel

_DOUBTS = {
    CONSTANT: "have prices that hardly ever move, and count as cash; check that they are",
    TOO_SHORT: "have too little history, so their risk leans on the typical asset's",
    NOT_TRADING: "no longer trade, so their risk is that of when they did",
}


@dataclass(frozen=True)
class Books:
    weights: Floats
    """The model's assets × books."""
    names: pd.Index
    is_single: bool


def as_books(holdings: ByAsset, assets: pd.Index, capital: float | None = None) -> Books:
    """One book from a Series or dict, or one a column; assets left out are not held."""
    is_table = isinstance(holdings, pd.DataFrame)
    if isinstance(holdings, pd.DataFrame) and not holdings.index.isin(assets).any():
        holdings = holdings.T if holdings.columns.isin(assets).all() else holdings
    table = as_columns(holdings, assets, "holdings")
    if table.empty:
        raise DataError("the holdings are empty: give at least one asset and its weight")
    weights = table.reindex(assets, fill_value=0.0).to_numpy()
    if capital is not None:
        require_between("capital", capital, 0, np.inf)
        weights = weights / capital
    return Books(weights, table.columns, table.shape[1] == 1 and not is_table)


def books_for(model: RiskModel, holdings: ByAsset, capital: float | None = None) -> Books:
    """The books, with a word about any holding whose risk the model has to guess at."""
    books = as_books(holdings, model.assets, capital)
    if isinstance(model, FactorModel) and len(model.left_out):
        is_held = books.weights[model.assets.get_indexer(model.left_out.index)].any(axis=1)
        held = model.left_out[is_held]
        for reason, consequence in _DOUBTS.items():
            if len(doubtful := held.index[held == reason]):
                notify(f"Some holdings {consequence}: {listing(doubtful)}.")
    return books

"""In words: what a run was run on, what its factors are, and which holdings it knows least."""

import numpy as np
import pandas as pd

from tailfactors.data.book import Book
from tailfactors.data.calendar import period_label
from tailfactors.errors import collected_notices, counted
from tailfactors.factors.diagnostics.describe import factor_names
from tailfactors.factors.model import FactorModel
from tailfactors.morning.forecasting import Forecasting
from tailfactors.morning.standing import Standing
from tailfactors.risk.exposures import Exposures

_SECTOR_WORDS = ("sector", "industry")


def inputs_of(model: FactorModel, today: Standing, forecasting: Forecasting) -> dict[str, str]:
    positions = today.own.book.positions
    first, last = (period_label(model.returns.index[end]) for end in (0, -1))
    factors = counted(model.n_factors, f"{model.settings.method.upper()} factor")
    scenarios = forecasting.scenarios(today.model)
    count = scenarios.batch_size * scenarios.n_batches
    inputs = {
        "book": f"{counted(len(positions), 'position')} in "
        f"{counted(positions['asset'].nunique(), 'asset')}",
        "model": f"{factors} of {counted(len(model.assets), 'asset')}, {first} to {last}"
        + "; the fit did not converge" * (not model.converged),
        "scenarios": f"{count:,} periods of that history, at today's volatilities"
        if forecasting.horizon == 1
        else f"{count:,} paths drawn from that history, with seed {forecasting.seed}",
    }
    if today.benchmark is not None:
        members = counted(today.benchmark.positions["asset"].nunique(), "asset")
        inputs["benchmark"] = f"{members}, scaled to the book's capital"
    return inputs


def named_factors(model: FactorModel, book: Book) -> dict[str, str]:
    """Where the book has a column of sectors, they help to name the factors."""
    lines = book.positions.drop_duplicates("asset").set_index("asset")
    lines = lines[lines.index.isin(model.assets[model.in_factors])]
    tags = (tag for tag in book.tags if any(word in str(tag).lower() for word in _SECTOR_WORDS))
    sectors = next((lines[tag] for tag in tags if lines[tag].nunique() > 1), None)
    # That the assets which are not held have no sector is no news.
    with collected_notices():
        return factor_names(model, sectors).to_dict()


def unmodelled(model: FactorModel, mapped: Exposures) -> pd.DataFrame | None:
    """The holdings that the fit left out, largest first, with the reason and their last return."""
    amounts = mapped.amounts.reindex(model.left_out.index, fill_value=0)
    amounts = amounts[amounts != 0].sort_values(key=np.abs, ascending=False)
    if amounts.empty:
        return None
    returns = model.history.of(model.history.assets.isin(amounts.index)).returns
    moves = returns.where(returns != 0).reindex(columns=amounts.index)
    last = [moves[asset].last_valid_index() for asset in amounts.index]
    table = {
        "exposure": amounts,
        "reason": model.left_out[amounts.index],
        "last_move": [None if date is None else period_label(date) for date in last],
    }
    return pd.DataFrame(table).rename_axis("asset")

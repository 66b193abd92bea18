"""A book's annual volatility, as sizing, limits and backtests quote it."""

from typing import Literal, get_args

import numpy as np
import pandas as pd

from tailfactors.errors import require_choice
from tailfactors.factors.risk_model import RiskModel

# Over the model's whole history, or as forecast for the next period.
Sizing = Literal["long-run", "forecast"]


def annual_volatility(model: RiskModel, weights: pd.Series, sizing: Sizing) -> float:
    """`weights` covers the model's assets, in order. Both allow for lead and lag."""
    require_choice("sizing", sizing, get_args(Sizing))
    if sizing == "long-run":
        volatility = np.sqrt(model.long_run_variance(weights.to_numpy()))
    else:
        book = weights.to_numpy()[:, None]
        book = model.lead_lag.books_over(model.year, book) if model.lead_lag else book
        volatility = np.sqrt(model.next_period().variance(book)[0])
    return float(volatility * np.sqrt(model.periods_per_year))

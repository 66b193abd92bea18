"""What a book loses when its assets earn given returns."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats
from tailfactors.data.display import Displayed
from tailfactors.errors import OptionError
from tailfactors.factors.risk_model import RiskModel
from tailfactors.risk.books import books_for
from tailfactors.risk.doubts import loss_style
from tailfactors.risk.exposures import Holdings, as_exposures, on_model


@dataclass(frozen=True, eq=False, repr=False)
class Stress(Displayed):
    """A loss is positive, in the units of the holdings."""

    loss: float
    by_asset: pd.DataFrame
    """Each holding's weight, return and loss; in a replay, also the periods that were imputed.

    A currency's loss is on what its positions are worth at the end.
    """
    notices: tuple[str, ...] = ()

    def headline(self) -> str:
        style = loss_style(self.loss)
        return f"Stress: a loss of {self.loss:{style}}, and the holdings that lose most"

    def _shown(self) -> pd.DataFrame:
        return self.by_asset.nlargest(10, "loss")


def floored(model: RiskModel, returns: Floats) -> Floats:
    return np.maximum(returns, -1) if model.compounds else returns


def outcome(model: RiskModel, holdings: Holdings, returns: Floats) -> Stress:
    """`returns` are for the assets of the model that the holdings are mapped onto."""
    mapped = as_exposures(model, holdings)
    model, weights = on_model(model, mapped or holdings)
    books = books_for(model, weights)
    if len(books.names) > 1:
        raise OptionError("a stress test takes one book: pass a single column of the holdings")
    returns, held = floored(model, returns), books.weights[:, 0]
    losses = -held * returns - (mapped.cross_terms(returns) if mapped else 0)
    table = pd.DataFrame({"weight": held, "return": returns, "loss": losses}, model.assets)
    return Stress(float(losses.sum()), table[(held != 0) | (losses != 0)].rename_axis("asset"))

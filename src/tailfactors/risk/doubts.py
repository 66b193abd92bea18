"""Say where a jump in doubt moves a risk figure, with the figure both ways."""

from dataclasses import replace

import numpy as np

from tailfactors.arrays import Floats
from tailfactors.data.quality.naming import named_returns
from tailfactors.factors.model import FactorModel
from tailfactors.factors.risk_model import RiskModel
from tailfactors.parallel.blas import threads_for
from tailfactors.risk.books import Books
from tailfactors.risk.measures import measure
from tailfactors.risk.scenarios import Scenarios

# A result has moved when it differs by this share of itself.
MATERIAL = 0.02


def loss_style(loss: float) -> str:
    """From a thousand on, a figure is money."""
    return ",.0f" if abs(loss) >= 1000 else ".4g"


def held_doubts(model: FactorModel, weights: Floats) -> str:
    """The jumps in doubt that were worth a tenth of some book's volatility or more, by name."""
    panel, doubts = model.panel, model.panel.doubts
    if not len(doubts):
        return ""
    errors = np.abs(panel.outcomes[doubts.rows, doubts.columns] - doubts.corrected)
    stakes = errors[:, None] * np.abs(weights[doubts.columns])
    matters = (stakes > np.sqrt(model.next_period().variance(weights)) / 10).any(axis=1)
    return named_returns(panel, doubts.where(np.asarray(matters)), 3)


def doubts_in_forecast(
    model: RiskModel, books: Books, scenarios: Scenarios, var: Floats, es: Floats
) -> list[str]:
    """A notice for the book that is moved most, if any is."""
    if not isinstance(model, FactorModel) or not (jumps := held_doubts(model, books.weights)):
        return []
    with threads_for():
        other = measure(
            replace(scenarios, next_period=model.without_doubts().over(scenarios.horizon)),
            books.weights,
        )
    shifts = np.maximum(np.abs(other.var - var), np.abs(other.es - es)) / np.maximum(es, 1e-300)
    if shifts[book := int(shifts.argmax())] < MATERIAL:
        return []
    of = "" if books.is_single else f" of {books.names[book]}, the book most affected,"
    figures = var[book], es[book], other.var[book], other.es[book]
    style = loss_style(es[book])
    return [
        f"The forecast counts {jumps} as real: VaR{of} is {figures[0]:{style}} and ES "
        f"{figures[1]:{style}}. As an error in the data, they would be {figures[2]:{style}} and "
        f"{figures[3]:{style}}."
    ]

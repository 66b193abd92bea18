"""A fitted model's lead and lag."""

from typing import TYPE_CHECKING

from tailfactors.factors.imputation import filled
from tailfactors.factors.serial.lead_lag import LeadLag
from tailfactors.factors.serial.search import find_lead_lag
from tailfactors.parallel.blas import threads_for

if TYPE_CHECKING:
    from tailfactors.factors.model import FactorModel

# Lags change as markets do, so older periods are left out.
_PERIODS = 1000
_LEAST_SEEN = 0.8


def lead_lag_of(model: "FactorModel") -> LeadLag | None:
    """It follows from the history and the fitted tables alone, so a saved model has the same."""
    recent = model.aligned.returns.rows(slice(-_PERIODS, None))
    returns = model.simple(filled(model, model.aligned.returns)[-_PERIODS:])
    with threads_for():
        return find_lead_lag(returns, recent.counts >= _LEAST_SEEN * len(returns))

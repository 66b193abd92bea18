"""From a fitted model's tables to its moving volatility."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from tailfactors.arrays import Floats
from tailfactors.data.panel import Panel
from tailfactors.factors.aligning import as_single_periods
from tailfactors.factors.estimation.usable import usable_returns
from tailfactors.factors.revisions import first_revisable_row
from tailfactors.factors.volatility.decomposition import FactorTables
from tailfactors.factors.volatility.dynamics import Dynamics
from tailfactors.stats.masked import MaskedPanel

if TYPE_CHECKING:
    from tailfactors.factors.model import FactorModel


def dynamics_of(model: "FactorModel") -> Dynamics:
    """An updated model keeps the parameters that it came from, and filters the new periods."""
    if model.origin is None:
        tables = (model.factor_weights, model.loadings, model.volatilities)
        weights, loadings, volatilities = (table.to_numpy() for table in tables)
        observed, factors = model.aligned
        return Dynamics.fitted(
            _as_simple(model, observed),
            FactorTables(
                factors, weights, loadings, volatilities, model.in_factors, model.periods_per_year
            ),
            model.saved_dynamics,
        )
    later = slice(len(model.origin.returns), None)
    if later.start == len(model.returns):
        return model.origin.dynamics
    factors = model.factor_returns.to_numpy()
    observed, factors = as_single_periods(model, model.panel, model.observed, factors)
    return model.origin.dynamics.advanced(_as_simple(model, observed.rows(later)), factors[later])


def dynamics_after(
    model: "FactorModel", panel: Panel, first: int, stops: Sequence[int]
) -> Iterator[Dynamics]:
    """Each knows only the rows before its stop. Those that see them alike are filtered together."""
    settled = first_revisable_row(panel, first)
    views = [(early, early[-1])] if (early := [stop for stop in stops if stop <= settled]) else []
    views += [([stop], stop) for stop in stops if stop > settled]
    for together, last in views:
        known = panel.part(slice(last))
        observed = usable_returns(known, model.settings.scaling)[0]
        observed, factors = as_single_periods(model, known, observed, model.factors_in(observed))
        later = observed.rows(slice(first, None))
        counts = [stop - first for stop in together]
        yield from model.dynamics.after_each(_as_simple(model, later), factors[first:], counts)


def residual_returns(model: "FactorModel") -> Floats:
    fit, (loadings, _) = model.dynamics.fit.decomposition, model.dynamics.named_factors()
    # By asset, as the returns are laid out.
    explained = (loadings @ (model.factor_returns.to_numpy() - fit.factor_means).T).T
    explained += fit.means
    return model.simple(model.observed.with_nan()) - explained


def _as_simple(model: "FactorModel", observed: MaskedPanel) -> MaskedPanel:
    is_log = model.settings.kind == "log"
    return replace(observed, values=model.simple(observed.values)) if is_log else observed

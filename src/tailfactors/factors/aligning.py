"""The returns that risk is learnt from, each set against the factors of its own period."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tailfactors.arrays import Floats, Mask
from tailfactors.data.panel import Panel
from tailfactors.factors.estimation.bridging import bridged
from tailfactors.factors.estimation.spans import over_spans
from tailfactors.factors.estimation.twins import find_twins, twins_among
from tailfactors.factors.estimation.usable import gaps_spanned
from tailfactors.factors.volatility.jumps import Jumps
from tailfactors.stats.masked import MaskedPanel

if TYPE_CHECKING:
    from tailfactors.factors.model import FactorModel


class Aligned(NamedTuple):
    returns: MaskedPanel
    factors: Floats
    """With no closed market presumed to have shared another asset's jump."""


def aligned(model: "FactorModel") -> Aligned:
    """The model's usable returns, with spans as single periods and twins traced back."""
    given = model.factor_returns.to_numpy()
    returns, factors = as_single_periods(model, model.panel, model.observed, given)
    return Aligned(_traced_back(model, returns), factors)


def as_single_periods(
    model: "FactorModel", panel: Panel, observed: MaskedPanel, factors: Floats
) -> Aligned:
    """A return r over n periods as B·f + (r − B·Σf) / √n, with f its last period's factors.

    `observed` is the usable returns of `panel`, which hold r / √n.
    """
    if observed.missing is None:
        return Aligned(observed, factors)
    shared, own = _without_jumps(model, observed, factors)
    gaps = gaps_spanned(panel, model.settings.scaling)
    gaps = gaps.where(~observed.missing[gaps.stops, gaps.columns])
    shifts = shared[gaps.stops] - over_spans(shared, gaps)
    values = observed.values.copy("K")
    values[gaps.stops, gaps.columns] += np.vecdot(shifts, model.loadings.to_numpy()[gaps.columns])
    returns, has_gaps = MaskedPanel(values, observed.missing), _has_gaps(observed.missing)
    twins = twins_among((model.origin or model).observed, has_gaps, np.ones_like(has_gaps))
    if len(twins.followers):
        returns = bridged(returns, observed, gaps, twins, panel)
    return Aligned(returns, shared + own)


def _has_gaps(missing: Mask) -> Mask:
    return np.asarray((missing[1:] > missing[:-1]).any(axis=0))


def _without_jumps(
    model: "FactorModel", observed: MaskedPanel, factors: Floats
) -> tuple[Floats, Floats]:
    """The factor returns had no asset jumped on its own, and the jumps' direct part of them."""
    own, volatilities = np.zeros_like(factors), model.volatilities.to_numpy()
    scales = np.where(volatilities > 0, volatilities, np.inf)
    scores = np.divide(observed.values, scales, dtype=np.float32)
    jumps = Jumps.taken_from(scores, model.in_factors, volatilities)
    if not len(jumps.sizes):
        return factors, own
    values, shared, rows = observed.values.copy("K"), factors.copy(), np.unique(jumps.periods)
    values[jumps.periods, jumps.assets] -= jumps.sizes
    shared[rows] = model.factors_in(MaskedPanel(values, observed.missing))[rows]
    weights = model.factor_weights.to_numpy()[jumps.assets]
    np.add.at(own, jumps.periods, jumps.sizes[:, None] * weights)
    return shared, own


def _traced_back(model: "FactorModel", observed: MaskedPanel) -> MaskedPanel:
    """Before its listing, a twin has its leader's residual, and its own difference, repeated."""
    if observed.missing is None or not len((twins := find_twins(model.observed)).followers):
        return observed
    values, missing = observed.values.copy("K"), observed.missing.copy("K")
    factors, loadings = model.factor_returns.to_numpy(), model.loadings.to_numpy()
    for follower, leader, ratio in zip(*twins, strict=True):
        tilt = loadings[follower] - ratio * loadings[leader]
        implied = ratio * values[:, leader] + factors @ tilt
        differences = (values[:, follower] - implied)[~missing[:, [follower, leader]].any(axis=1)]
        early = slice(missing[:, follower].argmin())
        missing[early, follower] = missing[early, leader]
        implied[early] += np.resize(differences, early.stop)
        values[early, follower] = np.where(missing[early, leader], 0, implied[early])
    return MaskedPanel(values, missing)

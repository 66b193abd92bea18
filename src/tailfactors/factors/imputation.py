"""What assets would have earned where they have no returns."""

from typing import TYPE_CHECKING

import numpy as np

from tailfactors.arrays import Floats, Integers, Mask
from tailfactors.stats.low_rank import LowRankCovariance
from tailfactors.stats.masked import MaskedPanel

if TYPE_CHECKING:
    from tailfactors.factors.model import FactorModel

# Each set of assets present costs a solve, and together they get about this many operations.
_WORK = 1e10
_FEWEST_STRETCHES = 4
_CASH_LIKE = 0.05
# This share of each variance is taken as noise, so that no gap between twins is levered.
_LEAST_NOISE = 1e-3


def imputed(model: "FactorModel", earned: Floats, absent: Mask, ended: Mask) -> Floats:
    """`earned`, with the `absent` cells at E[absent | present] = Σₐₚ·Σₚₚ⁻¹·rₚ.

    Σ is the long-run covariance, so that the imputed returns add up rightly over a stretch.
    """
    if not absent.any():
        return earned
    covariance, result = model.over_year().covariance, earned.copy()
    if len(covariance.root) > len(model.assets):
        root = np.asarray(np.linalg.qr(covariance.root, mode="r"))
        covariance = LowRankCovariance(covariance.diagonal, root)
    is_known = ~(absent | ended) & _is_informative(model, covariance)
    floor = -1 if model.compounds else -np.inf
    for rows in _stretches(is_known, absent, covariance.root.size * len(covariance.root)):
        known = np.flatnonzero(is_known[rows].all(axis=0))
        wanted = np.flatnonzero(absent[rows].any(axis=0))
        implied = _expected(covariance, known, wanted, earned[rows][:, known])
        cells = rows[:, None], wanted
        result[cells] = np.where(absent[cells], np.maximum(implied, floor), earned[cells])
    return result


def _is_informative(model: "FactorModel", covariance: LowRankCovariance) -> Mask:
    """A bill's return is interest, which is many times its risk and says nothing of the others."""
    variances = covariance.variances()
    return np.asarray(variances > _CASH_LIKE**2 * np.median(variances[model.in_factors]))


def _stretches(is_known: Mask, absent: Mask, cost: int) -> list[Integers]:
    """The rows to impute, cut where the assets present change; in a wide panel, less often."""
    rows = np.flatnonzero(absent.any(axis=1))
    cuts = 1 + np.flatnonzero((is_known[rows[1:]] != is_known[rows[:-1]]).any(axis=1))
    most = max(int(_WORK / max(cost, 1)), _FEWEST_STRETCHES)
    return np.split(rows, cuts[:: max(-(-len(cuts) // most), 1)])


def _expected(
    covariance: LowRankCovariance, known: Integers, wanted: Integers, returns: Floats
) -> Floats:
    """With Σ = D + RᵀR, this is Rₐᵀ·(I + Rₚ·Dₚ⁻¹·Rₚᵀ)⁻¹·Rₚ·Dₚ⁻¹·rₚ, for each row of `returns`."""
    root = covariance.root[:, known]
    noise = np.sqrt(covariance.diagonal[known] + _LEAST_NOISE * np.square(root).sum(axis=0))
    root /= noise
    inner = root @ root.T + np.eye(len(root))
    return np.linalg.solve(inner, root @ (returns / noise).T).T @ covariance.root[:, wanted]


def filled(model: "FactorModel", observed: MaskedPanel | None = None) -> Floats:
    """The usable returns, or these, with each gap at what the asset's loadings imply."""
    observed = observed or model.observed
    if observed.missing is None:
        return observed.values
    implied = (model.loadings.to_numpy() @ model.factor_returns.to_numpy().T).T
    return np.where(observed.missing, implied, observed.values)


def long_run_variance(model: "FactorModel", weights: Floats) -> float:
    """Over the history, with each asset that was not trading as risky as when it was."""
    observed = model.aligned.returns
    earned = observed.values @ weights
    if observed.missing is None:
        return float(np.var(earned, ddof=1))
    gappy = np.flatnonzero((observed.counts < len(earned)) & (weights != 0))
    absent = observed.missing[:, gappy]
    implied = absent @ (model.loadings.to_numpy()[gappy] * weights[gappy, None])
    earned += np.vecdot(implied, model.factor_returns.to_numpy())
    unseen = absent.mean(axis=0) * weights[gappy] ** 2 @ model.residual_variances.to_numpy()[gappy]
    return float(np.var(earned, ddof=1) + unseen)

"""Ledoit and Wolf's shrinkage of the sample covariance toward a multiple of the identity.

Σ = a·I + b·XᵀX. Both terms follow from the Gram matrix of X's shorter side, as does Σ⁻¹.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from tailfactors.arrays import Floats
from tailfactors.stats.low_rank import LowRankCovariance


def ledoit_wolf(centred: Floats) -> LowRankCovariance:
    _, a, b = _terms(centred)
    return LowRankCovariance(np.full(centred.shape[1], a), centred * np.sqrt(b))


def ledoit_wolf_solve(centred: Floats, vector: Floats) -> Floats:
    """Σ⁻¹·v, which with few periods is (v − b·Xᵀ·(a·I + b·XXᵀ)⁻¹·X·v) / a."""
    gram, a, b = _terms(centred)
    gram *= b
    gram[np.diag_indices_from(gram)] += a
    factor = cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
    if len(gram) == len(vector):
        return cho_solve(factor, vector, check_finite=False)
    return (vector - b * cho_solve(factor, centred @ vector, check_finite=False) @ centred) / a


def _terms(centred: Floats) -> tuple[Floats, float, float]:
    n_periods, n_assets = centred.shape
    short = centred if n_periods < n_assets else centred.T
    gram, lengths = short @ short.T, np.einsum("tn,tn->t", centred, centred)
    squared_norm = np.vdot(gram, gram) / n_periods**2
    level = lengths.mean() / n_assets
    noise = (np.square(lengths).mean() - squared_norm) / n_periods
    shrinkage = float(np.clip(noise / max(squared_norm - n_assets * level**2, 1e-300), 1e-9, 1))
    return gram, shrinkage * level, (1 - shrinkage) / n_periods

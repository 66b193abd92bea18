"""Standardise returns, and split what the filters leave into principal factors and residuals."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tailfactors.arrays import Floats, Mask
from tailfactors.factors.volatility.jumps import Jumps, without_jumps
from tailfactors.stats.eigen import covariance, whiten
from tailfactors.stats.masked import MaskedPanel
from tailfactors.stats.moments import is_constant


class FactorTables(NamedTuple):
    """A factor model over its whole history, on plain arrays."""

    factor_returns: Floats
    factor_weights: Floats
    loadings: Floats
    volatilities: Floats
    tradable: Mask
    periods_per_year: float


@dataclass(frozen=True, eq=False)
class Decomposition:
    means: Floats
    means_of_jumps: Floats
    volatilities: Floats
    """Without what jumps add."""
    factor_means: Floats
    factor_weights: Floats
    to_principal: Floats
    """Turns the model's centred factor returns into unit-variance principal ones."""

    def standardised(self, panel: MaskedPanel) -> tuple[Floats, Mask]:
        """The scores, which are zero where not seen."""
        moves = self.volatilities > 0
        standard = np.empty_like(panel.values, np.float32)
        np.subtract(
            panel.values, self.means - self.means_of_jumps, out=standard, casting="same_kind"
        )
        standard /= np.where(moves, self.volatilities, 1).astype(np.float32)
        # The filters run down the periods, so each period's assets are laid side by side.
        scores, seen = np.ascontiguousarray(standard), np.empty(standard.shape, bool)
        seen[:] = moves if panel.missing is None else moves & ~panel.missing
        scores *= seen
        return scores, seen

    @cached_property
    def _weights(self) -> Floats:
        """The factor portfolios, for scores."""
        return (self.factor_weights * self.volatilities[:, None]).astype(np.float32)

    def imputed_factors(self, scores: Floats, seen: Mask, factor_returns: Floats) -> Floats:
        """The part of the factors that the scores do not earn, which stands for the gaps."""
        jumpy = np.flatnonzero(self.means_of_jumps)
        shifts = seen[:, jumpy] @ (self.means_of_jumps[jumpy, None] * self.factor_weights[jumpy])
        return np.asarray(factor_returns - self.factor_means - scores @ self._weights + shifts)

    def jumps_from(self, scores: Floats) -> Jumps:
        return Jumps.taken_from(
            scores, np.asarray(self.factor_weights.any(axis=1)), self.volatilities
        )

    def series(self, scores: Floats, seen: Mask, imputed: Floats, loadings: Floats) -> Floats:
        """The principal factors and the residuals side by side, from filtered scores."""
        n_factors = len(self.to_principal)
        series = np.empty((len(scores), n_factors + scores.shape[1]), np.float32)
        series[:, :n_factors] = (imputed + scores @ self._weights) @ self.to_principal
        np.multiply(scores, self.volatilities.astype(np.float32), out=series[:, n_factors:])
        take_out(loadings, series, seen)
        return series


def decomposition_of(panel: MaskedPanel, tables: FactorTables) -> tuple[Decomposition, Floats]:
    """With it come the long-run loadings on its principal factors."""
    factor_returns, factor_weights, loadings, volatilities, tradable, _ = tables
    moves = ~is_constant(volatilities, panel.means)
    scale = np.where(moves, volatilities, np.inf)
    to_principal = _principal_basis(factor_returns, loadings[tradable] / scale[tradable, None])
    factor_means = factor_returns.mean(axis=0)
    principal = (factor_returns - factor_means) @ to_principal
    long_run = loadings @ covariance(factor_returns) @ to_principal * moves[:, None]
    means = panel.means - _means_where_seen(panel, principal, long_run)
    of_jumps, usual = without_jumps(panel, means, volatilities * moves)
    parts = Decomposition(means, of_jumps, usual, factor_means, factor_weights, to_principal)
    return parts, long_run


def _principal_basis(factor_returns: Floats, scaled_loadings: Floats) -> Floats:
    """Risk is modelled on the principal factors, so that it does not depend on the rotation."""
    whitening = whiten(factor_returns)[1]
    white_loadings = scaled_loadings @ covariance(factor_returns) @ whitening
    axes = np.linalg.eigh(white_loadings.T @ white_loadings)[1][:, ::-1]
    return whitening @ axes * np.copysign(1, (white_loadings @ axes).sum(axis=0))


def _means_where_seen(panel: MaskedPanel, principal: Floats, loadings: Floats) -> Floats:
    if panel.missing is None:
        return np.zeros(len(loadings))
    absent = MaskedPanel(panel.missing.astype(np.float32), None).against(principal)
    return -np.vecdot(absent, loadings) / np.maximum(panel.counts, 1)


def take_out(loadings: Floats, series: Floats, seen: Mask) -> None:
    """Subtract from the residuals what these loadings explain."""
    factors, residuals = np.split(series, [loadings.shape[1]], axis=1)
    residuals -= factors @ loadings.T.astype(np.float32)
    residuals *= seen

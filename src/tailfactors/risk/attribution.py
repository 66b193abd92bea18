"""Euler shares of volatility, expected shortfall and the fourth moment, for one book."""

import numpy as np

from tailfactors.risk.measures import observable_level
from tailfactors.risk.scenarios import Scenarios
from tailfactors.stats.arrays import Floats
from tailfactors.stats.tails import tail_weights

MEASURES = ("volatility", "es", "fourth_moment")


def risk_shares(scenarios: Scenarios, weights: Floats) -> tuple[Floats, Floats]:
    """Shares that sum to 1 in each of three columns: by asset; and by factor, then the residual."""
    dynamics = scenarios.dynamics
    shocks, n_factors = dynamics.shocks, dynamics.shocks.n_factors
    if not (variance := dynamics.variance(weights[:, None])[0]) > 0:
        return np.zeros((len(weights), 3)), np.zeros((n_factors + 1, 3))
    weights = weights / np.sqrt(variance)
    exposures = dynamics.exposures(weights[:, None])[:, 0]

    def normalised(slopes: Floats) -> Floats:
        return slopes / (exposures @ slopes)

    # A measure is its scenario value × the model's volatility / the scenarios' own volatility,
    # so its slope in each exposure has those three parts.
    sampled = shocks.history.T @ (shocks.history @ exposures.astype(np.float32))
    correction = normalised(_covariance_slopes(scenarios, exposures)) - normalised(sampled)
    slopes = normalised(_scenario_slopes(scenarios, exposures)) + correction[:, None]
    slopes *= dynamics.volatilities[:, None]

    by_principal, by_residual = slopes[:n_factors], weights[:, None] * slopes[n_factors:]
    by_asset = weights[:, None] * (shocks.loadings @ by_principal) + by_residual
    factor_exposures = shocks.to_principal @ (weights @ shocks.loadings)
    by_factor = factor_exposures[:, None] * np.linalg.solve(shocks.to_principal.T, by_principal)
    return by_asset, np.vstack([by_factor, by_residual.sum(axis=0)])


def _scenario_slopes(scenarios: Scenarios, exposures: Floats) -> Floats:
    pieces = scenarios.pieces(exposures[:, None])[:, 0]
    piece_weights = np.zeros((len(pieces), len(MEASURES)))
    for batch in scenarios.batches():
        profits = (batch @ pieces).astype(float)
        in_tail = np.zeros_like(profits)
        tail = tail_weights(len(profits), observable_level(scenarios))
        in_tail[np.argpartition(profits, len(tail) - 1)[: len(tail)]] = tail
        piece_weights += batch.T @ np.column_stack([profits, in_tail, profits**3])
    return scenarios.per_series(piece_weights)


def _covariance_slopes(scenarios: Scenarios, exposures: Floats) -> Floats:
    shocks = scenarios.dynamics.shocks
    factor, residual = np.split(exposures, [shocks.n_factors])
    common = shocks.factor_root.T @ (shocks.factor_root @ factor)
    return np.concatenate([common, shocks.residual_covariance.times(residual)])

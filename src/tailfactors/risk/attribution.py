"""Euler shares of volatility, expected shortfall and the fourth moment, for one book.

A measure ρ of degree d is Σ wᵢ·∂ρ/∂wᵢ / d. For each of these three, a part's share of it is
E[g(P)·Pᵢ] / E[g(P)·P], where Pᵢ is that part of the profit P, and g is P, 1 in the tail, or P³.
For VaR it is 1 at a single scenario, which is noise, so Harrell and Davis's weights spread it over
the neighbouring ranks.
"""

from collections.abc import Sequence

import numpy as np

from tailfactors.arrays import Floats
from tailfactors.factors.next_period import NextPeriod
from tailfactors.risk.compounding import batch_profits, piece_weights
from tailfactors.risk.scenarios import Scenarios
from tailfactors.risk.sleeves import Sleeves, sleeves_of
from tailfactors.stats.tails import quantile_weights, tail_weights, threshold_level

MEASURES = ("volatility", "es", "fourth_moment")


def risk_shares(
    scenarios: Scenarios, weights: Floats, measures: Sequence[str] = MEASURES
) -> tuple[Floats, Floats]:
    """Shares that sum to 1 for each measure: by asset; and by factor, then the residual."""
    next_period = scenarios.next_period
    n_assets = len(weights)
    if not (variance := next_period.variance(weights[:, None])[0]) > 0:
        return np.zeros((n_assets, len(measures))), np.zeros(
            (next_period.n_factors + 1, len(measures))
        )
    book = weights[:, None] / np.sqrt(variance)
    exposures = next_period.exposures(book)[:, 0]

    def shares(slopes: Floats) -> Floats:
        factor, residual = np.split(
            (slopes * next_period.volatilities)[:, None], [next_period.n_factors]
        )
        return _shares(next_period, book, factor[:, None], residual)

    # A measure is its scenario value × the model's volatility / the scenarios' own volatility,
    # so its slope in each exposure has those three parts.
    profits = next_period.shocks @ (exposures * scenarios.matched).astype(np.float32)
    sampled = next_period.shocks.T @ profits * scenarios.matched
    total = _scenario_shares(sleeves_of(scenarios, book), measures)
    total += shares(_covariance_slopes(next_period, exposures)) - shares(sampled)
    return total[:n_assets], total[n_assets:]


def _shares(next_period: NextPeriod, holdings: Floats, factor: Floats, residual: Floats) -> Floats:
    """Each asset's share, then each factor's, then the residuals'; one column a measure.

    `holdings` is assets × sleeves. The slopes are `factor`, principal factors × sleeves × measures,
    and `residual`, assets × measures.
    """
    by_residual = holdings.sum(axis=1, keepdims=True) * residual
    by_asset = by_residual + np.einsum(
        "ns,nk,ksm->nm", holdings, next_period.loadings, factor, optimize=True
    )
    exposures = next_period.basis @ next_period.loadings.T @ holdings
    slopes = np.tensordot(np.linalg.inv(next_period.basis.T), factor, 1)
    by_factor = np.einsum("ks,ksm->km", exposures, slopes)
    totals = by_asset.sum(axis=0)
    parts = np.vstack([by_asset, by_factor, by_residual.sum(axis=0)])
    return parts / np.where(totals != 0, totals, 1)


def _scenario_shares(sets: list[Sleeves], measures: Sequence[str]) -> Floats:
    scenarios = sets[0].scenarios
    weights = [np.zeros((*sleeves.pieces.shape, len(measures))) for sleeves in sets]
    for batch in range(scenarios.n_batches):
        emphasis = _emphasis(scenarios, batch_profits(sets, batch)[:, 0].astype(float), measures)
        for sleeves, total in zip(sets, weights, strict=True):
            total += piece_weights(sleeves, batch, emphasis)
    holdings, factor, residual = zip(*map(_slopes, sets, weights), strict=True)
    return _shares(
        scenarios.next_period, np.hstack(holdings), np.hstack(factor), np.sum(residual, axis=0)
    )


def _slopes(sleeves: Sleeves, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """What `_shares` takes, from the weights of these sleeves' pieces."""
    next_period = sleeves.scenarios.next_period
    (n_assets, n_factors), (common, own) = next_period.loadings.shape, np.split(weights, 2)
    factor = np.tensordot(next_period.shocks[:, :n_factors].T, common, 1)
    factor *= sleeves.scenarios.volatilities[:n_factors, None, None]

    holdings, residual = (np.zeros((n_assets, size)) for size in weights.shape[1:])
    amounts = 1 if sleeves.amounts is None else sleeves.amounts.T
    holdings[sleeves.assets] = sleeves.mixes * amounts
    by_sleeve = np.tensordot(sleeves.residuals.T, own.astype(np.float32), 1)
    in_its_own = by_sleeve[np.arange(len(by_sleeve)), np.abs(sleeves.mixes).argmax(axis=1)]
    residual[sleeves.assets] = in_its_own * sleeves.residual_volatilities[:, None]
    return holdings, factor, residual


def _emphasis(scenarios: Scenarios, profits: Floats, measures: Sequence[str]) -> Floats:
    """Scenarios × measures: each measure's slope in each scenario's profit, up to a constant."""
    level = scenarios.level
    if scenarios.horizon == 1:
        # The fitted tail has no scenarios of its own, so it is shared as those that it extends.
        level = min(level, threshold_level(len(profits)))
    tail, in_tail = tail_weights(len(profits), level), np.zeros_like(profits)
    in_tail[np.argpartition(profits, len(tail) - 1)[: len(tail)]] = tail
    slopes = {"volatility": profits, "es": in_tail, "fourth_moment": profits**3}
    if "var" in measures:
        slopes["var"] = quantile_weights(len(profits), level)[profits.argsort().argsort()]
    return np.column_stack([slopes[name] for name in measures])


def _covariance_slopes(next_period: NextPeriod, exposures: Floats) -> Floats:
    factor, residual = np.split(exposures, [next_period.n_factors])
    common = next_period.factor_root.T @ (next_period.factor_root @ factor)
    return np.concatenate([common, next_period.residual_covariance.times(residual)])

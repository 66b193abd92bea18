"""The risk of the signals that optimisers chase, where the factors do not span it.

A shrunk covariance Σ forecasts the book Σ⁻¹α well for a signal α drawn at random. It does not for
a budget (α = 1, which is minimum variance), for volatility (equal Sharpe ratios), or for past
returns: each is a weak factor of its own, which a few years cannot resolve and on which the
optimiser loads fully. So Σ is rebuilt without the last quarter of the history, and each signal's
book is held through that quarter. If it realises ρ times its predicted variance, Σ gains the term

    (ρ − 1)·ααᵀ / αᵀΣ⁻¹α,

which multiplies the variance of Σ⁻¹α by ρ, and hardly touches a book that was chosen without α.
"""

import numpy as np

from tailfactors.arrays import Floats, Integers
from tailfactors.factors.volatility.covariance import ShockCovariance, clipped
from tailfactors.factors.volatility.decomposition import FactorTables
from tailfactors.factors.volatility.fitting import VolatilityFit
from tailfactors.stats.ewma import MEMORY_ROWS, recency
from tailfactors.stats.low_rank import LowRankCovariance

_FEWEST_HELD_OUT = 12
_MOST_REBALANCES = 20
# Among so few, a weak factor has nowhere to hide, and half of what is measured is chance.
_FEW_ASSETS = 15
# A signal's variance for a unit of exposure is the same in a sample of the assets.
_MOST_ASSETS = 600
# A signal of which the factors leave less than this share is theirs.
_SPANNED = 1e-4


def signal_rows(fit: VolatilityFit, returns: Floats, tables: FactorTables) -> Floats:
    """Rows for the root of the residual shocks' covariance: none, or all, with the budget first."""
    n_factors, shrinkage, pace = fit.n_factors, fit.shrinkage, fit.pace
    common, own = np.split(fit.scales, [n_factors])
    today = fit.layers.levels(fit.states)
    # In units of the residuals' volatilities, which are zero for an asset that takes no part.
    loadings = fit.loadings * common / np.where(own > 0, own, np.inf)[:, None]
    volatilities = own * np.sqrt(today.assets) * tables.tradable
    usable, shocks = np.flatnonzero(volatilities), fit.shocks[-MEMORY_ROWS:]
    if fit.layers.spreads:
        shocks = shocks.copy()
        fit.spreads.stretch(shocks[:, n_factors:], np.sqrt(today.spreads))
    none = np.empty((0, len(volatilities)))
    cut = len(shocks) - len(shocks) // 4
    if len(shocks) - cut < max(_FEWEST_HELD_OUT, n_factors) or len(usable) < 2:
        return none
    usable = usable[np.argsort(volatilities[usable], kind="stable")]
    sampled = slice(None, None, -(-len(usable) // _MOST_ASSETS))
    tested = usable[sampled]
    shocks = np.take(shocks, np.concatenate([np.arange(n_factors), n_factors + tested]), axis=1)

    def covariance(stop: int) -> tuple[LowRankCovariance, Floats]:
        (known,) = clipped(shocks[:stop], [stop])
        fitted = ShockCovariance(known, shrinkage[tested], recency(stop, pace))
        exposures = loadings[tested] + fitted.slopes
        root = np.empty((n_factors + stop, len(tested)))
        root[:n_factors] = fitted.factor_root @ exposures.T
        fitted.rows(out=root[n_factors:])[:] *= fitted.kept
        return LowRankCovariance(fitted.diagonal, root), exposures

    held_out = shocks[cut:, :n_factors] @ loadings[tested].T + shocks[cut:, n_factors:]
    holds = np.array_split(held_out, min(len(held_out), _MOST_REBALANCES))
    stops = len(returns) - len(held_out) + np.cumsum([0, *map(len, holds)])
    total = fit.decomposition.volatilities * np.sqrt(today.assets)
    signals = _signals(returns, stops, total, tables.periods_per_year)
    early, exposures = covariance(cut)
    chased = np.hstack(list(_unspanned(signals[:-1, tested], volatilities[tested], exposures)))
    books = early.solve(chased)
    books /= np.sqrt(np.maximum(np.vecdot(books.T, chased.T), 1e-300))
    earned = np.vstack([*map(np.matmul, holds, np.split(books, len(holds), axis=1))])
    if not (excess := _excess(np.square(earned))).any():
        return none
    excess /= 1 + (_FEW_ASSETS / len(usable)) ** 2

    whole, exposures = covariance(len(shocks))
    current = loadings.copy()
    current[tested] = exposures
    (latest,) = _unspanned(signals[-1:, usable], volatilities[usable], current[usable])
    precision = np.vecdot(whole.solve(latest[sampled]).T, latest[sampled].T)
    rows = np.zeros((len(excess), len(volatilities)))
    rows[:, usable] = (latest * np.sqrt(excess / np.where(precision > 0, precision, np.inf))).T
    # Twins share a signal, even where one of them takes no part in the factors.
    return fit.spreads.stretch(rows, np.zeros(len(today.spreads)))


def _signals(
    returns: Floats, stops: Integers, volatilities: Floats, periods_per_year: float
) -> Floats:
    """Stops × assets × (one, volatility, 12-1 momentum, last month's return, the whole past's)."""
    month = max(1, round(periods_per_year / 12))
    first = max(stops[0] - 12 * month, 0)
    ages, recent = stops[:, None] - np.arange(first, len(returns)), returns[first:]
    momentum = ((ages > month) & (ages <= 12 * month)) @ recent
    reversal = ((ages > 0) & (ages <= month)) @ recent
    whole = (ages > 0) @ recent + returns[:first].sum(axis=0)
    return np.stack(np.broadcast_arrays(1.0, volatilities, momentum, reversal, whole), axis=2)


def _unspanned(signals: Floats, volatilities: Floats, loadings: Floats) -> Floats:
    """In the residuals' units, less what the loadings span; the later ones, less the budget too."""

    def norms(stack: Floats) -> Floats:
        return np.sqrt(np.einsum("snk,snk->sk", stack, stack))[:, None]

    scaled = signals / volatilities[:, None]
    basis = np.linalg.qr(loadings)[0]
    left = scaled - basis @ (basis.T @ scaled)
    for _ in range(2):
        left *= norms(left) > _SPANNED * norms(scaled)
        budget = left[..., :1] / np.maximum(norms(left[..., :1]), 1e-300)
        left[..., 1:] -= budget * (budget.mT @ left[..., 1:])
    return left


def _excess(squares: Floats) -> Floats:
    """ρ − 1 for each column. At x standard errors, it is taken one higher, times x² / (x² + 4).

    A signal's risk changes with time, and a limit suffers more from too little than too much.
    """
    excess = np.maximum(squares.mean(axis=0) - 1, 0)
    noise = squares.var(axis=0) / len(squares)
    return (excess + np.sqrt(noise)) * excess**2 / np.maximum(excess**2 + 4 * noise, 1e-300)

"""Find the portfolios whose returns are serially correlated.

Where one market follows another, their sum trends and their difference reverses, so lead and lag
show as the serial correlation of portfolios. Among all portfolios some would have it by chance.
So the candidates are chosen without looking at any lag, and then tested.
"""

import numpy as np
from scipy.special import ndtr

from tailfactors.arrays import Floats, Integers, Mask
from tailfactors.factors.serial.lead_lag import LeadLag
from tailfactors.stats.arma import Arma

_FEWEST_PERIODS = 36
# A family of candidates must show something at this false discovery rate before any is kept.
_STRICT = 0.005
# These levels are divided by the number of periods, since a short history hides a larger effect.
_LENIENT, _SMOOTHING_LEVEL = 20, 3
_MOST_PRINCIPAL = 12
# This many assets show the average one.
_MOST_AVERAGED = 200
_PERIODS_A_PORTFOLIO = 12
_MOST_HEDGED, _MOST_LEGS = 64, 10
# A hedge takes a further leg if its squared t-statistic is over this.
_CLEAR_LEG = 25
_NEIGHBOUR_ROWS, _ASSETS_AT_ONCE = 128, 512
_VOLATILITY_SPAN = 63
_ROUNDING = 1e-8


def find_lead_lag(returns: Floats, is_full: Mask) -> LeadLag | None:
    """From periods × assets with no gaps; None where nothing is significant.

    Only the assets that are `is_full` have enough returns of their own to be tested.
    """
    n_periods, n_assets = returns.shape
    returns = returns - returns.mean(axis=0)
    scales = np.sqrt(np.einsum("tn,tn->n", returns, returns) / n_periods)
    tested = np.flatnonzero(is_full & (scales > _ROUNDING * scales.max()))
    if n_periods < _FEWEST_PERIODS or not len(tested):
        return None
    scores = returns[:, tested]
    scores /= scales[tested]
    # Whole periods are scaled, which keeps every portfolio's return a sum of its holdings'.
    calm = 1 / _local_size(np.einsum("tn,tn->t", scores, scores)[:, None] / len(tested))
    scores *= calm
    room = n_periods // _PERIODS_A_PORTFOLIO
    principal = _principal(scores, min(_MOST_PRINCIPAL, room))
    linked = principal if _is_smoothed(scores) or _leads(scores @ principal) else principal[:, :0]
    hedges = _hedges(scores)
    evidence = _autocorrelation_scores(_steady(scores @ hedges))
    found = np.argsort(-np.abs(evidence))[: min(_discoveries(evidence, n_periods).sum(), room)]
    kept = _independent(scores, np.hstack([linked, hedges[:, found]]))
    kept = kept @ _autocorrelation_axes(scores @ kept)
    # Principal portfolios are there even if white, so that own noise leaves betas alone.
    weights = _independent(scores, np.hstack([kept, principal]))
    common = scores @ weights
    own = np.multiply(returns, calm, out=returns)
    loadings = own.T @ common / n_periods
    own -= (loadings @ common.T).T
    is_left = is_full & (np.einsum("tn,tn->n", own, own) > n_periods * _ROUNDING * scales**2)
    series = _steady(np.hstack([common, own], dtype=np.float32))
    is_serial = np.zeros(series.shape[1], bool)
    is_serial[: kept.shape[1]] = True
    left = common.shape[1] + np.flatnonzero(is_left)
    is_serial[left] = _discoveries(_autocorrelation_scores(series)[left], n_periods)
    if not is_serial.any():
        return None
    portfolios = np.zeros((n_assets, weights.shape[1]))
    portfolios[tested] = weights / scales[tested, None]
    return LeadLag(portfolios, loadings, Arma.of(series, is_serial))


def _local_size(squares: Floats) -> Floats:
    """The root of a centred moving average, which scales a move and its reversal alike."""
    half = _VOLATILITY_SPAN // 2
    n_rows = len(squares)
    sums = np.concatenate([squares[half::-1], squares, squares[: -half - 1 : -1]])
    np.cumsum(sums, axis=0, out=sums)
    local = sums[_VOLATILITY_SPAN:] - sums[:n_rows]
    local *= 1 / _VOLATILITY_SPAN
    local += np.maximum(0.1 * squares.mean(axis=0), 1e-30)
    return np.sqrt(local, out=local)


def _steady(series: Floats) -> Floats:
    """Each column over its own volatility at the time, so that no one crisis decides."""
    steady = series.astype(np.float32, order="F")
    steady /= _local_size(np.square(steady))
    steady -= steady.mean(axis=0)
    return steady


def _autocorrelation_scores(series: Floats) -> Floats:
    """Σ p / √Σ p², for p = x[t]·x[t−1]: standard normal under any tails or moving volatility."""
    return _standardised(series[1:] * series[:-1])


def _standardised(products: Floats) -> Floats:
    return products.sum(axis=0) / np.sqrt(np.maximum(np.square(products).sum(axis=0), 1e-30))


def _discoveries(scores: Floats, n_periods: int) -> Mask:
    """Benjamini and Hochberg's rule, on two-sided tests."""
    chances = 2 * ndtr(-np.abs(scores))
    ordered = np.sort(chances)
    rates = ordered * len(scores) / np.arange(1, len(scores) + 1)
    passes = (rates <= max(_LENIENT / n_periods, _STRICT)) & (rates <= _STRICT).any()
    return np.asarray(chances <= ordered[passes].max(initial=-1))


def _is_smoothed(returns: Floats) -> bool:
    """Whether the average column follows its own last return."""
    series = _steady(returns[:, :: -(-returns.shape[1] // _MOST_AVERAGED)])
    score = _standardised(np.vecdot(series[1:], series[:-1]))
    return bool(ndtr(-score) < _SMOOTHING_LEVEL / len(series))


def _leads(returns: Floats) -> bool:
    """Whether any column leads itself or another."""
    series = _steady(returns)
    first, second = np.triu_indices(series.shape[1])
    products = series[1:, first] * series[:-1, second] + series[1:, second] * series[:-1, first]
    return bool(_discoveries(_standardised(products), len(series)).any())


def _principal(scores: Floats, count: int) -> Floats:
    """Assets × the leading principal portfolios, by subspace iteration."""
    basis = scores[:: max(1, len(scores) // (3 * count))].T
    if basis.shape[1] >= len(basis):
        basis = np.eye(len(basis))
    else:
        rough = scores.astype(np.float32)
        for _ in range(3):
            basis = np.linalg.qr(rough.T @ (rough @ basis.astype(np.float32)))[0]
    returns = scores @ basis
    variances, axes = np.linalg.eigh(returns.T @ returns)
    return (basis @ axes[:, variances > _ROUNDING * variances[-1]])[:, ::-1][:, :count]


def _closest(scores: Floats) -> Integers:
    """The assets that lately moved most like some other."""
    if scores.shape[1] <= _MOST_HEDGED:
        return np.arange(scores.shape[1])
    recent = scores[-_NEIGHBOUR_ROWS:].astype(np.float32)
    recent /= np.maximum(np.linalg.norm(recent, axis=0), 1e-30)
    nearest = []
    for first in range(0, recent.shape[1], _ASSETS_AT_ONCE):
        correlations = np.abs(recent[:, first : first + _ASSETS_AT_ONCE].T @ recent)
        np.fill_diagonal(correlations[:, first:], 0)
        nearest.append(correlations.max(axis=1))
    return np.argsort(-np.concatenate(nearest), kind="stable")[:_MOST_HEDGED]


def _hedges(scores: Floats) -> Floats:
    """Assets × hedges: each close asset, less the few others that forward selection finds in it."""
    close = _closest(scores)
    gram, each = scores[:, close].T @ scores[:, close], np.arange(len(close))
    # books[i, j] is asset j, hedged with the legs that asset i has taken so far.
    books = np.tile(np.eye(len(close)), (len(close), 1, 1))
    left = np.tile(gram, (len(close), 1, 1))
    for _ in range(_MOST_LEGS):
        variances = np.einsum("ijj->ij", left)
        variances = np.where(variances > _ROUNDING * gram.diagonal(), variances, np.inf)
        gains = np.square(left[each, each]) / variances
        gains[each, each] = 0
        legs, gain = gains.argmax(axis=1), gains.max(axis=1)
        is_clear = gain * len(scores) > _CLEAR_LEG * (variances[each, each] - gain)
        if not is_clear.any():
            break
        betas = (left[each, legs] * (is_clear / variances[each, legs])[:, None])[..., None]
        books -= betas * books[each, legs][:, None]
        left -= betas * left[each, legs][:, None]
    hedges = np.zeros((scores.shape[1], len(close)))
    hedges[close] = books[each, each].T
    return hedges[:, left[each, each, each] > _ROUNDING * gram.diagonal()]


def _independent(scores: Floats, candidates: Floats) -> Floats:
    """Uncorrelated portfolios of unit variance, less any that the earlier ones nearly span."""
    returns = scores @ candidates
    gram, kept = returns.T @ returns / len(scores), np.empty((candidates.shape[1], 0))
    for number, unit in enumerate(np.eye(len(gram))):
        fresh = unit - kept @ (kept.T @ gram[number])
        if (variance := fresh @ gram @ fresh) > 0.02 * gram[number, number]:
            kept = np.column_stack([kept, fresh / np.sqrt(variance)])
    return candidates @ kept


def _autocorrelation_axes(white: Floats) -> Floats:
    """The rotation that leaves Γ₁ + Γ₁ᵀ diagonal, so that variances add over a horizon."""
    lagged = white[1:].T @ white[:-1]
    return np.asarray(np.linalg.eigh(lagged + lagged.T)[1])

"""Risk figures for many books at once, on plain arrays."""

from dataclasses import dataclass

import numpy as np

from tailfactors.arrays import Floats
from tailfactors.risk.compounding import batch_profits
from tailfactors.risk.scenarios import Scenarios
from tailfactors.risk.sleeves import sleeves_of
from tailfactors.stats.tails import extended_tail_losses, tail_losses

# A batch's profits are held for this many scenarios × books, so that memory grows with neither.
_CELLS_AT_ONCE = 2**24


@dataclass(frozen=True)
class Measures:
    """One entry a book."""

    volatility: Floats
    var: Floats
    es: Floats
    skewness: Floats
    excess_kurtosis: Floats
    var_error: Floats
    es_error: Floats


def measure(scenarios: Scenarios, weights: Floats) -> Measures:
    """The scenarios give the shape, and the model's covariance, which is less noisy, the size."""
    next_period = scenarios.next_period
    volatility = np.sqrt(next_period.variance(weights))
    # Unit-risk books keep single precision's powers in range, in weights or in money.
    books = weights / np.where(volatility > 0, volatility, np.inf)
    step = max(1, _CELLS_AT_ONCE // scenarios.batch_size)
    firsts = range(0, books.shape[1], step)
    batches = np.dstack([_by_batch(scenarios, books[:, first : first + step]) for first in firsts])
    var, es, second, third, fourth = batches.mean(axis=0)
    one_period, errors = second, np.zeros((2, len(second)))
    if scenarios.horizon > 1:
        exposures = next_period.exposures(books) * scenarios.matched[:, None]
        one_period = np.square(next_period.shocks @ exposures.astype(np.float32)).mean(axis=0)
        errors = batches[:, :2].std(axis=0, ddof=1) / np.sqrt(len(batches))
    size = volatility / np.sqrt(np.where(one_period > 0, one_period, 1))
    most = most_lost(scenarios, weights, es * size)
    # Adding zero keeps a book with no risk from showing −0.
    var, es = np.minimum([var * size, es * size], most) + 0.0
    var_error, es_error = errors * size
    skewness, kurtosis = _shape(second, third, fourth)
    return Measures(np.sqrt(second) * size, var, es, skewness, kurtosis, var_error, es_error)


def _by_batch(scenarios: Scenarios, books: Floats) -> Floats:
    """Batches × (VaR, ES, and the second to fourth moments) × books."""
    if scenarios.horizon == 1:
        return sampled_figures(scenarios, scenarios.next_period.profits(books))[None]
    sets = sleeves_of(scenarios, books)
    batches = range(scenarios.n_batches)
    return np.array([sampled_figures(scenarios, batch_profits(sets, each)) for each in batches])


def sampled_figures(scenarios: Scenarios, profits: Floats) -> Floats:
    """(VaR, ES, and the second to fourth moments) × books, of one batch's profits as they are."""
    # The forecast mean is zero, so raw moments are central ones.
    by_book = np.asarray(profits.T, float, order="C")
    squares = np.square(by_book)
    pairs = (by_book, by_book), (squares, by_book), (squares, squares)
    moments = [np.vecdot(*pair) / len(profits) for pair in pairs]
    if scenarios.horizon > 1:
        losses = tail_losses(profits, scenarios.level)
    else:
        kurtosis = _shape(*moments)[1]
        losses = extended_tail_losses(profits, scenarios.level, np.sqrt(moments[0]), kurtosis)
    return np.array([*losses, *moments])


def _shape(second: Floats, third: Floats, fourth: Floats) -> tuple[Floats, Floats]:
    """Skewness and excess kurtosis; zero for a book that does not move."""
    variance = np.where(second > 0, second, 1)
    return third / variance**1.5, np.where(second > 0, fourth / variance**2 - 3, 0)


def most_lost(scenarios: Scenarios, weights: Floats, es: Floats) -> Floats:
    """A ceiling on each book's `es`, which resizing and a fitted tail would otherwise pass.

    ES is at most the sum of the holdings' own. A long's is at most its size, and with a mean of
    zero nobody's exceeds √(level / (1 − level)) volatilities, which keeps bills out of the sum.
    """
    if not scenarios.compounds:
        return np.full(weights.shape[1], np.inf)
    ahead, level = scenarios.next_period, scenarios.level
    if scenarios.horizon > 1:
        # Each asset is floored along its path, which leaves only the resizing to bound.
        moving = weights[ahead.asset_variances() > 0]
        return np.where((moving < 0).any(axis=0), np.inf, moving.sum(axis=0))

    def ceiling(variances: Floats) -> Floats:
        falls = np.sqrt(variances * level / (1 - level))[:, None]
        return np.maximum(weights * np.minimum(falls, 1), -weights * falls).sum(axis=0)

    # The factors alone give a lower one, which is far cheaper and is seldom reached.
    lower = ceiling(ahead.explained_variances())
    return lower if (es <= lower).all() else ceiling(ahead.asset_variances())

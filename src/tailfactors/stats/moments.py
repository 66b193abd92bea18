"""Moments and performance measures of complete return series, down axis 0."""

import numpy as np

from tailfactors.arrays import Floats, Mask


def is_constant(volatilities: Floats, means: Floats) -> Mask:
    """Rounding leaves a constant series a trace of variance."""
    return volatilities <= 1e-6 * np.abs(means)


def standardise(returns: Floats) -> Floats:
    """Zero mean and unit variance with divisor T; a constant series becomes zeros."""
    centred = returns - returns.mean(axis=0)
    scale = np.sqrt(np.square(centred).mean(axis=0))
    return centred / np.where(scale > 0, scale, 1)


def cross_correlations(left: Floats, right: Floats) -> Floats:
    """Each column of `left`, down, with each of `right`, across."""
    return standardise(left).T @ standardise(right) / len(left)


def skewness(returns: Floats) -> Floats:
    scores = standardise(returns)
    return (np.square(scores) * scores).mean(axis=0)


def excess_kurtosis(returns: Floats) -> Floats:
    return np.square(np.square(standardise(returns))).mean(axis=0) - 3


def kurtosis_floor(n_periods: int) -> float:
    """The standard error of a normal sample's kurtosis: anything less cannot be told from zero."""
    return float(np.sqrt(24 / n_periods))


def fat_tailed_ratio(returns: Floats, periods_per_year: float) -> Floats:
    """The cube root of the annual mean over the floored excess kurtosis."""
    kurtosis = np.maximum(excess_kurtosis(returns), kurtosis_floor(len(returns)))
    return np.cbrt(returns.mean(axis=0) * periods_per_year / kurtosis)


def sharpe_ratio(returns: Floats, periods_per_year: float) -> Floats:
    """Annual mean over annual volatility; NaN for a series that never moves."""
    return per_unit_risk(returns.mean(axis=0), returns.std(axis=0, ddof=1), periods_per_year)


def per_unit_risk(mean: Floats, volatility: Floats, periods_per_year: float) -> Floats:
    return mean / np.where(volatility > 0, volatility, np.nan) * np.sqrt(periods_per_year)


def resampled(returns: Floats, shares: Floats) -> tuple[Floats, Floats, Floats]:
    """Resamples × series of the mean, the volatility and the excess kurtosis.

    `shares` is resamples × periods, and sums to 1. Each figure follows from the means of powers.
    """
    centre = returns.mean(axis=0)
    x = returns - centre
    m1, m2, m3, m4 = np.split(shares @ np.hstack([x, x * x, x * x * x, (x * x) ** 2]), 4, axis=1)
    moves = m2 - m1**2 > 1e-12 * m2
    variance = (m2 - m1**2) * moves
    fourth = (m4 - 4 * m1 * m3 + 6 * m1**2 * m2 - 3 * m1**4) * moves
    volatility = np.sqrt(variance * len(x) / (len(x) - 1))
    return centre + m1, volatility, fourth / np.where(moves, variance, 1) ** 2 - 3


def growth(simple_returns: Floats) -> Floats:
    """The value of 1 invested; a book that loses everything stays at zero."""
    return np.cumprod(np.maximum(1.0 + simple_returns, 0.0), axis=0)


def drawdown(simple_returns: Floats) -> Floats:
    """The fall from the highest value so far, the starting value included, as a fraction."""
    value = growth(simple_returns)
    return 1 - value / np.maximum(np.maximum.accumulate(value, axis=0), 1)


def basket_kurtosis(factor_returns: Floats) -> Floats:
    """Excess kurtosis of the equal-volatility basket of the first n factors, for each n."""
    return excess_kurtosis(np.cumsum(standardise(factor_returns), axis=1))

"""The closed-form weights of unit-variance factors, on plain arrays. None is yet scaled."""

from collections.abc import Callable

import numpy as np

from tailfactors.arrays import Floats
from tailfactors.stats.eigen import covariance
from tailfactors.stats.moments import excess_kurtosis, kurtosis_floor

# From the factors' means and centred returns to their weights.
Rule = Callable[[Floats, Floats], Floats]

_MOST_NEWTON_STEPS = 50


def floored_kurtosis(scores: Floats) -> Floats:
    """At or below zero the fat-tailed problem is unbounded, so kurtosis stops at its own error."""
    return np.maximum(excess_kurtosis(scores), kurtosis_floor(len(scores)))


def kelly_rule(means: Floats, scores: Floats) -> Floats:
    return np.linalg.solve(covariance(scores), means)


def fat_tailed_rule(means: Floats, kurtoses: Floats) -> Floats:
    return np.cbrt(means / kurtoses)


def combined_rule(
    means: Floats, kurtoses: Floats, variance_aversion: float, kurtosis_aversion: float
) -> Floats:
    """The real root of μ = 2λw + 4νκw³."""
    if kurtosis_aversion == 0:
        return means / (2 * variance_aversion)
    cubic = 4 * kurtosis_aversion * kurtoses
    if variance_aversion == 0:
        return np.cbrt(means / cubic)
    # The hyperbolic form of the root loses no digits when either term dominates.
    radius = np.sqrt(2 * variance_aversion / (3 * cubic))
    return 2 * radius * np.sinh(np.arcsinh(means / (2 * cubic * radius**3)) / 3)


def power_law_rule(means: Floats, scores: Floats, power: float) -> Floats:
    ratios = np.abs(means) / np.mean(np.abs(scores) ** power, axis=0)
    return np.sign(means) * (ratios / ratios.max()) ** (1 / (power - 1))


def aversions(
    means: Floats, kurtoses: Floats, tail_aversion: float, unspanned: float
) -> tuple[float, float]:
    """λ and ν for `combined_rule`, on the scale at which Kelly holds each factor's mean.

    `unspanned` is the squared Sharpe ratio that the residuals offer. The factors' share θ of the
    whole S² is the weight on the paper's fourth cumulant. The rest is on the fourth moment,
    3·variance² + cumulant, so that a factor with next to no mean is not bought for its cube root.
    """
    spanned = float(means @ means)
    whole = spanned + unspanned
    share = spanned / whole
    paper = float(np.linalg.norm(fat_tailed_rule(means, kurtoses))) ** 3 * np.sqrt(spanned) / whole
    return (1 - tail_aversion * share) / 2, tail_aversion * (paper + (1 - share) / 3) / (4 * whole)


def mixed_rule(
    means: Floats, scores: Floats, tail_aversion: float, unspanned: float = 0.0
) -> Floats:
    """Mix the aversions at which Kelly and fat-tailed would each have the same volatility."""
    kurtoses = floored_kurtosis(scores)
    return combined_rule(means, kurtoses, *aversions(means, kurtoses, tail_aversion, unspanned))


def fourth_moment_rule(means: Floats, scores: Floats, tail_aversion: float) -> Floats:
    """Maximise μ·x − (1 − τ)·m₂/2 − τ·c·m₄/4, on the moments of the book's own returns.

    That is convex, and Newton's method solves it from Kelly's x, at which c = m₂/m₄.
    """
    held = np.linalg.solve(scores.T @ scores / len(scores), means)
    squares = np.square(scores @ held)
    aversion = tail_aversion * squares.sum() / (squares @ squares)
    for _ in range(_MOST_NEWTON_STEPS):
        earned = scores @ held
        tails = aversion * earned**2
        slope = means - (earned * (1 - tail_aversion + tails)) @ scores / len(scores)
        hessian = (scores.T * (1 - tail_aversion + 3 * tails)) @ scores / len(scores)
        held = held + (step := np.linalg.solve(hessian, slope))
        # The error is about the square of the last step.
        if step @ step <= 1e-12 * (held @ held):
            break
    return held

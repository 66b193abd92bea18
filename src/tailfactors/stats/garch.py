"""GARCH(1,1) (Bollerslev 1986), with its variance targeted at 1 (Engle and Mezrich 1996).

    h[t+1] = (1 − α − β) + α·x[t] + β·h[t]

The *driver* x is a squared return, or a mean of several, scaled to a mean of 1. With the *share*
s = α / (1 − β), that is h = 1 − s + s·a, for an average a of the past x that decays by β. In a
component model (Engle and Lee 1999), a is a mix of such averages, some faster and some slower.
"""

from dataclasses import dataclass
from itertools import repeat

import numpy as np
from scipy.linalg.blas import dtbsv

from tailfactors.arrays import Floats
from tailfactors.stats.ewma import decay_of, trailing_average

# The grid of α / (1 − β): from no clustering at all to nearly integrated, so that the data decide.
_SHARES = (0, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.96)
# The likelihood is Student's, with these degrees of freedom, so that one jump does not set α and β.
# Half or twice this moves the pinball loss of 95% VaR by under 0.2% on S&P 500 stocks, 2008-09.
_FREEDOM = 8
# With this many series side by side, a loop over the periods is faster than a banded solve.
_WIDE = 100
HUBER = 4
# The levels take in all of a jump. As a scenario, and in a long-run variance, it stops here.
LARGEST_SHOCK = 10
LARGEST_DRIVER = 2 * HUBER * LARGEST_SHOCK - HUBER**2

# Each average's half-life as a multiple of β's, and its weight.
Components = dict[float, float]
ONE_COMPONENT: Components = {1: 1}


@dataclass(frozen=True)
class Garch:
    alpha: float
    beta: float
    asymmetry: float = 0.0
    """The leverage effect, from −1 where only rises count to 1 where only falls do."""

    @property
    def share(self) -> float:
        return self.alpha / (1 - self.beta)

    def averages(self, driver: Floats, components: Components, starts: Floats | None) -> Floats:
        """Components × rows × series: before each row of the driver, and after the last.

        With no `starts`, each begins at the same average of the first rows, taken backwards.
        """
        decays = self._decays(components)
        if starts is None:
            ages = np.log(decays)[:, None] * np.arange(len(driver))
            weights = np.exp(np.maximum(ages, -40), dtype=driver.dtype)
            starts = weights @ np.minimum(driver, LARGEST_DRIVER) / weights.sum(axis=1)[:, None]
        return np.stack([*map(trailing_average, repeat(driver), decays.tolist(), starts)])

    def level(self, averages: Floats, components: Components, horizon: int = 1) -> Floats:
        """h, or the mean over a horizon of E[h[t+k]], along which E[x] = h."""
        weights = self.share * np.array([*components.values()])
        if horizon > 1:
            decays = self._decays(components)
            step = np.diag(decays) + np.outer(1 - decays, weights)
            rest = np.eye(len(step)) - step
            gone = np.eye(len(step)) - np.linalg.matrix_power(step, horizon)
            weights = weights @ np.linalg.solve(rest, gone) / horizon
        levels = weights.astype(averages.dtype) @ averages.reshape(len(weights), -1)
        levels += 1 - float(weights.sum())
        return np.asarray(levels.reshape(averages.shape[1:]))

    def levels(self, driver: Floats, base: Floats, start: float | None) -> Floats:
        """h with one component, measured against a moving `base` H.

            h[t] = 1 − s + s·average(H·x) / H[t]

        Both are before each period, and after the last.
        """
        rest = 1 - self.share
        first = None if start is None else np.full((1, 1), (start - rest) * base[0])
        news = (self.share * driver * base[:-1])[:, None]
        return rest + self.averages(news, ONE_COMPONENT, first)[0, :, 0] / base

    def mean_over(self, level: float, horizon: int) -> float:
        """With one component, the mean over a horizon of E[h[t+k]] = 1 + (α + β)ᵏ·(h − 1)."""
        kept = self.alpha + self.beta
        return 1 + (level - 1) * (1 - kept**horizon) / (horizon * (1 - kept))

    def _decays(self, components: Components) -> Floats:
        return np.asarray(self.beta ** (1 / np.array([*components])))

    def simulate(self, shocks: Floats, start: Floats | float) -> Floats:
        """h with one component, from a path's draws of u = x / h: h[t+1] = (α·u + β)·h + ω."""
        gains = shocks * self.alpha
        gains += self.beta
        return linear_recurrence(gains, 1 - self.alpha - self.beta, start)


def leveraged_squares(returns: Floats, asymmetry: Floats | float) -> Floats:
    """x = (1 + a)·r² after a fall, and (1 − a)·r² after a rise, with `huber_squares` for r².

    This is the model of Glosten, Jagannathan and Runkle (1993), whose γ is 2·a·α.
    """
    weights = np.where(returns < 0, 1 + asymmetry, 1 - asymmetry).astype(returns.dtype)
    return huber_squares(returns) * weights


def huber_squares(scores: Floats) -> Floats:
    """z² up to c, and 2c·|z| − c² beyond: one jump counts for little, and a broken peg for much."""
    sizes = np.abs(scores)
    inner = np.minimum(sizes, HUBER)
    sizes *= 2
    sizes -= inner
    sizes *= inner
    return sizes


def fit_garch(
    squares: Floats,
    half_lives: tuple[float, ...],
    falls: Floats | None = None,
    n_averaged: float | None = None,
    shares: tuple[float, ...] = _SHARES,
    components: Components = ONE_COMPONENT,
    base: Floats | None = None,
) -> Garch:
    """The likelihood-weighted average over a grid, pooled across the columns of `squares`.

    An average is steadier than a maximum on a few years of data. The grid has each β = ½^(1/H)
    for H in `half_lives`, and what is averaged is log H, the asymmetry, and the share
    α / (1 − β). `falls` is the driver at an asymmetry of 1, and `base` is as in `levels`.
    With ν degrees of freedom,

        −2·log-likelihood = Σ log h + (ν + 1)·log(1 + x / ((ν − 2)·h)).

    A mean of `n_averaged` squares is not fat-tailed, and has n·Σ (log h + x / h) instead.
    """
    asymmetries = (0.0,) if falls is None else (-1.0, -0.5, 0.0, 0.5, 1.0)
    drivers = squares
    if falls is not None:
        drivers = np.hstack([squares + asymmetry * (falls - squares) for asymmetry in asymmetries])
        np.maximum(drivers, 0, out=drivers)
    base = np.ones((1, 1), squares.dtype) if base is None else base[:, None].astype(squares.dtype)
    drivers = drivers * base
    grid = np.array(shares, squares.dtype)[:, None]
    observed = squares.ravel() if n_averaged else squares.ravel() / (_FREEDOM - 2)
    losses = np.empty((len(half_lives), len(asymmetries), len(shares)))
    for half_life, loss in zip(half_lives, losses, strict=True):
        whole = Garch(1 - decay_of(half_life), decay_of(half_life))
        excess = whole.level(whole.averages(drivers, components, None), components)[:-1] / base - 1
        by_asymmetry = excess.reshape(len(squares), len(asymmetries), -1).swapaxes(0, 1)
        variances = 1 + grid * by_asymmetry.reshape(len(asymmetries), 1, -1)
        misfit = observed / variances
        if not n_averaged:
            misfit = (_FREEDOM + 1) * np.log(1 + misfit)
        loss[:] = (misfit + np.log(variances)).sum(axis=2, dtype=float)
    weights = np.exp((losses.min() - losses) * (n_averaged or 1) / 2)
    weights /= weights.sum()
    beta = decay_of(float(np.exp(weights.sum(axis=(1, 2)) @ np.log(half_lives))))
    alpha = (1 - beta) * float(weights.sum(axis=(0, 1)) @ shares)
    return Garch(alpha, beta, float(weights.sum(axis=(0, 2)) @ asymmetries))


def linear_recurrence(gains: Floats, constant: float, start: Floats | float) -> Floats:
    """h[t+1] = gains[t]·h[t] + constant, for every row and the one after, down axis 0."""
    levels = np.empty((len(gains) + 1, *gains.shape[1:]), gains.dtype)
    levels[0] = start
    if gains[0].size >= _WIDE:
        for gain, before, after in zip(gains, levels, levels[1:], strict=False):
            np.multiply(before, gain, out=after)
            after += constant
        return levels
    # Laid end to end, the series are one lower bidiagonal system with a unit diagonal.
    known = np.full((gains[0].size, len(levels)), constant)
    known[:, 0] = levels[0].ravel()
    band = np.zeros((*known.shape, 2))
    band[:, :-1, 1] = -gains.reshape(len(gains), -1).T
    solved = dtbsv(1, band.reshape(-1, 2).T, known.ravel(), lower=1, diag=1, overwrite_x=1)
    levels[:] = solved.reshape(known.shape).T.reshape(levels.shape)
    return levels

"""How volatility moves: GARCH layers, each fitted to what the last one left.

1. Each *asset* has a level of its own, part fast and part slow, which scales its whole return.
2. What is left splits into principal factors and residuals. The first factor, the other factors
   and the residuals are three *groups*, each with one fast level.
3. Each *spread*, a mix of residuals that nearly cancels, has a level of its own.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tailfactors.arrays import Floats, Mask
from tailfactors.stats.garch import (
    HUBER,
    LARGEST_DRIVER,
    ONE_COMPONENT,
    Components,
    Garch,
    fit_garch,
    huber_squares,
    leveraged_squares,
)

# In a group, one series' jump says little about the others, so it stops at five deviations.
LARGEST_SQUARE = 25
# A layer has two parameters, which this many series settle.
_POOLED_SERIES = 24
# Series move together, so a dispersion counts as the mean of at most this many independent ones.
_MOST_INDEPENDENT = 10


class Layer(Enum):
    ASSET = auto()
    FIRST_FACTOR = auto()
    OTHER_FACTORS = auto()
    RESIDUALS = auto()
    SPREAD = auto()


# The grids of β, as half-lives in trading days.
_HALF_LIVES = {
    Layer.ASSET: (30,),
    Layer.FIRST_FACTOR: (2, 3, 5, 8, 13, 21),
    Layer.OTHER_FACTORS: (1, 2, 4, 8),
    Layer.RESIDUALS: (1, 2, 4, 8),
    Layer.SPREAD: (5, 10, 20, 40),
}
# The grids of α / (1 − β). Below 0.35 a broken peg is not followed, and beyond 0.8 an optimiser
# trades on noise. A spread has no level to return to: it tightens for years as a fund grows.
_OWN_SHARES = {Layer.ASSET: (0.35, 0.5, 0.65, 0.8), Layer.SPREAD: (0.999,)}
# A series' own level has a passing part and a lasting one.
_TWO_COMPONENTS: Components = {0.4: 0.5, 6: 0.5}


def components_of(layer: Layer) -> Components:
    return _TWO_COMPONENTS if layer in _OWN_SHARES else ONE_COMPONENT


class Group(NamedTuple):
    """Some of the series, and the fast layer that they share."""

    span: slice
    layer: Layer


def groups_of(n_factors: int) -> list[Group]:
    """Those that have any series."""
    factors = [
        Group(slice(0, 1), Layer.FIRST_FACTOR),
        Group(slice(1, n_factors), Layer.OTHER_FACTORS),
    ]
    return [*factors[:n_factors], Group(slice(n_factors, None), Layer.RESIDUALS)]


@dataclass(frozen=True)
class FittedLayer:
    """The parameters, and the constants that standardise what goes in and what comes out."""

    garch: Garch
    driver_mean: Floats
    output_variance: Floats
    highest: Floats
    """The largest variance in the history."""


@dataclass
class Filtered:
    """The result of passing rows through the layers."""

    layers: dict[Layer, FittedLayer] = field(default_factory=dict)
    averages: dict[Layer, Floats] = field(default_factory=dict)
    """Components × periods × series of each layer's driver. A fit keeps only the last period."""
    variances: dict[Layer, Floats] = field(default_factory=dict)
    """Periods × series: the levels that those give."""
    drivers: dict[Layer, Floats] = field(default_factory=dict)
    """For each group, each period's driver as it would be at a variance of 1."""

    @cached_property
    def states(self) -> dict[Layer, Floats]:
        """Each layer's variance for the next period, against a long-run level of 1."""
        return {layer: each[-1].astype(float) for layer, each in self.variances.items()}

    def states_over(self, horizon: int) -> dict[Layer, Floats]:
        """The same, averaged over a horizon."""
        if horizon == 1:
            return self.states
        return {
            layer: fitted.garch.level(
                self.averages[layer][:, -1].astype(float), components_of(layer), horizon
            )
            for layer, fitted in self.layers.items()
        }

    def without_last(self, count: int) -> "Filtered":
        """As it stood that many periods earlier."""
        averages = {
            layer: each[:, : each.shape[1] - count] for layer, each in self.averages.items()
        }
        variances, drivers = (
            {layer: each[: len(each) - count] for layer, each in part.items()}
            for part in (self.variances, self.drivers)
        )
        return Filtered(self.layers, averages, variances, drivers)


class VolatilityFilter:
    """Divides unit-variance scores, zero where not seen, by their moving volatility, in place.

    It carries on from `before` if that is given. Otherwise it starts at the first rows' levels,
    and fits each layer that is not `known`. A trading day's half-life is `pace` periods.
    """

    def __init__(
        self, pace: float, before: Filtered | None = None, known: dict[Layer, Garch] | None = None
    ) -> None:
        self._pace, self._before, self._known = pace, before, known or {}
        self.result = Filtered()
        self.residual_levels: Floats = np.empty((0, 1))

    def own(self, layer: Layer, scores: Floats, seen: Mask) -> None:
        """One level a column, with pooled parameters."""
        squares = huber_squares(scores)

        def fit(half_lives: tuple[float, ...]) -> Garch:
            # The fullest histories, spread evenly by a statistic that ignores the column order.
            counts = seen.sum(axis=0, dtype=np.int32)
            full = np.flatnonzero(counts >= min(np.median(counts), 0.95 * counts.max()))
            full = full[np.argsort(squares.max(axis=0)[full] + squares.mean(axis=0)[full])]
            chosen = full[np.linspace(0, len(full) - 1, min(len(full), _POOLED_SERIES)).astype(int)]
            pooled, there = squares[:, chosen], seen[:, chosen]
            pooled = np.where(there, pooled / _usual(pooled, there), 1)
            return fit_garch(
                pooled, half_lives, shares=_OWN_SHARES[layer], components=_TWO_COMPONENTS
            )

        self._apply(layer, scores, seen, self._garch(layer, fit), squares)

    def groups(self, scores: Floats, seen: Mask, n_factors: int) -> None:
        """`scores` are the principal factors, and then the residuals."""
        for span, layer in groups_of(n_factors):
            run = self._first_factor if layer is Layer.FIRST_FACTOR else self._dispersed
            earlier = self._before.drivers[layer] if self._before else np.empty(0, scores.dtype)
            drivers = run(layer, scores[:, span], seen[:, span])[:, 0]
            self.result.drivers[layer] = np.concatenate([earlier, drivers])

    def _dispersed(self, layer: Layer, scores: Floats, seen: Mask) -> Floats:
        """The driver is each period's mean square over the series seen."""
        totals = np.minimum(np.square(scores), LARGEST_SQUARE).sum(axis=1, keepdims=True)
        counts = seen.sum(axis=1, keepdims=True, dtype=np.int32)
        level = np.where(counts > 0, totals / np.maximum(counts, 1), 1).astype(totals.dtype)

        def fit(half_lives: tuple[float, ...]) -> Garch:
            count = min(scores.shape[1], _MOST_INDEPENDENT)
            return fit_garch(level / _mean(level, counts > -1), half_lives, n_averaged=count)

        return self._apply(layer, scores, seen, self._garch(layer, fit), level)

    def _first_factor(self, layer: Layer, scores: Floats, seen: Mask) -> Floats:
        def fit(half_lives: tuple[float, ...]) -> Garch:
            squares, falls = (leveraged_squares(scores, asymmetry) for asymmetry in (0, 1))
            return fit_garch(squares / _mean(squares, seen), half_lives, falls / _mean(falls, seen))

        garch = self._garch(layer, fit)
        return self._apply(layer, scores, seen, garch, leveraged_squares(scores, garch.asymmetry))

    def _garch(self, layer: Layer, fit: Callable[[tuple[float, ...]], Garch]) -> Garch:
        if self._before:
            return self._before.layers[layer].garch
        half_lives = tuple(max(1, days * self._pace) for days in _HALF_LIVES[layer])
        return self._known.get(layer) or fit(half_lives)

    def _apply(
        self, layer: Layer, scores: Floats, seen: Mask, garch: Garch, driver: Floats
    ) -> Floats:
        """Returns the driver over the variance, which it overwrites."""
        known = self._before.layers[layer] if self._before else None
        driven = seen if driver.shape == seen.shape else np.ones(driver.shape, bool)
        is_own, components = layer in _OWN_SHARES, components_of(layer)
        driver_mean = known.driver_mean if known else (_usual if is_own else _mean)(driver, driven)
        driver /= driver_mean
        np.copyto(driver, 1, where=~driven)
        starts = self._before.averages[layer][:, -1] if self._before else None
        averages = garch.averages(driver, components, starts)
        variances = garch.level(averages, components)
        if is_own:
            # In a turbulent spell, a jump is what stands out against that first estimate.
            again = np.flatnonzero(((np.abs(scores) > HUBER) & (variances[:-1] > 1)).any(axis=0))
            if len(again):
                levels = np.maximum(variances[:-1, again], 1)
                anew = huber_squares(scores[:, again] / np.sqrt(levels)) * levels
                anew = np.where(seen[:, again], anew / driver_mean[again], 1)
                averages[:, :, again] = garch.averages(anew, components, averages[:, 0, again])
                variances = garch.level(averages, components)
        driver /= variances[:-1]
        scores /= np.sqrt(variances[:-1])
        if known is None:
            # The other layers' outputs are standardised by what follows them, or stay as they are.
            output = np.ones(1, scores.dtype) if is_own else _mean(np.square(scores), seen)
            known = FittedLayer(garch, driver_mean, output, variances.max(axis=0))
        if layer is Layer.RESIDUALS:
            self.residual_levels = variances[:-1]
        if not is_own:
            scores /= np.sqrt(known.output_variance)
        if not self._before:
            averages, variances = averages[:, -1:].copy(), variances[-1:].copy()
        self.result.layers[layer], self.result.averages[layer] = known, averages
        self.result.variances[layer] = variances
        return driver


def _usual(drivers: Floats, seen: Mask) -> Floats:
    return _mean(np.minimum(drivers, LARGEST_DRIVER), seen)


def _mean(values: Floats, seen: Mask) -> Floats:
    """Each column's mean over the periods seen; 1 where there is nothing to measure."""
    means = values.sum(axis=0) / np.maximum(seen.sum(axis=0, dtype=np.int32), 1)
    return np.where(means > 0, means, 1).astype(values.dtype)

"""One level a series, part fast and part slow, with pooled parameters: for assets, and spreads."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tailfactors.arrays import Floats, Mask
from tailfactors.stats.garch import (
    HUBER,
    LARGEST_DRIVER,
    Components,
    Garch,
    fit_garch,
    huber_squares,
)

# A passing part and a lasting one.
COMPONENTS: Components = {0.4: 0.4, 6: 0.6}
# There are two parameters, which this many series settle.
_POOLED_SERIES = 24


class Grid(NamedTuple):
    half_lives: tuple[float, ...]
    """β, in trading days."""
    shares: tuple[float, ...]
    """α / (1 − β)."""


# Below a share of 0.35 a broken peg is not followed, and beyond 0.8 an optimiser trades on noise.
ASSETS = Grid((30,), (0.35, 0.5, 0.65, 0.8))
# A spread has no level to return to: it tightens for years as a fund grows.
SPREADS = Grid((5, 10, 20, 40), (0.999,))


@dataclass(frozen=True, eq=False)
class OwnLevels:
    garch: Garch
    driver_means: Floats
    highest: Floats
    """Each series' largest level in the history."""

    @classmethod
    def fitted(
        cls, scores: Floats, seen: Mask, grid: Grid, pace: float, known: Garch | None
    ) -> tuple["OwnLevels", Floats, Floats]:
        """Also does what `filter` does, but keeps only the last period's averages."""
        squares = huber_squares(scores)
        counts = seen.sum(axis=0, dtype=np.int32)
        usual = np.minimum(squares, LARGEST_DRIVER).sum(axis=0) / np.maximum(counts, 1)
        usual = np.where(usual > 0, usual, 1).astype(scores.dtype)
        drivers = _drivers(squares, seen, usual)
        garch = known or _search(drivers, counts, grid, pace)
        averages, levels = _divide(garch, scores, seen, drivers, usual, None)
        return cls(garch, usual, levels.max(axis=0)), averages[:, -1:].copy(), levels

    def filter(self, scores: Floats, seen: Mask, start: Floats) -> tuple[Floats, Floats]:
        """Divides unit-variance scores, zero where not seen, by their volatility, in place.

        Gives the driver's averages, by component, and the levels: before each row, and after.
        """
        drivers = _drivers(huber_squares(scores), seen, self.driver_means)
        return _divide(self.garch, scores, seen, drivers, self.driver_means, start)

    def level(self, averages: Floats, horizon: int = 1) -> Floats:
        """From one period's averages, against a long-run level of 1."""
        return self.garch.level(averages.astype(float), COMPONENTS, horizon)


def _drivers(squares: Floats, seen: Mask, usual: Floats) -> Floats:
    squares /= usual
    squares += ~seen
    return squares


def _search(drivers: Floats, counts: Floats, grid: Grid, pace: float) -> Garch:
    """On the fullest histories, spread evenly by a statistic that ignores the column order."""
    full = np.flatnonzero(counts >= min(np.median(counts), 0.95 * counts.max()))
    full = full[np.argsort(drivers.max(axis=0)[full])] if len(full) > _POOLED_SERIES else full
    chosen = full[np.linspace(0, len(full) - 1, min(len(full), _POOLED_SERIES)).astype(int)]
    half_lives = tuple(max(1, days * pace) for days in grid.half_lives)
    return fit_garch(drivers[:, chosen], half_lives, shares=grid.shares, components=COMPONENTS)


def _divide(
    garch: Garch, scores: Floats, seen: Mask, drivers: Floats, usual: Floats, start: Floats | None
) -> tuple[Floats, Floats]:
    averages = garch.averages(drivers, COMPONENTS, start)
    levels = garch.level(averages, COMPONENTS)
    # In a turbulent spell, a jump is what stands out against that first estimate.
    rows, columns = np.divmod(np.flatnonzero(np.abs(scores) > HUBER), scores.shape[1])
    if (is_turbulent := levels[rows, columns] > 1).any():
        cells = rows[is_turbulent], columns[is_turbulent]
        anew = huber_squares(scores[cells] / np.sqrt(levels[cells])) * levels[cells]
        drivers[cells] = anew / usual[cells[1]]
        start = averages[:, 0].copy()
        del averages, levels
        averages = garch.averages(drivers, COMPONENTS, start)
        levels = garch.level(averages, COMPONENTS)
    scores /= np.sqrt(levels[:-1], out=drivers)
    return averages, levels

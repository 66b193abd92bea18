"""One layer of moving variance, with a long-run level of 1.

h[t] = (1 − strength) + strength · (the exponentially weighted average of a driver before t).
That is GARCH(1,1) with variance targeting. Given the data it is a linear filter; given the
shocks it is a linear recurrence; so neither direction needs a loop over periods.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from tailfactors.stats.arrays import Floats
from tailfactors.stats.ewma import trailing_average

# From no clustering at all to nearly integrated, so that the data decide.
_STRENGTHS = np.array([0, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.96])
# The likelihood is Student's, so that one jump does not set the parameters.
_TAIL = 8


@dataclass(frozen=True)
class Layer:
    half_life: float
    strength: float
    asymmetry: float = 0.0
    """The share of the driver that counts falls only."""

    @property
    def decay(self) -> float:
        return 0.5 ** (1 / self.half_life)

    @property
    def persistence(self) -> float:
        return self.decay + (1 - self.decay) * self.strength

    def filter(self, driver: Floats, start: Floats | None = None) -> Floats:
        """Variances for each row of a unit-mean driver, and for the row after the last."""
        floor = 1 - self.strength
        return trailing_average(
            floor + self.strength * driver, self.half_life, 1.0 if start is None else start
        )

    def evolve(self, shocks: Floats, start: Floats) -> Floats:
        """The same, from shocks: the driver as it would be at a variance of 1."""
        gains = shocks * ((1 - self.decay) * self.strength)
        gains += self.decay
        return linear_recurrence(gains, (1 - self.decay) * (1 - self.strength), start)

    def average_ahead(self, start: Floats, horizon: int) -> Floats:
        """The expected variance, averaged over the next `horizon` periods."""
        return 1 + (start - 1) * float(np.mean(self.persistence ** np.arange(horizon)))


def fit_layer(
    squares: Floats,
    half_lives: tuple[float, ...],
    falls: Floats | None = None,
    evidence: float | None = None,
) -> Layer:
    """The likelihood-weighted average over a grid, pooled across the columns of `squares`.

    An average is steadier than a maximum on a few years of data. `falls` is the alternative
    driver for the leverage effect. Give `evidence`, a number of series, if `squares` is already
    a mean over several, which is not fat-tailed as a single series is.
    """
    asymmetries = (0.0,) if falls is None else (0.0, 0.5, 1.0)
    strengths = _STRENGTHS.astype(squares.dtype)[:, None, None]
    grid, losses = [], []
    for half_life, asymmetry in product(half_lives, asymmetries):
        driver = squares if falls is None else squares + asymmetry * (falls - squares)
        variances = 1 + strengths * (trailing_average(driver, half_life, 1.0)[:-1] - 1)
        ratios = squares / variances
        misfit = ratios if evidence else (_TAIL + 1) * np.log(1 + ratios / (_TAIL - 2))
        losses += list(
            (np.log(variances) + misfit).sum(axis=(1, 2), dtype=float) * (evidence or 1) / 2
        )
        grid += [(np.log(half_life), strength, asymmetry) for strength in _STRENGTHS]
    log_half_life, strength, asymmetry = np.average(
        grid, axis=0, weights=np.exp(min(losses) - np.array(losses))
    )
    return Layer(float(np.exp(log_half_life)), float(strength), float(asymmetry))


def linear_recurrence(gains: Floats, constant: float, start: Floats) -> Floats:
    """h[t+1] = gains[t]·h[t] + constant, for every row and the one after, down axis 0."""
    length, shape = len(gains), gains.shape[1:]
    # Narrow series are cut into stretches that advance together, and are then joined up.
    count = 1 if gains[0].size >= 512 else max(1, int(np.sqrt(length)))
    stretch = -(-length // count)
    levels = np.empty((count * stretch + 1, *shape), gains.dtype)
    levels[0] = start
    if count == 1:
        for row in range(length):
            np.multiply(levels[row], gains[row], out=levels[row + 1])
            levels[row + 1] += constant
        return levels
    levels[1 : length + 1], levels[length + 1 :] = gains, 1
    by_stretch = levels[1:].reshape(count, stretch, *shape)
    products = np.ascontiguousarray(by_stretch.swapaxes(0, 1))
    sums = np.full_like(products, constant)
    for row in range(1, stretch):
        sums[row] += sums[row - 1] * products[row]
        products[row] *= products[row - 1]
    starts = np.empty((count, *shape), gains.dtype)
    starts[0] = start
    for index in range(1, count):
        starts[index] = starts[index - 1] * products[-1, index - 1] + sums[-1, index - 1]
    products *= starts
    np.add(products, sums, out=by_stretch.swapaxes(0, 1))
    return levels[: length + 1]

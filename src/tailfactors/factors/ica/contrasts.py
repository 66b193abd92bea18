"""How far from Gaussian a rotation leaves the data, with the slopes needed to improve it.

For y = W·x with x white, the objective is J(W) = Σᵢ |E G(yᵢ) − E G(normal)|, where G is log cosh
or y⁴/4: the contrasts of FastICA (Hyvärinen, 1999). With sᵢ the sign of term i, its derivatives
in the angle θᵢⱼ between two components are

    ∂J/∂θᵢⱼ    = gᵢⱼ − gⱼᵢ,     gᵢⱼ = sᵢ·E[G′(yᵢ)·yⱼ]
    −∂²J/∂θᵢⱼ² = cᵢⱼ + cⱼᵢ,     cᵢⱼ = gᵢᵢ − sᵢ·E[G″(yᵢ)·yⱼ²]

and the Newton step takes each angle on its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from tailfactors.arrays import Floats, Integers
from tailfactors.factors.options import Contrast

_GAUSSIAN_LOG_COSH = 0.374567207491438
# Rotations are evaluated in groups of about this many cells, which stay in the processor's cache.
_GROUP_CELLS = 2**16
# Keeps a pair of Gaussian components, which has no curvature, from taking a huge step.
_LEAST_CURVATURE = 5e-4
_FACTORS_IN_PRODUCT, _FEW_CELLS = 8, 10_000


def _log_cosh(sources: Floats) -> tuple[Floats, Floats, Floats]:
    # tanh y = 1 − 2 / (1 + exp 2y), which is quicker than NumPy's own.
    slope = sources + sources
    with np.errstate(over="ignore"):
        np.exp(slope, out=slope)
    slope += 1
    np.divide(-2, slope, out=slope)
    slope += 1
    # log cosh y = |y| − log(1 + |tanh y|), which cannot overflow.
    spare = np.abs(sources)
    level = _row_sums(spare)
    np.abs(slope, out=spare)
    spare += 1
    level -= _log_sums(spare)
    second_derivative = np.subtract(1, np.square(slope, out=spare), out=spare)
    return level / sources.shape[-1] - _GAUSSIAN_LOG_COSH, slope, second_derivative


def _row_sums(values: Floats) -> Floats:
    return values @ _ones(values.shape[-1])


@lru_cache
def _ones(count: int) -> Floats:
    return np.ones(count, np.float32)


def _log_sums(values: Floats) -> Floats:
    """Σ log, for values from 1 to 2. A product of several takes one logarithm."""
    if values.size < _FEW_CELLS:
        return np.log(values).sum(axis=-1)
    width, rest = divmod(values.shape[-1], _FACTORS_IN_PRODUCT)
    products = values[..., rest:].reshape(*values.shape[:-1], _FACTORS_IN_PRODUCT, width).prod(-2)
    return np.log(np.concatenate([values[..., :rest], products], axis=-1)).sum(axis=-1)


def _kurtosis(sources: Floats) -> tuple[Floats, Floats, Floats]:
    squares = np.square(sources)
    return (
        np.vecdot(squares, squares) / (4 * squares.shape[-1]) - 0.75,
        squares * sources,
        3 * squares,
    )


# Each gives a component's signed distance from Gaussian, and G′ and G″ at every point.
_CONTRASTS = {"logcosh": _log_cosh, "kurtosis": _kurtosis}


@dataclass(frozen=True)
class Term:
    """One part of the objective.

    `data` is white, float32 and components × observations, or a stack with one for each rotation.
    """

    data: Floats
    contrast: Contrast = "logcosh"
    weight: float = 1.0
    peaked_only: bool = False
    """Reward only a peaked, fat-tailed shape, not a flat one too. For log-cosh."""
    counted: int | None = None
    """Count only this many leading components."""

    def derivatives(self, rotations: Floats, data: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The objective; and for each ordered pair, g, c and a floor for c."""
        sources = rotations @ data
        distance, slope, second_derivative = _CONTRASTS[self.contrast](sources[:, : self.counted])
        size = np.float32(self.weight / data.shape[-1])
        sign = np.full_like(distance, -size) if self.peaked_only else np.copysign(size, distance)
        objective, sign = np.vecdot(sign, distance) * data.shape[-1], sign[..., None]
        gradient = sign * (slope @ sources.mT)
        own = gradient.diagonal(axis1=1, axis2=2)[..., None]
        curvature = own - sign * (second_derivative @ np.square(sources).mT)
        # Half the curvature that independent components would have.
        floor = np.abs(own - sign * _row_sums(second_derivative)[..., None]) / 2
        if self.counted:
            rest = ((0, 0), (0, rotations.shape[1] - self.counted), (0, 0))
            gradient, curvature, floor = (
                np.pad(part, rest) for part in (gradient, curvature, floor)
            )
        return objective, gradient, curvature, floor

    def distances(self, rotation: Floats) -> Floats:
        """Each component's distance from Gaussian. For log-cosh, a peaked one's is negative."""
        return _CONTRASTS[self.contrast](rotation @ self.data)[0]

    def error(self, rotation: Floats) -> float:
        """The mean squared angle by which noise turns a component, by the sandwich formula."""
        rotation = rotation.astype(np.float32)
        sources = rotation @ self.data
        distance, slope, _ = _CONTRASTS[self.contrast](sources)
        slope *= -1 if self.peaked_only else np.sign(distance)[:, None]
        curvature = self.derivatives(rotation[None], self.data)[2][0] / self.weight
        spread = np.square(slope) @ np.square(sources).T - (slope * sources) @ (slope * sources).T
        curvature = np.maximum(curvature + curvature.T, _LEAST_CURVATURE)
        variances = (spread + spread.T) / (sources.shape[1] * curvature) ** 2
        np.fill_diagonal(variances, 0)
        # No angle is less known than one drawn at random from a quarter turn.
        return float(np.minimum(variances, np.pi**2 / 48).sum() / len(rotation))


def newton_steps(
    terms: Sequence[Term], rotations: Floats, which: Integers
) -> tuple[Floats, Floats, Floats]:
    """For each rotation: the objective, its gradient in every pair's angle, and the Newton step.

    `which` says which member of a stack of data each rotation belongs to.
    """
    group = max(1, _GROUP_CELLS // (terms[0].data.shape[-2] * terms[0].data.shape[-1]))
    if len(rotations) > group:
        spans = [slice(first, first + group) for first in range(0, len(rotations), group)]
        parts = [newton_steps(terms, rotations[span], which[span]) for span in spans]
        objectives, gradients, steps = (np.concatenate(part) for part in zip(*parts, strict=True))
        return objectives, gradients, steps
    shapes = [
        term.derivatives(rotations, term.data[which] if term.data.ndim == 3 else term.data)
        for term in terms
    ]
    objective, gradient, curvature, floor = shapes[0] if len(terms) == 1 else map(np.add, *shapes)
    gradient = gradient - gradient.mT
    floor = floor + floor.mT + _LEAST_CURVATURE
    return objective, gradient, gradient / np.maximum(curvature + curvature.mT, floor)

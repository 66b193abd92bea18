"""Rotate white data to be as far from Gaussian as it can be.

The objective is FastICA's: the sum over components of |E G(y) − E G(normal)|. It has many
local optima on stock returns, so many starts climb side by side as one stack of matrices.
Each step is a Newton step on every pair's rotation angle, with momentum, and is kept only if it
does not lower the objective; unlike the fixed-point iteration, this cannot cycle.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tailfactors.stats.arrays import Floats

Contrast = Literal["logcosh", "kurtosis"]
Scheme = Literal["symmetric", "deflation"]

# Radians that any pair of components would still turn.
TOLERANCE = 1e-3
_MOMENTUM = 0.8
# Single precision cannot see a smaller change in the objective.
_ROUNDING = 3e-7
# Starts are evaluated in groups of about this many cells, which stay in the processor's cache.
_GROUP_CELLS = 2**16
_GAUSSIAN_LOG_COSH = 0.374567207491438


@dataclass(frozen=True)
class Convergence:
    """How the search ended. For one-at-a-time ICA, the figures are the worst component's."""

    converged: bool
    iterations: int
    remaining_angle: float
    n_starts: int
    starts_at_best: int


def _log_cosh(sources: Floats) -> tuple[Floats, Floats, Floats]:
    slope = np.tanh(sources)
    level = np.abs(sources) - np.log(1 + np.abs(slope))
    return level.mean(axis=-1) - _GAUSSIAN_LOG_COSH, slope, 1 - np.square(slope)


def _kurtosis(sources: Floats) -> tuple[Floats, Floats, Floats]:
    squares = np.square(sources)
    return np.square(squares).mean(axis=-1) / 4 - 0.75, squares * sources, 3 * squares


# Each gives a component's distance from Gaussian, and G′ and G″ at every point.
_CONTRASTS = {"logcosh": _log_cosh, "kurtosis": _kurtosis}
Survey = Callable[[Floats], tuple[Floats, Floats, Floats]]


def independent_rotation(
    white: Floats, contrast: Contrast, scheme: Scheme, n_starts: int, seed: int, max_iterations: int
) -> tuple[Floats, Convergence]:
    """The orthogonal matrix whose columns turn `white` (periods × factors) into its ICs."""
    size = white.shape[1]
    rng = np.random.default_rng(seed)
    rotation = np.eye(size)
    endings = [Convergence(True, 0, 0.0, n_starts, n_starts)]
    for done in range(min(size - 1, 1 if scheme == "symmetric" else size)):
        free = size - done
        data = np.ascontiguousarray((white @ rotation[:, done:]).T, np.float32)
        starts = np.linalg.qr(rng.standard_normal((n_starts, free, free)))[0].astype(np.float32)
        survey = _surveyor(data, contrast, free if scheme == "symmetric" else 1)
        best, ending = _climb(survey, starts, max_iterations)
        left, _, right = np.linalg.svd(best.astype(float))
        rotation[:, done:] = rotation[:, done:] @ (left @ right).T
        endings.append(ending)
    return rotation, Convergence(
        all(ending.converged for ending in endings),
        max(ending.iterations for ending in endings),
        max(ending.remaining_angle for ending in endings),
        n_starts,
        min(ending.starts_at_best for ending in endings),
    )


def _surveyor(data: Floats, contrast: Contrast, counted: int) -> Survey:
    """A function from rotations to the objective of their first `counted` rows, its gradient
    in each pair's angle, and the Newton step."""
    size, n_periods = data.shape
    group = max(1, _GROUP_CELLS // data.size)

    def survey_group(rotations: Floats) -> tuple[Floats, Floats, Floats]:
        sources = rotations @ data
        distance, slope, bend = _CONTRASTS[contrast](sources[:, :counted])
        sign = np.copysign(np.float32(1 / n_periods), distance)[..., None]
        gradient, curvature, independent = np.zeros((3, *rotations.shape), np.float32)
        gradient[:, :counted] = sign * (slope @ sources.mT)
        own = gradient.diagonal(axis1=1, axis2=2)[:, :counted, None]
        curvature[:, :counted] = own - sign * (bend @ np.square(sources).mT)
        # What the curvature would be for independent components: a floor where it is not concave.
        independent[:, :counted] = np.abs(own - sign * bend.sum(axis=-1, keepdims=True))
        floor = (independent + independent.mT + 1e-3) / 2
        gradient = gradient - gradient.mT
        step = gradient / np.maximum(curvature + curvature.mT, floor)
        return np.abs(distance).sum(axis=-1), gradient, step

    def survey(rotations: Floats) -> tuple[Floats, Floats, Floats]:
        if len(rotations) <= group:
            return survey_group(rotations)
        parts = [survey_group(rotations[i : i + group]) for i in range(0, len(rotations), group)]
        objective, gradient, step = (np.concatenate(part) for part in zip(*parts, strict=True))
        return objective, gradient, step

    return survey


def _climb(survey: Survey, rotations: Floats, max_iterations: int) -> tuple[Floats, Convergence]:
    """Take every start to its local optimum, and return the highest."""
    n_starts, size, _ = rotations.shape
    identity = np.eye(size, dtype=np.float32)
    heights, _, steps = survey(rotations)
    drift = np.zeros_like(rotations)
    stride = np.ones((n_starts, 1, 1), np.float32)
    finished: list[tuple[float, int, float, Floats]] = []
    for iteration in range(max_iterations + 1):
        angles = np.abs(steps).max(axis=(1, 2))
        done = (angles < TOLERANCE) | (iteration == max_iterations)
        if done.any():
            finished += [
                (heights[i], iteration, angles[i], rotations[i]) for i in done.nonzero()[0]
            ]
            if done.all():
                break
            rotations, heights, steps, drift, stride = (
                state[~done] for state in (rotations, heights, steps, drift, stride)
            )
        move = stride * steps + drift
        # The Cayley transform keeps each matrix orthogonal.
        trials = 2 * np.linalg.solve(identity - move / 2, rotations) - rotations
        new_heights, gradients, new_steps = survey(trials)
        rose = new_heights >= heights - _ROUNDING * (size + 10 * heights)
        onward = rose & (np.einsum("sij,sij->s", gradients, move) > 0)
        if rose.all():
            rotations, heights, steps = trials, new_heights, new_steps
            stride = np.minimum(stride * 1.25, 1)
        else:
            had_drift = drift.any(axis=(1, 2))
            rotations[rose], heights[rose] = trials[rose], new_heights[rose]
            steps[rose] = new_steps[rose]
            stride[rose] = np.minimum(stride[rose] * 1.25, 1)
            stride[~rose & ~had_drift] /= 2
        drift = _MOMENTUM * move * onward[:, None, None]

    height, iterations, angle, best = max(finished, key=lambda ending: ending[0])
    at_best = sum(bool(other[0] > height - 1e-4 * height) for other in finished)
    return best, Convergence(bool(angle < TOLERANCE), iterations, float(angle), n_starts, at_best)

"""Ascend from a stack of rotations, side by side, each to its own local optimum.

With A = step size · the Newton step in every pair's angle + momentum, which is antisymmetric,

    W ← (I − A/2)⁻¹ (I + A/2) W        (the Cayley transform, which keeps W orthogonal).

A step is kept only if it does not lower the objective, so unlike FastICA's fixed-point iteration
this cannot cycle.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import sgesv

from tailfactors.arrays import Floats, Integers
from tailfactors.factors.ica.contrasts import Term, newton_steps

# Radians that any pair of components would still turn.
TOLERANCE = 2e-3
# Affects only the number of steps.
_MOMENTUM = 0.8
# Single precision cannot see a smaller change in the objective.
_ROUNDING = 3e-7


@dataclass(frozen=True)
class LocalOptima:
    """Where each start ended. A rotation's rows are the components."""

    rotations: Floats
    objectives: Floats
    angles: Floats
    iterations: Integers


def ascend(
    terms: Sequence[Term], starts: Floats, max_iterations: int, tolerance: float = TOLERANCE
) -> LocalOptima:
    rotations = starts.astype(np.float32)
    count, size, _ = rotations.shape
    optima = LocalOptima(
        np.empty_like(rotations), np.empty(count), np.empty(count), np.empty(count, int)
    )
    identity = np.eye(size, dtype=np.float32)
    which = np.arange(count)
    objectives, _, steps = newton_steps(terms, rotations, which)
    momentum = np.zeros_like(rotations)
    step_size = np.ones((count, 1, 1), np.float32)
    for iteration in range(max_iterations + 1):
        angles = np.abs(steps).max(axis=(1, 2))
        if iteration == max_iterations or angles.min() < tolerance:
            done = (angles < tolerance) | (iteration == max_iterations)
            ended = which[done]
            optima.rotations[ended], optima.objectives[ended] = rotations[done], objectives[done]
            optima.angles[ended], optima.iterations[ended] = angles[done], iteration
            if done.all():
                break
            which, rotations, objectives, steps, momentum, step_size = (
                state[~done] for state in (which, rotations, objectives, steps, momentum, step_size)
            )
        move = step_size * steps + momentum
        trials = 2 * _solved(identity - move / 2, rotations) - rotations
        new_objectives, gradients, new_steps = newton_steps(terms, trials, which)
        rose = new_objectives + _ROUNDING * (size + 10 * np.abs(objectives)) >= objectives
        onward = rose & ((gradients * move).sum(axis=(1, 2)) > 0)
        if not rose.all():
            fell = ~rose
            trials[fell], new_objectives[fell] = rotations[fell], objectives[fell]
            new_steps[fell] = steps[fell]
            step_size[fell & ~momentum.any(axis=(1, 2))] *= 0.4
        rotations, objectives, steps = trials, new_objectives, new_steps
        step_size = np.minimum(step_size * 1.25, 1)
        momentum = move * (np.float32(_MOMENTUM) * onward)[:, None, None]
    return optima


def _solved(matrices: Floats, rights: Floats) -> Floats:
    # For one small system, NumPy's checks and casts take several times as long as the solution.
    if len(matrices) == 1:
        return sgesv(matrices[0], rights[0])[2][None]
    return np.linalg.solve(matrices, rights)

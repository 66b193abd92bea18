"""Search for the rotation of white factors that makes them most nearly independent."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tailfactors.arrays import Floats
from tailfactors.factors.ica.ascent import TOLERANCE, LocalOptima, ascend
from tailfactors.factors.ica.contrasts import Term
from tailfactors.factors.options import Contrast
from tailfactors.stats.eigen import nearest_orthogonal

# Plain ICA has many local optima on stock returns; the stabilised objective has few. With
# these, ten seeds agree on each three-year bucket of the S&P 500, 2007-18.
MANY_STARTS, FEW_STARTS = 48, 8
# Where this many end at one stabilised optimum, the rest found a better in 0.3% of draws on 16
# three-year windows of the S&P 500.
_AGREEING = 4
# With no more than these, 40 more starts never beat 8 that agreed, on 180 fits in five markets.
_FEW_COMPONENTS = 4
# The error, in squared radians, below which the sources are too distinct to have a rival optimum.
_SHARP = 0.05


@dataclass(frozen=True)
class Convergence:
    """How the search ended. For one-at-a-time ICA, the figures are the worst component's."""

    converged: bool
    iterations: int
    remaining_angle: float
    n_starts: int
    starts_at_best: int


def returns_term(white: Floats, contrast: Contrast = "logcosh", counted: int | None = None) -> Term:
    """Rewards factors whose large moves come at different times."""
    return Term(np.ascontiguousarray(white.mT, np.float32), contrast, counted=counted)


def informed_start(term: Term) -> Floats:
    """The axes along which the largest observations lie, the most extreme first."""
    weighted = term.data * np.square(term.data).sum(axis=-2, keepdims=True)
    return np.linalg.eigh(weighted @ term.data.mT)[1].mT[..., ::-1, :]


def best_rotation(
    terms: Sequence[Term],
    n_starts: int,
    rng: np.random.Generator,
    max_iterations: int,
    first: Floats | None = None,
    *,
    may_stop_early: bool = False,
) -> tuple[Floats, Convergence]:
    """The orthogonal matrix whose columns are the best components found.

    The first start is not random. Of many starts, the later ones redraw only part of the best
    solution so far, which finds a narrow optimum far more often than starting afresh.
    With `may_stop_early`, a few are enough if they all end at one optimum that is sharp, or
    one of few.
    """
    size = terms[0].data.shape[0]
    starts = (informed_start(terms[-1]) if first is None else first.T)[None]
    restarts = (
        n_starts // 3 if n_starts >= 12 and size > _FEW_COMPONENTS and not terms[0].counted else 0
    )
    if n_starts > 1:
        starts = np.concatenate([starts, _random_rotations(n_starts - 1 - 2 * restarts, size, rng)])
    is_stabilised = len(terms) > 1
    first_batch = (_AGREEING if is_stabilised else FEW_STARTS) if may_stop_early else len(starts)
    rounds = [ascend(terms, starts[:first_batch], max_iterations)]
    is_agreed = may_stop_early and _at_best(rounds[0].objectives) == first_batch < n_starts
    has_few_optima = is_stabilised or size <= _FEW_COMPONENTS
    if not (is_agreed and (has_few_optima or terms[0].error(rounds[0].rotations[0]) < _SHARP)):
        rounds += (
            [ascend(terms, starts[first_batch:], max_iterations)]
            if first_batch < len(starts)
            else []
        )
        for _ in range(2 if restarts else 0):
            best, index = _best(rounds)
            redrawn = _partly_redrawn(best.rotations[index], restarts, rng)
            rounds.append(ascend(terms, redrawn, max_iterations))
    best, index = _best(rounds)
    objectives, angle = (
        np.concatenate([optima.objectives for optima in rounds]),
        float(best.angles[index]),
    )
    convergence = Convergence(
        angle < TOLERANCE, int(best.iterations[index]), angle, len(objectives), _at_best(objectives)
    )
    return nearest_orthogonal(best.rotations[index].T.astype(float)), convergence


def _at_best(objectives: Floats) -> int:
    return int(np.sum(objectives >= objectives.max() - 1e-4 * abs(objectives.max())))


def _best(rounds: list[LocalOptima]) -> tuple[LocalOptima, int]:
    best = max(rounds, key=lambda optima: float(optima.objectives.max()))
    return best, int(best.objectives.argmax())


def _random_rotations(count: int, size: int, rng: np.random.Generator) -> Floats:
    return np.linalg.qr(rng.standard_normal((count, size, size)))[0]


def _partly_redrawn(rotation: Floats, count: int, rng: np.random.Generator) -> Floats:
    redrawn = (3 * len(rotation) + 2) // 5
    shuffled = rotation[rng.permuted(np.tile(np.arange(len(rotation)), (count, 1)), axis=1)]
    shuffled[:, :redrawn] = _random_rotations(count, redrawn, rng) @ shuffled[:, :redrawn]
    return shuffled


def one_at_a_time(
    white: Floats, contrast: Contrast, n_starts: int, rng: np.random.Generator, max_iterations: int
) -> tuple[Floats, Convergence]:
    """Find the least Gaussian component, then the least Gaussian of what is left, and so on."""
    rotation = np.eye(white.shape[1])
    by_component = []
    for done in range(max(white.shape[1] - 1, 1)):
        term = returns_term(white @ rotation[:, done:], contrast, counted=1)
        turn, convergence = best_rotation([term], n_starts, rng, max_iterations)
        rotation[:, done:] = rotation[:, done:] @ turn
        by_component.append(convergence)
    return rotation, Convergence(
        all(convergence.converged for convergence in by_component),
        max(convergence.iterations for convergence in by_component),
        max(convergence.remaining_angle for convergence in by_component),
        n_starts,
        min(convergence.starts_at_best for convergence in by_component),
    )

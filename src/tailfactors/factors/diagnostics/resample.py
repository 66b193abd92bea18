"""Refit a model to block-bootstrap resamples of its history, many at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.linalg import qr

from tailfactors.arrays import Floats, Integers, Mask
from tailfactors.errors import DataError, OptionError, require_count
from tailfactors.factors.estimation.matrix import comovement
from tailfactors.factors.estimation.subspace import CLIP, volatility_scores
from tailfactors.factors.ica import search as ica
from tailfactors.factors.ica.ascent import ascend
from tailfactors.factors.ica.grouping import grouping_term
from tailfactors.factors.imputation import filled
from tailfactors.factors.model import FactorModel, require_model
from tailfactors.factors.options import Contrast
from tailfactors.factors.settings import Settings
from tailfactors.parallel import Progress, Workers, parallel_map
from tailfactors.parallel.blas import threads_for
from tailfactors.stats.bootstrap import block_rows, row_counts
from tailfactors.stats.eigen import leading_directions, leading_eigenvectors, nearest_orthogonal
from tailfactors.stats.masked import MaskedPanel
from tailfactors.stats.moments import standardise

MOST_RESAMPLES = 10_000
_BATCH = 20
# Directions carried beyond the factors, and the power steps that settle them on a resample.
_SPARE, _STEPS = 6, 4
# Far finer than the spread between resamples, in radians.
_TOLERANCE, _MOST_ITERATIONS = 0.01, 100


@dataclass(frozen=True)
class BootstrapFactors:
    """Each resample's factors, matched to the model's in order and sign."""

    rows: Integers
    """Resamples × periods: the rows drawn."""
    weights: Floats
    """Resamples × factors × assets in the factors, each with unit variance in its resample."""
    returns: Floats
    """Resamples × factors × periods: what those weights earn over the real history."""
    likeness: Floats
    """Resamples × factors: the correlation of those returns with the model's own."""

    def drawn(self, resample: int) -> Floats:
        """Periods × factors, as that resample saw them."""
        return self.returns[resample].T[self.rows[resample]].astype(float)


@dataclass(frozen=True)
class _Inputs:
    scores: Floats
    """What the factors are found in."""
    axes: Floats | None
    """With far more assets than periods, the scores are coordinates along these rows."""
    scaled: Floats
    """Returns over `scale`, which the factors earn."""
    scale: Floats
    directions: Floats
    original: Floats
    rotation: str
    contrast: Contrast
    from_matrix: Callable[[Integers], Floats] | None
    """From the rows drawn to the directions, where the model took them from a matrix."""


def fewest_periods(n_factors: int) -> int:
    """A resample holds two thirds of the periods, which must still tell the factors apart."""
    return max(60, 4 * n_factors)


def resample_factors(
    model: FactorModel, n_resamples: int, seed: int, workers: Workers, progress: Progress | None
) -> BootstrapFactors:
    """Both the space and the rotation are found again. Gaps hold what the model implies."""
    require_model(model)
    require_count("n_resamples", n_resamples, least=20, most=MOST_RESAMPLES)
    require_count("seed", seed, least=0)
    model.require_factors("a bootstrap")
    if model.rotation == "given":
        raise OptionError("the bootstrap refits statistical factors, not ones from given exposures")
    if len(model.returns) < (fewest := fewest_periods(model.n_factors)):
        raise DataError(
            f"a bootstrap of {model.n_factors} factors needs {fewest} periods: widen the dates, "
            "or fit fewer"
        )
    rows = block_rows(len(model.returns), n_resamples, np.random.default_rng(seed))
    batches = [rows[first : first + _BATCH] for first in range(0, n_resamples, _BATCH)]
    parts = parallel_map(_refit, _inputs(model), batches, workers=workers, progress=progress)
    return BootstrapFactors(rows, *(np.concatenate(part) for part in zip(*parts, strict=True)))


def _inputs(model: FactorModel) -> _Inputs:
    panel, in_factors = model.observed, model.in_factors
    is_scaled = model.settings.scaling == "volatility"
    scale = (
        panel.volatilities[in_factors]
        if is_scaled
        else np.full(in_factors.sum(), panel.volatilities.max())
    )
    with threads_for():
        scaled = (filled(model)[:, in_factors] / scale).astype(np.float32)
        scores = scaled - scaled.mean(axis=0)
        if is_scaled:
            found = volatility_scores(panel, in_factors)
            scores = (
                found.values
                if found.missing is None
                else np.where(found.missing, np.clip(scores, -CLIP, CLIP), found.values)
            )
        axes = None
        if scores.shape[1] > 2 * len(scores):
            axes, scores = (part.T for part in qr(scores.T, mode="economic", check_finite=False))
        width = min(model.n_factors + _SPARE, *scores.shape)
        directions = leading_directions(scores, width)[1].T.astype(np.float32)
    original = standardise(model.factor_returns.to_numpy()).astype(np.float32)
    settings, from_matrix = model.settings, None
    if settings.matrix is not None:
        from_matrix = partial(
            _matrix_directions, panel, model.assets, in_factors, settings, model.n_factors
        )
        if not isinstance(settings.matrix, str):
            # The user's own matrix is the same in every resample.
            from_matrix = partial(_unchanged, from_matrix(np.arange(len(scaled))))
    return _Inputs(
        scores,
        axes,
        scaled,
        scale,
        directions,
        original,
        model.rotation,
        settings.contrast,
        from_matrix,
    )


def _matrix_directions(
    observed: MaskedPanel,
    assets: pd.Index,
    in_factors: Mask,
    settings: Settings,
    count: int,
    rows: Integers,
) -> Floats:
    matrix = comovement(observed.rows(rows), assets, in_factors, settings)
    assert matrix is not None
    return leading_eigenvectors(matrix, count)[1].T.astype(np.float32)


def _unchanged(directions: Floats, _: Integers) -> Floats:
    return directions


def _refit(inputs: _Inputs, rows: Integers) -> tuple[Floats, Floats, Floats]:
    from scipy.optimize import linear_sum_assignment

    n_periods, n_factors = inputs.original.shape
    shares = (row_counts(rows)[:, None] / n_periods).astype(np.float32)
    if inputs.from_matrix:
        directions = np.stack([inputs.from_matrix(drawn) for drawn in rows])
    else:
        directions = _leading(inputs, shares)[:, :n_factors]
        directions = directions if inputs.axes is None else _times(directions, inputs.axes)
    returns = _times(directions, inputs.scaled.T)
    centred = returns - (returns * shares).sum(axis=2, keepdims=True)
    variances, axes = np.linalg.eigh(((centred * shares) @ centred.mT).astype(float))
    # A resample can lose a direction that one period made, in a small or unscaled panel.
    variances = np.maximum(variances, 1e-7 * variances[:, -1:])
    mixing = (axes.mT / np.sqrt(variances)[..., None]).astype(np.float32)
    if inputs.rotation != "principal":
        mixing = _rotations(inputs, mixing @ centred, rows, shares) @ mixing

    returns = mixing @ returns
    correlations = (returns @ inputs.original) / (n_periods * returns.std(axis=2, keepdims=True))
    matching = np.zeros_like(correlations)
    for match, table in zip(matching, correlations, strict=True):
        old, new = linear_sum_assignment(-np.abs(table.T))
        match[old, new] = np.copysign(1, table[new, old])
    weights = matching @ mixing @ directions / inputs.scale.astype(np.float32)
    return weights, matching @ returns, np.vecdot(matching, correlations.mT).astype(float)


def _times(stack: Floats, matrix: Floats) -> Floats:
    """One large product, which is faster than a stack of thin ones."""
    return (stack.reshape(-1, stack.shape[2]) @ matrix).reshape(*stack.shape[:2], -1)


def _leading(inputs: _Inputs, shares: Floats) -> Floats:
    """Each resample's leading directions, by shifted subspace iteration from the original's."""
    basis: Floats = np.broadcast_to(inputs.directions, (len(shares), *inputs.directions.shape))
    paths: Floats = (inputs.directions @ inputs.scores.T)[None]
    for step in range(_STEPS + 1):
        weighted = paths * shares
        eigenvalues, axes = np.linalg.eigh(weighted @ paths.mT)
        turn = np.ascontiguousarray(axes.mT[:, ::-1])
        if step == _STEPS:
            break
        # Centring the unwanted eigenvalues on zero makes them die out twice as fast.
        pushed = turn @ (_times(weighted, inputs.scores) - eigenvalues[:, :1, None] / 2 * basis)
        pushed /= np.sqrt(np.vecdot(pushed, pushed) + 1e-30)[..., None]
        overlaps = (pushed @ pushed.mT).astype(float) + 1e-6 * np.eye(pushed.shape[1])
        basis = np.linalg.inv(np.linalg.cholesky(overlaps)).astype(np.float32) @ pushed
        paths = _times(basis, inputs.scores.T)
    return turn @ basis


def _rotations(inputs: _Inputs, white: Floats, rows: Integers, shares: Floats) -> Floats:
    drawn = np.stack([one[:, chosen] for one, chosen in zip(white, rows, strict=True)])
    terms = [ica.returns_term(drawn.mT, inputs.contrast)]
    if inputs.rotation == "stabilised":
        terms.append(grouping_term(_times(white * shares, inputs.scaled).mT))
        # This objective has one broad peak, so starting near it only saves time.
        starts = nearest_orthogonal((white @ inputs.original).mT)
    else:
        # Starting from the model's own answer would hide that other optima fit as well.
        starts = ica.informed_start(terms[0])
    return ascend(terms, starts, _MOST_ITERATIONS, _TOLERANCE).rotations

"""Fit statistical factors to a panel of returns."""

from dataclasses import replace
from functools import lru_cache
from typing import Literal

import numpy as np
import pandas as pd

from tailfactors.data.frames import Table, as_returns
from tailfactors.data.options import Kind
from tailfactors.errors import OptionError, notify, require_choice, require_count
from tailfactors.factors.contrasts import Contrast
from tailfactors.factors.count import FactorCount, count_factors
from tailfactors.factors.ica import Scheme
from tailfactors.factors.matrix import Matrix, comovement
from tailfactors.factors.model import FactorModel
from tailfactors.factors.regression import regress_on_factors
from tailfactors.factors.rotation import choose_rotation
from tailfactors.factors.sample import Sample
from tailfactors.factors.settings import Cells, Scaling, Settings
from tailfactors.factors.space import RANK_TOLERANCE, Space, find_space
from tailfactors.factors.tracking import Predecessors
from tailfactors.stats.arrays import Floats, Integers
from tailfactors.stats.eigen import covariance
from tailfactors.stats.moments import excess_kurtosis
from tailfactors.stats.threads import threads_for


def fit(
    returns: Table,
    *,
    method: Literal["ica", "pca"] = "ica",
    n_factors: int | None = None,
    scaling: Scaling = "volatility",
    stabilise: bool | None = None,
    contrast: Contrast = "logcosh",
    scheme: Scheme = "symmetric",
    n_starts: int | None = None,
    seed: int = 0,
    max_iterations: int = 500,
    previous: FactorModel | None = None,
    matrix: Matrix | None = None,
    min_history: int | None = None,
    screen: bool | None = None,
    keep: Cells = (),
    kind: Kind | None = None,
    periods_per_year: float | None = None,
) -> FactorModel:
    """Find factors in `returns`: periods × assets, NaN where an asset is not trading.

    Args:
        method: independent components, or principal ones. Both span the same space.
        n_factors: how many; by default those that stand clear of the noise, up to 20.
        scaling: "volatility" finds the factors in returns that are divided by their trailing
            volatility and clipped. "none" uses the returns as they are, as the papers do.
        stabilise: let the way that assets group together steer the independent components. By
            default it does, where the returns alone leave them in doubt. False is plain ICA.
        contrast: ICA's measure of distance from the normal distribution.
        scheme: find the independent components together, or one at a time.
        n_starts: how many starts ICA climbs from: by default 48, or 8 where they suffice.
        seed: seeds those starts.
        max_iterations: the most steps from each start.
        previous: an earlier model, whose factors' names, order and signs carry over.
        matrix: "gerber", or a covariance or correlation table, to take the factors from.
        min_history: the fewest returns that earn an asset a weight: by default 60, or half the
            periods if that is less.
        screen: set aside likely splits and bad ticks. On by default, unless scaling is "none".
        keep: (asset, date) pairs that the screen must not set aside.
        kind: what the values are; by default as `read_returns` marked them, or else simple returns.
        periods_per_year: by default from the dates, or 252 if there are none.
    """
    require_choice("method", method, ("ica", "pca"))
    frame = as_returns(returns)
    settings = Settings.for_returns(
        frame,
        method=method,
        scaling=scaling,
        stabilise=stabilise,
        contrast=contrast,
        scheme=scheme,
        n_starts=n_starts,
        seed=seed,
        max_iterations=max_iterations,
        min_history=min_history,
        screen=screen,
        keep=keep,
        kind=kind,
        periods_per_year=periods_per_year,
    )
    with threads_for(frame.size * min(frame.shape)):
        sample = Sample.of(frame, settings)
        n_factors, selection = _count(sample, n_factors, previous)
        sample = sample.without_thin_periods(max(n_factors, 1))
        space = _space(sample, n_factors, matrix)
        with threads_for():
            whitening = _whitening(space, must_keep_all=selection is None)
            model = _model(sample, space, whitening, selection, previous)
    notify(*model.notices)
    return model


def _count(
    sample: Sample, stated: int | None, previous: FactorModel | None
) -> tuple[int, FactorCount | None]:
    if stated is not None:
        require_count("n_factors", stated)
        return stated, None
    selection = count_factors(sample.panel, sample.investable)
    if previous is not None:
        selection = selection.leaning_to(previous.n_factors)
    return selection.n_factors, selection


def _space(sample: Sample, n_factors: int, matrix: Matrix | None) -> Space:
    n_periods, n_assets = len(sample.returns), int(sample.investable.sum())
    if n_factors > min(n_assets, n_periods - 1):
        raise OptionError(
            f"{n_assets} usable assets over {n_periods} periods hold at most "
            f"{min(n_assets, n_periods - 1)} factors, not {n_factors}: lower n_factors"
        )
    return find_space(
        sample.panel,
        sample.investable,
        n_factors,
        scaled=sample.settings.scaling == "volatility",
        precise=sample.settings.method == "pca",
        matrix=None if matrix is None else comovement(matrix, sample),
    )


def _whitening(space: Space, *, must_keep_all: bool) -> Floats:
    """The matrix that turns the space's portfolios into unit-variance principal components."""
    variances, axes = np.linalg.eigh(covariance(space.returns))
    real = variances > RANK_TOLERANCE * variances.max(initial=0)
    if must_keep_all and not real.all():
        raise OptionError(
            f"the returns have rank {real.sum()}, as some assets are combinations of others, so "
            f"they cannot hold {len(variances)} factors: lower n_factors"
        )
    return (axes[:, real] / np.sqrt(variances[real]))[:, ::-1]


def _model(
    sample: Sample,
    space: Space,
    whitening: Floats,
    selection: FactorCount | None,
    previous: FactorModel | None,
) -> FactorModel:
    """Turn the space into rotated, ordered, signed and scaled factors."""
    white = (space.returns - space.returns.mean(axis=0)) @ whitening
    exposures = regress_on_factors(sample.panel, white)
    scaled = (exposures.loadings / space.scale[:, None])[sample.investable]
    before, start = None, None
    if previous is not None:
        assets = sample.returns.columns
        before = Predecessors.of(previous.factor_weights, previous.tracking, assets, sample.panel)
        start = before.start(white) if previous.n_factors and white.size else None
    was = None if previous is None else previous.rotation
    turn, rotation, convergence = choose_rotation(white, scaled, sample.settings, start, was)
    white, scaled = white @ turn, scaled @ turn

    is_ica = sample.settings.method == "ica"
    prefix = "IC" if is_ica else "PC"
    explained = np.square(scaled).sum(axis=0)
    order: Integers = np.argsort(-(excess_kurtosis(white) if is_ica else explained), kind="stable")
    # A factor rises with the assets that it moves most. A plain sum of loadings would be
    # near zero, and its sign arbitrary, for every factor but the market.
    signs = np.copysign(1, np.sum(np.square(scaled) * scaled, axis=0))
    names, tracking = _names(prefix, len(order)).view(), None
    if before is not None:
        held, volatilities = space.weights @ whitening @ turn, sample.panel.volatilities
        order, signs, labels, tracking = before.follow(
            white, held, volatilities, order, signs, prefix
        )
        names = pd.Index(labels, name="factor")

    turn = (turn * signs)[:, order]
    # PC weights have unit length; ICs share the variance that gives the first unit length.
    lengths = np.linalg.norm(space.weights @ (whitening @ turn), axis=0)
    lengths = lengths[:1] if is_ica else lengths
    mixing = whitening @ turn / lengths
    unexplained = np.sum(exposures.residual_variances / space.scale**2)
    exposures = replace(exposures, loadings=exposures.loadings @ turn * lengths)
    return sample.model(
        names,
        space.returns @ mixing,
        space.weights @ mixing,
        exposures,
        explained[order] / (explained.sum() + unexplained),
        rotation=rotation,
        convergence=convergence,
        selection=selection,
        tracking=tracking,
    )


@lru_cache
def _names(prefix: str, count: int) -> pd.Index:
    return pd.Index([f"{prefix}{rank}" for rank in range(1, count + 1)], dtype=str, name="factor")

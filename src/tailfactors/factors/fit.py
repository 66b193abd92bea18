"""Fit statistical factors to a panel of returns."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tailfactors.data.calendar import periods_per_year as infer_periods_per_year
from tailfactors.data.frames import Table, as_returns
from tailfactors.data.options import Kind
from tailfactors.errors import OptionError, notify, require_count
from tailfactors.factors.ica import Contrast, Scheme, independent_rotation
from tailfactors.factors.model import FactorModel
from tailfactors.factors.regression import regress_on_factors
from tailfactors.factors.sample import Sample
from tailfactors.factors.settings import Method, Scaling, Settings
from tailfactors.factors.space import RANK_TOLERANCE, Space, find_space
from tailfactors.factors.usable import Cells
from tailfactors.stats.arrays import Floats
from tailfactors.stats.eigen import covariance
from tailfactors.stats.moments import excess_kurtosis
from tailfactors.stats.threads import threads_for

MIN_HISTORY = 60


def fit(
    returns: Table,
    *,
    method: Method = "ica",
    n_factors: int | None = None,
    scaling: Scaling = "volatility",
    contrast: Contrast = "logcosh",
    scheme: Scheme = "symmetric",
    n_starts: int = 40,
    seed: int = 0,
    max_iterations: int = 500,
    min_history: int | None = None,
    screen: bool | None = None,
    keep: Cells = (),
    kind: Kind | None = None,
    periods_per_year: float | None = None,
) -> FactorModel:
    """Find factors in `returns`: periods × assets, NaN where an asset is not trading.

    Args:
        method: independent components, or principal ones. Both span the same space.
        n_factors: how many; by default, chosen from the data.
        scaling: "volatility" finds the factors in returns that are divided by their trailing
            volatility and clipped. "none" uses the returns as they are, as the papers do.
        contrast: ICA's measure of distance from the normal distribution.
        scheme: find the independent components together, or one at a time.
        n_starts: how many random starts ICA climbs from; the best is kept.
        seed: seeds those starts.
        max_iterations: the most steps from each start.
        min_history: the fewest returns that earn an asset a weight: by default 60, or half the
            periods if that is less.
        screen: set aside likely splits and bad ticks. On by default, unless scaling is "none".
        keep: (asset, date) pairs that the screen must not set aside.
        kind: what the values are; by default as `read_returns` marked them, or else simple returns.
        periods_per_year: by default from the dates, or 252 if there are none.
    """
    frame = as_returns(returns)
    kind, notices = kind_of(frame, kind)
    settings = Settings(
        method=method,
        scaling=scaling,
        contrast=contrast,
        scheme=scheme,
        n_starts=n_starts,
        seed=seed,
        max_iterations=max_iterations,
        min_history=max(min(MIN_HISTORY, len(frame) // 2), 2)
        if min_history is None
        else min_history,
        screen=scaling == "volatility" if screen is None else screen,
        kind=kind,
        periods_per_year=(
            infer_periods_per_year(frame.index) if periods_per_year is None else periods_per_year
        ),
    )
    sample = Sample.of(frame, settings, keep)
    model = fit_sample(replace(sample, notices=(*notices, *sample.notices)), n_factors, keep)
    notify(*model.notices)
    return model


def kind_of(returns: pd.DataFrame, stated: Kind | None) -> tuple[Kind, list[str]]:
    """Simple returns, unless stated or marked otherwise, or unless they plainly cannot be."""
    known = stated or returns.attrs.get("kind")
    if known in ("log", "difference") or stated:
        return known, []
    values = returns.to_numpy()
    if np.count_nonzero(np.fmin.reduce(values) < -1) * 2 <= values.shape[1]:
        return "simple", []
    return "difference", [
        "Most assets fall by more than 1, so the values are not simple returns, and every result "
        "is in their own units. If they are percentages, divide by 100."
    ]


def fit_sample(sample: Sample, n_factors: int | None, keep: Cells = ()) -> FactorModel:
    settings = sample.settings
    if n_factors is None:
        count = int(np.clip(min(sample.investable.sum() // 4, len(sample.returns) // 10), 1, 10))
    else:
        require_count("n_factors", n_factors)
        count = n_factors
    sample = sample.without_thin_periods(count, keep)
    panel = sample.investable_panel
    n_periods, n_assets = panel.values.shape
    if count > min(n_assets, n_periods - 1):
        raise OptionError(
            f"{n_assets} usable assets over {n_periods} periods hold at most "
            f"{min(n_assets, n_periods - 1)} factors, not {count}: lower n_factors"
        )
    scaled = settings.scaling == "volatility"
    with threads_for(n_periods * n_assets * min(n_periods, n_assets)):
        space = find_space(panel, count, scaled=scaled, precise=settings.method == "pca")
    with threads_for():
        return _rotate(sample, space, _whitening(space, must_keep_all=n_factors is not None))


def _whitening(space: Space, *, must_keep_all: bool) -> Floats:
    """The matrix that turns the space's portfolios into unit-variance principal components."""
    variances, axes = np.linalg.eigh(covariance(space.returns))
    rank = int(np.sum(variances > RANK_TOLERANCE * variances[-1]))
    if must_keep_all and rank < len(variances):
        raise OptionError(
            f"the returns have rank {rank}, as some assets are combinations of others, so they "
            f"cannot hold {len(variances)} factors: lower n_factors"
        )
    return (axes[:, -rank:] / np.sqrt(variances[-rank:]))[:, ::-1]


def _rotate(sample: Sample, space: Space, mixing: Floats) -> FactorModel:
    """Turn the space into ordered, signed and scaled factors, and regress the assets on them."""
    settings = sample.settings
    centred = space.returns - space.returns.mean(axis=0)
    convergence = None
    if settings.method == "ica":
        rotation, convergence = independent_rotation(
            centred @ mixing,
            settings.contrast,
            settings.scheme,
            settings.n_starts,
            settings.seed,
            settings.max_iterations,
        )
        mixing = mixing @ rotation
    white = centred @ mixing
    exposures = regress_on_factors(sample.panel, white)

    scaled_loadings = exposures.loadings[sample.investable] / space.scale[:, None]
    explained = np.square(scaled_loadings).sum(axis=0)
    unexplained = np.sum(exposures.residual_variances[sample.investable] / space.scale**2)
    order = np.argsort(-(excess_kurtosis(white) if convergence else explained), kind="stable")
    # PC weights have unit length; ICs share the variance that gives the first unit length.
    lengths = np.linalg.norm(space.weights @ mixing[:, order], axis=0)
    # A factor rises with the assets that it moves most. A plain sum of loadings would be
    # near zero, and its sign arbitrary, for every factor but the market.
    lean = np.sum(np.square(scaled_loadings) * scaled_loadings, axis=0)[order]
    sizes = np.copysign(1 / (lengths[0] if convergence else lengths), lean)
    mixing = mixing[:, order] * sizes

    prefix = "IC" if convergence else "PC"
    return sample.model(
        names=pd.Index([f"{prefix}{rank}" for rank in range(1, len(order) + 1)], name="factor"),
        factor_returns=space.returns @ mixing,
        weights=space.weights @ mixing,
        exposures=replace(exposures, loadings=exposures.loadings[:, order] / sizes),
        variance_explained=explained[order] / (explained.sum() + unexplained),
        convergence=convergence,
    )

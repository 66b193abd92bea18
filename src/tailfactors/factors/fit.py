"""Fit statistical factors to a panel of returns."""

from typing import Literal

from tailfactors.data.frames import Table
from tailfactors.data.options import Kind
from tailfactors.data.panel import Cells
from tailfactors.errors import notify, require_choice
from tailfactors.factors.estimation.matrix import Matrix
from tailfactors.factors.estimation.stages import estimate
from tailfactors.factors.model import FactorModel, require_model
from tailfactors.factors.options import Contrast, Scaling, Scheme
from tailfactors.factors.settings import settled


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
    """Find the factors that move these assets, and each asset's loadings on them.

    Args:
        returns: a Panel, or periods × assets, with NaN where an asset is not trading.
        method: independent components, or principal ones. Both span the same space.
        n_factors: how many; by default those that stand clear of the noise, up to 20.
        scaling: "volatility" finds the factors in returns that are divided by their trailing
            volatility and clipped. "none" uses the returns as they are, as the papers do.
        stabilise: let the way that assets group together steer the independent components. By
            default it does, where the returns alone leave them in doubt. False is plain ICA.
        contrast: ICA's measure of distance from the normal distribution.
        scheme: find the independent components together, or one at a time.
        n_starts: how many starts ICA ascends from: by default 48, or as few as 4 where they agree.
        seed: seeds those starts.
        max_iterations: the most steps from each start.
        previous: an earlier model, whose factors' names, order and signs carry over.
        matrix: "gerber", or a covariance or correlation table, to take the factors from.
        min_history: the fewest returns that earn an asset a weight: by default 60, or half the
            periods if that is less.
        screen: correct proven splits and bad ticks. On by default, unless scaling is "none".
        keep: (asset, date) pairs whose returns are real, whatever they look like.
        kind: what the values are; by default as they were read, or else simple returns.
        periods_per_year: by default from the dates, or 252 if there are none.

    Returns:
        A `FactorModel`, which the portfolios, risk forecasts and simulations take.

    Examples:
        >>> model = tail.fit(returns, n_factors=3)
        >>> list(model.factors), model.loadings.shape
        (['IC1', 'IC2', 'IC3'], (40, 3))
    """
    options = dict(locals())
    require_choice("method", method, ("ica", "pca"))
    if options.pop("previous") is not None:
        require_model(previous)
    model = estimate(*settled(**options), previous)
    notify(*model.notices)
    return model

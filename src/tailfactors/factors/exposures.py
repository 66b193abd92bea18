"""The model's other modes: factor returns from known exposures, and returns from known factors."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats
from tailfactors.data.frames import Table, as_columns, as_frame, as_matrix
from tailfactors.errors import DataError, OptionError, listing, notify, require_choice
from tailfactors.factors.estimation.regression import Exposures
from tailfactors.factors.estimation.sample import Sample
from tailfactors.factors.model import FactorModel, require_model
from tailfactors.factors.settings import settled
from tailfactors.parallel.blas import threads_for
from tailfactors.stats.eigen import covariance
from tailfactors.stats.masked import MaskedPanel, solve_observed

_DATA_OPTIONS = {"min_history", "screen", "keep", "kind", "periods_per_year", "scaling"}


def fit_exposures(
    returns: Table,
    exposures: Table,
    *,
    method: Literal["ols", "gls"] = "gls",
    residual_covariance: Table | None = None,
    **data_options: Any,
) -> FactorModel:
    """Identify each period's factor returns by regression on known exposures.

    Args:
        returns: a Panel, or a table of returns.
        exposures: assets × factors.
        method: "ols", or "gls", which weighs each asset by its residual variance from an ordinary
            first pass.
        residual_covariance: assets × assets, for "gls" to use in place of those variances.
        **data_options: `min_history`, `screen`, `keep`, `kind`, `periods_per_year` and `scaling`,
            as in `fit`.

    Returns:
        A model whose factors are the columns of `exposures`.

    Examples:
        >>> market = pd.DataFrame({"market": 1.0}, returns.columns)
        >>> fitted = tail.fit_exposures(returns, market, method="ols")
        >>> round(float(fitted.factor_returns["market"].corr(returns.mean(axis=1))), 3)
        1.0
    """
    require_choice("method", method, ("ols", "gls"))
    if residual_covariance is not None and method == "ols":
        raise OptionError('residual_covariance is for method="gls"')
    if unknown := data_options.keys() - _DATA_OPTIONS:
        raise OptionError(f"fit_exposures takes no {listing(sorted(unknown))}: drop it")
    if residual_covariance is not None:
        residual_covariance = as_frame(residual_covariance, "residual_covariance")
    history, settings = settled(
        returns, method=method, residual_covariance=residual_covariance, **data_options
    )
    frame = history.returns
    table = as_columns(exposures, frame.columns, "exposures")
    if len(lacking := frame.columns.difference(table.index)):
        raise DataError(f"exposures lack {listing(lacking)}: add them, or drop their returns")
    loadings = table.reindex(frame.columns).to_numpy().copy()
    sample = Sample.of(history, settings)
    sample = sample.without_thin_periods(loadings.shape[1])
    panel, design = sample.observed.columns(sample.in_factors), loadings[sample.in_factors]
    lengths = np.linalg.norm(design, axis=0)
    if not lengths.all() or np.linalg.matrix_rank(design / lengths, tol=1e-7) < design.shape[1]:
        raise DataError(
            "the exposures are collinear over the usable assets, as a market column and a full set "
            "of sector columns are: drop one column"
        )
    with threads_for():
        noise = np.ones(len(design))
        if method == "gls":
            first = _given(panel, _identify(panel, design, noise)[0], design).residual_variances
            noise = np.maximum(first, 0.01 * np.median(panel.volatilities) ** 2)
        factor_returns, weights = _identify(panel, design, noise)
        if residual_covariance is not None:
            full = as_matrix(
                residual_covariance, frame.columns, sample.in_factors, "residual_covariance"
            )
            weights = _generalised_weights(design, full)
            implied = factor_returns @ design.T
            factor_returns = np.where(np.isnan(panel.with_nan()), implied, panel.values) @ weights
    all_weights = np.zeros_like(loadings)
    all_weights[sample.in_factors] = weights
    fitted = _given(sample.observed, factor_returns, loadings)
    shares = np.sum(design @ covariance(factor_returns) * design, axis=0)
    total = shares.sum() + fitted.residual_variances[sample.in_factors].sum()
    names = pd.Index(table.columns.astype(str), name="factor")
    model = sample.model(
        names, factor_returns, all_weights, fitted, shares / total, rotation="given"
    )
    notify(*model.notices)
    return model


def _identify(panel: MaskedPanel, design: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """Each period's regression over the assets that traded, and the weights when all of them do."""
    weighted = design / noise[:, None]
    normal = design.T @ weighted
    # A factor none of whose assets traded gets a return of zero, not a singular system.
    ridge = 1e-12 * np.diag(normal)
    products = panel.transposed.against(weighted)
    returns = solve_observed(design / np.sqrt(noise)[:, None], panel.transposed, products, ridge)
    return returns, weighted @ np.linalg.inv(normal)


def _generalised_weights(design: Floats, residual_covariance: Floats) -> Floats:
    from scipy.linalg import LinAlgError, cho_factor, cho_solve

    try:
        weighted = cho_solve(cho_factor(residual_covariance), design)
    except LinAlgError:
        raise DataError(
            "residual_covariance is not positive definite: shrink it toward its diagonal"
        ) from None
    return weighted @ np.linalg.inv(design.T @ weighted)


def _given(panel: MaskedPanel, factor_returns: Floats, loadings: Floats) -> Exposures:
    residuals = _less(panel, factor_returns @ loadings.T)
    variances, few = residuals.volatilities**2, residuals.counts < 5
    variances[few] = np.median(variances[~few])
    return Exposures(residuals.means + loadings @ factor_returns.mean(axis=0), loadings, variances)


def _less(panel: MaskedPanel, implied: Floats) -> MaskedPanel:
    residuals = panel.values - implied
    if panel.missing is not None:
        residuals[panel.missing] = 0
    return replace(panel, values=residuals)


def predict_returns(model: FactorModel, factor_returns: Table) -> pd.DataFrame:
    """The assets' returns that given factor returns imply, with residuals at zero.

    Args:
        model: a fitted model.
        factor_returns: periods × the model's factors.

    Returns:
        Periods × assets.

    Examples:
        >>> tail.predict_returns(model, model.factor_returns.tail(5)).shape
        (5, 40)
    """
    require_model(model)
    given = as_frame(factor_returns, "factor_returns")
    if set(given.columns) != set(model.factors):
        raise DataError(
            f"factor_returns must have one column for each of {listing(model.factors)}, "
            f"not {listing(given.columns)}"
        )
    surprises = given[model.factors].astype(float) - model.factor_means
    if not np.isfinite(surprises).all(axis=None):
        raise DataError("factor_returns has blank or infinite values: give every factor a return")
    return surprises @ model.loadings.T + model.means


def split_covariance(model: FactorModel) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The long-run covariance as signal, from the factors, and noise, which is not diagonal.

    For a complete panel the two add up to the sample covariance.

    Args:
        model: a fitted model.

    Returns:
        The signal and the noise, each assets × assets, for one period.

    Examples:
        >>> signal, noise = tail.split_covariance(model)
        >>> bool(np.allclose(signal + noise, returns.cov()))
        True
    """
    require_model(model)
    model.require_small_matrix()
    loadings = model.loadings.to_numpy()
    factors = model.factor_returns.to_numpy() - model.factor_returns.to_numpy().mean(axis=0)
    residuals = _less(model.observed, factors @ loadings.T)
    residuals = (
        residuals.centred(1.0, np.float64)
        if model.origin
        else _less(residuals, model.means.to_numpy())
    )
    scaled = residuals.values / np.sqrt(np.maximum(residuals.counts - 1, 1))
    # Zero for statistical factors; given exposures can leave residuals correlated with them.
    cross = factors.T @ residuals.values / (len(factors) - 1)
    noise = scaled.T @ scaled
    noise += np.hstack([loadings, cross.T]) @ np.vstack([cross, loadings.T])
    signal = loadings @ model.factor_covariance @ loadings.T
    labels = (model.assets, model.assets)
    return pd.DataFrame(signal, *labels, copy=False), pd.DataFrame(noise, *labels, copy=False)

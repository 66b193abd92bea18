"""A model's forecast for the next period, in skfolio's terms.

NaN is skfolio's mark for an asset that may get no weight.
"""

import numpy as np
from skfolio.prior import FactorModel as SkfolioFactorModel
from skfolio.prior import ReturnDistribution

from tailfactors.arrays import Floats
from tailfactors.errors import OptionError
from tailfactors.factors.model import FactorModel
from tailfactors.factors.risk_model import MOST_IN_MATRIX
from tailfactors.portfolio.inputs.optimizer_inputs import OptimizerInputs
from tailfactors.risk.simulation.simulate import simulate
from tailfactors.stats.low_rank import LowRankCovariance


def means_of(model: FactorModel) -> Floats:
    """Per period."""
    return np.where(
        model.investable, OptimizerInputs.of(model).means / model.periods_per_year, np.nan
    )


def covariance_of(model: FactorModel) -> Floats:
    """The dense matrix that skfolio needs."""
    _require_small(model)
    return _marked(model.next_period().covariance.dense(), model)


def _require_small(model: FactorModel) -> None:
    if len(model.assets) > MOST_IN_MATRIX:
        raise OptionError(
            f"skfolio needs a covariance matrix, and one of over {MOST_IN_MATRIX:,} assets is too "
            "large to build: FactorOptimization works without it"
        )


def _marked(covariance: Floats, model: FactorModel) -> Floats:
    covariance[~model.investable] = covariance[:, ~model.investable] = np.nan
    return covariance


def return_distribution(
    model: FactorModel, n_scenarios: int | None, seed: int, correlated_residuals: bool
) -> ReturnDistribution:
    _require_small(model)
    means, forecast = means_of(model), model.next_period().covariance
    factor_root, residual_root = np.split(forecast.root, [model.n_factors])
    residual = LowRankCovariance(forecast.diagonal, residual_root)
    if correlated_residuals:
        own = residual.dense()
        covariance: Floats = factor_root.T @ factor_root
        covariance += own
    else:
        own = residual.variances()
        covariance = LowRankCovariance(own, factor_root).dense()
    if n_scenarios is None:
        scenarios = model.next_period().scenarios()
    else:
        scenarios = simulate(model, 1, n_paths=n_scenarios, start="today", seed=seed).to_numpy()
    return ReturnDistribution(
        mu=means,
        covariance=_marked(covariance, model),
        # An optimiser would take the draws' chance mean for an opportunity.
        returns=scenarios + (means - scenarios.mean(axis=0)),
        factor_model=_factor_model(model, means, own) if model.n_factors else None,
    )


def _factor_model(model: FactorModel, means: Floats, residual: Floats) -> SkfolioFactorModel:
    """The forecast, turned from the principal factors back to the model's own.

    skfolio optimises on these parts, so they must add up to the covariance. They stay finite for
    the assets that are left out, so that a weight of zero attributes nothing to them.
    """
    factor_means = model.factor_means.to_numpy()
    loadings, root = model.next_period().named_factors()
    return SkfolioFactorModel(
        observations=model.returns.index.to_numpy(),
        asset_names=model.assets.to_numpy(),
        factor_names=model.factors.to_numpy(),
        factor_families=None,
        loading_matrix=loadings,
        exposures=None,
        factor_covariance=root.T @ root,
        factor_mu=factor_means,
        factor_returns=model.factor_returns.to_numpy(),
        idio_covariance=residual,
        idio_mu=np.where(model.investable, means - loadings @ factor_means, 0),
        idio_returns=model.residual_returns(),
        idio_variances=None,
    )

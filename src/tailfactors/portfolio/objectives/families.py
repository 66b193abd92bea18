"""Objectives over all the assets whose free optimum is one of the closed forms.

A book splits into factor portfolios and a remainder. The factors are valued as in the closed
form. The remainder earns whatever the factors do not span of the expected returns. Where that is
nothing, it is charged its residual variance, and so is held only as far as constraints demand.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrs, dpstrf

from tailfactors.arrays import Floats
from tailfactors.errors import DataError
from tailfactors.portfolio.closed_forms.forms import FORMS, Form
from tailfactors.portfolio.closed_forms.portfolios import notify_floor
from tailfactors.portfolio.closed_forms.rules import aversions, floored_kurtosis
from tailfactors.portfolio.closed_forms.signal import Signal
from tailfactors.portfolio.defaults import usual_sizing
from tailfactors.portfolio.inputs.optimizer_inputs import OptimizerInputs
from tailfactors.portfolio.objectives.remainder import FactorTails, FourthCumulant, on_remainder
from tailfactors.portfolio.sizing import scale_to
from tailfactors.portfolio.solver.objective_function import ObjectiveFunction
from tailfactors.portfolio.solver.quadratic import Quadratic
from tailfactors.stats.eigen import covariance as covariance_of
from tailfactors.stats.low_rank import LowRankCovariance

# No asset is taken to be explained entirely, which would make its remainder free.
_LEAST_RESIDUAL = 1e-6


@dataclass(frozen=True)
class ObjectiveFamily:
    unconstrained: Floats
    """The optimum with no constraints."""
    function: Callable[[float], ObjectiveFunction]
    """The function whose free optimum is the given multiple of `unconstrained`."""


def factor_family(inputs: OptimizerInputs, portfolio: str, volatility: float) -> ObjectiveFamily:
    """The function behind the closed form of this name."""
    signal = Signal(inputs)
    model = signal.model
    form = FORMS[portfolio].on(model, signal.uses_prior)
    unscaled = form.weights(signal)
    sizing = usual_sizing(inputs.expected_returns)
    unconstrained = scale_to(model, unscaled, volatility, sizing).to_numpy()
    if form.is_mixed and not signal.uses_prior:
        notify_floor(model)
    if signal.alphas is None:
        long_run = np.sqrt(model.long_run_variance(unconstrained) * model.periods_per_year)
        return _spanned_family(signal, form, unconstrained, long_run)
    scale = float(np.linalg.norm(unconstrained) / np.linalg.norm(unscaled))
    return _whole_family(signal, form, unconstrained, scale)


def _spanned_family(
    signal: Signal, form: Form, unconstrained: Floats, volatility: float
) -> ObjectiveFamily:
    model, inputs, rows = signal.model, signal.inputs, signal.exposures
    year = model.periods_per_year
    own = np.maximum(model.residual_variances, _LEAST_RESIDUAL * model.volatilities**2)
    own = np.where(inputs.source.earning, own, model.volatilities**2) * inputs.tradable
    remainder = on_remainder(year * own, signal.portfolios, rows)
    means = year * signal.means @ rows
    earned = float(means @ unconstrained)
    aversion = abs(earned) / (2 * volatility**2)
    if not form.is_mixed:
        root = _factor_root(signal)
        # The closed forms also count the residuals that gaps hid from the factor returns.
        root *= volatility / np.linalg.norm(root @ unconstrained)
        return _mean_variance(unconstrained, _with_rows(remainder, root), aversion)

    held = rows @ unconstrained
    directions = _directions(signal, held, earned)
    flattest = 2e-5 * np.square(directions).sum(axis=1) * np.square(held).mean()

    def function(size: float) -> ObjectiveFunction:
        tails = FactorTails(rows, directions / size**0.75, flattest * size**0.5)
        return ObjectiveFunction(-means, remainder.scaled(aversion / size), tails)

    return ObjectiveFamily(unconstrained, function)


def _whole_family(
    signal: Signal, form: Form, unconstrained: Floats, scale: float
) -> ObjectiveFamily:
    """μ·w − λ·Σ x² − ν·Σ κ·x⁴ − uᵀΣu/2 − Σ q·u⁴, for weights that are `scale` times as large."""
    year, rows, risk = signal.inputs.periods_per_year, signal.exposures, signal.covariance
    remainder = _with_rows(
        on_remainder(risk.diagonal, signal.portfolios, rows),
        risk.root - risk.root @ signal.portfolios @ rows,
    )
    if not form.is_mixed:
        variance = _with_rows(remainder, _factor_root(signal)).scaled(year)
        return _mean_variance(unconstrained, variance, 1 / (2 * scale))

    if signal.uses_prior:
        held = rows @ unconstrained / scale
        directions = _directions(signal, held, year * float(signal.means @ held))
        variance = remainder.scaled(year)
    else:
        kurtoses = floored_kurtosis(signal.scores)
        on_variance, on_kurtosis = aversions(signal.means, kurtoses, 1.0, signal.unspanned)
        directions = np.diag((year * on_kurtosis * kurtoses) ** 0.25)
        variance = _with_rows(remainder, np.sqrt(2 * on_variance) * rows).scaled(year)
    assert signal.alphas is not None
    means, own = year * (signal.means @ rows + signal.alphas), year * signal.residual_quartic(1.0)

    def function(size: float) -> ObjectiveFunction:
        size *= scale
        factors = FactorTails(rows, directions / size**0.75)
        tails = FourthCumulant(signal.portfolios, factors, own / size**3)
        return ObjectiveFunction(-means, variance.scaled(1 / (2 * size)), tails)

    return ObjectiveFamily(unconstrained, function)


def _directions(signal: Signal, held: Floats, earned: float) -> Floats:
    """D, such that the exposures `held`, which earn this, maximise mean − Σ (D·x)⁴."""
    scores = signal.scores
    directions = scores if signal.uses_prior else np.diag(floored_kurtosis(scores) ** 0.25)
    return directions * float(earned / (4 * np.sum((directions @ held) ** 4))) ** 0.25


def _factor_root(signal: Signal) -> Floats:
    """R, where ‖R·w‖² is the long-run variance of a book's factors."""
    return np.linalg.cholesky(covariance_of(signal.scores)).T @ signal.exposures


def _with_rows(form: Quadratic, rows: Floats) -> Quadratic:
    scales = np.append(np.ones(len(rows)), form.scales)
    return Quadratic(form.diagonal, np.vstack([rows, form.rows]), scales)


def _mean_variance(unconstrained: Floats, variance: Quadratic, aversion: float) -> ObjectiveFamily:
    """λ·(w − w*)ᵀΣ(w − w*) less a constant. For Kelly's w*, that is λ·wᵀΣw − μ·w."""
    linear = -2 * aversion * variance.times(unconstrained)
    return ObjectiveFamily(
        unconstrained, lambda size: ObjectiveFunction(linear, variance.scaled(aversion / size))
    )


def full_kelly(inputs: OptimizerInputs, volatility: float) -> ObjectiveFamily:
    """Mean − λ·variance on each asset's own mean: w ∝ Σ⁻¹μ.

    Only the risky assets' means count: a bill's, over a cash rate of zero, would be levered.
    """
    (assets,) = np.nonzero(inputs.risky)
    means = inputs.excess_means[assets]
    if np.abs(means).max() < 1e-12:
        raise DataError("no asset is expected to beat or trail cash: pass expected_returns")
    unconstrained = np.zeros(len(inputs.assets))
    covariance = inputs.period_covariance.subset(inputs.risky)
    unconstrained[assets] = _solved(covariance, means) / inputs.periods_per_year
    sharpe_ratio = float(np.sqrt(inputs.excess_means @ unconstrained))
    unconstrained *= volatility / sharpe_ratio
    return _mean_variance(unconstrained, inputs.variance, sharpe_ratio / (2 * volatility))


def _solved(covariance: LowRankCovariance, means: Floats) -> Floats:
    if covariance.diagonal.all():
        return covariance.solve(means)
    if len(covariance.root) + np.count_nonzero(covariance.diagonal) >= len(means):
        matrix = covariance.dense()
        factor, order, rank, _ = dpstrf(matrix, tol=1e-10 * np.diag(matrix).max())
        if rank == len(means):
            return dpotrs(factor, means[order - 1])[0][np.argsort(order)]
    raise DataError(
        f"the covariance of these {len(means):,} assets is singular, so Kelly sees profit "
        "without risk: pass fit(returns), or a shrunk covariance"
    )

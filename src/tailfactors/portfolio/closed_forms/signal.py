"""Expected returns, split into what the factors span and what only the residuals can earn."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tailfactors.arrays import Floats
from tailfactors.errors import DataError
from tailfactors.factors.model import FactorModel
from tailfactors.portfolio.beliefs.means import HISTORY, PRIOR, is_named
from tailfactors.portfolio.beliefs.span import Span
from tailfactors.portfolio.defaults import uses_prior
from tailfactors.portfolio.expectations import past_factor_means
from tailfactors.portfolio.inputs.optimizer_inputs import OptimizerInputs
from tailfactors.portfolio.inputs.sources import FittedModel
from tailfactors.stats.low_rank import LowRankCovariance

_ROUNDING = 1e-9
_MOST_NEWTON_STEPS = 50


@dataclass(frozen=True, eq=False)
class Signal:
    """μ = exposuresᵀ·means + alphas, per period, with each factor at a long-run variance of 1.

    A book w holds x = exposures·w of the factors' `portfolios`, and a remainder u. Where the prior
    has a say, what the factors leave of its book counts as one more of them.
    """

    inputs: OptimizerInputs

    @property
    def _source(self) -> FittedModel:
        assert isinstance(self.inputs.source, FittedModel)
        return self.inputs.source

    @property
    def model(self) -> FactorModel:
        return self._source.model

    @property
    def is_history(self) -> bool:
        """The paper's method, in which only the factors' past means count."""
        return is_named(self.inputs.expected_returns, HISTORY)

    @cached_property
    def uses_prior(self) -> bool:
        return uses_prior(self.inputs)

    @cached_property
    def _span(self) -> Span:
        source = self._source
        return (
            source.prior.span if self.uses_prior else Span(self.model, source.risky, source.earning)
        )

    @property
    def scores(self) -> Floats:
        return self._span.scores

    @property
    def portfolios(self) -> Floats:
        """Assets × factors."""
        return self._span.portfolios

    @property
    def exposures(self) -> Floats:
        """Factors × assets."""
        return self._span.exposures

    @cached_property
    def means(self) -> Floats:
        if self.is_history:
            spreads = self.model.factor_returns.to_numpy().std(axis=0)
            return past_factor_means(self.model, self.inputs.risk_free) / spreads
        if is_named(self.inputs.expected_returns, PRIOR):
            return self._source.prior.means
        return self.inputs.excess_means @ self.portfolios / self.inputs.periods_per_year

    @cached_property
    def alphas(self) -> Floats | None:
        """None where the factors span the means."""
        if isinstance(self.inputs.expected_returns, str):
            return None
        means = self.inputs.excess_means / self.inputs.periods_per_year
        alphas = (means - self.means @ self.exposures) * self.inputs.risky
        return alphas if np.abs(alphas).max() > _ROUNDING * np.abs(means).max() else None

    def require_something(self) -> None:
        if self.is_history:
            self.model.require_factors("a portfolio from past means")
        if self.alphas is None and np.abs(self.means).max(initial=0) < 1e-12:
            raise DataError(
                "no factor is expected to earn more or less than the risk-free rate, as with "
                "demeaned returns, so there is nothing to buy: pass other expected_returns"
            )

    @cached_property
    def _level(self) -> float:
        """The factors' forecast variance against their long-run one."""
        if not len(self.means):
            return 1.0
        return float(self.inputs.period_covariance.variance(self.portfolios).mean())

    @cached_property
    def covariance(self) -> LowRankCovariance:
        """The forecast, on the factors' long-run scale. It prices the remainder."""
        forecast = self.inputs.period_covariance
        return LowRankCovariance(forecast.diagonal / self._level, forecast.root / self._level**0.5)

    @cached_property
    def cumulants(self) -> Floats:
        """The fourth cumulant of each asset's residual on that scale, or 0 if it is negative."""
        scenarios = self.inputs.scenarios
        squares = np.square(scenarios - scenarios @ self.portfolios @ self.exposures)
        excess = np.square(squares).mean(axis=0) - 3 * squares.mean(axis=0) ** 2
        return np.maximum(excess, 0) * self.inputs.risky / self._level**2

    @cached_property
    def _kelly_remainder(self) -> Floats:
        assert self.alphas is not None
        return self._hedged(self.covariance, self.alphas)

    @property
    def unspanned(self) -> float:
        """The squared Sharpe ratio that the residuals offer."""
        return 0.0 if self.alphas is None else float(self.alphas @ self._kelly_remainder)

    def residual_quartic(self, tail_aversion: float) -> Floats:
        """q, as in a fourth moment, 3·variance² + cumulant, near the variance S² of Kelly."""
        return tail_aversion * self.cumulants / (12 * (self.means @ self.means + self.unspanned))

    def remainder(self, tail_aversion: float) -> Floats:
        """The u with no exposure to a factor that maximises α·u − uᵀΣu/2 − Σ q·u⁴, by Newton."""
        assert self.alphas is not None
        held, risk = self._kelly_remainder, self.covariance
        if not tail_aversion:
            return held
        quartic = self.residual_quartic(tail_aversion)
        for _ in range(_MOST_NEWTON_STEPS):
            curvature = LowRankCovariance(risk.diagonal + 12 * quartic * held**2, risk.root)
            last, held = held, self._hedged(curvature, self.alphas + 8 * quartic * held**3)
            # The error is about the square of the last step.
            if np.abs(held - last).max() <= 1e-4 * np.abs(held).max():
                break
        return held

    def _hedged(self, covariance: LowRankCovariance, slope: Floats) -> Floats:
        """The u that maximises slope·u − uᵀΣu/2, where exposures·u = 0."""
        risky, held = self.inputs.risky, np.zeros(len(slope))
        rows = self.exposures[:, risky]
        solved = covariance.subset(risky).solve(np.column_stack([slope[risky], rows.T]))
        free, hedges = solved[:, 0], solved[:, 1:]
        held[risky] = free - hedges @ np.linalg.lstsq(rows @ hedges, rows @ free)[0]
        return held

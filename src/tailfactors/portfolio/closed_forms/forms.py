"""Each closed form: a rule for the factors, and how much it minds the residuals' tails."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats
from tailfactors.factors.model import FactorModel
from tailfactors.portfolio.closed_forms.cokurtosis import cokurtosis_rule
from tailfactors.portfolio.closed_forms.rules import (
    Rule,
    fat_tailed_rule,
    floored_kurtosis,
    fourth_moment_rule,
    kelly_rule,
    mixed_rule,
    power_law_rule,
)
from tailfactors.portfolio.closed_forms.signal import Signal


@dataclass(frozen=True)
class Form:
    rule: Rule
    tail_aversion: float = 0.0
    is_mixed: bool = False
    """Whether the rule is a case of `mixed_rule`, which weighs the factors against the rest."""

    def on(self, model: FactorModel, uses_prior: bool) -> "Form":
        """Gaussian factors have no tails to tell apart, and the cube root needs their rotation."""
        is_blind = model.n_factors and model.rotation == "arbitrary" and not uses_prior
        return FORMS["kelly"] if is_blind and self.is_mixed else self

    @classmethod
    def combined(cls, tail_aversion: float) -> "Form":
        return cls(partial(mixed_rule, tail_aversion=tail_aversion), tail_aversion, is_mixed=True)

    @classmethod
    def power_law(cls, power: float) -> "Form":
        return cls(partial(power_law_rule, power=power), min(max(power / 2 - 1, 0), 1))

    def weights(self, signal: Signal) -> pd.Series:
        """Not yet sized. With alphas, they are on the scale at which Kelly is Σ⁻¹μ."""
        if (form := self.on(signal.model, signal.uses_prior)) is not self:
            return form.weights(signal)
        signal.require_something()
        means, scores, unspanned = signal.means, signal.scores, signal.unspanned
        if means @ means <= 1e-18 * unspanned:
            exposures = np.zeros_like(means)
        elif signal.uses_prior:
            exposures = self.on_prior(means, scores, signal.model.n_factors)
        elif signal.alphas is None:
            exposures = self.rule(means, scores)
        elif self.is_mixed:
            exposures = mixed_rule(means, scores, self.tail_aversion, unspanned)
        else:
            exposures = _as_kelly(self.rule, means, scores)
        held = signal.portfolios @ exposures
        if signal.alphas is not None:
            held += signal.remainder(self.tail_aversion)
        return pd.Series(held, signal.model.assets)

    def on_prior(self, means: Floats, scores: Floats, n_factors: int) -> Floats:
        """The exposures where the means are not known. A portfolio may follow the factors.

        A cube root would lever the weak factors for means that are next to nothing, so the tails
        are weighed by the book's own fourth moment.
        """
        if self.is_mixed:
            rule = partial(fourth_moment_rule, tail_aversion=self.tail_aversion)
            return _as_kelly(rule, means, scores)
        exposures = _as_kelly(kelly_rule, means, scores)
        if n_factors and self.rule is not kelly_rule:
            factors = slice(n_factors)
            exposures[factors] = _as_kelly(self.rule, means[factors], scores[:, factors])
        return exposures


def _as_kelly(rule: Rule, means: Floats, scores: Floats) -> Floats:
    """As much of the rule's portfolio as Kelly would hold of it."""
    exposures = rule(means, scores)
    return exposures * float(means @ exposures / np.var(scores @ exposures))


FORMS = {
    "fat-tailed": Form(
        lambda means, scores: fat_tailed_rule(means, floored_kurtosis(scores)), 1.0, is_mixed=True
    ),
    "kelly": Form(kelly_rule),
    "hybrid": Form(lambda means, _: np.sign(means)),
    "combined": Form.combined(0.5),
    "power-law": Form.power_law(4.0),
    "cokurtosis": Form(cokurtosis_rule, 1.0),
}

"""Opinions on some of the assets, and Black and Litterman's way to blend them with a prior."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats
from tailfactors.data.frames import ByAsset
from tailfactors.errors import DataError, OptionError, listing, require_between
from tailfactors.portfolio.inputs.tables import labelled
from tailfactors.stats.low_rank import LowRankCovariance

Basket: TypeAlias = Hashable | list[Any] | Mapping[Any, float] | pd.Series


@dataclass(frozen=True, eq=False)
class View:
    """What one asset or basket will earn in a year, outright or over another.

    Args:
        asset: a label, a list of labels held equally, or weights by label.
        expected_return: an annual fraction.
        over: what `asset` will beat by that much, in the same forms.
        confidence: how far this view, alone, moves its expected return from the prior: 1 is all
            the way, and 0.5 is half.

    Examples:
        >>> views = [tail.View("S001", -0.2), tail.View("S002", 0.02, over="S003", confidence=0.5)]
        >>> tail.fat_tailed(model, expected_returns=views).idxmin()
        'S001'
    """

    asset: Basket
    expected_return: float
    _: KW_ONLY
    over: Basket | None = None
    confidence: float = 1.0

    def __post_init__(self) -> None:
        if not self.weights.any():
            raise OptionError(f"the view on {self} holds nothing: name two different sides")
        require_between(f"the expected return of {self}", self.expected_return, -np.inf, np.inf)
        if not (isinstance(self.confidence, Real) and 0 < self.confidence <= 1):
            raise OptionError(
                f"the confidence in {self} must be above 0 and at most 1, not {self.confidence!r}: "
                "give 0.5 for 50%"
            )

    @property
    def weights(self) -> pd.Series:
        """The portfolio whose return is stated."""
        long = _basket(self.asset)
        return long if self.over is None else long.sub(_basket(self.over), fill_value=0)

    def __str__(self) -> str:
        sides = (side for side in (self.asset, self.over) if side is not None)
        return " over ".join(listing(_basket(side).index, 3) for side in sides)


# The text is "prior" or "history".
ExpectedReturns: TypeAlias = ByAsset | View | Sequence[View] | str


def _basket(side: Basket) -> pd.Series:
    if isinstance(side, Mapping | pd.Series):
        return labelled(side, "a view")
    labels = pd.Index(side if isinstance(side, list | pd.Index) else [side], tupleize_cols=False)
    return pd.Series(1 / max(len(labels), 1), labels).groupby(level=0, sort=False).sum()


def posterior_means(
    prior: Floats, covariance: LowRankCovariance, picks: Floats, stated: Floats, confidence: Floats
) -> Floats:
    """π + ΣPᵀ(PΣPᵀ + Ω)⁻¹(q − Pπ), with Ω = diag(PΣPᵀ)·(1 − c)/c.

    The rows of P are the `picks`. The scale of Σ, and so Black and Litterman's τ, cancels.
    """
    from scipy.linalg import lstsq

    with_assets = covariance.times(picks.T)
    joint, surprise = picks @ with_assets, stated - picks @ prior
    spreads = np.sqrt(np.diag(joint))
    joint = joint / np.outer(spreads, spreads) + np.diag((1 - confidence) / confidence)
    shifts = lstsq(joint, surprise / spreads, cond=1e-12, lapack_driver="gelsy")[0]
    if np.abs(spreads * (joint @ shifts) - surprise).max() > 1e-6 * np.abs(surprise).max() + 1e-12:
        raise DataError(
            "some views contradict each other, and are held as certain: drop one, or give them a "
            "confidence below 1"
        )
    return np.asarray(prior + with_assets @ (shifts / spreads))

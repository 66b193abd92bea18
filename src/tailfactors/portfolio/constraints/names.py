"""Limits on which assets are held. They are not convex, so the names are searched for."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from tailfactors.data.frames import ByAsset
from tailfactors.errors import OptionError, listing, require_count
from tailfactors.portfolio.constraints.base import Constraint
from tailfactors.portfolio.constraints.limits import require_number
from tailfactors.portfolio.inputs.optimizer_inputs import OptimizerInputs
from tailfactors.portfolio.inputs.tables import is_table
from tailfactors.portfolio.solver.selection import THRESHOLD, TOTAL, Selection

_FRACTION = "give a fraction, such as 0.005 for 0.5%"


@dataclass(frozen=True, eq=False, repr=False)
class MaxHoldings(Constraint):
    """At most `count` weights are not zero.

    Args:
        count: the most names.

    Examples:
        >>> limits = [tail.MaxHoldings(5)]
        >>> weights = tail.optimize(model, tail.MinVariance(), limits)
        >>> int((weights != 0).sum())
        5
    """

    count: int

    def __post_init__(self) -> None:
        require_count("MaxHoldings", self.count)

    def block(self, inputs: OptimizerInputs) -> Selection:
        return replace(Selection.free(len(inputs.assets)), most=int(self.count))


@dataclass(frozen=True, eq=False, repr=False)
class MinPosition(Constraint):
    """Each weight is zero, or at least `size` long or short: one number, or numbers by asset.

    Args:
        size: a fraction of capital.

    Examples:
        >>> limits = [tail.LongOnly(), tail.MinPosition(0.1)]
        >>> weights = tail.optimize(model, tail.MinVariance(), limits)
        >>> bool(weights[weights != 0].min() >= 0.1)
        True
    """

    size: float | ByAsset

    def __post_init__(self) -> None:
        if not is_table(self.size):
            require_number("MinPosition", self.size, 0)

    def block(self, inputs: OptimizerInputs) -> Selection:
        if is_table(self.size):
            least = inputs.by_asset(self.size, "MinPosition", 0)
        else:
            least = np.full(len(inputs.assets), self.size, float)
        if least.min() < 0 or (least.max() >= 1 and not inputs.source.in_own_units):
            raise OptionError(f"MinPosition must be from 0 to below 1: {_FRACTION}")
        return replace(Selection.free(len(least)), least=least)


@dataclass(frozen=True, eq=False, repr=False)
class Ucits(Constraint):
    """The 5/10/40 rule: no position is above 10%, and those above 5% come to at most 40%.

    Each asset counts as one issuer, and a short position by its size.

    Args:
        exempt: assets outside the rule, such as government bills.
        fixed: holdings beside the portfolio that cannot be traded. A walk-forward fills them in.

    Examples:
        >>> limits = [tail.LongOnly(), tail.Ucits()]
        >>> weights = tail.optimize(model, tail.MaxReturn(), limits)
        >>> float(round(weights[weights > 0.05].sum(), 4))
        0.4
    """

    exempt: Collection[Hashable] = ()
    fixed: pd.Series | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if not is_table(self.exempt):
            raise OptionError(f"Ucits takes a list of exempt assets, not {self.exempt!r}")

    def block(self, inputs: OptimizerInputs) -> Selection:
        unknown = [asset for asset in self.exempt if asset not in inputs.assets]
        if unknown and not inputs.allows_unknown_assets:
            raise OptionError(f"Ucits exempts {listing(unknown)}, with no returns: check the name")
        ruled = ~inputs.assets.isin(list(self.exempt))
        total = TOTAL
        if self.fixed is not None:
            sizes = self.fixed.drop(list(self.exempt), errors="ignore").abs()
            total = max(TOTAL - float(sizes[sizes > THRESHOLD].sum()), 0.0)
        return replace(Selection.free(len(ruled)), ruled=ruled, total=total)

    def conflict_hint(self, inputs: OptimizerInputs) -> str:
        return "under the rule, a full book needs 16 names"

    def __repr__(self) -> str:
        return f"Ucits({'…' if len(self.exempt) else ''})"

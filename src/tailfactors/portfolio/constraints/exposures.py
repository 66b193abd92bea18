"""Limits on the exposure to the market, to groups and to factors."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats
from tailfactors.data.frames import ByAsset, as_frame
from tailfactors.errors import (
    DataError,
    InfeasibleError,
    OptionError,
    counted,
    listing,
    notify,
    require_flag,
)
from tailfactors.portfolio.constraints.base import Constraint
from tailfactors.portfolio.constraints.limits import (
    Limit,
    named_rows,
    relative_to,
    require_limits,
    sums_of_limits,
)
from tailfactors.portfolio.inputs.optimizer_inputs import OptimizerInputs
from tailfactors.portfolio.solver.feasible_set import (
    Box,
    ConstraintBlock,
    LinearRows,
)


@dataclass(frozen=True, eq=False, repr=False)
class MarketNeutral(Constraint):
    """Σw = 0 (`net`), and mᵀΣw = 0 (`beta`), where m is equal weights in the risky assets.

    Args:
        net: no net exposure.
        beta: no beta.

    Examples:
        >>> limits = [tail.MarketNeutral()]
        >>> weights = tail.optimize(model, tail.Kelly(), limits)
        >>> bool(abs(weights.sum()) < 1e-6)
        True
    """

    net: bool = True
    beta: bool = True

    def __post_init__(self) -> None:
        require_flag("net", self.net)
        require_flag("beta", self.beta)
        if not (self.net or self.beta):
            raise OptionError("MarketNeutral with neither net nor beta limits nothing: drop it")

    def block(self, inputs: OptimizerInputs) -> ConstraintBlock:
        rows: list[Floats] = [np.ones(len(inputs.assets))] if self.net else []
        if self.beta:
            rows.append(inputs.variance.times(inputs.source.equal_weights))
        return LinearRows(np.array(rows), np.zeros(len(rows)), np.zeros(len(rows)))

    @property
    def uses_covariance(self) -> bool:
        return self.beta

    def __repr__(self) -> str:
        return (
            f"MarketNeutral({'' if self.net else 'net=False'}{'' if self.beta else 'beta=False'})"
        )


@dataclass(frozen=True, eq=False, repr=False)
class GroupLimits(Constraint):
    """lower ≤ Σ w over each group ≤ upper. A side is one number, or numbers by group.

    Args:
        groups: the name of each asset's group. It may list other assets too.
        lower: the floor, or None.
        upper: the cap, or None.
        benchmark: with these weights, the limits are on the difference from them.

    Examples:
        >>> sectors = pd.Series(["Energy", "Banks"] * 20, model.assets)
        >>> limits = [tail.GroupLimits(sectors, upper=0.5)]
        >>> weights = tail.optimize(model, tail.MinVariance(), limits)
        >>> weights.groupby(sectors).sum().round(4).tolist()
        [0.5, 0.5]
    """

    groups: ByAsset
    lower: Limit = None
    upper: Limit = None
    benchmark: ByAsset | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        require_limits("GroupLimits", self.lower, self.upper)

    def block(self, inputs: OptimizerInputs) -> LinearRows:
        groups = pd.Series(dict(self.groups)) if isinstance(self.groups, Mapping) else self.groups
        table = as_frame(groups, "groups").dropna()
        if table.shape[1] != 1 or not table.index.is_unique or table.dtypes.iloc[0].kind == "f":
            raise DataError("groups must give one name for each asset, as {'AAPL': 'Tech'} does")
        if not table.index.isin(inputs.assets).any() or (
            isinstance(table.index, pd.RangeIndex) and not isinstance(inputs.assets, pd.RangeIndex)
        ):
            raise DataError(
                f"groups names none of the assets, such as {inputs.assets[0]}: add them"
            )
        codes, names = pd.factorize(table.iloc[:, 0])
        places = table.index.get_indexer(inputs.assets)
        if len(loose := inputs.assets[(places < 0) & inputs.investable]):
            notify(f"In no group, and so under no group's limit: {listing(loose)}.")
        members = (codes[places] == np.arange(len(names))[:, None]) & (places >= 0)
        rows = named_rows("GroupLimits", members * 1.0, pd.Index(names), self.lower, self.upper)
        rows = relative_to(self.benchmark, rows, inputs)
        members &= inputs.tradable
        if len(unmet := names[((rows.lower > 0) | (rows.upper < 0)) & ~members.any(axis=1)]):
            raise InfeasibleError(
                f"GroupLimits ask for a position in {listing(unmet)}, where no asset trades: add "
                "one, or give the limits by group and leave that out"
            )
        return rows

    def conflict_hint(self, inputs: OptimizerInputs) -> str:
        rows = self.block(inputs)
        floors = np.where(np.isfinite(rows.lower), rows.lower, 0)
        return sums_of_limits(Box(floors, rows.upper), counted(len(floors), "group"))


@dataclass(frozen=True, eq=False, repr=False)
class FactorLimits(Constraint):
    """lower ≤ Bᵀw ≤ upper, for the loadings B. A side is one number, or numbers by factor.

    Args:
        lower: the floor, or None.
        upper: the cap, or None.
        benchmark: with these weights, the limits are on the difference from them.

    Examples:
        >>> limits = [tail.FactorLimits({"IC1": 0}, {"IC1": 0})]
        >>> weights = tail.optimize(model, tail.MinVariance(), limits)
        >>> bool(abs(weights @ model.loadings["IC1"]) < 1e-6)
        True
    """

    uses_factors = True
    lower: Limit = None
    upper: Limit = None
    benchmark: ByAsset | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        require_limits("FactorLimits", self.lower, self.upper)

    def block(self, inputs: OptimizerInputs) -> ConstraintBlock:
        loadings = inputs.source.loadings("FactorLimits")
        matrix = loadings.to_numpy().T
        rows = named_rows("FactorLimits", matrix, loadings.columns, self.lower, self.upper)
        return relative_to(self.benchmark, rows, inputs)

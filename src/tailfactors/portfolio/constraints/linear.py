"""Limits on weighted sums of any numbers by asset: scores, durations, emissions."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tailfactors.data.frames import ByAsset, as_frame
from tailfactors.errors import DataError, listing
from tailfactors.portfolio.constraints.base import Constraint
from tailfactors.portfolio.constraints.limits import Limit, named_rows, relative_to, require_limits
from tailfactors.portfolio.inputs.optimizer_inputs import OptimizerInputs
from tailfactors.portfolio.solver.feasible_set import LinearRows


@dataclass(frozen=True, eq=False, repr=False)
class LinearLimits(Constraint):
    """lower ≤ Aᵀ·(w − benchmark) ≤ upper. A side is one number, or numbers by column of A.

    Args:
        coefficients: A: numbers by asset, in one column or several. Only the risky assets need one.
        lower: the floor, or None.
        upper: the cap, or None.
        benchmark: with these weights, the limits are on the difference from them.

    Examples:
        >>> durations = pd.Series(range(40), model.assets)
        >>> limits = [tail.LinearLimits(durations, 5, 5)]
        >>> weights = tail.optimize(model, tail.MinVariance(), limits)
        >>> float(round(weights @ durations, 3))
        5.0
    """

    coefficients: ByAsset
    lower: Limit = None
    upper: Limit = None
    benchmark: ByAsset | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        require_limits("LinearLimits", self.lower, self.upper)

    def block(self, inputs: OptimizerInputs) -> LinearRows:
        stated = self.coefficients
        if isinstance(stated, Mapping) and not any(map(pd.api.types.is_list_like, stated.values())):
            stated = pd.Series(dict(stated))
        table = as_frame(pd.DataFrame(stated) if isinstance(stated, Mapping) else stated, "scores")
        if not isinstance(table.index, pd.RangeIndex):
            table = table[table.index.isin(inputs.assets)]
        matrix = np.array(
            [
                inputs.by_asset(column.dropna(), "LinearLimits", np.nan)
                for _, column in table.items()
            ]
        ).reshape(-1, len(inputs.assets))
        if len(lacking := inputs.assets[np.isnan(matrix).any(axis=0) & inputs.risky]):
            raise DataError(f"LinearLimits: give {listing(lacking)} a number, which may be 0")
        matrix = np.nan_to_num(matrix)
        rows = named_rows("LinearLimits", matrix, table.columns, self.lower, self.upper)
        return relative_to(self.benchmark, rows, inputs)

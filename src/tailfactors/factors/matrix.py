"""Take the factors from a matrix of the user's choosing, not from the sample covariance."""

from typing import Literal

import numpy as np
import pandas as pd

from tailfactors.data.frames import Table, as_matrix
from tailfactors.errors import DataError, require_choice
from tailfactors.factors.sample import Sample
from tailfactors.stats.arrays import Floats
from tailfactors.stats.gerber import gerber_matrix

Matrix = Literal["gerber"] | Table


def comovement(matrix: Matrix, sample: Sample) -> Floats:
    """The investable assets' matrix: correlations under volatility scaling, else covariances."""
    panel = sample.panel.columns(sample.investable)
    if isinstance(matrix, str):
        require_choice("matrix", matrix, ["gerber"])
        values = gerber_matrix(panel.with_nan())
    else:
        assets: pd.Index = sample.returns.columns
        values = as_matrix(matrix, assets, sample.investable, "matrix")
    sizes = np.sqrt(np.diag(values))
    if not (sizes > 0).all():
        raise DataError("matrix: every entry on the diagonal must be positive")
    if sample.settings.scaling == "volatility":
        return values / np.outer(sizes, sizes)
    is_correlation = np.allclose(sizes, 1)
    return values * np.outer(panel.volatilities, panel.volatilities) if is_correlation else values

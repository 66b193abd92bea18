"""Names for the arrays that this package passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Positions = NDArray[np.intp]
Stamps = NDArray[np.datetime64]
STAMP = "datetime64[us]"

"""The named options of a fit, in a module light enough for every command to import."""

from typing import Literal

Scaling = Literal["volatility", "none"]
Contrast = Literal["logcosh", "kurtosis"]
Scheme = Literal["symmetric", "deflation"]

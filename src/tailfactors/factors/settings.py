"""How a model was fitted."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, get_args

import pandas as pd

from tailfactors.data.calendar import periods_per_year as infer_periods_per_year
from tailfactors.data.options import Kind
from tailfactors.errors import OptionError, require_between, require_choice, require_count
from tailfactors.factors.choices import Contrast, Scaling, Scheme
from tailfactors.factors.kinds import kind_of

Method = Literal["ica", "pca", "ols", "gls"]
Cells = Iterable[tuple[Hashable, object]]

MOST_STARTS = 10_000
MIN_HISTORY = 60


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The arguments of `fit`, with those left to the data filled in."""

    method: Method
    scaling: Scaling
    min_history: int
    screen: bool
    keep: tuple[tuple[str, str], ...]
    kind: Kind
    periods_per_year: float
    stabilise: bool | None = None
    contrast: Contrast = "logcosh"
    scheme: Scheme = "symmetric"
    n_starts: int | None = None
    seed: int = 0
    max_iterations: int = 500

    def __post_init__(self) -> None:
        require_choice("scaling", self.scaling, get_args(Scaling))
        require_choice("contrast", self.contrast, get_args(Contrast))
        require_choice("scheme", self.scheme, get_args(Scheme))
        require_choice("kind", self.kind, get_args(Kind))
        if self.n_starts is not None:
            require_count("n_starts", self.n_starts, most=MOST_STARTS)
        require_count("seed", self.seed, least=0)
        require_count("max_iterations", self.max_iterations)
        require_count("min_history", self.min_history, least=2)
        require_between("periods_per_year", self.periods_per_year, 0, float("inf"))
        if self.stabilise and (self.contrast, self.scheme) != ("logcosh", "symmetric"):
            raise OptionError("stabilise works only with the default contrast and scheme")

    @classmethod
    def for_returns(
        cls,
        returns: pd.DataFrame,
        *,
        scaling: Scaling = "volatility",
        min_history: int | None = None,
        screen: bool | None = None,
        keep: Cells = (),
        kind: Kind | None = None,
        periods_per_year: float | None = None,
        **others: Any,
    ) -> "Settings":
        if min_history is None:
            min_history = max(min(MIN_HISTORY, len(returns) // 2), 2)
        if periods_per_year is None:
            periods_per_year = infer_periods_per_year(returns.index)
        return cls(
            scaling=scaling,
            min_history=min_history,
            screen=scaling == "volatility" if screen is None else screen,
            keep=kept_cells(returns, keep),
            kind=kind or kind_of(returns),
            periods_per_year=periods_per_year,
            **others,
        )


def kept_cells(returns: pd.DataFrame, keep: Cells) -> tuple[tuple[str, str], ...]:
    """The cells as the text of their labels, which a model file can hold."""
    cells = []
    for asset, period in keep:
        try:
            row = returns.index.get_indexer([period])[0]
        except (TypeError, ValueError):
            row = -1
        if row < 0 or asset not in returns.columns:
            raise OptionError(f"keep: there is no return for {asset} on {period}; check both")
        cells.append((str(asset), str(returns.index[row])))
    return tuple(cells)

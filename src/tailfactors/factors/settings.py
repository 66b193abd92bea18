"""How a model was fitted."""

from dataclasses import dataclass
from typing import Literal, get_args

from tailfactors.data.options import Kind
from tailfactors.errors import require_between, require_choice, require_count
from tailfactors.factors.ica import Contrast, Scheme

Method = Literal["ica", "pca"]
Scaling = Literal["volatility", "none"]

MOST_STARTS = 10_000


@dataclass(frozen=True)
class Settings:
    """The arguments of `fit`, with those left to the data filled in."""

    method: Method
    scaling: Scaling
    contrast: Contrast
    scheme: Scheme
    n_starts: int
    seed: int
    max_iterations: int
    min_history: int
    screen: bool
    kind: Kind
    periods_per_year: float

    def __post_init__(self) -> None:
        choices = {
            "method": Method,
            "scaling": Scaling,
            "contrast": Contrast,
            "scheme": Scheme,
            "kind": Kind,
        }
        for name, literal in choices.items():
            require_choice(name, getattr(self, name), get_args(literal))
        require_count("n_starts", self.n_starts, most=MOST_STARTS)
        require_count("seed", self.seed, least=0)
        require_count("max_iterations", self.max_iterations)
        require_count("min_history", self.min_history, least=2)
        require_between("periods_per_year", self.periods_per_year, 0, float("inf"))

"""Risk limits, and the TOML file that lists them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, get_args

from tailfactors.data.toml import read_toml
from tailfactors.errors import (
    OptionError,
    listing,
    require_between,
    require_choice,
    require_count,
    require_flag,
)
from tailfactors.stats.tails import require_level

Measure = Literal[
    "var", "es", "volatility", "gross", "net", "long", "short", "concentration", "stress"
]
FORECASTS = ("var", "es", "volatility")
_BOUNDS = ("max_amount", "max_share", "min_amount", "min_share")
# A share above this is a percent or an amount under the wrong key.
_MOST_SHARE = dict.fromkeys((*FORECASTS, "stress"), 1.0)
_MOST_LEVERAGE = 50.0


@dataclass(frozen=True)
class RiskLimit:
    """A bound on one measure, for the whole book or for the lines that `where` and `each` choose.

    Args:
        measure: "var", "es" or "volatility"; "gross", "net", "long" or "short"; "concentration";
            or "stress".
        name: its title.
        max_amount, min_amount: bounds in the base currency.
        max_share, min_share: bounds as shares of the whole book's capital: 0.02 is 2%.
        where: only the lines with one of these values, in each of these columns.
        each: a column, for each of whose values the limit holds apart.
        scenario: the stress test; by default, the worst.
        level, horizon: by default, the run's.
        active: whether it is on the book less the benchmark.
        warn: the use from which it is reported as near.

    Examples:
        >>> tail.RiskLimit("var", max_share=0.02, each="desk").title
        'VaR by desk'
    """

    measure: Measure
    _: KW_ONLY
    name: str | None = None
    max_amount: float | None = None
    max_share: float | None = None
    min_amount: float | None = None
    min_share: float | None = None
    where: Mapping[str, str | int | Sequence[str | int]] = field(default_factory=dict)
    each: str | None = None
    scenario: str | None = None
    level: float | None = None
    horizon: int | None = None
    active: bool = False
    warn: float = 0.9

    def __post_init__(self) -> None:
        require_choice("measure", self.measure, get_args(Measure))
        require_flag("active", self.active)
        require_between("warn", self.warn, 0, 1 + 1e-12, "give 0.9 for 90% of the limit")
        for key in ("name", "each", "scenario"):
            if not isinstance(getattr(self, key), str | None):
                raise OptionError(f"{key} must be text, not {getattr(self, key)!r}")
        self._check_bounds()
        if not isinstance(self.where, Mapping) or not all(self.wanted.values()):
            raise OptionError('where must give columns and their values, as { desk = "Macro" }')
        used = {"scenario": ("stress",), "level": ("var", "es"), "horizon": FORECASTS}
        for key, measures in used.items():
            if getattr(self, key) is not None and self.measure not in measures:
                raise OptionError(f"{key} has no effect on a limit on {self.measure}: remove it")
        if self.level is not None:
            require_level(self.level)
        if self.horizon is not None:
            require_count("horizon", self.horizon)

    def _check_bounds(self) -> None:
        given = {key: bound for key in _BOUNDS if (bound := getattr(self, key)) is not None}
        if not given:
            raise OptionError(f"a limit needs a bound: give one of {listing(_BOUNDS)}")
        for key, bound in given.items():
            if isinstance(bound, bool) or not isinstance(bound, int | float):
                raise OptionError(f"{key} must be a number, not {bound!r}: 0.02 is a share of 2%")
            if not math.isfinite(bound) or (bound < 0 and self.measure not in ("net", "stress")):
                raise OptionError(f"{key} cannot be {bound}: {self.measure} is a positive size")
            if "share" in key and abs(bound) > _MOST_SHARE.get(self.measure, _MOST_LEVERAGE):
                raise OptionError(
                    f"{key} = {bound:g} is {bound:.0%} of capital: give 0.02 for 2%, or money "
                    f"under {key.replace('share', 'amount')}"
                )
        for unit in ("amount", "share"):
            if given.get(f"min_{unit}", -math.inf) > given.get(f"max_{unit}", math.inf):
                raise OptionError(f"min_{unit} is above max_{unit}: swap them")

    @property
    def wanted(self) -> dict[str, list[str]]:
        """`where`, as lists of text."""
        return {
            column: [*map(str, values if isinstance(values, list | tuple) else [values])]
            for column, values in self.where.items()
        }

    @property
    def title(self) -> str:
        chosen = "".join(f", {' or '.join(values)}" for values in self.wanted.values())
        parts = [
            "active " * self.active,
            {"var": "VaR", "es": "ES"}.get(self.measure, self.measure),
            f" in {self.scenario}" * bool(self.scenario),
        ]
        return self.name or "".join([*parts, f" by {self.each}" * bool(self.each), chosen])

    def bounds(self, capital: float) -> tuple[float, float]:
        """The least and the most, in money. Given an amount and a share, the tighter holds."""

        def given(amount: float | None, share: float | None) -> list[float]:
            return [each for each in (amount, share and share * capital) if each is not None]

        return (
            max(given(self.min_amount, self.min_share), default=math.nan),
            min(given(self.max_amount, self.max_share), default=math.nan),
        )


def read_limits(path: str | Path) -> list[RiskLimit]:
    """Read risk limits from a TOML file.

    Args:
        path: a file of `[[limit]]` tables, whose keys are the arguments of `RiskLimit`. Any other
            key is refused.

    Returns:
        The limits, in the file's order.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("limits.toml").write_text('[[limit]]\\nmeasure = "gross"\\nmax_share = 1.5')
        >>> [limit.max_share for limit in tail.read_limits("limits.toml")]
        [1.5]
    """
    document = read_toml(Path(path))
    entries = document.pop("limit", None)
    if document or not entries or not isinstance(entries, list):
        found = f"has the unknown key {listing(document)}" if document else "lists no limits"
        raise OptionError(f"{path} {found}: start each limit with [[limit]]")
    return [_limit(entry, f"{path}, limit {number}") for number, entry in enumerate(entries, 1)]


def _limit(entry: Any, place: str) -> RiskLimit:
    keys = [each.name for each in fields(RiskLimit)]
    if not isinstance(entry, dict):
        raise OptionError(f"{place} is not a table: start each limit with [[limit]]")
    if unknown := [key for key in entry if key not in keys]:
        raise OptionError(
            f"{place}: unknown key {listing(unknown)}; choose from {listing(keys, len(keys))}"
        )
    try:
        return RiskLimit(entry.pop("measure", None), **entry)
    except OptionError as error:
        raise OptionError(f"{place}: {error}") from None

"""The kinds of stress scenario, and the TOML file that lists them."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import date
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import pandas as pd

from tailfactors.data.rates.currency_codes import major_unit
from tailfactors.data.toml import read_toml
from tailfactors.errors import OptionError, listing, require_between, require_count, require_flag
from tailfactors.risk.stress.episodes import EPISODES
from tailfactors.stats.tails import require_level

ALL = "all"
Sizes = dict[str, float]


@dataclass(frozen=True)
class Shock:
    """Moves that happen together. Returns are fractions, and factors are in standard deviations."""

    name: str
    assets: Sizes = field(default_factory=dict)
    groups: dict[str, Sizes] = field(default_factory=dict)
    """By tag, and then by its value."""
    factors: Sizes = field(default_factory=dict)
    currencies: Sizes = field(default_factory=dict)
    yields_bp: Sizes = field(default_factory=dict)
    """By tenor, or for "all"."""
    spread: bool = True


@dataclass(frozen=True)
class Episode:
    name: str
    start: str
    end: str
    is_optional: bool = False
    """Whether it is passed over where no history covers it."""


@dataclass(frozen=True)
class StressedShortfall:
    name: str
    level: float
    horizon: int = 1


@dataclass(frozen=True)
class Reverse:
    name: str
    loss: float
    is_share: bool
    """Of the capital, and not money."""


Scenario = Shock | Episode | StressedShortfall | Reverse
_KEYS = {
    "shock": ("assets", "groups", "factors", "currencies", "yields_bp", "spread"),
    "episode": ("episode",),
    "dates": ("start", "end"),
    "stressed ES": ("stressed_es", "horizon"),
    "reverse stress in money": ("reverse_loss",),
    "reverse stress": ("reverse_share",),
}


def read_scenarios(source: str | Path | Mapping[str, Any]) -> list[Scenario]:
    """Read stress scenarios for `stress_tests` from a TOML file, or from the same as a dict.

    Each `[[scenario]]` has a `name` and is of one kind: a shock (`assets`, `groups`, `factors`,
    `currencies`, `yields_bp`), an `episode` or a `start` and an `end`, a `stressed_es`, or a
    `reverse_loss` or `reverse_share`. An unknown key is refused.

    Args:
        source: the file's path, or the dict.

    Returns:
        The scenarios, in their order.

    Examples:
        >>> tail.read_scenarios({"scenario": [{"episode": "covid-2020"}]})[0].start
        '2020-02-20'
    """
    if not isinstance(source, str | Path | Mapping):
        raise OptionError(f"name a TOML file of scenarios, not a {type(source).__name__}")
    place = "the scenarios" if isinstance(source, Mapping) else str(source)
    settings = source if isinstance(source, Mapping) else read_toml(Path(source))
    tables, scenarios = settings.get("scenario"), []
    if set(settings) != {"scenario"} or not (isinstance(tables, list) and tables):
        stray = listing([key for key in settings if key != "scenario"])
        raise OptionError(
            f"{place}: {f'{stray} is unknown' if stray else 'there is no scenario'}: start each "
            "one with a line [[scenario]]"
        )
    for number, table in enumerate(tables, 1):
        try:
            scenarios += _scenarios(_table(table, "a scenario"))
        except OptionError as error:
            raise OptionError(f"{place}, scenario {number}: {error}") from None
    return scenarios


def _scenarios(table: Mapping[str, Any]) -> list[Scenario]:
    for key in table:
        require_among("key", key, ["name", *(key for keys in _KEYS.values() for key in keys)])
    kinds = [kind for kind, keys in _KEYS.items() if table.keys() & keys]
    if len(kinds) != 1:
        raise OptionError(
            f"it mixes {' and '.join(kinds)}: give each a [[scenario]] of its own"
            if kinds
            else "it says nothing but its name: add a shock, an episode or dates"
        )
    name = table.get("name", "")
    if not isinstance(name, str):
        raise OptionError(f"the name must be text, not {name!r}: put it in quotes")
    if "episode" in table:
        return _episodes(name, table["episode"])
    if kinds == ["dates"]:
        start, end = (_date(key, table.get(key)) for key in ("start", "end"))
        if pd.Period(start).start_time > pd.Period(end).end_time:
            raise OptionError(f"it ends on {end}, before it starts: swap the dates")
        return [Episode(name or f"{start} to {end}", start, end)]
    if kinds == ["stressed ES"]:
        level, horizon = _number("stressed_es", table.get("stressed_es")), table.get("horizon", 1)
        require_level(level)
        require_count("horizon", horizon)
        return [StressedShortfall(name or "stressed ES", level, horizon)]
    if kinds != ["shock"]:
        (key,) = _KEYS[kinds[0]]
        is_share = key == "reverse_share"
        require_between(key, _number(key, table[key]), 0, 1 + 1e-9 if is_share else math.inf)
        return [Reverse(name or "reverse stress", table[key], is_share)]
    if not name:
        raise OptionError('a shock needs a name: add name = "..."')
    return [_shock(name, table)]


def _shock(name: str, table: Mapping[str, Any]) -> Shock:
    groups, yields = _table(table.get("groups", {}), "groups"), table.get("yields_bp", {})
    currencies = _sizes(table.get("currencies", {}), "currencies", least=-1)
    require_flag("spread", table.get("spread", True))
    shock = Shock(
        name,
        _sizes(table.get("assets", {}), "assets"),
        {tag: _sizes(sizes, f"groups.{tag}", least=-1) for tag, sizes in groups.items()},
        _sizes(table.get("factors", {}), "factors"),
        {major_unit(code)[0]: size for code, size in currencies.items()},
        _sizes(yields if isinstance(yields, Mapping) else {ALL: yields}, "yields_bp"),
        table.get("spread", True),
    )
    if shock.yields_bp and 0 < max(map(abs, shock.yields_bp.values())) < 1:
        raise OptionError("yields_bp is in basis points: give 100 for a rise of one point")
    parts = shock.assets, shock.factors, shock.currencies, shock.yields_bp, *shock.groups.values()
    if not any(parts):
        raise OptionError("it shocks nothing: add assets, groups, factors, currencies or yields_bp")
    return shock


def _episodes(name: str, episode: Any) -> list[Scenario]:
    require_among("episode", episode, [*EPISODES, ALL])
    if episode != ALL:
        return [Episode(name or episode, *EPISODES[episode])]
    if name:
        raise OptionError('with episode = "all" each has its own name: leave out name')
    return [Episode(each, *dates, is_optional=True) for each, dates in EPISODES.items()]


def require_among(what: str, name: Any, known: Collection[Any]) -> None:
    """Refuse a name that is not known, and suggest the nearest."""
    if not (isinstance(name, str) and name in known):
        spellings = [str(each) for each in known]
        near = get_close_matches(str(name), spellings, 1, 0.5)
        remedy = f"did you mean {near[0]}?" if near else f"choose from {listing(spellings, 24)}"
        raise OptionError(f"there is no {what} {name!r}: {remedy if known else 'there are none'}")


def _table(value: Any, what: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise OptionError(f"{what} must be a table, as {{ NAME = -0.2 }}, not {value!r}")
    return value


def _sizes(table: Any, what: str, least: float = -math.inf) -> Sizes:
    sizes = {name: _number(f"{what}.{name}", size) for name, size in _table(table, what).items()}
    if low := [name for name, size in sizes.items() if size < least]:
        raise OptionError(f"{listing(low)} cannot lose more than everything: give -0.2 for -20%")
    return sizes


def _number(what: str, value: Any) -> float:
    if isinstance(value, bool) or not (isinstance(value, int | float) and math.isfinite(value)):
        hint = ": put a name with a dot in quotes" if isinstance(value, Mapping) else ""
        raise OptionError(f"{what} must be a number, not {value!r}{hint}")
    return float(value)


def _date(what: str, value: Any) -> str:
    is_date = isinstance(value, str | date | int)
    if not is_date or pd.isna(pd.to_datetime(str(value), errors="coerce", format="ISO8601")):
        raise OptionError(f"{what} must be a date such as 2008-09-15, not {value!r}")
    return str(value)

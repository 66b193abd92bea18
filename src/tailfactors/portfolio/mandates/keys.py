"""The keys of a mandate file, and the objects that they stand for."""

from collections.abc import Callable, Collection, Iterator, Mapping
from difflib import get_close_matches
from functools import partial
from inspect import signature
from os import PathLike
from pathlib import Path
from typing import Any

from tailfactors.data.dated_file import read_dated, read_dated_or
from tailfactors.data.holdings.reader import read_holdings
from tailfactors.data.read import read_panel, read_returns
from tailfactors.data.side_tables import read_groups, read_series
from tailfactors.errors import OptionError, require_choice, require_flag
from tailfactors.portfolio.beliefs.files import read_expected_returns
from tailfactors.portfolio.beliefs.means import HISTORY, PRIOR
from tailfactors.portfolio.beliefs.views import ExpectedReturns, View
from tailfactors.portfolio.constraints.base import Constraint
from tailfactors.portfolio.constraints.exposures import FactorLimits, GroupLimits, MarketNeutral
from tailfactors.portfolio.constraints.limits import require_number
from tailfactors.portfolio.constraints.linear import LinearLimits
from tailfactors.portfolio.constraints.names import MaxHoldings, MinPosition, Ucits
from tailfactors.portfolio.constraints.shortfall import ShortfallLimit
from tailfactors.portfolio.constraints.targets import TargetReturn, TargetVolatility, TrackingError
from tailfactors.portfolio.constraints.trading import (
    BorrowCosts,
    MarketImpact,
    TradingCosts,
    Turnover,
)
from tailfactors.portfolio.constraints.weights import Bounds, Budget, GrossLeverage, LongOnly
from tailfactors.portfolio.objectives.base import Objective
from tailfactors.portfolio.objectives.moments import (
    MeanVarianceSkewnessKurtosis,
    MinExpectedShortfall,
    MinFourthMoment,
    MinVariance,
)
from tailfactors.portfolio.objectives.returns import MaxReturn, MaxSharpe, MeanVariance
from tailfactors.portfolio.objectives.risk_budget import RiskBudget
from tailfactors.portfolio.objectives.sized import FatTailed, Hybrid, Kelly
from tailfactors.portfolio.objectives.tracking import MinTrackingError

OBJECTIVES: dict[str, Callable[..., Objective]] = {
    kind.name: kind
    for kind in (
        MinVariance,
        MinFourthMoment,
        MinExpectedShortfall,
        Kelly,
        FatTailed,
        MeanVarianceSkewnessKurtosis,
        Hybrid,
        MaxReturn,
        MeanVariance,
        MaxSharpe,
        MinTrackingError,
        RiskBudget,
    )
}
_OBJECTIVE_OPTIONS = ("level", "volatility", "risk_aversion", "skewness", "kurtosis")
# Keys whose argument has a shorter name.
_RENAMED_OPTIONS = {
    "risk_budgets": "budgets",
    "risk_measure": "measure",
    "risk_by": "by",
    "benchmark_returns": "returns",
}
_OPTION_FILES: dict[str, Callable[[Path], Any]] = {
    "risk_budgets": read_series,
    "benchmark_returns": read_returns,
}
_ONE_NUMBER: dict[str, Callable[[Any], Constraint]] = {
    "max_holdings": MaxHoldings,
    "gross_leverage": GrossLeverage,
    "target_volatility": TargetVolatility,
    "target_return": TargetReturn,
    "turnover": Turnover,
}
_KEYS = (
    "objective",
    *_OBJECTIVE_OPTIONS,
    *_RENAMED_OPTIONS,
    "budget",
    "long_only",
    "min_weight",
    "max_weight",
    "market_neutral",
    *_ONE_NUMBER,
    "tracking_error",
    "benchmark",
    "max_active_weight",
    "min_position",
    "ucits",
    "ucits_exempt",
    "shortfall_limit",
    "shortfall_level",
    "cost_bps",
    "cost_years",
    "borrow_bps",
    "impact",
    "bounds",
    "groups",
    "factors",
    "linear",
    "expected_returns",
    "views",
)
_NEEDS = {
    "ucits_exempt": "ucits",
    "shortfall_level": "shortfall_limit",
    "max_active_weight": "benchmark",
}
_read_benchmark = partial(read_dated_or, read_holdings)
_read_costs = partial(read_dated_or, read_series)


class MandateReader:
    """Turns settings into objects, and notes each file that it reads."""

    def __init__(self, settings: Mapping[str, Any], folder: Path) -> None:
        self.settings = _known(settings, _KEYS, "a mandate")
        self.folder = folder
        self.files: list[Path] = []
        self._benchmark: Any = None
        for key, needed in _NEEDS.items():
            if key in self.settings and needed not in self.settings:
                raise OptionError(f"{key} has no effect without {needed}: add that, or drop it")
        if "cost_years" in self.settings and not self.settings.keys() & {"cost_bps", "impact"}:
            raise OptionError("cost_years has no effect without cost_bps: add that, or drop it")

    def objective(self) -> Objective:
        name = self.settings.get("objective")
        require_choice("objective", name, OBJECTIVES)
        kind = OBJECTIVES[str(name)]
        options = {}
        for key in (*_OBJECTIVE_OPTIONS, *_RENAMED_OPTIONS):
            if key not in self.settings:
                continue
            if (argument := _RENAMED_OPTIONS.get(key, key)) not in signature(kind).parameters:
                raise OptionError(f"the objective {name} takes no {key}: drop it")
            read = _OPTION_FILES.get(key)
            options[argument] = (
                self._table(self.settings, key, read) if read else self.settings[key]
            )
        if kind is MinTrackingError and "returns" not in options:
            options["benchmark"] = self.benchmark()
        return kind(**options)

    def constraints(self) -> tuple[Constraint, ...]:
        """Call `objective` first, as it may be what uses the benchmark."""
        found = (*self._from_keys(), *self._from_sections())
        if "benchmark" in self.settings and self._benchmark is None:
            raise OptionError(
                "benchmark has no effect without tracking_error or a relative limit: add one, or "
                "drop it"
            )
        return found

    def benchmark(self) -> Any:
        if self._benchmark is None:
            self._benchmark = self._table(self.settings, "benchmark", _read_benchmark)
        return self._benchmark

    def _relative(self, section: Mapping[str, Any]) -> Any:
        """The benchmark, if the section's limits are relative to it."""
        require_flag("relative", is_relative := section.get("relative", False))
        if is_relative and "benchmark" not in self.settings:
            raise OptionError("a relative limit needs a benchmark: add one")
        return self.benchmark() if is_relative else None

    def expected_returns(self) -> ExpectedReturns | None:
        stated, views = self.settings.get("expected_returns"), self.settings.get("views")
        if views is None:
            is_file = isinstance(stated, str | PathLike) and stated not in (HISTORY, PRIOR)
            return read_dated_or(read_expected_returns, self._path(stated)) if is_file else stated
        if stated is not None:
            raise OptionError("give either expected_returns or [[views]], not both")
        return tuple(map(_view, views if isinstance(views, list) else [views]))

    def _from_keys(self) -> Iterator[Constraint]:
        get = self.settings.get
        if (budget := get("budget")) is not None:
            is_range = isinstance(budget, list | tuple) and len(budget) == 2
            yield Budget(*budget) if is_range else Budget(budget)
        require_choice("long_only", get("long_only", False), (True, False))
        if get("long_only"):
            yield LongOnly()
        if self.settings.keys() & {"min_weight", "max_weight"}:
            yield Bounds(
                self._table(self.settings, "min_weight"), self._table(self.settings, "max_weight")
            )
        neutral = get("market_neutral", False)
        require_choice("market_neutral", neutral, (True, False, "net", "beta"))
        if neutral:
            yield MarketNeutral(net=neutral != "beta", beta=neutral != "net")
        for key, kind in _ONE_NUMBER.items():
            if key in self.settings:
                yield kind(self.settings[key])
        if "tracking_error" in self.settings:
            yield TrackingError(self.settings["tracking_error"], self.benchmark())
        if (active := get("max_active_weight")) is not None:
            require_number("max_active_weight", active, 0)
            yield Bounds(-active, active, benchmark=self.benchmark())
        if "min_position" in self.settings:
            yield MinPosition(self._table(self.settings, "min_position"))
        require_flag("ucits", get("ucits", False))
        if get("ucits"):
            yield Ucits(get("ucits_exempt", ()))
        if "shortfall_limit" in self.settings:
            yield ShortfallLimit(self.settings["shortfall_limit"], get("shortfall_level", 0.95))
        years = get("cost_years", 1.0)
        if "cost_bps" in self.settings:
            yield TradingCosts(self._table(self.settings, "cost_bps", _read_costs), years=years)
        if "borrow_bps" in self.settings:
            yield BorrowCosts(self._table(self.settings, "borrow_bps", _read_costs))
        if "impact" in self.settings:
            yield self._impact(years)

    def _impact(self, years: float) -> MarketImpact:
        needed = ("volumes", "prices", "capital")
        keys = (*needed, "coefficient", "participation")
        section = _known(self.settings["impact"], keys, "[impact]")
        if lacking := [key for key in needed if key not in section]:
            raise OptionError(f"[impact] needs {' and '.join(lacking)}: add what is missing")
        section["volumes"] = self._table(section, "volumes", read_dated)
        section["prices"] = self._table(section, "prices", read_panel)
        return MarketImpact(**section, years=years)

    def _from_sections(self) -> Iterator[Constraint]:
        for section in self._sections("bounds"):
            yield Bounds(
                self._table(section, "min"),
                self._table(section, "max"),
                benchmark=self._relative(section),
            )
        for section in self._sections("groups", "file", "column", "members"):
            if ("file" in section) == ("members" in section):
                raise OptionError("[groups] needs either a file or members: give one of them")
            groups = section.get("members")
            if groups is None:
                path, column = self._path(section["file"]), section.get("column")
                groups = read_dated_or(partial(read_groups, column=column), path, column)
            yield GroupLimits(
                groups, section.get("min"), section.get("max"), benchmark=self._relative(section)
            )
        for section in self._sections("factors"):
            yield FactorLimits(
                section.get("min"), section.get("max"), benchmark=self._relative(section)
            )
        for section in self._sections("linear", "file", "column", "coefficients"):
            if ("file" in section) == ("coefficients" in section):
                raise OptionError("[linear] needs either a file or coefficients: give one of them")
            numbers = section.get("coefficients")
            if numbers is None:
                numbers = read_series(self._path(section["file"]), section.get("column"))
            yield LinearLimits(
                numbers, section.get("min"), section.get("max"), benchmark=self._relative(section)
            )

    def _sections(self, name: str, *more_keys: str) -> Iterator[dict[str, Any]]:
        found = self.settings.get(name, [])
        for each in found if isinstance(found, list) else [found]:
            section = _known(each, ("min", "max", "relative", *more_keys), f"[{name}]")
            if not section.keys() & {"min", "max"}:
                raise OptionError(f"[{name}] limits nothing: give it a min or a max")
            yield section

    def _table(
        self, settings: Mapping[str, Any], key: str, read: Callable[[Path], Any] = read_series
    ) -> Any:
        """A number or a table as it stands, or the table in the file that it names."""
        value = settings.get(key)
        if isinstance(value, str) and value.strip("+-.%0123456789 ") == "":
            raise OptionError(f"{key} is the text {value!r}: give a bare number, such as 0.05")
        return read(self._path(value)) if isinstance(value, str | PathLike) else value

    def _path(self, name: Any) -> Path:
        self.files.append(self.folder / Path(str(name)).expanduser())
        return self.files[-1]


def _view(stated: Any) -> View:
    section = _known(stated, list(signature(View).parameters), "[[views]]")
    if not section.keys() >= {"asset", "expected_return"}:
        raise OptionError("each of [[views]] needs an asset and an expected_return: add them")
    return View(**section)


def _known(settings: Any, keys: Collection[str], place: str) -> dict[str, Any]:
    if not isinstance(settings, Mapping):
        raise OptionError(f"{place} must be a table with keys among {', '.join(keys)}")
    for key in settings:
        if key not in keys:
            near = get_close_matches(str(key), keys, 1)
            remedy = f"did you mean {near[0]}?" if near else f"use {', '.join(keys)}"
            raise OptionError(f"{place} has no key {key!r}: {remedy}")
    return {key: value for key, value in settings.items() if value is not None}

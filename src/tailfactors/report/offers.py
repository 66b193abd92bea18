"""The strategies that the main report offers. The same ones are tested and give today's weights."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from tailfactors.backtest.mandates import Position
from tailfactors.backtest.past import Past
from tailfactors.backtest.strategies import Strategy, strategies, strategy
from tailfactors.data.dated import is_dated
from tailfactors.data.frames import ByAsset, Table
from tailfactors.errors import OptionError, require_choice
from tailfactors.portfolio.beliefs.means import HISTORY, PRIOR, is_named
from tailfactors.portfolio.beliefs.views import ExpectedReturns
from tailfactors.portfolio.inputs.optimizer_inputs import OptimizerInputs
from tailfactors.portfolio.mandates.benchmark import benchmark_weights
from tailfactors.portfolio.mandates.mandate import Mandate
from tailfactors.report.record.words import ON_VIEWS

_STRATEGIES = (
    "fat-tailed",
    "kelly",
    "hybrid",
    "min-variance",
    "ledoit-wolf",
    "equal-weight",
    "targeted-equal-weight",
)
_BELIEFS = {
    PRIOR: "No forecast, but a prior that favours spreading the risk",
    HISTORY: "Past means, over each window",
}


@dataclass(frozen=True, eq=False)
class Offers:
    rules: dict[str, Strategy]
    """The first is the one to hold."""
    signal: ExpectedReturns | None
    """The user's own expected returns."""
    beliefs: str
    """What is expected of the assets, in words."""
    benchmark: str | Table | None
    """As `summarise` takes it."""
    hindsight: list[str]
    """The strategies whose record applies today's expected returns to the past."""


def offers(
    assets: pd.Index,
    volatility: float,
    expected_returns: ExpectedReturns | None,
    mandate: Mandate | None,
    benchmark: Table | ByAsset | None,
    fit_options: dict[str, Any],
) -> Offers:
    if not isinstance(mandate, Mandate | None):
        raise OptionError(f"mandate must be a Mandate, not {mandate!r}: see Mandate.from_toml")
    if isinstance(expected_returns, str):
        require_choice("expected_returns", expected_returns, _BELIEFS)
    signal = None if isinstance(expected_returns, str) else expected_returns
    basis = HISTORY if is_named(expected_returns, HISTORY) else PRIOR
    # Today's weights have no earlier ones to carry over, and so neither have those that are tested.
    options: dict[str, Any] = fit_options | {"track": False}
    usual = strategies(_STRATEGIES, volatility=volatility, expected_returns=basis, **options)
    rules, beliefs, seen, takers = {}, _BELIEFS[basis], signal, []
    if mandate:
        if mandate.uses_means:
            if expected_returns is not None:
                mandate = replace(mandate, expected_returns=basis if signal is None else None)
            elif not isinstance(mandate.expected_returns, str | None):
                seen = mandate.expected_returns
            takers = ["mandate"]
        rules["mandate"] = strategy(mandate, **options)
    if signal is not None and not takers:
        rules[ON_VIEWS] = strategy("fat-tailed", volatility=volatility, **options)
        takers = [ON_VIEWS]
    if seen is not None:
        whose = "the mandate" if takers == ["mandate"] else "the portfolio on your views"
        beliefs = f"Your expected returns, for {whose}. For the others, {beliefs.lower()}"
    elif mandate and mandate.uses_means and expected_returns is None:
        default = PRIOR if mandate.objective.prefers_prior else HISTORY
        if (own := mandate.expected_returns or default) != basis:
            beliefs = f"{_BELIEFS[str(own)]}, for the mandate. For the others, {beliefs.lower()}"
    rules |= {rule.name: rule for rule in usual}
    benchmark = _tracked(mandate) if benchmark is None else benchmark
    if _holds_weights(benchmark, assets):
        rules["benchmark"], benchmark = _holding(benchmark), "benchmark"
    is_hindsight = seen is not None and not is_dated(seen)
    return Offers(rules, signal, beliefs, benchmark, takers * is_hindsight)


def _tracked(mandate: Mandate | None) -> Table | ByAsset | None:
    """The benchmark that a mandate's objective or limits are stated against."""
    parts = (mandate.objective, *mandate.constraints) if mandate else ()
    found = (getattr(part, name, None) for part in parts for name in ("benchmark", "returns"))
    return next((each for each in found if each is not None), None)


def _holds_weights(benchmark: Any, assets: pd.Index) -> bool:
    """And not returns, which are one dated series."""
    if is_dated(benchmark):
        return isinstance(benchmark, pd.Series) or len(benchmark.columns) > 1
    is_by_asset = isinstance(benchmark, pd.Series) and benchmark.index.isin(assets).mean() > 0.5
    return isinstance(benchmark, Mapping) or is_by_asset


def _holding(weights: Any) -> Strategy:
    def decide(past: Past, _: Position | None) -> pd.Series:
        row = past.latest(weights, "benchmark") if is_dated(weights) else weights
        inputs = OptimizerInputs.of(past.panel(), allows_unknown_assets=True)
        return pd.Series(benchmark_weights(row, inputs), inputs.assets)

    return Strategy(
        "benchmark", lambda: decide, has_memory=False, is_built_in=True, takes_signal=False
    )

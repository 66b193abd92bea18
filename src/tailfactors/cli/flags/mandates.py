"""The flags that state a mandate, for `weights` and `backtest`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from cyclopts import Group, Parameter

from tailfactors.cli.flags.costs import NO_RATES, Rates
from tailfactors.errors import OptionError
from tailfactors.portfolio.mandates.mandate import Mandate


@Parameter(name="*", group=Group("The mandate", sort_key=70))
@dataclass(frozen=True, kw_only=True)
class Limits:
    """An objective and its constraints.

    Parameters
    ----------
    mandate
        A TOML file of the objective and constraints. The flags below override it.
    objective
        What to optimise under the constraints; fat-tailed by default.
    long_only
        No short positions. To be fully invested in fat-tailed, kelly or hybrid, add --budget 1.
    min_weight
        The least weight of any asset, such as -0.02.
    max_weight
        The most weight of any asset, such as 0.05.
    budget
        What the weights sum to.
    gross_leverage
        The most that long plus short positions may come to.
    market_neutral
        No net exposure and no beta.
    target_volatility
        The most annual forecast volatility, which fat-tailed, kelly and hybrid size up to.
    target_return
        The least annual expected return.
    turnover
        The most bought plus sold at a rebalance, as a share of capital.
    tracking_error
        The most annual volatility against --benchmark.
    benchmark
        A file of the benchmark's weights, which may hold cash.
    groups
        A file of each asset's sector, for --max-group and --max-active-group.
    max_group
        The most net weight of any group.
    max_holdings
        The most assets that may be held.
    min_position
        The least size of any position that is held, such as 0.005.
    ucits
        No position above 10%, and at most 40% in those above 5%.
    max_active_weight
        The most that any asset's weight may differ from --benchmark's.
    max_active_group
        The most that any group's weight may differ from --benchmark's.
    benchmark_returns
        A file of one series of prices or returns, for min-tracking-error to follow.
    shortfall_limit
        The most expected shortfall in one period, such as 0.02.
    shortfall_level
        The confidence of --shortfall-limit; 0.95 by default.
    scores
        A file of a number for each asset, such as its duration, for --min-score and --max-score.
    min_score
        The least weighted sum of the scores.
    max_score
        The most weighted sum of the scores.
    risk_aversion
        For mean-variance and mvsk; 5 by default.
    risk_budgets
        A file of each asset's or factor's share of the risk, for risk-budget. Equal by default.
    risk_measure
        The risk that risk-budget shares out; volatility by default.
    risk_by
        What risk-budget shares it among; assets by default.
    """

    mandate: Path | None = None
    objective: (
        Literal[
            "fat-tailed",
            "kelly",
            "hybrid",
            "min-variance",
            "min-fourth-moment",
            "min-es",
            "mvsk",
            "max-return",
            "mean-variance",
            "max-sharpe",
            "min-tracking-error",
            "risk-budget",
        ]
        | None
    ) = None
    long_only: bool | None = None
    min_weight: float | None = None
    max_weight: float | None = None
    budget: float | None = None
    gross_leverage: float | None = None
    market_neutral: bool | None = None
    target_volatility: float | None = None
    target_return: float | None = None
    turnover: float | None = None
    tracking_error: float | None = None
    benchmark: Path | None = None
    groups: Path | None = None
    max_group: float | None = None
    max_holdings: int | None = None
    min_position: float | None = None
    ucits: bool | None = None
    max_active_weight: float | None = None
    max_active_group: float | None = None
    benchmark_returns: Path | None = None
    shortfall_limit: float | None = None
    shortfall_level: float | None = None
    scores: Path | None = None
    min_score: float | None = None
    max_score: float | None = None
    risk_aversion: float | None = None
    risk_budgets: Path | None = None
    risk_measure: Literal["volatility", "es"] | None = None
    risk_by: Literal["asset", "factor"] | None = None

    def build(self, volatility: float | None, rates: Rates = NO_RATES) -> Mandate | None:
        """The mandate that the flags state, or None if they state none."""
        given: dict[str, Any] = {
            key: value for key, value in asdict(self).items() if value is not None
        }
        if not given and rates == NO_RATES:
            return None
        given |= rates.bps | {"volatility": volatility}
        if rates.cost_bps or not rates.volumes:
            given["cost_years"] = rates.cost_years
        path = given.pop("mandate", None)
        given |= {key: value.resolve() for key, value in given.items() if isinstance(value, Path)}
        groups: list[dict[str, Any]] = []
        if "max_group" in given:
            groups.append({"max": given.pop("max_group")})
        if (active := given.pop("max_active_group", None)) is not None:
            groups.append({"min": -active, "max": active, "relative": True})
        if ("groups" in given) != bool(groups):
            raise OptionError(
                "--groups and --max-group or --max-active-group go together: give both"
            )
        if groups:
            given["groups"] = [{"file": given["groups"], **each} for each in groups]
        sides = {side: given.pop(f"{side}_score", None) for side in ("min", "max")}
        if ("scores" in given) != any(side is not None for side in sides.values()):
            raise OptionError("--scores and --min-score or --max-score go together: give both")
        if "scores" in given:
            given["linear"] = {"file": given.pop("scores"), **sides}
        if path:
            return Mandate.from_toml(path, given)
        return Mandate.from_mapping({"objective": "fat-tailed", **given})


NO_LIMITS = Limits()

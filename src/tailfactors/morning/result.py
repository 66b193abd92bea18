"""What a risk run found."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from tailfactors.data.calendar import period_label
from tailfactors.data.display import Displayed
from tailfactors.errors import counted
from tailfactors.morning.limit_use import BREACH

if TYPE_CHECKING:
    from tailfactors.backtest.forecasts.risk_record import RiskBacktest


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RiskRun(Displayed):
    """Tables in money, with losses positive. What was not asked for is None.

    With a benchmark, the forecasts are of the book less the benchmark, which is called active.
    """

    as_of: Any
    level: float
    horizon: int
    periods_per_year: float
    capital: float
    currency: str | None
    summary: pd.DataFrame
    """The exposures and the risk of the book; with a benchmark, of the active book first."""
    by_asset: pd.DataFrame
    """Exposure; the components of volatility, VaR, ES and the fourth moment, which add up; and
    marginal and incremental VaR and ES. A foreign holding's figures include its currency."""
    by_factor: pd.DataFrame
    by_currency: pd.DataFrame | None = None
    """Also `fx_var` and `fx_es`, the part of each component that is the exchange rate's."""
    by_tag: dict[str, pd.DataFrame] = field(default_factory=dict)
    change: pd.DataFrame | None = None
    """The last run's risk, the four causes of its change, and this run's."""
    profit: pd.DataFrame | None = None
    """What the last run's book has earned since, beside its VaR over as many periods. With a
    benchmark, `active_profit`, `active_var` and `active_breach` are for the book less that."""
    stress: pd.DataFrame | None = None
    stress_by_tag: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Stress tests × the tag's values: losses, which add up."""
    limits: pd.DataFrame | None = None
    """Each limit's value, bounds, use and status; with a trade, its use and status after it too."""
    trades: pd.DataFrame | None = None
    """The amounts of the proposed trade and of the best hedge, by asset."""
    what_if: pd.DataFrame | None = None
    """Risk now, after the trade, and after the hedge, each of which is taken alone."""
    backtest: "RiskBacktest | None" = None
    """As shares of capital."""
    unmodelled: pd.DataFrame | None = None
    """The holdings that the fit left out, such as one that no longer trades, and why."""
    factor_names: dict[str, str] = field(default_factory=dict)
    """Each row of `by_factor` in words, as "Energy (IC3)"."""
    inputs: dict[str, str] = field(default_factory=dict)
    """What was run, in words: the book, the model, the scenarios."""
    notices: tuple[str, ...] = ()

    @property
    def var(self) -> float:
        return float(self.summary["var"].iloc[0])

    @property
    def es(self) -> float:
        return float(self.summary["es"].iloc[0])

    @property
    def is_active(self) -> bool:
        """Whether the forecasts are of the book less a benchmark."""
        return len(self.summary) > 1

    @property
    def in_money(self) -> bool:
        """False for a book of weights, whose capital is 1."""
        return self.capital != 1

    @property
    def breaches(self) -> list[str]:
        """The limits that the book breaks as it stands."""
        return [] if self.limits is None else [*self.limits.index[self.limits["status"] == BREACH]]

    def headline(self) -> str:
        text = (
            f"RiskRun: {100 * self.level:g}% over {counted(self.horizon, 'period')} after "
            f"{period_label(self.as_of)}"
        )
        if self.limits is None:
            return text
        return f"{text}, with {len(self.breaches)} of {counted(len(self.limits), 'limit')} breached"

    def _shown(self) -> pd.DataFrame:
        return self.summary

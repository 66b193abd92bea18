"""What a walk-forward run earned."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from tailfactors.backtest.accounts.ledger import Order
from tailfactors.backtest.results.attribution import Run
from tailfactors.backtest.results.benchmark import against, compound_growth, on_dates
from tailfactors.data.display import Displayed
from tailfactors.data.frames import Table
from tailfactors.data.panel import Panel
from tailfactors.errors import (
    copied_notices,
    require_choice,
    require_count,
    require_flag,
)
from tailfactors.portfolio.mandates.mandate import Mandate
from tailfactors.portfolio.summary import performance
from tailfactors.stats.deflated_sharpe import deflated_sharpe, expected_best
from tailfactors.stats.tails import tail_losses

ES_LEVEL = 0.975


@dataclass(frozen=True, eq=False, repr=False)
class WalkForward(Displayed):
    """Out-of-sample results. A rebalance is dated by the first period that it is held."""

    returns: pd.Series
    """After costs."""
    weights: pd.DataFrame
    """Rebalances × assets: the book that was ordered, halted holdings included."""
    resizings: pd.Series
    """Trades between rebalances as risk jumps or passes: the new share of the book ordered."""
    turnover: pd.Series
    """Bought plus sold for each rebalance, late fills included, as a share of capital."""
    costs: pd.Series
    """Trading, market impact and borrowing, in each period."""
    exposure: pd.DataFrame
    """Gross and net, at the start of each period."""
    risk: pd.DataFrame
    """Annual volatility at each rebalance: predicted, and realised until the next."""
    failures: pd.Series
    """Why each failed rebalance did. The holdings were left to drift."""
    events: pd.DataFrame
    """Delistings, halts and weights that could not be filled."""
    delistings: pd.Series
    """The holdings that stopped trading for good, by their first period with no price."""
    cash: pd.Series
    """What cash earned in each period."""
    periods_per_year: float
    notices: tuple[str, ...] = ()
    """Failures, ruin, corrected returns, and the figures both ways for jumps in doubt."""
    mandate: Mandate | None = None
    """The one that was run, if the strategy was a Mandate."""
    _run: Run = field(kw_only=True)
    _orders: dict[int, Order] = field(kw_only=True)

    @property
    def risk_free(self) -> float:
        """The average annual rate on cash."""
        return float(self.cash.mean() * self.periods_per_year)

    @property
    def excess_returns(self) -> pd.Series:
        return (self.returns - self.cash).rename(self.returns.name)

    @property
    def is_ruined(self) -> bool:
        """Whether all the capital was lost."""
        return bool((self.returns <= -1).any())

    @property
    def charges(self) -> str:
        """The costs that were charged, in words."""
        return str(self._run.terms.charges)

    @property
    def windows(self) -> list[tuple[int, int]]:
        """For each rebalance, the first row that it saw and the row after the last."""
        return self._run.windows

    @property
    def lag(self) -> int:
        """The periods between a decision and its trade."""
        return self._run.terms.lag

    def benchmark_returns(self, benchmark: Table) -> pd.Series:
        """Any series of returns, compounded onto this run's periods."""
        periods, every = self.returns.index, self._run.data.panel.returns.index
        closes = every[every.get_loc(periods[0]) - 1 :][: len(periods) + 1]
        return pd.Series(on_dates(benchmark, closes), periods, name="benchmark")

    def by_factor(self, exposures: Table | None = None, **fit_options: Any) -> pd.DataFrame:
        """Each period's return in parts that add up to it, by the loadings known at the time.

        Args:
            exposures: assets × factors of your own, such as sectors, for `fit_exposures`. By
                default the factors are `fit`'s, refitted each quarter on the run's own window.
            fit_options: go to the fit.

        Returns:
            Periods × (each factor, "specific", "cash" and "costs"). `attrs["names"]` has the
            factors' names in words, from the latest model that had each.

        Example:
            result.by_factor().mean() * result.periods_per_year
        """
        return self._run.by_factor(self._orders, exposures, fit_options)

    def summary(self, benchmark: Table | None = None) -> pd.Series:
        """Figures are annual, but for `es`, the 97.5% shortfall of one period.

        `growth` is compound, and includes cash; other returns are in excess of `risk_free`. A
        `benchmark`, any series of returns, adds the active return, tracking error and information
        ratio. A book that was ruined has no mean, and no ratio of one: an average of its returns
        could still be positive.
        """
        years = len(self.returns) / self.periods_per_year
        figures = performance(self.excess_returns.to_frame(), self.periods_per_year).iloc[0]
        if self.is_ruined:
            figures = figures.mask(figures.index.isin(["mean", "sharpe_ratio", "fat_tailed_ratio"]))
            figures["max_drawdown"] = 1.0
        predicted = self.risk["predicted"].where(self.risk["predicted"] > 0)
        more = {
            "es": float(tail_losses(self.returns.to_numpy(), ES_LEVEL)[1]),
            "turnover": self.turnover.sum() / years,
            "costs": self.costs.sum() / years,
            "gross": self.exposure["gross"].mean(),
            "net": self.exposure["net"].mean(),
            "predicted_volatility": np.sqrt((predicted**2).mean()),
            "failures": len(self.failures),
            "delistings": len(self.delistings),
            "ruined": float(self.is_ruined),
            "growth": float(compound_growth(self.returns.to_numpy(), self.periods_per_year)),
        }
        if benchmark is not None:
            other = self.benchmark_returns(benchmark).to_numpy()
            more |= against(self.returns.to_numpy(), other, self.periods_per_year)
            if self.is_ruined:
                more["active_return"] = more["information_ratio"] = np.nan
        return pd.concat([figures, pd.Series(more)]).rename(self.returns.name)

    def headline(self) -> str:
        ruin = "; all capital was lost" * self.is_ruined
        return f"WalkForward: {len(self.returns):,} periods out of sample, after costs{ruin}"

    def _shown(self) -> pd.DataFrame:
        return self.summary().to_frame()


def summarise(
    results: Mapping[str, WalkForward],
    benchmark: str | Table | None = None,
    *,
    trials: int | None = None,
    by_factor: bool = False,
) -> pd.DataFrame:
    """One row a strategy, as `WalkForward.summary` gives it.

    With several runs, or `trials`, `deflated_sharpe` is the confidence that a run's true Sharpe
    ratio is above the best that so many tries would show by luck.

    Args:
        results: runs by name.
        benchmark: one of their names, or any series of returns.
        trials: how many variants were tried in all, if these are not all of them.
        by_factor: add the annual return from each part of `WalkForward.by_factor`.

    Returns:
        Strategies × figures, out of sample and after costs.

    Examples:
        >>> runs = tail.walk_forward(returns, ["ledoit-wolf", "equal-weight"], every="1Q")
        >>> table = tail.summarise(runs, "equal-weight", trials=20)
        >>> list(table.index), "tracking_error" in table
        (['ledoit-wolf', 'equal-weight'], True)
    """
    require_flag("by_factor", by_factor)
    if isinstance(benchmark, str):
        require_choice("benchmark", benchmark, results)
        benchmark = Panel(results[benchmark].returns.to_frame(), screen=False)
    with copied_notices():
        table = pd.DataFrame({name: run.summary(benchmark) for name, run in results.items()}).T
    if trials is not None:
        require_count("trials", trials, least=len(results))
    if trials or len(results) > 1:
        table["deflated_sharpe"] = _deflated(results, table["sharpe_ratio"], trials or len(results))
    for name, part in factor_parts(results).items() if by_factor else ():
        table[name] = part.mean() * [run.periods_per_year for run in results.values()]
    counts = {"failures": int, "delistings": int, "ruined": bool}
    return table.astype(counts).rename_axis("strategy")


def _deflated(results: Mapping[str, WalkForward], ratios: pd.Series, trials: int) -> list[float]:
    """V is the variance of the runs' Sharpe ratios.

    Trials that are not shown may be unlike these, so V is then at least that of independent ones.
    """
    found = []
    for name, run in results.items():
        variance = np.nan_to_num(ratios.var()) / run.periods_per_year
        if trials > ratios.count():
            variance = max(variance, 1 / len(run.returns))
        chance = deflated_sharpe(run.excess_returns.to_numpy(), expected_best(trials, variance))
        found.append(np.nan if np.isnan(ratios[name]) else chance)
    return found


def factor_parts(results: Mapping[str, WalkForward]) -> dict[str, pd.DataFrame]:
    """Periods × strategies for each source of return, by names such as "from_IC1"."""
    tables = {name: run.by_factor() for name, run in results.items()}
    sources = dict.fromkeys(source for table in tables.values() for source in table)
    return {
        f"from_{source}": pd.DataFrame(
            {name: table.get(source, 0 * table["cash"]) for name, table in tables.items()}
        )
        for source in sources
    }

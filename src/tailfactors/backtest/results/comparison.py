"""Whether runs really differ, from each other or from a benchmark."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats, Integers
from tailfactors.backtest.results.result import ES_LEVEL, WalkForward, factor_parts
from tailfactors.data.frames import Table
from tailfactors.errors import (
    DataError,
    OptionError,
    require_between,
    require_choice,
    require_count,
    require_flag,
)
from tailfactors.stats import moments
from tailfactors.stats.bootstrap import block_rows, row_counts
from tailfactors.stats.tails import tail_weights

RISK_MEASURES = ("sharpe_ratio", "volatility", "es", "excess_kurtosis")
_OF_MEANS = ["sharpe_ratio", "active_return", "information_ratio"]
# Resampled periods at a time, which bounds the memory.
_CELLS_AT_ONCE = 2**19
_LOG_OF_NOTHING = -1e12


def compare(
    results: Mapping[str, WalkForward],
    baseline: str | Table,
    *,
    by_factor: bool = False,
    confidence: float = 0.95,
    n_resamples: int = 1000,
    seed: int = 0,
) -> pd.DataFrame:
    """Each strategy's figures less the baseline's, with intervals from a paired block bootstrap.

    Args:
        results: runs by name.
        baseline: one of their names, or any series of returns.
        by_factor: split the active return over a named baseline, as `WalkForward.by_factor` does.
        confidence: that of the intervals.
        n_resamples: how many histories to draw.
        seed: fixes the draws.

    Returns:
        A row for each (strategy, measure), over the periods that all the runs share: the
        `difference`, its interval from `low` to `high`, and whether that is `clear` of zero.

    Examples:
        >>> runs = tail.walk_forward(returns, ["ledoit-wolf", "equal-weight"], every="1Q")
        >>> gaps = tail.compare(runs, "equal-weight")
        >>> bool(gaps.loc[("ledoit-wolf", "volatility"), "high"] < 0)
        True
    """
    require_between("confidence", confidence, 0, 1)
    require_count("n_resamples", n_resamples, least=20, most=1_000_000)
    require_count("seed", seed, least=0)
    require_flag("by_factor", by_factor)
    names = list(results)
    totals, cash = [run.returns for run in results.values()], [r.cash for r in results.values()]
    if isinstance(baseline, str):
        require_choice("baseline", baseline, results)
        base = names.index(baseline)
    elif by_factor:
        raise OptionError("a series has no holdings to split by factor: name a run as the baseline")
    elif base := len(names):
        shortest = min(results.values(), key=lambda run: len(run.returns))
        totals.append(shortest.benchmark_returns(baseline))
        cash.append(shortest.cash)
    earned = pd.concat(totals, axis=1, join="inner") if len(totals) > 1 else pd.DataFrame()
    if len(earned) < 10:
        raise DataError("a comparison needs two runs that share at least 10 periods")
    values, annual = earned.to_numpy(), results[names[0]].periods_per_year
    excess = values - np.column_stack([each.loc[earned.index] for each in cash])
    parts = factor_parts(results) if by_factor else {}
    sources = {name: part.loc[earned.index].to_numpy() for name, part in parts.items()}

    active, by_loss = values - values[:, [base]], np.argsort(excess, axis=0)
    with np.errstate(divide="ignore"):
        # A count of zero times the log of a total loss would be no number.
        logs = np.maximum(np.log1p(values), _LOG_OF_NOTHING)

    def gaps(rows: Integers) -> dict[str, Floats]:
        """From resamples × periods of row numbers, resamples × strategies for each measure."""
        counts = row_counts(rows)
        shares = counts / len(values)
        mean, volatility, kurtosis = moments.resampled(excess, shares)
        active_mean, tracking_error, _ = moments.resampled(active, shares)
        shortfalls = [_shortfalls(*each, counts) for each in zip(excess.T, by_loss.T, strict=True)]
        figures = {
            "sharpe_ratio": moments.per_unit_risk(mean, volatility, annual),
            "volatility": volatility * np.sqrt(annual),
            "es": np.column_stack(shortfalls),
            "excess_kurtosis": kurtosis,
            "growth": np.expm1(shares @ logs * annual),
            "active_return": active_mean * annual,
        } | {name: shares @ part * annual for name, part in sources.items()}
        return {name: each - each[:, [base]] for name, each in figures.items()} | {
            "information_ratio": moments.per_unit_risk(active_mean, tracking_error, annual)
        }

    rng, step = np.random.default_rng(seed), max(1, _CELLS_AT_ONCE // len(values))
    sizes = np.diff([*range(0, n_resamples, step), n_resamples])
    draws = [list(gaps(block_rows(len(values), size, rng)).values()) for size in sizes]
    levels = [(1 - confidence) / 2, (1 + confidence) / 2]
    low, high = np.quantile(np.concatenate(draws, axis=1), levels, axis=1)
    found = gaps(np.arange(len(values))[None])
    columns = {"difference": np.array(list(found.values()))[:, 0], "low": low, "high": high}
    rows = pd.MultiIndex.from_product([names, list(found)], names=["strategy", "measure"])
    table = pd.DataFrame({n: part.T[: len(names)].ravel() for n, part in columns.items()}, rows)
    ruined = [name for name, run in results.items() if run.is_ruined]
    is_lost = base < len(names) and names[base] in ruined
    strategies = rows.get_level_values("strategy")
    table[strategies.isin(names if is_lost else ruined) & rows.isin(_OF_MEANS, "measure")] = np.nan
    table = table.assign(clear=(table["low"] > 0) | (table["high"] < 0))
    return table[~strategies.isin(names[base : base + 1])]


def _shortfalls(returns: Floats, by_loss: Integers, counts: Integers) -> Floats:
    """Each resample's ES, from how often it drew each of the worst periods."""
    reached = np.r_[0, tail_weights(len(returns), ES_LEVEL).cumsum()]
    size = len(reached) - 1
    for worst in (by_loss[: 3 * size], by_loss):
        ranks = counts[:, worst].cumsum(axis=1)
        if ranks[:, -1].min() >= size:
            break
    return -np.diff(reached[np.minimum(ranks, size)], prepend=0) @ returns[worst]

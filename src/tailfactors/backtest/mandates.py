"""Apply a mandate to a book that has halted holdings, or is further from it than it may trade."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import pandas as pd

from tailfactors.data.frames import as_frame
from tailfactors.errors import InfeasibleError, SolverError
from tailfactors.portfolio.constraints.base import Constraint
from tailfactors.portfolio.constraints.exposures import GroupLimits, MarketNeutral
from tailfactors.portfolio.constraints.limits import Limit
from tailfactors.portfolio.constraints.names import MaxHoldings, Ucits
from tailfactors.portfolio.constraints.targets import TrackingError
from tailfactors.portfolio.constraints.trading import MarketImpact, OnTrades, TradingCosts, Turnover
from tailfactors.portfolio.constraints.weights import Budget, FullyInvested, GrossLeverage
from tailfactors.portfolio.inputs.tables import is_table, labelled
from tailfactors.portfolio.mandates.benchmark import less_fixed
from tailfactors.portfolio.mandates.mandate import Mandate
from tailfactors.portfolio.objectives.base import Invested

# The key in a decision's `attrs` that says it went only part of the way to its mandate.
PARTIAL = "is_partial"
# At the first of these costs, no trade is made that the constraints do not demand. It leaves the
# objective so little say that the solver can stall, and the others give it more.
_PROHIBITIVE_BPS = (10_000, 2000, 400)


@dataclass(frozen=True)
class Position:
    """The ledger's holdings, as they were known when a decision was made."""

    holdings: pd.Series
    halted: pd.Index
    """Those of them that cannot be traded."""
    is_first: bool


# From a mandate, and the holdings or None for a first portfolio, to weights.
Solve = Callable[[Mandate, pd.Series | None], pd.Series]


def turnover_limit(mandate: Mandate) -> float | None:
    limits = [each.limit for each in mandate.constraints if isinstance(each, Turnover)]
    return min(limits, default=None)


def rebalanced(mandate: Mandate, solve: Solve, position: Position | None) -> pd.Series:
    """The mandate's weights, with the halted holdings as they are.

    A delisting, a change of universe or plain drift can put every allowed portfolio beyond a
    turnover limit. Not trading would leave it so for good, so the book goes as far as the limit
    allows towards the nearest one.
    """
    if position is None or position.is_first:
        return solve(mandate, None)
    try:
        return _around_halts(mandate, solve, position)
    except InfeasibleError:
        if any(isinstance(c, MarketImpact) and c.participation for c in mandate.constraints):
            # The ledger keeps to this limit all the same, by taking several periods.
            eased = [
                replace(c, participation=None) if isinstance(c, MarketImpact) else c
                for c in mandate.constraints
            ]
            return rebalanced(replace(mandate, constraints=eased), solve, position)
        if (limit := turnover_limit(mandate)) is None:
            raise
    trades = _nearest(mandate, solve, position).sub(position.holdings, fill_value=0)
    share = min(limit / (trades.abs().sum() or 1), 1)
    weights = position.holdings.add(share * trades, fill_value=0)
    weights.attrs[PARTIAL] = share < 1
    return weights


def _nearest(mandate: Mandate, solve: Solve, position: Position) -> pd.Series:
    """The portfolio that meets all but the turnover limit with the least trading."""
    lasting = [c for c in mandate.constraints if not isinstance(c, OnTrades)]
    *dear, cheapest = (
        replace(mandate, constraints=(*lasting, TradingCosts(bps))) for bps in _PROHIBITIVE_BPS
    )
    for each in dear:
        with suppress(SolverError):
            return _around_halts(each, solve, position)
    return _around_halts(cheapest, solve, position)


def _around_halts(mandate: Mandate, solve: Solve, position: Position) -> pd.Series:
    held, staying = position.holdings, position.holdings[position.halted]
    if staying.empty:
        return solve(mandate, held)
    rest = replace(mandate, constraints=tuple(_leaving_room(mandate, staying)))
    return solve(rest, held.drop(staying.index)).add(staying, fill_value=0)


def _leaving_room(mandate: Mandate, staying: pd.Series) -> Iterator[Constraint]:
    budgets, is_stated = [], False
    for each in mandate.constraints:
        if isinstance(each, Budget):
            budgets.append((each.total, each.top))
            is_stated |= not isinstance(each, FullyInvested)
        elif isinstance(each, MarketNeutral) and each.net:
            budgets.append((0.0, 0.0))
            is_stated = True
            if each.beta:
                yield MarketNeutral(net=False)
        elif isinstance(each, GrossLeverage):
            yield GrossLeverage(max(each.limit - staying.abs().sum(), 0.0))
        elif isinstance(each, MaxHoldings):
            yield MaxHoldings(max(each.count - int((staying != 0).sum()), 1))
        elif isinstance(each, TrackingError | Ucits):
            yield replace(each, fixed=staying)
        elif isinstance(each, GroupLimits) and each.benchmark is not None:
            yield replace(each, benchmark=less_fixed(each.benchmark, staying))
        else:
            yield each
        if isinstance(each, GroupLimits) and each.benchmark is None:
            yield _left_of_groups(each, staying)
    if not budgets and isinstance(mandate.objective, Invested):
        budgets.append((1.0, 1.0))
    budget = Budget if is_stated else FullyInvested
    for least, most in budgets:
        yield budget(float(least - staying.sum()), float(most - staying.sum()))


def _left_of_groups(limits: GroupLimits, staying: pd.Series) -> GroupLimits:
    """What the holdings that stay leave of their groups' limits; nothing, if they are past them."""
    stated = limits.groups
    groups = as_frame(pd.Series(stated) if isinstance(stated, Mapping) else stated, "groups")
    used = staying.groupby(groups.iloc[:, 0].reindex(staying.index), observed=True).sum()

    def left(limit: Limit, sign: int) -> pd.Series | None:
        if limit is None:
            return None
        whole = labelled(limit, "GroupLimits") if is_table(limit) else limit
        room = (sign * (whole - used[sign * used > 0])).clip(lower=0)
        return sign * room[room < float("inf")] if (room < float("inf")).any() else None

    return GroupLimits(stated, left(limits.lower, -1), left(limits.upper, 1))

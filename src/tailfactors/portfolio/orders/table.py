"""The orders that take a book to some weights."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Unpack

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats
from tailfactors.data.book import Book
from tailfactors.data.frames import ByAsset, Table
from tailfactors.data.holdings.quotes import Prices
from tailfactors.errors import (
    DataError,
    InfeasibleError,
    OptionError,
    collected_notices,
    listing,
    notify,
)
from tailfactors.factors.risk_model import RiskModel
from tailfactors.portfolio.constraints.base import Constraint
from tailfactors.portfolio.constraints.limits import require_number
from tailfactors.portfolio.constraints.trading import (
    MarketImpact,
    OnTrades,
    TradingCosts,
    require_bps,
)
from tailfactors.portfolio.constraints.weights import Budget
from tailfactors.portfolio.costs import filled_bps
from tailfactors.portfolio.inputs.optimizer_inputs import (
    MOST_LEVERAGE,
    InputOptions,
)
from tailfactors.portfolio.inputs.tables import is_table, labelled
from tailfactors.portfolio.mandates.dating import as_known_to
from tailfactors.portfolio.mandates.mandate import Mandate
from tailfactors.portfolio.objectives.moments import MinVariance
from tailfactors.portfolio.orders.rounding import Lots, rounded
from tailfactors.portfolio.orders.shares import shares_of
from tailfactors.portfolio.problem import Problem
from tailfactors.portfolio.solver.feasible_set import Box, FeasibleSet, L1Distance, LinearRows
from tailfactors.portfolio.solver.selection import Selection

# Of the capital: a larger change from rounding is worth a notice.
_COARSE = 0.05
# The costs depend on the lots, and the capital that the limits count from on the costs.
_ROUNDS = 5


def orders(
    weights: ByAsset,
    book: Book,
    mandate: Mandate | Iterable[Constraint] | None = None,
    model: RiskModel | Table | None = None,
    *,
    prices: Prices | None = None,
    lots: float | ByAsset = 1,
    cost_bps: float | ByAsset | None = None,
    **options: Unpack[InputOptions],
) -> pd.DataFrame:
    """The trades in whole lots that come nearest to the weights, by squared error.

    They borrow no more than the weights do, change no position's side, and buy nothing that has no
    weight. A position that is closed is closed in full, odd shares and all.

    Args:
        weights: fractions of the capital that is left after the costs.
        book: what is held, and the cash.
        mandate: a Mandate or constraints that the rounded book must meet too. Whole lots cannot
            hit a number, so an equality, or a Budget's floor, may be missed by the largest lot.
        model: what the mandate is measured on.
        prices: for assets that the book has no price for. By default, those that valued it.
        lots: the shares in a lot, as one number or numbers by asset; 1 for any not named.
        cost_bps: what trading costs, as one number or numbers by asset. By default the mandate's
            `TradingCosts`. The cash must cover them, and the mandate's `MarketImpact`.
        options: those of `optimize`, for the mandate.

    Returns:
        A row for each asset that is held or wanted: the shares `held`, the `order` (negative to
        sell), the shares `after`, the `price` and the order's `value` in the base currency, and the
        `weight` reached against the `target`. `attrs` has the "cash" left, and the "costs".

    Examples:
        >>> book = tail.Book.from_quantities({"A": 10}, {"A": 50.0, "B": 30.0}, cash=500.0)
        >>> tail.orders({"A": 0.2, "B": 0.8}, book)["order"].to_dict()
        {'A': -6.0, 'B': 26.0}
    """
    if not isinstance(book, Book):
        raise OptionError(f"orders needs a Book, not {type(book).__name__}: use read_book")
    if (mandate is None) != (model is None) or (options and model is None):
        raise OptionError(
            "a mandate is measured on a model, with its options: give both or neither"
        )
    wanted, held, capital = labelled(weights, "weights"), book.weights, book.capital
    if abs(wanted.sum()) >= MOST_LEVERAGE:
        raise DataError(f"the weights sum to {wanted.sum():,.0f}: give fractions of capital")
    assets = wanted.index[wanted != 0].union(held.index[held != 0], sort=False).rename("asset")
    table = shares_of(book, assets, prices)
    target, share = wanted.reindex(assets, fill_value=0.0), table["price"] / capital
    sizes = _lot_sizes(lots, assets)
    cash = book.cash if len(book.cash_by_currency) else capital - book.values.sum()
    problem = None
    if mandate is not None and model is not None:
        stated = mandate if isinstance(mandate, Mandate) else Mandate(MinVariance(), (*mandate,))
        inputs = stated.inputs(model, **options)
        with collected_notices():
            limits = [as_known_to(inputs.source, each) for each in stated.starting_from(held)]
            problem = Problem.of(inputs, limits, inputs.tradable)
    plan = Lots(
        (table["held"] * share).to_numpy(),
        target.to_numpy(),
        (sizes * share).to_numpy(),
        *_rates(cost_bps, problem, assets),
        most_spent=cash / capital + max(wanted.sum() - 1, 0),
    )
    found = _within_mandate(plan, assets, problem) if problem else _within_cash(plan)
    if found is None:
        raise InfeasibleError(
            f"found no whole lots near these weights that keep within the cash"
            f"{'' if mandate is None else ' and the mandate'}; a lot is up to {plan.lot.max():.2%} "
            "of the capital: use smaller lots, or leave more room"
        )
    if plan.target.any() and not found.any():
        raise DataError(f"a capital of {capital:,.2f} buys no whole lot: state the book's capital")
    order = np.where(found == 0, -table["held"], np.round((found - plan.held) / plan.lot) * sizes)
    table.insert(1, "order", order + 0.0)
    table.insert(2, "after", table["held"] + order)
    table["value"] = table["order"] * table["price"]
    paid = float(plan.costs(found).sum())
    table["weight"], table["target"] = table["after"] * share / (1 - paid), target
    if (moved := np.abs(table["weight"] - target).sum()) > _COARSE:
        notify(f"Whole lots move the weights by {moved:.0%} of the capital in all.")
    costs = paid * capital
    table.attrs = {"cash": float(cash - table["value"].sum() - costs), "costs": costs}
    return table


def _lot_sizes(lots: float | ByAsset, assets: pd.Index) -> pd.Series:
    if is_table(lots):
        sizes = labelled(lots, "lots").reindex(assets, fill_value=1.0)
    else:
        require_number("lots", lots)
        sizes = pd.Series(lots, assets, float)
    if len(wrong := assets[sizes <= 0]):
        raise OptionError(f"lots: give {listing(wrong)} a number of shares above zero")
    return sizes


def _rates(
    cost_bps: float | ByAsset | None, problem: Problem | None, assets: pd.Index
) -> tuple[Floats, Floats]:
    """Each asset's cost and impact. A holding that the model lacks pays the median."""
    spread, impact = np.zeros((2, len(assets)))
    for each, block in problem.blocks if problem else ():
        if problem and isinstance(each, TradingCosts | MarketImpact):
            assert isinstance(block, L1Distance)
            for total, rates in ((spread, block.price), (impact, block.impact)):
                known = pd.Series(rates * each.years, problem.inputs.assets)
                total += known.reindex(assets, fill_value=known.median()).to_numpy()
    if cost_bps is None:
        return spread, impact
    require_bps("cost_bps", cost_bps)
    bps = filled_bps(cost_bps, "cost_bps", assets, assets) if is_table(cost_bps) else cost_bps
    return np.full(len(assets), bps) / 1e4, impact


def _left(plan: Lots) -> float:
    """The share of the capital that is left after trading to the target, on what is left."""
    net = 1.0
    for _ in range(_ROUNDS):
        if (net := 1 - float(plan.costs(plan.on(net).target * net).sum())) < 0.5:
            raise DataError("these trades would cost over half of the capital: check the costs")
    return net


def _within_cash(plan: Lots) -> Floats | None:
    if not (count := len(plan.held)):
        return plan.target
    net = _left(plan)
    found = rounded(plan.on(net), FeasibleSet.of([], np.ones(count, bool)), Selection.free(count))
    return None if found is None else found * net


def _within_mandate(plan: Lots, assets: pd.Index, problem: Problem) -> Floats | None:
    """Rounded in the order of the model's assets. A holding that it lacks can only be sold."""
    places = problem.inputs.assets.get_indexer(assets)
    if len(unknown := assets[(places < 0) & (plan.target != 0)]):
        raise DataError(f"the model has no {listing(unknown)}, so the mandate cannot be checked")
    known = places >= 0

    def spread(values: Floats, default: float = 0.0) -> Floats:
        whole = np.full(len(problem.inputs.assets), default)
        whole[places[known]] = values[known]
        return whole

    whole = Lots(
        spread(plan.held),
        spread(plan.target),
        spread(plan.lot, 1.0),
        spread(plan.cost),
        spread(plan.impact),
        plan.most_spent - plan.spent(0 * plan.held)[~known].sum(),
    )
    if missed := problem.missed(whole.target):
        raise InfeasibleError(f"the weights themselves miss {missed[0]}: optimise under it first")
    net = _left(plan)
    for _ in range(_ROUNDS):
        limits = _for_lots(problem, whole.on(net), net)
        selection = Selection.of(block for _, block in limits.blocks)
        selection = selection or Selection.free(len(whole.lot))
        if (found := rounded(whole.on(net), limits.feasible, selection)) is None:
            return None
        found = found * net
        chosen = np.where(known, found[places], 0)
        net = 1 - float(plan.costs(chosen).sum())
        # A position that is exactly at a limit in money may be a rounding error past it.
        weights, limits = selection.snapped(found / net), _for_lots(problem, whole.on(net), net)
        if max(limits.feasible.violation(weights), selection.violation(weights)) <= 1e-9:
            return chosen
    return None


def _for_lots(problem: Problem, plan: Lots, net: float) -> Problem:
    """On the capital after costs, and with room for a lot in each equality."""
    step, blocks = plan.lot * (plan.target != 0), []
    for constraint, block in problem.blocks:
        if isinstance(block, Box):
            room = step * (block.lower == block.upper)
            block = Box(block.lower - room, block.upper + room)
        elif isinstance(block, LinearRows):
            room = np.abs(block.matrix * step).max(axis=1) * (block.lower == block.upper)
            below = step.max() if isinstance(constraint, Budget) else room
            block = LinearRows(block.matrix, block.lower - below, block.upper + room)
        elif isinstance(constraint, OnTrades) and isinstance(block, L1Distance):
            # Trades are limited in money, whatever they cost.
            block = L1Distance(block.centre / net, block.limit / net, most=block.most / net)
        blocks.append((constraint, block))
    return replace(problem, blocks=blocks)

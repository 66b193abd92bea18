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
from tailfactors.portfolio.constraints.weights import Budget
from tailfactors.portfolio.inputs.optimizer_inputs import (
    MOST_LEVERAGE,
    InputOptions,
    OptimizerInputs,
)
from tailfactors.portfolio.inputs.tables import is_table, labelled
from tailfactors.portfolio.mandates.dating import as_known_to
from tailfactors.portfolio.mandates.mandate import Mandate
from tailfactors.portfolio.objectives.moments import MinVariance
from tailfactors.portfolio.orders.rounding import Lots, rounded
from tailfactors.portfolio.orders.shares import shares_of
from tailfactors.portfolio.problem import Problem
from tailfactors.portfolio.solver.feasible_set import Box, FeasibleSet, LinearRows
from tailfactors.portfolio.solver.selection import Selection

# Of the capital: a larger change from rounding is worth a notice.
_COARSE = 0.05


def orders(
    weights: ByAsset,
    book: Book,
    mandate: Mandate | Iterable[Constraint] | None = None,
    model: RiskModel | Table | None = None,
    *,
    prices: Prices | None = None,
    lots: float | ByAsset = 1,
    cost_bps: float = 0.0,
    **options: Unpack[InputOptions],
) -> pd.DataFrame:
    """The trades in whole lots that come nearest to the weights, by squared error.

    They borrow no more than the weights do, change no position's side, and buy nothing that has no
    weight. A position that is closed is closed in full, odd shares and all.

    Args:
        weights: fractions of the book's capital.
        book: what is held, and the cash.
        mandate: a Mandate or constraints that the rounded book must meet too. Whole lots cannot
            hit a number, so an equality, or a Budget's floor, may be missed by the largest lot.
        model: what the mandate is measured on. `options` are those of `optimize`.
        prices: for assets that the book has no price for. By default, those that valued it.
        lots: the shares in a lot, as one number or numbers by asset; 1 for any not named.
        cost_bps: what trading costs, which the cash must also cover.

    Returns:
        A row for each asset that is held or wanted: the shares `held`, the `order` (negative to
        sell), the shares `after`, the `price` and the order's `value` in the base currency, and the
        `weight` reached against the `target`. `attrs` has the "cash" left, and the "costs".

    Example:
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
    require_number("cost_bps", cost_bps, 0)
    wanted, held, capital = labelled(weights, "weights"), book.weights, book.capital
    if abs(wanted.sum()) >= MOST_LEVERAGE:
        raise DataError(f"the weights sum to {wanted.sum():,.0f}: give fractions of capital")
    assets = wanted.index[wanted != 0].union(held.index[held != 0], sort=False).rename("asset")
    table = shares_of(book, assets, prices)
    target, share = wanted.reindex(assets, fill_value=0.0), table["price"] / capital
    sizes = _lot_sizes(lots, assets)
    cash = book.cash if len(book.cash_by_currency) else capital - book.values.sum()
    plan = Lots(
        (table["held"] * share).to_numpy(),
        target.to_numpy(),
        (sizes * share).to_numpy(),
        np.full(len(assets), cost_bps / 1e4),
        most_spent=cash / capital + max(wanted.sum() - 1, 0),
    )
    if mandate is None or model is None:
        everything = np.ones(len(assets), bool)
        found = (
            rounded(plan, FeasibleSet.of([], everything), Selection.free(len(assets)))
            if len(assets)
            else plan.target
        )
    else:
        stated = mandate if isinstance(mandate, Mandate) else Mandate(MinVariance(), (*mandate,))
        inputs = stated.inputs(model, **options)
        found = _within_mandate(plan, assets, stated.starting_from(held), inputs)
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
    table["weight"], table["target"] = table["after"] * share, target
    if (moved := np.abs(found - plan.target).sum()) > _COARSE:
        notify(f"Whole lots move the weights by {moved:.0%} of the capital in all.")
    costs = float(table["value"].abs().sum() * cost_bps / 1e4)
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


def _within_mandate(
    plan: Lots, assets: pd.Index, constraints: list[Constraint], inputs: OptimizerInputs
) -> Floats | None:
    """Rounded in the order of the model's assets. A holding that it lacks can only be sold."""
    places = inputs.assets.get_indexer(assets)
    if len(unknown := assets[(places < 0) & (plan.target != 0)]):
        raise DataError(f"the model has no {listing(unknown)}, so the mandate cannot be checked")
    known = places >= 0

    def spread(values: Floats, default: float = 0.0) -> Floats:
        whole = np.full(len(inputs.assets), default)
        whole[places[known]] = values[known]
        return whole

    sold = plan.spent(0 * plan.held)[~known].sum()
    whole = Lots(
        spread(plan.held),
        spread(plan.target),
        spread(plan.lot, 1.0),
        spread(plan.cost),
        plan.most_spent - sold,
    )
    with collected_notices():
        problem = Problem.of(
            inputs, [as_known_to(inputs.source, each) for each in constraints], inputs.tradable
        )
    if missed := problem.missed(whole.target):
        raise InfeasibleError(f"the weights themselves miss {missed[0]}: optimise under it first")
    step = whole.lot * (whole.target != 0)
    costs = float(plan.cost @ (np.abs(plan.target - plan.held) + plan.lot))
    blocks = []
    for constraint, block in problem.blocks:
        if isinstance(block, Box):
            room = step * (block.lower == block.upper)
            block = Box(block.lower - room, block.upper + room)
        elif isinstance(block, LinearRows):
            room = np.abs(block.matrix * step).max(axis=1) * (block.lower == block.upper)
            below = step.max() + costs if isinstance(constraint, Budget) else room
            block = LinearRows(block.matrix, block.lower - below, block.upper + room)
        blocks.append((constraint, block))
    problem = replace(problem, blocks=blocks)
    selection = Selection.of(block for _, block in blocks) or Selection.free(len(step))
    if (found := rounded(whole, problem.feasible, selection)) is None:
        return None
    # A position that is exactly at a limit in money may be a rounding error past it as a weight.
    found = problem.verified(selection.snapped(found))
    return np.where(known, found[places], 0)

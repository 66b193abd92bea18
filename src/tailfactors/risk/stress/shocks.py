"""What a book would lose in a given shock."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats, Integers
from tailfactors.data.frames import ByAsset, as_series
from tailfactors.errors import OptionError, collected_notices, listing, notify
from tailfactors.factors.model import FactorModel
from tailfactors.factors.risk_model import RiskModel, require_risk_model
from tailfactors.risk.books import books_for
from tailfactors.risk.doubts import MATERIAL, held_doubts, loss_style
from tailfactors.risk.exposures import Holdings, as_exposures, on_model
from tailfactors.risk.outcome import Stress, floored, outcome
from tailfactors.stats.low_rank import LowRankCovariance


@dataclass(frozen=True)
class Move:
    """A shock, on the columns of a model's assets."""

    factors: Floats
    """By factor, in standard deviations."""
    columns: Integers
    returns: Floats
    """Of those columns, exactly."""
    baskets: Integers
    """By column, a number from 0 on. Other assets answer to each basket's average return."""
    spread: bool = True


def stress(
    model: RiskModel,
    weights: Holdings,
    *,
    factors: ByAsset | None = None,
    assets: ByAsset | None = None,
    spread: bool = True,
) -> Stress:
    """What a book loses in one shock, to factors or to assets.

    Args:
        model: a fitted model.
        weights: a Book, or amounts by asset.
        factors: shocks by factor, in standard deviations of the next period. The rest stay still.
        assets: shocks by asset, as returns. A Book's currencies are assets, named as "EUR/USD".
        spread: whether other assets move with the shocked ones, as the long-run covariance expects.

    Returns:
        The `loss`, and its parts `by_asset`.

    Examples:
        >>> book = {"S000": 0.5, "S001": 0.5}
        >>> round(tail.stress(model, book, assets={"S000": -0.2}, spread=False).loss, 3)
        0.1
    """
    require_risk_model(model)
    if factors is None and assets is None:
        raise OptionError('give a shock: factors={"IC1": -4} or assets={"AAPL": -0.2}')
    if mapped := as_exposures(model, weights):
        model, weights = mapped.model, mapped
    shocks = asset_shocks(model, assets)
    columns = model.assets.get_indexer(shocks.index)
    move = Move(
        factor_shocks(model, factors), columns, shocks.to_numpy(), np.arange(len(columns)), spread
    )
    result = outcome(model, weights, moved(model, [move])[:, 0])
    held = result.by_asset["weight"].reindex(model.assets, fill_value=0).to_numpy()
    notices = doubts_in_shock(
        model, held, move, result.loss, lambda returns: outcome(model, weights, returns).loss
    )
    notify(*notices)
    return replace(result, notices=tuple(notices))


def doubts_in_shock(
    model: RiskModel, held: Floats, move: Move, loss: float, loss_in: Callable[[Floats], float]
) -> list[str]:
    """A notice with the loss both ways, if a jump in doubt moves it. `loss_in` takes returns."""
    if not isinstance(model, FactorModel) or not (move.spread or move.factors.any()):
        return []
    # A jump in a shocked asset changes how the others move with it, held or not.
    shocked = np.bincount(move.columns, move.returns, len(held))
    if not (jumps := held_doubts(model, np.column_stack([held, shocked]))):
        return []
    with collected_notices():
        other = loss_in(moved(model.without_doubts(), [move])[:, 0])
    if abs(other - loss) <= MATERIAL * abs(loss):
        return []
    style = loss_style(loss)
    return [
        f"The stress test counts {jumps} as real, and loses {loss:{style}}; as an error in the "
        f"data, it would lose {other:{style}}."
    ]


def factor_shocks(model: RiskModel, factors: ByAsset | None) -> Floats:
    """One for each of the model's factors."""
    if factors is None:
        return np.zeros(len(model.factors))
    if unknown := set(pd.Series(factors).index) - set(model.factors):
        raise OptionError(
            f"there is no factor {listing(unknown)}: choose from {listing(model.factors, 20)}"
        )
    sizes = as_series(factors, model.factors, "factors").reindex(model.factors, fill_value=0)
    return np.asarray(sizes, float)


def asset_shocks(model: RiskModel, assets: ByAsset | None) -> pd.Series:
    if assets is None:
        return pd.Series(dtype=float)
    shocks = as_series(assets, model.assets, "assets")
    if model.compounds and (shocks < -1).any():
        raise OptionError("an asset cannot lose more than everything: give -0.2 for a 20% fall")
    return shocks


def moved(model: RiskModel, moves: Sequence[Move]) -> Floats:
    """Assets × moves: every asset's return in each."""
    returns = model.next_period().factor_moves() @ np.column_stack([move.factors for move in moves])
    if spreading := [at for at, move in enumerate(moves) if move.spread and len(move.columns)]:
        returns[:, spreading] += _spread(
            model, [moves[at] for at in spreading], returns[:, spreading]
        )
    for at, move in enumerate(moves):
        returns[move.columns, at] = move.returns
    return floored(model, returns)


def _spread(model: RiskModel, moves: list[Move], so_far: Floats) -> Floats:
    """E[r | Vᵀr = s] = ΣV(VᵀΣV)⁻¹s, where V sums each basket and s is the surprise in it."""
    covariance = model.over_year().covariance
    implied = np.zeros_like(so_far)
    for at, move in enumerate(moves):
        columns, baskets = move.columns, move.baskets
        sizes = np.bincount(baskets)
        root = np.empty((len(covariance.root), len(sizes)))
        is_alone = sizes[baskets] == 1
        root[:, baskets[is_alone]] = covariance.root[:, columns[is_alone]]
        for basket in np.flatnonzero(sizes != 1):
            members = np.bincount(columns[baskets == basket], minlength=len(implied))
            root[:, basket] = covariance.root @ members.astype(float)
        # No asset is in two baskets, so the diagonal part stays diagonal.
        own = np.bincount(baskets, covariance.diagonal[columns]).astype(float)
        sums = LowRankCovariance(own, root)
        surprises = np.bincount(baskets, move.returns - so_far[columns, at]).astype(float)
        risky, solution = sums.variances() > 0, np.zeros(len(sizes))
        solution[risky] = sums.subset(risky).solve(surprises[risky])
        implied[columns, at] = solution[baskets]
    return covariance.times(implied)


def factor_stresses(model: RiskModel, weights: Holdings, deviations: float = 4) -> pd.DataFrame:
    """For each factor alone, the direction that hurts the book, and the loss."""
    model, weights = on_model(model, weights)
    profits = (
        books_for(model, weights).weights[:, 0] @ model.next_period().factor_moves() * deviations
    )
    direction = np.where(profits > 0, "falls", "rises").astype(object)
    return pd.DataFrame({"direction": direction, "loss": np.abs(profits)}, model.factors)

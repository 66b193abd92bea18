"""What a book would lose in a given shock, or in a stretch of history."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tailfactors.data.calendar import period_label
from tailfactors.data.display import Displayed
from tailfactors.data.frames import ByAsset, Table, as_returns, as_series
from tailfactors.errors import DataError, OptionError, listing, notify
from tailfactors.factors.model import FactorModel
from tailfactors.risk.books import books_for
from tailfactors.stats.arrays import Floats


@dataclass(frozen=True, eq=False, repr=False)
class Stress(Displayed):
    """A loss is positive, in the units of the holdings."""

    loss: float
    by_asset: pd.DataFrame
    """Each holding's weight, return and loss."""

    def headline(self) -> str:
        return f"Stress: a loss of {self.loss:.4g}, and the holdings that lose most"

    def _shown(self) -> pd.DataFrame:
        return self.by_asset.nlargest(10, "loss")


def stress(
    model: FactorModel,
    weights: ByAsset,
    *,
    factors: ByAsset | None = None,
    assets: ByAsset | None = None,
    spread: bool = True,
) -> Stress:
    """Shock factors, in standard deviations of the next period, or assets, in returns.

    Other factors stay still. Other assets move with the shocked ones as the covariance expects,
    unless `spread` is off.
    """
    if factors is None and assets is None:
        raise OptionError('give a shock: factors={"IC1": -4} or assets={"AAPL": -0.2}')
    returns = np.zeros(len(model.assets))
    if factors is not None:
        if unknown := set(dict(factors)) - set(model.factors):
            raise OptionError(
                f"there is no factor {listing(unknown)}: choose from {listing(model.factors, 20)}"
            )
        sizes = as_series(factors, model.factors, "factors").reindex(model.factors, fill_value=0)
        returns = factor_moves(model) @ sizes.to_numpy()
    if assets is not None:
        shocks = as_series(assets, model.assets, "assets")
        if model.settings.kind != "difference" and (shocks < -1).any():
            raise OptionError("an asset cannot lose more than everything: give -0.2 for a 20% fall")
        shocked = model.assets.get_indexer(shocks.index)
        if spread:
            returns += _spread(model, shocked, shocks.to_numpy() - returns[shocked])
        returns[shocked] = shocks
    return _outcome(model, weights, returns)


def factor_moves(model: FactorModel) -> Floats:
    """Assets × factors: the return when one factor rises by its forecast standard deviation."""
    loadings, root = model.dynamics.own_factors()
    return loadings * np.linalg.norm(root, axis=0)


def factor_stresses(model: FactorModel, weights: ByAsset, deviations: float = 4) -> pd.DataFrame:
    """For each factor alone, the direction that hurts the book, and the loss."""
    profits = books_for(model, weights).weights[:, 0] @ factor_moves(model) * deviations
    direction = np.where(profits > 0, "falls", "rises").astype(object)
    return pd.DataFrame({"direction": direction, "loss": np.abs(profits)}, model.factors)


def worst_stretches(model: FactorModel, weights: ByAsset) -> pd.DataFrame:
    """The book's worst summed return over 1, 5 and 20 periods of the history."""
    earned = model.simple(model.filled()) @ books_for(model, weights).weights[:, 0]
    running, rows = np.concatenate([[0], np.cumsum(earned)]), {}
    for length in (length for length in (1, 5, 20) if length <= len(earned)):
        sums = running[length:] - running[:-length]
        first = int(sums.argmin())
        start, end = (period_label(model.returns.index[row]) for row in (first, first + length - 1))
        rows[length] = {"from": start, "to": end, "loss": -sums[first]}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("periods")


def _spread(model: FactorModel, shocked: np.ndarray, surprises: Floats) -> Floats:
    covariance = model.dynamics.covariance
    risky = covariance.diagonal[shocked] > 0
    implied = np.zeros(len(model.assets))
    implied[shocked[risky]] = covariance.subset(shocked[risky]).solve(surprises[risky])
    return covariance.times(implied)


def replay(
    model: FactorModel,
    weights: ByAsset,
    start: object,
    end: object,
    *,
    returns: Table | None = None,
) -> Stress:
    """Buy the book before `start` and hold it through `end`, both included.

    The dates are looked up in the model's history, or in `returns` if that is given. An asset that
    was not trading then earns what its loadings imply.
    """
    history = model.returns if returns is None else as_returns(returns)
    try:
        span = history.index.slice_indexer(start, end)
    except (TypeError, ValueError, KeyError):
        raise OptionError(
            f"cannot read {start!r} to {end!r} as dates: write them as 2008-09-15"
        ) from None
    first, last = (period_label(history.index[edge]) for edge in (0, -1))
    if not len(history.index[span]):
        raise DataError(
            f"there are no returns from {start} to {end}: the history is {first} to {last}"
        )
    if isinstance(history.index, pd.DatetimeIndex):
        slack = np.diff(history.index[:20].to_numpy()).max(initial=np.timedelta64(5, "D"))
        zone = history.index.tz
        early = history.index[0] - pd.Timestamp(start).tz_localize(None).tz_localize(zone) > slack
        if (
            early
            or pd.Timestamp(end).tz_localize(None).tz_localize(zone) - history.index[-1] > slack
        ):
            raise DataError(
                f"the history covers only {first} to {last}: narrow the dates, or pass returns"
            )
    stretch = model.take_in(history.reindex(columns=model.assets), span, model.settings)
    implied = model.simple(stretch.factor_returns @ model.loadings.to_numpy().T)
    earned = np.where(np.isnan(known := stretch.profits.with_nan()), implied, known)
    if model.settings.kind == "difference":
        outcome = _outcome(model, weights, earned.sum(axis=0))
    else:
        outcome = _outcome(model, weights, np.prod(np.maximum(1 + earned, 0), axis=0) - 1)
    guessed = outcome.by_asset.index.intersection(
        model.assets[stretch.profits.counts < len(earned)]
    )
    if len(guessed):
        notify(
            "Some returns in the replay are missing or set aside, and were implied by the "
            f"factors: {listing(guessed)}."
        )
    return outcome


def _outcome(model: FactorModel, weights: ByAsset, returns: Floats) -> Stress:
    books = books_for(model, weights)
    if len(books.names) > 1:
        raise OptionError("a stress test takes one book: pass a single column of the holdings")
    if model.settings.kind != "difference":
        returns = np.maximum(returns, -1)
    held = books.weights[:, 0]
    table = pd.DataFrame({"weight": held, "return": returns, "loss": -held * returns}, model.assets)
    return Stress(float(table["loss"].sum()), table[held != 0].rename_axis("asset"))

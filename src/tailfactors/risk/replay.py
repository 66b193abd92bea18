"""What a book would have lost in a stretch of history."""

from collections.abc import Callable
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats, Integers, Mask
from tailfactors.data.calendar import period_label
from tailfactors.data.frames import Table
from tailfactors.data.gaps import Gap
from tailfactors.data.intake import as_panel, with_returns
from tailfactors.data.merging.joining import joined
from tailfactors.data.panel import Panel
from tailfactors.data.quality.naming import named_returns
from tailfactors.data.rates.bonds import bonds_of
from tailfactors.data.rates.converting import converted_like, require_same_currency
from tailfactors.errors import DataError, OptionError, collected_notices, listing, notify
from tailfactors.factors import imputation
from tailfactors.factors.model import FactorModel, require_model
from tailfactors.risk.books import as_books
from tailfactors.risk.doubts import loss_style
from tailfactors.risk.exposures import Exposures, Holdings, as_exposures, on_model
from tailfactors.risk.outcome import Stress, outcome
from tailfactors.risk.widening import currency_panel

_REMEDY = ": narrow the dates, or pass returns"


class Uncovered(DataError):
    """The history does not reach the dates that were asked for."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.cause = message.removesuffix(_REMEDY)


def replay(
    model: FactorModel,
    weights: Holdings,
    start: object,
    end: object,
    *,
    returns: Table | None = None,
) -> Stress:
    """Buy the book at the last prices before `start` and hold it through `end`, both included.

    An asset that did not exist earns what the others imply. A Book's currencies move as its rates
    did.

    Args:
        model: a fitted model, in whose history the dates are looked up.
        weights: a Book, or amounts by asset.
        start, end: the first and last dates held.
        returns: another history to look them up in.

    Returns:
        The `loss`, and its parts `by_asset`, whose column "imputed" counts the implied returns.

    Examples:
        >>> loss = tail.replay(model, {"S000": 1.0}, "2016-01-01", "2016-12-31").loss
        >>> bool(np.isclose(1 - loss, (1 + returns.loc["2016", "S000"]).prod()))
        True
    """
    require_model(model)
    if mapped := as_exposures(model, weights):
        model, weights = cast(FactorModel, mapped.model), mapped
    panel = model.history if returns is None else other_history(model, returns, mapped)
    rows = rows_between(panel, start, end)
    grown, absent = grown_in(model, panel, rows)
    result = outcome(model, weights, grown)
    held = result.by_asset.index
    imputed = pd.Series(absent.sum(axis=0), model.assets)[held]
    notices = []
    if imputed.any():
        notices.append(
            "These had no prices for some of the replay, and earn what the others imply: "
            f"{listing(held[imputed > 0])}."
        )
    with collected_notices():
        notices += screen_notices(
            model, panel, rows, held, lambda grown: outcome(model, weights, grown).loss
        )
    notify(*notices)
    return replace(result, by_asset=result.by_asset.assign(imputed=imputed), notices=tuple(notices))


def screen_notices(
    model: FactorModel,
    panel: Panel,
    rows: slice | Integers,
    held: pd.Index,
    loss_of: Callable[[Floats], float] | None = None,
) -> list[str]:
    """The held returns in these rows that were corrected, and the loss both ways for doubts."""
    in_rows, notices = np.zeros(len(panel.dates), bool), []
    in_rows[rows] = True
    errors, doubts = (
        cells.where(in_rows[cells.rows] & panel.assets[cells.columns].isin(held))
        if in_rows[cells.rows].any()
        else None
        for cells in (panel.errors, panel.doubts)
    )
    if errors:
        named = named_returns(panel, errors)
        notices.append(f"Corrected in the replay, as splits or bad ticks: {named}.")
    if doubts:
        both_ways = ""
        if loss_of and isinstance(rows, slice):
            earned = earned_in(model, panel, rows)[0].copy()
            real, columns = _compounded(model, earned), panel.assets[doubts.columns]
            earned[doubts.rows - rows.start, model.assets.get_indexer(columns)] = doubts.corrected
            loss, otherwise = loss_of(real), loss_of(_compounded(model, earned))
            style = loss_style(max(abs(loss), abs(otherwise)))
            both_ways = (
                f", and loses {loss:{style}}; as an error in the data, it would lose "
                f"{otherwise:{style}}"
            )
        notices.append(f"The replay counts {named_returns(panel, doubts)} as real{both_ways}.")
    return notices


def other_history(
    model: FactorModel, returns: Table, mapped: Exposures | None, until: object = None
) -> Panel:
    """Other returns of the model's assets, with the bonds and currencies that are known then."""
    panel = with_returns(as_panel(returns, presumed=model.settings.kind))
    if (panel.kind == "difference") != (model.settings.kind == "difference"):
        raise DataError(f"the model holds {model.settings.kind} returns: replay the same kind")
    if not panel.assets.isin(model.assets).any():
        raise DataError(
            f"the returns have none of the model's assets, such as {listing(model.assets, 3)}"
        )
    own = model.history
    if own.foreign and not panel.base_currency and mapped and mapped.book.fx:
        panel = converted_like(panel, own, mapped.book.fx)
    require_same_currency(own, panel, "the other history")
    if panel.is_dated and own.is_dated:
        if until is not None and panel.dates[-1] > until:
            if not (stop := int(panel.dates.searchsorted(until, "right"))):
                raise DataError(
                    "the other history starts after the model ends: give an earlier one"
                )
            panel = panel.part(slice(stop)).changed(first_prices=panel.first_prices)
        known = [bonds_of(own.curve)] if own.curve else []
        if mapped and mapped.options["extra"]:
            known.append(mapped.options["extra"])
        if mapped and mapped.currencies and (fx := mapped.book.fx):
            base = str(mapped.book.base_currency)
            known.append(currency_panel(fx, [*mapped.currencies], base, panel))
        for other in known:
            if (
                lacking := other.assets.isin(model.assets) & ~other.assets.isin(panel.assets)
            ).any():
                panel = joined(panel, other.of(lacking).changed(curve=None))
    keep = {*panel.keep, *own.keep} if panel.is_dated == own.is_dated else panel.keep
    screen = panel.screen and own.screen
    # The same Panel has already been screened.
    is_same = keep == set(panel.keep) and screen == panel.screen
    return panel if is_same else panel.changed(keep=keep, screen=screen)


def rows_between(panel: Panel, start: object, end: object) -> slice:
    dates = panel.dates
    try:
        ends = [_label(edge) if panel.is_dated else edge for edge in (start, end)]
        rows: slice = dates.slice_indexer(*ends)
        asked = [pd.Timestamp(edge) for edge in ends] if panel.is_dated else []
    except (TypeError, ValueError, KeyError):
        raise OptionError(
            f"cannot read {start!r} to {end!r} as dates: write them as 2008-09-15"
        ) from None
    first, last = (period_label(dates[edge]) for edge in (0, -1))
    if not len(dates[rows]):
        raise Uncovered(
            f"there are no returns from {start} to {end}: the history is {first} to {last}"
        )
    if asked:
        slack = np.diff(dates[:20].to_numpy()).max(initial=np.timedelta64(5, "D"))
        if dates[0] - asked[0] > slack or asked[1] - dates[-1] > slack:
            raise Uncovered(f"the history covers only {first} to {last}{_REMEDY}")
    return rows


def _label(date: object) -> object:
    """Text stays text, so that "2008" means the whole year."""
    if date is None or isinstance(date, str | int):
        return date and str(date)
    return pd.Timestamp(date).tz_localize(None)


def grown_in(model: FactorModel, panel: Panel, rows: slice) -> tuple[Floats, Mask]:
    """Each of the model's assets' return over these rows, and the cells that were imputed."""
    earned, absent = earned_in(model, panel, rows)
    return _compounded(model, earned), absent


def earned_in(model: FactorModel, panel: Panel, rows: slice) -> tuple[Floats, Mask]:
    """The same for each row."""
    columns = panel.assets.get_indexer(model.assets)
    # Picking columns out copies the whole stretch.
    picked = slice(None) if np.array_equal(columns, np.arange(len(panel.assets))) else columns
    gaps = panel.gaps[rows][:, picked].copy("K")
    gaps[:, columns < 0] = Gap.UNLISTED
    ended = gaps == Gap.ENDED
    # One that ends on the way leaves cash; one that had ended could not have been bought.
    was_over = ended[0] & (panel.gaps[max(rows.start - 1, 0), columns] == Gap.ENDED)
    absent = (gaps == Gap.UNLISTED) | was_over
    earned = imputation.imputed(model, panel.outcomes[rows][:, picked], absent, ended)
    return earned, absent


def _compounded(model: FactorModel, earned: Floats) -> Floats:
    return np.prod(1 + earned, axis=0) - 1 if model.compounds else earned.sum(axis=0)


def worst_stretches(model: FactorModel, weights: Holdings) -> pd.DataFrame:
    """The book's worst loss when bought and held for 1, 5 and 20 periods of the history."""
    mapped = as_exposures(model, weights)
    model, weights = on_model(model, mapped or weights)
    book = as_books(weights, model.assets).weights[:, 0]
    held = mapped.held if mapped else np.flatnonzero(book)
    earned = model.outcomes()[:, held]
    grown, rows = earned, {}
    for length in range(1, min(20, len(earned)) + 1):
        if length > 1:
            # grown[t] is what each asset earns from period t to period t + length − 1.
            before, last = grown[:-1], earned[length - 1 :]
            grown = before + (last * (1 + before) if model.compounds else last)
        if length in (1, 5, 20):
            profits = mapped.total_profits(grown, held) if mapped else grown @ book[held]
            first = int(profits.argmin())
            start, end = map(period_label, model.returns.index[[first, first + length - 1]])
            rows[length] = {"from": start, "to": end, "loss": -profits[first]}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("periods")

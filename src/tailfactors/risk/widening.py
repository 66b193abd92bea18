"""A model with the currencies and the further assets that a book needs."""

from collections.abc import Collection, Hashable

import numpy as np
import pandas as pd

from tailfactors.data.calendar import period_label
from tailfactors.data.merging.joining import eve, joined, onto
from tailfactors.data.panel import Panel
from tailfactors.data.rates.currencies import ExchangeRates
from tailfactors.errors import DataError, listing
from tailfactors.factors.model import FactorModel
from tailfactors.factors.risk_model import RiskModel

# A central bank's fixing is no bad tick, however far it moves and comes back.
_VOUCHED_ABOVE = 0.05


def currency_label(currency: str, base: str | None) -> str:
    """The name of the asset that is this currency, held with no interest."""
    return f"{currency}/{base}"


def widened(
    model: RiskModel,
    extra: Panel | None,
    assets: Collection[Hashable],
    currencies: list[str],
    base: str | None,
    fx: ExchangeRates | None,
) -> RiskModel:
    """With those of `assets` that only `extra` has, and with the currencies."""
    currencies = [code for code in currencies if currency_label(code, base) not in model.assets]
    chosen = np.zeros(0, bool)
    if extra is not None:
        chosen = extra.assets.isin(assets) & ~extra.assets.isin(model.assets)
    if not (currencies or chosen.any()):
        return model
    if not isinstance(model, FactorModel):
        lacking = [currency_label(code, base) for code in currencies]
        lacking += extra.assets[chosen].tolist() if extra else []
        raise DataError(f"{type(model).__name__} lacks {listing(lacking)}: add them to its assets")
    parts = [onto(extra.of(chosen), model.history)] if extra and chosen.any() else []
    if currencies:
        _require_recent(model, currencies, base, fx)
        assert base and fx
        parts.append(currency_panel(fx, currencies, base, model.history))
    return model.including(joined(*parts) if len(parts) > 1 else parts[0])


def _require_recent(
    model: FactorModel, currencies: list[str], base: str | None, fx: ExchangeRates | None
) -> None:
    named = listing(currencies)
    if not (base and fx):
        raise DataError(
            f"the risk of {named} needs a history of exchange rates and a base currency: give the "
            "book fx= and base_currency= (--fx, --base-currency)"
        )
    if not (model.history.is_dated and model.compounds):
        raise DataError(f"the risk of {named} needs a model of dated returns: fit one to prices")
    for code in currencies:
        fx.rate(code, base, model.history.dates[-1])
    known = fx.returns(base, currencies, model.panel.dates).count()
    if len(short := known.index[known < model.settings.min_history - 1]):
        raise DataError(
            f"{fx.source} has too short a history of {listing(short)} to show its risk: give at "
            f"least {model.settings.min_history} periods up to "
            f"{period_label(model.history.dates[-1])}"
        )


def currency_panel(fx: ExchangeRates, currencies: list[str], base: str, like: Panel) -> Panel:
    """What each currency earned in the periods of `like`."""
    returns = fx.returns(base, currencies, like.dates.insert(0, eve(like)))
    labels = pd.Index([currency_label(code, base) for code in currencies])
    rows, columns = np.nonzero(np.abs(returns.to_numpy()) > _VOUCHED_ABOVE)
    return Panel(
        returns.set_axis(labels, axis=1),
        adjusted=frozenset(labels),
        keep=frozenset(zip(labels[columns], returns.index[rows], strict=True)),
        is_checked=True,
    )

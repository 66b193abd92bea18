"""The built-in strategies, and the one form that every other kind is put into."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd

from tailfactors.backtest.baselines import least_variance
from tailfactors.backtest.refits import Refits
from tailfactors.data.frames import ByAsset
from tailfactors.errors import OptionError, require_choice
from tailfactors.portfolio.closed_form import CLOSED_FORMS
from tailfactors.portfolio.constraints import Constraint
from tailfactors.portfolio.mandate import Mandate
from tailfactors.portfolio.objectives import MinVariance
from tailfactors.portfolio.sizing import Sizing, annual_volatility, scale_to

BASELINES = ("equal-weight", "ledoit-wolf", "gerber")
STRATEGIES = (*CLOSED_FORMS, "min-variance", *BASELINES)


@dataclass(frozen=True)
class Strategy:
    name: str
    start: Callable[[Refits], Callable[..., ByAsset]] = field(repr=False)
    """Makes the function for one run, with no memory of any other."""
    needs_holdings: bool = False
    has_memory: bool | None = False
    """Whether a decision depends on the ones before; None if that is not known."""


def strategy(
    rule: str | Mandate,
    *,
    volatility: float = 0.10,
    sizing: Sizing = "long-run",
    track: bool = True,
    carry: float = 0.5,
    constraints: Iterable[Constraint] = (),
    risk_free: float = 0.0,
    **fit_options: Any,
) -> Strategy:
    """A built-in strategy for `walk_forward`. `fit_options` go to `fit`.

    Args:
        rule: a closed form ("fat-tailed", "kelly", "hybrid", "combined", "power-law",
            "cokurtosis"), "min-variance", a baseline ("equal-weight", "ledoit-wolf", "gerber"),
            or a Mandate.
        volatility, sizing: a closed form's annual target, met by "long-run" or "forecast" risk.
        track: each refit follows on from the last, and a closed form keeps `carry` of its last
            weights. That averages out noise, and trades less. False refits independently.
        constraints: for the three minimum-variance strategies, beyond being fully invested.
    """
    constraints = tuple(constraints)
    if not isinstance(rule, Mandate):
        require_choice("strategy", rule, STRATEGIES)
    if fit_options.get("kind") not in (None, "simple"):
        raise OptionError("a strategy is always shown simple returns: drop kind")
    if constraints and rule not in ("min-variance", "ledoit-wolf", "gerber"):
        raise OptionError(
            "constraints are for the minimum-variance strategies: give others a Mandate"
        )
    if isinstance(rule, Mandate):
        return _optimised("mandate", rule, track, risk_free, fit_options)
    if rule == "min-variance":
        return _optimised(rule, Mandate(MinVariance(), constraints), track, risk_free, fit_options)
    if rule in BASELINES:
        return _baseline(rule, constraints)
    if not 0 <= carry < 1:
        raise OptionError(f"carry must be at least 0 and below 1, not {carry}")

    def start(refits: Refits) -> Callable[..., pd.Series]:
        refit, last = refits.models(fit_options, track), None

        def decide(past: pd.DataFrame) -> pd.Series:
            nonlocal last
            model = refit()
            weights = CLOSED_FORMS[rule](model, volatility, risk_free=risk_free)
            if track and last is not None:
                kept = last.reindex(model.assets, fill_value=0) * model.investable
                weights = (1 - carry) * weights + carry * kept
            last = scale_to(model, weights, volatility)
            return _predicting(scale_to(model, last, volatility, sizing), volatility)

        return decide

    return Strategy(rule, start, has_memory=track)


def _predicting(weights: pd.Series, volatility: float) -> pd.Series:
    weights.attrs["predicted_volatility"] = volatility
    return weights


def _optimised(
    name: str, mandate: Mandate, track: bool, risk_free: float, fit_options: dict[str, Any]
) -> Strategy:
    if not mandate.needs_rotation:
        fit_options, track = {"method": "pca"} | fit_options, False

    def start(refits: Refits) -> Callable[..., pd.Series]:
        refit = refits.models(fit_options, track)

        def decide(past: pd.DataFrame, holdings: pd.Series | None = None) -> pd.Series:
            model = refit()
            weights = mandate.weights(model, holdings, risk_free=risk_free)
            return _predicting(weights, annual_volatility(model, weights, "forecast"))

        return decide

    return Strategy(name, start, mandate.counts_trades, has_memory=track)


def _baseline(name: str, constraints: tuple[Constraint, ...]) -> Strategy:
    mandate = Mandate(MinVariance(), constraints)

    def decide(refits: Refits, past: pd.DataFrame, holdings: pd.Series | None = None) -> pd.Series:
        if name == "equal-weight":
            return pd.Series(1 / past.shape[1], past.columns)
        return _predicting(*least_variance(name, past, mandate, holdings, refits.screening(past)))

    return Strategy(name, lambda refits: partial(decide, refits), mandate.counts_trades)


def as_strategy(given: Any, risk_free: float) -> Strategy:
    if isinstance(given, Strategy):
        return given
    if isinstance(given, str | Mandate):
        return strategy(given, risk_free=risk_free)
    if hasattr(given, "fit") and hasattr(given, "get_params"):
        trades_matter = getattr(given, "needs_previous_weights", False)
        return Strategy(
            type(given).__name__, lambda _: partial(_by_estimator, given), trades_matter
        )
    if not callable(given):
        raise OptionError(
            "a strategy is a function from past returns to weights, or one of "
            f"{', '.join(STRATEGIES)}"
        )
    needs_holdings = "holdings" in inspect.signature(given).parameters
    name = getattr(given, "__name__", "strategy").replace("<lambda>", "strategy")
    return Strategy(name, lambda _: given, needs_holdings, has_memory=None)


def _by_estimator(
    optimiser: Any, past: pd.DataFrame, holdings: pd.Series | None = None
) -> pd.Series:
    """A skfolio optimiser, on the assets with no gaps, which most of its estimators need."""
    from sklearn.base import clone

    complete, fresh = past.dropna(axis=1), clone(optimiser)
    if holdings is not None:
        fresh.set_params(
            previous_weights=holdings.reindex(complete.columns, fill_value=0).to_numpy()
        )
    return pd.Series(fresh.fit(complete).weights_, complete.columns)

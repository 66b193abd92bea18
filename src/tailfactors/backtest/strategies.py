"""The built-in strategies, and the one form that every other kind is put into."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
import pandas as pd

from tailfactors.backtest.baselines import least_variance
from tailfactors.backtest.mandates import Position, rebalanced, turnover_limit
from tailfactors.backtest.past import Past
from tailfactors.backtest.targeted import (
    SIZING_OPTIONS,
    TARGETED,
    TARGETED_EQUAL_WEIGHT,
    TargetedRule,
)
from tailfactors.data.dated import Dated, is_dated
from tailfactors.data.frames import ByAsset
from tailfactors.data.rates.cash import RiskFree
from tailfactors.errors import DataError, OptionError, listing, require_choice, require_flag
from tailfactors.factors.fit import fit
from tailfactors.factors.model import FactorModel
from tailfactors.portfolio.beliefs.views import ExpectedReturns
from tailfactors.portfolio.closed_forms.portfolios import CLOSED_FORMS
from tailfactors.portfolio.constraints.base import Constraint
from tailfactors.portfolio.constraints.weights import Bounds
from tailfactors.portfolio.inputs.optimizer_inputs import MOST_LEVERAGE
from tailfactors.portfolio.mandates.mandate import Mandate
from tailfactors.portfolio.objectives.moments import MinVariance
from tailfactors.risk.volatility import Sizing

BASELINES = ("equal-weight", "ledoit-wolf", "gerber")
STRATEGIES = (*CLOSED_FORMS, "min-variance", *BASELINES, TARGETED_EQUAL_WEIGHT)

_FIT_OPTIONS = frozenset(inspect.signature(fit).parameters) - {"returns", "previous", "keep"}
_ROTATION_OPTIONS = frozenset(
    {"method", "stabilise", "contrast", "scheme", "n_starts", "seed", "max_iterations"}
)
_SAMPLE_OPTIONS = frozenset({"min_history", "screen", "periods_per_year"})
_REMEDIES = {
    "volatility": "give a Mandate a TargetVolatility, or an objective with a volatility",
    "constraints": "put them in a Mandate",
    "expected_returns": "give them to a closed form, or to a Mandate",
    "keep": "give it to walk_forward",
}

# The position is None for a strategy that does not need its holdings.
Decide = Callable[[Past, Position | None], ByAsset]


@dataclass(frozen=True)
class Strategy:
    """A rule for `walk_forward` that needs more than past returns: a model, or a memory.

    Examples:
        >>> def start():
        ...     last = None
        ...
        ...     def decide(past, position):
        ...         nonlocal last
        ...         last = past.model(previous=last)
        ...         return tail.hybrid(last)
        ...
        ...     return decide
        >>> rule = tail.Strategy("tracked hybrid", start)
        >>> len(tail.walk_forward(returns, rule, window=1000, every=50).weights)
        2
    """

    name: str
    start: Callable[[], Decide] = field(repr=False)
    """Called once a run. It returns a function from a `Past` and a `Position` to weights."""
    needs_holdings: bool = False
    """Without this, the position is None."""
    has_memory: bool | None = True
    """Whether a decision depends on the ones before. If not, workers share the rebalances, and
    call `start` for each. None shares them only if `workers` is given."""
    limits_turnover: bool = False
    """Whether its trades must be made as decided, and not resized to reach its weights."""
    risk_free: RiskFree | None = field(default=None, compare=False)
    is_built_in: bool = field(default=False, repr=False)
    """Any other runs with the user's own number of BLAS threads."""
    fits_around_halts: bool = field(default=False, repr=False)
    """Whether it is given its position when a holding is halted, so that its limits still hold."""
    takes_signal: bool = field(default=True, repr=False)
    """Whether it may use the run's `expected_returns`, which are `past.signal()`."""
    mandate: Mandate | None = field(default=None, repr=False)
    """Its costs are charged, unless the run states its own."""
    needs_rotation: bool = field(default=True, repr=False)
    """If not, it decides after the others, and uses their fit or else principal components."""
    dates: pd.Index | None = field(default=None, repr=False, compare=False)
    """Those of a table of target weights."""

    def __post_init__(self) -> None:
        try:
            inspect.signature(self.start).bind()
        except TypeError:
            raise OptionError(
                "a Strategy's start takes no arguments, and returns a function of (past, "
                "position): give a function of past returns to walk_forward as it is"
            ) from None


@runtime_checkable
class Optimiser(Protocol):
    """A skfolio optimiser, which has `weights_` once it is fitted."""

    def fit(self, returns: pd.DataFrame, /) -> object: ...
    def get_params(self) -> dict[str, object]: ...


# A dated table of weights is one too.
StrategyLike: TypeAlias = Strategy | str | Mandate | Optimiser | Callable[..., ByAsset]


def strategy(
    rule: str | Mandate,
    *,
    volatility: float | None = None,
    expected_returns: ExpectedReturns | None = None,
    sizing: Sizing | None = None,
    resize: bool | None = None,
    max_leverage: float | None = None,
    track: bool | None = None,
    carry: float | None = None,
    constraints: Iterable[Constraint] = (),
    risk_free: RiskFree | None = None,
    **fit_options: Any,
) -> Strategy:
    """A built-in strategy for `walk_forward`. An argument that the rule cannot use is refused.

    Args:
        rule: a closed form ("fat-tailed", "kelly", "hybrid", "combined", "power-law",
            "cokurtosis"), "min-variance", a baseline ("equal-weight", "ledoit-wolf", "gerber",
            "targeted-equal-weight", which is sized as a closed form is), or a Mandate.
        volatility: as in `fat_tailed`.
        expected_returns: likewise. They may be a dated table.
        sizing: likewise.
        max_leverage: likewise.
        resize: cut the book between rebalances while its own recent returns are 40% more
            volatile than the target. By default on, unless with "history" or "long-run".
        track: each refit follows on from the last. By default refits are independent, unless with
            "history" or a `carry`.
        carry: the share of its last weights that a tracked closed form keeps, by default half.
            That averages out noise, and trades less.
        constraints: for the three minimum-variance strategies, beyond being fully invested. With
            none, they hold no bills.
        risk_free: the same as giving it to `walk_forward`.
        fit_options: go to `fit`.

    Returns:
        What `walk_forward` takes.

    Examples:
        >>> rule = tail.strategy("fat-tailed", volatility=0.08)
        >>> run = tail.walk_forward(returns, rule, window=1000, every=50)
        >>> run.risk["predicted"].round(2).tolist()
        [0.08, 0.08]
    """
    if not isinstance(rule, Mandate):
        require_choice("strategy", rule, STRATEGIES)
    if fit_options.pop("kind", None) not in (None, "simple"):
        raise OptionError("a strategy is always shown simple returns: drop kind")
    if track is not None:
        require_flag("track", track)
    constraints = tuple(constraints)
    own: dict[str, Any] = {
        "volatility": volatility,
        "expected_returns": expected_returns,
        "sizing": sizing,
        "resize": resize,
        "max_leverage": max_leverage,
        "track": track,
        "carry": carry,
    }
    given = {name: value for name, value in own.items() if value is not None} | fit_options
    name = "mandate" if isinstance(rule, Mandate) else rule
    for option in sorted({*given, *["constraints"] * bool(constraints)} - options_of(rule)):
        remedy = _REMEDIES.get(option, "drop it")
        raise OptionError(f"the {name} strategy has no use for {option}: {remedy}")
    if name in TARGETED:
        built = _targeted(name, given)
    else:
        mandate = rule if isinstance(rule, Mandate) else Mandate(MinVariance(), constraints)
        built = (_baseline if name in BASELINES else _optimised)(name, mandate, given)
        built = replace(
            built,
            limits_turnover=turnover_limit(mandate) is not None,
            fits_around_halts=bool(mandate.constraints),
            takes_signal=name == "mandate"
            and mandate.uses_means
            and mandate.expected_returns is None,
            mandate=mandate,
            needs_rotation=mandate.needs_rotation,
        )
    return replace(built, risk_free=risk_free, is_built_in=True)


def options_of(rule: str | Mandate) -> frozenset[str]:
    """The arguments of `strategy` that bear on this rule, besides `risk_free`."""
    if isinstance(rule, Mandate):
        return _FIT_OPTIONS | {"track"}
    if rule in CLOSED_FORMS:
        return _FIT_OPTIONS | SIZING_OPTIONS | {"expected_returns", "track", "carry"}
    if rule == TARGETED_EQUAL_WEIGHT:
        return _FIT_OPTIONS | SIZING_OPTIONS
    if rule == "min-variance":
        return _FIT_OPTIONS | {"track", "constraints"}
    return frozenset() if rule == "equal-weight" else _SAMPLE_OPTIONS | {"constraints"}


def strategies(rules: Iterable[str | Mandate], **options: Any) -> list[Strategy]:
    """Several built-in strategies, each with those of the options that bear on it."""
    rules = list(rules)
    if unused := set(options).difference(*map(options_of, rules)):
        raise OptionError(
            f"none of these strategies has a use for {listing(sorted(unused))}: drop it"
        )
    return [
        strategy(rule, **{name: options[name] for name in options.keys() & options_of(rule)})
        for rule in rules
    ]


def _targeted(name: str, options: dict[str, Any]) -> Strategy:
    fit_options = {key: options.pop(key) for key in options.keys() & _FIT_OPTIONS}
    rule = TargetedRule(name, **options)
    takes_signal = name in CLOSED_FORMS and "expected_returns" not in options
    needs_rotation = rule.needs_rotation or not _ROTATION_OPTIONS.isdisjoint(fit_options)

    def start() -> Decide:
        refit, last = _refitter(fit_options, rule.is_tracked), None

        def decide(past: Past, _: Position | None) -> pd.Series:
            nonlocal last
            signal = past.signal() if takes_signal else None
            is_rotated = needs_rotation or signal is not None
            model = refit(past) if is_rotated else past.risk_model(**fit_options)
            told = rule if signal is None else replace(rule, expected_returns=signal)
            weights, last = told.decide(past.source(model), past.rate, last)
            return weights

        return decide

    return Strategy(
        name,
        start,
        has_memory=rule.is_tracked,
        takes_signal=takes_signal,
        needs_rotation=needs_rotation,
    )


def _refitter(fit_options: dict[str, Any], track: bool) -> Callable[[Past], FactorModel]:
    """Each window's model, which follows on from the last one if they are tracked."""
    latest = None

    def refit(past: Past) -> FactorModel:
        nonlocal latest
        latest = past.model(latest if track else None, **fit_options)
        return latest

    return refit


def _predicting(weights: pd.Series, volatility: float) -> pd.Series:
    weights.attrs["predicted_volatility"] = volatility
    return weights


def _optimised(name: str, mandate: Mandate, fit_options: dict[str, Any]) -> Strategy:
    track = fit_options.pop("track", mandate.needs_rotation)
    if track and not mandate.needs_rotation:
        raise OptionError(f"the {name} strategy needs only risk, not factors: drop track")

    def start() -> Decide:
        refit = _refitter(fit_options, track)

        def decide(past: Past, position: Position | None) -> pd.Series:
            model = refit(past) if mandate.needs_rotation else past.risk_model(**fit_options)
            rate = past.rate if mandate.uses_means else 0.0
            known = mandate.as_of(past.date, past.assets)
            if mandate.uses_means and mandate.expected_returns is None:
                known = replace(known, expected_returns=past.signal())
            weights = rebalanced(
                _without_bills(known, model) if name == "min-variance" else known,
                lambda rules, holdings: rules.weights(model, holdings, risk_free=rate),
                position,
            )
            book = weights.reindex(model.assets).to_numpy()[:, None]
            variance = model.limit_covariance().variance(book)[0]
            return _predicting(weights, float((variance * model.periods_per_year) ** 0.5))

        return decide

    return Strategy(name, start, mandate.counts_trades, has_memory=track)


def _without_bills(mandate: Mandate, model: FactorModel) -> Mandate:
    """With no constraint, least variance would be all bills, and say nothing of a covariance."""
    bills = model.assets[model.investable & ~model.in_factors]
    if mandate.constraints or not len(bills):
        return mandate
    return replace(mandate, constraints=(Bounds(*[pd.Series(0.0, bills)] * 2),))


def _baseline(name: str, mandate: Mandate, options: dict[str, Any]) -> Strategy:
    def decide(past: Past, position: Position | None) -> pd.Series:
        if name == "equal-weight":
            return pd.Series(np.ones(len(past.assets)), past.assets) / len(past.assets)
        known = mandate.as_of(past.date, past.assets)
        return _predicting(*least_variance(name, past.panel(), known, position, past.rate, options))

    return Strategy(name, lambda: decide, mandate.counts_trades, has_memory=False)


def as_strategy(given: StrategyLike) -> Strategy:
    if isinstance(given, Strategy):
        return given
    if isinstance(given, str | Mandate):
        return strategy(given)
    if is_dated(given):
        return _following(Dated(given, "the table of weights"))
    if isinstance(given, Optimiser):
        trades_matter = getattr(given, "needs_previous_weights", False)
        decide = partial(_by_estimator, given)
        name = type(given).__name__
        return Strategy(name, lambda: decide, trades_matter, has_memory=False, takes_signal=False)
    if not callable(given):
        raise OptionError(
            "a strategy is a function from past returns to weights, a table of them, or one of "
            f"{', '.join(STRATEGIES)}"
        )
    parameters = inspect.signature(given).parameters
    name = getattr(given, "__name__", "strategy").replace("<lambda>", "strategy")
    takes_signal = "expected_returns" in parameters
    by_function = partial(_by_function, given, takes_signal)
    return Strategy(
        name, lambda: by_function, "holdings" in parameters, None, takes_signal=takes_signal
    )


def _by_function(
    function: Callable[..., ByAsset], takes_signal: bool, past: Past, position: Position | None
) -> ByAsset:
    more = {} if position is None else {"holdings": position.holdings}
    if takes_signal and (signal := past.signal()) is not None:
        more["expected_returns"] = signal
    return function(past.returns(), **more)


def _following(targets: Dated) -> Strategy:
    """A blank is a weight of zero."""
    if not all(dtype.kind in "fiu" for dtype in targets.frame.dtypes):
        raise DataError(f"{targets.name} holds text: give fractions of capital")
    if (gross := targets.frame.abs().sum(axis=1).max()) >= MOST_LEVERAGE:
        raise DataError(f"{targets.name} sums to {gross:,.0f}: give fractions of capital")

    def decide(past: Past, _: Position | None) -> pd.Series:
        row = targets.as_of(past.date)
        return row[row != 0]

    # With a memory it runs here, where workers would only add their cost.
    return Strategy("targets", lambda: decide, takes_signal=False, dates=targets.frame.index)


def _by_estimator(optimiser: Optimiser, past: Past, position: Position | None) -> pd.Series:
    """A skfolio optimiser, on the assets with no gaps, which most of its estimators need."""
    from sklearn.base import clone

    complete, fresh = past.returns().dropna(axis=1), clone(optimiser)
    if position and not position.is_first:
        held = position.holdings.reindex(complete.columns, fill_value=0)
        fresh.set_params(previous_weights=held.to_numpy())
    return pd.Series(fresh.fit(complete).weights_, complete.columns)

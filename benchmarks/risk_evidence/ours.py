"""The model under test. Nothing else here calls it."""

import copy
from collections.abc import Iterator

import numpy as np
import pandas as pd

import tailfactors as tail
from benchmarks.risk_evidence.stretches import HORIZONS, LEVEL, Forecasts, Stretch

_SCENARIOS = 4000
_SCREEN_CONTEXT = 60
_AGREEMENT = 0.01


def fit(past: pd.DataFrame, kind: str = "simple") -> tail.FactorModel:
    # Risk does not depend on the factors' rotation, so ICA would only cost time.
    return tail.fit(past, method="pca", kind=kind)


def each_period(model: tail.FactorModel, returns: pd.DataFrame) -> Iterator[tail.FactorModel]:
    """The model as it stands before each row of `returns` that follows the fitted ones.

    This is `model.update` at a tenth of the cost, and the one place that goes behind the public
    names: it moves the dynamics on, and leaves the rest. `_check_shortcut` guards it.
    """
    n_fitted = len(model.history.dates)
    context = min(n_fitted, _SCREEN_CONTEXT)
    panel = tail.Panel(returns.iloc[n_fitted - context :], kind=model.history.kind)
    yield model
    for dynamics in model.next_periods(panel, context, range(context + 1, len(panel.dates))):
        moved = copy.copy(model)
        vars(moved)["dynamics"] = dynamics
        yield moved


def forecasts(
    model: tail.FactorModel, stretch: Stretch, weights: np.ndarray, *, check: bool
) -> Forecasts:
    books = pd.DataFrame(weights, stretch.returns.columns)
    due = {horizon: stretch.origins(horizon) for horizon in HORIZONS}
    figures = {horizon: [] for horizon in HORIZONS}
    known = stretch.returns.iloc[: stretch.window + stretch.length]
    for row, today in enumerate(each_period(model, known), stretch.window):
        for horizon in (horizon for horizon in HORIZONS if row in due[horizon]):
            drawing = {"n_scenarios": _SCENARIOS, "seed": row} if horizon > 1 else {}
            risk = tail.forecast_risk(today, books, LEVEL, horizon, **drawing)
            figures[horizon].append([risk.volatility, risk.var, risk.es])
    if check:
        _check_shortcut(today, model.update(known.iloc[stretch.window : -1]), books)
    return {horizon: np.swapaxes(rows, 0, 1) for horizon, rows in figures.items()}


def _check_shortcut(
    moved: tail.FactorModel, updated: tail.FactorModel, books: pd.DataFrame
) -> None:
    for horizon in HORIZONS:
        drawing = {"n_scenarios": _SCENARIOS} if horizon > 1 else {}
        quick, true = (
            tail.forecast_risk(model, books, LEVEL, horizon, **drawing).volatility
            for model in (moved, updated)
        )
        if (gap := (quick / true - 1).abs().max()) > _AGREEMENT:
            raise RuntimeError(
                f"each_period and model.update differ by {gap:.1%} in volatility at horizon "
                f"{horizon}: bring each_period into line, or have it call model.update"
            )

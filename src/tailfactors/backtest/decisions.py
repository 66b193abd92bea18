"""Ask strategies for their weights, window by window."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from tailfactors.backtest.history import History
from tailfactors.backtest.ledger import drift
from tailfactors.backtest.refits import Refits
from tailfactors.backtest.strategies import Strategy
from tailfactors.data.frames import ByAsset, as_series
from tailfactors.errors import TailFactorsError, TailFactorsWarning
from tailfactors.stats.arrays import Floats
from tailfactors.stats.parallel import Progress
from tailfactors.stats.threads import threads_for


@dataclass(frozen=True)
class Decision:
    weights: Floats | None = None
    """Over the whole panel's assets; None if the strategy failed."""
    volatility: float = np.nan
    """Predicted, annual."""
    failure: str = ""
    unavailable: list[str] = field(default_factory=list)


def decide_all(
    history: History,
    rules: dict[str, Strategy],
    windows: list[tuple[int, int]],
    lag: int,
    cores: int = 1,
    progress: Progress | None = None,
) -> dict[str, dict[int, Decision]]:
    """Each strategy's decisions over the windows, in order, by the row where each takes effect."""
    refits = Refits(history)
    functions = {name: rule.start(refits) for name, rule in rules.items()}
    decisions: dict[str, dict[int, Decision]] = {name: {} for name in rules}
    with threads_for(), refits.walk(windows, cores) as pasts:
        for done, ((first, stop), past) in enumerate(zip(windows, pasts, strict=True), 1):
            for name, rule in rules.items():
                decide = partial(functions[name], past.copy(deep=False))
                if rule.needs_holdings:
                    decide = partial(decide, holdings=_holdings(history, decisions[name], stop))
                decisions[name][stop + lag] = _decide(history, decide, past.columns, (first, stop))
            if progress:
                progress(done, len(windows))
    return decisions


def decide_one(
    shared: tuple[History, dict[str, Strategy], int], window: tuple[int, int]
) -> dict[str, dict[int, Decision]]:
    history, rules, lag = shared
    return decide_all(history, rules, [window], lag)


def _decide(
    history: History, decide: Callable[[], ByAsset], eligible: pd.Index, window: tuple[int, int]
) -> Decision:
    assets = history.returns.columns
    available = assets.isin(eligible)
    try:
        # Each fit would repeat its remarks on the data; a failure is what must be seen.
        with warnings.catch_warnings(action="ignore", category=TailFactorsWarning):
            answer = decide()
        stated = as_series(answer, assets, "the strategy's weights")
    except Exception as error:
        kind = "" if isinstance(error, TailFactorsError) else f"{type(error).__name__}: "
        return Decision(failure=kind + " ".join(str(error).split()))
    weights = stated.reindex(assets, fill_value=0.0).to_numpy()
    unavailable = list(assets[(weights != 0) & ~available])
    weights = weights * available
    volatility = getattr(answer, "attrs", {}).get("predicted_volatility")
    if volatility is None:
        volatility = np.std(history.earned_by(*window) @ weights) * np.sqrt(
            history.periods_per_year
        )
    return Decision(weights, float(volatility), unavailable=unavailable)


def _holdings(history: History, earlier: dict[int, Decision], now: int) -> pd.Series | None:
    """The last weights, drifted by what was known at the time; None before the first trade."""
    for row, made in reversed(earlier.items()):
        if made.weights is not None:
            held = drift(made.weights, history.earned_by(row, now)) if row < now else made.weights
            return pd.Series(held, history.returns.columns)[held != 0]
    return None

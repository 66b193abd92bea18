"""Every forecast beside its outcome: one row a horizon, date and book."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.risk_evidence import ours
from benchmarks.risk_evidence.books import fixed_books
from benchmarks.risk_evidence.optimised import optimised_books
from benchmarks.risk_evidence.peers import PEERS, ewma, peer_forecasts
from benchmarks.risk_evidence.stretches import HORIZONS, Forecasts, Stretch

FIGURES = ("volatility", "var", "es")


def fill_cache(stretch: Stretch, cache: Path) -> None:
    weights = fixed_books(stretch).to_numpy()
    for peer in PEERS:
        peer_forecasts(peer, stretch, weights, cache)


def record(
    stretch: Stretch, cache: Path, *, peers: list[str], on_optimised: bool, check: bool
) -> pd.DataFrame:
    """With `on_optimised`, all the peers forecast the optimised books; otherwise only EWMA does."""
    model = ours.fit(stretch.past, stretch.market.kind)
    fixed, optimised = fixed_books(stretch), optimised_books(stretch, model.holding_covariance())
    books = pd.concat([fixed, optimised], axis=1)
    made = {"ours": ours.forecasts(model, stretch, books.to_numpy(), check=check)}
    for peer in peers:
        first = peer_forecasts(peer, stretch, fixed.to_numpy(), cache)
        if peer == "ewma":
            rest = ewma(stretch, optimised.to_numpy())
        elif on_optimised:
            rest = peer_forecasts(peer, stretch, optimised.to_numpy(), cache)
        else:
            rest = {h: np.full((*first[h].shape[:2], optimised.shape[1]), np.nan) for h in HORIZONS}
        made[peer] = {h: np.concatenate([first[h], rest[h]], axis=-1) for h in HORIZONS}
    return pd.concat(_rows(stretch, books, made), ignore_index=True)


def _rows(
    stretch: Stretch, books: pd.DataFrame, made: dict[str, Forecasts]
) -> Iterator[pd.DataFrame]:
    """Each book is in units of its volatility in the window, so that all count alike."""
    weights = books.to_numpy()
    usual = (stretch.earned[: stretch.window] @ weights).std(axis=0)
    for horizon in HORIZONS:
        dates, unit = stretch.returns.index[stretch.origins(horizon)], usual * np.sqrt(horizon)
        columns = {
            "market": stretch.market.name,
            "family": np.tile(books.columns.get_level_values("family"), len(dates)),
            "book": np.tile(books.columns.get_level_values("book"), len(dates)),
            "horizon": horizon,
            "refit": stretch.refit,
            "date": dates.repeat(len(unit)),
            "outcome": (stretch.outcomes(weights, horizon) / unit).ravel(),
        }
        for source, forecasts in made.items():
            for figure, values in zip(FIGURES, forecasts[horizon], strict=True):
                columns[f"{source}_{figure}"] = (values / unit).ravel()
        table = pd.DataFrame(columns).dropna(subset="outcome")
        if not np.isfinite(table[[f"ours_{figure}" for figure in FIGURES]]).all(axis=None):
            raise RuntimeError(f"{stretch.market.name}: no forecast after {dates[0]:%Y-%m-%d}")
        yield table

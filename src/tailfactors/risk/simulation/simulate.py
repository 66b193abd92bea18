"""Generate returns that behave like the ones a model was fitted to."""

from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats
from tailfactors.data.output import PARQUET, atomic_path
from tailfactors.errors import OptionError, require_choice, require_count
from tailfactors.factors.risk_model import Method, RiskModel, Start, require_risk_model
from tailfactors.parallel import Progress
from tailfactors.parallel.blas import threads_for, unthrottled

MOST_IN_MEMORY = 500_000_000
MOST_IN_FILE = 20_000_000_000
_ROW_GROUP_CELLS = 2**23


def simulate(
    model: RiskModel,
    n_periods: int = 252,
    *,
    n_paths: int | None = None,
    method: Method = "fitted",
    start: Start = "long-run",
    seed: int = 0,
) -> pd.DataFrame:
    """Draw returns with the history's fat tails, joint crashes and spells of volatility.

    Args:
        model: a fitted model, or your own `RiskModel`.
        n_periods: the length of a path.
        n_paths: how many; by default one.
        method: "fitted" draws shocks from skewed, fat-tailed distributions that are tied together
            as in history. "history" resamples whole periods of the filtered history.
        start: begin at the long-run volatility, or at the forecast for the next period.
        seed: fixes the draws.

    Returns:
        Simple returns, periods × assets. With `n_paths`, the rows are (path, period).

    Examples:
        >>> tail.simulate(model, 21, n_paths=100, start="today").shape
        (2100, 40)
    """
    n_rows = _n_rows(model, n_periods, n_paths, method, start, seed)
    if n_rows * len(model.assets) > MOST_IN_MEMORY:
        raise OptionError(
            f"that is over {MOST_IN_MEMORY:,} returns, too many for memory: "
            "ask for fewer, or use simulate_to_parquet"
        )
    values, filled = np.empty((n_rows, len(model.assets))), 0
    with threads_for():
        for block in _blocks(model, n_periods, n_paths, method, start, seed):
            values[filled : filled + len(block)] = block
            filled += len(block)
    index = pd.RangeIndex(n_periods, name="period")
    if n_paths is not None:
        index = pd.MultiIndex.from_product([pd.RangeIndex(n_paths, name="path"), index])
    return pd.DataFrame(values, index, model.assets, copy=False)


def simulate_to_parquet(
    model: RiskModel,
    path: str | Path,
    n_periods: int = 252,
    *,
    n_paths: int | None = None,
    method: Method = "fitted",
    start: Start = "long-run",
    seed: int = 0,
    progress: Progress | None = None,
) -> None:
    """Write what `simulate` would return, as float32, without holding it all in memory.

    Args:
        path: the file.
        model, n_periods, n_paths, method, start, seed: as in `simulate`.
        progress: called with the work done, and its total.

    Examples:
        >>> tail.simulate_to_parquet(model, "paths.parquet", 21, n_paths=100)
        >>> len(pd.read_parquet("paths.parquet"))
        2100
    """
    import pyarrow as pa
    import pyarrow.parquet as pq

    n_rows = _n_rows(model, n_periods, n_paths, method, start, seed)
    if n_rows * len(model.assets) > MOST_IN_FILE:
        raise OptionError(f"that is over {MOST_IN_FILE:,} returns: ask for fewer paths or periods")
    labels = ["period"] if n_paths is None else ["path", "period"]
    names = [str(asset) for asset in model.assets]
    if clash := set(labels) & set(names):
        raise OptionError(f"an asset is named {clash.pop()!r}, as a row label is: rename it")
    empty = pd.DataFrame({name: np.empty(0, int) for name in labels}).join(
        pd.DataFrame(np.empty((0, len(names)), np.float32), columns=names)
    )
    schema = pa.Schema.from_pandas(empty.set_index(labels), preserve_index=True)
    written = 0
    # Random numbers neither repeat nor compress.
    plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    with (
        atomic_path(path, PARQUET) as scratch,
        pq.ParquetWriter(scratch, schema, **plain) as writer,
        threads_for(),
    ):
        for columns in _by_column(
            _blocks(model, n_periods, n_paths, method, start, seed), len(names)
        ):
            rows = divmod(np.arange(written, written + columns.shape[1]), n_periods)
            writer.write_table(pa.table([*columns, *rows[-len(labels) :]], schema=schema))
            written += columns.shape[1]
            if progress:
                with unthrottled():
                    progress(written, n_rows)


def _n_rows(
    model: RiskModel, n_periods: int, n_paths: int | None, method: Method, start: Start, seed: int
) -> int:
    require_risk_model(model)
    require_count("n_periods", n_periods)
    require_count("n_paths", 1 if n_paths is None else n_paths)
    require_count("seed", seed, least=0)
    require_choice("method", method, get_args(Method))
    require_choice("start", start, get_args(Start))
    return int(n_periods) * int(n_paths or 1)


def _blocks(
    model: RiskModel, n_periods: int, n_paths: int | None, method: Method, start: Start, seed: int
) -> Iterator[Floats]:
    rng = np.random.Generator(np.random.SFC64(seed))
    return model.paths(n_periods, n_paths or 1, rng, method, start)


def _by_column(blocks: Iterator[Floats], width: int) -> Iterator[Floats]:
    waiting: list[Floats] = []
    for block in blocks:
        waiting.append(np.ascontiguousarray(block.T))
        if sum(part.shape[1] for part in waiting) * width >= _ROW_GROUP_CELLS:
            yield np.concatenate(waiting, axis=1)
            waiting = []
    if waiting:
        yield np.concatenate(waiting, axis=1)

"""Generate returns that behave like the ones a model was fitted to."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import pandas as pd

from tailfactors.data.output import atomic_path
from tailfactors.errors import OptionError, require_choice, require_count
from tailfactors.factors.model import FactorModel
from tailfactors.factors.volatility import LARGEST_SQUARE, groups
from tailfactors.risk.paths import VariancePaths, long_run_variances
from tailfactors.stats.arrays import Floats, Integers
from tailfactors.stats.johnson import JohnsonSU, fit_johnson, normal_quantiles
from tailfactors.stats.parallel import Progress
from tailfactors.stats.threads import threads_for

Method = Literal["fitted", "history"]
Start = Literal["long-run", "today"]

MOST_IN_MEMORY = 500_000_000
MOST_IN_FILE = 20_000_000_000
_BLOCK_CELLS = 2**18
_ROW_GROUP_CELLS = 2**23
# The share of a factor's shock that is new, so that no period of history is repeated exactly.
_FACTOR_NOVELTY = 0.05


def simulate(
    model: FactorModel,
    n_periods: int = 252,
    *,
    n_paths: int | None = None,
    method: Method = "fitted",
    start: Start = "long-run",
    seed: int = 0,
) -> pd.DataFrame:
    """Simple returns, periods × assets. With `n_paths`, the rows are (path, period).

    Args:
        method: "fitted" draws shocks from skewed, fat-tailed distributions that are tied together
            as in history. "history" resamples whole periods of the filtered history.
        start: begin at the long-run volatility, or at the forecast for the next period.
    """
    generator = _Generator(model, n_periods, n_paths, method, start, seed)
    if generator.n_rows * len(model.assets) > MOST_IN_MEMORY:
        raise OptionError(
            f"that is over {MOST_IN_MEMORY:,} returns, too many for memory: "
            "ask for fewer, or use simulate_to_parquet"
        )
    values, filled = np.empty((generator.n_rows, len(model.assets))), 0
    with threads_for():
        for block in generator.blocks():
            values[filled : filled + len(block)] = block
            filled += len(block)
    index = pd.RangeIndex(n_periods, name="period")
    if n_paths is not None:
        index = pd.MultiIndex.from_product([pd.RangeIndex(n_paths, name="path"), index])
    return pd.DataFrame(values, index, model.assets, copy=False)


def simulate_to_parquet(
    model: FactorModel,
    path: str | Path,
    n_periods: int = 252,
    *,
    n_paths: int | None = None,
    method: Method = "fitted",
    start: Start = "long-run",
    seed: int = 0,
    progress: Progress | None = None,
) -> None:
    """Write what `simulate` would return, as float32, without holding it all in memory."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    generator = _Generator(model, n_periods, n_paths, method, start, seed)
    if generator.n_rows * len(model.assets) > MOST_IN_FILE:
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
        atomic_path(path) as scratch,
        pq.ParquetWriter(scratch, schema, **plain) as writer,
        threads_for(),
    ):
        for columns in _by_column(generator.blocks(), len(names)):
            rows = divmod(np.arange(written, written + columns.shape[1]), n_periods)
            writer.write_table(pa.table([*columns, *rows[-len(labels) :]], schema=schema))
            written += columns.shape[1]
            if progress:
                progress(written, generator.n_rows)


def _by_column(blocks: Iterator[Floats], width: int) -> Iterator[Floats]:
    waiting: list[Floats] = []
    for block in blocks:
        waiting.append(np.ascontiguousarray(block.T))
        if sum(part.shape[1] for part in waiting) * width >= _ROW_GROUP_CELLS:
            yield np.concatenate(waiting, axis=1)
            waiting = []
    if waiting:
        yield np.concatenate(waiting, axis=1)


class _Generator:
    def __init__(
        self,
        model: FactorModel,
        n_periods: int,
        n_paths: int | None,
        method: Method,
        start: Start,
        seed: int,
    ) -> None:
        self.n_paths = 1 if n_paths is None else n_paths
        require_count("n_periods", n_periods)
        require_count("n_paths", self.n_paths)
        require_count("seed", seed, least=0)
        require_choice("method", method, get_args(Method))
        require_choice("start", start, get_args(Start))
        self.model, self.n_periods, self.method, self.start = model, n_periods, method, start
        self.dynamics = model.dynamics if start == "today" else model.long_run_dynamics
        # Dividing by these keeps the long-run volatility at the history's.
        self.inflation = long_run_variances(self.dynamics)
        self.n_rows = int(n_periods) * int(self.n_paths)
        self.rng = np.random.Generator(np.random.SFC64(seed))

    def blocks(self) -> Iterator[Floats]:
        """Rows × assets in order: a stretch of one path, or several whole paths."""
        rows = max(16, _BLOCK_CELLS // len(self.model.assets))
        together = max(1, rows // self.n_periods)
        for first_path in range(0, self.n_paths, together):
            count = min(together, self.n_paths - first_path)
            paths = VariancePaths(self.dynamics, count, self._first_levels)
            for first in range(0, self.n_periods, rows):
                returns = self._returns(paths, (min(rows, self.n_periods - first), count))
                yield returns.swapaxes(0, 1).reshape(-1, returns.shape[2])

    def _returns(self, paths: VariancePaths, shape: tuple[int, int]) -> Floats:
        shocks = self.dynamics.shocks
        periods = self.rng.integers(len(shocks.history), size=shape)
        series = shocks.history[periods] if self.method == "history" else self._draw(periods)
        common = paths.common(periods, series[..., 0])
        for group, span in groups(shocks.n_factors).items():
            variances = common[group]
            variances /= self.inflation[group]
            if (name := f"own {group}") in shocks.fitted.stages:
                driver = np.minimum(np.square(series[..., span]), LARGEST_SQUARE)
                driver *= self._driver_scales[span]
                variances = paths.advance(name, driver)
                variances *= common[group]
            series[..., span] *= np.sqrt(variances, out=variances)
        flat = series.reshape(-1, series.shape[2])
        returns = flat[:, shocks.n_factors :] * shocks.scales[shocks.n_factors :].astype(np.float32)
        returns += flat[:, : shocks.n_factors] @ self._loadings
        returns += shocks.means.astype(np.float32)
        if self.model.settings.kind != "difference":
            np.maximum(returns, -1, out=returns)
        return returns.reshape(*shape, -1)

    @cached_property
    def _first_levels(self) -> dict[str, Floats]:
        levels = dict(self.dynamics.levels)
        if self.start == "long-run":
            return {name: np.ones_like(level) for name, level in levels.items()}
        for group, inflation in self.inflation.items():
            innermost = f"own {group}" if f"own {group}" in levels else f"group {group}"
            levels[innermost] = levels[innermost] * inflation
        return levels

    @cached_property
    def _loadings(self) -> Floats:
        shocks = self.dynamics.shocks
        return np.ascontiguousarray(
            (shocks.loadings * shocks.scales[: shocks.n_factors]).T, np.float32
        )

    @cached_property
    def _driver_scales(self) -> Floats:
        usual = np.minimum(np.square(self.dynamics.shocks.history), LARGEST_SQUARE).mean(axis=0)
        return 1 / np.maximum(usual, 0.1)

    def _draw(self, periods: Integers) -> Floats:
        """Blend each period's normal scores with new noise of that period's size, and map them."""
        distribution, kept, novelty, sizes = self._smoothing
        noise = self.rng.standard_normal((*periods.shape, len(novelty)), np.float32)
        noise *= novelty
        noise[..., self.model.n_factors :] *= sizes[periods, None]
        noise += kept[periods]
        return distribution.from_normal(noise)

    @cached_property
    def _smoothing(self) -> tuple[JohnsonSU, Floats, Floats, Floats]:
        shocks = self.dynamics.shocks
        by_series = np.ascontiguousarray(shocks.history.T)
        order = np.argsort(by_series, axis=1)
        distribution = fit_johnson(np.sort(by_series, axis=1).T)
        scores = np.empty_like(by_series)
        np.put_along_axis(
            scores, order, normal_quantiles(order.shape[1]).astype(np.float32)[None], axis=1
        )
        moving = shocks.n_factors + np.flatnonzero(shocks.scales[shocks.n_factors :])
        # A period's size is partly chance, the more so with few assets.
        sizes = np.sqrt((np.square(scores[moving]).sum(axis=0) + 20) / (len(moving) + 20))
        novelty = np.r_[np.full(shocks.n_factors, _FACTOR_NOVELTY), shocks.shrinkage].astype(
            np.float32
        )
        return (
            distribution,
            np.ascontiguousarray(scores.T) * np.sqrt(1 - novelty),
            np.sqrt(novelty),
            sizes,
        )

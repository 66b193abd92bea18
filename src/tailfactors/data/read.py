"""Files in, one panel of returns out."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from tailfactors.data.options import Kind, ReadOptions, Values
from tailfactors.errors import DataError, counted, listing, notify, require_choice

Source = str | PathLike[str] | Sequence[str | PathLike[str]]


@dataclass(frozen=True)
class Panel:
    """Returns by date and asset, with what was read and all that was dropped or inferred."""

    returns: pd.DataFrame
    summary: str
    notices: tuple[str, ...] = ()


def read_panel(source: Source, *, kind: Kind = "simple", **options: Any) -> Panel:
    """Read files of prices or returns, without a warning. The options are `read_returns`'s."""
    require_choice("kind", kind, get_args(Kind))
    chosen = ReadOptions(**options)
    paths = [Path(source)] if isinstance(source, str | PathLike) else [Path(p) for p in source]
    table = pd.concat([_wide_table(path) for path in paths], axis=1).sort_index()
    values = chosen.values or ("prices" if (table < 0).to_numpy().mean() < 0.05 else "returns")
    notices = []
    if values == "prices":
        if kind != "difference" and len(bad := table.columns[(table <= 0).any()]):
            notices.append(f"set aside prices of zero or less in {listing(bad)}")
            table = table.where(table > 0)
        previous = table.ffill().shift()
        returns = (table - previous if kind == "difference" else table / previous - 1).iloc[1:]
    else:
        returns = table / 100 if values == "percent" else table
    returns = (np.log1p(returns) if kind == "log" else returns).loc[chosen.start : chosen.end]
    if returns.empty:
        raise DataError(f"{listing(paths)} holds no returns in the dates asked for")
    returns.attrs["kind"] = kind
    summary = f"Read {counted(returns.shape[1], 'asset')} from {listing(paths)}, as {values}."
    return Panel(returns, summary, tuple(notices))


def read_returns(
    source: Source,
    *,
    kind: Kind = "simple",
    values: Values | None = None,
    start: str | date | None = None,
    end: str | date | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Returns by date and asset, NaN where an asset is not trading."""
    panel = read_panel(source, kind=kind, values=values, start=start, end=end, **options)
    notify(*panel.notices)
    return panel.returns


def _wide_table(path: Path) -> pd.DataFrame:
    try:
        is_parquet = path.suffix == ".parquet"
        table = pd.read_parquet(path) if is_parquet else pd.read_csv(path, index_col=0)
        return table.set_axis(pd.to_datetime(table.index).rename("date")).astype("float64")
    except (OSError, ValueError) as error:
        raise DataError(f"cannot read {path}: {str(error).splitlines()[0]}") from error

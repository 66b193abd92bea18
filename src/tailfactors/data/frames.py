"""Take in a user's in-memory data, and refuse what cannot be returns."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np
import pandas as pd

from tailfactors.data.calendar import period_label
from tailfactors.data.labels import by_asset, in_time_order
from tailfactors.data.prices_or_returns import prices_among_returns
from tailfactors.errors import DataError, listing

if TYPE_CHECKING:
    from narwhals.typing import IntoDataFrame, IntoSeries

    from tailfactors.data.panel import Panel

# A pandas, polars or Arrow table, or a NumPy array; where it is returns, a Panel too.
Table: TypeAlias = Union[
    pd.DataFrame, pd.Series, np.ndarray, "Panel", "IntoDataFrame", "IntoSeries"
]
# Numbers by label, or an array for unlabelled assets.
ByAsset: TypeAlias = Union[pd.Series, Mapping[Any, Any], pd.DataFrame, np.ndarray, "IntoDataFrame"]


def as_frame(data: Table, name: str) -> pd.DataFrame:
    """Any supported table as pandas; a date column, or a leading text column, labels the rows."""
    if isinstance(data, pd.DataFrame):
        frame = data
    elif isinstance(data, pd.Series | Mapping):
        frame = pd.DataFrame(data)
    elif isinstance(data, np.ndarray | list):
        if np.ndim(data) not in (1, 2):
            raise DataError(f"{name} must have rows and columns, not {np.ndim(data)} dimensions")
        return pd.DataFrame(data)
    else:
        frame = _from_other_library(data, name)
    if isinstance(frame.index, pd.RangeIndex) and frame.shape[1] > 1:
        dated = [i for i, dtype in enumerate(frame.dtypes) if dtype.kind == "M"]
        first = frame.iloc[:, 0]
        if dated or pd.api.types.infer_dtype(first) in ("string", "date"):
            return frame.set_index(frame.columns[dated[0] if dated else 0])
    return frame


def _from_other_library(data: Any, name: str) -> pd.DataFrame:
    import narwhals

    try:
        table = narwhals.from_native(data, eager_only=True, allow_series=True)
    except TypeError:
        raise DataError(
            f"{name} must be a pandas or polars table or a NumPy array, not "
            f"{type(data).__name__}; read a file with read_returns"
        ) from None
    return pd.DataFrame(table.to_pandas())


def as_returns(data: Table, *, in_own_units: bool = False) -> pd.DataFrame:
    """Periods × assets in float64, oldest first, with unique labels and no infinities."""
    frame = by_asset(as_frame(data, "returns"))
    if frame.empty:
        raise DataError(f"the returns are empty ({frame.shape[0]} rows, {frame.shape[1]} columns)")
    if not frame.columns.is_unique:
        repeated = frame.columns[frame.columns.duplicated()].unique()
        raise DataError(f"asset {listing(repeated)} appears twice: keep one column for each")
    frame = _as_numbers(in_time_order(frame), "returns")
    values = frame.to_numpy()
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise DataError(
            f"{frame.columns[column]} is infinite on {period_label(frame.index[row])}, as after a "
            "price of zero: set it to NaN, or pass the prices to read_returns"
        )
    if (is_price := prices_among_returns(values, in_own_units)).any():
        raise DataError(
            f"{listing(frame.columns[is_price], 4)}: every value is positive, so these look "
            "like prices, not returns; use read_returns, or prices.pct_change()"
        )
    return frame


def _as_numbers(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    if not (frame.dtypes.to_numpy() == np.dtype(float)).all():
        _require_numbers(frame, name)
        numbers = frame.to_numpy(float, na_value=np.nan)
    elif not (numbers := frame.to_numpy()).flags.writeable:
        # It is a view of one array. Other frames would be gathered again at every use.
        return frame.copy(deep=False)
    elif frame.size and np.may_share_memory(numbers, frame.iloc[:, 0].to_numpy()):
        # Without copy-on-write, the user's later edits would reach a fitted model.
        numbers = numbers.copy("K")
    converted = pd.DataFrame(numbers, frame.index, frame.columns, copy=False)
    converted.attrs = frame.attrs
    return converted


def _require_numbers(frame: pd.DataFrame, name: str) -> None:
    for label, column in frame.select_dtypes(exclude=["floating", "integer"]).items():
        if column.dtype.kind != "O":
            raise DataError(f"{name}: column {label} holds {column.dtype}, not numbers: drop it")
        text = column[pd.to_numeric(column, errors="coerce").isna() & column.notna()]
        if len(text):
            raise DataError(
                f"{name}: column {label} holds the text {text.iloc[0]!r} at "
                f"{period_label(text.index[0])}: replace it with a number or NaN"
            )


def as_columns(data: ByAsset, assets: pd.Index, name: str) -> pd.DataFrame:
    """Numbers keyed by asset, in one column or several. A label outside `assets` is an error."""
    if isinstance(data, Mapping) and not any(map(pd.api.types.is_list_like, data.values())):
        data = pd.Series(dict(data))
    frame = as_frame(data, name)
    _require_assets(frame.index, assets, name)
    frame = _as_numbers(frame, name)
    _require_finite(np.isfinite(frame.to_numpy()).all(axis=1), frame.index, name)
    return frame


def as_series(data: ByAsset, assets: pd.Index, name: str) -> pd.Series:
    """One number for each asset named. A label outside `assets` is an error."""
    # Our own weights come through here many times a rebalance, and a frame is slow to make.
    if isinstance(data, pd.Series) and data.dtype == float:
        _require_assets(data.index, assets, name)
        _require_finite(np.isfinite(values := data.to_numpy()), data.index, name)
        return pd.Series(values, data.index, name=0 if data.name is None else data.name, copy=True)
    frame = as_columns(data, assets, name)
    if frame.shape[1] != 1:
        raise DataError(f"{name} must be one number for each asset, not {frame.shape[1]} columns")
    return frame.iloc[:, 0]


def _require_assets(labels: pd.Index, assets: pd.Index, name: str) -> None:
    if isinstance(labels, pd.RangeIndex) and not isinstance(assets, pd.RangeIndex):
        raise DataError(
            f"{name} must be labelled by asset, as a Series or a dict: "
            "assets are never matched by position"
        )
    if not labels.is_unique:
        repeated = labels[labels.duplicated()].unique()
        raise DataError(f"{name}: {listing(repeated)} appears twice; keep one row for each asset")
    if not labels.equals(assets) and (is_unknown := assets.get_indexer(labels) < 0).any():
        raise DataError(
            f"{name}: no returns for {listing(labels[is_unknown], 20)}; correct the spelling or "
            "remove it"
        )


def _require_finite(is_finite: np.ndarray, labels: pd.Index, name: str) -> None:
    if not is_finite.all():
        blank = listing(labels[~is_finite])
        raise DataError(f"{name}: {blank} has no finite number; give one or remove it")


def as_matrix(data: Table, assets: pd.Index, needed: np.ndarray, name: str) -> np.ndarray:
    """The `needed` assets' block of a symmetric table that is labelled by asset on both sides."""
    frame = as_frame(data, name)
    wanted = assets[needed]
    if not (frame.index.is_unique and frame.columns.is_unique):
        raise DataError(f"{name} repeats an asset: keep one row and one column for each")
    lacking = wanted.difference(frame.index.intersection(frame.columns))
    if len(lacking):
        raise DataError(f"{name} lacks {listing(lacking)}: label its rows and columns by asset")
    values = _as_numbers(frame.loc[wanted, wanted], name).to_numpy()
    if not np.isfinite(values).all():
        raise DataError(f"{name} has blank or infinite entries: fill them or drop those assets")
    if np.abs(values - values.T).max() > 1e-6 * np.abs(values).max():
        raise DataError(f"{name} is not symmetric: pass a covariance or correlation matrix")
    return values

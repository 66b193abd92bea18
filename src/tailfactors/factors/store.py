"""The model file: plain arrays in an uncompressed .npz, described by a JSON manifest."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tailfactors.errors import ModelFileError, OutputError
from tailfactors.factors.archive import Arrays, read_archive, write_archive
from tailfactors.factors.count import FactorCount
from tailfactors.factors.ica import Convergence
from tailfactors.factors.model import FactorModel, read_only, require_model
from tailfactors.factors.settings import Settings
from tailfactors.factors.tracking import Tracking

_BY_FACTOR = ("factor_weights", "loadings")
_BY_ASSET = ("means", "residual_variances")
_RECORDS = {"convergence": Convergence, "selection": FactorCount, "tracking": Tracking}


def save_model(model: FactorModel, path: str | Path) -> None:
    """Write the model, history included, so that `load_model` gives it back exactly."""
    require_model(model)
    fitted = model.origin or model
    arrays = {
        name: getattr(fitted, name).to_numpy()
        for name in (*_BY_FACTOR, *_BY_ASSET, "variance_explained")
    }
    manifest: dict[str, Any] = {
        "assets": _describe_labels(model.assets),
        "factors": list(model.factors),
        "rotation": model.rotation,
        "fitted": _describe_span(fitted, 0, "fitted", arrays),
    }
    for name in _RECORDS:
        record = getattr(model, name)
        manifest[name] = record and asdict(record)
    if model.origin is not None:
        manifest["updated"] = _describe_span(model, len(fitted.returns), "updated", arrays)
    write_archive(path, manifest, arrays)


def load_model(path: str | Path) -> FactorModel:
    """Read a file that `save_model` wrote. Nothing in it is executed."""
    manifest, arrays = read_archive(path)
    try:
        return _restore(manifest, arrays)
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise ModelFileError(
            f"{path} is not a consistent model ({error!r}): fit and save it again"
        ) from None


def _describe_span(model: FactorModel, first: int, name: str, arrays: Arrays) -> dict[str, Any]:
    """The periods from `first` on, and the state of the model after them."""
    arrays[f"{name}_returns"] = model.returns.to_numpy()[first:]
    arrays[f"{name}_factor_returns"] = model.factor_returns.to_numpy()[first:]
    if model.ignored is not None:
        arrays[f"{name}_ignored"] = model.ignored[first:]
    return {
        "periods": _describe_labels(model.returns.index),
        "settings": asdict(model.settings),
        "left_out": list(
            zip(
                model.assets.get_indexer(model.left_out.index).tolist(), model.left_out, strict=True
            )
        ),
        "notices": model.data_notices,
    }


def _describe_labels(labels: pd.Index) -> dict[str, Any]:
    description: dict[str, Any] = {"name": None if labels.name is None else str(labels.name)}
    if isinstance(labels, pd.DatetimeIndex):
        # Only a plain frequency is kept: one with its own holidays cannot be written as text.
        frequency = labels.freqstr if labels.freqstr and "C" not in labels.freqstr else None
        zone = None if labels.tz is None else str(labels.tz)
        return description | {
            "ticks": labels.asi8.tolist(),
            "unit": labels.unit,
            "zone": zone,
            "frequency": frequency,
        }
    if isinstance(labels, pd.RangeIndex):
        return description | {"range": [labels.start, labels.stop, labels.step]}
    values = labels.tolist()
    if not all(type(value) in (str, int) for value in values):
        raise OutputError(
            "a model file holds labels that are text, whole numbers or dates: rename the others"
        )
    return description | {"values": values}


def _labels(description: dict[str, Any]) -> pd.Index:
    name = description["name"]
    if "range" in description:
        return pd.RangeIndex(*description["range"], name=name)
    if "values" in description:
        return pd.Index(description["values"], name=name)
    dates = pd.DatetimeIndex(np.array(description["ticks"], f"datetime64[{description['unit']}]"))
    if description["zone"]:
        dates = dates.tz_localize("UTC").tz_convert(description["zone"])
    return pd.DatetimeIndex(dates, freq=description["frequency"], name=name)


def _restore(manifest: dict[str, Any], arrays: Arrays) -> FactorModel:
    assets = _labels(manifest["assets"])
    factors = pd.Index(manifest["factors"], dtype=str, name="factor")

    def span(name: str, earlier: FactorModel | None = None) -> dict[str, Any]:
        described = manifest[name]
        periods = _labels(described["periods"])
        returns, factor_returns = arrays[f"{name}_returns"], arrays[f"{name}_factor_returns"]
        ignored = arrays.get(f"{name}_ignored")
        if earlier is not None:
            returns = np.concatenate([earlier.returns.to_numpy(), returns])
            factor_returns = np.concatenate([earlier.factor_returns.to_numpy(), factor_returns])
            if ignored is not None:
                before = (
                    np.zeros(earlier.returns.shape, bool)
                    if earlier.ignored is None
                    else earlier.ignored
                )
                ignored = np.concatenate([before, ignored])
        positions = [position for position, _ in described["left_out"]]
        reasons = [reason for _, reason in described["left_out"]]
        return {
            "returns": pd.DataFrame(returns, periods, assets, copy=False),
            "ignored": ignored,
            "factor_returns": read_only(factor_returns, periods, factors),
            "left_out": pd.Series(reasons, assets[positions], object, "reason"),
            "settings": Settings(**_frozen(described["settings"])),
            "data_notices": tuple(described["notices"]),
        }

    fields: dict[str, Any] = span("fitted")
    fields |= {name: read_only(arrays[name], assets, factors) for name in _BY_FACTOR}
    fields |= {name: read_only(arrays[name], assets) for name in _BY_ASSET}
    fields |= {
        name: manifest[name] and kind(**_frozen(manifest[name])) for name, kind in _RECORDS.items()
    }
    explained = read_only(arrays["variance_explained"], factors)
    model = FactorModel(**fields, variance_explained=explained, rotation=manifest["rotation"])
    return (
        replace(model, **span("updated", model), origin=model) if "updated" in manifest else model
    )


def _frozen(value: Any) -> Any:
    """JSON's lists back into the tuples that frozen values hold."""
    if isinstance(value, dict):
        return {key: _frozen(item) for key, item in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value

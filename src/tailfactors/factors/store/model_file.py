"""The model file: plain arrays in an uncompressed .npz, described by a JSON manifest."""

from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from tailfactors.errors import ModelFileError, notify
from tailfactors.factors.estimation.count import FactorCount
from tailfactors.factors.estimation.tracking import Tracking
from tailfactors.factors.estimation.usable import usable_returns
from tailfactors.factors.ica.search import Convergence
from tailfactors.factors.model import FactorModel, require_model
from tailfactors.factors.settings import Settings
from tailfactors.factors.store.archive import Arrays, read_archive, write_archive
from tailfactors.factors.store.migrations import from_version_1
from tailfactors.factors.store.stored_dynamics import describe_dynamics, dynamics_from
from tailfactors.factors.store.stored_panel import (
    curve_arrays,
    describe_labels,
    describe_panel,
    labels_from,
    panel_from,
)
from tailfactors.factors.tables import read_only
from tailfactors.factors.updating import is_on_two_calendars

_BY_FACTOR = ("factor_weights", "loadings")
_BY_ASSET = ("means", "residual_variances")
_RECORDS = {"convergence": Convergence, "selection": FactorCount, "tracking": Tracking}


def save_model(model: FactorModel, path: str | Path) -> None:
    """Write the model, history included, so that `load_model` gives it back exactly.

    Args:
        model: a fitted model.
        path: the file, which is written whole or not at all.

    Examples:
        >>> tail.save_model(model, "model.npz")
    """
    require_model(model)
    fitted = model.origin or model
    tables = (*_BY_FACTOR, *_BY_ASSET, "variance_explained", "factor_returns")
    arrays = {name: getattr(model, name).to_numpy() for name in tables}
    arrays["returns"] = model.history.returns.to_numpy()
    arrays["rows"] = model.history.dates.isin(model.panel.dates)
    arrays["in_factors"] = model.in_factors
    arrays |= curve_arrays(model.history)
    manifest: dict[str, Any] = {
        "assets": describe_labels(model.assets),
        "factors": list(model.factors),
        "rotation": model.rotation,
        "settings": _describe_settings(model, arrays),
        "history": describe_panel(model.history),
        "fitted_periods": len(fitted.returns),
        "fitted": _describe_state(fitted),
        "update_notices": model.update_notices,
        "included": model.n_included,
    }
    manifest["dynamics"], dynamics = describe_dynamics(fitted.dynamics.parameters)
    arrays |= dynamics
    for name in _RECORDS:
        record = getattr(model, name)
        manifest[name] = record and asdict(record)
    if model.origin is not None:
        manifest["updated"] = _describe_state(model)
    write_archive(path, manifest, arrays)


def load_model(path: str | Path) -> FactorModel:
    """Read a file that `save_model` wrote. Nothing in it is executed.

    Args:
        path: a model file of this release or an earlier one.

    Returns:
        The model, ready to `update`.

    Examples:
        >>> tail.save_model(model, "model.npz")
        >>> tail.load_model("model.npz").loadings.equals(model.loadings)
        True
    """
    version, manifest, arrays = read_archive(path)
    try:
        if version == 1:
            manifest, arrays = from_version_1(manifest, arrays)
        model = _restore(manifest, arrays)
        # Earlier formats have no markets, so their dynamics are fitted afresh from their history.
        if version >= 3:
            saved = dynamics_from(manifest["dynamics"], arrays, len(model.assets))
            object.__setattr__(model.origin or model, "saved_dynamics", saved)
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise ModelFileError(
            f"{path} is not a consistent model ({error!r}): fit and save it again"
        ) from None
    if is_on_two_calendars(model):
        notify(
            f"{path} counts weekends for assets that rest then, which understates their risk: "
            "an update, even with no new prices, puts it on one calendar."
        )
    return model


def _describe_settings(model: FactorModel, arrays: Arrays) -> dict[str, Any]:
    """A table by asset on both sides goes into an array, and its assets' numbers stand for it."""
    settings = {field.name: getattr(model.settings, field.name) for field in fields(Settings)}
    del settings["keep"]
    for name, table in settings.items():
        if isinstance(table, pd.DataFrame):
            is_there = model.assets.isin(table.index) & model.assets.isin(table.columns)
            assets = model.assets[is_there]
            arrays[name] = table.loc[assets, assets].to_numpy(float)
            settings[name] = is_there.nonzero()[0].tolist()
    return settings


def _describe_state(model: FactorModel) -> dict[str, Any]:
    columns = model.assets.get_indexer(model.left_out.index).tolist()
    return {
        "left_out": list(zip(columns, model.left_out, strict=True)),
        "notices": model.data_notices,
    }


def _restore(manifest: dict[str, Any], arrays: Arrays) -> FactorModel:
    assets = labels_from(manifest["assets"])
    factors = pd.Index(manifest["factors"], dtype=str, name="factor")
    settings = Settings(
        **{
            name: pd.DataFrame(arrays[name], assets[value], assets[value])
            if isinstance(value, list)
            else value
            for name, value in manifest["settings"].items()
        }
    )
    history = panel_from(manifest["history"], arrays, assets, settings)
    panel = history.compounded(arrays["rows"])

    def state(name: str) -> dict[str, Any]:
        left_out = manifest[name]["left_out"]
        columns, reasons = ([pair[part] for pair in left_out] for part in (0, 1))
        return {
            "left_out": pd.Series(reasons, assets[columns], object, "reason"),
            "data_notices": tuple(manifest[name]["notices"]),
        }

    parts: dict[str, Any] = state("updated" if "updated" in manifest else "fitted")
    parts |= {name: read_only(arrays[name], assets, factors) for name in _BY_FACTOR}
    parts |= {name: read_only(arrays[name], assets) for name in _BY_ASSET}
    parts |= {
        name: manifest[name] and kind(**_frozen(manifest[name])) for name, kind in _RECORDS.items()
    }
    model = FactorModel(
        history=history,
        panel=panel,
        observed=usable_returns(panel, settings.scaling)[0],
        in_factors=arrays["in_factors"],
        factor_returns=read_only(arrays["factor_returns"], panel.returns.index, factors),
        variance_explained=read_only(arrays["variance_explained"], factors),
        settings=settings,
        rotation=manifest["rotation"],
        n_included=manifest.get("included", 0),
        **parts,
    )
    if "updated" not in manifest:
        return model
    rows = slice(manifest["fitted_periods"])
    origin = replace(
        model,
        history=panel.part(rows),
        panel=panel.part(rows),
        observed=model.observed.rows(rows),
        factor_returns=model.factor_returns.iloc[rows],
        **state("fitted"),
    )
    return replace(model, origin=origin, update_notices=tuple(manifest["update_notices"]))


def _frozen(value: Any) -> Any:
    """JSON's lists back into the tuples that frozen values hold."""
    if isinstance(value, dict):
        return {key: _frozen(item) for key, item in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value

"""A model's fitted dynamics, as a model file holds them."""

from dataclasses import asdict
from typing import Any

from tailfactors.factors.store.archive import Arrays
from tailfactors.factors.volatility.fitting import RiskParameters
from tailfactors.factors.volatility.markets import Markets
from tailfactors.factors.volatility.spreads import Spreads
from tailfactors.stats.garch import Garch

_OF_MARKETS = ("labels", "betas", "weights")


def describe_dynamics(parameters: RiskParameters) -> tuple[dict[str, Any], Arrays]:
    """Each layer's parameters for the manifest, and the arrays."""
    arrays = {"shrinkage": parameters.shrinkage, "signals": parameters.signals}
    arrays |= {f"market_{name}": getattr(parameters.markets, name) for name in _OF_MARKETS}
    arrays |= {f"spread_{name}": array for name, array in vars(parameters.spreads).items()}
    layers = {
        "assets": asdict(parameters.asset_garch),
        "markets": [*map(asdict, parameters.market_garch)],
        "spreads": parameters.spread_garch and asdict(parameters.spread_garch),
    }
    return layers, arrays


def dynamics_from(layers: dict[str, Any], arrays: Arrays, n_assets: int) -> RiskParameters:
    spreads = Spreads(*(arrays[f"spread_{name}"] for name in ("assets", "mixes", "volatilities")))
    labels, betas, weights = (arrays[f"market_{name}"] for name in _OF_MARKETS)
    shrinkage, signals = arrays["shrinkage"], arrays["signals"]
    if not (
        shrinkage.shape == signals.shape[1:] == (n_assets,)
        and labels.shape == betas.shape == weights.shape == (n_assets,)
        and set(labels.tolist()) == set(range(len(layers["markets"]) // 2))
        and spreads.mixes.shape == (*spreads.assets.shape, *spreads.volatilities.shape)
        and spreads.assets.max(initial=0) < n_assets
    ):
        raise ValueError("its dynamics are not those of its assets")
    return RiskParameters(
        Garch(**layers["assets"]),
        Markets(labels, betas, weights),
        tuple(Garch(**values) for values in layers["markets"]),
        spreads,
        layers["spreads"] and Garch(**layers["spreads"]),
        shrinkage,
        signals,
    )

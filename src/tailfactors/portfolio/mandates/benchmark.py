"""A benchmark's weights on the assets, and the lines of a table that are cash."""

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats
from tailfactors.data.frames import ByAsset
from tailfactors.errors import DataError, listing, notify
from tailfactors.portfolio.inputs.optimizer_inputs import OptimizerInputs
from tailfactors.portfolio.inputs.tables import labelled
from tailfactors.portfolio.mandates.rebalancing import assets_at_any_time, is_rebalancing

# Codes that are better known as tickers, such as ALL, AMD and COP, are left off.
_CURRENCIES = (
    "AED|AUD|BRL|CAD|CHF|CLP|CNH|CNY|CZK|DKK|EUR|GBP|HKD|HUF|IDR|ILS|INR|JPY|KRW|MXN|MYR|NOK|NZD|"
    "PHP|PLN|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|USD|VND|ZAR"
)
_CASH = rf"\W*({_CURRENCIES})(\W+Curncy)?\W*|(.*[\W_])?cash([\W_].*)?"
# Weights that fall short of 1 by less than this were only rounded.
_ROUNDING = 0.01


def holds_cash(net: float, capital: float = 1.0) -> bool:
    """Whether a benchmark with this net exposure is part invested and part cash."""
    return _ROUNDING < net < capital - _ROUNDING


def without_cash(table: ByAsset, name: str, inputs: OptimizerInputs) -> pd.Series:
    """The table, less the lines that have no returns and say that they are cash."""
    lines = labelled(table, name)
    if isinstance(lines.index, pd.RangeIndex) and len(lines):
        inputs.by_asset(lines, name, 0)  # Refuses them, unless the assets are numbered.
    unknown = lines.index[~lines.index.isin(inputs.assets)]
    unknown = unknown[~unknown.isin(assets_at_any_time())]
    if not len(unknown):
        return lines
    says_cash = unknown.to_flat_index().map(str).str.fullmatch(_CASH, case=False)
    return lines.drop(unknown[says_cash])


def less_fixed(benchmark: ByAsset, fixed: pd.Series) -> pd.Series:
    """What is left to match beside holdings that cannot be traded. Its total stays the same."""
    rest = labelled(benchmark, "benchmark").sub(fixed, fill_value=0)
    return pd.concat([rest, pd.Series({"fixed cash": fixed.sum()})])


def benchmark_weights(benchmark: ByAsset, inputs: OptimizerInputs) -> Floats:
    """In the order of the assets. What they fall short of 1 is cash, which has no risk."""
    stated = labelled(benchmark, "benchmark")
    inputs.require_weights("benchmark", stated)
    lines = without_cash(stated, "benchmark", inputs)
    lines = lines[lines != 0]
    has_returns = inputs.tradable if is_rebalancing() else inputs.source.has_returns
    is_absent = ~lines.index.isin(inputs.assets[has_returns])
    # An empty column, or one that a window lacks, is a member before its listing or after its end.
    unknown = lines.index[is_absent]
    if inputs.allows_unknown_assets or is_rebalancing():
        unknown = unknown[~(unknown.isin(inputs.assets) | unknown.isin(assets_at_any_time()))]
    if len(unknown):
        raise DataError(
            f"benchmark: no returns for {listing(unknown)}, so tracking it cannot be promised: add "
            "the returns, label it CASH if it is cash, or give its weight to the other members"
        )
    weights = inputs.by_asset(lines[~is_absent], "benchmark", 0)
    if is_absent.any():
        if not (sizes := np.abs(weights) * inputs.risky).any():
            raise DataError("none of the benchmark's risky members trades yet: start later")
        weights = weights + lines[is_absent].sum() * sizes / sizes.sum()
        notify(f"The benchmark's other members stand for {listing(lines.index[is_absent])}.")
    if 0 < (total := stated.sum()) < 1 - _ROUNDING:
        notify(f"The benchmark's weights sum to {total:.1%}, and the rest is taken as cash.")
    return weights

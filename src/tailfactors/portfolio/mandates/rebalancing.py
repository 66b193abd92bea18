"""Tell a portfolio that it is one rebalance of many, however deep in a strategy it is built.

No argument can do this: a user's own strategy is a function of past returns alone, and the
`optimize` or skfolio estimator within it must still tell a benchmark member that is yet to list
from a misspelt one.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import pandas as pd

_ALL_ASSETS: ContextVar[pd.Index | None] = ContextVar("a walk-forward's assets", default=None)
_DATE: ContextVar[Any] = ContextVar("a rebalance's last known period", default=None)


@contextmanager
def rebalancing(all_assets: pd.Index, date: Any) -> Iterator[None]:
    """Within a walk-forward over these assets, of which a window shows only some."""
    assets_token, date_token = _ALL_ASSETS.set(all_assets), _DATE.set(date)
    try:
        yield
    finally:
        _ALL_ASSETS.reset(assets_token)
        _DATE.reset(date_token)


def decision_date() -> Any:
    """The last period that the rebalance may know of, if one is under way."""
    return _DATE.get()


def is_rebalancing() -> bool:
    return _ALL_ASSETS.get() is not None


def assets_at_any_time() -> pd.Index:
    """Those of the walk-forward, if there is one."""
    return pd.Index([]) if (assets := _ALL_ASSETS.get()) is None else assets

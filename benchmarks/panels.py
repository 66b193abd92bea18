"""The inputs that the benchmarks share."""

import warnings

import numpy as np
import pandas as pd

import tailfactors as tail
from benchmarks.harness import market_data

BUCKETS = ("2007_2009", "2010_2012", "2013_2015", "2016_2018")


def real(name: str, **options: str) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore"):
        return tail.read_returns(market_data() / f"{name}.parquet", **options)


def joined() -> pd.DataFrame:
    """The four S&P buckets end to end."""
    return pd.concat([real(f"sp500/{bucket}") for bucket in BUCKETS])


def simulated(n_periods: int, n_assets: int, ragged: bool = False) -> pd.DataFrame:
    """A market and nine smaller fat-tailed factors; if ragged, a third of the assets list late."""
    rng = np.random.default_rng(0)
    loadings = rng.standard_normal((n_assets, 10)) * np.geomspace(0.4, 0.15, 10)
    loadings[:, 0] += 1
    values = rng.standard_t(6, (n_assets, n_periods))
    values += loadings @ (rng.standard_t(5, (10, n_periods)) + 0.03)
    values *= rng.uniform(0.005, 0.012, (n_assets, 1))
    if ragged:
        listed = rng.integers(0, n_periods * 4 // 5, n_assets) * (rng.random(n_assets) < 1 / 3)
        values[np.arange(n_periods) < listed[:, None]] = np.nan
    dates = pd.bdate_range(end="2025-12-31", periods=n_periods, name="date")
    return pd.DataFrame(values.T, dates, [f"A{i}" for i in range(n_assets)], copy=False)

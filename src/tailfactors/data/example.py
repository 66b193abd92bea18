"""Real prices to try the library on."""

import pandas as pd

from tailfactors.errors import MissingExtraError


def example_returns(start: str = "2008") -> tuple[pd.DataFrame, pd.DataFrame]:
    """Daily returns of 20 US stocks, and of the S&P 500, to 2022. skfolio bundles the prices.

    Args:
        start: the first date or year, from 1990.

    Returns:
        The stocks' returns, and the index's.

    Examples:
        >>> stocks, index = tail.example_returns("2020")
        >>> stocks.shape[1], index.shape[1]
        (20, 1)
    """
    try:
        from skfolio.datasets import load_sp500_dataset, load_sp500_index
    except ImportError:
        raise MissingExtraError("The example data", "demo") from None
    stocks, index = load_sp500_dataset(), load_sp500_index()
    return stocks.pct_change().iloc[1:].loc[start:], index.pct_change().iloc[1:].loc[start:]

"""The Gerber statistic of a user's table, labelled by asset."""

import pandas as pd

from tailfactors.data.frames import Table
from tailfactors.data.intake import as_panel
from tailfactors.errors import DataError, listing, notify
from tailfactors.stats.gerber import Variant, gerber_statistic

# The mark by which an optimiser knows not to take a limit on volatility from the table as it is.
IS_GERBER = "is_gerber"


def gerber_correlation(
    returns: Table, center: bool = True, *, threshold: float = 0.5, variant: Variant = "either"
) -> pd.DataFrame:
    """How often each pair makes large moves together, less how often apart: from −1 to 1.

    It is smaller than Pearson's correlation: normal returns correlated at 0.5 score 0.30.
    In a gap, an asset counts as moving as often as the other assets' moves that period imply.

    Args:
        returns: periods × assets, NaN where an asset is not trading.
        center: measure moves from each asset's mean. False is the published form, in which any
            two assets that earn steadily, such as cash, score 1.
        threshold: the smallest move that counts, in standard deviations.
        variant: divide by the periods in which "either" moves, by the "geometric" mean of each
            one's moves, or by the periods in which "both" move. Only "both" can give a matrix
            that is not positive semidefinite.

    Returns:
        Assets × assets, with a unit diagonal.

    Examples:
        >>> tail.gerber_correlation(returns).shape
        (40, 40)
    """
    return _labelled(returns, threshold, variant, center, as_covariance=False)


def gerber_covariance(
    returns: Table, center: bool = True, *, threshold: float = 0.5, variant: Variant = "either"
) -> pd.DataFrame:
    """`gerber_correlation` times each pair's volatilities, per period and with divisor T.

    It ranks portfolios well, but understates the volatility of a broad one. As `covariance=` in
    `optimize`, it is calibrated before it sets a limit on volatility or tracking error.

    Args:
        returns: periods × assets, NaN where an asset is not trading.
        center: as for `gerber_correlation`.
        threshold: likewise.
        variant: likewise.

    Returns:
        Assets × assets.

    Examples:
        >>> covariance = tail.gerber_covariance(returns)
        >>> bool(np.allclose(np.diag(covariance), returns.var(ddof=0)))
        True
    """
    table = _labelled(returns, threshold, variant, center, as_covariance=True)
    table.attrs[IS_GERBER] = True
    return table


def _labelled(
    returns: Table, threshold: float, variant: Variant, center: bool, *, as_covariance: bool
) -> pd.DataFrame:
    panel = as_panel(returns).on_one_calendar()
    frame = panel.returns
    if len(frame) < 2:
        raise DataError("the Gerber statistic needs at least 2 periods of returns: widen the dates")
    matrix, volatilities, has_gaps = gerber_statistic(
        panel.stated, threshold, variant, center, as_covariance=as_covariance
    )
    assets, varies = frame.columns, volatilities > 0
    if (has_gaps & varies).any():
        notify(
            "In their gaps, these count as making the moves that the other assets imply: "
            f"{listing(assets[has_gaps & varies])}."
        )
    if not varies.all():
        notify(
            "Constant or empty, so given no variance and no co-movement: "
            f"{listing(assets[~varies])}."
        )
    return pd.DataFrame(matrix, assets, assets, copy=False)

"""Risk forecasts beside what then happened, and the verdict on them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats
from tailfactors.backtest.forecasts import coverage
from tailfactors.data.calendar import periods_per_year
from tailfactors.data.display import Displayed
from tailfactors.data.frames import Table, as_frame
from tailfactors.errors import DataError, counted
from tailfactors.stats.tails import require_level

_FAILS_BELOW = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class RiskBacktest(Displayed):
    """Periods × books, and NaN where a book could not be held.

    Horizons do not overlap, and each is dated by its first period.
    """

    returns: pd.DataFrame
    var: pd.DataFrame
    es: pd.DataFrame
    level: float
    horizon: int = 1
    notices: tuple[str, ...] = ()
    """What was not judged, corrected returns, and the figures both ways for jumps in doubt."""
    volatility: pd.DataFrame | None = None
    """As forecast, over the horizon. None for forecasts that came without one."""
    periods_per_year: float = 252

    @property
    def breaches(self) -> pd.DataFrame:
        return -self.returns > self.var

    def summary(self) -> pd.DataFrame:
        """One row a book, over its own periods. The tests give p-values, and fail below 0.05.

        `volatility_ratio` is realised over forecast. The `verdict` is "held up" only if every test
        passes and the light is not red. The light is missing where Basel does not define it.
        """
        return self._summary.copy()

    def applicable(self) -> pd.DataFrame:
        """The summary without the columns that apply to no book."""
        return self._summary.dropna(axis=1, how="all")

    @cached_property
    def _summary(self) -> pd.DataFrame:
        volatility = self.var * np.nan if self.volatility is None else self.volatility
        tables = [table.to_numpy() for table in (-self.returns, self.var, self.es, volatility)]
        is_judged = ~np.isnan(tables[0])
        spans, slots = np.unique(np.packbits(is_judged, axis=0), axis=1, return_inverse=True)
        parts = []
        for slot in range(spans.shape[1]):
            books = np.flatnonzero(slots == slot)
            if (rows := is_judged[:, books[0]]).any():
                figures = self._tests(*(table[np.ix_(rows, books)] for table in tables))
                parts.append(figures.set_axis(books))
        table = pd.concat(parts).reindex(range(len(slots)))
        table["breaches"] = table["breaches"].fillna(0).astype(int)
        table["forecasts"] = is_judged.sum(axis=0)
        return table.set_axis(self.returns.columns.rename("book"))

    def headline(self) -> str:
        return f"RiskBacktest: {counted(len(self.var), 'forecast')} at {100 * self.level:g}%"

    def _shown(self) -> pd.DataFrame:
        return self.applicable()

    def _tests(self, losses: Floats, var: Floats, es: Floats, volatility: Floats) -> pd.DataFrame:
        breaches, level = losses > var, self.level
        es_ratio, es_p_value = coverage.shortfall_test(losses, var, es, level)
        light = coverage.traffic_light(breaches, level, self.horizon, self.periods_per_year)
        scores = losses / np.where(volatility == 0, np.inf, volatility)
        table = pd.DataFrame(
            {
                "breaches": breaches.sum(axis=0),
                "breach_rate": breaches.mean(axis=0),
                "kupiec": coverage.kupiec(breaches, level),
                "christoffersen": coverage.christoffersen(breaches),
                "es_ratio": es_ratio,
                "es_test": es_p_value,
                "traffic_light": light,
                "pinball_loss": coverage.pinball_loss(losses, var, level),
                "volatility_ratio": np.sqrt(np.square(scores).mean(axis=0)),
            }
        )
        return table.assign(verdict=_verdicts(table, level))


def _verdicts(table: pd.DataFrame, level: float) -> list[str]:
    """Each follows "the forecasts"."""
    is_miscounted, is_often = table["kupiec"] < _FAILS_BELOW, table["breach_rate"] > 1 - level
    faults = pd.DataFrame(
        {
            "were breached too often": is_miscounted & is_often,
            "were breached too rarely": is_miscounted & ~is_often,
            "were breached in clusters": table["christoffersen"] < _FAILS_BELOW,
            "understated ES": table["es_test"] < _FAILS_BELOW,
            "ended in the red zone": table["traffic_light"] == "red",
        }
    )
    return [" and ".join(faults.columns[row]) or "held up" for row in faults.to_numpy(bool)]


def judge_forecasts(returns: Table, var: Table, es: Table, level: float = 0.99) -> RiskBacktest:
    """Put forecasts from anywhere through the tests of `backtest_risk`.

    Args:
        returns: periods × books. A book is not judged where its return is NaN.
        var, es: the forecast for the return in the same row, as positive losses.
        level: theirs.

    Returns:
        A `RiskBacktest`.

    Examples:
        >>> earned = returns[["S000"]]
        >>> far_too_low = 0 * earned + 0.001
        >>> record = tail.judge_forecasts(earned, far_too_low, 2 * far_too_low)
        >>> bool(record.summary()["kupiec"].iloc[0] < 0.05)
        True
    """
    require_level(level)
    earned, *forecasts = (
        as_frame(table, "the forecasts").astype(float) for table in (returns, var, es)
    )
    for position, table in enumerate(forecasts):
        if earned.shape[1] == table.shape[1] == 1:
            table = table.set_axis(earned.columns, axis=1)
        forecasts[position] = table.reindex_like(earned).where(earned.notna())
    is_judged = earned.notna().to_numpy()
    numbers = (table.to_numpy()[is_judged] for table in (earned, *forecasts))
    if not is_judged.any() or not all(np.isfinite(each).all() for each in numbers):
        raise DataError("returns, var and es must each have a number for every date and book")
    if (forecasts[0].to_numpy()[is_judged] < 0).mean() > 0.5:
        raise DataError("var and es are losses, so they should be positive: change their sign")
    year = periods_per_year(earned.index.sort_values())
    return RiskBacktest(earned, forecasts[0], forecasts[1], level, periods_per_year=year)

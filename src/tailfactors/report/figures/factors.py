"""Charts of the factors."""

import numpy as np
import pandas as pd

from tailfactors.report.charts.kinds import Axis, Bars, Columns, Dots, HeatMap, Line, Plot
from tailfactors.stats.moments import basket_kurtosis, excess_kurtosis, standardise
from tailfactors.stats.normals import normal_quantiles

_PRINCIPAL, _INDEPENDENT = "Principal components", "Independent components"
_COUNT = Axis(",.0f", "Number of factors")
_TAIL_POINTS, _PATH_POINTS = 30, 260


def _ranked(values: object) -> pd.Series:
    series = pd.Series(np.asarray(values))
    return series.set_axis(series.index + 1)


def variance_explained(principal: pd.Series, independent: pd.Series) -> list[Plot]:
    """Each set from its largest to its smallest."""
    both = {_PRINCIPAL: principal, _INDEPENDENT: independent}
    shares = {name: _ranked(each.sort_values(ascending=False)) for name, each in both.items()}
    columns = [Columns(each, name) for name, each in shares.items()]
    totals = [Line(each.cumsum(), name, dots=True) for name, each in shares.items()]
    return [
        Plot("Each factor's share of variance", columns, Axis(".1%"), Axis(",.0f", "Rank")),
        Plot("Running total", totals, Axis(".1%", low=0), _COUNT),
    ]


def factor_profile(
    returns: pd.Series, holdings: pd.Series, periods_per_year: float
) -> list[Plot | Bars]:
    scaled = returns * 0.10 / (returns.std() * np.sqrt(periods_per_year))
    # A small chart has no room for every day.
    path = scaled.cumsum().iloc[:: -max(len(scaled) // _PATH_POINTS, 1)].iloc[::-1]
    line = Line(path, "Summed return", colour="blue")
    sides = ["blue" if weight > 0 else "orange" for weight in holdings]
    return [
        Bars(
            "Main holdings, as a share of gross", holdings.to_frame("Share of gross"), colours=sides
        ),
        Plot("Summed return at 10% volatility", [line], Axis(".0%"), short=True),
        _tail_plot(returns),
    ]


def _tail_plot(returns: pd.Series) -> Plot:
    scores, count = np.sort(standardise(returns.to_numpy())), len(returns)
    normal = normal_quantiles(count)
    # Every point in the far tails, and fewer where they would overlap.
    lower = np.geomspace(1, count / 2, _TAIL_POINTS).astype(int) - 1
    shown, ends = np.union1d(lower, count - 1 - lower), normal[[0, -1]]
    layers = [
        Dots(pd.Series(scores[shown], normal[shown]), "Seen", colour="blue"),
        Line(pd.Series(ends, ends), "If normal", colour="grey", thin=True),
    ]
    title = "Moves, in standard deviations"
    return Plot(title, layers, Axis(".1f"), Axis(".1f", "If normal"), short=True)


def correlations(table: pd.DataFrame) -> HeatMap:
    return HeatMap("Correlations between the two sets", table, limit=1)


def kurtosis_decay(principal: pd.DataFrame, independent: pd.DataFrame) -> Plot:
    lines = [
        Line(_ranked(basket_kurtosis(factors.to_numpy())), name, dots=True)
        for name, factors in ((_INDEPENDENT, independent), (_PRINCIPAL, principal))
    ]
    alone = _ranked(excess_kurtosis(independent.to_numpy()))
    ideal = alone.cumsum() / np.square(alone.index)
    lines.append(Line(ideal, "If fully independent", colour="grey", dashed=True))
    return Plot("Excess kurtosis of an equal-risk basket", lines, Axis(".2f"), _COUNT)

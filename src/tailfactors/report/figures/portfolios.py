"""Charts of portfolios."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tailfactors.report.charts.kinds import Area, Axis, Bars, Columns, Line, Plot, Rule, Span
from tailfactors.stats.moments import drawdown, growth

# Growth by more than this is drawn on a log scale, where equal returns look equal.
_WIDE = 4


def growth_and_drawdown(
    returns: pd.DataFrame, title: str, spans: Sequence[Span] = ()
) -> list[Plot]:
    """One line a column of simple returns; the first stands out.

    The drawdowns are those of the first two, since more would hide each other; `spans` shade them.
    """
    values: list[Line] = []
    falls: list[Line] = []
    for order, (name, column) in enumerate(returns.items()):
        earned = column.dropna()
        for lines, path in ((values, growth(earned.to_numpy())), (falls, -drawdown(earned.values))):
            lines.append(Line(pd.Series(path, earned.index), str(name), thin=order > 0))
    every = np.concatenate([line.values for line in values])
    is_log = bool(every.min() > 0 and every.max() > _WIDE * every.min())
    return [
        Plot(title + ", on a log scale" * is_log, values, Axis(".2f", log=is_log)),
        Plot(
            "Drawdown: the fall from the last peak", [*falls[:2], *spans], Axis(".1%"), short=True
        ),
    ]


def largest_weights(weights: pd.DataFrame, title: str, most: int = 12) -> Bars:
    """The rows that are largest in any column, in the order of the first."""
    sizes = weights.abs().max(axis=1)
    shown = weights.loc[sizes[sizes > 0].nlargest(most).index]
    return Bars(title, shown.sort_values(shown.columns[0], ascending=False))


def yearly_returns(table: pd.DataFrame) -> Plot:
    columns = [Columns(column, str(name)) for name, column in table.items()]
    return Plot("Return in each year", columns, Axis(".1%"))


def weights_through_time(weights: pd.DataFrame, title: str, most: int = 8) -> Plot:
    """The columns that are largest on average, and the others' longs and shorts."""
    values = weights.to_numpy()
    sizes = np.abs(values).mean(axis=0)
    named = np.argsort(-sizes, kind="stable")[: min(most, np.count_nonzero(sizes))]
    areas = [Area(weights.iloc[:, column], str(weights.columns[column])) for column in named]
    rest = np.delete(values, named, axis=1)
    for name, side in (("Other longs", rest.clip(min=0)), ("Other shorts", rest.clip(max=0))):
        if side.any():
            areas.append(Area(pd.Series(side.sum(axis=1), weights.index), name, colour="faint"))
    return Plot(title, areas, Axis(".1%"))


def exposure_through_time(exposure: pd.DataFrame) -> Plot:
    lines = [
        Line(exposure["gross"], "Gross: longs plus shorts", colour="ink", thin=True),
        Line(exposure["net"], "Net: longs less shorts", colour="sky", thin=True),
    ]
    return Plot("Exposure, as a share of capital", lines, Axis(".0%", low=0), short=True)


def relative_growth(returns: pd.Series, benchmark: pd.Series) -> Plot:
    ratio = (1 + returns).cumprod() / (1 + benchmark).cumprod()
    lines = [Line(ratio.dropna() - 1, str(returns.name), filled=True)]
    return Plot("Value against the benchmark's: rising is a gain on it", lines, Axis("+.1%"))


def sharpe_leads(leads: pd.DataFrame, name: str) -> Bars:
    return Bars(
        f"{name}: its lead in Sharpe ratio over each of the others",
        leads[["difference"]].set_axis(["Lead"], axis=1),
        "+.2f",
        intervals=[("95% interval", leads["low"], leads["high"])],
        dots=True,
        rules=[Rule(0)],
        colours=[*leads.index],
    )

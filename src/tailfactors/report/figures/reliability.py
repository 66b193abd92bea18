"""Charts of how far the factors can be trusted."""

import pandas as pd

from tailfactors.factors.diagnostics.drift import FactorHistory
from tailfactors.report.charts.kinds import Axis, Dots, Layer, Line, Plot, Rule


def against_noise(table: pd.DataFrame) -> Plot:
    sizes = (table["eigenvalue"] / table["noise_edge"]).clip(lower=0.1)
    layers: list[Layer] = [
        Dots(sizes[table["kept"] == kept], name, colour=colour)
        for kept, colour, name in ((True, "blue", "Kept"), (False, "faint", "Not kept"))
        if (table["kept"] == kept).any()
    ]
    bar = table["threshold"].iloc[0] / table["noise_edge"].iloc[0]
    layers += [Rule(1, "The most from noise", colour="red"), Rule(bar, "The bar for keeping one")]
    title = "Each direction's variance, as a multiple of the most that noise produces"
    return Plot(title, layers, Axis(".2f", log=True), Axis(",.0f", "Rank"))


def through_time(history: FactorHistory, names: pd.Series) -> list[Plot]:
    """For the factors that `names` has."""
    return [
        Plot(title, [Line(table[code], name, dots=True) for code, name in names.items()], axis)
        for title, table, axis in (
            ("Variance explained", history.variance_explained, Axis(".1%", low=0)),
            ("Excess kurtosis", history.excess_kurtosis, Axis(".1f")),
        )
    ]

"""The charts of the two papers' studies."""

from collections.abc import Mapping, Sequence

import pandas as pd

from tailfactors.report.charts.kinds import Axis, Bars, Line, Plot, Rule, histogram
from tailfactors.studies.diversification import INDEPENDENT_EXPONENTS

_KINDS = {"PC": "Principal components", "IC": "Independent components"}
_RATES = {
    "variance": "Variance",
    "fourth_cumulant": "Fourth cumulant",
    "cumulant_over_variance": "Cumulant / variance",
    "excess_kurtosis": "Excess kurtosis",
}
# Each one's title, its format, and its value for a normal distribution.
_HISTOGRAMS = {
    "PC1": ("Share of variance", ".1%", None),
    "standard_deviation": ("Standard deviation", ".1%", None),
    "skewness": ("Skewness", ".2f", 0),
    "kurtosis": ("Kurtosis", ".2f", 3),
}


def beside_paper(title: str, figures: pd.DataFrame, specification: str) -> Bars:
    both = figures[["ours", "paper"]].set_axis(["Here", "The paper"], axis=1)
    return Bars(title, both, specification, colours=["teal", "faint"])


def factor_paths(factor_returns: pd.DataFrame) -> list[Plot]:
    """The columns are the PCs and then the ICs."""
    return [
        Plot(
            f"{title}: summed return",
            [
                Line(factor_returns[name].cumsum(), f"No. {rank}", thin=rank > 1)
                for rank, name in enumerate(factor_returns.filter(like=prefix), 1)
            ],
            Axis(".2f"),
        )
        for prefix, title in _KINDS.items()
    ]


def diversification(table: pd.DataFrame) -> list[Plot]:
    """Each moment against n on logarithmic axes, where a power of n is a straight line."""
    plots = []
    for rate, title in _RATES.items():
        lines = [Line(table.loc[kind, rate], name, dots=True) for kind, name in _KINDS.items()]
        sizes, first = lines[-1].values.index, lines[-1].values.iloc[0]
        ideal = pd.Series(first * sizes.to_numpy(float) ** INDEPENDENT_EXPONENTS[rate], sizes)
        lines.append(Line(ideal, "If independent and alike", colour="grey", dashed=True))
        x = Axis(label="Factors", log=True)
        plots.append(Plot(title, lines, Axis(".3g", log=True), x, short=True))
    return plots


def quartiles(
    title: str, samples: Mapping[str, pd.Series], specification: str, rules: Sequence[Rule] = ()
) -> Bars:
    least, lower, median, upper, most = (
        pd.Series({name: sample.quantile(share) for name, sample in samples.items()})
        for share in (0, 0.25, 0.5, 0.75, 1)
    )
    intervals = [("All baskets", least, most), ("The middle half", lower, upper)]
    return Bars(
        title, median.to_frame("Median"), specification, intervals=intervals, dots=True, rules=rules
    )


def first_component(baskets: pd.DataFrame) -> list[Plot]:
    return [
        histogram(
            title,
            baskets[column],
            Axis(specification),
            [Rule(normal, colour="orange", upright=True)] * (normal is not None),
        )
        for column, (title, specification, normal) in _HISTOGRAMS.items()
    ]

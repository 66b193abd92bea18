"""The claims and tables of "A Non-Normal Principal Components Model for Security Returns".

Our copy of the paper has lost its zeros, so "6.7" may be 6.07 or 6.70. Such figures are left out,
but for five whose reading the docs mark.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tailfactors.studies.papers.verdicts import (
    Claim,
    Replication,
    claims_table,
    compared,
    judged,
    likeness,
    span,
)

if TYPE_CHECKING:
    from tailfactors.studies.non_normal_pca import NonNormalPcaStudy

_PERIODS = [f"{year}-{year + 1}" for year in range(1998, 2018, 2)]
# Its Table 1, in percent, from PC1 to PC10.
_POOLED = {
    "min": [5.56, None, 2.51, 2.21, 2.11, 1.95, 1.61, 1.53, 1.35, 1.32],
    "Q1": [None, None, 4.73, None, 3.53, 3.17, 2.86, 2.62, 2.41, 2.23],
    "median": [12.82, 7.44, 5.53, 4.58, 3.97, 3.52, 3.18, 2.92, 2.69, None],
    "Q3": [15.75, None, 6.55, 5.24, 4.44, 3.89, 3.49, 3.18, 2.91, None],
    "max": [37.61, 19.54, 12.74, None, 7.91, 6.24, 5.66, 4.56, 4.25, 3.87],
}
# Its Table 2, in percent, and the M2 of its Table 3, times 100.
_BY_PERIOD = {
    "PC1": [8.76, 12.15, 12.22, 11.21, 13.91, 26.91, 24.07, 12.35, 13.17, 11.96],
    "PC2": [None, 6.54, 8.28, 8.49, 8.49, None, None, 9.13, 6.77, 6.75],
    "PC3": [5.65, None, 5.91, 6.36, 5.97, 4.18, 5.43, 6.78, 5.42, 5.38],
    "PC4": [None, 4.18, 4.82, None, 4.63, None, None, 5.36, 4.71, 4.65],
    "PC5": [4.17, 3.75, 4.11, 4.28, 3.84, 3.17, 3.36, 4.42, 4.17, 4.12],
}
_M2 = [1.32, 2.34, 1.60, 0.91, 1.03, 6.24, 2.52, 0.99, 1.05, 1.09]
FIRST_SHARE = "Median share, PC1"
_CRISIS = "2008-2009"
# Fewer than this is an index of large stocks, and not the whole market that the paper drew from.
_FEWEST_STOCKS = 1000


def replication(study: "NonNormalPcaStudy") -> Replication:
    periods = study.periods
    is_alike = periods.index.isin(_PERIODS) & (periods["assets"] >= _FEWEST_STOCKS)
    design = {
        f"its baskets hold {study.basket_size} assets": study.basket_size != 100,
        "its returns are not truncated at 30%": study.truncation != 0.30,
    }
    alike, differences = likeness(periods["assets"], is_alike, design)
    components = [f"PC{rank}" for rank in range(1, 11)]
    shares = study.by_period.reindex(columns=components)
    figures = {
        f"Median share, {name}": compared(_fractions(values, _PERIODS), shares[name], alike)
        for name, values in _BY_PERIOD.items()
    }
    figures["PC1's variance, M2"] = compared(_fractions(_M2, _PERIODS), study.moments["M2"], alike)
    pooled = components * (alike == [*periods.index] == _PERIODS)
    for name, values in _POOLED.items():
        printed = _fractions(values, components)
        figures[f"Pooled share, {name}"] = compared(printed, study.pooled[name], pooled)
    return Replication(
        "Gerber, Javid, Markowitz, Sargen and Starer, “A Non-Normal Principal Components Model "
        "for Security Returns”, 2019",
        "Baskets of 100 from about 5,000 US stocks, in ten periods of two years from 1998 to 2017, "
        "with returns truncated at 30%",
        differences,
        claims_table([*_share_claims(study), *_shape_claims(study)]),
        pd.concat(figures, names=["figure", "case"]),
    )


def _fractions(percentages: object, labels: list[str]) -> pd.Series:
    return pd.Series(percentages, labels, float) / 100


def _share_claims(study: "NonNormalPcaStudy") -> Iterator[Claim]:
    first, second, fourth = study.pooled["median"].reindex(["PC1", "PC2", "PC4"])
    yield judged(
        "One component is enough: only PC1 explains over 10% of the variance",
        "PC1's median is 12.8%, and PC2's 7.4%",
        pd.Series([np.minimum(first - 0.10, 0.10 - second)]),
        f"PC1's median is {first:.1%}, and PC2's {second:.1%}",
    )
    yield judged(
        "Beyond the third, each explains under 5%",
        "PC4's median is 4.6%",
        pd.Series([0.05 - fourth]),
        f"PC4's median is {fourth:.1%}",
    )
    shares = study.by_period["PC1"]
    yield judged(
        "PC1 explains most in the crisis of 2008-09",
        "26.9%, against 8.8% to 24% at other times",
        pd.Series([shares.get(_CRISIS, np.nan) - shares.drop(_CRISIS, errors="ignore").max()]),
        f"It explains most in {shares.idxmax()}: {shares.max():.1%}",
    )
    often = study.market["is_market"]
    yield judged(
        "PC1 is the market, in most baskets",
        "Believed, but not measured",
        often - 0.5,
        f"It is in {span(often, '.0%')} of a period's baskets, and {often.mean():.0%} of all",
        "period",
    )


def _shape_claims(study: "NonNormalPcaStudy") -> Iterator[Claim]:
    """Normal returns' skewness has a standard error of √(6/T), and their kurtosis twice that."""
    lengths, baskets, residuals = study.periods["rows"], study.baskets, study.residuals
    skewed, fat = 2 * np.sqrt(6 / lengths), 3 + 2 * np.sqrt(24 / lengths)
    above = (baskets["kurtosis"] > 3).groupby("period", sort=False).mean()
    yield judged(
        "PC1 is fat-tailed",
        "Its kurtosis is above 3 in nearly all baskets",
        study.moments["kurtosis"] - fat,
        f"The median kurtosis is {span(study.moments['kurtosis'], '.1f')}, where chance reaches "
        f"{span(fat, '.1f')}. It is above 3 in {above.mean():.0%} of baskets",
        "period",
    )
    sizes = baskets["skewness"].abs().groupby("period", sort=False).median()
    for name, paper, skewness in (
        ("PC1 is", "About 0.25, of either sign", sizes),
        ("The residuals are", "Asserted, with no figure", residuals["absolute_skewness"]),
    ):
        yield judged(
            f"{name} skewed",
            paper,
            skewness - skewed,
            f"The median size is {span(skewness)}, where chance reaches {span(skewed)}",
            "period",
        )
    yield judged(
        "The residuals are fat-tailed",
        "Asserted, with no figure",
        residuals["kurtosis"] - fat,
        f"The median kurtosis is {span(residuals['kurtosis'], '.1f')}",
        "period",
    )
    actual, chance = residuals["absolute_correlation"], residuals["by_chance"]
    yield judged(
        "The residuals are correlated with each other",
        "Asserted, with no figure",
        actual - 1.1 * chance,
        f"The average size is {span(actual, '.3f')}, against {span(chance, '.3f')} by chance; a "
        "tenth more passes",
        "period",
    )

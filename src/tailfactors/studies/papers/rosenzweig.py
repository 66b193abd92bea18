"""The claims and figures of "Fat Tailed Factors", from its abstract and its section 5."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tailfactors.errors import counted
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
    from tailfactors.studies.fat_tailed import FatTailedStudy

KELLY, FAT_TAILED = "Kelly", "Fat-tailed"
PAPER_FACTORS = 10
_BUCKETS = ["2007-2009", "2010-2012", "2013-2015", "2016-2018"]
_PRINTED = {
    ("Fat-tailed ratio", KELLY): [None, 0.766, 0.49, None],
    ("Fat-tailed ratio", FAT_TAILED): [None, 1.226, 0.54, None],
    ("Worst drawdown", KELLY): [0.065, 0.077, 0.092, 0.128],
    ("Worst drawdown", FAT_TAILED): [0.067, 0.073, 0.084, 0.128],
}
_COLUMNS = {"Fat-tailed ratio": "fat_tailed_ratio", "Worst drawdown": "max_drawdown"}
# The S&P 500, less the members that a public copy may lack.
_FEWEST_MEMBERS, _MOST_MEMBERS = 400, 520
# A fitted power of n this near to the claimed one, or steeper, bears the claim out.
_NEAR = 0.25


def replication(study: "FatTailedStudy") -> Replication:
    buckets = study.buckets
    is_alike = buckets.index.isin(_BUCKETS) & buckets["assets"].between(
        _FEWEST_MEMBERS, _MOST_MEMBERS
    )
    n_factors = study.correlations.shape[1]
    design = {
        f"it has {counted(n_factors, 'factor')}": n_factors != PAPER_FACTORS,
        f"its portfolios have {study.volatility:.1%} volatility": study.volatility != 0.10,
        "its returns are scaled by their volatility": study.settings["scaling"] != "none",
    }
    alike, differences = likeness(buckets["assets"], is_alike, design)
    figures = {
        f"{figure}, {portfolio}": compared(
            pd.Series(values, _BUCKETS, float),
            study.comparison[_COLUMNS[figure]].xs(portfolio, level="portfolio"),
            alike,
        )
        for (figure, portfolio), values in _PRINTED.items()
    }
    # A tenth of a correlation is too wide a margin to call close.
    printed = pd.Series({"2013-2015": 0.97247})
    figures["Correlation of the two"] = compared(printed, buckets["correlation"], alike, 0.02)
    return Replication(
        "Jan Rosenzweig, “Fat Tailed Factors”, arXiv:2011.13637",
        "The members of the S&P 500 in four buckets of three years, from 2007 to 2018, with ten "
        "factors and 10% volatility",
        differences,
        claims_table([*_portfolio_claims(study), *_factor_claims(study)]),
        pd.concat(figures, names=["figure", "bucket"]),
    )


def _portfolio_claims(study: "FatTailedStudy") -> Iterator[Claim]:
    ours, kelly = (study.comparison.xs(name, level="portfolio") for name in (FAT_TAILED, KELLY))
    more, buckets = ours - kelly, study.buckets

    def both(column: str, specification: str = ".2f") -> str:
        first, second = (span(each[column], specification) for each in (ours, kelly))
        return f"Fat-tailed {first}; Kelly {second}"

    yield judged(
        "The fat-tailed portfolio has lower kurtosis than Kelly",
        "In all 4 buckets",
        -more["excess_kurtosis"],
        both("excess_kurtosis"),
        "bucket",
    )
    yield judged(
        "Its fat-tailed ratio is higher than Kelly's",
        "In all 4, by 10% to 60%",
        more["fat_tailed_ratio"],
        both("fat_tailed_ratio"),
        "bucket",
    )
    yield judged(
        "Kelly has the higher Sharpe ratio",
        "In all 4",
        -more["sharpe_ratio"],
        both("sharpe_ratio"),
        "bucket",
    )
    gaps = (more["sharpe_ratio"] / kelly["sharpe_ratio"]).abs()
    yield judged(
        "The two Sharpe ratios are within 10%",
        "In all 4",
        0.10 - gaps,
        f"They differ by {span(gaps, '.0%')}",
        "bucket",
    )
    yield judged(
        "The two portfolios correlate above 0.9",
        "In all 4, at up to 0.97",
        buckets["correlation"] - 0.9,
        f"At {span(buckets['correlation'])}",
        "bucket",
    )
    largest = buckets[["fat_tailed_largest_factor", "kelly_largest_factor"]]
    yield judged(
        "The fat-tailed portfolio is less concentrated in one factor",
        "No figure is given",
        largest.iloc[:, 1] - largest.iloc[:, 0],
        "The largest has {} of its variance, and {} of Kelly's".format(
            *(span(column, ".0%") for _, column in largest.items())
        ),
        "bucket",
    )
    smaller, larger = (more["max_drawdown"] < 0).sum(), (more["max_drawdown"] > 0).sum()
    yield judged(
        "The fat-tailed portfolio more often has the smaller drawdown",
        "Smaller in 2, larger in 1, and level in 1; the paper calls this inconclusive",
        pd.Series([smaller - larger]),
        f"Smaller in {smaller}, and larger in {larger}. {both('max_drawdown', '.1%')}",
    )


def _factor_claims(study: "FatTailedStudy") -> Iterator[Claim]:
    ics, pcs = (study.exponents.xs(kind, level="factors") for kind in ("IC", "PC"))
    ordered, shuffled = "excess_kurtosis", "excess_kurtosis_any_order"
    nearest = study.correlations.abs().groupby("bucket", sort=False).max().median(axis=1)
    yield judged(
        "The ICs are not just the PCs renamed",
        "Shown in its Figure 2",
        0.9 - nearest,
        f"The typical IC correlates at {span(nearest)} with its nearest PC; 0.9 would be a match",
        "bucket",
    )
    yield judged(
        "A basket of n ICs sheds variance as one of PCs does, as 1/n",
        "Exactly, since both are uncorrelated",
        _NEAR - np.maximum((ics["variance"] + 1).abs(), (pcs["variance"] + 1).abs()),
        f"The power of n is {span(ics['variance'])} for ICs and {span(pcs['variance'])} for PCs",
        "bucket",
    )
    yield judged(
        "ICs shed kurtosis faster than PCs",
        "Shown in its Figure 3",
        pcs[shuffled] - ics[shuffled],
        f"In shuffled order the power is {span(ics[shuffled])} for ICs and {span(pcs[shuffled])} "
        "for PCs",
        "bucket",
    )
    for name, powers, rate, claimed in (("ICs", ics, "1/n²", -2), ("PCs", pcs, "1/n", -1)):
        yield judged(
            f"The excess kurtosis of {name} falls as {rate}",
            f"A power of {claimed}, by its theorem",
            claimed + _NEAR - powers[ordered],
            f"In the paper's order the power is {span(powers[ordered])}; {claimed + _NEAR:g} would "
            "pass" + ". Independent factors give -1" * (name == "ICs"),
            "bucket",
        )

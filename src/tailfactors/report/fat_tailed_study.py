"""The report of the fat-tailed study."""

from collections.abc import Sequence

import pandas as pd

from tailfactors.errors import counted
from tailfactors.report.charts.kinds import Bars, HeatMap
from tailfactors.report.figures import studies as figures
from tailfactors.report.figures.portfolios import growth_and_drawdown
from tailfactors.report.page import (
    IN_SAMPLE,
    Block,
    Chart,
    DataTable,
    Finding,
    Fold,
    Notes,
    Report,
    Section,
)
from tailfactors.report.replication import study_report
from tailfactors.studies.diversification import INDEPENDENT_EXPONENTS
from tailfactors.studies.fat_tailed import FatTailedStudy
from tailfactors.studies.papers.rosenzweig import FAT_TAILED, KELLY
from tailfactors.studies.papers.verdicts import span

# One day in hundreds that gives this much of a fourth moment is an event, not a factor.
_ONE_EVENT = 0.5


def fat_tailed_report(study: FatTailedStudy, notices: Sequence[str] = ()) -> Report:
    """The page of the study: a verdict on each of the paper's claims, then its four figures.

    Args:
        study: from `fat_tailed_study`.
        notices: your own remarks on the data, which join the study's.

    Returns:
        A `Report`, whose table "claims" has the verdicts.

    Examples:
        >>> report = tail.fat_tailed_report(tail.fat_tailed_study(returns, n_factors=3, workers=1))
        >>> report.findings[0].claim
        "This is not the paper's data or design."
    """
    replication, buckets = study.replication(), study.buckets
    facts = {
        "This run": f"{', '.join(buckets.index)}, with {span(buckets['assets'], ',.0f')} assets",
        "Factors": f"{study.correlations.shape[1]} principal components (PCs) and as many "
        f"independent ones (ICs), of {study.kind} returns",
        "Settings": ", ".join(f"{name} {value}" for name, value in study.settings.items()),
        "Portfolios": f"At {study.volatility:.1%} volatility a year, chosen with hindsight, with "
        "no costs and no interest on cash",
    }
    drawdowns = [
        figures.beside_paper(name, replication.figures.loc[name], ".1%")
        for name in (f"Worst drawdown, {FAT_TAILED}", f"Worst drawdown, {KELLY}")
    ]
    sections = [_portfolios(study), _rates(study), _factors(study), _data(study, notices)]
    beside = [Chart("beside_paper", drawdowns)]
    return study_report("Fat-tailed factors", replication, sections, facts, beside)


def _portfolios(study: FatTailedStudy) -> Section:
    measures = {"excess_kurtosis": "Excess kurtosis", "sharpe_ratio": "Sharpe ratio"}
    table = study.comparison.unstack(sort=False)
    bars = [
        Bars(title, table[name][[FAT_TAILED, KELLY]], ".2f") for name, title in measures.items()
    ]
    blocks: list[Block] = [
        "Kelly holds each PC in proportion to its mean over its variance. The fat-tailed portfolio "
        "holds each IC in proportion to the cube root of its mean over its kurtosis. Both were "
        "chosen with hindsight: compare them with each other, and do not expect these returns.",
        Chart("comparison", bars),
        DataTable(
            "comparison",
            study.comparison,
            "On the simple returns that each would have earned. The fat-tailed ratio is the cube "
            "root of the annual mean over the excess kurtosis; higher is better.",
        ),
    ]
    if study.kind == "log":
        caption = (
            "A weighted sum of log returns is not a profit: it credits a short position in a "
            "collapsing asset with far more than it can earn."
        )
        title = "The same on log returns, which the factors were fitted to"
        blocks.append(DataTable("as fitted", study.comparison_as_fitted, caption, folded=title))
    for name, correlation in study.buckets["correlation"].items():
        earned = study.portfolio_returns.loc[name][[FAT_TAILED, KELLY]]
        plots = growth_and_drawdown(earned, f"{name}: growth of 1")
        caption = f"The paper's Figure 4. The two portfolios correlate at {correlation:.2f}."
        chart = Chart(f"portfolios {name}", plots, caption, stacked=True)
        blocks.append(Fold(f"Growth and drawdown in {name}", [chart]))
    return Section("Kelly against fat-tailed", blocks, badge=IN_SAMPLE, short="Portfolios")


def _rates(study: FatTailedStudy) -> Section:
    exact = pd.concat({"Exact,": pd.Series(INDEPENDENT_EXPONENTS).to_frame("if independent").T})
    blocks: list[Block] = [
        "Average the first n factors at unit variance. If they are independent and alike, the "
        "variance falls as 1/n, the fourth cumulant as 1/n³ and the excess kurtosis as 1/n. Only "
        "the cumulant over the variance falls at the paper's 1/n².",
        DataTable(
            "exponents",
            pd.concat([study.exponents, exact]),
            "Over the baskets where the quantity is positive. The ICs come fattest first, which "
            "steepens their fall; the last column averages shuffled orders.",
            ".2f",
            title="The fitted power of n",
        ),
    ]
    for name in study.buckets.index:
        plots = figures.diversification(study.diversification.loc[name])
        caption = "The paper's Figure 3, on log scales. Values below zero are not drawn."
        chart = Chart(f"diversification {name}", plots, caption)
        blocks.append(Fold(f"Each moment as the basket grows, in {name}", [chart]))
    title = "How fast do factors diversify?"
    return Section(title, blocks, badge=IN_SAMPLE, short="Diversification")


def _factors(study: FatTailedStudy) -> Section:
    blocks: list[Block] = [
        "The PCs and the ICs span the same space. PC weights have unit length; the ICs share one "
        "variance, and come fattest first."
    ]
    for name in study.buckets.index:
        paths = figures.factor_paths(study.factor_returns.loc[name])
        heat = HeatMap("Correlations of the PCs and ICs", study.correlations.loc[name], limit=1)
        detail: list[Block] = [
            Chart(f"factors {name}", paths, "The paper's Figure 1."),
            Chart(f"correlations {name}", heat, "The paper's Figure 2."),
            DataTable(f"moments {name}", study.factors.loc[name]),
        ]
        blocks.append(Fold(f"The factors in {name}", detail))
    ics = study.factors[study.factors.index.get_level_values("factor").str.startswith("IC")]
    events = int((ics["largest_period_share"] > _ONE_EVENT).sum())
    finding = Finding(
        f"One period makes the tails of {events} of the {counted(len(ics), 'IC')}.",
        f"It gives over {_ONE_EVENT:.0%} of the fourth moment. Most of the risk is in one asset "
        f"for {(ics['largest_asset_share'] > 0.5).sum()} of them.",
        "warn",
        leads=False,
    )
    return Section("What are the factors?", blocks, [finding] * bool(events), IN_SAMPLE, "Factors")


def _data(study: FatTailedStudy, notices: Sequence[str]) -> Section:
    blocks: list[Block] = [
        "A bucket holds the assets that trade at its start, to its end. One that is delisted "
        "returns 0 from then on.",
        DataTable("buckets", study.buckets, default=".2f"),
        Notes([*notices, *study.notices]),
    ]
    return Section("Data", blocks)

"""The report of the non-normal PCA study."""

from collections.abc import Sequence

from tailfactors.errors import counted
from tailfactors.report.charts.kinds import Rule
from tailfactors.report.figures import studies as figures
from tailfactors.report.page import Block, Chart, DataTable, Fold, Notes, Report, Section
from tailfactors.report.replication import study_report
from tailfactors.studies.baskets import RESIDUAL_BASKETS
from tailfactors.studies.non_normal_pca import MARKET_CORRELATION, NonNormalPcaStudy
from tailfactors.studies.papers.gerber import FIRST_SHARE
from tailfactors.studies.papers.verdicts import span


def non_normal_pca_report(study: NonNormalPcaStudy, notices: Sequence[str] = ()) -> Report:
    """The page of the study: a verdict on each of the paper's claims, then its tables and figures.

    Args:
        study: from `non_normal_pca_study`.
        notices: your own remarks on the data, which join the study's.

    Returns:
        A `Report`, whose table "claims" has the verdicts.

    Examples:
        >>> study = tail.non_normal_pca_study(returns, basket_size=10, repetitions=20, workers=1)
        >>> list(tail.non_normal_pca_report(study).tables["claims"])
        ['verdict', 'The paper', 'Here']
    """
    replication, periods = study.replication(), study.periods
    cap = f"truncated at ±{study.truncation * 100:g}%" if study.truncation else "not truncated"
    facts = {
        "This run": f"{counted(len(study.baskets), 'basket')} of {study.basket_size}, drawn with "
        f"replacement from {span(periods['assets'], ',.0f')} assets, in {', '.join(periods.index)}",
        "Returns": f"Simple, {cap}"
        + ", with proven splits and bad ticks set aside" * study.is_screened,
        "Components": "The principal components (PCs) of each basket's covariance",
        "The market": "The index that was given" if study.has_index else "The average asset",
    }
    data: list[Block] = [
        DataTable("periods", periods, "The last three columns count returns."),
        Notes([*notices, *study.notices]),
    ]
    sections = [part(study) for part in (_shares, _first_component, _market, _residuals)]
    shares = replication.figures.loc[FIRST_SHARE]
    beside = Chart(
        "beside_paper",
        figures.beside_paper("PC1's median share of variance", shares, ".1%"),
        "Our copy of the paper has lost its zeros. Its share for 2010-2011, and four values of M2, "
        "are our reading; other figures in doubt are left out.",
    )
    sections.append(Section("Data", data))
    return study_report("Non-normal principal components", replication, sections, facts, [beside])


def _shares(study: NonNormalPcaStudy) -> Section:
    shares = dict(study.baskets[study.pooled.index].items())
    boxes = figures.quartiles("Median share of a basket's variance", shares, ".1%")
    blocks: list[Block] = [
        Chart("shares", boxes, "Every basket of every period: the paper's Figure 1."),
        DataTable("pooled", study.pooled, "", ".2%", folded="Pooled: the paper's Table 1"),
        DataTable("by_period", study.by_period, "", ".2%", folded="By period: its Table 2"),
    ]
    return Section("How much does each component explain?", blocks, short="Shares")


def _first_component(study: NonNormalPcaStudy) -> Section:
    blocks: list[Block] = [
        "PC1 has weights of unit length, and is signed to rise with the market. A normal "
        "distribution has a skewness of 0 and a kurtosis of 3.",
        DataTable(
            "moments",
            study.moments,
            "Medians over the baskets. M2 to M4 are the central moments of the paper's Table 3.",
            ".2e",
            {"standard_deviation": ".1%", "kurtosis": ".2f"},
        ),
    ]
    histograms: list[Block] = [
        Chart(
            f"PC1 {name}",
            figures.first_component(study.baskets.loc[name]),
            f"Baskets in {name}. The dashed lines are the normal's.",
        )
        for name in study.periods.index
    ]
    blocks.append(Fold("PC1 in each period: the paper's Figures 2 to 11", histograms))
    return Section("Is the first component normal?", blocks, short="PC1")


def _market(study: NonNormalPcaStudy) -> Section:
    market = "the index" if study.has_index else "the average asset"
    correlations = dict(iter(study.baskets["index_correlation"].groupby("period", sort=False)))
    bar = Rule(MARKET_CORRELATION, "Counts as the market", colour="orange")
    boxes = figures.quartiles(f"PC1's median correlation with {market}", correlations, ".2f", [bar])
    blocks: list[Block] = [
        f"The paper takes PC1 to be the market. Here it counts as the market when {market} "
        f"explains half of its variance, at a correlation of {MARKET_CORRELATION:.2f}. Where it is "
        "not the market, its sign and so its skewness are arbitrary.",
        Chart("market", boxes),
        DataTable(
            "market",
            study.market,
            "The median correlation; then the share of baskets whose PC1 is the market, and whose "
            "PC1 has over half of its squared weight in one asset.",
            ".0%",
            {"index_correlation": ".2f"},
        ),
    ]
    return Section("Is it the market?", blocks, short="Market")


def _residuals(study: NonNormalPcaStudy) -> Section:
    blocks: list[Block] = [
        f"What PC1 leaves of each asset, in up to {RESIDUAL_BASKETS} baskets a period. The paper "
        "says that these residuals are skewed, fat-tailed and correlated, but gives no figures.",
        DataTable(
            "residuals",
            study.residuals,
            "Medians over the assets, then the mean absolute correlation of two different assets. "
            "By chance: the same, once each residual is shifted by a random time.",
            ".3f",
            {"absolute_skewness": ".2f", "kurtosis": ".2f"},
        ),
    ]
    return Section("What does it leave?", blocks, short="Residuals")

"""The experiment of Gerber, Javid, Markowitz, Sargen and Starer (2019), on any panel.

The paper is "A Non-Normal Principal Components Model for Security Returns".
"""

from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats
from tailfactors.data.frames import Table
from tailfactors.data.intake import simple_table
from tailfactors.errors import (
    OptionError,
    copied_notices,
    counted,
    notify,
    require_between,
    require_count,
    require_flag,
)
from tailfactors.parallel import Progress, Workers, parallel_map
from tailfactors.studies.baskets import draw_baskets, examine
from tailfactors.studies.eligible import eligible_returns, index_returns
from tailfactors.studies.papers.gerber import replication
from tailfactors.studies.papers.verdicts import Replication
from tailfactors.studies.periods import cut_by_years, period_names
from tailfactors.studies.tables import Study

PAPER_COMPONENTS = 10
MOST_BASKET_SIZE = 1_000
MOST_DRAWS = 100_000_000
# At this correlation, the index explains half of the first component's variance.
MARKET_CORRELATION = 0.5**0.5


@dataclass(frozen=True, eq=False, repr=False)
class NonNormalPcaStudy(Study):
    """Shares are fractions, moments are per period, and a normal kurtosis is 3."""

    periods: pd.DataFrame
    """Each period's dates and size, and how many returns were changed."""
    pooled: pd.DataFrame
    """The paper's Table 1: five-number summaries of each component's share of variance."""
    by_period: pd.DataFrame
    """Table 2: each component's median share."""
    moments: pd.DataFrame
    """Table 3: the medians of the first component's moments."""
    market: pd.DataFrame
    """How often the first component is the market, and how often a single asset."""
    residuals: pd.DataFrame
    """Tails and mutual correlation of what the first component leaves."""
    baskets: pd.DataFrame
    """One row for every basket."""
    basket_size: int
    truncation: float | None
    has_index: bool
    is_screened: bool

    main_table = "by_period"
    details = ("baskets",)

    def replication(self) -> Replication:
        return replication(self)


def non_normal_pca_study(
    returns: Table,
    *,
    years: int = 2,
    basket_size: int = 100,
    repetitions: int = 1000,
    truncation: float | None = 0.30,
    index: Table | None = None,
    coverage: float = 0.99,
    screen: bool = True,
    seed: int = 0,
    workers: Workers = None,
    progress: Progress | None = None,
) -> NonNormalPcaStudy:
    """In each period, find the principal components of many random baskets of assets.

    Args:
        returns: simple returns, unless `read_returns` marked them as log returns.
        years: the calendar years in a period.
        basket_size: the assets in a basket, drawn with replacement.
        repetitions: the baskets in a period.
        truncation: cap each return at this size; None leaves them whole.
        index: the market's returns, which sign the first component. By default, the average asset.
        coverage: the share of a period's returns that an asset needs to be drawn. Those that it
            lacks count as its mean.
        screen: set aside likely splits and bad ticks first. The paper only truncates.
        seed: seeds the draws.
        workers: a count of processes or a Dask scheduler's address; by default, every core.
        progress: called with the work done and its total.

    Returns:
        A `NonNormalPcaStudy` of tables. Its `replication()` judges the paper's claims by them.

    Examples:
        >>> study = tail.non_normal_pca_study(returns, basket_size=10, repetitions=20, workers=1)
        >>> study.by_period.index.tolist()
        ['2015-2016', '2017-2018']
    """
    require_count("basket_size", basket_size, least=2, most=MOST_BASKET_SIZE)
    require_count("repetitions", repetitions)
    require_count("seed", seed, least=0)
    if truncation is not None:
        require_between("truncation", truncation, 0, 10, "give a fraction; 0.30 is 30%")
    if not (isinstance(coverage, Real) and 0 < coverage <= 1):
        raise OptionError(f"coverage must be above 0 and at most 1, not {coverage!r}")
    require_flag("screen", screen)
    market = None if index is None else index_returns(index)
    with copied_notices() as notices:
        runs = cut_by_years(simple_table(returns, "a study"), years)
        most = MOST_DRAWS // (max(basket_size, 100) * len(runs))
        require_count("repetitions", repetitions, most=most)
        names = period_names(runs)
        prepared = [
            eligible_returns(name, run, screen, market, truncation or np.inf, coverage)
            for name, run in zip(names, runs, strict=True)
        ]
        eligible, overviews = zip(*prepared, strict=True)
        periods = pd.DataFrame(overviews, pd.Index(names, name="period"))
        notify(*_describe(periods, basket_size, coverage))

    count = min(PAPER_COMPONENTS, basket_size, int(periods["assets"].min()))
    tasks = [
        batch
        for period, n_assets in enumerate(periods["assets"])
        for batch in draw_baskets(period, n_assets, basket_size, repetitions, seed)
    ]
    results = parallel_map(examine, (eligible, count), tasks, workers=workers, progress=progress)
    done = list(zip(tasks, results, strict=True))
    batches = [result for task, result in done if task.residual_seed is None]
    residuals = [result for task, result in done if task.residual_seed is not None]
    baskets = pd.DataFrame(
        {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]},
        pd.MultiIndex.from_product([periods.index, range(repetitions)], names=["period", "basket"]),
    )
    return NonNormalPcaStudy(
        tuple(notices),
        periods=periods,
        **_summaries(baskets, count),
        residuals=pd.DataFrame(map(_residual_summary, residuals), periods.index),
        baskets=baskets,
        basket_size=basket_size,
        truncation=truncation,
        has_index=index is not None,
        is_screened=screen,
    )


def _describe(periods: pd.DataFrame, basket_size: int, coverage: float) -> list[str]:
    wordings = {
        "rows_left_out": ("date", "Left out {} on which hardly any asset traded."),
        "assets_left_out": (
            "asset-period",
            f"Left out {{}}: constant, or with under {coverage * 100:g}% of the period's returns.",
        ),
        "missing": ("missing return", "Counted {} as the asset's mean."),
        "set_aside": (
            "return",
            "Set aside {} as likely splits or bad ticks; screen=False (--no-screen) keeps them.",
        ),
    }
    notices = [
        wording.format(counted(total, noun))
        for column, (noun, wording) in wordings.items()
        if (total := int(periods[column].sum()))
    ]
    if (fewest := int(periods["assets"].min())) < 2 * basket_size:
        notices.append(
            f"Baskets of {basket_size} from as few as {fewest} assets repeat many of them, which "
            "raises the leading components' shares: consider a smaller basket_size."
        )
    return notices


def _summaries(baskets: pd.DataFrame, count: int) -> dict[str, pd.DataFrame]:
    shares = baskets.iloc[:, :count]
    pooled = shares.quantile([0, 0.25, 0.5, 0.75, 1]).T.rename_axis("component")
    medians = baskets.groupby("period", sort=False).median()
    verdicts = pd.DataFrame(
        {
            "is_market": baskets["index_correlation"] >= MARKET_CORRELATION,
            "is_one_asset": baskets["largest_asset_share"] > 0.5,
        }
    )
    return {
        "pooled": pooled.set_axis(["min", "Q1", "median", "Q3", "max"], axis=1),
        "by_period": medians[shares.columns],
        "moments": medians[["M2", "M3", "M4", "standard_deviation", "skewness", "kurtosis"]],
        "market": medians[["index_correlation"]].join(verdicts.groupby("period").mean()),
    }


def _residual_summary(found: dict[str, Floats]) -> dict[str, float]:
    series = {name: pd.Series(values) for name, values in found.items()}
    return {
        "skewness": series["skewness"].median(),
        "absolute_skewness": series["skewness"].abs().median(),
        "kurtosis": series["kurtosis"].median(),
        "absolute_correlation": series["actual"].mean(),
        "by_chance": series["chance"].mean(),
    }

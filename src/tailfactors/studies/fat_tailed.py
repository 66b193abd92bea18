"""The experiment of Rosenzweig's "Fat Tailed Factors", on any panel. All of it is in sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from tailfactors.data.calendar import period_label
from tailfactors.data.frames import Table
from tailfactors.data.panel import Cells
from tailfactors.errors import (
    DataError,
    OptionError,
    TailFactorsError,
    copied_notices,
    require_choice,
    require_flag,
)
from tailfactors.factors.fit import fit
from tailfactors.factors.model import FactorModel
from tailfactors.factors.options import Contrast, Scaling, Scheme
from tailfactors.parallel import Progress, Workers, parallel_map
from tailfactors.portfolio.closed_forms.portfolios import fat_tailed, kelly
from tailfactors.portfolio.summary import in_sample_returns, performance
from tailfactors.studies.buckets import Bucket, make_buckets, notices_about
from tailfactors.studies.diversification import diversification, fitted_exponents
from tailfactors.studies.papers.rosenzweig import FAT_TAILED, KELLY, PAPER_FACTORS, replication
from tailfactors.studies.papers.verdicts import Replication
from tailfactors.studies.tables import Study


@dataclass(frozen=True, eq=False, repr=False)
class FatTailedStudy(Study):
    """Every table's first index level is the bucket."""

    buckets: pd.DataFrame
    """Each bucket's dates and size, the correlation of its two portfolios, and the share of each
    one's variance that is in its largest factor."""
    comparison: pd.DataFrame
    """Kelly against fat-tailed, on the simple returns that they would have earned."""
    comparison_as_fitted: pd.DataFrame
    """The same on the fitted returns. No book earns a weighted sum of log returns."""
    factors: pd.DataFrame
    """Each PC's and IC's moments and concentration."""
    correlations: pd.DataFrame
    """PCs down, ICs across."""
    diversification: pd.DataFrame
    """Moments of the equal-volatility basket of the first n PCs or ICs."""
    exponents: pd.DataFrame
    """The power of n at which each of those moments falls."""
    weights: pd.DataFrame
    factor_returns: pd.DataFrame
    portfolio_returns: pd.DataFrame
    kind: str
    volatility: float
    settings: dict[str, Any]
    """The other options of the fits."""

    main_table = "comparison"
    details = ("weights", "factor_returns", "portfolio_returns")

    def replication(self) -> Replication:
        return replication(self)


def fat_tailed_study(
    returns: Table | Sequence[Table],
    *,
    years: int | None = None,
    membership: pd.DataFrame | None = None,
    n_factors: int | None = None,
    kind: Literal["log", "simple"] = "log",
    scaling: Scaling = "none",
    contrast: Contrast = "logcosh",
    scheme: Scheme = "symmetric",
    screen: bool = True,
    keep: Cells = (),
    volatility: float = 0.10,
    seed: int = 0,
    workers: Workers = None,
    progress: Progress | None = None,
) -> FatTailedStudy:
    """In each bucket, set the Kelly portfolio of PCs against the fat-tailed portfolio of ICs.

    A bucket holds the assets that trade at its start, and one that is delisted returns 0.

    Args:
        returns: a table to cut into buckets, or a list with a table for each. They are simple
            returns, unless `read_returns` marked them as log returns.
        years: the calendar years in a bucket; 3 for one table.
        membership: from `read_membership`. A bucket then holds the members on its eve.
        n_factors: how many PCs, and as many ICs; 10, or fewer if a bucket has fewer assets.
        kind: the returns to find the factors in.
        scaling: as in `fit`. Here and in the next two, the default is what the paper ran.
        contrast: ICA's measure of distance from the normal.
        scheme: find the ICs together, or one at a time.
        screen: set aside likely splits and bad ticks. The paper has no such step.
        keep: (asset, date) pairs that the screen must not set aside.
        volatility: of both portfolios, a year.
        seed: for ICA's starts.
        workers: a count of processes or a Dask scheduler's address; by default, every core.
        progress: called with the number of buckets done and their total.

    Returns:
        A `FatTailedStudy` of tables. Its `replication()` judges the paper's claims by them.

    Examples:
        >>> study = tail.fat_tailed_study(returns, years=2, n_factors=3, workers=1)
        >>> study.comparison.loc["2015-2016"].index.tolist()
        ['Kelly', 'Fat-tailed']
    """
    require_choice("kind", kind, ("log", "simple"))
    require_flag("screen", screen)
    with copied_notices() as about_buckets:
        buckets = make_buckets(returns, years, membership)
    keep = list(keep)
    for asset, date in keep:
        if not any(bucket.holds(asset, date) for bucket in buckets):
            raise OptionError(f"keep: no bucket has a return for {asset} on {date}; check both")
    if n_factors is None:
        n_factors = min(PAPER_FACTORS, *(int(b.returns.any().sum()) for b in buckets))
    options = {
        "n_factors": n_factors,
        "kind": kind,
        "scaling": scaling,
        "contrast": contrast,
        "scheme": scheme,
        "screen": screen,
        "keep": keep,
        "seed": seed,
    }
    with copied_notices() as about_fits:
        results = parallel_map(
            _run_bucket, (options, volatility), buckets, workers=workers, progress=progress
        )
    names = [bucket.name for bucket in buckets]
    joined = {
        name: pd.concat([tables[name] for tables in results], keys=names, names=["bucket"])
        for name in FatTailedStudy.table_names()
    }
    joined["buckets"] = joined["buckets"].droplevel(1)
    settings = {name: options[name] for name in ("scaling", "contrast", "scheme", "screen", "seed")}
    notices = (*about_buckets, *about_fits)
    return FatTailedStudy(notices, **joined, kind=kind, volatility=volatility, settings=settings)


def _run_bucket(settings: tuple[dict[str, Any], float], bucket: Bucket) -> dict[str, pd.DataFrame]:
    options, volatility = settings
    options = options | {"keep": [cell for cell in options["keep"] if bucket.holds(*cell)]}
    with notices_about(bucket.name):
        try:
            fitted = _log_returns(bucket.returns) if options["kind"] == "log" else bucket.returns
            principal = fit(fitted, method="pca", **options)
            independent = fit(fitted, method="ica", **options)
            weights = pd.DataFrame(
                {
                    KELLY: kelly(principal, volatility, expected_returns="history"),
                    FAT_TAILED: fat_tailed(independent, volatility, expected_returns="history"),
                }
            )
        except TailFactorsError as error:
            error.args = (f"{bucket.name}: {error}",)
            raise
    return _tables(bucket, principal, independent, weights.rename_axis("asset"))


def _log_returns(simple: pd.DataFrame) -> pd.DataFrame:
    if len(ruined := np.argwhere(simple.to_numpy() <= -1)):
        row, column = ruined[0]
        raise DataError(
            f"{simple.columns[column]} loses everything on {period_label(simple.index[row])}, "
            "which has no log return: set kind to simple (--kind simple)"
        )
    return np.log1p(simple)


def _tables(
    bucket: Bucket, principal: FactorModel, independent: FactorModel, weights: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    dates, per_year = independent.returns.index, independent.periods_per_year
    earned = in_sample_returns(independent, weights)
    as_fitted = pd.DataFrame(
        independent.observed.values @ weights.to_numpy(), dates, weights.columns
    )
    both = principal.factor_returns.join(independent.factor_returns)
    rates = {
        "PC": diversification(principal.factor_returns.to_numpy()),
        "IC": diversification(independent.factor_returns.to_numpy()),
    }
    overview = {
        "start": dates[0],
        "end": dates[-1],
        "periods": len(dates),
        "assets": len(weights),
        "delisted": bucket.n_delisted,
        "correlation": earned[KELLY].corr(earned[FAT_TAILED]),
        "converged": independent.converged,
    }
    for name, model in ((KELLY, principal), (FAT_TAILED, independent)):
        # The factors are uncorrelated, so the squared correlations are shares of the variance.
        shares = model.factor_returns.corrwith(as_fitted[name]) ** 2
        overview[f"{name.lower().replace('-', '_')}_largest_factor"] = shares.max()
    exponents = pd.DataFrame({name: fitted_exponents(table) for name, table in rates.items()})
    return {
        "buckets": pd.DataFrame([overview]),
        "comparison": performance(earned, per_year).rename_axis("portfolio"),
        "comparison_as_fitted": performance(as_fitted, per_year).rename_axis("portfolio"),
        "factors": pd.concat([principal.summary(), independent.summary()]),
        "correlations": both.corr().loc[principal.factors, independent.factors],
        "diversification": pd.concat(rates, names=["factors"]),
        "exponents": exponents.T.rename_axis("factors"),
        "weights": weights,
        "factor_returns": both.rename_axis("date"),
        "portfolio_returns": earned.rename_axis("date"),
    }

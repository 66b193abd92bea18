"""What each factor is: its names, its largest days, and what it most resembles."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from tailfactors.data.calendar import local_dates, period_label
from tailfactors.data.frames import Table, as_frame
from tailfactors.data.intake import as_panel
from tailfactors.data.panel import Panel
from tailfactors.errors import DataError, counted, listing, notify
from tailfactors.factors.model import FactorModel, require_model
from tailfactors.stats.moments import cross_correlations, standardise

Groups: TypeAlias = pd.Series | Mapping[str, str]

_NAMES, _PERIODS = 4, 3
_FEWEST_SHARED = 20
# The least correlation at which a group or a reference is a match, and so names a factor.
MATCHES = {"group": 0.5, "reference": 0.6}
_MARKET = 0.75
# All but a few assets have at least this correlation with a broad market.
_FEW, _MOVED = 0.25, 0.2
# A holding is named if it has this much of the largest one's part; the other side, if it has more.
_NOTABLE, _OTHER_SIDE = 0.2, 0.5


def describe_factors(
    model: FactorModel, groups: Groups | None = None, references: Table | None = None
) -> pd.DataFrame:
    """What each factor holds, when it moved most, and what it resembles.

    Args:
        model: from `fit`.
        groups: each asset's sector. `group_fit` is the correlation, across assets, between
            belonging to the closest group and the factor's volatility-scaled weight.
        references: returns of indices or known factors. `reference_fit` is the correlation with
            the closest, and `references_explain` the R² on all of them.

    Returns:
        One row a factor. Its `name` is in words: from a reference that it correlates with by 0.6,
        a group that it fits by 0.5, the market as a whole, or else its largest holdings.

    Examples:
        >>> list(tail.describe_factors(model))
        ['name', 'long', 'short', 'largest_periods']
    """
    require_model(model)
    model.require_factors("a description")
    risk = model.factor_weights.mul(model.volatilities, axis=0).loc[model.in_factors]
    scores = pd.DataFrame(
        standardise(model.factor_returns.to_numpy()), model.returns.index, model.factors
    )

    def names(weights: pd.Series) -> str:
        return listing(weights[weights > 0].nlargest(_NAMES).index)

    def largest(moves: pd.Series) -> str:
        rows = np.argsort(-np.abs(moves.to_numpy()))[:_PERIODS]
        return ", ".join(
            f"{period_label(period)} ({size:+.1f}σ)" for period, size in moves.iloc[rows].items()
        )

    table = pd.DataFrame(
        {
            "long": risk.apply(names),
            "short": (-risk).apply(names),
            "largest_periods": scores.apply(largest),
        }
    )
    sectors = None if groups is None else _sectors(groups, risk.index)
    if sectors is not None:
        table = table.join(_closest(_correlations(pd.get_dummies(sectors), risk), "group"))
    if references is not None:
        table = table.join(_closest_reference(scores, as_panel(references), model.periods_per_year))
    # The market is every asset at equal risk.
    market = model.observed.centred(1.0, np.float32).values @ np.divide(
        1, model.volatilities.to_numpy(), where=model.in_factors, out=np.zeros(len(model.assets))
    ).astype(np.float32)
    fit = cross_correlations(market[:, None], scores.to_numpy())[0]
    # Among bonds and stocks, either can follow the whole. A market moves nearly every asset.
    moved = (model.loadings * model.factor_returns.std()).div(model.volatilities, axis=0)
    is_broad = (moved.loc[model.in_factors] * np.sign(fit)).quantile(_FEW) >= _MOVED
    fits = table.assign(market_fit=fit * is_broad)
    parts = variance_parts(model)
    table.insert(0, "name", [_name(row, parts[name], sectors) for name, row in fits.iterrows()])
    return table


def factor_names(model: FactorModel, groups: Groups | None = None) -> pd.Series:
    """By factor, its name in words and its code, as "Energy (IC3)". Given names stay."""
    if not model.n_factors or model.rotation == "given":
        return pd.Series(model.factors, model.factors, object)
    return labels_of(describe_factors(model, groups))


def variance_parts(model: FactorModel) -> pd.DataFrame:
    """Each holding's part of each factor's variance, signed by its side. A hedge has none."""
    return (model.factor_weights * model.loadings).clip(lower=0) * np.sign(model.factor_weights)


def labels_of(described: pd.DataFrame) -> pd.Series:
    labels = [f"{name} ({code})" for code, name in described["name"].items()]
    return pd.Series(labels, described.index, object)


def _name(fits: pd.Series, parts: pd.Series, sectors: pd.Series | None) -> str:
    for kind in ("reference", "market", "group"):
        if abs(fit := fits.get(f"{kind}_fit", 0)) >= MATCHES.get(kind, _MARKET):
            name = fits.get(kind, "broad market")
            return f"Short {name}" if fit < 0 else fits.get(kind, "Broad market")
    sizes = parts / parts.abs().max()
    longs, shorts = (side[side >= _NOTABLE].nlargest(3) for side in (sizes, -sizes))
    if longs.empty:
        return f"Short {_holdings(shorts, sectors)}"
    if shorts.sum() < _OTHER_SIDE * longs.sum():
        return _holdings(longs, sectors)
    return f"{_holdings(longs[:2], None)} against {_holdings(shorts[:2], None)}"


def _holdings(side: pd.Series, sectors: pd.Series | None) -> str:
    names = ", ".join(map(str, side.index))
    if sectors is not None and len(side) > 1 and sectors[side.index].nunique(dropna=False) == 1:
        sector = sectors[side.index].iloc[0]
        return names if pd.isna(sector) else f"{sector}: {names}"
    return names


def _closest(correlations: pd.DataFrame, name: str) -> pd.DataFrame:
    rows = correlations.abs().to_numpy().argmax(axis=0)
    fits = correlations.to_numpy()[rows, np.arange(len(rows))]
    return pd.DataFrame(
        {name: correlations.index[rows].astype(str), f"{name}_fit": fits}, correlations.columns
    )


def _correlations(left: pd.DataFrame, right: pd.DataFrame) -> pd.DataFrame:
    values = cross_correlations(left.to_numpy(float), right.to_numpy())
    return pd.DataFrame(values, left.columns, right.columns)


def as_groups(groups: Groups) -> pd.Series:
    labels = (
        pd.Series(groups) if isinstance(groups, Mapping) else as_frame(groups, "groups").iloc[:, 0]
    )
    if labels.index.has_duplicates:
        raise DataError(
            f"groups: {listing(labels.index[labels.index.duplicated()])} appears twice; keep one"
        )
    return labels


def _sectors(groups: Groups, assets: pd.Index) -> pd.Series:
    labels = as_groups(groups).reindex(assets)
    if labels.nunique() < 2:
        raise DataError(
            f"groups must put assets such as {listing(assets, 3)} into at least 2 groups"
        )
    if len(lacking := labels.index[labels.isna()]):
        notify(f"No group for {counted(len(lacking), 'asset')}: {listing(lacking)}.")
    return labels


def _closest_reference(scores: pd.DataFrame, panel: Panel, annual: float) -> pd.DataFrame:
    references, scores = (
        panel.returns.set_axis(panel.dates),
        scores.set_axis(local_dates(scores.index)),
    )
    if not 0.5 < panel.periods_per_year / annual < 2:
        raise DataError("the references come at another frequency than the returns: resample them")
    if (
        annual <= 12
        and isinstance(scores.index, pd.DatetimeIndex)
        and isinstance(references.index, pd.DatetimeIndex)
    ):
        # Vendors date a month by its first day, its last, or its last trading day.
        scores, references = (
            table.tz_localize(None).to_period("M") for table in (scores, references)
        )
    shared = references.reindex(scores.index).dropna(axis=1, how="all").dropna()
    if shared.shape[1] == 0 or len(shared) < max(_FEWEST_SHARED, 2 * shared.shape[1]):
        raise DataError(
            "the references share too few dates with the returns: give a file that covers them"
        )
    factors = scores.loc[shared.index]
    design, targets = standardise(shared.to_numpy()), standardise(factors.to_numpy())
    explained = np.mean(np.square(design @ np.linalg.lstsq(design, targets)[0]), axis=0)
    return _closest(_correlations(shared, factors), "reference").assign(
        references_explain=explained
    )

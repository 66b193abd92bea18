"""Map a Book's lines onto a model's assets, in money.

A foreign position is an exposure to its asset and to its currency, and foreign cash to the currency
alone. A DV01 is the amount of the par bond that has it.
"""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from tailfactors.arrays import Floats, Integers
from tailfactors.data.book import Book
from tailfactors.data.frames import ByAsset, Table
from tailfactors.data.intake import as_panel
from tailfactors.data.panel import Panel
from tailfactors.data.rates.currency_codes import major_unit
from tailfactors.data.rates.curve import BASIS_POINT, tenor_of
from tailfactors.errors import DataError, OptionError, counted, listing
from tailfactors.factors.model import FactorModel
from tailfactors.factors.risk_model import RiskModel, require_risk_model
from tailfactors.risk.widening import currency_label, widened

# A stand-in, or several with the amount of each for one unit held.
Proxies = Mapping[Hashable, Hashable | Mapping[Hashable, float]]
Mix = dict[Hashable, float]
_MOST_NAMED = 50


@dataclass(frozen=True, eq=False, repr=False)
class Exposures:
    """A book on a model's assets. It can be passed wherever the Book can."""

    model: RiskModel
    """With whatever currencies and assets the book needs."""
    book: Book
    lines: pd.DataFrame
    """The book's positions, then a line for each currency's cash, whose asset is "Cash EUR"."""
    asset_matrix: sparse.csr_array
    """Lines × the model's assets: money exposed to each, in its own currency's terms."""
    currency_columns: Integers
    """By line, the model's asset that is its currency; −1 where there is no such risk to add."""
    currencies: dict[str, str]
    """The model's asset for each foreign currency, as {"EUR": "EUR/USD"}."""
    source: RiskModel = field(kw_only=True)
    """The model that was given."""
    options: dict[str, Any] = field(kw_only=True)
    """The other arguments of `exposures`, with which to map another book likewise."""

    @cached_property
    def currency_matrix(self) -> sparse.csr_array:
        """Lines × the model's assets: money exposed to each currency."""
        rows = np.flatnonzero(self.currency_columns >= 0)
        values = np.nan_to_num(self.lines["value"].to_numpy()[rows])
        cells = rows, self.currency_columns[rows]
        return sparse.csr_array((values, cells), self.asset_matrix.shape)

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """Lines × the model's assets: the two together."""
        return self.asset_matrix + self.currency_matrix

    @cached_property
    def amounts(self) -> pd.Series:
        """The whole book, for each of the model's assets."""
        return pd.Series(self.matrix.sum(axis=0), self.model.assets, name="exposure")

    @cached_property
    def held(self) -> Integers:
        """The model's assets that some line is exposed to, even if the lines net to nothing."""
        return np.union1d(self.matrix.indices, self.currency_columns[self.currency_columns >= 0])

    @property
    def capital(self) -> float:
        """The book's. A line that has only a DV01 counts as a swap does, for nothing."""
        return float(self.book.stated_capital or self.lines["value"].sum())

    def profits(self, returns: Floats, local: Floats | None = None) -> Floats:
        """By line, from returns by asset, with any further axis after that. They are exact.

        A value V whose asset earns r and whose currency earns x makes V·r + V·x + V·r·x. `local`
        gives each line's V·r, where that is not what its assets earn.
        """
        local = self.asset_matrix @ returns if local is None else local
        return np.asarray(
            local * (1 + self._currency_returns(returns)) + self.currency_matrix @ returns
        )

    def total_profits(self, returns: Floats, columns: Integers | None = None) -> Floats:
        """The whole book's, from periods × assets; or × some `columns`, ascending, with `held`."""
        columns = np.arange(len(self.amounts)) if columns is None else columns
        profits = returns @ self.amounts.to_numpy()[columns]
        for column in np.unique(self.currency_columns[self.currency_columns >= 0]):
            local = (self.currency_columns == column).astype(float) @ self.asset_matrix
            profits += (returns @ local[columns]) * returns[:, columns.searchsorted(column)]
        return np.asarray(profits)

    def cross_terms(self, returns: Floats) -> Floats:
        """By asset, the V·r·x of the lines in each currency."""
        crossed = (self.asset_matrix @ returns) * self._currency_returns(returns)
        return np.bincount(np.maximum(self.currency_columns, 0), crossed, len(returns)).astype(
            float
        )

    def _currency_returns(self, returns: Floats) -> Floats:
        return np.asarray((returns[self.currency_columns].T * (self.currency_columns >= 0)).T)

    def __repr__(self) -> str:
        return (
            f"Exposures: {counted(len(self.lines), 'line')} on {counted(len(self.held), 'asset')}"
        )


Holdings = ByAsset | Book | Exposures


def exposures(
    model: RiskModel,
    book: Book,
    *,
    proxies: Proxies | None = None,
    extra: Table | None = None,
    also: Collection[Hashable] = (),
) -> Exposures:
    """Map a book onto a model, adding the currencies and assets that it needs, without a refit.

    Args:
        model: a fitted model.
        book: from `read_book`.
        proxies: a stand-in for a holding, as {"NEW": "AAPL"} or {"NEW": {"SPY": 1.2}}. The holding
            keeps its own currency, and takes on the stand-in's specific risk.
        extra: prices or returns, in their own currencies, of holdings that the model lacks.
        also: currencies, or assets of `extra`, to add though the book does not hold them.

    Returns:
        The model to use, and a matrix from the book's lines to money on that model's assets. Pass
        it in place of the book, to map it only once.

    Examples:
        >>> book = tail.Book.from_values({"NEW": 1000.0})
        >>> mapped = tail.exposures(model, book, proxies={"NEW": {"S000": 1.2}})
        >>> float(mapped.amounts["S000"])
        1200.0
    """
    require_risk_model(model)
    if not isinstance(book, Book):
        raise OptionError(f"this takes a Book, not a {type(book).__name__}: see Book.from_values")
    also = [also] if isinstance(also, str) else list(also)
    history = model.history if isinstance(model, FactorModel) else None
    more = (
        None if extra is None else as_panel(extra, presumed=history.kind if history else "simple")
    )
    panels = [panel for panel in (more, history) if panel]
    base = _base_currency(book, panels)
    known = model.assets if more is None else model.assets.union(more.assets, sort=False)
    lines, stand_ins = _lines(book), _stand_ins({} if proxies is None else proxies)
    mixes = _mixes(book.positions, stand_ins, set(known.tolist()), history, more)
    _require_known(book.positions, mixes, known, stand_ins)
    converted = {asset: code for panel in panels for asset, code in panel.currencies.items()}
    codes = _currency_risks(lines, mixes, converted, base)
    wanted = {asset for mix in mixes for asset in mix} | set(also)
    others = {major_unit(str(name))[0] for name in also if name not in known}
    foreign = sorted({*codes, *others} - {"", base or ""})
    wide = widened(model, more, wanted, foreign, base, book.fx)
    labels = {code: currency_label(code, base) for code in foreign}
    rows = np.repeat(np.arange(len(mixes)), [len(mix) for mix in mixes])
    columns = wide.assets.get_indexer([asset for mix in mixes for asset in mix])
    sizes = np.array([size for mix in mixes for size in mix.values()], float)
    places = {code: wide.assets.get_loc(label) for code, label in labels.items()}
    return Exposures(
        wide,
        book,
        lines,
        sparse.csr_array((sizes, (rows, columns)), (len(lines), len(wide.assets))),
        np.array([places.get(code, -1) for code in codes], np.intp),
        labels,
        source=model,
        options={"proxies": proxies, "extra": more, "also": also},
    )


def as_exposures(model: RiskModel, holdings: Holdings) -> Exposures | None:
    """A Book, or its exposures, on this model; None for plain weights."""
    if isinstance(holdings, Exposures):
        is_mapped = model is holdings.source or model is holdings.model
        return holdings if is_mapped else exposures(model, holdings.book, **holdings.options)
    return exposures(model, holdings) if isinstance(holdings, Book) else None


def on_model(model: RiskModel, holdings: Holdings) -> tuple[Any, ByAsset]:
    """The model to use and the amounts on its assets, whichever way the holdings are given."""
    mapped = as_exposures(model, holdings)
    return (model, holdings) if mapped is None else (mapped.model, mapped.amounts)


def _base_currency(book: Book, panels: list[Panel]) -> str | None:
    bases = {each.base_currency for each in (book, *panels) if each.base_currency}  # type: ignore[attr-defined]
    if len(bases) > 1:
        raise DataError(
            f"the book and the converted prices are in {' and '.join(sorted(bases))}: value both "
            "in one base currency, or fit the model to local prices"
        )
    return str(bases.pop()) if bases else None


def _lines(book: Book) -> pd.DataFrame:
    cash = book.cash_by_currency[book.cash_by_currency != 0]
    if cash.empty:
        return book.positions.reset_index(drop=True)
    count = len(book.positions)
    lines = book.positions.reset_index(drop=True).reindex(range(count + len(cash)))
    lines["asset"] = [*book.positions["asset"], *(f"Cash {code}".strip() for code in cash.index)]
    lines["value"] = np.r_[book.positions["value"], cash]
    lines["currency"] = [*book.positions["currency"], *(code or np.nan for code in cash.index)]
    return lines


def _stand_ins(proxies: Proxies) -> dict[Hashable, Mix]:
    if not isinstance(proxies, Mapping | pd.Series):
        raise OptionError(f'give the proxies by holding, as {{"NEW": "AAPL"}}, not {proxies!r}')
    mixes = {}
    for name, proxy in proxies.items():
        mix: Mix = dict(proxy) if isinstance(proxy, Mapping | pd.Series) else {}
        mix = {proxy: 1.0} if isinstance(proxy, Hashable) else mix
        sizes = pd.to_numeric(pd.Series([*mix.values()], dtype=object), errors="coerce")
        if not (len(mix) and np.isfinite(sizes).all()):
            raise OptionError(
                f'the proxy of {name} is {proxy!r}: give an asset, or amounts as {{"SPY": 1.2}}'
            )
        mixes[name] = dict(zip(mix, map(float, sizes), strict=True))
    return mixes


def _mixes(
    positions: pd.DataFrame,
    stand_ins: dict[Hashable, Mix],
    known: set[Hashable],
    history: Panel | None,
    extra: Panel | None,
) -> list[Mix]:
    """By position, the money on each asset."""
    curve = next((panel.curve for panel in (history, extra) if panel and panel.curve), None)
    durations = curve.durations(history.dates[-1]).dropna() if curve and history else pd.Series()
    durations = durations[np.array([bond in known for bond in durations.index], bool)]
    mixes: list[Mix] = []
    with_dv01 = set(positions["asset"][positions["dv01"].notna()])
    for asset, value, dv01 in zip(
        *(positions[name].tolist() for name in ("asset", "value", "dv01")), strict=True
    ):
        mix: Mix = {}
        for target, share in stand_ins.get(asset, {asset: 1.0}).items():
            # A holding named "3M" is a tenor only where a DV01 or a proxy says so.
            may_be_tenor = asset in with_dv01 or asset in stand_ins
            bonds = _bonds(target, durations, known) if may_be_tenor and len(durations) else {}
            if value != value and not bonds:
                raise DataError(
                    f"{asset} has a DV01 but no market value, and {target} is no tenor in the "
                    "model: fit it with yields (--yields), and name the line or its proxy as 10Y"
                )
            for name, part in (bonds or {target: 1.0}).items():
                by_dv01 = bonds and dv01 == dv01
                size = dv01 / (durations[name] * BASIS_POINT) if by_dv01 else value
                mix[name] = mix.get(name, 0) + share * part * size
        mixes.append(mix)
    return mixes


def _bonds(name: Hashable, durations: pd.Series, known: set[Hashable]) -> Mix:
    """The bond of that name; or for a tenor, the nearest on each side, in proportion."""
    if name in durations.index:
        return {name: 1.0}
    if name in known or (tenor := tenor_of(name)) is None:
        return {}
    tenors = pd.Series(durations.index.map(tenor_of), durations.index).sort_values()
    shares = [float(np.interp(tenor, tenors, row)) for row in np.eye(len(tenors))]
    return {bond: share for bond, share in zip(tenors.index, shares, strict=True) if share}


def _require_known(
    positions: pd.DataFrame,
    mixes: list[Mix],
    known: pd.Index,
    stand_ins: dict[Hashable, Mix],
) -> None:
    names = set(known.tolist())
    lacking = np.array(
        [any(size and asset not in names for asset, size in mix.items()) for mix in mixes], bool
    )
    for mix in mixes:
        # A line that was closed out needs no history.
        for asset in [asset for asset, size in mix.items() if not size and asset not in names]:
            del mix[asset]
    if not lacking.any():
        return
    sizes = positions["value"].abs()
    gross = sizes.sum() or 1.0
    unknown = sizes[lacking].groupby(positions["asset"][lacking], sort=False).sum() / gross
    spellings = {str(name).upper(): str(name) for name in names}

    def described(asset: Hashable, share: float) -> str:
        targets = [name for name in stand_ins.get(asset, [asset]) if name not in names]
        near = _near_matches(str(targets[0]).upper(), spellings)
        through = f", through {listing(targets)}" if asset in stand_ins else ""
        return f"{asset} ({share:.1%}{through}" + (f"; near {' or '.join(near)})" if near else ")")

    largest = unknown.sort_values(ascending=False, kind="stable")
    named = [described(*pair) for pair in largest.iloc[:_MOST_NAMED].items()]
    named += map(str, largest.index[_MOST_NAMED:])
    raise DataError(
        f"the model lacks {counted(len(unknown), 'holding')}, {unknown.sum():.1%} of the book's "
        f"gross value: {', '.join(named)}. Correct the names, give each a proxy (--proxy, "
        "proxies=), or give their prices (--extra, extra=)"
    )


def _near_matches(name: str, spellings: dict[str, str]) -> list[str]:
    """Like spellings, and the same ticker with or without its exchange."""

    def root(text: str) -> str:
        return text.replace(" ", ".").partition(".")[0]

    same = [known for known in sorted(spellings) if root(known) == root(name)]
    like = get_close_matches(name, spellings, 2, 0.7)
    return [spellings[known] for known in dict.fromkeys([*same, *like])][:2]


def _currency_risks(
    lines: pd.DataFrame, mixes: list[Mix], converted: dict[Hashable, str], base: str | None
) -> list[str]:
    """By line, the currency whose risk its asset's returns leave out, or ""."""
    labels = lines["currency"].tolist()
    major = {label: major_unit(label)[0] for label in set(labels) if isinstance(label, str)}
    codes = [code if (code := major.get(label, "")) != base else "" for label in labels]
    for row, (asset, mix) in enumerate(zip(lines["asset"], mixes, strict=False)):
        priced_in = {major_unit(converted[name])[0] if name in converted else None for name in mix}
        if not codes[row] or (priced_in <= {None, base} and asset not in converted):
            continue
        if priced_in != {codes[row]}:
            raise DataError(
                f"{asset} is held in {codes[row]}, but the prices of {listing(mix)} were converted "
                f"from {listing(priced_in - {None})}: make them agree, or fit to local prices"
            )
        codes[row] = ""
    return codes

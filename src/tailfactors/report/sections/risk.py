"""The report's section on what a book can lose, and that section as a page of its own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, TypeGuard

import numpy as np
import pandas as pd
from scipy.special import ndtri

from tailfactors.backtest.forecasts.risk_record import RiskBacktest
from tailfactors.data.calendar import period_label
from tailfactors.data.frames import as_series
from tailfactors.errors import (
    collected_notices,
    copied_notices,
    counted,
    listing,
    notify,
    require_choice,
)
from tailfactors.factors.diagnostics import describe
from tailfactors.factors.estimation.universe import NOT_TRADING
from tailfactors.factors.model import FactorModel, require_model
from tailfactors.report.figures import risk as risk_figures
from tailfactors.report.formats import period_name
from tailfactors.report.page import (
    Block,
    Chart,
    DataTable,
    Finding,
    Fold,
    KeyFigure,
    Notes,
    Report,
    Section,
)
from tailfactors.report.record.words import measure_in_words, span
from tailfactors.report.sections.coverage import coverage_section
from tailfactors.risk.doubts import MATERIAL
from tailfactors.risk.exposures import Exposures, Holdings, as_exposures
from tailfactors.risk.forecast import RiskForecast, forecast_risk
from tailfactors.risk.replay import worst_stretches
from tailfactors.risk.stress import factor_stresses

_AMOUNTS = ("volatility", "var", "normal_var", "es", "loss", "if_errors")
_RESIDUAL = "No factor: the assets' own moves"
_MATERIAL = 0.01


class BookRisk:
    """One book's forecasts. The first, which the page leads with, is for `level` and `horizon`."""

    def __init__(
        self,
        model: FactorModel,
        book: pd.Series | Exposures,
        name: str,
        level: float = 0.99,
        horizon: int = 1,
        factor_names: pd.Series | None = None,
        **drawing: Any,
    ) -> None:
        self.model, self.book, self.name = model, book, name
        self.period = period_name(model.periods_per_year)
        self.forecasts, self.asides = _forecasts(model, book, level, horizon, drawing)
        self.main = next(iter(self.forecasts.values()))
        named = describe.factor_names(model) if factor_names is None else factor_names
        self.names = {**named, "residual": _RESIDUAL}
        self.money = ",.0f" if self.main.var > 1000 else ",.2f"
        self.formats = dict.fromkeys(_AMOUNTS, self.money) if is_money(book) else {}
        self.worst = _worst_both_ways(model, book)
        self.stretch = self.period if horizon == 1 else f"{horizon:,}-{self.period} stretch"
        self.odds = f"one {self.stretch} in {1 / (1 - level):,g}"
        self.measure = measure_in_words(level, horizon, self.period)

    def key_figures(self) -> list[KeyFigure]:
        def figure(label: str, size: float, note: str) -> KeyFigure:
            if not is_money(self.book):
                return KeyFigure(label, f"{size:.1%}", f"Of capital, {note}")
            unit = self.book.book.base_currency or "In money"
            return KeyFigure(label, format(size, self.money), f"{unit}, {note}")

        var = f"exceeded on {self.odds} by {self.name}: the {self.measure} VaR."
        return [
            figure(f"Loss on a bad {self.stretch}", self.main.var, var),
            figure("Average loss beyond it", self.main.es, f"the {self.measure} ES."),
        ]

    def section(
        self, coverage: Sequence[Section] = (), stated: Mapping[str, float] | None = None
    ) -> Section:
        """`coverage` is folded into it, and comes to the top only if the forecasts failed."""
        model, forecasts = self.model, self.forecasts.values()
        table = pd.concat([forecast.summary() for forecast in forecasts])
        table = table.set_axis(pd.Index([*self.forecasts], name="horizon, level"))
        table["normal_var"] = table["volatility"] * ndtri([each.level for each in forecasts])
        by_factor, by_asset = self.main.by_factor.rename(index=self.names), self.main.by_asset
        units = "in money" if self.formats else "as a share of capital"
        parts = (
            DataTable(
                f"risk_by_{by}",
                part[["es", "volatility"]].sort_values("es", ascending=False),
                f"Parts of the {self.measure} ES and of the volatility, {units}. They add up.",
                formats={"volatility": ".3%", "es": ".3%"} | self.formats,
            )
            for by, part in (("factor", by_factor), ("asset", by_asset))
        )
        blocks: list[Block] = [
            f"The risk of {self.name} after {period_label(model.returns.index[-1])}, at today's "
            "volatility and with the fat tails and joint crashes of its history. Value at risk "
            "(VaR) is the loss that is exceeded only as often as the level allows; expected "
            "shortfall (ES) is the average loss when it is.",
            DataTable(
                "risk",
                table[["var", "es", "normal_var", "volatility", "skewness", "excess_kurtosis"]],
                f"Losses {units}, and volatility over the horizon. Normal VaR is what a normal "
                "distribution with the same volatility would give.",
                formats={"volatility": ".2%"} | self.formats,
            ),
            *[Notes(self.asides)] * bool(self.asides),
            Chart(
                "risk_contributions",
                risk_figures.contributions(by_factor["es"], by_asset["es"])[not model.n_factors :],
                f"Of the {self.measure} ES of {self.name}. A negative share is a hedge.",
            ),
            *self._stresses(stated),
            Fold("Every factor's and holding's part", [*parts]),
            *(Fold(each.title, each.blocks) for each in coverage),
        ]
        tests = [
            replace(found, leads=found.tone == "bad")
            for each in coverage
            for found in each.findings
        ]
        return Section(
            "What it can lose",
            blocks,
            [self._finding(), *self._ended(), *self._sources(), *tests],
            "Forecast",
        )

    def _stresses(self, stated: Mapping[str, float] | None) -> Iterator[Block]:
        yield DataTable(
            "worst_stretches",
            self.worst.rename_axis(f"{self.period}s"),
            f"Had {self.name} been bought then, and held."
            + " The last column is the worst if each jump in doubt is an error in the data."
            * ("if_errors" in self.worst),
            ".2%",
            formats=self.formats,
            title="The worst stretches of history",
        )
        if stated:
            losses = pd.Series(stated, dtype=float).rename_axis("test").to_frame("loss")
            yield DataTable("stress", losses, formats=self.formats, title="Your stress tests")
        if self.model.n_factors:
            losses = factor_stresses(self.model, self.book).sort_values("loss", ascending=False)
            yield DataTable(
                "factor_stress",
                losses.rename(index=self.names),
                f"The loss of {self.name} if one factor alone moves against it by 4 standard "
                f"deviations in a {self.period}.",
                formats=self.formats,
                folded="If a factor moves against it",
            )

    def _finding(self) -> Finding:
        length = self.worst["loss"].idxmax()
        start, _, loss, *otherwise = self.worst.loc[length]
        others = {*map(self._amount, otherwise)} - {self._amount(loss)}
        doubt = "".join(f", or {amount} if its jumps are errors" for amount in others)
        return Finding(
            f"On {self.odds}, expect {self.name} to lose over {self._amount(self.main.var)}.",
            f"That is the {self.measure} value at risk (VaR). The average such loss, or expected "
            f"shortfall (ES), is {self._amount(self.main.es)}. The worst "
            f"{length}-{self.period} stretch of this history, from {start}, would "
            f"{'cost' if loss >= 0 else 'gain'} {self._amount(abs(loss))}{doubt}.",
        )

    def _ended(self) -> Iterator[Finding]:
        sizes = (self.book.amounts if isinstance(self.book, Exposures) else self.book).abs()
        reasons = self.model.left_out
        ended = sizes[sizes.index.isin(reasons.index[reasons == NOT_TRADING]) & (sizes > 0)]
        if (share := ended.sum() / (sizes.sum() or 1)) >= _MATERIAL:
            yield Finding(
                f"{share:.0%} of the gross exposure of {self.name} no longer trades.",
                f"That is {listing(ended.sort_values(ascending=False).index)}, whose risk is taken "
                "to be what it was. It may be a total loss, or already cash.",
                "bad",
            )

    def _sources(self) -> Iterator[Finding]:
        if not (self.main.es > 0 and self.model.n_factors):
            return
        by_factor, by_asset = (
            parts["es"] / self.main.es for parts in (self.main.by_factor, self.main.by_asset)
        )
        cause = by_factor.idxmax()
        source = (
            "the assets' own moves" if cause == "residual" else f"the factor {self.names[cause]}"
        )
        yield Finding(
            f"The largest cause of a bad {self.stretch}'s loss is {source}.",
            f"That is {by_factor.max():.0%} of the {self.measure} ES of {self.name}. Split by "
            f"holding instead, the largest part is {by_asset.idxmax()}'s, {by_asset.max():.1%}.",
            leads=False,
        )

    def _amount(self, size: float) -> str:
        if not is_money(book := self.book):
            return f"{size:.1%} of capital"
        money = f"{size:{self.money}} {book.book.base_currency or ''}".strip()
        return f"{money} ({size / book.capital:.1%})" if book.capital > 0 else money


def _worst_both_ways(model: FactorModel, book: pd.Series | Exposures) -> pd.DataFrame:
    """`worst_stretches`; and without the jumps in doubt, if one inside them moves the loss."""
    worst, doubts = worst_stretches(model, book), model.panel.doubts
    labels = [*map(period_label, model.returns.index)] if len(doubts) else []
    spans = zip(worst["from"], worst.index, strict=True) if labels else ()
    rows = [labels.index(start) + step for start, length in spans for step in range(length)]
    if np.isin(doubts.rows, rows).any():
        with collected_notices():
            other = worst_stretches(model.without_doubts(), book)["loss"]
        if ((other - worst["loss"]).abs() > MATERIAL * worst["loss"].abs()).any():
            return worst.assign(if_errors=other)
    return worst


def is_money(book: pd.Series | Exposures | None) -> TypeGuard[Exposures]:
    """And not shares of a capital of 1."""
    return isinstance(book, Exposures) and book.capital != 1


def _forecasts(
    model: FactorModel,
    book: pd.Series | Exposures,
    level: float,
    horizon: int,
    drawing: dict[str, Any],
) -> tuple[dict[str, RiskForecast], list[str]]:
    """The one asked for, then the usual ones; and the notices that only those have."""
    forecasts: dict[str, RiskForecast] = {}
    said: set[str] = set()
    asides: list[str] = []
    usual = product((1, 10 if model.periods_per_year > 100 else 3), (0.99, 0.975))
    for ahead, share in dict.fromkeys([(horizon, level), *usual]):
        label = f"{counted(ahead, period_name(model.periods_per_year))}, {100 * share:g}%"
        with collected_notices() as notices:
            forecast = forecast_risk(model, book, share, ahead, **(drawing if ahead != 1 else {}))
        new = [f"{label}: {each}" if forecasts else each for each in notices if each not in said]
        notify(*new)
        asides += new if forecasts else []
        said.update(notices)
        forecasts[label] = forecast
        if horizon != 1:
            # Enough paths for the level that was asked for may be too few for another.
            drawing = {name: value for name, value in drawing.items() if name == "seed"}
    return forecasts, asides


def risk_report(
    model: FactorModel,
    weights: Holdings,
    record: RiskBacktest | None = None,
    name: str = "the book",
    *,
    level: float = 0.99,
    horizon: int = 1,
    stresses: Mapping[str, float] | None = None,
    **drawing: Any,
) -> Report:
    """A page on one book's risk and, given its record, on whether such forecasts held.

    Args:
        model: from `fit`.
        weights: a Book, or weights by asset.
        record: from `backtest_risk`, for the breach chart and its tests.
        name: what the page calls the book.
        level, horizon: of the forecast that the page leads with.
        stresses: the loss in each of your own stress tests, by name.
        drawing: `n_scenarios` and `seed`, as in `forecast_risk`.

    Returns:
        A `Report`.

    Examples:
        >>> page = tail.risk_report(model, {"S000": 0.6, "S001": 0.4})
        >>> page.findings[0].claim.split(" over")[0]
        'On one day in 100, expect the book to lose'
    """
    require_model(model)
    for option in drawing:
        require_choice("an option of risk_report", option, ("n_scenarios", "seed"))
    with copied_notices() as notices:
        book = as_exposures(model, weights) or as_series(weights, model.assets, "holdings")
        risk = BookRisk(model, book, name, level, horizon, **drawing)
        sections = [risk.section(stated=stresses)]
        if record is not None:
            sections.append(coverage_section(record, name, is_money(book)))
    extent = f"{counted(len(model.assets), 'asset')}, {span(model.returns.index)}"
    facts = {
        "Book": book_in_words(book),
        "Model": f"{counted(model.n_factors, 'factor')}, {extent}",
    }
    page = Report("Risk", extent, sections, key_figures=risk.key_figures(), facts=facts)
    return page.noting(*notices, *model.notices)


def book_in_words(book: pd.Series | Exposures) -> str:
    if is_money(book):
        capital = f"{book.capital:,.0f} {book.book.base_currency or ''}".strip()
        return f"{counted(len(book.book.positions), 'line')}, on a capital of {capital}"
    book = book.book.weights if isinstance(book, Exposures) else book
    return f"{counted(int((book != 0).sum()), 'position')}, {book.sum():z.0%} of capital net"

"""The report's section on what to hold."""

from collections.abc import Iterator

import pandas as pd

from tailfactors.data.calendar import period_label
from tailfactors.data.rates.cash import RiskFree
from tailfactors.errors import counted
from tailfactors.factors.model import FactorModel
from tailfactors.portfolio.expectations import past_cash
from tailfactors.portfolio.summary import in_sample_returns, performance, results_in_doubt
from tailfactors.report.figures import portfolios as charts
from tailfactors.report.formats import opening, period_name
from tailfactors.report.page import (
    Block,
    Chart,
    DataTable,
    Facts,
    Finding,
    Fold,
    Heading,
    KeyFigure,
    Notes,
    Section,
)
from tailfactors.report.record.words import MEANINGS, called, span
from tailfactors.report.sections.through_time import by_group
from tailfactors.risk.forecast import forecast_risk

_YOURS = "Your holdings"
# A solver's zero.
_DUST = 1e-7


def portfolio_section(
    model: FactorModel,
    weights: pd.DataFrame,
    risk_free: RiskFree = 0.0,
    holdings: pd.Series | None = None,
    groups: pd.Series | None = None,
    objection: str = "",
    window: FactorModel | None = None,
) -> Section:
    """`weights` has a column for each strategy, by its title; the first is the one to hold.

    They were chosen on the model of the latest `window`, if that is not `model`. An `objection`
    takes the place of the advice to hold it.
    """
    name = weights.columns[0]
    shown = weights[[name]]
    if holdings is not None:
        shown = pd.concat([shown, holdings.rename(_YOURS)], axis=1).fillna(0.0)
    panels = [charts.largest_weights(shown, "Largest positions, as a share of capital")]
    if groups is not None:
        panels.append(charts.largest_weights(by_group(shown, groups), "Largest groups, net"))
    order = weights[name].abs().sort_values(ascending=False, kind="stable").index
    blocks: list[Block] = [
        f"These are the weights that each strategy would order after "
        f"{period_label(model.returns.index[-1])}, by the rule that the next section tests. A "
        "negative weight is a short position, and what the weights leave of 100% is cash.",
        *[Chart("weights", panels)] * bool(shown.any(axis=None)),
        Heading("The strategies on offer"),
        Facts({title: MEANINGS[title] for title in weights}),
        *_alternatives(model, weights),
        DataTable(
            "weights",
            weights.loc[order],
            default=".2%",
            folded=f"Every weight of every strategy: {counted(len(weights), 'asset')}",
        ),
    ]
    if holdings is not None:
        trades = shown[[_YOURS, name]].assign(trade=shown[name] - shown[_YOURS])
        trades = trades[trades.any(axis=1)].sort_values("trade", key=abs, ascending=False)
        title = f"Trades from your holdings: {trades['trade'].abs().sum():.0%} of capital"
        blocks.append(DataTable("trades", trades.rename_axis("asset"), "", ".2%", folded=title))
    # The window's model lacks a holding that has stopped trading.
    is_whole = window is not None and weights.index[weights.any(axis=1)].isin(window.assets).all()
    hindsight = _hindsight(window if window and is_whole else model, weights, risk_free)
    blocks.append(Fold("These weights, with hindsight", [*hindsight]))
    return Section("What to hold", blocks, [_what_to_hold(weights[name], objection)], "Today")


def invested(weights: pd.Series, is_advised: bool) -> KeyFigure:
    long, short, _ = _sides(weights)
    portfolio = called(str(weights.name), "portfolio")
    note = f"Of capital{', net of shorts' * (short > 0)}, in {portfolio}."
    return KeyFigure("To hold today" if is_advised else "Invested", f"{long - short:z.0%}", note)


def _sides(weights: pd.Series) -> tuple[float, float, int]:
    held = weights[weights.abs() > _DUST]
    return float(held[held > 0].sum()), float(-held[held < 0].sum()) + 0.0, len(held)


def _what_to_hold(weights: pd.Series, objection: str) -> Finding:
    name, (long, short, count) = str(weights.name), _sides(weights)
    sides = [
        f"Largest {side}: "
        + ", ".join(f"{asset} {abs(weight):.1%}" for asset, weight in held.items())
        for side, held in (
            ("longs" if short else "positions", weights[weights > _DUST].nlargest(3)),
            ("shorts", weights[weights < -_DUST].nsmallest(3)),
        )
        if len(held)
    ]
    size = f"{long:.0%} of capital" + f" long and {short:.0%} short" * (short > 0)
    meaning = MEANINGS[name].rstrip(".")
    evidence = ". ".join([f"It seeks {meaning[0].lower()}{meaning[1:]}", *sides]) + "."
    if name == "Mandate" or "views" in name:
        evidence = ". ".join(sides or ["It is all cash"]) + "."
    portfolio = called(name, "portfolio")
    holds = f"{size}, in {counted(count, 'asset')}"
    if objection:
        return Finding(objection, f"{opening(portfolio)} is {holds}. {evidence}", "warn")
    return Finding(f"To hold: {portfolio}, {holds}.", evidence)


def _alternatives(model: FactorModel, weights: pd.DataFrame) -> Iterator[Block]:
    forecast, period = forecast_risk(model, weights), period_name(model.periods_per_year)
    sides = pd.DataFrame([_sides(book) for _, book in weights.items()], weights.columns)
    columns = {
        "long": sides[0],
        "short": sides[1],
        "volatility": forecast.volatility * model.periods_per_year**0.5,
        "var": forecast.var,
        "positions": sides[2],
    }
    yield DataTable(
        "exposure",
        pd.DataFrame(columns).rename_axis("strategy"),
        f"Long and short are shares of capital. Volatility is the next {period}'s, as a yearly "
        f"rate, and VaR the loss that is exceeded on one {period} in 100. Both are forecast from "
        "the whole history, so they can differ from a target that was set on the latest window.",
        ".0%",
    )
    if forecast.notices:
        yield Notes(forecast.notices)


def _hindsight(model: FactorModel, weights: pd.DataFrame, risk_free: RiskFree) -> Iterator[Block]:
    weights = weights.loc[model.assets]
    earned = in_sample_returns(model, weights, risk_free)
    results = performance(earned, model.periods_per_year)
    yield (
        f"In sample: today's weights, held with no costs from {span(earned.index)}. They were "
        "chosen with those returns in view, so do not expect them again."
    )
    yield DataTable(
        "performance",
        results.rename_axis("strategy"),
        f"{_cash_basis(model, risk_free)} The fat-tailed ratio is the cube root of the annual "
        "mean over the excess kurtosis; higher is better.",
    )
    yield from results_in_doubt(model, weights, risk_free, results)
    yield Chart("growth", charts.growth_and_drawdown(earned.iloc[:, :2], "Growth of 1")[0])


def _cash_basis(model: FactorModel, risk_free: RiskFree) -> str:
    if not (cash := past_cash(model, risk_free)).any():
        return "No risk-free rate is taken off these returns."
    rate = f"{cash.mean() * model.periods_per_year:.1%} a year"
    return f"Returns are over cash, at {rate}{' on average' if cash.min() < cash.max() else ''}."

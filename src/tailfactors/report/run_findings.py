"""What a risk run comes to, in a few figures and sentences."""

from collections.abc import Iterator

import pandas as pd

from tailfactors.errors import counted, listing
from tailfactors.factors.estimation.universe import NOT_TRADING, TOO_SHORT
from tailfactors.morning.limit_use import BREACH, NEAR
from tailfactors.morning.result import RiskRun
from tailfactors.morning.stressing import worst_test
from tailfactors.report.formats import period_name, written
from tailfactors.report.page import Finding, KeyFigure
from tailfactors.report.run_tables import forecast_name, money_format, subject

# What is wrong with such a holding, and what follows for the forecast.
_DOUBTS = {
    NOT_TRADING: (
        "no longer trade",
        "The forecast gives them the risk that they had when they did.",
    ),
    TOO_SHORT: ("have too little history", "Their risk leans on that of the typical asset."),
}
# Less of the capital than this is a warning, but no part of the verdict.
_MATERIAL = 0.01


def _amount(run: RiskRun, amount: float) -> str:
    unit = (run.currency or "") if run.in_money else "of capital"
    return f"{amount:z{money_format(run)}} {unit}".strip()


def _both_ways(run: RiskRun, amount: float) -> str:
    return _amount(run, amount) + f" ({amount / run.capital:z.2%} of capital)" * run.in_money


def key_figures(run: RiskRun) -> Iterator[KeyFigure]:
    def figure(label: str, amount: float, is_alarm: bool = False) -> KeyFigure:
        unit = f"{run.currency}, " if run.currency else ""
        note = f"{unit}{amount / run.capital:z.2%} " * run.in_money + "of capital"
        return KeyFigure(label, f"{amount:z{money_format(run)}}", note, is_alarm)

    whose = "Active" if run.is_active else "Book's"
    unbroken = forecast_name(run).replace(" ", "\N{NO-BREAK SPACE}")
    yield figure(f"{whose} VaR, {unbroken}", run.var)
    yield figure(f"{whose} ES, {unbroken}", run.es)
    if run.stress is not None:
        yield figure("Book's worst stress loss", _worst_stress(run.stress)[1])
    if run.profit is not None:
        last = run.profit.iloc[0]
        yield figure(f"Book's profit since {last.name}", last["profit"], bool(last["breach"]))
        if run.is_active:
            yield figure("Active profit", last["active_profit"], bool(last["active_breach"]))
    if run.limits is not None:
        count, near = len(run.breaches), (run.limits["status"] == NEAR).sum()
        note = f"of {len(run.limits):,}, and {near:,} near"
        yield KeyFigure("Limits breached", f"{count:,}", note, count > 0)


def limit_findings(run: RiskRun) -> Iterator[Finding]:
    if run.limits is None:
        return
    uses = run.limits.sort_values("use", ascending=False, kind="stable")
    named = uses.index.to_series() + [f" ({use} used)" for use in written(uses["use"], ",.1%")]
    near = named[uses["status"] == NEAR]
    also = f" Near: {listing(near, 3)}." if len(near) else ""
    if count := len(run.breaches):
        claim = f"{counted(count, 'limit')} {'is' if count == 1 else 'are'} breached."
        yield Finding(claim, f"{listing(named[uses['status'] == BREACH], 5)}.{also}", "bad")
    else:
        evidence = also.strip() or f"The nearest is {named.iloc[0]}."
        yield Finding("No limit is breached.", evidence, "warn" if also else "good")


def risk_findings(run: RiskRun) -> Iterator[Finding]:
    period = period_name(run.periods_per_year)
    stretch = period if run.horizon == 1 else f"{run.horizon:,}-{period} stretch"
    evidence = f"That is its VaR. The average such loss, its ES, is {_both_ways(run, run.es)}."
    if run.is_active:
        evidence += f" The book's own VaR is {_both_ways(run, run.summary['var'].iloc[1])}."
    yield Finding(
        f"On one {stretch} in {1 / (1 - run.level):,g}, expect {subject(run)} to lose over "
        f"{_both_ways(run, run.var)}.",
        evidence,
    )
    if run.unmodelled is None:
        return
    for reason, (fault, effect) in _DOUBTS.items():
        shares = run.unmodelled["exposure"][run.unmodelled["reason"] == reason] / run.capital
        if len(shares):
            named = [f"{asset} ({share:.1%})" for asset, share in shares.items()]
            yield Finding(
                f"Holdings of {shares.abs().sum():.1%} of capital {fault}.",
                f"{listing(named, 5)}. {effect}",
                "warn",
                leads=shares.abs().sum() >= _MATERIAL,
            )


def source_findings(run: RiskRun) -> Iterator[Finding]:
    if not run.es > 0:
        return

    def largest(table: pd.DataFrame) -> tuple[object, str]:
        return table["es"].idxmax(), f"{table['es'].max() / run.es:.0%}"

    holding, share = largest(run.by_asset)
    sources = [
        "By {}, the largest part is {} ({}).".format(tag, *largest(table))
        for tag, table in [*run.by_tag.items()][:2]
    ]
    if len(run.by_factor) > 1:
        by_factor = run.by_factor.drop(index="residual").rename(index=run.factor_names)
        rest = run.by_factor["es"].iloc[-1] / run.es
        sources.append(
            "The largest factor is “{}”, with {}; ".format(*largest(by_factor))
            + f"{rest:z.0%} comes from no factor."
        )
    if run.by_currency is not None:
        sources.append(f"Exchange rates make up {run.by_currency['fx_es'].sum() / run.es:z.0%}.")
    claim = f"Of all holdings, {holding} adds most to the {'active ' * run.is_active}ES: {share}."
    yield Finding(claim, " ".join(sources))


def change_findings(run: RiskRun) -> Iterator[Finding]:
    if run.change is None or run.profit is None:
        return
    var, last = run.change["var"], run.profit.iloc[0]
    causes, change = var.iloc[1:-1], var.iloc[-1] - var.iloc[0]
    parts = ", ".join(f"{name} {size:+z{money_format(run)}}" for name, size in causes.items())
    moved = f"{'rose' if change > 0 else 'fell'} by {_amount(run, abs(change))}"
    is_still = _amount(run, abs(change)) == _amount(run, 0)
    yield Finding(
        f"{'Active ' * run.is_active}VaR {'is unchanged' if is_still else moved} since "
        f"{last.name}.",
        f"By cause: {parts}.",
    )
    span = counted(last["periods"], period_name(run.periods_per_year))
    for prefix, name in {"": "book's loss", "active_": "active loss"}.items():
        if last.get(f"{prefix}breach"):
            loss, forecast = -last[f"{prefix}profit"], last[f"{prefix}var"]
            yield Finding(
                f"The {name} since then exceeded its VaR.",
                f"It was {_both_ways(run, loss)}, against {_amount(run, forecast)} at "
                f"{100 * run.level:g}% over {span}.",
                "bad",
            )


def _worst_stress(tests: pd.DataFrame) -> tuple[object, float]:
    name = worst_test(tests["loss"], tests["kind"])
    return name, float(tests["loss"][name])


def stress_findings(run: RiskRun) -> Iterator[Finding]:
    if run.stress is not None:
        name, loss = _worst_stress(run.stress)
        yield Finding(
            f"The worst stress test is {name}.",
            f"The book {'loses' if loss > 0 else 'gains'} {_both_ways(run, abs(loss))}.",
        )


def trade_findings(run: RiskRun) -> Iterator[Finding]:
    if run.what_if is None:
        return
    for name, row in run.what_if.iloc[1:].iterrows():
        verb = "rise" if row["es_change"] > 0 else "fall"
        evidence = f"At {forecast_name(run)}, it would be {_both_ways(run, row['es'])}."
        yield Finding(
            f"{str(name).capitalize()}, the ES of {subject(run)} would {verb} by "
            f"{_amount(run, abs(row['es_change']))}.",
            evidence,
            leads=False,
        )

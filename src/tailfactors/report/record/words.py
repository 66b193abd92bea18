"""Strategies, mandates and the terms of a run, in plain words and with their units."""

import re
from numbers import Real
from typing import TYPE_CHECKING, Any

import pandas as pd

from tailfactors.data.calendar import period_label
from tailfactors.errors import counted
from tailfactors.report.formats import opening, period_name, title_of

if TYPE_CHECKING:
    from tailfactors.backtest.results.result import WalkForward
    from tailfactors.portfolio.mandates.mandate import Mandate

ON_VIEWS = "fat-tailed on your views"
_MEANINGS = {
    "mandate": "The best portfolio that the mandate allows.",
    ON_VIEWS: "The fat-tailed rule, on your expected returns.",
    "fat-tailed": "The most return for the risk of extreme moves, at a set volatility.",
    "kelly": "The most return for the variance, at a set volatility.",
    "hybrid": "Equal risk in every factor, at a set volatility.",
    "combined": "Halfway between fat-tailed and Kelly, at a set volatility.",
    "power-law": "Weighs each factor's variance and tails together, at a set volatility.",
    "cokurtosis": "The fat-tailed aim, allowing for factors that crash together.",
    "min-variance": "The fully invested portfolio with the least forecast volatility.",
    "ledoit-wolf": "Minimum variance on Ledoit and Wolf's textbook covariance.",
    "gerber": "Minimum variance on Gerber's covariance, which counts only large moves.",
    "equal-weight": "The same share of capital in every asset, fully invested.",
    "targeted-equal-weight": "The same share in every asset, scaled to a set volatility.",
    "benchmark": "The benchmark's weights, traded like the others.",
}
MEANINGS = {title_of(name): meaning for name, meaning in _MEANINGS.items()}
_IN_PROSE = {
    "Targets": "the table of weights",
    "Benchmark": "the benchmark",
    "Equal-weight": "plain equal weight",
    "Targeted equal weight": "equal weight at a set volatility",
    title_of(ON_VIEWS): "the fat-tailed {} on your views",
}
TERMS = {
    "Out of sample": "Each decision used only what was known at the time. In sample is with "
    "hindsight, and flatters.",
    "Volatility": "The standard deviation of returns, a year.",
    "Sharpe ratio": "The mean return, less what cash earned, divided by the volatility.",
    "Drawdown": "The fall in value from a peak.",
    "VaR": "Value at risk: the loss that is exceeded only as often as its level allows, as one "
    "time in 100 at 99%.",
    "ES": "Expected shortfall: the average of the losses beyond the VaR.",
    "Excess kurtosis": "How far extreme moves stand out from ordinary ones. It is 0 for a normal "
    "distribution; more is a fatter tail.",
    "Gross, net": "Long positions plus short ones, and less short ones, as shares of capital.",
    "Turnover": "What is bought plus what is sold in a year, in multiples of capital.",
}
# A field is a share of capital or an annual rate, unless it says otherwise.
_RULES = {
    "FatTailed": "the most return for the tail risk{volatility}",
    "Kelly": "the most return for the variance{volatility}",
    "Hybrid": "equal risk in every factor{volatility}",
    "MinVariance": "the least variance",
    "MinFourthMoment": "the least fourth moment",
    "MinExpectedShortfall": "the least expected shortfall at {level}",
    "MinTrackingError": "the least tracking error",
    "MaxReturn": "the most expected return",
    "MaxSharpe": "the highest Sharpe ratio",
    "MeanVariance": "return against variance, at a risk aversion of {risk_aversion}",
    "MeanVarianceSkewnessKurtosis": "four moments, at a risk aversion of {risk_aversion}",
    "RiskBudget": "a budget of {measure} for each {by}",
    "Bounds": "each {active}weight {range}",
    "GroupLimits": "each group's {active}weight {range}",
    "FactorLimits": "each {active}factor loading {range}",
    "LinearLimits": "each {active}weighted score {range}",
    "Budget": "net exposure of {total}{most}",
    "GrossLeverage": "gross exposure at most {limit}",
    "MaxHoldings": "at most {count} holdings",
    "MinPosition": "no position under {size}",
    "Ucits": "the UCITS limits",
    "TargetReturn": "expected return at least {least} a year",
    "TargetVolatility": "volatility at most {volatility} a year",
    "TrackingError": "tracking error at most {limit} a year",
    "ShortfallLimit": "one period's expected shortfall at {level} at most {limit}",
    "Turnover": "at most {limit} of capital traded at a rebalance",
    "TradingCosts": "allowing {bps} for trading",
    "BorrowCosts": "allowing {bps} a year for shorts",
    "MarketImpact": "allowing for market impact",
}


def called(title: str, noun: str = "strategy") -> str:
    """As in the middle of a sentence."""
    if title == "Mandate":
        return "the mandate" if noun == "strategy" else f"the mandate's {noun}"
    if title in _IN_PROSE:
        return _IN_PROSE[title].format(noun)
    is_ours = title in MEANINGS and not title.startswith(("Kelly", "Ledoit", "Gerber"))
    return f"the {title.lower() if is_ours else title} {noun}"


def mandate_in_words(mandate: "Mandate") -> str:
    return opening("; ".join(map(_rule, (mandate.objective, *mandate.constraints))))


def _rule(rule: Any) -> str:
    kind = type(rule).__name__
    if kind not in _RULES:
        return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", kind).lower()
    is_share = kind not in ("FactorLimits", "LinearLimits")
    fields = {name: _amount(name, value, is_share) for name, value in vars(rule).items()}
    sides = {"at least": fields.get("lower"), "at most": fields.get("upper")}
    fields["range"] = " and ".join(f"{side} {size}" for side, size in sides.items() if size)
    fields["active"] = "active " * bool(fields.get("benchmark"))
    fields["most"] = f" to {fields['most']}" if fields.get("most") else ""
    if kind in ("FatTailed", "Kelly", "Hybrid") and fields["volatility"]:
        fields["volatility"] = f" at {fields['volatility']} volatility a year"
    return _RULES[kind].format_map(fields)


def _amount(name: str, value: Any, is_share: bool) -> str:
    if not isinstance(value, Real):
        return value if isinstance(value, str) else "" if value is None else "its own figure"
    if name == "bps":
        return f"{value:g} basis points"
    is_share = is_share and name not in ("count", "risk_aversion")
    return f"{100 * float(value):g}%" if is_share else f"{value:g}"


def measure_in_words(level: float, horizon: int, period: str) -> str:
    return f"{'one' if horizon == 1 else format(horizon, ',')}-{period} {100 * level:g}%"


def span(index: pd.Index) -> str:
    return f"{period_label(index[0])} to {period_label(index[-1])}"


def run_facts(run: "WalkForward") -> dict[str, str]:
    """What was run."""
    period, (firsts, stops) = period_name(run.periods_per_year), zip(*run.windows, strict=True)
    length, steps = stops[0] - firsts[0], pd.Series(stops).diff().dropna()
    is_expanding = len(firsts) > 1 and firsts[-1] == 0
    rebalances = counted(len(stops), "time")
    if len(steps):
        about = "about " * (steps.nunique() > 1)
        rebalances += f", {about}every {counted(round(steps.median()), period)}"
    rebalances += f", trading {counted(run.lag, period)} later" * bool(run.lag)
    if resized := len(run.resizings):
        rebalances += f"; and resized {counted(resized, 'time')} between, as risk jumped or passed"
    rate = f"{run.risk_free:.1%} a year{' on average' * (run.cash.nunique() > 1)}"
    facts = {
        "Tested": f"{span(run.returns.index)}: {counted(len(run.returns), period)}",
        "Window": f"Each decision saw {'all of the past, from' if is_expanding else 'the last'} "
        f"{counted(length, period)}",
        "Rebalanced": rebalances,
        "Costs": opening(run.charges),
        "Cash": f"Earns, and costs to borrow, {rate}" if run.cash.any() else "Earns no interest",
    }
    # A table of weights needs no past.
    return {term: words for term, words in facts.items() if term != "Window" or length > 1}

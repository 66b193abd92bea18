"""The default portfolio out of sample, on every daily market of returns, against its targets.

Run `python -m benchmarks.evidence_strategies`, with any markets' names to run only those.
"""

import sys
import warnings

import pandas as pd

import tailfactors as tail
from benchmarks.harness import market_data, print_table
from benchmarks.risk_evidence.markets import DESIGN, INDEX, JUDGE, Market
from tailfactors.backtest.targeted import TargetedRule

MOST_ASSETS, TARGET = 150, 0.10
DEFAULT, KELLY, EQUAL, PAPER = "default", "Kelly", "equal weight", "the paper's"
UNRESIZED, LONG_RUN = "default, not resized", "default, long-run sizing"
EQUAL_UNRESIZED, CUBE_ROOT = "equal weight, not resized", "cube root on the prior"


def cube_root(past: tail.Past, _: None) -> pd.Series:
    """The default's means, stated as numbers, which the paper's formula takes as known."""
    model = past.model()
    rule = TargetedRule(
        "fat-tailed", expected_returns=tail.posterior_returns(model), max_leverage=4
    )
    return rule.decide(past.source(model), 0.0, None)[0]


# None is tracked, so all of them share each window's fit.
STRATEGIES = {
    PAPER: tail.strategy("fat-tailed", expected_returns="history", track=False),
    LONG_RUN: tail.strategy("fat-tailed", sizing="long-run"),
    UNRESIZED: tail.strategy("fat-tailed", resize=False),
    DEFAULT: tail.strategy("fat-tailed"),
    KELLY: tail.strategy("kelly"),
    CUBE_ROOT: tail.Strategy(CUBE_ROOT, lambda: cube_root, has_memory=False),
    EQUAL: tail.strategy("targeted-equal-weight"),
    EQUAL_UNRESIZED: tail.strategy("targeted-equal-weight", resize=False),
}
FIGURES = {
    "volatility": "Volatility, %",
    "monthly_volatility": "Volatility of 21-day returns, %",
    "sharpe_ratio": "Sharpe ratio",
    "unfinanced": "Sharpe ratio with cash at zero",
    "es": "ES, %",
    "excess_kurtosis": "Excess kurtosis",
    "max_drawdown": "Worst drawdown, %",
    "turnover": "Turnover",
    "gross": "Gross",
}


def cash_rate() -> pd.Series:
    """The three-month Treasury yield, and before there was one the one-year yield."""
    path = market_data() / "markets" / "us_treasury_yields.csv.gz"
    yields = pd.read_csv(path, index_col=0, parse_dates=True).sort_index()
    return yields["DGS3MO"].fillna(yields["DGS1"]).dropna() / 100


def run(market: Market) -> pd.DataFrame:
    returns = market.returns(MOST_ASSETS).drop(columns=INDEX, errors="ignore")
    results = tail.walk_forward(
        returns, STRATEGIES, 756, 21, cost_bps=5, borrow_bps=50, risk_free=cash_rate()
    )
    table = tail.summarise(results)
    for name, result in results.items():
        excess, year = result.excess_returns, result.periods_per_year
        unfinanced = excess + result.exposure["net"] * result.cash
        table.loc[name, "monthly_volatility"] = excess.rolling(21).sum().std() * (year / 21) ** 0.5
        table.loc[name, "unfinanced"] = unfinanced.mean() / unfinanced.std() * year**0.5
    table[["volatility", "monthly_volatility", "es", "max_drawdown"]] *= 100
    return table[[*FIGURES, "failures"]]


def targets(figures: pd.DataFrame) -> dict[str, str]:
    """`figures` has a row for each market, and a column for each figure and strategy."""
    es, medians, count = figures["es"], figures.median(), len(figures)
    on_target = (figures["volatility", DEFAULT] / (100 * TARGET) - 1).abs() <= 0.1
    sharpe, kurtosis = medians["sharpe_ratio"], medians["excess_kurtosis"]
    return {
        "Volatility within 10% of the target": f"{on_target.sum()} of {count}",
        **{
            f"ES below that of {other}": f"{(es[DEFAULT] < es[other]).sum()} of {count}"
            for other in (KELLY, EQUAL, EQUAL_UNRESIZED)
        },
        "Median Sharpe ratio, and equal weight's": f"{sharpe[DEFAULT]:.2f}, {sharpe[EQUAL]:.2f}",
        "Median kurtosis, and the paper's": f"{kurtosis[DEFAULT]:.1f}, {kurtosis[PAPER]:.1f}",
    }


def show(tables: dict[str, pd.DataFrame]) -> None:
    figures = pd.concat(tables).unstack(sort=False)
    is_design = figures.index.isin([market.name for market in DESIGN])
    halves = {"Design": figures[is_design], "Held out": figures[~is_design], "All": figures}
    print_table("Targets", pd.DataFrame({k: targets(v) for k, v in halves.items() if len(v)}))
    medians = figures.median().unstack(0, sort=False)[list(FIGURES)].rename(columns=FIGURES)
    print_table("Medians over the markets", medians, ".2f")
    for figure, title in FIGURES.items():
        print_table(title, figures[figure], ".2f")
    print_table("Failed rebalances", figures["failures"])


def main(names: list[str]) -> None:
    markets = [m for m in (*DESIGN, *JUDGE) if m.kind == "simple" and not m.is_monthly]
    show({market.name: run(market) for market in markets if market.name in names or not names})


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(sys.argv[1:])

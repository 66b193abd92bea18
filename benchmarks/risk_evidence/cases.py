"""Books and days that are hard to forecast. Run `python -m benchmarks.risk_evidence.cases`."""

import sys
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

import tailfactors as tail
from benchmarks.harness import print_table
from benchmarks.risk_evidence import ours
from benchmarks.risk_evidence.markets import DESIGN, INDEX, JUDGE
from benchmarks.risk_evidence.stretches import stretches

_MARKETS = {market.name: market for market in DESIGN + JUDGE}
_WINDOW, _EVERY, _REFITS = 756, 63, 12

Row = tuple[str, str]


def limits() -> Iterator[Row]:
    """The most 12-1 momentum within a limit, on every stock, held for a quarter."""
    for name in ("sp500_1998_2013", "sp500_2010_2025"):
        market, earned = _MARKETS[name], []
        returns = market.returns().drop(columns=INDEX, errors="ignore")
        for stretch in stretches(market, returns, _EVERY, _REFITS):
            model, momentum = ours.fit(stretch.past), (1 + stretch.past[-252:-21]).prod() - 1
            tracking, neutral = (
                tail.optimize(model, tail.MaxReturn(), rules, expected_returns=momentum / 100)
                for rules in (
                    [tail.LongOnly(), tail.TrackingError(0.02)],
                    [tail.Budget(0), tail.TargetVolatility(0.05)],
                )
            )
            active = tracking - model.investable / model.investable.sum()
            earned.append(stretch.earned[stretch.origins(1)] @ np.c_[active, neutral])
        realised = np.sqrt(252) * np.concatenate(earned).std(axis=0)
        yield f"{name}: a 2% tracking error realises", f"{realised[0]:.1%}"
        yield f"{name}: a 5% volatility limit realises", f"{realised[1]:.1%}"


def funds() -> Iterator[Row]:
    """One-day 99% VaR, refitted every quarter."""
    returns = _MARKETS["etfs"].returns().loc["2015":"2022"]
    books = {
        "GLD - IAU": {"GLD": 1, "IAU": -1},
        "HYG - JNK": {"HYG": 1, "JNK": -1},
        "SPY + SH": {"SPY": 1, "SH": 1},
        "SHY": {"SHY": 1},
    }
    run = tail.backtest_risk(returns, pd.DataFrame(books).fillna(0.0), method="pca")
    for book, row in run.summary().iterrows():
        yield f"{book}, 2018-22: breaches", f"{row.breach_rate:.2%}, Kupiec p = {row.kupiec:.2f}"
    yield "SHY in 2022: breaches", str((-run.returns > run.var).loc["2022", "SHY"].sum())


def regimes() -> Iterator[Row]:
    """A model that is fitted before a break, and only updated after it."""
    rates = _MARKETS["ecb_fx"].returns()
    past = rates.loc[:"2015-01-14"].iloc[-_WINDOW:].dropna(axis=1)
    later = rates.loc["2015-01-15":, past.columns].iloc[:60]
    model, breaches = ours.fit(past), np.zeros(2, int)
    books = pd.DataFrame({"long": {"CHF": 1.0}, "short": {"CHF": -1.0}})
    for row in range(1, len(later)):
        model = model.update(later.iloc[[row - 1]])
        breaches += -later["CHF"].iloc[row] * books.iloc[0] > tail.forecast_risk(model, books).var
    yield "The franc, 59 days after its peg broke: breaches, long and short", f"{breaches.tolist()}"

    refitted = ours.fit(pd.concat([past, later[:20]])[-_WINDOW:])
    updated = ours.fit(past).update(later[:20])
    figures = [tail.forecast_risk(each, {"CHF": 1}).volatility for each in (updated, refitted)]
    figure = ", ".join(f"{each:.2%}" for each in (*figures, later["CHF"][20:40].std()))
    yield "Its volatility after 20 days: updated, refitted, and over the next 20", figure

    stocks = _MARKETS["sp500_joined"].returns().loc[:"2008-09-19"].dropna(axis=1)
    updated = ours.fit(stocks.loc[:"2008-08-29"]).update(stocks.loc["2008-08-30":])
    risks = (tail.forecast_risk(each, {"AIG": 1}) for each in (updated, ours.fit(stocks)))
    figures = " and ".join(f"{risk.volatility:.1%}" for risk in risks)
    yield "AIG on 2008-09-19: daily volatility, updated and refitted", figures


def closing_hours() -> Iterator[Row]:
    past = _MARKETS["world_indices"].returns().loc[:"2008-08"].iloc[-_WINDOW:]
    model = ours.fit(past.loc[:, past.notna().mean() > 0.85])
    loss = tail.stress(model, {"Nikkei 225": 1}, assets={"S&P 500": -0.2}).loss
    spans = (past.fillna(0.0).rolling(days).sum() for days in (5, 20))
    betas = (each["Nikkei 225"].cov(each["S&P 500"]) / each["S&P 500"].var() for each in spans)
    figure = ", ".join(f"{each:.0%}" for each in (loss, *(0.2 * beta for beta in betas)))
    yield "The Nikkei's loss if the S&P falls 20%, August 2008: ours, 5- and 20-day betas", figure


def hidden() -> Iterator[Row]:
    """Each fund in turn is left out of the history that is replayed."""
    returns = _MARKETS["etfs"].returns()
    model = ours.fit(returns.loc["2021":"2024"])
    for fund in ("VGLT", "VOO", "IAU", "JNK", "EEM", "LQD", "XLF"):
        replays = (
            tail.replay(model, {fund: 1}, "2020-02-20", "2020-03-23", returns=table)
            for table in (returns.drop(columns=fund), returns)
        )
        figures = ", ".join(f"{-each.loss:.1%}" for each in replays)
        yield f"{fund} in the crash of 2020: imputed, and true", figures


def bystanders() -> Iterator[Row]:
    """A book's risk should hardly depend on what else is in the panel."""
    stocks = _MARKETS["sp500_2010_2025"].returns().dropna(axis=1).iloc[:, ::40].iloc[:, :9]
    coins = _MARKETS["crypto"].returns()
    coins = (1 + coins.loc[:, coins.loc["2018":].notna().all()].iloc[:, :18]).cumprod()
    both = stocks.join(coins.reindex(stocks.index).pct_change()).loc["2018":].dropna()
    book, changes = pd.Series(1 / 9, stocks.columns), []
    for stop in range(500, len(both), 21):
        alone, joined = (ours.fit(table[:stop]) for table in (both[book.index], both))
        changes.append(tail.forecast_risk(joined, book).var / tail.forecast_risk(alone, book).var)
    sizes = np.abs(np.array(changes) - 1)
    figure = f"{np.median(sizes):.0%} at the median, {sizes.max():.0%} at most"
    yield f"Nine stocks' VaR changes when {coins.shape[1]} coins join the panel", figure


if __name__ == "__main__":
    warnings.simplefilter("ignore", tail.TailFactorsWarning)
    parts = [limits, funds, regimes, closing_hours, hidden, bystanders]
    chosen = [part for part in parts if part.__name__ in sys.argv[1:]] or parts
    rows = dict(row for part in chosen for row in part())
    print_table("Hard cases", pd.Series(rows).to_frame("Measured"))

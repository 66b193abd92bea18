"""Each target beside what was measured."""

from collections.abc import Iterator

import pandas as pd

from benchmarks.risk_evidence.markets import DESIGN, JUDGE
from benchmarks.risk_evidence.scores import CELL, scores

# With fewer dates, a right model's breach rate strays outside the target too often to tell.
_ENOUGH_DATES = 1000

Row = tuple[str, str, bool]


def forecast_targets(record: pd.DataFrame) -> Iterator[Row]:
    cells = scores(record, CELL)
    fixed = cells.drop("optimised", level="family")
    # Book by book, or minimum variance would hide what momentum misses.
    optimised = scores(record[record["family"] == "optimised"], ["market", "book", "horizon"])
    for target, part, high in (
        ("Realised over forecast volatility 0.9-1.1 in every cell", fixed, 1.1),
        ("The same 0.9-1.2 for each optimised book", optimised, 1.2),
    ):
        target, figure, is_met = _within(target, part["ratio"], 0.9, high)
        beyond = _outside(part["ratio"], 0.9, high) > 2 * part["error"]
        yield target, f"{figure}; {beyond.sum()} out by over two standard errors", is_met
    markets = scores(record, ["market", "horizon"])
    if len(rates := markets.loc[markets["dates"] >= _ENOUGH_DATES, "breach %"]):
        yield _within(f"Breaches 0.7-1.4% in markets of {_ENOUGH_DATES:,} dates", rates, 0.7, 1.4)
    for loss, name in (("pinball", "Pinball loss"), ("fz0", "FZ0")):
        excess = cells.filter(like=loss).max(axis=1)
        yield _within(f"{name} at most 2% above the best peer's in every cell", excess, -100, 2)
    if "pinball garch" in cells:
        yield _against_garch(cells["pinball garch"])


def _against_garch(excess: pd.Series) -> Row:
    """Sixty months are too few for GARCH, and it can diverge. So daily cells must pass too."""
    monthly = [market.name for market in DESIGN + JUDGE if market.is_monthly]
    daily = excess[~excess.index.isin(monthly, level="market")]
    figure = f"{excess.mean():+.1f}%" + "".join(
        f"; median daily cell {median:+.1f}% at {horizon}"
        for horizon, median in daily.groupby("horizon").median().items()
    )
    is_met = excess.mean() <= -3 and (daily.empty or max(daily.mean(), daily.median()) <= -3)
    return "Pinball loss 3% below GARCH's on average, aiming for 5%", figure, is_met


def variance_targets(table: pd.DataFrame) -> Iterator[Row]:
    best = table[["anchor", "dcc-nl"]].min(axis=1)
    yield _within("Minimum variance no more volatile than either peer", table["ours"] / best, 0, 1)
    mean = 100 * (table["ours"] / table["anchor"] - 1).mean()
    yield "Minimum variance 2% below the anchor on average", f"{mean:+.1f}%", mean <= -2
    trading = table["turnover ours"] / table["turnover anchor"]
    yield _within("Turnover at most 1.2 times the anchor's", trading, 0, 1.2)


def regret_target(regret: float) -> Row:
    return "Regret of 4.7 or less", f"{regret:.2f}", regret <= 4.7


def as_table(rows: list[Row]) -> pd.DataFrame:
    cells = {target: (figure, "met" if is_met else "missed") for target, figure, is_met in rows}
    return pd.DataFrame.from_dict(cells, orient="index", columns=["Measured", "Verdict"])


def _outside(figures: pd.Series, low: float, high: float) -> pd.Series:
    return pd.concat([low - figures, figures - high], axis=1).max(axis=1)


def _within(target: str, figures: pd.Series, low: float, high: float) -> Row:
    inside, worst = figures.between(low, high), _outside(figures, low, high).idxmax()
    place = ", ".join(map(str, worst)) if isinstance(worst, tuple) else worst
    figure = f"{inside.sum()} of {len(figures)}; worst {figures[worst]:.3g} ({place})"
    return target, figure, bool(inside.all())

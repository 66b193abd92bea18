"""Read what cash earns from a file: annual rates, or a bill's prices or returns."""

import re
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from tailfactors.data.calendar import periods_per_year
from tailfactors.data.options import ReadOptions
from tailfactors.data.panel import Panel
from tailfactors.data.rates.cash import MOST_VOLATILITY
from tailfactors.data.read import read_panel
from tailfactors.data.read.file_quotes import read_files
from tailfactors.data.read.vocabulary import says_percent, word
from tailfactors.errors import DataError, collected_notices, listing, notify

# Annual rates in percent, and as fractions; then a bill, in the reader's own words.
CashValues = Literal["yields", "rates", "prices", "returns", "percent"]

_READ_AS = {
    "yields": "annual rates in percent",
    "rates": "annual rates as fractions",
    "prices": "a bill's prices",
    "returns": "a bill's returns",
    "percent": "a bill's percent returns",
}
# FRED's series of short rates, which are all in percent.
_FRED = re.compile(r"(dgs|dtb|gs|tb)\d+\w*|dff|effr|fedfunds|sofr")
# Cash seldom pays more than this in a year.
_HIGHEST_RATE = 0.25


def read_cash(
    path: Path, column: str | None = None, values: CashValues | None = None
) -> pd.Series | Panel:
    """Dated annual fractions, or the Panel of a bill: either serves as `risk_free`."""
    with collected_notices() as notices:
        quotes = read_files(path, ReadOptions(column=column)).quotes
    names = [asset for one in quotes for asset in one.assets]
    if len(names) != 1:
        raise DataError(f"{path} holds {listing(names)}: choose one with --risk-free-column")
    (only,) = quotes
    numbers = only.frame().iloc[:, 0].dropna()
    if numbers.empty:
        raise DataError(f"{path} has dates but no values: export it again")
    if values is None:
        is_marked = only.has_percent_signs
        values = "yields" if is_marked else _evident(numbers, only.field or names[0], path)
        notify(
            f"Read {path} as {_READ_AS[values]}, ending at "
            + format(numbers.iloc[-1], ".2%" if is_marked else "g")
            + "; --risk-free-values says otherwise."
        )
    if values in ("yields", "rates"):
        notify(*notices)
        # The reader has already divided numbers that carry a percent sign.
        return numbers / 100 if values == "yields" and not only.has_percent_signs else numbers
    bill = read_panel(path, column=column, values=values)
    notify(*bill.notices)
    return bill


def _evident(numbers: pd.Series, heading: str, path: Path) -> CashValues:
    if _FRED.fullmatch(word(heading)):
        return "yields"
    if _accrues(numbers):
        return "prices"
    # In Kenneth French's files, RF is the percent earned in each period.
    if word(heading) != "rf":
        if says_percent(heading) or numbers.abs().max() > _HIGHEST_RATE:
            return "yields"
        # A percent is quoted to three places at most.
        if not np.allclose(numbers, numbers.round(3), rtol=0, atol=1e-7):
            return "rates"
    raise DataError(
        f"{path}: cannot tell what {numbers.iloc[-1]:g} means: give --risk-free-values yields "
        "(percent a year), rates (fractions a year), or returns or percent (earned each period)"
    )


def _accrues(numbers: pd.Series) -> bool:
    """A bill's price is steady, and either too high for a rate or mostly rising."""
    if len(numbers) < 3 or numbers.min() <= _HIGHEST_RATE:
        return False
    steps = np.diff(np.log(numbers.to_numpy()))
    per_year = periods_per_year(numbers.index)
    is_steady = (
        steps.std() * np.sqrt(per_year) < MOST_VOLATILITY
        and abs(steps.mean()) * per_year < _HIGHEST_RATE
    )
    is_high = numbers.min() > 100 * _HIGHEST_RATE
    # The price of something risky is still a price, and is refused as one.
    return bool(numbers.min() > 60 or (is_steady and (is_high or np.mean(steps > 0) > 0.75)))

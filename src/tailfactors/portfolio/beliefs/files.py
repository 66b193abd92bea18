"""A file of expected returns, or of views."""

from collections.abc import Iterator
from typing import Unpack

import numpy as np
import pandas as pd

from tailfactors.data.options import DecimalMark, NumberKeywords, read_options
from tailfactors.data.read import vocabulary
from tailfactors.data.read.cells.numbers import read_numbers
from tailfactors.data.read.tables.by_ticker import ByTicker, FilePath, chosen_column, open_by_ticker
from tailfactors.data.read.vocabulary import first_named
from tailfactors.data.side_tables import read_series
from tailfactors.errors import DataError, OptionError, collected_notices, notify
from tailfactors.portfolio.beliefs.views import View


def read_expected_returns(
    path: FilePath, **options: Unpack[NumberKeywords]
) -> pd.Series | list[View]:
    """What `expected_returns` takes: annual numbers by asset, as `read_series` gives, or views.

    With a column named "over" or "confidence", each row is a `View`. A blank in the first makes it
    outright, and in the second certain. " + " joins assets into an equally weighted basket.

    Args:
        path: the file.
        options: those of `read_series`.

    Returns:
        Numbers by asset, or a list of views.

    Examples:
        >>> with open("views.csv", "w") as file:
        ...     _ = file.write("asset,over,expected_return\\nTLT,,-5%\\nEEM + EFA,SPY,2%")
        >>> [view.expected_return for view in tail.read_expected_returns("views.csv")]
        [-0.05, 0.02]
    """
    chosen = read_options(options, NumberKeywords)
    with collected_notices() as notices:
        listed = open_by_ticker(path, chosen)
    over = first_named(listed.table.names, ("over", "versus", "vs"))
    confidence = first_named(listed.table.names, ("confidence",))
    if over is None and confidence is None:
        return read_series(path, **options)
    notify(*notices)
    return list(_views(listed, over, confidence, chosen.decimal))


def _views(
    listed: ByTicker, over: int | None, confidence: int | None, decimal: DecimalMark | None
) -> Iterator[View]:
    table, assets, others = listed

    def fractions(position: int) -> np.ndarray:
        values, has_signs = read_numbers(table, [position], decimal)
        is_percent = not has_signs and vocabulary.says_percent(table.names[position])
        return values[:, 0] / (100 if is_percent else 1)

    if not (rest := [at for at in others if at not in (over, confidence)]):
        raise DataError(f"{table.place} states no returns: add a column named expected_return")
    stated = fractions(chosen_column(table, None, rest, vocabulary.EXPECTED))
    sure = np.ones(len(assets)) if confidence is None else fractions(confidence)
    against = [""] * len(assets) if over is None else table.text(over)
    for row, asset in enumerate(assets):
        try:
            yield View(
                asset.split(" + "),
                float(stated[row]),
                over=against[row].split(" + ") if against[row] else None,
                confidence=1.0 if np.isnan(sure[row]) else float(sure[row]),
            )
        except OptionError as error:
            raise DataError(f"{table.at(row)}: {error}") from None

import pandas as pd
import polars as pl
import pytest
from planted import planted_panel

import tailfactors as tail

RETURNS = planted_panel(200, 8).returns.rename(columns={"S000": "<b>x"})
POLARS = pl.from_pandas(RETURNS.reset_index())
BOOKS = pd.DataFrame({"<b>x": 1 / 8}, RETURNS.columns)


@pytest.mark.parametrize(
    ("make", "word"),
    [
        (lambda data: tail.fit(data), "excess_kurtosis"),
        (lambda data: tail.reliability(tail.fit(data), 20), "stability"),
        (lambda data: tail.forecast_risk(tail.fit(data), BOOKS), "var"),
        (lambda data: tail.stress(tail.fit(data), BOOKS, assets={"<b>x": -0.1}), "loss"),
        (lambda data: tail.walk_forward(data, "kelly", 150), "turnover"),
        (lambda data: tail.backtest_risk(data, BOOKS, window=190), "kupiec"),
    ],
)
def test_a_result_shows_whole_from_pandas_or_polars_and_keeps_labels_as_text(make, word):
    result = make(RETURNS)
    assert word in repr(result)
    assert "..." not in repr(result)
    assert word in result._repr_html_()
    assert "<b>" not in result._repr_html_()
    assert repr(make(POLARS)) == repr(result)

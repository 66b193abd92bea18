import numpy as np
import pandas as pd
import pytest
from world import CURRENCIES, TENORS, panel_of, world

import tailfactors as tail
from tailfactors.data.rates.curve import tenor_of

pytestmark = pytest.mark.filterwarnings("ignore::tailfactors.TailFactorsWarning")


@pytest.mark.parametrize(
    ("name", "years"),
    [
        ("DGS10", 10),
        ("DGS3MO", 0.25),
        ("10 Yr", 10),
        ("1.5 Month", 0.125),
        ("3M", 0.25),
        ("BC_30YEAR", 30),
        ("US2YT=RR", 2),
        ("^TNX", 10),
        ("T10Y2Y", None),
        ("AAPL", None),
    ],
)
def test_tenors(name, years):
    assert tenor_of(name) == years


def test_returns_are_those_of_discounted_cash_flows():
    yields = world().yields[:45] / 100
    returns = tail.read_yields(100 * yields).returns
    for (bought, old), (sold, new) in zip(yields.iterrows(), yields[1:].iterrows(), strict=False):
        held = (sold - bought).days / 365.25
        for name in ("2Y", "10Y", "30Y"):
            rate = np.interp(TENORS[name] - held, list(TENORS.values()), new)
            discounts = (1 + rate / 2) ** (2 * held - np.arange(1, 2 * TENORS[name] + 1))
            price = old[name] / 2 * discounts.sum() + discounts[-1]
            assert returns.loc[sold, name] == pytest.approx(price - 1, abs=1e-12)


@pytest.mark.parametrize("level", [4.0, 0.0, -0.5])
def test_a_flat_still_curve_earns_its_yield(level):
    dates = pd.date_range("2021-01-01", periods=366)
    returns = tail.read_yields(pd.DataFrame(level, dates, ["1M", "10Y"])).returns
    np.testing.assert_allclose((1 + returns).prod(), (1 + level / 200) ** (2 * 365 / 365.25))


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda yields: yields / 100, "fractions"),
        (lambda yields: yields * 100, "in percent"),
        (lambda yields: yields.rename(columns={"2Y": "note"}), "tenor of note"),
        (lambda yields: yields.rename(columns={"2Y": "DGS10"}), "share a tenor"),
    ],
)
def test_bad_yields(spoil, words):
    with pytest.raises(tail.DataError, match=words):
        tail.read_yields(spoil(world().yields))


@pytest.mark.parametrize("way", ["together", "apart", "yields first", "renamed", "in euros"])
def test_one_row_updates_match_the_whole_files(tmp_path, way):
    def read(prices, yields):
        panel = tail.join(panel_of(prices, tmp_path), tail.read_yields(yields))
        currencies = CURRENCIES | dict.fromkeys(TENORS, "USD")
        return tail.in_currency(panel, currencies, rates, "EUR") if way == "in euros" else panel

    prices, rates, yields = world()
    # The bond market is shut on the second of these days.
    days = prices.index[748:752]
    early = read(prices[:748], yields[: prices.index[747]])
    tail.save_model(tail.fit(early, method="pca"), tmp_path / "model.npz")
    model = tail.load_model(tmp_path / "model.npz")
    for day in days:
        row, last = prices[day:day], yields[:day][-1:]
        if way in ("apart", "yields first"):
            parts = [panel_of(row, tmp_path), tail.read_yields(last)]
            for part in parts if way == "apart" else parts[::-1]:
                model = model.update(part)
        else:
            names = {"10Y": "DGS10", "2Y": "2 Yr"} if way == "renamed" else {}
            model = model.update(read(row, last.rename(columns=names)))
    whole = read(prices[:752], yields).returns
    assert whole["10Y"][-4:].isna().sum() == 1
    np.testing.assert_allclose(model.returns, whole, atol=1e-12)


def test_yields_alone_are_updated():
    yields = world().yields
    model = tail.fit(tail.read_yields(yields[:-3]), method="pca")
    updated = model.update(tail.read_yields(yields[-3:-2])).update(tail.read_yields(yields[-2:]))
    np.testing.assert_allclose(updated.returns, tail.read_yields(yields).returns, atol=1e-14)
    with pytest.raises(tail.DataError, match="leaves out"):
        tail.fit(tail.read_yields(yields[:-40]), method="pca").update(tail.read_yields(yields[-1:]))


def test_an_update_stops_where_its_rows_do():
    returns = tail.read_yields(world().yields).returns
    model = tail.fit(returns[:500], method="pca").update(returns[500:503])
    np.testing.assert_allclose(model.returns, returns[:503], atol=1e-14)


def test_join_compounds_into_the_first_calendar(tmp_path):
    prices = world().prices[["Q0", "Q1"]]
    weekly = prices[4:600:5]
    joined = tail.join(panel_of(weekly[["Q0"]], tmp_path), panel_of(prices[["Q1"]], tmp_path))
    np.testing.assert_allclose(joined.returns, weekly.pct_change()[1:])
    assert joined.last_prices["Q1"] == (weekly.index[-1], pytest.approx(weekly["Q1"].iloc[-1]))
    with pytest.raises(tail.DataError, match="too few"):
        tail.join(panel_of(prices[["Q1"]], tmp_path), panel_of(weekly[["Q0"]], tmp_path))


@pytest.mark.parametrize(("fund", "bond"), [("TLT", "DGS20"), ("IEF", "DGS7")])
def test_bonds_track_treasury_funds(market_data, fund, bond):
    folder = market_data / "markets"
    panel = tail.join(
        tail.read_panel(folder / "etfs.parquet"),
        tail.read_yields(folder / "us_treasury_yields.csv.gz"),
    )
    pair = (1 + panel.returns[[fund, bond]]).resample("ME").prod() - 1
    assert pair.corr().iloc[0, 1] > 0.98
    assert abs(12 * (pair[fund] - pair[bond]).mean()) < 0.0075


def test_a_panel_with_no_periods_can_be_shown():
    yields = pd.DataFrame({"DGS10": [4.0, 4.1]}, pd.bdate_range("2024-06-25", periods=2))
    assert repr(tail.read_yields(yields[:1])) == "Panel: 1 asset on 2024-06-25"
    assert repr(tail.Panel(yields.diff()).part(slice(0))) == "Panel: 1 asset over no periods"

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import planted_panel

from tailfactors.data.read import read_panel
from tailfactors.data.screen import suspect_returns


def cells(values):
    suspects = suspect_returns(values)
    assert len(suspects.reasons) == len(suspects.rows)
    return list(zip(suspects.rows.tolist(), suspects.columns.tolist(), strict=True))


def clean(n_assets=5):
    return planted_panel(n_periods=300, n_assets=n_assets).returns.to_numpy().copy()


def scale_price(values, row, factor, column=0):
    values[row, column] = (1 + values[row, column]) * factor - 1


@pytest.mark.parametrize("n_assets", [1, 5, 200])
@pytest.mark.parametrize("row", [0, 150, 299])
@pytest.mark.parametrize(
    ("factor", "name"), [(1 / 2, "2-for-1"), (1 / 10, "10-for-1"), (4, "1-for-4")]
)
def test_splits_are_found_and_named(n_assets, row, factor, name):
    values = clean(n_assets)
    scale_price(values, row, factor)
    assert cells(values) == [(row, 0)]
    assert name in suspect_returns(values).reasons[0]


@pytest.mark.parametrize(("factor", "length"), [(1.35, 1), (0.01, 1), (7.3, 1), (1.9, 4)])
def test_both_legs_of_a_bad_tick_are_found(factor, length):
    values = clean()
    scale_price(values, 100, factor)
    scale_price(values, 100 + length, 1 / factor)
    assert cells(values) == [(100, 0), (100 + length, 0)]


@pytest.mark.parametrize(
    "path",
    [
        pytest.param([-0.5, 0.15, -0.12, 0.09], id="a halving with aftershocks"),
        pytest.param([-0.41, 0.01, -0.01, 0.01], id="a fall at no round ratio"),
        pytest.param([0.55, 0.001, -0.001, 0.0], id="a takeover"),
        pytest.param([1.0, 0.001, -0.001, 0.001], id="a takeover at twice the price"),
        pytest.param([-0.8, 0.9, 0.05, 0.3], id="a collapse, partly undone"),
        pytest.param([-0.2, -0.3, 0.4, -0.05], id="a panic and its rebound"),
    ],
)
def test_real_moves_stay(path):
    values = clean()
    values[100:104, 0] = path
    assert cells(values) == []


def test_a_doubling_is_a_bid_if_the_price_then_stays_pinned():
    values = clean()
    scale_price(values, 100, 2)
    assert cells(values) == [(100, 0)]
    values[104:, 0] /= 10
    assert cells(values) == []


def test_a_stretch_of_prices_from_other_securities_is_set_aside():
    values = clean()
    values[100:108, 0] = [4.4, 2.9, -0.97, 12.3, -0.8, 0.6, -0.9, 6.0]
    assert cells(values) == [(row, 0) for row in range(100, 108)]


def test_a_crash_of_the_whole_market_stays():
    values = clean()
    values[100] -= 0.5
    values[200:202] += [[-0.25], [0.33]]
    assert cells(values) == []


def test_a_total_loss_stays_only_if_it_is_the_end():
    values = clean()
    values[100, :3] = [-1, -1, -1.5]
    values[101:, 0] = np.nan
    assert cells(values) == [(100, 1), (100, 2)]


def test_an_unconfirmed_leap_in_the_last_row_is_set_aside_but_a_fall_stays():
    values = clean()
    values[-1, :2] = [16.3, -0.42]
    assert cells(values) == [(299, 0)]


@pytest.mark.parametrize(("freedom", "volatility"), [(3, 0.01), (4, 0.015), (8, 0.05), (30, 0.15)])
def test_fat_tails_and_high_volatility_raise_no_alarm(freedom, volatility):
    draws = np.random.default_rng(0).standard_t(freedom, (756, 200)) * np.sqrt(1 - 2 / freedom)
    assert cells(np.expm1(volatility * draws)) == []


@given(st.integers(0, 2**32), st.integers(0, 60), st.integers(1, 6))
def test_any_array_is_screened_alike_in_either_order_and_left_unchanged(seed, n_periods, n_assets):
    rng = np.random.default_rng(seed)
    odd = rng.choice([np.nan, 0, -1, -2, -0.5, 1, 1e12], (n_periods, n_assets))
    values = np.where(rng.random(odd.shape) < rng.random(), odd, rng.normal(0, 0.01, odd.shape))
    values.flags.writeable = False
    found = cells(values)
    assert found == cells(np.asfortranarray(values)) == sorted(set(found))
    assert all(abs(values[cell]) > 0.1 for cell in found)


def test_java_is_caught_and_the_failures_of_2008_are_kept(market_data):
    returns = read_panel(market_data / "sp500" / "2007_2009.parquet").returns
    values = returns.to_numpy()
    found = [(returns.columns[column], f"{returns.index[row]:%F}") for row, column in cells(values)]
    assert ("JAVA", "2007-11-12") in found
    failed = returns.columns.get_indexer(["LEHMQ", "WB", "FNMA", "ABKFQ"])
    assert failed.min() >= 0
    # Also on the day itself, as a walk-forward would see it.
    for end in np.flatnonzero(returns.index.year == 2008):
        assert not np.isin(suspect_returns(values[: end + 1]).columns, failed).any()

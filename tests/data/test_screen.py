import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import planted_panel

from tailfactors.data.quality.screen import screen
from tailfactors.data.read import read_panel

NOTHING = ([], [])


def places(cells):
    assert len(cells.rows) == len(cells.corrected) == len(cells.kinds) == len(cells.reasons)
    return list(zip(cells.rows.tolist(), cells.columns.tolist(), strict=True))


def verdicts(values, **known):
    """The proven cells, and those in doubt."""
    return tuple(map(places, screen(values, **known)))


def steady(n_assets=5, volatility=0.015, n_periods=300):
    """Each move is 0.67 volatilities, the normal's median, and the others' median is near 0."""
    signs = (-1) ** np.add.outer(np.arange(n_periods), np.arange(n_assets) // 2)
    values = np.expm1(signs * volatility / 1.48)
    values[:, 1:] *= 0.1
    return values


def spoilt(*changes, values=None, column=0):
    """With the price multiplied by each factor, from its row on."""
    values = steady() if values is None else values.copy()
    for row, factor in changes:
        values[row, column] = (1 + values[row, column]) * factor - 1
    return values


def with_path(path, row=100, values=None):
    values = steady() if values is None else values
    values[row : row + len(path), 0] = path
    return values


def corrected(values, cells):
    values = values.copy()
    values[cells.rows, cells.columns] = cells.corrected
    return values


def unadjusted(n_splits=3):
    values = steady(12)
    for column in range(1, n_splits + 1):
        values = spoilt((40 * column, 1 / 2), values=values, column=column)
    return values


# Splits.


@pytest.mark.parametrize("n_assets", [1, 2, 200])
@pytest.mark.parametrize("row", [0, 150, 294])
@pytest.mark.parametrize(
    ("factor", "name"), [(1 / 5, "5-for-1"), (1 / 20, "20-for-1"), (4, "1-for-4"), (10, "1-for-10")]
)
def test_a_large_split_is_proven_and_its_ratio_taken_out(n_assets, row, factor, name):
    values = spoilt((row, factor), values=steady(n_assets))
    proven, doubts = screen(values)
    assert (places(proven), places(doubts)) == ([(row, 0)], [])
    assert name in proven.reasons[0]
    np.testing.assert_allclose(corrected(values, proven), steady(n_assets))


def test_a_large_split_may_have_any_whole_ratio():
    proven, _ = screen(spoilt((100, 17), values=steady(volatility=0.005)))
    assert proven.reasons == ("fits an unadjusted 1-for-17 split",)


def test_share_classes_that_split_together_are_not_taken_for_the_market():
    values = spoilt((100, 1 / 20), values=spoilt((100, 1 / 20), values=steady(2)), column=1)
    assert verdicts(values) == ([(100, 0), (100, 1)], [])


@pytest.mark.parametrize(
    ("row", "factor"),
    [(100, 2 / 3), (100, 1 / 2), (100, 1 / 4), (100, 2), (100, 3), (297, 1 / 10), (299, 20)],
)
def test_a_small_or_fresh_split_is_in_doubt_with_the_return_were_it_one(row, factor):
    values = spoilt((row, factor))
    assert verdicts(values) == ([], [(row, 0)])
    np.testing.assert_allclose(corrected(values, screen(values)[1]), steady())


@pytest.mark.parametrize(
    ("path", "volatility"),
    [
        pytest.param([-0.9, 0.09, -0.08, 0.06, -0.07, 0.05], 0.015, id="aftershocks"),
        pytest.param([-0.8, 0.06, -0.06, 0.06, -0.06, 0.06], 0.04, id="a failed drug trial"),
        pytest.param([-0.9, 0.01, -0.01, 0.01, -0.01, 0.01], 0.14, id="a firm in distress"),
        pytest.param([4.0, *[0.001, -0.001] * 10], 0.015, id="a bid at five times the price"),
        pytest.param([-0.78], 0.005, id="too far from 5-for-1"),
        pytest.param([3.3], 0.015, id="too far from 1-for-4"),
    ],
)
def test_a_huge_move_that_may_be_real_is_only_in_doubt(path, volatility):
    assert verdicts(with_path(path, values=steady(volatility=volatility))) == ([], [(100, 0)])


@pytest.mark.parametrize("day", range(1, 6))
def test_one_aftershock_keeps_a_fall_of_four_fifths_real_in_every_window(day):
    values = spoilt((100, 1 / 5), (100 + day, 1.08))
    for end in range(101, 110):
        assert verdicts(values[:end]) == ([], [(100, 0)])


@pytest.mark.parametrize(("factor", "market"), [(1 / 5, 0.07), (1 / 10, 0), (5, 0)])
def test_an_aftershock_excuses_no_split_if_the_market_made_it_or_no_crash_fits(factor, market):
    values = spoilt((100, factor), (103, 1.08))
    values[103, 1:] = market
    assert verdicts(values) == ([(100, 0)], [])


def test_the_second_day_of_a_collapse_is_no_split():
    assert verdicts(with_path([-0.25, -0.8], row=99))[0] == []


@pytest.mark.parametrize("padding", [np.nan, 0])
def test_a_fall_after_a_halt_spans_it(padding):
    assert verdicts(with_path([*[padding] * 60, -0.8]))[0] == []


def test_an_asset_on_a_sparser_calendar_is_judged_by_its_own_moves():
    values = np.full((3000, 5), np.nan)
    values[::10] = spoilt((100, 1 / 5), (200, 2), (203, 1 / 2), values=steady(volatility=0.04))
    assert verdicts(values) == ([(1000, 0), (2000, 0), (2030, 0)], [])


@pytest.mark.parametrize(
    "path",
    [
        pytest.param([-0.5, 0.15, -0.12, 0.09], id="a halving with aftershocks"),
        pytest.param([-0.34, 0.12, -0.1, 0.08], id="a third lost, with aftershocks"),
        pytest.param([-0.42], id="a fall at no round ratio"),
        pytest.param([-0.29], id="a fall near 3-for-2"),
        pytest.param([-0.59], id="a fall near 3-for-1"),
        pytest.param([0.55, 0.001, -0.001, 0.0], id="a takeover"),
        pytest.param([1.0, *[0.001, -0.001] * 10], id="a takeover at twice the price"),
        pytest.param([-0.8, 0.9, -0.4, 0.3, 0.4], id="a collapse, partly undone"),
        pytest.param([-0.2, -0.3, 0.43, -0.05], id="a panic and its rebound"),
        pytest.param([0.44, -0.07, np.nan, -0.285], id="news, undone days later"),
        pytest.param([1.4, -0.8, 1.1, 0.4], id="a squeeze that swings about"),
        pytest.param([0.32, -0.215], id="news, mostly undone at once"),
    ],
)
def test_real_moves_are_neither_errors_nor_in_doubt(path):
    assert verdicts(with_path(path)) == NOTHING


@pytest.mark.parametrize(
    ("path", "row", "volatility"),
    [
        pytest.param([-0.43], 100, 0.03, id="too far from 2-for-1"),
        pytest.param([-0.415], 100, 0.05, id="too far from 3-for-2"),
        pytest.param([1.4], 299, 0.2, id="no leap for so wild an asset"),
        pytest.param([1, 0.01, -0.5], 100, 0.14, id="a slow round trip in a wild asset"),
    ],
)
def test_volatility_does_not_put_every_move_in_doubt(path, row, volatility):
    assert verdicts(with_path(path, row, steady(volatility=volatility))) == NOTHING


def test_a_split_amid_a_market_panic_is_still_in_doubt():
    values = with_path([-0.53, 0.07, -0.07, 0.07, -0.07, 0.07])
    assert verdicts(values) == NOTHING
    values[100, 1:] = -0.06
    assert verdicts(values) == ([], [(100, 0)])


def test_an_asset_is_not_its_own_market():
    assert verdicts(spoilt((100, 1 / 2), values=steady(1))) == ([], [(100, 0)])


def test_a_split_in_a_fund_as_calm_as_cash_may_fall_on_a_day_that_moves():
    assert verdicts(spoilt((100, 0.995 / 5), values=steady(volatility=1e-4)))[0] == [(100, 0)]


def test_a_crash_of_the_whole_market_stays():
    values = steady()
    values[100] -= 0.5
    values[200:202] += [[-0.25], [0.33]]
    assert verdicts(values) == NOTHING


def test_small_splits_are_proven_once_three_assets_show_the_file_to_be_unadjusted():
    splits = [(40, 1), (80, 2), (120, 3)]
    assert verdicts(unadjusted(2)) == ([], splits[:2])
    assert verdicts(unadjusted(3)) == (splits, [])
    assert verdicts(spoilt((40, 1 / 2), (120, 1 / 2), (200, 1 / 2)))[0] == []


def test_a_few_round_ratios_among_more_news_do_not_show_a_file_to_be_unadjusted():
    values = unadjusted()
    values[200:207, 4:11] = np.where(np.eye(7), -0.4, values[200:207, 4:11])
    assert verdicts(values)[0] == []


@pytest.mark.parametrize(
    ("row", "path"),
    [(100, [-0.5, 0.15, -0.12]), (100, [-0.54]), (100, [-1 / 3]), (299, [-0.5])],
    ids=["aftershocks", "not exact", "3-for-2", "the last day"],
)
def test_a_crash_stays_in_an_unadjusted_file(row, path):
    proven, _ = verdicts(with_path(path, row, unadjusted()))
    assert proven == [(40, 1), (80, 2), (120, 3)]


def test_a_large_panel_that_shows_no_splits_has_no_old_3_for_2_in_doubt():
    values = spoilt((100, 2 / 3), (200, 1 / 2), (299, 2 / 3), values=steady(400))
    assert verdicts(values) == ([], [(200, 0), (299, 0)])
    values[50, 1:4] = -0.5
    assert verdicts(values)[1] == [(100, 0), (299, 0)]


@pytest.mark.parametrize("adjusted", [None, np.ones(5, bool)])
@pytest.mark.parametrize("row", [100, 299])
@pytest.mark.parametrize("factor", [0.001, 0.01, 100, 60])
def test_a_change_of_unit_is_proven_on_the_day_in_any_column(factor, row, adjusted):
    values = spoilt((row, factor), values=steady(volatility=0.01))
    proven, doubts = screen(values, adjusted)
    assert (places(proven), places(doubts)) == ([(row, 0)], [])
    np.testing.assert_allclose(corrected(values, proven), steady(volatility=0.01))


def test_a_collapse_that_ends_in_a_loss_of_99_percent_stays():
    assert verdicts(with_path([-0.5, -0.9, -0.99], row=297))[0] == []


# Ticks.


@pytest.mark.parametrize(
    ("factor", "length"), [(1.35, 1), (0.75, 1), (0.01, 1), (7.3, 1), (1.9, 4), (0.5, 10)]
)
def test_a_tick_is_proven_and_the_price_after_it_is_right(factor, length):
    values = spoilt((100, factor), (100 + length, 1 / factor))
    proven, doubts = screen(values)
    assert (places(proven), places(doubts)) == ([(100, 0), (100 + length, 0)], [])
    growth = np.cumprod(1 + corrected(values, proven), axis=0) / np.cumprod(1 + steady(), axis=0)
    np.testing.assert_allclose(growth[100 + length :], 1)
    np.testing.assert_allclose(growth, 1, atol=0.02)


def test_a_move_that_is_undone_weeks_later_is_no_tick():
    assert verdicts(spoilt((100, 0.42), (111, 1 / 0.42))) == NOTHING


def test_the_moves_of_two_assets_do_not_cancel():
    assert verdicts(spoilt((0, 1 / 2.4), values=spoilt((299, 2.4)), column=1))[0] == []


def test_a_small_tick_must_come_back_within_ordinary_moves():
    assert verdicts(with_path([0.6, -0.35], values=steady(volatility=0.005))) == NOTHING


def test_a_small_tick_needs_other_moves_to_stand_out_from():
    assert verdicts(np.array([[0.25], [-0.2], [0.01]])) == NOTHING


def test_a_real_move_between_the_legs_of_a_tick_stays():
    values = spoilt((100, 10), (102, 0.8), (105, 0.1))
    assert verdicts(values) == ([(100, 0), (105, 0)], [])


def test_in_a_wild_asset_only_a_tripling_is_a_tick():
    wild = steady(volatility=0.25)
    wild[100:102, 0] = 0.01
    assert verdicts(spoilt((100, 2), (101, 1 / 2), values=wild)) == NOTHING
    wild[:, 0] *= 1.5
    assert verdicts(spoilt((100, 3.2), (101, 1 / 3.2), values=wild))[0] == [(100, 0), (101, 0)]


def test_a_round_trip_with_wild_days_between_is_no_tick():
    assert verdicts(with_path([0.9, 0.19, -0.16, 0.19, -0.47])) == NOTHING


def test_a_crash_and_its_rebound_are_real_if_the_market_shares_them():
    values = with_path([-0.55, 1.2])
    assert verdicts(values)[0] == [(100, 0), (101, 0)]
    values[100:102, 1:] = [[-0.07], [0.09]]
    assert verdicts(values) == NOTHING


@pytest.mark.parametrize(("volatility", "market"), [(0.005, 0.02), (0.05, 0.05)])
def test_an_ordinary_move_of_the_market_excuses_no_tick(volatility, market):
    values = with_path([-0.5, 1], values=steady(volatility=volatility))
    values[100:102, 1:] = [[-market], [market]]
    assert verdicts(values)[0] == [(100, 0), (101, 0)]


def test_a_round_trip_that_falls_short_is_in_doubt():
    legs = [(100, 0), (101, 0)]
    assert verdicts(with_path([-0.55, 0.98])) == ([], legs)
    assert verdicts(with_path([-0.55, 0.98], values=steady(volatility=0.05))) == (legs, [])
    assert verdicts(with_path([0.98, -0.55])) == (legs, [])
    assert verdicts(with_path([0.98, -0.55], values=steady(volatility=0.005))) == ([], legs)


def test_a_leap_that_has_had_no_time_to_reverse_is_in_doubt():
    proven, doubts = screen(with_path([1.4], row=299))
    assert (len(proven), doubts.kinds) == (0, ("spike",))
    assert doubts.corrected == pytest.approx([0])
    assert verdicts(with_path([1.4])) == NOTHING


@pytest.mark.parametrize(
    "path",
    [
        pytest.param([9, -0.99, 9.2], id="two wrong prices"),
        pytest.param([4.4, 2.9, -0.97, 12.3, -0.8, 0.6, -0.9, 2.5], id="another security's prices"),
    ],
)
def test_a_stretch_of_wrong_prices_keeps_the_ratio_across_it(path):
    values = with_path(path)
    proven, _ = screen(values)
    assert places(proven) == [(100 + step, 0) for step in range(len(path))]
    assert not proven.corrected[:-1].any()
    assert 1 + proven.corrected[-1] == pytest.approx(np.prod(np.add(path, 1)))


def test_a_crash_between_two_ticks_stays():
    values = spoilt((100, 10), (101, 0.1), (103, 0.3), (106, 10), (107, 0.1))
    assert verdicts(values)[0] == [(100, 0), (101, 0), (106, 0), (107, 0)]


# What is impossible, and what is vouched for.


def test_a_total_loss_stays_only_if_it_is_the_end():
    values = steady()
    values[100] = [-1, -1, -1.5, -1.5, np.inf]
    values[101:, [0, 2]] = np.nan
    proven, _ = screen(values)
    assert (proven.columns.tolist(), proven.corrected.tolist()) == ([1, 2, 3, 4], [0, -1, 0, 0])


def test_an_adjusted_column_has_no_splits_but_may_have_other_errors():
    adjusted = np.arange(5) == 0
    values = spoilt((50, 1 / 10), (100, 1 / 2), (150, 2), (151, 1 / 2), (299, 1 / 2))
    values[200, 0] = -2
    values = spoilt((60, 1 / 10), values=values, column=1)
    assert verdicts(values, adjusted=adjusted) == ([(60, 1), (150, 0), (151, 0), (200, 0)], [])
    assert screen(spoilt((299, 10)), adjusted)[1].kinds == ("spike",)


@pytest.mark.parametrize("leg", [150, 151])
def test_what_is_vouched_for_is_real_and_so_is_its_other_leg(leg):
    values = spoilt((50, 1 / 100), (100, 1 / 2), (150, 10), (151, 1 / 10), (250, 1 / 10))
    values[200, 0] = -2
    real = np.zeros(values.shape, bool)
    real[[50, 100, leg, 200], 0] = True
    assert verdicts(values, real=real) == ([(250, 0)], [])


# Properties.


@pytest.mark.parametrize(("freedom", "volatility"), [(3, 0.01), (4, 0.015), (8, 0.05), (30, 0.15)])
def test_fat_tails_and_high_volatility_prove_nothing(freedom, volatility):
    draws = np.random.default_rng(0).standard_t(freedom, (756, 200)) * np.sqrt(1 - 2 / freedom)
    assert verdicts(np.expm1(volatility * draws))[0] == []


@pytest.mark.parametrize(("factor", "length"), [(1 / 5, 0), (5, 0), (2, 1), (1 / 2, 1), (2, 3)])
def test_planted_errors_are_proven_99_times_in_100(factor, length):
    values = planted_panel(n_periods=1100, n_assets=1000).returns.to_numpy().copy()
    rows, columns = np.random.default_rng(0).permutation(1000) + 50, np.arange(1000)
    values[rows, columns] = (1 + values[rows, columns]) * factor - 1
    if length:
        values[rows + length, columns] = (1 + values[rows + length, columns]) / factor - 1
    planted = set(zip(rows.tolist(), columns.tolist(), strict=True))
    assert len(planted.intersection(verdicts(values)[0])) >= 990


@given(st.integers(0, 2**32), st.integers(0, 60), st.integers(1, 6))
def test_any_array_is_screened_alike_in_either_order_and_left_unchanged(seed, n_periods, n_assets):
    rng = np.random.default_rng(seed)
    odd = rng.choice([np.nan, 0, -1, -2, -0.5, 1, -0.9, 9, 1e12], (n_periods, n_assets))
    values = np.where(rng.random(odd.shape) < rng.random(), odd, rng.normal(0, 0.01, odd.shape))
    values.flags.writeable = False
    proven, doubts = verdicts(values)
    assert (proven, doubts) == verdicts(np.asfortranarray(values))
    assert proven == sorted(proven) and len({*proven, *doubts}) == len(proven + doubts)
    assert all(abs(values[cell]) > 0.1 for cell in proven + doubts)
    for cells in screen(values):
        assert np.isfinite(cells.corrected).all() and (cells.corrected >= -1).all()


# Real markets.


def test_java_is_the_only_error_of_2007_to_2009_on_any_day(market_data):
    returns = read_panel(market_data / "sp500" / "2007_2009.parquet").returns
    values = returns.to_numpy()
    java = (returns.index.get_loc("2007-11-12"), returns.columns.get_loc("JAVA"))
    for end in range(java[0] + 4, len(values), 2):
        assert verdicts(values[:end])[0] == [java]


def test_no_fall_since_2013_is_erased_whatever_its_companions_or_window(market_data):
    returns = read_panel(market_data / "markets" / "sp500_2010_2025.parquet").returns
    values = returns.to_numpy()
    falls = np.argwhere((values < -0.3) & (returns.index >= "2013-06")[:, None])
    assert len(falls) == 37
    rng = np.random.default_rng(0)
    for row, column in falls:
        for n_assets in (5, 10, 501):
            chosen = np.union1d(rng.permutation(501)[: n_assets - 1], column)
            for later in (0, 1, 3, 5, 60):
                assert not len(screen(values[row - 756 : row + later + 1, chosen])[0])


def test_failed_drug_trials_stay(market_data):
    crashes = {"ACHV": "2007-09-24", "EIGR": "2015-04-27", "OPHT": "2016-12-12"}
    crashes["OTIC"] = "2017-08-30"
    file = market_data / "us_broad_1998_2017.parquet"
    prices = pd.read_parquet(file, columns=[*crashes, "AAPL", "KO", "XOM", "JNJ", "PG", "WMT"])
    values = prices.astype(float).pct_change(fill_method=None).to_numpy()
    for column, day in enumerate(crashes.values()):
        row = prices.index.get_loc(day)
        assert values[row, column] < -0.8
        for later in (0, 3, 4, 5, 40):
            assert (250, column) not in verdicts(values[row - 250 : row + later + 1])[0]


def test_a_scrambled_stretch_does_not_end_in_an_impossible_gain():
    values = spoilt((100, 5), (102, 0.2), (104, 5), (106, 0.2), (108, 5000))
    proven = screen(values)[0]
    assert (108, 0) in places(proven) and proven.corrected.max() < 0.1

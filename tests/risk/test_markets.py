"""A panel of several markets, each with a volatility of its own, against the planted truth."""

import numpy as np
import pandas as pd
import pytest

import tailfactors as tail

SEEDS = [0, 1, 2]
SIZE = 0.005


def market(rng, n_periods, n_assets, name, leverage=0.0):
    """Returns on one GJR-GARCH factor; and that factor's volatility, with one more row."""
    shocks, variances = rng.standard_normal(n_periods), np.ones(n_periods + 1)
    for t, shock in enumerate(shocks):
        reaction = 0.15 * (1 - leverage * np.sign(shock))
        variances[t + 1] = 0.1 + (reaction * shock**2 + 0.75) * variances[t]
    factor = shocks * np.sqrt(variances[:-1])
    values = factor[:, None] + 0.7 * rng.standard_normal((n_periods, n_assets))
    dates = pd.bdate_range("2010-01-04", periods=n_periods)
    names = [f"{name}{i:03d}" for i in range(n_assets)]
    return pd.DataFrame(SIZE * values, dates, names), SIZE * np.sqrt(variances)


def fitted(returns, **options):
    return tail.fit(returns, method="pca", screen=False, **options)


def by_market(assets):
    return pd.DataFrame({name: assets.str.startswith(name) / 70 for name in "AB"}, assets)


def found(model):
    return sorted(sorted(group.index) for _, group in model.markets.groupby(model.markets))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("sizes", [(9, 15), (400, 3, 1), (1, 1, 1), (6, 6, 6, 6), (40,)])
def test_planted_markets_are_found_in_any_order_and_with_any_sign(sizes, seed):
    rng = np.random.default_rng(seed)
    parts = [market(rng, 700, size, name)[0] for name, size in zip("ABCD", sizes, strict=False)]
    returns = pd.concat(parts, axis=1)
    returns = (returns * rng.choice([-1, 1], sum(sizes))).sample(frac=1, axis=1, random_state=seed)
    assert found(fitted(returns)) == [list(part.columns) for part in parts]


@pytest.mark.parametrize("seed", SEEDS)
def test_noise_and_a_late_listing_make_no_markets_of_their_own(seed):
    rng = np.random.default_rng(seed)
    returns = market(rng, 700, 20, "A")[0]
    returns.iloc[:-25, :3] = np.nan
    assert len(found(fitted(returns))) == 1
    assert len(found(fitted(0 * returns.fillna(0) + SIZE * rng.normal(size=returns.shape)))) == 1


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("horizon", [1, 10])
def test_a_books_risk_hardly_depends_on_a_market_that_it_does_not_hold(horizon, seed):
    rng = np.random.default_rng(seed)
    (stocks, _), (coins, swings) = market(rng, 900, 9, "A", 0.8), market(rng, 900, 15, "B")
    stop, book = 700 + swings[700:].argmax(), pd.Series(1 / 9, stocks.columns)
    alone, joined = (
        tail.forecast_risk(fitted(table[:700]).update(table[700:stop]), book, horizon=horizon)
        for table in (stocks, stocks.join(4 * coins))
    )
    assert [joined.volatility, joined.var, joined.es] == pytest.approx(
        [alone.volatility, alone.var, alone.es], rel=0.03
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_a_small_market_is_followed_though_no_factor_spans_it(seed):
    rng = np.random.default_rng(seed)
    (stocks, _), (bonds, truth) = market(rng, 1300, 80, "A"), market(rng, 1300, 4, "B")
    returns, book = stocks.join(bonds), pd.Series(0.25, bonds.columns)
    model, rows = fitted(returns[:1000], n_factors=1), np.arange(1001, 1300, 6)
    forecasts = [
        tail.forecast_risk(model.update(returns[1000:row]), book).volatility for row in rows
    ]
    errors = np.log(forecasts / np.sqrt(truth[rows] ** 2 + (0.7 * SIZE) ** 2 / 4))
    assert np.sqrt(np.mean(errors**2)) < 0.1


@pytest.fixture(scope="module")
def mixed():
    """Just after a fall in the smaller of two markets, which is the one with a leverage effect."""
    rng = np.random.default_rng(0)
    returns = market(rng, 1500, 70, "A")[0].join(market(rng, 1500, 6, "B", 1.0)[0])
    returns.iloc[-1, 70:] -= 4 * SIZE
    returns.iloc[100:700:9, 70:] = np.nan
    return fitted(returns, n_factors=1)


def test_each_market_has_its_own_leverage_effect_on_paths(mixed):
    books = by_market(mixed.assets)
    skewness = tail.forecast_risk(mixed, books, horizon=10).skewness
    assert skewness["B"] < min(-0.15, skewness["A"] - 0.15)
    simulated = tail.simulate(mixed, 10, n_paths=6000, start="today") @ books
    simulated = simulated.groupby(np.arange(len(simulated)) // 10).sum()
    assert simulated.skew()["B"] < -0.3 and abs(simulated.skew()["A"]) < 0.25
    expected = tail.forecast_risk(mixed, books, horizon=10).volatility
    np.testing.assert_allclose(simulated.std(), expected, rtol=0.08)


def test_every_route_to_a_variance_agrees(mixed):
    ahead, matrix = mixed.next_period(), mixed.covariance().to_numpy()
    books = np.random.default_rng(0).standard_normal((len(matrix), 5))
    np.testing.assert_allclose(ahead.asset_variances(), np.diag(matrix), rtol=1e-4)
    np.testing.assert_allclose(ahead.variance(books), np.diag(books.T @ matrix @ books), rtol=1e-6)
    np.testing.assert_allclose(ahead.profits(books), mixed.scenarios() @ books, atol=1e-5)


@pytest.mark.parametrize("n_held", [12, 76])
def test_contributions_across_markets_are_the_slopes_of_the_forecast(mixed, n_held):
    book = pd.Series(1 / n_held, mixed.assets[-n_held:])
    small = book.index.str.startswith("B")
    book[small] *= 4
    less, risk, more = (
        tail.forecast_risk(mixed, book * (1 + step * small), horizon=5, n_scenarios=20_000)
        for step in (-0.01, 0, 0.01)
    )
    slopes = [(more.volatility - less.volatility) / 0.02, (more.es - less.es) / 0.02]
    parts = risk.by_asset.loc[book.index[small], ["volatility", "es"]].sum()
    np.testing.assert_allclose(parts, slopes, rtol=0.02)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("n_assets", [1, 3])
def test_a_small_markets_jump_moves_its_own_level_and_no_other(n_assets, seed):
    """Among forty others, its assets are too few to make a jump a shared one."""
    rng = np.random.default_rng(seed)
    calm = market(rng, 1001, 40, "A")[0].join(market(rng, 1001, n_assets, "B")[0])
    jumped = calm.copy()
    jumped.iloc[-1, 40:] -= 20 * SIZE
    model, books = fitted(calm[:-1]), by_market(calm.columns)
    without, after = (
        tail.forecast_risk(model.update(each[-1:]), books).volatility for each in (calm, jumped)
    )
    assert after["B"] > 2.3 * without["B"]
    assert after["A"] == pytest.approx(without["A"], rel=0.02)


@pytest.mark.parametrize("seed", SEEDS)
def test_twins_on_the_border_of_two_markets_stay_together(seed):
    rng = np.random.default_rng(seed)
    first, second = (market(rng, 700, 12, name)[0] for name in "AB")
    between = (first.mean(axis=1) / first.mean(axis=1).std()).add(
        second.mean(axis=1) / second.mean(axis=1).std()
    )
    shared = np.repeat(1.5 * rng.standard_normal((700, 6)), 2, axis=1) + between.to_numpy()[:, None]
    twins = SIZE * pd.DataFrame(shared + 0.6 * rng.standard_normal((700, 12)), first.index)
    markets = fitted(first.join(second).join(twins.add_prefix("T"))).markets.to_numpy()
    assert markets[0] != markets[12] and (markets[24::2] == markets[25::2]).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_close_neighbours_that_the_first_cut_parts_are_joined_again(seed):
    """Six sets in a chain, whose closest link is in the middle."""
    rng = np.random.default_rng(seed)
    factors = rng.standard_normal((2000, 6))
    for later, tie in enumerate([0.5, 0.55, 0.7, 0.55, 0.5], 1):
        factors[:, later] = tie * factors[:, later - 1] + np.sqrt(1 - tie**2) * factors[:, later]
    values = np.repeat(factors, 8, axis=1) + 0.5 * rng.standard_normal((2000, 48))
    markets = fitted(SIZE * pd.DataFrame(values)).markets.to_numpy()[::8]
    assert markets[2] == markets[3] and markets[0] != markets[5]


def test_a_crash_is_not_counted_by_both_the_assets_and_their_market():
    """Volatility rises ninefold in ten days, and stays there."""
    level, peaks = 1.25 ** np.arange(1, 21).clip(max=10) * np.resize([1, 1, -1], 20), []
    for rng in map(np.random.default_rng, range(5)):
        returns = market(rng, 1020, 20, "A", 0.8)[0]
        returns.iloc[1000:] = SIZE * level[:, None] * (0.7 * rng.standard_normal((20, 20)) - 1)
        model, book = fitted(returns[:1000]), pd.Series(0.05, returns.columns)
        later = (model.update(returns[1000:row]) for row in range(1005, 1020))
        peaks.append(max(tail.forecast_risk(each, book).volatility for each in later))
    assert 0.85 < np.mean(peaks) / (SIZE * 1.25**10) < 1.03

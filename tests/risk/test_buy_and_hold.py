import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import planted_panel

import tailfactors as tail
from tailfactors.data.panel import Panel
from tailfactors.risk.scenarios import Scenarios

CALM = planted_panel(500, 150).returns
RETURNS = CALM * (0.03 / CALM.std().median())
RETURNS = RETURNS.clip(lower=-0.6).assign(ZERO=0.0)
RETURNS["BILL"] = 1e-4 + 1e-5 * np.random.default_rng(0).standard_normal(len(RETURNS))
MODEL = tail.fit(RETURNS, method="pca", screen=False)
WILD_RETURNS = (RETURNS.iloc[:, :12] * 12).clip(lower=-0.95).join(RETURNS[["ZERO", "BILL"]])
SHORT_AND_LONG = {
    count: tail.fit(WILD_RETURNS.iloc[:count], method="pca", screen=False, kind="simple")
    for count in (14, 36, 60, 500)
}
WILD = SHORT_AND_LONG[500]
STOCKS = CALM.columns
DRAWN = pd.Series(np.random.default_rng(1).standard_normal(len(STOCKS)), STOCKS)
BOOKS = {
    "long": {"S003": 1.0},
    "short": {"S003": -1.0},
    "levered": {"S001": 2.0, "S002": 1.5, "BILL": -2.5},
    "long-short": DRAWN.iloc[:12] / 6,
}
WIDE_BOOKS = {
    "long": DRAWN.abs() / 100,
    "long-short": (DRAWN - DRAWN.mean()) / 50,
    "mostly bills": pd.concat([DRAWN.abs() / 1000, pd.Series({"BILL": 0.9})]),
}


def twin(model, book, horizon, count, compounds=True):
    """Batches × paths × assets of profits: each holding compounded by a loop, on the same draws."""
    ahead = model.over(horizon)
    scenarios = Scenarios(ahead, horizon, 0.99, count, 0, compounds)
    factors, residuals = np.split(ahead.shocks * scenarios.volatilities, [ahead.n_factors], axis=1)
    common, profits = factors @ ahead.loadings.T, []
    for batch in range(scenarios.n_batches):
        by_market = [scenarios.draws(batch, market) for market in range(ahead.markets.max() + 1)]
        for part in zip(*by_market, strict=True):
            multiples = np.stack([draws.weights for _, draws in part], axis=3)[..., ahead.markets]
            worth = 1.0
            for rows, sizes in zip(part[0][1].rows[..., 0], multiples, strict=True):
                returns = common[rows] * sizes[:, 0] + residuals[rows] * sizes[:, 1]
                worth = worth * np.maximum(1 + returns, 0) if compounds else worth + returns
            profits.append(worth - 1)
    book = pd.Series(book).reindex(model.assets, fill_value=0).to_numpy()
    sampled = (common + residuals) @ book
    size = np.sqrt(book @ ahead.covariance.dense() @ book) / sampled.std()
    return size * book * np.vstack(profits).reshape(scenarios.n_batches, -1, len(book))


def figures(by_asset):
    profits = by_asset.sum(axis=2)
    worst = np.sort(profits, axis=1)[:, : profits.shape[1] // 100]
    return [np.sqrt(np.mean(profits**2)), -worst[:, -1].mean(), -worst.mean()]


@pytest.mark.parametrize("book", BOOKS.values(), ids=BOOKS)
@pytest.mark.parametrize(("model", "horizon"), [(MODEL, 21), (WILD, 2)], ids=["calm", "wild"])
def test_holdings_compound_as_in_a_plain_loop(model, horizon, book):
    risk = tail.forecast_risk(model, book, horizon=horizon, n_scenarios=2500)
    expected = np.array(figures(twin(model, book, horizon, 2500)))
    if (pd.Series(book) > 0).all():
        expected[1:] = np.minimum(expected[1:], 1)
    assert [risk.volatility, risk.var, risk.es] == pytest.approx(expected, rel=1e-4)


def test_a_long_horizon_is_drawn_in_parts_and_keeps_a_mean_of_zero():
    model = tail.fit(CALM.iloc[:, :4], method="pca")
    book = pd.Series([1, 0.5, -0.5, 0.2], model.assets)
    risk = tail.forecast_risk(model, book, horizon=131, n_scenarios=7500)
    profits = twin(model, book, 131, 7500)
    assert [risk.volatility, risk.var, risk.es] == pytest.approx(figures(profits), rel=1e-4)
    assert abs(profits.sum(axis=2).mean()) < 4 * risk.volatility / np.sqrt(7500)


@pytest.mark.parametrize("book", WIDE_BOOKS.values(), ids=WIDE_BOOKS)
def test_a_wide_book_is_close_to_the_loop_alone_and_equal_to_it_among_many(book):
    expected = figures(twin(MODEL, book, 42, 5000))
    alone = tail.forecast_risk(MODEL, book, horizon=42, n_scenarios=5000)
    assert [alone.volatility, alone.var, alone.es] == pytest.approx(expected, rel=0.025)
    for count, same in ((2, [alone.volatility, alone.var, alone.es]), (3, expected)):
        books = pd.DataFrame({f"times {n + 1}": book * (n + 1) for n in range(count)})
        last = tail.forecast_risk(MODEL, books, horizon=42, n_scenarios=5000)[f"times {count}"]
        assert [last.volatility, last.var, last.es] == pytest.approx(
            count * np.array(same), rel=1e-4
        )
    for parts in (alone.by_asset, alone.by_factor):
        np.testing.assert_allclose(parts.sum(), [alone.volatility, alone.es, alone.fourth_moment])


@pytest.mark.parametrize(
    ("model", "book", "horizon", "tolerance"),
    [
        (MODEL, BOOKS["long-short"], 42, 3e-3),
        (WILD, BOOKS["long-short"], 4, 3e-3),
        (MODEL, WIDE_BOOKS["long-short"], 21, 5e-3),
    ],
    ids=["calm", "wild", "wide"],
)
def test_contributions_are_the_slopes_of_the_compounded_totals(model, book, horizon, tolerance):
    held = book.abs().sort_values().index[[-1, -2, len(book) // 2]]
    nudged = {
        f"{asset} {sign}": book + sign * 0.002 * book.where(book.index == asset, 0)
        for asset in held
        for sign in (1, -1)
    }
    options = {"level": 0.9, "horizon": horizon, "n_scenarios": 5000}
    many = tail.forecast_risk(model, pd.DataFrame(nudged), **options)
    logs = np.log([many.volatility, many.es, many.fourth_moment**0.25]).T
    parts = tail.forecast_risk(model, book, **options).by_asset
    slopes = (logs[::2] - logs[1::2]) / 0.004
    np.testing.assert_allclose((parts / parts.sum()).loc[held], slopes, atol=tolerance)


def test_a_factors_own_portfolio_owes_its_risk_over_a_horizon_to_that_factor():
    book = MODEL.factor_weights["PC2"]
    shares = tail.forecast_risk(MODEL, book, horizon=5, n_scenarios=2500).by_factor["volatility"]
    assert shares["PC2"] / shares.sum() > 0.9


def test_differences_add_and_have_no_floor():
    model = tail.fit(1000 * CALM.iloc[:, :6], kind="difference", method="pca")
    risk = tail.forecast_risk(model, {"S001": 1.0}, horizon=10, n_scenarios=2500)
    expected = figures(twin(model, {"S001": 1.0}, 10, 2500, compounds=False))
    assert [risk.volatility, risk.var, risk.es] == pytest.approx(expected, rel=1e-4)
    assert tail.forecast_risk(model, {"S001": 1.0}).var > 10
    assert risk.by_factor["es"].sum() == pytest.approx(risk.es)


@settings(max_examples=30)
@given(st.sampled_from([*SHORT_AND_LONG]), st.sampled_from([1, 1, 2, 21]), st.integers(0, 99))
def test_no_figure_is_impossible(count, horizon, seed):
    model, rng = SHORT_AND_LONG[count], np.random.default_rng(seed)
    long = rng.dirichlet(np.full(len(model.assets), 0.1), 4).T
    weights = np.hstack([long, rng.standard_normal(long.shape)])
    books = pd.DataFrame(weights, model.assets, [f"book {n}" for n in range(8)])
    levels = np.sort(1 - 10 ** rng.uniform(-6 if horizon == 1 else -2, -0.31, 4))
    options = {"n_scenarios": 2500, "seed": seed} if horizon > 1 else {}
    risks = [tail.forecast_risk(model, books, level, horizon, **options) for level in levels]
    var, es = np.swapaxes([(risk.var, risk.es) for risk in risks], 0, 1)
    assert (es >= var).all()
    assert (np.diff([var, es], axis=1) >= -1e-6).all()
    assert (es[:, :4] <= 1 + 1e-9).all()


@pytest.mark.parametrize(("horizon", "level"), [(1, 0.99999), (21, 0.99)])
def test_only_what_is_at_risk_can_be_lost_but_a_short_has_no_limit(horizon, level):
    books = {
        "long": {"S000": 1.0},
        "short": {"S000": -1.0},
        "half": {"S000": 0.5, "ZERO": 0.25, "BILL": 0.25},
        "borrowed": {"S000": 2.0, "ZERO": -1.0},
    }
    es = tail.forecast_risk(WILD, pd.DataFrame(books).fillna(0), level, horizon).es
    assert 0.9 < es["long"] <= 1 < es["short"]
    assert es["half"] == pytest.approx(es["long"] / 2, abs=0.005)
    assert es["borrowed"] == pytest.approx(2 * es["long"])


@pytest.mark.parametrize("horizon", [1, 10])
def test_cash_has_its_own_small_risk_and_adds_none_to_stocks(horizon):
    def forecast(book):
        return tail.forecast_risk(MODEL, book, horizon=horizon)

    for nothing in (forecast({"ZERO": 1.0}), forecast({"S000": 0.0})):
        assert not nothing.summary().drop(columns="allowance").any(axis=None)
        assert not nothing.by_factor.any(axis=None)
    # Volatility moves with the stocks', so a bill's is right only roughly.
    bill = forecast({"BILL": 1.0})
    assert bill.volatility == pytest.approx(1e-5 * np.sqrt(horizon), rel=0.35)
    assert bill.var == pytest.approx(2.33 * bill.volatility, rel=0.25)
    mixed = forecast({"S000": 0.5, "BILL": 0.3, "ZERO": 0.2})
    assert mixed.es == pytest.approx(forecast({"S000": 1.0}).es / 2, rel=1e-3)
    assert mixed.by_asset.loc["ZERO", "es"] == 0


@pytest.mark.parametrize("options", [{"n_scenarios": 1000}, {"seed": 3}])
def test_options_for_paths_are_used_over_a_horizon_and_refused_without_one(options):
    with pytest.raises(tail.OptionError, match="no use over one period"):
        tail.forecast_risk(WILD, BOOKS["short"], 0.9, **options)
    usual, other = (tail.forecast_risk(WILD, BOOKS["short"], 0.9, 2, **o) for o in ({}, options))
    assert usual.var != other.var


@pytest.mark.parametrize(
    "returns",
    [
        ["a", "b"],
        {"a": 1.0},
        [[0.1, 0.2], [0.1]],
        [1 + 2j],
        pd.Series(pd.date_range("2020", "2021")),
    ],
)
def test_tail_risk_refuses_what_is_not_returns(returns):
    with pytest.raises(tail.DataError):
        tail.tail_risk(returns)


def test_tail_risk_of_a_panel_is_of_what_a_holder_earned():
    simple = RETURNS.iloc[:, :3]
    panel = Panel(np.log1p(simple), kind="log")
    pd.testing.assert_frame_equal(tail.tail_risk(panel), tail.tail_risk(simple))


def test_tail_risk_gives_a_row_for_every_column_of_a_mapping():
    risk = tail.tail_risk({"a": [0.1, -0.2], "b": [-0.3, 0.1]})
    assert risk["var"].to_dict() == {"a": 0.2, "b": 0.3}


def test_pooled_holdings_keep_the_variance_that_compounding_adds():
    noise = 0.04 * np.random.default_rng(0).standard_normal((500, 300))
    model, book = tail.fit(noise, method="pca", n_factors=1), np.resize([1.0, -1.0], 300)
    risk = tail.forecast_risk(model, book, horizon=250, n_scenarios=2500)
    # Independent holdings of variance v a period each end with a variance of (1 + v)ʰ − 1.
    variance = tail.forecast_risk(model, book).volatility ** 2 / 300
    assert risk.volatility == pytest.approx(np.sqrt(300 * ((1 + variance) ** 250 - 1)), rel=0.05)


def test_a_stock_is_brought_to_the_covariances_size_before_it_compounds():
    ahead = MODEL.next_period()
    series = ahead.shocks * Scenarios(ahead, 2, 0.99, 2500, 0).matched
    stated = ahead.residual_covariance.variances()[: len(STOCKS)]
    np.testing.assert_allclose(series[:, MODEL.n_factors : -2].var(axis=0), stated, rtol=1e-3)


@pytest.mark.parametrize("horizon", [1, 3])
def test_with_no_factors_all_the_risk_is_residual(horizon):
    model = tail.fit(0.01 * np.random.default_rng(0).standard_normal((300, 80)), method="pca")
    risk = tail.forecast_risk(model, np.ones(80), horizon=horizon)
    assert risk.by_factor["es"].to_dict() == pytest.approx({"residual": risk.es})

"""Expected returns count in full, and views blend with the prior as in Black and Litterman."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from planted import planted_panel

import tailfactors as tail
from tailfactors.portfolio.closed_forms.portfolios import CLOSED_FORMS
from tailfactors.portfolio.inputs.sources import FittedModel

RETURNS = planted_panel(700, 40, 3, seed=1).returns
MODEL = tail.fit(RETURNS, n_factors=3)
ASSETS, COVARIANCE = MODEL.assets, 252 * MODEL.holding_covariance().to_numpy()
ALPHA = pd.Series(0.04 * np.random.default_rng(0).standard_normal(40), ASSETS)


def means(beliefs, model=MODEL, **options):
    inputs = tail.OptimizerInputs.of(model, expected_returns=beliefs, **options)
    return pd.Series(inputs.excess_means, model.assets)


def sharpe_ratio(weights):
    return weights @ ALPHA / np.sqrt(weights @ COVARIANCE @ weights)


@pytest.mark.parametrize("name", CLOSED_FORMS)
def test_stock_picking_earns_what_the_whole_covariance_would(name):
    textbook = pd.Series(np.linalg.solve(COVARIANCE, ALPHA), ASSETS)
    weights = CLOSED_FORMS[name](MODEL, expected_returns=ALPHA)
    assert sharpe_ratio(weights) > 0.97 * sharpe_ratio(textbook)
    assert weights.corr(ALPHA) > 0.95 * textbook.corr(ALPHA)


def test_means_that_the_factors_span_give_the_papers_cube_root():
    factors = MODEL.factor_returns
    premiums = pd.Series([0.05, -0.01, 0.002], MODEL.factors)
    spreads = factors.std(ddof=0)
    kurtoses = ((factors - factors.mean()) ** 4).mean() / spreads**4 - 3
    paper = MODEL.factor_weights @ (np.cbrt(premiums / spreads / kurtoses) / spreads)
    spanned = MODEL.loadings @ premiums
    for beliefs in (spanned, spanned + 1e-7 * ALPHA):
        found = tail.optimize(MODEL, tail.FatTailed(), expected_returns=beliefs)
        np.testing.assert_allclose(found, tail.scale_to(MODEL, paper, 0.1, "forecast"), atol=1e-5)


def stated_loss(w, tail_aversion, alpha):
    """The problem in the manual, on the scale at which Kelly is Σ⁻¹μ; and a portfolio's scale."""
    factors, covariance = MODEL.factor_returns.to_numpy(), COVARIANCE / 252
    spreads, mu = factors.std(axis=0), alpha.to_numpy() / 252
    portfolios = MODEL.factor_weights.to_numpy() / spreads
    exposures = (MODEL.loadings.to_numpy() * spreads).T
    level = np.diag(portfolios.T @ covariance @ portfolios).mean()
    leaves = np.eye(40) - portfolios @ exposures
    root = np.linalg.cholesky(covariance / level).T @ leaves
    m = mu @ portfolios
    whole = m @ m + mu @ leaves @ np.linalg.pinv(root.T @ root, 1e-10) @ leaves.T @ mu
    share = m @ m / whole
    kurtoses = np.mean(((factors - factors.mean(axis=0)) / spreads) ** 4, axis=0) - 3
    scenarios = MODEL.scenarios().to_numpy()
    residuals = (scenarios - scenarios.mean(axis=0)) @ leaves / np.sqrt(level)
    cumulants = np.maximum(np.mean(residuals**4, axis=0) - 3 * residuals.var(axis=0) ** 2, 0)
    paper = np.linalg.norm(np.cbrt(m / kurtoses)) ** 3 / np.linalg.norm(m)
    on_factors = kurtoses * (share * paper + (1 - share) / 3)
    tails = sum(
        cp.sum(cp.power(cp.multiply(each**0.25, rows @ w), 4))
        for each, rows in ((on_factors, exposures), (cumulants / 3, leaves))
    )
    variance = (1 - tail_aversion * share) * cp.sum_squares(exposures @ w)
    variance += cp.sum_squares(root @ w)
    return 100 * (variance / 2 + tail_aversion * tails / (4 * whole) - mu @ w)


@pytest.mark.parametrize(
    ("objective", "closed_form", "tail_aversion"),
    [(tail.Kelly(), tail.kelly, 0), (tail.FatTailed(), tail.fat_tailed, 1)],
)
def test_the_extended_problem_matches_cvxpy(objective, closed_form, tail_aversion):
    alpha, w = ALPHA + MODEL.loadings @ [0.2, 0.1, -0.1], cp.Variable(40)
    loss = stated_loss(w, tail_aversion, alpha)
    cp.Problem(cp.Minimize(loss)).solve()
    free = closed_form(MODEL, expected_returns=alpha).to_numpy()
    scale = np.linalg.norm(free) / np.linalg.norm(w.value)
    np.testing.assert_allclose(free, scale * w.value, atol=2e-4)
    limits = [cp.sum(scale * w) == 1, w >= 0, scale * w <= 0.1]
    cp.Problem(cp.Minimize(loss), limits).solve()
    ours = [tail.Budget(1), tail.Bounds(0, 0.1)]
    found = tail.optimize(MODEL, objective, ours, expected_returns=alpha)
    np.testing.assert_allclose(found, scale * w.value, atol=5e-4)


def test_with_no_factors_the_fatter_tailed_of_two_like_bets_is_held_less():
    rng = np.random.default_rng(0)
    jumpy = rng.standard_normal(3000) * np.where(rng.random(3000) < 0.03, 5, 1)
    returns = 0.01 * pd.DataFrame({"A": rng.standard_normal(3000), "B": jumpy / jumpy.std()})
    model, stated = tail.fit(returns), {"A": 0.05, "B": 0.05}
    assert model.n_factors == 0
    kelly, fat = (f(model, expected_returns=stated) for f in (tail.kelly, tail.fat_tailed))
    textbook = np.linalg.solve(model.holding_covariance(), [1, 1])
    assert pytest.approx(textbook[1] / textbook[0]) == kelly.B / kelly.A
    assert 0 < fat.B / fat.A < 0.8 * kelly.B / kelly.A
    np.testing.assert_allclose(
        tail.optimize(model, tail.FatTailed(), expected_returns=stated), fat, atol=1e-6
    )
    assert (tail.fat_tailed(model) > 0).all()


def test_a_fund_that_is_expected_to_lose_is_sold(market_data):
    funds = ["SPY", "QQQ", "IWM", "EFA", "EEM", "TLT", "IEF", "LQD", "HYG", "GLD", "DBC", "VNQ"]
    model = tail.fit(tail.read_returns(market_data / "markets" / "etfs.parquet")[funds][-756:])
    stated = dict.fromkeys(funds, 0.06) | {"TLT": -0.05}
    for objective in (tail.Kelly(), tail.FatTailed()):
        assert tail.optimize(model, objective, expected_returns=stated).TLT < -0.1
        assert tail.optimize(model, objective, [tail.LongOnly()], expected_returns=stated).TLT == 0


VIEWS = [
    tail.View("S001", -0.05, confidence=0.8),
    tail.View(["S002", "S003"], 0.02, over="S004", confidence=0.5),
]


def test_views_give_the_textbook_posterior():
    picks = np.zeros((2, 40))
    picks[0, 1], picks[1, 2:5] = 1, [0.5, 0.5, -1]
    uncertainty = 0.05 * COVARIANCE
    precision = np.diag(1 / (np.diag(picks @ uncertainty @ picks.T) * [0.25, 1]))
    textbook = np.linalg.solve(
        np.linalg.inv(uncertainty) + picks.T @ precision @ picks,
        np.linalg.solve(uncertainty, means("prior")) + picks.T @ precision @ [-0.08, 0.02],
    )
    found = tail.posterior_returns(MODEL, VIEWS, risk_free=0.03)
    np.testing.assert_allclose(found, textbook + 0.03, atol=1e-10)


def test_confidence_runs_from_the_default_portfolio_to_the_view():
    assert pytest.approx(0.3) == means(tail.View("S001", 0.3)).S001
    halfway = means(tail.View("S001", 0.3, confidence=0.5)).S001
    assert halfway == pytest.approx((0.3 + means("prior").S001) / 2)
    faint = tail.fat_tailed(MODEL, expected_returns=tail.View("S001", 0.3, confidence=1e-7))
    np.testing.assert_allclose(faint, tail.fat_tailed(MODEL), atol=1e-5)


def test_a_table_of_some_assets_is_a_certain_view_on_each():
    with pytest.warns(tail.TailFactorsWarning, match="lacks 38 assets"):
        some = means({"S005": 0.1, "S001": -0.05})
    np.testing.assert_allclose(some, means([tail.View("S001", -0.05), tail.View("S005", 0.1)]))


def test_a_file_and_a_mandate_state_the_same_views(tmp_path):
    (tmp_path / "views.csv").write_text(
        "asset,over,expected_return,confidence\nS001,,-5%,80%\nS002 + S003,S004,2%,50%\n"
    )
    expected = tail.optimize(MODEL, tail.Kelly(), [tail.LongOnly()], expected_returns=VIEWS)
    for text in (
        'expected_returns = "views.csv"',
        '[[views]]\nasset = "S001"\nexpected_return = -0.05\nconfidence = 0.8\n[[views]]\n'
        'asset = ["S002", "S003"]\nover = "S004"\nexpected_return = 0.02\nconfidence = 0.5',
    ):
        (tmp_path / "m.toml").write_text(f'objective = "kelly"\nlong_only = true\n{text}')
        found = tail.Mandate.from_toml(tmp_path / "m.toml").weights(MODEL)
        np.testing.assert_allclose(found, expected, atol=1e-8)


@pytest.mark.parametrize(
    ("views", "message"),
    [
        (lambda: tail.View("NOPE", 0.1), "NOPE is not among"),
        (lambda: tail.View("S001", 7), "0.07 for 7%"),
        (lambda: tail.View("S001", float("nan")), "expected return of S001"),
        (lambda: tail.View("S001", 0.1, confidence=50), "0.5 for 50%"),
        (lambda: tail.View("S001", 0.1, over="S001"), "holds nothing"),
        (lambda: [tail.View("S001", 0.1), tail.View("S001", 0.2)], "contradict"),
    ],
)
def test_bad_views_are_named(views, message):
    with pytest.raises(tail.TailFactorsError, match=message):
        tail.fat_tailed(MODEL, expected_returns=views())


def test_a_bad_row_of_a_file_is_placed(tmp_path):
    (tmp_path / "views.csv").write_text("asset,return,confidence\nA,0.1,\nB,0.1,50\n")
    with pytest.raises(tail.DataError, match=r"3.*confidence in B"):
        tail.read_expected_returns(tmp_path / "views.csv")


def test_the_default_ignores_past_means_and_is_sized_by_the_forecast():
    weights = tail.fat_tailed(MODEL, 0.08)
    assert tail.forecast_risk(MODEL, weights).volatility * np.sqrt(252) == pytest.approx(0.08)
    lucky = tail.fit(RETURNS + ALPHA / 252, n_factors=3)
    assert (tail.fat_tailed(lucky, 0.08) - weights).abs().sum() < 0.02 * weights.abs().sum()


def diversified(model):
    """The manual's book, from the dense long-run correlations."""
    loadings, spreads = model.loadings.to_numpy(), model.volatilities.to_numpy()
    common = loadings @ model.factor_covariance @ loadings.T / np.outer(spreads, spreads)
    ridge = np.linalg.eigvalsh(common)[-1] / 4
    np.fill_diagonal(common, 1 + ridge)
    book = np.linalg.solve(common, np.ones(len(spreads)))
    return pd.Series(book / np.maximum(spreads, np.median(spreads) / 2), model.assets)


def test_the_prior_is_what_makes_the_diversified_book_best():
    model = tail.fit(RETURNS.assign(S000=RETURNS.S000 / 5), n_factors=3)
    book, prior = diversified(model), means("prior", model)
    sized = tail.scale_to(model, book, 0.1, "forecast")
    np.testing.assert_allclose(tail.kelly(model), sized, atol=1e-10)
    assert prior @ book == pytest.approx(0.3 * np.sqrt(252) * model.volatilities @ book)
    assert (RETURNS @ tail.optimize(model, tail.MaxSharpe())).corr(RETURNS @ book) > 0.98


def test_a_remainder_with_next_to_no_risk_is_held_and_not_levered():
    noise = 2e-5 * np.random.default_rng(0).standard_normal((700, 2))
    pair = RETURNS[["S000", "S001"]]
    model = tail.fit(pair.join((pair * [2, 0.7] + noise).add_suffix("x")), n_factors=2)
    book = tail.scale_to(model, diversified(model), 0.1, "forecast")
    np.testing.assert_allclose(tail.kelly(model), book, atol=1e-8)
    assert tail.fat_tailed(model).abs().sum() < 1.2 * book.abs().sum()


def test_the_prior_offers_no_free_money_in_a_fund_and_its_inverse():
    noise = 1e-4 * np.random.default_rng(0).standard_normal(700)
    prior = means("prior", tail.fit(RETURNS.assign(INVERSE=noise - RETURNS.S000), n_factors=3))
    assert abs(prior.S000 + prior.INVERSE) < 0.03 * abs(prior.S000)


@pytest.mark.parametrize("limits", [[], [tail.Budget(1), tail.Bounds(0, 0.04)]], ids=len)
def test_the_default_has_the_least_fourth_moment_for_its_mean(limits):
    book, prior = diversified(MODEL).to_numpy(), means("prior").to_numpy()
    factors = MODEL.factor_weights.to_numpy()
    parts = np.column_stack([factors, book - factors @ MODEL.loadings.to_numpy().T @ book])
    history = (RETURNS - RETURNS.mean()).to_numpy() @ parts
    parts, history = parts / history.std(axis=0), history / history.std(axis=0)
    free, x = tail.fat_tailed(MODEL).to_numpy(), cp.Variable(4)
    cp.Problem(cp.Minimize(cp.pnorm(history @ x, 4)), [prior @ parts @ x == 1]).solve()
    np.testing.assert_allclose(free, parts @ x.value * (prior @ free), atol=2e-5)
    assert np.abs(free - tail.kelly(MODEL)).sum() > 0.02
    # Under limits, what those four portfolios leave is charged its residual variance.
    exposures, w = FittedModel(MODEL).prior.span.exposures, cp.Variable(40)
    np.testing.assert_allclose(exposures @ parts, np.eye(4), atol=1e-8)
    tails = history @ exposures / np.linalg.norm(history @ exposures @ free, 4)
    spreads = np.sqrt(MODEL.residual_variances.to_numpy() / MODEL.long_run_variance(free))
    rest = cp.sum_squares(cp.multiply(spreads, w - parts @ exposures @ w))
    loss = cp.pnorm(tails @ w, 4) ** 4 / 4 + rest / 2 - prior @ w / (prior @ free)
    cp.Problem(cp.Minimize(loss), [cp.sum(w) == 1, w >= 0, w <= 0.04] if limits else []).solve()
    np.testing.assert_allclose(tail.optimize(MODEL, tail.FatTailed(), limits), w.value, atol=2e-4)


def test_on_the_prior_combined_runs_from_kelly_to_fat_tailed():
    for aversion, end in ((0, tail.kelly), (1, tail.fat_tailed)):
        np.testing.assert_allclose(tail.combined(MODEL, tail_aversion=aversion), end(MODEL))


def test_the_cap_on_leverage_gives_the_nearest_book_within_it():
    free = tail.fat_tailed(MODEL, 1.0, max_leverage=np.inf).to_numpy()
    assert np.abs(free).sum() > 5
    with pytest.warns(tail.TailFactorsWarning, match="nearest within 4 times"):
        capped = tail.fat_tailed(MODEL, 1.0)
    w, today = cp.Variable(40), 252 * MODEL.covariance().to_numpy()
    cp.Problem(cp.Minimize(cp.quad_form(w - free, today)), [cp.norm1(w) <= 4]).solve()
    np.testing.assert_allclose(capped, w.value, atol=2e-3)


def test_four_moments_do_not_lever_near_twins_unless_told_to():
    rng = np.random.default_rng(0)
    twin = RETURNS.S000 + 1e-4 * (rng.standard_normal(700) + 0.1)
    returns, objective = RETURNS.iloc[:, :8].assign(TWIN=twin), tail.MeanVarianceSkewnessKurtosis()
    assert tail.optimize(returns, objective, expected_returns="history").abs().sum() > 50
    assert tail.optimize(returns, objective, [tail.GrossLeverage(9)]).abs().sum() > 8.9
    with pytest.warns(tail.TailFactorsWarning, match="GrossLeverage"):
        assert tail.optimize(returns, objective).abs().sum() == pytest.approx(4)
    assert tail.optimize(tail.fit(returns), objective).abs().sum() < 4 + 1e-5


def test_a_best_ratio_that_lies_beyond_any_budget_is_held_to_the_usual_leverage():
    view = tail.View(list(ASSETS), -0.1)
    with pytest.warns(tail.TailFactorsWarning, match="unlimited gross exposure"):
        found = tail.optimize(MODEL, tail.MaxSharpe(), expected_returns=view)
    assert found.abs().sum() == pytest.approx(4)


def test_intervals_keep_to_the_cap_on_leverage():
    trust = tail.reliability(MODEL, 20)
    with pytest.warns(tail.TailFactorsWarning, match="nearest within 4 times"):
        found = tail.weight_intervals(trust, "kelly", 1.9)
    middle = (found["low"] + found["high"]) / 2
    assert middle.abs().sum() < 1.5 * found["weight"].abs().sum() < 6.01
    assert tail.kelly(MODEL, 1.9, max_leverage=np.inf).abs().sum() > 9

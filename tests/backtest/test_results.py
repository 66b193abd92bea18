"""Growth, active figures, return by factor and the deflated Sharpe ratio."""

import numpy as np
import pandas as pd
import pytest
from planted import planted_panel
from scipy import stats

import tailfactors as tail
from tailfactors.stats.deflated_sharpe import deflated_sharpe, expected_best

PLANTED = planted_panel(500, 30, 2)
RETURNS = PLANTED.returns
INDEX = RETURNS.iloc[:, :10].mean(axis=1).rename("index")
BOOK = pd.Series({"S000": 0.9, "S001": -0.3})


@pytest.fixture(scope="module")
def runs():
    rules = {"pair": lambda past: BOOK, "equal": "equal-weight"}
    return tail.walk_forward(RETURNS, rules, 300, 1, 10, risk_free=0.03, workers=1)


def test_active_figures_by_plain_arithmetic(runs):
    earned = runs["pair"].returns
    active = (earned - INDEX).dropna()
    ratio, growth = active.mean() / active.std() * 252**0.5, (1 + earned).prod() ** (252 / 200) - 1
    row = tail.summarise(runs, INDEX).loc["pair"]
    expected = [growth, active.mean() * 252, active.std() * 252**0.5, ratio]
    names = ["growth", "active_return", "tracking_error", "information_ratio"]
    assert row[names].tolist() == pytest.approx(expected)
    gaps = tail.compare(runs, INDEX, n_resamples=200).loc["pair"]
    assert gaps.loc["growth", "difference"] == pytest.approx(growth - row["benchmark_growth"])
    low, middle, high = gaps.loc["information_ratio", ["low", "difference", "high"]]
    assert middle == pytest.approx(ratio)
    assert high - low == pytest.approx(2 * 1.96 * (252 / 200) ** 0.5, rel=0.3)
    assert tail.summarise(runs, "equal").loc["equal", "active_return"] == pytest.approx(0)


def test_a_daily_benchmark_is_compounded_for_a_weekly_run():
    weekly = (1 + RETURNS).resample("W-FRI").prod() - 1
    run = tail.walk_forward(weekly, "equal-weight", 60)
    expected = (1 + INDEX).resample("W-FRI").prod() - 1
    np.testing.assert_allclose(run.benchmark_returns(INDEX), expected.iloc[60:])


@pytest.mark.parametrize(
    ("benchmark", "message"),
    [
        (INDEX[:450], "extend it"),
        (INDEX[::3], "as frequent"),
        (INDEX.resample("ME").sum(), "as frequent"),
        (RETURNS, "one series"),
    ],
)
def test_a_benchmark_that_does_not_fit_is_refused(runs, benchmark, message):
    with pytest.raises(tail.DataError, match=message):
        tail.summarise(runs, benchmark)


def test_the_parts_add_up_and_the_factors_earn_what_was_planted(runs):
    for name, book in (("pair", BOOK), ("equal", pd.Series(1 / 30, RETURNS.columns))):
        parts, book = runs[name].by_factor(), book.reindex(RETURNS.columns, fill_value=0)
        np.testing.assert_allclose(parts.sum(axis=1), runs[name].returns, atol=1e-15)
        np.testing.assert_allclose(parts["cash"], (1 - book.sum()) * 0.03 / 252, atol=1e-15)
        planted = PLANTED.sources[300:] @ PLANTED.loadings.T @ book
        assert np.corrcoef(parts.iloc[:, :-3].sum(axis=1), planted)[0, 1] > 0.95
    table = tail.summarise(runs, by_factor=True).filter(regex="^from_")
    assert table.loc["pair"].sum() == pytest.approx(runs["pair"].returns.mean() * 252)
    gaps = tail.compare(runs, "equal", by_factor=True, n_resamples=20).loc["pair", "difference"]
    assert gaps[table.columns].sum() == pytest.approx(gaps["active_return"])


def test_loadings_are_those_known_at_the_time(runs):
    changed = pd.concat([RETURNS[:400], -RETURNS[400:] * np.arange(30) / 10])
    other = tail.walk_forward(changed, lambda past: BOOK, 300, 1, 10, risk_free=0.03).by_factor()
    parts = runs["pair"].by_factor()[:100]
    pd.testing.assert_frame_equal(other[:100][parts.columns], parts)


def test_factors_of_ones_own_keep_their_names(runs):
    exposures = pd.DataFrame(PLANTED.loadings, RETURNS.columns, ["market", "style"])
    parts = runs["equal"].by_factor(exposures * 100)
    assert np.corrcoef(parts["market"], PLANTED.sources[300:, 0])[0, 1] > 0.95


def test_the_report_gives_them_all(runs):
    report = tail.backtest_report(runs, benchmark=INDEX, trials=9, by_factor=True)
    assert {"information_ratio", "deflated_sharpe"} < set(report.tables["out_of_sample_returns"])
    assert "specific" in report.tables["out_of_sample_by_factor"].index
    assert "its benchmark" in report.html()


def test_the_deflated_ratio_by_its_formula(runs):
    excess = [run.excess_returns for run in runs.values()]
    ratios = [each.mean() / each.std() for each in excess]
    hurdle = np.std(ratios, ddof=1) * 0.5772157 * stats.norm.ppf(1 - 1 / (2 * np.e))
    skewness, kurtosis = stats.skew(excess[0]), stats.kurtosis(excess[0], fisher=False)
    error = np.sqrt((1 - skewness * ratios[0] + (kurtosis - 1) / 4 * ratios[0] ** 2) / 199)
    found = [tail.summarise(runs, trials=n).loc["pair", "deflated_sharpe"] for n in (None, 50)]
    assert found[0] == pytest.approx(stats.norm.cdf((ratios[0] - hurdle) / error))
    assert found[1] < found[0]


def test_the_best_of_many_lucky_runs_seldom_passes_and_a_skilled_one_does():
    def passes(returns):
        ratios = returns.mean(axis=0) / returns.std(axis=0)
        best = returns[:, ratios.argmax()]
        return [deflated_sharpe(best, h) > 0.95 for h in (0, expected_best(20, ratios.var(ddof=1)))]

    rng = np.random.default_rng(0)
    noise = rng.standard_t(5, (200, 500, 20))
    plain, deflated = np.mean([passes(each) for each in noise], axis=0)
    assert plain > 0.5 > 0.05 > deflated
    assert np.mean([passes(each + 0.4 * np.eye(20)[0])[1] for each in noise]) > 0.8
    highest = rng.standard_normal((5000, 100)).max(axis=1).mean()
    assert expected_best(100, 1) == pytest.approx(highest, rel=0.025)

import re

import numpy as np
import pandas as pd
import pytest
from morning_files import book_on, models
from planted import planted_panel

import tailfactors as tail


def test_a_large_holding_that_no_longer_trades_is_in_the_verdict():
    returns = planted_panel(300, 8, 1).returns
    returns.iloc[-30:, 2] = np.nan
    run = tail.risk_run(tail.fit(returns), {"S001": 0.6, "S002": 0.4})
    last = f"{returns.index[-31]:%Y-%m-%d}"
    assert run.unmodelled.loc["S002"].tolist() == [0.4, "no longer trading", last]
    report = tail.risk_run_report(run)
    (warning,) = [each for each in report.findings if each.tone == "warn"]
    assert warning.leads and "40.0% of capital no longer trade" in warning.claim
    assert warning.evidence.startswith("S002")
    assert report.facts["Not run"].startswith("Limits; stress tests")


def test_against_a_benchmark_each_figure_says_whose_it_is():
    benchmark = pd.Series({"S000": 0.5, "S005": 0.5})
    run = tail.risk_run(models()[1], book_on(-1), 0.975, benchmark=benchmark)
    report = tail.risk_run_report(run)
    assert report.key_figures[0].label.split() == ["Active", "VaR,", "97.5%", "over", "1", "day"]
    assert f"less its benchmark to lose over {run.var:,.0f} USD" in report.findings[0].claim
    assert f"own VaR is {run.summary.loc['book', 'var']:,.0f}" in report.findings[0].evidence
    assert "For the book less its benchmark, at 97.5% over 1 day" in report.html()
    widths = [bar.get_width() for bar in report.figures["risk_contributions"].axes[0].patches]
    assert widths == pytest.approx(run.by_asset["es"].to_numpy() / run.es)


@pytest.fixture(scope="module")
def halved():
    """Yesterday's model, and today's, in which S001 has exactly halved."""
    returns = planted_panel(300, 8, 1).returns
    returns.iloc[-1, :2] = 0.01, -0.5
    before = tail.fit(returns[:-1])
    return before, before.update(returns[-1:])


def test_the_last_run_of_a_book_of_weights_had_the_same_weights(halved):
    before, today = halved
    weights = {"S000": 0.8, "S001": 0.2}
    run = tail.risk_run(today, weights, previous=before)
    profit, var, breach = run.profit.iloc[0][["profit", "var", "breach"]]
    assert profit == pytest.approx(0.8 * 0.01 - 0.2 * 0.5)
    assert var == pytest.approx(tail.forecast_risk(before, weights).var)
    assert breach and run.inputs["last run"].endswith("today's weights")
    assert run.change["var"][["prices", "trades"]].tolist() == [0, 0]
    (notice,) = [each for each in run.notices if each.startswith("The profit")]
    assert re.search(r"S001.* -9\.20% of capital, a breach.* 0\.\d+% of capital, no breach", notice)


def test_weights_stay_weights_beside_a_capital(halved, tmp_path):
    before, today = halved
    (tmp_path / "weights.csv").write_text("ticker,weight\nS000,0.8\nS001,0.2\n")
    book = tail.read_book(tmp_path / "weights.csv", capital=1000)
    assert tail.risk_run(today, book, previous=before).profit["profit"].iloc[0] == pytest.approx(
        -92
    )


def test_the_last_run_of_a_book_in_money_had_the_same_quantities(halved):
    before, today = halved
    run = tail.risk_run(today, tail.Book.from_values({"S000": 808, "S001": 200}), previous=before)
    assert run.profit["profit"].iloc[0] == pytest.approx(8 - 200)
    assert run.inputs["last run"].endswith("today's quantities")

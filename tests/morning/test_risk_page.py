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

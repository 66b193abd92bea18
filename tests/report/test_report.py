import re
import subprocess
import sys
from html import unescape

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from planted import planted_panel, sector_panel

import tailfactors as tail
from tailfactors.report.sections.factors import principal_components

AWKWARD = ["<b>x", "$x^$", "</svg><script>alert(1)</script>", "日本 & co"]


@pytest.fixture(scope="module")
def returns():
    table = sector_panel(520, 3, 4)
    table.iloc[-30:, -1] = np.nan
    return table.rename(columns=dict(zip(table.columns, AWKWARD, strict=False)))


@pytest.fixture(scope="module")
def report(returns):
    return tail.build_report(returns, title="<i>Book</i>", holdings={"<b>x": 0.6, "$x^$": -0.4})


@pytest.fixture(scope="module")
def page(report):
    return report.html()


def test_it_opens_with_what_to_hold_whether_that_worked_and_what_it_can_lose(report):
    hold, worked, lose, *_ = (finding.claim for finding in report.findings if finding.leads)
    assert "the fat-tailed portfolio" in hold
    assert worked.startswith("Out of sample and after costs")
    assert lose.startswith("On one day in 100, expect your holdings to lose")
    assert (len(report.key_figures), len(report.lead)) == (5, 1)
    assert report.facts["Costs"] == "5 basis points a trade"
    assert report.facts["Window"] == "Each decision saw the last 260 days"


def test_a_delisting_is_dated(report, returns):
    assert report.tables["events"]["asset"].tolist()[-1:] == [returns.columns[-1]]


def test_every_strategy_has_weights_and_a_record(report):
    assert list(report.tables["weights"]) == list(report.tables["out_of_sample"].index)
    assert len(report.tables["weights"].columns) == 7


def test_its_figures_are_the_librarys(report, returns):
    model = tail.fit(returns)
    risk = tail.forecast_risk(model, {"<b>x": 0.6, "$x^$": -0.4})
    assert report.tables["risk"]["var"].iloc[0] == pytest.approx(risk.var)
    # Half of this history is the window that is tested, and so the one behind today's weights.
    today = tail.kelly(tail.fit(returns.iloc[-260:, :-1])).reindex(model.assets, fill_value=0)
    assert report.tables["weights"]["Kelly"].to_dict() == pytest.approx(today.to_dict())
    walked = tail.walk_forward(returns, "fat-tailed", 260).summary()
    assert report.tables["out_of_sample"].loc["Fat-tailed", "mean"] == pytest.approx(walked["mean"])
    assert f"{abs(walked['growth']):.1%} a year" in report.findings[1].claim
    assert list(report.tables["left_out"].index) == [returns.columns[-1]]
    assert {"IC1", "breaches", "growth", "correlations", "kurtosis_decay"} <= set(report.figures)
    assert all(isinstance(figure, Figure) for figure in report.figures.values())


def test_the_page_is_offline_and_users_text_stays_text(page):
    page = re.sub(r"<script.*?</script>", "", page, count=2, flags=re.DOTALL)
    assert not re.search(r"<(script|link|img)\b|<b>x|<i>Book", page)
    assert not re.search(r"""(src|href)=["'](?!#)""", page)
    assert not re.search(r"\bnan\b|\binf\b", re.sub(r"<[^>]+>", " ", page))
    assert all(name in unescape(page) for name in AWKWARD)
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(ids) == len(set(ids))


def test_a_factor_is_never_shown_by_its_code_alone(page):
    prose = re.sub(r"<(script|style).*?</\1>|<[^>]+>", " ", page, flags=re.DOTALL)
    assert re.findall(r"(?<!\()\bIC\d+", prose.replace("such as IC1", "")) == []
    assert len(re.findall(r"\(IC\d\)", prose)) > 10


def test_firm_factors_come_first_and_each_card_advises():
    returns = planted_panel(400, 30, 4).returns
    built = tail.build_report(returns, n_factors=7, stabilise=False, out_of_sample=False)
    verdicts = built.tables["factors"]["verdict"].tolist()
    assert verdicts == sorted(verdicts, key=["firm", "fair", "weak"].index)
    assert (verdicts[0], verdicts[-1]) == ("firm", "weak")
    assert built.html().count("Do not rely on it alone") == verdicts.count("weak")


@pytest.mark.parametrize("scaling", ["volatility", "none"])
def test_principal_components_need_no_second_fit(returns, scaling):
    found, shares = principal_components(tail.fit(returns, n_factors=3, scaling=scaling))
    fitted = tail.fit(returns, n_factors=3, scaling=scaling, method="pca")
    np.testing.assert_allclose(shares, fitted.variance_explained, rtol=1e-3)
    np.testing.assert_allclose(found, fitted.factor_returns, atol=1e-3 * found.std().min())


def test_a_short_history_is_said_to_be_untested_and_a_page_needs_no_matplotlib():
    program = (
        "import sys, numpy as np, tailfactors as tail\n"
        "noise = 0.01 * np.random.default_rng(0).standard_normal((70, 5))\n"
        "page = tail.build_report(noise + noise[:, :1]).html()\n"
        "assert 'too little history for an out-of-sample test' in page\n"
        "assert 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("book", [{"S001": 1.0}, tail.Book.from_values({"S001": 500.0})])
def test_a_worst_stretch_that_rests_on_a_jump_in_doubt_is_given_both_ways(book):
    clean = planted_panel(300, 6, 1).returns
    halved = clean.copy()
    halved.iloc[150, 1] = (1 + clean.iloc[150, 1]) / 2 - 1
    page, plain = (tail.risk_report(tail.fit(each), book) for each in (halved, clean))
    both, one = page.tables["worst_stretches"], plain.tables["worst_stretches"]
    np.testing.assert_allclose(both["if_errors"], one["loss"])
    assert "if its jumps are errors" in page.findings[0].evidence
    assert "if_errors" not in one


def test_pure_noise_gets_a_report_that_says_so():
    noise = pd.DataFrame(0.01 * np.random.default_rng(0).standard_normal((200, 8)))
    assert "share no factor" in tail.build_report(noise).html()


@pytest.mark.parametrize("width", [390, 1200])
def test_in_a_browser_it_fits_the_screen_and_the_verdict_comes_first(browser, page, width):
    browser.open(page, width)
    browser.ask("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert browser.ask("document.documentElement.scrollWidth") <= width
    assert browser.ask("document.querySelector('#findings').getBoundingClientRect().top") < 800
    assert not browser.faults


def test_the_data_section_describes_the_panel_and_notices_reach_the_page():
    returns = planted_panel(200, 6, 1).returns
    returns.iloc[50:52, 0] = 99, -0.99
    returns.iloc[-1, 1] = -0.5
    returns.iloc[-20:, 2] = np.nan
    returns.loc[pd.Timestamp("2015-03-07"), "S003"] = 0.01
    with pytest.warns(tail.TailFactorsWarning) as caught:
        report = tail.build_report(
            tail.Panel(returns), holdings={"S001": 0.5, "S002": 0.5}, out_of_sample=False
        )
    assert report.tables["corrections"]["in_the_file"].tolist() == [99, -0.99]
    assert report.tables["doubts"]["in_the_file"].to_dict() == {"S001": -0.5}
    page = unescape(report.html())
    assert "1 date on which only some assets traded" in page
    assert "20 after an asset's last price" in page
    assert "50% of the gross exposure of your holdings no longer trades" in repr(report)
    assert any("portfolio counts S001" in notice for notice in report.notices)
    assert any("holdings" in notice and "S002" in notice for notice in report.notices)
    assert [str(w.message) for w in caught if str(w.message)[1:-1] not in page] == []


@pytest.mark.parametrize("option", [{"cost_bps": 10}, {"benchmark": {"A004": 1}}])
def test_what_only_the_test_uses_is_refused_without_it(returns, option):
    with pytest.raises(tail.OptionError, match=next(iter(option))):
        tail.build_report(returns, out_of_sample=False, **option)


MONTHS = planted_panel(121, 6, 2).returns.set_axis(pd.date_range("2000", periods=121, freq="ME"))
DAYS = planted_panel(480, 6, 2).returns
LONG = tail.Mandate(tail.FatTailed(), [tail.LongOnly(), tail.Bounds(0, 0.3)])


@pytest.mark.parametrize(
    ("options", "rule"),
    [
        ({}, {"rule": "fat-tailed"}),
        ({"expected_returns": "history"}, {"rule": "fat-tailed", "expected_returns": "history"}),
        ({"mandate": LONG}, {"rule": LONG}),
    ],
)
def test_todays_weights_are_the_tested_strategys_next_order(options, rule):
    today = tail.build_report(MONTHS[:-1], n_factors=2, out_of_sample=False, **options)
    walked = tail.walk_forward(MONTHS, tail.strategy(**rule, n_factors=2, track=False), 60, 60)
    assert today.tables["weights"].iloc[:, 0].to_dict() == pytest.approx(
        walked.weights.loc[MONTHS.index[-1]].to_dict()
    )


def test_todays_views_get_their_own_name_and_no_credit_for_the_past():
    view = tail.View("S001", -0.9)
    built = tail.build_report(DAYS, n_factors=2, expected_returns=view)
    weights = built.tables["weights"]
    today = tail.fat_tailed(tail.fit(DAYS[-240:], n_factors=2), expected_returns=view)
    assert weights["Fat-tailed on your views"].to_dict() == pytest.approx(today.to_dict())
    assert list(weights) == list(built.tables["out_of_sample"].index)
    assert built.findings[1].claim.startswith("With hindsight")
    assert "no test of them" in built.findings[1].evidence
    assert built.facts["Expected returns"].startswith("Your expected returns")
    with pytest.raises(tail.TailFactorsError, match="S01"):
        tail.build_report(DAYS, expected_returns={"S001": 0.1, "S01": 0.1}, out_of_sample=False)


def test_a_mandate_leads_against_its_own_benchmark_and_from_the_book():
    index = {"S000": 0.5, "S001": 0.5}
    limits = [tail.LongOnly(), tail.TrackingError(0.05, index), tail.Turnover(0.2)]
    book = tail.Book.from_values({"S000": 5e5, "S001": 4e5}, cash=1e5, base_currency="USD")
    mandate = tail.Mandate(tail.MinVariance(), limits)
    built = tail.build_report(DAYS, mandate=mandate, holdings=book, cost_bps=0)
    assert "the mandate's portfolio" in built.findings[0].claim
    assert built.facts["Mandate"] == (
        "The least variance; long only; tracking error at most 5% a year; at most 20% of capital "
        "traded at a rebalance. Today's portfolio starts from your holdings"
    )
    assert built.tables["trades"]["trade"].abs().sum() == pytest.approx(0.2, abs=1e-6)
    months = (1 + DAYS.iloc[240:, :2]).groupby(np.arange(240) // 21).prod().mean(axis=1)
    growth = built.tables["out_of_sample"].loc["Benchmark", "growth"]
    assert growth == pytest.approx(months.prod() ** (252 / 240) - 1)
    assert f"lose over {tail.forecast_risk(tail.fit(DAYS), book).var:,.0f} USD" in repr(built)


def test_it_advises_no_book_that_breaks_the_mandate():
    mandate = tail.Mandate(tail.MinVariance(), [tail.Bounds(0, 0.3), tail.Turnover(0.1)])
    with pytest.raises(tail.InfeasibleError, match="raise that limit"):
        tail.build_report(DAYS, mandate=mandate, holdings={"S000": 1.0}, out_of_sample=False)


def test_a_holding_that_cannot_be_sold_is_named_and_stays_in_the_figures():
    returns = DAYS.assign(S000=DAYS["S000"][:400])
    mandate = tail.Mandate(tail.MinVariance(), [tail.LongOnly(), tail.Turnover(0.1)])
    held = {"S000": 0.5, "S001": 0.5}
    built = tail.build_report(returns, mandate=mandate, holdings=held, out_of_sample=False)
    assert any("S000 cannot be traded" in notice for notice in built.notices)
    earned = returns.fillna(0) @ built.tables["weights"]["Mandate"]
    volatility = built.tables["performance"].loc["Mandate", "volatility"]
    assert volatility == pytest.approx(earned.std() * 252**0.5)


def test_the_verdict_quotes_the_worst_stretch_of_any_length():
    returns = DAYS.copy()
    returns.iloc[275:330] = 0.02 + returns.iloc[275:330] / 4
    returns.iloc[300:305] -= 0.1
    page = tail.risk_report(tail.fit(returns), {"S000": 1.0})
    loss = 1 - (1 + returns["S000"].iloc[300:305]).prod()
    assert "worst 5-day stretch" in page.findings[0].evidence
    assert f"cost {loss:.1%}" in page.findings[0].evidence

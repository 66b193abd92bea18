"""What a page says of runs whose returns are planted."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import tailfactors as tail
from tailfactors.report.record import periods, verdicts
from tailfactors.report.record.results import Record
from tailfactors.report.record.words import mandate_in_words

DATES = pd.bdate_range("2016-01-01", periods=1500)
NOISE = 0.01 * np.random.default_rng(0).standard_normal((2, 1499))
NOISE -= NOISE.mean(axis=1, keepdims=True)
CALM, OTHER = NOISE
SPIKY = np.where(np.arange(1499) % 25, CALM, 0.05 * np.sign(CALM))


@pytest.fixture(scope="module")
def run():
    table = pd.DataFrame(np.r_[0, CALM], DATES, ["A"])
    return tail.walk_forward(table, lambda past: {"A": 1.0}, 1, 500, 0)


def planted(run, ours, theirs, **options):
    earned = {"mine": ours, "equal-weight": theirs}
    runs = {
        name: replace(run, returns=pd.Series(values, DATES[1:], name=name))
        for name, values in earned.items()
    }
    return Record(runs, **options)


@pytest.mark.parametrize(
    ("ours", "theirs", "words", "tone"),
    [
        (CALM + 0.002, OTHER, "clearly beat plain equal weight", "good"),
        (CALM, OTHER + 0.002, "clearly trailed plain equal weight", "bad"),
        (CALM + 0.0011, OTHER + 0.001, "led plain equal weight, by no more than luck", "warn"),
        (CALM + 0.001, OTHER + 0.0011, "trailed plain equal weight, by no more than luck", "warn"),
        # Leverage is no skill, and losing less than another is no success.
        (3 * CALM + 0.0029, OTHER + 0.001, "by no more than luck", "warn"),
        (CALM - 0.001, OTHER - 0.003, "clearly beat", "bad"),
    ],
)
def test_a_lead_is_claimed_only_beyond_luck(run, ours, theirs, words, tone):
    finding = verdicts.did_it_work(planted(run, ours, theirs))
    assert (words in finding.claim, finding.tone) == (True, tone)


def test_a_positive_mean_that_compounds_to_a_loss_is_a_loss(run):
    record = planted(run, 5 * CALM + 0.0005, OTHER, benchmark="equal-weight")
    assert record.table.loc["Mine", "active_return"] > 0
    assert " lost " in verdicts.did_it_work(record).claim
    assert "less a year than its benchmark" in next(verdicts.against_benchmark(record)).claim


@pytest.mark.parametrize(
    ("ours", "theirs", "words"),
    [
        (CALM, SPIKY, "clearly less tail risk"),
        (SPIKY, CALM, "clearly more tail risk"),
        (SPIKY / 4, CALM, "smaller worst losses but fatter tails"),
        (CALM, SPIKY / 4, "larger worst losses but thinner tails"),
        (CALM, CALM[::-1], "no clear difference"),
    ],
)
def test_less_tail_risk_needs_both_measures_to_agree(run, ours, theirs, words):
    assert words in next(verdicts.tails(planted(run, ours, theirs))).claim


@pytest.mark.parametrize(
    ("ours", "theirs", "words"),
    [
        (CALM + 0.0001, OTHER + 0.003, "Consider plain equal weight"),
        (CALM - 0.004, OTHER - 0.001, "The record gives no reason"),
        (CALM - 0.0001, OTHER, "The record gives no reason"),
    ],
)
def test_a_poor_record_withdraws_the_advice_to_hold(run, ours, theirs, words):
    assert verdicts.objection(planted(run, ours, theirs), ["Equal-weight"]).startswith(words)
    assert not verdicts.objection(planted(run, CALM + 0.001, OTHER + 0.0011), ["Equal-weight"])


def test_a_clearly_better_strategy_is_named_even_if_it_is_no_simple_one(run):
    others = planted(run, CALM + 0.001, OTHER).results
    best = replace(run, returns=others["equal-weight"].returns + 0.004)
    evidence = verdicts.did_it_work(Record({**others, "kelly": best})).evidence
    assert re.search(r"clearly higher, [\d.]+, for the Kelly strategy", evidence)


def test_borrowing_for_nothing_is_a_warning(run):
    levered = replace(run, exposure=3 * run.exposure)
    assert "borrowed 200% of its capital" in tail.backtest_report({"mine": levered}).notices[0]
    assert not tail.backtest_report({"mine": replace(levered, cash=run.cash + 1e-4)}).notices


def test_runs_made_apart_are_judged_on_the_periods_that_they_share(run):
    late = replace(run, returns=run.returns[700:], cash=run.cash[700:])
    with pytest.warns(tail.TailFactorsWarning, match="cut to those they share"):
        page = tail.backtest_report({"all": run, "late": late})
    assert page.tables["out_of_sample"]["growth"].tolist() == [late.summary()["growth"]] * 2
    assert "cut to those they share" in page.notices[0]


def test_a_book_of_cash_is_compared_with_nothing(run):
    record = planted(run, 0 * CALM, OTHER)
    assert "no Sharpe ratio" in verdicts.did_it_work(record).evidence
    assert not [*verdicts.tails(record)]


def test_a_few_days_are_not_blown_up_into_a_year(run):
    days = replace(run, returns=pd.Series([0.1, -0.2, 0.0], DATES[1:4], name="mine"))
    assert "lost 12.0% in 3 days" in verdicts.did_it_work(Record({"mine": days})).claim


def test_drawdowns_are_dated():
    earned = pd.DataFrame({"a": [-0.1, 0.25, -0.5, -0.2, 1, 1, -0.05], "b": 0.1}, DATES[:7])
    table = periods.drawdowns(earned)
    assert table.iloc[:, :4].to_numpy().tolist() == [
        ["2016-01-04", "2016-01-06", "2016-01-08", 4],
        ["the start", "2016-01-01", "2016-01-04", 2],
        ["2016-01-08", "2016-01-11", "not yet", 1],
    ]
    np.testing.assert_allclose(table[["a", "b"]], [[-0.6, 0.21], [-0.1, 0.1], [-0.05, 0.1]])


def test_the_backtest_page_gives_years_months_crises_and_weights(run):
    page, prices = tail.backtest_report({"mine": run}), (1 + run.returns).cumprod()

    def between(before, last):
        return pytest.approx(prices[:last].iloc[-1] / prices[:before].iloc[-1] - 1)

    assert page.tables["by_year"].loc["2018", "Mine"] == between("2017", "2018")
    assert page.tables["by_year"].index[[0, -1]].tolist() == ["2016", "2021*"]
    assert page.tables["by_month"].loc["2020", "Mar"] == between("2020-02", "2020-03")
    assert page.tables["crises"].loc["Covid 2020", "Mine"] == between("2020-02-19", "2020-03-23")
    assert "Lehman 2008" not in page.tables["crises"].index
    assert page.key_figures[2].value == f"{-page.tables['drawdowns']['Mine'].iloc[0]:.1%}"
    assert page.tables["weights"].shape == (1, 3)
    assert page.facts["Rebalanced"] == "3 times, every 500 days"


@pytest.mark.parametrize("frequency", ["ME", "MS", "BME"])
def test_among_months_a_crisis_takes_those_that_it_touches(frequency):
    earned = pd.DataFrame({"a": 0.1}, pd.date_range("2019", periods=24, freq=frequency))
    assert periods.crises(earned, 12)["a"].to_dict() == pytest.approx({"Covid 2020": 0.21})


def test_a_mandate_is_stated_with_its_units():
    index = {"A": 1.0}
    limits = [
        tail.Bounds(-0.01, 0.02, benchmark=index),
        tail.Budget(0.9, 1),
        tail.MaxHoldings(50),
        tail.TradingCosts(7.5),
        tail.MarketNeutral(),
    ]
    assert mandate_in_words(tail.Mandate(tail.Kelly(0.08), limits)) == (
        "The most return for the variance at 8% volatility a year; each active weight at least -1% "
        "and at most 2%; net exposure of 90% to 100%; at most 50 holdings; allowing 7.5 basis "
        "points for trading; market neutral"
    )

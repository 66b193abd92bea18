from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tailfactors as tail
from benchmarks.evidence_coverage import TESTS, rejections
from tailfactors.backtest.forecasts import coverage
from tailfactors.report.sections.coverage import coverage_section


def breaches_at(rows, length=250):
    return np.isin(np.arange(length), rows)[:, None]


def judged(rows, length=1000, loss=2.6, level=0.99, frequency="B"):
    dates = pd.date_range("2001-01-01", periods=length, freq=frequency)
    returns = pd.Series(-loss * breaches_at(rows, length)[:, 0], dates)
    return tail.judge_forecasts(returns, 0 * returns + 2.33, 0 * returns + 2.67, level)


@pytest.mark.parametrize("tails", ["normal", "t(4)"])
def test_each_test_rejects_a_right_model_one_time_in_twenty_and_finds_its_fault(tails):
    shares = rejections(1000, tails, 600)
    assert shares["size"][TESTS].between(0.02, 0.085).all()
    assert (shares["power"][TESTS] > [0.7, 0.6 if tails == "normal" else 0.15, 0.6]).all()


def test_kupiec_is_the_binomial_chance_of_a_worse_count():
    count = stats.binom(250, 0.01)
    assert coverage.kupiec(breaches_at(range(7)), 0.99)[0] == pytest.approx(
        count.sf(7) + count.pmf(7) / 2
    )
    # A right model has no breach in one year of twelve.
    assert coverage.kupiec(breaches_at([]), 0.99)[0] > 0.05


def test_clustering_matches_a_count_of_every_arrangement():
    products = [(b - a) * (c - b) * (a + 20 - c) for a, b, c in combinations(range(20), 3)]
    exact = np.mean(np.array(products) <= 1 * 3 * 16)
    assert coverage.christoffersen(breaches_at([4, 5, 8], 20))[0] == pytest.approx(exact, abs=0.03)
    assert coverage.christoffersen(breaches_at([]))[0] == 1


def test_one_enormous_loss_fails_the_es_test():
    assert judged([500], loss=267).summary()["es_test"].iloc[0] < 0.001


@pytest.mark.parametrize(
    ("count", "zone"), [(0, "green"), (4, "green"), (5, "yellow"), (9, "yellow"), (10, "red")]
)
def test_basels_zones(count, zone):
    assert coverage.traffic_light(breaches_at(range(count)), 0.99)[0] == zone


@pytest.mark.parametrize("other", [{"length": 249}, {"level": 0.975}, {"frequency": "W"}])
def test_there_is_no_light_where_basel_defines_none(other):
    record = judged([3], **other)
    assert record.summary()["traffic_light"].isna().all()
    assert "traffic_light" not in record.applicable()
    assert "Basel" not in str(coverage_section(record, "the book").findings)
    assert coverage.traffic_light(breaches_at([3]), 0.99, horizon=10)[0] is None


@pytest.mark.parametrize(
    ("rows", "loss", "verdict"),
    [
        (range(50, 1000, 100), 2.6, "held up"),
        (range(50, 1000, 100), 5.0, "understated ES"),
        (range(0, 1000, 40), 2.4, "were breached too often"),
        ([], 2.6, "were breached too rarely"),
        (range(988, 1000), 2.6, "were breached in clusters and ended in the red zone"),
    ],
)
def test_holding_up_needs_every_test(rows, loss, verdict):
    record = judged(rows, loss=loss)
    assert record.summary()["verdict"].iloc[0] == verdict
    assert f"the book {verdict}." in str(coverage_section(record, "the book").findings)

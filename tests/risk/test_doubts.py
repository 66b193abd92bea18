import re

import pytest
from planted import planted_panel

import tailfactors as tail

CLEAN = planted_panel(400, 8, 1).returns
HALVED = CLEAN.copy()
HALVED.iloc[-1, 0] = (1 + CLEAN.iloc[-1, 0]) / 2 - 1
BEFORE = tail.fit(CLEAN[:-1], n_factors=1)
DOUBTED, TRUE = (BEFORE.update(returns[-1:]) for returns in (HALVED, CLEAN))
BOOK = {"S000": 0.5, "S001": 0.5}


def figures(notice):
    return [float(number) for number in re.findall(r"-?\d\.\d+", notice)]


def test_a_forecast_counts_the_jump_and_gives_the_figures_without_it():
    with pytest.warns(tail.TailFactorsWarning, match="counts S000 on .* as real"):
        forecast = tail.forecast_risk(DOUBTED, BOOK)
    clean = tail.forecast_risk(TRUE, BOOK)
    assert forecast.var > 1.1 * clean.var and not clean.notices
    expected = [forecast.var, forecast.es, clean.var, clean.es]
    assert figures(forecast.notices[0]) == pytest.approx(expected, rel=1e-3)


def test_a_fitted_models_figures_without_the_jump_come_from_the_same_parameters():
    with pytest.warns(tail.TailFactorsWarning):
        model = tail.fit(HALVED, n_factors=1)
    without = model.without_doubts()
    assert without.dynamics.parameters.market_garch == model.dynamics.parameters.market_garch
    clean = tail.forecast_risk(TRUE, BOOK)
    assert tail.forecast_risk(without, BOOK).var == pytest.approx(clean.var, rel=0.1)


def test_a_stress_test_gives_its_loss_both_ways():
    doubted, clean = (tail.stress(model, BOOK, factors={"IC1": -4}) for model in (DOUBTED, TRUE))
    assert figures(doubted.notices[0]) == pytest.approx([doubted.loss, clean.loss], rel=1e-3)


def test_a_file_of_scenarios_gives_a_loss_both_ways_too():
    scenarios = {"scenario": [{"name": "Fall", "factors": {"IC1": -4}}]}
    doubted, clean = (tail.stress_tests(model, BOOK, scenarios) for model in (DOUBTED, TRUE))
    assert doubted.notices[0].startswith("Fall: ") and not clean.notices
    expected = [doubted.losses["Fall"], clean.losses["Fall"]]
    assert figures(doubted.notices[0]) == pytest.approx(expected, rel=1e-3)

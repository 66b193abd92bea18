"""Limits that leave one portfolio, and costs that drown the objective."""

import numpy as np
import pandas as pd
import pytest
from planted import planted_panel

import tailfactors as tail

OBJECTIVES = [tail.Kelly(), tail.MeanVariance(), tail.MinExpectedShortfall()]


def fitted(seed, scale=1.0):
    returns = planted_panel(300, [8, 30, 90][seed % 3], 2, seed=seed).returns
    return tail.fit(scale * returns, n_factors=2)


@pytest.mark.parametrize("objective", OBJECTIVES, ids=lambda each: each.name)
def test_no_turnover_keeps_an_answer_that_was_saved(objective):
    model, limits = fitted(2), [tail.Budget(1), tail.GrossLeverage(1.3), tail.TrackingError(0.03)]
    saved = tail.optimize(model, objective, limits).round(8)
    again = tail.optimize(model, objective, [*limits, tail.Turnover(0, saved)])
    assert again.tolist() == saved.tolist()
    with pytest.raises(tail.InfeasibleError, match="Turnover"):
        tail.optimize(model, objective, [*limits, tail.Turnover(0, 1.0001 * saved)])


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    "limit", [tail.LongOnly(), tail.GrossLeverage(1.3), tail.TrackingError(0.03)]
)
def test_a_ceiling_at_the_least_volatility_gives_the_least(seed, limit):
    model, limits = fitted(seed), [tail.Budget(1), limit]
    least = tail.optimize(model, tail.MinVariance(), limits, covariance=model.covariance())
    ceiling = tail.TargetVolatility(np.sqrt(252 * least.attrs["objective_value"]))
    for objective in OBJECTIVES:
        weights = tail.optimize(model, objective, [*limits, ceiling])
        np.testing.assert_allclose(weights, least, atol=5e-3)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("scale", [1, 0.03])
def test_a_prohibitive_cost_trades_only_what_it_must(seed, scale):
    model = fitted(seed, scale)
    count = len(model.assets)
    held = pd.Series(np.random.default_rng(seed).dirichlet(np.ones(count)), model.assets)
    limits = [tail.Budget(1), tail.Bounds(0, 2 / count), tail.TradingCosts(10_000, held)]
    for objective in (tail.MinVariance(), tail.MinFourthMoment(), tail.FatTailed(0.1 * scale)):
        traded = (tail.optimize(model, objective, limits) - held).abs().sum()
        assert traded == pytest.approx(2 * (held - 2 / count).clip(lower=0).sum(), abs=1e-6)

import numpy as np
import pandas as pd
import pytest
from world import panel_of, world

import tailfactors as tail

pytestmark = pytest.mark.filterwarnings("ignore::tailfactors.TailFactorsWarning")
ADDED = ["Q9", "Q10"]


@pytest.fixture(scope="module")
def returns():
    return world().prices.ffill().pct_change()[1:]


@pytest.mark.parametrize("n_fitted", [500, 700])
def test_loadings_are_least_squares_on_the_factors(returns, n_fitted):
    own = returns.drop(columns=ADDED)
    model = tail.fit(own[:n_fitted], n_factors=2)
    model = model.update(own[n_fitted:700]) if n_fitted < 700 else model
    wide = model.including(returns[ADDED])
    design = model.factor_returns.assign(constant=1)
    slopes = np.linalg.lstsq(design, returns[ADDED][:700])[0][:2]
    np.testing.assert_allclose(wide.loadings.loc[ADDED], slopes.T, atol=1e-10)
    pd.testing.assert_frame_equal(wide.factor_returns, model.factor_returns)
    assert not wide.factor_weights.loc[ADDED].any(axis=None)


def test_risk_is_close_to_a_refit(returns):
    wide = tail.fit(returns.drop(columns=ADDED), method="pca").including(returns[ADDED])
    whole = tail.fit(returns, method="pca")
    for book in ({"Q9": 1}, {"Q9": 1, "Q0": -1}, {"Q9": 1, "Q10": 1, "Q1": 1}):
        ours, refitted = (tail.forecast_risk(model, book).volatility for model in (wide, whole))
        assert ours == pytest.approx(refitted, rel=0.1)


def test_an_added_twin_shares_the_risk_of_a_signal():
    """The budget is a weak factor, which only the last quarter of the history shows."""
    rng = np.random.default_rng(0)
    values = rng.standard_normal((800, 40)) + rng.standard_normal((800, 1)) * np.resize([2, -2], 40)
    values[600:] += 0.4 * rng.standard_normal((200, 1))
    table = pd.DataFrame(0.01 * values).add_prefix("S")
    twin = (table["S0"] + 1e-4 * rng.standard_normal(800)).to_frame("twin")
    model = tail.fit(table, n_factors=1, method="pca").including(twin)
    risk = tail.forecast_risk(model, {"S0": 1, "twin": -1})
    assert risk.volatility == pytest.approx(1e-4, rel=0.3)


def test_added_assets_survive_the_file_and_an_update(tmp_path):
    prices = world().prices
    model = tail.fit(panel_of(prices[:-5].drop(columns=ADDED), tmp_path), method="pca")
    model = model.update(panel_of(prices[-5:-2].drop(columns=ADDED), tmp_path))
    # The added prices run past the model's last day.
    wide = model.including(panel_of(prices[ADDED], tmp_path))
    tail.save_model(wide, tmp_path / "model.npz")
    loaded = tail.load_model(tmp_path / "model.npz")
    assert loaded.n_included == 2
    assert tail.forecast_risk(loaded, {"Q9": 1}).var == tail.forecast_risk(wide, {"Q9": 1}).var
    updated = loaded.update(panel_of(prices[-2:-1], tmp_path))
    np.testing.assert_allclose(updated.returns[ADDED], prices[ADDED][:-1].pct_change()[1:])


def test_later_returns_are_not_used(returns):
    model = tail.fit(returns.drop(columns=ADDED)[:600], method="pca")
    wild = returns[ADDED].copy()
    wild[600:] *= 9
    risks = [
        tail.forecast_risk(model.including(added), {"Q9": 1}).es
        for added in (wild, returns[ADDED][:600])
    ]
    assert risks[0] == risks[1]


def test_a_model_with_no_factors():
    noise = pd.DataFrame(np.random.default_rng(0).normal(0, 0.01, (400, 9)))
    model = tail.fit(noise.iloc[:, :8], method="pca")
    assert not model.n_factors
    risk = tail.forecast_risk(model.including(3 * noise[[8]]), {8: 1})
    assert risk.volatility == pytest.approx(0.03, rel=0.2)


def test_refusals(returns):
    model = tail.fit(returns.drop(columns=ADDED)[:600], method="pca")
    with pytest.raises(tail.DataError, match="already has Q0"):
        model.including(returns[["Q0"]])
    with pytest.raises(tail.DataError, match="fewer than 5 returns"):
        model.including(returns[ADDED][598:])

import numpy as np
import pytest
from sklearn.covariance import ledoit_wolf

from tailfactors.stats.ledoit_wolf import ledoit_wolf_solve
from tailfactors.stats.masked import MaskedPanel, solve_observed


def test_periods_that_lack_the_same_assets_are_each_solved_on_their_own():
    rng = np.random.default_rng(0)
    design, values = rng.standard_normal((12, 3)), rng.standard_normal((12, 90))
    for asset, listed in enumerate((10, 35, 70)):
        values[asset, :listed] = np.nan
    values[5, 20] = np.nan
    panel = MaskedPanel.from_nan(values)
    found = solve_observed(design, panel, panel.against(design), np.ones(1))
    for solution, period in zip(found, values.T, strict=True):
        rows, seen = design[~np.isnan(period)], period[~np.isnan(period)]
        np.testing.assert_allclose(
            solution, np.linalg.solve(rows.T @ rows + np.eye(3), seen @ rows)
        )


@pytest.mark.parametrize("shape", [(60, 8), (20, 20), (15, 40)])
def test_ledoit_wolf_is_inverted_through_either_side(shape):
    rng = np.random.default_rng(0)
    data = rng.standard_normal(shape) + rng.standard_normal((shape[0], 1))
    vector = rng.standard_normal(shape[1])
    found = ledoit_wolf_solve(data - data.mean(axis=0), vector)
    np.testing.assert_allclose(ledoit_wolf(data)[0] @ found, vector, atol=1e-10)

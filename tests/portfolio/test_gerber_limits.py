import numpy as np
import pytest
from planted import planted_panel

import tailfactors as tail

RETURNS = planted_panel(750, 30).returns


@pytest.mark.parametrize("is_fitted", [False, True])
def test_a_volatility_limit_holds_on_a_gerber_covariance(is_fitted):
    source = tail.fit(RETURNS, method="pca") if is_fitted else RETURNS
    gerber, limits = (
        tail.gerber_covariance(RETURNS),
        [tail.Bounds(0, 1), tail.TargetVolatility(0.1)],
    )
    weights = tail.optimize(
        source, tail.Kelly(), limits, expected_returns=RETURNS.std(), covariance=gerber
    )
    assert np.sqrt(252 * weights @ gerber @ weights) < 0.09
    assert np.sqrt(252) * (RETURNS @ weights).std() == pytest.approx(0.1, rel=0.05)

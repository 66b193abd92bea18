"""A verdict follows the figures, and only the paper's own dates and design are compared with it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from planted import planted_panel
from scipy import stats

import tailfactors as tail


def verdicts_on(distribution):
    """Each series holds the distribution's own quantiles, in its own order."""
    quantiles = distribution.ppf((np.arange(504) + 0.5) / 504) - distribution.mean()
    shocks = np.random.default_rng(0).permuted(np.tile(quantiles, (61, 1)), axis=1).T
    returns = 0.01 * (shocks[:, :1] + shocks[:, 1:])
    study = tail.non_normal_pca_study(returns, basket_size=20, repetitions=10, workers=1)
    return study.replication().claims["verdict"]


def test_normal_returns_fail_the_claims_that_skewed_ones_bear_out():
    normal, skewed = verdicts_on(stats.norm), verdicts_on(stats.expon)
    shape = ["PC1 is fat-tailed", "The residuals are skewed", "The residuals are fat-tailed"]
    assert set(normal[shape]) == {"fails"}
    assert set(skewed[shape]) == {"holds"}
    assert normal["PC1 is the market, in most baskets"] == "holds"
    assert normal["PC1 explains most in the crisis of 2008-09"] == "not tested"


@pytest.fixture(scope="module")
def study():
    returns = planted_panel(1560, 12, 3).returns
    dated = returns.set_axis(pd.bdate_range("2010-01-01", periods=len(returns)))
    return tail.fat_tailed_study(dated, workers=1)


@pytest.mark.parametrize(
    ("correlations", "verdict"),
    [([0.95, 0.91], "holds"), ([0.95, 0.89], "holds in part"), ([0.5, 0.89], "fails")],
)
def test_a_claim_holds_only_if_it_does_in_every_bucket(study, correlations, verdict):
    changed = replace(study, buckets=study.buckets.assign(correlation=correlations))
    claims = tail.fat_tailed_report(changed).tables["claims"]
    assert claims.loc["The two portfolios correlate above 0.9", "verdict"] == verdict


def test_figures_get_a_verdict_only_on_data_like_the_papers(study):
    assert set(study.replication().figures["verdict"]) == {"other data", "not tested"}
    assert "2010-2012 (12 assets)" in tail.fat_tailed_report(study).findings[0].evidence
    alike = replace(
        study,
        buckets=study.buckets.assign(assets=500),
        comparison=study.comparison.assign(max_drawdown=[0.08, 0.09, 0.07, 0.084]),
    )
    found = alike.replication().figures["verdict"]
    assert [*found["Worst drawdown, Kelly"]] == ["not tested", "close", "lower", "not tested"]
    assert [*found["Worst drawdown, Fat-tailed"]][1:3] == ["higher", "close"]
    assert "20.0% volatility" in replace(alike, volatility=0.2).replication().differences[0]

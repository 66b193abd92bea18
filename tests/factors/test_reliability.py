import re

import numpy as np
import pandas as pd
import pytest
from planted import matched_correlations, planted_panel, sector_panel
from scipy.linalg import subspace_angles

import tailfactors as tail
from tailfactors.factors.diagnostics.describe import factor_names
from tailfactors.stats.tails import tail_index, tail_ratio


def test_real_factors_are_firm_and_extra_ones_are_weak():
    truth = planted_panel(750, 400, 3)
    model = tail.fit(truth.returns, n_factors=6, stabilise=False)
    is_real = np.abs(np.corrcoef(model.factor_returns.T, truth.sources.T)[:6, 6:]).max(axis=1) > 0.9
    table = tail.reliability(model, 60).factors
    assert is_real.sum() == 3
    assert table["stability"][is_real].min() > 0.9 > table["stability"][~is_real].max() + 0.1


@pytest.mark.parametrize("method", ["pca", "ica"])
def test_fast_refits_match_plain_ones_on_the_same_rows(method):
    returns = planted_panel(1500, 120, 4).returns
    options = {"method": method, "n_factors": 4, "scaling": "none"}
    refits = tail.reliability(tail.fit(returns, **options), 20).refits
    for resample in range(5):
        plain = tail.fit(returns.to_numpy()[refits.rows[resample]], **options)
        assert matched_correlations(refits.drawn(resample), plain.factor_returns).min() > 0.995


def test_intervals_cover_the_truth_about_as_often_as_stated():
    rng = np.random.default_rng(0)
    loadings = rng.standard_normal((2, 12))

    def draw(n_periods):
        sources = rng.laplace([0.05, 0.1], size=(n_periods, 2))
        return 0.005 * (sources @ loadings + 0.2 * rng.standard_normal((n_periods, 12)))

    truth = tail.fit(draw(100_000), n_factors=2, n_starts=2)
    true, hits = truth.summary(), []
    for _ in range(120):
        model = tail.fit(draw(750), n_factors=2, previous=truth)
        trust = tail.reliability(model, 100)
        table, bounds = trust.factors, tail.weight_intervals(trust, volatility=0.02)
        mean = true["sharpe_ratio"] * model.summary()["volatility"]
        # The intervals take today's risk forecast as given, so the true book is sized by it too.
        sized = tail.fat_tailed(truth, 0.02)
        sized *= 0.02 / np.sqrt(252) / tail.forecast_risk(model, sized).volatility
        hits.append(
            [
                mean.between(table["mean_low"], table["mean_high"]).mean(),
                true["excess_kurtosis"]
                .between(table["kurtosis_low"], table["kurtosis_high"])
                .mean(),
                sized.between(bounds["low"], bounds["high"]).mean(),
            ]
        )
    assert np.mean(hits, axis=0) == pytest.approx([0.9, 0.9, 0.9], abs=0.08)


def test_results_do_not_depend_on_the_workers():
    model = tail.fit(sector_panel(300, size=8))
    alone, shared = (tail.reliability(model, 60, workers=count).factors for count in (1, 2))
    pd.testing.assert_frame_equal(alone, shared, check_exact=True)


def test_shared_volatility_shows_as_dependence():
    assert tail.reliability(tail.fit(sector_panel()), 20).mean_dependence > 0.08
    independent = tail.reliability(tail.fit(planted_panel(3000).returns), 20)
    assert abs(independent.mean_dependence) < 0.05
    assert independent.non_gaussian


def test_tail_measures_recover_known_values():
    rng = np.random.default_rng(0)
    assert tail_index(rng.standard_t(3, (200_000, 2))) == pytest.approx([3, 3], abs=0.4)
    assert tail_ratio(rng.standard_normal(200_000)) == pytest.approx(1, abs=0.02)


def test_factors_are_named_by_their_sectors_and_references():
    returns = sector_panel()
    sectors = pd.Series(returns.columns.str[0], returns.columns)
    indices = returns.T.groupby(sectors).mean().T.iloc[100:]
    table = tail.describe_factors(tail.fit(returns), sectors.iloc[::-1], indices)
    assert sorted(table["group"]) == list("ABCD")
    assert (table["group"] == table["reference"]).all()
    assert (table["group"] == table["long"].str[0]).all()
    assert (table[["group_fit", "reference_fit", "references_explain"]] > 0.9).all(axis=None)
    with pytest.raises(tail.DataError, match="too few dates"):
        tail.describe_factors(tail.fit(returns), references=indices.shift(2000, "B"))


def test_a_factors_name_comes_only_from_a_real_match():
    returns = sector_panel()
    model, sectors = tail.fit(returns), pd.Series(returns.columns.str[0], returns.columns)
    indices = returns.T.groupby(sectors).mean().T.add_suffix(" index")
    unrelated = indices.iloc[::-1].set_axis(indices.index)
    shuffled = sectors.sample(frac=1, random_state=0).set_axis(sectors.index).str.lower()

    def names(*given):
        return sorted(tail.describe_factors(model, *given)["name"])

    assert names(sectors, indices) == list(indices)
    assert names(sectors, -indices) == [f"Short {index}" for index in indices]
    assert names(sectors, unrelated) == list("ABCD")
    assert all(re.fullmatch(r"(.: )?([A-D])\d+, \2\d+, \2\d+", name) for name in names(shuffled))
    assert factor_names(tail.fit(returns, n_factors=1)).tolist() == ["Broad market (IC1)"]


@pytest.mark.parametrize("n_assets", [40, 400])
def test_a_resample_has_the_factor_space_of_a_plain_fit_to_its_rows(n_assets):
    returns = planted_panel(150, n_assets).returns
    options = {"method": "pca", "n_factors": 3, "scaling": "none"}
    refits = tail.reliability(tail.fit(returns, **options), 20).refits
    plain = tail.fit(returns.to_numpy()[refits.rows[0]], **options)
    assert subspace_angles(refits.weights[0].T, plain.factor_weights).max() < 0.02


def test_the_larger_of_two_unrelated_classes_is_no_broad_market():
    rng = np.random.default_rng(0)
    classes = rng.laplace(size=(1000, 2))[:, [0] * 12 + [1] * 8]
    returns = pd.DataFrame(0.01 * (classes + 0.5 * rng.standard_normal((1000, 20))))
    assert not factor_names(tail.fit(returns, n_factors=2)).str.contains("market").any()

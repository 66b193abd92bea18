import numpy as np
import pandas as pd
import pytest
from planted import hard_panel, matched_correlations, planted_panel, sector_panel
from scipy.linalg import hadamard, orthogonal_procrustes

import tailfactors as tail
from tailfactors.factors.ica.ascent import ascend
from tailfactors.factors.ica.search import returns_term
from tailfactors.stats.eigen import whiten
from tailfactors.stats.noise_edge import noise_edge
from tailfactors.stats.normality import SIGNIFICANCE, normality_p_value


@pytest.mark.parametrize("planted", [0, 1, 4])
@pytest.mark.parametrize(("n_assets", "trials"), [(20, 10), (200, 4), (2000, 1)])
def test_the_planted_number_of_factors_is_found(n_assets, trials, planted):
    panels = (hard_panel(600, n_assets, planted, seed) for seed in range(trials))
    assert np.mean([tail.fit(panel, method="pca").n_factors == planted for panel in panels]) >= 0.9


def test_late_listings_cast_no_extra_factors():
    returns = hard_panel(1200, 300, 2, seed=0)
    returns.iloc[:700, :120] = np.nan
    model = tail.fit(returns, method="pca")
    assert model.n_factors == 2
    evidence = model.selection.table()
    assert ((evidence["eigenvalue"] > evidence["threshold"]) == evidence["kept"]).all()


def test_the_noise_edge_matches_the_closed_form_and_simulation():
    assert noise_edge(np.ones(300), np.ones(1200)) == pytest.approx(1.5**2, rel=0.01)
    rng = np.random.default_rng(0)
    assets, periods = rng.uniform(0.2, 2, 700), rng.uniform(0.3, 1.7, 900)
    draws = rng.standard_normal((6, 900, 700)) * np.sqrt(np.outer(periods, assets))
    largest = np.linalg.eigvalsh(draws.mT @ draws / 900)[:, -1]
    assert noise_edge(assets, periods) == pytest.approx(largest.mean(), rel=0.03)


def test_pure_noise_has_no_factors_but_still_has_risk():
    returns = pd.DataFrame(0.01 * np.random.default_rng(0).standard_normal((500, 16)))
    with pytest.warns(tail.TailFactorsWarning, match="No factor stands clear"):
        model = tail.fit(returns)
    assert model.factor_returns.shape == (500, 0)
    assert tail.forecast_risk(model, np.full(16, 1 / 16)).volatility == pytest.approx(
        0.0025, rel=0.1
    )
    assert tail.simulate(model.update(returns.iloc[:5]), 3000).std().mean() == pytest.approx(
        0.01, rel=0.05
    )
    with pytest.raises(tail.DataError, match="set n_factors"):
        tail.fat_tailed(model, expected_returns="history")


def test_the_normality_test_holds_its_level_and_sees_tails_that_cancel():
    rng = np.random.default_rng(0)
    p_values = np.array(
        [normality_p_value(whiten(rng.standard_normal((750, 5)))[0]) for _ in range(300)]
    )
    assert 0.02 < np.mean(p_values < 0.05) < 0.1
    cancelling = np.column_stack([rng.uniform(size=750), rng.logistic(size=750)])
    assert normality_p_value(whiten(cancelling)[0]) < SIGNIFICANCE


@pytest.mark.parametrize("options", [{}, {"stabilise": False}])
def test_on_gaussian_data_the_portfolio_does_not_depend_on_the_rotation(options):
    rng = np.random.default_rng(0)
    returns = 0.005 * (
        (rng.normal(0.05, 1, (800, 4))) @ rng.normal(size=(4, 40)) + rng.normal(size=(800, 40))
    )
    with pytest.warns(tail.TailFactorsWarning, match="rotation is arbitrary"):
        model = tail.fit(returns, **options)
    principal = tail.fit(returns, method="pca")
    past = {"expected_returns": "history"}
    np.testing.assert_allclose(
        tail.fat_tailed(model, **past), tail.kelly(principal, **past), atol=1e-8
    )
    np.testing.assert_allclose(tail.combined(model, **past), tail.kelly(model, **past))
    np.testing.assert_allclose(tail.fat_tailed(model), tail.fat_tailed(principal), atol=1e-6)


def odd_against_even(returns, **options):
    halves = (tail.fit(returns.iloc[first::2], **options) for first in (0, 1))
    return matched_correlations(*(returns @ half.factor_weights for half in halves)).mean()


def test_groups_steer_the_factors_only_where_the_returns_cannot():
    sectors = sector_panel(2000, n_sectors=6)
    model = tail.fit(sectors)
    assert (model.rotation, model.n_factors) == ("stabilised", 6)
    assert odd_against_even(sectors) > 0.97 > odd_against_even(sectors, stabilise=False) + 0.1
    assert tail.fit(planted_panel().returns).rotation == "independent"


@pytest.mark.parametrize(("drifts", "rotation"), [(True, "stabilised"), (False, "independent")])
def test_a_long_history_is_stabilised_if_its_halves_have_other_sources(drifts, rotation):
    rng = np.random.default_rng(0)
    turns = np.linalg.qr(rng.standard_normal((2, 6, 6)))[0]
    common = np.vstack([rng.laplace(size=(3000, 6)) @ turns[half * drifts] for half in (0, 1)])
    values = np.repeat(common, 25, axis=1) + rng.standard_normal((6000, 150))
    assert tail.fit(0.005 * values, n_factors=6, n_starts=4).rotation == rotation


def share_of_the_planted_optimum(factors, sources):
    """The factors' objective, over that of the local optimum next to the true sources."""
    white = whiten(factors.to_numpy() - factors.to_numpy().mean(axis=0))[0]
    term = returns_term(white)
    starts = [orthogonal_procrustes(white, each)[0].T for each in (factors, sources)]
    found = np.abs(term.distances(starts[0])).sum()
    return found / ascend([term], starts[1][None], 500).objectives[0]


@pytest.mark.parametrize(("n_assets", "n_factors"), [(100, 5), (500, 15), (2000, 10)])
def test_loadings_that_are_grouped_only_by_chance_do_not_steer_the_factors(n_assets, n_factors):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        sources = rng.standard_t(7, (756, n_factors))
        loadings = 0.4 * rng.standard_normal((n_factors, n_assets))
        loadings[0] += 1
        returns = 0.01 * (sources @ loadings + rng.standard_t(6, (756, n_assets)))
        model = tail.fit(returns, n_factors=n_factors)
        assert model.rotation == "independent"
        assert matched_correlations(model.factor_returns, sources).mean() > 0.75
        assert share_of_the_planted_optimum(model.factor_returns, sources) > 0.999


def test_chance_groups_get_no_say_even_where_the_returns_cannot_fix_the_rotation():
    rng = np.random.default_rng(0)
    # Only in about one draw of ten do the loadings seem the more precise guide.
    for _ in range(30):
        values = rng.standard_normal((756, 6)) @ rng.standard_normal((6, 300))
        values += rng.standard_normal(values.shape)
        values *= 0.003 * rng.lognormal(0, 0.3, (756, 1))
        assert tail.fit(values, n_factors=6, n_starts=1).rotation == "independent"


@pytest.mark.parametrize("seed", range(3))
def test_groups_that_cut_across_independent_sources_do_not_steer_the_factors(seed):
    rng = np.random.default_rng(seed)
    sources = rng.standard_t(6, (1500, 16))
    # Every group loads on every source. A random mixture can all but cancel one source.
    loadings = hadamard(16)[:, rng.integers(16, size=300)] / 4
    loadings[0] += 1
    model = tail.fit(0.01 * (sources @ loadings + rng.standard_t(6, (1500, 300))), n_factors=16)
    assert model.rotation == "independent"
    assert matched_correlations(model.factor_returns, sources).mean() > 0.8


def test_the_search_stops_early_only_where_the_optimum_is_sharp():
    distinct = planted_panel(2000, 60, 5).returns
    early, full = tail.fit(distinct), tail.fit(distinct, n_starts=48)
    assert (early.convergence.n_starts, full.convergence.n_starts) == (8, 48)
    assert matched_correlations(early.factor_returns, full.factor_returns).min() > 0.9999
    assert tail.fit(sector_panel(n_sectors=6), stabilise=False).convergence.n_starts == 48


def test_real_factors_are_far_more_reliable_than_plain_ica(bucket_file):
    returns = tail.read_returns(bucket_file).dropna(axis=1)
    plain = odd_against_even(returns, n_factors=10, stabilise=False)
    assert odd_against_even(returns, n_factors=10) > max(0.75, plain + 0.1)
    model = tail.fit(returns, n_factors=10)
    forms = {"kelly": tail.kelly, "fat": tail.fat_tailed}
    books = pd.DataFrame({name: f(model, expected_returns="history") for name, f in forms.items()})
    assert tail.in_sample_summary(model, books)["excess_kurtosis"].idxmin() == "fat"


def test_a_refit_keeps_each_factors_name_order_and_sign():
    returns = sector_panel(1000)
    first = tail.fit(returns.iloc[:700])
    second = tail.fit(returns.iloc[300:].sample(frac=1, axis=1, random_state=0), previous=first)
    assert list(second.factors) == list(first.factors)
    assert second.factor_weights.corrwith(first.factor_weights).min() > 0.9
    assert min(second.tracking.correlations.values()) > 0.95


@pytest.mark.parametrize("method", ["ica", "pca"])
def test_a_refit_flags_a_factor_that_fades_and_one_that_appears(method):
    rng = np.random.default_rng(0)
    # Principal components are the sources only if these are orthogonal and differ in strength.
    sources = rng.laplace(size=(1500, 4)) * [1, 0.6, 0.35, 0.35]
    sources[750:, 2] = sources[:750, 3] = 0
    loadings = hadamard(64, float)[:4]
    # So the faded factor's portfolio earns scraps of the new one, and correlates with it.
    loadings[3] += 0.2 * loadings[2]
    values = 0.005 * (sources @ loadings + 0.5 * rng.standard_t(6, (1500, 64)))
    first = tail.fit(values[:750], method=method)
    with pytest.warns(tail.TailFactorsWarning, match="New since|Faded since"):
        second = tail.fit(values[750:], method=method, previous=first)
    assert second.tracking.appeared == (f"{method[:2].upper()}4",)
    assert len(second.tracking.faded) == 1
    assert second.tracking.faded[0] not in second.factors


def test_the_history_of_the_factors_shows_one_appearing():
    truth = planted_panel(1500, 60, 3)
    returns = truth.returns.copy()
    returns.iloc[:800] -= np.outer(truth.sources[:800, 2], truth.loadings[:, 2])
    model = tail.fit(returns)
    late = (
        model.factor_returns.corrwith(pd.Series(truth.sources[:, 2], returns.index)).abs().idxmax()
    )
    history = tail.factor_history(model, window=400)
    assert history.changes()["change"].drop(late).eq("lasting").all()
    shares = history.variance_explained[late].fillna(0)
    assert shares.iloc[-1] > 5 * shares.iloc[0]

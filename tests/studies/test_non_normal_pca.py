import numpy as np
import pandas as pd
import pytest
from planted import planted_panel
from scipy import stats
from sklearn.decomposition import PCA

import tailfactors as tail
from tailfactors.studies.baskets import draw_baskets


@pytest.fixture(scope="module")
def returns():
    return planted_panel(n_periods=520, n_assets=150).returns


def study_of(returns, **options):
    return tail.non_normal_pca_study(returns, **{"basket_size": 50, "repetitions": 30} | options)


def one_factor(residuals, market=0.01):
    rng = np.random.default_rng(1)
    values = market * rng.standard_normal((len(residuals), 1)) + 0.01 * residuals
    return pd.DataFrame(values, pd.bdate_range("2015-01-01", periods=len(values)))


# With few baskets each has its own product; with many they share one.
@pytest.mark.parametrize("repetitions", [4, 30])
def test_every_basket_matches_scikit_learn(returns, repetitions):
    # A skewness near zero would have no relative precision.
    returns = returns.mask(returns > 0, returns / 2)
    index = -returns["S000"]
    study = study_of(returns, repetitions=repetitions, truncation=0.03, index=index, seed=3)
    values = returns.clip(-0.03, 0.03).to_numpy()
    drawn = draw_baskets(0, 150, 50, repetitions, seed=3)[0].members
    for (_, row), basket in zip(study.baskets.iterrows(), drawn, strict=True):
        peer = PCA(10, svd_solver="full")
        first = peer.fit_transform(values[:, basket])[:, 0]
        correlation = np.corrcoef(first, index)[0, 1]
        first *= np.sign(correlation)
        expected = [
            *peer.explained_variance_ratio_,
            first.std(ddof=1),
            stats.skew(first),
            stats.kurtosis(first, fisher=False),
            *stats.moment(first, [2, 3, 4]),
            abs(correlation),
        ]
        assert row.iloc[:-1].to_numpy() == pytest.approx(expected, rel=2e-4)
    assert study.periods["truncated"].item() == (returns.abs() > 0.03).sum().sum()
    assert study.pooled.loc["PC2", "Q3"] == np.quantile(study.baskets["PC2"], 0.75)


def test_the_seed_changes_the_numbers_and_the_workers_do_not(returns):
    serial, shared = (study_of(returns, years=1, repetitions=300, workers=n) for n in (1, 3))
    for name, table in serial.tables.items():
        pd.testing.assert_frame_equal(table, shared.tables[name], check_exact=True)
    assert not study_of(returns, years=1, repetitions=300, seed=1).pooled.equals(serial.pooled)


def test_residuals_show_what_was_planted_and_no_more():
    rng = np.random.default_rng(0)
    plain = study_of(one_factor(rng.standard_normal((500, 200)))).residuals.iloc[0]
    assert plain[["skewness", "kurtosis"]].tolist() == pytest.approx([0, 3], abs=0.07)
    assert plain["absolute_correlation"] == pytest.approx(plain["by_chance"], rel=0.05)

    skewed = rng.gamma(4, 0.5, (500, 200)) - 2
    tails = study_of(one_factor(skewed)).residuals.iloc[0]
    assert tails[["skewness", "kurtosis"]].tolist() == pytest.approx([1, 4.5], rel=0.12)
    sectors = 0.7 * rng.standard_normal((500, 4)).repeat(50, axis=1)
    linked = study_of(one_factor(skewed + sectors)).residuals.iloc[0]
    assert linked["absolute_correlation"] > 2 * linked["by_chance"]


def test_one_wild_asset_displaces_the_market_as_often_as_it_is_drawn():
    noise = np.random.default_rng(0).standard_normal((500, 100))
    calm = one_factor(noise, market=0.005)
    assert study_of(calm).market.iloc[0, 1:].tolist() == [1, 0]
    wild = calm.copy()
    wild[0] = 0.08 * noise[:, 0]
    market = study_of(wild, repetitions=500, index=calm.mean(axis=1)).market.iloc[0]
    assert market["is_one_asset"] == pytest.approx(1 - 0.99**50, abs=0.06)
    assert market["is_market"] == pytest.approx(1 - market["is_one_asset"])


def test_a_bad_tick_is_set_aside_unless_the_papers_rule_is_asked_for(returns):
    broken, blank = returns.copy(), returns.copy()
    blank.iloc[100:102, 7] = np.nan
    broken.iloc[100:102, 7] = [9.0, -0.9]
    clean, screened, literal = (
        study_of(table, truncation=None, screen=screen)
        for table, screen in ((blank, True), (broken, True), (broken, False))
    )
    assert screened.periods["set_aside"].item() == 2
    np.testing.assert_allclose(screened.pooled, clean.pooled, rtol=1e-6)
    assert literal.pooled.loc["PC1", "max"] > 0.9


def test_what_is_left_out_is_counted(returns):
    ragged = returns.assign(flat=0.0)
    ragged.iloc[:100, 0] = ragged.iloc[5:8, 1] = ragged.iloc[200, 2:] = np.nan
    study = study_of(ragged)
    counts = study.periods[["rows_left_out", "assets", "assets_left_out", "missing"]]
    assert counts.iloc[0].tolist() == [1, 149, 2, 3]
    assert len(study.notices) == 3
    assert study_of(ragged, coverage=0.5).periods["assets"].item() == 150


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"basket_size": 1}, "basket_size must be"),
        ({"repetitions": 10**9}, "repetitions must be"),
        ({"truncation": 30}, "0.30 is 30%"),
        ({"truncation": True}, "0.30 is 30%"),
        ({"coverage": 99}, "coverage must be"),
        ({"coverage": "99%"}, "coverage must be"),
        ({"screen": "no"}, "screen must be True or False"),
        ({"index": np.array([[0.01, -0.01], [-0.01, 0.01]])}, "one series"),
        ({"index": pd.Series([0.01, -0.01], pd.bdate_range("1990", periods=2))}, "covers them"),
    ],
)
def test_bad_options_are_refused(returns, options, message):
    with pytest.raises(tail.TailFactorsError, match=message):
        study_of(returns, **options)


@pytest.fixture(scope="module")
def broad(market_data):
    return tail.read_returns(market_data / "us_broad_1998_2017.parquet")


@pytest.mark.parametrize("screen", [True, False])
def test_the_broad_panel_reproduces_the_paper(broad, screen):
    study = tail.non_normal_pca_study(broad, screen=screen)
    shares = [8.76, 12.15, 12.22, 11.21, 13.91, 26.91, 24.07, 12.35, 13.17, 11.96]
    moments = [1.32, 2.34, 1.60, 0.91, 1.03, 6.24, 2.52, 0.99, 1.05, 1.09]
    assert (100 * study.by_period["PC1"]).tolist() == pytest.approx(shares, abs=1.5)
    assert (100 * study.moments["M2"]).tolist() == pytest.approx(moments, rel=0.15)
    paper = study.replication()
    assert (100 * paper.figures.loc["Median share, PC1", "paper"]).tolist() == pytest.approx(shares)
    assert paper.differences == () and "other data" not in set(paper.figures["verdict"])
    assert paper.claims["verdict"]["PC1 is the market, in most baskets"] == "holds in part"

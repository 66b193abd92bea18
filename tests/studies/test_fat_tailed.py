import numpy as np
import pandas as pd
import polars as pl
import pytest
from planted import planted_panel
from scipy.stats import kurtosis
from sklearn.decomposition import PCA, FastICA

import tailfactors as tail


@pytest.fixture(scope="module")
def returns():
    return planted_panel(n_periods=1040, n_assets=25).returns


def study_of(returns, **options):
    return tail.fat_tailed_study(returns, **{"n_factors": 3, "years": 2} | options)


def test_it_matches_the_papers_recipe_in_scikit_learn(returns):
    study = study_of(returns, years=4)
    logs = np.log1p(returns.to_numpy())
    pcs = logs @ PCA(3).fit(logs).components_.T
    ics = pcs @ FastICA(random_state=0, tol=1e-10, max_iter=2000).fit(pcs).components_.T
    books = {
        "Kelly": pcs @ (pcs.mean(0) / pcs.var(0)),
        "Fat-tailed": ics @ np.cbrt(ics.mean(0) / kurtosis(ics)),
    }
    for name, book in books.items():
        row = study.comparison_as_fitted.loc["2015-2018", name]
        assert row["volatility"] == pytest.approx(0.10)
        assert row["excess_kurtosis"] == pytest.approx(kurtosis(book), abs=0.01)
        assert row["sharpe_ratio"] == pytest.approx(book.mean() / book.std() * 252**0.5, rel=0.01)
    earned = returns @ study.weights.loc["2015-2018"]
    np.testing.assert_allclose(study.portfolio_returns, earned, atol=1e-14)
    assert np.square(study.correlations).sum(axis=1).to_numpy() == pytest.approx(1, abs=1e-4)


def test_a_cut_table_a_list_other_libraries_and_other_workers_agree(returns):
    expected = study_of(returns)
    assert list(expected.buckets.index) == ["2015-2016", "2017-2018"]
    logs = tail.Panel(np.log1p(returns), kind="log")
    for other in (
        study_of([returns.loc[:"2016"], returns.loc["2017":]], years=None, workers=2),
        study_of(pl.from_pandas(returns.reset_index())),
        study_of(logs),
    ):
        np.testing.assert_allclose(other.comparison, expected.comparison, rtol=1e-3)
    assert list(study_of(returns.to_numpy()).buckets.index) == ["rows 0-503", "rows 504-1007"]


def test_a_delisted_asset_returns_zero_and_a_late_one_waits(returns):
    ragged = returns.copy()
    ragged.loc["2016-03":, "S001"] = ragged.loc[:"2015-06", "S002"] = np.nan
    study = study_of(ragged)
    assert study.buckets[["assets", "delisted"]].to_numpy().tolist() == [[24, 1], [24, 0]]
    assert "S002" not in study.weights.loc["2015-2016"].index
    assert "S001" not in study.weights.loc["2017-2018"].index
    filled = study_of(ragged.loc[:"2016"].drop(columns="S002").fillna(0))
    pd.testing.assert_frame_equal(study.comparison.iloc[:2], filled.comparison)
    assert [notice.rsplit(": ")[-1] for notice in study.notices] == ["S002.", "S001."]


def test_a_bucket_holds_the_members_on_its_eve(returns):
    spells = pd.DataFrame({"asset": [*returns.columns, "GONE"], "start": "2000-01-01", "end": None})
    spells.loc[0, "end"], spells.loc[1, "start"] = "2016-06-01", "2017-01-02"
    spells[["start", "end"]] = spells[["start", "end"]].apply(pd.to_datetime)
    study = study_of(returns, membership=spells)
    assert set(returns) - set(study.weights.loc["2015-2016"].index) == {"S001"}
    assert set(returns) - set(study.weights.loc["2017-2018"].index) == {"S000", "S001"}
    assert "GONE" in study.notices[0]


def test_an_unadjusted_split_drives_the_result_only_when_asked_to(returns):
    broken = returns.copy()
    broken.loc["2015-08-03", "S004"] = 9.0

    def fattest(table=broken, **options):
        return study_of(table, **options).factors["excess_kurtosis"].max()

    assert fattest() == pytest.approx(fattest(returns), abs=1)
    assert fattest(screen=False) > 300
    assert fattest(keep=[("S004", "2015-08-03")]) > 300


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda r: r, {"years": 0}, "years must be"),
        (lambda r: r, {"kind": "difference"}, "kind must be"),
        (lambda r: r, {"screen": "no"}, "screen must be True or False"),
        (lambda r: r, {"scaling": "unit"}, "scaling must be"),
        (lambda r: r, {"contrast": "cube"}, "contrast must be"),
        (lambda r: r, {"scheme": "parallel"}, "scheme must be"),
        (lambda r: r, {"n_factors": 26}, "^2015-2016: .*lower n_factors"),
        (lambda r: r, {"keep": [("S000", "1999-01-04")]}, "keep: no bucket"),
        (lambda r: r, {"membership": ["S000"]}, "read_membership"),
        (lambda r: r.iloc[:12], {}, "needs 20 returns"),
        (lambda r: r[["S000"]], {}, "whole panel"),
        (lambda r: r * 100, {}, "as fractions"),
        (lambda r: [], {}, "empty"),
        (lambda r: r.assign(S003=r["S003"].mask(r.index == "2018-12-26", -1)), {}, "S003 loses"),
    ],
)
def test_bad_input_is_refused(returns, change, options, message):
    with pytest.raises(tail.TailFactorsError, match=message):
        study_of(change(returns), **options)


def test_the_papers_claims_hold_in_every_real_bucket(bucket_file):
    study = tail.fat_tailed_study(tail.read_returns(bucket_file))
    for table in (study.comparison, study.comparison_as_fitted):
        kelly, ours = table.iloc[0], table.iloc[1]
        assert ours["excess_kurtosis"] < kelly["excess_kurtosis"]
        assert ours["fat_tailed_ratio"] > kelly["fat_tailed_ratio"]
    principal, independent = study.exponents["excess_kurtosis_any_order"]
    assert independent < principal
    paper = study.replication()
    assert paper.differences == ()
    assert paper.claims["verdict"]["ICs shed kurtosis faster than PCs"] == "holds"
    assert paper.claims["verdict"]["The excess kurtosis of ICs falls as 1/n²"] == "fails"

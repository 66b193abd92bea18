import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from planted import planted_panel, prices_of

import tailfactors as tail
from tailfactors.cli.main import run

MARKUP = "=<script>x</script>"


def study(line):
    return run(["study", *line.split()])


@pytest.fixture
def prices(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = prices_of(planted_panel(n_periods=520, n_assets=12).returns)
    table = table.rename(columns={"S000": MARKUP})
    table.iloc[-30:, 0] = np.nan
    table.to_csv("prices.csv")
    return table


def test_fat_tailed_takes_a_bucket_from_each_file(prices, capsys):
    prices.loc[:"2015"].to_csv("first.csv")
    prices.loc["2015-12-31":].to_csv("second.csv")
    assert study("fat-tailed first.csv second.csv --n-factors 3 -o out.html --json") == 0
    expected = tail.fat_tailed_study(tail.read_returns("prices.csv"), years=1, n_factors=3)
    printed = pd.DataFrame(json.loads(capsys.readouterr().out)["comparison"])
    for table in (printed, pd.read_csv("out_comparison.csv")):
        np.testing.assert_allclose(table[expected.comparison.columns], expected.comparison, 1e-3)
    page = Path("out.html").read_text(encoding="utf-8")
    assert all(f'<figure data-name="portfolios {year}"' in page for year in (2015, 2016))
    assert "arXiv:2011.13637" in page and "not the paper&#39;s data" in page
    # The one script is the page's own.
    assert page.count("<script>") == 1 and "=&lt;script&gt;" in page
    assert f"'{MARKUP}" in Path("out_weights.csv").read_text()


def test_non_normal_pca_passes_on_its_options(prices, capsys):
    prices[["S001", "S002"]].to_csv("index.csv")
    flags = "--basket-size 5 --repetitions 20 --truncation 0 --seed 4 --years 1 --workers 1"
    index = "--index index.csv --index-column S002"
    assert study(f"non-normal-pca prices.csv {flags} {index}") == 0
    returns = tail.read_returns("prices.csv")
    options = {"basket_size": 5, "repetitions": 20, "truncation": None, "seed": 4, "years": 1}
    expected = tail.non_normal_pca_study(returns, index=returns["S002"], **options)
    written = pd.read_csv("non-normal-pca_baskets.csv", index_col=[0, 1])
    np.testing.assert_allclose(written, expected.baskets, rtol=1e-9)
    assert f"{expected.by_period.iloc[0, 0]:.2%}" in capsys.readouterr().out
    assert "Baskets in 2016" in Path("non-normal-pca.html").read_text(encoding="utf-8")


def test_a_table_never_overwrites_an_input(prices, capsys):
    Path("prices.csv").rename("out_weights.csv")
    assert study("fat-tailed out_weights.csv -o out.html") == 1
    assert "also an input" in capsys.readouterr().err
    assert [path.name for path in Path().iterdir()] == ["out_weights.csv"]


@pytest.mark.parametrize(
    ("name", "table"), [("fat-tailed", "out_weights.csv"), ("non-normal-pca", "out_periods.csv")]
)
def test_a_table_never_overwrites_the_yields(prices, capsys, name, table):
    steps = np.random.default_rng(0).normal(0, 0.02, (len(prices), 2))
    pd.DataFrame(3 + steps.cumsum(axis=0), prices.index, ["2 Yr", "10 Yr"]).to_csv(table)
    assert study(f"{name} prices.csv --yields {table} -o out.html --workers 1") == 1
    assert "also an input" in capsys.readouterr().err


def test_a_failed_write_leaves_no_file(prices, monkeypatch):
    write = Path.write_text

    def until_full(path, text, **options):
        if "<!DOCTYPE" in text:
            raise OSError(28, "No space left on device")
        return write(path, text, **options)

    monkeypatch.setattr(Path, "write_text", until_full)
    assert study("non-normal-pca prices.csv --basket-size 4 --repetitions 5") == 1
    assert [path.name for path in Path().iterdir()] == ["prices.csv"]


def test_the_smallest_studies_still_draw():
    returns = np.random.default_rng(0).uniform(-0.02, 0.021, (40, 2))
    factors = tail.fat_tailed_report(tail.fat_tailed_study(returns, n_factors=1))
    baskets = tail.non_normal_pca_study(returns, basket_size=2, repetitions=1)
    for report in (factors, tail.non_normal_pca_report(baskets)):
        assert report.html().count("<figure") == len(report.figures) >= 3
        assert "nan" not in repr(report)

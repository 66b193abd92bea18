"""The tutorial's three jobs, on real prices."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from test_docs import BLOCK, ROOT

import tailfactors as tail
from tailfactors.cli.main import run

pytestmark = pytest.mark.filterwarnings("ignore::tailfactors.TailFactorsWarning")

SECTIONS = re.split(r"^## ", (ROOT / "docs/tutorial.md").read_text("utf-8"), flags=re.MULTILINE)


@pytest.fixture
def job(market_data, tmp_path, monkeypatch):
    """Runs a section, and gives the names that it defined."""
    monkeypatch.chdir(tmp_path)
    stocks = pd.read_parquet(market_data / "markets/sp500_2010_2025.parquet")
    stocks.loc["2020":"2024"].dropna(axis=1).iloc[:, ::4].to_csv("prices.csv")
    funds = pd.read_parquet(market_data / "markets/etfs.parquet").loc["2020":"2024"]
    funds[["SPY", "EFA", "EEM", "TLT", "LQD", "GLD", "BIL"]].to_csv("funds.csv")

    def section(title):
        returns = tail.read_returns("prices.csv")
        names = {"tail": tail, "returns": returns}
        (text,) = (each for each in SECTIONS if each.startswith(title))
        for language, code in BLOCK.findall(text):
            if language == "python":
                exec(code, names)
            else:
                assert run(shlex.split(code.replace("\\\n", " "))[1:]) == 0
        return names

    return section


def test_an_allocation_across_funds(job):
    found = job("Across funds")
    allocation = found["allocation"]
    assert allocation["TLT"] == 0 < allocation["BIL"] < allocation.sum() == pytest.approx(1)
    volatility = tail.forecast_risk(found["funds"], allocation).volatility * np.sqrt(252)
    assert volatility == pytest.approx(0.06, abs=0.005)
    written = pd.read_csv("allocation.csv", index_col=0)["weight"]
    np.testing.assert_allclose(written[allocation.index], allocation, atol=0.01)


def test_an_enhanced_index_down_to_orders(job):
    found = job("A 50-name")
    for placed in (found["placed"], pd.read_csv("orders.csv", index_col=0)):
        held = placed["weight"][placed["after"] != 0]
        assert 45 < len(held) <= 50
        assert 0.005 <= held.min() <= held.max() <= 0.03 + 1 / len(found["members"])
        assert 0.999 < held.sum() <= 1
        assert (placed["order"] % 1 == 0).all()
        active = held.sub(found["index"], fill_value=0)
        assert 0.019 < np.sqrt(252 * active @ found["model"].covariance() @ active) < 0.0201


def test_a_market_neutral_signal(job):
    result = job("Walk a market-neutral")["run"]
    summary = tail.summarise({"momentum": result}, trials=6).iloc[0]
    assert summary["failures"] == 0
    np.testing.assert_allclose(result.weights.sum(axis=1), 0, atol=1e-5)
    assert summary["predicted_volatility"] == pytest.approx(0.05, rel=0.1)
    assert summary["deflated_sharpe"] < 0.9
    written = json.loads(Path("momentum.json").read_text())["summary"]["mandate"]
    assert written["sharpe_ratio"] == pytest.approx(summary["sharpe_ratio"], abs=1e-3)

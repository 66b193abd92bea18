import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from planted import planted_panel, prices_of

import tailfactors as tail
from tailfactors.cli.main import run

AWKWARD = {"S000": "=1+1", "S001": "[red]x", "S002": "NA", "S003": "0700"}
RETURNS = planted_panel(400, 10).returns.rename(columns=AWKWARD)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run a command beside prices and holdings; give its status, output and notes."""
    monkeypatch.chdir(tmp_path)
    prices_of(RETURNS).to_csv("prices.csv")
    prices_of(RETURNS).iloc[:-10].to_csv("earlier.csv")
    Path("held.csv").write_text("ticker,weight\nNA,0.7\n[red]x,0.5\n0700,-0.2\n")

    def call(line):
        status = run(line.split())
        return status, *capsys.readouterr()

    return call


HELD = {"NA": 0.7, "[red]x": 0.5, "0700": -0.2}


def test_weights_as_csv_json_and_a_table(command):
    expected = tail.kelly(tail.fit(RETURNS), 0.2)
    status, printed, _ = command(
        "weights prices.csv --portfolio kelly --volatility 0.2 -o w.csv --json"
    )
    assert status == 0
    assert json.loads(printed)["weights"] == pytest.approx(expected.to_dict(), abs=1e-6)
    assert json.loads(printed)["gross"] == pytest.approx(expected.abs().sum(), abs=1e-5)
    assert "\n'=1+1," in Path("w.csv").read_text()
    assert tail.read_series("w.csv").to_dict() == pytest.approx(expected.to_dict(), abs=1e-6)
    assert "[red]x" in command("weights prices.csv --intervals")[1]


def test_a_mandate_from_flags_or_a_file_and_its_trades(command):
    Path("m.toml").write_text('objective = "min-variance"\nlong_only = true\nmax_weight = 0.2\n')
    expected = tail.optimize(tail.fit(RETURNS), tail.MinVariance(), [tail.Bounds(0, 0.2)])
    for mandate in ("--mandate m.toml", "--objective min-variance --long-only --max-weight 0.2"):
        assert command(f"weights prices.csv {mandate} --holdings held.csv -o trades.csv")[0] == 0
        trades = tail.read_series("trades.csv", column="trade")
        assert trades.to_dict() == pytest.approx(
            expected.sub(pd.Series(HELD), fill_value=0).to_dict(), abs=1e-4
        )
    assert json.loads(command("weights prices.csv --long-only --budget 1 --json")[1])[
        "net"
    ] == pytest.approx(1)


def test_a_morning_risk_run_on_a_saved_model(command):
    assert command("fit earlier.csv -o model.npz --reliability")[0] == 0
    model = tail.fit(RETURNS.iloc[:-10]).update(RETURNS.iloc[-10:])
    line = (
        "risk model.npz prices.csv --holdings held.csv --shock IC1=-4 --shock NA=-0.1 --replay "
        "2015-03-02..2015-03-06"
    )
    figures = json.loads(command(f"{line} --json --backtest 370 -o risk.html")[1])
    assert "Did the risk forecasts hold?" in Path("risk.html").read_text("utf-8")
    assert figures["as_of"] == f"{RETURNS.index[-1]:%F}"
    assert figures["es"] == pytest.approx(tail.forecast_risk(model, HELD).es, rel=1e-4)
    assert figures["stress"]["NA=-0.1"] == pytest.approx(
        tail.stress(model, HELD, assets={"NA": -0.1}).loss, rel=1e-4
    )
    assert figures["backtest"]["traffic_light"] is None  # Basel defines it for 250 days at 99%.
    assert figures["backtest"]["verdict"] in Path("risk.html").read_text("utf-8")
    assert f"{figures['var']:.2%}" in command(line)[1]
    assert command("fit model.npz prices.csv -o today.npz")[0] == 0
    assert len(tail.load_model("today.npz").returns) == 400


def test_a_saved_model_is_backtested_as_it_was_fitted(command):
    command("fit prices.csv --n-factors 1 --scaling none -o model.npz")
    figures = json.loads(command("risk model.npz --holdings held.csv --backtest 370 --json")[1])
    expected = tail.backtest_risk(RETURNS, HELD, window=370, n_factors=1, scaling="none")
    assert figures["backtest"]["pinball_loss"] == pytest.approx(
        expected.summary()["pinball_loss"].iloc[0], rel=1e-4
    )


@pytest.mark.parametrize("name", ["paths.parquet", "paths.csv"])
def test_simulate_writes_the_librarys_paths(command, name):
    command("fit prices.csv -o model.npz")
    assert command(f"simulate model.npz --periods 5 --paths 3 --seed 7 -o {name}")[0] == 0
    written = pd.read_csv(name, index_col=[0, 1]) if name.endswith("csv") else pd.read_parquet(name)
    np.testing.assert_allclose(
        written, tail.simulate(tail.load_model("model.npz"), 5, n_paths=3, seed=7), rtol=1e-6
    )


@pytest.mark.parametrize("name", ["report", "check", "fit", "weights", "risk", "study fat-tailed"])
def test_each_commands_help_shows_only_defaults_that_say_something(command, name):
    status, printed, _ = command(f"{name} --help")
    assert (status, "--date-order" in printed) == (0, True)
    assert not re.search(r"default:[\s│]+(None|False|\(\)|\])", printed)


def test_backtest(command):
    line = (
        "backtest prices.csv --window 250 --every 1Q --long-only --objective min-variance "
        "--cost-bps 10"
    )
    figures = json.loads(command(f"{line} --json -o backtest.html")[1])
    expected = tail.walk_forward(
        RETURNS, tail.Mandate(tail.MinVariance(), [tail.LongOnly()]), 250, "1Q", 10
    )
    assert figures["summary"]["mandate"]["mean"] == pytest.approx(
        expected.summary()["mean"], abs=1e-4
    )
    assert "Walk-forward results" in Path("backtest.html").read_text("utf-8")


def test_backtest_counts_in_calendar_time_and_shows_delistings(command):
    months = RETURNS.iloc[:60].set_axis(pd.date_range("2015-01-31", periods=60, freq="ME"))
    months.iloc[45:, 5] = np.nan
    months.to_csv("months.csv")
    line = "backtest months.csv --values returns --strategy equal-weight"
    status, printed, _ = command(f"{line} -o earned.csv")
    assert (status, "Delistings" in printed) == (0, True)
    earned = pd.read_csv("earned.csv")["equal-weight"]
    np.testing.assert_allclose(earned[:9], months.iloc[36:45].mean(axis=1), atol=6e-4)
    for flag in ("--volatility 0.2", "--n-factors 2"):
        status, _, notes = command(f"{line} {flag}")
        assert (status > 0, "has a use for" in notes) == (True, True)


def test_report_and_demo(command, monkeypatch):
    status, printed, notes = command("report prices.csv --holdings held.csv --n-factors 2")
    assert (status, "your holdings" in printed, "Wrote report.html" in notes) == (0, True, True)
    recent = tail.example_returns("2022-06")
    monkeypatch.setattr("tailfactors.cli.commands.demo.example_returns", lambda: recent)
    assert command("demo")[0] == 0
    assert "Closest reference: SP500" in Path("demo.html").read_text("utf-8")


def test_the_main_job_on_real_prices(market_data, command):
    status, printed, notes = command(f"report {market_data}/sp500/2007_2009.parquet -o real.html")
    assert status == 0
    assert "JAVA on 2007-11-12" in notes
    assert printed.splitlines()[1].endswith("[out of sample]")
    assert Path("real.html").stat().st_size < 1.5e6


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("report missing.csv", "missing.csv"),
        ("report prices.csv -o prices.csv", "also an input"),
        ("weights prices.csv --holdings held.csv -o held.csv", "also an input"),
        ("weights prices.csv -o nowhere/w.csv", "create the folder"),
        ("weights prices.csv --n-factors 11", "at most 10 factors"),
        ("weights prices.csv --volatility 10", "0.10 is 10%"),
        ("weights prices.csv --long-only --budget 1 --max-weight 0.05", "Budget"),
        ("weights prices.csv --turnover 0.1", "add --holdings"),
        ("weights prices.csv --keep NA@never", "no return for NA"),
        ("weights prices.csv -o w.xlsx", "end in .csv or .json"),
        ("weights prices.csv --bogus", "--bogus"),
        ("risk prices.csv --holdings held.csv --shock oops", "IC1=-4"),
        ("risk prices.csv --holdings held.csv --replay soon", "as dates"),
        ("risk gone.npz --holdings held.csv", "cannot read gone.npz"),
        ("simulate prices.csv -o x.txt", "must end in"),
        ("simulate prices.csv -o x.csv --periods 99999999", "too many for CSV"),
        ("backtest prices.csv", "shorten the window"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(command, line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, printed, notes = command(line)
    assert status != 0
    assert printed == ""
    assert notes.splitlines()[-1].startswith("error: ")
    assert message in notes.splitlines()[-1]
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_help_loads_no_heavy_library():
    script = (
        "import sys; from tailfactors.cli.main import run; run(['--help']); print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert "backtest" in loaded
    assert not {"numpy", "pandas", "matplotlib"} & set(loaded.split())


def test_every_public_name_imports():
    assert all(getattr(tail, name).__name__ == name for name in tail.__all__)

"""The whole risk run through the command, and the same results in each of its outputs."""

import json
import re
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from html import unescape
from io import StringIO
from pathlib import Path

import pandas as pd
import pytest
from morning_files import LINES, PRICES, book_on, write_files

import tailfactors as tail
from tailfactors.cli.main import run

JOB = (
    "risk model.npz today.csv --holdings {folder}/broker.csv --fx rates.csv --base-currency USD "
    "--stress stress.toml --previous-holdings before.csv"
)
EVERYTHING = (
    " --limits limits.toml --level 0.9 --horizon 2 --scenarios 2000 --trade S000=-100000 "
    "--hedge S007:USD --backtest 280 --workers 1 -o out.html -o out.json -o out.csv"
)
TABLES = [
    "summary",
    "limits",
    "change",
    "profit",
    "stress_tests",
    "stress_by_desk",
    "stress_by_sector",
    "trades",
    "what_if",
    "by_desk",
    "by_sector",
    "by_currency",
    "by_factor",
    "by_asset",
    "backtest_summary",
    "var_breaches",
]


def call(folder, line):
    with chdir(folder), redirect_stdout(StringIO()) as out, redirect_stderr(StringIO()) as said:
        return run(line.format(folder=folder).split()), out.getvalue(), said.getvalue()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    write_files(path := tmp_path_factory.mktemp("fund"))
    with (path / "broker.csv").open("a") as file:
        file.write("Total,,,,\n")
    assert call(path, "fit history.csv --method pca -o model.npz")[0] == 0
    return path


@pytest.fixture(scope="module")
def whole(folder):
    status, printed, said = call(folder, JOB + EVERYTHING)
    return status, printed, said, json.loads((folder / "out.json").read_text("utf-8"))


def test_a_breach_has_its_own_status_and_costs_no_output(folder, whole):
    status, _, said, data = whole
    assert (status, said.splitlines()[-1], data["breaches"]) == (
        3,
        "breach: Fund VaR",
        ["Fund VaR"],
    )
    assert call(folder, JOB)[0] == 0


@pytest.mark.filterwarnings("ignore::tailfactors.TailFactorsWarning")
def test_the_command_gives_the_figures_of_books_valued_by_hand(folder, whole):
    before = tail.load_model(folder / "model.npz")
    today, book, data = before.update(tail.read_panel(folder / "today.csv")), book_on(-1), whole[3]
    var, earlier = (
        tail.forecast_risk(model, held, 0.9, 2, n_scenarios=2000).var
        for model, held in ((today, book), (before, book_on(-2, LINES.iloc[:-1])))
    )
    assert [data["capital"], data["var"]] == pytest.approx([book.capital, var / book.capital])
    assert data["money"]["change"]["last run"]["var"] == pytest.approx(earlier)
    assert data["money"]["change"]["this run"]["var"] == pytest.approx(var)
    breaches = data["var_breaches"]
    assert len(breaches) == data["backtest"]["breaches"] > 0
    assert all(row["loss"] > row["var"] for row in breaches.values())


def test_the_json_and_the_csv_have_the_same_figures(folder, whole):
    data, rows = whole[3], pd.read_csv(folder / "out.csv", keep_default_na=False)
    written = {(row.table, row.row, row.figure): row for row in rows.itertuples()}
    assert [*rows["table"].unique()] == ["run", *TABLES, "notices"]
    assert [written["run", "", name].value for name in ("level", "horizon")] == ["0.9", "2"]
    assert rows["value"][rows["table"] == "notices"].tolist() == data["notices"]
    cells = {
        (table, row, figure): cell
        for table in TABLES
        for row, figures in data[table].items()
        for figure, cell in figures.items()
        if cell is not None
    }
    assert cells.keys() == {key for key in written if key[0] in TABLES}
    for (table, row, figure), cell in cells.items():
        found = written[table, row, figure]
        if found.share:
            money = data["money"][table][row][figure]
            assert [float(found.value), float(found.share)] == pytest.approx([money, cell])
            assert cell * data["capital"] == pytest.approx(money)
        else:
            assert found.value == str(cell)


def test_the_page_and_the_terminal_have_those_figures_too(folder, whole):
    _, printed, _, data = whole
    page = unescape((folder / "out.html").read_text("utf-8"))
    assert "90% over 2 days" in page and "90% over 2 days" in printed
    for table, rows in data["money"].items():
        names = f"(?:{table}|exposure)" if table == "summary" else table
        shown = "".join(re.findall(rf'<table data-name="{names}".*?</table>', page, re.DOTALL))
        for row, figures in rows.items():
            label = re.escape(data["factor_names"].get(row, row))
            on_page = "".join(re.findall(rf"<th>{label}</th>.*", shown))
            on_screen = " ".join(re.findall(rf"^{label}  .*", printed, re.MULTILINE))
            amounts = [f"{amount:z,.0f}" for amount in figures.values() if amount is not None]
            amounts += [
                f"{data[table][row][name]:z.2%}" for name in figures.keys() & {"var", "loss"}
            ]
            for amount in amounts:
                assert f">{amount}</td>" in on_page, (table, row)
                assert amount in on_screen.split(), (table, row)


def test_the_page_leads_with_the_breach_and_has_every_notice_but_no_folder(folder, whole):
    page = unescape((folder / "out.html").read_text("utf-8"))
    assert page.index("1 limit is breached") < page.index("expect the book") < page.index("<table")
    notices = whole[3]["notices"]
    assert any(str(folder) in notice for notice in notices)
    assert str(folder.parent) not in page
    for notice in notices:
        assert notice.replace(str(folder / "x")[:-1], "")[1:].rstrip(".") in page


def test_the_page_says_what_was_run_and_dates_each_breach(folder, whole):
    page, data = unescape((folder / "out.html").read_text("utf-8")), whole[3]
    facts = dict(re.findall("<dt>([^<]*)</dt><dd>([^<]*)</dd>", page))
    assert facts["Book"].startswith("7 positions in 6 assets")
    assert facts["Scenarios"].startswith("2,000 paths")
    assert "broker.csv" in facts["Files"] and "Not run" not in facts
    listed = re.search(r'data-name="var_breaches".*?</table>', page, re.DOTALL)[0]
    assert re.findall(r"<th>([\d-]+)</th>", listed) == [*data["var_breaches"]]
    assert all(name != code and name in page for code, name in data["factor_names"].items())


def test_the_last_run_may_be_named_after_an_update_in_place(folder):
    assert call(folder, "fit model.npz today.csv -o latest.npz")[0] == 0
    line = JOB.replace("model.npz today.csv", "latest.npz") + " --json"
    assert "with no last run" in call(folder, line)[2]
    named, usual = (
        json.loads(call(folder, each)[1])["change"]["volatility"]
        for each in (f"{line} --previous model.npz", f"{JOB} --json")
    )
    assert named == pytest.approx(usual)


def test_an_output_may_not_replace_any_input(folder):
    for name in ("rates.csv", "before.csv"):
        status, _, said = call(folder, f"{JOB} -o {name}")
        assert (status, "is also an input" in said) == (1, True)


def test_a_run_with_a_page_loads_no_slow_library_that_it_has_no_use_for(folder):
    words = f"{JOB} -o light.html".format(folder=folder).split()
    script = f"import sys; from tailfactors.cli.main import run; run({words}); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=folder, capture_output=True, check=True
    )
    assert Path(folder / "light.html").exists()
    assert not {b"matplotlib", b"scipy.optimize", b"scipy.stats"} & set(done.stdout.split())


def test_extra_prices_value_quantities_as_of_each_run(folder):
    new = (PRICES["S009"] * 3).rename("NEW")
    later = pd.Series([new.iloc[-1] * 1.05], [new.index[-1] + pd.offsets.BDay()], name="NEW")
    pd.concat([new, later]).rename_axis("date").to_csv(folder / "new.csv")
    (folder / "shares.csv").write_text("Symbol,Quantity\nNEW,100\n")
    line = "risk model.npz today.csv --holdings shares.csv --previous-holdings shares.csv"
    status, printed, said = call(folder, line + " --extra new.csv --json")
    assert status == 0, said
    data = json.loads(printed)
    assert data["capital"] == pytest.approx(100 * new.iloc[-1])
    (earned,) = data["money"]["profit"].values()
    assert earned["profit"] == pytest.approx(100 * new.diff().iloc[-1], rel=1e-4)

"""The machinery of every page, on one that holds each kind of block."""

import io
import re
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import tailfactors as tail
from tailfactors.report.charts.kinds import (
    Area,
    Axis,
    Bars,
    Columns,
    Dots,
    HeatMap,
    Line,
    Plot,
    Rule,
    Span,
    histogram,
)
from tailfactors.report.formats import without_folders
from tailfactors.report.page import Card, Facts, Fold, KeyFigure, Notes

HOSTILE = ["</script><script>alert(1)</script>", '"><img src=x onerror=alert(1)>', "$x^$", "=1+1"]
ALIKE = [f"Vanguard Total International Bond Index Fund, class {letter}" for letter in "AB"]
DATES = pd.bdate_range("2010-01-01", periods=3001)
PATHS = pd.DataFrame(
    np.exp(np.random.default_rng(0).normal(3e-4, 0.01, (3001, 2)).cumsum(axis=0)),
    DATES,
    ["Fat-tailed", HOSTILE[0]],
)
WEIGHTS = pd.Series([0.3, 0.25, -0.1, 0.2, 0.15, 0.05], [*ALIKE, *HOSTILE])
LOSSES = pd.Series(np.arange(-8, 4992) / 7, [*HOSTILE, *(f"A{n}" for n in range(4996))])
LOSSES["A10"] = np.nan


def every_kind():
    crisis = Span(DATES[1400], DATES[1600], HOSTILE[1])
    lines = [Line(path, name) for name, path in PATHS.items()]
    falls = [Line(path / path.cummax() - 1, name, filled=True) for name, path in PATHS.items()]
    growth = Plot("Growth", [*lines, crisis], Axis(".3f", log=True))
    held = {"Long": PATHS.iloc[::60, 0], "More": PATHS.iloc[::60, 1], "Short": -PATHS.iloc[::60, 0]}
    years = PATHS.groupby(DATES.year).last().pct_change()
    interval = ("90%", WEIGHTS - 0.1, WEIGHTS + 0.05)
    points = Dots(pd.Series([1.0, 3, 2], [0.1, 0.2, 0.2]), "Loss", labels=HOSTILE[:3])
    charts = {
        "areas": Plot(HOSTILE[0], [Area(each, name) for name, each in held.items()]),
        "years": Plot("Years", [Columns(each, name) for name, each in years.items()], Axis(".1%")),
        "bars": Bars("Weights", WEIGHTS.to_frame("Weight"), intervals=[interval]),
        "heat": HeatMap("Heat", pd.DataFrame(np.eye(6) - 0.25, WEIGHTS.index, WEIGHTS.index)),
        "scatter": [
            Plot("Scatter", [points, Rule(2.5, HOSTILE[1])], x=Axis(".0%", "Weight")),
            histogram("Histogram", PATHS.iloc[:, 0], Axis(), [Rule(1, "Par", upright=True)]),
        ],
    }
    table = tail.DataTable("losses", LOSSES.rename_axis("asset").to_frame("loss"), title="Losses")
    words = tail.DataTable("words", pd.DataFrame(dict.fromkeys([*HOSTILE, "table"], HOSTILE)))
    return tail.Report(
        HOSTILE[0],
        HOSTILE[1],
        [
            tail.Section(
                "Charts",
                [tail.Chart(name, chart, HOSTILE[1]) for name, chart in charts.items()],
                [tail.Finding(HOSTILE[0], HOSTILE[1], "good")],
            ),
            tail.Section(
                HOSTILE[1],
                [table, Fold("Detail", [Card(HOSTILE[0], [words]), Facts({"Term": HOSTILE[0]})])],
                [tail.Finding("A lesser point.", "", leads=False)],
            ),
        ],
        key_figures=[KeyFigure(HOSTILE[1], "-142,322,943,000"), KeyFigure("", "1.2%")],
        lead=[tail.Chart("growth", [growth, Plot("", falls, Axis(".1%"), short=True)], "", True)],
        facts={"Book": HOSTILE[0]},
    )


@pytest.fixture(scope="module")
def page():
    return every_kind().html()


def test_hover_and_touch_give_exact_values(browser, page):
    browser.open(page)
    browser.hover("[data-name=growth] .frame", 0.5)
    date, crisis, *values = browser.texts("#tip > div")
    assert abs(DATES.get_loc(date) - 1500) <= 3
    assert crisis == HOSTILE[1]
    assert values == [f"{value:.3f}{name}" for name, value in PATHS.loc[date].items()]
    browser.hover("[data-name=scatter] .frame", 0.95, 0.05)
    assert browser.texts("#tip > div") == [f"{HOSTILE[1]}: Weight 20%", "3Loss"]
    browser.hover("[data-name=heat] tbody td + td")
    assert browser.texts("#tip > div") == [ALIKE[0], f"{ALIKE[1]}: -0.25"]
    browser.touch("[data-name=bars] .row")
    assert browser.texts("#tip > div") == [ALIKE[0], "Weight: 30.0%", "90%: 20.0% to 35.0%"]
    assert browser.faults == []
    assert browser.ask("[document.images.length, document.scripts.length]") == [0, 2]


def test_a_long_table_is_sorted_searched_and_downloaded_in_full(browser, page):
    browser.open(page)
    labels, grid = "[data-name=losses] tbody th", ".grid:has([data-name=losses])"
    assert browser.texts(f"{grid} .extent span") == ["Showing 20 of 5,000 rows."]
    browser.click("[data-name=losses] thead th + th")
    assert browser.texts(labels)[:2] == ["A4995", "A4994"]
    browser.click(f"{grid} input")
    browser.call("Input.insertText", text="a499")
    assert browser.texts(labels) == [*(f"A{n}" for n in range(4995, 4989, -1)), "A499"]
    saved = pd.read_csv(browser.download(f"{grid} a"), index_col=0)["Loss"]
    assert saved.to_dict() == pytest.approx(LOSSES.rename({"=1+1": "'=1+1"}).to_dict(), nan_ok=True)
    assert saved.index[-1] == "A10"


def test_text_is_sorted_by_the_number_that_it_starts_with(browser):
    ratios = ["0.25 (±1)", "-0.5 (±1)", "0.3 (±1)", "-2.0 (±1)"]
    table = tail.DataTable("", pd.DataFrame({"ratio": ratios}))
    browser.open(tail.Report("", "", [], lead=[table]).html())
    browser.click("thead th + th")
    assert browser.texts("tbody th") == ["3", "1", "0", "2"]


def test_a_huge_table_waits_to_be_read_and_is_then_whole(browser):
    wide = pd.DataFrame(np.arange(51_000).reshape(1000, 51), [*LOSSES.index[:999], "<!--<script>"])
    browser.open(tail.Report("", "", [], lead=[tail.DataTable("wide", wide)]).html())
    assert browser.texts(".extent span") == ["Showing 20 of 1,000 rows."]
    browser.click("thead th + th")
    assert browser.texts("tbody th")[:2] == [wide.index[-1], wide.index[-2]]
    saved = pd.read_csv(browser.download(".grid a"), index_col=0)
    assert (saved.to_numpy() == wide.to_numpy()[::-1]).all()
    browser.call("Emulation.setEmulatedMedia", media="print")
    assert len(browser.texts("thead th + th")) == 16
    assert browser.texts(".caption") == ["Only the first 16 of 51 columns fit on paper."]


def test_on_a_phone_text_is_legible_and_whole(browser, page):
    browser.open(page, width=390)
    assert browser.ask("document.documentElement.scrollWidth") == 390
    assert browser.ask(CRAMPED) == []
    assert browser.ask("document.querySelector('.number span').getClientRects().length") == 1
    years = "[...document.querySelector('.ticks').children].filter((each) => each.offsetWidth)"
    assert 3 <= browser.ask(f"{years}.length") < 12
    assert set(ALIKE) <= set(browser.texts(".bars span"))


CRAMPED = """[...document.querySelectorAll(".levels span, .ticks span, .legend li, .row > *")]
  .filter((each) => each.getBoundingClientRect().width && each.textContent)
  .filter((each, n, every) => {
    const box = each.getBoundingClientRect(), next = every[n + 1];
    const touches = each.matches(".ticks *") && next?.parentElement === each.parentElement
      && next.getBoundingClientRect().left < box.right;
    return touches || box.left < 0 || box.right > innerWidth || each.scrollWidth > box.width + 1
      || parseFloat(getComputedStyle(each).fontSize) < 11;
  }).map((each) => each.textContent)"""


def test_a_name_keeps_its_colour_in_either_theme(browser, page):
    strokes = "[...document.querySelectorAll('[data-name=growth] path.line')]"
    strokes += ".map((path) => getComputedStyle(path).stroke)"
    fills = "[...document.querySelectorAll('[data-name=years] path.solid')]"
    fills += ".map((path) => getComputedStyle(path).fill)"
    browser.open(page, scheme="dark")
    dark = browser.ask(strokes)
    assert browser.ask("getComputedStyle(document.body).backgroundColor") == "rgb(18, 23, 28)"
    assert dark == 2 * browser.ask(fills)
    browser.click("nav button")
    assert len({*dark, *browser.ask(strokes)}) == 4


def test_print_opens_what_is_folded_and_says_what_it_leaves_out(browser, page):
    browser.open(page, width=700, media="print")
    browser.ask("dispatchEvent(new Event('beforeprint'))")
    assert len(browser.texts("[data-name=words] tbody tr")) == len(HOSTILE)
    assert browser.texts(".extent span") == ["Showing 20 of 5,000 rows."]
    assert browser.ask("document.documentElement.scrollWidth") == 700


def test_a_long_line_keeps_its_extremes_and_its_gaps():
    values = pd.Series(np.sin(np.arange(20_000) / 900))
    values[[7_001, 13_003]] = 9, -9
    values[10_000:10_002] = np.nan
    chart = tail.Chart("", Plot("", [Line(values, "")], Axis(low=-9, high=9)))
    steps = re.search(r'class="line blue" d="(.*?)"', tail.Report("", "", [], lead=[chart]).html())[
        1
    ]
    heights = np.array(re.findall(r"\d+ (\d+)", steps.replace("l0 0", "")), int)
    assert (heights.min(), heights.max(), steps.count("M")) == (0, 4000, 2)
    assert len(heights) < 2000


def test_figures_come_from_the_same_values_and_leave_matplotlib_alone():
    settings, report = dict(matplotlib.rcParams), every_kind()
    for figure in report.figures.values():
        assert isinstance(figure, Figure)
        figure.savefig(io.BytesIO(), format="svg")
    assert report.figures["growth"] is report.figures["growth"]
    line = report.figures["growth"].axes[0].lines[0]
    assert line.get_ydata() == pytest.approx(PATHS["Fat-tailed"].to_numpy())
    assert [bar.get_width() for bar in report.figures["bars"].axes[0].patches] == [*WEIGHTS]
    assert dict(matplotlib.rcParams) == settings


@pytest.mark.parametrize("values", [[], [np.nan], [0.0], [2.0, 2.0], [-1.0, np.inf]])
@pytest.mark.parametrize("index", [DATES, pd.RangeIndex(2), pd.Index(["a", "b"])])
def test_a_chart_of_next_to_nothing_is_still_drawn(values, index):
    series = pd.Series(values, index[: len(values)], float)
    layers = [kind(series, "Some") for kind in (Line, Dots, Columns)]
    graphics = [Plot("", layers), Plot("", layers, Axis(log=True)), histogram("", series, Axis())]
    graphics += [Bars("", series.to_frame()), HeatMap("", series.to_frame())]
    page = tail.Report("", "", [], lead=[tail.Chart("all", graphics)]).html()
    assert page.count('class="graphic"') == 5
    assert not re.search(r"nan%|[ M]nan|NaN,|inf%", page)


def test_a_users_own_figure_is_shown_and_folders_are_not():
    figure = Figure()
    figure.subplots().set_title(HOSTILE[0])
    notes = Notes([r"C:\Users\me\a.csv is old", "GBP/USD is 1/2"])
    section = tail.Section("", [tail.Chart("one", figure), tail.Chart("two", figure), notes])
    page = (
        tail.Report("", "Read /home/me/c.csv", [section]).noting("in /home/me/b.csv, 2 gaps").html()
    )
    assert page.count("&lt;/script&gt;&lt;script&gt;") == 2
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(ids) == len(set(ids))
    assert "Read c.csv" in page and "/home" not in page
    assert re.findall("<li>(.*?)</li>", page) == [
        "In b.csv, 2 gaps.",
        "a.csv is old",
        notes.items[1],
    ]


@pytest.mark.parametrize(
    ("note", "public"),
    [
        ("/home/me/My Data/a.csv and ../b/c.xlsx differ", "a.csv and c.xlsx differ"),
        ("read data/2024/a.CSV (~/fund/prices)", "read a.CSV (prices)"),
        ("/data/a.csv has EUR/USD, as has x/b.csv", "a.csv has EUR/USD, as has b.csv"),
        ("BRK/B on 1/2/2024 is 1 / 2", "BRK/B on 1/2/2024 is 1 / 2"),
    ],
)
def test_only_folders_are_taken_from_a_notice(note, public):
    assert without_folders(note) == public


def test_writing_a_page_does_not_load_matplotlib():
    program = (
        "import sys, pandas, tailfactors as tail\n"
        "from tailfactors.report.figures.risk import breaches\n"
        "chart = tail.Chart('', breaches(pandas.Series([-2.0]), pandas.Series([1.0])))\n"
        "assert '<svg' in tail.Report('', '', [], lead=[chart]).html()\n"
        "assert 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)

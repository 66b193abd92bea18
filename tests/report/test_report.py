import json
import os
import re
import shutil
import subprocess
from html import unescape

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from planted import planted_panel, sector_panel

import tailfactors as tail

AWKWARD = ["<b>x", "$x^$", "</svg><script>alert(1)</script>", "日本 & co"]


@pytest.fixture(scope="module")
def returns():
    table = sector_panel(520, 3, 4)
    table.iloc[-30:, -1] = np.nan
    return table.rename(columns=dict(zip(table.columns, AWKWARD, strict=False)))


@pytest.fixture(scope="module")
def report(returns):
    return tail.build_report(returns, title="<i>Book</i>", holdings={"<b>x": 0.6, "$x^$": -0.4})


@pytest.fixture(scope="module")
def page(report):
    return report.html()


def test_it_leads_with_out_of_sample_results_and_labels_the_rest(report):
    badges = {section.title: section.badge for section in report.sections}
    assert next(iter(badges.items())) == ("Walk-forward results", "Out of sample")
    assert [title for title, badge in badges.items() if not badge] == ["The data"]
    assert badges["Today's portfolios"] == "In sample"


def test_its_figures_are_the_librarys(report, returns):
    model = tail.fit(returns)
    risk = tail.forecast_risk(model, {"<b>x": 0.6, "$x^$": -0.4})
    assert report.tables["risk"]["var"].iloc[0] == pytest.approx(risk.var)
    # Half of this history is the window that is tested, and so the one behind today's weights.
    today = tail.kelly(tail.fit(returns.iloc[-260:]))
    assert report.tables["weights"]["Kelly"].to_dict() == pytest.approx(today.to_dict())
    walked = tail.walk_forward(returns, "fat-tailed", 260).summary()
    assert report.tables["out_of_sample"].loc["Fat-tailed", "mean"] == pytest.approx(walked["mean"])
    assert f"{abs(walked['mean']):.1%} a year" in report.findings[0].claim
    assert list(report.tables["left_out"].index) == [returns.columns[-1]]
    assert {"IC1", "breaches", "growth", "correlations", "kurtosis_decay"} <= set(report.figures)
    assert all(isinstance(figure, Figure) for figure in report.figures.values())


def test_the_page_is_offline_and_users_text_stays_text(page):
    page = re.sub(r"<script.*?</script>", "", page, count=2, flags=re.DOTALL)
    assert not re.search(r"<(script|link|img)\b|<b>x|<i>Book", page)
    assert not re.search(r"""(src|href)=["'](?!#)""", page)
    assert not re.search(r"\bnan\b|\binf\b", re.sub(r"<[^>]+>", " ", page))
    assert all(name in unescape(page) for name in AWKWARD)
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(ids) == len(set(ids))


def test_a_short_history_is_reported_in_sample_and_leaves_matplotlib_alone():
    settings = dict(matplotlib.rcParams)
    short = tail.build_report(planted_panel(40, 4, 1).returns.to_numpy())
    assert "too little history for an out-of-sample test" in short.html()
    assert "Out of sample" not in {section.badge for section in short.sections}
    assert dict(matplotlib.rcParams) == settings


def test_pure_noise_gets_a_report_that_says_so():
    noise = pd.DataFrame(0.01 * np.random.default_rng(0).standard_normal((200, 8)))
    assert "share no factor" in tail.build_report(noise).html()


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    program = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if program is None and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")

    def open_page(path, *options):
        profile = f"--user-data-dir={tmp_path_factory.mktemp('profile')}"
        command = [program, *flags, profile, *options, path.as_uri()]
        return subprocess.run(
            command, capture_output=True, encoding="utf-8", timeout=120, check=True
        ).stdout

    return open_page


PROBE = """<script>document.title = JSON.stringify({
  overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
  heights: [...document.querySelectorAll("figure")].map(s => s.getBoundingClientRect().height),
  clipped: [...document.querySelectorAll("svg text")].filter(text => {
    const box = text.getBoundingClientRect(), frame = text.closest("svg").getBoundingClientRect();
    return box.left < frame.left - 2 || box.right > frame.right + 2
      || box.bottom > frame.bottom + 2;
  }).map(text => text.textContent),
})</script>"""


@pytest.mark.parametrize("width", [500, 1200])
def test_in_a_browser_every_figure_is_drawn_and_nothing_is_cut_off(
    chromium, report, page, tmp_path, width
):
    probed = re.sub(r"<meta http-equiv[^>]*>", "", page).replace("</body>", PROBE + "</body>")
    (path := tmp_path / "report.html").write_text(probed, "utf-8")
    dom = chromium(path, f"--window-size={width},900", "--dump-dom")
    seen = json.loads(unescape(re.search(r"<title>(.*?)</title>", dom)[1]))
    assert seen["overflow"] == 0
    assert len(seen["heights"]) == len(report.figures)
    assert min(seen["heights"]) > 60
    assert seen["clipped"] == []


def test_it_prints_on_a_sensible_number_of_pages(chromium, page, tmp_path):
    (path := tmp_path / "report.html").write_text(page, "utf-8")
    chromium(path, f"--print-to-pdf={tmp_path / 'report.pdf'}")
    assert 5 <= len(re.findall(rb"/Type /Page\b", (tmp_path / "report.pdf").read_bytes())) <= 15


def test_the_data_section_describes_the_panel_and_notices_reach_the_page():
    returns = planted_panel(200, 6, 1).returns
    returns.iloc[50:52, 0] = 99, -0.99
    returns.iloc[-1, 1] = -0.5
    returns.iloc[-20:, 2] = np.nan
    returns.loc[pd.Timestamp("2015-03-07"), "S003"] = 0.01
    with pytest.warns(tail.TailFactorsWarning) as caught:
        report = tail.build_report(
            tail.Panel(returns), holdings={"S001": 0.5, "S002": 0.5}, out_of_sample=False
        )
    assert report.tables["corrections"]["in_the_file"].tolist() == [99, -0.99]
    assert report.tables["doubts"]["in_the_file"].to_dict() == {"S001": -0.5}
    page = unescape(report.html())
    assert "1 date on which only some assets traded" in page
    assert "20 after an asset's last price" in page
    assert any("holdings" in notice and "S002" in notice for notice in report.notices)
    assert [str(w.message) for w in caught if str(w.message)[1:-1] not in page] == []


def test_a_cost_with_no_trades_is_refused(returns):
    with pytest.raises(tail.OptionError, match="cost_bps"):
        tail.build_report(returns, out_of_sample=False, cost_bps=10)


@pytest.mark.parametrize(
    ("beliefs", "words"),
    [
        (None, "a prior of equal Sharpe ratios"),
        ("history", "past means"),
        (tail.View("S001", -0.3), "your expected returns"),
    ],
)
def test_it_says_what_the_portfolios_rest_on(beliefs, words):
    table = planted_panel(130, 6, 2).returns
    options = {"n_factors": 2, "periods_per_year": 12}
    built = tail.build_report(table, expected_returns=beliefs, **options)
    text = repr(built.sections)
    assert f"Each portfolio rests on {words}" in text
    assert ("past means" in text) == (words == "past means")
    assert ("no test of them" in text) == words.startswith("your")
    today = tail.fat_tailed(tail.fit(table[-60:], **options), expected_returns=beliefs)
    assert built.tables["weights"]["Fat-tailed"].to_dict() == pytest.approx(today.to_dict())

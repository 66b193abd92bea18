"""Every flag of every command changes the result, or is refused."""

from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import fields
from functools import cache
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from planted import planted_panel, prices_of

import tailfactors as tail
from tailfactors.cli.flags.cash import RiskFree
from tailfactors.cli.flags.fitting import Fitting
from tailfactors.cli.flags.holdings import HoldingsLayout
from tailfactors.cli.flags.inputs import Reading
from tailfactors.cli.flags.mandates import Limits
from tailfactors.cli.main import _COMMANDS, _app, run

RETURNS = planted_panel(200, 8, 2).returns
PRICES = prices_of(RETURNS)
PRICES.iloc[:130, -1] = np.nan
PRICES.loc["2015-03-02", "S001"] *= 100
DAY = "S002@2015-04-01"
USED = None

CHECK, FIT = "check prices.csv", "fit prices.csv --json"
WEIGHTS, RISK = "weights prices.csv --json", "risk prices.csv --holdings held.csv --json"
MANDATE = f"{WEIGHTS} --objective min-variance"
SIMULATE = "simulate prices.csv -o out.csv"
REPORT = "report prices.csv --start 2015-08 --n-factors 2 --no-out-of-sample -o out.html"
BACKTEST = "backtest prices.csv --window 150 --every 25 --strategy kelly --json"
BUCKETS = "study fat-tailed prices.csv --years 1 --n-factors 2 -o out.html"
BASKETS = "study non-normal-pca prices.csv --years 1 --basket-size 6 --repetitions 5 -o out.html"
SAVED = {
    "fit": "fit model.npz --json",
    "weights": "weights model.npz --json",
    "risk": "risk model.npz --holdings held.csv --json",
    "simulate": "simulate model.npz -o out.csv",
}
FITTING = {
    "--n-factors 3": USED,
    "--kind log": USED,
    "--scaling none": USED,
    "--stabilise --scheme deflation": "stabilise works only",
    "--contrast kurtosis": USED,
    "--scheme deflation": USED,
    "--n-starts 0": "n_starts must be",
    "--min-history 100": USED,
    "--no-screen": USED,
    "--keep S001@2015-03-02": USED,
    "--periods-per-year 250": USED,
}
READING = {
    "--values returns": "price",
    "--start 2015-02": USED,
    "--end 2015-09": USED,
    "--column none": "none",
    "--asset-column none": "none",
    "--date-column none": "--date-column",
    "--date-format %d%m%Y": "--date-format",
    "--names a,b": "--names",
    "--where none=x": "--where",
    "--table 2": "table",
    f"--split {DAY}=2": USED,
}
CONVERTING = {
    "--currencies EUR --fx fx.csv --base-currency USD": USED,
    "--currencies EUR": "needs --fx",
    "--fx fx.csv": "add --currencies",
}
# A command line; then what is added to it, and USED or a part of the refusal.
TABLE = {
    CHECK: {
        "--output out.csv": USED,
        "--json": USED,
        "--most 0": USED,
        "--most 3 --json": "--most has no effect",
        "--end 2015-02": USED,
        "--split S002=2": "AAPL@2020-08-31=4",
        "--split S002@2031-01-02=2": "no return for S002",
    },
    f"{CHECK} -o out.csv": {"--most 3": USED},
    "check unclear.csv --json --decimal comma": {"--date-order dmy": USED},
    "check unclear.csv --json --date-order dmy": {"--decimal comma": USED},
    "fit cyrillic.csv --json": {"--encoding cp1251": USED},
    FIT: {
        **FITTING,
        **READING,
        **CONVERTING,
        "--yields curve.csv": USED,
        "--seed -1": "seed must be",
        "--output out.npz": USED,
        "--method pca": USED,
        "--previous model.npz --n-factors 1": USED,
        "--reliability": USED,
        "--groups groups.csv": USED,
        "--references index.csv": USED,
        "--workers 2": "--workers has no effect",
        "--workers 0 --reliability": "workers must be",
        f"--keep {DAY} --no-screen": "--keep has no effect",
        f"--keep {DAY} --scaling none": "--keep has no effect",
    },
    f"{FIT} --method pca": dict.fromkeys(
        ["--seed 1", "--n-starts 2", "--contrast kurtosis", "--scheme deflation", "--no-stabilise"],
        "no effect on principal components",
    ),
    "fit noise.csv": {"--groups groups.csv": "factors", "--references index.csv": "factors"},
    f"{WEIGHTS} --expected-returns history": {
        "--risk-free 0.05": USED,
        "--risk-free rates.csv --risk-free-column DGS1": USED,
        "--intervals": USED,
    },
    WEIGHTS: {
        **CONVERTING,
        "--output out.csv": USED,
        "--portfolio kelly": USED,
        "--window 150": USED,
        "--max-leverage 0.1": USED,
        "--max-leverage 2 --long-only": "--gross-leverage",
        "--volatility 0.2": USED,
        "--expected-returns views.csv": USED,
        "--expected-returns history": USED,
        "--risk-free-column DGS1": "give --risk-free FILE",
        "--risk-free-values rates": "give --risk-free FILE",
        "--risk-free NOPE": "no column",
        "--holdings held.csv": USED,
        "--capital 1000": "add --holdings",
        "--capital 1000 --holdings held.csv": "capital",
        "--cost-bps 10": "add --holdings",
        "--orders": "add --holdings",
        "--orders --holdings held.csv": "capital",
        "--orders --holdings held.csv --capital 1e6": USED,
        "--lots 100": "without --orders",
        "--borrow-bps 50": USED,
        "--cost-years 2": "no effect without cost_bps",
        "--volumes volumes.csv --holdings held.csv": "add --capital",
        "--volumes volumes.csv --holdings money.csv": USED,
        "--participation 0.1": "add --volumes",
        "--impact-coefficient 2": "add --volumes",
        "--intervals": USED,
        "--mandate mandate.toml": USED,
        "--objective kelly": USED,
        "--long-only": USED,
        "--market-neutral": USED,
        "--target-volatility 0.15": USED,
        "--n-factors 3": USED,
        "--end 2015-09": USED,
    },
    MANDATE: {
        "--portfolio kelly": "closed forms",
        "--intervals": "closed forms",
        "--volatility 0.2": "volatility",
        "--expected-returns views.csv": "expected",
        "--risk-free 0.05": "risk",
        "--min-weight 0.12": USED,
        "--max-weight 0.14": USED,
        "--budget 0.5": USED,
        "--gross-leverage 0.5": "GrossLeverage",
        "--target-return 0.9": USED,
        "--turnover 0.1": "add --holdings",
        "--tracking-error 0.01 --benchmark held.csv": USED,
        "--benchmark held.csv": "tracking",
        "--groups groups.csv": "go together",
        "--max-group 0.5 --groups groups.csv": USED,
        "--max-holdings 3": USED,
        "--min-position 0.2": USED,
        "--ucits": "16 names",
        "--max-active-weight 0.01 --benchmark held.csv": USED,
        "--max-active-group 0.001 --groups groups.csv --benchmark held.csv": USED,
        "--benchmark-returns index.csv": "takes no benchmark_returns",
        "--shortfall-limit 0.0001": "ShortfallLimit",
        "--shortfall-level 0.9": "without shortfall_limit",
        "--scores views.csv": "go together",
        "--min-score 0.5 --scores views.csv": USED,
        "--max-score -0.5 --scores views.csv": USED,
        "--risk-aversion 2": "takes no risk_aversion",
    },
    f"{WEIGHTS} --objective mean-variance": {"--risk-aversion 20": USED},
    f"{WEIGHTS} --objective min-tracking-error": {
        "--benchmark held.csv": USED,
        "--benchmark-returns index.csv": USED,
    },
    f"{WEIGHTS} --objective risk-budget": {
        "--risk-budgets groups.csv": "groups.csv",
        "--risk-measure es": USED,
        "--risk-by factor": USED,
    },
    RISK: {
        "--output out.csv": USED,
        "--capital 1000": USED,
        "--benchmark index_members.csv": USED,
        "--by desk": "no column 'desk'",
        "--previous model.npz": USED,
        "--previous-holdings held.csv": "with no last run",
        "--proxy S000=S003": USED,
        "--proxy S000": "NEW=AAPL",
        "--stress stress.toml": USED,
        "--history prices.csv": "only stress tests",
        "--limits limits.toml": USED,
        "--trade S000=-0.1": USED,
        "--trade S000": "AAPL=-50000",
        "--hedge S003": USED,
        "--extra index.csv --hedge index": USED,
        "--level 0.95": USED,
        "--horizon 2": USED,
        "--scenarios 5000": "--scenarios has no effect",
        "--shock IC1=-4": USED,
        "--replay 2015-04-01": USED,
        "--backtest 180": USED,
        "--workers 2": "--workers has no effect",
        "--workers 0 --backtest 180": "workers must be",
        "--n-factors 3": USED,
        "--end 2015-09": USED,
    },
    f"{RISK} --horizon 2": {"--scenarios 5000": USED},
    f"{WEIGHTS} --holdings money.csv": {
        "--holdings-sizes quantities": USED,
        "--holdings-column none": "no column 'none'",
        "--holdings-asset-column none": "no column 'none'",
        "--holdings-names ticker,quantity": USED,
        "--holdings-where ticker=S000": USED,
        "--holdings-as-of soon": "as_of must be a date",
        "--holdings-table 2": "no table matches",
        "--holdings-date-order dmy": "has no dates",
        "--holdings-encoding none": "not an encoding",
        "--holdings-value-currency JPY --base-currency USD": "without exchange rates",
        "--fx none.csv": "none.csv",
    },
    f"{WEIGHTS} --holdings thousands.csv": {"--holdings-decimal comma": USED},
    "risk prices.csv --holdings money.csv": {
        "--capital 5000": USED,
        "--holdings-where ticker=S000": USED,
        "--base-currency USD": USED,
        "--fx none.csv": "none.csv",
    },
    SIMULATE: {
        "--json": USED,
        "--periods 5": USED,
        "--paths 2": USED,
        "--method history": USED,
        "--from-today": USED,
        "--check": USED,
        "--n-factors 3": USED,
        "--end 2015-09": USED,
    },
    "simulate prices.csv": {
        "--periods 5": "--periods has no effect",
        "--paths 2": "--paths has no effect",
        "--from-today": "--from-today has no effect",
        "--method history": USED,
    },
    REPORT: {
        **CONVERTING,
        "--title Mine": USED,
        "--volatility 0.2": USED,
        "--expected-returns views.csv": USED,
        "--risk-free rates.csv --risk-free-column DGS1": USED,
        "--holdings held.csv": USED,
        "--capital 1000": "--capital has no effect",
        "--capital 1000 --holdings held.csv": USED,
        "--mandate mandate.toml": USED,
        "--against index.csv": "--against has no effect",
        "--benchmark held.csv": "--benchmark has no effect",
        "--groups groups.csv": USED,
        "--references index.csv": USED,
        "--cost-bps 10": "--cost-bps has no effect",
    },
    "report noise.csv -o out.html": {
        "--groups groups.csv": "factors",
        "--expected-returns history": "factors",
    },
    f"{BACKTEST} --expected-returns history": {"--borrow-bps 50": USED},
    BACKTEST: {
        "--expected-returns history": USED,
        "--strategy targeted-equal-weight": USED,
        **CONVERTING,
        "--output out.csv": USED,
        "--expanding": USED,
        "--volatility 0.2": USED,
        "--cost-bps 50": USED,
        "--cost-bps costs.csv": USED,
        "--volumes volumes.csv": "add --capital",
        "--participation 0.1": "add --volumes",
        "--cost-years 1 --cost-bps 5": "needs a mandate",
        "--expected-returns signal.csv": USED,
        "--target-weights targets.csv": USED,
        "--against index.csv": USED,
        "--trials 10": USED,
        "--by-factor": USED,
        "--risk-free rates.csv --risk-free-column DGS1": USED,
        "--lag 1": USED,
        "--membership members.csv": USED,
        "--delisting-returns gone.csv": "gone.csv",
        "--workers 0": "workers must be",
        "--long-only": USED,
        "--n-factors 3": USED,
        f"--split {DAY}=2": USED,
    },
    f"{BACKTEST} --long-only --volumes volumes.csv --capital 1e8": {
        "--impact-coefficient 0.5": USED,
        "--participation 0.01": USED,
        "--cost-years 0.1": USED,
    },
    BUCKETS: {
        "--membership members.csv": USED,
        "--kind simple": USED,
        "--scaling volatility": USED,
        "--contrast kurtosis": USED,
        "--scheme deflation": USED,
        "--no-screen": USED,
        "--keep S001@2015-03-02": USED,
        f"--keep {DAY} --no-screen": "--keep has no effect",
        "--volatility 0.2": USED,
        "--seed -1": "seed must be",
        "--workers 0": "workers must be",
        "--json": USED,
        f"--split {DAY}=2": USED,
        "--split S002@2031-01-02=2": "no return for S002",
    },
    BASKETS: {
        "--truncation 0.01": USED,
        "--index index.csv": USED,
        "--index-column A": "--index-column has no effect",
        "--index-values prices": "--index-values has no effect",
        "--coverage 0.2": USED,
        "--no-screen": USED,
        "--seed 1": USED,
        "--workers 0": "workers must be",
        "--json": USED,
        f"--split {DAY}=2": USED,
    },
    "demo": {"--output out.csv": "must end in .html"},
    **{
        line: dict.fromkeys([*FITTING, "--kind simple", "--seed 1"], "no effect")
        | dict.fromkeys(
            [*READING, "--end 2030", "--date-order dmy", "--encoding utf-8"], "no effect"
        )
        | {"--end 2015-09": "fit the prices afresh"}
        | {"--keep S001@2015-03-02": USED, f"--split {DAY}=2": USED}
        | ({"--seed 1": USED} if name == "simulate" else {})
        for name, line in SAVED.items()
    },
    "risk model.npz prices.csv --holdings held.csv --json": {
        "--end 2015-09": "fit the prices afresh",
        f"--end {PRICES.index[-2]:%F}": USED,
        "--keep S001@2015-03-02": USED,
        f"--split {DAY}=2": USED,
        "--n-factors 2": "no effect",
    },
    f"{SAVED['fit']} --reliability": {"--seed 1": USED, "--previous model.npz": "no effect"},
    f"{SAVED['weights']} --intervals": {"--seed 1": USED},
    f"{SAVED['risk']} --horizon 2": {"--seed 1": USED},
}


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    """Run a line; give its status, its last words, and all that it printed and wrote."""

    @cache
    def call(line):
        with redirect_stdout(StringIO()) as printed, redirect_stderr(StringIO()) as said:
            status = run(line.split())
        files = {path.name: path.read_bytes() for path in Path().glob("out*")}
        for name in files:
            Path(name).unlink()
        return status, said.getvalue().splitlines()[-1], (printed.getvalue(), files)

    with chdir(tmp_path_factory.mktemp("flags")), pytest.MonkeyPatch.context() as patch:
        patch.setattr("tailfactors.report.charts.drawing.svg", lambda *_: "")
        write_inputs()
        yield call


def write_inputs():
    PRICES.to_csv("prices.csv")
    tail.save_model(tail.fit(tail.read_panel("prices.csv", end=PRICES.index[-4])), "model.npz")
    PRICES.add_prefix("Я").to_csv("cyrillic.csv", encoding="cp1251")
    prices_of(RETURNS.mean(axis=1).to_frame("index")).to_csv("index.csv")
    noise = 0.01 * np.random.default_rng(0).standard_normal(RETURNS.shape)
    prices_of(0 * RETURNS + noise).to_csv("noise.csv")
    pd.DataFrame({"DGS1": 5.0, "DGS2": 4.0}, PRICES.index).to_csv("rates.csv")
    drift = 1 + 0.3 * noise[:, :2].cumsum(axis=0)[[0, *range(len(noise))]]
    pd.DataFrame({"EURUSD": drift[:, 0]}, PRICES.index).to_csv("fx.csv")
    pd.DataFrame(4 * drift, PRICES.index, ["2Y", "10Y"]).round(2).to_csv("curve.csv")
    assets = pd.DataFrame(index=RETURNS.columns.rename("ticker"))
    assets.assign(sector=["x", "y"] * 4).to_csv("groups.csv")
    assets.assign(expected_return=np.linspace(0.01, 0.1, 8)).to_csv("views.csv")
    assets.iloc[:6].assign(start="2000-01-01", end="").to_csv("members.csv")
    assets.assign(bps=range(10, 90, 10)).to_csv("costs.csv")
    (0 * PRICES + 1e6).to_csv("volumes.csv")
    (RETURNS.rolling(20).mean() * 20).to_csv("signal.csv")
    (0 * RETURNS.iloc[::25] + 0.1).to_csv("targets.csv")
    Path("held.csv").write_text("ticker,weight\nS000,0.7\nS002,0.3\n")
    Path("money.csv").write_text("ticker,market value\nS000,700\nS002,300\n")
    Path("thousands.csv").write_text('ticker,market value\nS000,"700,000"\nS002,300\n')
    Path("index_members.csv").write_text("ticker,weight\nS000,0.5\nS003,0.5\n")
    Path("stress.toml").write_text("[[scenario]]\nreverse_share = 0.1\n")
    Path("limits.toml").write_text('[[limit]]\nmeasure = "var"\nmax_share = 0.5\n')
    Path("mandate.toml").write_text('objective = "min-variance"\n')
    Path("unclear.csv").write_text("date;A\n01/02/2020;1,500\n03/02/2020;1,600\n04/05/2020;1,550\n")


@pytest.mark.parametrize(
    ("line", "added", "refusal"),
    [(line, *case) for line, cases in TABLE.items() for case in cases.items()],
)
def test_a_flag_is_used_or_refused(outcome, line, added, refusal):
    status, last_words, result = outcome(f"{line} {added}")
    if refusal is USED:
        assert status == 0, last_words
        assert result != outcome(line)[2]
    else:
        assert (status, result) == (1, ("", {})), last_words
        assert last_words.startswith("error: ") and refusal in last_words


def flags_in(text):
    words = text.replace(" -o ", " --output ").replace("--no-", "--").split()
    return {word for word in words if word.startswith("--")}


@pytest.mark.parametrize(
    "command", [*sorted({*_COMMANDS} - {"study"}), "study fat-tailed", "study non-normal-pca"]
)
def test_the_table_has_every_flag(command):
    """A group of flags is passed on whole, so one command tries them all and the others one."""
    app = _app()
    for word in command.split():
        app = app[word]
    arguments = [each for each in app.assemble_argument_collection() if not each.children]
    offered = {each.name for each in arguments if each.name.startswith("--")}
    tried = {line: flags_in(" ".join([line, *cases])) for line, cases in TABLE.items()}
    here = set().union(*(flags for line, flags in tried.items() if line.startswith(command)))
    for group in (Fitting, Reading, Limits, RiskFree, HoldingsLayout):
        members = {"--" + f.name.removeprefix("given_").replace("_", "-") for f in fields(group)}
        if members <= offered and members & here:
            here |= members & set().union(*tried.values())
    assert offered - here == set()

"""`tailfactors report`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from tailfactors.cli.console import print_findings, progress_bar
from tailfactors.cli.flags.beliefs import ExpectedReturns, read_beliefs
from tailfactors.cli.flags.cash import NO_INTEREST, RiskFree
from tailfactors.cli.flags.currencies import AS_QUOTED, Converting
from tailfactors.cli.flags.fitting import (
    DEFAULT_FITTING,
    Files,
    Fitting,
    Groups,
    Output,
    References,
)
from tailfactors.cli.flags.holdings import PLAIN_LAYOUT, HoldingsLayout
from tailfactors.cli.flags.inputs import Reading, files_read, load_panel
from tailfactors.cli.flags.unused import refuse_unused
from tailfactors.cli.results import save_page
from tailfactors.data.dated import is_dated
from tailfactors.data.dated_file import read_dated_or
from tailfactors.data.holdings.reader import read_holdings
from tailfactors.data.output import HTML, check_output
from tailfactors.data.read import read_panel, read_returns
from tailfactors.data.side_tables import read_groups
from tailfactors.errors import OptionError, listing
from tailfactors.portfolio.mandates.mandate import Mandate


def report(
    files: Files,
    /,
    *,
    output: Output = Path("report.html"),
    title: str | None = None,
    volatility: float = 0.10,
    mandate: Path | None = None,
    benchmark: Path | None = None,
    against: Path | None = None,
    expected_returns: ExpectedReturns = None,
    risk_free: RiskFree = NO_INTEREST,
    holdings: Path | None = None,
    layout: HoldingsLayout = PLAIN_LAYOUT,
    groups: Groups = None,
    references: References = None,
    out_of_sample: bool = True,
    cost_bps: float | None = None,
    converting: Converting = AS_QUOTED,
    fitting: Fitting = DEFAULT_FITTING,
    reading: Reading | None = None,
) -> None:
    """Write an HTML report on what to hold, whether that worked, and what it can lose.

    Parameters
    ----------
    title
        The report's heading. By default, the files' names.
    volatility
        The portfolios' annual volatility.
    mandate
        A TOML file of an objective and constraints, whose portfolio then leads the report.
    benchmark
        A file of the benchmark's weights, to compare with. By default the mandate's.
    against
        Or the benchmark as a file of one series of prices or returns.
    holdings
        A file of weights, market values or quantities, for its risk and the trades from it.
    out_of_sample
        Walk the portfolios and the risk forecasts forward, which takes most of the time.
    cost_bps
        Paid in the walk-forward test on every unit bought or sold; the mandate's, or 5.
    """
    layout.require_file(holdings)
    if not out_of_sample:
        unused = {"cost_bps": cost_bps, "benchmark": benchmark, "against": against}
        refuse_unused("with --no-out-of-sample, where nothing is traded", **unused)
    if benchmark:
        refuse_unused("with --benchmark: give the weights or the series", against=against)
    rules = Mandate.from_toml(mandate) if mandate else None
    check_output(
        output,
        [
            *files_read(files, reading),
            *converting.files,
            risk_free.file,
            expected_returns,
            *(rules.files if rules else ()),
            benchmark,
            against,
            holdings,
            groups,
            references,
        ],
        HTML,
    )
    options = fitting.options()
    panel = converting.beside(holdings).converted(load_panel(files, reading, fitting.kind))
    yardstick: Any = read_dated_or(read_holdings, benchmark) if benchmark else None
    if is_dated(yardstick) and yardstick.shape[1:] == (1,):
        raise OptionError(f"{benchmark} is one series, not weights: give it to --against")
    beliefs = read_beliefs(expected_returns)
    from tailfactors.report.build import build_report

    with progress_bar("Building the report") as progress:
        result = build_report(
            panel,
            title=title or f"Factors and tail risk: {listing([file.name for file in files], 2)}",
            volatility=volatility,
            mandate=rules,
            benchmark=read_panel(against) if against else yardstick,
            expected_returns=beliefs,
            risk_free=risk_free.read(panel),
            holdings=layout.book(holdings, panel, converting) if holdings else None,
            groups=read_groups(groups) if groups else None,
            references=read_returns(references) if references else None,
            out_of_sample=out_of_sample,
            cost_bps=cost_bps,
            progress=progress,
            **options,
        )
    if (source := benchmark or against) and (kind := result.facts.get("Benchmark")):
        result = replace(result, facts={**result.facts, "Benchmark": f"{source.name}. {kind}"})
    save_page(result, output)
    print_findings(result, only_leading=True)

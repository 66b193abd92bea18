"""`tailfactors demo`."""

from pathlib import Path

from tailfactors.cli.console import print_findings
from tailfactors.cli.flags.fitting import Output
from tailfactors.cli.results import save_page
from tailfactors.data.example import example_returns
from tailfactors.data.output import HTML, check_output
from tailfactors.data.panel import Panel
from tailfactors.report.build import build_report


def demo(*, output: Output = Path("demo.html")) -> None:
    """Write the report for 20 bundled US stocks."""
    check_output(output, (), HTML)
    stocks, index = example_returns()
    result = build_report(
        Panel(
            stocks,
            adjusted=stocks.columns,
            summary="The prices are the example data that skfolio bundles.",
        ),
        title="Factors and tail risk: 20 US stocks",
        references=index,
    )
    survivors = "All 20 stocks are survivors, which flatters every strategy that holds them."
    save_page(result.noting(survivors), output)
    print_findings(result, only_leading=True)

"""`tailfactors report`."""

from pathlib import Path

from tailfactors.cli.console import print_findings, say
from tailfactors.cli.fitting import DEFAULT_FITTING, Files, Fitting, Output
from tailfactors.cli.inputs import Reading, load_panel
from tailfactors.data.output import check_output
from tailfactors.data.side_tables import read_series
from tailfactors.errors import listing


def report(
    files: Files,
    /,
    *,
    output: Output = Path("report.html"),
    title: str | None = None,
    volatility: float = 0.10,
    expected_returns: Path | None = None,
    risk_free: float = 0.0,
    fitting: Fitting = DEFAULT_FITTING,
    reading: Reading | None = None,
) -> None:
    """Write an HTML report on factors, portfolios and risk.

    Parameters
    ----------
    title
        The report's heading. By default, the files' names.
    volatility
        The portfolios' annual volatility.
    expected_returns
        A file of annual expected returns by asset, to use instead of past means.
    risk_free
        The annual risk-free rate.
    """
    check_output(output, [*files, expected_returns])
    panel = load_panel(files, reading, fitting.kind)
    from tailfactors.report.build import build_report

    result = build_report(
        panel.returns,
        title=title or f"Factors and tail risk: {listing([file.name for file in files], 2)}",
        volatility=volatility,
        expected_returns=read_series(expected_returns) if expected_returns else None,
        risk_free=risk_free,
        notices=[panel.summary, *panel.notices],
        **fitting.options(),
    )
    result.save(output)
    print_findings(result)
    say(f"Wrote {output}")

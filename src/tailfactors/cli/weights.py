"""`tailfactors weights`."""

from pathlib import Path
from typing import Literal

from tailfactors.cli.console import json_text, print_table, say
from tailfactors.cli.fitting import DEFAULT_FITTING, Files, Fitting, Json, OptionalOutput
from tailfactors.cli.inputs import Reading, load_panel
from tailfactors.data.output import check_output, csv_text, write_text
from tailfactors.data.side_tables import read_series
from tailfactors.factors.fit import fit
from tailfactors.portfolio.closed_form import CLOSED_FORMS
from tailfactors.portfolio.summary import exposure
from tailfactors.report.formats import formatted


def weights(
    files: Files,
    /,
    *,
    output: OptionalOutput = None,
    json: Json = False,
    portfolio: Literal[
        "fat-tailed", "kelly", "hybrid", "combined", "power-law", "cokurtosis"
    ] = "fat-tailed",
    volatility: float = 0.10,
    expected_returns: Path | None = None,
    risk_free: float = 0.0,
    fitting: Fitting = DEFAULT_FITTING,
    reading: Reading | None = None,
) -> None:
    """Build a portfolio and write its weights, as CSV or, to a .json file, as JSON."""
    if output:
        check_output(output, [*files, expected_returns])
    model = fit(load_panel(files, reading, fitting.kind).returns, **fitting.options())
    stated = read_series(expected_returns) if expected_returns else None
    book = CLOSED_FORMS[portfolio](model, volatility, expected_returns=stated, risk_free=risk_free)
    table = book.rename_axis("asset").to_frame("weight")
    data = {"portfolio": portfolio, **exposure(book), "weights": book, "left_out": model.left_out}
    if output:
        write_text(json_text(data) if output.suffix == ".json" else csv_text(table), output)
        say(f"Wrote {output}")
    if json:
        print(json_text(data), end="")
    elif not output:
        print_table(formatted(table.sort_values("weight", ascending=False)))

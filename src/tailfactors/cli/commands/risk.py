"""`tailfactors risk`."""

import os
from collections.abc import Hashable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from tailfactors.cli.console import json_text, print_wide_table, progress_bar
from tailfactors.cli.flags.fitting import DEFAULT_FITTING, Fitting, Json, Workers
from tailfactors.cli.flags.holdings import PLAIN_HOLDINGS, HoldingsFile
from tailfactors.cli.flags.inputs import Reading, files_read, load_panel
from tailfactors.cli.flags.models import ModelFiles, model_and_saved
from tailfactors.cli.flags.questions import NO_QUESTIONS, Questions
from tailfactors.cli.flags.unused import refuse_unused
from tailfactors.cli.streams import notices_so_far, say, show
from tailfactors.data.holdings.reader import read_book
from tailfactors.data.merging.joining import joined
from tailfactors.data.output import CSV, HTML, JSON, check_output, csv_text, write_text
from tailfactors.data.panel import Panel
from tailfactors.errors import OptionError, listing
from tailfactors.factors.store.model_file import load_model
from tailfactors.morning.limits import read_limits
from tailfactors.morning.result import RiskRun
from tailfactors.morning.run import risk_run
from tailfactors.report.run_tables import run_data, run_rows, run_tables

BREACH_STATUS = 3
_ROWS_SHOWN = 10

Outputs = Annotated[
    tuple[Path, ...],
    Parameter(name=["--output", "-o"], help="An HTML, JSON or CSV file to write. May be repeated."),
]


def risk(
    files: ModelFiles,
    /,
    *,
    holdings: Path,
    output: Outputs = (),
    json: Json = False,
    level: float = 0.99,
    horizon: int = 1,
    scenarios: int | None = None,
    benchmark: Path | None = None,
    by: tuple[str, ...] = (),
    previous: Path | None = None,
    previous_holdings: Path | None = None,
    proxy: tuple[str, ...] = (),
    extra: Path | None = None,
    backtest: int | None = None,
    workers: Workers = None,
    questions: Questions = NO_QUESTIONS,
    layout: HoldingsFile = PLAIN_HOLDINGS,
    fitting: Fitting = DEFAULT_FITTING,
    reading: Reading | None = None,
) -> int:
    """Forecast a book's VaR and expected shortfall, explain them, and test it against limits.

    Parameters
    ----------
    holdings
        A file of positions: a broker's export, or weights, values or quantities by asset.
    level
        The confidence of VaR and ES.
    horizon
        How many periods ahead.
    scenarios
        Paths to draw, for a horizon beyond one period; 50,000 by default.
    benchmark
        A file of a benchmark's holdings, against which to measure risk.
    by
        A column of the holdings to break risk down by. May be repeated. By default, each that
        groups the assets.
    previous
        The saved model of the last run. By default, the first file before its update.
    previous_holdings
        The positions at the last run. By default, today's quantities, or today's weights.
    proxy
        A stand-in for a holding that the model lacks, as NEW=AAPL. May be repeated.
    extra
        A file of prices for holdings that the model lacks. They value its quantities too.
    backtest
        Test past forecasts for this book, each fitted to this many periods.
    """
    if not (draws := horizon != 1):
        refuse_unused("over one period, where nothing is drawn: add --horizon", scenarios=scenarios)
    if backtest is None:
        refuse_unused("without --backtest: add it", workers=workers)
    inputs = [*files_read(files, reading), holdings, benchmark, previous, previous_holdings]
    inputs += [extra, layout.fx, questions.stress, questions.history, questions.limits]
    for path in output:
        check_output(path, inputs, CSV, JSON, HTML)
    options: dict[str, Any] = {
        "limits": read_limits(questions.limits) if questions.limits else (),
        "trade": questions.trades(),
        "hedges": questions.hedges(),
        "proxies": _proxies(proxy),
    }
    model, last = model_and_saved(files, fitting, reading, draws=draws, exchange=layout)
    last = load_model(previous) if previous else last
    for name, file in {"history": questions.history, "extra": extra}.items():
        options[name] = file and load_panel([file], None, model.settings.kind)
    prices = _with_extra(model.history, options["extra"])
    book = layout.read(holdings, prices)
    if last is None:
        reason = "with no last run: name a saved model and then newer prices, or give --previous"
        refuse_unused(reason, previous_holdings=previous_holdings)
    elif previous_holdings:
        as_then = replace(layout, holdings_as_of=None)
        options["previous_book"] = as_then.read(
            previous_holdings, _with_extra(last.history, options["extra"])
        )
    if benchmark:
        valuing: dict[str, Any] = {"fx": book.fx, "base_currency": book.base_currency}
        options["benchmark"] = read_book(benchmark, prices, **valuing)
    if draws:
        options["seed"] = fitting.seed or 0
    if scenarios is not None:
        options["n_scenarios"] = scenarios
    options |= {"by": by or None, "previous": last, "stress": questions.scenarios(model.factors)}
    with progress_bar("Testing past forecasts") if backtest else nullcontext() as progress:
        options |= {"backtest": backtest, "workers": workers, "progress": progress}
        run = risk_run(model, book, level, horizon, **options)
    run = replace(run, notices=tuple(dict.fromkeys([*notices_so_far(), *run.notices])))
    _deliver(run, output, json, [*filter(None, inputs)])
    if run.breaches:
        say(f"breach: {listing(run.breaches)}")
    return BREACH_STATUS if run.breaches else 0


def _with_extra(history: Panel, extra: Panel | None) -> Panel:
    """The prices that value quantities: the model's, and the others up to its last date."""
    if extra is None or not (is_new := ~extra.assets.isin(history.assets)).any():
        return history
    return joined(history, extra.of(is_new))


def _proxies(texts: tuple[str, ...]) -> dict[Hashable, Hashable]:
    pairs = [text.partition("=") for text in texts]
    if not all(name and stand_in for name, _, stand_in in pairs):
        raise OptionError("--proxy takes a holding and its stand-in, as in NEW=AAPL")
    return {name: stand_in for name, _, stand_in in pairs}


def _deliver(run: RiskRun, outputs: tuple[Path, ...], as_json: bool, inputs: list[Path]) -> None:
    """The files first, so that a closed pipe cannot cost them."""
    text = json_text(run_data(run)) if as_json or any(map(JSON.fits, outputs)) else ""
    folders = [f"{path.parent}{os.sep}" for path in inputs if path.parent.name]
    for path in outputs:
        if JSON.fits(path):
            write_text(text, path, JSON)
        elif CSV.fits(path):
            write_text(csv_text(run_rows(run)), path, CSV)
        else:
            from tailfactors.report.morning import risk_run_report

            notices = run.notices
            for folder in sorted(folders, key=len, reverse=True):
                notices = tuple(notice.replace(folder, "") for notice in notices)
            named = run.inputs | {"files": ", ".join(dict.fromkeys(each.name for each in inputs))}
            risk_run_report(replace(run, notices=notices, inputs=named)).save(path)
        say(f"Wrote {path}")
    if as_json:
        show(text)
        return
    for table in run_tables(run):
        shown = table.largest(_ROWS_SHOWN)
        print_wide_table(shown.text(), shown.title)

"""`tailfactors weights`."""

from functools import partial
from pathlib import Path
from typing import Any, Literal

from tailfactors.backtest.schedule import latest_window
from tailfactors.cli.console import progress_bar
from tailfactors.cli.flags.beliefs import ExpectedReturns, read_beliefs
from tailfactors.cli.flags.cash import NO_INTEREST, RiskFree
from tailfactors.cli.flags.costs import NO_RATES, Rates
from tailfactors.cli.flags.currencies import AS_QUOTED, Converting
from tailfactors.cli.flags.fitting import DEFAULT_FITTING, Fitting, Json, OptionalOutput
from tailfactors.cli.flags.holdings import PLAIN_LAYOUT, HoldingsLayout
from tailfactors.cli.flags.inputs import Reading, files_read
from tailfactors.cli.flags.mandates import NO_LIMITS, Limits
from tailfactors.cli.flags.models import ModelFiles, obtain_model
from tailfactors.cli.flags.unused import refuse_unused
from tailfactors.cli.results import deliver
from tailfactors.cli.streams import say
from tailfactors.data.calendar import period_label
from tailfactors.data.output import CSV, JSON, check_output
from tailfactors.data.panel import Panel
from tailfactors.data.side_tables import read_series
from tailfactors.errors import OptionError
from tailfactors.factors.diagnostics.reliability import reliability
from tailfactors.factors.store.archive import is_model_file
from tailfactors.portfolio.closed_forms.intervals import weight_intervals
from tailfactors.portfolio.closed_forms.portfolios import CLOSED_FORMS
from tailfactors.portfolio.orders.table import orders as whole_orders
from tailfactors.portfolio.summary import exposure
from tailfactors.portfolio.trades import trades


def weights(
    files: ModelFiles,
    /,
    *,
    output: OptionalOutput = None,
    json: Json = False,
    portfolio: Literal["fat-tailed", "kelly", "hybrid", "combined", "power-law", "cokurtosis"]
    | None = None,
    volatility: float | None = None,
    max_leverage: float | None = None,
    window: int | None = None,
    expected_returns: ExpectedReturns = None,
    risk_free: RiskFree = NO_INTEREST,
    holdings: Path | None = None,
    layout: HoldingsLayout = PLAIN_LAYOUT,
    costs: Rates = NO_RATES,
    orders: bool = False,
    lots: str | None = None,
    intervals: bool = False,
    limits: Limits = NO_LIMITS,
    converting: Converting = AS_QUOTED,
    fitting: Fitting = DEFAULT_FITTING,
    reading: Reading | None = None,
) -> None:
    """Build a portfolio, and write its weights or trades as CSV or, to a .json file, as JSON.

    Parameters
    ----------
    portfolio
        A closed form, for when there is no mandate; fat-tailed by default.
    volatility
        The annual volatility; 0.10 by default.
    max_leverage
        The most gross exposure of a closed form; 4 by default, unless every return is stated.
    window
        How many of the last periods are fitted. By default three years, as in a backtest, or all
        from --start.
    holdings
        A file of current holdings. The result then includes the trades.
    orders
        Write orders in whole shares, within the holdings' cash and the mandate.
    lots
        The shares in a lot for --orders: a number, or a file of them by asset. 1 by default.
    intervals
        Add a 90% bootstrap interval to each weight of a closed form.
    """
    mandate = limits.build(volatility, costs)
    if mandate and (portfolio or intervals):
        raise OptionError(
            "--portfolio and --intervals are for closed forms: with a mandate, use --objective"
        )
    if max_leverage is not None and (mandate or intervals):
        raise OptionError(
            "--max-leverage is for a closed form without --intervals: a mandate has "
            "--gross-leverage"
        )
    if window is not None and is_model_file(files[0]):
        raise OptionError(f"--window has no effect on {files[0]}, which is already fitted: drop it")
    stated = read_beliefs(expected_returns)
    if intervals and not isinstance(stated, str | None):
        raise OptionError("--intervals resamples the past, so --expected-returns cannot be a file")
    if holdings is None and (costs.cost_bps or costs.volumes or limits.turnover is not None):
        raise OptionError(
            "--cost-bps, --volumes and --turnover count from the current holdings: add --holdings"
        )
    layout.require_file(holdings)
    if orders and (holdings is None or intervals):
        raise OptionError("--orders trade from a book: add --holdings, and leave out --intervals")
    if not orders:
        refuse_unused("without --orders: add it", lots=lots)
    lots_file = None if lots is None or lots.replace(".", "", 1).isdigit() else Path(lots)
    if intervals and portfolio == "cokurtosis":
        raise OptionError("--intervals has none for --portfolio cokurtosis: use fat-tailed")
    if output:
        check_output(
            output,
            [
                *files_read(files, reading),
                *converting.files,
                risk_free.file,
                expected_returns,
                holdings,
                lots_file,
                *costs.files,
                *(mandate.files if mandate else ()),
            ],
            CSV,
            JSON,
        )
    beliefs: dict[str, Any] = {
        "expected_returns": stated,
        "risk_free": risk_free.read(),
    }
    is_whole = window is None and reading is not None and reading.start is not None
    model = obtain_model(
        files,
        fitting,
        reading,
        draws=intervals,
        exchange=converting.beside(holdings),
        recent=None if is_whole else partial(_recent, window=window),
    )
    in_money = orders or costs.volumes
    owned = layout.book(holdings, model.history, converting) if holdings and in_money else None
    if owned and owned.stated_capital == 1:
        raise OptionError(
            f"{holdings} has weights, and --orders and --volumes need money: add --capital"
        )
    held = owned.weights if owned else None
    if holdings and not owned:
        held = layout.weights(holdings, model.history, converting)
    if (impact := costs.impact(model.history, owned.capital if owned else None)) and mandate:
        mandate = mandate.paying(None, None, impact, impact.years)
    uses_rate = mandate.uses_means if mandate else stated is not None
    if risk_free.risk_free is None and uses_rate:
        beliefs["risk_free"] = risk_free.read(model.history)
    name: str = portfolio or "fat-tailed"
    target = 0.10 if volatility is None else volatility
    if mandate:
        book, name = mandate.weights(model, held, **beliefs), mandate.objective.name
    else:
        book = CLOSED_FORMS[name](model, target, max_leverage=max_leverage, **beliefs)

    table = book.rename_axis("asset").to_frame("weight") if held is None else trades(book, held)
    data = {"portfolio": name, **exposure(book), "weights": book, "left_out": model.left_out}
    data |= {key: book.attrs[key] for key in ("objective_bound", "gap") if key in book.attrs}
    if "gap" in data:
        say(f"No other choice of names improves the objective by more than {data['gap']:.2%}.")
    if owned and orders:
        limited = {"mandate": mandate, "model": model, **beliefs} if mandate else {}
        sizes = read_series(lots_file) if lots_file else float(lots or 1)
        table = whole_orders(book, owned, lots=sizes, **limited)
        data |= {"orders": table, **table.attrs}
        say(f"The orders leave {data['cash']:,.2f} in cash.")
        shown = {} if output else {"Orders": table[table["order"] != 0]}
        deliver(data, table, shown, output, json, default=",.2f", weight=".2%", target=".2%")
        return
    if held is not None:
        data["trades"] = table["trade"]
    if intervals:
        with progress_bar("Resampling") as progress:
            trust = reliability(model, seed=fitting.seed or 0, progress=progress)
        data["intervals"] = bounds = weight_intervals(trust, name, target, **beliefs)
        table = table.join(bounds.drop(columns="weight"))
    positions = table[table.filter(["weight", "held"]).any(axis=1)].sort_values(
        "weight", ascending=False
    )
    shown = {} if output else {"Weights": positions}
    shown["Exposure"] = exposure(book.to_frame(name)).rename_axis("portfolio")
    deliver(data, table, shown, output, json, default=".2%")


def _recent(panel: Panel, window: int | None) -> Panel:
    if (recent := latest_window(panel, window)) is not panel:
        say(f"Fitted from {period_label(recent.dates[0])}; --window or --start moves that.")
    return recent

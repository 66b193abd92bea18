"""The command's entry point. Each subcommand is imported only when it runs."""

import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from cyclopts import App, CycloptsError, Parameter

from tailfactors.cli.streams import printed_notices, say, show
from tailfactors.errors import TailFactorsError

_COMMANDS = {
    "report": "Write an HTML report on factors, portfolios and risk.",
    "demo": "Write the report for 20 bundled US stocks.",
    "check": "List likely errors in the data.",
    "fit": "Fit factors and save the model, or bring a saved model up to date.",
    "weights": "Build a portfolio, and write its weights or trades.",
    "risk": "Run a book's risk: VaR, ES, stress tests and limits.",
    "simulate": "Simulate realistic returns.",
    "backtest": "Walk strategies forward, after costs.",
    "study": "Run either paper's experiment on your own data.",
}


def _default_text(default: object) -> Any:
    """Nothing for a flag that is off or empty until it is given."""
    return None if default is None or default is False or default == () else str(default)


def _app() -> App:
    app = App(
        name="tailfactors",
        help="Statistical factors, portfolios and risk forecasts for fat-tailed returns.",
        help_format="plaintext",
        default_parameter=Parameter(negative_iterable=(), show_default=_default_text),
        result_action="return_value",
    )
    for order, (name, summary) in enumerate(_COMMANDS.items()):
        # Markdown refills a docstring's lines, but loads too slowly for the first page.
        # A group of commands is an App, which sets its own.
        style: dict[str, Any] = {} if name == "study" else {"help_format": "markdown"}
        app.command(
            f"tailfactors.cli.commands.{name}:{name}", name, help=summary, sort_key=order, **style
        )
    return app


def run(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    try:
        with printed_notices():
            status = _app()(list(arguments), exit_on_error=False, print_error=False)
        show()
    except (TailFactorsError, CycloptsError, OSError) as error:
        say("error: " + " ".join(str(error).split()))
        return 2 if isinstance(error, CycloptsError) else 1
    except MemoryError:
        say("error: out of memory: use fewer assets, dates or paths, or allow the process more")
        return 1
    return status or 0


def _load(words: Sequence[str]) -> None:
    """Import a command with the collector at rest: modules are no garbage, and slow to search."""
    gc.disable()
    for name in _COMMANDS.keys() & words:
        import_module(f"tailfactors.cli.commands.{name}")
    gc.freeze()
    gc.enable()


def _helpers_for(words: Sequence[str]) -> AbstractContextManager[None]:
    """A command that walks forward starts its other processes first, as imports are slow."""
    declines = any(word.startswith(("-h", "--help", "--workers")) for word in words)
    if declines or not {"report", "demo", "backtest"}.intersection(words[:1]):
        return nullcontext()
    from tailfactors.parallel.helpers import started_ahead

    return started_ahead("tailfactors.backtest.walk_forward")


def main() -> None:
    # The last collection would spend a tenth of a second on modules that are about to vanish.
    atexit.register(gc.freeze)
    # Python sets a closed stream to None, and would print errors among the results.
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.showwarning = lambda message, *_, **__: say(f"note: {message}")
    with _helpers_for(sys.argv[1:]):
        _load(sys.argv[1:2])
        status = run(sys.argv[1:])
    # What a failed command left unprinted must not become a second error.
    with suppress(TailFactorsError):
        show()
    sys.exit(status)

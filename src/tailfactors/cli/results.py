"""Send a command's result to a file, to standard output as JSON, or to the screen."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from tailfactors.cli.console import json_text, print_table, say
from tailfactors.data.output import csv_text, write_text
from tailfactors.errors import OptionError
from tailfactors.report.formats import formatted

_OTHER_FORMATS = (".html", ".npz", ".parquet", ".pdf", ".xls", ".xlsx")


def deliver(
    data: Mapping[str, Any],
    table: pd.DataFrame,
    shown: Mapping[str, pd.DataFrame],
    output: Path | None,
    as_json: bool,
    **formats: str,
) -> None:
    """`data` is the JSON, `table` the CSV, and `shown` the tables for people, by title."""
    if output and output.suffix.lower() in _OTHER_FORMATS:
        raise OptionError(f"this result is CSV or JSON, so {output} should end in .csv or .json")
    if output:
        write_text(json_text(data) if output.suffix.lower() == ".json" else csv_text(table), output)
        say(f"Wrote {output}")
    if as_json:
        print(json_text(data), end="")
    else:
        for title, part in shown.items():
            print_table(formatted(part, **formats), title)

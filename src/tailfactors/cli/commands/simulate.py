"""`tailfactors simulate`."""

from typing import Any, Literal

from tailfactors.cli.console import progress_bar
from tailfactors.cli.flags.fitting import DEFAULT_FITTING, Fitting, Json, OptionalOutput
from tailfactors.cli.flags.inputs import Reading, files_read
from tailfactors.cli.flags.models import ModelFiles, obtain_model
from tailfactors.cli.flags.unused import refuse_unused
from tailfactors.cli.results import deliver
from tailfactors.cli.streams import say
from tailfactors.data.output import CSV, PARQUET, check_output, csv_text, write_text
from tailfactors.errors import OptionError
from tailfactors.risk.simulation.realism import realism
from tailfactors.risk.simulation.simulate import simulate as generate
from tailfactors.risk.simulation.simulate import simulate_to_parquet

_MOST_IN_CSV = 20_000_000


def simulate(
    files: ModelFiles,
    /,
    *,
    output: OptionalOutput = None,
    json: Json = False,
    periods: int | None = None,
    paths: int | None = None,
    method: Literal["fitted", "history"] = "fitted",
    from_today: bool = False,
    check: bool = False,
    fitting: Fitting = DEFAULT_FITTING,
    reading: Reading | None = None,
) -> None:
    """Simulate returns to a .parquet or .csv file, or check how realistic they are.

    Parameters
    ----------
    periods
        The length of each path; 252 by default.
    paths
        How many paths. By default one, with no path column.
    method
        Draw shocks from fitted distributions, or from the filtered history.
    from_today
        Start from the forecast volatility, not the long-run one.
    check
        Print real, simulated and Gaussian figures side by side, as happens without an output.
    """
    if output:
        check_output(output, files_read(files, reading), PARQUET, CSV)
    else:
        refuse_unused(
            "on the check of realism, whose paths mimic the history: add -o paths.parquet",
            periods=periods,
            paths=paths,
            from_today=from_today or None,
        )
    periods = 252 if periods is None else periods
    model, seed = obtain_model(files, fitting, reading, draws=True), fitting.seed or 0
    # First, so that a check that cannot be made leaves no file behind.
    table = realism(model, method=method, seed=seed) if check or json or not output else None
    options: dict[str, Any] = {
        "n_paths": paths,
        "method": method,
        "seed": seed,
        "start": "today" if from_today else "long-run",
    }
    if output and CSV.fits(output):
        if periods * (paths or 1) * len(model.assets) > _MOST_IN_CSV:
            raise OptionError(
                f"that is over {_MOST_IN_CSV:,} returns, too many for CSV: write a .parquet file"
            )
        write_text(csv_text(generate(model, periods, **options).astype("float32")), output, CSV)
    elif output:
        with progress_bar("Simulating") as progress:
            simulate_to_parquet(model, output, periods, progress=progress, **options)
    if output:
        say(f"Wrote {output}")
    if table is not None:
        deliver(
            {"realism": table},
            table,
            {"Real returns, ours, and a Gaussian factor model's": table},
            None,
            json,
            default=".3f",
        )

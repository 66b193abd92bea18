"""`tailfactors fit`."""

from pathlib import Path
from typing import Any, Literal

from tailfactors.cli.console import progress_bar
from tailfactors.cli.flags.currencies import AS_QUOTED, Converting
from tailfactors.cli.flags.fitting import (
    DEFAULT_FITTING,
    Fitting,
    Groups,
    Json,
    OptionalOutput,
    References,
    Workers,
)
from tailfactors.cli.flags.inputs import Reading, files_read
from tailfactors.cli.flags.models import ModelFiles, obtain_model
from tailfactors.cli.flags.unused import refuse_unused
from tailfactors.cli.results import deliver
from tailfactors.cli.streams import say
from tailfactors.data.output import MODEL, check_output
from tailfactors.data.read import read_returns
from tailfactors.data.side_tables import read_groups
from tailfactors.factors.diagnostics.describe import describe_factors, factor_names
from tailfactors.factors.diagnostics.reliability import reliability as bootstrap
from tailfactors.factors.store.archive import is_model_file
from tailfactors.factors.store.model_file import load_model, save_model


def fit(
    files: ModelFiles,
    /,
    *,
    output: OptionalOutput = None,
    json: Json = False,
    method: Literal["ica", "pca"] | None = None,
    previous: Path | None = None,
    reliability: bool = False,
    groups: Groups = None,
    references: References = None,
    workers: Workers = None,
    converting: Converting = AS_QUOTED,
    fitting: Fitting = DEFAULT_FITTING,
    reading: Reading | None = None,
) -> None:
    """Fit factors and save the model, or bring a saved model up to date.

    Parameters
    ----------
    method
        Independent components (the default), or principal ones.
    previous
        An earlier model file, whose factors' names, order and signs carry over.
    reliability
        Bootstrap each factor's stability, and intervals for its mean and kurtosis.
    """
    if not reliability:
        refuse_unused("without --reliability: add it", workers=workers)
    if output:
        # A model is read whole before it is replaced, and may be replaced by its successor.
        prices = files[1:] if is_model_file(files[0]) else files
        check_output(
            output, [*files_read(prices, reading), *converting.files, groups, references], MODEL
        )
    options: dict[str, Any] = {"method": method} if method else {}
    if previous:
        options["previous"] = load_model(previous)
    model = obtain_model(files, fitting, reading, draws=reliability, exchange=converting, **options)
    named = model.summary().rename(index=factor_names(model))
    shown = (
        {"Factors, in sample": named.drop(columns=["mean", "volatility"])}
        if model.n_factors
        else {}
    )
    data = {
        "n_factors": model.n_factors,
        "rotation": model.rotation,
        "converged": model.converged,
        "periods_per_year": model.periods_per_year,
        "factors": model.summary(),
        "selection": model.selection and model.selection.table(),
        "left_out": model.left_out,
    }
    if model.n_factors or groups or references:
        data["description"] = described = describe_factors(
            model, groups and read_groups(groups), references and read_returns(references)
        )
        shown["What they are"] = described.drop(columns="largest_periods")
    if reliability:
        with progress_bar("Resampling") as progress:
            trust = bootstrap(model, seed=fitting.seed or 0, workers=workers, progress=progress)
        data["reliability"] = shown["Reliability, with 90% intervals"] = trust.factors
    if output:
        save_model(model, output)
        say(f"Wrote {output}. It holds the returns, so share it only with those who may see them.")
    deliver(data, model.summary(), shown, None, json)

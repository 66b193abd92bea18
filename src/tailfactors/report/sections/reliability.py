"""How many factors there are, how firm they are, and how they change."""

import pandas as pd

from tailfactors.errors import counted
from tailfactors.factors.diagnostics.drift import FactorHistory
from tailfactors.factors.diagnostics.reliability import VERDICTS, Reliability
from tailfactors.factors.estimation.count import MOST_CHOSEN
from tailfactors.factors.model import FactorModel
from tailfactors.report.figures import reliability as charts
from tailfactors.report.formats import period_name
from tailfactors.report.page import Block, Chart, DataTable, Fold

_LINES = 6
_ROTATIONS = {
    "stabilised": "The returns alone leave the factors poorly determined, so they were also "
    "steered toward groups of assets that move together.",
    "independent": "The factors were told apart by the returns alone, as in plain ICA.",
    "arbitrary": (
        "Every rotation of them therefore fits equally, and no single factor has a meaning."
    ),
}
_CHANGES = {
    "appeared": "found only in later windows",
    "faded": "not found in the latest windows",
    "fleeting": "found neither in the earliest windows nor in the latest",
}


def count_fold(model: FactorModel) -> Fold:
    assert model.selection is not None
    cap = " That is the most that is chosen unasked; there may be more." * (
        model.n_factors == MOST_CHOSEN
    )
    blocks: list[Block] = [
        "Even unrelated assets show some common movement by chance. A direction is kept as a "
        f"factor only if it clearly exceeds the most that chance produces: {model.n_factors} "
        f"did.{cap}",
        Chart("noise_edge", charts.against_noise(model.selection.table())),
    ]
    return Fold("How many factors", blocks)


def reliability_fold(trust: Reliability, names: pd.Series) -> Fold:
    table, model = trust.factors, trust.model
    scale = model.factor_returns.std() * model.periods_per_year**0.5
    shown = pd.DataFrame(
        {
            "stability": table["stability"],
            "verdict": table["verdict"].astype(object),
            "sharpe_ratio": _with_interval(
                *(table[name] / scale for name in ("mean", "mean_low", "mean_high"))
            ),
            "excess_kurtosis": _with_interval(
                table["excess_kurtosis"], table["kurtosis_low"], table["kurtosis_high"]
            )
            + table["kurtosis_reliable"].map({True: "", False: " *"}),
            "tail_index": table["tail_index"],
            "tail_ratio": table["tail_ratio"],
        }
    )
    verdict = "are clearly not" if trust.non_gaussian else "cannot be told from"
    together = (
        f" The sizes of their moves correlate {trust.mean_dependence:z.2f} on average, where "
        "independence would give 0."
    )
    blocks: list[Block] = [
        f"The history was resampled in blocks {len(trust.refits.rows)} times, and the factors were "
        "found again each time. Stability is how closely a factor comes back: 1 is exactly, from "
        f"{VERDICTS['firm']} is firm, and below {VERDICTS['fair']} is weak.",
        DataTable(
            "reliability",
            shown.loc[names.index].rename(index=names),
            f"Brackets are {trust.confidence:.0%} intervals. * The tail is too heavy for kurtosis "
            "to be estimated (a tail index of 4 or less), so trust the tail ratio: the range "
            "from 1% to 99% against a normal distribution with the same quartiles.",
            default=".2f",
        ),
        f"The factors {verdict} Gaussian."
        + f" {_ROTATIONS.get(model.rotation, '')}{together}" * (model.n_factors > 1),
    ]
    return Fold("How reliable they are", blocks)


def _with_interval(value: pd.Series, low: pd.Series, high: pd.Series) -> pd.Series:
    cells = (
        f"{a:z.1f} ({b:z.1f} to {'over 100' if c > 100 else format(c, 'z.1f')})"
        for a, b, c in zip(value, low, high, strict=True)
    )
    return pd.Series(cells, value.index, object)


def changes_in_words(history: FactorHistory) -> pd.Series:
    """For the factors that were not found both early and late."""
    return history.changes()["change"].map(_CHANGES).dropna()


def change_fold(model: FactorModel, history: FactorHistory, names: pd.Series) -> Fold:
    changes = changes_in_words(history)
    remarks = [
        f"{words.capitalize()}: {'; '.join(names[factors.index])}."
        for words, factors in changes.groupby(changes)
    ]
    blocks: list[Block] = [
        "The factors were refitted on rolling windows of "
        f"{counted(history.window, period_name(model.periods_per_year))}, keeping their names. "
        + (" ".join(remarks) or "Each was found both early and late."),
        Chart(
            "factor_history",
            charts.through_time(history, names[:_LINES]),
            "The leading factors, by the end of each window. A break in a line is a window in "
            "which that factor was not found.",
        ),
    ]
    return Fold("How they change", blocks)

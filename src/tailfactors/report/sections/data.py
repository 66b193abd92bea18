"""The report's section on the data: its calendar, gaps, corrections and doubts."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tailfactors.data.gaps import Gap
from tailfactors.data.panel import Panel
from tailfactors.data.quality.audit import audit
from tailfactors.errors import counted
from tailfactors.factors.model import FactorModel
from tailfactors.report.formats import period_name, sentence
from tailfactors.report.page import Block, DataTable, Finding, Notes, Section

_ROWS_IN_VIEW = 10
_KINDS = {"simple": "simple returns", "log": "log returns", "difference": "differences"}
_GAPS = {
    Gap.UNLISTED: "before an asset's first price",
    Gap.CLOSED: "on holidays",
    Gap.HALTED: "in halts",
    Gap.ENDED: "after an asset's last price",
}


def data_section(model: FactorModel) -> Section:
    history, panel = model.history, model.panel
    notes = (history.summary, *history.notices, *model.notices, _method(model))
    blocks: list[Block] = [
        f"{_calendar(model)} {_gaps(panel)}",
        Notes([sentence(note) for note in notes if note]),
        *_corrections(panel),
        *_audit(history),
    ]
    if len(model.left_out):
        blocks.append(
            DataTable("left_out", _left_out(model), folded="Every asset that is left out")
        )
    return Section("The data", blocks, _findings(model), short="Data")


def _calendar(model: FactorModel) -> str:
    n_periods, n_assets = model.returns.shape
    return (
        f"{counted(n_assets, 'asset')} over "
        f"{counted(n_periods, period_name(model.periods_per_year))}, as "
        f"{_KINDS[model.settings.kind]}, at {model.periods_per_year:g} periods a year."
    )


def _gaps(panel: Panel) -> str:
    counts = {where: np.count_nonzero(panel.gaps == gap) for gap, where in _GAPS.items()}
    if not any(counts.values()):
        return "Nothing is missing."
    return (
        f"Of the returns, {sum(counts.values()) / panel.gaps.size:.1%} are missing or stale: "
        + ", ".join(f"{count:,} {where}" for where, count in counts.items() if count)
        + ". A holder earns nothing in a gap, and the next return spans it. Each asset is fitted "
        "to the periods that it has."
    )


def _corrections(panel: Panel) -> Iterator[Block]:
    for name, cells, heading, caption in (
        ("corrections", panel.errors, "counted_as", "Proven errors, which were corrected"),
        ("doubts", panel.doubts, "if_an_error", "Jumps in doubt, which count as real"),
    ):
        if not len(cells):
            continue
        stated = panel.as_simple("the report").stated[cells.rows, cells.columns]
        columns = {"date": panel.dates[cells.rows], "in_the_file": stated, heading: cells.corrected}
        table = pd.DataFrame(columns, panel.assets[cells.columns].rename("asset"))
        largest = table.iloc[np.argsort(-np.abs(stated), kind="stable")]
        title = f"{caption}: {len(table):,}"
        if len(largest) > _ROWS_IN_VIEW:
            yield DataTable(name, largest, default=".1%", folded=title)
        else:
            yield DataTable(name, largest, default=".1%", title=title)


def _audit(panel: Panel) -> list[Block]:
    found = audit(panel)
    if found.empty:
        return ["The audit found no likely splits, bad ticks, stale prices or duplicates."]
    counts = ", ".join(
        f"{kind}: {count:,}" for kind, count in found["kind"].value_counts(sort=False).items()
    )
    shown = found.set_index("asset").astype({"kind": object, "detail": object})
    return [
        f"What the audit found, by kind. {counts.capitalize()}.",
        DataTable("audit", shown, folded="The audit, by asset and date"),
    ]


def _method(model: FactorModel) -> str:
    settings, ending = model.settings, model.convergence
    method = (
        "Factors were found in volatility-scaled, clipped returns; tails are measured unclipped."
        if settings.scaling == "volatility"
        else "Factors were found in the raw returns, as in the papers."
    )
    if ending and ending.converged:
        method += (
            f" ICA converged; {ending.starts_at_best} of its "
            f"{counted(ending.n_starts, 'start')} reached the best solution."
        )
    return method


def _left_out(model: FactorModel) -> pd.DataFrame:
    traded = model.returns[model.left_out.index].notna()
    columns = {
        "reason": model.left_out,
        "returns": traded.sum(),
        "last_return": traded.iloc[::-1].idxmax().where(traded.any()),
    }
    return pd.DataFrame(columns).rename_axis("asset")


def _findings(model: FactorModel) -> list[Finding]:
    findings = []
    if not model.converged:
        findings.append(
            Finding(
                "The search for factors did not converge.",
                "Treat the factors with caution.",
                "warn",
            )
        )
    if len(model.left_out):
        reasons = model.left_out.value_counts()
        findings.append(
            Finding(
                f"The factor portfolios leave out {len(model.left_out):,} of the "
                f"{len(model.assets):,} assets.",
                ", ".join(f"{reason}: {count:,}" for reason, count in reasons.items()).capitalize()
                + ".",
                leads=False,
            )
        )
    return findings

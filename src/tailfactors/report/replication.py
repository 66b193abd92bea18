"""The top of a study's page: the paper, and each of its claims and figures beside ours."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from tailfactors.errors import counted
from tailfactors.report.page import Block, DataTable, Finding, KeyFigure, Report, Section
from tailfactors.studies.papers.verdicts import (
    CLOSE,
    FAILS,
    HIGHER,
    HOLDS,
    IN_PART,
    LOWER,
    TOLERANCE,
    Replication,
)

# Each verdict's words for several claims, its tone in a finding, and its mark in a table.
_VERDICTS = {
    HOLDS: ("Hold", "good", "good"),
    IN_PART: ("Hold in part", "warn", "near"),
    FAILS: ("Fail", "bad", "breach"),
}


def study_report(
    title: str,
    replication: Replication,
    sections: Sequence[Section],
    facts: Mapping[str, str],
    beside: Sequence[Block],
) -> Report:
    """`beside` are charts of the paper's figures with ours."""
    claims, figures = replication.claims, replication.figures
    tiles = [
        KeyFigure(words, f"{(claims['verdict'] == verdict).sum()}", f"of its {len(claims)} claims")
        for verdict, (words, _, _) in _VERDICTS.items()
    ]
    judged = figures[figures["verdict"].isin([CLOSE, HIGHER, LOWER])]
    if len(judged):
        close = (judged["verdict"] == CLOSE).sum()
        tiles.append(KeyFigure("Close to the paper's", f"{close}", f"of {len(judged)} figures"))
    return Report(
        title,
        f"A test of {replication.citation}",
        [_claims(replication), _figures(figures, judged, beside), *sections],
        key_figures=tiles,
        facts={"The paper": replication.data, **facts},
    )


def _claims(replication: Replication) -> Section:
    claims = replication.claims
    verdicts = claims["verdict"]
    marks = {claim: _VERDICTS[each][2] for claim, each in verdicts.items() if each in _VERDICTS}
    table = DataTable(
        "claims",
        claims.rename(columns={"paper": "The paper", "ours": "Here"}),
        "A claim that is tested in several stretches of time holds if it passes in all of them, "
        "and in part if it passes in some.",
        marks=marks,
    )
    findings = [_whose_data(replication), *_by_verdict(verdicts)]
    return Section("Do the paper's claims hold?", [table], findings, short="Claims")


def _whose_data(replication: Replication) -> Finding:
    if not replication.differences:
        return Finding(
            "The dates, the design and the number of assets are like the paper's.",
            "The prices are not its own, which can move any figure. All are in sample.",
        )
    return Finding(
        "This is not the paper's data or design.",
        f"{'; '.join(replication.differences).capitalize()}. A claim that fails here may still "
        "have held there. Every figure is in sample.",
        "warn",
    )


def _by_verdict(verdicts: pd.Series) -> Iterator[Finding]:
    for verdict, (words, tone, _) in _VERDICTS.items():
        if len(claims := verdicts.index[verdicts == verdict]):
            verb = verdict if len(claims) == 1 else words.lower()
            claim = f"{counted(len(claims), 'claim')} {verb}:"
            yield Finding(claim, "; ".join(f"“{each}”" for each in claims) + ".", tone)


def _figures(figures: pd.DataFrame, judged: pd.DataFrame, beside: Sequence[Block]) -> Section:
    title, labels = "Do its figures match?", figures.index.map(", ".join)
    is_off = figures["verdict"].isin([HIGHER, LOWER])
    table = DataTable(
        "paper_figures",
        figures.set_axis(labels.rename("figure")).rename(columns={"ours": "here"}),
        f"Shares are fractions. Close is within {TOLERANCE:.0%} of the paper's figure, and within "
        "2% for a correlation. A figure from other data gets no verdict.",
        "#.3g",
        {"gap": "+.0%"},
        marks=dict.fromkeys(labels[is_off], "near"),
    )
    if judged.empty:
        blocks: list[Block] = [
            "They cannot be compared, since the data or the design is not the paper's.",
            replace(table, folded="The paper's figures, for reference"),
        ]
        return Section(title, blocks, short="Figures")
    (name, case), gap = judged["gap"].abs().idxmax(), judged["gap"].abs().max()
    furthest, close = judged.loc[name, case], len(judged) - is_off.sum()
    finding = Finding(
        f"{close} of {counted(len(judged), 'figure')} {'is' if close == 1 else 'are'} close to "
        "the paper's.",
        f"The furthest is off by {gap:.0%}: “{name}, {case}” is {furthest['ours']:.3g}, against "
        f"{furthest['paper']:.3g}.",
        "good" if close == len(judged) else "warn" if close else "bad",
    )
    return Section(title, [*beside, table], [finding], short="Figures")

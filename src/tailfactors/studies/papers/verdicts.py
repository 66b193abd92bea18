"""A paper beside a study. Every verdict is computed from the study's figures."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from tailfactors.arrays import Mask
from tailfactors.errors import counted, listing

HOLDS, IN_PART, FAILS, UNTESTED = "holds", "holds in part", "fails", "not tested"
CLOSE, HIGHER, LOWER, OTHER_DATA = "close", "higher", "lower", "other data"
# A figure within this share of the paper's is close to it.
TOLERANCE = 0.10


class Claim(NamedTuple):
    claim: str
    verdict: str
    paper: str
    ours: str


@dataclass(frozen=True, eq=False)
class Replication:
    citation: str
    data: str
    """What the paper ran on."""
    differences: tuple[str, ...]
    """How this study's data and design visibly differ from that."""
    claims: pd.DataFrame
    """By claim: the verdict, and the evidence of the paper and of this study."""
    figures: pd.DataFrame
    """By figure and case: the paper's value, this study's, and how they compare."""


def likeness(
    assets: pd.Series, is_alike: Mask, design: dict[str, bool]
) -> tuple[list[str], tuple[str, ...]]:
    """The cases that can be set beside the paper's, and how the study differs from it.

    `assets` counts them by case, and `design` says whether each of its statements is true.
    """
    others = [f"{name} ({count:,} assets)" for name, count in assets[~is_alike].items()]
    differences = [text for text, differs in design.items() if differs]
    alike = [] if differences else [*assets.index[is_alike]]
    return alike, (*[f"it covers {listing(others, 4)}"] * bool(others), *differences)


def claims_table(claims: Iterable[Claim]) -> pd.DataFrame:
    return pd.DataFrame([*claims], columns=Claim._fields).set_index("claim")


def judged(claim: str, paper: str, margins: pd.Series, ours: str, case: str = "") -> Claim:
    """The claim holds in each case whose margin is positive; a missing one is no test of it."""
    passes = margins.dropna() > 0
    if passes.empty:
        return Claim(claim, UNTESTED, paper, "These data do not measure it")
    verdict = HOLDS if passes.all() else IN_PART if passes.any() else FAILS
    if len(passes) > 1:
        ours = f"In {passes.sum()} of {counted(len(passes), case)}. {ours}"
    return Claim(claim, verdict, paper, ours)


def span(values: pd.Series, specification: str = ".2f") -> str:
    ends = (format(float(end), f"z{specification}") for end in (values.min(), values.max()))
    return " to ".join(dict.fromkeys(ends)) if values.notna().any() else "not measurable"


def compared(
    paper: pd.Series, ours: pd.Series, alike: Iterable[str], tolerance: float = TOLERANCE
) -> pd.DataFrame:
    """Only the cases that are `alike`, in their data and design, get a verdict."""
    paper = paper.dropna()
    ours = ours.reindex(paper.index).astype(float)
    gaps = ours / paper - 1
    verdicts = np.select(
        [gaps.isna(), ~paper.index.isin([*alike]), gaps.abs() <= tolerance, gaps > 0],
        [UNTESTED, OTHER_DATA, CLOSE, HIGHER],
        LOWER,
    )
    return pd.DataFrame({"paper": paper, "ours": ours, "gap": gaps, "verdict": verdicts})

"""The section on how past forecasts of risk held up."""

import pandas as pd

from tailfactors.backtest.forecasts.risk_record import RiskBacktest
from tailfactors.errors import counted
from tailfactors.report.figures import risk as risk_figures
from tailfactors.report.formats import opening, period_name
from tailfactors.report.page import (
    OUT_OF_SAMPLE,
    Block,
    Chart,
    DataTable,
    Finding,
    Notes,
    Section,
)
from tailfactors.report.record.words import measure_in_words

_COVERAGE = "Did the risk forecasts hold?"
# With fewer breaches to expect, no test could fail a forecast that is far too low.
_FEWEST_EXPECTED = 2


def coverage_section(record: RiskBacktest, name: str, in_money: bool = False) -> Section:
    row = record.summary().iloc[0]
    if not row["forecasts"]:
        text = f"There was no period in which {name} could be held and judged."
        return Section(_COVERAGE, [text], badge=OUT_OF_SAMPLE)
    expected = row["forecasts"] * (1 - record.level)
    measure = measure_in_words(record.level, record.horizon, period_name(record.periods_per_year))
    light = row["traffic_light"]
    blocks: list[Block] = [
        f"The {measure} VaR for {name}, as it would have been forecast each time from the past "
        "alone. A breach is a loss beyond it.",
        Chart(
            "breaches",
            risk_figures.breaches(record.returns.iloc[:, 0], record.var.iloc[:, 0], in_money),
        ),
        DataTable(
            "risk_backtest",
            record.applicable()
            .drop(columns="verdict")
            .iloc[:1]
            .set_axis(pd.Index([opening(name)], name="book")),
            "Tests are p-values, and fail below 0.05: Kupiec's for the number of breaches, "
            "Christoffersen's for their coming in clusters, and the ES test for their size. An ES "
            "ratio above 1 means that losses exceeded the forecast, and the volatility ratio is "
            "realised over forecast. Pinball loss scores a VaR, and less is better. Basel's "
            "traffic light is the banking regulators' grade for the breaches in 250 days.",
        ),
    ]
    if record.notices:
        blocks.append(Notes(record.notices))
    has_held, is_thin = row["verdict"] == "held up", expected < _FEWEST_EXPECTED
    finding = Finding(
        f"Past VaR forecasts for {name} {row['verdict']}"
        + (", but are too few to judge." if has_held and is_thin else "."),
        f"The {measure} VaR was exceeded {counted(row['breaches'], 'time')} in "
        f"{counted(row['forecasts'], 'forecast')}, against {expected:.1f} expected."
        + f" Losses in the tail were {row['es_ratio']:.1f} times the forecast ES."
        * ("ES" in row["verdict"])
        + (f" The Basel traffic light is {light}." if pd.notna(light) else ""),
        "bad" if not has_held else "warn" if is_thin or light == "yellow" else "good",
    )
    return Section(_COVERAGE, blocks, [finding], OUT_OF_SAMPLE, "Past forecasts")

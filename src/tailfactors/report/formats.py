"""How each quantity is named and written, in the report and in the terminal alike."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from tailfactors.data.calendar import period_label

# A column's heading and its format, by its name in the Python tables.
COLUMNS = {
    "variance_explained": ("Variance explained", ".1%"),
    "mean": ("Mean a year", ".1%"),
    "volatility": ("Volatility", ".1%"),
    "sharpe_ratio": ("Sharpe ratio", ".2f"),
    "growth": ("Growth a year", ".1%"),
    "benchmark_growth": ("Benchmark's growth", ".1%"),
    "active_return": ("Active return", ".2%"),
    "tracking_error": ("Tracking error", ".2%"),
    "information_ratio": ("Information ratio", ".2f"),
    "deflated_sharpe": ("Deflated Sharpe", ".0%"),
    "skewness": ("Skewness", ".2f"),
    "excess_kurtosis": ("Excess kurtosis", ".2f"),
    "fat_tailed_ratio": ("Fat-tailed ratio", ".2f"),
    "max_drawdown": ("Worst drawdown", ".1%"),
    "largest_asset_share": ("Largest asset", ".0%"),
    "largest_period_share": ("Largest period", ".0%"),
    "gross": ("Gross", ".0%"),
    "net": ("Net", ".0%"),
    "largest_weight": ("Largest weight", ".1%"),
    "effective_assets": ("Effective assets", ",.0f"),
    "weight": ("Weight", ".2%"),
    "same_sign": ("Same sign", ".0%"),
    "var": ("VaR", ".2%"),
    "normal_var": ("Normal VaR", ".2%"),
    "es": ("ES", ".2%"),
    "var_error": ("VaR error", ".3%"),
    "es_error": ("ES error", ".3%"),
    "allowance": ("Allowance", ".2f"),
    "loss": ("Loss", ".2%"),
    "predicted_volatility": ("Predicted volatility", ".1%"),
    "turnover": ("Turnover", ".1f"),
    "breach_rate": ("Breach rate", ".2%"),
    "kupiec": ("Kupiec", ".2f"),
    "christoffersen": ("Christoffersen", ".2f"),
    "es_ratio": ("ES ratio", ".2f"),
    "volatility_ratio": ("Volatility ratio", ".2f"),
    "es_test": ("ES test", ".2f"),
    "mean_low": ("Mean, low", ".1%"),
    "mean_high": ("Mean, high", ".1%"),
}
BACKTEST_COLUMNS = [
    "mean",
    "volatility",
    "predicted_volatility",
    "sharpe_ratio",
    "es",
    "excess_kurtosis",
    "max_drawdown",
    "turnover",
    "gross",
]
ACTIVE_COLUMNS = ["benchmark_growth", "active_return", "tracking_error", "information_ratio"]
# The folders of any path from a root; before a file's name, those with spaces or no root too.
_ROOT, _PART = r"(?:[A-Za-z]:|~|\.{1,2}|\\)?[/\\]", r"[^\s/\\]+"
_FILE = rf"{_PART}\.(?i:csv|tsv|txt|gz|zip|parquet|xls[xm]?|npz|toml|json)\b"
_FOLDER = re.compile(
    rf"""(?<![^\s("'=])(?:{_ROOT}(?:(?:(?!{_FILE}){_PART} )*{_PART}[/\\])+(?={_FILE})"""
    rf"|{_ROOT}(?:{_PART}[/\\])+|(?:(?!{_FILE})[\w.-]+[/\\])+(?={_FILE}))"
)
_INFINITE = {math.inf: "∞", -math.inf: "-∞"}
_TITLES = {
    "min-variance": "Minimum variance",
    "equal-weight": "Equal-weight",
    "ledoit-wolf": "Ledoit-Wolf",
    "targeted-equal-weight": "Targeted equal weight",
}


def mishap_columns(summary: pd.DataFrame) -> list[str]:
    """Those that befell some strategy."""
    return [name for name in ("delistings", "ruined") if summary[name].any()]


def growth_table(summary: pd.DataFrame) -> pd.DataFrame:
    """Compound growth, and whichever of the active and the deflated figures there are."""
    return summary.filter(["growth", *ACTIVE_COLUMNS, "deflated_sharpe"])


def factor_table(summary: pd.DataFrame) -> pd.DataFrame:
    """Sources of return × strategies."""
    parts = summary.filter(regex="^from_").T
    return parts.rename(lambda name: name.removeprefix("from_")).rename_axis("source")


def opening(words: str) -> str:
    return words[:1].upper() + words[1:]


def title_of(strategy: str) -> str:
    return _TITLES.get(strategy, opening(strategy))


def sentence(note: str) -> str:
    # A notice may open with a file's name, whose case must stay.
    starts_with_word = note.split(" ", 1)[0].replace("-", "").isalpha()
    return (opening(note) if starts_with_word else note).rstrip(".") + "."


def without_folders(note: str) -> str:
    """A page is passed around, and the folders of its inputs are nobody else's business."""
    return _FOLDER.sub("", note)


def formatted(table: pd.DataFrame, /, default: str = ".3g", **formats: str) -> pd.DataFrame:
    """The table as text. Known columns get their heading and format; `formats` overrides."""
    return as_text(table, default, formats)


def as_text(table: pd.DataFrame, default: str, formats: Mapping[str, str]) -> pd.DataFrame:
    columns = [
        written(column, formats.get(str(name), COLUMNS.get(name, ("", default))[1]))
        for name, column in table.items()
    ]
    return pd.DataFrame(
        np.array(columns, object).reshape(table.shape[::-1]).T,
        pd.Index(labels_of(table.index), name=_heading(table.index.name or "")),
        [_heading(name) for name in table.columns],
        dtype=object,
    )


def written(cells: Any, specification: str, missing: str = "–") -> list[str]:
    """Each cell as text, where `specification` is for those that are real numbers."""
    number = f"+z{specification[1:]}" if specification.startswith("+") else f"z{specification}"

    def write(cell: Any) -> str:
        if isinstance(cell, float):
            return format(cell, number) if math.isfinite(cell) else _INFINITE.get(cell, missing)
        if isinstance(cell, bool):
            return "yes" if cell else "no"
        if isinstance(cell, int):
            return f"{cell:,}"
        return missing if pd.isna(cell) is True else _label(cell)

    return [write(cell) for cell in (cells.tolist() if hasattr(cells, "tolist") else cells)]


def labels_of(index: pd.Index) -> list[str]:
    if isinstance(index, pd.DatetimeIndex) and index.is_normalized:
        return index.tz_localize(None).to_numpy("datetime64[D]").astype(str).tolist()
    return [_label(label) for label in index.tolist()]


def _heading(name: Any) -> str:
    if name in COLUMNS:
        return COLUMNS[name][0]
    return opening(_label(name).replace("_", " "))


def _label(label: Any) -> str:
    if isinstance(label, tuple):
        return " ".join(map(_label, label))
    return period_label(label) if isinstance(label, pd.Timestamp) else str(label)


def period_name(periods_per_year: float) -> str:
    names = {252: "day", 365: "day", 52: "week", 12: "month", 4: "quarter", 1: "year"}
    return names.get(round(periods_per_year), "period")

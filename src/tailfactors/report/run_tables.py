"""A risk run as named tables, from which the terminal, the page, the JSON and the CSV all come."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tailfactors.data.calendar import period_label
from tailfactors.errors import counted
from tailfactors.morning.result import RiskRun
from tailfactors.report.formats import COLUMNS, formatted, period_name

_MONEY = frozenset(
    {"volatility", "var", "es", "var_error", "es_error", "var_change", "es_change"}
    | {"exposure", "long", "short", "gross", "net", "fx_var", "fx_es"}
    | {"incremental_var", "incremental_es", "profit", "loss", "active_loss"}
    | {"value", "min", "max", "trade", "hedge", "active_profit", "active_var"}
)
# People see these in money and as a share. The JSON and the CSV give every amount both ways.
_BOTH_WAYS = {"exposure", "var", "es", "profit", "loss", "active_loss", "trade", "hedge"}
_BOTH_WAYS |= {"value", "min", "max", "active_profit"}
_HEADINGS = {
    "marginal_var": "Marginal VaR",
    "marginal_es": "Marginal ES",
    "incremental_var": "Incremental VaR",
    "incremental_es": "Incremental ES",
    "active_var": "Active VaR",
    "fx_var": "FX part of VaR",
    "fx_es": "FX part of ES",
    "var_change": "VaR change",
    "es_change": "ES change",
}
_RATIOS = {"marginal_var": ".2%", "marginal_es": ".2%", "imputed": ".1%", "deviations": ".1f"}
_RATIOS |= dict.fromkeys(("use", "use_after_trade", "use_after_hedge"), ".1%")


@dataclass(frozen=True)
class RunTable:
    name: str
    """Its key in the JSON and in the CSV."""
    title: str
    values: pd.DataFrame
    money: Collection[Any]
    """The columns that are amounts of money."""
    run: RiskRun

    @property
    def shares(self) -> pd.DataFrame:
        """With each amount as a share of capital."""
        values, capital = self.values, self.run.capital
        columns = {
            name: each / capital if name in self.money else each for name, each in values.items()
        }
        return pd.DataFrame(columns, values.index)

    @property
    def is_long(self) -> bool:
        """Whether its first rows can stand for it."""
        return self.name.startswith("by_")

    def largest(self, count: int) -> "RunTable":
        if not self.is_long or len(self.values) <= count:
            return self
        rows = np.argsort(-self.values["es"].abs().to_numpy(), kind="stable")[:count]
        title = f"{self.title}: the largest {count} of {len(self.values):,}"
        return RunTable(self.name, title, self.values.iloc[rows], self.money, self.run)

    def for_people(self) -> tuple[pd.DataFrame, dict[str, str]]:
        """The columns to show, under their headings, and the format of each."""
        columns, formats = {}, dict[str, str]()
        for name, column in self.values.items():
            if name == "fourth_moment" or column.isna().all():
                continue
            heading = _HEADINGS.get(str(name), name)
            columns[heading] = column
            if name not in self.money:
                formats |= {str(heading): _RATIOS[str(name)]} if name in _RATIOS else {}
                continue
            formats[str(heading)] = money_format(self.run)
            if self.run.in_money and name in _BOTH_WAYS:
                label = f"{COLUMNS.get(str(name), (name,))[0]} %"
                columns[label], formats[label] = column / self.run.capital, ".2%"
        table = pd.DataFrame(columns)
        if self.name == "by_factor":
            table = table.rename(index=self.run.factor_names).sort_values("es", ascending=False)
        return table, formats

    def text(self) -> pd.DataFrame:
        table, formats = self.for_people()
        return formatted(table, **formats)


def money_format(run: RiskRun) -> str:
    return ".2%" if not run.in_money else ",.0f" if run.capital >= 100_000 else ",.2f"


def forecast_name(run: RiskRun) -> str:
    """As "99% over 1 day"."""
    return f"{100 * run.level:g}% over {counted(run.horizon, period_name(run.periods_per_year))}"


def subject(run: RiskRun) -> str:
    return "the book less its benchmark" if run.is_active else "the book"


def units(run: RiskRun, briefly: bool = False) -> str:
    if not run.in_money:
        return "as a share of capital"
    if briefly:
        return f"in {run.currency or 'money'}"
    capital = f"{run.capital:{money_format(run)}}"
    return f"in {run.currency or 'money'}, and in % of a capital of {capital}"


def run_tables(run: RiskRun) -> list[RunTable]:
    """In the order in which they are read."""
    tables = []
    for name, title, values in _titled(run):
        if values is not None:
            is_losses = name.startswith("stress_by_")
            money = [column for column in values if is_losses or column in _MONEY]
            tables.append(RunTable(name, title, _in_capital(values, run), money, run))
    return tables


def _in_capital(values: pd.DataFrame, run: RiskRun) -> pd.DataFrame:
    """Money to the fourth power means nothing to anyone."""
    if "fourth_moment" not in values:
        return values
    return values.assign(fourth_moment=values["fourth_moment"] / run.capital**4)


def _titled(run: RiskRun) -> Iterator[tuple[str, str, pd.DataFrame | None]]:
    yield "summary", f"Risk at {forecast_name(run)}, {units(run)}", run.summary
    yield "unmodelled", "Holdings that the fit left out", run.unmodelled
    limits = run.limits
    if limits is not None:
        limits = limits.sort_values("use", ascending=False, kind="stable")
    yield "limits", "Limits", limits
    yield "change", "Why risk changed since the last run", run.change
    yield "profit", f"Profit since the last run ({run.inputs.get('last run')})", run.profit
    yield "stress_tests", "Stress tests", run.stress
    for tag, table in run.stress_by_tag.items():
        yield f"stress_by_{tag}", f"Stress losses by {tag}", table
    yield "trades", "Trades to consider", run.trades
    yield "what_if", "Risk after each", run.what_if
    for tag, table in run.by_tag.items():
        # A tag may itself be called factor.
        name = f"by_{tag}" + "_tag" * (tag == "factor")
        yield name, f"Risk by {tag}" + " (the tag)" * (tag == "factor"), table
    yield "by_currency", "Risk by currency", run.by_currency
    yield "by_factor", "Risk by factor", run.by_factor
    yield "by_asset", "Risk by asset", run.by_asset
    if (record := run.backtest) is not None:
        verdict = record.summary().set_axis(run.summary.index[:1])
        yield "backtest_summary", "Past forecasts, out of sample", verdict
        figures = {"loss": -record.returns, "var": record.var, "es": record.es}
        days = pd.DataFrame({name: table.iloc[:, 0] for name, table in figures.items()})
        breaches = days[record.breaches.iloc[:, 0]].rename(period_label).rename_axis("date")
        yield "var_breaches", "Past breaches of VaR", breaches * run.capital


def _facts(run: RiskRun) -> dict[str, Any]:
    names = ("level", "horizon", "capital", "currency")
    return {"as_of": period_label(run.as_of)} | {name: getattr(run, name) for name in names}


def run_data(run: RiskRun) -> dict[str, Any]:
    """For JSON: the headline figures, each table in shares of capital, then its amounts."""
    tables = run_tables(run)
    shares = {table.name: table.shares for table in tables}
    data = _facts(run) | dict(shares["summary"].iloc[0].items()) | {"breaches": run.breaches}
    if run.stress is not None:
        data["stress"] = shares["stress_tests"]["loss"]
    if run.backtest is not None:
        data["backtest"] = shares["backtest_summary"].iloc[0]
    data |= shares
    if run.in_money:
        data["money"] = {
            table.name: table.values[[*table.money]] for table in tables if table.money
        }
    return data | {"inputs": run.inputs, "factor_names": run.factor_names, "notices": run.notices}


def run_rows(run: RiskRun) -> pd.DataFrame:
    """For CSV: a row for each figure, under its table, row and column, in money and as a share."""
    parts = [
        pd.DataFrame({"table": "run", "figure": [*_facts(run)], "value": [*_facts(run).values()]})
    ]
    for table in run_tables(run):
        values = table.values
        is_money = values.columns.isin([*table.money])
        shares = np.full(values.shape, np.nan)
        shares[:, is_money] = values.loc[:, is_money].to_numpy(float) / run.capital
        cells = {
            "table": table.name,
            "row": values.index.to_numpy(object).repeat(values.shape[1]),
            "figure": np.tile(values.columns.to_numpy(object), len(values)),
            "value": values.to_numpy(object).ravel(),
            "share": shares.ravel(),
        }
        parts.append(pd.DataFrame(cells).dropna(subset="value"))
    parts.append(pd.DataFrame({"table": "notices", "figure": "notice", "value": [*run.notices]}))
    rows = pd.concat([part.astype({"value": object}) for part in parts if len(part)])
    return rows.set_index("table")[["row", "figure", "value", "share"]]

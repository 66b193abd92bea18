"""Several runs side by side, with each figure about them worked out once."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from tailfactors.backtest.results.comparison import RISK_MEASURES, compare
from tailfactors.backtest.results.result import WalkForward, summarise
from tailfactors.data.frames import Table
from tailfactors.errors import DataError, OptionError, notify
from tailfactors.report.formats import factor_table, title_of
from tailfactors.report.record import periods
from tailfactors.report.record.words import span
from tailfactors.stats.moments import drawdown

_FEWEST_TO_COMPARE = 10
_SIMPLE = ("targeted-equal-weight", "equal-weight")
_OF_RETURNS = [*RISK_MEASURES, "growth", "mean"]


def on_shared_periods(results: Mapping[str, WalkForward]) -> Mapping[str, WalkForward]:
    """Runs that were made apart can be set side by side only where they overlap."""
    if not isinstance(results, Mapping) or not results:
        raise OptionError('give walk-forward results by name, as {"mine": walk_forward(...)}')
    shared = pd.concat([run.returns for run in results.values()], axis=1, join="inner").index
    if all(len(run.returns) == len(shared) for run in results.values()):
        return results
    if len(shared) < 2:
        raise DataError("these runs have no periods in common: give each its own page")
    notify(f"The runs cover different periods, so each is cut to those they share: {span(shared)}.")
    dated = ("returns", "cash", "costs", "exposure", "turnover", "resizings")
    return {
        name: replace(
            run, **{part: getattr(run, part).loc[shared[0] : shared[-1]] for part in dated}
        )
        for name, run in results.items()
    }


@dataclass(frozen=True, eq=False)
class Record:
    """Runs over the same periods, the first of them on trial, with the options of `summarise`.

    `summary` and `differences` are by the runs' own names, and all else by their titles.
    """

    results: Mapping[str, WalkForward]
    benchmark: str | Table | None = None
    trials: int | None = None
    by_factor: bool = False

    @cached_property
    def titles(self) -> dict[str, str]:
        """Names that differ only in their first letter's case stay as they are."""
        titles = {name: title_of(str(name)) for name in self.results}
        return titles if len({*titles.values()}) == len(titles) else {n: n for n in titles}

    @cached_property
    def runs(self) -> dict[str, WalkForward]:
        return {self.titles[name]: run for name, run in self.results.items()}

    @property
    def name(self) -> str:
        return next(iter(self.runs))

    @property
    def run(self) -> WalkForward:
        return self.runs[self.name]

    @property
    def years(self) -> float:
        return len(self.run.returns) / self.run.periods_per_year

    @cached_property
    def benchmark_name(self) -> str | None:
        if self.benchmark is None or isinstance(self.benchmark, str):
            return self.benchmark and self.titles.get(self.benchmark)
        return "Benchmark series" if "Benchmark" in self.runs else "Benchmark"

    @cached_property
    def rivals(self) -> list[str]:
        """The benchmark and the simple alternatives; failing those, the second run."""
        names = dict.fromkeys([self.benchmark_name, *map(self.titles.get, _SIMPLE)])
        return [name for name in names if name and name != self.name] or [*self.runs][1:2]

    @cached_property
    def _series(self) -> dict[str, WalkForward]:
        """A benchmark's returns as a run, of which only the figures of returns mean anything."""
        if self.benchmark is None or isinstance(self.benchmark, str):
            return {}
        returns = self.run.benchmark_returns(self.benchmark)
        return {str(self.benchmark_name): replace(self.run, returns=returns)}

    @cached_property
    def earned(self) -> pd.DataFrame:
        return pd.DataFrame({name: run.returns for name, run in (self.runs | self._series).items()})

    @cached_property
    def crises(self) -> pd.DataFrame:
        order = dict.fromkeys([self.name, *self.rivals, *self.earned])
        return periods.crises(self.earned[[*order]], self.run.periods_per_year)

    @cached_property
    def summary(self) -> pd.DataFrame:
        return summarise(self.results, self.benchmark, trials=self.trials, by_factor=self.by_factor)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The summary, and a row for a benchmark that is no run.

        Its drawdown is that of the value, as the charts show it, and not of the return over cash.
        """
        table = self.summary.rename(index=self.titles)
        for name, run in self._series.items():
            table = table.astype(dict.fromkeys(("failures", "delistings", "ruined"), object))
            table.loc[name] = run.summary()[_OF_RETURNS]
        falls = drawdown(self.earned[table.index].to_numpy())
        return table.assign(max_drawdown=falls.max(axis=0))

    @cached_property
    def sources(self) -> pd.DataFrame:
        """With `by_factor`, sources × the runs' own names: the mean return a year, in percent."""
        return 100 * factor_table(self.summary).rename(index=self.run.by_factor().attrs["names"])

    @cached_property
    def _gaps(self) -> pd.DataFrame | None:
        if self.earned.shape[1] < 2 or len(self.earned) < _FEWEST_TO_COMPARE:
            return None
        return compare(self.runs | self._series, self.name)

    @property
    def differences(self) -> pd.DataFrame | None:
        """Each other run less the first, as `compare` gives it, if they can be compared."""
        if self._gaps is None or len(self.runs) < 2:
            return None
        gaps = self._gaps[self._gaps.index.isin([*self.runs], "strategy")]
        return gaps.rename(index={title: name for name, title in self.titles.items()}, level=0)

    @cached_property
    def leads(self) -> pd.DataFrame | None:
        """The first run less each other, and less the benchmark."""
        if self._gaps is None:
            return None
        gaps = self._gaps[self._gaps.index.isin(RISK_MEASURES, "measure")]
        return gaps.assign(difference=-gaps["difference"], low=-gaps["high"], high=-gaps["low"])

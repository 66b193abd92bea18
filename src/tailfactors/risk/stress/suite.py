"""Put one book through many stress scenarios at once."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats, Mask
from tailfactors.data.book import Book
from tailfactors.data.calendar import period_label
from tailfactors.data.display import Displayed
from tailfactors.data.frames import Table, as_series
from tailfactors.data.panel import Panel
from tailfactors.errors import DataError, OptionError, copied_notices, counted, listing, notify
from tailfactors.factors.model import FactorModel, require_model
from tailfactors.factors.risk_model import RiskModel, require_risk_model
from tailfactors.parallel.blas import threads_for
from tailfactors.risk.exposures import Exposures, Holdings, as_exposures, exposures
from tailfactors.risk.outcome import floored
from tailfactors.risk.replay import Uncovered, grown_in, other_history, rows_between, screen_notices
from tailfactors.risk.stress.joint_shocks import as_move, shock_losses
from tailfactors.risk.stress.scenario_file import (
    Episode,
    Reverse,
    Scenario,
    Shock,
    StressedShortfall,
    read_scenarios,
)
from tailfactors.risk.stress.shocks import Move, doubts_in_shock, moved
from tailfactors.risk.stress.worst_year import worst_year

_KINDS = {Shock: "shock", Episode: "episode", StressedShortfall: "stressed ES", Reverse: "reverse"}
_MOST_STEPS = 200
_DAILY = 200


@dataclass(frozen=True, eq=False, repr=False)
class StressTests(Displayed):
    """Losses are positive, in the book's money."""

    table: pd.DataFrame
    """By scenario: its kind; the loss, and its share of the capital; for history, the dates and
    the share of the book that was imputed; for a reverse stress, its standard deviations."""
    lines: pd.DataFrame
    """The book's positions and cash, with their tags."""
    by_line: pd.DataFrame
    """Those lines × scenarios: losses, which add up to the scenario's."""
    returns: pd.DataFrame
    """The assets and currencies held × scenarios. For stressed ES, their average in the tail."""
    imputed: pd.DataFrame
    """The same: True where there was no price, and the return is what the others imply."""
    notices: tuple[str, ...] = ()

    @property
    def losses(self) -> pd.Series:
        return self.table["loss"]

    def by(self, column: str) -> pd.DataFrame:
        """The losses summed by "asset", "currency" or a tag. Lines without one are under NaN."""
        if column not in self.lines:
            raise OptionError(f"the book has no {column!r}: choose from {listing(self.lines, 20)}")
        return self.by_line.groupby(self.lines[column], sort=False, dropna=False).sum()

    def summary(self) -> pd.DataFrame:
        """The table, without the columns that no scenario has."""
        return self.table.dropna(axis=1, how="all")

    def headline(self) -> str:
        return f"StressTests: {counted(len(self.table), 'scenario')}"

    def _shown(self) -> pd.DataFrame:
        return self.summary()


@dataclass(frozen=True)
class _Result:
    returns: Floats
    losses: Floats
    imputed: Mask | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    notices: Sequence[str] = ()


def stress_tests(
    model: RiskModel,
    book: Holdings,
    scenarios: Sequence[Scenario] | str | Path | Mapping[str, Any],
    history: Table | None = None,
) -> StressTests:
    """What a book loses in each scenario, and which of its lines lose it.

    Args:
        model: a fitted model.
        book: a Book, its `exposures`, or amounts by asset.
        scenarios: from `read_scenarios`, or what that reads.
        history: a longer Panel, in local prices, for episodes and for the worst year. Its dates
            after the model's last are not used.

    Returns:
        `losses` by scenario, `by_line` and `by("desk")` for their parts, and `summary()`.

    Examples:
        >>> scenarios = {"scenario": [{"name": "Halved", "assets": {"S000": -0.5}}]}
        >>> tail.stress_tests(model, {"S000": 1000.0}, scenarios).losses.round().to_dict()
        {'Halved': 500.0}
    """
    require_risk_model(model)
    listed = _listed(scenarios)
    from_history = [each for each in listed if isinstance(each, Episode | StressedShortfall)]
    if history is not None and not from_history:
        raise OptionError("no scenario looks at the history: add an episode, or leave it out")
    with copied_notices() as notices, threads_for():
        mapped = _mapped(model, book, listed)
        results = _shocked(mapped, [each for each in listed if isinstance(each, Shock)])
        if from_history:
            results |= _from_history(mapped, from_history, history)
        for each in listed:
            if isinstance(each, Reverse):
                with _in_scenario(each):
                    results[each.name] = _reversed(mapped, each)
    ran = [each for each in listed if each.name in results]
    return replace(_tabled(mapped, ran, results), notices=tuple(dict.fromkeys(notices)))


def _listed(scenarios: Sequence[Scenario] | str | Path | Mapping[str, Any]) -> list[Scenario]:
    listed = read_scenarios(scenarios) if isinstance(scenarios, str | Path | Mapping) else scenarios
    if not (isinstance(listed, Sequence) and listed and {*map(type, listed)} <= {*_KINDS}):
        raise OptionError("give the scenarios as a TOML file, or as read_scenarios gives them")
    if (names := pd.Index([each.name for each in listed])).has_duplicates:
        raise OptionError(
            f"two scenarios are named {listing(names[names.duplicated()])}: rename one"
        )
    return list(listed)


@contextmanager
def _in_scenario(scenario: Scenario) -> Iterator[None]:
    try:
        yield
    except (DataError, OptionError) as error:
        raise type(error)(f"scenario {scenario.name!r}: {error}") from None


def _mapped(model: RiskModel, holdings: Holdings, scenarios: list[Scenario]) -> Exposures:
    """With the currencies, bonds and assets that are shocked, though they are not held."""
    mapped = as_exposures(model, holdings) or exposures(
        model, Book.from_values(as_series(holdings, model.assets, "holdings"))
    )
    extra, wanted = mapped.options["extra"], list[Hashable]()
    for shock in (each for each in scenarios if isinstance(each, Shock)):
        wanted += shock.currencies.keys() - {*mapped.currencies, mapped.book.base_currency}
        if extra:
            bonds = extra.curve.yields if extra.curve and shock.yields_bp else ()
            named = extra.assets.intersection([*shock.assets, *bonds])
            wanted += named.difference(mapped.model.assets).tolist()
    if not wanted:
        return mapped
    options: dict[str, Any] = mapped.options | {"also": [*mapped.options["also"], *wanted]}
    return exposures(mapped.source, mapped.book, **options)


def _shocked(mapped: Exposures, shocks: list[Shock]) -> dict[str, _Result]:
    moves = []
    for shock in shocks:
        with _in_scenario(shock):
            moves.append(as_move(mapped, shock))
    every = moved(mapped.model, moves).T if moves else ()
    return {
        shock.name: _in_shock(mapped, shock, move, returns)
        for shock, move, returns in zip(shocks, moves, every, strict=True)
    }


def _in_shock(mapped: Exposures, shock: Shock, move: Move, returns: Floats) -> _Result:
    losses = shock_losses(mapped, shock, move, returns)
    notices = doubts_in_shock(
        mapped.model,
        mapped.amounts.to_numpy(),
        move,
        losses.sum(),
        lambda other: shock_losses(mapped, shock, move, other).sum(),
    )
    notify(*(f"{shock.name}: {notice}" for notice in notices))
    return _Result(returns, losses)


def _from_history(
    mapped: Exposures, scenarios: list[Episode | StressedShortfall], history: Table | None
) -> dict[str, _Result]:
    model = mapped.model
    require_model(model)
    assert isinstance(model, FactorModel)
    panels = [model.history]
    if history is not None:
        panels.insert(0, other_history(model, history, mapped, until=model.history.dates[-1]))
    results, passed = {}, []
    for each in scenarios:
        with _in_scenario(each):
            if isinstance(each, StressedShortfall):
                result = _stressed(model, mapped, panels, each)
            elif (replayed := _replayed(model, mapped, panels, each)) is None:
                passed.append(each.name)
                continue
            else:
                result = replayed
        results[each.name] = result
        notify(*(f"{each.name}: {notice}" for notice in result.notices))
        if (
            result.imputed is not None
            and (guessed := mapped.held[result.imputed[mapped.held]]).size
        ):
            notify(
                f"{each.name}: these had no prices for some of it, and earn what the others "
                f"imply: {listing(model.assets[guessed])}."
            )
    if passed:
        notify(f"The history does not cover these episodes: {listing(passed, len(passed))}.")
    return results


def _replayed(
    model: FactorModel, mapped: Exposures, panels: list[Panel], episode: Episode
) -> _Result | None:
    """From whichever history that covers it leaves less of the book to be imputed."""
    found, refusals = [], []
    for panel in panels:
        try:
            rows = rows_between(panel, episode.start, episode.end)
        except Uncovered as error:
            refusals.append(error)
        else:
            returns, absent = grown_in(model, panel, rows)
            imputed = np.asarray(absent.any(axis=0))
            found.append((_imputed_share(mapped, imputed), panel, rows, returns, imputed))
    if not found:
        if episode.is_optional:
            return None
        raise DataError(f"{refusals[0].cause}: give a longer history, or leave the scenario out")
    _, panel, rows, returns, imputed = min(found, key=lambda each: each[0])
    notices = screen_notices(
        model, panel, rows, model.assets[mapped.held], lambda grown: -mapped.profits(grown).sum()
    )
    if panel.periods_per_year < _DAILY:
        notices.append("The history is not daily, so whole periods that end in it were taken.")
    return _Result(returns, -mapped.profits(returns), imputed, _dates(panel, rows), notices)


def _stressed(
    model: FactorModel, mapped: Exposures, panels: list[Panel], asked: StressedShortfall
) -> _Result:
    calendars = [
        model.panel if each is model.history else each.on_one_calendar() for each in panels
    ]
    results = []
    for panel in [each for each in calendars if len(each.dates) >= each.periods_per_year] or [
        calendars[0]
    ]:
        if not 0.7 < panel.periods_per_year / model.periods_per_year < 1.5:
            raise DataError("the history comes at another frequency than the model's: resample it")
        year = worst_year(model, mapped, panel, asked.level, asked.horizon)
        results.append(
            _Result(
                year.returns @ year.weights,
                -mapped.profits(year.returns) @ year.weights,
                year.imputed,
                _dates(panel, year.rows),
                screen_notices(model, panel, year.tail, model.assets[mapped.held]),
            )
        )
    return max(results, key=lambda result: result.losses.sum())


def _reversed(mapped: Exposures, asked: Reverse) -> _Result:
    """Of all moves that lose L, the nearest in standard deviations is −L·Σw / wᵀΣw.

    It is then lengthened or shortened to lose exactly L, with cross terms and nothing below −100%.
    """
    if asked.is_share and not mapped.capital > 0:
        raise DataError("the book's capital is unknown: state it, or give reverse_loss in money")
    model, amounts = mapped.model, mapped.amounts.to_numpy()
    target = asked.loss * (mapped.capital if asked.is_share else 1)
    slopes = model.next_period().covariance.times(amounts)
    volatility = np.sqrt(max(amounts @ slopes, 0))
    step = -slopes / (volatility or 1)
    deviations, near, far = target / (volatility or 1), 0.0, np.inf
    for _ in range(_MOST_STEPS * bool(volatility)):
        losses = -mapped.profits(returns := floored(model, deviations * step))
        if abs(losses.sum() - target) <= 1e-11 * target:
            return _Result(returns, losses, facts={"deviations": deviations})
        near, far = (deviations, far) if losses.sum() < target else (near, deviations)
        deviations = min(2 * near, (near + far) / 2) if near else far / 2
    raise DataError(f"the book cannot lose {target:,.6g} by its likeliest path: ask for less")


def _dates(panel: Panel, rows: slice) -> dict[str, Any]:
    first, last = (period_label(panel.dates[rows][end]) for end in (0, -1))
    return {"from": first, "to": last}


def _imputed_share(mapped: Exposures, imputed: Mask) -> float:
    """Of the gross exposure to assets and currencies."""
    sizes = np.abs(mapped.matrix.data)
    return float(sizes @ imputed[mapped.matrix.indices] / (sizes.sum() or 1))


def _tabled(mapped: Exposures, ran: list[Scenario], results: dict[str, _Result]) -> StressTests:
    if not ran:
        raise DataError("the history covers none of the episodes: give a longer one")
    names, held = pd.Index([each.name for each in ran], name="scenario"), mapped.held
    ordered = [results[name] for name in names]
    by_line = pd.DataFrame(np.column_stack([each.losses for each in ordered]) + 0.0, None, names)
    table = pd.DataFrame([each.facts for each in ordered], names, ["from", "to", "deviations"])
    table.insert(0, "kind", [_KINDS[type(each)] for each in ran])
    table.insert(1, "loss", by_line.sum())
    table.insert(2, "share", table["loss"] / (mapped.capital if mapped.capital > 0 else np.nan))
    table["imputed"] = [
        np.nan if each.imputed is None else _imputed_share(mapped, each.imputed) for each in ordered
    ]
    assets, none = mapped.model.assets[held].rename("asset"), np.zeros(len(held), bool)
    marks = [none if each.imputed is None else each.imputed[held] for each in ordered]
    return StressTests(
        table,
        mapped.lines,
        by_line,
        pd.DataFrame(np.column_stack([each.returns[held] for each in ordered]), assets, names),
        pd.DataFrame(np.column_stack(marks), assets, names),
    )

"""Forecast the risk of one book or of thousands."""

from collections.abc import Hashable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tailfactors.data.display import Displayed
from tailfactors.data.frames import Table, as_frame
from tailfactors.data.panel import Panel
from tailfactors.errors import (
    DataError,
    OptionError,
    TailFactorsError,
    collected_notices,
    counted,
    listing,
    notify,
    require_count,
)
from tailfactors.factors.risk_model import RiskModel, require_risk_model
from tailfactors.parallel.blas import threads_for
from tailfactors.risk.attribution import MEASURES, risk_shares
from tailfactors.risk.books import Books, books_for
from tailfactors.risk.doubts import doubts_in_forecast
from tailfactors.risk.exposures import Holdings, on_model
from tailfactors.risk.measures import Measures, measure
from tailfactors.risk.scenarios import LONGEST_HORIZON, Scenarios
from tailfactors.stats.tails import require_level, tail_losses

# A number for one book, and a Series by book for several.
Figure: TypeAlias = float | pd.Series

MOST_SCENARIOS = 100_000_000
USUAL_SCENARIOS = 50_000


@dataclass(frozen=True, eq=False, repr=False)
class RiskForecast(Displayed):
    """Risk over the horizon. Losses are positive, in the units of the holdings.

    Each figure is a number for one book, and a Series by book for several.
    """

    level: float
    horizon: int
    volatility: Figure
    var: Figure
    es: Figure
    skewness: Figure
    excess_kurtosis: Figure
    var_error: Figure
    """The Monte Carlo standard error; zero for one period, where nothing is drawn."""
    es_error: Figure
    notices: tuple[str, ...] = field(default=(), kw_only=True)
    """Holdings whose risk is a guess, and jumps in doubt that move the figures."""
    _model: RiskModel = field(kw_only=True)
    _books: Books = field(kw_only=True)
    _scenarios: Scenarios = field(kw_only=True)

    @property
    def allowance(self) -> Figure:
        """Always 1: the covariance itself allows for optimisation bias."""
        return 1.0 if self._books.is_single else pd.Series(1.0, self._books.names, name="allowance")

    @property
    def fourth_moment(self) -> Figure:
        return (self.excess_kurtosis + 3) * self.volatility**4

    @property
    def by_asset(self) -> pd.DataFrame:
        """Each holding's part of the volatility, ES and fourth moment; the parts add up."""
        return self._contributions[0]

    @property
    def by_factor(self) -> pd.DataFrame:
        """The same by factor, with a last row for the residuals."""
        return self._contributions[1]

    @cached_property
    def _contributions(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        if len(self._books.names) > 1:
            raise OptionError(
                "contributions are for one book at a time: use forecast[name].by_asset"
            )
        weights = self._books.weights[:, 0]
        with threads_for():
            by_asset, by_factor = risk_shares(self._scenarios, weights)
        totals = np.ravel([getattr(self, name) for name in MEASURES])
        held = weights != 0
        sources = pd.Index([*self._model.factors, "residual"], name="factor")
        return (
            pd.DataFrame(
                by_asset[held] * totals, self._model.assets[held].rename("asset"), MEASURES
            ),
            pd.DataFrame(by_factor * totals, sources, MEASURES),
        )

    def __getitem__(self, book: Hashable) -> "RiskForecast":
        names = self._books.names
        if book not in names:
            raise OptionError(f"there is no book {book!r}: choose from {listing(names)}")
        chosen = names.get_indexer_for([book])[:1]
        books = Books(self._books.weights[:, chosen], names[chosen], is_single=True)
        figures: dict[str, Any] = {
            figure.name: float(np.ravel(getattr(self, figure.name))[chosen[0]])
            for figure in fields(Measures)
        }
        return replace(self, **figures, _books=books)

    def summary(self) -> pd.DataFrame:
        """One row a book."""
        names = ["volatility", "var", "es", "skewness", "excess_kurtosis", "allowance"]
        names += ["var_error", "es_error"] if self.horizon > 1 else []
        columns = {name: np.ravel(getattr(self, name)) for name in names}
        return pd.DataFrame(columns, self._books.names.rename("book"))

    def headline(self) -> str:
        return f"RiskForecast: {100 * self.level:g}% over {counted(self.horizon, 'period')}"

    def _shown(self) -> pd.DataFrame:
        return self.summary()


def forecast_risk(
    model: RiskModel,
    weights: Holdings,
    level: float = 0.99,
    horizon: int = 1,
    *,
    capital: float | None = None,
    n_scenarios: int = USUAL_SCENARIOS,
    seed: int = 0,
) -> RiskForecast:
    """Volatility, VaR, expected shortfall, skewness and kurtosis over the next `horizon` periods.

    Args:
        model: a fitted model, or your own `RiskModel`.
        weights: a Book; or weights or money by asset, or a table with one column a book.
            Results are in the same units. Positions are bought and held, so each compounds.
        level: the share of outcomes whose loss is within the VaR.
        horizon: in periods.
        capital: divides money amounts, to give results as fractions.
        n_scenarios: paths to draw, for a horizon beyond one period.
        seed: fixes those paths.

    Returns:
        A `RiskForecast`, with losses positive, and their parts `by_factor` and `by_asset`.

    Examples:
        >>> risk = tail.forecast_risk(model, {"S000": 0.6, "S001": 0.4}, level=0.975)
        >>> bool(risk.es > risk.var > 0), bool(np.isclose(risk.by_asset["es"].sum(), risk.es))
        (True, True)
    """
    model, weights = on_model(model, weights)
    scenarios = checked_scenarios(model, level, horizon, n_scenarios, seed)
    with collected_notices() as notices:
        books = books_for(model, weights, capital)
    forecast = _forecast(model, books, scenarios)
    notices += doubts_in_forecast(
        model, books, scenarios, np.ravel(forecast.var), np.ravel(forecast.es)
    )
    notify(*notices)
    return replace(forecast, notices=tuple(notices))


def checked_scenarios(
    model: RiskModel, level: float, horizon: int, n_scenarios: int, seed: int
) -> Scenarios:
    require_risk_model(model)
    require_level(level)
    require_count("horizon", horizon, most=LONGEST_HORIZON)
    require_count("n_scenarios", n_scenarios, least=100, most=MOST_SCENARIOS)
    require_count("seed", seed, least=0)
    if horizon == 1 and (n_scenarios != USUAL_SCENARIOS or seed):
        raise OptionError(
            f"{'a seed' if seed else 'a number of scenarios'} has no use over one period, where "
            "the scenarios are the history itself: leave it out, or set a longer horizon"
        )
    if horizon > 1 and n_scenarios * (1 - level) < 25 - 1e-6:
        raise OptionError(
            f"{n_scenarios:,} scenarios leave too few beyond the {level:g} level: "
            f"raise n_scenarios to at least {round(25 / (1 - level)):,}"
        )
    ahead = model.over(int(horizon))
    return Scenarios(ahead, int(horizon), float(level), int(n_scenarios), seed, model.compounds)


def _forecast(model: RiskModel, books: Books, scenarios: Scenarios) -> RiskForecast:
    ahead = scenarios.next_period
    with threads_for(ahead.n_scenarios * len(ahead.volatilities) * len(books.names)):
        measures = measure(scenarios, books.weights)
    figures: dict[str, Any] = {
        name: float(values[0]) if books.is_single else pd.Series(values, books.names, name=name)
        for name, values in vars(measures).items()
    }
    return RiskForecast(
        scenarios.level,
        scenarios.horizon,
        **figures,
        _model=model,
        _books=books,
        _scenarios=scenarios,
    )


def tail_risk(returns: Table, level: float = 0.99) -> pd.DataFrame | pd.Series:
    """VaR and ES of equally likely returns, with no model.

    Args:
        returns: one series, or a table of them.
        level: the share of returns whose loss is within the VaR.

    Returns:
        `var` and `es`, as positive losses; for a table, one row a column.

    Examples:
        >>> outcomes = pd.Series([-0.04, -0.02, *[0.01] * 18])
        >>> tail.tail_risk(outcomes, level=0.9).round(3).to_dict()
        {'var': 0.02, 'es': 0.03}
    """
    require_level(level)
    table = _outcomes(returns)
    if table.empty or not np.isfinite(table).all(axis=None):
        raise DataError("the returns are empty, or have blank or infinite values: drop those rows")
    var, es = tail_losses(table.to_numpy(), level)
    figures = pd.DataFrame({"var": var, "es": es}, table.columns) + 0.0
    is_table = isinstance(returns, Panel) or table.shape[1] > 1 or np.ndim(np.asarray(returns)) == 2
    return figures if is_table else figures.iloc[0]


def _outcomes(returns: Table) -> pd.DataFrame:
    if isinstance(returns, Panel):
        return pd.DataFrame(
            np.where(returns.missing, np.nan, returns.outcomes), None, returns.assets
        )
    refusal = DataError("the returns must be numbers, in columns of one length: drop the rest")
    try:
        table = as_frame(returns, "returns")
        if any(dtype.kind in "bcmM" for dtype in table.dtypes):
            raise refusal
        return pd.DataFrame(table.to_numpy(float, na_value=np.nan), None, table.columns, copy=False)
    except TailFactorsError:
        raise
    except (TypeError, ValueError):
        raise refusal from None

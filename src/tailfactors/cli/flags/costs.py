"""The flags that say what trades and short positions cost."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cyclopts import Group, Parameter

from tailfactors.cli.flags.unused import refuse_unused
from tailfactors.data.dated_file import read_dated, read_dated_or
from tailfactors.data.panel import Panel
from tailfactors.data.side_tables import read_series
from tailfactors.errors import OptionError
from tailfactors.portfolio.constraints.trading import MarketImpact

_GROUP = Group("Costs", sort_key=55)
_NO_VOLUMES = "without market impact: add --volumes"


@Parameter(name="*", group=_GROUP)
@dataclass(frozen=True, kw_only=True)
class Rates:
    """The costs, for a command whose --capital stands apart.

    Parameters
    ----------
    cost_bps
        Paid on every unit bought or sold: a number, or a file by asset, which may be dated. By
        default the mandate's, or else 5 in a backtest.
    borrow_bps
        Paid a year on short positions, in the same forms.
    volumes
        A file of the shares traded, by date and asset, to charge market impact.
    impact_coefficient
        The price's move, in volatilities, for a trade of a whole day's volume; 1 by default.
    participation
        The largest share of a day's volume to trade, such as 0.1.
    cost_years
        The optimiser weighs trading costs as spread over this many years: 1 by default, and in a
        backtest only if this is given.
    """

    cost_bps: str | None = None
    borrow_bps: str | None = None
    volumes: Path | None = None
    impact_coefficient: float | None = None
    participation: float | None = None
    cost_years: float | None = None

    @property
    def bps(self) -> dict[str, float | Path | None]:
        return {name: _number_or_path(getattr(self, name)) for name in ("cost_bps", "borrow_bps")}

    @property
    def files(self) -> list[Path]:
        return [each for each in (*self.bps.values(), self.volumes) if isinstance(each, Path)]

    def impact(self, panel: Panel, capital: float | None) -> MarketImpact | None:
        if self.volumes is None:
            refuse_unused(
                _NO_VOLUMES,
                impact_coefficient=self.impact_coefficient,
                participation=self.participation,
            )
            return None
        if capital is None:
            raise OptionError("market impact depends on the size of the book: add --capital")
        return MarketImpact(
            read_dated(self.volumes),
            panel,
            capital,
            coefficient=1.0 if self.impact_coefficient is None else self.impact_coefficient,
            participation=self.participation,
            years=1.0 if self.cost_years is None else self.cost_years,
        )


@Parameter(name="*", group=_GROUP)
@dataclass(frozen=True, kw_only=True)
class Costs(Rates):
    """What the ledger charges. `read` gives the arguments of `walk_forward`.

    Parameters
    ----------
    capital
        The size of the book, in the prices' currency, which --volumes needs.
    """

    capital: float | None = None

    def read(self, panel: Panel) -> dict[str, Any]:
        if self.volumes is None:
            refuse_unused(_NO_VOLUMES, capital=self.capital)
        found: dict[str, Any] = {"impact": self.impact(panel, self.capital)}
        for name, given in self.bps.items():
            found[name] = read_dated_or(read_series, given) if isinstance(given, Path) else given
        return found


def _number_or_path(text: str | None) -> float | Path | None:
    if text is None:
        return None
    try:
        return float(text)
    except ValueError:
        return Path(text).expanduser()


NO_RATES, USUAL_COSTS = Rates(), Costs()

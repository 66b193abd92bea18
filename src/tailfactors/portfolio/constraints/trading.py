"""Limits and costs on the trades away from what is held."""

from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Real

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats
from tailfactors.data.frames import ByAsset, Table
from tailfactors.errors import (
    DataError,
    OptionError,
    listing,
    notify,
    require_between,
)
from tailfactors.portfolio.constraints.base import Constraint
from tailfactors.portfolio.constraints.limits import require_number
from tailfactors.portfolio.costs import LEAST_BPS, Liquidity, borrowing, filled_bps, trading
from tailfactors.portfolio.inputs.optimizer_inputs import OptimizerInputs
from tailfactors.portfolio.inputs.tables import is_table, labelled
from tailfactors.portfolio.mandates.benchmark import without_cash
from tailfactors.portfolio.mandates.dating import today
from tailfactors.portfolio.solver.feasible_set import (
    ConstraintBlock,
    L1Distance,
)

# A capital below this is not an amount of money.
_LEAST_CAPITAL = 100


@dataclass(frozen=True, eq=False, repr=False)
class Turnover(Constraint):
    """Σ|w − holdings| ≤ limit: purchases plus sales, forced ones included.

    Args:
        limit: a fraction of capital.
        holdings: the current weights. A Mandate fills them in.

    Examples:
        >>> held = pd.Series(1 / 40, model.assets)
        >>> limits = [tail.Turnover(0.2, held)]
        >>> weights = tail.optimize(model, tail.MinVariance(), limits)
        >>> float(round((weights - held).abs().sum(), 4))
        0.2
    """

    limit: float
    holdings: ByAsset | None = None

    def __post_init__(self) -> None:
        require_number("Turnover", self.limit, 0)

    def block(self, inputs: OptimizerInputs) -> ConstraintBlock:
        kept, sold = _held(self.holdings, inputs)
        return L1Distance(kept, self.limit - sold)

    def conflict_hint(self, inputs: OptimizerInputs) -> str:
        forced = _held(self.holdings, inputs)[1]
        return f"selling assets that can get no weight takes {forced:.4g}" if forced else ""


@dataclass(frozen=True, eq=False, repr=False)
class TradingCosts(Constraint):
    """Adds Σ bps·|w − holdings| / (10,000·years) to the objective, which is annual.

    Args:
        bps: one number, one for each asset, or a dated table of them.
        holdings: the current weights. A Mandate fills them in.
        years: how long a position is kept, over which its cost is spread.

    Examples:
        >>> held = pd.Series(1 / 40, model.assets)
        >>> limits = [tail.TradingCosts(5_000, held)]
        >>> weights = tail.optimize(model, tail.MinVariance(), limits)
        >>> bool(np.allclose(weights, held))
        True
    """

    bps: float | ByAsset
    holdings: ByAsset | None = None
    years: float = 1.0

    def __post_init__(self) -> None:
        require_bps("TradingCosts", self.bps)
        require_between("years", self.years, 0, np.inf)

    def block(self, inputs: OptimizerInputs) -> ConstraintBlock:
        kept = _held(self.holdings, inputs)[0]
        inputs.require_weights("holdings", pd.Series(kept))
        return trading(kept, _rates(self.bps, "TradingCosts", inputs) / self.years)


@dataclass(frozen=True, eq=False, repr=False)
class BorrowCosts(Constraint):
    """Adds Σ bps·max(−w, 0) / 10,000 to the objective: a year's fee on each short position.

    Args:
        bps: one number, one for each asset, or a dated table of them.

    Examples:
        >>> limits = [tail.BorrowCosts(10_000)]
        >>> weights = tail.optimize(model, tail.MinVariance(), limits)
        >>> float(weights.min())
        0.0
    """

    bps: float | ByAsset

    def __post_init__(self) -> None:
        require_bps("BorrowCosts", self.bps)

    def block(self, inputs: OptimizerInputs) -> ConstraintBlock:
        return borrowing(_rates(self.bps, "BorrowCosts", inputs))


@dataclass(frozen=True, eq=False, repr=False)
class MarketImpact(Constraint):
    """Adds Σ coefficient·σ·√(capital / V)·|w − holdings|^(3/2) / years to the objective.

    σ is an asset's root mean square return, and V its median of volume × price, over the last 63
    periods that are known. Given to `walk_forward` as `impact`, it is what the ledger charges.

    Args:
        volumes: dates × assets, in shares.
        prices: dates × assets, or the Panel that was read from them. Both tables must be adjusted
            for the same splits.
        capital: the size of the book, in the prices' currency.
        coefficient: the price's move, in volatilities, for a trade of a whole period's volume.
        participation: the largest share of V that a trade may be.
        years: how long a position is kept, over which its cost is spread.
        holdings: the current weights. A Mandate fills them in.

    Examples:
        >>> held = pd.Series(1 / 40, model.assets)
        >>> prices = 50 * (1 + returns).cumprod()
        >>> impact = tail.MarketImpact(1e7 / prices, prices, 1e8, held, participation=0.1)
        >>> weights = tail.optimize(model, tail.MinVariance(), [impact])
        >>> float(round((weights - held).abs().max(), 4))
        0.01
    """

    volumes: Table
    prices: Table
    capital: float
    holdings: ByAsset | None = None
    _: KW_ONLY
    coefficient: float = 1.0
    participation: float | None = None
    years: float = 1.0
    _known: list[tuple[Table, Table, Liquidity]] = field(default_factory=list)
    """Shared with its copies, so that each rebalance need not prepare the tables again."""

    def __post_init__(self) -> None:
        hint = "give the book's size in money"
        require_between("capital", self.capital, _LEAST_CAPITAL, np.inf, hint)
        require_number("the coefficient of MarketImpact", self.coefficient, 0)
        require_between("years", self.years, 0, np.inf)
        if self.participation is not None and self.participation != 1:
            require_between("participation", self.participation, 0, 1, "0.1 is 10% of the volume")
        if not any(v is self.volumes and p is self.prices for v, p, _ in self._known):
            known = (self.volumes, self.prices, Liquidity(self.volumes, self.prices))
            object.__setattr__(self, "_known", [known])

    def rates(self, date: object, assets: pd.Index, needed: pd.Index) -> tuple[Floats, Floats]:
        """The factor of each asset's |trade|^(3/2), and its largest trade, as of the date."""
        volatility, volume = self._known[0][2].as_of(date, assets, needed)
        depth = volume / self.capital
        return self.coefficient * volatility / np.sqrt(depth), (
            self.participation or np.inf
        ) * depth

    def block(self, inputs: OptimizerInputs) -> ConstraintBlock:
        kept, assets = _held(self.holdings, inputs)[0], inputs.assets
        inputs.require_weights("holdings", pd.Series(kept))
        impact, most = self.rates(today(inputs.source), assets, assets[inputs.investable])
        return replace(trading(kept, 0.0, impact / self.years), most=most)

    def __repr__(self) -> str:
        limit = f", participation={self.participation:g}" if self.participation else ""
        return f"MarketImpact(…, {self.capital:,.0f}{limit})"


# What counts from the current holdings.
OnTrades = Turnover | TradingCosts | MarketImpact


def require_bps(name: str, bps: float | ByAsset) -> None:
    if not is_table(bps):
        require_number(name, bps, 0)
        if isinstance(bps, Real) and 0 < float(bps) < LEAST_BPS:
            raise OptionError(f"{name} takes basis points, not {bps:g}: 5 is 0.05%")


def _rates(bps: float | ByAsset, name: str, inputs: OptimizerInputs) -> Floats:
    """As fractions, in the order of the assets."""
    if not is_table(bps):
        return np.full(len(inputs.assets), bps, float) / 1e4
    stated = inputs.by_asset(bps, name, np.nan)
    if len(wrong := inputs.assets[np.isnan(stated) & inputs.risky]):
        raise DataError(f"{name}: give {listing(wrong)} a cost of zero or more")
    # An asset outside the factors need not be named.
    return filled_bps(labelled(bps, name), name, inputs.assets, inputs.assets[:0]).to_numpy() / 1e4


def _held(holdings: ByAsset | None, inputs: OptimizerInputs) -> tuple[Floats, float]:
    """The holdings that can stay, and the size of those that must go."""
    if holdings is None:
        raise OptionError("limits and costs on trades need holdings: pass the current weights")
    held = without_cash(holdings, "holdings", inputs)
    places, sizes = inputs.assets.get_indexer(held.index), held.to_numpy(float)
    stays = (places >= 0) & inputs.tradable[places]
    if (sold := ~stays & (sizes != 0)).any():
        notify(f"Sold, as they have no recent price: {listing(held.index[sold])}.")
    kept = np.zeros(len(inputs.assets))
    kept[places[stays]] = sizes[stays]
    return kept, float(np.abs(sizes[sold]).sum())

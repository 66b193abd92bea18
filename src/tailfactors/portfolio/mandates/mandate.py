"""An objective and its constraints, kept together to be applied at each rebalance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Unpack

import pandas as pd

from tailfactors.data.frames import ByAsset, Table
from tailfactors.data.read.tables.by_ticker import FilePath
from tailfactors.data.toml import read_toml
from tailfactors.errors import OptionError
from tailfactors.factors.risk_model import RiskModel
from tailfactors.portfolio.beliefs.views import ExpectedReturns
from tailfactors.portfolio.constraints.base import Constraint, as_constraints
from tailfactors.portfolio.constraints.trading import (
    BorrowCosts,
    MarketImpact,
    OnTrades,
    TradingCosts,
)
from tailfactors.portfolio.inputs.optimizer_inputs import InputOptions, OptimizerInputs
from tailfactors.portfolio.mandates.dating import as_of
from tailfactors.portfolio.mandates.keys import MandateReader
from tailfactors.portfolio.objectives.base import Objective
from tailfactors.portfolio.optimize import best_weights, uses_means


@dataclass(frozen=True)
class Mandate:
    """An objective and its constraints, to apply at each rebalance.

    Args:
        objective: what the portfolio is chosen for.
        constraints: limits and costs. Those on trades need no holdings of their own.
        expected_returns: as in `optimize`. Any that are given to `weights` take their place.
        files: every file that it was read from.

    Examples:
        >>> mandate = tail.Mandate(tail.MinVariance(), [tail.Turnover(0.2)])
        >>> held = pd.Series(1 / 40, model.assets)
        >>> float(round((mandate.weights(model, held) - held).abs().sum(), 4))
        0.2
    """

    objective: Objective
    constraints: Sequence[Constraint] = ()
    expected_returns: ExpectedReturns | None = field(default=None, kw_only=True, compare=False)
    files: tuple[Path, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "constraints", as_constraints(self.constraints))

    @property
    def counts_trades(self) -> bool:
        """Whether the best portfolio depends on what is held."""
        return any(isinstance(each, OnTrades) for each in self.constraints)

    @property
    def uses_means(self) -> bool:
        """Whether `expected_returns` and `risk_free` have any bearing."""
        return uses_means(self.objective, self.constraints)

    @property
    def needs_rotation(self) -> bool:
        """Risk alone is the same for principal and independent factors, so it needs no ICA."""
        return self.objective.uses_factors or any(each.uses_factors for each in self.constraints)

    def as_of(self, date: object, assets: pd.Index) -> "Mandate":
        """With one row of each dated table. A notice names the `assets` that a row leaves out."""
        return replace(
            as_of(self, date, assets),
            objective=as_of(self.objective, date, assets),
            constraints=[as_of(each, date, assets) for each in self.constraints],
        )

    def paying(
        self,
        cost_bps: float | ByAsset | None,
        borrow_bps: float | ByAsset | None,
        impact: MarketImpact | None,
        years: float,
    ) -> "Mandate":
        """With these costs in place of its own of the same kinds, spread over so many years."""
        costs: list[Constraint] = [] if cost_bps is None else [TradingCosts(cost_bps, years=years)]
        costs += [] if borrow_bps is None else [BorrowCosts(borrow_bps)]
        costs += [] if impact is None else [replace(impact, years=years)]
        kinds = tuple(map(type, costs))
        kept = [each for each in self.constraints if not isinstance(each, kinds)]
        return replace(self, constraints=(*kept, *costs))

    @classmethod
    def from_mapping(cls, settings: Mapping[str, object], folder: FilePath = ".") -> "Mandate":
        """From the keys of a mandate file; None counts as absent. Paths start at `folder`."""
        reader = MandateReader(settings, Path(folder))
        objective, constraints = reader.objective(), reader.constraints()
        beliefs = reader.expected_returns()
        return cls(objective, constraints, expected_returns=beliefs, files=tuple(reader.files))

    @classmethod
    def from_toml(cls, path: FilePath, overrides: Mapping[str, object] | None = None) -> "Mandate":
        """From a file. `overrides` that are not None replace its top-level keys."""
        path = Path(path)
        settings = read_toml(path)
        settings |= {key: value for key, value in (overrides or {}).items() if value is not None}
        try:
            mandate = cls.from_mapping(settings, path.parent)
        except OptionError as error:
            raise OptionError(f"{path}: {error}") from None
        return replace(mandate, files=(path, *mandate.files))

    def weights(
        self,
        model: RiskModel | Table,
        holdings: ByAsset | None = None,
        **options: Unpack[InputOptions],
    ) -> pd.Series:
        """The best portfolio, starting from `holdings`. `options` are those of `optimize`.

        With no holdings it is a first portfolio, free of turnover limits and costs. The tables by
        asset may name assets that this model lacks, unless they ask for a position in one.
        """
        inputs = self.inputs(model, **options)
        return best_weights(inputs, self.objective, self.starting_from(holdings))

    def inputs(self, model: RiskModel | Table, **options: Unpack[InputOptions]) -> OptimizerInputs:
        if options.get("expected_returns") is None:
            options["expected_returns"] = self.expected_returns
        return OptimizerInputs.of(model, allows_unknown_assets=True, **options)

    def starting_from(self, holdings: ByAsset | None) -> list[Constraint]:
        """The constraints, with these holdings in those that count trades."""
        constraints = []
        for each in self.constraints:
            if not isinstance(each, OnTrades):
                constraints.append(each)
            elif (held := each.holdings if holdings is None else holdings) is not None:
                constraints.append(replace(each, holdings=held))
        return constraints

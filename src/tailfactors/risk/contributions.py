"""Component, marginal and incremental risk, by any grouping of a book's lines and by factor.

With m = ∂ρ/∂w, a part d of the book w has the component m·d, and these add up to ρ(w). Its
marginal figure is m·d for a d of one unit of money, and its incremental one is ρ(w) − ρ(w − d).
"""

import numpy as np
import pandas as pd
from scipy import sparse

from tailfactors.arrays import Floats
from tailfactors.errors import notify
from tailfactors.risk.attribution import risk_shares
from tailfactors.risk.exposures import Exposures
from tailfactors.risk.lines import currency_sizes, line_labels, line_sizes, membership
from tailfactors.risk.scenarios import Scenarios
from tailfactors.risk.variations import FIGURES, Variations, figures_of

_MEASURES = [*FIGURES, "fourth_moment"]
# Lines that cancel still have a slope, which so small a position shows.
_TRACE = 1e-12
# Beyond one period each asset needs paths of its own, which for more than this takes seconds.
_MOST_COMPOUNDED = 256


class Contributions:
    """Tables in money. `totals` are the book's volatility, VaR, ES and fourth moment."""

    def __init__(self, mapped: Exposures, scenarios: Scenarios, totals: Floats) -> None:
        self._mapped, self._scenarios, self._totals = mapped, scenarios, totals
        self._weights = weights = mapped.amounts.to_numpy()
        probed = weights.copy()
        probed[mapped.held[weights[mapped.held] == 0]] = _TRACE * np.abs(weights).sum()
        by_asset, by_factor = risk_shares(scenarios, probed, _MEASURES)
        self._slopes = by_asset * totals / np.where(probed != 0, probed, 1)[:, None]
        self._by_factor = by_factor * totals
        self._variations = Variations(scenarios, weights)
        (self._one_period,) = self._variations.plus(sparse.csr_array((1, len(weights))))

    def by(self, name: str) -> pd.DataFrame:
        """A row for each asset, currency or value of a tag, with the largest ES first.

        A group's marginal unit is bought in its lines in proportion to their absolute sizes.
        """
        mapped = self._mapped
        groups, members = membership(line_labels(mapped, name))
        sizes, parts = line_sizes(mapped), mapped.matrix @ self._slopes
        gross = members @ np.abs(sizes)
        bought = members @ (parts * np.sign(sizes)[:, None])
        table = _table(
            groups,
            members @ (currency_sizes(mapped) if name == "currency" else sizes),
            members @ parts,
            bought / np.where(gross > 0, gross, np.nan)[:, None],
            self._increments(members @ mapped.matrix),
        )
        if name == "currency":
            table[["fx_var", "fx_es"]] = members @ (mapped.currency_matrix @ self._slopes[:, 1:3])
        return table.sort_values("es", ascending=False, kind="stable")

    def by_factor(self) -> pd.DataFrame:
        """A factor's exposure is the profit when it rises by a period's standard deviation."""
        exposures = np.r_[self._weights @ self._scenarios.next_period.factor_moves(), np.nan]
        return _table(
            pd.Index([*self._mapped.model.factors, "residual"], name="factor"),
            exposures,
            self._by_factor,
            self._by_factor / np.where(exposures != 0, exposures, np.nan)[:, None],
            self._scaled(self._variations.without_each_factor()),
        )

    def _increments(self, parts: sparse.csr_array) -> Floats:
        if self._scenarios.horizon > 1:
            if len(self._mapped.held) <= _MOST_COMPOUNDED:
                books = np.vstack([self._weights, self._weights - parts.toarray()])
                figures = figures_of(self._scenarios, books.T)
                return np.asarray(figures[0] - figures[1:])
            notify(
                f"With over {_MOST_COMPOUNDED} assets, the incremental figures are those for one "
                "period, scaled to the horizon as the whole book's are."
            )
        return self._scaled(self._variations.plus(-parts))

    def _scaled(self, without: Floats) -> Floats:
        """Increments over one period, times the book's growth in risk from that to the horizon."""
        whole = self._one_period
        return (whole - without) * np.divide(self._totals[:3], whole, np.ones(3), where=whole != 0)


def _table(
    groups: pd.Index, exposures: Floats, parts: Floats, marginal: Floats, incremental: Floats
) -> pd.DataFrame:
    columns = {"exposure": exposures} | dict(zip(_MEASURES, parts.T, strict=True))
    for kind, figures in {"marginal": marginal, "incremental": incremental}.items():
        columns |= {f"{kind}_var": figures[:, 1], f"{kind}_es": figures[:, 2]}
    return pd.DataFrame(columns, groups) + 0.0

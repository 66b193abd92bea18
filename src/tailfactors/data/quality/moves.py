"""The large returns of a panel, each beside its own asset's other moves. Sizes are log returns."""

import numpy as np

from tailfactors.arrays import Floats, Positions
from tailfactors.data.quality.medians import row_medians

LARGE = np.log(1.2)
# The moves that give an asset's volatility, and what is presumed of one with under three.
_MEMORY, _USUAL_VOLATILITY = 40, 0.02
_LEAST_VOLATILITY = 0.002
_MARKET_SAMPLE = 48
# No market moves this far in a period, so assets that do are no measure of it.
_BEYOND_MARKETS = 3.0
_BATCH, _BLOCK = 20_000, 100_000


class Moves:
    """The changes in price of each asset that has a large one, end to end in one array.

    Gaps and unchanged prices are left out, so a move's neighbours are the asset's own, whatever its
    calendar. So are returns that no ratio of prices gives. Methods take positions among the moves,
    and `large` holds those of the large ones.
    """

    def __init__(self, values: Floats, assets: Positions) -> None:
        self._values, self._assets = values, assets
        cells, large, count = [], [], 0
        # By blocks that stay in the cache.
        width = max(_BLOCK // len(values), 1)
        for first in range(0, len(assets), width):
            series = values.T[assets[first : first + width]].ravel()
            is_move = (series > -1) & (series != 0) & (series < np.inf)
            is_large = (series >= np.expm1(LARGE)) | (series <= np.expm1(-LARGE))
            moved = np.flatnonzero(is_move)
            large.append(count + moved.searchsorted(np.flatnonzero(is_large & is_move)))
            cells.append(moved + first * len(values))
            count += len(moved)
        self._cells = np.concatenate(cells)
        self._edges = self._cells.searchsorted(np.arange(len(assets) + 1) * len(values))
        self.large: Positions = np.concatenate(large)

    def sizes(self, at: Positions) -> Floats:
        return np.log1p(self._values[self.rows(at), self.columns(at)])

    def at_least(self, size: float) -> Positions:
        return self.large[np.abs(self.sizes(self.large)) >= size]

    def rows(self, at: Positions) -> Positions:
        return self._cells[at] % len(self._values)

    def columns(self, at: Positions) -> Positions:
        return self._assets[self._cells[at] // len(self._values)]

    def around(self, at: Positions, offsets: Positions) -> Floats:
        """Absolute sizes at offsets from each move; NaN beyond the asset's history."""
        start, stop = self._history(at)
        near = at[:, None] + offsets
        cells = self._cells[np.clip(near, start[:, None], stop[:, None] - 1)]
        rows = cells - (self._cells[at] - self.rows(at))[:, None]
        sizes = np.abs(np.log1p(self._values[rows, self.columns(at)[:, None]]))
        return np.where((start[:, None] <= near) & (near < stop[:, None]), sizes, np.nan)

    def volatility(self, at: Positions) -> Floats:
        """1.48 × the median size of the moves before (or the asset's first), × √(periods spanned).

        The span is counted in the asset's longest recent gap, so that a weekend is not a halt.
        """
        volatility = np.empty(len(at))
        for batch in _batches(len(at)):
            one = at[batch]
            start, stop = self._history(one)
            first = np.maximum(one - _MEMORY, start)
            offsets = (first - one)[:, None] + np.arange(_MEMORY + 1)
            sizes = np.where(offsets == 0, np.nan, self.around(one, offsets))
            usual = 1.48 * row_medians(sizes, 3, _USUAL_VOLATILITY)
            near = np.minimum(one[:, None] + offsets, stop[:, None] - 1)
            gaps = np.where(offsets[:, 1:] == 0, 1, np.diff(self._cells[near]))
            span = self._cells[one] - self._cells[np.maximum(one - 1, start)]
            spanned = np.maximum(span / gaps.max(axis=1, initial=1), 1)
            volatility[batch] = np.maximum(usual, _LEAST_VOLATILITY) * np.sqrt(spanned)
        return volatility

    def market(self, at: Positions) -> Floats:
        """The median log return of the other assets in each move's period."""
        n_assets = self._values.shape[1]
        sample = np.arange(0, n_assets, -(-n_assets // _MARKET_SAMPLE))
        market = np.empty(len(at))
        for batch in _batches(len(at)):
            others = 1 + self._values[self.rows(at[batch])[:, None], sample]
            is_own = self.columns(at[batch])[:, None] == sample
            others[is_own | (others > _BEYOND_MARKETS) | (others < 1 / _BEYOND_MARKETS)] = np.nan
            market[batch] = row_medians(others, 1, 1.0)
        return np.log(market)

    def aftershock(self, at: Positions, count: int) -> Floats:
        """The largest of the next `count` moves that is twice the market's; ∞ until all are in."""
        offsets = np.arange(1, count + 1)
        later = np.minimum(at[:, None] + offsets, self._history(at)[1][:, None] - 1)
        market = np.abs(self.market(later.ravel())).reshape(later.shape)
        sizes = np.nan_to_num(self.around(at, offsets), nan=np.inf)
        return np.where(sizes >= 2 * market, sizes, 0).max(axis=1)

    def _history(self, at: Positions) -> tuple[Positions, Positions]:
        asset = self._cells[at] // len(self._values)
        return self._edges[asset], self._edges[asset + 1]


def mean_size(sizes: Floats) -> Floats:
    """The mean of each row's numbers, and 0 where it has none."""
    return np.nansum(sizes, axis=1) / np.maximum(np.count_nonzero(sizes == sizes, axis=1), 1)


def _batches(count: int) -> list[slice]:
    return [slice(start, start + _BATCH) for start in range(0, count, _BATCH)]

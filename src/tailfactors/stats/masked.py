"""Least squares on panels with gaps: every column is fitted to the rows that it has."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from tailfactors.arrays import Floats, Integers, Mask

# With more regressors than this, a loop over columns needs less memory and no more time.
_MOST_BATCHED = 32
_BATCH_CELLS = 2**20
# An inverse costs about this many solutions.
_SHARING_A_PATTERN = 4


@dataclass(frozen=True)
class MaskedPanel:
    """A panel whose missing cells hold zero, so that sums and products skip them."""

    values: Floats
    missing: Mask | None

    @classmethod
    def from_nan(cls, values: Floats) -> "MaskedPanel":
        complete = cls(values, None)
        if not np.isnan(complete.means).any():
            return complete
        missing = np.isnan(values)
        return cls(np.where(missing, 0, values), missing)

    @cached_property
    def transposed(self) -> "MaskedPanel":
        return MaskedPanel(self.values.T, None if self.missing is None else self.missing.T)

    @cached_property
    def counts(self) -> Integers:
        if self.missing is None:
            return np.full(self.values.shape[1], len(self.values))
        return len(self.values) - self.missing.sum(axis=0, dtype=np.int32)

    @cached_property
    def means(self) -> Floats:
        return self.values.sum(axis=0) / np.maximum(self.counts, 1)

    @cached_property
    def squares(self) -> Floats:
        return (
            np.vecdot(self.values.T, self.values.T)
            if self.values.flags.f_contiguous
            else np.einsum("tn,tn->n", self.values, self.values)
        ).astype(float)

    @cached_property
    def volatilities(self) -> Floats:
        spread = np.maximum(self.squares - self.counts * self.means**2, 0)
        return np.sqrt(spread / np.maximum(self.counts - 1, 1))

    def with_nan(self) -> Floats:
        return self.values if self.missing is None else np.where(self.missing, np.nan, self.values)

    def rows(self, span: slice | Integers) -> "MaskedPanel":
        missing = None if self.missing is None else self.missing[span]
        return MaskedPanel(self.values[span], missing if np.any(missing) else None)

    def columns(self, chosen: Mask) -> "MaskedPanel":
        if chosen.all():
            return self
        missing = None if self.missing is None else self.missing[:, chosen]
        return MaskedPanel(self.values[:, chosen], missing if np.any(missing) else None)

    def centred(self, scale: Floats | float, dtype: type[np.floating]) -> "MaskedPanel":
        """Each column less its mean, over `scale`."""
        scores = np.subtract(self.values, self.means, out=np.empty_like(self.values, dtype))
        if np.ndim(scale) or scale != 1:
            scores *= np.asarray(1 / scale, dtype)
        if self.missing is not None:
            np.copyto(scores, 0, where=self.missing)
        return MaskedPanel(scores, self.missing)

    def against(self, design: Floats) -> Floats:
        """Each column's products with the regressors: columns × regressors."""
        return (design.T.astype(self.values.dtype) @ self.values).T.astype(float)


def solve_observed(design: Floats, panel: MaskedPanel, products: Floats, ridge: Floats) -> Floats:
    """For each column j, solve (DⱼᵀDⱼ + diag(ridge[j]))·b = products[j].

    Dⱼ holds the rows of `design` that column j has. Complete columns share one ridge.
    """
    size = design.shape[1]
    if not size:
        return products
    gram = design.T @ design
    has_one_ridge, ridge = ridge.ndim < 2, np.broadcast_to(ridge, products.shape)
    solution = np.empty_like(products)
    complete = panel.counts == len(design)
    if complete.any():
        shared = gram + np.diag(ridge[complete.argmax()])
        solution[complete] = products[complete] @ np.linalg.inv(shared)
    if panel.missing is None:
        return solution
    gappy, diagonal = np.flatnonzero(~complete), np.arange(size)
    step = max(1, _BATCH_CELLS // max(size * size, len(design)))
    grams_of = _gram_maker(design, panel)
    if has_one_ridge:
        # Between one listing and the next, periods lack the same assets.
        patterns = panel.missing.T[gappy]
        firsts = np.flatnonzero(np.r_[True, (patterns[1:] != patterns[:-1]).any(axis=1)])
        if len(firsts) <= min(len(gappy) // _SHARING_A_PATTERN, step):
            grams = grams_of(gappy[firsts]) + np.diag(ridge[0])
            for inverse, chosen in zip(
                np.linalg.inv(grams), np.split(gappy, firsts[1:]), strict=True
            ):
                solution[chosen] = products[chosen] @ inverse
            return solution
    for first in range(0, len(gappy), step):
        chosen = gappy[first : first + step]
        grams = grams_of(chosen)
        grams[:, diagonal, diagonal] += ridge[chosen]
        solution[chosen] = np.linalg.solve(grams, products[chosen, :, None])[..., 0]
    return solution


def _gram_maker(design: Floats, panel: MaskedPanel) -> Callable[[Integers], Floats]:
    """A function from some columns to each one's DᵀD, over the rows that it has."""
    assert panel.missing is not None
    size, dtype = design.shape[1], panel.values.dtype
    shared, missing = np.zeros((size, size)), panel.missing
    is_full = panel.transposed.counts == panel.values.shape[1]
    # Picking rows out costs a copy, which pays where most of them have no gap.
    if is_full.mean() > 0.5:
        shared = design[is_full].T @ design[is_full]
        design, missing = design[~is_full], missing[~is_full]
    if size > _MOST_BATCHED:
        return lambda chosen: (
            shared + [rows.T @ rows for rows in (design[one] for one in ~missing.T[chosen])]
        )
    first, second, position = _pairs(size)
    regressors = np.ascontiguousarray(design.T, dtype)
    pairs = regressors[first] * regressors[second]
    return lambda chosen: shared + ((~missing.T[chosen]).astype(dtype) @ pairs.T)[:, position]


@cache
def _pairs(size: int) -> tuple[Integers, Integers, Integers]:
    """The rows and columns of a triangle, and where in it each cell of the square is found."""
    first, second = np.triu_indices(size)
    position = np.empty((size, size), int)
    position[first, second] = position[second, first] = np.arange(len(first))
    return first, second, position

"""Write down a convex program, and hand it to a solver."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import starmap
from typing import Any, Literal

import numpy as np
from scipy import sparse

from tailfactors.errors import SolverError
from tailfactors.stats.arrays import Floats, Integers

Cone = Literal["zero", "positive", "norm"]
Outcome = Literal["solved", "infeasible", "unbounded"]
# Some variables, and the dense or sparse matrix that multiplies them.
Term = tuple[slice, Any]

_OUTCOMES: dict[str, Outcome] = {
    "Solved": "solved",
    "AlmostSolved": "solved",
    "PrimalInfeasible": "infeasible",
    "AlmostPrimalInfeasible": "infeasible",
    "DualInfeasible": "unbounded",
    "AlmostDualInfeasible": "unbounded",
}
# Tried in turn. Rounding seldom lets a program with a norm in it reach the first.
_TOLERANCES = (1e-10, 1e-8, 1e-7)
# With fewer entries, the plain factorisation beats the supernodal one.
_MANY_ENTRIES = 30_000
_PANEL_WIDTH = 48


@dataclass(frozen=True)
class Answer:
    outcome: Outcome
    point: Floats
    multipliers: Floats
    """Of each row; for an infeasible program, the proof that it is."""


@dataclass
class Program:
    """Minimise costs·x + Σ xᵀ·square·x, where each block of affine rows lies in its cone."""

    costs: Floats = field(default_factory=lambda: np.zeros(0))
    squares: list[tuple[int, int, Any]] = field(default_factory=list)
    entries: list[tuple[int, int, Any]] = field(default_factory=list)
    constants: Floats = field(default_factory=lambda: np.zeros(0))
    cones: list[tuple[Cone, int]] = field(default_factory=list)

    def variables(self, costs: Floats) -> slice:
        self.costs = np.concatenate([self.costs, costs])
        return slice(len(self.costs) - len(costs), len(self.costs))

    def add_square(self, variables: slice, matrix: Any) -> None:
        """`matrix` is the upper triangle of a symmetric one."""
        self.squares.append((variables.start, variables.start, matrix))

    def require(self, cone: Cone, constant: Floats, terms: Sequence[Term]) -> slice:
        """Add rows, and return where their multipliers will be.

        "norm" makes the first row at least the length of the others.
        """
        first = len(self.constants)
        if len(constant):
            self.entries += [(first, variables.start, matrix) for variables, matrix in terms]
            self.constants = np.concatenate([self.constants, constant])
            self.cones.append((cone, len(constant)))
        return slice(first, len(self.constants))

    def solve(self) -> Answer:
        import clarabel

        size = len(self.costs)
        rows = _assembled(self.entries, (len(self.constants), size), -1)
        is_large = rows.nnz + sum(matrix.size for _, _, matrix in self.squares) > _MANY_ENTRIES
        panels = [(0, 0, _panels(rows))] if is_large else []
        squares = _assembled(self.squares + panels, (size, size), 2)
        kinds = {
            "zero": clarabel.ZeroConeT,
            "positive": clarabel.NonnegativeConeT,
            "norm": clarabel.SecondOrderConeT,
        }
        settings = clarabel.DefaultSettings()
        settings.verbose = False
        settings.max_threads = 1
        settings.direct_solve_method = "faer" if is_large else "qdldl"
        cones = [kinds[cone](count) for cone, count in self.cones]
        is_curved = any(cone == "norm" for cone, _ in self.cones)
        for tolerance in _TOLERANCES[is_curved:]:
            for name in ("tol_gap_abs", "tol_gap_rel", "tol_feas"):
                setattr(settings, name, tolerance)
                setattr(settings, f"reduced_{name}", _TOLERANCES[-1])
            found = clarabel.DefaultSolver(
                squares, self.costs, rows, self.constants, cones, settings
            ).solve()
            if outcome := _OUTCOMES.get(str(found.status)):
                return Answer(outcome, np.array(found.x), np.array(found.z))
            # A failure may come of too little regularisation, as well as of too fine a tolerance.
            settings.static_regularization_constant *= 10
        raise SolverError(
            f"the solver stopped without an answer ({found.status}): loosen any constraint "
            "that leaves almost no room, or add Bounds"
        )


def _panels(rows: Any) -> Any:
    """Stored zeros that tie dense columns together, a few dozen at a time.

    They change no number. The factorisation then takes each set as one matrix product, where it
    would have taken the columns one by one.
    """
    (dense,) = np.nonzero(np.diff(rows.indptr) > _PANEL_WIDTH)
    panels = dense[: len(dense) - len(dense) % _PANEL_WIDTH].reshape(-1, _PANEL_WIDTH)
    places = tuple(panels[:, side].ravel() for side in np.triu_indices(_PANEL_WIDTH, 1))
    return sparse.coo_array((np.zeros(len(places[0])), places), (rows.shape[1],) * 2)


def _assembled(blocks: list[tuple[int, int, Any]], shape: tuple[int, int], factor: float) -> Any:
    if not blocks:
        return sparse.csc_array(shape)
    rows, columns, values = map(np.concatenate, zip(*starmap(_triplets, blocks), strict=True))
    return sparse.csc_array((factor * values, (rows, columns)), shape)


def _triplets(top: int, left: int, matrix: Any) -> tuple[Integers, Integers, Floats]:
    if sparse.issparse(matrix):
        matrix = matrix.tocoo()
        return matrix.row + top, matrix.col + left, matrix.data
    rows, columns = np.nonzero(matrix)
    return rows + top, columns + left, matrix[rows, columns]


def identity(size: int, factor: float = 1.0) -> Any:
    return sparse.coo_array((np.full(size, factor), (np.arange(size),) * 2), (size, size))

"""A smooth objective and its blocks, stacked as f, G and h."""

import numpy as np

from tailfactors.arrays import Floats
from tailfactors.portfolio.solver.blocks import LinearBlock
from tailfactors.portfolio.solver.cone import ConeBlock
from tailfactors.portfolio.solver.impact import ImpactBlock
from tailfactors.portfolio.solver.newton_system import NewtonSystem
from tailfactors.portfolio.solver.objective_function import ObjectiveFunction


class Program:
    """Minimise scale·objective(weights) + costs·x, where no block has a negative slack.

    x is the weights, then any free variables, then each block's own. The first slacks are
    equalities, and the cones come last.
    """

    def __init__(
        self,
        objective: ObjectiveFunction,
        scale: float,
        free_costs: Floats,
        blocks: list[LinearBlock],
        n_equalities: int,
    ) -> None:
        self.objective, self.scale, self.n_weights = objective, scale, len(objective.linear)
        self.width = self.n_weights + len(free_costs)
        """The unknowns of Newton's equations; the blocks' auxiliary variables are eliminated."""
        own_costs = [block.costs for block in blocks]
        self.costs = np.concatenate([np.zeros(self.n_weights), free_costs, *own_costs])
        self.cones = [block for block in blocks if isinstance(block, ConeBlock)]
        self.impacts = [block for block in blocks if isinstance(block, ImpactBlock)]
        own, at, rows = slice(self.width), slice(0), slice(0)
        for block in blocks:
            block.own = own = slice(own.stop, own.stop + len(block.costs))
            block.at = at = slice(at.stop, at.stop + block.count)
            block.rows = rows = slice(rows.stop, rows.stop + len(block.matrix))
        self.blocks, self.n_rows = [block for block in blocks if block.count], rows.stop
        self.n_slacks: int = at.stop
        self.signed = slice(n_equalities, self.cones[0].at.start if self.cones else None)
        """The slacks that are each at least zero."""
        self._system, self._dual_scale = NewtonSystem(), 0.0

    def start(self, weights: Floats, typical_gross: float) -> tuple[Floats, Floats]:
        """A first x from the weights and free variables, and its slacks above their multipliers."""
        share = 1 / max(self.n_weights, 1)
        unit = typical_gross * share
        x = np.concatenate([weights, *(block.start(weights, unit) for block in self.blocks)])
        slacks, sz = self.slacks(x), np.empty((2, self.n_slacks))
        sz[0] = np.where(slacks > 1e-6 * unit, slacks, unit + np.abs(slacks))
        sz[1] = share / sz[0]
        sz[:, : self.signed.start] = 0
        for block in self.blocks:
            block.initialise(slacks[block.at], sz[:, block.at], typical_gross)
        return x, sz

    def gradient(self, x: Floats) -> Floats:
        gradient = self.costs.copy()
        gradient[: self.n_weights] = self.scale * self.objective.gradient(x[: self.n_weights])
        for block in self.impacts:
            gradient[block.own] += block.slopes(x)
        return gradient

    def excess(self, x: Floats) -> float:
        """The most that the objective can still fall, where it is known not to go below zero."""
        objective = self.objective
        if not (objective.smooth and objective.smooth.is_nonnegative) or objective.linear.any():
            return np.inf
        costs = float(self.costs @ x) + sum(block.value(x) for block in self.impacts)
        return self.scale * objective.value(x[: self.n_weights]) + costs

    def slacks(self, x: Floats) -> Floats:
        slacks = np.empty(self.n_slacks)
        for block in self.blocks:
            slacks[block.at] = block.slacks(x)
        return slacks

    def adjoint(self, multipliers: Floats) -> Floats:
        """Gᵀ·multipliers."""
        total = np.zeros(len(self.costs))
        for block in self.blocks:
            block.add_adjoint(multipliers[block.at], total)
        return total

    def factorise(self, x: Floats, sz: Floats, s_over_z: Floats, dual_scale: float) -> None:
        """Prepare Newton's equations at this point, with slacks and multipliers `sz`."""
        # Those of a quadratic under equalities change only by their regularisation.
        is_constant = self.n_slacks == self.signed.start and not self.objective.smooth
        if is_constant and 0.1 < self._dual_scale / dual_scale < 10:
            return
        self._dual_scale = dual_scale
        # With one step to take, single precision would cost more in refinement than it saved.
        self._system.trusts_single &= not is_constant
        forms = [(2 * self.scale, form) for form in self.objective.curvature(x[: self.n_weights])]
        for cone in self.cones:
            cone.scale_at(sz[:, cone.at])
            forms.append((cone.z_over_s, cone.form))
        for each in self.impacts:
            each.curve_at(x)
        diagonal, dense_s_over_z = np.zeros(self.width), np.empty(self.n_rows)
        rows = np.zeros((self.n_rows, self.width))
        for block in self.blocks:
            dense_s_over_z[block.rows] = block.eliminate(s_over_z[block.at], diagonal)
            rows[block.rows, block.weights] = block.matrix
        self._system.factorise(forms, diagonal, rows, dense_s_over_z, dual_scale)

    def solve(self, r_x: Floats, r_z: Floats, refine: bool) -> tuple[Floats, Floats]:
        """The changes in x and in the multipliers."""
        dx, right, dz = r_x.copy(), np.empty(self.n_rows), np.empty(len(r_z))
        for block in self.blocks:
            right[block.rows] = block.reduce_rhs(dx, r_z[block.at])
        dx[: self.width], dy = self._system.solve(dx[: self.width], right, refine)
        for block in self.blocks:
            dz[block.at] = block.back_substitute(dx, dy[block.rows], r_x, r_z[block.at])
        return dx, dz

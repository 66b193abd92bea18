"""The problem over a working set of assets, and the reduced costs of the others."""

import math
from dataclasses import replace

import numpy as np

from tailfactors.arrays import Floats, Mask
from tailfactors.portfolio.solver.blocks import (
    BoxBlock,
    CappedCvarBlock,
    CvarBlock,
    L1Block,
    LinearBlock,
)
from tailfactors.portfolio.solver.cone import ConeBlock
from tailfactors.portfolio.solver.feasible_set import FeasibleSet, L1Distance
from tailfactors.portfolio.solver.impact import ImpactBlock
from tailfactors.portfolio.solver.interior import InteriorPoint
from tailfactors.portfolio.solver.objective_function import Cvar, ObjectiveFunction
from tailfactors.portfolio.solver.optimum import Optimum
from tailfactors.portfolio.solver.program import Program
from tailfactors.portfolio.solver.quadratic import restricted
from tailfactors.portfolio.solver.subset import Subset


class Subproblem:
    """Only the `subset` of assets moves, and only the `tail` scenarios count."""

    def __init__(
        self,
        objective: ObjectiveFunction,
        feasible: FeasibleSet,
        subset: Subset,
        tail: Mask,
        guess: Floats,
        size: float,
    ) -> None:
        """The objective is about `size`, at a portfolio about as large as `guess`."""
        self.objective, self.feasible, self.subset, self.tail, self.size = (
            objective,
            feasible,
            subset,
            tail,
            size,
        )
        assets, typical_gross = subset.assets, float(np.abs(guess).sum())
        lower, upper = feasible.box.lower[assets], feasible.box.upper[assets]
        margin = np.minimum(typical_gross / max(len(assets), 1), (upper - lower) / 2)
        start = np.clip(guess[assets], lower + margin, upper - margin)
        for ceiling in feasible.ellipsoids:
            # One wild asset could otherwise start hundreds of times outside a ceiling on risk.
            centre, diagonal = ceiling.centre[assets], ceiling.form.diagonal[assets]
            is_far = (diagonal * (start - centre) ** 2 > 1) & (lower < centre) & (centre < upper)
            start = np.where(is_far, centre, start)
        self.matrix, constant, n_equalities = feasible.rows.one_sided()
        self.rows = LinearBlock(subset.columns(self.matrix), constant + subset.offset(self.matrix))
        self.l1_blocks = [self._l1_block(distance) for distance in feasible.distances]
        ceilings = feasible.ellipsoids
        stated = [*(each.form for each in ceilings), objective.form]
        forms = restricted([form for form in stated if form], subset)
        own = objective.restricted(subset, forms.pop() if objective.form else None)
        self.cost_slope = np.zeros(len(guess)) + sum(each.slope for each in feasible.distances)
        own = replace(own, linear=own.linear + self.cost_slope[assets])
        self.cones = [ConeBlock(*each, subset) for each in zip(ceilings, forms, strict=True)]
        blocks = [self.rows, BoxBlock(lower, upper), *self.l1_blocks]
        self.cvar_blocks: list[tuple[CvarBlock, Cvar, Mask, float]] = []
        for each in feasible.shortfalls:
            start = self._add_cvar(each, np.ones(len(each.scenarios), bool), start, is_capped=True)
        free_costs: Floats = np.zeros(len(feasible.shortfalls))
        if shortfall := objective.shortfall:
            start = self._add_cvar(shortfall, tail, start, is_capped=False)
            price = self.cvar_blocks[-1][0].costs[0]
            free_costs = np.append(free_costs, price * shortfall.tail_size)
        blocks += [block for block, *_ in self.cvar_blocks]
        if own.smooth:
            own.smooth.check_at(start[: len(assets)])
        program = Program(own, 1 / size, free_costs, blocks + self.cones, n_equalities)
        self.solver = InteriorPoint(program, start, typical_gross)

    def _l1_block(self, distance: L1Distance) -> L1Block:
        assets, fixed = self.subset.assets, self.subset.fixed
        prices = np.broadcast_to(distance.price, len(fixed))[assets] / self.size
        if np.any(distance.impact):
            impacts = np.broadcast_to(distance.impact, len(fixed))[assets] / self.size
            return ImpactBlock(distance.centre[assets], prices, impacts)
        used = np.abs(fixed - distance.centre) @ self.subset.is_fixed
        return L1Block(distance.centre[assets], prices, distance.limit - used)

    def _add_cvar(self, shortfall: Cvar, tail: Mask, start: Floats, is_capped: bool) -> Floats:
        """ES = min over t of t + Σ max(loss − t, 0) / tail size (Rockafellar and Uryasev, 2000).

        Returns `start` with a first t.
        """
        scenarios = self.subset.columns(shortfall.scenarios)[tail]
        unit = float(np.abs(scenarios).sum() / max(scenarios.size, 1)) or 1.0
        earlier = np.zeros((len(scenarios), len(self.cvar_blocks)))
        matrix = np.column_stack([scenarios / unit, earlier, np.ones(len(scenarios))])
        constant = self.subset.offset(shortfall.scenarios)[tail] / unit
        share, scale = 1 / shortfall.tail_size, shortfall.scale * unit
        block = (
            CappedCvarBlock(matrix, constant, share, 1 / scale)
            if is_capped
            else CvarBlock(matrix, constant, share * scale / self.size)
        )
        self.cvar_blocks.append((block, shortfall, tail, unit))
        losses = -(matrix[:, :-1] @ start + constant)
        return np.append(start, np.sort(losses)[-math.ceil(shortfall.tail_size)])

    def _shortfall_slopes(self, multipliers: Floats) -> list[Floats]:
        slopes: list[Floats] = []
        for block, shortfall, tail, unit in self.cvar_blocks:
            chances = np.zeros(len(tail))
            chances[tail] = multipliers[block.at][: tail.sum()] / unit
            slopes.append(-chances @ shortfall.scenarios)
        return slopes

    def optimum(self, weights: Floats) -> Optimum:
        """Once solved. The `weights` are its own, tidied."""
        multipliers = self.solver.sz[1] * self.size
        return Optimum(
            weights,
            self.objective.value(weights) + self.feasible.cost(weights),
            # The cone limits the form's root, whose slope at the limit is half the form's.
            [multipliers[cone.at][0] / 2 for cone in self.cones],
            [block.parts(multipliers[block.at])[2].sum() for block in self.l1_blocks],
            self._shortfall_slopes(multipliers),
            self.descent_rates(self.feasible.nearest_breakpoints(weights), is_solved=True),
        )

    @property
    def weights(self) -> Floats:
        return self.subset.whole(self.solver.x[: len(self.subset.assets)])

    def descent_rates(self, breakpoints: Floats, is_solved: bool) -> Floats:
        """How fast the objective falls as each asset leaves its breakpoint: −reduced cost.

        Without a solution, the rates are toward feasibility.
        """
        feasible, multipliers = self.feasible, self.solver.sz[1] * self.size
        slope = -multipliers[self.rows.at] @ self.matrix
        for cone in self.cones:
            slope -= cone.adjoint_on_all(multipliers[cone.at])
        slope += sum(self._shortfall_slopes(multipliers))
        if is_solved:
            slope += self.objective.gradient(self.weights) + self.cost_slope
        up, down = -slope, slope
        for distance, block in zip(feasible.distances, self.l1_blocks, strict=True):
            impact = 1.5 * distance.impact * np.sqrt(np.abs(breakpoints - distance.centre))
            price = block.parts(multipliers[block.at])[2].sum()
            price = price + is_solved * (distance.price + impact)
            up = up - np.where(breakpoints >= distance.centre, price, -price)
            down = down - np.where(breakpoints <= distance.centre, price, -price)
        up[breakpoints >= feasible.box.upper] = down[breakpoints <= feasible.box.lower] = -np.inf
        return np.maximum(up, down)

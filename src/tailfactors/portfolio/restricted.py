"""The problem over a working set of assets, and what each other asset would gain by moving."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dpstrf

from tailfactors.portfolio.conic import Answer, Outcome, Program, Term, identity
from tailfactors.portfolio.goals import Direct, Shortfall
from tailfactors.portfolio.quadratic import Quadratic
from tailfactors.portfolio.region import Distance, Ellipsoid, Region
from tailfactors.stats.arrays import Floats, Integers, Mask

# Up to this many assets a dense block is cheap, however few rows its root has.
_ALWAYS_DENSE = 150


@dataclass(frozen=True)
class Step:
    outcome: Outcome
    weights: Floats
    gains: Floats
    """How fast the goal falls as each asset moves its better way; negative if neither helps."""


class Restricted:
    """Only the `working` assets move from `resting`, and only the `tail` scenarios count."""

    def __init__(
        self, goal: Direct, region: Region, resting: Floats, working: Mask, tail: Mask, scale: float
    ) -> None:
        """The solver sees the goal times `scale`."""
        self.goal, self.region, self.scale = goal, region, scale
        self.assets: Integers = np.flatnonzero(working)
        self.fixed = np.where(working, 0, resting)
        self.program = Program()
        self.weights = self.program.variables(scale * goal.smooth_gradient(self.fixed)[self.assets])
        # Rows that are linear in all the assets, and where their multipliers will be.
        self.linear: list[tuple[slice, Floats]] = []
        self._add_limits()
        if goal.form:
            self._add_form(goal.form)
        if goal.shortfall:
            self._add_shortfall(goal.shortfall, tail)
        self.distances = [self._add_distance(each) for each in region.distances]
        self.ellipsoids = [self._add_ellipsoid(each) for each in region.ellipsoids]

    def solve(self) -> Step:
        answer = self.program.solve()
        weights = self.fixed.copy()
        if answer.outcome == "solved":
            weights[self.assets] = answer.point[self.weights]
            weights = self.region.snapped(weights)
        return Step(answer.outcome, weights, self._gains(answer, weights))

    def _gains(self, answer: Answer, weights: Floats) -> Floats:
        """Without a solution, the gains are toward feasibility, and leave the ellipsoids out."""
        region, multipliers = self.region, answer.multipliers / self.scale
        solved = answer.outcome == "solved"
        slope = -sum(
            (multipliers[at] @ matrix for at, matrix in self.linear), np.zeros_like(weights)
        )
        if solved:
            slope += self.goal.smooth_gradient(weights)
            for each, at in zip(region.ellipsoids, self.ellipsoids, strict=True):
                slope += multipliers[at.start] * each.form.times(weights - each.centre)
        up, down = -slope, slope
        for distance, at in zip(region.distances, self.distances, strict=True):
            price = multipliers[at].sum() + distance.price * solved
            up = up - np.where(weights >= distance.centre, price, -price)
            down = down - np.where(weights <= distance.centre, price, -price)
        up[weights >= region.box.upper] = down[weights <= region.box.lower] = -np.inf
        return np.maximum(up, down)

    def _add_limits(self) -> None:
        box, rows = self.region.box, self.region.rows
        for sign, bound in ((1, box.lower[self.assets]), (-1, box.upper[self.assets])):
            (finite,) = np.nonzero(np.isfinite(bound))
            signs, places = np.full(len(finite), float(sign)), (np.arange(len(finite)), finite)
            chosen = sparse.coo_array((signs, places), (len(finite), len(bound)))
            self.program.require("positive", -sign * bound[finite], [(self.weights, chosen)])
        equal = rows.lower == rows.upper
        self._add_rows(rows.matrix[equal], -rows.lower[equal], equal=True)
        for sign, bound in ((1, rows.lower), (-1, rows.upper)):
            used = np.isfinite(bound) & ~equal
            self._add_rows(sign * rows.matrix[used], -sign * bound[used])

    def _add_rows(
        self, matrix: Floats, constant: Floats | float, *more: Term, equal: bool = False
    ) -> None:
        terms = [(self.weights, matrix[:, self.assets]), *more]
        at = self.program.require(
            "zero" if equal else "positive", constant + matrix @ self.fixed, terms
        )
        self.linear.append((at, matrix))

    def _add_shortfall(self, shortfall: Shortfall, tail: Mask) -> None:
        """Rockafellar and Uryasev's form: a threshold, plus the mean loss beyond it."""
        scenarios = shortfall.scenarios[tail]
        count, unit = len(scenarios), np.abs(scenarios).mean()
        price = self.scale * shortfall.scale * unit
        threshold = self.program.variables(np.array([price]))
        beyond = self.program.variables(np.full(count, price / shortfall.tail_size))
        self.program.require("positive", np.zeros(count), [(beyond, identity(count))])
        self._add_rows(
            scenarios / unit, 0, (threshold, np.ones((count, 1))), (beyond, identity(count))
        )

    def _add_distance(self, distance: Distance) -> slice:
        count, centre = len(self.assets), distance.centre[self.assets]
        prices = np.broadcast_to(distance.price, len(self.fixed))[self.assets]
        sizes = self.program.variables(self.scale * prices)
        for sign in (1, -1):
            terms = [(sizes, identity(count)), (self.weights, identity(count, -sign))]
            self.program.require("positive", sign * centre, terms)
        if np.isinf(distance.limit):
            return slice(0)
        used = np.delete(np.abs(self.fixed - distance.centre), self.assets).sum()
        room = np.array([distance.limit - used])
        return self.program.require("positive", room, [(sizes, -np.ones((1, count)))])

    def _is_dense(self, form: Quadratic) -> bool:
        return len(self.assets) <= max(_ALWAYS_DENSE, 1.5 * len(form.root))

    def _add_form(self, form: Quadratic) -> None:
        if self._is_dense(form):
            self.program.add_square(self.weights, np.triu(self.scale * form.block(self.assets)))
            return
        constant, terms = self._root_rows(form.scaled(self.scale), np.zeros_like(self.fixed))
        values = self.program.variables(np.zeros(len(constant)))
        self.program.require("zero", constant, [*terms, (values, identity(len(constant), -1))])
        self.program.add_square(values, identity(len(constant)))

    def _add_ellipsoid(self, ellipsoid: Ellipsoid) -> slice:
        form, offset = ellipsoid.form, self.fixed - ellipsoid.centre
        if self._is_dense(form):
            border = form.times(offset)[self.assets, None]
            square = np.block([[form.block(self.assets), border], [border.T, form.value(offset)]])
            factor, order, rank, _ = dpstrf(square)
            root = np.triu(factor)[:rank, np.argsort(order)]
            constant, terms = root[:, -1], [(self.weights, root[:, :-1])]
        else:
            constant, terms = self._root_rows(form, offset)
        below_one = [
            (variables, sparse.vstack([sparse.coo_array((1, m.shape[1])), sparse.coo_array(m)]))
            for variables, m in terms
        ]
        return self.program.require("norm", np.append(1, constant), below_one)

    def _root_rows(self, form: Quadratic, offset: Floats) -> tuple[Floats, list[Term]]:
        """Sparse rows whose squares sum to form(offset + the working weights)."""
        (charged,) = np.nonzero(form.diagonal)
        spread = np.sqrt(form.diagonal)
        own = sparse.diags_array(spread, format="csr")[charged][:, self.assets]
        constant = np.append((spread * form.remainder(offset))[charged], form.root @ offset)
        shared = sparse.csr_array(form.root[:, self.assets])
        terms: list[Term] = [(self.weights, sparse.vstack([own, shared]))]
        if count := len(form.exposures):
            held = self.program.variables(np.zeros(count))
            definition = [
                (self.weights, form.exposures[:, self.assets]),
                (held, identity(count, -1)),
            ]
            self.program.require("zero", np.zeros(count), definition)
            terms.append((held, -(form.portfolios * spread[:, None])[charged]))
        return constant, terms

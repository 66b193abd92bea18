"""Iterated local and tabu search on a surrogate: swap, add or drop one piece at a time.

Let the variables between their bounds, F, follow any move. With M = Q_FF⁻¹, T = M·Q_F and the Schur
complement S = Q − Q_Fᵀ·T, dropping variable i changes the value, and another's slope and curvature,

    i in F          by x_i² / (2·M_ii),           −x_i·T_ij / M_ii,    T_ij² / M_ii
    i at a bound    by S_ii·x_i² / 2 − g_i·x_i,   −x_i·S_ij,           0

so every swap is estimated at once. The most promising are then solved with their bounds.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv

from tailfactors.arrays import Floats
from tailfactors.portfolio.names.surrogate import Indices, Surrogate

# Against the size of the objective.
_LEAST_GAIN, _LEAST_SLOPE = 1e-9, 1e-7
# Moves solved in vain before a point counts as a local optimum.
_TRIES = 4
# The most random swaps that shake a local optimum.
_LONGEST_KICK = 5
# The steps of a tabu walk, and the ranges of those for which a piece stays out, and in.
_WALK, _STAYS_OUT, _STAYS_IN = 60, (5, 15), (2, 4)
# A model that only prices a limit is trusted for a few swaps at a time.
_RADII = (1, 2, 4, 8)


class Point(NamedTuple):
    value: float
    taken: Indices
    x: Floats

    @property
    def key(self) -> bytes:
        return np.sort(self.taken).tobytes()


class SwapSearch:
    def __init__(self, model: Surrogate, rng: np.random.Generator) -> None:
        self.model, self.rng, self.n_pieces = model, rng, len(model.assets)
        self.most = model.choice.selection.most - np.count_nonzero(model.outside)
        self.diagonal = np.diag(model.matrix)[: self.n_pieces]
        self.same_asset = model.assets[:, None] == model.assets
        self.is_forced = model.choice.taken[model.assets]
        self.seen: dict[bytes, Point] = {}
        self.left: set[bytes] = set()
        """The points that a descent has already gone on from."""
        self.steps = 0

    def run(self, starts: list[Floats], n_steps: int) -> tuple[list[Floats], list[Floats]]:
        """The best weights that it met, in order; and the best within a few swaps of the start."""
        points = [self._solved(*self.model.nearest(start)) for start in starts]
        best = min((self._descended(point, n_steps) for point in points), key=_value)
        current = best
        while self.steps < n_steps:
            walked = self._walked(self._kicked(current), min(_WALK, n_steps - self.steps))
            found = self._descended(walked, n_steps - self.steps)
            best = min(best, found, key=_value)
            # Wandering from a worse optimum reaches some that no single kick would.
            current = found if self.rng.random() < 0.5 else best
        ranked, first = sorted(self.seen.values(), key=_value), set(points[-1].taken.tolist())
        swaps = np.array([len(first.symmetric_difference(each.taken.tolist())) for each in ranked])
        nearby = [ranked[int(np.argmax(swaps <= 2 * radius))] for radius in _RADII]
        books = [self.model.weights(each.taken, each.x) for each in (*nearby, *ranked[:100])]
        return books[len(nearby) :], books[: len(nearby)]

    def _descended(self, point: Point, most_steps: int) -> Point:
        for _ in range(most_steps):
            if (key := point.key) in self.left:
                break
            self.left.add(key)
            changes, sizes = self._estimates(point)
            for _ in range(_TRIES):
                move = np.unravel_index(changes.argmin(), changes.shape)
                if not changes[move] < -_LEAST_GAIN:
                    return point
                moved = self._moved(point, int(move[0]), int(move[1]), sizes[move])
                if moved.value < point.value - _LEAST_GAIN:
                    point = moved
                    break
                changes[move] = np.inf
        return point

    def _walked(self, point: Point, n_steps: int) -> Point:
        """The best point of a tabu walk, which makes the best swap that undoes no recent one."""
        best, count = point, self.n_pieces
        # The last entry is for a slack, or for no piece. A walk only swaps.
        until = np.append(np.zeros(count), np.inf)
        for step in range(n_steps):
            changes, sizes = self._estimates(point)
            leaving = np.minimum(np.append(point.taken, count), count)
            is_tabu = (until[leaving, None] > step) | (until > step)
            changes[is_tabu & (point.value + changes > best.value - _LEAST_GAIN)] = np.inf
            out, into = map(int, np.unravel_index(changes.argmin(), changes.shape))
            if changes[out, into] == np.inf:
                break
            for piece, span in ((leaving[out], _STAYS_OUT), (into, _STAYS_IN)):
                until[piece] = max(until[piece], step + self.rng.integers(*span))
            point = self._moved(point, out, into, sizes[out, into])
            best = min(best, point, key=_value)
        return best

    def _kicked(self, point: Point) -> Point:
        """Put random pieces in the place of random others."""
        self.steps += 1
        model, taken, x = self.model, point.taken.copy(), point.x
        weights = model.weights(taken, x)
        is_large = model.choice.selection.large(weights)
        small = np.flatnonzero((weights != 0) & ~is_large & (model.outside == 0))
        if len(large := np.flatnonzero(is_large & (model.outside == 0))) and len(small):
            # Once the large positions fill their total, none can grow until another has shrunk.
            pair = [self.rng.choice(large), self.rng.choice(small, p=_shares(weights[small]))]
            weights[pair] = np.sign(weights[pair]) * np.abs(weights[pair[::-1]])
            if self.rng.random() < 0.8:
                return self._solved(*model.nearest(weights))
        (places,) = np.nonzero(taken < self.n_pieces)
        if not len(places):
            return point
        for place in self.rng.permutation(places)[: self.rng.integers(2, _LONGEST_KICK + 1)]:
            allowed = ~self.same_asset[taken[places]].any(axis=0) & ~self.is_forced[taken[place]]
            taken[place] = self.rng.choice(np.flatnonzero(allowed | self.same_asset[taken[place]]))
        return self._solved(taken, np.clip(x, model.lower[taken], model.upper[taken]))

    def _estimates(self, point: Point) -> tuple[Floats, Floats]:
        """The change in value and the new piece's size, for each that leaves × each that enters.

        The last row and column are for none.
        """
        self.steps += 1
        model, (_, taken, x), count = self.model, point, self.n_pieces
        rows = model.matrix[taken]
        slopes = x @ rows + model.linear
        free = (x > model.lower[taken]) & (x < model.upper[taken])
        inverse = np.linalg.inv(rows[free][:, taken[free]])
        follow, pivots = inverse @ rows[free], np.diag(inverse)
        schur = rows[~free] - rows[~free][:, taken[free]] @ follow
        held, own = x[~free], schur[np.arange(len(schur)), taken[~free]]

        dropped = np.zeros(len(taken) + 1)
        dropped[:-1][free] = x[free] ** 2 / (2 * pivots)
        dropped[:-1][~free] = held * (own * held / 2 - slopes[taken[~free]])
        dropped[:-1] -= model.fees[taken]
        slope = np.tile(slopes[:count], (len(dropped), 1))
        slope[:-1][free] -= (x[free] / pivots)[:, None] * follow[:, :count]
        slope[:-1][~free] -= held[:, None] * schur[:, :count]
        alone = self.diagonal - np.einsum("fp,fp->p", rows[free], follow)[:count]
        curvature = np.tile(np.maximum(alone, 1e-12), (len(dropped), 1))
        curvature[:-1][free] += follow[:, :count] ** 2 / pivots[:, None]

        sizes, changes = np.zeros((2, len(dropped), count + 1))
        sizes[:, :-1] = t = np.clip(-slope / curvature, model.lower[:count], model.upper[:count])
        changes[:, :-1] = t * (slope + curvature * t / 2) + model.fees[:count]
        changes += dropped[:, None]

        is_piece = taken < count
        (places,), pieces = np.nonzero(is_piece), taken[is_piece]
        allowed = np.zeros(changes.shape, bool)
        unheld = np.append(~self.same_asset[pieces].any(axis=0), True)
        allowed[places] = unheld & ~self.is_forced[pieces, None]
        allowed[places, :-1] |= self.same_asset[pieces]
        allowed[places, pieces] = False
        allowed[-1, :-1] = unheld[:-1] & (len(pieces) < self.most)
        return np.where(allowed, changes, np.inf), sizes

    def _moved(self, point: Point, leaving: int, entering: int, size: float) -> Point:
        stays = np.arange(len(point.taken)) != leaving
        taken, x = point.taken[stays], point.x[stays]
        if entering < self.n_pieces:
            taken, x = np.append(taken, entering), np.append(x, size)
        return self._solved(taken, x)

    def _solved(self, taken: Indices, x: Floats) -> Point:
        if (key := np.sort(taken).tobytes()) not in self.seen:
            model = self.model
            matrix, linear = model.matrix[taken[:, None], taken], model.linear[taken]
            x = box_minimum(matrix, linear, model.lower[taken], model.upper[taken], x)
            value = x @ (matrix @ x / 2 + linear) + model.fees[taken].sum()
            self.seen[key] = Point(float(value), taken, x)
        return self.seen[key]


def _value(point: Point) -> float:
    return point.value


def _shares(weights: Floats) -> Floats:
    return np.abs(weights) / np.abs(weights).sum()


def box_minimum(matrix: Floats, linear: Floats, lower: Floats, upper: Floats, x: Floats) -> Floats:
    """Minimise ½·xᵀ·matrix·x + linear·x within bounds, by the primal active-set method, from x."""
    x = np.clip(x, lower, upper)
    free, can_move = (x > lower) & (x < upper), lower < upper
    for _ in range(5 * len(x)):
        if len(inner := np.flatnonzero(free)):
            rows = matrix[inner]
            _, step, failed = dposv(rows[:, inner], -(rows @ x + linear[inner]))
            if failed:
                break
            ends = np.where(step > 0, upper[inner], lower[inner])
            room = np.abs(ends - x[inner]) / np.maximum(np.abs(step), 1e-30)
            room[step == 0] = np.inf
            if room[first := room.argmin()] < 1:
                x[inner] += room[first] * step
                x[inner[first]], free[inner[first]] = ends[first], False
                continue
            x[inner] += step
        slopes = matrix @ x + linear
        inward = np.where(x <= lower, -slopes, slopes) * (can_move & ~free)
        if not inward[steepest := inward.argmax()] > _LEAST_SLOPE:
            break
        free[steepest] = True
    return np.clip(x, lower, upper)

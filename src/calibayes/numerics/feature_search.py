"""Which features a curve has: sets of them, weighed by marginal likelihood over the smooth part."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import lgamma, log

import numpy as np

from calibayes.numerics import features
from calibayes.numerics.bases import Bases
from calibayes.numerics.features import CENTRE, CORNER, CYCLE, KIND, LOG_PRIOR, PEAK, SPAN, WIDTH
from calibayes.numerics.regression import FEATURES_ALONE, Sample, solve, terms_prior
from calibayes.numerics.sieve import log_sum, normalised

MOST_FEATURES = 12
_POINTS_EACH = 7
FEWEST_POINTS = 2 * _POINTS_EACH
_BLOCKS = (0, 1, 3, 5, 10, 24)  # of K; one K in each stands for the rest
_FIRST, _FURTHER = 0.1, 0.3  # prior weight of having a feature, and of each further one
_STAND_INS = 8  # sets that stand for all those near the best one


@dataclass(frozen=True)
class Sets:
    """Sets of cells of features, with the log of each one's prior and of its posterior weight."""

    cells: np.ndarray
    prior: np.ndarray
    score: np.ndarray

    @cached_property
    def best(self) -> np.ndarray:
        return self.cells[np.argmax(self.score)]

    @cached_property
    def mass(self) -> float:
        return float(log_sum(self.score))


@dataclass(frozen=True)
class _Candidates:
    """Cells, and their whitened terms: one for each, and then a cosine for each of the `cycles`."""

    cells: np.ndarray
    cycles: np.ndarray
    columns: np.ndarray
    squares: np.ndarray
    with_y: np.ndarray
    with_cosine: np.ndarray


def _set_prior(cells: np.ndarray, number: int) -> float:
    """The log prior of having `number` features, and of these being among them."""
    return cells[:, LOG_PRIOR].sum() + log(_FIRST) + (number - 1) * log(_FURTHER) + lgamma(number + 1)


class FeatureSearch:
    """Adds features one at a time. Each costs a rank-one update of the sieve's factor, a cycle two."""

    def __init__(self, sample: Sample, settings: np.ndarray, terms: int) -> None:
        self.sample, self.settings, self.terms = sample, settings, terms
        self.y, self.precision = sample.whiten(sample.y.copy()), sample.amplitudes[0] ** -2
        self.most = min(MOST_FEATURES, len(sample.x) // _POINTS_EACH)
        cells = features.cells(sample.x)
        cells[:, LOG_PRIOR] -= (cells[:, KIND] == PEAK) * sample.spike_cost(cells[:, CENTRE], cells[:, WIDTH])
        self.coarse = self._candidates(cells)
        starts = np.array([start for start in _BLOCKS if start < terms])
        self.lasts = np.where(starts < 5, starts, (starts + np.append(starts[1:], terms)) // 2)
        log_prior = terms_prior(terms)
        self.lumped = np.logaddexp.reduceat(log_prior, starts) - log_prior[self.lasts]

    def run(self, first: Sets, plain: float, rival: float, jumps: np.ndarray) -> list[Sets]:
        """The sets that matter, from the `first` features on.

        `plain` and `rival` are the log weights of the plain basis and of all the warps together.
        `jumps` are the gaps in which a quick look saw the level change, plainest first.
        """
        found = self._grow(first, plain, rival)
        # No one jump of a staircase need stand out, nor one corner of a zigzag, so they are tried together.
        seeds = [self.coarse.cells[jumps[:number]] for number in range(2, min(len(jumps), self.most) + 1)]
        if seeds := seeds + self._two_corners():
            bases = Bases.joined([Bases.of_features(seed[None]) for seed in seeds])
            score = log_sum(solve(self.sample, bases, self.settings, self.terms).by_terms())
            score += [_set_prior(seed, len(seed)) for seed in seeds]
            seed, rival = seeds[np.argmax(score)], max(rival, *(sets.mass for sets in found))
            known = any(np.array_equal(np.sort(sets.best[:, KIND]), seed[:, KIND]) for sets in found)
            if score.max() + 2 * len(seed) > rival - 2 and not known:
                found += self._grow(self.one_more(seed[:-1]), -np.inf, -np.inf)
        return found

    def _grow(self, sets: Sets, before: float, rival: float) -> list[Sets]:
        """Add the best feature for as long as that raises the weight, fast enough to catch the rival."""
        found = [sets]
        while (
            sets.mass > before and sets.mass + 2 * (sets.mass - before) > rival and len(sets.best) < self.most
        ):
            before, sets = sets.mass, self.one_more(sets.best)
            found.append(sets)
        lead = max(range(len(found)), key=lambda place: found[place].mass)
        if len(found[lead].best) > 1 and found[lead].mass > rival - 8:
            found[lead] = self._around(found[lead])
        return found

    def _around(self, sets: Sets) -> Sets:
        """Choose each feature again given the others, and draw sets from the product of those posteriors."""
        rng, chosen = np.random.default_rng(0), sets.best
        drawn, spread, ratio = np.empty((_STAND_INS, *chosen.shape)), 0.0, np.zeros(_STAND_INS)
        for place in range(len(chosen)):
            sets = self.one_more(chosen[1:]) if place else sets
            chosen, chance, best = sets.best, normalised(sets.score), np.argmax(sets.score)
            rows = np.searchsorted(np.cumsum(chance), (rng.permutation(_STAND_INS) + 0.5) / _STAND_INS)
            drawn[:, place] = sets.cells[rows, -1]
            spread -= np.log(chance[best])
            ratio += sets.prior[rows] - sets.prior[best] - np.log(chance[rows])
        same = (drawn[:, None] == drawn).all(axis=(2, 3))
        first = same.argmax(axis=1) == np.arange(_STAND_INS)
        share = np.log(same.mean(axis=1))[first]
        return Sets(drawn[first], sets.prior[best] + ratio[first] + share, sets.score[best] + spread + share)

    def one_more(self, chosen: np.ndarray) -> Sets:
        """`chosen` with each further feature. The leading cells are split until several share the weight."""
        without, weigh = self._given(chosen)
        table = weigh(self.coarse)
        for turn in range(8):
            score, total = table[:, -1], log_sum(table[:, -1])
            order = np.argsort(np.where(table[:, SPAN] > 0, -score, np.inf))
            top = score[order[0]]
            # A few cells may tie because the best place lies between them, so it takes five to stop.
            resolved = turn and top < total - 0.7 and score[order[4]] > top - 4
            if resolved or total < without + 1 or top < total - 6:
                break
            leading = order[:4][score[order[:4]] > top - 8]
            if not turn:  # a coarse cell may do one kind less justice than another
                kinds, first = np.unique(table[order, KIND], return_index=True)
                leading = np.union1d(leading, order[first[kinds != features.JUMP]])
            finer = weigh(self._candidates(features.split(table[leading, :-1])))
            table = np.concatenate([np.delete(table, leading, axis=0), finer])
        table = table[table[:, -1] > table[:, -1].max() - 12]
        table = table[np.lexsort((table[:, CENTRE], table[:, KIND]))]
        cells = np.empty((len(table), len(chosen) + 1, chosen.shape[1]))
        cells[:, :-1], cells[:, -1] = chosen, table[:, :-1]
        so_far = _set_prior(chosen, len(chosen) + 1)
        return Sets(cells, so_far + table[:, LOG_PRIOR], so_far + table[:, -1])

    def _given(self, chosen: np.ndarray) -> tuple[float, Callable[[_Candidates], np.ndarray]]:
        """The log weight of `chosen`, and a function that appends to cells their log weight beside it."""
        freedom, bases = self.sample.noise_freedom, Bases.of_features(chosen[None])
        grid = solve(self.sample, bases, self.settings, self.terms)
        inverses, lasts = grid.inverses(slice(None)), bases.places + self.lasts
        within = 1.0 * (np.arange(bases.places + self.terms) <= lasts[:, None])
        z = within * grid.sieve.scores[:, None]
        base = grid.log_weight[0][:, self.lasts] + self.lumped
        base[:, 0] += 0 if len(chosen) else FEATURES_ALONE

        def weigh(new: _Candidates) -> np.ndarray:
            # Settings by K by terms: what is left of each term, and of its product with y, beside the rest.
            count, cycles, floor = len(new.cells), new.cycles, 1e-12 * new.squares
            along = inverses @ (grid.design[0] @ new.columns.T)
            left, fit = np.maximum(new.squares - within @ along**2, floor), new.with_y - z @ along
            gain, cost = fit[..., :count] ** 2 / left[..., :count], left[..., :count] / self.precision
            if len(cycles):
                cross = new.with_cosine - within @ (along[..., cycles] * along[..., count:])
                slope = cross / left[..., cycles]
                second = np.maximum(left[..., count:] - slope * cross, floor[count:])
                gain[..., cycles] += (fit[..., count:] - slope * fit[..., cycles]) ** 2 / second
                cost[..., cycles] *= second / self.precision
            if freedom is not None:
                residual = freedom * grid.sieve.variance[:, lasts, None]
                gain = -freedom * np.log(np.maximum(1 - gain / residual, 1e-10))
            joint = (base[..., None] + (gain - np.log(cost)) / 2).reshape(-1, count)
            return np.column_stack([new.cells, log_sum(joint.T) + new.cells[:, LOG_PRIOR]])

        return float(log_sum(base.ravel())), weigh

    def _two_corners(self) -> list[np.ndarray]:
        """The pair of corners that does most for a line, if it leaves little else to explain."""
        rows = np.flatnonzero(self.coarse.cells[:, KIND] == CORNER)
        line = np.linalg.qr(self.sample.whiten(self.sample.x ** np.array([[0], [1]])).T)[0]
        columns = self.coarse.columns[rows]
        columns = columns - columns @ line @ line.T
        columns /= np.sqrt(self.precision + (columns**2).sum(axis=1, keepdims=True))
        fit, cross = columns @ self.y, columns @ columns.T
        gain = np.triu((fit - cross * fit[:, None]) ** 2 / (1 + 1e-9 - cross**2) + fit[:, None] ** 2, 2)
        variance, left = self.sample.deviation**2, self.y @ self.y - np.sum((self.y @ line) ** 2) - gain.max()
        if (
            gain.max() < np.max(fit**2) + 10 * variance
            or left > variance * 1.3 * len(self.y) + 0.02 * gain.max()
        ):
            return []
        return [self.coarse.cells[rows[list(np.unravel_index(np.argmax(gain), gain.shape))]]]

    def _candidates(self, cells: np.ndarray) -> _Candidates:
        cycles = np.flatnonzero(cells[:, KIND] == CYCLE)
        terms = np.concatenate([cells[:, :SPAN], cells[cycles, :SPAN] + features.TO_COSINE])
        columns = self.sample.whiten(features.columns(terms, self.sample.x))
        squares = np.einsum("cn,cn->c", columns, columns) + self.precision
        with_cosine = np.einsum("cn,cn->c", columns[cycles], columns[len(cells) :])
        return _Candidates(cells, cycles, columns, squares, columns @ self.y, with_cosine)

"""The few bases, warped or with features, that stand for all those which the data leave in play."""

from typing import NamedTuple

import numpy as np

from calibayes.numerics import warps
from calibayes.numerics.bases import Bases
from calibayes.numerics.feature_search import FEWEST_POINTS, MOST_FEATURES, FeatureSearch
from calibayes.numerics.regression import ROUGH, Sample, settings_for, solve, terms_needed
from calibayes.numerics.sieve import log_sum, normalised, thin

_UNWARPED, _WARPED = (0.24, 0.16), 0.23  # prior weights
_NARROWER = 0.55  # the probability that a warp is narrower than a given width, if it is not wider
_FLATTENING = 0.7
_MOST_BASES = 10


class Choice(NamedTuple):
    """Bases, the plain one first; their log prior weights; and the number of terms that they seem to need."""

    bases: Bases
    prior: np.ndarray
    terms: int


NO_SEARCH = Choice(Bases.of_warps(warps.UNWARPED[:1]), np.zeros(1), 24)


def search(sample: Sample, least_terms: int = 0) -> Choice:
    """Weigh many bases on binned rows, at a few settings and with few terms, and thin them."""
    large = sample.amplitudes[1] ** 2 * sample.weight.sum() > 3e4 or least_terms > 40
    jumps = _likely_jumps(sample)
    cuts = np.clip(jumps[:, None] + np.arange(-3, 4), 0, len(sample.x) - 1).ravel()
    rows, sample = sample, sample.binned(256 if large else 128, cuts)
    terms = min(40 if large else 20, len(sample.x) + 4)
    settings = settings_for(sample, (ROUGH,), 3)

    features = FeatureSearch(sample, settings, terms) if len(sample.x) >= FEWEST_POINTS else None
    first = features and features.one_more(features.coarse.cells[:0])
    # In much detail a narrow warp can beat a feature that beat the wide ones.
    rival = first.mass if first and not large else -np.inf
    found, warp_prior, by_terms = _search_warps(sample, settings, terms, rival)
    warp_score = log_sum(by_terms)
    parts = [(Bases.of_warps(found), warp_prior, warp_score)]
    if features and first:
        gaps = np.searchsorted(sample.x, (rows.x[jumps - 1] + rows.x[jumps]) / 2) - 1
        for sets in features.run(first, warp_score[0], float(log_sum(warp_score)), gaps):
            parts.append((Bases.of_features(sets.cells), sets.prior, sets.score))
    bases, priors, scores = zip(*parts, strict=True)
    # The search may misjudge a basis, so the choice is made on flattened weights.
    masses = np.array([log_sum(score) for score in scores])
    by_part = normalised(_FLATTENING * masses)
    by_part[0] = max(by_part[0], 0.15)
    chance = np.concatenate(
        [share * normalised(_FLATTENING * score) for share, score in zip(by_part, scores, strict=True)]
    )
    chance[0] = max(chance[0], 0.2)
    chance /= chance.sum()
    kept, share = thin(chance, _MOST_BASES)
    prior = np.concatenate(priors)[kept] + np.log(np.maximum(share / chance[kept], 1))
    chosen = Bases.joined(bases)[kept]
    chosen = Bases(chosen.warps, chosen.features[:, chosen.features.any(axis=(0, 2))])
    # Features that beat every warp by far leave the cosines little to do.
    needed = terms_needed(by_terms) if max(masses) < masses[0] + 10 else 10
    return Choice(chosen, prior, int(1.5 * needed) + 4)


def _search_warps(sample: Sample, settings: np.ndarray, terms: int, rival: float) -> tuple[np.ndarray, ...]:
    """Warps, their log prior, and their log posterior with each K. Narrow ones are tried near the leaders."""

    def weigh(*families: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows, prior = map(np.concatenate, zip(*families, strict=True))
        by_terms = solve(sample, Bases.of_warps(rows), settings, terms).by_terms()
        return rows, np.log(prior), by_terms + np.log(prior)[:, None]

    def family(depth: int, near: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        rows, share = warps.family(depth, near)
        return rows, _WARPED * (1 - _NARROWER) * _NARROWER**depth * share

    found = [weigh((warps.UNWARPED, np.array(_UNWARPED)), family(0), family(1))]
    best = rival - 1
    for depth in range(2, 8):
        rows, _, by_terms = found[-1]
        score = log_sum(by_terms)
        best = max(best, score.max())
        score[rows[:, warps.WIDTH] != warps.width_at(depth - 1)] = -np.inf
        leading = rows[[at for at in np.argsort(-score)[:2] if score[at] > best - 3]]
        at_end = (leading[:, warps.SHAPE] == warps.END).any()  # where skewed x may be dense
        if not len(leading) or (warps.width_at(depth) * len(sample.x) < 0.5 and not at_end):
            break
        found.append(weigh(family(depth, leading[:, warps.CENTRE])))
    return tuple(map(np.concatenate, zip(*found, strict=True)))


def _likely_jumps(sample: Sample) -> np.ndarray:
    """The rows at which y most plainly changes level, plainest first. They only say where to look."""
    n, reach = len(sample.x), int(np.clip(np.sqrt(len(sample.x)) / 2.5, 2, 20))
    sizes, sums = (np.append(0, values.cumsum()) for values in (sample.weight, sample.weight * sample.y))
    weight = np.maximum(sizes[reach:] - sizes[:-reach], sample.weight.min())
    means = (sums[reach:] - sums[:-reach]) / weight
    change = means[reach:] - means[:-reach]
    if len(change) <= 2 * reach:
        return np.zeros(0, int)
    # A slope changes the level of the windows on both sides too.
    beside = np.concatenate([change[reach:0:-1], change, change[-2 : -2 - reach : -1]])
    before, after, sign = beside[: -2 * reach], beside[2 * reach :], np.sign(change)
    on_level = np.abs(change) - np.maximum(np.minimum(sign * before, sign * after), 0)
    on_slope = np.abs(change - (before + after) / 2) / np.sqrt(2.5)  # which is that much noisier
    error = sample.deviation * np.sqrt(1 / weight[reach:] + 1 / weight[:-reach])
    score = np.where(np.minimum(abs(before), abs(after)) > 1.5 * error, on_slope, on_level) / error
    jumps: list[int] = []
    while len(jumps) < min(MOST_FEATURES, n // 10) and score.max() > 3.3:
        at = int(np.argmax(score))
        jumps.append(at + reach)
        score[max(at - reach + 1, 0) : at + reach] = 0
    return np.array(jumps, int)

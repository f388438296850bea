"""The multiscale test that a curve never rises, and where and by how much it does."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from calibayes.errors import ComputationError
from calibayes.numerics.contrasts import Contrasts, scan_for
from calibayes.numerics.pooling import Groups, even_edges, pool
from calibayes.numerics.studentise import Noise, binary_scores, measure_noise, measured_scores

MOST_GROUPS = 4096
_POWER_MARGIN = 0.3  # standard errors past one contrast's bar at which it and its neighbours have 80% power
_CLOSE_GROUPS = 32  # the stretch that is looked at again, more closely, in a long series
_CLOSE_SHARE = 0.01  # of the level, for each closer look


class Rise(NamedTuple):
    """A range of x, and the largest rise of the curve inside it, with its interval."""

    start: float
    end: float
    size: float
    low: float
    high: float


@dataclass(frozen=True)
class Finding:
    """The outcome of the test, in the units of the y that it was given."""

    pvalue: float
    rises: list[Rise]
    detectable: float  # a steady rise of this size, over `reach` of the data, would have been found
    reach: float
    correlation: float
    groups: Groups
    lingering: bool  # the groups' means vary more than independent noise would make them
    close_up: bool = False  # the rises come from one short stretch, and there may be more like them


def find_rises(
    x: np.ndarray,
    y: np.ndarray,
    trials: np.ndarray | None,
    *,
    binary: bool,
    tolerance: float,
    alpha: float,
    seed: int,
) -> Finding:
    """Test that E[y | x] never rises by more than `tolerance`. y lies in [0, 1]."""
    groups = pool(x, y, trials, MOST_GROUPS)
    share = 1 - 3 * _CLOSE_SHARE if groups.merged else 1.0
    finding = _scan(groups, binary, tolerance, alpha, share, seed)
    # Pooling averages away a cycle that is shorter than a group. Such a cycle shows in any stretch.
    # Lingering noise is no sign of one, and would pass for a curve in so short a stretch.
    for _ in range(0 if finding.lingering else 3):
        if not groups.merged or finding.pvalue < min(alpha, 1e-3) or len(groups) <= _CLOSE_GROUPS:
            break
        middle = (len(groups) - _CLOSE_GROUPS) // 2
        rows = np.flatnonzero((x >= groups.first[middle]) & (x <= groups.last[middle + _CLOSE_GROUPS - 1]))
        x, y, trials = x[rows], y[rows], None if trials is None else trials[rows]
        groups = pool(x, y, trials, 1024)
        centred = groups.mean - groups.mean.mean()
        if centred[1:] @ centred[:-1] > 0.25 * (centred @ centred):
            close = _scan(groups, binary, tolerance, alpha, _CLOSE_SHARE, seed)
            if close.rises and not finding.rises:
                finding = replace(finding, rises=close.rises, close_up=True)
            finding = replace(finding, pvalue=min(finding.pvalue, close.pvalue))
    return finding


def _scan(groups: Groups, binary: bool, tolerance: float, alpha: float, share: float, seed: int) -> Finding:
    """The test on pooled data, spending `share` of the level."""
    noise = measure_noise(groups)
    scan = scan_for(groups.count, far_apart=tolerance > 0)
    changes, scores, errors = [], [], []
    for layer in scan.layers:
        means = layer.total(groups.mean * groups.count) / layer.count
        change = layer.weights @ means
        if binary:
            score, error = binary_scores(layer, change, means, noise, tolerance)
        else:
            score, error = measured_scores(layer, change, noise, tolerance)
        changes.append(change)
        scores.append(score)
        errors.append(error)
    penalty = np.concatenate([layer.penalty[layer.kind] for layer in scan.layers])
    penalised = np.concatenate(scores) - penalty
    if not np.isfinite(penalised).all():
        raise ComputationError("The test statistic is not finite, so there is no verdict.")

    law = scan.null_law(scores, noise.correlation, seed)
    pvalue = min(float(law.pvalue(penalised.max())) / share, 1.0)
    critical = law.critical(alpha * share)
    rises = []
    if pvalue <= alpha:
        found = np.flatnonzero(penalised >= min(critical, penalised.max()))
        start = np.concatenate([layer.edges[layer.start] for layer in scan.layers])[found]
        end = np.concatenate([layer.edges[layer.start + layer.width] for layer in scan.layers])[found]
        bar = np.maximum(critical + penalty[found], ndtri(1 - alpha / 2))
        change, score = np.concatenate(changes)[found], np.concatenate(scores)[found]
        proven = np.maximum((change - tolerance) * (1 - bar / np.maximum(score, bar)), 0) + tolerance
        ranges = _ranges(start, end, groups)
        between = [(last + first) // 2 for (_, last), (first, _) in pairwise(ranges)]
        for (first, last), (floor, ceiling) in zip(ranges, pairwise([0, *between, len(groups)]), strict=True):
            inside = np.flatnonzero((start >= first) & (end <= last))
            best = inside[np.argmax(proven[inside])]
            # The windows find the steepest part of a rise. Its trough and peak may lie a little outside.
            margin = (last - first) // 3
            span = slice(max(first - margin, floor), min(last + margin, ceiling))
            bottom, top, size, low, high = _measure(groups, noise, span, bar[best], alpha, binary)
            size, low = max(size, proven[best]), max(low, proven[best])
            place = groups.first[min(first, bottom)], groups.last[max(last, top) - 1]
            rises.append(Rise(*place, size, low, max(high, size)))

    # A reversal would bring the contrasts around it back into the null law, and raise the bar to about this.
    detectable, reach = _detectable(
        scan.layers[0], errors[0], max(critical, ndtri(1 - alpha) - 1), noise, binary
    )
    return Finding(
        pvalue, rises, detectable + 1.2 * tolerance, reach, noise.correlation, groups, noise.excess > 2
    )


def _ranges(start: np.ndarray, end: np.ndarray, groups: Groups) -> list[tuple[int, int]]:
    """Join the significant windows that hold no other, where they overlap or continue one rise."""
    order = np.lexsort((-end, start))
    start, end = start[order], end[order]
    later_end = np.append(np.minimum.accumulate(end[::-1])[::-1][1:], len(groups) + 1)
    least = end < later_end
    start, end = start[least], end[least]
    opens = np.flatnonzero(np.append(True, start[1:] >= end[:-1]))
    sums, sizes = (np.append(0, np.cumsum(values)) for values in (groups.mean * groups.count, groups.count))

    def level(first: int, last: int) -> float:
        return (sums[last] - sums[first]) / (sizes[last] - sizes[first])

    ranges: list[tuple[int, int]] = []
    top = np.inf
    for first, last in zip(start[opens], np.maximum.reduceat(end, opens), strict=True):
        half = (last - first) // 2
        # A range that starts above the later half of the one before carries on the same rise.
        if level(first, first + half) > top and first - ranges[-1][1] <= 2 * (last - first):
            first = ranges.pop()[0]
        ranges.append((int(first), int(last)))
        top = level(last - half, last)
    return ranges


def _measure(
    groups: Groups, noise: Noise, span: slice, bar: float, alpha: float, binary: bool
) -> tuple[int, int, float, float, float]:
    """The largest rise between two bins of a span, at the resolution that its noise allows.

    Returns the outer edges of the two bins, and the rise with its limits.
    """
    around = slice(max(span.start - 10, 0), span.stop + 10)
    typical = noise.squares[around].sum() / max(noise.freedom[around].sum(), 1)
    count = groups.count[span]
    table = np.array([count, count * groups.mean[span], noise.squares[span], noise.freedom[span]])
    memory = (1 + noise.correlation) / (1 - noise.correlation)

    def best_pair(bins: int, caution: float) -> tuple[float, float, int, int]:
        edges = even_edges(count, bins)
        size, total, squares, freedom = np.add.reduceat(table, edges[:-1], axis=1)
        mean = total / size
        if binary:
            variance = (total + 1) * (size - total + 1) / (size + 2) ** 2
        else:
            variance = (squares + 10 * typical) / (freedom + 10)
        error = np.sqrt(variance * noise.excess * np.minimum(np.diff(edges), memory) / size)
        trough, peak = mean + caution * error / np.sqrt(2), mean - caution * error / np.sqrt(2)
        top = 1 + np.argmax(peak[1:] - np.minimum.accumulate(trough)[:-1])
        bottom = np.argmin(trough[:top])
        return mean[top] - mean[bottom], np.hypot(error[top], error[bottom]), edges[bottom], edges[top + 1]

    resolutions = 2 ** np.arange(1, int(np.ceil(np.log2(len(count)))) + 1)
    cautions = 1 + np.sqrt(2 * np.log(resolutions))  # the more bins, the more that the best pair owes to luck
    change, error, start, end = np.array(list(map(best_pair, resolutions.tolist(), cautions))).T
    best = int(np.argmax(change - cautions * error))
    low = change[best] - (bar + 0.15 * best) * error[best]
    # A bin's mean falls short of the peak inside it, so the upper limit looks through finer bins too.
    z = ndtri(1 - alpha / 2)
    finer = [best_pair(times * resolutions[best], -z) for times in (1, 2, 4)]
    high = max(rise + z * spread for rise, spread, _, _ in finer)
    edges = span.start + int(start[best]), span.start + int(end[best])
    return *edges, change[best], low, min(high, 1.0) if binary else high


def _detectable(
    layer: Contrasts, error: np.ndarray, critical: float, noise: Noise, binary: bool
) -> tuple[float, float]:
    """The steady rise over about a quarter of the data that would be found anywhere, and that share."""
    cells = len(layer.count)
    before = np.append(0, np.cumsum(layer.count)) / layer.count.sum()
    share = before[layer.start + layer.width] - before[layer.start]
    narrowest = np.full(cells, cells)
    np.minimum.at(narrowest, layer.start[share >= 0.24], layer.width[share >= 0.24])
    rows = np.flatnonzero(
        (layer.width == narrowest[layer.start]) & (share <= 1.3 * max(share[share >= 0.24].min(), 0.25))
    )
    bar = critical + layer.penalty[layer.kind[rows]]
    if not binary:
        bar = np.sqrt(noise.total_freedom * np.expm1(np.minimum(bar**2 / noise.total_freedom, 50)))
    needed = (bar + _POWER_MARGIN) * error[rows]
    if binary:  # the rise itself brings events, and their variance
        needed += (bar + _POWER_MARGIN) ** 2 / 3 * (layer.sides[0] + layer.sides[1]).sum(axis=1)[rows]
    rank = (before[1:] + before[:-1]) / 2
    gain = (layer.weights @ rank)[rows] / (rank[layer.start + layer.width - 1] - rank[layer.start])[rows]
    by_place = np.full(cells, np.inf)
    np.minimum.at(by_place, layer.start[rows], needed / gain)
    return float(by_place[layer.start[rows]].max()), float(share[rows].max())

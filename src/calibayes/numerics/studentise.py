"""Standard errors and normal scores of contrasts, under noise of unknown size, shape and memory."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from calibayes.numerics.contrasts import Contrasts
from calibayes.numerics.pooling import Groups
from calibayes.numerics.serial import MIN_LENGTH, series_noise

_NEAR = 50  # observations in the narrowest window that a local variance is taken from
_VARIANCE_FLOOR = 1e-26  # of y scaled to a range of 1: rounding error is not a reversal
_SKEWED_WORTH = 0.3  # of a degree of freedom, when the noise may be as skewed as an exponential


@dataclass(frozen=True)
class Noise:
    """What the groups show about the noise."""

    squares: np.ndarray  # each group's residual sum of squares
    freedom: np.ndarray  # and its degrees of freedom
    total_freedom: float
    correlation: float  # between neighbouring groups
    excess: float  # variance of the groups' means over what the spread inside the groups explains
    skewed: float  # probability that the noise is skewed
    irregular: float  # probability that the noise is not Gaussian of one size


def measure_noise(groups: Groups) -> Noise:
    """Estimate the noise from the spread inside tied groups, and from residuals where x is not tied."""
    single = groups.count == 1
    squares, freedom = groups.squares.copy(), groups.count - 1
    lone = np.zeros(0)  # the residuals of the values of x that occur once
    correlation, excess, total = 0.0, 1.0, float(freedom.sum())
    if len(groups) >= (MIN_LENGTH if groups.tied and not single.any() else 4):
        series = series_noise(groups.mean, replicated=groups.tied)
        correlation = series.correlation
        lone = series.residuals[single]
        squares[single], freedom[single] = lone**2, 1
        if groups.tied and not correlation:
            total += series.freedom * single.mean()
        else:
            total = series.freedom
            explained = np.mean(squares / freedom / groups.count) + _VARIANCE_FLOOR
            excess = max(float(np.mean(series.residuals**2) / explained), 1.0)
    skewed = _skewness(groups, lone)
    return Noise(
        squares, freedom, total, correlation, excess, skewed, max(skewed, _irregularity(squares, freedom))
    )


def _skewness(groups: Groups, lone: np.ndarray) -> float:
    """Weigh skewed against symmetric noise, by the third moment of the residuals."""
    information = np.sum((groups.count - 1) * (groups.count - 2) / groups.count) + 0.7 * len(lone)
    if information == 0:
        return 0.0
    variance = (groups.squares.sum() + lone @ lone) / ((groups.count - 1).sum() + len(lone)) + _VARIANCE_FLOOR
    z_squared = (groups.cubes + lone**2 @ lone) ** 2 / (6 * information * variance**3)
    # Skewness misleads only a small sample, so a larger one needs more sign of it.
    return float(expit(1.5 * z_squared - 3 - 4.5 * max(np.log(information / 30), 0)))


def _irregularity(squares: np.ndarray, freedom: np.ndarray) -> float:
    """Weigh one variance against a variance that trends, or differs in some window or at one point."""
    squares, freedom = squares[freedom > 0], freedom[freedom > 0]
    squares = squares + _VARIANCE_FLOOR * freedom
    groups, total = len(squares), freedom.sum()
    if groups < 2:
        return 1.0
    squares = squares * (total / squares.sum())
    sums, sizes = (np.concatenate([[0], np.cumsum(values)]) for values in (squares, freedom))
    windows = [(np.zeros(groups - 1, int), np.arange(1, groups))]
    for width in (2**power for power in range((groups - 1).bit_length())):
        start = np.arange(0, groups - width + 1, max(width // 4, 1))
        windows.append((start, start + width))
    evidence = []
    for start, end in windows:
        inside, size = np.clip(sums[end] - sums[start], 1e-9, total - 1e-9), sizes[end] - sizes[start]
        ratio = -size * np.log(inside / size) - (total - size) * np.log((total - inside) / (total - size))
        # A few small residuals are no sign of anything, and do no harm.
        ratio = np.where((inside < size) & (size < 8), 0, ratio)
        occam = np.log1p(size * (total - size) / total / 2)
        evidence.append(np.logaddexp.reduce((ratio - occam) / 2) - np.log(len(start)))
    place = (sizes[1:] + sizes[:-1]) / (2 * total) - 0.5
    trend = np.array([-6, -4, -2.5, -1.5, 1.5, 2.5, 4, 6])
    evidence.append(
        np.logaddexp.reduce(-total / 2 * np.log(np.exp(np.outer(trend, place)) @ squares / total)) - np.log(8)
    )
    log_odds = np.logaddexp.reduce(evidence) - np.log(len(evidence))
    # A small sample shows little either way, so it gets less benefit of the doubt.
    return float(expit(2 * (log_odds - 1.5 + 1.3 * max(np.log(100 / total), 0))))


def measured_scores(
    layer: Contrasts, change: np.ndarray, noise: Noise, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Normal scores and standard errors of the contrasts of a measured outcome.

    One pooled variance gives the most power, and is right for Gaussian noise of one size. Otherwise each
    side of a contrast takes the largest of its own variance and those of two windows around it, because
    under skewed noise a stretch with a misleading mean also has a small variance. The two scores are
    averaged by the probability of each case.
    """
    squares, freedom = layer.total(noise.squares), layer.total(noise.freedom)
    squares = squares + _VARIANCE_FLOOR * freedom
    factor = noise.excess * (layer.inflation(noise.correlation) if noise.correlation else 1.0)
    rows = np.arange(len(change))

    cell_size = freedom.sum() / len(freedom)
    reaches = 2 ** np.arange(int(np.log2(layer.width.max())) + 2)
    sizes = np.append(_NEAR, np.maximum(3 * _NEAR, reaches * cell_size))
    (near, *wide), (near_freedom, *_) = _window_variances(squares, freedom, sizes)
    own = np.divide(squares, freedom, out=near.copy(), where=freedom > 0)
    tied = (np.diff(layer.edges) == 1) & (freedom > 1)
    table = np.column_stack([np.ones(len(own)), own, near, near / near_freedom, *wide])
    breadth = np.maximum(layer.width * cell_size / (2 * _NEAR), 1)
    unit, local, unsteadiness = np.zeros((3, len(change)))
    for side in layer.sides:
        sums = side @ table
        constant, from_own, from_near, near_doubt = sums[:, :4].T
        from_wide = sums[rows, 4 + np.log2(1.5 * layer.width).astype(int)]
        largest = np.maximum(np.maximum(from_own, from_near), from_wide)
        doubt = near_doubt / from_near / breadth  # one over the degrees of freedom
        doubt += noise.skewed * 3 / noise.freedom.sum()
        if tied.any():
            # A tied group that is noisier than its neighbours has only its own few values to go by,
            # and under skewed noise they can hide that it is.
            own_doubt = layer.like(side.data**2) @ (tied / np.maximum(freedom, 1)) / constant**2
            alone = np.maximum(1 - from_near / from_own, noise.skewed)
            doubt = np.maximum(doubt, alone * own_doubt / _SKEWED_WORTH)
        unit += constant
        local += largest
        unsteadiness += largest * np.sqrt(doubt)
    local_freedom = np.clip((local / unsteadiness) ** 2, 2, max(noise.total_freedom - 2, 2))

    pooled_error = np.sqrt(factor * unit * squares.sum() / freedom.sum())
    local_error = np.sqrt(factor * local)
    # All the contrasts share the pooled variance, so its error counts for less than it would in each alone.
    pooled_score = _normal_score((change - tolerance) / pooled_error, noise.total_freedom / 0.75)
    local_score = _normal_score((change - tolerance) / local_error, local_freedom)
    share = noise.irregular
    return share * local_score + (1 - share) * pooled_score, share * local_error + (1 - share) * pooled_error


def binary_scores(
    layer: Contrasts, change: np.ndarray, rate: np.ndarray, noise: Noise, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Normal scores and standard errors of the contrasts of a 0/1 outcome with these rates in the cells.

    Given the events in a window, a contrast has the variance and skewness of drawing them at random.
    """
    data, size = layer.weights.data, layer.count[layer.weights.indices]
    used = layer.like(np.ones(len(data)))
    total = used @ layer.count
    pooled = used @ (layer.count * rate) / total
    per_event = data / size
    second, third = (layer.like(size * per_event**power).sum(axis=1) for power in (2, 3))
    variance = pooled * (1 - pooled) * second * total / (total - 1)
    if tolerance:  # the rates may then differ within the null hypothesis
        variance = np.maximum(variance, sum(side @ (rate * (1 - rate)) for side in layer.sides))
    factor = noise.excess * (layer.inflation(noise.correlation) if noise.correlation else 1.0)
    # A window with no events, or nothing else, still leaves room for about one.
    error = np.sqrt(factor * np.maximum(variance, second / total * 0.5))
    continuity = 0.1 * np.abs(third / second) + 0.15 * second
    z = (change - tolerance - continuity) / error
    # Bennett's transform gives a skewed sum the tail of the Poisson law with the same skewness.
    skew = np.clip((1 - 2 * pooled) * third / second / error * z * (z > 0), 1e-4, None)
    z = z * np.sqrt(2 * ((1 + skew) * np.log1p(skew) - skew)) / skew
    return (_normal_score(z, noise.total_freedom) if noise.correlation else z), error


def _window_variances(squares: np.ndarray, freedom: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, ...]:
    """The variance, and its degrees of freedom, in windows of about `sizes` observations around each cell."""
    before = np.concatenate([[0], np.cumsum(freedom)])
    size = np.minimum(sizes, before[-1])[:, None]
    middle = np.clip((before[1:] + before[:-1]) / 2, size / 2, before[-1] - size / 2)
    start = np.maximum(np.searchsorted(before, middle - size / 2, side="right") - 1, 0)
    end = np.minimum(np.searchsorted(before, middle + size / 2), len(freedom))
    sums = np.concatenate([[0], np.cumsum(squares)])
    count = before[end] - before[start]
    return np.maximum((sums[end] - sums[start]) / count, _VARIANCE_FLOOR), count


def _normal_score(t: np.ndarray, freedom: np.ndarray | float) -> np.ndarray:
    """Wallace's map from Student's t to the normal deviate with the same tail."""
    return np.sign(t) * (8 * freedom + 1) / (8 * freedom + 3) * np.sqrt(freedom * np.log1p(t**2 / freedom))

"""The noise of a series about an unknown curve: its size and its serial correlation.

The cosine transform turns AR(1) noise into nearly independent coefficients with a known spectrum, and
gathers a curve into a leading run of coefficients and, for cycles, a few isolated ones. The correlation
is fitted to the rest alone, so that a trend or a season is not taken for slow noise.
"""

from dataclasses import dataclass

import numpy as np
from scipy.fft import dct, idct

MAX_CORRELATION = 0.9  # slower noise than this cannot be told from the curve
MIN_LENGTH = 24  # a shorter series cannot show its correlation
_GRID = np.linspace(-0.4, MAX_CORRELATION, 27)
_MOST_BREAKS = 8  # a corner bends a series at one or two points, and a jump at two
_LEADING_COST = 1.0  # log prior odds against each further leading coefficient being signal


@dataclass(frozen=True)
class SeriesNoise:
    """Residuals scaled to the noise's variance, and the lag-one correlation where the data show one."""

    residuals: np.ndarray
    correlation: float
    freedom: float  # degrees of freedom of the variance of a long average
    fastest: int  # half waves in the fastest wave that plainly belongs to the curve


def series_noise(
    values: np.ndarray, *, replicated: bool = False, evidence: float | None = None
) -> SeriesNoise:
    """Separate a series of four or more values into a curve and AR(1) noise.

    The correlation is kept if it exceeds `evidence` standard errors. By default a long series needs
    little evidence, since allowing for a small correlation costs it little and ignoring one does not.
    Among the means of `replicated` values, a wiggle is the curve's own unless it is plainly serial.
    """
    n = len(values)
    coefficients = dct(_without_jumps(_without_parabola(values)), norm="ortho")
    power = coefficients**2 + 1e-60
    cosine = np.cos(np.pi * np.arange(n) / n)
    always = min(max(3, round(np.sqrt(n))), n - 1)
    noise = np.arange(n) >= always
    correlation, spectrum = 0.0, np.ones(n)
    if n >= 12:
        variance = _median(power[n // 2 :]) / 0.455
        for turn in range(4):
            previous, noise = noise, _noise_coefficients(power / (variance * spectrum), always)
            if turn and (noise == previous).all():
                break
            if n >= MIN_LENGTH:
                correlation = _fit_correlation(power[noise], cosine[noise])
                spectrum = ar_spectrum(max(correlation, 0.0), cosine)
            variance = np.mean(power[noise] / spectrum[noise])

    freedom = float(noise.sum())
    residuals = idct(coefficients * noise, norm="ortho")
    if replicated:
        evidence = 3.5
    elif evidence is None:
        evidence = float(np.clip(1.5 - 1.6 * np.log(n / 100), -0.2, 1.8))
    # Each of the leading coefficients set aside held twice the average information about the correlation.
    error = 1 / np.sqrt(max(n - 2.5 * always, 1))
    # Straight stretches with a few breaks have no noise, only what is left of closing the breaks up.
    noisy = np.count_nonzero(np.abs(np.diff(values, 2)) > 1e-9 * np.ptp(values)) > _MOST_BREAKS
    if noisy and correlation > 0.5 * error and correlation - _local_part(residuals) > evidence * error:
        freedom = max(0.7 * freedom / (1 + 2 * (1 + correlation) / (1 - correlation)), min(freedom, 20))
    else:
        correlation, spectrum = 0.0, np.ones(n)
    # The variance that is left at each point once the signal's coefficients are dropped.
    kept = spectrum * noise
    share = np.maximum(cosine_variance(kept), 0.3 * kept.mean())
    plain = power > (2 * np.log(n) + 16) * np.mean(power[noise] / spectrum[noise]) * spectrum
    fastest = int(np.flatnonzero(plain).max(initial=0))
    return SeriesNoise(residuals / np.sqrt(share), correlation, freedom, fastest)


def ar_spectrum(correlation: float, cosine: np.ndarray) -> np.ndarray:
    """Spectral density of AR(1) noise of unit variance, at frequencies with these cosines."""
    return (1 - correlation**2) / (1 + correlation**2 - 2 * correlation * cosine)


def cosine_variance(variances: np.ndarray) -> np.ndarray:
    """The variance at each point of a sum of the transform's cosines, with independent coefficients."""
    n = len(variances)
    # A squared cosine is a constant plus a cosine of twice the frequency, which folds back past n.
    doubled = np.zeros(2 * n + 1)
    doubled[2 : 2 * n : 2] = variances[1:]
    folded = doubled[:n] - doubled[:n:-1]
    return np.maximum(variances.sum() + dct(folded, type=3) / 2, 0) / n


def _median(values: np.ndarray) -> np.ndarray:
    """Along the last axis. On short rows this takes a fraction of the time of `np.median`."""
    ranked, size = np.sort(values), values.shape[-1]
    return (ranked[..., (size - 1) // 2] + ranked[..., size // 2]) / 2


def _without_parabola(values: np.ndarray) -> np.ndarray:
    """A slope at either end would leak into every cosine; a parabola takes most of both away."""
    line = np.linspace(-1, 1, len(values))
    values = values - values.mean()
    for term in (line, line**2 - np.mean(line**2)):
        values = values - term * (term @ values) / (term @ term)
    return values


def _without_jumps(values: np.ndarray) -> np.ndarray:
    """Close up plain shifts of level, whose spectrum is that of very slow noise."""
    n, reach = len(values), 8
    if n < MIN_LENGTH:
        return values
    steps = np.diff(values)
    usual = 1.5 * _median(np.abs(steps))
    places = 2 + np.flatnonzero(np.abs(steps[2:-2]) > 3 * usual)
    if not len(places):
        return values
    padded = np.pad(steps, reach, mode="reflect")
    around = padded[places[:, None] + np.r_[:reach, reach + 1 : 2 * reach + 1]]
    after = _median(values[places[:, None] + np.arange(1, 4)])
    shift = after - _median(values[places[:, None] - np.arange(3)])
    typical = np.maximum(np.sqrt(np.mean(around**2, axis=1)), usual)
    jump = (np.abs(steps[places]) > 3 * typical) & (shift * np.sign(steps[places]) > 3 * typical)
    if not jump.any():
        return values
    shifts = np.zeros(n)
    shifts[places[jump] + 1] = (shift[jump] + steps[places[jump]]) / 2
    return _without_parabola(values - np.cumsum(shifts))


def _local_part(residuals: np.ndarray) -> float:
    """How much of the lag-one correlation comes from one stretch. Noise has it all along; a peak does not."""
    width = len(residuals) // 6
    products, squares = residuals[1:] * residuals[:-1], (residuals[1:] ** 2 + residuals[:-1] ** 2) / 2
    before = np.cumsum([products, squares], axis=1)
    outside = before[:, -1:] - (before[:, width:] - before[:, :-width])
    floor = 1e-9 * before[1, -1] + 1e-300
    return float(before[0, -1] / (before[1, -1] + floor) - np.min(outside[0] / (outside[1] + floor)))


def _noise_coefficients(ratio: np.ndarray, always: int) -> np.ndarray:
    """Which coefficients are noise, given each one's power over the noise's."""
    n = len(ratio)
    gain = (ratio - 1 - np.log(np.maximum(ratio, 1))) / 2
    isolated_cost = np.log(n)
    leading = np.minimum(gain, isolated_cost)[always : n // 2] - _LEADING_COST
    end = always + np.argmax(np.concatenate([[0], np.cumsum(leading)]))
    noise = (gain < isolated_cost) & (np.arange(n) >= end)
    noise[-max(n // 8, 1) :] |= not noise.any()
    return noise


def _fit_correlation(power: np.ndarray, cosine: np.ndarray) -> float:
    """Whittle's estimate, refined between grid points by a parabola."""
    # The spectrum is smooth, so its log determinant needs only a few hundred frequencies.
    thin = max(len(cosine) // 256, 1)
    sample = cosine[: len(cosine) // thin * thin].reshape(-1, thin).mean(axis=1)
    loss = np.log((1 + _GRID**2) * power.sum() - 2 * _GRID * (power @ cosine))
    loss -= np.log(1 + _GRID**2 - 2 * _GRID * sample[:, None]).sum(axis=0) / len(sample)
    best = int(np.argmin(loss))
    if best in (0, len(_GRID) - 1):
        return float(_GRID[best])
    left, middle, right = loss[best - 1 : best + 2]
    return float(_GRID[best] + (_GRID[1] - _GRID[0]) * (left - right) / (2 * (left + right - 2 * middle)))

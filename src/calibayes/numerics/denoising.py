"""An evenly sampled signal in noise of variance 1, in a basis of cosines or of wavelets."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pywt
from scipy.fft import dct, idct

from calibayes.numerics.sequence import Sequence
from calibayes.numerics.serial import cosine_variance
from calibayes.numerics.sieve import log_sum, normalised

WAVELETS = ("haar", "db2", "sym4", "sym8")
_MODE = "periodization"
_SLAB = np.array([1 / 9, 1, 9])  # the slab mixes three variances evenly, for heavy tails
_GOLDEN = (np.sqrt(5) - 1) / 2


class Basis(Protocol):
    """The posterior of a signal in one basis."""

    log_evidence: float

    def moments(self) -> tuple[np.ndarray, np.ndarray]: ...

    def draw(self, rng: np.random.Generator) -> np.ndarray: ...


def noise_level(signal: np.ndarray) -> float:
    """The noise's standard deviation, from the finest wavelet coefficients that hold no signal."""
    wavelet = pywt.Wavelet("db4" if len(signal) >= 64 else "db2")
    details = np.abs(np.convolve(signal, wavelet.dec_hi, "valid"))
    deviation = float(np.median(details[:: 1 + len(details) // 50_000])) / 0.6745
    if deviation:
        # A Gaussian cut off at 2.5 standard deviations keeps 0.9113 of its variance.
        deviation *= float(np.sqrt(np.mean((details[details <= 2.5 * deviation] / deviation) ** 2) / 0.9113))
    # Among counts or coarsely rounded values most details are 0. Their noise shows as steps that turn back.
    steps = np.diff(signal)
    if np.count_nonzero(steps) < 0.75 * len(steps):
        turns = steps[1:] * steps[:-1]
        if np.count_nonzero(turns < 0) > 4 + 0.01 * len(steps):
            deviation = max(deviation, float(np.sqrt(max(-turns.mean(), 0))))
    return deviation


class Cosines:
    """The sieve prior on the cosine transform, averaged over K, the smoothness and the scale."""

    def __init__(self, signal: np.ndarray) -> None:
        n, observed = len(signal), dct(signal, norm="ortho")
        # Single terms at first, then blocks that grow by 2%, so that the cost does not follow n.
        edges = np.unique(np.append(np.geomspace(1, n, int(50 * np.log(n))).round().astype(int), 0))
        frequency = np.maximum((edges[:-1] + edges[1:] - 1) / 2, 1)
        rows = []
        for alpha in (-0.5, 0.25, 1.0, 2.5):
            visible = np.flatnonzero(observed[1:] ** 2 > 2 * np.log(n) + 4) + 1.0
            top = np.max(np.abs(observed[visible.astype(int)]) * visible ** (alpha + 0.5), initial=3.0)
            rows += [
                scale * frequency ** -(alpha + 0.5)
                for scale in np.geomspace(max(top / 300, 0.5), 2 * top, 10)
            ]
        deviations = np.array(rows)
        deviations[:, 0] = 1 + abs(observed[0])
        log_prior = np.log(np.diff(edges) / edges[1:])  # even in log K
        self.posterior = Sequence.fit(observed, edges, deviations, log_prior - log_sum(log_prior))
        self.log_evidence = self.posterior.log_evidence

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        return idct(self.posterior.mean(), norm="ortho"), cosine_variance(self.posterior.variance())

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        return idct(self.posterior.draw(1, rng)[0], norm="ortho")


@dataclass(frozen=True)
class SpikeAndSlab:
    """The prior of one level's coefficients: 0, or with probability `weight` a draw from the slab."""

    weight: float
    variance: float
    log_evidence: float

    @classmethod
    def fit(cls, details: np.ndarray) -> "SpikeAndSlab":
        """Take the weight and variance of largest marginal likelihood, from a histogram of the details."""
        squares = details**2
        bins = (8 * np.log1p(squares)).astype(np.intp)
        count = np.bincount(bins)
        squares, count = np.bincount(bins, squares)[count > 0] / count[count > 0], count[count > 0]
        weights = np.geomspace(0.3 / len(details), 0.999, 16)[:, None, None]
        variances = np.geomspace(2, max(squares.max(), 20), 8)
        slab = log_sum(_log_slab(squares, variances[:, None, None] * _SLAB))
        likelihood = np.logaddexp(np.log1p(-weights) - squares / 2, np.log(weights) + slab) @ count
        likelihood -= len(details) * np.log(2 * np.pi) / 2
        row, column = np.unravel_index(np.argmax(likelihood), likelihood.shape)
        evidence = log_sum(likelihood.ravel()) - np.log(likelihood.size)
        return cls(float(weights[row, 0, 0]), float(variances[column]), float(evidence))

    def parts(self, details: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each coefficient's chance of being in each part of the slab, and the share that each part keeps."""
        variances = self.variance * _SLAB
        kept = variances / (1 + variances)
        squares = details**2 / 2
        # Odds against the widest part, so that nothing overflows.
        odds = np.exp(np.maximum(np.outer(np.append(0, kept[:-1]) - kept[-1], squares), -60))
        prior = np.append(1 - self.weight, self.weight / len(_SLAB) / np.sqrt(1 + variances))
        odds = np.vstack([odds, np.ones(len(details))]) * prior[:, None]
        return odds[1:] / odds.sum(axis=0), kept

    def moments(self, details: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chance, kept = self.parts(details)
        first, second = kept @ chance, kept**2 @ chance
        return first * details, first + np.maximum(second - first**2, 0) * details**2

    def draw(self, details: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        chance, kept = self.parts(details)
        share = np.append(kept, 0)[(np.cumsum(chance, axis=0) < rng.random(len(details))).sum(axis=0)]
        return share * details + np.sqrt(share) * rng.standard_normal(len(details))


def _log_slab(squares: np.ndarray, variances: np.ndarray) -> np.ndarray:
    return -(squares[:, None] / (1 + variances) + np.log1p(variances)) / 2 - np.log(len(_SLAB))


class Wavelets:
    """A spike-and-slab prior on each level of a wavelet transform, averaged over shifts of the grid."""

    def __init__(self, signal: np.ndarray, name: str) -> None:
        self.signal, self.wavelet, n = signal, pywt.Wavelet(name), len(signal)
        self.levels = max(int(np.log2(n)) - 3, 1)
        coarse, *details = self._analyse(signal)
        self.priors = [SpikeAndSlab.fit(level) for level in details]
        variance = 1 + np.mean(coarse**2)
        evidence = -len(coarse) * (np.log(2 * np.pi * variance) + 1) / 2
        evidence += sum(prior.log_evidence for prior in self.priors)
        # A length that is odd at some level gives a coefficient too many, which is not charged for.
        extra = len(coarse) + sum(map(len, details)) - n
        self.log_evidence = float(evidence + extra * (np.log(2 * np.pi) + 1) / 2)
        # That is the evidence of one grid. The average over shifts spares part of what each large
        # coefficient costs there, and these log odds credit it.
        self.log_evidence += 2.0 * sum(np.count_nonzero(np.abs(level) > 3.5) for level in details)
        # The transform wraps round. Mirrored margins keep the jump from end to start away from the data.
        block = 2**self.levels
        self.margin = min(n, max(n // 16, 256))
        self.length = -(-(n + 2 * self.margin) // block) * block
        self.shifts = int(np.clip(2**22 // n, 4, 32))

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        # Squared filters carry the coefficients' variances back to the samples.
        squared = pywt.Wavelet(filter_bank=np.square(self.wavelet.filter_bank))
        total, spread = np.zeros((2, len(self.signal)))
        for turn in range(self.shifts):
            shift, (coarse, *details) = self._shifted(turn)
            means, variances = zip(*map(SpikeAndSlab.moments, self.priors, details), strict=True)
            change = self._synthesise([coarse, *means], self.wavelet, shift) - self.signal
            total += change
            spread += change**2 + self._synthesise([np.ones(len(coarse)), *variances], squared, shift)
        total /= self.shifts
        return self.signal + total, np.maximum(spread / self.shifts - total**2, 0)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        shift, (coarse, *details) = self._shifted(int(rng.integers(self.shifts)))
        drawn = [prior.draw(level, rng) for prior, level in zip(self.priors, details, strict=True)]
        return self._synthesise([coarse + rng.standard_normal(len(coarse)), *drawn], self.wavelet, shift)

    def _analyse(self, values: np.ndarray) -> list[np.ndarray]:
        levels = []
        for _ in range(self.levels):
            values, details = pywt.dwt(values, self.wavelet, _MODE)
            levels.append(details)
        return [values, *levels[::-1]]

    def _shifted(self, turn: int) -> tuple[int, list[np.ndarray]]:
        """The coefficients on a grid that is shifted evenly at the fine levels and at the coarse ones."""
        shift = turn + 32 * int(turn * _GOLDEN % 1 * 2**self.levels / 32)
        margins = self.margin, self.length - self.margin - len(self.signal)
        return shift, self._analyse(np.roll(np.pad(self.signal, margins, "symmetric"), shift))

    def _synthesise(self, levels: list[np.ndarray], wavelet: pywt.Wavelet, shift: int) -> np.ndarray:
        return np.roll(pywt.waverec(levels, wavelet, _MODE), -shift)[self.margin :][: len(self.signal)]


@dataclass(frozen=True)
class Denoised:
    """The bases that the marginal likelihood leaves in play, and the moments of their mixture."""

    bases: dict[str, Basis]
    weight: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        return list(self.bases.values())[rng.choice(len(self.weight), p=self.weight)].draw(rng)


def denoise_in(signal: np.ndarray, names: tuple[str, ...]) -> Denoised:
    """Weigh the named bases, "cosine" or wavelets, by their marginal likelihood."""
    bases: list[Basis] = [Cosines(signal) if name == "cosine" else Wavelets(signal, name) for name in names]
    weight = normalised(np.array([basis.log_evidence for basis in bases]))
    kept = np.flatnonzero(weight > 0.02)
    weight = weight[kept] / weight[kept].sum()
    means, variances = np.array([bases[at].moments() for at in kept]).transpose(1, 0, 2)
    mean = weight @ means
    deviation = np.sqrt(weight @ (variances + (means - mean) ** 2))
    return Denoised({names[at]: bases[at] for at in kept}, weight, mean, deviation)

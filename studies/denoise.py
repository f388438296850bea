"""Error and coverage of `denoise` beside scikit-image's BayesShrink, on Donoho and Johnstone's signals.

Run from the project's root: python -m studies.denoise
"""

import numpy as np
import pywt
from skimage.restoration import denoise_wavelet

import calibayes as cb
from studies.tables import head, row

SIGNALS = ("Blocks", "Bumps", "HeaviSine", "Doppler")
REPEATS = 20


def signal(name, n, ratio):
    """A test signal with a standard deviation of `ratio` times the noise's."""
    values = np.sin(np.linspace(0, 14, n)) if name == "sine" else pywt.data.demo_signal(name, n)[:n]
    return values * ratio / values.std()


def measure(truth, rng):
    noisy = truth + rng.normal(size=len(truth))
    curve = cb.denoise(noisy)
    peers = [denoise_wavelet(noisy, wavelet=wavelet, method="BayesShrink") for wavelet in ("db1", "sym8")]
    errors = [np.mean((estimate - truth) ** 2) for estimate in (curve.estimate, *peers)]
    return [*errors, np.mean((curve.low <= truth) & (truth <= curve.high))]


def main():
    head("Signal, n, signal-to-noise", ["error / BayesShrink", "error / BayesShrink, sym8", "coverage"])
    rng, ratios = np.random.default_rng(0), []
    for n, ratio in ((256, 7), (1000, 3), (2048, 7), (16384, 7)):
        for name in (*SIGNALS, "sine"):
            ours, haar, symlet, held = np.mean(
                [measure(signal(name, n, ratio), rng) for _ in range(REPEATS)], axis=0
            )
            row(f"{name}, {n:,}, {ratio}", [ours / haar, ours / symlet, held], 2)
            ratios += [[ours / haar, ours / symlet]] * (name in SIGNALS)
    row("geometric mean of the four signals", [*np.exp(np.log(ratios).mean(axis=0)), ""], 2)


if __name__ == "__main__":
    main()

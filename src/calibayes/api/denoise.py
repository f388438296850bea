"""The curve under an evenly sampled signal."""

from __future__ import annotations

from typing import Any

import numpy as np
import pywt

from calibayes.checks import as_numbers, check_level, check_number
from calibayes.data.pairs import finite_range
from calibayes.errors import InputError
from calibayes.numerics.denoising import WAVELETS, denoise_in, noise_level
from calibayes.results.denoise import SignalCurve, SignalModel
from calibayes.threads import one_thread

FEWEST_SAMPLES = 8
_FAMILIES = {"auto": ("cosine", *WAVELETS), "cosine": ("cosine",), "wavelet": WAVELETS}
_ROUNDING = 1e-12, 1e-15  # noise of less than these shares of the signal's range and of its size


@one_thread()
def denoise(
    signal: Any, *, noise: float | None = None, basis: str = "auto", level: float = 0.95
) -> SignalCurve:
    """Estimate an evenly sampled signal under independent Gaussian noise of one size, with a band.

    Parameters
    ----------
    signal
        The samples, in order, with none missing.
    noise
        The noise's standard deviation. By default it is estimated from the finest detail.
    basis
        "cosine" for the sieve prior on the cosine transform; "wavelet" for a spike-and-slab prior on
        wavelets, which suits jumps and spikes; or the name of an orthogonal wavelet, such as "db4".
        "auto" weighs the cosines and four wavelets by their marginal likelihood.
    level
        The level of the band.

    Returns
    -------
    Curve
        With x = 0, 1, 2, …. `noise` is the standard deviation used, and `basis` the likeliest basis.

    Examples
    --------
    >>> import numpy as np, calibayes as cb
    >>> steps = np.repeat([0.0, 4.0, 1.0, 3.0], [200, 300, 150, 350])
    >>> curve = cb.denoise(steps + np.random.default_rng(0).normal(size=1000))
    >>> curve.basis, bool(np.mean((curve.estimate - steps) ** 2) < 0.05)
    ('haar', True)
    """
    level, names = check_level(level), _check_basis(basis)
    observed = as_numbers(signal, "signal").copy()
    if np.isnan(observed).any():
        raise InputError(
            f"signal is missing at position {np.isnan(observed).argmax()}, and denoise needs every sample. "
            "smooth(x, y) takes a series with gaps."
        )
    if len(observed) < FEWEST_SAMPLES:
        raise InputError(f"Too few points in signal: {len(observed)}. At least {FEWEST_SAMPLES} are needed.")
    low, high = finite_range(observed, "signal")
    span = high - low or 1.0
    scaled = (observed - low) / span
    noise = noise_level(scaled) * span if noise is None else check_number(noise, "noise", at_least=0)

    fit, likeliest = None, "none"
    if noise > max(_ROUNDING[0] * span, _ROUNDING[1] * max(-low, high)):
        centre = scaled.mean()
        fit = denoise_in((scaled - centre) * ((high - low) / noise), names)
        low, likeliest = low + centre * span, list(fit.bases)[int(np.argmax(fit.weight))]
    return SignalCurve.from_model(
        SignalModel(observed, low, noise, fit),
        np.arange(len(observed), dtype=float),
        level=level,
        method=basis,
        quantity="signal",
        x_name="sample",
        details={"n": len(observed), "noise": noise, "basis": likeliest},
        notes=() if fit else ("The signal has no noise, so it is its own estimate.",),
    )


def _check_basis(basis: Any) -> tuple[str, ...]:
    if isinstance(basis, str) and basis in _FAMILIES:
        return _FAMILIES[basis]
    if isinstance(basis, str) and basis in [
        name for kind in ("haar", "db", "sym", "coif") for name in pywt.wavelist(kind)
    ]:
        return (basis,)
    raise InputError(
        f"basis must be 'auto', 'cosine', 'wavelet' or an orthogonal wavelet such as 'db4'; got {basis!r}."
    )

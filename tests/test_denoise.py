import numpy as np
import pytest
import pywt
from scipy import stats
from scipy.fft import dct

import calibayes as cb
from calibayes import theory
from calibayes.numerics.denoising import SpikeAndSlab
from calibayes.numerics.serial import cosine_variance


def noisy(name, n=1024, seed=0):
    truth = np.sin(np.linspace(0, 14, n)) if name == "sine" else pywt.data.demo_signal(name, n)[:n]
    truth = 7 * truth / truth.std()
    return truth, truth + np.random.default_rng(seed).normal(size=n)


@pytest.mark.parametrize(
    ("name", "basis", "most"),
    [("Blocks", "haar", 0.15), ("Bumps", "", 0.35), ("Doppler", "sym", 0.2), ("sine", "", 0.06)],
)
def test_error_band_and_choice_of_basis(name, basis, most):
    truth, signal = noisy(name)
    curve = cb.denoise(signal)
    assert curve.basis.startswith(basis) and curve.noise == pytest.approx(1, abs=0.15)
    assert np.mean((curve.estimate - truth) ** 2) < most
    assert np.mean((curve.low < truth) & (truth < curve.high)) > 0.88


def test_a_linear_rule_loses_on_jumps():
    truth, signal = noisy("Blocks")
    cosine, wavelet = (cb.denoise(signal, basis=basis, noise=1).estimate for basis in ("cosine", "wavelet"))
    assert np.mean((wavelet - truth) ** 2) < 0.3 * np.mean((cosine - truth) ** 2)


@pytest.mark.parametrize("basis", ["cosine", "db3"])
def test_draws_agree_with_the_bands(basis):
    curve = cb.denoise(noisy("HeaviSine", 300)[1], basis=basis)
    draws = curve.draws(300, rng=1)
    deviation = (curve.high - curve.estimate) / 1.96
    assert np.abs((draws.mean(axis=0) - curve.estimate) / deviation).max() < 0.35
    assert np.mean(draws.var(axis=0)) == pytest.approx(np.mean(deviation**2), rel=0.2)
    low, high = curve.band(simultaneous=True)
    assert 0.88 < np.mean(((low < draws) & (draws < high)).all(axis=1)) < 1


@pytest.mark.parametrize("n", [8, 9, 31, 100, 777])
@pytest.mark.parametrize("basis", ["auto", "cosine", "sym8"])
def test_any_length_and_any_units(n, basis):
    signal = noisy("sine", n)[1]
    signal.flags.writeable = False
    curve, other = cb.denoise(signal, basis=basis), cb.denoise(3e-9 * signal + 1e-7, basis=basis)
    np.testing.assert_allclose((other.high - 1e-7) / 3e-9, curve.high, atol=1e-6)
    assert np.isinf(curve.at([-1, n]).high).all()


@pytest.mark.parametrize("signal", [np.full(50, 3.0), np.arange(50.0), np.repeat([0.0, 2, 1], 40)])
def test_a_noise_free_signal_is_kept(signal):
    np.testing.assert_allclose(cb.denoise(signal).estimate, signal, atol=1e-9)


def test_a_constant_with_known_noise_has_a_band():
    curve = cb.denoise(np.full(64, 3.0), noise=1)
    np.testing.assert_allclose(curve.estimate, 3)
    assert (curve.high > 3.1).all() and curve.plot().lines


@pytest.mark.parametrize(
    ("signal", "options", "message"),
    [
        ([1, 2, 3], {}, "Too few"),
        ([*range(9), np.nan], {}, "position 9"),
        (np.ones((4, 4)), {}, "column"),
        (range(10), {"noise": -1}, "noise"),
        (range(10), {"basis": "bior2.2"}, "orthogonal"),
    ],
)
def test_bad_input(signal, options, message):
    with pytest.raises(cb.InputError, match=message):
        cb.denoise(signal, **options)


def test_spike_and_slab_against_quadrature():
    theta = np.linspace(-60, 60, 200_001)
    slab = np.mean([stats.norm.pdf(theta, scale=scale) for scale in (1, 3, 9)], axis=0)
    for seen in (0.5, 3.0, 8.0):
        mass = 0.2 * slab * stats.norm.pdf(seen - theta) * (theta[1] - theta[0])
        first, second = (mass @ theta**power / (mass.sum() + 0.8 * stats.norm.pdf(seen)) for power in (1, 2))
        mean, variance = SpikeAndSlab(0.2, 9.0, 0.0).moments(np.array([seen]))
        assert (mean[0], variance[0]) == pytest.approx((first, second - first**2))


@pytest.mark.parametrize("n", [8, 9])
def test_cosine_variance(n):
    variances = np.random.default_rng(0).random(n)
    np.testing.assert_allclose(
        cosine_variance(variances), variances @ dct(np.eye(n), norm="ortho", axis=0) ** 2
    )


@pytest.mark.parametrize(
    ("prior", "law"), [("poisson", stats.poisson(3, loc=1)), ("geometric", stats.geom(0.25))]
)
def test_the_sequence_posterior_against_each_model_in_turn(prior, law):
    x, n, k = np.array([0.9, -0.3, 0.25, 0.02, -0.15, 0.05]), 100, np.arange(1, 7)
    variances = np.tril(np.ones((6, 6))) * (2 / k) ** 2
    joint = law.pmf(k) / law.pmf(k).sum() * stats.norm.pdf(x, scale=np.sqrt(variances + 1 / n)).prod(axis=1)
    weight, kept = joint / joint.sum(), variances / (variances + 1 / n)
    posterior = theory.sequence_posterior(x, n, prior=prior, mean_terms=4, scale=2)
    np.testing.assert_allclose(posterior.terms, weight)
    np.testing.assert_allclose(posterior.mean, weight @ kept * x)
    np.testing.assert_allclose(posterior.variance, weight @ (kept / n + (kept * x) ** 2) - posterior.mean**2)
    assert posterior.log_evidence == pytest.approx(np.log(joint.sum()))
    np.testing.assert_allclose(posterior.draws(40_000).var(axis=0), posterior.variance, rtol=0.15)


def test_empirical_bayes_finds_the_smoothness():
    rng = np.random.default_rng(0)
    x = rng.normal(size=500) * np.arange(1.0, 501) ** -2 + rng.normal(size=500) / 1e5
    posterior = theory.sequence_posterior(x, 1e10, smoothness=[0.5, 1.5, 2.5], method="empirical")
    assert posterior.smoothness == 1.5
    np.testing.assert_allclose(posterior.mean, theory.sequence_posterior(x, 1e10, smoothness=1.5).mean)


def test_noise_is_seen_beside_a_huge_offset():
    truth = np.sin(np.linspace(0, 9, 1024))
    curve = cb.denoise(1e12 + truth + np.random.default_rng(0).normal(0, 0.1, 1024))
    assert np.mean((curve.estimate - 1e12 - truth) ** 2) < 0.001


def test_noise_is_seen_in_counts_and_rounded_values():
    rng, ramp = np.random.default_rng(0), np.linspace(0, 3, 2000)
    for signal, noise in ((rng.poisson(0.2, 2000), 0.2**0.5), (np.round(rng.normal(ramp, 0.15)), 0.29)):
        assert cb.denoise(signal).noise == pytest.approx(noise, rel=0.15)
    assert cb.denoise(np.floor(ramp) + (np.arange(2000) == 50)).noise < 1e-12

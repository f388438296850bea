import pickle

import numpy as np
import pytest
from scipy import special, stats

import calibayes as cb
from calibayes.numerics import ties
from calibayes.numerics.density_grid import build_grid
from calibayes.numerics.density_sieve import SCALES, sieve_draws
from calibayes.numerics.mixture import effective_size
from studies.density_scores import CENTRAL, LAWS, l1_error, sample, truth


def score(name, x, **options):
    """The L1 error, and the share of the quantiles at which the band holds the truth."""
    points, heights = truth(name)
    fit = cb.density(x, **options).at(points)
    return l1_error(name, fit.estimate), ((fit.low <= heights) & (heights <= fit.high))[CENTRAL].mean()


@pytest.fixture(scope="module")
def bimodal():
    return cb.density(sample("bimodal", 2000, 0))


@pytest.mark.parametrize(
    ("name", "n", "most"),
    [
        ("claw", 2000, 0.11),
        ("smooth comb", 20_000, 0.03),
        ("Cauchy", 2000, 0.07),
        ("gamma(0.5)", 2000, 0.06),
        ("kurtotic", 300_000, 0.008),
    ],
)
def test_hard_shapes_are_found(name, n, most):
    error, covered = score(name, sample(name, n, 0))
    assert error < most and covered > 0.8


@pytest.mark.parametrize(
    "options",
    [
        {"method": "mixture"},
        {"method": "mixture", "shared_scale": True},
        {"method": "sieve"},
        {"method": "sieve", "terms": "poisson", "prior_scale": "empirical"},
        {"method": "sieve", "terms": "fixed"},
        {"terms": 7},
    ],
)
def test_each_model_fits(options):
    error, covered = score("bimodal", sample("bimodal", 2000, 1), **options)
    assert error < 0.08 and covered > 0.8


def test_the_sieve_matches_quadrature_with_one_term():
    x = np.sort(np.random.default_rng(0).beta(1, 1.5, 40))
    grid = build_grid(*ties.runs(x), 0, 1)
    masses, _ = sieve_draws(
        grid, np.random.default_rng(1), terms=1, families=[(np.zeros(len(grid.nodes)), [])]
    )
    theta, u = np.linspace(-2, 2, 801)[:, None], (np.arange(1000) + 0.5) / 1000
    tilts = np.exp(theta * 2**0.5 * np.cos(np.pi * u))
    logs = theta[:, 0] * 2**0.5 * np.cos(np.pi * x).sum() - 40 * np.log(tilts.mean(axis=1))
    weights = special.softmax(logs + np.log(stats.norm.pdf(theta, 0, SCALES).sum(axis=1)))
    exact, drawn = (
        tilts[:, :500].sum(axis=1) / tilts.sum(axis=1),
        masses[:, grid.edges[1:] <= 0.5].sum(axis=1),
    )
    deviation = (weights @ (exact - weights @ exact) ** 2) ** 0.5
    assert drawn.mean() == pytest.approx(weights @ exact, abs=0.25 * deviation)
    assert drawn.std() == pytest.approx(deviation, rel=0.12)


def test_effective_size_of_an_autoregression():
    noise = np.random.default_rng(0).normal(size=(8, 2000, 9))
    for step in range(1, 2000):
        noise[:, step] += 0.8 * noise[:, step - 1]
    assert effective_size(noise) == pytest.approx(16_000 / 9, rel=0.15)
    assert effective_size(noise + 50 * np.arange(8)[:, None, None]) < 16


SAMPLES = {
    "seven": np.array([1, 2, 2.5, 4, 7, 7.5, 9]),
    "claw": sample("claw", 500, 0),
    "positive": sample("lognormal", 500, 0),
    "rounded": np.round(sample("bimodal", 800, 0), 1),
    "even": np.arange(50.0) - 20,
}


@pytest.mark.parametrize("name", SAMPLES)
def test_the_answer_follows_a_change_of_scale(name):
    plain = cb.density(SAMPLES[name])
    for scale in (1e-3, 7e9):
        scaled = cb.density(SAMPLES[name][::-1] * scale)
        assert scaled.x / scale == pytest.approx(plain.x, rel=1e-7, abs=1e-9)
        assert scaled.estimate * scale == pytest.approx(plain.estimate, rel=1e-6)
        assert scaled.high * scale == pytest.approx(plain.high, rel=1e-6)


@pytest.mark.parametrize(
    ("law", "bounds"), [(stats.beta(1, 3, 2, 3), (2, 5)), (stats.weibull_max(1, 4), (None, 4))]
)
def test_bounds_are_exact(law, bounds):
    x = np.append(law.rvs(1500, random_state=0), law.support()[1])
    fit = cb.density(x, bounds)
    low, high = fit.bounds
    assert not fit.at([end for end in (low - 1e-9, high + 1e-9) if np.isfinite(end)]).high.any()
    assert fit.cdf([max(low, -1e3), high]).estimate == pytest.approx([0, 1])
    new = fit.simulate(20_000)
    assert low <= new.min() and new.max() <= high
    points = law.ppf([0.002, 0.1, 0.5, 0.9, 0.998])
    near, heights = fit.at(points), law.pdf(points)
    assert ((near.low < heights) & (heights < near.high)).all()
    assert near.estimate[1:-1] == pytest.approx(heights[1:-1], abs=0.1)


def test_zero_is_a_bound_only_for_data_close_to_it():
    x = sample("exponential", 300, 0)
    near = cb.density(x)
    assert near.bounds == (0, np.inf) and "lower bound" in near.notes[0]
    assert 0.3 < near.at(0).low[0] < 1 < near.at(0).high[0] < 5
    for free in (cb.density(x + 5), cb.density(x, (None, None)), cb.density(np.append(x, -0.01))):
        assert free.bounds == (-np.inf, np.inf)


@pytest.mark.parametrize(
    ("name", "step", "n"), [("normal", 0.5, 50_000), ("bimodal", 0.1, 2000), ("two gammas", 1, 5000)]
)
def test_rounded_data_give_a_smooth_density_that_covers(name, step, n):
    error, covered = score(name, np.round(sample(name, n, 0) / step) * step)
    assert error < 3.5 / n**0.5 and covered > 0.85


def test_a_point_mass_is_not_smeared():
    fit = cb.density(np.append(np.zeros(500), sample("lognormal", 1500, 0)))
    assert list(fit.point_masses) == [0] and fit.point_masses[0].estimate == 0.25
    assert l1_error("lognormal", fit.at(truth("lognormal")[0]).estimate / 0.75) < 0.07
    assert fit.probability(0, 0).estimate == pytest.approx(0.25, abs=0.003)
    assert fit.quantile(0.1).interval() == (0, 0)
    assert (fit.simulate(10_000) == 0).mean() == pytest.approx(0.25, abs=0.02)
    assert "point mass at 0" in repr(fit)


@pytest.mark.parametrize(
    ("x", "found"),
    [
        (np.append(sample("normal", 40, 0), [0.3] * 6), [0.3]),
        (np.append(np.round(sample("normal", 3000, 0), 1), [1.0] * 900), [1.0]),
        (np.minimum(np.round(40 + 15 * sample("normal", 3000, 0)), 60), [60]),
        (np.round(sample("normal", 100_000, 0) / 2), []),
        (np.round(sample("gamma(0.5)", 50_000, 0), 1), []),
        (np.round(sample("normal", 3000, 0), 3), []),
    ],
)
def test_point_masses_are_told_from_rounding(x, found):
    values, counts = ties.runs(np.sort(x))
    assert values[ties.point_masses(counts) > 0].tolist() == found


def test_a_far_outlier_spoils_neither_curve_nor_plot():
    x = np.append(sample("normal", 2000, 0), 1e8)
    assert score("normal", x)[0] < 0.06
    fit = cb.density(x)
    assert fit.plot().get_xlim()[1] < 8 and "1 far value" in fit.notes[0]


def test_what_follows_from_the_density(bimodal):
    law = LAWS["bimodal"]
    assert np.trapezoid(bimodal.estimate, bimodal.x) == pytest.approx(1, abs=0.002)
    inside, lower = bimodal.probability(-1, 0.5), bimodal.quantile([0.1, 0.5])
    assert inside.low < np.ptp(law.cdf([-1, 0.5])) < inside.high < inside.low + 0.06
    assert bimodal.expectation(lambda x: (x > -1) & (x < 0.5)).interval() == pytest.approx(
        inside.interval(), abs=1e-3
    )
    assert bimodal.cdf(lower.estimate).estimate == pytest.approx([0.1, 0.5], abs=0.003)
    assert stats.kstest(bimodal.simulate(5000), lambda x: bimodal.cdf(x).estimate).pvalue > 0.001
    low, high = bimodal.cdf().band(simultaneous=True)
    assert ((low <= law.cdf(bimodal.x)) & (law.cdf(bimodal.x) <= high)).all()


def test_the_bands_hold_their_share_of_the_draws(bimodal):
    middle = bimodal.at(np.linspace(-2.3, 2.3, 200))
    draws, (low, high) = middle.draws(400), middle.band(0.9, simultaneous=True)
    assert ((middle.low <= draws) & (draws <= middle.high)).mean() == pytest.approx(0.95, abs=0.02)
    assert 0.88 < ((low <= draws) & (draws <= high)).all(axis=1).mean() < 0.97


def test_the_same_input_gives_the_same_answer(bimodal):
    x = np.append(sample("bimodal", 2000, 0), np.nan)
    kept, again = x.copy(), pickle.loads(pickle.dumps(cb.density(x)))
    assert np.array_equal(again.high, bimodal.high) and "1 row" in again.notes[0]
    assert np.array_equal(x, kept, equal_nan=True)
    assert again.effective_draws > 80


@pytest.mark.parametrize("name", ["faithful", "galaxies", "acidity", "enzyme", "stamps"])
def test_classic_data_have_several_modes(shared, name):
    fit = cb.density(np.loadtxt(shared / "tables" / f"{name}.csv", delimiter=",", skiprows=1, usecols=0))
    f = fit.estimate
    assert 2 <= ((f[1:-1] > f[:-2]) & (f[1:-1] > f[2:]) & (f[1:-1] > f.max() / 20)).sum() <= 9
    assert not fit.point_masses


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([], {}, "Too few"),
        ([1, 2, 3, np.nan, np.nan], {}, "Too few"),
        ([4] * 30, {}, "constant"),
        ([0, 1] * 30, {}, "too few distinct"),
        ([1, 2, 3, 4, np.inf], {}, "infinite"),
        ([1, 2, 3, 4, "five"], {}, "'five'"),
        ([1, 2, 3, 4, 5, 1e200], {}, "1e60"),
        (range(9), {"bounds": (1, None)}, "outside the bounds"),
        (range(9), {"method": "kde"}, "method"),
        (range(9), {"terms": 0}, "terms"),
        (range(9), {"smoothness": 2}, "fixed"),
        (range(9), {"method": "mixture", "terms": 3}, "options of the sieve"),
    ],
)
def test_bad_input(x, options, message):
    with pytest.raises(cb.InputError, match=message):
        cb.density(x, **options)


@pytest.mark.parametrize("rounding", [np.floor, np.round])
def test_ages_are_covered_near_zero_however_they_were_rounded(rounding):
    ages = rounding(np.random.default_rng(0).triangular(0, 0, 90, 20_000))
    curve = cb.density(ages).at([0.25, 0.5, 1, 2, 30])
    truth = 2 / 90 * (1 - curve.x / 90)
    assert ((curve.low < truth) & (truth < curve.high)).all()
    # About 880 ages lie under 2, so their share is known to 3.4%.
    assert curve.probability(high=2).estimate == pytest.approx(1 - (88 / 90) ** 2, rel=0.1)
    assert ("rounded down" in " ".join(curve.notes)) == (rounding is np.floor)


@pytest.mark.parametrize(("law", "bounds"), [(stats.halfnorm(), None), (stats.uniform(), (0, 1))])
def test_one_point_hard_by_a_bound_makes_no_spike(law, bounds):
    x = np.append(law.ppf((np.arange(500) + 0.5) / 500), 1e-7)
    fit = cb.density(x, bounds)
    assert fit.at([0, 1e-7]).estimate == pytest.approx(law.pdf(0), rel=0.6)  # three points' worth of noise
    assert np.trapezoid(fit.estimate, fit.x) == pytest.approx(1, abs=0.01)

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import calibayes as cb
from calibayes.numerics import features, regression, warps
from calibayes.numerics.bases import Bases
from calibayes.numerics.feature_search import FeatureSearch
from calibayes.numerics.sieve import log_sum, normalised, thin
from studies.monotone_cases import ar1, grid
from studies.smooth_cases import CASES, bump
from studies.smooth_noise import SCENARIOS, measure, wave


@pytest.fixture
def points():
    return CASES["two humps"].sample(np.random.default_rng(0), 150)


def test_the_basis_is_cosines():
    x = np.linspace(0, 1, 50)
    expected = np.cos(np.outer(np.arange(1, 34), np.pi * (x + 0.15) / 1.3))
    np.testing.assert_allclose(Bases.of_warps(warps.UNWARPED).at(x, 37)[0, 4:], expected, atol=1e-12)


@pytest.mark.parametrize("correlation", [0.0, 0.5])
def test_one_factor_gives_the_marginal_likelihood_of_every_k(correlation):
    rng = np.random.default_rng(0)
    x, weight = np.sort(rng.random(25)), rng.uniform(5, 20, 25)
    sample = regression.Sample(x, wave(x) + rng.normal(0, 0.3, 25), weight, 1.0, True, correlation)
    bases = Bases(warps.family(1)[0][[5]], np.array([[[0.4, 0.1, features.PEAK]]]))
    setting = np.array([[1.0, 2.0]])
    ours = regression.solve(sample, bases, setting, 10).log_weight[0, 0] - regression.terms_prior(10)
    ours[0] -= regression.FEATURES_ALONE
    design = bases.at(x, 10)[0]
    variances = 1 / regression.prior_precision(sample, setting, 10, 1)[0, 1:]
    noise = correlation ** np.abs(np.subtract.outer(range(25), range(25))) / np.sqrt(np.outer(weight, weight))
    dense = [
        stats.multivariate_normal(cov=noise + 1e5 + design[1:k].T * variances[: k - 1] @ design[1:k]).logpdf(
            sample.y
        )
        for k in range(2, 12)
    ]
    np.testing.assert_allclose(ours - ours[0], np.array(dense) - dense[0], atol=1e-3)


@pytest.mark.parametrize("known", [False, True])
def test_adding_a_feature_by_update_agrees_with_a_new_factor(known):
    rng = np.random.default_rng(0)
    x = np.sort(rng.random(30))
    sample = regression.Sample(x, wave(x) + rng.normal(size=30), rng.uniform(1, 2, 30), 1.0, known, 0.3)
    settings = regression.settings_for(sample, (1.0,), 3)
    search = FeatureSearch(sample, settings, 4)  # so few terms that no K stands for another
    sets = search.one_more(search.coarse.cells[[10]])
    plain = regression.solve(sample, Bases.of_features(sets.cells), settings, 4).by_terms()
    assert set(sets.cells[:, 1, features.KIND]) == set(features.NAMES)
    np.testing.assert_allclose(sets.score - sets.prior, log_sum(plain), atol=1e-6)


def test_thinning_keeps_heavy_weights_and_the_shape_of_the_rest():
    weight = np.append(0.5, 0.5 * normalised(-(np.linspace(-2, 2, 500) ** 2)))
    kept, share = thin(weight, 30)
    assert len(kept) <= 30 and (kept[0], share[0]) == (0, pytest.approx(0.5, abs=0.01))
    assert share @ kept == pytest.approx(weight @ np.arange(501), rel=0.02)


def test_draws_agree_with_the_bands(points):
    curve = cb.smooth(*points)
    for each in (curve, curve.slope()):
        draws = each.draws(4000, rng=0)
        spread = np.sqrt(np.mean((draws - each.estimate) ** 2, axis=0))
        half = np.minimum(each.high - each.estimate, each.estimate - each.low)  # a bend widens the other side
        assert np.median(spread / half) == pytest.approx(1 / 1.98, rel=0.1)
        low, high = each.band(simultaneous=True)
        assert 0.92 < ((low < draws) & (draws < high)).all(axis=1).mean() < 0.995


@pytest.mark.parametrize(
    ("name", "n", "most"),
    [
        ("Gaussian", 100, 0.085),
        ("3% gross outliers", 100, 0.09),
        ("3% gross outliers", 3000, 0.025),
        ("exponential", 1000, 0.04),
        ("AR(1), ρ = 0.6", 300, 0.11),
        ("8 tied values of x", 100, 0.09),
        ("known standard errors", 100, 0.075),
        ("0/1", 300, 0.075),
        ("events out of 50", 100, 0.02),
    ],
)
def test_coverage_and_error(name, n, most):
    held, whole, error = measure(SCENARIOS[name], n, 20)
    assert held > 0.9 and whole >= 0.8 and error < most


def test_changing_noise_changes_the_bands():
    rng, case = np.random.default_rng(0), CASES["sine, fanning noise"]
    curve = cb.smooth(*case.sample(rng, 1000))
    x, y = case.sample(rng, 4000)
    low, high = curve.at(x).prediction_band()
    inside = (low < y) & (y < high)
    assert inside[:800].mean() == pytest.approx(0.95, abs=0.04) == inside[-800:].mean()
    assert np.diff(curve.at(0.9).band(), axis=0) > 2 * np.diff(curve.at(0.1).band(), axis=0)


def test_the_correlation_is_that_of_the_monotonicity_test():
    x = grid(500)
    y = wave(x) + 0.3 * ar1(np.random.default_rng(0), 500, 0.6)
    assert cb.smooth(x, y).correlation == pytest.approx(cb.monotone_test(x, y).correlation)
    assert cb.smooth(x, y).correlation == pytest.approx(0.6, abs=0.12)


def test_the_slope():
    x = np.linspace(10, 30, 500)
    slope = cb.smooth(x, 5 * np.sin(x / 2) + np.random.default_rng(0).normal(0, 0.2, 500)).slope()
    truth = 2.5 * np.cos(slope.x / 2)
    assert np.median(abs(slope.estimate - truth)) < 0.05
    assert np.mean((slope.low < truth) & (truth < slope.high)) > 0.9


def test_units_and_order_do_not_matter(points):
    x, y = points[0].round(2), points[1].copy()
    y[40] = 25
    order = np.random.default_rng(0).permutation(len(x))
    x.flags.writeable = y.flags.writeable = False
    curve, other = cb.smooth(x, y), cb.smooth(1e9 * x[order] - 7, 1e-6 * y[order] + 1e-3)
    assert curve.notes == other.notes and "1 gross outlier" in curve.notes[0]
    np.testing.assert_allclose(1e6 * (other.high - 1e-3), curve.high, atol=1e-6)


@pytest.mark.parametrize("method", ["bayes", "empirical"])
@pytest.mark.parametrize(
    ("x", "curve", "within"),
    [
        (np.array([0.0, 1, 2, 10, 30]), lambda x: 2 * x, 1e-8),
        (grid(20), lambda x: 7.5 + 0 * x, 0),
        (grid(50), lambda x: x**2, 1e-6),
        (grid(100), lambda x: np.sin(6 * x), 1e-5),
        (grid(40), lambda x: np.abs(x - 0.5), 1e-5),
        (grid(40), lambda x: np.exp(-80 * (x - 0.4) ** 2), 1e-5),
        (np.arange(12.0) % 2, lambda x: 3 + x, 1e-6),
    ],
)
def test_noise_free_data_give_the_exact_curve(x, curve, within, method):
    fit = cb.smooth(x, curve(x), method=method).at(x)
    np.testing.assert_allclose(fit.estimate, curve(x), atol=within, rtol=0)
    assert np.max(fit.high - fit.low) <= 1e-4 * np.ptp(curve(x)) and fit.correlation == 0


def test_a_fill_value_leaves_the_curve_as_it_was(points):
    x, y = points
    spoilt = cb.smooth(np.append(x, 0.5), np.append(y, -9.99e33))
    np.testing.assert_allclose(spoilt.high, cb.smooth(x, y).high, atol=1e-6)


def test_several_jumps_stay_sharp():
    x = grid(500)
    truth = np.array([0.0, 3, 1, 4, 2])[np.searchsorted([0.15, 0.4, 0.6, 0.85], x)]
    curve = cb.smooth(x, truth + np.random.default_rng(0).normal(0, 0.3, 500)).at(x)
    assert np.mean((curve.estimate - truth) ** 2) < 0.005


@pytest.mark.parametrize(
    ("kind", "curve"),
    [
        ("jump", lambda x: np.sin(2 * x) + 2 * (x > 0.6)),
        ("corner", lambda x: 12 * np.abs(x - 0.37)),
        ("peak", lambda x: x**2 + 3 * np.exp(-(((x - 0.3) / 0.05) ** 2))),
        ("cycle", lambda x: 2 * x + np.sin(33 * x)),
    ],
)
def test_a_feature_costs_only_a_few_terms(kind, curve):
    x = grid(400)
    y = curve(x) + np.random.default_rng(0).normal(0, 0.2, 400)
    assert cb.smooth(x, y, method="empirical").features == kind
    assert np.sum((cb.smooth(x, y).at(x).estimate - curve(x)) ** 2) / 0.2**2 < stats.chi2.isf(0.001, 6)


def test_a_jump_may_lie_anywhere_between_two_points():
    x = np.arange(40.0)
    curve = cb.smooth(x, 5 * (x > 20) + np.random.default_rng(0).normal(0, 0.1, 40)).at([20.25, 20.5])
    draws = curve.draws(2000, rng=0)
    assert (curve.low < 0).all() and (curve.high > 5).all()
    assert np.mean(draws > 2.5, axis=0) == pytest.approx([0.25, 0.5], abs=0.04)
    assert np.mean((draws > 1) & (draws < 4)) < 0.02


def test_the_band_holds_at_a_corner():
    rng, case = np.random.default_rng(0), CASES["kink"]
    lows = [cb.smooth(*case.sample(rng, 100)).at(0.35).low[0] for _ in range(60)]
    assert np.count_nonzero(np.array(lows) > 0) <= stats.binom.isf(0.01, 60, 0.1)


def test_many_cycles_are_followed():
    x = grid(600)
    truth = 5 * x + np.sin(2 * np.pi * 50 * x)
    curve = cb.smooth(x, truth + np.random.default_rng(0).normal(0, 0.3, 600)).at(x)
    assert np.mean((curve.estimate - truth) ** 2) < 0.04


def test_many_rows():
    rng = np.random.default_rng(0)
    x = rng.lognormal(size=400_000)
    y = np.log1p(x) + rng.normal(size=len(x))
    y[7] = -9.99e33
    curve = cb.smooth(x, y).at([0.1, 1, 5, 20])
    assert (abs(curve.estimate - np.log1p(curve.x)) < [0.02, 0.01, 0.03, 0.15]).all()
    assert np.diff(curve.prediction_band(), axis=0)[0] == pytest.approx(3.92, rel=0.05)


def test_rates_stay_in_bounds_and_trials_equal_the_rows():
    rng = np.random.default_rng(0)
    x, trials = np.arange(20.0), rng.integers(1, 30, 20)
    events = rng.binomial(trials, expit(x - 12))
    y = np.concatenate([np.arange(total) < some for some, total in zip(events, trials, strict=True)])
    table, rows = cb.smooth(x, events, trials=trials), cb.smooth(np.repeat(x, trials), y)
    np.testing.assert_allclose(table.high, rows.high)
    for values in (*table.band(simultaneous=True), table.draws(), *table.at([-50, 50]).band()):
        assert values.min() >= 0 and values.max() <= 1
    assert cb.smooth(x, 0 * x, trials=50).high == pytest.approx(1 - 0.025**0.001)


def test_no_confident_answer_outside_the_data(points):
    outside = cb.smooth(*points).at([-0.5, 0.5, 1.2])
    assert np.isinf(outside.high).tolist() == [True, False, True] and "outside" in outside.notes[-1]
    assert np.isinf(outside.prediction_band()[0][0]) and np.isinf(outside.slope().high[0])
    with pytest.raises(cb.InputError, match="outside"):
        outside.draws()


def test_empirical_bayes_reports_its_choice(points):
    full, empirical = (cb.smooth(*points, method=method) for method in ("bayes", "empirical"))
    assert empirical.scale > 0 and empirical.smoothness in (-0.5, 1, 2.75)
    assert "smoothness" in repr(empirical) and "smoothness" not in full.details
    assert ((full.low < empirical.estimate) & (empirical.estimate < full.high)).all()


def test_dates(points):
    days = pd.date_range("2021-03-01", periods=150)
    by_date, by_number = cb.smooth(days, points[1]), cb.smooth(np.arange(150), points[1])
    assert by_date.x[0] == np.datetime64("2021-03-01")
    assert by_date.at("2021-03-11").estimate == pytest.approx(by_number.at(10).estimate)
    assert by_date.slope().at("2021-03-11T12:00").high == pytest.approx(by_number.slope().at(10.5).high)
    json.dumps(by_date.to_dict())
    assert by_date.plot().lines and by_date.slope().plot().lines


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"standard_errors": 0}, "above 0"),
        ({"standard_errors": [1, 2]}, "same length"),
        ({"standard_errors": 1, "trials": 20}, "not both"),
        ({"method": "reml"}, "method"),
        ({"level": 95}, "0.95"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(cb.InputError, match=message):
        cb.smooth(range(10), range(10), **options)


@pytest.mark.parametrize("seed", range(60))
def test_awkward_samples_give_finite_answers(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([5, 6, 9, 15, 24, 40, 150]))
    x = [rng.random(n), np.arange(n) % 2, np.arange(n) % 4, rng.lognormal(0, 8, n), np.arange(n) == 0][
        seed % 5
    ]
    y = [
        rng.standard_cauchy(n),
        rng.poisson(0.3, n),
        np.arange(n) == 1,
        x > np.median(x),
        x * 1e200,
        rng.normal(size=n),
    ]
    y = y[seed // 5 % 6]
    curve, verdict = cb.smooth(x, y), cb.monotone_test(x, y)
    assert np.isfinite([curve.low, curve.high]).all()
    assert (curve.low <= curve.estimate).all() and (curve.estimate <= curve.high).all()
    assert 0 <= verdict.pvalue <= 1 and all(each.low <= each.size <= each.high for each in verdict.reversals)


def test_co2_shows_its_cycles(shared):
    table = pd.read_csv(shared / "tables" / "co2.csv")
    estimate = cb.smooth(table.year, table.co2).estimate
    detrended = estimate - np.convolve(estimate, np.ones(25) / 25, "same")
    assert np.count_nonzero(np.diff(1 * (detrended[13:-13] > 0)) == -1) in (38, 39)


def test_command(cli, tmp_path):
    x = np.arange(60)
    rows = "".join(f"2020-01-01T00:{m:02},{m / 10 + m % 3 / 50},0.1,{'ab'[m % 2]}\n" for m in x)
    text = f"# a comment\ntime,level,se,site\n{rows}"
    words = ["smooth", "-", "--x", "time", "--y", "level", "--format", "json"]
    plain = json.loads(cli(*words, "--at", "2020-01-01T00:30", stdin=text).stdout)[0]
    assert plain["x"] == "2020-01-01T00:30" and plain["estimate"] == pytest.approx(3.02, abs=0.03)
    known = [*words, "--at", "2020-01-01T00:30", "--standard-errors", "se"]
    wide = json.loads(cli(*known, "--band", "prediction", stdin=text).stdout)[0]
    assert wide["high"] - wide["low"] == pytest.approx(0.4, abs=0.03)
    assert json.loads(cli(*known, "--slope", stdin=text).stdout)[0]["estimate"] == pytest.approx(
        144, rel=0.05
    )
    grouped = cli(*words, "--by", "site", "--plot", tmp_path / "plot.png", stdin=text)
    assert {row["group"] for row in json.loads(grouped.stdout)} == {"a", "b"}
    assert cli(*words, "--at", "noon", stdin=text).exit_code == 2


@pytest.mark.parametrize("known", [False, True])
def test_the_band_holds_a_rebound_in_loud_noise_after_a_quiet_start(known):
    x, rng, repeats = np.linspace(0, 1, 120), np.random.default_rng(41), 80
    truth = -3 * np.exp(-(((x - 0.34) / 0.09) ** 2)) + 0.8 * np.exp(-(((x - 0.54) / 0.09) ** 2))
    spread = 0.03 + 0.85 * np.clip((x - 0.22) / 0.08, 0, 1) * np.clip((0.85 - x) / 0.25, 0.2, 1)
    top, held = np.argmax(truth), 0
    for _ in range(repeats):
        y = truth + spread * rng.normal(size=len(x))
        shown = cb.smooth(x, y, standard_errors=spread if known else None).at(x[[top]])
        held += shown.low[0] <= truth[top] <= shown.high[0]
    assert held / repeats > 0.88 - 2 * np.sqrt(0.88 * 0.12 / repeats)


def test_a_precise_level_stretch_does_not_shrink_the_rest_of_the_curve():
    x = np.linspace(0, 1, 100)
    y = np.where(x < 0.4, 0, np.sin(30 * x))
    even, uneven = (regression.Sample(x, y, np.where(x < 0.4, weight, 25.0), 1.0) for weight in (25, 1e5))
    assert uneven.amplitudes == pytest.approx(even.amplitudes, rel=0.15)


@pytest.mark.parametrize(("n", "crowd"), [(300, [0, 2, 3]), (3000, [0, 3, 4, 6])])
def test_outliers_that_fall_close_together_do_not_hide_each_other(n, crowd):
    rng = np.random.default_rng(n)
    x = np.linspace(0, 1, n)
    y = np.sin(6 * x) + rng.normal(0, 0.3, n)
    y[10::30] += rng.uniform(3, 9, len(y[10::30]))
    y[n // 2 + 22 + np.array(crowd)] += rng.uniform(6, 7, len(crowd))
    curve = cb.smooth(x, y)
    assert np.abs(curve.estimate - np.sin(6 * curve.x)).max() < 4 / np.sqrt(n)


def test_a_narrow_peak_survives_among_many_outliers():
    rng = np.random.default_rng(5)
    x = np.linspace(0, 1, 3000)
    y = 4 * np.exp(-(((x - 0.5) / 0.003) ** 2)) + rng.normal(0, 0.3, 3000)
    y[10::30] += rng.uniform(3, 9, 100)
    assert cb.smooth(x, y).at([0.5]).estimate[0] == pytest.approx(4, abs=0.4)


def test_a_rebound_in_loud_noise_is_not_taken_for_noise():
    x, rng = np.linspace(0, 1, 130), np.random.default_rng(8)
    truth = -5 * bump(x, 0.34, 0.06) + 1.5 * bump(x, 0.53, 0.055)
    spread = 0.06 + 1.2 * bump(x, 0.48, 0.14) + 0.4 * (x > 0.6)
    found = [cb.smooth(x, truth + spread * rng.normal(size=len(x))).at([0.53]).estimate for _ in range(100)]
    assert np.mean(found) > 0.6 * 1.5  # so weak a bump is shrunk, but most of it is kept


def test_the_motorcycle_data_rebound(shared):
    table = pd.read_csv(shared / "tables" / "mcycle.csv")
    near = table.accel[table.times.between(30, 34)]
    estimate = cb.smooth(table.times, table.accel).at([32]).estimate[0]
    assert estimate == pytest.approx(near.mean(), abs=2 * near.sem())

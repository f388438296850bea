import math

import numpy as np
import pytest
from scipy import integrate, special, stats

import calibayes as cb
from calibayes import theory
from calibayes.api.paper_methods import renyi_law
from calibayes.numerics.dirichlet import renyi_draws, shannon_moments

THETA = np.array([0.1, 0.4, 0.3, 0.2])
COUNTS = np.array([14, 35, 33, 18])


def paper(counts, method, orders=(1,), **options):
    options = {"prior": None, "alphabet_size": None, "truncation": None, "rng": None} | options
    return renyi_law(cb.Counts(counts), np.array(orders, float), method=method, **options)


def test_fisher_closed_forms_match_dense_algebra():
    scores = np.vstack([np.full(3, -1 / THETA[0]), np.diag(1 / THETA[1:])])
    dense = scores.T @ (THETA[:, None] * scores)
    assert theory.fisher_information(THETA) @ np.eye(3) == pytest.approx(dense)
    assert theory.fisher_inverse(THETA) @ np.eye(3) == pytest.approx(np.linalg.inv(dense))
    assert theory.fisher_log_determinant(THETA) == pytest.approx(np.linalg.slogdet(dense)[1])
    delta = theory.delta(COUNTS, THETA)
    assert theory.pearson(COUNTS, THETA) == pytest.approx(delta @ dense @ delta)
    assert theory.pearson(COUNTS, THETA) == pytest.approx(stats.chisquare(COUNTS, 100 * THETA).statistic)
    assert theory.fisher_distance(COUNTS / 100, THETA, 100) ** 2 == pytest.approx(delta @ dense @ delta)


def test_a_million_cells_need_no_matrix():
    theta, h = theory.PolynomialDecay(1.5).cells(10**6), np.ones(10**6)
    assert np.allclose(theory.fisher_information(theta) @ (theory.fisher_inverse(theta) @ h), h)
    assert theory.conditions(theta, 1e9)["cube"] > 1


@pytest.mark.parametrize("n", [10, 1e3, 1e6, 1e9])
def test_cube_rule_is_the_largest_such_k(n):
    theta = theory.PolynomialDecay(2).cells(500)[1:]
    allowed = [k for k in range(1, 400) if k**3 <= n * theory.truncate(theta, k).min()]
    assert theory.cube_rule(theta, n) == max(allowed)


def test_envelopes_match_scipy_and_plain_sums():
    geometric, zeta = theory.ExponentialDecay(math.log(2)), theory.PolynomialDecay(4)
    for decay, law in ((geometric, stats.geom(0.5)), (zeta, stats.zipf(4))):
        theta = law.pmf(np.arange(1, 200_000))
        assert decay.cells(5) == pytest.approx([law.sf(5), *theta[:5]])
        for order in (0.9, 1, 2):
            assert decay.power_sum(order) == pytest.approx(theory.power_sum(theta, order))
            assert decay.gamma_squared(order) == pytest.approx(theory.gamma_squared(theta, order))
    assert geometric.constant([0.5, 0.25, 0.25]) == pytest.approx(2)
    assert (geometric.truncation(1e6), geometric.truncation(1e12)) == (0, 11)
    assert theory.PolynomialDecay(2).gamma_squared(0.75) == geometric.gamma_squared(0.5) == math.inf
    assert theory.PolynomialDecay(2).truncation(1e8) == 6


def test_truncated_gamma_squared_is_the_papers_formula():
    slopes = np.log(THETA[1:]) + 1
    assert theory.gamma_squared(THETA[1:]) == pytest.approx(THETA[1:] @ slopes**2 - (THETA[1:] @ slopes) ** 2)


def test_total_variation_matches_quadrature():
    def gap(t):
        return max(stats.beta.pdf(t, 6.5, 14.5) - stats.norm.pdf(t, 0.3, math.sqrt(0.24 / 20)), 0)

    distance = theory.total_variation([14, 6], [0.6, 0.4], prior=0.5)
    assert abs(distance.estimate - integrate.quad(gap, 0, 1, limit=200)[0]) < 4 * distance.standard_error


def test_total_variation_falls_like_the_root_of_n():
    small, large = (theory.total_variation(THETA * n).estimate for n in (1e4, 1e12))
    assert small / large == pytest.approx(1e4, rel=0.1)


def test_ball_mass_tends_to_a_noncentral_chi_square():
    counts = (1e6 * THETA).round() + np.array([300, -500, 400, -200])
    expected = stats.ncx2.sf(6, 3, theory.pearson(counts, THETA))
    assert theory.mass_outside_ball(counts, THETA, 6).estimate == pytest.approx(expected, abs=0.02)


def test_conditions_by_hand():
    ratios = theory.conditions(THETA, 80_000, radius=10, prior=2)
    by_hand = [1 / 8000, 0.5, 0.3, 3 * math.sqrt(40 / 8000), 1.5 * math.log(8e4) / 10, 3 * math.log(8e4) / 20]
    assert list(ratios.values())[:6] == pytest.approx(by_hand)


def test_tail_bounds_hold():
    rng, n = np.random.default_rng(1), 10**8

    def roots(truth):
        return np.sqrt(((rng.multinomial(n, truth, 4000) - n * THETA) ** 2 / (n * THETA)).sum(axis=1))

    threshold, chance = theory.chi_square_bound(3, 2)
    assert stats.chi(3).sf(threshold) < chance
    threshold, chance = theory.pearson_bound(THETA, n, 1)
    assert (roots(THETA) >= threshold).mean() < chance
    threshold, chance = theory.noncentral_pearson_bound(THETA, n, 800)
    step = np.array([1, -1, 0, 0]) * math.sqrt(800 / n / 12.5)
    assert (roots(THETA + step) < threshold).mean() < chance < 0.001
    with pytest.raises(cb.InputError, match="does not apply"):
        theory.noncentral_pearson_bound(np.full(101, 1 / 101), n, 200)


def test_diagnosis():
    good, empty = theory.diagnose([5000, 3000, 2000]), theory.diagnose([50, 0, 3])
    assert good.plausible and good.distance.estimate < 0.02
    assert not empty.plausible and empty.distance.estimate == 1
    assert "not plausible" in repr(empty) and good.to_dict()["k"] == 2
    assert theory.diagnose([5000, 3000, 4, 1, 0, 90], truncation=2).plausible
    assert len(good.plot().patches) == len(empty.plot().patches) == len(good.to_frame())


def test_any_function_of_the_probabilities():
    tail = theory.dirichlet_posterior(COUNTS, lambda p: p[2:].sum(), prior=0.5, alphabet_size=6)
    assert (tail.low, tail.high) == pytest.approx(stats.beta(53, 50).interval(0.95), abs=0.008)
    kept = theory.dirichlet_posterior(COUNTS, np.sum, truncation=2)
    assert kept.estimate == pytest.approx(51 / 103, abs=0.004)


@pytest.mark.parametrize(
    "options", [{}, {"prior": 0}, {"truncation": 2}, {"alphabet_size": 30, "prior": 0.1}]
)
def test_plain_draws_match_the_exact_entropy_moments(options):
    mean, variance = theory.entropy_moments(COUNTS, **options)
    drawn = theory.dirichlet_posterior(COUNTS, lambda p: special.entr(p).sum(), draws=10_000, **options)
    points = drawn.law.lower_points
    assert abs(points.mean() - mean) < 4 * math.sqrt(variance / 10_000)
    assert points.var() == pytest.approx(variance, rel=0.08)


CLASSES = {
    "few": ([1, 3, 40], [5, 2, 1], 2),
    "many": ([0.5, 1.5, 2.5, 30.5], [400, 150, 60, 7], 0),
    "thin unseen": ([0.004, 1.004, 5.004], [700, 6, 2], 0),
}


@pytest.mark.parametrize("name", CLASSES)
def test_draws_by_class_match_draws_by_symbol(name):
    shapes, sizes, rest = CLASSES[name]
    rng, orders = np.random.default_rng(2), np.array([0.5, 1, 2, 3])
    fast = renyi_draws(np.array(shapes, float), np.array(sizes, float), rest, orders, 4000, rng)
    gammas = rng.standard_gamma(np.append(rest, np.repeat(shapes, sizes)), (4000, sum(sizes) + 1))
    p = (gammas / gammas.sum(axis=1, keepdims=True))[:, 1:]
    for order, drawn in zip(orders, fast, strict=True):
        slow = special.entr(p).sum(axis=1) if order == 1 else np.log((p**order).sum(axis=1)) / (1 - order)
        assert stats.ks_2samp(drawn, slow).pvalue > 1e-3


@pytest.mark.parametrize("beta", [1e-9, 1e-3, 1])
def test_draws_match_the_exact_moments_on_600_million_symbols(beta):
    shapes, sizes = np.array([0, 1, 2, 900]) + beta, np.array([6e8, 4e3, 300, 2])
    drawn = renyi_draws(shapes, sizes, 0, np.ones(1), 4000, np.random.default_rng(3))[0]
    mean, variance = shannon_moments(shapes, sizes)
    assert abs(drawn.mean() - mean) < 4 * math.sqrt(variance / 4000)
    assert drawn.var() == pytest.approx(variance, rel=0.1)


def test_the_three_methods_agree_on_a_large_sample():
    counts, orders = [50_000, 30_000, 15_000, 5_000], (0.7, 1, 2)
    for truncation in (None, 2):
        estimate, law, _ = paper(counts, "gaussian", orders, truncation=truncation)
        low, high = law.limits(0.95)
        for method in ("dirichlet", "bootstrap"):
            other, law, notes = paper(counts, method, orders, truncation=truncation)
            assert (
                np.abs(np.array([other, *law.limits(0.95)]) - [estimate, low, high]) < 0.05 * (high - low)
            ).all()
            assert ("truncated" in notes[0]) == bool(truncation)
    assert estimate[0, 1] == pytest.approx(special.entr([0.5, 0.3]).sum())


def test_an_empty_sample_has_no_estimate():
    for method in ("dirichlet", "bootstrap", "gaussian"):
        estimate, law, _ = paper([[3, 1], [0, 0]], method)
        assert np.isnan([estimate, *law.limits(0.9)]).tolist() == [[[False], [True]]] * 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: paper([3, 1], "bootstrap", prior=1), "has none"),
        (lambda: paper([3, 1], "dirichlet", prior=0), "prior"),
        (lambda: paper([3, 1, 2], "dirichlet", alphabet_size=2), "3 distinct"),
        (lambda: paper([3, 1], "gaussian", orders=(0,)), "above 0"),
        (lambda: paper(cb.Counts.from_tokens(["a", "b", "a"]), "gaussian", truncation=1), "fixed before"),
        (lambda: theory.fisher_information([0.5, 0.2]), "add up to 1"),
        (lambda: theory.fisher_information([0.5, 0.5, 0]), "Cell 2"),
        (lambda: theory.pearson([1, 2, 3], [0.5, 0.5]), "one k"),
        (lambda: theory.truncate([62.5, 25, 12.5], 1), "probabilities"),
        (lambda: theory.cube_rule([0.5, 0.5]), "Give n"),
        (lambda: theory.diagnose([0, 0]), "no observation"),
        (lambda: theory.PolynomialDecay(1), "eta"),
        (lambda: theory.dirichlet_posterior([1, 2], np.sqrt), "one number"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(cb.InputError, match=message):
        call()

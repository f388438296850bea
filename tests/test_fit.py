import numpy as np
import pytest
from scipy import special, stats

import calibayes as cb
from calibayes.numerics import fit

NULLS = {
    "normal": ("normal", stats.norm(3, 2)),
    "lognormal": ("lognormal", stats.lognorm(0.6)),
    "exponential": ("exponential", stats.expon(scale=4)),
    "gamma": ("gamma", stats.gamma(0.7)),
    "weibull": ("weibull", stats.weibull_min(2.5)),
    "uniform": (stats.uniform(0, 3), stats.uniform(0, 3)),
}


def pvalues(family, law, n, repeats, change=lambda x: x):
    samples = change(law.rvs((repeats, n), random_state=n))
    return np.array([cb.fit_test(x, family, rng=seed).pvalue for seed, x in enumerate(samples)])


@pytest.mark.parametrize("name", NULLS)
def test_pvalues_are_uniform_under_the_family(name):
    assert stats.kstest(pvalues(*NULLS[name], 37, 300), "uniform").pvalue > 0.001


@pytest.mark.parametrize("rounding", [np.round, np.floor])
@pytest.mark.parametrize("name", NULLS)
def test_rounding_does_not_count_against_the_fit(name, rounding):
    family, law = NULLS[name]
    step = law.std() / 2 if name != "uniform" else 0.25
    assert (pvalues(family, law, 5000, 40, lambda x: rounding(x / step) * step) < 0.05).sum() <= 7


def test_rounding_to_significant_digits_and_discrete_laws():
    digits = np.vectorize(lambda value: float(f"{value:.2g}"))
    assert (pvalues("lognormal", stats.lognorm(1), 5000, 30, digits) < 0.05).sum() <= 6
    assert (pvalues(stats.poisson(3), stats.poisson(3), 500, 40) < 0.05).sum() <= 7


@pytest.mark.parametrize(
    ("family", "law"),
    [
        ("normal", stats.uniform()),
        ("normal", stats.t(5)),
        ("lognormal", stats.gamma(3)),
        ("exponential", stats.weibull_min(1.2)),
        ("gamma", stats.lognorm(0.8)),
        ("weibull", stats.lognorm(0.5)),
        (stats.uniform(), stats.beta(1.3, 1.3)),
        (stats.Normal(), stats.norm(0.2)) if hasattr(stats, "Normal") else (stats.norm(), stats.norm(0.2)),
    ],
)
def test_departures_are_found(family, law):
    x = law.rvs(2000, random_state=0)
    for verdict in (cb.fit_test(x, family), cb.fit_test(x.round(2), family)):
        assert verdict.reject and verdict.bayes_factor > 100
        assert "> 100" in repr(verdict) and "favours a departure" in verdict.sentence


@pytest.mark.parametrize("name", NULLS)
def test_a_large_sample_from_the_family_favours_it(name):
    family, law = NULLS[name]
    assert cb.fit_test(law.rvs(10**6, random_state=0), family).bayes_factor < 0.2


def test_power_matches_shapiro_wilk():
    laws = [stats.t(3), stats.gamma(4), stats.uniform()]
    ours = np.mean([pvalues("normal", law, 50, 200) < 0.05 for law in laws])
    theirs = np.mean(
        [stats.shapiro(x).pvalue < 0.05 for law in laws for x in law.rvs((200, 50), random_state=50)]
    )
    assert ours > theirs - 0.03


def test_the_bayes_factor_matches_plain_monte_carlo():
    rng, terms = np.random.default_rng(0), fit.sieve_terms([])
    counts = fit.cell_counts(rng.beta(1.5, 1.2, (1, 40)))
    variances, chances = fit.term_priors(0)
    theta = np.sqrt(variances[rng.choice(len(chances), 40_000, p=chances)]) * rng.normal(
        size=(40_000, len(terms.T))
    )
    tilts = theta @ terms.T
    logs = tilts @ counts[0] - 40 * special.logsumexp(
        tilts, b=np.diff(fit.EDGES, prepend=0, append=1), axis=1
    )
    assert fit.Sieve([]).log_bayes_factor(counts)[0] == pytest.approx(
        special.logsumexp(logs) - np.log(40_000), abs=0.4
    )


@pytest.mark.parametrize(("family", "law"), [("gamma", stats.gamma), ("weibull", stats.weibull_min)])
def test_parameters_are_scipys_and_follow_the_unit(family, law):
    x = law.rvs(1.7, size=300, random_state=2)
    shape, _, scale = law.fit(x, floc=0)
    plain, scaled = cb.fit_test(x, family), cb.fit_test(x[::-1] * 1e-9, family)
    assert list(plain.parameters.values()) == pytest.approx([shape, scale], rel=1e-3)
    assert scaled.bayes_factor == pytest.approx(plain.bayes_factor) and plain.bayes_factor < 1
    assert "favours it" in plain.sentence


def test_the_verdict_says_where_the_excess_lies():
    verdict = cb.fit_test(np.r_[stats.norm.rvs(size=500, random_state=0), np.linspace(4, 5, 15), np.nan])
    assert "to 5.000" in verdict.sentence and "1 row" in verdict.notes[0]
    assert verdict.plot().collections[1].get_offsets()[-1, 1] > 3


@pytest.mark.parametrize(
    ("x", "family", "message"),
    [
        ([1, 2, 3], "normal", "Too few"),
        ([2] * 9, "normal", "constant"),
        ([0, 1] * 9, "normal", "2 distinct"),
        ([0, 1, 2, 3, 4], "lognormal", "support"),
        ([-1, 1, 2, 3, 4], "exponential", "support"),
        ([0, 1, 2, 3, 4], stats.uniform(), "support"),
        ([0, 1, 2, 3, 4.5], stats.poisson(2), "4.5"),
        ([0, 1, 2, 3, np.inf], "normal", "infinite"),
        (range(9), "cauchy", "one of"),
        (range(9), stats.norm, "parameters set"),
        (range(9), stats.norm(0, -1), "valid parameters"),
    ],
)
def test_bad_input(x, family, message):
    with pytest.raises(cb.InputError, match=message):
        cb.fit_test(x, family)


@pytest.mark.parametrize(("family", "law"), [("normal", stats.norm()), ("exponential", stats.expon())])
def test_one_impossible_point_is_found_in_a_large_sample(family, law):
    x = law.rvs(100_000, random_state=np.random.default_rng(0))
    assert not cb.fit_test(x, family).reject
    verdict = cb.fit_test(np.append(x, 50), family)
    assert verdict.pvalue < 1e-6 and verdict.bayes_factor > 10 and "value 50" in verdict.sentence

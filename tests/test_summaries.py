import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import calibayes as cb
from calibayes.numerics.means import reach


def weighted_mean(x, weights):
    return weights @ x


def correlation(x, weights):
    covariance = np.cov(x.T, aweights=weights)
    return covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])


def weighted_median(x, weights):
    order = np.argsort(x)
    return x[order][np.searchsorted(weights[order].cumsum(), 0.5)]


@pytest.mark.parametrize(("n", "outlier"), [(4, 0), (15, 0), (300, 0), (300, 1e4)])
def test_the_saddlepoint_matches_dirichlet_draws(n, outlier):
    rng = np.random.default_rng(n)
    x = np.sort(np.append(rng.lognormal(size=n - 1), 1 + outlier))
    above, below = x[-1] - x.mean(), x.mean() - x[0]
    weights = rng.dirichlet(np.ones(n + 1), 30_000)
    upper = weights @ np.append(x, x[-1] + reach(x, above, below, n))
    lower = weights @ np.append(x, x[0] - reach(-x[::-1], below, above, n))
    for level in (0.5, 0.95):
        low, high = cb.mean(x, level=level).interval()
        tail = (1 - level) / 2
        assert [(lower < low).mean(), (upper > high).mean()] == pytest.approx([tail, tail], rel=0.13)


@pytest.mark.parametrize(("ones", "n"), [(0, 20), (3, 20), (20, 20), (7, 5000)])
def test_zeros_and_ones_get_clopper_and_pearsons_interval(ones, n):
    result = cb.mean(np.arange(n) < ones)
    assert result.interval() == pytest.approx(stats.binomtest(ones, n).proportion_ci())


@pytest.mark.parametrize("law", [stats.lognorm(1), stats.gamma(0.5), stats.nbinom(0.4, 0.1), stats.norm()])
def test_the_mean_covers_at_20_points(law):
    study = cb.coverage(cb.mean, lambda rng, n: law.rvs(n, random_state=rng), law.mean(), 20, 600, levels=())
    assert study.low > 0.92
    assert study.width < 1.3 * 2 * stats.t.ppf(0.975, 19) / 20**0.5 * 0.987 or law.dist.name != "norm"


@pytest.mark.parametrize("scale", [1e-300, -3, 1e300])
def test_units_and_order_do_not_matter(scale):
    x = np.random.default_rng(0).gamma(2, size=150)
    for call in (cb.mean, cb.quantile):
        moved, plain = call((x[::-1] + 7) * scale), call(x)
        assert sorted(np.array(moved.interval()) / scale - 7) == pytest.approx(plain.interval(), rel=1e-9)
        assert moved.estimate / scale - 7 == pytest.approx(plain.estimate)


def test_bounds_hold_the_limits():
    assert 0 < cb.mean([0.01, 0.02, 9], bounds=(0, None)).low < 1
    assert cb.mean([5, 5, 5], bounds=(1, 5)).interval() == pytest.approx((1 + 4 * 0.025 ** (1 / 3), 5))
    assert cb.mean([3, 3, 3], bounds=(1, 5)).interval() == pytest.approx((1.585, 4.415), abs=0.02)
    assert cb.quantile([1, 2, 3], bounds=(0, 9)).interval() == (0, 9)


def test_constant_data_bound_nothing():
    for result in (cb.mean([5.0] * 9), cb.functional([5.0] * 9, weighted_mean)):
        assert result.estimate == pytest.approx(5) and result.interval() == (-np.inf, np.inf)
        assert "equal" in result.notes[0]


@pytest.mark.parametrize("q", [0.001, 0.1, 0.5, 0.97])
def test_a_quantile_has_the_tightest_exact_limits_at_every_n(q):
    for n in [*range(2, 70), 1000, 54_321]:
        low, high = np.clip(cb.quantile(np.arange(1, n + 1), q).interval(), 0, n + 1)
        below = stats.binom(n, q)
        assert below.cdf(low - 1) <= 0.025 < below.cdf(low)
        assert below.sf(high - 1) <= 0.025 < below.sf(high - 2)


def test_quantiles_cover_with_ties():
    q = [0.25, 0.5, 0.9]
    study = cb.coverage(
        lambda x: cb.quantile(x, q), lambda rng, n: rng.poisson(2, n), stats.poisson(2).ppf(q), 40
    )
    assert (study.rate >= 0.95).all()


def test_quantile_notes_explain_odd_limits():
    assert "72 points" in cb.quantile(range(30), 0.95).notes[0]
    assert "tie" in cb.quantile([1] + [2] * 30 + [3]).notes[0]
    x = np.random.default_rng(1).normal(size=41)
    assert cb.quantile(x, [0.1, 0.5]).sel(order=0.1).estimate == pytest.approx(np.quantile(x, 0.1))


@pytest.mark.parametrize("n", [25, 600])
def test_functional_agrees_with_the_closed_forms(n):
    x = np.random.default_rng(n).lognormal(size=n)
    for drawn, exact in (
        (cb.functional(x, weighted_mean), cb.mean(x)),
        (cb.functional(x, weighted_median), cb.quantile(x)),
    ):
        assert drawn.interval() == pytest.approx(exact.interval(), abs=0.1 * (exact.high - exact.low))
    assert cb.functional(x, weighted_mean, vectorized=True).high == pytest.approx(
        cb.functional(x, weighted_mean).high
    )


def test_a_correlation_of_a_frame_with_gaps():
    rows = np.random.default_rng(2).multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 400)
    result = cb.functional(pd.DataFrame([*rows, [None, 1]]), correlation, draws=500)
    assert result.interval() == pytest.approx(stats.pearsonr(*rows.T).confidence_interval(), abs=0.03)
    assert result.n == 400 and "1 row" in result.notes[0]


def test_memory_is_flat_in_the_draws():
    x = np.arange(2000.0)
    tracemalloc.start()
    cb.functional(x, weighted_mean, draws=4000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * 4000 * 8 / 10


@pytest.mark.parametrize("call", [cb.mean, cb.quantile, lambda x: cb.functional(x, weighted_mean)])
def test_compare_and_pickle(call):
    x = np.random.default_rng(3).normal(size=200)
    kept, a = x.copy(), call(x + 1)
    gap = cb.compare(pickle.loads(pickle.dumps(a)), call(x))
    assert gap.estimate == pytest.approx(1) and gap.probability > 0.999
    assert 1.3 < (gap.high - gap.low) / (a.high - a.low) < 1.8
    assert np.array_equal(x, kept)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cb.mean([]), "Too few"),
        (lambda: cb.mean([1, np.nan]), "Too few"),
        (lambda: cb.mean([1, np.inf, 2]), "infinite"),
        (lambda: cb.quantile([1, "a", 2]), "'a'"),
        (lambda: cb.quantile([1, 2, 3], 50), "0.5"),
        (lambda: cb.mean([1, 2, 3], bounds=(0, 2)), "outside"),
        (lambda: cb.mean([1, 2, 3], bounds=0), "pair"),
        (lambda: cb.mean([1, 2, 3], bounds=(4, 0)), "below the upper"),
        (lambda: cb.functional([1, 2, 3], np.mean), r"statistic\(x, weights\) raised"),
        (lambda: cb.functional([1, 2, 3], lambda x, w: x.mean()), "must use them"),
        (lambda: cb.functional([1, 2, 3], lambda x, w: x * w), "one number"),
        (lambda: cb.functional([1, 2, 3], lambda x, w: np.nan), "finite"),
        (lambda: cb.functional(np.array([3.0, 1, 2]), lambda x, w: x.sort()), "read-only"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(cb.InputError, match=message):
        call()

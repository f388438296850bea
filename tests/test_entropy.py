import json
import math
import pickle

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import calibayes as cb
from calibayes.numerics import subsampling, tail
from studies import inext, populations

ORDERS = (0, 0.3, 0.5, 1, 1.2, 1.7, 2, 2.5, 3, 8, 64, math.inf)
COUNTS = [46, 22, 17, 15, 9, 8, 6, 4, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1]


@pytest.fixture(scope="module")
def reference(shared):
    return json.loads((shared / "reference.json").read_text())["samples"].values()


def test_plugin_gives_what_vegan_prints(reference):
    for sample in reference:
        orders = [float(order) for order in sample["renyi"]]
        found = cb.entropy(counts=sample["counts"], order=orders, method="plugin")
        np.testing.assert_allclose(found.estimate, list(sample["renyi"].values()), rtol=1e-12)
        hill = cb.diversity(counts=sample["counts"], order=orders, method="plugin")
        np.testing.assert_allclose(hill.estimate, list(sample["hill"].values()), rtol=1e-12)
        assert found.sample_coverage == pytest.approx(sample["coverage_unrounded"], rel=1e-12)
        assert (found.n, found.distinct) == (sample["n"], sample["specnumber"])


def test_the_studies_stand_in_for_inext_gives_its_figures(reference):
    for sample in reference:
        counts = np.array(sample["counts"])
        assert np.exp(inext.shannon(counts)) == pytest.approx(sample["asymptotic"][1]["Estimator"], rel=1e-6)
        assert inext.simpson(counts) == pytest.approx(sample["asymptotic"][2]["Estimator"])
        doubled = next(row for row in sample["curve"] if row["m"] == 2 * sample["n"] and row["Order.q"] == 0)
        assert inext.richness(counts, 2 * sample["n"]) == pytest.approx(doubled["qD"])


def test_labels_are_not_taken_as_counts():
    assert cb.entropy(tokens=[2, 2, 2, 7]).observed == pytest.approx(0.562335, abs=1e-6)
    assert cb.entropy(counts=[2, 2, 2, 7]).observed == pytest.approx(1.197238, abs=1e-6)
    with pytest.raises(TypeError, match=r"counts=.*tokens="):
        cb.entropy([2, 2, 2, 7])


def test_an_empty_sample_has_no_estimate_and_a_reason():
    result = cb.entropy(counts={"A": [3, 1], "B": [0, 0]})
    assert result.sel(sample="A").observed == pytest.approx(0.562335, abs=1e-6)
    assert np.isnan([result.estimate[1], result.low[1], result.high[1], result.observed[1]]).all()
    assert "No estimate for sample 'B'" in str(result)
    with pytest.raises(cb.InputError, match="no observations"):
        cb.entropy(counts=[0, 0])


def test_the_unit_is_always_shown():
    nats, bits = (cb.entropy(counts=[4, 2, 1, 1], base=base) for base in (math.e, 2))
    assert (nats.observed, bits.observed) == pytest.approx((1.213008, 1.75), abs=1e-6)
    assert "(nats)" in str(nats) and "(bits)" in str(bits)
    assert bits.interval(0.8) == pytest.approx(np.divide(nats.interval(0.8), math.log(2)))
    assert "independent draws" in str(nats)


def test_order_two_is_the_inverse_of_simpsons_sum():
    result = cb.diversity(counts=[3, 1], order=2)
    assert result.observed == pytest.approx(1.6)
    assert "effective species" in str(result)


def test_percentages_are_refused():
    with pytest.raises(cb.InputError, match="number of observations"):
        cb.entropy(counts=[62.5, 25.0, 12.5])


def test_billions_of_reads():
    result = cb.entropy(counts=[3_000_000_000, 1_000_000_000])
    assert result.n == 4_000_000_000
    assert result.estimate == pytest.approx(0.562335, abs=1e-6)
    error = math.log(3) * math.sqrt(0.75 * 0.25 / 4e9)
    assert result.high - result.low == pytest.approx(3.92 * error, rel=0.01)


def test_small_samples_always_answer_and_describe_the_users_data():
    assert len({cb.entropy(counts=[4, 1, 1], rng=seed).high for seed in range(200)}) == 1
    assert math.isfinite(cb.entropy(counts=[4, 1, 1]).high)
    result = cb.entropy(counts=[6, 2, 1])
    assert result.distinct == 3
    assert result.notes == ("The intervals assume independent draws.",)


def test_cost_follows_the_distinct_counts():
    data = cb.Counts([400_000, 90_000, 9999, 1])
    assert len(data.histograms.count) == 4
    assert cb.entropy(data).estimate == pytest.approx(stats.entropy([400_000, 90_000, 9999, 1]), abs=1e-4)


def test_one_symbol_and_all_singletons():
    lone = cb.entropy(counts=[100], order=(0.5, 1, 2, 3))
    np.testing.assert_allclose([lone.estimate, lone.low], 0, atol=1e-12)
    assert (lone.high > 0).all() and lone.high[1] < 0.3
    assert cb.entropy(counts=[1]).estimate == 0
    singles = cb.entropy(counts=[1] * 50)
    assert math.log(50) < singles.low < singles.estimate < singles.high == math.inf
    assert "Too few symbols repeat" in str(singles)
    assert math.isinf(cb.entropy(counts=[3, *[1] * 50]).high)
    assert math.isfinite(cb.entropy(counts=[4, *[1] * 50]).high)


def test_a_handful_of_observations_does_not_suggest_dozens_of_species():
    assert 3 < cb.diversity(counts=[2, 1, 1], order=1).estimate < 8


@pytest.mark.parametrize("n", [2, 3, 5, 9, 12])
@pytest.mark.parametrize("size", [2, 6, 30])
def test_tiny_samples_cover(size, n):
    population = populations.uniform(size)
    study = cb.coverage(
        lambda c: cb.entropy(counts=c, order=(0.5, 1, 2)), population.counts, [math.log(size)] * 3, n, 100
    )
    assert (study.rate >= 0.95 - 3.5 * math.sqrt(0.95 * 0.05 / 100)).all()


def test_order_zero_is_a_lower_bound():
    result = cb.diversity(counts=COUNTS, order=0)
    assert len(COUNTS) <= result.low + 1e-9 <= result.estimate < result.high == math.inf
    assert "lower bound" in str(result)
    assert cb.diversity(counts=COUNTS, order=0, alphabet_size=40).high == pytest.approx(40)


def test_a_known_alphabet_tightens():
    free, bounded = cb.entropy(counts=COUNTS), cb.entropy(counts=COUNTS, alphabet_size=22)
    assert bounded.high - bounded.low < free.high - free.low
    assert cb.entropy(counts=[1] * 10, alphabet_size=20).high == pytest.approx(math.log(20))
    with pytest.raises(cb.InputError, match="alphabet_size is 5"):
        cb.entropy(counts=COUNTS, alphabet_size=5)


@pytest.mark.parametrize("counts", [COUNTS, [10**9, 10**8, 5, 1, 1], [3] * 5 + [1] * 200])
@pytest.mark.parametrize("step", [1e-12, 1e-8, 1e-6, 1e-4])
def test_continuous_through_order_one(counts, step):
    result = cb.entropy(counts=counts, order=(1 - step, 1, 1 + step))
    for values in (result.estimate, result.low, result.high, result.observed):
        np.testing.assert_allclose(values, values[1], atol=1e-6 + 200 * step)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 12) | st.integers(1, 10**12), min_size=1, max_size=40))
def test_any_counts_give_ordered_limits_whatever_their_order(counts):
    result = cb.entropy(counts=counts, order=ORDERS)
    inner = result.interval(0.5)
    steps = np.diff(
        [np.zeros(len(ORDERS)), result.low, inner[0], result.estimate, inner[1].clip(max=1e9)], axis=0
    )
    assert (steps >= -1e-9).all()
    assert (result.high >= inner[1]).all()
    assert (result.estimate[:3] >= result.estimate[3]).all() and (
        result.estimate[4:] <= result.estimate[3]
    ).all()
    np.testing.assert_array_equal(cb.entropy(counts=[0, *counts[::-1]], order=ORDERS).high, result.high)


def test_a_table_gives_each_row_its_own_answer():
    rng = np.random.default_rng(0)
    table = rng.multinomial(rng.integers(5, 3000, 300), rng.dirichlet(np.full(400, 0.2)))
    before = table.copy()
    dense = cb.diversity(counts=table, order=(0.5, 1, 2))
    np.testing.assert_array_equal(table, before)
    np.testing.assert_allclose(
        cb.diversity(counts=scipy.sparse.csc_array(table), order=(0.5, 1, 2)).high, dense.high
    )
    for row in (0, 127, 128, 299):
        alone = cb.diversity(counts=table[row], order=(0.5, 1, 2))
        picked = dense.sel(sample=row)
        np.testing.assert_allclose(
            [picked.estimate, picked.low, picked.high], [alone.estimate, alone.low, alone.high], rtol=1e-6
        )


@pytest.mark.parametrize("order", [2, 3])
def test_whole_orders_are_the_unbiased_power_sums(order):
    counts = np.array(COUNTS)
    unbiased = special.comb(counts, order).sum() / special.comb(counts.sum(), order)
    assert cb.entropy(counts=counts, order=order).estimate == pytest.approx(np.log(unbiased) / (1 - order))


def test_without_singletons_shannon_is_zhangs_estimator():
    counts = np.array([40, 25, 9, 6])
    zhang = sum(count / 80 * sum(1 / k for k in range(count, 80)) for count in counts)
    result = cb.entropy(counts=counts)
    assert result.estimate == pytest.approx(zhang)
    assert result.observed == pytest.approx(1.150118, abs=1e-6)
    assert not any("filtered" in note for note in result.notes)


def test_the_quick_digamma_is_scipys():
    x = np.geomspace(0.5, 1e15, 5000)
    np.testing.assert_allclose(subsampling.mean_digamma(x, 0), special.digamma(x), rtol=1e-14, atol=1e-14)
    small = x[x < 500]
    plain = (special.gammaln(small + 0.5) - special.gammaln(small)) / 0.5
    np.testing.assert_allclose(subsampling.mean_digamma(small, 0.5), plain, atol=1e-9)


def test_the_variance_with_extras_is_that_of_the_summed_function():
    sample = tail.Sample(cb.Counts([COUNTS, [12, 11, 10, 3, *[1] * 14]]).histograms)
    extras = np.random.default_rng(0).normal(size=(2, 2, tail.SPAN))
    places = np.minimum(sample.counts, tail.SPAN + 1).astype(int)
    first, second = (np.pad(extra, ((0, 0), (1, 1)))[sample.histograms.owner, places] for extra in extras)
    g = np.sqrt(sample.counts)
    plain = np.subtract(sample.noise(g + first)[:2], sample.noise(second)[:2])
    np.testing.assert_allclose(np.array(sample.noise(g, extras)[:2])[:, 1], plain)


@pytest.mark.parametrize(
    ("name", "n"),
    [
        ("uniform 200", 20),
        ("coin 0.02", 100),
        ("Zipf 1", 1000),
        ("two levels", 1000),
        ("bits 0.1 x 20", 10_000),
        ("Markov words", 1000),
        ("Weibull 3", 100),
    ],
)
def test_intervals_cover(name, n):
    population = (populations.TUNING | populations.HELD_OUT)[name]()
    orders = (0.5, 1, 2, 3)
    truth = [population.entropy(order) for order in orders]
    study = cb.coverage(
        lambda counts: cb.entropy(counts=counts, order=orders), population.counts, truth, n, 100
    )
    assert (study.rate >= 0.95 - 3.5 * math.sqrt(0.95 * 0.05 / 100)).all()


def test_real_populations_have_less_error_than_inext(shared):
    rng, ratios = np.random.default_rng(0), []
    for population in populations.real().values():
        drawn = [population.counts(rng, 1000) for _ in range(20)]
        errors = (
            np.array([[cb.entropy(counts=each).estimate, inext.shannon(each)] for each in drawn])
            - population.entropy()
        )
        ratios.append(np.divide(*np.sqrt((errors**2).mean(axis=0))))
    assert stats.gmean(ratios) < 0.7


def test_results_pickle_without_their_data():
    counts = np.arange(1, 100_000)
    result = cb.diversity(counts=counts)
    stored = pickle.dumps(result)
    assert len(stored) < 20_000
    assert pickle.loads(stored).interval(0.9)[1].tolist() == result.interval(0.9)[1].tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": -1}, "order must be"),
        ({"order": []}, "order must be"),
        ({"order": "1"}, "order must be"),
        ({"order": math.nan}, "order must be"),
        ({"base": 1}, "base must be above 1"),
        ({"level": 95}, "give 0.95"),
        ({"method": "chao"}, "method must be one of"),
        ({"alphabet_size": 30.5}, "whole number"),
        ({"prior": 1}, "belong to method"),
        ({"min_count": 2}, "hold a count of 1"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(cb.InputError, match=message):
        cb.entropy(counts=COUNTS, **options)


@pytest.mark.parametrize(("n", "fewest"), [(10, 16), (20, 58), (50, 349)])
def test_all_singletons_allow_the_smallest_alphabet_that_could_give_them(n, fewest):
    assert 0.024 < np.prod(1 - np.arange(n) / fewest) < 0.03  # the birthday problem
    for size in (None, 2 * fewest):
        result = cb.diversity(counts=[1] * n, order=(0.5, 1, 2), alphabet_size=size)
        assert (result.low <= fewest).all()
        assert result.high == pytest.approx([size or np.inf] * 3)


def test_an_estimate_at_the_alphabets_limit_is_not_certain():
    result = cb.diversity(counts=[1] * 50, order=(0, 1), alphabet_size=256)
    assert result.estimate == pytest.approx([256, 256])
    assert result.low[0] >= 50 and result.low[1] < 250


def test_bytes_hold_at_most_eight_bits(tmp_path):
    noise = np.random.default_rng(0).bytes(5000)
    (tmp_path / "noise").write_bytes(noise)
    read = cb.read_counts(tmp_path / "noise", kind="bytes")
    for data in (cb.Counts.from_tokens(noise), read):
        assert cb.entropy(data, base=2).high == pytest.approx(8, abs=1e-12)
    assert (read + read).alphabet_size == 256 and (read + cb.Counts({"a": 1})).alphabet_size is None
    assert cb.entropy(tokens=noise, block=2, base=2).high == pytest.approx(16, abs=1e-12)

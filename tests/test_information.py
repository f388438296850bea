import math

import numpy as np
import pytest
from scipy import special, stats

import calibayes as cb
from studies import information as laws

LEAST = 0.95 - 3.5 * math.sqrt(0.95 * 0.05 / 100)


def limits(result):
    return result.estimate, result.low, result.high


@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.98, 0.02], laws.zipf(30), laws.zipf(5000)])
def test_shuffled_and_sorted_tokens_give_their_counts_answer(shares):
    rng = np.random.default_rng(0)
    for n in (150, 3000):
        for _ in range(25):
            tokens = rng.choice(len(shares), n, p=shares)
            expected = limits(cb.entropy(counts=np.bincount(tokens), min_count=1))
            assert limits(cb.entropy(tokens=tokens)) == expected
        assert limits(cb.entropy(tokens=np.sort(tokens))) == expected


@pytest.mark.parametrize(
    "source", [laws.sticky(np.array([0.2, 0.8]), 0.9), laws.sticky(laws.zipf(500), 0.5), laws.urns(100, 100)]
)
def test_dependent_tokens_are_covered(source):
    sampler, shares = source
    ordered = cb.coverage(
        lambda drawn: cb.entropy(tokens=drawn[0]), sampler, stats.entropy(shares), 2000, 100
    )
    counted = cb.coverage(
        lambda drawn: cb.entropy(counts=np.bincount(drawn[0])), sampler, stats.entropy(shares), 2000, 100
    )
    assert ordered.rate >= LEAST and counted.rate < 0.6


def test_the_effective_size_is_that_of_the_chain():
    tokens = laws.sticky(np.array([0.2, 0.8]), 0.8)[0](np.random.default_rng(1), 100_000)[0]
    result = cb.entropy(tokens=tokens)
    assert 0.5 < result.effective_n / (100_000 * 0.2 / 1.8) < 1.3
    assert "not the entropy rate" in str(result)


def test_slow_change_beyond_the_first_tokens_is_seen():
    rng = np.random.default_rng(6)
    bits = rng.random(120_000) < np.repeat(rng.uniform(0.1, 0.5, 12), 10_000)
    assert cb.entropy(tokens=bits).effective_n < 1000


def test_clusters_count_in_any_row_order():
    sampler, shares = laws.urns(100, 50)

    def shuffled(rng, n):
        return np.array(sampler(rng, n))[:, rng.permutation(n)]

    study = cb.coverage(
        lambda rows: cb.entropy(tokens=rows[0], clusters=rows[1]), shuffled, stats.entropy(shares), 2000, 100
    )
    assert study.rate >= LEAST
    with pytest.raises(cb.InputError, match="one cluster"):
        cb.entropy(tokens="abcabc", clusters=[1] * 6)


def test_blocks_are_words_of_consecutive_symbols():
    bits = np.random.default_rng(2).random(20_000) < 0.3
    result = cb.entropy(tokens=bits, block=3)
    assert result.distinct == 8 and result.low < 3 * stats.entropy([0.3, 0.7]) < result.high
    assert "block of 3" in str(result)


def test_incidence_rarefaction_is_the_mean_over_subsets_of_units():
    found = (np.random.default_rng(3).random((12, 40)) < np.linspace(0.02, 0.7, 40)).astype(int)
    held = found.sum(axis=0)
    data = cb.Counts.from_incidence(found)
    curve = cb.rarefaction(data, depth=[1, 5, 12], order=(0, 1, 2))
    np.testing.assert_allclose(
        curve.estimate[0], [(1 - special.comb(12 - held, t) / special.comb(12, t)).sum() for t in (1, 5, 12)]
    )
    np.testing.assert_allclose(curve.estimate[:, 0], found.sum() / 12)
    np.testing.assert_allclose(
        curve.estimate[1:, 2], [np.exp(stats.entropy(held)), held.sum() ** 2 / (held @ held)]
    )
    frequencies = cb.diversity(cb.Counts.from_incidence(frequencies=held, units=12))
    np.testing.assert_allclose(frequencies.estimate, cb.diversity(data).estimate)
    assert frequencies.units == 12


def test_incidence_intervals_cover():
    chances = np.minimum(np.random.default_rng(4).lognormal(-3, 1.2, 200), 0.9)
    shares = chances / chances.sum()
    study = cb.coverage(
        lambda found: cb.diversity(cb.Counts.from_incidence(found)),
        lambda rng, units: (rng.random((units, 200)) < chances).astype(int),
        [np.exp(stats.entropy(shares)), 1 / (shares @ shares)],
        10,
        100,
    )
    assert (study.rate >= LEAST).all()


def test_columns_and_their_table_agree_whatever_the_labels():
    rng = np.random.default_rng(5)
    x = rng.integers(6, size=300)
    y = (x + rng.integers(3, size=300)) % 7
    table = stats.contingency.crosstab(x, y).count
    result = cb.mutual_information(x, y)
    assert result.observed == pytest.approx(
        stats.entropy(table.sum(0)) + stats.entropy(table.sum(1)) - stats.entropy(table.ravel())
    )
    by_x = np.argsort(x, kind="stable")
    for other in (
        cb.mutual_information(counts=table),
        cb.mutual_information(y, x),
        cb.mutual_information([f"x{value}" for value in x], 10.0 * y),
        cb.mutual_information(x[by_x], y[by_x]),
    ):
        assert limits(other) == pytest.approx(limits(result))
    left = cb.conditional_entropy(x, given=y)
    assert left.observed == pytest.approx(stats.entropy(table.sum(1)) - result.observed)
    assert limits(cb.conditional_entropy(counts=table)) == pytest.approx(limits(left))


@pytest.mark.parametrize(
    "name",
    ["2x2 independent", "2x2 weak", "30x30 channel", "100x100 independent Zipf", "100x100 nearly certain"],
)
def test_information_intervals_cover_and_reach_zero(name):
    law = laws.joint_laws()[name]
    truth = round(stats.entropy(law.sum(0)) + stats.entropy(law.sum(1)) - stats.entropy(law.ravel()), 10)
    study = cb.coverage(
        lambda t: cb.mutual_information(counts=t),
        lambda rng, n: rng.multinomial(n, law.ravel()).reshape(law.shape),
        truth,
        1000,
        100,
    )
    assert study.rate >= LEAST and study.lows.min() >= 0


def test_two_unrelated_chains_are_not_found_related():
    chain = laws.sticky(np.ones(4) / 4, 0.9)[0]
    study = cb.coverage(
        lambda pair: cb.mutual_information(*pair),
        lambda rng, n: (chain(rng, n)[0], chain(rng, n)[0]),
        0,
        2000,
        60,
    )
    assert study.rate >= 0.85


def test_missing_rows_are_left_out_and_bad_columns_refused():
    result = cb.mutual_information(["a", None, "b", "a"], [1, 2, float("nan"), 1])
    assert result.n == 2 and "Left out 2 rows" in str(result)
    with pytest.raises(cb.InputError, match="y holds continuous values"):
        cb.mutual_information([0, 1] * 50, np.linspace(0, 1, 100))
    with pytest.raises(cb.InputError, match="same length"):
        cb.mutual_information([1, 2], [1])
    with pytest.raises(cb.InputError, match="no observations"):
        cb.mutual_information([], [])
    with pytest.raises(TypeError, match="counts="):
        cb.mutual_information([[1, 2], [3, 4]])
    assert cb.mutual_information([0.5, 1.5] * 20, "ab" * 20).estimate > 0.6


def test_a_function_of_a_long_alphabet_tells_nearly_all():
    y = np.random.default_rng(2).choice(300, (20, 100), p=laws.zipf(300, 0.7))
    lost = [cb.entropy(tokens=row % 20).estimate - cb.mutual_information(row % 20, row).estimate for row in y]
    assert np.mean(lost) < 0.2


def test_a_few_runs_of_a_rare_symbol_are_dependence():
    tokens = np.zeros(2000, int)
    for start in (
        50,
        130,
        190,
        420,
        480,
        510,
        700,
        1320,
        1400,
        1890,
    ):  # ten pairs, where chance would give 0.2
        tokens[start : start + 2] = 1
    assert cb.entropy(tokens=tokens).effective_n < 2000
    assert "effective_n" not in cb.entropy(tokens=np.random.default_rng(0).permutation(tokens)).details

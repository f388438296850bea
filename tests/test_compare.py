import numpy as np
import pandas
import pytest
from scipy import stats

import calibayes as cb

SHARES = np.random.default_rng(0).dirichlet(np.full(300, 0.3))


def samples(rng, depths, powers=1.0):
    shares = SHARES ** np.reshape(powers, (-1, 1))
    return rng.multinomial(depths, shares / shares.sum(axis=1, keepdims=True))


def test_a_difference_of_normal_estimates_adds_their_variances():
    a, b = cb.entropy(counts=[70_000, 30_000]), cb.entropy(counts=[70_000, 30_000][::-1])
    difference = cb.compare(a, b)
    assert difference.high - difference.low == pytest.approx(np.sqrt(2) * (a.high - a.low), rel=0.02)
    assert difference.probability == pytest.approx(0.5, abs=0.01)


def test_swapping_negates():
    a, b = cb.diversity(counts=[30, 9, 4, 2, 1, 1]), cb.diversity(counts=[12, 11, 8, 8, 3, 1, 1, 1])
    forward, backward = cb.compare(a, b), cb.compare(b, a)
    np.testing.assert_allclose(
        [forward.low, forward.probability], [-backward.high, 1 - backward.probability], atol=1e-9
    )


def test_unbounded_estimates_give_unbounded_differences():
    difference = cb.compare(cb.entropy(counts=[1] * 30), cb.entropy(counts=[20, 10]))
    assert 0 < difference.low < difference.high == np.inf


def test_the_same_data_are_refused():
    rng = np.random.default_rng(1)
    x, y = rng.integers(5, size=(2, 500))
    table = cb.entropy(counts=[[5, 3, 1], [4, 4, 2]])
    for a, b in (
        (table, table),
        (table.sel(sample=0), table.sel(sample=0)),
        (cb.entropy(tokens=x), cb.entropy(tokens=list(x), order=2)),
        (cb.entropy(tokens=x), cb.conditional_entropy(x, given=y)),
        (cb.mean(x + 0.5), cb.quantile(x + 0.5, 0.5)),
    ):
        with pytest.raises(cb.InputError, match=r"same data.*mutual_information"):
            cb.compare(a, b)
    assert cb.compare(table.sel(sample=0), table.sel(sample=1)).sample == "0 - 1"
    assert cb.compare(cb.entropy(tokens=x), cb.entropy(tokens=y)).low < 0


def test_unlike_estimates_are_refused():
    with pytest.raises(cb.InputError, match="same unit"):
        cb.compare(cb.entropy(counts=[5, 3]), cb.entropy(counts=[5, 4], base=2))
    with pytest.raises(cb.InputError, match="must be an Estimate"):
        cb.compare(1.0, 2.0)


def test_groups_that_vary_much_get_welchs_interval_or_the_paired_one():
    rng = np.random.default_rng(2)
    table = samples(rng, [10**6] * 12, rng.uniform(0.6, 1.4, 12))
    values = cb.diversity(counts=table, order=1, depth=10**6).estimate
    groups = ["a"] * 6 + ["b"] * 6
    for subjects, test in (
        (None, stats.ttest_ind(values[:6], values[6:], equal_var=False)),
        ([*range(6)] * 2, stats.ttest_rel(values[:6], values[6:])),
    ):
        result = cb.compare_groups(table, groups, subjects, order=1)
        assert (result.low, result.high) == pytest.approx(tuple(test.confidence_interval()), rel=1e-3)
        assert 2 * min(result.probability, 1 - result.probability) == pytest.approx(test.pvalue, abs=0.01)
        assert result.independent_units == (12 if subjects is None else 6)


def test_repeated_subjects_at_unequal_depths_raise_few_false_alarms():
    def study(rng, n):
        return samples(rng, np.repeat([n, 10 * n], 24), np.repeat(rng.lognormal(0, 0.08, 12), 4))

    groups, subjects = np.repeat(["a", "b"], 24), np.repeat(np.arange(12), 4)
    named, ignored = (
        cb.coverage(lambda t, s=s: cb.compare_groups(t, groups, s, order=1), study, 0, 500, 100).rate
        for s in (subjects, None)
    )
    assert named >= 0.95 - 3 * np.sqrt(0.95 * 0.05 / 100) > ignored


def test_groups_by_name_and_what_is_left_out():
    table = pandas.DataFrame(
        samples(np.random.default_rng(3), [900, 800, 700, 600, 500, 0, 400]), index=list("abcdefg")
    )
    groups = {"d": "y", "a": "x", "b": "x", "c": "y", "e": "z", "f": "z", "g": "", "extra": "x"}
    result = cb.compare_groups(table, groups)
    assert result.samples == ("x - y", "x - z", "y - z") and result.depth == 500
    notes = " ".join(result.notes)
    assert (
        "table of counts: 'extra'" in notes and "no observations: 'f'" in notes and "no group: 'g'" in notes
    )
    np.testing.assert_allclose(cb.compare_groups(table, pandas.Series(groups)).low, result.low)
    assert len(result.plot().figure.axes) == 4


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (["a"] * 3, "got 1"),
        (["a", "b"], "2 values for 3 samples"),
        ({"p": "a"}, "No sample of the table"),
        ("abc", "a label for each"),
    ],
)
def test_bad_groups(groups, message):
    with pytest.raises(cb.InputError, match=message):
        cb.compare_groups([[5, 3], [4, 4], [6, 1]], groups)

import json
import math

import numpy as np
import pytest
from scipy import special, stats

import calibayes as cb
from calibayes.numerics import subsampling
from studies import populations

COUNTS = np.array([46, 22, 17, 15, 9, 8, 6, 4, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1])


def test_agrees_with_vegan_and_inext(shared):
    for sample in json.loads((shared / "reference.json").read_text())["samples"].values():
        depths = [int(depth) for depth in sample["rarefy"]]
        found = cb.rarefaction(counts=sample["counts"], depth=depths).estimate
        np.testing.assert_allclose(found, list(sample["rarefy"].values()), rtol=1e-9)
        for row in sample["curve"]:
            if row["m"] <= sample["n"]:
                ours = cb.diversity(counts=sample["counts"], order=row["Order.q"], depth=row["m"])
                assert (ours.estimate, ours.sample_coverage) == pytest.approx(
                    (row["qD"], row["SC"]), rel=1e-7
                )
        for row in sample["at_coverage"]:
            if row["m"] <= sample["n"]:
                ours = cb.diversity(counts=sample["counts"], order=row["Order.q"], sample_coverage=row["SC"])
                assert (ours.depth, ours.estimate) == pytest.approx((row["m"], row["qD"]), rel=2e-4)


@pytest.mark.parametrize("total", [60, 5000, 10**6])
def test_subsampling_matches_the_hypergeometric_law(total):
    for count in (1, 7, 9, total // 10, total // 2, total - 1, total):
        for depth in (1, 5, total // 7, total // 2, total - 1, total):
            law, mean = stats.hypergeom(total, count, depth), count * depth / total
            k = np.arange(
                max(law.support()[0], int(mean) - 3000), min(law.support()[1], int(mean) + 3000) + 1
            )
            chances = np.exp(law.logpmf(k))
            arguments = [np.array([float(value)]) for value in (total, count, depth)]
            assert subsampling.jensen_gap(*arguments) == pytest.approx(
                chances @ special.kl_div(k, mean), abs=2e-6
            )
            assert np.exp(subsampling.log_chance_missed(*arguments)) == pytest.approx(
                np.exp(law.logpmf(0)), abs=1e-8
            )


def test_billions_of_reads_rarefy_like_the_population():
    found = cb.rarefaction(counts=[3 * 10**12, 10**12], depth=10, order=(0, 1, 2))
    population = populations.Population.of([3, 1])
    np.testing.assert_allclose(
        found.estimate[:, 0], [population.hill_at(10, order) for order in (0, 1, 2)], rtol=1e-8
    )
    assert (found.high - found.low < 1e-4).all()


def test_the_curve_rises_smoothly_through_the_samples_size():
    n = COUNTS.sum()
    curve = cb.rarefaction(
        counts=COUNTS, order=(0, 1, 2), depth=np.r_[1, 2, np.arange(n - 3, n + 4), 2 * n, 100 * n]
    )
    np.testing.assert_allclose(curve.estimate[:, 0], 1)
    np.testing.assert_allclose(curve.estimate[:, 5], cb.diversity(counts=COUNTS, order=(0, 1, 2)).observed)
    steps = np.diff(curve.estimate)
    assert (steps > 0).all()
    np.testing.assert_allclose(steps[:, 5], steps[:, 4], rtol=0.2)
    assert (curve.low <= curve.estimate + 1e-9).all() and (curve.estimate <= curve.high + 1e-9).all()
    far = curve.at(1e9).estimate[1:, 0]
    np.testing.assert_allclose(far, cb.diversity(counts=COUNTS).estimate, rtol=0.01)


def test_bands_cover():
    population, depths = populations.HELD_OUT["Weibull 0.3"](), [100, 1000, 2000, 10_000]
    truth = [[population.hill_at(depth, order) for depth in depths] for order in (0, 1, 2)]
    study = cb.coverage(
        lambda c: cb.rarefaction(counts=c, depth=depths, order=(0, 1, 2)), population.counts, truth, 1000, 100
    )
    assert (study.rate >= 0.95 - 3.5 * math.sqrt(0.95 * 0.05 / 100)).all()


def test_a_sample_of_singletons_covers_a_population_with_few_repeats():
    population, depths = populations.uniform(10**6), [10, 100, 200, 1000]
    curve = cb.rarefaction(counts=[1] * 100, depth=depths, order=(0, 1, 2))
    truth = np.array([[population.hill_at(depth, order) for depth in depths] for order in (0, 1, 2)])
    assert (curve.low < truth).all() and (truth <= curve.high).all()
    assert (curve.high <= np.multiply(depths, 1 + 1e-12)).all()


def test_a_table_of_curves():
    curve = cb.rarefaction(
        counts={"a": COUNTS, "none": 0 * COUNTS, "b": COUNTS * 3 + 1}, order=(0, 2), depth=[10, 300]
    )
    assert curve.estimate.shape == (3, 2, 2) and np.isnan(curve.estimate[1]).all()
    picked = curve.sel(sample="a", order=2)
    np.testing.assert_allclose(picked.at([10, 300]).high, curve.high[0, 1])
    assert picked.to_frame().extrapolated.tolist() == [False, True]
    assert curve.draws(7).shape == (7, 3, 2, 2) and picked.draws(7).shape == (7, 2)
    assert (picked.band(simultaneous=True)[1] > picked.high).all()


@pytest.mark.parametrize("kind", ["depth", "coverage", "by-coverage", "all"])
def test_figures_are_solid_to_the_sample_and_dashed_beyond(kind):
    curve = cb.rarefaction(counts={"_a": COUNTS, "$b$": COUNTS * 2 + 1})
    ax = curve.plot(kind=kind)
    assert sorted(line.get_linestyle() for line in ax.lines) == ["-", "-", "--", "--"]
    legend = next(each.get_legend() for each in ax.figure.axes if each.get_legend())
    assert [text.get_text() for text in legend.get_texts()] == ["_a", "$b$"]


def test_a_coverage_out_of_reach_has_no_estimate():
    result = cb.diversity(
        counts={"rich": [1] * 200, "poor": [30, 20, 1, 2] + [0] * 196}, sample_coverage=0.99, order=1
    )
    assert np.isnan(result.estimate[0]) and np.isfinite(result.estimate[1])
    assert "No estimate for sample 'rich'" in str(result)


def test_filtered_tables_are_detected_and_allowed_for(shared):
    data = cb.read_counts(shared / "formats" / "qiime2_export.tsv")
    found, ignored = cb.entropy(data), cb.entropy(data, min_count=1)
    assert "look filtered" in str(found) and "filtered" not in str(ignored)
    assert found.estimate.mean() > ignored.estimate.mean() and found.high.mean() > ignored.high.mean()


@pytest.mark.parametrize("floor", [2, 3])
def test_intervals_cover_on_filtered_samples(floor):
    population = populations.HELD_OUT["Zipf pairs"]()

    def kept(rng, n):
        counts = population.counts(rng, n)
        return counts[counts >= floor]

    rates = [
        cb.coverage(
            lambda c, stated=stated: cb.entropy(counts=c, min_count=stated),
            kept,
            population.entropy(),
            5000,
            40,
        ).rate
        for stated in (None, 1)
    ]
    assert rates[0] >= 0.85 and rates[1] == 0


def test_what_is_and_is_not_taken_for_filtered():
    even = np.random.default_rng(0).poisson(15, (20, 100))
    for counts in (even, [5] * 100, [2] * 29 + [9]):
        assert "filtered" not in str(cb.entropy(counts=counts))
    assert "filtered" not in str(cb.entropy(tokens=[*range(40), *range(40), 0]))
    assert "for the symbols kept" in " ".join(cb.entropy(counts=[22] * 40 + [30, 50]).notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"depth": 0}, "at least 1"),
        ({"depth": 10, "order": 0.5}, "must be 0, 1 or 2"),
        ({"depth": 10, "sample_coverage": 0.5}, "not both"),
        ({"sample_coverage": 1}, "between 0 and 1"),
        ({"depth": 10, "method": "plugin"}, "default method"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(cb.InputError, match=message):
        cb.diversity(counts=COUNTS, **options)


@pytest.mark.parametrize(("size", "n"), [(8, 3), (2000, 3), (30, 10), (200, 20)])
def test_extrapolation_covers_an_even_population_that_hardly_repeats(size, n):
    population, rng = populations.uniform(size), np.random.default_rng(size)
    depths = [2 * n, 10 * n, 100 * n]
    truth = np.array([[population.hill_at(depth, order) for depth in depths] for order in (0, 1)])
    samples = {str(row): population.counts(rng, n) for row in range(100)}
    curves = cb.rarefaction(counts=samples, order=(0, 1), depth=depths)
    assert ((curves.low <= truth) & (truth <= curves.high)).mean(axis=0).min() >= 0.88

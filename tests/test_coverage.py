from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from scipy import stats

import calibayes as cb
from calibayes.numerics.laws import Normal


def normal(rng, n):
    return rng.normal(size=n)


def z_interval(x, z=1.959964):
    return x.mean() - z / len(x) ** 0.5, x.mean() + z / len(x) ** 0.5


def two_orders(x):
    centre, sd = np.array([x.mean(), x.mean() + 5]), np.array([1, 0.5]) / len(x) ** 0.5
    law = Normal(centre, sd)
    return cb.Estimate.from_law(centre, law, level=0.95, quantity="q", method="z", orders=(1.0, 2.0))


def test_figures_match_their_closed_forms():
    study = cb.coverage(partial(z_interval, z=1), normal, 0, 25, 4000)
    assert study.rate == pytest.approx(0.6827, abs=0.025)
    assert study.rate + study.too_low + study.too_high == pytest.approx(1)
    assert study.width == pytest.approx(0.4)
    assert study.rmse == pytest.approx(0.2, rel=0.04)
    wilson = stats.binomtest(round(study.rate * 4000), 4000).proportion_ci(method="wilson")
    assert (study.low, study.high) == pytest.approx(wilson, abs=1e-6)


def test_misses_are_told_apart_by_side():
    study = cb.coverage(lambda x: (-2, -1), normal, 0, 5, 10)
    assert (study.rate, study.too_low, study.too_high, study.bias) == (0, 1, 0, -1.5)


def test_an_estimate_is_checked_at_each_order_and_level():
    study = cb.coverage(two_orders, normal, [0, 5], 16, 2000)
    for level, rate in study.rates.items():
        half = 2 * stats.norm.cdf(stats.norm.ppf((1 + level) / 2) / 2) - 1
        assert rate == pytest.approx([level, half], abs=0.035)
    assert study.lows.shape == (2000, 2)
    assert list(study.to_frame()["order"]) == [1, 2]
    assert np.array_equal(cb.coverage(two_orders, normal, [0, 5], 16, 2000, level=0.8).rate, study.rates[0.8])
    assert study.plot().get_xlabel() == "Nominal coverage"


def test_failed_repeats_count_as_misses():
    def fragile(x):
        if x[0] > 0.5:
            raise RuntimeError("no luck")
        return (np.nan, 1) if x[0] < -0.5 else (-1, 1)

    study = cb.coverage(fragile, normal, 0, 3, 500)
    assert study.rate == pytest.approx(1 - study.failures / 500)
    assert 110 < len(study.errors) < 200 < study.failures
    assert "RuntimeError: no luck" in repr(study) and "NaN" in repr(study)
    assert study.width == 2


def test_a_procedure_that_always_raises_is_reported():
    study = cb.coverage(lambda x: 1 / 0, normal, 0, 3, 20)
    assert (study.rate, study.failures) == (0, 20)
    assert "ZeroDivisionError" in study.notes[0]


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, ProcessPoolExecutor])
def test_the_split_of_the_work_does_not_matter(pool):
    arguments = (z_interval, normal, 0, 10, 230)
    with pool(2) as executor:
        split = cb.coverage(*arguments, executor=executor)
    assert np.array_equal(split.lows, cb.coverage(*arguments).lows)
    assert not np.array_equal(split.lows, cb.coverage(*arguments, rng=1).lows)


def test_dask_gives_the_same_result():
    distributed = pytest.importorskip("distributed")
    with distributed.Client(processes=False, n_workers=1, dashboard_address="127.0.0.1:0") as client:
        split = cb.coverage(z_interval, normal, 0, 10, 40, executor=client.get_executor())
    assert np.array_equal(split.highs, cb.coverage(z_interval, normal, 0, 10, 40).highs)


def test_a_lambda_that_cannot_reach_the_workers_is_explained():
    with ProcessPoolExecutor(1) as executor, pytest.raises(cb.InputError, match="top level"):
        cb.coverage(lambda x: (0, 1), normal, 0, 5, 3, executor=executor)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"procedure": np.mean}, "pair"),
        ({"procedure": lambda x: (1, -1)}, "in that order"),
        ({"procedure": two_orders}, "one true value for each"),
        ({"sampler": [1, 2]}, "must be a function"),
        ({"truth": np.nan}, "none missing"),
        ({"repeats": 0}, "repeats"),
        ({"n": 2.5}, "whole"),
        ({"level": 95}, "0.95"),
        ({"executor": 4}, "executor"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(cb.InputError, match=message):
        cb.coverage(**{"procedure": z_interval, "sampler": normal, "truth": 0, "n": 5, "repeats": 3} | change)

import json
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import calibayes as cb
from calibayes.numerics import monotone
from calibayes.numerics.contrasts import scan_for
from calibayes.numerics.pooling import pool
from calibayes.numerics.salomond import StepModel, StepPrior
from calibayes.numerics.serial import series_noise
from studies.monotone import rejected
from studies.monotone_cases import MONOTONE, ar1, grid, rising

GRADES = ["AAA", "AA", "A", "BBB", "BB", "B", "CCC"]
LOANS = np.array([2000, 3000, 5000, 6000, 4000, 2000, 900])
DEFAULTS = np.array([4, 15, 60, 240, 90, 160, 170])


def allowance(rate, repeats):
    """A percentage plus three of its standard errors."""
    return rate + 3 * np.sqrt(rate * (100 - rate) / repeats)


@pytest.fixture
def hump():
    return rising("f5", np.random.default_rng(0), 200)


@pytest.mark.parametrize(
    ("name", "n"),
    [
        ("flat", 100),
        ("jump", 100),
        ("5x step in sd", 100),
        ("-lognormal fan", 30),
        ("5 doses, -exponential, dose 5 5x", 30),
        ("0/1, 5 doses", 1000),
    ],
)
def test_false_alarms(name, n):
    assert rejected(MONOTONE[name], n, 300) < allowance(5, 300)


@pytest.mark.parametrize(("n", "correlation"), [(300, 0.15), (300, 0.6), (20_000, 0.9)])
def test_false_alarms_under_serial_correlation(n, correlation):
    repeats = 200 if n < 1000 else 60
    assert rejected(lambda rng, n: (grid(n), ar1(rng, n, correlation)), n, repeats) < allowance(6, repeats)


def test_power():
    assert np.mean([rejected(partial(rising, name), 100, 100) for name in ("f2", "f7", "end")]) > 87


@pytest.mark.parametrize(("n", "cycles"), [(30, 1), (100, 3), (468, 39), (5000, 200), (200_000, 10_000)])
def test_a_clean_cycle_is_not_taken_for_slow_noise(n, cycles):
    x = grid(n)
    y = 3 * x + np.sin(2 * np.pi * cycles * x) + np.random.default_rng(n).normal(0, 0.03, n)
    assert cb.monotone_test(x, y).pvalue < 1e-3


@pytest.mark.parametrize("n", [15, 30, 1000])
def test_noise_free_curves(n):
    x = grid(n)
    assert cb.monotone_test(x, abs(x - 0.5)).pvalue < 0.01
    for y in (2 * x, np.exp(20 * x), np.floor(3 * x) + 0.1, np.minimum(x, 0.3), np.full(n, 0.1)):
        assert not cb.monotone_test(x, y).reject


def test_a_large_jump_hides_no_reversal_and_an_outlier_makes_none():
    x, noise = grid(200), np.random.default_rng(1).normal(size=200)
    [(start, end)] = cb.monotone_test(x, 30 * (x > 0.2) - 2 * (x > 0.7) + noise).regions
    assert start <= 0.7 < end
    for place in (0, 77, 199):
        assert not cb.monotone_test(x, x + noise + 1e6 * (np.arange(200) == place)).reject
        assert cb.monotone_test(x, noise - 3 * x + 1e6 * (np.arange(200) == place)).reject


def test_units_order_and_direction_do_not_matter(hump):
    x, y = hump
    base = cb.monotone_test(x, y, "decreasing")
    order = np.random.default_rng(0).permutation(len(x))
    other = cb.monotone_test(np.exp(x[order]), 5 - 1e-8 * y[order], "increasing")
    assert base.reject
    assert other.pvalue == pytest.approx(base.pvalue, rel=1e-3)
    np.testing.assert_allclose(np.log(other.regions), base.regions)
    np.testing.assert_allclose(other.reversals[0][2:], 1e-8 * np.array(base.reversals[0][2:]), rtol=1e-4)


def test_the_size_of_a_reversal_and_the_tolerance():
    x = grid(200_000)
    y = x - 0.1 * np.clip((x - 0.4) / 0.05, 0, 1) + np.random.default_rng(0).normal(0, 0.1, len(x))
    [found] = cb.monotone_test(x, y).reversals
    assert 0.37 < found.start < 0.42 and 0.43 < found.end < 0.48
    assert 0.02 < found.low < 0.05 < found.high < 0.09
    assert cb.monotone_test(x, y, tolerance=0.025).reject
    assert not cb.monotone_test(x, y, tolerance=0.05).reject


def test_a_reversal_of_the_quoted_size_is_found():
    x = grid(400)
    quiet = cb.monotone_test(x, np.random.default_rng(3).normal(size=400))
    assert not quiet.reject and "does not prove" in quiet.sentence
    rise = quiet.detectable * np.clip((x - 0.5) / 0.25, 0, 1) - quiet.detectable * (x > 0.75)
    assert 70 < rejected(lambda rng, n: (x, rise + rng.normal(size=n)), 400, 150) < 99


def test_trials_equal_the_rows_written_out():
    table = cb.monotone_test(GRADES, DEFAULTS, trials=LOANS)
    x = pd.Categorical(np.repeat(GRADES, LOANS), GRADES, ordered=True)
    y = np.concatenate([np.arange(total) < events for events, total in zip(DEFAULTS, LOANS, strict=True)])
    rows = cb.monotone_test(x, y)
    assert table.regions == rows.regions == [("BBB", "BB")]
    assert table.pvalue == pytest.approx(rows.pvalue) and table.n == rows.n
    assert table.reversals[0].size == pytest.approx(0.04 - 0.0225)
    assert cb.monotone_test(GRADES[::-1], DEFAULTS[::-1], trials=LOANS[::-1]).regions == table.regions


def test_trials_equal_the_rows_when_they_are_pooled():
    rng = np.random.default_rng(0)
    trials = rng.integers(0, 5, 9000)
    events = rng.binomial(trials, 0.3)
    y = np.concatenate([np.arange(total) < some for some, total in zip(events, trials, strict=True)])
    rows = cb.monotone_test(np.repeat(np.arange(9000), trials), y)
    assert cb.monotone_test(np.arange(9000), events, trials=trials).pvalue == pytest.approx(rows.pvalue)


@pytest.mark.parametrize(
    "form",
    [
        lambda days: days,
        lambda days: days.tz_localize("UTC").to_series(),
        lambda days: list(days.date),
        lambda days: days.to_period("D"),
        lambda days: days.strftime("%Y-%m-%d"),
    ],
)
def test_dates(hump, form):
    [(start, end)] = cb.monotone_test(np.arange(200), hump[1], "decreasing").regions
    verdict = cb.monotone_test(form(pd.date_range("2020-01-01", periods=200)), hump[1], "decreasing")
    assert verdict.regions == [
        (np.datetime64("2020-01-01") + int(start), np.datetime64("2020-01-01") + int(end))
    ]
    json.dumps(verdict.to_dict())
    assert verdict.plot().patches


def test_ordered_categories(hump):
    bands = pd.cut(pd.Series(hump[0]), 10)
    [(start, end)] = cb.monotone_test(bands, hump[1], "decreasing").regions
    assert start.right < 0.45 and 0.4 < end.right < 0.7
    grades = pl.Series(GRADES, dtype=pl.Enum(GRADES[::-1]))
    assert cb.monotone_test(grades, DEFAULTS, "decreasing", trials=LOANS).regions == [("BB", "BBB")]


def test_missing_rows_are_counted_and_the_input_is_unchanged(hump):
    x, y = np.append(hump[0], [np.nan, 0.5]), np.append(hump[1], [1, np.nan])
    x.flags.writeable = y.flags.writeable = False
    verdict = cb.monotone_test(x, y, "decreasing")
    assert verdict.pvalue == cb.monotone_test(*hump, "decreasing").pvalue
    assert "2 rows" in verdict.notes[0]


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        (range(12), range(11), {}, "same length"),
        ([], [], {}, "Too few"),
        (range(4), [1, 3, 2, 4], {}, "At least 5"),
        ([1] * 12, range(12), {}, "single value"),
        (["low", "high"] * 6, range(12), {}, "x_order"),
        ([*range(11), "oops"], range(12), {}, "oops"),
        (range(12), ["a"] * 12, {}, "must hold numbers"),
        (range(12), [np.inf, *range(11)], {}, "infinite"),
        (range(12), [1e308, -1e308] * 6, {}, "Rescale"),
        (range(12), range(12), {"direction": "up"}, "direction"),
        (range(12), range(12), {"tolerance": -1}, "tolerance"),
        (range(12), range(12), {"m0": 1}, "salomond"),
        (range(12), range(12), {"method": "salomond", "prior": {"q": 1}}, "keys"),
        (range(3), [0.1, 0.2, 0.3], {"trials": 100}, "not their rate"),
        (range(3), [1, 2, 30], {"trials": 10}, "30 events"),
        (["a", "b", "c"], [1, 2, 3], {"trials": 10, "x_order": ["a", "b"]}, "not among"),
    ],
)
def test_bad_input(x, y, options, message):
    with pytest.raises(cb.InputError, match=message):
        cb.monotone_test(x, y, **options)


def test_a_failed_statistic_is_an_error_and_never_a_verdict(monkeypatch):
    hump = range(1, 7), [1, 3, 2, 4, 3, 5]
    assert 0.05 < cb.monotone_test(*hump).pvalue <= 1
    monkeypatch.setattr(monotone, "measured_scores", lambda layer, change, *_: (change * np.nan, change))
    with pytest.raises(cb.ComputationError):
        cb.monotone_test(*hump)


def test_the_variance_of_a_contrast_under_serial_correlation():
    layer = scan_for(np.ones(400), False).layers[0]
    weights = np.repeat(layer.weights.toarray(), 4, axis=1)
    covariance = 0.6 ** np.abs(np.subtract.outer(np.arange(400), np.arange(400)))
    exact = (weights @ covariance * weights).sum(axis=1) / (weights**2).sum(axis=1)
    np.testing.assert_allclose(layer.inflation(0.6), exact)


def test_the_correlation_is_estimated_about_a_curve():
    x = grid(3000)
    noise = series_noise(20 * np.sin(9 * x) + 5 * np.sin(600 * x) + ar1(np.random.default_rng(0), 3000, 0.5))
    assert noise.correlation == pytest.approx(0.5, abs=0.06)
    assert noise.residuals.std() == pytest.approx(1, abs=0.1)


def test_the_posterior_of_k_is_the_multivariate_t_marginal():
    x, y = rising("f3", np.random.default_rng(0), 12)
    prior = StepPrior(m=0.05)
    model = StepModel(pool(x, y, None, 100), prior)
    weight = model.posterior(y, 0.0)[0]
    logs = []
    for k, edges in zip(model.k, model.edges, strict=True):
        bins = np.searchsorted(edges, np.arange(12), side="right")
        shape = prior.beta / prior.alpha * (np.eye(12) + np.equal.outer(bins, bins) / prior.mu)
        marginal = stats.multivariate_t(np.full(12, 0.05), shape, df=2 * prior.alpha)
        logs.append(marginal.logpdf(y) + stats.geom.logpmf(k, prior.p))
    np.testing.assert_allclose(weight, np.exp(logs) / np.exp(logs).sum())


def test_the_papers_test_and_its_calibration():
    assert rejected(partial(rising, "f3"), 100, 30, method="salomond") == 100
    assert rejected(MONOTONE["flat"], 100, 100, method="salomond") < allowance(5, 100)
    x, y = MONOTONE["flat"](np.random.default_rng(0), 100)
    small, large = (cb.monotone_test(x, y * unit, method="salomond", m0="calibrate") for unit in (1, 10))
    assert small.m0 == pytest.approx(0.1315, rel=0.3) and large.m0 > 5 * small.m0
    assert 0 < small.pvalue <= 1


def test_real_data(shared):
    tables = {name: pd.read_csv(shared / "tables" / f"{name}.csv") for name in ("co2", "loans", "mcycle")}
    verdicts = {name: cb.monotone_test(table.iloc[:, 0], table.iloc[:, 1]) for name, table in tables.items()}
    assert len(verdicts["co2"].regions) == 39
    assert verdicts["mcycle"].reject and not verdicts["loans"].reject


def test_command(cli, tmp_path):
    rows = "".join(
        f"{a};{b};{c};{d}\n" for d in "uv" for a, b, c in zip(GRADES, DEFAULTS, LOANS, strict=True)
    )
    path = tmp_path / "grades.csv"
    path.write_text(f"Defaults by grade\ngrade;bad;loans;book\n{rows}D;-9;10;u\n")
    words = ["monotone", path, "--x", "grade", "--y", "bad", "--trials", "loans", "--missing", "-9"]
    result = cli(*words, "--by", "book", "--format", "json", "--plot", tmp_path / "plot.png")
    assert result.exit_code == 0 and (tmp_path / "plot.png").exists()
    found = [(row["group"], row["start"], row["end"]) for row in json.loads(result.stdout)]
    assert found == [("u", "BBB", "BB"), ("v", "BBB", "BB")]
    assert cli(*words, "--check").exit_code == 1
    assert cli(*words, "--check", "--tolerance", "0.02").exit_code == 0
    assert cli(*words, "--check", "--x-order", "AAA,AA,A,BB,BBB,B,CCC,D").exit_code == 0
    assert cli(*words[:-2]).exit_code == 2


def test_a_clean_step_is_not_serial_noise():
    x = np.linspace(0, 1, 200)
    assert cb.monotone_test(x, x > 0.4).correlation == cb.smooth(x, x > 0.4).correlation == 0


def test_a_range_far_from_zero_is_told_in_full():
    verdict = cb.monotone_test(1_700_000_000 + np.arange(50.0), -np.arange(50.0))
    assert "x = 1700000000 to 1700000049" in verdict.sentence

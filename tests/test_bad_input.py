"""Every call and command, on every kind of awkward input: a sound result or a clear error."""

import json
import warnings

import numpy as np
import pytest

import calibayes as cb

RNG = np.random.default_rng(0)
GOOD = RNG.integers(1, 30, 40).astype(float)
COLUMNS = {
    "empty": np.array([]),
    "one": np.array([3.0]),
    "two": np.array([3.0, 5.0]),
    "tiny": np.array([1.0, 4, 2, 8, 5]),
    "constant": np.full(40, 7.0),
    "zeros": np.zeros(40),
    "tied": np.repeat([1.0, 2.0], 20),
    "one apart": np.r_[np.full(39, 2.0), 3],
    "huge": GOOD * 1e300,
    "large": GOOD * 1e14,
    "minute": GOOD * 1e-300,
    "offset": GOOD + 1e15,
    "outlier": np.r_[GOOD[1:], 1e15],
    "negative": -GOOD,
    "missing": np.r_[np.nan, GOOD[1:]],
    "all missing": np.full(40, np.nan),
    "infinite": np.r_[np.inf, GOOD[1:]],
    "small integers": GOOD.astype(np.uint8) * 8,
    "booleans": GOOD > 10,
    "complex": GOOD + 1j,
    "text": ["a", "b"] * 20,
    "numbers as text": [str(value) for value in GOOD],
    "mixed": [1, "b", None, 2.5] * 10,
    "matrix": GOOD.reshape(8, 5),
    "cube": GOOD.reshape(2, 4, 5),
    "ragged": [[1, 2], [3]],
    "number": 3,
    "string": "data.csv",
    "object": object(),
}


def beside(column):
    """A sound second column of the same length."""
    return np.arange(float(len(column))) % 37 if hasattr(column, "__len__") else GOOD


CALLS = {
    "entropy": lambda x: cb.entropy(counts=x, order=(0, 0.5, 1, 1.7, 2, 3)),
    "entropy of tokens": lambda x: cb.entropy(tokens=x),
    "entropy by clusters": lambda x: cb.entropy(tokens=beside(x) % 3, clusters=x),
    "dirichlet": lambda x: cb.entropy(counts=x, method="dirichlet"),
    "gaussian": lambda x: cb.diversity(counts=x, method="gaussian"),
    "diversity at a depth": lambda x: cb.diversity(counts=x, order=(0, 1, 2), depth=20),
    "diversity at a coverage": lambda x: cb.diversity(counts=x, order=(0, 1, 2), sample_coverage=0.8),
    "filtered": lambda x: cb.diversity(counts=x, min_count=2),
    "rarefaction": lambda x: cb.rarefaction(counts=x, order=(0, 1, 2)),
    "incidence": lambda x: cb.rarefaction(cb.Counts.from_incidence(frequencies=x, units=30), order=(0, 1, 2)),
    "groups of counts": lambda x: cb.compare_groups({"a": x, "b": GOOD, "c": GOOD + 1}, ["p", "q", "q"]),
    "groups": lambda x: cb.compare_groups(np.resize(GOOD, (40, 7)), x, order=1),
    "information": lambda x: cb.mutual_information(x, beside(x) % 3),
    "conditional": lambda x: cb.conditional_entropy(x, given=x),
    "contingency": lambda x: cb.mutual_information(counts=x),
    "mean": cb.mean,
    "quantile": lambda x: cb.quantile(x, 0.5),
    "functional": lambda x: cb.functional(x, lambda rows, weights: np.sum(weights @ rows)),
    "density": cb.density,
    "fit": cb.fit_test,
    "fit gamma": lambda x: cb.fit_test(x, family="gamma"),
    "smooth x": lambda x: cb.smooth(x, beside(x)),
    "smooth y": lambda x: cb.smooth(beside(x), x),
    "denoise": cb.denoise,
    "monotone x": lambda x: cb.monotone_test(x, beside(x)),
    "monotone y": lambda x: cb.monotone_test(beside(x), x),
}


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize("call", CALLS)
def test_calls(call, kind):
    column = COLUMNS[kind]
    if isinstance(column, np.ndarray):
        column = column.view()
        column.flags.writeable = False  # a call that wrote to the caller's array would now fail
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            result = CALLS[call](column)
        except cb.InputError as error:
            assert len(str(error).split()) > 3
            return
        assert str(result) and json.dumps(result.to_dict())
    if isinstance(result, cb.Verdict):
        assert 0 <= result.pvalue <= 1
    else:
        answered = ~np.isnan(result.estimate)
        assert np.all(answered) or "No estimate" in " ".join(result.notes)
        assert np.all(np.less_equal(result.low, result.high) == answered)


def table(x, y):
    return "x,y\n" + "".join(f"{a},{b}\n" for a, b in zip(x, y, strict=True))


ROWS = range(1, 41)
FILES = {
    "empty": "",
    "header only": "x,y\n",
    "one row": table([1], [2]),
    "constant": table([5] * 40, [5] * 40),
    "tied": table([1, 2] * 20, [3, 3, 4, 4] * 10),
    "huge": table(ROWS, GOOD * 1e300),
    "infinite": table(ROWS, ["inf", *GOOD[1:]]),
    "missing": table(ROWS, ["NA", "", *GOOD[2:]]),
    "all missing": table(ROWS, ["NA"] * 40),
    "text": table(ROWS, ["five", *GOOD[1:]]),
    "ragged": table(ROWS, GOOD) + "1,2,3\n",
    "open quote": table(ROWS, ['"3', *GOOD[1:]]),
    "binary": bytes(range(256)) * 4,
}
XY, Y = ["--x", "x", "--y", "y"], ["--column", "y"]
COUNTS = ["--column", "x", "--count", "y"]
COMMANDS = {
    "entropy": [],
    "diversity": COUNTS,
    "rarefy": COUNTS,
    "compare": ["--samples", "columns"],
    "information": XY,
    "summary": Y,
    "density": Y,
    "fit": Y,
    "smooth": XY,
    "monotone": XY,
}


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize("command", COMMANDS)
def test_commands(cli, command, kind):
    done = cli(command, "-", *COMMANDS[command], "--format", "json", stdin=FILES[kind])
    if done.exit_code:
        assert done.exit_code == 2 and "Error: " in done.stderr and not done.stdout
    else:
        assert json.loads(done.stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_missing_file_and_a_folder_are_named(cli, command, tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        done = cli(command, path, *COMMANDS[command])
        assert done.exit_code == 2 and path.name in done.stderr

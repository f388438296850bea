import csv
import dataclasses
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import calibayes as cb
from calibayes.cli import entropy as entropy_commands

EXAMPLES = Path(__file__).parents[1] / "examples"
MEADOW = EXAMPLES / "meadow.csv"
NAMES = ["=1+1", "_first", r"$\bad$", "<b>", "007"]


@pytest.fixture
def table():
    return cb.diversity(counts={name: [9, 5, 2, 1, 1, place] for place, name in enumerate(NAMES)})


def test_results_are_frozen(table):
    with pytest.raises(dataclasses.FrozenInstanceError):
        table.low = 0
    with pytest.raises(ValueError, match="read-only"):
        table.low[0] = 0


def test_selection_frames_and_dicts_agree(table):
    one = table.sel(sample="007", order=2)
    assert type(one.estimate) is float and type(one.n) is int
    row = table.to_frame().iloc[-1]
    assert (row["sample"], row.order, row.low, row.n) == ("007", 2, one.low, one.n)
    assert json.loads(json.dumps(table.to_dict()))["high"][-1][1] == one.high
    assert one.interval(0.9) == tuple(limit[-1, 1] for limit in table.interval(0.9))
    with pytest.raises(cb.InputError, match="no sample 'x'"):
        table.sel(sample="x")


def test_draws_have_the_limits_as_quantiles_and_samples_are_independent(table):
    draws = table.draws(40_000)
    np.testing.assert_allclose((draws < table.low).mean(axis=0), 0.025, atol=0.004)
    np.testing.assert_allclose((draws > table.high).mean(axis=0), 0.025, atol=0.004)
    assert abs(np.corrcoef(draws[:, 0, 1], draws[:, 1, 1])[0, 1]) < 0.025


def test_names_stay_text_in_plots_and_notebooks(table):
    ax = table.plot()
    ax.figure.canvas.draw()
    assert [label.get_text() for label in ax.get_yticklabels()] == NAMES
    assert "<td>&lt;b&gt;</td>" in table._repr_html_()
    profile = cb.diversity(counts={name: [9, 5, 2, 1] for name in NAMES}, order=(0, 0.5, 1, 2, 3)).plot()
    profile.figure.canvas.draw()
    assert [text.get_text() for text in profile.get_legend().get_texts()] == NAMES


def test_only_csv_guards_formulas_and_json_has_null_for_no_limit(cli):
    text = "species,=1+1,empty\na,1,0\nb,2,0\nc,1,0\n"
    rows = json.loads(cli("entropy", "-", "--format", "json", stdin=text).stdout)
    assert [row["sample"] for row in rows] == ["=1+1", "empty"]
    assert rows[0]["high"] is None and rows[1]["estimate"] is None
    assert {"order", "low", "level", "unit", "n", "distinct", "observed"} <= rows[0].keys()
    first = next(csv.DictReader(io.StringIO(cli("entropy", "-", "--format", "csv", stdin=text).stdout)))
    assert first["sample"] == "'=1+1" and float(first["estimate"]) == rows[0]["estimate"]


def test_the_command_gives_the_librarys_answer(cli):
    done = cli("entropy", MEADOW, "--base", "2", "--order", "1,2", "--level", "0.9", "--format", "json")
    expected = cb.entropy(cb.read_counts(MEADOW), base=2, order=(1, 2), level=0.9)
    assert [row["high"] for row in json.loads(done.stdout)] == expected.high.ravel().tolist()
    assert "2 samples" in done.stderr and "independent draws" in done.stderr


def test_a_failed_run_leaves_the_output_and_the_input_alone(cli, tmp_path):
    output, source = tmp_path / "out.csv", tmp_path / "in.csv"
    output.write_text("kept")
    source.write_text("species,count\na,3\nb,2\n")
    assert cli("entropy", source, "--alphabet-size", "1", "-o", output).exit_code == 2
    assert cli("entropy", source, "-o", source).exit_code == 2
    assert output.read_text() == "kept" and source.read_text().startswith("species")
    assert cli("entropy", source, "-o", output).exit_code == 0
    assert output.read_text().startswith("sample,order,estimate")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.csv"]


def test_compare_reads_qiime_metadata(cli):
    files = [EXAMPLES / "gut.tsv", "--metadata", EXAMPLES / "gut_metadata.tsv"]
    rows = json.loads(cli("compare", *files, "--by", "Diet", "--subject", "mouse", "--format", "json").stdout)
    assert (rows[0]["pair"], rows[0]["independent_units"]) == ("fibre - control", 12) and rows[0]["low"] > 0
    assert "'diet', 'mouse', 'week'" in cli("compare", *files).stderr


def test_information_reads_columns_long_counts_and_tables(cli):
    rows = "x,y\n" + "a,p\n" * 30 + "a,q\n" * 10 + "NA,p\n" * 5 + "NA,q\n" * 25
    answers = [
        json.loads(cli("information", "-", *options, "--format", "json", stdin=text).stdout)[0]["estimate"]
        for text, options in (
            (rows, ["--x", "x", "--y", "y"]),
            ("x,y,n\na,p,30\na,q,10\nNA,p,5\nNA,q,25\n", ["--x", "x", "--y", "y", "--count", "n"]),
            (",p,q\na,30,10\nNA,5,25\n", ["--as", "table"]),
        )
    ]
    assert answers == pytest.approx([cb.mutual_information(counts=[[30, 10], [5, 25]]).estimate] * 3)


def test_the_command_offers_every_method():
    from calibayes.api.entropy import METHODS

    option = next(each for each in entropy_commands.entropy.params if each.name == "method")
    assert tuple(option.type.choices) == METHODS


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("import calibayes", ["numpy"]),
        ("main(['--help'], standalone_mode=False)", ["numpy"]),
        (
            f"main(['diversity', {str(MEADOW)!r}], standalone_mode=False)",
            ["scipy.stats", "pandas", "matplotlib", "duckdb"],
        ),
    ],
)
def test_heavy_libraries_load_only_when_used(code, heavy):
    check = f"sys.exit(any(name in sys.modules for name in {heavy}))"
    script = f"import sys; from calibayes.cli.main import main; {code}; {check}"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0

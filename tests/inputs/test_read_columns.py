from unittest import mock

import click
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from calibayes import InputError, read_counts
from calibayes.cli.inputs import column_inputs, count_inputs, each_group
from calibayes.io import delimited, regular
from calibayes.io.columns import read_columns

CLEAN = "x,y\n1,-0.5\n2,NA\n3,1234.25\n"
Y = [-0.5, np.nan, 1234.25]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("NA", ""),
        CLEAN.replace("NA", "***"),
        CLEAN.replace("NA", "#N/A"),
        CLEAN.replace("NA", "-999.0"),
        CLEAN.replace("-0.5", "−.5"),
        CLEAN.replace("1234.25", '"$1,234.25"'),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        CLEAN.replace(",", " ").replace(".", ","),
        CLEAN.replace("x,y", " X , Y "),
        CLEAN.replace("x,y", "x,y\n(s),(mm)"),
        "# " + CLEAN.replace(",", " "),
        "Global means\n" + CLEAN,
        "# made by hand\n#\n" + CLEAN,
        '"","x","y"\n"1",1,-0.5\n"2",2,NA\n"3",3,1234.25\n',
        'x y\n"a" 1 -0.5\n"b" 2 NA\n"c" 3 1234.25\n',
    ],
)
def test_two_columns_as_people_save_them(saved, content):
    for names in (["x", "y"], [None, None], [None, "y"]):
        columns = read_columns(saved(content), names, missing=["-999"])
        x, y = map(columns.numbers, columns.names)
        assert_array_equal(x, [1, 2, 3])
        assert_array_equal(y, Y)


@pytest.mark.parametrize(
    "content",
    [
        "y\n-0.5\nNA\n1234.25\n\n",
        "-0.5\n\n1234.25",
        "my y\n-0,5\nNA\n1234,25\n",
        "A title\n\ny\n-.5\n.\n1234.25\n",
    ],
)
def test_one_column(saved, content):
    columns = read_columns(saved(content), [None])
    assert_array_equal(columns.numbers(columns.names[0]), Y)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("NA", "lost"), "line 3, column 'y': 'lost' is not a finite number.*--missing"),
        (CLEAN.replace("NA", "inf"), "line 3, column 'y'"),
        (CLEAN.replace("NA", "1_2"), "line 3, column 'y'"),
        (CLEAN.replace("NA", '"1,5"'), "line 3, column 'y'"),
        (CLEAN.replace(",y", ",z"), "no column 'y'. Its columns are 'x', 'z'"),
        ("y,y\n1,2\n", "2 columns named 'y'"),
        ("x\ty\n1\t1,234\n2\t5,678\n", "could be 1.234 or 1234"),
        ("x;y\n1;1.234\n2;987\n", "could be 1.234 or 1234"),
        ("x,y\n1,01/02/2024\n2,03/04/2024\n", "day/month or month/day"),
        ("x,y\n1,2024-02-01\n2,2024-02-30\n", "line 3, column 'y': '2024-02-30' is not a date"),
    ],
)
def test_a_message_names_the_place_and_the_cause(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_columns(saved(content), ["y"]).values("y")


@pytest.mark.parametrize(
    "dates",
    [
        ("2024-02-01", "2024-02-13"),
        ("2024-02-01T01:00+01:00", "2024-02-13 00:00:00Z"),
        ("01/02/2024", "13/02/2024"),
        ("2/1/24 0:00", "2/13/24 12:00 AM"),
        ("01.02.2024", "13.02.2024"),
        ("1-Feb-2024", "13-Feb-2024"),
    ],
)
def test_dates(saved, dates):
    columns = read_columns(saved(f"day,y\n{dates[0]},1\nNA,2\n{dates[1]},3\n"), [None, None])
    assert_array_equal(columns.values("day"), np.array(["2024-02-01", "NaT", "2024-02-13"], "datetime64[us]"))


def test_text_stays_as_typed(saved):
    columns = read_columns(saved("g,y\nNA,1\n007,2\n,3\n NA ,4\n"), ["g"])
    assert columns.text("g") == ["NA", "007", "", "NA"]
    assert {name: rows.tolist() for name, rows in columns.groups("g").items()} == {"NA": [0, 3], "007": [1]}


@pytest.mark.parametrize("suffix", ["parquet", "xlsx", "csv.gz"])
def test_typed_formats(tmp_path, suffix):
    days = pd.to_datetime(["2024-02-01", None, "2024-02-13"])
    frame, path = pd.DataFrame({"day": days, "y": Y, "g": [1, 2, 1]}), tmp_path / f"data.{suffix}"
    {"parquet": frame.to_parquet, "xlsx": frame.to_excel, "csv.gz": frame.to_csv}[suffix](path)
    columns = read_columns(path, ["day", "y", "g"])
    assert_array_equal(columns.values("day"), days.to_numpy())
    assert_array_equal(columns.values("y"), Y)
    assert columns.text("g") == ["1", "2", "1"]


def test_rows_and_lines_carry_over_between_blocks(saved, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK", 20)
    rows = [f'{n},"a\nb"' if n % 7 == 0 else f"{n},c" for n in range(300)]
    text = "x,note\n" + "\n".join(rows) + "\n"
    assert read_columns(saved(text), ["x"]).numbers("x").tolist() == list(range(300))
    with pytest.raises(InputError, match=f"line {text.count(chr(10)) + 1},"):
        read_columns(saved(text + "oops,c\n"), ["x"]).numbers("x")


def test_the_shared_options():
    @click.command()
    @count_inputs(without=["by"])
    @click.option("--by")
    def totals(data, by):
        click.echo(f"{by} {data.total}")

    @click.command()
    @column_inputs
    def sums(table):
        columns = table.read(None, by="g")
        click.echo(each_group(columns, "g", lambda rows: int(columns.numbers("y")[rows].sum())))

    result = CliRunner().invoke(totals, ["-", "--as", "words", "--by", "own"], input="a b a")
    assert (result.stdout, "3 observations" in result.stderr) == ("own 3\n", True)
    result = CliRunner().invoke(sums, ["-"], input="g,y\na,1\nb,2\na,4\n,8\n")
    assert (result.stdout, "Left out 1 row" in result.stderr) == ("{'a': 5, 'b': 2}\n", True)


def test_a_total_row_is_left_out(saved):
    columns = read_columns(saved("x,y\n1,2.5\n2,4\nTotal,6.5\n"), ["x", "y"])
    assert (columns.numbers("x").tolist(), columns.numbers("y").tolist()) == ([1, 2], [2.5, 4])
    assert "total" in columns.notes[-1]


CELLS = [
    "1.5",
    "-2e3",
    "NA",
    "",
    "007",
    "a b",
    " 3.5 ",
    '"4.5"',
    '"a,b"',
    ' "a"',
    'a"b',
    "#c",
    "inf",
    "True",
    "1_0",
]


@settings(max_examples=300)
@given(
    st.lists(st.lists(st.sampled_from(CELLS + ["2.5"] * 20), min_size=3, max_size=3), max_size=4),
    st.sampled_from(",\t "),
    st.integers(1, 3),
    st.sampled_from(["\n", "\r\n"]),
)
def test_large_files_give_the_cells_of_small_ones(saved, rows, separator, width, end):
    rows = [["x", "y", "z"], *[["0.5"] * 3] * 9, *rows]
    path = saved("".join(separator.join(row[:width]) + end for row in rows))

    def outcome():
        try:
            columns = read_columns(path, ["x", "y"][:width])
            return [str(columns.numbers(name).tolist()) for name in columns.names]
        except InputError as error:
            return str(error)

    def counted():
        try:
            counts = read_counts(path, column="x", clusters="x")
            return counts.labels, counts.vector(), counts.total
        except InputError as error:
            return str(error)

    small = outcome(), counted()
    with mock.patch.object(regular, "LARGE", 0):
        assert (outcome(), counted()) == small


@pytest.mark.parametrize("large", [0, regular.LARGE])
@pytest.mark.parametrize(
    "end",
    [
        "Mean,3.5\n",
        "\nTotal,17.5\nAverage,3.5\nSD,1.6\nn,5\n",
        ",17.5\n",
        "Source: the census, 2020\n",
        "(5 rows)\n",
        "\x1a",
    ],
)
def test_what_stands_below_the_data_is_left_out(saved, monkeypatch, large, end):
    monkeypatch.setattr(regular, "LARGE", large)
    columns = read_columns(saved("x,y\n1,1.5\n2,2.5\n3,3.5\n4,4.5\n5,5.5\n" + end), ["y"])
    assert columns.numbers("y").tolist() == [1.5, 2.5, 3.5, 4.5, 5.5]
    assert "below the data" in columns.notes[-1]


@pytest.mark.parametrize("names", ["Al Bo Max", "Mean Sum Mean", "NY SD SE"])
def test_names_that_only_look_like_summaries_stay(saved, names):
    assert len(read_columns(saved("g,y\n" + "".join(f"{g},1\n" for g in names.split())), ["y"])) == 3


@pytest.mark.parametrize(
    "content",
    [
        "1 0 1\n",
        "1.0, 0.0, 1.0",
        "id,y\n7,1\n8,0\n9,1\n",
        "y\nT\nF\nT\n",
        "y\nY\nN\nY\n",
        "y\n1\n# checked\n0\n1\n\nSource: the census\n",
        "g,y\n,mg/L\na,1\nb,0\nc,1\n",
    ],
)
def test_the_one_column_of_numbers_is_found(saved, content):
    columns = read_columns(saved(content), [None])
    assert columns.numbers(columns.names[0]).tolist() == [1, 0, 1]


def test_a_usual_code_for_a_missing_value_is_noted(saved):
    path = saved("y\n315.7\n-99.99\n317.4\n")
    assert "--missing -99.99" in read_columns(path, ["y"]).notes[-1]
    assert len(read_columns(path, ["y"], missing="-99.99").notes) == 1


def test_dates_without_separators_or_centuries(saved):
    days = read_columns(saved("Date,y\n20240131,1\n20240201,2\n"), ["Date"]).values("Date")
    assert np.diff(days) == np.timedelta64(1, "D")
    with pytest.raises(InputError, match=r"line 2.*century"):
        read_columns(saved("day,y\n31/12/68,1\n31/12/69,2\n"), ["day"]).values("day")


def test_pandas_own_column_name_is_not_taken_for_a_value(saved):
    heights = [171.5, 180.0, 165.25, 158.0]
    path = saved(pd.Series(heights).to_csv(index=False))
    with pytest.raises(InputError, match="--no-header"):
        read_columns(path, [None])
    assert_array_equal(read_columns(path, [None], header=True).numbers("0"), heights)
    assert len(read_columns(saved("0\n1\n2.5\n4\n"), [None])) == 4

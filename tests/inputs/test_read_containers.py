import gzip
import io
import json

import openpyxl
import pandas as pd
import pytest

from calibayes import InputError
from calibayes.io import source
from tests.inputs.helpers import TWO, WIDE, read


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_workbooks(tmp_path):
    table = [["Trees"], [], ["species", "A", "B"], ["oak", 1200, None], ["ash", 1, 2], ["elm", 0, 2.0]]
    path = tmp_path / "trees.xlsx"
    assert read(workbook(path, notes=[["See the next sheet"]], trees=table)) == TWO
    with pytest.raises(InputError, match="sheet="):
        read(workbook(path, old=table, new=table))
    assert read(path, sheet="NEW") == read(path, sheet=1) == TWO
    with pytest.raises(InputError, match="row 7, column 'B': '#REF!'"):
        read(workbook(path, trees=[*table, ["fir", 1, "#REF!"]]))


def test_parquet(tmp_path):
    pd.read_csv(io.StringIO(WIDE)).to_parquet(tmp_path / "it's [wide].parquet")
    assert read(tmp_path / "it's [wide].parquet") == TWO


def test_a_file_that_expands_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(source, "MAX_EXPANDED", 1 << 20)
    with pytest.raises(InputError, match="expands to more than"):
        read(saved(gzip.compress(b"a\n" * (1 << 22))))


def test_several_files(saved, tmp_path):
    (tmp_path / "again").mkdir()
    files = [saved("oak,3\nash,1\n", "a.csv"), saved(gzip.compress(b"ash,2\n"), "b.1.csv.gz")]
    assert read(files) == {"a": {1: 1, 3: 1}, "b.1": {2: 1}}
    assert read(files, pool=True) == {"pooled": {3: 2}}
    assert list(read([files[0], saved("elm,5\n", "again/a.csv")])) == ["a.csv", "again/a.csv"]
    with pytest.raises(InputError, match="No such file"):
        read(tmp_path / "absent.csv")


def test_the_command_line_reads_standard_input_and_stops_with_status_2(cli):
    result = cli("entropy", "-", "--format", "json", stdin=gzip.compress(WIDE.encode()))
    assert [(row["sample"], row["n"]) for row in json.loads(result.stdout)] == [("A", 1201), ("B", 4)]
    assert "Read stdin: 2 samples" in result.stderr
    result = cli("entropy", "-", stdin=",A,B\noak,4,0\nash,1,3\n")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "--samples rows" in result.stderr

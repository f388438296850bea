import pytest

from calibayes import InputError
from calibayes.io.metadata import read_metadata


@pytest.mark.parametrize(
    "content",
    [
        "sample-id\tsite\tday\n#q2:types\tcategorical\tnumeric\n007\tgut\t1\n#old\tgut\t3\nNA\t\t2\n",
        "# a study\n#SampleID\tsite\tday\n#a comment\n007\tgut\t1\nNA\t\t2\n",
        "#SampleID\tsite\tday\n#q2:types\tcategorical\tnumeric\n007\tgut\t1\nNA\t\t2\n",
        "#SampleID\tsite\tday\n#old\tgut\tlost\n007\tgut\t1\nNA\t\t2\n",
        "sample_name\tsite\tday\n#q2:missing\tblank\tblank\n 007 \t gut \t1\n\t\t\n# moved\nNA\t\t2\n",
        "site;Sample ID;day\ngut;007;1\n;NA;2\n",
    ],
)
def test_metadata(saved, content):
    assert read_metadata(saved(content)) == {"site": {"007": "gut", "NA": ""}, "day": {"007": "1", "NA": "2"}}


def test_qiime_metadata_may_leave_off_blank_cells(saved):
    found = read_metadata(saved("sample-id\tsite\tnote\nA\tgut\nB\tpalm\nC\tgut\tlate\n"))
    assert found == {"site": {"A": "gut", "B": "palm", "C": "gut"}, "note": {"A": "", "B": "", "C": "late"}}


def test_metadata_without_numbers(saved):
    assert read_metadata(saved("#SampleID\tsite\nA\tgut\nB\tpalm\n")) == {"site": {"A": "gut", "B": "palm"}}
    assert read_metadata(saved("#taken\tin May\nid\tsite\nA\tgut\n")) == {"site": {"A": "gut"}}
    with pytest.raises(InputError, match="2 samples are named 'A'"):
        read_metadata(saved("id,site\nA,gut\nA,palm\n"))


def test_a_quoted_cell_may_run_over_lines(saved):
    found = read_metadata(saved('sample-id\tnote\nA\t"two\nlines"\nB\t5" pot\n'))
    assert found == {"note": {"A": "two\nlines", "B": '5" pot'}}


def test_a_later_id_names_the_samples_only_if_the_first_column_cannot(saved):
    assert read_metadata(saved("site,id\nA,1\nB,2\n")) == {"id": {"A": "1", "B": "2"}}
    assert read_metadata(saved("diet,id\nfat,A\nfat,B\n")) == {"diet": {"A": "fat", "B": "fat"}}

import gzip

import pytest

from calibayes import InputError, read_counts
from tests.inputs.helpers import WIDE


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("species,A,B\n", "no rows of data"),
        ("species,A,B\noak,0,0\n", "no observation"),
        (WIDE.replace("1,2", "-1,2"), "line 3, column 'A': -1 is negative"),
        (WIDE.replace("1,2", "1,2.5"), "line 3, column 'B': 2.5 is not a whole number"),
        (WIDE.replace("1,2", "NA,2"), "line 3, column 'A': 'NA' is a missing value"),
        (WIDE.replace("1200", "many"), "line 2, column 'A': 'many' is not a count"),
        (WIDE.replace("1200", "1e30"), "past the limit"),
        (WIDE.replace("1200", "1.200"), "could be 1.2 or 1200"),
        (WIDE.replace("1,2", "1"), "line 3: this row has 2 cells"),
        (WIDE.replace("1,2", "1,2,3"), "line 3: this row has 4 cells"),
        (WIDE.replace("1200,0", "1200"), "line 2: this row has 2 cells"),
        (WIDE.replace(",B", ",B,C"), "line 2: this row has 3 cells"),
        (WIDE.replace("ash", '"ash'), "quote"),
        (WIDE.replace(",B", ",A"), "2 samples are named 'A'"),
        ("species,A,B\noak,1,2\nash,3\n", "line 3: this row has 2 cells"),
        ("species,A,B\noak,1,2\nash,3,4,5\n", "line 3: this row has 4 cells"),
        ("oak,62.5\nash,25.0\nelm,12.5\n", "number of observations"),
        ("oak,60%\nash,40%\n", "number of observations"),
        ("species,percent\noak,60\nash,40\n", "number of observations"),
        ("species,count\noak,NA\nash,4\n", "line 2, column 'count': 'NA'"),
        ("species,count\noak,\nash,4\n", "line 2, column 'count': the count is missing"),
        ("site,species,count\nA,oak,1\n,ash,4\n,elm,2\n", "line 3, column 'site': the sample is blank"),
        ("species,A,B\noak,1,0\nash,1,1\n", "kind='incidence'"),
        (",A,B\noak,1,0\nash,1,1\n", "kind='incidence'"),
        (",A,B\nsampling units,9,5\noak,4,0\nash,1,3\n", "kind='incidence'"),
        (",A,B\noak,4,0\nash,1,3\n", r"(?s)samples='rows'.*samples='columns'"),
        ("1 30\n2 7\n5 1\n", r"(?s)kind='histogram'.*kind='counts'"),
        ("2\n2\n2\n7\n", r"(?s)kind='counts'.*kind='lines'"),
        (
            "It was late, and dark.\nNobody came to the door\nfor, said he, it was 9 o'clock.\n",
            "kind='words'",
        ),
        ("species,dbh\noak,12\noak,30\nash,7\n", "count='rows'"),
        ("site,plot,species,count\nA,1,oak,3\nA,2,oak,4\n", r"(?s)by='site'.*by='plot'"),
        ("cdr3,templates,seq_reads\nCASS,3,40\nCAT,1,9\n", r"(?s)count='templates'.*count='seq_reads'"),
        ("Baum,2019,2020\nEiche,4,0\nEsche,1,3\n", "header=True"),
        ("2 2 2 7\n", r"(?s)kind='counts'.*kind='words'"),
        ("abundance,species\n1,50\n2,3\n", "kind='histogram'"),
        ("oak,about 12\nash,3\nelm,1\n", "header=False"),
        ("oak,inf\nash,3\nelm,1\n", "'inf' is not a count"),
        ("species,A,B\n,2019,2020\noak,3,1\n", "second header"),
        ("Parzelle,oak,ash\n1,5,3\n2,0,6\n3,8,9\n", "ignore='Parzelle'"),
        ("clade,A,B\nk__a,100,100\nk__a|p__b,60,30\nk__a|p__c,40,70\n", "one rank"),
        ("species,A,B\nx,20,20\noak,12,3\nash,1,15\n", "same in every sample"),
        ("species,A,B\noak,50,33\nash,30,33\nelm,20,33\n", "(?s)as percentages do.*kind='counts'"),
        ("species,A,B\noak,12,NA\nash,1,NA\n", "line 2, column 'B': 'NA'"),
        (WIDE + "Total,1200,4\n", "nearly the sum"),
        (",wood,,field,\nSpecies,1,2,1,2\noak,3,1,0,2\nash,1,1,5,2\n", "second header"),
        (">12\nAAAAC\n>1\nAAAAG\n", "FASTA"),
        ("site,species,cover\nA,oak,60\nA,ash,40\nB,oak,30\nB,ash,70\n", "as percentages do"),
        ("species,A,B,C\noak,12,>100,3\nash,1,<5,4\n", "line 2, column 'B': '>100' is not a count"),
        ("species,2019,2020\noak,3,1\n\nspecies,2021,2022\noak,2,2\n", "line 4.*second header"),
        ("ID\ta\tb\n#SampleID\tx\tx\nk__a\t100.0\t100.0\nk__a|p__b\t60.5\t30.2\n", "percentages"),
        ('{"a": 1}', "not a BIOM table"),
        (b"\x00\x01\x02\x03", "kind='bytes'"),
        (gzip.compress(WIDE.encode() * 50)[:-12], "truncated"),
    ],
)
def test_a_message_names_the_place_and_the_cause(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_counts(saved(content))


def test_counts_that_look_like_something_else_are_taken_when_said_to_be_counts(saved, cli):
    hundreds = saved("species,A,B\noak,60,30\nash,40,70\n")
    assert read_counts(hundreds, kind="counts").total.tolist() == [100, 100]
    for table in ("x,a,b\nu,1,0\nv,1,1\n", "x,a,b\nu,60,40\nv,30,70\n"):
        assert cli("information", str(saved(table)), "--as", "table").exit_code == 0

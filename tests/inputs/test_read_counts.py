import bz2
import gzip
import io
import json
import lzma
import zipfile

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import sparse

from calibayes import InputError, read_counts
from calibayes.io import source
from calibayes.io.metadata import read_metadata
from tests.inputs.helpers import histograms

WIDE = "species,A,B\noak,1200,0\nash,1,2\nelm,0,2\n"
TWO = {"A": {1: 1, 1200: 1}, "B": {2: 2}}
ONE = {"data": {1: 1, 3: 1, 12: 1}}


def read(path, **options):
    counts = read_counts(path, **options)
    return dict(zip(counts.samples, histograms(counts), strict=True))


@pytest.mark.parametrize(
    "content",
    [
        WIDE,
        WIDE.replace(",", ";"),
        WIDE.replace(",", "\t"),
        WIDE.replace(",", "|"),
        WIDE.replace(",", "   "),
        WIDE.replace(",", " , "),
        WIDE.replace("\n", "\r\n"),
        WIDE.replace("\n", "\r"),
        WIDE.replace("\n", "\n\n"),
        WIDE.replace("\n", ",\n"),
        WIDE.replace("\n", "\n,,\n"),
        WIDE.replace(",0", ","),
        WIDE.replace("1200", '"1,200"'),
        WIDE.replace("1200", "1 200"),
        WIDE.replace("1200", "1.2e3"),
        WIDE.replace("ash", '"ash,\nmountain"'),
        WIDE.replace("ash", "#ash"),
        WIDE.replace("ash", "NA"),
        WIDE.replace("ash,", "# checked twice\nash,"),
        WIDE.replace("oak", "chêne").encode("cp1252"),
        WIDE.encode("utf-8-sig"),
        WIDE.encode("utf-16"),
        WIDE.rstrip(),
        "sep=;\n" + WIDE.replace(",", ";"),
        "Trees\n" + WIDE,
        "Trees, by plot\n\n" + WIDE,
        "Trees,,\nDate:,today,\n,,\n" + WIDE,
        '# a "comment, with, commas\n' + WIDE,
        WIDE + "\nSource: the census\n",
        WIDE + "Total,1201,4\n",
        WIDE + ",1201,4\n",
        WIDE + "N,1201,4\nS,2,2\n",
        "species,A,B\noak,1200,0,\nash,1,2,seen flying\nelm,0,2,\n",
        "species,A,B,\noak,1200,0,1200\nash,1,2,3\nelm,0,2,2\n,1201,4,1205\n",
        "Rank,species,Code,A,B,All sites,%\n1,oak,318,1200,0,1200,100\n2,ash,541,1,2,3,0\n3,elm,97,0,2,2,0\n",
        WIDE + "Total,1201,4\nNo. of species,2,2\nMean,400.3,1.3\n",
        WIDE.replace("oak", "Date,1/5/20,2/5/20\nAltitude (m),900,1000\noak"),
        "species,A,B\noak,1200,0\nash,1,2\nSubtotal,1201,2\nelm,0,2\nShrubs total,0,2\nTotal,1201,4\n",
        "S/N,species,A,B,Mean,Notes\n1,oak,1200,0,600,old\n2,ash,1,2,1.5,3\n3,elm,0,2,1,\n",
        "site,Temp,Soil pH,Elevation (m),oak,ash,elm,Richness\nA,12,6.5,900,1200,1,0,2\nB,9,7,80,0,2,2,2\n",
        "index,k__a;p__b,k__a;__,Unassigned;__,days-since-start\nA,1200.0,1.0,0.0,3\nB,0.0,2.0,2.0,84\n",
        "word,A,B\nyear,1200,0\nash,1,2\nmean,0,2\n",
        "document,the,year,time\nA,1200,1,0\nB,0,2,2\n",
        "fruit,A,B\nsp1,1200,0\nsp2,1,2\ndate,0,2\n",
        "site,species,count\nA,oak,1200\nA,ash,1\nB,ash,2\nB,elm,2\nTotal,,1205\n",
        ",,,\n,species,A,B\n,oak,1200,0\n,ash,1,2\n,elm,0,2\n",
        "species,A,B,Sum\noak,1200,0,1200\nash,1,2,3\nelm,0,2,2\nTotal,1201,4,\n",
        "species;A;B\noak;1.200,0;0,0\nash;1,0;2,0\nelm;0,0;2,0\n",
        "species,A,B\noak,1000,0\nash,1,2\nelm,0,2\noak,200,0\n",
        "site,oak,ash,elm\nA,1200,1,0\nB,0,2,2\n",
        "site,year,habitat,oak,ash,elm\nA,2020,wet,1200,1,0\nB,2020,dry,0,2,2\n",
        "# biom\n#OTU ID\tA\tB\ttaxonomy\n7\t1200.0\t0.0\tk__a; p__b\n8\t1.0\t2.0\tk__a\n9\t0.0\t2.0\t\n",
        '"A" "B"\n"OTU1" 1200 0\n"OTU2" 1 2\n"OTU3" 0 2\n',
        f",{'A' * 30},{'C' * 30},{'G' * 30}\nA,1200,1,0\nB,0,2,2\n",
        "sample,species,count\nA,oak,1200\nA,ash,1\nB,ash,2\nB,elm,2\n",
        "n,Taxon,Plot\n1200,oak,A\n1,ash,A\n2,ash,B\n2,elm,B\n",
        "forest,tree,stems\nA,oak,1200\nA,ash,1\nB,ash,2\nB,elm,2\n",
        "A,oak,1200\nA,ash,1\nB,ash,2\nB,elm,2\n",
        "site,species,count\nA,oak,1200\nA,ash,1\nA,Total,1201\nB,ash,2\nB,elm,2\nB,Total,4\n",
        "site,genus,species,count\nA,Quercus,alba,1200\nA,Salix,alba,1\nB,Salix,alba,2\nB,Acer,rubrum,2\n",
        "label\tGroup\tnumOtus\tOtu1\tOtu2\tOtu3\n0.03\tA\t3\t1200\t1\t0\t\n0.03\tB\t3\t0\t2\t2\t\n",
        gzip.compress(WIDE.encode()),
        bz2.compress(WIDE.encode()),
        lzma.compress(WIDE.encode()),
    ],
)
def test_a_table_as_people_save_it(saved, content):
    assert read(saved(content)) == TWO


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("oak,12\nash,3\nelm,1\n", {}),
        ("#news,12\n#fun,3\n#more,1\n", {}),
        ("junction\tduplicate_count\tconsensus_count\nTGT\t12\t90\nTGC\t3\t20\nTGA\t1\t4\n", {}),
        ("rearrangement\ttemplates\tseq_reads\nTGT\tna\t12\nTGC\tna\t3\nTGA\tna\t1\n", {}),
        ("cloneId\tcloneCount\tnSeqCDR3\n0\t12.0\tTGT\n1\t3.0\tTGT\n2\t1.0\tTGA\n", {}),
        ("#count\tfreq\tcdr3nt\tDEnd\n12\t0.75\tTGT\t-1\n3\t0.19\tTGT\t4\n1\t0.06\tTGA\t7\n", {}),
        ("species,count\noak,12\nash,3\nelm,1\nTotal,16\nNumber of species,3\n", {}),
        ("12\toak\n3\tash\n1\telm\n", {}),
        ("#news,12\n#fun,3\nplain,1\n", {}),
        ("red oak 12\nash 3\nold wych elm 1\n", {}),
        ('     12 a, "b\n      3 #\n      1 NA\n      5 \n', {}),
        ("     12 7\n      3 8\n      1 9\n", {}),
        ("word,count,percent\nthe,12,75.0\ntotal,3,18.75\nNA,1,6.25\n", {}),
        ("species,family,count\noak,F,12\nash,O,3\nbeech,F,1\nTotal,,16\n", {}),
        ("site,count\nA,12\nB,3\nC,1\n", {}),
        ('"","x"\n"a",12\n"b",3\n"c",1\n', {}),
        ('"x"\n"1" 12\n"2" 3\n"3" 1\n', {}),
        ("count\n12\n3\n1\n", {}),
        ("12,3,0,1\n", {"kind": "counts"}),
        ('word\tfrequency\n"\t12\n#\t3\n"so\t1\n', {}),
        ('the 12\n" 3\n, 1\n', {}),
        ("word\ttag\n" + '"\tP\n' * 12 + "a\tD\n" * 3 + "b\tN\n", {"column": "word"}),
        ("count,symbols\n1,1\n2,0\n3,1\n12,1\n", {}),
        ("count\tfreq\tcdr3aa\tVEnd\n12\t0.75\tCASS\t9\n3\t0.1875\tCASS\t4\n1\t0.0625\tCAT\t7\n", {}),
        ("a\n" * 12 + "NA\n" * 3 + "\n007\n", {}),
        ("species\n" + "a\n" * 12 + "b\n" * 3 + "c\n", {}),
        ("12\n3\n1\n", {"kind": "counts"}),
        ("7 12\n8 3\n9 1\n", {"kind": "counts"}),
        ("1 1\n3 1\n12 1\n", {"kind": "histogram"}),
        ("7\n" * 12 + "07\n" * 3 + "7.0\n", {"kind": "lines"}),
        ("a " * 12 + "A\tA\u00a0A\r\na.", {"kind": "words"}),
        ("A, " * 6 + "(a) " * 6 + "it's it's it's its --", {"kind": "words", "fold": True}),
        ("é" * 12 + "\r\n\n\n😀", {"kind": "chars"}),
        (b"\x1f\x1f\x1f\x8b" + bytes(12), {"kind": "bytes"}),
        ("id,unit\n" + "1,7\n" * 12 + "1,8\n" * 3 + "1,9\n1,\n", {"column": "UNIT"}),
        ("species,A,B\noak,12,5\nash,3,5\nelm,1,5\n", {"count": "A"}),
        ("species,A,B\noak,12,5\nash,3,5\nelm,1,5\n", {"column": "A", "kind": "counts"}),
        ("species,A,B\noak,10,2\nash,3,NA\nelm,0,1\n", {"pool": True, "missing": "NA"}),
    ],
)
def test_one_sample(saved, content, options):
    assert read(saved(content), **options) == ONE
    assert read_counts(saved(content), **options).total == 16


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


def test_notes_say_what_was_read_and_left_out(saved):
    notes = " ".join(read_counts(saved("species,A,B,genus\noak,3,,Q\nash,1,2,F\nTotal,4,2,\n")).notes)
    for part in ("2 samples, 2 symbols, 6 observations", "1 blank cell", "'genus'", "Left out 'Total'"):
        assert part in notes


def test_a_total_that_is_not_the_sum_is_kept(saved):
    counts = read_counts(saved("species,A,B\noak,3,1\nash,1,2\nTotal,4,2\n"))
    assert counts.total.tolist() == [8, 5]
    assert "Kept 'Total'" in counts.notes[-1]


def test_names_stay_as_typed_and_an_empty_sample_stays(saved):
    counts = read_counts(saved("species,NA,007,1e5,True,=$_x\noak,3,1,0,2,2\nash,1,2,0,2,2\n"))
    assert (counts.samples, counts.total[2]) == (("NA", "007", "1e5", "True", "=$_x"), 0)
    assert read_counts(saved("species,Control,Treatment\noak,3,1\nash,1,2\n")).total.tolist() == [4, 3]
    assert (
        read_counts(saved("A,B\n" + "".join(f"{n},2\n" for n in range(1, 9))), samples="columns").total[0]
        == 36
    )
    assert read_counts(saved("species,2019,2020\noak,3,1\nash,1,2\n")).samples == ("2019", "2020")


def test_samples_may_take_several_columns_to_name(saved):
    sheet = saved("Site,Plot,Date,oak,ash\nN,1,May 1,3,1\nN,2,May 2,0,2\nS,1,May 3,5,5\n")
    assert read(sheet) == {"N 1": {1: 1, 3: 1}, "N 2": {2: 1}, "S 1": {5: 2}}


def test_a_blank_sample_beside_one_other_stays(saved):
    assert read(saved("species,A,B\noak,3,\nash,1,\n")) == {"A": {1: 1, 3: 1}, "B": {}}


def test_counts_that_look_like_something_else_are_taken_when_said_to_be_counts(saved, cli):
    hundreds = saved("species,A,B\noak,60,30\nash,40,70\n")
    assert read_counts(hundreds, kind="counts").total.tolist() == [100, 100]
    for table in ("x,a,b\nu,1,0\nv,1,1\n", "x,a,b\nu,60,40\nv,30,70\n"):
        assert cli("information", str(saved(table)), "--as", "table").exit_code == 0


def test_several_files(saved, tmp_path):
    (tmp_path / "again").mkdir()
    files = [saved("oak,3\nash,1\n", "a.csv"), saved(gzip.compress(b"ash,2\n"), "b.1.csv.gz")]
    assert read(files) == {"a": {1: 1, 3: 1}, "b.1": {2: 1}}
    assert read(files, pool=True) == {"pooled": {3: 2}}
    assert list(read([files[0], saved("elm,5\n", "again/a.csv")])) == ["a.csv", "again/a.csv"]
    with pytest.raises(InputError, match="No such file"):
        read(tmp_path / "absent.csv")


def test_single_cells_and_mothur_labels_must_be_chosen(saved):
    chains = saved(
        "cell_id\tclone_id\tjunction\tduplicate_count\na\tc1\tT\t5\na\tc1\tG\t4\nb\tc1\tT\t2\nc\tc2\tA\t7\n"
    )
    with pytest.raises(InputError, match=r"(?s)count='cells'.*count='duplicate_count'"):
        read(chains)
    assert read(chains, count="cells") == {"data": {1: 1, 2: 1}}
    assert read(chains, count="duplicate_count") == {"data": {2: 1, 4: 1, 5: 1, 7: 1}}
    shared = saved("label\tGroup\tnumOtus\tOtu1\tOtu2\nunique\tA\t2\t3\t1\n0.10\tA\t1\t4\n")
    with pytest.raises(InputError, match=r"label='0\.10'"):
        read(shared)
    assert read(shared, label="0.10") == {"A": {4: 1}}


def test_incidence(saved):
    matrix = read_counts(saved("species,u1,u2,u3\noak,1,0,1\nash,0,0,1\n"), kind="incidence")
    assert (histograms(matrix), matrix.units.tolist(), matrix.samples) == ([{1: 1, 2: 1}], [3], ("data",))
    assert matrix.cluster_table().toarray().tolist() == [[1, 0], [0, 0], [1, 1]]
    several = read_counts(saved(",A,B\nunits,9,5\noak,4,0\nash,1,3\n"), kind="incidence")
    assert (histograms(several), several.units.tolist()) == ([{1: 1, 4: 1}, {3: 1}], [9, 5])
    assert read_counts(saved("9\n4\n1\n"), kind="incidence").units.tolist() == [9]
    records = saved("forest,trap,species\nA,1,x\nA,1,x\nA,2,x\nB,1,y\n")
    records = read_counts(records, kind="incidence", by="forest", clusters="trap")
    assert (histograms(records), records.units.tolist()) == ([{2: 1}, {1: 1}], [2, 1])
    with pytest.raises(InputError, match="not incidence data"):
        read_counts(saved("2\n4\n1\n"), kind="incidence")


def test_blocks_and_clusters(saved):
    assert read(saved("a b a\nb a"), kind="words", block=2) == {"data": {2: 2}}
    assert read(saved("abab"), kind="chars", block=2) == {"data": {1: 1, 2: 1}}
    trials = read_counts(
        saved("trial,spike\n1,0\n1,1\n1,0\n2,0\n2,1\n"), column="spike", clusters="trial", block=2
    )
    assert trials.cluster_table().sum(axis=1).tolist() == [2, 1]
    with pytest.raises(InputError, match="block="):
        read(saved(WIDE), block=2)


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


def biom_hdf5(path, matrix):
    matrix = sparse.csr_array(np.array(matrix, float))
    with h5py.File(path, "w") as file:
        file["sample/ids"], file["observation/ids"] = ["A", "B"], ["oak", "ash", "elm"]
        for part in ("data", "indices", "indptr"):
            file[f"sample/matrix/{part}"] = getattr(matrix, part)
    return path


def test_biom(saved, tmp_path):
    names = {"rows": [{"id": name} for name in ("oak", "ash", "elm")], "columns": [{"id": "A"}, {"id": "B"}]}
    triples = {"matrix_type": "sparse", "data": [[0, 0, 1200.0], [1, 0, 1], [1, 1, 2], [2, 1, 2]]} | names
    dense = names | {"matrix_type": "dense", "data": [[1200, 0], [1, 2], [0, 2]]}
    assert read(saved(json.dumps(triples))) == read(saved(json.dumps(dense, indent=1))) == TWO
    with pytest.raises(InputError, match="outside"):
        read(saved(json.dumps(triples | {"data": [[3, 0, 1]]})))
    with pytest.raises(InputError, match=r"sample 'B', feature 'ash': 0\.5"):
        read(biom_hdf5(tmp_path / "table.biom", [[1, 0, 0], [0, 0.5, 0.5]]))
    path = biom_hdf5(tmp_path / "table.biom", [[1200, 1, 0], [0, 2, 2]])
    with zipfile.ZipFile(tmp_path / "table.qza", "w") as artifact:
        artifact.writestr("id/metadata.yaml", "type: FeatureTable[Frequency]")
        artifact.write(path, "id/data/feature-table.biom")
    assert read(path) == read(tmp_path / "table.qza") == TWO
    with pytest.raises(InputError, match="truncated"):
        read(saved(path.read_bytes()[:2000]))


def test_a_file_that_expands_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(source, "MAX_EXPANDED", 1 << 20)
    with pytest.raises(InputError, match="expands to more than"):
        read(saved(gzip.compress(b"a\n" * (1 << 22))))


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


def test_a_symbol_called_n_is_no_total(saved):
    assert read(saved("answer,count\nY,5\nN,5\n")) == {"data": {5: 2}}


def test_metadata_without_numbers(saved):
    assert read_metadata(saved("#SampleID\tsite\nA\tgut\nB\tpalm\n")) == {"site": {"A": "gut", "B": "palm"}}
    assert read_metadata(saved("#taken\tin May\nid\tsite\nA\tgut\n")) == {"site": {"A": "gut"}}
    with pytest.raises(InputError, match="2 samples are named 'A'"):
        read_metadata(saved("id,site\nA,gut\nA,palm\n"))


def test_the_files_of_real_tools(shared):
    needs = {
        "mothur_esophagus.shared": {"label": "0.03"},
        "r_write_csv.csv": {"samples": "rows"},
        "airr_10x_cells.tsv": {"count": "cells"},
        "10x_contig_annotations.csv.gz": {"count": "cells"},
    } | {path.name: {"kind": "histogram"} for path in (shared / "formats").glob("*.hist*")}
    for name, expected in json.loads((shared / "formats" / "expected.json").read_text()).items():
        path = shared / "formats" / name
        if name in needs or "refuse" in expected:
            with pytest.raises(InputError, match="Give one of" if name in needs else "relative abundances"):
                read_counts(path)
        if "samples" in expected:
            counts = read_counts(path, **needs.get(name, {}))
            found = [
                {"name": c.samples[0] if counts.is_table else None, "total": c.total, "distinct": c.distinct}
                for c in counts
            ]
            assert found == expected["samples"], name


def test_the_command_line_reads_standard_input_and_stops_with_status_2(cli):
    result = cli("entropy", "-", "--format", "json", stdin=gzip.compress(WIDE.encode()))
    assert [(row["sample"], row["n"]) for row in json.loads(result.stdout)] == [("A", 1201), ("B", 4)]
    assert "Read stdin: 2 samples" in result.stderr
    result = cli("entropy", "-", stdin=",A,B\noak,4,0\nash,1,3\n")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "--samples rows" in result.stderr

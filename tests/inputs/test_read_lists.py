import pytest

from calibayes import InputError, read_counts
from tests.inputs.helpers import ONE, WIDE, histograms, read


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


def test_a_symbol_called_n_is_no_total(saved):
    assert read(saved("answer,count\nY,5\nN,5\n")) == {"data": {5: 2}}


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

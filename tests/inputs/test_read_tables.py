import bz2
import gzip
import lzma

import pytest

from calibayes import read_counts
from tests.inputs.helpers import TWO, WIDE, read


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

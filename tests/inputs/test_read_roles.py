"""Which column or row is what, where a name or a number could mislead."""

import numpy as np
import pytest

from calibayes import InputError, read_counts
from tests.inputs.helpers import of_counts, read

SPECIES = ["Poa annua", "Poa alpina", "Carex alpina", "Carex nigra", "Acer rubrum", "Salix alba"]
COUNTS = np.array([[40, 0, 9], [0, 21, 3], [7, 0, 0], [0, 5, 18], [2, 1, 1], [1, 3, 0]])
SITES = ["hill", "fen", "wood"]
ROWS = list(zip(SPECIES, COUNTS.tolist(), strict=True))
COLUMNS = list(zip(SITES, COUNTS.T.tolist(), strict=True))
CELLS = [(site, name, n) for site, counts in COLUMNS for name, n in zip(SPECIES, counts, strict=True)]
EXPECTED = [of_counts(counts) for _, counts in COLUMNS]


def csv(header, rows):
    return header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


def by_species(header, *last):
    return csv(header, [*([name, *counts] for name, counts in ROWS), *last])


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (csv("site,type,species,count", ((s, "wet", p, n) for s, p, n in CELLS)), {}),
        (csv("sample,species,OTU,reads", ((s, "mouse", p, n) for s, p, n in CELLS)), {}),
        (csv("name,OTU,value", CELLS), {}),
        (csv("mouse,species,count", ((SITES.index(s), p, n) for s, p, n in CELLS)), {}),
        (by_species("#OTU ID,Donor,Stand,SP"), {}),
        (csv("family,species,2019,2020,2021", (["F", p, *n] for p, n in ROWS)), {}),
        (by_species("#OTU ID,SP1,SP2,SP3"), {}),
        (by_species("species,Salt 5%,Salt 10%,Control"), {}),
        (by_species(",Control,Treatment,Day"), {"samples": "columns"}),
        (by_species("species,A,B,C", ["Individuen", 50, 30, 31]), {}),
        (by_species("species,A,B,C", ["N (all)", 50, 30, 31], ["Richness (S)", 4, 4, 4]), {}),
        (csv("species,A,B,C,Pooled", ([p, *n, sum(n)] for p, n in ROWS)), {}),
        (csv("species,A,A %,B,C", ([p, n[0], 2 * n[0], *n[1:]] for p, n in ROWS)), {}),
        (csv("genus,species,A,B,C", ([*p.split(), *n] for p, n in ROWS)), {}),
        (csv("kingdom,family,genus,A,B,C", (["plants", *p.split(), *n] for p, n in ROWS)), {}),
        (
            csv("site,species,A,B,C", (["x", p, *n] for p, n in [*ROWS, ("Poa annua", [0] * 3)])),
            {"samples": "columns"},
        ),
        (csv(",Unnamed: 0,species,A,B,C", ([k, k, p, *n] for k, (p, n) in enumerate(ROWS))), {}),
        (csv("species,A,B,C,", ([p, *n, 7 * k % 6] for k, (p, n) in enumerate(ROWS))), {}),
        (csv("species,A,B,C,,", ([p, *n, "", "" if n[0] else 111] for p, n in ROWS)), {}),
        (csv("OTU,A,B,C,bitscore,Rank7", ([p, *n, 400, "NA"] for p, n in ROWS)), {}),
        (csv("sample,Sample1,Sample2,Sample3", ([f"OTU{k}", *n] for k, (_, n) in enumerate(ROWS))), {}),
        (csv(f"site,Slope,Cloud (%),{','.join(SPECIES)}", ([s, 5, 50, *n] for s, n in COLUMNS)), {}),
        (csv("cdr3,A,B,C", ([p, *n] for p, n in ROWS)), {}),
        ("Plot area,100,100,200\n" + by_species("species,A,B,C"), {}),
        (by_species("species,A,B,C\nHabitat,wet,dry,dry"), {}),
        (by_species("species,A,B,C\n---,---,---,---"), {}),
    ],
)
def test_the_counts_are_found(saved, content, options):
    assert list(read(saved(content), **options).values()) == EXPECTED


RECORDS = [(site, name, 10 + k, 30 - k) for site, name, n in CELLS for k in range(n)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (csv("plot,species,tag", (row[:3] for row in RECORDS)), "count='rows'"),
        (csv("plot,species,size", (row[:3] for row in RECORDS)), "count='rows'"),
        (csv("species,wing,tail", (row[1:] for row in RECORDS)), "count='rows'"),
        (csv("site,species,males,females", ((*row, 1) for row in CELLS)), "count='males'"),
        (by_species("site,A,B,C"), "samples='columns'"),
        (by_species(",Control,Treatment,Day"), "samples='columns'"),
        (csv(f",type,{','.join(SPECIES)}", ([s, "wet", *n] for s, n in COLUMNS)), "samples='rows'"),
        (csv("0,1,2", COUNTS), "header=True"),
        ("species,grams,count\noak,5,3\noak,9,2\nash,5,1\nash,7,1\n", "pool=True"),
        ("species,2020\noak,3\nash,1\n", "header=True"),
        ("species count\nPoa annua 3\nPoa alpina 2\n", "line 2: this row has 3 cells"),
        ("%%MatrixMarket matrix coordinate integer general\n2 2 1\n1 1 5\n", "Matrix Market"),
    ],
)
def test_a_doubt_names_the_option(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_counts(saved(content))


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (csv(f"site,X,{','.join(SPECIES)}", ([s, 625 + len(s), *n] for s, n in COLUMNS)), "Counted 'X' too"),
        ("count\n9\n4\n2\n1\n1\n17\n", "The last count is the sum of the others"),
        ("species,count\nPoa annua,3\npoa annua,1\n", "so they are two species"),
    ],
)
def test_a_suspicion_is_noted(saved, content, note):
    assert note in " ".join(read_counts(saved(content)).notes)


@pytest.mark.parametrize(
    "content",
    [
        "species,A,B\noak,60,31\nash,30,40\nelm,12,27\n",  # three shares cannot round to 102
        "#OTU ID\tA\tB\na\t60.0\t30.0\nb\t40.0\t70.0\n",
        "label\tGroup\tnumOtus\tOtu1\tOtu2\n0.03\tA\t2\t60\t40\n0.03\tB\t2\t30\t70\n",
        "site,species,individuals\nA,oak,60\nA,ash,40\nB,oak,30\nB,ash,70\n",
    ],
)
def test_totals_of_100_that_cannot_be_percentages(saved, content):
    assert read_counts(saved(content)).total.sum() == 200


def test_any_name_is_a_level_of_a_contingency_table(saved, cli):
    result = cli("information", str(saved("shift,Day,Night,Week\na,5,2,3\nb,2,9,4\n")), "--as", "table")
    assert "3 symbols, 25 observations" in result.stderr


def test_a_type_is_the_symbol_only_where_the_rows_have_no_names(saved):
    assert read_counts(saved("tree,type,count\noak,hard,3\nash,hard,2\nfir,soft,1\n")).distinct == 3
    assert read_counts(saved("wood,type,count\nA,hard,3\nA,soft,2\nB,hard,1\n")).samples == ("A", "B")


def test_coordinates_are_not_counted(saved):
    plots = csv("site,X,Y," + ",".join(SPECIES), ([site, 120, 85, *counts] for site, counts in COLUMNS))
    assert list(read(saved(plots)).values()) == EXPECTED
    rows = ([name, "chr1", 100, 900, "+", 801, *counts] for name, counts in ROWS)
    genes = csv("Geneid,Chr,Start,End,Strand,Length,hill,fen,wood", rows)
    assert list(read(saved(genes), samples="columns").values()) == EXPECTED
    assert read(saved("site,X,Y,Z\nhill,3,1,1\nfen,2,2,0\n"))["hill"] == {1: 2, 3: 1}

import json
import zipfile

import h5py
import numpy as np
import pytest
from scipy import sparse

from calibayes import InputError, read_counts
from tests.inputs.helpers import ONE, TWO, read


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


def test_mothur_count_tables(saved):
    header = "Representative_Sequence\ttotal\tA\tB\n"
    assert read(saved(header + "x\t1200\t1200\t0\ny\t3\t1\t2\nz\t2\t0\t2\n")) == TWO
    compressed = f"#Compressed Format\n#2,A\t5,B\t\n{header}x\t1200\t2,1200\ny\t3\t2,1\t5,2\nz\t2\t5,2\n"
    assert read(saved(compressed)) == TWO
    for cut in (compressed.replace("\t5,2\nz", "\nz"), compressed.replace("2,1200", "1,1200")):
        with pytest.raises(InputError, match=r"line \d: a row of a compressed count table"):
            read(saved(cut))


CLADES = [
    (4, 4, "U", "unclassified"),
    (18, 0, "R", "root"),
    (17, 2, "G", "  Aus"),
    (12, 11, "S", "    Aus bus"),
    (1, 1, "S1", "      Aus bus K"),
    (3, 3, "S", "    Aus cus"),
    (1, 0, "G", "  Dus"),
    (1, 1, "S", "    Dus eus"),
]


@pytest.mark.parametrize("minimizers", ["", "70\t60\t"])
def test_kraken_reports(saved, minimizers):
    report = saved(
        "".join(f"  9.00\t{a}\t{b}\t{minimizers}{rank}\t7\t{name}\n" for a, b, rank, name in CLADES)
    )
    assert read(report) == ONE
    assert "Left out 6 reads" in read_counts(report).notes[-1]
    assert read(report, label="G") == {"data": {1: 1, 17: 1}}
    with pytest.raises(InputError, match="label='G'"):
        read(report, label="F")


@pytest.mark.parametrize(
    "content",
    [
        "%\treads\ttaxReads\tkmers\tdup\tcov\ttaxID\trank\ttaxName\n100\t16\t0\t9\t1\tNA\t1\tno rank\troot\n"
        + "".join(f"5.5\t{n}\t{n}\t9\t1.2\t2e-05\t{n}\tspecies\t  s{n}\n" for n in (12, 3, 1)),
        "name\ttaxonomy_id\ttaxonomy_lvl\tkraken_assigned_reads\tadded_reads\tnew_est_reads\t"
        "fraction_total_reads\na\t7\tS\t10\t2\t12\t0.75\nb\t8\tS\t2\t1\t3\t0.19\nc\t9\tS\t1\t0\t1\t0.06\n",
        "junction\tduplicate_count\tclone_id\tcell_id\nTGT\t12\tNA\tNA\nTGC\t3\tNA\tNA\nTGA\t1\tNA\tNA\n",
        "junction\tduplicate_count\tclone_id\nTGT\t12\t1\nTGC\t3\t2\nTGA\t1\t3\nTGG\t5\tNA\n",
        "JUNCTION\tCONSCOUNT\tDUPCOUNT\tCLONE\nTGT\t40\t12\t1\nTGC\t9\t3\t2\nTGA\t5\t1\t3\n",
        "cdr3\tcount\nCAS\t12\nCAT\t3\nCAW\t1\nTotal\t16\n",
        "n_species,count\n1,1\n0,2\n1,3\n1,12\n",
        "count,symbols,Remarks\n1,1,a\n3,1,b\n12,1,c\n",
    ],
)
def test_one_sample_from_a_tool(saved, content):
    assert read(saved(content)) == ONE


def test_brackens_combined_table(saved):
    header = "name\ttaxonomy_id\tA_num\tA_frac\tB_num\tB_frac\n"
    rows = "a\t7\t1200\t0.99\t0\t0.0\nb\t8\t1\t0.01\t2\t0.5\nc\t9\t0\t0.0\t2\t0.5\n"
    assert list(read(saved(header + rows)).values()) == list(TWO.values())


@pytest.mark.parametrize("header", ["", "#SampleID\tMetaphlan2_Analysis\n"])
def test_a_list_with_every_rank_is_refused(saved, header):
    with pytest.raises(InputError, match="one rank"):
        read(saved(header + "d__A\t100\nd__A|s__b\t60\nd__A|s__c\t40\n"))


def test_reads_behind_a_consensus_are_not_added_unasked(saved):
    with pytest.raises(InputError, match="count='rows'"):
        read(saved("junction\tconsensus_count\tclone_id\nTGT\t40\t1\nTGC\t9\t1\nTGA\t5\t2\n"))


def test_uniq_c_puts_the_number_of_symbols_first(saved):
    assert read(saved("    900 1\n     40 2\n      1 7\n"), kind="histogram") == {
        "data": {1: 900, 2: 40, 7: 1}
    }

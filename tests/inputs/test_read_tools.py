import json
import zipfile

import h5py
import numpy as np
import pytest
from scipy import sparse

from calibayes import InputError, read_counts
from tests.inputs.helpers import TWO, read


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

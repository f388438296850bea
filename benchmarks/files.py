"""Counting arrays and reading tables, beside numpy, pandas and biom-format.

python -m benchmarks.files
"""

import importlib.util
import json
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.scale import measure, python
from benchmarks.timing import best_of, seconds
from calibayes import Counts, read_counts
from calibayes.io.columns import read_columns

OURS = "import calibayes, sys; print(calibayes.read_counts(sys.argv[1]).total.sum())"
BIOM = "import biom, sys; print(int(biom.load_table(sys.argv[1]).sum()))"


def side_by_side(what, ours, peer_name, peer):
    best = best_of({"ours": ours, "peer": peer}, rounds=3)
    ratio = best["peer"] / best["ours"]
    print(
        f"{what:44} {seconds(best['ours']):>8}; {peer_name} {seconds(best['peer'])} ({ratio:.2g}x)",
        flush=True,
    )


def arrays(rng):
    for kind, values in (("int64", 1000), ("int64", 2), ("int32", 100_000), ("int32", 100), ("uint8", 256)):
        tokens = rng.integers(0, values, 50_000_000, dtype=kind)
        ours, peer = partial(Counts.from_tokens, tokens), partial(np.unique, tokens, return_counts=True)
        side_by_side(f"5e7 {kind} tokens of {values:,} values", ours, "numpy.unique", peer)
    words = [f"w{code}" for code in rng.zipf(1.3, 3_000_000) % 50_000]
    side_by_side(
        "a list of 3e6 words", partial(Counts.from_tokens, words), "Counter", partial(Counter, words)
    )


def tables(rng, folder):
    shares = 1 / np.arange(1, 20_001)
    wide = pd.DataFrame(rng.multinomial(20_000, shares / shares.sum(), 1000).T)
    wide.add_prefix("S").rename_axis("OTU").to_csv(path := folder / "wide.csv")
    side_by_side(
        "a CSV of 1,000 x 20,000 counts", partial(read_counts, path), "pandas", partial(pd.read_csv, path)
    )
    pd.DataFrame(rng.normal(size=(10**6, 2)), columns=["x", "y"]).to_csv(
        path := folder / "xy.csv", index=False
    )
    ours = partial(read_columns, path, ["x", "y"])
    side_by_side("a CSV of 1e6 x 2 floats", ours, "pandas", partial(pd.read_csv, path))


def write_biom(folder, samples=10_000, features=200_000, per_sample=2000):
    rng = np.random.default_rng(0)
    columns = np.cumsum(
        rng.integers(1, features // per_sample, (samples, per_sample)), axis=1, dtype=np.int32
    )
    values = np.minimum(rng.zipf(2, columns.size), 10**6).astype(float)
    matrix = sparse.csr_array(
        (values, columns.ravel(), np.arange(samples + 1) * per_sample), (samples, features)
    )
    ids = {"sample": [f"S{n}" for n in range(samples)], "observation": [f"F{n}" for n in range(features)]}
    about = {
        "id": "benchmark",
        "type": "OTU table",
        "generated-by": "",
        "creation-date": "2020-01-01T00:00:00",
    }
    with h5py.File(folder / "hdf5.biom", "w") as file:
        file.attrs.update(about | {"shape": (features, samples), "nnz": matrix.nnz})
        for axis, compressed in (("sample", matrix), ("observation", matrix.tocsc())):
            file[f"{axis}/ids"] = ids[axis]
            file.create_group(f"{axis}/metadata")
            file.create_group(f"{axis}/group-metadata")
            for part, kind in (("data", float), ("indices", np.int32), ("indptr", np.int32)):
                data = getattr(compressed, part).astype(kind)
                file.create_dataset(
                    f"{axis}/matrix/{part}", data=data, compression="gzip", compression_opts=1
                )
    names = {
        key: [{"id": name, "metadata": None} for name in ids[axis]]
        for key, axis in (("rows", "observation"), ("columns", "sample"))
    }
    entries = matrix.T.tocsr().tocoo()
    triples = np.column_stack([entries.row, entries.col, entries.data.astype(int)])
    with (folder / "json.biom").open("w") as file:
        file.write(json.dumps(names | {"matrix_type": "sparse"})[:-1] + ', "data": [')
        for start in range(0, len(triples), 10**5):
            file.write("," * bool(start) + json.dumps(triples[start : start + 10**5].tolist())[1:-1])
        file.write("]}")
    return int(values.sum())


def biom_tables(folder):
    with ProcessPoolExecutor(1) as pool:  # so that this process stays small, as a child's peak includes it
        total = pool.submit(write_biom, folder).result()
    runs = [("calibayes", OURS, "hdf5"), ("calibayes", OURS, "json")]
    if importlib.util.find_spec("biom"):
        runs.append(("biom-format", BIOM, "hdf5"))
    for name, code, form in runs:
        printed, wall, cpu, peak = measure(python(code, folder / f"{form}.biom"))
        assert printed == str(total), (name, form, printed)
        print(
            f"BIOM {form}, 10,000 x 200,000, 2e7 counts: {name} {wall:.1f} s, {cpu:.1f} CPU s, {peak:.0f} MB"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        biom_tables(Path(temporary))
        arrays(np.random.default_rng(0))
        tables(np.random.default_rng(0), Path(temporary))

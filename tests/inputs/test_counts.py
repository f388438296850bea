import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from calibayes import Counts, InputError
from calibayes.data.codes import codes
from calibayes.data.coerce import as_counts
from calibayes.data.tokens import STRETCH
from tests.inputs.helpers import histograms, of_counts, of_tokens


@given(
    arrays(np.int64, st.tuples(st.integers(1, 6), st.integers(0, 9)), elements=st.integers(0, 4)),
    st.sampled_from([1, 1000, 10**9, 10**16]),
    st.sampled_from([np.array, np.asfortranarray, sparse.csr_array, sparse.coo_matrix, np.ndarray.tolist]),
)
def test_every_form_of_matrix_gives_each_rows_histogram(matrix, scale, form):
    matrix = matrix * scale
    counts = Counts(form(matrix))
    assert histograms(counts) == [of_counts(row) for row in matrix]
    assert counts.total.tolist() == matrix.sum(axis=1).tolist()
    assert (counts.matrix().toarray() == matrix).all()
    assert counts.vector(-1).tolist() == matrix[-1].tolist()
    assert histograms(Counts(matrix[0])) == [of_counts(matrix[0])]


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sparse.csr_array, np.float32])
def test_a_matrix_of_many_blocks(form):
    matrix = np.random.default_rng(0).zipf(2.0, (90, 5000)) - 1
    matrix[[0, 40, 89]] = 0
    assert histograms(Counts(form(matrix))) == [of_counts(row) for row in matrix]


def test_one_sample_gives_python_numbers():
    counts = as_counts(counts=[3_000_000_000, 0, 1_000_000_000])
    assert (counts.total, counts.distinct, counts.is_table) == (4_000_000_000, 2, False)
    assert type(counts.total) is int


def test_a_count_within_rounding_is_that_number():
    assert Counts([2.9999999999, 0.1 * 3 * 10, -1e-12]).vector().tolist() == [3, 3, 0]


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ([62.5, 25.0, 12.5], r"counts\[0\]: 62.5 .* number of observations"),
        ([3, -1], r"counts\[1\]: -1 is negative"),
        ([3, None], "missing"),
        ([3, np.inf], "past the limit"),
        ([10**18, 10**18], "past the limit"),
        ([10**30], "past the limit"),
        (np.ma.array([3, 4], mask=[0, 1]), "missing"),
        ([[3, 1], [2, 0.5]], r"counts\[1, 1\]"),
        (sparse.csr_array([[3, 1], [0, -2]]), r"counts\[1, 1\]"),
        ({"oak": 1.5}, r"counts\['oak'\]"),
        (["a", "b"], "tokens="),
        ([True, False], "True and False"),
        ([[1, 2], [3]], "different lengths"),
        (5, "single number"),
        ({2, 3}, "not a count"),
        (np.zeros((0, 3)), "no sample"),
        ([[1, 0], [1, 1]], "from_incidence"),
    ],
)
def test_what_is_not_counts_is_refused(counts, message):
    with pytest.raises(InputError, match=message):
        as_counts(counts=counts)


def test_a_bare_array_by_position_shows_both_spellings():
    with pytest.raises(TypeError, match=r"counts=.*tokens="):
        as_counts([2, 2, 2, 7])
    with pytest.raises(TypeError, match="only one"):
        as_counts(counts=[1], tokens=[1])


def test_the_callers_array_is_left_alone():
    vector = np.array([5, 1, 3])
    counts = Counts(vector)
    counts.vector()[0] = 9
    assert vector.tolist() == counts.vector().tolist() == [5, 1, 3]


@given(st.lists(st.integers(-3, 300) | st.sampled_from([None, "a", (1, 2), b"a", 2.5, 10**30])))
def test_tokens_of_any_hashable_kind(tokens):
    known = [token for token in tokens if token is not None]
    for given_as in (tokens, iter(tokens), np.fromiter(tokens, object, len(tokens))):
        counts = Counts.from_tokens(given_as)
        assert histograms(counts) == [of_tokens(known)]
        assert bool(counts.notes) == (None in tokens)
        assert counts.vector() is None
        assert codes(counts.stretch().tolist())[0].tolist() == codes(known)[0].tolist()


@given(
    st.sampled_from(
        ["i1", "u1", ">i2", "i4", "i8", "u8", "f4", "f8", "?", "U1", "U3", "S1", "M8[D]"]
    ).flatmap(lambda t: arrays(t, 30))
)
def test_arrays_of_every_type(tokens):
    known = tokens[tokens == tokens]
    counts = Counts.from_tokens(tokens)
    assert histograms(counts) == [of_tokens(known.tolist())]
    assert dict(zip(counts.labels, counts.matrix().toarray()[0], strict=True)) == Counter(known.tolist())
    numbered, labels = codes(tokens)
    assert ((numbered < 0) == (tokens != tokens)).all()
    assert [labels[code] for code in numbered if code >= 0] == list(known)


def test_the_stretch_is_the_start_of_a_long_sequence():
    tokens = np.random.default_rng(1).integers(0, 5, 3 * STRETCH)
    for given_as in (tokens, tokens.tolist()):
        counts = Counts.from_tokens(given_as)
        assert counts.total == len(tokens)
        assert (codes(counts.stretch().tolist())[0] == codes(tokens[:STRETCH].tolist())[0]).all()
    assert Counts([3, 1]).stretch() is None


@pytest.mark.parametrize(
    ("tokens", "message"),
    [([[1], [2]], "hashable"), ({"a": 2}, "counts="), (np.eye(2), "ravel"), (3, "list")],
)
def test_what_is_not_tokens_is_refused(tokens, message):
    with pytest.raises(InputError, match=message):
        as_counts(tokens=tokens)


@given(
    st.lists(
        st.tuples(st.sampled_from(["a", "b", "c", None]), st.sampled_from("xy"), st.integers(0, 1)),
        min_size=1,
    ),
    st.integers(1, 3),
)
def test_blocks_stay_within_groups_and_clusters(rows, block):
    tokens, groups, clusters = zip(*rows, strict=True)
    counts = Counts.from_tokens(tokens, by=groups, clusters=clusters, block=block)
    assert counts.samples == tuple(sorted(set(groups)))
    for name in counts.samples:
        expected = []
        for cluster in (0, 1):
            run = [token for token, *place in rows if place == [name, cluster]]
            words = [tuple(run[at : at + block]) for at in range(len(run) - block + 1)]
            expected.append(Counter(word if block > 1 else word[0] for word in words if None not in word))
        found = [
            +Counter(dict(zip(counts.labels, row, strict=True)))
            for row in counts.cluster_table(name).toarray()
        ]
        assert sorted(found, key=str_of) == sorted(filter(None, expected), key=str_of)
        assert histograms(counts[name]) == [of_counts((expected[0] + expected[1]).values())]


def str_of(counter):
    return sorted((str(label), int(count)) for label, count in counter.items())


def test_blocks_longer_than_a_machine_word():
    bits = np.tile(np.random.default_rng(2).integers(0, 2, 150), 3).tolist()
    expected = of_tokens(tuple(bits[at : at + 100]) for at in range(len(bits) - 99))
    assert histograms(Counts.from_tokens(bits, block=100)) == [expected]


@given(st.lists(st.lists(st.sampled_from("abcde")), min_size=1, max_size=4))
def test_pieces_merge_by_label(pieces):
    merged = sum(Counts.from_tokens(piece) for piece in pieces)
    assert histograms(merged) == [of_tokens(token for piece in pieces for token in piece)]


def test_tables_merge_by_sample_and_label():
    merged = Counts({"A": {"x": 1}, "B": {"y": 2}}) + Counts({"B": {"x": 1, "y": 3}, "C": {"z": 1}})
    assert merged.samples == ("A", "B", "C")
    assert histograms(merged) == [{1: 1}, {1: 1, 5: 1}, {1: 1}]
    assert histograms(merged.pool()) == [{1: 1, 2: 1, 5: 1}]
    assert merged.sel(["C", "A"]).samples == ("C", "A")
    assert merged["B"].total == 6
    with pytest.raises(InputError, match="no sample 'D'"):
        merged["D"]


def test_clusters_survive_a_merge():
    merged = Counts.from_tokens("ab", clusters=[0, 1]) + Counts.from_tokens("cbb", clusters=[0, 0, 0])
    assert merged.labels == ["a", "b", "c"]
    assert merged.cluster_table().toarray().tolist() == [[1, 0, 0], [0, 1, 0], [0, 2, 1]]


def test_what_has_no_labels_does_not_merge():
    assert (Counts([1, 2]) + Counts([3, 0])).vector().tolist() == [4, 2]
    for other in (Counts([1, 2, 3]), Counts({"a": 1, "b": 2}), Counts.from_histogram([1], [2])):
        with pytest.raises(InputError, match="cannot be matched"):
            Counts([1, 2]) + other


def test_a_histogram_is_never_expanded():
    counts = Counts.from_histogram([5, 1, 0, 5, 9], [2, 6 * 10**12, 7, 1, 0])
    assert histograms(counts) == [{1: 6 * 10**12, 5: 3}]
    assert counts.vector() is None


def test_incidence():
    found = Counts.from_incidence(np.array([[1, 0, 1], [1, 0, 0], [0, 0, 0]], bool))
    assert (histograms(found), found.units.tolist()) == ([{1: 1, 2: 1}], [3])
    assert found.cluster_table().toarray().tolist() == [[1, 0, 1], [1, 0, 0], [0, 0, 0]]
    assert Counts.from_incidence({"a": [[1, 1], [0, 1]], "b": [[1, 0, 0]]}).units.tolist() == [2, 1]
    several = Counts.from_incidence(frequencies={"a": [3, 1], "b": [2]}, units={"b": 2, "a": 5})
    assert (several.units.tolist(), several.cluster_table()) == ([5, 2], None)
    assert Counts([3, 1]).units is None
    with pytest.raises(InputError, match="only 2 units"):
        Counts.from_incidence(frequencies=[3, 1], units=2)


@pytest.mark.parametrize(
    "counts", [Counts([[1, 2], [0, 0]]), Counts.from_tokens("abab", block=2), Counts.from_histogram([1], [3])]
)
def test_pickling(counts):
    copy = pickle.loads(pickle.dumps(counts))
    assert (repr(copy), copy.labels, histograms(copy)) == (repr(counts), counts.labels, histograms(counts))


@pytest.mark.parametrize(
    ("low", "high", "kind"),
    [(0, 2, "u1"), (-3, 9, "i1"), (250, 260, "i2"), (-500, 500, "i8"), (-100, 100, "i4"), (-200, 200, "i4")],
)
def test_long_arrays_of_small_integers(low, high, kind):
    tokens = np.sort(np.random.default_rng(3).integers(low, high, 3 * STRETCH + 5, dtype=kind))[::-1]
    counts, (labels, expected) = Counts.from_tokens(tokens), np.unique(tokens, return_counts=True)
    assert (counts.labels, counts.matrix().data.tolist()) == (labels.tolist(), expected.tolist())

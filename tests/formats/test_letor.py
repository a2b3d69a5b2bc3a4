import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_svmlight_file

from featmatrix import InputError
from featmatrix.formats import letor
from featmatrix.formats.matrix_sources import read_matrix

CLEAN = "2 qid:2 1:0.5 2:3 #docid = a inc = 1\n0 qid:10 2:-1e-3 #docid = b\n1 qid:2 1:7 2:0 #docid = c\n"


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, features=None):
        (tmp_path / "f.txt").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_matrix(tmp_path / "f.txt", features)

    return write_and_read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        gzip.compress(CLEAN.encode()),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        "# note\r" + CLEAN.replace("\n", "\r"),
        CLEAN.replace(" ", "\t").encode("utf-8-sig"),
        "# qid:2: rambo\n\n" + CLEAN.replace("\n", " \n\n  "),
        CLEAN.replace("#docid = ", "# "),
        CLEAN.replace(" #docid = ", "#docno=").replace("2 qid", "+2.0 qid"),
        CLEAN.replace("1:0.5 2:3", "2:3 1:.5"),
    ],
)
def test_rows_are_regrouped_and_docnos_come_from_comments(read, content):
    matrix = read(content)
    assert (matrix.topics, matrix.offsets.tolist(), matrix.names) == (["2", "10"], [0, 2, 3], ["1", "2"])
    assert (matrix.docnos.to_pylist(), matrix.labels.tolist()) == (["a", "c", "b"], [2, 1, 0])
    assert matrix.values.tolist() == [[0.5, 3], [7, 0], [0, -0.001]]


def test_mq2008_is_read_as_scikit_learn_reads_it(data):
    values, labels, qids = load_svmlight_file(data / "mq2008" / "S1.txt", query_id=True)
    matrix = read_matrix(data / "mq2008" / "S1.txt")
    assert np.array_equal(matrix.values, values.toarray()) and np.array_equal(matrix.labels, labels)
    assert matrix.to_frame().qid.astype(int).tolist() == qids.tolist()
    assert all(docno.startswith("GX") for docno in matrix.docnos.to_pylist())


PAIRS = st.dictionaries(st.integers(1, 9), st.floats(allow_nan=False, allow_infinity=False), min_size=1)


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(0, 3), PAIRS), min_size=1, max_size=20))
def test_sparse_files_in_many_blocks_agree_with_scikit_learn(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("letor") / "f.txt"
    rows.sort(key=lambda row: row[0])
    pairs = [" ".join(f"{key}:{value!r}" for key, value in sorted(row[2].items())) for row in rows]
    path.write_text("".join(f"{row[1]} qid:{row[0]} {text}\n" for row, text in zip(rows, pairs, strict=True)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(letor, "_BLOCK_BYTES", 60)
        matrix = read_matrix(path)
    expected = load_svmlight_file(path, zero_based=False)[0].toarray()
    assert np.array_equal(matrix.values, expected[:, [int(name) - 1 for name in matrix.names]])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0.5 qid:2 1:1", "the label 0.5 is not a whole number"),
        ("nan qid:2 1:1", "the label is not a number"),
        ("1 1:1 2:1", "there is no qid"),
        ("1", "there is no qid"),
        ("1 qid:2 1:1,5", "'1:1,5' is not a number"),
        ("1 qid:2 bm25:1", "'bm25:1' is not a number"),
        ("1 qid:2 1:1 2:", "'2:' is out of place"),
        ("1 qid:2 1:1 2", "'2' is out of place"),
        ("1 qid:2 1:1:1", "'1:1:1' is out of place"),
        ("1 qid:2 :1:1", "':1:1' has a stray colon"),
        ("1 qid:2 1.5:1", "'1.5:1' does not start with a whole feature number"),
        ("1 qid:2 1:1 1:2", "feature 1 is given twice"),
        ("1 qid:2 1:inf", "the feature '1' is infinite"),
        ("1 qid:2 1:1 #docid = a", "topic 2 has the docno 'a' twice, here and on line 1"),
    ],
)
@pytest.mark.parametrize("block", [30, 1 << 20])
def test_a_bad_line_is_refused_with_its_number(read, monkeypatch, block, line, message):
    monkeypatch.setattr(letor, "_BLOCK_BYTES", block)
    with pytest.raises(InputError, match=rf"f\.txt, line 5: {message}"):
        read(f"{CLEAN}\n{line}\n0 qid:3 1:1 #docid = z\n")


def test_null_is_missing_and_a_negative_label_is_unjudged(read):
    matrix = read("-1 qid:1 1:NULL 2:1\n0 qid:1 1:2 2:1\n")
    assert np.isnan(matrix.values[0, 0]) and matrix.judged.tolist() == [False, True]


def test_comments_that_repeat_are_not_docnos(read):
    assert len(set(read("1 qid:1 1:1 # rambo\n0 qid:1 1:2 # rambo\n").docnos.to_pylist())) == 2


def test_only_a_sparse_file_may_lack_a_feature(read):
    assert read(CLEAN, ["3", "1"]).values[0].tolist() == [0, 0.5]
    with pytest.raises(InputError, match="there is no column for 3"):
        read("1 qid:1 1:1 2:1\n", ["1", "3"])


def test_limits_on_width_and_sparsity(read):
    assert read("1 qid:1 999999999:1\n").names == ["999999999"]
    with pytest.raises(InputError, match="more features than the limit"):
        read("1 qid:1 " + " ".join(f"{at}:1" for at in range(1, 10_002)))
    with pytest.raises(InputError, match="too sparse"):
        read("".join(f"1 qid:1 {at % 9000 + 1}:1\n" for at in range(30_000)))

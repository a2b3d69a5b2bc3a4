import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matrices import RECIPE, made_matrix, matrix_of, saved

from featmatrix import InputError, export
from featmatrix.formats import matrix as matrix_format
from featmatrix.formats.matrix import matrix_writer
from featmatrix.formats.matrix_sources import read_matrix

FROZEN = Path(__file__).parents[1] / "learning" / "frozen"
ROWS = [("1", "007", 1, 2.5, np.nan), ("1", "7", 0, 1.0, 3.0), ("b", "NA", 2, -1e-300, 0.1)]


@pytest.fixture
def small():
    return matrix_of(ROWS, ["bm25", "x(a=1,b=2)"], RECIPE, unretrieved=[("1", "lost", 1), ("empty", "e", 1)])


def judgments(matrix):
    return set(matrix.qrels.to_frame().itertuples(index=False, name=None))


def assert_same(one, other):
    assert (one.topics, one.names, one.queries, one.recipe) == (
        other.topics,
        other.names,
        other.queries,
        other.recipe,
    )
    pd.testing.assert_frame_equal(one.to_frame(), other.to_frame(), check_exact=True)
    assert judgments(one) == judgments(other)


def test_the_file_has_exactly_the_promised_columns(small, tmp_path):
    table = pq.read_table(saved(small, tmp_path / "m.parquet"))
    assert table.column_names == ["qid", "docno", "bm25", "x(a=1,b=2)", "label", "judged"]
    assert [str(kind) for kind in table.schema.types] == [
        "string",
        "string",
        "double",
        "double",
        "int64",
        "bool",
    ]


def test_a_file_a_frame_and_a_frame_saved_by_pandas_lose_nothing(small, tmp_path):
    path = saved(small, tmp_path / "m.parquet")
    pd.read_parquet(path).to_parquet(tmp_path / "again.parquet")
    for source in (path, small.to_frame(), tmp_path / "again.parquet"):
        assert_same(read_matrix(source), small)


def test_pieces_give_the_same_matrix_as_one_write(tmp_path, monkeypatch):
    monkeypatch.setattr(matrix_format, "_ROWS_IN_GROUP", 100)
    whole = made_matrix()
    with (
        (tmp_path / "m.parquet").open("wb") as file,
        matrix_writer(file, whole.names, whole.topics, whole.qrels, whole.queries, whole.recipe) as writer,
    ):
        for piece in (whole.select([topic]) for topic in whole.topics):
            writer.write(piece.topics, piece.offsets, piece.docnos, piece.values, piece.labels, piece.judged)
    assert pq.ParquetFile(tmp_path / "m.parquet").num_row_groups > 5
    assert_same(read_matrix(tmp_path / "m.parquet"), whole)


def test_a_matrix_of_format_1_still_opens(small):
    assert_same(read_matrix(FROZEN / "matrix-1.parquet"), small)


def test_edited_labels_win_and_other_judgments_stay(small):
    frame = small.to_frame()
    frame["label"] = [0, 3, 2]
    expected = {("1", "007", 0), ("1", "7", 3), ("1", "lost", 1), ("b", "NA", 2), ("empty", "e", 1)}
    assert judgments(read_matrix(frame)) == expected


def test_choosing_topics_in_a_frame_drops_the_others(small):
    frame = small.to_frame()
    assert judgments(read_matrix(frame[frame.qid == "b"])) == {("b", "NA", 2)}


def test_sorting_a_frame_by_label_does_not_become_the_first_stage():
    whole = made_matrix(5)
    assert_same(read_matrix(whole.to_frame().sort_values("label")), whole)


def test_columns_are_chosen_by_name(small, tmp_path):
    path = saved(small, tmp_path / "m.parquet")
    assert read_matrix(path, ["x(a=1,b=2)", "bm25"]).values[1].tolist() == [3.0, 1.0]
    with pytest.raises(InputError, match=r"m\.parquet: there is no column for dph"):
        read_matrix(path, ["dph"])


def test_no_damaged_byte_gives_other_numbers(small, tmp_path):
    path = saved(small, tmp_path / "m.parquet")
    good, refused = path.read_bytes(), 0
    for at in range(0, len(good), 2):
        path.write_bytes(good[:at] + bytes([good[at] ^ 4]) + good[at + 1 :])
        try:
            read = read_matrix(path)
        except InputError as error:
            assert "m.parquet" in str(error)
            refused += 1
        else:
            assert_same(read, small)
    assert refused > len(good) / 6


def test_a_footer_that_contradicts_itself_is_refused(tmp_path):
    path = tmp_path / "m.parquet"
    optional, required = b"\x25\x02\x18\x05docno", b"\x25\x00\x18\x05docno"
    path.write_bytes(
        pd.DataFrame({"qid": [1], "docno": ["a"], "x": [1]}).to_parquet().replace(optional, required)
    )
    with pytest.raises(InputError, match=r"m\.parquet: this matrix is damaged"):
        read_matrix(path)


@pytest.mark.parametrize("kept", [0, 3, 100, -1])
def test_a_truncated_file_is_refused_by_name(small, tmp_path, kept):
    path = saved(small, tmp_path / "m.parquet")
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"m\.parquet: this matrix is damaged"):
        read_matrix(path)


def test_a_newer_matrix_is_refused_by_name(small, tmp_path):
    table = pq.read_table(saved(small, tmp_path / "m.parquet"))
    newer = {"PANDAS_ATTRS": json.dumps({"featmatrix": {"version": 2}})}
    pq.write_table(table.replace_schema_metadata(newer), tmp_path / "m.parquet")
    with pytest.raises(InputError, match=r"m\.parquet: this matrix has format version 2"):
        read_matrix(tmp_path / "m.parquet")


CSV = "qid,docno,f,label\n2,007,0.5,1\n10,NA,,0\n2,7,1.5,0\n"


@pytest.mark.parametrize(
    "content",
    [
        CSV.encode(),
        CSV.replace("\n", "\r\n").encode("utf-16"),
        CSV.replace("\n", "\n  \n").encode(),
        CSV.replace(",", "\t").encode("utf-8-sig"),
        b"My matrix;;;\n\nQuery ID;Doc_ID;f;Relevance\n2;007;0,5;1,0\n;;;\n\n10;NA;#N/A;0\n2; 7 ;1,5;0",
        b',qid,query,docno,f,label\n0,2,"a, b",007,0.5,1\n1,10,c,NA,nan,0\n2,2,"a, b",7,1.5,0\n',
    ],
)
def test_delimited_text_as_people_save_it(tmp_path, content):
    (tmp_path / "m.csv").write_bytes(content)
    read = read_matrix(tmp_path / "m.csv")
    assert (read.topics, read.names, read.docnos.to_pylist()) == (["2", "10"], ["f"], ["007", "7", "NA"])
    np.testing.assert_array_equal(read.values[:, 0], [0.5, 1.5, np.nan])
    assert read.labels.tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("2,x,1,0.5", "line 5: the label 0.5 is not a whole number"),
        ("2,x,l.5,0", "line 5: the value of f 'l.5' is not a number"),
        ("2,x,inf,0", "line 5: the feature 'f' is infinite"),
        ("2,7,1,0", "line 5: topic 2 has the docno '7' twice, here and on line 4"),
        ("2,x,1", "line 5: this row has 3 cells"),
        (" \n2,x,1,0.5", "line 6: the label"),
        (",x,1,0", "line 5: the topic is empty"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(tmp_path, line, message):
    (tmp_path / "m.csv").write_text(CSV + line + "\n")
    with pytest.raises(InputError, match=message):
        read_matrix(tmp_path / "m.csv")


def test_a_pyterrier_frame_gives_its_score_and_features_and_not_its_bookkeeping():
    frame = pd.DataFrame({"qid": [1, 1], "query": "q", "docid": [5, 9], "docno": ["a", "b"], "rank": [0, 1]})
    frame = frame.assign(
        score=[2.0, 1.0], features=[np.array([3, 4]), np.array([5, 6])], label=[1, np.nan], relevance=[1, 0]
    )
    read = read_matrix(frame)
    assert (read.names, read.values.tolist()) == (["score", "1", "2"], [[2, 3, 4], [1, 5, 6]])
    assert read.judged.tolist() == [True, False]
    assert read_matrix([{"qid": "1", "docno": "a", "f": 2, "label": 1}]).values.tolist() == [[2]]


IDS = st.text("07ab=-é,'\"#:", min_size=1, max_size=4).filter(lambda text: text[0] not in "#'\"")
NUMBERS = st.floats(allow_infinity=False)


@given(
    st.dictionaries(
        st.tuples(IDS, IDS), st.tuples(st.integers(0, 40), NUMBERS, NUMBERS), min_size=1, max_size=12
    ),
    st.sampled_from(["letor", "csv", "parquet"]),
)
def test_exports_read_back_exactly(tmp_path_factory, rows, format):
    written = matrix_of([(*key, *rest) for key, rest in sorted(rows.items())], ["a b", "rm3(docs=3,terms=5)"])
    read = read_matrix(export(format, tmp_path_factory.mktemp("export") / "m", matrix=written))
    pd.testing.assert_frame_equal(read.to_frame(), written.to_frame(), check_exact=True)

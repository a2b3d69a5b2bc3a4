import gzip
import io
from collections import namedtuple
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from featmatrix.arrays import offsets_of
from featmatrix.errors import InputError
from featmatrix.formats import pair_sources
from featmatrix.formats.columns import strings
from featmatrix.formats.run_sources import read_run
from featmatrix.formats.runs import ranked, write_run

CLEAN = "2 Q0 b 1 2.5 mine\n2 Q0 a 2 -1 mine\n10 Q0 café 1 1e-3 mine\n"
EXPECTED = {"2": [("b", 2.5), ("a", -1.0)], "10": [("café", 0.001)]}


def lists_of(run):
    rows = list(zip(run.docnos.to_pylist(), run.scores.tolist(), strict=True))
    return {topic: rows[a:b] for topic, (a, b) in zip(run.topics, pairwise(run.offsets), strict=True)}


def written(run):
    file = io.BytesIO()
    write_run(run, file)
    return file.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, name="a.run"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_run(tmp_path / name)

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", " \t "),
        CLEAN.replace(" ", "\xa0"),
        CLEAN.replace("\n", " and more\n", 1),
        "\n# made by me\n  " + CLEAN.replace("\n", " \n\n"),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        gzip.compress(CLEAN.encode()),
        CLEAN.replace(" ", ","),
        CLEAN.replace(" ", ";").replace(".", ","),
        CLEAN.replace("-1", "−1"),
        "2 Q0 a 1 -1 mine\n10 Q0 café 1 1e-3 mine\n2 Q0 b 2 2.5 mine\n",
        "qid Q0 docno rank score tag\n" + CLEAN,
        'My run;;\n\nScore;Doc ID;Query-ID\n2,5;"b";2\n;;\n-1;a;2\n0,001;café;10\n',
    ],
)
def test_a_run_as_people_save_it_equals_the_clean_one(read, content):
    assert lists_of(read(content)) == EXPECTED


def test_frames_dicts_and_tuples_equal_the_file_and_stay_unchanged():
    rows = [(2, "a", -1), (10, "café", 0.001), (2, "b", 2.5)]
    frame = pd.DataFrame(rows, columns=["qid", "docno", "score"])
    before = frame.copy()
    scored = namedtuple("ScoredDoc", "query_id doc_id score")
    for source in (
        frame,
        frame.astype({"qid": float, "docno": "category"}),
        frame.set_index(["qid", "docno"]),
        frame.assign(query="some text"),
        frame.rename(columns={"qid": "query_id", "docno": "doc_id"}).to_dict("records"),
        (scored(*row) for row in rows),
        {"2": {"a": -1, "b": 2.5}, 10: {"café": 0.001}},
        read_run(frame).to_frame(),
    ):
        assert lists_of(read_run(source)) == EXPECTED
    assert frame.equals(before)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "2 Q0 c 3 0.5\n", r"a.run, line 4: this line has 5 columns"),
        ("\n2 Q0 c 3 0.5\n", r"line 2: a run has six columns"),
        (CLEAN + "2 Q0 my file 3 0.5 mine\n", "line 4: this line has 7 columns"),
        ("1 0 a 1\n", "qrels come first"),
        (CLEAN + "\n2 Q0 c 3 NaN mine\n", "line 5: the score is NaN"),
        (CLEAN + "2 Q0 c 3 high mine\n", "line 4: the score 'high' is not a number"),
        ("1 Q0 a 1 1,234 mine\n", "line 1: the score '1,234'"),
        (CLEAN + "2 Q0 b 3 0.5 mine\n", "line 4: topic 2 has the docno 'b' twice, here and on line 1"),
        ("qid,docno,score\n1,,2\n", "line 2: the docno is empty"),
        ("qid,docno,score\n1,a,2,5\n", "line 2: this row has 4 cells"),
        ("\n\n", "a.run: this run is empty"),
        (b"\x89PNG\0\0\0", "not a text file"),
        (gzip.compress(CLEAN.encode())[:-12], "truncated"),
    ],
)
def test_a_bad_run_is_refused_with_its_line(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_line_past_the_limit_is_refused(read):
    with pytest.raises(InputError, match=r"line 4: .* limit of 2 MB"):
        read(CLEAN + "a " * (2 << 20))


def test_a_bad_frame_is_refused_with_its_column_or_row():
    with pytest.raises(InputError, match="no column is named 'score'"):
        read_run(pd.DataFrame({"qid": ["1"], "docno": ["a"]}))
    with pytest.raises(InputError, match="row 1: the docno is empty"):
        read_run(pd.DataFrame({"qid": ["1", "1"], "docno": ["a", None], "score": [1.0, 2.0]}))


def test_lines_are_counted_and_topics_joined_across_blocks(read, monkeypatch):
    monkeypatch.setattr(pair_sources, "BLOCK_BYTES", 64)
    text = "#" * 100 + "\n" + "".join(f"{row % 3} Q0 d{row} 0 {row} mine\n\n" for row in range(300))
    assert lists_of(read(text))["1"] == [(f"d{row}", row) for row in range(298, 0, -3)]
    with pytest.raises(InputError, match=r"line 602: .*'d100' twice, here and on line 202"):
        read(text + "1 Q0 d100 0 1 mine\n")


@pytest.mark.parametrize("header", ["", "qid,Q0,docno,rank,score,tag\n"])
@pytest.mark.parametrize(("odd", "docno"), [("x", "x"), ('"x,\ny"', "x,\ny"), ("x y", "x y"), (" x", "x")])
def test_large_delimited_files_are_read_alike_in_every_block(read, monkeypatch, header, odd, docno):
    monkeypatch.setattr(pair_sources, "BLOCK_BYTES", 100)
    rows = [f"1,Q0,{odd if row == 50 else row},0,{-row},r\n" for row in range(100)]
    text = header + "".join(rows[:80]) + header + "".join(rows[80:])
    assert lists_of(read(text))["1"] == [(docno if row == 50 else str(row), -row) for row in range(100)]
    with pytest.raises(InputError, match=f"line {31 + bool(header)}: the docno is empty"):
        read(text.replace(",30,", ",,"))
    with pytest.raises(InputError, match=f"line {31 + bool(header)}: the score 'low'"):
        read(text.replace(",-30,", ",low,"))


def test_docnos_are_text(read):
    docnos = ["007", "7", "NA", "null", "1e5", "x" * 199 + "a", "x" * 199 + "b", 'http://a.org/?b=1,2;c#"d"']
    text = "".join(f"1 Q0 {docno} {rank} {-rank} mine\n" for rank, docno in enumerate(docnos, 1))
    assert written(read(text)).decode() == text


def test_blanks_in_ids_do_not_break_the_written_lines(read):
    run = ranked(["#a b"], offsets_of([2]), strings(["x y", "x!"]), [1.0, 1.0], "my run")
    assert run.docnos.to_pylist() == ["x!", "x y"]
    back = read(written(run))
    assert (back.topics, back.docnos.to_pylist(), back.name) == (["%23a%20b"], ["x!", "x%20y"], "my%20run")


SCORES = st.one_of(
    st.floats(allow_nan=False),
    st.sampled_from(
        [0.0, -0.0, 1.0, 1.00000001, 1.00000002, 1.0000001, 1e-60, -1e-60, 16777216.0, 16777217.0]
    ),
)
LISTS = st.lists(st.dictionaries(st.text("d019éZ", min_size=1, max_size=3), SCORES, max_size=40), max_size=5)


def run_of(lists):
    docnos = strings([docno for one in lists for docno in one])
    scores = [score for one in lists for score in one.values()]
    return ranked(
        [str(at) for at in range(len(lists))], offsets_of([len(one) for one in lists]), docnos, scores
    )


@given(LISTS)
def test_the_order_is_by_score_then_docno_descending_bytewise(lists):
    expected = [sorted(one.items(), key=lambda row: (row[1], row[0].encode()), reverse=True) for one in lists]
    assert list(lists_of(run_of(lists)).values()) == expected


@given(LISTS.filter(any))
def test_a_written_run_keeps_its_order_in_32_and_64_bits(tmp_path_factory, lists):
    run, path = run_of(lists), tmp_path_factory.mktemp("runs") / "a.run"
    path.write_bytes(written(run))
    rows = [line.split() for line in path.read_bytes().splitlines()]
    for precision in (np.float32, np.float64):
        assert (
            sorted(rows, key=lambda row: (-int(row[0]), precision(float(row[4])), row[2]), reverse=True)
            == rows
        )
    back = read_run(path)
    assert back.docnos.equals(run.docnos)
    assert back.scores == pytest.approx(run.scores.clip(-1e37, 1e37), rel=1e-5, abs=1e-40)


def test_a_run_of_many_pieces_is_ranked_and_written_whole(read):
    random = np.random.default_rng(0)
    sizes = [40_000, 0, 1, 3, 30_000, 500, 0]
    lists = [
        {f"d{row}": float(score) for row, score in enumerate(random.integers(0, 999, size))} for size in sizes
    ]
    expected = {
        str(at): sorted(one.items(), key=lambda row: row[::-1], reverse=True)
        for at, one in enumerate(lists)
        if one
    }
    assert lists_of(read(written(run_of(lists)))) == expected
    assert lists_of(read_run(dict(enumerate(lists)))) == expected


def test_every_public_run_is_read_with_the_right_counts(data):
    files = [*data.glob("*/**/*.run"), *data.glob("trec_eval/results.*")]
    assert len(files) == 13
    for file in files:
        rows = [line.split() for line in file.read_text().splitlines() if line.strip() and line[0] != "#"]
        run = read_run(file)
        assert {topic: dict(one) for topic, one in lists_of(run).items()} == {
            topic: {row[2]: float(row[4]) for row in rows if row[0] == topic}
            for topic in {row[0] for row in rows}
        }

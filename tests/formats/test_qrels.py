import io
import json
from itertools import pairwise

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from featmatrix.arrays import offsets_of
from featmatrix.errors import InputError
from featmatrix.formats.columns import strings
from featmatrix.formats.qrels import write_qrels
from featmatrix.formats.qrels_sources import read_qrels

URL = "http://café.org/a,b;c?d=1#e"
CLEAN = f"2 0 {URL} 2\n10 0 007 0\n2 0 7 -2\n"
EXPECTED = {"2": {URL: 2, "7": -2}, "10": {"007": 0}}
ROWS = [
    {"query-id": topic, "corpus-id": docno, "score": label}
    for topic, one in EXPECTED.items()
    for docno, label in one.items()
]


def nested(qrels):
    rows = list(zip(qrels.docnos.to_pylist(), qrels.labels.tolist(), strict=True))
    return {
        topic: dict(rows[a:b]) for topic, (a, b) in zip(qrels.topics, pairwise(qrels.offsets), strict=True)
    }


@pytest.fixture
def read(tmp_path):
    def read(*contents):
        paths = [tmp_path / f"{name}.txt" for name in "abc"[: len(contents)]]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return nested(read_qrels(paths))

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN + CLEAN,
        "# topic, doc, grade\n" + CLEAN,
        f'2.0 0 "{URL}" 2\n10.0 0 "007" 0\n2.0 0 "7" -2\n',
        json.dumps(EXPECTED, indent=2),
        json.dumps(ROWS),
        "\n".join(map(json.dumps, ROWS)),
        CLEAN.replace(" 0 ", " Q0 "),
        CLEAN.replace(" 0 ", "\t"),
        CLEAN.replace(" 0 ", " ").replace(" 2\n", " L2\n").replace(" 0\n", " L0\n"),
        CLEAN.replace("\n", ".0\r\n").encode("utf-16"),
        CLEAN.encode("cp1252"),
        "# round 1\n\n" + CLEAN.replace(" ", " \t").rstrip(),
        "query-id\tcorpus-id\tscore\n" + CLEAN.replace(" 0 ", "\t").replace(" ", "\t"),
        "topic iteration docno relevance\n" + CLEAN,
        f'2,0,"{URL}",2\n10,0,007,0\n,,,\n2,0,7,-2\n',
        f'"2"\t"{URL}"\t"2"\n"10"\t"007"\t"0"\n"2"\t"7"\t"-2"\n',
        f"sep=;\nOur judgments, 2nd round;;;\n;;;\nGRADE;Note;Doc ID;Topic\n"
        f'2,0;"two\nlines";"{URL}";2\n0;;007;10\n-2;;7;2\n',
        f',qid,docno,label\n0,2,"{URL}",2.0\n1,10,007,0.0\n,qid,docno,label\n2,2,7,-2.0\n'.encode(
            "utf-8-sig"
        ),
    ],
)
def test_qrels_as_people_save_them_equal_the_clean_ones(read, content):
    assert read(content) == EXPECTED


def test_ids_that_a_spreadsheet_made_floats_and_docnos_with_blanks(read):
    assert read("1.0,184.0,2.0\n1.0,29.0,1.0\n") == {"1": {"184": 2, "29": 1}}
    assert read("1.0 0 1.0 1\n1.1 0 2.0 1\n") == {"1.0": {"1.0": 1}, "1.1": {"2.0": 1}}
    assert read("1\tmy notes.txt\t1\n1\tyour notes.txt\t0\n") == {
        "1": {"my notes.txt": 1, "your notes.txt": 0}
    }


def test_parquet(tmp_path):
    pd.DataFrame(ROWS).astype({"query-id": int}).to_parquet(tmp_path / "qrels.parquet")
    assert nested(read_qrels(tmp_path / "qrels.parquet")) == EXPECTED
    (tmp_path / "qrels.parquet").write_text(CLEAN)
    with pytest.raises(InputError, match="not a Parquet file"):
        read_qrels(tmp_path / "qrels.parquet")


def test_cacms_form_lists_relevant_documents(read):
    assert read("01 0046  0 0\n01 1410  0 0\n") == {"01": {"0046": 1, "1410": 1}}
    assert read("1 28 0 0.000000\n") == {"1": {"28": 1}}
    assert read("1 0 0 0\n2 0 0 0\n") == {"1": {"0": 0}, "2": {"0": 0}}


def test_cranfields_scale_is_turned_the_right_way_up_and_no_other(read, caplog):
    text = "".join(f"{topic} d{grade} {grade}\n" for topic in range(20) for grade in (1, 2, 3, 4, -1))
    assert read(text)["0"] == {"d1": 4, "d2": 3, "d3": 2, "d4": 1, "d-1": -1}
    assert "1 is best" in caplog.text
    for other in ("0 x 0\n", "0 x -1\n", "new x 1\n"):
        assert read(text + other)["0"]["d1"] == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "2 0 x 0.5\n", r"a.txt, line 4: the label '0.5' is not a whole number"),
        (CLEAN + "2 0 x good\n", "line 4: the label 'good' is not a number"),
        (CLEAN + "2 0 x 1e30\n", "line 4: .* limit"),
        (CLEAN + "2 x 1\n", "line 4: this line has 3 columns, where 4"),
        (CLEAN + "2 0 my file 1\n", "line 4: this line has 5 columns, where 4"),
        (CLEAN + "\n10 0 007 1\n", "line 5: topic 10, docno '007' has the label 1 here, and 0 on line 2"),
        (CLEAN + "2 0 7 1\n", "line 4: .* and -2 on line 3"),
        ("1 Q0 a 1 2.5 mine\n", "line 1: .*qrels come first"),
        ("1 0 12\n1 0 13\n", "a column is missing"),
        ("qid;docno;label\n1;a;1\n1;b;\n", "line 3: the label is empty"),
        ("Anfrage;Dokument;Note\n1;a;1\n", "line 1: .*header"),
        ('{"1": {"a": 1, "a": 0}}', "the key 'a' twice"),
        ('{"qid": 1}\n\n{"qid": }\n', "line 3: this is not valid JSON"),
        ("1,7,1\n1,1.23457E+11,1\n", r"line 2: a spreadsheet has made the docno '1\.23457E"),
        ("1,7,1\n#N/A,8,1\n", "line 2: a spreadsheet has made the topic"),
        ("", "no judgments"),
        ("qid,docno,label\n", "no judgments"),
    ],
)
def test_bad_qrels_are_refused_with_the_line(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_files_join_and_a_new_grade_replaces_a_negative_label(read):
    joined = read("051 0 a 1\n051 0 b -1\n", "qid,docno,label\n51,b,2\n51,a,1\n52,a,0\n")
    assert joined == {"051": {"a": 1, "b": 2}, "52": {"a": 0}}
    assert read("1 0 b 2\n", "1 0 b -1\n") == {"1": {"b": 2}}
    assert read("01 0046 0 0\n", "1 0 46 1\n1 0 47 0\n") == {"01": {"0046": 1, "47": 0}}
    with pytest.raises(InputError, match=r"b.txt, line 2: .*label 0 here, and 1 on line 1 of .*a.txt"):
        read("1 0 a 1\n", "1 0 b 1\n1 0 a 0\n")


def test_frames_and_dicts_equal_the_file():
    frame = pd.DataFrame([(2, URL, 2.0), (10, "007", 0.0), (2, "7", -2.0)], columns=["qid", "docno", "label"])
    renamed = frame.set_axis(["query_id", "doc_id", "relevance"], axis=1)
    for source in (
        frame,
        renamed.to_dict("records"),
        renamed.itertuples(),
        EXPECTED,
        [frame[:1], renamed[1:]],
    ):
        assert nested(read_qrels(source)) == EXPECTED


IDS = st.text("ab07é-", min_size=1, max_size=3)
JUDGMENTS = st.dictionaries(IDS, st.dictionaries(IDS, st.integers(-2, 5), min_size=1), min_size=1, max_size=6)


@given(JUDGMENTS.filter(lambda qrels: any(set(docno) != {"0"} for one in qrels.values() for docno in one)))
def test_written_qrels_are_read_back(tmp_path_factory, judgments):
    file, path = io.BytesIO(), tmp_path_factory.mktemp("qrels") / "qrels"
    write_qrels(read_qrels(judgments), file)
    path.write_bytes(file.getvalue())
    assert nested(read_qrels(path)) == judgments


@given(JUDGMENTS, st.lists(IDS, unique=True))
def test_labels_are_those_of_the_same_topic_and_docno(judgments, docnos):
    topics = ["missing", *reversed(judgments)]
    offsets = offsets_of([len(docnos)] * len(topics))
    labels, listed = read_qrels(judgments).labels_for(topics, offsets, strings(docnos * len(topics)))
    expected = [judgments.get(topic, {}).get(docno) for topic in topics for docno in docnos]
    assert listed.tolist() == [label is not None for label in expected]
    assert labels.tolist() == [label or 0 for label in expected]


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("biocaddie/biocaddie.qrels.test", 4),
        ("biocaddie/biocaddie.qrels.train", 4),
        ("cacm/html/qrels.cacm.txt", 4),
        ("cacm/qrels.text", 2),
        ("cranfield/cranqrel.trec.txt", 4),
        ("cranfield/original/cranqrel", 3),
        ("cranfield/qrels.pooled.txt", 4),
        ("dialects/qrels.adhoc.51-100.AP89.txt", 4),
        ("dialects/qrels.dl19-passage.txt", 4),
        ("dialects/qrels.web.151-200.txt", 4),
        ("ntcir13-www/wwwE.qrels", 3),
        ("ntcir13-www/wwwE.trec.qrels", 4),
        ("rbp_eval/basic.qrels", 4),
        ("rbp_eval/mult.qrels", 4),
        ("trec_eval/qrels.test", 4),
        ("trec_eval/qrels.test.with-comments", 4),
        ("vaswani/qrels", 4),
    ],
)
def test_every_public_qrels_file_is_read_with_the_right_counts(data, name, columns):
    expected = {}
    for row in (line.split() for line in (data / name).read_text().splitlines()):
        if row and not row[0].startswith("#"):
            label = 1 if columns == 2 else int(row[-1].lstrip("L"))
            is_reversed = name.endswith("original/cranqrel") and label > 0
            expected.setdefault(row[0], {})[row[2 if columns == 4 else 1]] = (
                5 - label if is_reversed else label
            )
    assert nested(read_qrels(data / name)) == expected


def test_fractional_public_qrels_are_refused(data):
    with pytest.raises(InputError, match=r"line 3: the label '0\.5'"):
        read_qrels(data / "rbp_eval/frac.qrels")

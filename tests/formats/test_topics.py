import csv
import gzip
import io
import json
from collections import namedtuple
from xml.sax.saxutils import escape

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from featmatrix.errors import InputError
from featmatrix.formats.qrels_sources import read_qrels
from featmatrix.formats.topics import MAX_TOPIC_CHARACTERS, pair_with_qrels, read_topic_ids, read_topics

TWO = {"7": "river otter", "12": "owl's café: a/b? #1"}

FORMS = {
    "tabs": "7\triver otter\n12\towl's café: a/b? #1\n",
    "tabs with a header": "Query ID\tQuery\n7\triver otter\n12\towl's café: a/b? #1\n",
    "a blank for one tab": "7 \triver otter\n12 owl's café: a/b? #1\n",
    "numbered": "7.   river otter  \n12.   owl's café: a/b? #1",
    "numbered, with tabs": "7.\triver otter\n12.\towl's café: a/b? #1",
    "numbered and wrapped": "My topics\n\n7. river\notter\n12) owl's\ncafé: a/b?\n  #1\n",
    "colons": "7:river otter\n12:owl's café: a/b? #1\n",
    "colons and priorities": "7:1:river otter\n12:4:owl's café: a/b? #1\n",
    "blanks": "# my topics\n7 river otter\n12 owl's café: a/b? #1\n",
    "SMART": ".I 7\n.W\nriver\notter\n.N\n7. a note\n.I 12\n.W\nowl's café: a/b? #1\n",
    "TREC": "<top>\n<num> Number: 7\n<title> Topic: river\notter\n<desc> Description:\nWhere?\n</top>\n"
    "<TOP>\n<NUM>12</NUM><TITLE>owl's café: a/b? #1</TITLE></TOP>",
    "TREC, never closed": "<top>\n<num>7\n<title>river otter\n<top>\n<num>12\n<title>owl's café: a/b? #1",
    "TREC, only descriptions": "<top><num>7<desc> Description\nriver otter</top>\n"
    "<top><num>12<desc>Description: owl's café: a/b? #1</top>",
    "CACM": "<DOC>\n<DOCNO> 7 </DOCNO>\nriver otter\n</DOC>\n"
    "<DOC>\n<DOCNO>12</DOCNO>owl's café: a/b? #1</DOC>",
    "Web track": '<?xml version="1.0"?>\n<!DOCTYPE w [\n<!ELEMENT topic (query)>\n]>\n<w>\n'
    '<!-- <topic number="1"> -->\n<topic number="7" type="x"><query>river otter</query>'
    '<subtopic number="1">no</subtopic></topic>\n'
    "<topic number='12'><query>owl&apos;s caf&#233;: a/b? #1</query></topic></w>",
    "NTCIR": "<queries><query><qid>7</qid><content>river <b>otter</b></content></query><query><qid>12</qid>"
    "<content><![CDATA[owl's café: a/b? #1]]></content></query></queries>",
    "CLEF": "<top><num>7</num><EN-title>river otter</EN-title><EN-desc>no</EN-desc></top>"
    "<top><num>12</num><EN-title>owl's café: a/b? #1</EN-title></top>",
    "later CLEF": '<topics><topic><identifier>7</identifier><title lang="en">river otter</title>'
    '<title lang="de">Otter</title></topic><topic lang="en"><identifier>12</identifier>'
    "<title>owl's café: a/b? #1</title></topic></topics>",
    "Indri": "<parameters>\n<index>/x</index>\n<query><type>indri</type><number>7</number><text>river otter"
    "</text></query>\n<query><number>12</number><text>owl's café: a/b? #1</text></query></parameters>",
    "JSON Lines": '{"_id": "7", "title": "", "text": "river otter", "metadata": {"query": "no"}}\n\n'
    '{"qid": 12, "query": "owl\'s caf\\u00e9: a/b? #1"}',
    "pasted JSON Lines": "```jsonl\n// my topics\n"
    + "".join(json.dumps({"id": key, "query": text}) + "\n" for key, text in TWO.items())
    + "```\n",
    "a JSON list": json.dumps([{"id": key, "query": text} for key, text in TWO.items()], indent=1),
    "a JSON object": json.dumps(TWO),
    "CSV": "7,river otter\n12,owl's café: a/b? #1\n",
    "a spreadsheet": 'My topics;;\n;;\n"Notes";"Topic";"Text"\nx;7.0;"river\notter"\n;;\n'
    ";12.0;owl's café: a/b? #1",
    "a spreadsheet with no header": "My topics,,\n7,river otter,\n,,\n12,owl's café: a/b? #1,\n",
    "a header in German": "Thema;Anfrage\n7;river otter\n12;owl's café: a/b? #1\n",
    "a frame's CSV": ",qid,query\n0,7,river otter\n1,12,owl's café: a/b? #1\n",
}


@pytest.fixture
def write(tmp_path):
    def write(content, name="topics.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_topics_however_it_is_saved(write, form):
    text = FORMS[form]
    windows = text.replace("\n", "\r\n")
    for content in (text, windows.encode("utf-8-sig"), windows.encode("utf-16"), windows.encode("cp1252")):
        assert list(read_topics(write(content)).items()) == list(TWO.items())
    assert read_topics(write(f"\n\n{text}\n\n")) == TWO
    assert read_topics(write(gzip.compress(text.encode()), "topics.gz")) == TWO
    assert read_topic_ids(write(text)) == list(TWO)
    assert list(read_topics(write(text), ids="position")) == ["1", "2"]


def test_values_from_python():
    Query = namedtuple("Query", "query_id text")
    frame = pd.DataFrame({"qid": [7, 12], "query": list(TWO.values())})
    dicts = ({"query_id": key, "title": text, "narrative": None} for key, text in TWO.items())
    sources = [TWO, frame, frame.set_index("qid"), frame.astype({"qid": float}), dicts, TWO.items()]
    for source in [*sources, [Query(*pair) for pair in TWO.items()], frame.set_index("qid")["query"]]:
        assert read_topics(source) == TWO
    assert read_topics({"id": "one", "text": "two"}) == {"id": "one", "text": "two"}
    assert read_topics(frame.assign(query=["a", None])) == {"7": "a", "12": ""}
    with pytest.raises(InputError, match="name one of words with --topic-field"):
        read_topics(frame.rename(columns={"query": "words"}))
    with pytest.raises(InputError, match="no ids"):
        read_topics(frame[["query"]])


@pytest.mark.parametrize(
    "content",
    [
        "<top><num> Number: 1 <title> Topic: a\n<desc> Description:\nb\n<narr> Narrative:\nc\n</top>",
        '<topics><topic number="1"><query>a</query><question>b</question><narrative>c</narrative></topic>',
        "<TOPIC><NUM>1</NUM><TITLE>a</TITLE><DESC>b</DESC><NARR>\n<BACK>c</BACK></NARR></TOPIC>",
        "qid,narrative,title,description\n1,c,a,b\n",
        '{"query_id": 1, "title": "a", "description": "b", "narrative": "c"}',
    ],
)
def test_fields_are_picked_without_their_labels(write, content):
    path = write(content)
    assert read_topics(path) == {"1": "a"}
    assert read_topics(path, "desc") == {"1": "b"}
    assert read_topics(path, "Narrative,title") == {"1": "c a"}
    assert read_topics(path, ["title", "description+narr"]) == {"1": "a b c"}
    with pytest.raises(InputError, match=r"no 'summary', only .*description"):
        read_topics(path, "summary")


def test_a_language_or_any_column_can_be_picked(write):
    assert read_topics(write(FORMS["later CLEF"]), "de-title") == {"7": "Otter", "12": ""}
    assert read_topics(write("id,words\n1,owl\n"), "words") == {"1": "owl"}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('1\t"rare birds\n2\tof prey"\n3\t"a b" c\n', ['"rare birds', 'of prey"', '"a b" c']),
        ('1,"rare birds\n2,owls, elk\n3,"a ""b"", c"\n', ['"rare birds', "owls, elk", 'a "b", c']),
        ("1\t\n2\towl\n3\n", ["", "owl", ""]),
        ("1:10:30 train\n2:a, b\tc\n", ["10:30 train", "a, b c"]),
        ("<top><num>1<title>R&D a<b &copy=1 the <blink> tag &amp; x > y</top>", None),
    ],
)
def test_punctuation_is_text(write, content, expected):
    expected = expected or ["R&D a<b &copy=1 the <blink> tag & x > y"]
    assert list(read_topics(write(content)).values()) == expected


def test_ids_stay_as_they_are(write):
    ids = ["007", "7", "NA", "null", "1e5", "1.10", "1.1"]
    assert list(read_topics(write("".join(f"{one}\towl\n" for one in ids)))) == ids


def test_bare_queries_need_positions(write):
    path = write("river otter\nwhat, if anything, do owls eat\n2012 floods\n")
    with pytest.raises(InputError, match="--topic-ids position"):
        read_topics(path)
    assert read_topics(path, ids="position")["3"] == "2012 floods"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1\ta\n2\tb\n\n1\tc\n", "line 4: topic 1 is given twice: here, and on line 1"),
        ("<top>\n<num>1<title>a</top>\n<top><num>1<title>b</top>", "line 3: .* twice: here, and on line 1"),
        (".I 1\n.W\na\n.I 1\n.W\nb\n", "line 4: .* twice"),
        ("<top><num>1<title>a</top>\n<top><num>2<title>b", "line 2: the file ends in the middle"),
        ("<top><num>1<title>a</top>\n<num>2<title>b</top>", "line 2: </top> closes a topic that was never"),
        ("<top><num>1<title>a</top>\n<top><title>b</top>", "line 2: this topic has no id"),
        ("1. a\n2. b\n3 c\n4. d\n", "line 3: '3 c' does not start with an id"),
        ("1\ta\n2\tb\nlost line\n", "line 3: 'lost line' is not an id"),
        ("1\ta\tb\n2\tc\td\n", "line 1: there are 3 columns, and no header"),
        ("qid,query\n1,a, b\n", "line 2: this row has 3 cells"),
        ('{"id": 1, "text": "a"}\n{"id": 2,\n', "line 3: this is not valid JSON"),
        ("[" * 2 + "1" + ",[" * 100_000, "line 1"),
        ("<html><p>hello</p></html>", "there is no <top>"),
        ("\n\n", "there are no topics"),
        ("1\n2\n", "ids, but no text"),
        ("\towl elk\n1\ta\n2\tb\n", "line 1: this topic has no id"),
        ("1 0 d1 1\n1 0 d2 0\n", "twice"),
        ("1\t" + "a" * (MAX_TOPIC_CHARACTERS + 1), "line 1: topic 1 is longer than the limit"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_faults_are_named_with_their_line(write, content, message):
    with pytest.raises(InputError, match=message) as refusal:
        read_topics(write(content))
    assert "topics.txt" in str(refusal.value)


def test_a_topic_of_two_thousand_words(write):
    text = " ".join(["word"] * 2000)
    assert read_topics(write(f"1\t{text}\n")) == {"1": text}


@pytest.mark.parametrize(
    "content",
    ["7\n12\nEA1\n", "7, 12, EA1", "7 12\nEA1", '"Topic IDs"\r\n"7"\r\n12,\r\nEA1\r\n', "qid\n7\n12\nEA1"],
)
def test_lists_of_ids(write, content):
    assert read_topic_ids(write(content)) == ["7", "12", "EA1"]


def test_ids_from_python():
    for source in ([7, "12"], range(7, 13, 5), TWO, pd.DataFrame({"qid": [7, 7, 12]}), pd.Series([7, 12])):
        assert read_topic_ids(source) == ["7", "12"]


def judged(*topics):
    return read_qrels([{"qid": topic, "docno": "a", "label": 1} for topic in topics])


def test_topics_take_the_spelling_of_the_qrels():
    assert pair_with_qrels({"051": "a", "052": "b"}, judged("51", "60"), "t", "q") == {"51": "a", "052": "b"}
    assert pair_with_qrels({"C041": "a"}, judged("41"), "t", "q") == {"41": "a"}
    with pytest.raises(InputError, match="t has q1, and q has 1"):
        pair_with_qrels({"q1": "a"}, judged("1"), "t", "q")
    with pytest.raises(InputError, match="--topic-ids position"):
        pair_with_qrels(dict.fromkeys(["1", "2", "4", "8"], "a"), judged("1", "2", "3", "4"), "t", "q")


@pytest.mark.parametrize("name", ["cran.qry.xml", "original/cran.qry"])
def test_cranfield_is_numbered_by_position(data, name):
    folder = data / "cranfield"
    qrels = read_qrels(folder / "cranqrel.trec.txt")
    with pytest.raises(InputError, match="--topic-ids position"):
        pair_with_qrels(read_topics(folder / name), qrels, name, "qrels")
    by_position = pair_with_qrels(read_topics(folder / name, ids="position"), qrels, name, "qrels")
    assert list(by_position) == qrels.topics
    subset = pair_with_qrels(read_topics(folder / "topics.25.txt"), qrels, name, "qrels")
    assert len(subset) == 25
    assert sum(by_position[topic] == text for topic, text in subset.items()) == 25


@pytest.mark.parametrize(
    ("name", "size", "first"),
    [
        ("dialects/topics.adhoc.51-100.txt", 50, "051"),
        ("dialects/topics.robust04.txt", 250, "301"),
        ("dialects/topics.web.151-200.txt", 50, "151"),
        ("dialects/topics.mq.10001-20000.txt", 10_000, "10001"),
        ("dialects/topics.dl19-passage.txt", 43, "156493"),
        ("dialects/query_desc.51-100.short.txt", 25, "85"),
        ("vaswani/query-text.trec", 93, "1"),
        ("biocaddie/boolqueries.combined.short", 21, "EA1"),
        ("biocaddie/queries.train.short", 6, "EA1"),
        ("biocaddie/queries.test.short", 15, "T1"),
        ("cacm/query.text", 64, "1"),
        ("cacm/html/topics.cacm.txt", 64, "1"),
        ("cranfield/cran.qry.xml", 225, "1"),
        ("cranfield/original/cran.qry", 225, "001"),
        ("cranfield/topics.tsv", 225, "1"),
        ("cranfield/topics.25.txt", 25, "23"),
        ("ntcir13-www/eng.queries.xml", 100, "0001"),
        ("ntcir13-www/queries/sdmf.param", 100, "0001"),
        ("ntcir13-www/queries/www17-fdm.param", 100, "0001"),
        ("ntcir13-www/queries/www17-fields.param", 100, "0001"),
    ],
)
def test_public_topic_files(data, name, size, first):
    topics = read_topics(data / name)
    assert (len(topics), next(iter(topics))) == (size, first)
    assert all(text and "<" not in text and not text.startswith("Topic:") for text in topics.values())
    assert read_topic_ids(data / name) == list(topics)


@pytest.mark.parametrize("name", ["topics.adhoc.51-100.txt", "topics.robust04.txt"])
def test_public_descriptions_and_narratives_have_no_labels(data, name):
    for field in ("description", "narrative"):
        texts = read_topics(data / "dialects" / name, field).values()
        assert all(text and not text.lower().startswith(field) and "<" not in text for text in texts)


@pytest.mark.parametrize("name", ["biocaddie/boolqueries.combined.short", "ntcir13-www/queries/sdmf.param"])
def test_structured_queries_are_as_an_xml_parser_reads_them(data, name):
    from xml.etree import ElementTree

    queries = ElementTree.parse(data / name).getroot()
    expected = {query.findtext("number"): " ".join(query.findtext("text").split()) for query in queries}
    assert read_topics(data / name) == expected


def as_csv(topics, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("qid", "query"), *topics.items()])
    return text.getvalue()


WRITERS = [
    lambda topics: as_csv(topics, ","),
    lambda topics: as_csv(topics, ";"),
    lambda topics: as_csv(topics, "\t"),
    lambda topics: "".join(f"{key}.   {text}\n" for key, text in topics.items()),
    lambda topics: "".join(json.dumps({"qid": key, "query": text}) + "\n" for key, text in topics.items()),
    lambda topics: "".join(f"<top><num>{key}<title>{escape(text)}</top>" for key, text in topics.items()),
]
TEXTS = st.lists(st.text("ab1é水\"',;:|.#<>&/()", min_size=1), min_size=1, max_size=4).map(" ".join)


@pytest.mark.parametrize("writer", WRITERS)
@given(topics=st.dictionaries(st.from_regex(r"[0-9]{1,4}", fullmatch=True), TEXTS, min_size=1, max_size=6))
def test_round_trip(tmp_path, writer, topics):
    (tmp_path / "topics").write_bytes(writer(topics).encode())
    assert read_topics(tmp_path / "topics") == topics

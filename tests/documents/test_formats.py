import bz2
import csv
import gzip
import io
import json
import lzma
import tarfile
import zipfile
from html import escape

import ncompress
import pandas as pd
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

import featmatrix
from featmatrix.errors import InputError
from featmatrix.formats.documents import discovery, reading

DOCNOS = ["007", "7", "NA", "null", "1e5", "x" * 199 + "a", "x" * 199 + "b", "http://a.example/?q=1,2"]
DOCUMENTS = {
    docno: {"title": f"Café {n}", "body": f'Owls, "elk" & R&D; {n} < 9 naïve'}
    for n, docno in enumerate(DOCNOS)
}


def as_sgml(documents):
    return "".join(
        f"<DOC>\n<DOCNO> {d} </DOCNO>\n<HEAD>{escape(f['title'])}</HEAD>\n<TEXT>\n{escape(f['body'])}\n</TEXT>\n</DOC>\n"
        for d, f in documents.items()
    )


def as_table(documents, delimiter=",", above="", **options):
    text = io.StringIO(above)
    text.seek(len(above))
    csv.writer(text, delimiter=delimiter, lineterminator="\n", **options).writerows(
        [["Doc ID", "TITLE", "Text"], *([d, f["title"], f["body"]] for d, f in documents.items())]
    )
    return text.getvalue()


WRITERS = {
    "a.trec": as_sgml,
    "a.jsonl": lambda ds: "".join(
        json.dumps({"_id": d, "title": f["title"], "contents": f["body"]}, ensure_ascii=False) + "\n"
        for d, f in ds.items()
    ),
    "a.json": lambda ds: json.dumps([{"id": d, **f} for d, f in ds.items()], indent=1, ensure_ascii=False),
    "a.csv": as_table,
    "excel.csv": lambda ds: as_table(ds, ";", "My documents;;\n;;\n", quoting=csv.QUOTE_ALL) + ";;\n",
    "a.tsv": lambda ds: as_table(ds, "\t"),
    "a.all": lambda ds: "".join(f".I {d}\n.T\n{f['title']}\n.W\n {f['body']}\n" for d, f in ds.items()),
    "a.trecweb": lambda ds: "".join(
        f"<DOC>\n<DOCNO>{d}</DOCNO>\n<DOCHDR>\n</DOCHDR>\n<title>{escape(f['title'])}</title><p>{escape(f['body'])}\n</DOC>\n"
        for d, f in ds.items()
    ),
}


def tar_of(files, mode="w"):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode=mode) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return data.getvalue()


def zip_of(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


SAVED = {
    "plain": lambda text: text.encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "utf16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "cp1252": lambda text: text.encode("cp1252"),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "no final newline": lambda text: text.rstrip("\n").encode(),
}
PACKED = {
    ".gz": lambda name, data: gzip.compress(data),
    ".bz2": lambda name, data: bz2.compress(data),
    ".xz": lambda name, data: lzma.compress(data),
    ".zst": lambda name, data: zstandard.compress(data),
    ".Z": lambda name, data: ncompress.compress(data),
    ".tar": lambda name, data: tar_of({f"top/{name}": data, "top/README": b"About"}),
    ".tar.gz": lambda name, data: tar_of({f"{name}.gz": gzip.compress(data)}, "w:gz"),
    ".tar.xz": lambda name, data: tar_of({f"{name}.Z": ncompress.compress(data)}, "w:xz"),
    ".zip": lambda name, data: zip_of({name: data, f"__MACOSX/._{name}": b"\0\5"}),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", WRITERS)
def test_every_format_as_people_save_it(read, name, saved):
    assert read({name: SAVED[saved](WRITERS[name](DOCUMENTS))}, name) == DOCUMENTS


@pytest.mark.parametrize("suffix", PACKED)
@pytest.mark.parametrize("name", WRITERS)
def test_compressed_files_and_archives_whole_and_truncated(read, name, suffix):
    packed = PACKED[suffix](name, WRITERS[name](DOCUMENTS).encode())
    assert read({name + suffix: packed}) == DOCUMENTS
    if suffix != ".Z" or "trec" in name:  # .Z has no end mark, so only an unclosed document can tell.
        with pytest.raises(InputError, match=f"{name}{suffix}"):
            read({name + suffix: packed[: 1024 if suffix == ".tar" else len(packed) * 3 // 4]})


words = st.lists(st.text("abé<>&\"',;.#/河", min_size=1, max_size=8), min_size=1, max_size=5).map(
    lambda own: "w " + " ".join(own)
)


@given(
    st.sampled_from(list(WRITERS)),
    st.dictionaries(
        st.text("aB07-_", min_size=1, max_size=6),
        st.fixed_dictionaries({"title": words, "body": words}),
        min_size=1,
        max_size=6,
    ),
)
def test_round_trips(read, name, documents):
    assert read({name: WRITERS[name](documents)}, name) == documents


@pytest.mark.parametrize("name", [*WRITERS, "a.trec.gz"])
def test_a_large_file_is_cut_between_documents(read, monkeypatch, name):
    for module in (reading, discovery):
        monkeypatch.setattr(module, "BLOCK_BYTES", 300)
    documents = {f"d{n}": {"title": f"t {n}", "body": "owl " * (n % 90) + "é"} for n in range(400)}
    text = WRITERS[name.removesuffix(".gz")](documents).encode()
    assert read({name: gzip.compress(text) if name.endswith("gz") else text}) == documents


@pytest.mark.parametrize("name", ["a.trec", "a.trec.gz"])
def test_a_fault_deep_in_a_large_file_has_its_line(read, monkeypatch, name):
    for module in (reading, discovery):
        monkeypatch.setattr(module, "BLOCK_BYTES", 300)
    text = (
        as_sgml({f"d{n}": {"title": "", "body": "owl"} for n in range(900)})
        .replace("<DOCNO> d700 </DOCNO>", "")
        .encode()
    )
    with pytest.raises(InputError, match=f"line {700 * 7 + 1}: this <DOC> has no <DOCNO>"):
        read({name: gzip.compress(text) if name.endswith("gz") else text})


@pytest.mark.parametrize(
    ("inside", "expected"),
    [
        (
            "<HEAD>a</HEAD><HEAD>b</HEAD><FILEID>x</FILEID><TEXT>c</TEXT><TEXT>d</TEXT>",
            {"title": "a b", "body": "c d"},
        ),
        ("<HEADLINE><P>only</P></HEADLINE>", {"title": "only"}),
        ("<DOCID>5</DOCID>no <B>text</B> tag", {"body": "no text tag"}),
        ('<text type="x">a < b & c <3 x<y and y>z</text>', {"body": "a < b & c <3 x<y and y>z"}),
        ("<TEXT>caf&eacute; &amp; &#233; &lt;b&gt; x&hyph;y</TEXT>", {"body": "café & é <b> x-y"}),
        (
            "<TEXT><!-- PJG 47 -->a<F P=102>b</F><TI>t</TI>c<![CDATA[d</TEXT>",
            {"title": "t", "body": "a b c d"},
        ),
        ("<TEXT>a\xffb owl</TEXT>", {"body": "aÿb owl"}),
        ("<TEXT>owl \x81 elk</TEXT>", {"body": "owl \x81 elk"}),
    ],
)
def test_sgml(read, inside, expected):
    assert read(
        {"f": f'<?xml version="1.0"?><all><doc id="1"><docno>d</docno>{inside}</doc></all>'.encode("latin-1")}
    ) == {"d": expected}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("f", "<DOC><DOCNO>a</DOCNO></DOC>\n<DOC><DOCNO>b</DOCNO><TEXT>cut", "f, line 2: .*truncated"),
        ("f", "<DOC><DOCNO>a</DOCNO></DOC>\n<DO", "f, line 2: .*truncated"),
        ("f", "<DOC><DOCNO>a</DOCNO>\n<DOC><DOCNO>b</DOCNO></DOC>", "f, line 1: .*no </DOC>"),
        ("f", "<DOC><DOCNO>a</DOCNO><DOCHDR>\nhttp://a/\n</DOCHDR><p>cut", "f, line 1: .*truncated"),
        ("f.jsonl", '{"id": 1, "text": "a"}\n{"id": 2, "text": "cu', "line 2: this is not valid JSON"),
        ("f.jsonl", '{"id": 1, "text": "a"}\n\n{"text": "b"}', "line 3: a document has no 'id'"),
        ("f.jsonl", '{"id": 1, "prose": "a"}', "--text-column"),
        ("f.jsonl", '{"id": 1, "text": "a"}\n' + "[" * 100_000, "line 2: .*nests too deeply"),
        ("f.csv", "key,text\n1,a\n", "--id-column"),
        ("f.csv", "id,text\n1,a, b\n", "line 2: this row has 3 cells"),
        ("f.csv", 'id,text\n1,"a\n2,b\n', "line 2: the quotes"),
        ("f.csv", "id,text\n,a\n", "empty id"),
        ("f.tsv", "1\ta\nb c\n", "line 2: expected a document's id"),
        ("f.parquet", "PAR1 cut", "truncated or damaged"),
        ("f.pdf", "%PDF", "no documents"),
        (
            "f",
            "<DOC><DOCNO>a</DOCNO>x</DOC><DOC><DOCNO>a</DOCNO>y</DOC>",
            "'a' stands twice, with different text",
        ),
        ("f.html", "<article class=a>" * 100_000, "nests more than the limit"),
        ("f.warc", "WARC/1.0\r\nX: " + "a" * (5 << 20), "headers are longer than the limit"),
        ("f.tsv", "My documents\t\n1\towl\n", "line 1: a title needs a header"),
        ("f.html", "<div>" * 100_000, "nests more than the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(read, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read({name: text}, name)


def test_an_empty_file_is_no_collection(read):
    with pytest.raises(InputError, match="no documents"):
        read({"empty": ""}, "empty")


def test_ms_marco_forms_and_unquoted_tabs(read):
    assert read({"p.tsv": '0\t"An owl\n1\telk\tfox\n'}, "p.tsv") == {
        "0": {"body": '"An owl'},
        "1": {"body": "elk fox"},
    }
    assert read({"d.tsv": "D1\thttp://a.example/\tOwl\telk\n"}, "d.tsv") == {
        "D1": {"url": "http://a.example/", "title": "Owl", "body": "elk"}
    }
    assert read({"h.tsv": 'id\ttext\n1\t"So," he said\n2\t5" nails\n'}, "h.tsv") == {
        "1": {"body": '"So," he said'},
        "2": {"body": '5" nails'},
    }


def test_parquet_named_columns_and_extra_fields(read, tmp_path):
    frame = pd.DataFrame({"Key": [1, 2], "Prose": ["owl", None], "Tags": [["a", "b"], []], "id": ["x", "x"]})
    frame.to_parquet(tmp_path / "f.parquet")
    settings = {"id_column": "key", "text_column": "PROSE", "extra_field": "tags"}
    assert (
        read({}, **settings)
        == featmatrix.Index(frame, **settings).documents(["1", "2"])
        == {"1": {"body": "owl", "tags": "a b"}, "2": {}}
    )
    assert list(featmatrix.search(frame, {"1": "b"}, scorer="bm25(field=tags)", **settings).docno) == ["1"]
    with pytest.raises(InputError, match="no column 'prse'"):
        read({}, id_column="key", text_column="prse")


def test_what_is_not_a_document_is_skipped_with_a_notice(read, caplog):
    quoted = as_sgml({"a": {"title": "", "body": "as in the readme"}})
    files = {
        "ap1": as_sgml({"a": {"title": "t", "body": "b"}}),
        "readme": quoted,
        "notes.txt": "Such as\n" + quoted,
        ".DS_Store": b"\0\1",
        "topics.tsv": "1\towl\n",
    }
    assert read(files) == {"a": {"title": "t", "body": "b"}}
    assert "Skipped 4 files" in caplog.text


def test_a_folder_of_texts(read):
    files = {
        "a.txt": "owl",
        "sub/my b.txt": "1\telk\n2\tfox",
        "c.md": "cod",
        "README.md": "about",
        "pic.png": b"\x89PNG",
    }
    assert read(files) == {"a": {"body": "owl"}, "sub/my%20b": {"body": "1 elk 2 fox"}, "c": {"body": "cod"}}


def test_a_beir_folder_supplies_topics_and_qrels(read, tmp_path):
    files = {
        "corpus.jsonl": WRITERS["a.jsonl"](DOCUMENTS),
        "queries.jsonl": '{"_id": "q", "text": "owl 1"}\n',
        "qrels/test.tsv": "query-id\tcorpus-id\tscore\nq\t7\t1\n",
    }
    assert read(files) == DOCUMENTS
    assert featmatrix.build(tmp_path, features="bm25").iloc[0][["qid", "docno", "label"]].tolist() == [
        "q",
        "7",
        1,
    ]


def test_one_docno_in_two_files(read, caplog):
    one = {"a": {"title": "t", "body": "owl"}}
    assert read({"x": as_sgml(one), "y.jsonl": WRITERS["a.jsonl"](one | DOCUMENTS)}) == one | DOCUMENTS
    assert "1 document that stood twice: a" in caplog.text
    with pytest.raises(InputError, match=r"y.jsonl: the docno 'a' stands in .*/x too, with different text"):
        read({"x": as_sgml({"a": {"title": "t", "body": "elk"}})})


def test_another_encoding_is_named(read):
    text = as_sgml({"a": {"title": "сова", "body": "лось"}}).encode("koi8-r")
    assert read({"f": text}, encoding="koi8-r") == {"a": {"title": "сова", "body": "лось"}}


def test_limits(read, monkeypatch):
    with pytest.raises(InputError, match="larger than the limit of 64 MB"):
        read({"a.gz": gzip.compress(b"<DOC><DOCNO>a</DOCNO>" + b"x " * (70 << 20), 1)}, "a.gz")
    monkeypatch.setattr("featmatrix.formats.files.FREE_EXPANSION_BYTES", 1 << 20)
    for name, data in {
        "b.zip": zip_of({"b.txt": b" " * (9 << 20)}),
        "c.tsv.gz": gzip.compress(b"1\ta" + b"\n" * (9 << 20)),
        "d.csv.gz": gzip.compress(b"id,text\n1,a" + b"\n" * (9 << 20)),
    }.items():
        with pytest.raises(InputError, match="expands to more than the limit"):
            read({name: data}, name)

"""Files and folders in the shapes that old disks, crawls, pandas and downloads give them."""

import gzip
import json
import re
import subprocess
import sys

import ncompress
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import featmatrix
from featmatrix.errors import InputError
from featmatrix.formats.documents import reading

TWO = {"d1": {"body": "an owl"}, "d2": {"body": "an elk"}}
FRAME = pd.DataFrame({"id": list(TWO), "text": ["an owl", "an elk"]}, index=[5, 3])
TSV = "d1\tan owl\nd2\tan elk\n"


def test_a_trec_disk(read):
    news = {
        "ft/ft911_1.z": "<DOC>\n<DOCNO>FT911-1</DOCNO>\n<PROFILE>_AN-X</PROFILE>\n<DATE>910514\n</DATE>\n"
        "<HEADLINE>\nOwls\n</HEADLINE>\n<TEXT>\nR&amp;D\n</TEXT>\n<PUB>A paper\n</PUB>\n</DOC>\n",
        "fbis/fb396001.z": "<DOC>\n<DOCNO> FBIS3-1 </DOCNO>\n<HT> x </HT>\n<HEADER>\n<DATE1> 1 March 1994 </DATE1>\n"
        "<H3> <TI> Owls </TI></H3>\n</HEADER>\n<TEXT>\n<F P=105>R&D</F><FIG ID=a-1></FIG>\n</TEXT>\n</DOC>\n",
        "la/la010189.z": "<DOC>\n<DOCNO> LA010189-1 </DOCNO>\n<DOCID> 1 </DOCID>\n<DATE>\n<P>\nJanuary 1, 1989\n</P>\n"
        "</DATE>\n<HEADLINE>\n<P>\nOwls\n</P>\n</HEADLINE>\n<GRAPHIC>\n<P>\nR&D\n</P>\n</GRAPHIC>\n</DOC>\n",
        "fr94/fr940104.0z": "<DOC>\n<DOCNO> FR940104-0-1 </DOCNO>\n<PARENT> FR940104-0-1 </PARENT>\n<TEXT>\n"
        "<!-- PJG FTAG 4700 -->\n<DOCTITLE>Owls</DOCTITLE>\n<SUMMARY>R&amp;D</SUMMARY>\n</TEXT>\n</DOC>\n",
        "wsj/wsj_0324.z": "<DOC>\n<DOCNO> WSJ870324-1 </DOCNO>\n<HL> Owls </HL>\n<DD> 03/24/87</DD>\n"
        "<LP>\nR&D\n</LP>\n<TEXT>\n</TEXT>\n</DOC>\n",
    }
    quoting = "A document looks so:\n<DOC>\n<DOCNO> X </DOCNO>\n"
    others = {"readmefb.z": quoting, "readfrcg.z": quoting, "dtds/ftdtd.z": "<!ELEMENT DOC - - (DOCNO)>"}
    documents = read({name: ncompress.compress(text.encode()) for name, text in (news | others).items()})
    assert list(documents.values()) == [{"title": "Owls", "body": "R&D"}] * 5


def test_gov_and_clueweb(read):
    page = "<html><title>Owls</title><p>an elk</html>"
    http = "HTTP/1.1 200 OK\nContent-Type: text/html\n"
    gov = f"<DOC>\n<DOCNO>G00-1</DOCNO>\n<DOCOLDNO>x</DOCOLDNO>\n<DOCHDR>\nhttp://a.gov/ 1.2.3.4 9\n{http}</DOCHDR>\n"
    record = (
        "WARC/0.18\nWARC-Type: response\nWARC-Target-URI: http://a.gov/\nWARC-TREC-ID: cw-{}\n"
        f"Content-Type: application/http;msgtype=response\nContent-Length: {len(http + page) + 2}\n\n{http}\n{page}\n\n"
    )
    warc = gzip.compress("".join(map(record.format, "12")).encode())
    assert read({"G00/00.gz": gzip.compress(f"{gov}{page}\n</DOC>\n".encode()), "00.warc.gz": warc}) == (
        {
            docno: {"title": "Owls", "body": "an elk", "url": "http://a.gov/"}
            for docno in ["G00-1", "cw-1", "cw-2"]
        }
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *(("a.json", FRAME.to_json(orient=one)) for one in ("columns", "index", "split", "table", "records")),
        ("a.json", FRAME.to_json(indent=2)),
        ("a.json", FRAME.set_index("id").to_json()),
        ("a.json", json.dumps(TWO)),
        ("a.json", json.dumps({"title": "Mine", "documents": FRAME.to_dict("records")}, indent=1)),
        (
            "a.jsonl",
            '{"_id": {"$oid": "d1"}, "text": "an owl"}\n{"_id": {"$oid": "d2"}, "text": {"en": "an elk"}}',
        ),
        ("a.csv", FRAME.to_csv()),
        ("a.tsv", FRAME.to_csv(sep="\t")),
        ("a.parquet", FRAME.to_parquet()),
        ("a.parquet", FRAME.set_index("id").to_parquet()),
        ("a.csv", TSV.replace("\t", ",")),
        ("a.csv", TSV.replace("\t", ";")),
        ("a.csv", TSV),
        ("a.csv", "id,text\nd1,an owl\nid,text\nd2,an elk\n"),
        ("a.csv", "id,text,text\nd1,an,owl\nd2,an,elk\n"),
        ("a.all", ".I d1\n.W an owl\n.I d2\n.W an\nelk\n"),
    ],
    ids=lambda value: repr(value[:16]),
)
def test_layouts(read, name, content):
    assert read({name: content}, name) == TWO


@pytest.mark.parametrize("text", ["Give your name, id, text, and date", "title", "Dear sir; date; url"])
def test_a_text_that_looks_like_a_header_is_text(read, text):
    assert read({"a.tsv": f"0\t{text}\n1\t{text}\n"}) == {"0": {"body": text}, "1": {"body": text}}


def test_a_header_in_unknown_words_is_no_document(read):
    files = {"a.tsv": "key\tprose\n" + TSV}
    with pytest.raises(InputError, match="among key, prose; name it with --id-column"):
        read(files)
    assert read(files, id_column="key", text_column="prose") == TWO


def test_three_columns_need_a_header(read):
    with pytest.raises(InputError, match="expected a header"):
        read({"a.csv": "1,Owls,an owl\n2,Elk,an elk\n"})


def test_a_stray_quote_in_a_tsv_swallows_no_row(read):
    assert read({"a.tsv": 'id\ttext\n1\t"An owl\n2\tan elk"\n3\t"two\nlines"\n'}) == {
        "1": {"body": '"An owl'},
        "2": {"body": 'an elk"'},
        "3": {"body": "two lines"},
    }


def test_utf8_with_a_stray_byte_keeps_its_other_text(read):
    assert read({"a.tsv": "1\tcafé\n2\tan ".encode() + b"\xff elk\n"}) == {
        "1": {"body": "café"},
        "2": {"body": "an \ufffd elk"},
    }


@pytest.mark.parametrize(
    "files",
    [
        {"collection.tsv": TSV, "notes.txt": "hi", "todo.txt": "x"},
        {
            "collection.tsv": TSV,
            "queries.dev.tsv": "1\towl\n",
            "qrels.dev.tsv": "1\t0\td1\t1\n",
            "triples.train.small.tsv": "owl?\tan owl\tan elk\n",
            "top1000.dev": "1\td1\towl?\tan owl\n",
            "bm25.tsv": "1\td1\t1\n2\td2\t1\n",
            "pagerank.csv": "d1,0.5\nd2,1e-05\n",
            "docs-lookup.tsv": "d1\t0\t0\nd2\t9\t9\n",
        },
        {
            "cran.all": ".I d1\n.W\nan owl\n.I d2\n.W\nan elk\n",
            "cran.qry": ".I 1\n.W\nowl\n",
            "cranqrel": "1 d1 2\n",
        },
        {"d1": "an owl", "d2.txt": "an elk"},
        {"d1": "an owl", "d2": "an elk", "qrels.txt": "1 0 d1 1\n", "topics.txt": "1 owl\n"},
        {"a.jsonl": '{"id": "d1", "text": "an owl"}\n', "part-1": '{"id": "d2", "text": "an elk"}\n'},
        {
            "a.jsonl": '{"id": "d1", "text": "an owl"}\n',
            "b.jsonl": json.dumps({"text": "an" + " " * 9000 + "elk", "id": "d2"}),
            "info.json": '{"id": "mine", "version": 2}',
        },
        {f"{docno}.json": json.dumps({"id": docno, **fields}, indent=1) for docno, fields in TWO.items()},
    ],
    ids=" ".join,
)
def test_folders(read, files):
    assert read(files) == TWO


def test_texts_that_hold_tables_stay_texts(read):
    files = {"a.md": "id | title\n1 | owl", "b.txt": "id,text\n1,elk", "c.txt": "an owl", "d.txt": "an elk"}
    assert list(read(files)) == ["a", "b", "c", "d"]


def test_json_and_parquet_may_not_expand_without_bound(read, monkeypatch):
    monkeypatch.setattr("featmatrix.formats.files.FREE_EXPANSION_BYTES", 1 << 20)
    frame = pd.DataFrame({"id": ["a"], "text": [" " * (9 << 20)]})
    files = {
        "a.parquet": frame.to_parquet(compression="zstd"),
        "b.parquet": pd.DataFrame({"id": range(900), "text": "owl " * 2500}).to_parquet(),
        "a.json.gz": gzip.compress(frame.to_json(orient="records").encode()),
    }
    for name, data in files.items():
        with pytest.raises(InputError, match="expands to more than the limit"):
            read({name: data}, name)


def past_the_limit(path):
    if path.suffix == ".parquet":  # One value of 1 MB, in 8,192 rows.
        texts = pa.DictionaryArray.from_arrays([0] * 8192, ["owl " * (1 << 18)])
        pq.write_table(pa.table({"id": range(8192), "text": texts}), path, store_schema=False)
    else:  # 2 GB of UTF-16.
        blanks = gzip.compress(" \n".encode("utf-16-le") * (1 << 22))
        path.write_bytes(gzip.compress(TSV.encode("utf-16")) + blanks * 128)
    return path


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak of memory from /proc")
@pytest.mark.parametrize("name", ["a.parquet", "a.tsv.gz"])
def test_gigabytes_in_a_small_file_are_refused_in_little_memory(tmp_path, name):
    program = (
        "import sys, featmatrix\n"
        "try: featmatrix.Index(sys.argv[1])\n"
        "except featmatrix.InputError as error: print(error, open('/proc/self/status').read())"
    )
    featmatrix.Index({"d": "owl"})  # So that the loops are compiled.
    command = [sys.executable, "-c", program, past_the_limit(tmp_path / name)]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "expands to more than the limit" in said
    assert int(re.search(r"VmHWM:\s*(\d+)", said)[1]) < 1_000_000


def test_utf16_is_read_in_blocks(read, monkeypatch):
    monkeypatch.setattr(reading, "BLOCK_BYTES", 50)
    texts = {f"d{number}": "é𝐀 " * number + "owl" for number in range(3000, 3010)}
    lines = "".join(f"{docno}\t{text}\r\n" for docno, text in texts.items())
    for encoding in ("utf-16-le", "utf-16-be"):
        found = read({"a.tsv": ("\ufeff" + lines).encode(encoding)})
        assert found == {docno: {"body": text} for docno, text in texts.items()}
    with pytest.raises(InputError, match="not utf-16 text"):
        read({"a.tsv": lines.encode("utf-16") + b"\x00\xd8"})


def test_many_tags_that_need_no_end_are_not_nesting(read):
    page = "<svg>" + '<path d="1"/>' * 30_000 + "</svg>" + "<p><a name=x><br><img src=y>" * 30_000 + "owl"
    assert read({"a.html": page}) == {"a": {"body": "owl"}}


def test_a_parquet_docno_that_is_no_text_is_damage(read):
    with pytest.raises(InputError, match="damaged"):
        read({"a.parquet": FRAME.to_parquet(compression=None).replace(b"d1", b"d\xcc")})

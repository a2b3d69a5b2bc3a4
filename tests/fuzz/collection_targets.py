"""The parsers of collections, structured queries, specs and experiment files."""

import gzip
import io
import tarfile
import zipfile
from functools import cache

import pyarrow as pa
import pyarrow.parquet as pq

import featmatrix
from featmatrix.features import columns
from featmatrix.formats.dates import timestamp
from featmatrix.formats.files import read_text
from featmatrix.pipeline.experiment import read_experiment
from featmatrix.pipeline.sweep import _grid
from featmatrix.spec import parse, parse_list

SGML = b"""<DOC>\n<DOCNO> a </DOCNO><DATE>890101</DATE><URL>http://a/b</URL><HEAD>caf\xc3\xa9 &amp; &#233;</HEAD>
<TEXT x="1">owl <!-- c --> <![CDATA[ e-mail \xe6\xb2\xb3\xe9\x87\x8c</TEXT>\n</DOC>\n<doc><docno>b</docno>elk</doc>\n"""
PAGE = b"""<meta charset=utf-8><base href="/a/"><title>t</title><h1>h<b>i</b></h1>
<!-- c --><script>1<2</script><xmp><a href="</xmp>
<svg><title>s</title></svg><a href="../b.html?x#y" title='">'>owl &lt;&nbsp;</a>
<template><a href=c>c</a></template><plaintext>"""
WEB = b"<DOC>\n<DOCNO>a</DOCNO>\n<DOCHDR>\nhttp://a/b.html\nDate: Sun, 01 Jan 1989 00:00:00 GMT\n</DOCHDR>\n%s\n</DOC>\n"
HTTP = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<a href=/>owl</a>"
WARC = (
    b"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: http://a/\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n"
    % (len(HTTP), HTTP)
)
SMART = b".I 1\n.T\nowl\n.B\nCACM July, 1966\n.X\n2\t5\t1\n.I 2\n.W\nelk\n.X\n1\t5\t2\n"
TABLES = [
    b'{"id": {"0": "a", "1": "b"}, "text": {"0": "owl", "1": null}}',
    b'{"columns": ["id", "text"], "data": [["a", "owl"]]}',
    b'{\n"title": "x", "documents": [{"id": 1, "text": {"en": "owl"}}]}',
    b'id\ttext\n1\t"an\nowl"\n2\t"elk\n3\tfox\n',
    b'{"id": 1, "text": ["owl", null], "date": "January 1, 1989"}\n{"id": "b", "title": "\\ud800", "url": 1.5}\n',
    b'[{"id": 1, "text": "owl"}]',
    b'Title;\nid;text;date\n1;"owl;\n""x""";1989-01-01\n',
    b'id\ttitle\ttext\n1\t"a"\towl\n',
    b"1\towl\n2\telk\n",
    b"D1\thttp://a/\tt\towl\n",
]


def _archives():
    zipped, tarred = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr("a/b.trec", SGML)
    with tarfile.open(fileobj=tarred, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        entry = tarfile.TarInfo("a/b.html")
        entry.size = len(PAGE)
        archive.addfile(entry, io.BytesIO(PAGE))
    return [zipped.getvalue(), tarred.getvalue()[:2560], gzip.compress(SGML)]


def _parquet(**columns):
    pq.write_table(pa.table(columns), saved := io.BytesIO(), compression="none", store_schema=False)
    return saved.getvalue()


def collection(path):
    index = featmatrix.Index(path, jobs=1)
    docnos = index.sorted_docnos.to_pylist()
    assert list(index.documents(docnos)) == docnos
    for text in index.column("date", index.by_docno[:1].astype("int64")):
        timestamp(text)


@cache
def _index():
    return featmatrix.Index(
        [{"docno": "a", "title": "owl", "body": "owl elk of fox e-mail"}, {"docno": "b", "body": "elk"}]
    )


def query(path):
    run = featmatrix.search(_index(), {"1": read_text(path)}, scorer="indri", jobs=1)
    assert run.score.notna().all()


def specs(path):
    text = read_text(path)
    if text.startswith("grid "):
        _grid([text[5:]])
    for spec in parse_list(text):
        parse(str(spec))
        columns.lacking(spec, _index())


TARGETS = {
    "sgml": (collection, [SGML], ".trec"),
    "pages": (collection, [WEB % PAGE, b"<html>" + PAGE, WARC], ""),
    "smart": (collection, [SMART], ".all"),
    "document tables": (collection, TABLES, ""),
    "document parquet": (
        collection,
        [
            _parquet(id=["a", "b"], text=["owl", None]),
            _parquet(id=[1], text=[{"en": ["owl", "elk"], "n": 1}]),
        ],
        ".parquet",
    ),
    "archives": (collection, _archives(), ""),
    "query": (
        query,
        [
            b'#weight( 0.2 #or( owl.(title) #band( elk "fox" ) ) 1 #uw8( #1( elk of fox ) #syn( e-mail owl.body ) ).body )'
        ],
        "",
    ),
    "specs": (
        specs,
        [
            b"bm25(k1=0.9,field=title), rm3(base=sdm(mu=2),docs=3),prior(path='a,b')",
            b"grid k1=1,2; base.mu=3 b=0.5",
        ],
        "",
    ),
    "experiment": (
        read_experiment,
        [b'collection = ["a"]\ndepth = 5\ntune = true\n[ablate]\nadd = "a"\n'],
        ".toml",
    ),
}

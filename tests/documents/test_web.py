import gzip
import io
import random
from urllib.parse import urljoin

import brute
import networkx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

import featmatrix
from featmatrix.errors import InputError
from featmatrix.formats import urls
from featmatrix.formats.columns import strings

SITE = {
    "index.html": "<title>Home</title><h1>Wel<b>come</b></h1>"
    "<a href='a/#top'>owl page</a><a href='#x'>skip</a><a href=mailto:a@b>mail</a>",
    "a/index.html": "<p>one<p>two<script>var x='<p>'</script><style>p{}</style><!-- <b>no</b> -->"
    "<a href='../a/b%20c.html'>elk</a><a href='./'>self</a>",
    "a/b c.html": "<base href='/a/x/'><a href='HTTP://Site.example:80/index.html'>home &amp; garden</a>"
    "<a title='a>b' href='../index.html'>owls</a>",
}
TEXTS = {
    "index": {
        "title": "Home",
        "headings": "Welcome",
        "body": "Welcome owl page skip mail",
        "url": "http://site.example/index.html",
    },
    "a/index": {"body": "one two elk self", "url": "http://site.example/a/index.html"},
    "a/b%20c": {"body": "home & garden owls", "url": "http://site.example/a/b%20c.html"},
}


def warc(path, compress):
    with path.open("wb") as file:
        writer = WARCWriter(file, gzip=compress)
        pages = [(name, "200 OK", "text/html", html) for name, html in SITE.items()]
        for name, status, kind, html in [
            *pages,
            ("gone", "404 Not Found", "text/html", "x"),
            ("i.png", "200 OK", "image/png", "x"),
        ]:
            headers = StatusAndHeaders(
                status,
                [("Content-Type", kind), ("Last-Modified", "Sun, 01 Jan 1989 00:00:00 GMT")],
                "HTTP/1.1",
            )
            url = f"http://site.example/{name}".replace(" ", "%20")
            writer.write_record(
                writer.create_warc_record(
                    url, "response", io.BytesIO(html.encode()), len(html), http_headers=headers
                )
            )
    return path


def crawl(kind, folder):
    if kind.startswith("warc"):
        return warc(folder / f"site.{kind}", kind.endswith("gz"))
    if kind == "trecweb":
        records = (
            f"<DOC>\n<DOCNO>{d}</DOCNO>\n<DOCHDR>\n{f['url']}\nHTTP/1.0 200 OK\n</DOCHDR>\n{html}\n</DOC>\n"
            for (d, f), html in zip(TEXTS.items(), SITE.values(), strict=True)
        )
        (folder / "site").write_text("".join(records))
        return folder / "site"
    (folder / "site/a").mkdir(parents=True)
    for name, html in SITE.items():
        (folder / "site" / name).write_text(html)
    if kind == "folder":
        return folder / "site"
    import shutil

    return shutil.make_archive(folder / "packed", kind, folder, "site")


@pytest.mark.parametrize("kind", ["folder", "gztar", "zip", "trecweb", "warc", "warc.gz"])
def test_fields_anchors_and_links(tmp_path, kind):
    index = featmatrix.Index(crawl(kind, tmp_path), base_url="http://site.example/")
    addresses = [fields["url"] for fields in TEXTS.values()]
    assert len(index) == 3 and list(index.documents(addresses).values()) == list(TEXTS.values())
    qrels = [{"qid": "1", "docno": url, "label": 0} for url in addresses]
    matrix = featmatrix.build(
        index,
        {"1": "owl"},
        qrels,
        features="inlinks,outlinks,doc_length(field=inlink),term_stat(field=inlink)",
    )
    assert matrix.set_index("docno").loc[addresses].iloc[:, 1:5].to_numpy().tolist() == [
        [1, 1, 2, 0],
        [2, 1, 3, 2],
        [1, 2, 1, 0],
    ]


@pytest.mark.parametrize("compress", [False, True])
def test_a_truncated_warc_is_refused(tmp_path, compress):
    data = warc(tmp_path / "a.warc", False).read_bytes()
    for cut in (data.index(b"owl page"), data.index(b"WARC-Target-URI", 500)):
        (tmp_path / "a.warc").write_bytes(gzip.compress(data)[:-300] if compress else data[:cut])
        with pytest.raises(InputError, match=r"a\.warc: .*truncated"):
            featmatrix.Index(tmp_path / "a.warc")


@pytest.mark.parametrize(
    "page",
    [
        "<meta charset=koi8-r>сова".encode("koi8-r"),
        "<meta charset=utf-8>сова".encode("utf-16"),
        "<meta charset=latin1>сова".encode(),
        "<meta charset=utf-8>сова ".encode() + b"\xff",
    ],
)
def test_character_sets(tmp_path, page):
    (tmp_path / "a.html").write_bytes(page)
    assert list(featmatrix.search(tmp_path, {"1": "сова"}).docno) == ["a"]


steps = st.lists(st.sampled_from(["a", "b.html", "..", ".", "index.html", "c%20d"]), max_size=4).map("/".join)


@given(
    steps,
    st.sampled_from(["", "/", "//other.example/", "https://SITE.example:443/"]),
    steps,
    st.sampled_from(["", "/", "?x=1", "#f"]),
)
def test_links_resolve_as_the_standard_library_has_it(page, start, path, end):
    base, href = urljoin("http://site.example/", page), start + path + end
    if href.partition("#")[0] and href != "//" and not (href[0] == "?" and base.endswith("index.html")):
        ours = urls.resolve(strings([href]), [urls.address(base)], np.zeros(1, np.int64))
        assert ours.to_pylist() == [urls.address(urljoin(base, href))]


@pytest.mark.parametrize("seed", range(5))
def test_pagerank_equals_networkx_with_dangling_pages_and_self_links(tmp_path, small_segments, seed):
    chance = random.Random(seed)
    edges = [(f"p{chance.randrange(14)}", f"p{chance.randrange(20)}") for _ in range(45)] + [("p1", "p1")]
    graph = networkx.DiGraph(edges)
    graph.add_nodes_from(f"p{n}" for n in range(20))
    (tmp_path / "site").mkdir()
    for page in graph:
        (tmp_path / "site" / f"{page}.html").write_text(
            "owl" + "".join(f"<a href={b}.html>x</a>" for a, b in edges if a == page)
        )
    (tmp_path / "edges").write_text("".join(f"{a} {b}\n" for a, b in edges))
    crawled = featmatrix.build(
        tmp_path / "site", {"1": "owl"}, [{"qid": "1", "docno": "p1", "label": 1}], features="pagerank"
    ).set_index("docno")
    listed = brute.features_of(
        [{"docno": page, "body": "owl"} for page in graph], {"1": "owl"}, "pagerank", links=tmp_path / "edges"
    ).loc["1"]
    assert (
        dict(crawled.pagerank)
        == dict(listed.pagerank)
        == pytest.approx(networkx.pagerank(graph, tol=1e-14, max_iter=1000), rel=1e-8)
    )


@pytest.mark.parametrize("files", [1, 7])
def test_the_later_paper_cites_however_the_collection_is_cut(tmp_path, small_segments, files):
    chance = random.Random(0)
    years = {paper: chance.randint(1960, 1964) for paper in range(1, 301)}
    pairs = [sorted(chance.sample(list(years), 2), key=lambda one: (years[one], one)) for _ in range(600)]
    graph = networkx.DiGraph((later, earlier) for earlier, later in pairs)
    graph.add_nodes_from(years)
    (tmp_path / "papers").mkdir()
    for paper, year in years.items():
        listed = "".join(f"{other}\t5\t{paper}\n" for other in [paper, *networkx.all_neighbors(graph, paper)])
        with (tmp_path / "papers" / f"{paper % files}.all").open("a") as file:
            file.write(f".I {paper}\n.W\n{'owl ' * 200}\n.B\nCACM July, {year}\n.X\n{listed}")
    qrels = {"1": dict.fromkeys(map(str, years), 1)}
    matrix = featmatrix.build(tmp_path / "papers", {"1": "owl"}, qrels, features="inlinks,outlinks")
    found = {int(row.docno): (row.inlinks, row.outlinks) for row in matrix.itertuples()}
    assert found == {paper: (graph.in_degree(paper), graph.out_degree(paper)) for paper in years}


def test_cacm_from_its_original_files(data):
    files = [data / "cacm" / name for name in ("cacm.all", "query.text", "qrels.text")]
    matrix = featmatrix.build(*files, features="bm25,timestamp,inlinks,outlinks", candidates="judged")
    assert (matrix.qid.nunique(), len(matrix)) == (52, 796) and matrix.timestamp.notna().all()
    paper = matrix[matrix.docno == "1410"].iloc[0]
    assert (np.datetime64(int(paper.timestamp), "s"), paper.inlinks, paper.outlinks) == (
        np.datetime64("1966-07-01"),
        3,
        0,
    )


def test_cranfield_in_both_forms_and_its_numbering(data):
    folder = data / "cranfield"
    with pytest.raises(InputError, match="--topic-ids position"):
        featmatrix.build(
            folder / "original/cran.all.1400", folder / "original/cran.qry", folder / "cranqrel.trec.txt"
        )
    smart = featmatrix.search(
        folder / "original/cran.all.1400",
        folder / "original/cran.qry",
        topic_ids="position",
        scorer="bm25(field=title)",
    )
    assert smart.equals(
        featmatrix.search(folder / "cran.all.1400.xml", folder / "topics.tsv", scorer="bm25(field=title)")
    )


def test_a_warc_record_of_an_absurd_length_is_refused(tmp_path):
    path = warc(tmp_path / "a.warc", False)
    path.write_bytes(path.read_bytes().replace(b"Content-Length: ", b"Content-Length: " + b"9" * 25, 1))
    with pytest.raises(InputError, match="damaged"):
        featmatrix.Index(path)


def test_of_a_url_fetched_twice_the_latest_is_kept(tmp_path):
    data = warc(tmp_path / "a.warc", False).read_bytes()
    (tmp_path / "b.warc").write_bytes(data.replace(b"Home", b"Past").replace(b"1989", b"1988"))
    index, url = featmatrix.Index(tmp_path), TEXTS["index"]["url"]
    assert len(index) == 3 and index.documents([url])[url]["title"] == "Home"
    assert index.search("past").empty and len(index.search("home", scorer="bm25(field=title)")) == 1

import re
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import numpy as np

from featmatrix import sample
from featmatrix.formats.qrels_sources import read_qrels
from featmatrix.formats.topics import read_topics
from featmatrix.formats.urls import address, url_type

PAGES = re.findall(
    r"<DOCNO>(.*?)</DOCNO>\n<DOCHDR>\n(\S+)(.*?)</DOC>", sample.COLLECTION.read_text(), re.DOTALL
)


def test_pages_have_dates_and_urls_of_every_type_and_no_broken_link():
    addresses = {address(url) for _, url, _ in PAGES}
    assert len(addresses) == len({docno for docno, _, _ in PAGES}) == 250
    assert {url_type(url) for _, url, _ in PAGES} == {0, 1, 2, 3}
    for _, url, text in PAGES:
        assert urlsplit(url).hostname.endswith(".example")
        assert "Last-Modified: " in text
        links = {address(urljoin(url, href)) for href in re.findall(r'href="(.*?)"', text)}
        assert links and links <= addresses


def test_every_topic_has_relevant_pages_and_many_more_that_are_not():
    qrels = read_qrels(sample.QRELS)
    assert qrels.topics == list(read_topics(sample.TOPICS))
    assert len(qrels.topics) == 25
    assert set(qrels.docnos.to_pylist()) <= {docno for docno, _, _ in PAGES}
    for labels in np.split(qrels.labels, qrels.offsets[1:-1]):
        assert len(labels) >= 36
        assert labels.max() == 2
        assert (labels == 0).mean() > 0.7


def test_the_qrels_folder_reaches_the_packaged_judgments():
    assert (Path(__file__).parents[1] / "qrels/sample.qrels").read_bytes() == sample.QRELS.read_bytes()

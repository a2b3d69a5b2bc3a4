"""Usage: html_soup.py SITE INDEX. BeautifulSoup (on lxml) feeding tantivy titles and text; no anchors or PageRank."""

import sys
from pathlib import Path

from bs4 import BeautifulSoup
from tantivy_index import write_index


def pages(folder):
    for path in sorted(Path(folder).rglob("*.html")):
        soup = BeautifulSoup(path.read_bytes(), "lxml")
        yield str(path), soup.title.get_text() if soup.title else "", soup.get_text(" ")


write_index(pages(sys.argv[1]), sys.argv[2], ("title", "body"))

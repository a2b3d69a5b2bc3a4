"""Usage: html_alone.py SITE. The HTML parser alone, getting each page's text and links on two processes."""

import sys
from multiprocessing import get_context
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser


def read(path):
    tree = LexborHTMLParser(path.read_bytes())
    tree.strip_tags(["script", "style"])
    links = [(link.attributes["href"], link.text()) for link in tree.css("a[href]")]
    return len(tree.text(separator=" ")), len(links)


if __name__ == "__main__":
    with get_context("fork").Pool(2) as pool:
        print(
            [
                sum(sizes)
                for sizes in zip(*pool.map(read, sorted(Path(sys.argv[1]).rglob("*.html")), 50), strict=True)
            ]
        )

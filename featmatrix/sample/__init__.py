"""A small web crawl to try things on: the sites of a fictional town, with model-labelled judgments."""

from pathlib import Path

_HERE = Path(__file__).parent

COLLECTION = _HERE / "site.trecweb"
TOPICS = _HERE / "topics.tsv"
QRELS = _HERE / "qrels.txt"

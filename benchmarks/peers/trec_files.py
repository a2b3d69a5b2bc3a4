"""How the peers read TREC files: with plain string searches, the quickest way in Python."""

from pathlib import Path


def between(text, tag):
    start = text.find(f"<{tag}>")
    return "" if start < 0 else text[start + len(tag) + 2 : text.find(f"</{tag}>", start)]


def documents(folder):
    for file in sorted(Path(folder).iterdir()):
        for record in file.read_text().split("</DOC>")[:-1]:
            yield between(record, "DOCNO").strip(), between(record, "HEAD") + " " + between(record, "TEXT")


def topics(path):
    return dict(line.split(".   ", 1) for line in Path(path).read_text().splitlines())

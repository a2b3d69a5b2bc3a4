"""Real text from Debian's packages: `apt-get install linux-doc-6.1 openjdk-17-doc dict-gcide`."""

import gzip
import random
import re
from html import escape
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser
from timing import WORK

KERNEL = Path("/usr/share/doc/linux-doc-6.1/html")
KERNEL_URL = "https://www.kernel.org/doc/html/v6.1/"
JAVA = Path("/usr/share/doc/openjdk-17-jre-headless/api")
DICTIONARY = Path("/usr/share/dictd/gcide.dict.dz")


def _texts():
    for path in sorted([*KERNEL.rglob("*.html"), *JAVA.rglob("*.html")]):
        tree = LexborHTMLParser(path.read_bytes())
        tree.strip_tags(["script", "style"])
        title = tree.css_first("title")
        yield title.text() if title else "", " ".join(tree.text(separator=" ").split())
    entries = re.split(r"\n\n(?=\S)", gzip.decompress(DICTIONARY.read_bytes()).decode("latin-1"))
    for start in range(0, len(entries), 5):
        yield entries[start].split(" ")[0], " ".join(" ".join(entries[start : start + 5]).split())


def real_text():
    """A folder like `synthetic.news`. Its topics are documents' own words, and its judgments are arbitrary."""
    folder = WORK / "real"
    if (folder / "qrels.txt").exists():
        return folder
    for path in (KERNEL, JAVA, DICTIONARY):
        if not path.exists():
            raise SystemExit(f"{path} is missing. {__doc__}")
    (folder / "docs").mkdir(parents=True, exist_ok=True)
    texts, chance = list(_texts()), random.Random(0)
    chance.shuffle(texts)
    for start in range(0, len(texts), 200):
        records = (
            f"<DOC>\n<DOCNO>R{number}</DOCNO>\n<HEAD>{title.replace('<', ' ')}</HEAD>\n"
            f"<TEXT>{escape(text, False)}</TEXT>\n</DOC>\n"
            for number, (title, text) in enumerate(texts[start : start + 200], start)
        )
        (folder / "docs" / f"part{start:06}").write_text("".join(records))
    words = (re.findall(r"[A-Za-z]{2,}", text) for _, text in texts)
    topics = [
        f"{n}.   {' '.join(own[len(own) // 2 :][:15])}\n"
        for n, own in zip(range(1, 1001), words, strict=False)
    ]
    (folder / "topics.txt").write_text("".join(topics[:25]))
    (folder / "topics.1000.txt").write_text("".join(topics))
    judged = ((n, [n - 1, *chance.sample(range(25, len(texts)), 299)]) for n in range(1, 26))
    (folder / "qrels.txt").write_text(
        "".join(f"{n} 0 R{d} {int(d == n - 1)}\n" for n, own in judged for d in own)
    )
    return folder

"""Usage: site_topics.py SITE FOLDER. Home-page topics for a site that has no judgments.

Each section page, an index.html below the root, is the one relevant document of a topic. The topic is the
page's first top-level heading without its section number. Headings that several sections share are left out.
In the order of their paths, of each five topics two go to training, one to validation and two to the test.
"""

import re
import sys
from collections import Counter
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

site, folder = map(Path, sys.argv[1:])
headings = {}
for path in sorted(site.glob("*/**/index.html")):
    if heading := LexborHTMLParser(path.read_bytes()).css_first("h1"):
        text = " ".join(heading.text().replace("¶", "").split())
        headings[path.relative_to(site).with_suffix("").as_posix()] = re.sub(r"^[\d.]+ ", "", text)
uses = Counter(text.casefold() for text in headings.values())
topics = list(
    enumerate(((page, text) for page, text in headings.items() if text and uses[text.casefold()] == 1), 1)
)

folder.mkdir(parents=True, exist_ok=True)
(folder / "topics.tsv").write_text("".join(f"{qid}\t{text}\n" for qid, (_, text) in topics), "utf-8")
(folder / "qrels.txt").write_text(
    "".join(f"{qid} 0 {page.replace(' ', '%20')} 1\n" for qid, (page, _) in topics), "utf-8"
)
for name, places in {"train": (1, 3), "valid": (0,), "test": (2, 4)}.items():
    (folder / f"{name}.txt").write_text("".join(f"{qid}\n" for qid, _ in topics if qid % 5 in places))
print(f"{len(topics)} topics in {folder}")

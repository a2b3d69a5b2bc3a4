"""The page on which a person judges a pool."""

import hashlib
import random
import re
from collections.abc import Mapping, Sequence

from featmatrix.formats.ids import as_word
from featmatrix.report.pages.rendering import as_json, render_page
from featmatrix.report.pages.snippets import Document, Marker, Texts, marked


def judging_page(
    pool: Mapping[str, Sequence[str]],
    queries: Mapping[str, str],
    guidance: Mapping[str, str],
    texts: Texts | None,
    max_grade: int,
    seed: int,
) -> bytes:
    """The page holds no ranks and no run names, so that neither can sway the judge."""
    docnos = sorted({docno for one in pool.values() for docno in one})
    numbers = {docno: number for number, docno in enumerate(docnos)}
    found = texts.documents(docnos) if texts else {}
    documents = [found.get(docno, Document("", "", "")) for docno in docnos]
    marker = Marker(texts.terms, documents) if texts else None
    topics = []
    for topic, unjudged in pool.items():
        order, query = sorted(unjudged), queries.get(topic, "")
        random.Random(f"{seed} {topic}").shuffle(order)
        shown = [documents[numbers[docno]] for docno in order]
        topics.append(
            {
                "id": as_word(topic),
                "query": query,
                "guidance": guidance.get(topic, ""),
                "documents": [numbers[docno] for docno in order],
                "marks": marked(marker.forms(query), (f"{d.title} {d.body}" for d in shown))
                if marker
                else [],
                # The browser keeps a topic's progress under this key, so it outlives a page written again.
                "key": hashlib.sha256(as_json([topic, query, order]).encode(errors="replace")).hexdigest()[
                    :24
                ],
            }
        )
    rows = [
        [as_word(docno), one.title, one.url, _paragraphs(f"{one.preamble}\n\n{one.body}")]
        for docno, one in zip(docnos, documents, strict=True)
    ]
    return render_page("judge", ["judge.js"], {"topics": topics, "documents": rows, "maxGrade": max_grade})


def _paragraphs(text: str) -> str:
    """Blank lines stay, and other line breaks, which only wrapped the source, go."""
    return "\n".join(filter(None, (" ".join(part.split()) for part in re.split(r"\n[ \t\r]*\n", text))))

"""Documents' text for a page: the passage that best matches a query, and the words to mark in it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

from featmatrix.errors import count, notice, shorten, some

_IDEOGRAPHS = r"\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
_BETWEEN_WORDS = r"\x00-\x2f\x3a-\x40\x5b-\x60\x7b-\xbf\u2000-\u206f\u3000-\u303f\uff00-\uff0f\uff1a-\uff20"
WORD = re.compile(rf"([{_IDEOGRAPHS}]|[^{_BETWEEN_WORDS}{_IDEOGRAPHS}]+)")
"""The pages' scripts split text with this same pattern."""

MAX_TEXT_CHARACTERS = 30_000
MAX_TITLE_CHARACTERS = 200
SNIPPET_WORDS = 30
SNIPPET_CHARACTERS = 320

_TITLE_WITHIN = 250
_IDEOGRAPH = re.compile(f"[{_IDEOGRAPHS}]")
_QUERY_SYNTAX = re.compile(r"#\w+|\.\(?[a-z]+\)?|(?<!\S)\d*\.\d+(?!\S)")


class Document(NamedTuple):
    title: str
    url: str
    body: str
    preamble: str = ""
    """What stands above the title, where the body repeats it: on a web page, its navigation."""

    @classmethod
    def of(cls, fields: Mapping[str, str]) -> "Document":
        title = " ".join(fields.get("title", "").split())
        preamble, body = "", shorten(fields.get("body", "").strip(), MAX_TEXT_CHARACTERS)
        # Otherwise the title's words may well be part of a sentence.
        stands_apart = title.endswith(".") or fields.get("headings", "").lstrip().startswith(title)
        if title and stands_apart and (at := body.find(f"{title} ", 0, _TITLE_WITHIN)) >= 0:
            preamble, body = body[:at].rstrip(), body[at + len(title) :].lstrip()
        url = fields.get("url", "").strip()
        return cls(shorten(title, MAX_TITLE_CHARACTERS), shorten(url, MAX_TITLE_CHARACTERS), body, preamble)


@dataclass(frozen=True)
class Texts:
    """A collection, as the pages need it."""

    fields_of: Callable[[Iterable[str]], Mapping[str, Mapping[str, str]]]
    terms: Callable[[str], list[str]]

    def documents(self, docnos: Iterable[str]) -> dict[str, Document]:
        wanted = list(dict.fromkeys(docnos))
        found = self.fields_of(wanted)
        if lacking := [docno for docno in wanted if docno not in found]:
            notice(f"The collection lacks {count(len(lacking), 'document')} of the page: {some(lacking)}")
        return {docno: Document.of(fields) for docno, fields in found.items()}


class Marker:
    """Finds a query's terms in text, in whatever form the analysis makes them of."""

    def __init__(self, terms: Callable[[str], list[str]], documents: Iterable[Document]):
        self._terms = terms
        self._forms: dict[str, list[str]] = {}
        chunks = {chunk for one in documents for chunk in f"{one.title} {one.body}".split()}
        for word in set(WORD.findall(" ".join(chunks))):
            for term in terms(word):
                self._forms.setdefault(term, []).append(word)

    def forms(self, query: str) -> dict[str, str]:
        """Each word of the documents that matches the query, with its term."""
        text = _QUERY_SYNTAX.sub(" ", query) if query.startswith("#") else query
        terms = [*self._terms(text), *_IDEOGRAPH.findall(text)]
        return {word: term for term in terms for word in self._forms.get(term, ())}


def marked(forms: Mapping[str, str], texts: Iterable[str]) -> list[str]:
    """Those of the forms that these texts hold."""
    return sorted(forms.keys() & WORD.findall(" ".join(texts)))


class Passages:
    """A text split into words once, for all the topics that show it."""

    def __init__(self, text: str):
        self._pieces = WORD.split(text)
        self._words = self._pieces[1::2]

    def best(self, forms: Mapping[str, str]) -> str:
        """The earliest stretch that holds the most distinct query terms."""
        pieces, words = self._pieces, self._words
        hits = list(compress(range(len(words)), map(forms.__contains__, words)))
        held: Counter[str] = Counter()
        best, start, first = 0, 0, 0
        for at in hits:
            held[forms[words[at]]] += 1
            while at - hits[first] >= SNIPPET_WORDS - 4:
                term = forms[words[hits[first]]]
                held[term] -= 1
                if not held[term]:
                    del held[term]
                first += 1
            if len(held) > best:
                best, start = len(held), hits[first] - 3 if at >= SNIPPET_WORDS else 0
        start = max(min(start, len(words) - SNIPPET_WORDS), 0)
        end = start + SNIPPET_WORDS
        is_cut = end < len(words)
        text = "".join(pieces[2 * start + bool(start) : 2 * end if is_cut else None])
        return shorten("… " * bool(start) + " ".join(text.split()) + "\xa0…" * is_cut, SNIPPET_CHARACTERS)

"""Words into terms: stopping and stemming."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import Stemmer

from featmatrix.errors import unknown
from featmatrix.text.stopwords import ENGLISH
from featmatrix.text.words import bare_words

NONE = "none"
STOPPED = ""
"""Stands for a stop word, which has a position but no term."""


def stop_list(text: str) -> frozenset[str]:
    """The words of a stop list file. `#` and `|` start comments."""
    entries = re.split(r"[\s,;]+", re.sub(r"[#|].*", "", text))
    split = ((entry, bare_words(entry)) for entry in entries)
    # `don't` stops both its pieces, but `well-known` must not stop `known`.
    return frozenset(word for entry, found in split if len(found) == 1 or "'" in entry for word in found)


@dataclass(frozen=True)
class Analyzer:
    stemmer: str = "english"
    stopwords: frozenset[str] = ENGLISH

    @classmethod
    def of(cls, stemmer: str | None, stopwords: frozenset[str] | None) -> "Analyzer":
        """With defaults: English stems, and English stop words unless the stems are another language's."""
        name, known = (stemmer or "english").lower(), [*Stemmer.algorithms(), NONE]
        if name not in known:
            raise unknown("stemmer", name, known)
        if stopwords is None:
            stopwords = ENGLISH if name in ("english", "porter", NONE) else frozenset()
        return cls(name, stopwords)

    def settings(self) -> dict[str, Any]:
        return {"stemmer": self.stemmer, "stopwords": sorted(self.stopwords)}

    def stems(self, folded: Sequence[str]) -> list[str]:
        """The term of each folded word, or STOPPED."""
        stems = zip(folded, self.snowball(folded), strict=True)
        return [STOPPED if word in self.stopwords else stem or word for word, stem in stems]

    def snowball(self, folded: Sequence[str]) -> Sequence[str]:
        """The stemmer's own answers, which may be empty."""
        # A stemmer has state, so threads cannot share one; its own cache only slows distinct words down.
        return folded if self.stemmer == NONE else Stemmer.Stemmer(self.stemmer, 0).stemWords(folded)

    def terms(self, text: str) -> list[str]:
        return [term for term in self.stems(bare_words(text)) if term]

"""Words into terms: stopping and stemming."""

import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import Stemmer

from featmatrix.errors import unknown
from featmatrix.formats.columns import as_lines, of_lines, string_parts, strings, take, to_numpy
from featmatrix.text.stopwords import ENGLISH
from featmatrix.text.vocabulary import Vocabulary
from featmatrix.text.words import bare_words

NONE = "none"
STOPPED = ""
"""Stands for a stop word, which has a position but no term."""
_MOST_REMEMBERED = 400_000
_stemmed = threading.local()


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
        stems = zip(folded, self._snowball(folded), strict=True)
        return [STOPPED if word in self.stopwords else stem or word for word, stem in stems]

    def stem_column(self, folded: pa.Array) -> pa.Array:
        """`stems` of distinct words. A collection's segments share most of theirs, so each thread remembers."""
        if getattr(_stemmed, "analyzer", None) != self or _stemmed.words.size > _MOST_REMEMBERED:
            _stemmed.words, _stemmed.stems = Vocabulary(), strings([])
        _stemmed.analyzer = None  # Until words and stems agree again: Ctrl-C may come between.
        numbers = _stemmed.words.numbers(folded)
        new = self._stem_column(_stemmed.words.words[len(_stemmed.stems) :])
        _stemmed.stems, _stemmed.analyzer = pa.concat_arrays([_stemmed.stems, new]), self
        return take(_stemmed.stems, numbers)

    def _stem_column(self, folded: pa.Array) -> pa.Array:
        stems = of_lines([STOPPED, *self._snowball(as_lines(folded).split("\n")[:-1])])
        rows = np.arange(1, len(stems)) + len(folded) * (np.diff(string_parts(stems[1:])[1]) == 0)
        rows[to_numpy(pc.is_in(folded, strings(sorted(self.stopwords))))] = 0
        return take(pa.concat_arrays([stems, folded]), rows)

    def _snowball(self, folded: Sequence[str]) -> Sequence[str]:
        # A stemmer has state, so threads cannot share one; its own cache only slows distinct words down.
        return folded if self.stemmer == NONE else Stemmer.Stemmer(self.stemmer, 0).stemWords(folded)

    def terms(self, text: str) -> list[str]:
        return [term for term in self.stems(bare_words(text)) if term]

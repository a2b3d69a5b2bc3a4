"""A whole vocabulary's terms. A collection's segments share most words, so each thread remembers their stems."""

import threading

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featmatrix.arrays import Ints
from featmatrix.formats.columns import as_lines, of_lines, strings, take, to_numpy
from featmatrix.text.analysis import STOPPED, Analyzer
from featmatrix.text.vocabulary import Vocabulary

_MOST_REMEMBERED = 400_000
_of_thread = threading.local()


class _Memory:
    def __init__(self, analyzer: Analyzer, like: pa.Array):
        self.analyzer = analyzer
        self.words, self.terms = (Vocabulary(3 * len(like), 4 * like.nbytes) for _ in range(2))
        self.terms.numbers(strings([STOPPED]))
        self.term_of = np.zeros(0, np.int32)

    def terms_of(self, words: pa.Array) -> Ints:
        numbers = self.words.numbers(words)
        new = self.words.words[len(self.term_of) :]
        terms = self.terms.numbers(of_lines(self.analyzer.snowball(as_lines(new).split("\n")[:-1])))
        terms[terms == 0] = self.terms.numbers(take(new, np.flatnonzero(terms == 0)))
        terms[to_numpy(pc.is_in(new, strings(sorted(self.analyzer.stopwords))))] = 0
        self.term_of = np.append(self.term_of, terms)
        return self.term_of[numbers]


def terms_of(words: pa.Array, analyzer: Analyzer) -> tuple[pa.Array, Ints]:
    """The distinct terms, STOPPED first and then as they appear, and each word's place among them."""
    memory = vars(_of_thread).pop("memory", None)  # One that is interrupted is not used again.
    if memory is None or memory.analyzer != analyzer or memory.words.size > _MOST_REMEMBERED:
        memory = _Memory(analyzer, words)
    numbers = np.append(0, memory.terms_of(words))
    _of_thread.memory = memory
    places, rows = np.empty(memory.terms.size, np.int32), np.arange(len(numbers))
    places[numbers[::-1]] = rows[::-1]  # Of two writes to one place, the last stands.
    used = numbers[places[numbers] == rows]
    places[used] = rows[: len(used)]
    return take(memory.terms.words, used), places[numbers[1:]]

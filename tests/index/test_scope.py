import brute
import numpy as np
import pytest

import featmatrix
from featmatrix.index.scope import Scope


@pytest.mark.parametrize("from_disk", [True, False])
def test_some_documents_postings_are_the_same_from_the_index_and_from_their_tokens(
    small_segments, monkeypatch, from_disk
):
    monkeypatch.setattr(Scope, "_has_more_tokens_than_postings", lambda *_: from_disk)
    documents = brute.random_documents(3)
    index, corpus = featmatrix.Index(documents), brute.Corpus(documents)
    terms, chosen = ["river", "nowhere", "owl"], np.arange(1, len(index), 2)
    offsets, places, counts = Scope(index, chosen).postings(index.term_ids(terms), "text")
    docnos = index.docnos(chosen).to_pylist()
    assert offsets[-1] > 0
    for term, start, end in zip(terms, offsets, offsets[1:], strict=False):
        expected = [(at, corpus.tf[docno][term]) for at, docno in enumerate(docnos) if corpus.tf[docno][term]]
        assert list(zip(places[start:end], counts[start:end], strict=True)) == expected

"""Features from pretrained transformers, run by ONNX Runtime."""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from featmatrix.arrays import Floats, Singles, reduce_groups
from featmatrix.errors import InputError, notice
from featmatrix.features.pairs import Pairs
from featmatrix.features.registry import feature
from featmatrix.features.transformer import Text, Transformer, load
from featmatrix.features.vectors import unit_rows
from featmatrix.retrieval.models import scorer_of
from featmatrix.retrieval.scorer import BM25, BURSTY_BM25, ScorerSpec
from featmatrix.spec import Count

EMBEDDER = "Xenova/all-MiniLM-L6-v2"
CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
CACHE_NAME = "neural.sqlite"
_CHARACTERS_A_TOKEN = 12
_SAVED_AT_ONCE = 2048


def _cached(
    pairs: Pairs, model: Transformer, texts: Sequence[Text], compute: Callable[[Sequence[Text]], Singles]
) -> Singles:
    """Outputs are kept under a hash of the model and the text, so a changed document is never served stale."""
    keys = [
        hashlib.blake2b(ascii((model.identity, text)).encode(), digest_size=16).digest() for text in texts
    ]
    # One batch at a time: the next then finds what this one computed, and the runtime has all the cores.
    with model.lock:
        known: dict[bytes, bytes] = pairs.index.remember("neural", dict) if pairs.cache is None else {}
        _exchange(pairs.cache, known, keys, {})
        missing = list({key: text for key, text in zip(keys, texts, strict=True) if key not in known}.items())
        for start in range(0, len(missing), _SAVED_AT_ONCE):
            own_keys, own_texts = zip(*missing[start : start + _SAVED_AT_ONCE], strict=True)
            new = {key: row.tobytes() for key, row in zip(own_keys, compute(own_texts), strict=True)}
            known |= new
            _exchange(pairs.cache, known, [], new)
    return np.frombuffer(b"".join(known[key] for key in keys), np.float32).reshape(
        len(keys), -1 if keys else 1
    )


def _exchange(
    folder: Path | None, known: dict[bytes, bytes], wanted: list[bytes], new: dict[bytes, bytes]
) -> None:
    if folder is None:
        return
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(folder / CACHE_NAME, timeout=600)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS outputs (key BLOB PRIMARY KEY, value BLOB)")
            database.executemany("INSERT OR IGNORE INTO outputs VALUES (?, ?)", new.items())
            for key in wanted:
                known.update(database.execute("SELECT key, value FROM outputs WHERE key = ?", (key,)))
    except sqlite3.OperationalError as error:
        raise InputError(f"cannot use the cache: {error}", folder / CACHE_NAME) from None
    except sqlite3.DatabaseError:
        notice(f"The cache {folder / CACHE_NAME} is damaged, and is being rebuilt.")
        (folder / CACHE_NAME).unlink()


def _texts(pairs: Pairs, tokens: int) -> list[str]:
    return [fields["text"][: tokens * _CHARACTERS_A_TOKEN] for fields in pairs.texts]


def _embedded(pairs: Pairs, name: str, tokens: int, of_topics: bool = False) -> Singles:
    def compute() -> Singles:
        model = load(name, tokens)
        topic_prefix, document_prefix = model.prefixes
        texts = (
            [topic_prefix + t for t in pairs.topics]
            if of_topics
            else [document_prefix + t for t in _texts(pairs, tokens)]
        )
        return _cached(pairs, model, texts, lambda some: unit_rows(model.embed(some)))

    return pairs.scope.remember(("embedded", name, tokens, of_topics), compute)


@feature()
def dense(pairs: Pairs, *, model: str = EMBEDDER, tokens: Count = 256) -> Floats:
    """The cosine between the embeddings of topic and document. `model` is a hub name or a folder."""
    return pairs.dot(_embedded(pairs, model, tokens), _embedded(pairs, model, tokens, of_topics=True))


@feature()
def dense_feedback(
    pairs: Pairs,
    *,
    model: str = EMBEDDER,
    docs: Count = 4,
    tokens: Count = 256,
    base: ScorerSpec = BURSTY_BM25,
) -> Floats:
    """The mean cosine to the embeddings of the top documents, ranked by `base` and `dense` together; their
    weight halves by rank `docs`."""
    ranking = scorer_of(base).search(pairs.searcher, pairs.topics, 50)
    top = pairs.scope.remember(("top", base), lambda: pairs.with_documents(*ranking[:2]))
    if not len(top):
        return np.zeros(len(pairs))
    vectors, closeness = _embedded(top, model, tokens), dense(top, model=model, tokens=tokens)
    centres = np.zeros((len(top.rows), vectors.shape[1]))
    for centre, rows in zip(centres, top.rows, strict=True):
        if rows.stop > rows.start:
            total = sum(values[rows] / (values[rows].std() or 1) for values in (ranking.scores, closeness))
            weights = 1 / (1 + (np.argsort(np.argsort(-total, kind="stable")) / docs) ** 2)
            centre[:] = weights / weights.sum() @ vectors[top.places[rows]]
    return pairs.dot(_embedded(pairs, model, tokens), centres)


@feature()
def cross_encoder(
    pairs: Pairs,
    *,
    model: str = CROSS_ENCODER,
    depth: Count = 50,
    tokens: Count = 256,
    base: ScorerSpec = BM25,
) -> Floats:
    """A cross-encoder's score for the top `depth` documents of `base`. The others get the lowest of those."""
    top = pairs.with_documents(*scorer_of(base).search(pairs.searcher, pairs.topics, depth)[:2])
    encoder = load(model, tokens)
    texts = _texts(top, tokens)
    both = [(top.topics[topic], texts[place]) for topic, place in zip(top.topic_of, top.places, strict=True)]
    scores = _cached(pairs, encoder, both, encoder.score)[:, 0].astype(float)
    return pairs.looked_up(
        top.offsets, top.documents, scores, reduce_groups(np.minimum, scores, top.offsets, np.nan)
    )

"""Several matrices as one."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa

from featmatrix.arrays import joined_offsets, offsets_of
from featmatrix.errors import InputError, notice, shorten, some
from featmatrix.formats.matrix import Matrix
from featmatrix.formats.qrels import Qrels


def told_apart(pieces: list[Matrix], names: list[str]) -> list[Matrix]:
    """Matrices of different collections may number their topics alike. One topic twice would leak."""
    first: dict[str, int] = {}
    clashes = [
        (topic, first[topic], at)
        for at, piece in enumerate(pieces if len(pieces) > 1 else ())
        for topic in piece.topics
        if first.setdefault(topic, at) != at
    ]
    for topic, one, other in clashes:
        texts = {pieces[at].queries.get(topic) for at in (one, other)}
        if len(texts) == 1 or None in texts:
            raise InputError(
                f"topic {shorten(topic)} is in both {names[one]} and {names[other]}: give it once"
            )
    if not clashes:
        return pieces
    starts = ", ".join(f"{at}- for {name}" for at, name in enumerate(names, 1))
    notice(f"The matrices use the same ids for different topics, so ids now start with {starts}.")

    def renamed(piece: Matrix, start: str) -> Matrix:
        topics = [start + topic for topic in piece.topics]
        queries = {start + topic: text for topic, text in piece.queries.items()}
        return replace(piece, topics=topics, qrels=replace(piece.qrels, topics=topics), queries=queries)

    return [renamed(piece, f"{at}-") for at, piece in enumerate(pieces, 1)]


def pooled(pieces: list[Matrix], sources: list[str]) -> Matrix:
    if len(pieces) == 1:
        return pieces[0]
    holders = Counter(name for piece in pieces for name in piece.names)
    if all(name.isdecimal() for name in holders):  # A LETOR file may leave zeros out.
        names = sorted(holders, key=int)
        if partial := [name for name in names if holders[name] < len(pieces)]:
            notice(f"Features that some files never give count as 0 there: {some(partial, 10)}.")
    else:
        names = [name for name, held in holders.items() if held == len(pieces)]
        if not names:
            raise InputError(f"{' and '.join(sources)} have no feature in common")
        if len(names) < len(holders):
            notice(
                f"Left out columns that only some matrices have: {some(sorted(set(holders) - set(names)), 10)}."
            )
    starts = offsets_of([len(piece) for piece in pieces])
    by_feature = np.zeros((len(names), starts[-1]))
    for piece, start in zip(pieces, starts, strict=False):
        for row, name in zip(by_feature, names, strict=True):
            if name in piece.names:
                row[start : start + len(piece)] = piece.column(name)
    topics = [topic for piece in pieces for topic in piece.topics]
    qrels = Qrels(
        topics,
        joined_offsets(piece.qrels.offsets for piece in pieces),
        pa.concat_arrays([piece.qrels.docnos for piece in pieces]),
        np.concatenate([piece.qrels.labels for piece in pieces]),
    )
    recipes = [piece.recipe for piece in pieces]
    if all(recipes) and any(recipe.get("analysis") != recipes[0].get("analysis") for recipe in recipes):
        notice(
            f"The matrices were built with different stemmers or stop words; the model takes {sources[0]}'s."
        )
    return Matrix(
        topics,
        joined_offsets(piece.offsets for piece in pieces),
        pa.concat_arrays([piece.docnos for piece in pieces]),
        names,
        by_feature.T,
        np.concatenate([piece.labels for piece in pieces]),
        np.concatenate([piece.judged for piece in pieces]),
        qrels,
        {topic: text for piece in pieces for topic, text in piece.queries.items()},
        recipes[0] if all(recipes) else {},
    )

"""From the flags of `train` and `ablate` to one matrix, its topics' roles, and its columns."""

import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from featmatrix.errors import InputError, count, notice, shorten, some
from featmatrix.formats import tables
from featmatrix.formats.files import PathLike, read_blocks
from featmatrix.formats.ids import in_order, match_ids, match_topics, respell_docnos
from featmatrix.formats.matrix import FILE_NAME, Matrix
from featmatrix.formats.matrix_sources import is_letor, is_parquet, read_matrix
from featmatrix.formats.qrels_sources import read_qrels
from featmatrix.formats.tables import Source
from featmatrix.learning.splits import random_split
from featmatrix.learning.trials import Plan
from featmatrix.pipeline.pooling import pooled, told_apart


def built_matrix(output: PathLike | None) -> Path:
    if output is None:
        raise InputError("give a matrix, or the output folder of a build")
    if not (path := Path(output) / FILE_NAME).exists():
        raise InputError("there is no matrix yet: run `featmatrix build`, or give --matrix", path)
    return path


def sources_in(sources: Source) -> list[Source]:
    """One source or several, as a list. A list of dicts or named tuples is the rows of one."""
    if sources is None:
        return []
    if not isinstance(sources, list | tuple | set | range | np.ndarray) and not hasattr(sources, "unique"):
        return [sources]
    items = list(sources)
    return [items] if any(isinstance(one, dict) or hasattr(one, "_asdict") for one in items) else items


def holds_rows(source: Source) -> bool:
    """Whether a source given to `--train`, `--valid` or `--test` is a matrix, and not a list of topics."""
    if not tables.is_path(source):
        is_labelled = tables.is_frame(source) and "label" in source.columns
        others = set(source.columns) - {"qid", "query", "docno", "label", "iteration"} if is_labelled else ()
        return isinstance(source, Matrix) or bool(others)
    if not os.path.isfile(source):  # noqa: PTH113 (a typed list may be too long for a path)
        return False
    if is_parquet(source):
        return True
    head = next(read_blocks(source, 1 << 16), b"").decode(errors="replace").splitlines()
    return is_letor(source) or tables.find_header(head, {"topic": ("qid",), "label": ("label",)}) is not None


def read_data(
    matrices: list[Source], roles: dict[str, list[Source]], folds: int | None, seed: int, qrels: Source = None
) -> tuple[Matrix, Plan]:
    """The matrix, joined with any that `roles` hold, and the split that they or the seed give."""
    given = [(None, source) for source in matrices]
    given += [(role, source) for role, sources in roles.items() for source in sources if holds_rows(source)]  # type: ignore[misc]
    # The order of the flags must not reach the model.
    given.sort(key=lambda pair: tables.source_name(pair[1], ""))
    names = [tables.source_name(source, f"matrix {at}") for at, (_, source) in enumerate(given, 1)]
    pieces = told_apart([read_matrix(source) for _, source in given], names)
    matrix = pooled(pieces, names)
    if qrels is not None:
        matrix = relabelled(matrix, qrels)
    judged = set(matrix.qrels.judged_topics)
    if not judged:
        raise InputError(
            "there are no labels to learn from: the column 'label' is missing or empty", names[0]
        )
    if not matrix.names:
        raise InputError("there are no feature columns", names[0])
    if unjudged := [topic for topic in matrix.topics if topic not in judged]:
        notice(f"Left out {count(len(unjudged), 'topic')} with no judgments: {some(unjudged)}.")

    # A merge or a join in pandas drops the qrels that travel with a frame.
    is_partial = not matrix.judged.all() or any(tables.is_frame(source) for _, source in given)
    if is_partial and not matrix.recipe and np.array_equal(matrix.qrels.labels, matrix.labels[matrix.judged]):
        notice(
            "This matrix does not carry its qrels, so measures know only the relevant documents among its rows, "
            "and may run high. Give the qrels too, with --qrels or qrels=."
        )

    chosen = {}
    for role, sources in roles.items():
        if sources:
            topics = _topics_named([one for one in sources if not holds_rows(one)], matrix, f"--{role}")
            topics |= {
                t for (of, _), piece in zip(given, pieces, strict=True) if of == role for t in piece.topics
            }
            chosen[role] = topics & judged
            if not chosen[role]:
                raise InputError(f"none of the topics of --{role} has judgments")
    return matrix, _plan(judged, chosen, folds, seed)


def relabelled(matrix: Matrix, source: Source) -> Matrix:
    """The matrix with these qrels, and their labels, in place of its own."""
    qrels = read_qrels(source)
    spelled = match_topics(matrix.topics, qrels.topics, "the matrix", tables.source_name(source, "the qrels"))
    topics = [spelled.get(topic, topic) for topic in matrix.topics]
    qrels = qrels.select(topics)
    docnos = respell_docnos(matrix.docnos, qrels.docnos)
    labels, judged = qrels.labels_for(topics, matrix.offsets, docnos)
    queries = {spelled.get(topic, topic): text for topic, text in matrix.queries.items()}
    return replace(
        matrix, topics=topics, docnos=docnos, labels=labels, judged=judged, qrels=qrels, queries=queries
    )


def _plan(topics: set[str], chosen: dict[str, set[str]], folds: int | None, seed: int) -> Plan:
    for first, second in (("train", "valid"), ("train", "test"), ("valid", "test")):
        if shared := chosen.get(first, set()) & chosen.get(second, set()):
            raise InputError(
                f"--{first} and --{second} share {count(len(shared), 'topic')}: {some(in_order(shared))}"
            )
    rest = in_order(topics.difference(*chosen.values()))
    train, valid, test = (in_order(chosen.get(role, ())) for role in ("train", "valid", "test"))
    if folds is not None:
        if valid or test:
            raise InputError("--folds makes its own test topics, and cannot go with --valid or --test")
        if not 2 <= folds <= len(train or rest):
            raise InputError(
                f"--folds must be from 2 to the number of topics, {len(train or rest):,}, and not {folds}"
            )
        return Plan(train or rest, folds=folds)
    if not train and not test:
        train, test = random_split(rest, seed)
    if not (train or rest):
        raise InputError("no topic is left for training: give some with --train")
    return Plan(train or rest, valid, test or rest)


def _topics_named(sources: list[Source], matrix: Matrix, flag: str) -> set[str]:
    """The matrix's topics among those of files of ids, topic files, frames, or ids as typed."""
    topics: set[str] = set()
    typed: list[str] = []
    for source in sources:
        if np.isscalar(source) and not (tables.is_path(source) and os.path.exists(source)):  # noqa: PTH110
            typed += filter(None, re.split(r"\s*,\s*", tables.cell_text(source).strip()))
            continue
        ids = _ids_in(source, matrix)
        name = tables.source_name(source, f"the frame of {flag}")
        matched = match_topics(ids, matrix.topics, name, "the matrix")
        if lacking := [one for one in ids if one not in matched]:
            notice(f"The matrix lacks {count(len(lacking), 'topic')} of {name}: {some(lacking)}.")
        topics.update(matched.values())
    matched = match_ids(typed, matrix.topics)
    if lacking := [one for one in typed if one not in matched]:
        raise InputError(f"{flag} {shorten(lacking[0])}: this is neither a file nor a topic of the matrix")
    return topics | set(matched.values())


def _ids_in(source: Source, matrix: Matrix) -> list[str]:
    from featmatrix.formats.topics import read_topic_ids, read_topics

    if tables.is_path(source) and "qrel" in Path(source).name.lower():
        return read_qrels(source).topics
    ids = read_topic_ids(source)
    try:
        texts = read_topics(source) if matrix.queries else {}
    except InputError:  # It is a plain list.
        return ids
    # The text settles it where the matrix numbers its topics otherwise, as after --topic-ids position.
    by_text, spelling = (
        {text: topic for topic, text in matrix.queries.items() if text},
        match_ids(ids, matrix.topics),
    )
    return [
        one
        if matrix.queries.get(spelling.get(one, "")) == texts.get(one)
        else by_text.get(texts.get(one, ""), one)
        for one in ids
    ]

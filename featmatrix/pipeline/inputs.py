"""The collection, topics and qrels of one step: given, or from a data set, a BEIR folder or the sample."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from featmatrix import sample
from featmatrix.errors import InputError, notice, some
from featmatrix.formats import tables
from featmatrix.formats.documents import datasets
from featmatrix.formats.files import PathLike
from featmatrix.formats.qrels import Qrels
from featmatrix.formats.qrels_sources import read_qrels
from featmatrix.formats.topics import pair_with_qrels, read_topics
from featmatrix.pipeline.collection import paths_in
from featmatrix.pipeline.settings import Source, listed
from featmatrix.retrieval.scorer import Scorer


@dataclass(frozen=True)
class Inputs:
    collection: Source
    topics: Source
    qrels: Source

    def completed(self, dataset: str | None, wants_qrels: bool) -> "Inputs":
        given = Inputs(*(None if isinstance(one, list) and not one else one for one in vars(self).values()))
        if dataset:
            offered = _of_dataset(dataset)
        elif given.collection is not None:
            offered = _of_beir_folder(given.collection)
        elif given.qrels is None and (given.topics is None or not wants_qrels):
            notice(
                "No collection was given, so this is the bundled sample: a fictional, model-labelled site."
            )
            offered = Inputs(sample.COLLECTION, sample.TOPICS, sample.QRELS)
        else:
            raise InputError("give --collection too, or leave out --topics and --qrels to use the sample")
        if not wants_qrels:
            offered = replace(offered, qrels=None)
        return Inputs(
            *(
                theirs if own is None else own
                for own, theirs in zip(vars(given).values(), vars(offered).values(), strict=True)
            )
        )

    @property
    def files(self) -> list[PathLike]:
        """Those of the topics and the qrels."""
        return [*paths_in(self.topics), *paths_in(self.qrels)]

    def read(self, settings: Mapping[str, Any]) -> tuple[dict[str, str], Qrels | None]:
        """All the topics, those that are judged under the qrels' spelling of their ids."""
        if self.topics is None:
            raise InputError("topics are needed: give --topics")
        fields = listed(settings.get("topic_field")) or None
        topics = read_topics(self.topics, fields, settings.get("topic_ids") or "file")
        if self.qrels is None:
            return topics, None
        qrels = read_qrels(self.qrels)
        return pair_with_qrels(topics, qrels, self.topics_name, self.qrels_name), qrels

    @property
    def topics_name(self) -> str:
        return tables.source_name(self.topics, "the topics")

    @property
    def qrels_name(self) -> str:
        return some(paths_in(self.qrels)) or "the qrels"

    def check_topics(self, topics: Mapping[str, str], scorer: Scorer) -> None:
        for qid, text in topics.items():
            try:
                scorer.check(text)
            except InputError as error:
                raise InputError(f"topic {qid}, {error.cause}", self.topics_name) from None


def _of_dataset(name: str) -> Inputs:
    dataset = datasets.load_dataset(name)
    topics = dataset.queries_iter() if dataset.has_queries() else None
    return Inputs(datasets.PREFIX + name, topics, dataset.qrels_iter() if dataset.has_qrels() else None)


def _of_beir_folder(collection: Source) -> Inputs:
    for folder in map(Path, paths_in(collection)[:1]):
        if any(folder.glob("corpus.jsonl*")):
            qrels = (folder / "qrels" / f"{part}.tsv" for part in ("test", "dev", "train"))
            return Inputs(
                collection,
                min(folder.glob("queries.jsonl*"), default=None),
                next(filter(Path.exists, qrels), None),
            )
    return Inputs(collection, None, None)

"""From the user's collection and settings to an open index."""

import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from featmatrix.errors import InputError
from featmatrix.formats import tables
from featmatrix.formats.documents import datasets
from featmatrix.formats.documents.batch import BODY, DATE, DOCNO, INLINK, TITLE, URL
from featmatrix.formats.documents.registry import ReadOptions
from featmatrix.formats.files import PathLike, assume_encoding, read_text
from featmatrix.formats.output import check_replaceable, locked, staged
from featmatrix.index import reader
from featmatrix.index.building import open_index
from featmatrix.index.catalog import Collection
from featmatrix.index.segment import TEXT
from featmatrix.pipeline.in_memory import write_documents
from featmatrix.pipeline.machines import workers_for
from featmatrix.pipeline.settings import IndexSettings, SearchSettings, Source, check, listed
from featmatrix.text.analysis import NONE, Analyzer, stop_list

if TYPE_CHECKING:
    import pandas as pd

INDEX_FOLDER = "index"
_COLUMN_SETTINGS = {
    DOCNO: "id_column",
    TITLE: "title_column",
    BODY: "text_column",
    URL: "url_column",
    DATE: "date_column",
}


def _analyzer(settings: IndexSettings) -> Analyzer:
    given, stopwords = settings.get("stopwords"), None
    if isinstance(given, str | os.PathLike):
        stopwords = frozenset[str]() if str(given).lower() == NONE else stop_list(read_text(given))
    elif given is not None:
        stopwords = stop_list(" ".join(given))
    return Analyzer.of(settings.get("stemmer"), stopwords)


def _read_options(settings: Mapping[str, Any]) -> ReadOptions:
    columns = tuple(
        (role, name) for role, key in _COLUMN_SETTINGS.items() for name in listed(settings.get(key))
    )
    names = (name for one in listed(settings.get("extra_field")) for name in one.split(","))
    extras = tuple(sorted({name.strip().lower() for name in names}))
    for name in extras:
        if name in (DOCNO, DATE, TEXT, TITLE, BODY, URL, INLINK) or not re.fullmatch(r"[\w -]+", name):
            raise InputError(f"'{name}' cannot be the name of an extra field")
    base_url = settings.get("base_url")
    if base_url and not re.match(r"https?://[^/]", base_url):
        raise InputError(f"the base URL must start with http:// or https://, and '{base_url}' does not")
    return ReadOptions(base_url, columns, extras, settings.get("encoding"))


def paths_in(source: Source) -> list[PathLike]:
    """The paths that a source is, if it is one or a list of them."""
    every = listed(source)
    return every if all(map(tables.is_path, every)) else []


class Index(reader.Index):
    """An indexed collection, to pass to `build`, `search` and `rank` in place of its files.

    With `output` it is cached in that folder and reused while the files stay the same. Without, it lasts as
    long as this object. `others` are files in the collection's folder that are not documents.
    """

    def __init__(
        self,
        collection: Source = None,
        *,
        output: PathLike | None = None,
        others: Iterable[PathLike] = (),
        **settings: Unpack[IndexSettings],
    ):
        check(settings, IndexSettings)
        if collection is None and (dataset := settings.get("dataset")):
            collection = datasets.PREFIX + dataset
        options, links = _read_options(settings), settings.get("links")
        with assume_encoding(options.encoding), workers_for(settings) as workers, ExitStack() as stack:
            analyzer, sources = _analyzer(settings), paths_in(collection)
            self.is_from_files = bool(sources)
            if not sources:
                # Workers on other machines see the output folder, but not this one's temporary files.
                sources = [spilled := self._temporary_folder(output if workers.executor else None)]
                write_documents(collection, spilled, options)
            skipped = filter(None, [*others, links, *paths_in(settings.get("stopwords"))])
            self.collection = Collection(
                tuple(map(_absolute, sources)),
                analyzer,
                options,
                _absolute(links) if links else None,
                frozenset(map(_absolute, skipped)),
            )
            folder = (
                self._temporary_folder()
                if output is None
                else stack.enter_context(locked(output)) / INDEX_FOLDER
            )
            super().__init__(open_index(self.collection, folder.resolve(), workers))
        for name in options.extra_fields:
            if name not in self.fields:
                raise InputError(f"no document has text in the extra field '{name}'")

    def _temporary_folder(self, within: PathLike | None = None) -> Path:
        if within is not None:
            Path(within).mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix="featmatrix-", dir=within)).resolve()
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return folder

    def __len__(self) -> int:
        return self.size

    def __repr__(self) -> str:
        return f"<Index of {self.size:,} documents, with the fields {', '.join(self.fields)}>"

    @property
    def summary(self) -> str:
        return f"Documents  {self.size:,}, with the fields {', '.join(self.fields) or '(none)'}"

    def search(self, topics: Source, **settings: Unpack[SearchSettings]) -> "pd.DataFrame":
        """A run for some topics, or for one query given as a string."""
        from featmatrix import search

        is_query = isinstance(topics, str) and (len(topics) > 255 or not Path(topics).is_file())
        return search(self, {"1": topics} if is_query else topics, **settings)

    def write_log_pagerank(self, path: PathLike) -> None:
        if "pagerank" not in self.catalog:
            raise InputError("the collection has no links, and so no PageRank; --links gives some")
        check_replaceable(path, re.compile(rb"\S+ -?[\d.]+\n"), "a prior")
        values = np.log(self.array("pagerank"))[self.by_docno].tolist()
        with staged([*self.files, self.collection.links]) as staging, staging.open(path) as file:
            file.writelines(
                f"{docno} {value}\n".encode() for docno, value in zip(self.sorted_docnos, values, strict=True)
            )

    def described(self) -> dict[str, Any]:
        """What `index_of` needs in order to open it again."""
        own = self.collection
        sources = list(own.sources) if self.is_from_files else []
        return {
            "sources": sources,
            "links": own.links,
            "others": sorted(own.not_documents),
            **asdict(own.options),
        }


def _absolute(path: PathLike) -> str:
    return str(path) if str(path).startswith(datasets.PREFIX) else str(Path(path).expanduser().resolve())


def index_for(
    collection: Source, output: PathLike | None, others: Iterable[PathLike], settings: Mapping[str, Any]
) -> Index:
    """The collection's index, from those of a step's settings that concern it."""
    own: Any = {key: value for key, value in settings.items() if key in IndexSettings.__annotations__}
    if not isinstance(collection, Index):
        return Index(collection, output=output, others=others, **own)
    wanted = _analyzer(own)
    if any(
        own.get(key) is not None and getattr(wanted, key) != getattr(collection.analyzer, key)
        for key in ("stemmer", "stopwords")
    ):
        raise InputError(
            "this index was made with another stemmer or stop list than is needed: pass the collection itself"
        )
    return collection


def reading_of(recipe: Mapping[str, Any], collection: Source) -> dict[str, Any]:
    """The settings with which a matrix's collection was read, if this is that collection."""
    described = recipe.get("collection") or {}
    if not described.get("sources") or sorted(map(_absolute, paths_in(collection))) != sorted(
        described["sources"]
    ):
        return {}
    settings = {key: described[key] for key in ("base_url", "links", "encoding")}
    for role, name in described["columns"]:
        settings.setdefault(_COLUMN_SETTINGS[role], []).append(name)
    return settings | {"extra_field": described["extra_fields"]}


def index_of(recipe: Mapping[str, Any], output: PathLike | None) -> Index:
    """The index of the collection that a matrix was built from."""
    described = recipe.get("collection") or {}
    if not (sources := described.get("sources")):
        raise InputError("this matrix was not built from a collection's files")
    return Index(
        sources,
        output=output,
        others=described["others"],
        **reading_of(recipe, sources),
        **recipe["analysis"],
    )

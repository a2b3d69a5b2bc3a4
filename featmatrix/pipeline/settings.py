"""The settings of the steps that read a collection. Each is at once a keyword, a flag and a TOML key."""

import os
import typing
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, TypedDict

from featmatrix.errors import InputError, unknown

DEPTH = 1000

Path: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = Any
"""A path, a pandas frame, or an iterable of dicts."""


class Flag(NamedTuple):
    help: str
    metavar: str = ""
    kind: Any = str
    """The type on the command line. A list is a flag that may be repeated."""
    default: str = ""
    """Only to be shown."""


class Machines(TypedDict, total=False):
    jobs: Annotated[int | None, Flag("Cores to use.", "N", int, "all")]
    scheduler: Annotated[
        str | None, Flag("Run on this Dask scheduler's workers, over a shared folder.", "ADDRESS")
    ]


class Reading(Machines, total=False):
    dataset: Annotated[str | None, Flag("An ir_datasets id, for the collection, topics and qrels.", "ID")]
    base_url: Annotated[str | None, Flag("The URL at which a folder or archive of pages is served.", "URL")]
    links: Annotated[Path | None, Flag("A 'source target' list of docnos, to use as the link graph.", "FILE")]
    id_column: Annotated[str | None, Flag("The column or key that holds the docno.", "NAME")]
    title_column: Annotated[str | None, Flag("The column or key that holds the title.", "NAME")]
    text_column: Annotated[
        str | Sequence[str] | None, Flag("A column or key that holds the body.", "NAME", list[str])
    ]
    url_column: Annotated[str | None, Flag("The column or key that holds the URL.", "NAME")]
    date_column: Annotated[str | None, Flag("The column or key that holds the date.", "NAME")]
    extra_field: Annotated[
        str | Sequence[str] | None, Flag("A further column, key or tag to index.", "NAME", list[str])
    ]
    encoding: Annotated[str | None, Flag("The text encoding, if not UTF-8, UTF-16 or Windows-1252.", "NAME")]


class Analysis(TypedDict, total=False):
    stemmer: Annotated[str | None, Flag("A Snowball language, porter, or none.", "NAME", str, "english")]
    stopwords: Annotated[Path | Sequence[str] | None, Flag("A stop list, or none.", "FILE", str, "English")]


class IndexSettings(Reading, Analysis, total=False):
    pass


class TopicSettings(TypedDict, total=False):
    topic_field: Annotated[
        str | Sequence[str] | None,
        Flag("title, description, narrative, or several with commas.", "LIST", list[str], "title"),
    ]
    topic_ids: Annotated[
        Literal["file", "position"] | None,
        Flag(
            "'position' numbers the topics 1, 2, 3 …, as Cranfield's qrels do.", "file|position", str, "file"
        ),
    ]


class PageSettings(IndexSettings, TopicSettings, total=False):
    pass


class Retrieving(TopicSettings, total=False):
    depth: Annotated[int | None, Flag("Documents to retrieve for each topic.", "N", int, str(DEPTH))]


class CandidateSettings(Retrieving, total=False):
    candidates: Annotated[
        Source,
        Flag("judged, a scorer or a run file.", "SOURCE", str, "judged, or bm25 if few are non-relevant"),
    ]


class RankSettings(Reading, TopicSettings, total=False):
    depth: Annotated[int | None, Flag("Candidates for each topic.", "N", int, "as for the model's matrix")]
    candidates: Annotated[
        Source, Flag("judged, a scorer or a run file.", "SOURCE", str, "as for the model's matrix")
    ]


class BuildSettings(IndexSettings, CandidateSettings, total=False):
    features: Annotated[
        str | Sequence[Any] | None,
        Flag("Features and sets; 'featmatrix features' lists them.", "LIST", list[str], "rich"),
    ]
    fallback_rank: Annotated[
        int | None,
        Flag("Below this rank in the whole collection, a scorer gives the score at this rank.", "N", int),
    ]


class AdjustSettings(TypedDict, total=False):
    prior: Annotated[Path | None, Flag("A 'docno value' file, whose values are added to the scores.", "FILE")]
    prior_weight: Annotated[float | None, Flag("The weight of the prior.", "W", float, "0.25")]
    spam: Annotated[Path | None, Flag("A 'percentile docno' file.", "FILE")]
    spam_threshold: Annotated[float | None, Flag("Drop documents under this percentile.", "P", float, "70")]
    keep: Annotated[Path | None, Flag("Drop documents that are not in this list of docnos.", "FILE")]


class SearchSettings(IndexSettings, Retrieving, AdjustSettings, total=False):
    scorer: Annotated[
        str | None, Flag("The retrieval model; 'featmatrix features' lists them.", "SPEC", str, "bm25")
    ]
    field_alias: Annotated[
        str | Sequence[str] | None,
        Flag("Another name for a field in structured queries.", "ALIAS=FIELD", list[str]),
    ]


def flags_of(settings: type) -> dict[str, Flag]:
    return {name: typing.get_args(kind)[1] for name, kind in settings.__annotations__.items()}


def check(given: Mapping[str, Any], settings: type) -> None:
    """Python does not hold callers to a TypedDict, and a misspelt keyword must not pass in silence."""
    flags = flags_of(settings)
    for name, value in given.items():
        if name not in flags:
            raise unknown("setting", name, flags)
        if flags[name].kind is int and value is not None and not (hasattr(value, "__index__") and value >= 1):
            raise InputError(f"{name.replace('_', '-')} must be a whole number from 1 up, not {value!r}")


def listed(value: Any) -> list[Any]:
    """A setting that may be given once, several times or not at all."""
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]

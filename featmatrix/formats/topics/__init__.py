"""Topics: from any of the forms that their files take, to a dict from ids to query texts."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Literal

from featmatrix.errors import InputError, count, notice, shorten, some, unknown
from featmatrix.formats import tables
from featmatrix.formats.files import PathLike, joined_text, typed_blocks
from featmatrix.formats.ids import match_ids, match_topics
from featmatrix.formats.qrels import Qrels
from featmatrix.formats.tables import folded
from featmatrix.formats.topics.forms import reader_of
from featmatrix.formats.topics.lines import content_lines, records_of
from featmatrix.formats.topics.record import FIELD_NAMES, Record

MAX_TOPIC_CHARACTERS = 200_000
MAX_ID_CHARACTERS = 1_000
MAX_FILE_BYTES = 256 << 20

_FIELD_OF = {spelling: field for field, spellings in FIELD_NAMES.items() for spelling in spellings}
_DECORATED_NUMBER = re.compile(r"(\d+)[.,]0*")
_CAMPAIGN_PREFIX = re.compile(r"^(?:C|MB)(?=\d{2,3}$)")


def read_topics(
    source: tables.Source,
    fields: str | Sequence[str] | None = None,
    ids: Literal["file", "position"] = "file",
) -> dict[str, str]:
    """Each topic's text by its id, in the source's order.

    `fields` names the parts that make the text, as `title,description`; without it, a topic's title is
    taken, or else its description. With `ids="position"` the topics are numbered 1, 2, 3 ….
    """
    if ids not in ("file", "position"):
        raise unknown("kind of topic ids", ids, ["file", "position"])
    lists = [fields] if isinstance(fields, str) else fields or []
    names = [folded(name) for one in lists for name in re.split(r"[,+]", one) if name.strip()]
    origin = tables.source_name(source, "the topics")
    records = _records(_text_of(source), origin, names) if tables.is_path(source) else _values(source, origin)
    keys = _ids(records, origin) if ids == "file" else [str(place + 1) for place in range(len(records))]
    texts = _chosen_texts(records, names, origin) if names else _default_texts(records, origin)
    if tables.is_path(source) and len(texts) > 1 and not any(text.strip() for text in texts):
        raise InputError("the topics have ids, but no text", origin)
    topics = {}
    for key, record, text in zip(keys, records, texts, strict=True):
        if len(text) > MAX_TOPIC_CHARACTERS:
            cause = f"topic {shorten(key)} is longer than the limit of {MAX_TOPIC_CHARACTERS:,} characters"
            raise InputError(cause, origin, record.line)
        topics[key] = " ".join(text.split())
    return topics


def read_topic_ids(source: tables.Source) -> list[str]:
    """The ids of a plain list (a line each, or with commas or blanks between them), or of any topics."""
    if not tables.is_path(source):
        if not (tables.is_frame(source) or isinstance(source, Mapping)) and isinstance(source, Iterable):
            source = [one if _has_names(one) else {"qid": one} for one in source]
        return list(dict.fromkeys(_ids(_values(source, "the topics"), "the topics", may_repeat=True)))
    text = _text_of(source)
    return _ids(_listed_ids(text) or _records(text, source, []), source)


def pair_with_qrels(
    topics: Mapping[str, str], qrels: Qrels, topics_name: object, qrels_name: object
) -> dict[str, str]:
    """All the topics, judged or not, with the judged ones under the qrels' spelling of their ids.

    Refuses qrels that share no topic, and those that count the topics by position, as Cranfield's do.
    """
    ids = list(topics)
    if not match_ids(ids, qrels.topics):
        # CLEF's C041 and the Microblog track's MB041 are 41 in their own qrels.
        bare = [_CAMPAIGN_PREFIX.sub("", one) for one in ids]
        ids = bare if len(set(bare)) == len(ids) and match_ids(bare, qrels.topics) else ids
    spelling = match_topics(ids, qrels.topics, topics_name, qrels_name)
    return {spelling.get(one, one): text for one, text in zip(ids, topics.values(), strict=True)}


def _text_of(path: PathLike) -> str:
    text = joined_text(typed_blocks(path), path, MAX_FILE_BYTES)
    return re.sub(r"(?m)^```\w*+$", "", text) if "```" in text else text


def _records(text: str, path: PathLike, fields: list[str]) -> list[Record]:
    return _at_least_one(reader_of(text, fields)(text, path), path)


def _has_names(row: object) -> bool:
    return isinstance(row, Mapping) or hasattr(row, "_asdict")


def _values(source: tables.Source, origin: str) -> list[Record]:
    if tables.is_frame(source):
        source = tables.with_index_columns(source).to_dict("records")
    elif hasattr(source, "items"):
        source = [
            {**topic, "qid": key} if isinstance(topic, Mapping) else {"qid": key, "query": topic}
            for key, topic in source.items()
        ]
    elif not isinstance(source, Iterable):
        raise InputError("expected a path, a pandas frame, a dict, or an iterable of dicts or pairs", origin)
    return _at_least_one(records_of([_named(row) for row in source], origin, None), origin)


def _named(row: object) -> object:
    if hasattr(row, "_asdict"):
        return row._asdict()
    return {"qid": row[0], "query": row[1]} if isinstance(row, tuple | list) and len(row) == 2 else row


def _at_least_one(records: Iterable[Record], origin: PathLike) -> list[Record]:
    found = list(records)
    if not found:
        raise InputError("there are no topics here", origin)
    return found


def _listed_ids(text: str) -> list[Record]:
    """The ids of a file that holds nothing else, or none if it holds more."""
    rows = [(number, re.findall(r'[^\s,;"]+', line)) for number, line in content_lines(text)]
    rows = [(number, words) for number, words in rows if words]
    if len(rows) > 1 and Record.of({folded("".join(rows[0][1])).rstrip("s"): ""}, None).id is not None:
        del rows[0]  # A header.
    words = [(number, word) for number, row in rows for word in row]
    is_one_a_line = len(words) == len(rows)
    is_id = re.compile(r"[^<{:]+" if is_one_a_line else r"[\w.-]*?\d[\w.-]*+")
    if all(len(word) <= MAX_ID_CHARACTERS and is_id.fullmatch(word) for _, word in words):
        return [Record(word, {}, number) for number, word in words]
    return []


def _ids(records: list[Record], origin: PathLike, may_repeat: bool = False) -> list[str]:
    ids = [(record.id or "").strip() for record in records]
    if all(_DECORATED_NUMBER.fullmatch(one) for one in ids):  # A list's `85.`, or a spreadsheet's `85.0`.
        ids = [_DECORATED_NUMBER.sub(r"\1", one) for one in ids]
    if not any(ids):
        cause = "the topics have no ids: give each one (as qid), or use --topic-ids position"
        raise InputError(cause, origin, records[0].line)
    first_lines: dict[str, int | None] = {}
    for one, record in zip(ids, records, strict=True):
        if not one:
            raise InputError("this topic has no id", origin, record.line)
        if len(one) > MAX_ID_CHARACTERS or "\n" in one:
            cause = (
                f"a topic id is one line of at most {MAX_ID_CHARACTERS:,} characters, not {shorten(one)!r}"
            )
            raise InputError(cause, origin, record.line)
        if one in first_lines and not may_repeat:
            place = f": here, and on line {first_lines[one]}" if record.line else ""
            raise InputError(f"topic {shorten(one)} is given twice{place}", origin, record.line)
        first_lines[one] = record.line
    return ids


def _fields_in(records: list[Record]) -> list[str]:
    names = dict.fromkeys(chain.from_iterable(record.parts for record in records))
    return list(dict.fromkeys(_FIELD_OF.get(name, name) for name in names))


def _default_texts(records: list[Record], origin: str) -> list[str]:
    usual = ("title", "description", "summary", "narrative")
    present = _fields_in(records)
    if not set(usual) & set(present):
        hint = f"name one of {some(present, 12)} with --topic-field" if present else "they have only ids"
        raise InputError(f"the topics have no query, title, text or description: {hint}", origin)
    return [next(filter(None, map(record.field, usual)), "") for record in records]


def _chosen_texts(records: list[Record], names: list[str], origin: str) -> list[str]:
    columns = []
    for name in dict.fromkeys(names):
        # A file's own name for a part is taken at its word; `desc` for `description` is a synonym.
        is_own = any(name in record.parts for record in records)
        field = _FIELD_OF.get(name, name)
        texts = [record.parts.get(name) if is_own else record.field(field) for record in records]
        if all(text is None for text in texts):
            raise InputError(
                f"the topics have no '{shorten(name)}', only {some(_fields_in(records), 12)}", origin
            )
        if None in texts:
            notice(f"{origin}: no {name} in {count(texts.count(None), 'topic')}.")
        columns.append(texts)
    return [" ".join(filter(None, parts)) for parts in zip(*columns, strict=True)]

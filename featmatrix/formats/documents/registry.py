"""The formats of collections: how each is recognised, cut into blocks and read."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, TypeVar

from featmatrix.formats.documents.batch import Batch, Record
from featmatrix.formats.files import bounded

LINE_END = re.compile(rb"\n")
DOC_END = re.compile(rb"</doc\s*>", re.IGNORECASE)


@dataclass(frozen=True)
class ReadOptions:
    base_url: str | None = None
    columns: tuple[tuple[str, str], ...] = ()
    """Pairs of a role, such as `docno` or `body`, and the column that the user named for it."""
    extra_fields: tuple[str, ...] = ()
    encoding: str | None = None


@dataclass(frozen=True)
class Origin:
    """The file that a reader is reading."""

    path: str
    name: str
    """Its path within the collection, without the suffix of its compression."""
    options: ReadOptions
    head: str = ""
    """Its first lines."""
    size: int = 0
    """As it is stored."""

    def bounded(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        return bounded(blocks, self.size, self.path)


class Claim(IntEnum):
    """How surely a file is part of a collection, when a folder holds files of several kinds."""

    NONE = 0
    TEXT = 1
    PAGE = 2
    LIKELY = 3
    SURE = 4


@dataclass(frozen=True)
class Format:
    read: Callable[[Any, Origin], Iterable[Batch | Record]]
    """Takes the open stream or, if there is a `boundary`, each block of whole records in turn."""
    claim: Callable[[Origin], Claim]
    boundary: re.Pattern[bytes] | None = None
    """Its match ends where a record starts."""
    decodes: bool = False
    """Records differ in encoding, so blocks reach the reader as they are and not as UTF-8."""
    one_document: bool = False


FORMATS: dict[str, Format] = {}
Reader = TypeVar("Reader", bound=Callable[..., Iterable[Batch | Record]])


def collection_format(
    name: str, claim: Callable[[Origin], Claim], **traits: Any
) -> Callable[[Reader], Reader]:
    def add(read: Reader) -> Reader:
        FORMATS[name] = Format(read, claim, **traits)
        return read

    return add


def by_suffix(claim: Claim, *suffixes: str) -> Callable[[Origin], Claim]:
    return lambda origin: claim if origin.name.lower().endswith(suffixes) else Claim.NONE


def line_at(block: bytes, position: int) -> int:
    return block.count(b"\n", 0, position) + 1

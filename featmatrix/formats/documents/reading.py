"""The documents in one part of a collection."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from featmatrix.errors import InputError, shorten
from featmatrix.formats.columns import string_parts
from featmatrix.formats.documents.archives import members
from featmatrix.formats.documents.batch import DOCNO, MAX_DOCUMENT_BYTES, TOO_LARGE, Batch, Record
from featmatrix.formats.documents.datasets import read_dataset
from featmatrix.formats.documents.registry import FORMATS, Format, Origin, ReadOptions
from featmatrix.formats.files import (
    WIDE_MARKS,
    Narrowed,
    assume_encoding,
    faults_of,
    is_wide,
    open_bytes,
    to_utf8,
)
from featmatrix.formats.ids import as_words

BLOCK_BYTES = 4 << 20
HEAD_BYTES = 8192
DATASET = "dataset"


@dataclass(frozen=True)
class Part:
    """A file, a stretch of whole records in a large file, or an archive."""

    path: str
    stamp: tuple[int, ...]
    contents: tuple[tuple[str, str, str], ...]
    """The name and the format of each file to read, and its own name in the archive."""
    weight: int
    """About how many bytes there are to read."""
    span: tuple[int, int] | tuple[()] = ()
    archive: str | None = None


def head_text(head: bytes) -> str:
    """The start of a file as text, only to recognise its format by: the cut may fall inside a character."""
    text = head.decode("utf-16" if head.startswith(WIDE_MARKS) else "utf-8-sig", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def next_record(stream: IO[bytes] | Narrowed, boundary: re.Pattern[bytes], path: str) -> tuple[bytes, int]:
    """Read on until a record starts. Returns what was read, and how much of it comes before that record."""
    data = b""
    while more := stream.read(max(len(data), 1 << 14)):
        data += more
        if match := boundary.search(data):
            return data, match.end()
        if len(data) >= MAX_DOCUMENT_BYTES:
            raise InputError(TOO_LARGE, path)
    return data, len(data)


def _blocks(stream: IO[bytes] | Narrowed, boundary: re.Pattern[bytes], path: str) -> Iterator[bytes]:
    carried = b""
    while block := carried + stream.read(BLOCK_BYTES):
        more, cut = next_record(stream, boundary, path)
        yield block + more[:cut]
        carried = more[cut:]


def _read_blocks(
    blocks: Iterable[bytes], known: Format, origin: Origin, decoded: bool
) -> Iterator[Batch | Record]:
    lines_before, previous = 0, b""
    for block in blocks:
        lines_before += previous.count(b"\n")
        origin = replace(origin, head=origin.head or head_text(block[:HEAD_BYTES]))
        previous = block
        if block.isspace():
            continue
        if block.find(b"\n", 0, -1) < 0:  # Old Macs end lines with a carriage return alone.
            block = block.replace(b"\r", b"\n")
        try:
            yield from known.read(block if decoded or known.decodes else to_utf8(block, origin.path), origin)
        except InputError as error:
            raise InputError(error.cause, error.path, error.line and error.line + lines_before) from None


def _read_stream(stream: IO[bytes], known: Format, origin: Origin) -> Iterator[Batch | Record]:
    if known.one_document:
        yield from known.read(stream, origin)
        return
    buffered = io.BufferedReader(stream, HEAD_BYTES)  # type: ignore[type-var]
    head = buffered.peek(HEAD_BYTES)
    if known.boundary is None:
        yield from known.read(buffered, replace(origin, head=head_text(head)))
        return
    text = Narrowed(buffered, origin.path) if is_wide(head) else buffered
    blocks = origin.bounded(_blocks(text, known.boundary, origin.path))
    yield from _read_blocks(blocks, known, origin, decoded=text is not buffered)


def _read_span(part: Part, known: Format, origin: Origin, start: int, end: int) -> Iterator[Batch | Record]:
    with faults_of(part.path), Path(part.path).open("rb") as file:
        origin = replace(origin, head=head_text(file.read(HEAD_BYTES)))
        file.seek(start)
        try:
            yield from _read_blocks([file.read(end - start)], known, origin, decoded=False)
        except InputError as error:
            file.seek(0)
            sizes = (min(BLOCK_BYTES, start - at) for at in range(0, start, BLOCK_BYTES))
            lines_before = sum(file.read(size).count(b"\n") for size in sizes)
            raise InputError(error.cause, error.path, error.line and error.line + lines_before) from None


def _read_part(part: Part, options: ReadOptions) -> Iterator[Batch | Record]:
    name, format_name, _ = part.contents[0]
    origin = Origin(part.path, name, options, size=part.stamp[0])
    if format_name == DATASET:
        yield from read_dataset(origin)
    elif part.span:
        yield from _read_span(part, FORMATS[format_name], origin, *part.span)
    elif part.archive:
        wanted = {member: (name, FORMATS[known]) for name, known, member in part.contents}
        for member_name, size, member in members(part.path, part.archive):
            if member_name in wanted:
                name, known = wanted[member_name]
                origin = Origin(f"{part.path}/{member_name}", name, options, size=size)
                with open_bytes(origin.path, member) as stream:
                    yield from _read_stream(stream, known, origin)
    else:
        # Looking for compression costs as much as reading a small page.
        is_plain_page = FORMATS[format_name].one_document and part.path.endswith(name)
        opener: Callable[[str], Any] = partial(open, mode="rb") if is_plain_page else open_bytes
        with faults_of(part.path), opener(part.path) as stream:
            yield from _read_stream(stream, FORMATS[format_name], origin)


def _checked(batch: Batch, paths: list[str]) -> Batch:
    """`paths` holds each document's file, or the one file of them all."""
    batch.columns[DOCNO] = as_words(batch.columns[DOCNO])
    for nameless in np.flatnonzero(np.diff(string_parts(batch.columns[DOCNO])[1]) == 0)[:1]:
        text = shorten(" ".join(batch.texts(nameless).values()), 40)
        raise InputError(f"the document '{text}' has an empty id", paths[nameless % len(paths)])
    for spans in batch.fields.values():
        if (
            len(spans.text) > MAX_DOCUMENT_BYTES
            and (spans.ends - spans.starts).max(initial=0) > MAX_DOCUMENT_BYTES
        ):
            raise InputError(TOO_LARGE, paths[0])
    return batch


def read_parts(parts: list[Part], options: ReadOptions) -> Iterator[tuple[Batch, list[int]]]:
    """Batches of documents, each with the number of its part, or of each document's."""
    pending, numbers, size = list[Record](), list[int](), 0

    def packed() -> Iterator[tuple[Batch, list[int]]]:
        nonlocal pending, numbers, size
        if pending:
            yield _checked(pending[0].pack(pending), [parts[number].path for number in numbers]), numbers
        pending, numbers, size = [], [], 0

    with assume_encoding(options.encoding):
        for number, part in enumerate(parts):
            for item in _read_part(part, options):
                if isinstance(item, Batch):
                    yield from packed()
                    yield _checked(item, [part.path]), [number]
                    continue
                if pending and type(item) is not type(pending[0]):
                    yield from packed()
                pending.append(item)
                numbers.append(number)
                size += item.size + 100
                if size > BLOCK_BYTES:
                    yield from packed()
        yield from packed()

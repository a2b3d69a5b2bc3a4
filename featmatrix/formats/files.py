"""The one way in which input files are opened: decompressed, as UTF-8, with faults reported by name."""

import codecs
import hashlib
import io
import json
import lzma
import os
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Any, TypeAlias

from featmatrix.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]

STANDARD_INPUT = "-"
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".z")
_UNIX_COMPRESS = b"\x1f\x9d"
MAX_RECORD_BYTES = 128 << 20
"""The limit on one line or one document."""
MAX_WHOLE_BYTES = 512 << 20
"""The limit on a file that is read whole."""
MAX_EXPANSION = 200
FREE_EXPANSION_BYTES = 256 << 20
"""A compressed file may always grow to this size; past it, to MAX_EXPANSION times its own."""
WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

named_encoding: ContextVar[str | None] = ContextVar("named_encoding", default=None)
"""What `--encoding` named, for every text file that the command reads."""


@contextmanager
def assume_encoding(name: str | None) -> Iterator[None]:
    try:
        b" ".decode(name or "utf-8", "ignore")
    except LookupError:
        raise InputError(f"unknown encoding '{name}'") from None
    token = named_encoding.set(name or named_encoding.get())
    try:
        yield
    finally:
        named_encoding.reset(token)


@contextmanager
def open_bytes(path: PathLike, member: IO[bytes] | None = None) -> Iterator[IO[bytes]]:
    """The decompressed bytes of a file, or of an archive's `member` by that name. `-` is standard input."""
    from xopen import xopen

    with faults_of(path):
        if str(path) == STANDARD_INPUT:
            yield sys.stdin.buffer
            return
        with member or Path(path).open("rb") as file:
            if file.peek(2).startswith(_UNIX_COMPRESS):  # type: ignore[attr-defined]
                yield _uncompressed(file, path)
            else:
                with xopen(file, "rb", threads=0) as stream:
                    yield stream


def _uncompressed(file: IO[bytes], path: PathLike) -> IO[bytes]:
    import ncompress

    class Bounded(io.BytesIO):
        def write(self, data: Any) -> int:
            if self.tell() > 8 * MAX_RECORD_BYTES:
                raise InputError(f"it expands to more than the limit of {self.tell() >> 20} MB", path)
            return super().write(data)

    stream = Bounded()
    try:
        ncompress.decompress(file, stream)
    except InputError:
        raise
    except ValueError as error:
        raise EOFError(error) from None
    stream.seek(0)
    return io.BufferedReader(stream)


@contextmanager
def faults_of(path: PathLike) -> Iterator[None]:
    """Report a missing or damaged file by its name."""
    try:
        yield
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(str(error.strerror).lower(), error.filename or path) from None
    except Exception as error:
        # Each decompressor has exceptions of its own; a system error carries a number and is not damage.
        library = type(error).__module__
        is_damage = (
            isinstance(error, EOFError | zlib.error | lzma.LZMAError)
            or (isinstance(error, OSError) and error.errno is None)
            or any(name in library for name in ("isal", "igzip", "zlib", "zstd", "tarfile", "zipfile"))
        )
        if not is_damage:
            raise
        raise InputError(f"the compressed data is truncated or damaged ({error})", path) from None


def check_expansion(expanded: int, size: int, path: PathLike) -> None:
    if expanded > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * size):
        raise InputError(f"it expands to more than the limit of {MAX_EXPANSION} times its size", path)


def bounded(blocks: Iterable[bytes], size: int, path: PathLike) -> Iterator[bytes]:
    """The blocks of a file's content, unless they grow out of all proportion to its stored `size`."""
    expanded = 0
    for block in blocks:
        expanded += len(block)
        check_expansion(expanded, size, path)
        yield block


def encoding_of(data: bytes, path: PathLike) -> str:
    from charset_normalizer import from_bytes

    if named := named_encoding.get():
        return named
    usual = ["utf_8", "utf_16", "cp1252", "latin_1"]
    matches = from_bytes(data, cp_isolation=usual, threshold=100.0, preemptive_behaviour=False)
    # Not `best()`, which takes a short line of UTF-8 in mixed scripts for Windows-1252.
    match = min(matches, key=lambda one: usual.index(one.encoding), default=None)
    if match is None:
        raise InputError("this is not UTF-8, UTF-16 or Windows-1252 text; name it with --encoding", path)
    # One broken character must not turn all the UTF-8 around it into Windows-1252.
    if match.encoding in usual[2:]:
        text = data.decode(errors="replace")
        if len(text) - len(text.encode("ascii", "ignore")) >= 2 * text.count("\ufffd"):
            return "utf-8"
    return match.encoding


def _is_utf8(data: bytes) -> bool:
    """Arrow tells ten times sooner than decoding does."""
    import pyarrow as pa

    from featmatrix.formats.columns import strings_from

    try:
        strings_from(data, [0, len(data)]).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def to_utf8(data: bytes, path: PathLike) -> bytes:
    """Whole lines of a text file as UTF-8, with no byte-order mark."""
    if not named_encoding.get() and (data.isascii() or _is_utf8(data)):
        return data.removeprefix(codecs.BOM_UTF8)
    encoding = encoding_of(data, path)
    try:
        errors = "replace" if codecs.lookup(encoding).name == "utf-8" else "strict"
        utf8 = data.decode(encoding, errors).encode()
    except UnicodeError as error:
        raise InputError(f"this is not {encoding} text ({error})", path) from None
    return utf8.removeprefix(b"\xef\xbb\xbf")


class Narrowed:
    """UTF-16, read as UTF-8: it cannot be cut into lines or records by its bytes."""

    def __init__(self, stream: IO[bytes], path: PathLike):
        self._text = io.TextIOWrapper(stream, named_encoding.get() or "utf-16", newline="")
        self._path = path

    def _encoded(self, read: Callable[[int], str], size: int) -> bytes:
        try:
            return read(size).encode().removeprefix(codecs.BOM_UTF8)
        except UnicodeError as error:
            raise InputError(f"this is not {self._text.encoding} text ({error})", self._path) from None

    def read(self, size: int) -> bytes:
        return self._encoded(self._text.read, size)

    def readline(self, size: int) -> bytes:
        return self._encoded(self._text.readline, size)


def is_wide(head: bytes) -> bool:
    return head.startswith(WIDE_MARKS) or (b"\0" in head[:4] and named_encoding.get() is not None)


def utf8_blocks(stream: IO[bytes], path: PathLike, size: int = 16 << 20) -> Iterator[bytes]:
    """A stream as UTF-8, in blocks of about `size` bytes that end where a line does."""
    source = Narrowed(stream, path) if is_wide(stream.peek(4)) else stream  # type: ignore[attr-defined]
    while block := source.read(size):
        rest = source.readline(MAX_RECORD_BYTES)
        if len(rest) >= MAX_RECORD_BYTES:
            raise InputError(f"a line is longer than the limit of {MAX_RECORD_BYTES >> 20} MB", path)
        yield to_utf8(block + rest, path) if source is stream else block + rest


def read_blocks(path: PathLike, size: int = 16 << 20) -> Iterator[bytes]:
    with open_bytes(path) as stream:
        blocks = utf8_blocks(stream, path, size)
        yield from bounded(blocks, stamp(path)[0], path) if Path(path).is_file() else blocks


def unix_lines(block: bytes) -> bytes:
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block


def typed_blocks(path: PathLike, size: int = 16 << 20) -> Iterator[bytes]:
    """`read_blocks`, without what typing, pasting and `cat` leave behind."""
    for block in read_blocks(path, size):
        if b"\0" in block:
            raise InputError("this is not a text file; if it is UTF-16, name that with --encoding", path)
        if not block.isascii():
            block = block.replace(codecs.BOM_UTF8, b"").replace("\xa0".encode(), b" ")
        yield unix_lines(block)


def joined_text(blocks: Iterable[bytes], path: PathLike, limit: int = MAX_WHOLE_BYTES) -> str:
    text = bytearray()
    for block in blocks:
        text += block
        if len(text) > limit:
            raise InputError(f"the file is larger than the limit of {limit >> 20} MB for its kind", path)
    return text.decode(errors="replace")


def read_text(path: PathLike, limit: int = MAX_WHOLE_BYTES) -> str:
    """A whole text file, with `\\n` for every kind of line end."""
    return joined_text(map(unix_lines, read_blocks(path)), path, limit)


def json_fault(error: ValueError | RecursionError, path: PathLike, line: int = 1) -> InputError:
    """Why a JSON text that starts on `line` could not be decoded."""
    if isinstance(error, json.JSONDecodeError):
        return InputError(f"this is not valid JSON ({error.msg})", path, line + error.lineno - 1)
    cause = "this JSON nests too deeply, or holds too long a number"
    return InputError(error.cause if isinstance(error, InputError) else cause, path, line)


def plain_name(path: PathLike) -> str:
    """The file's name without the suffix of its compression."""
    file = Path(path)
    return file.stem if file.suffix.lower() in COMPRESSED_SUFFIXES else file.name


def fingerprint(path: PathLike) -> str:
    """A short hash of a file's bytes; empty if there is no such file."""
    if not Path(path).is_file():
        return ""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def stamp(path: PathLike) -> tuple[int, ...]:
    """A file's size, and what changes when it is written to."""
    with faults_of(path):
        status = os.stat(path)  # noqa: PTH116 (a folder may hold a million files)
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino

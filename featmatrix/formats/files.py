"""The one way in which input files are opened: decompressed, as UTF-8, with faults reported by name."""

import codecs
import hashlib
import io
import lzma
import os
import sys
import zlib
from collections.abc import Iterator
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
    return stream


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


def utf8_blocks(stream: IO[bytes], path: PathLike, size: int = 16 << 20) -> Iterator[bytes]:
    """A stream as UTF-8, in blocks of about `size` bytes that end where a line does."""
    block = stream.read(size)
    is_wide = block.startswith((b"\xff\xfe", b"\xfe\xff")) or (b"\0" in block[:4] and named_encoding.get())
    while block:
        # UTF-16 cannot be cut at a newline byte, so it is one block.
        rest = stream.read(8 * MAX_RECORD_BYTES) if is_wide else stream.readline(MAX_RECORD_BYTES)
        if len(rest) == (8 if is_wide else 1) * MAX_RECORD_BYTES:
            what = "UTF-16 file" if is_wide else "line"
            raise InputError(f"a {what} is longer than the limit of {len(rest) >> 20} MB", path)
        yield to_utf8(block + rest, path)
        block = stream.read(size)


def read_blocks(path: PathLike, size: int = 16 << 20) -> Iterator[bytes]:
    with open_bytes(path) as stream:
        yield from utf8_blocks(stream, path, size)


def read_text(path: PathLike, limit: int = 4 * MAX_RECORD_BYTES) -> str:
    """A whole text file, with `\\n` for every kind of line end."""
    text = bytearray()
    for block in read_blocks(path):
        text += block
        if len(text) > limit:
            raise InputError(f"the file is larger than the limit of {limit >> 20} MB for its kind", path)
    return text.decode(errors="replace").replace("\r\n", "\n").replace("\r", "\n")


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

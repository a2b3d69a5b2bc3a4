"""The files inside tar and zip archives. Nothing is ever unpacked to disk."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from featmatrix.errors import InputError
from featmatrix.formats.files import check_expansion, faults_of, open_bytes


def archive_kind(name: str, head: bytes) -> str | None:
    if head[257:262] == b"ustar" or name.lower().endswith((".tar", ".tgz")):
        return "tar"
    is_office_file = b"[Content_Types].xml" in head or b"mimetype" in head[:60]
    return "zip" if head.startswith(b"PK\x03\x04") and not is_office_file else None


class _Forward(io.RawIOBase):
    """A member of a tar stream, which can only be read on."""

    def __init__(self, member: IO[bytes]):
        self._member = member

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._member.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def members(path: str, kind: str) -> Iterator[tuple[str, int, IO[bytes]]]:
    """The name, size and content of each regular file, in the archive's order."""
    size, expanded = Path(path).stat().st_size, 0
    for name, member_size, member in _zip_members(path) if kind == "zip" else _tar_members(path):
        expanded += member_size + 512
        check_expansion(expanded, size, path)
        yield name.removeprefix("./"), member_size, member


def _zip_members(path: str) -> Iterator[tuple[str, int, IO[bytes]]]:
    import zipfile

    with faults_of(path), Path(path).open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            for entry in archive.infolist():
                if not entry.filename.endswith("/"):
                    yield entry.filename, entry.file_size, archive.open(entry)
        except (
            RuntimeError,
            ValueError,
            OSError,
        ) as error:  # Such as a password, or a method that Python lacks.
            raise InputError(f"this zip archive cannot be read ({error})", path) from None


def _tar_members(path: str) -> Iterator[tuple[str, int, IO[bytes]]]:
    import tarfile

    class Whole(tarfile.TarInfo):
        @classmethod
        def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> "Whole":
            if len(buf) < tarfile.BLOCKSIZE:  # tarfile would take a cut between two files for the end.
                raise EOFError("the archive ends before its end mark")
            return super().frombuf(buf, encoding, errors)

    with open_bytes(path) as stream, tarfile.open(fileobj=stream, mode="r|", tarinfo=Whole) as archive:
        for entry in archive:
            if entry.isfile() and (member := archive.extractfile(entry)):
                yield entry.name, entry.size, io.BufferedReader(_Forward(member))
        while stream.read(1 << 20):  # The compression's checksum comes last.
            pass

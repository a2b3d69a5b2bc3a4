"""Crawls and folders of pages: TRECWEB, WARC, HTML files and text files."""

import math
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import IO
from urllib.parse import quote

from featmatrix.errors import InputError
from featmatrix.formats import urls
from featmatrix.formats.documents.batch import BODY, MAX_DOCUMENT_BYTES, TOO_LARGE, URL, Document, Record
from featmatrix.formats.documents.pages import Page, tidied
from featmatrix.formats.documents.registry import (
    DOC_END,
    Claim,
    Origin,
    by_suffix,
    collection_format,
    line_at,
)
from featmatrix.formats.files import to_utf8

PAGE_SUFFIXES = (".html", ".htm", ".xhtml", ".shtml")
TEXT_SUFFIXES = (".txt", ".text", ".md", ".rst")
FILE_SUFFIX = rf"(?i)({'|'.join(map(re.escape, PAGE_SUFFIXES + TEXT_SUFFIXES))})$"
"""A file's docno is its path without this."""

_USUAL_BYTES = 120_000
_WARC_BLOCK_BYTES = 1 << 16
_MAX_HEADER_BYTES = 4 << 20
_DOC_START = re.compile(rb"<doc[\s>]", re.IGNORECASE)
_DOCNO = re.compile(rb"<docno>([^<]*)</docno>", re.IGNORECASE)
_HEADER_START, _HEADER_END = re.compile(rb"<dochdr>", re.IGNORECASE), re.compile(rb"</dochdr>", re.IGNORECASE)


def _whole(stream: IO[bytes], origin: Origin) -> bytes:
    data = stream.read(_USUAL_BYTES)  # A read sets aside as much memory as it is asked for.
    if len(data) == _USUAL_BYTES:
        data += stream.read(MAX_DOCUMENT_BYTES)
    if len(data) > MAX_DOCUMENT_BYTES:
        raise InputError(TOO_LARGE, origin.path)
    return data


def _fetched(content: bytes, docno: str, url: str, headers: dict[str, str], origin: Origin) -> Page:
    kind = headers.get("content-type", "")
    if kind.lower().startswith("text/plain"):
        content = content.replace(b"&", b"&amp;").replace(b"<", b"&lt;")
    date = headers.get("last-modified") or headers.get("date", "")
    return Page(docno, tidied(content, origin.path, kind), url, urls.address(url) if url else "", date)


def _claim_trecweb(origin: Origin) -> Claim:
    return Claim.SURE if re.match(r"\s*<doc>.*<dochdr>", origin.head, re.I | re.DOTALL) else Claim.NONE


@collection_format("trecweb", _claim_trecweb, boundary=DOC_END, decodes=True)
def read_trecweb(block: bytes, origin: Origin) -> Iterator[Record]:
    position = 0
    while start := _DOC_START.search(block, position):
        end = DOC_END.search(block, start.end())
        docno = end and _DOCNO.search(block, start.end(), end.start())
        if not end or not docno or _DOCNO.search(block, docno.end(), end.start()):
            cause = (
                "has no <DOCNO>" if end and not docno else "has no </DOC>: the file is truncated or damaged"
            )
            raise InputError(f"this <DOC> {cause}", origin.path, line_at(block, start.start()))
        opening = _HEADER_START.search(block, docno.end(), end.start())
        closing = opening and _HEADER_END.search(block, opening.end(), end.start())
        header = block[opening.end() : closing.start()] if opening and closing else b""
        first, *lines = to_utf8(header, origin.path).decode().strip().splitlines() or [""]
        headers = {key.strip().lower(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
        content = block[(closing or docno).end() : end.start()]
        name = to_utf8(docno[1], origin.path).decode().strip()
        yield _fetched(content, name, first.partition(" ")[0], headers, origin)
        position = end.end()


@collection_format("warc", lambda origin: Claim.SURE if origin.head.startswith("WARC/") else Claim.NONE)
def read_warc(stream: IO[bytes], origin: Origin) -> Iterator[Record]:
    from warcio.archiveiterator import ArchiveIterator
    from warcio.exceptions import ArchiveLoadFailed
    from warcio.statusandheaders import StatusAndHeadersParserException

    blocks = origin.bounded(iter(lambda: stream.read(_WARC_BLOCK_BYTES), b""))

    class Strict:
        """warcio takes the end of a truncated gzip stream for the end of the archive."""

        left: float = _MAX_HEADER_BYTES
        """How much it may read before the next record's content. warcio is slow on an endless header."""

        def tell(self) -> int:
            return 0

        def read(self, _: int) -> bytes:
            if self.left < 0:
                limit = f"the limit of {_MAX_HEADER_BYTES >> 20} MB"
                raise InputError(f"a WARC record's headers are longer than {limit}", origin.path)
            self.left -= _WARC_BLOCK_BYTES
            try:
                return next(blocks, b"")
            except EOFError as error:
                raise OSError(str(error)) from None

    try:
        records = ArchiveIterator(source := Strict())
        records.INC_RECORD = ""  # Its warning of a wrong Content-Length, which ClueWeb09 has by the million.
        for record in records:
            source.left = math.inf
            about, http = record.rec_headers, record.http_headers
            headers = {"content-type": record.content_type or "", "date": about.get_header("WARC-Date", "")}
            if http:
                headers |= {"content-type": ""} | {key.lower(): value for key, value in http.headers}
            trec_id, url = about.get_header("WARC-TREC-ID"), about.get_header("WARC-Target-URI", "")
            is_page = bool(re.match(r"$|text/(html|plain)|application/xhtml", headers["content-type"], re.I))
            is_found = not http or http.get_statuscode().startswith("2")
            is_fetched = record.rec_type in ("response", "resource", "conversion") and url.startswith("http")
            is_wanted = trec_id or (is_fetched and is_page and is_found)
            content = _whole(record.content_stream(), origin) if is_wanted else b""
            while record.raw_stream.read(1 << 20):
                pass
            if getattr(record.raw_stream, "limit", 1):
                raise EOFError
            source.left = _MAX_HEADER_BYTES
            if is_wanted:
                yield _fetched(content, trec_id or url.replace(" ", "%20"), url, headers, origin)
    except (ArchiveLoadFailed, StatusAndHeadersParserException, EOFError, AttributeError, OverflowError):
        raise InputError("a WARC record is truncated or damaged", origin.path) from None


def _docno(origin: Origin) -> str:
    return re.sub(FILE_SUFFIX, "", origin.name)


def _url(origin: Origin) -> str:
    base = origin.options.base_url
    return f"{base.rstrip('/')}/{quote(origin.name, errors='replace')}" if base else ""


def _claim_html(origin: Origin) -> Claim:
    looks_so = not origin.name.lower().endswith(TEXT_SUFFIXES) and re.match(
        r"\s*<(!doctype )?html", origin.head, re.I
    )
    return Claim.PAGE if looks_so else by_suffix(Claim.PAGE, *PAGE_SUFFIXES)(origin)


@collection_format("html", _claim_html, one_document=True)
def read_html(stream: IO[bytes], origin: Origin) -> Iterator[Record]:
    url = _url(origin)
    address = urls.address(url or "/" + quote(origin.name, errors="replace"))
    yield Page(_docno(origin), tidied(_whole(stream, origin), origin.path), url, address)


def may_be_text(name: str) -> bool:
    """Whether the name has a text's suffix, or none of letters, as `51060` and `mail.12` have not."""
    suffix = PurePosixPath(name).suffix.lower()
    return suffix in TEXT_SUFFIXES or not suffix[1:].isalpha()


def _claim_text(origin: Origin) -> Claim:
    is_text = origin.name.lower().endswith(TEXT_SUFFIXES) or (
        may_be_text(origin.name) and origin.head.strip() and "\0" not in origin.head
    )
    return Claim.TEXT if is_text else Claim.NONE


@collection_format("text", _claim_text, one_document=True)
def read_text_file(stream: IO[bytes], origin: Origin) -> Iterator[Record]:
    fields = {BODY: to_utf8(_whole(stream, origin), origin.path), URL: _url(origin).encode()}
    yield Document(_docno(origin), fields)

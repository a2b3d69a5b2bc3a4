"""Which of the files that the user points at hold documents, and how to share them out among tasks."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from featmatrix.errors import InputError, count, some
from featmatrix.formats.documents import datasets
from featmatrix.formats.documents.archives import archive_kind, members
from featmatrix.formats.documents.listing import File
from featmatrix.formats.documents.reading import (
    BLOCK_BYTES,
    DATASET,
    HEAD_BYTES,
    Part,
    head_text,
    next_record,
)
from featmatrix.formats.documents.registry import FORMATS, Claim, Origin, ReadOptions
from featmatrix.formats.documents.web import PAGE_SUFFIXES, TEXT_SUFFIXES, may_be_text
from featmatrix.formats.files import COMPRESSED_SUFFIXES, open_bytes

_HIDDEN = re.compile(r"(^|/)(\.[^/]|__MACOSX/|Thumbs\.db$|desktop\.ini$|~\$)")
_ABOUT_THE_DATA = re.compile(
    r"(^|/)(read[_.]?me[^/]*|(licen[cs]e|copyright|copying)(\.\w+)?)$", re.IGNORECASE
)
_NOT_DOCUMENTS = re.compile(
    r"(^|[/._-])(qrels?|(doc)?queries|query(?=\.text)|qry|topics|(qidpid)?triples|top1000?)([/._-]|$)",
    re.IGNORECASE,
)
_TASK_TEXT = re.compile(r"(^|/)(qrels?([._-][^/]*)?|(queries|topics)(\.te?xt)?)$", re.IGNORECASE)
_MEDIA = (
    ".png",
    ".jpg",
    ".jpeg",
    ".gif",
    ".svg",
    ".ico",
    ".pdf",
    ".js",
    ".css",
    ".woff",
    ".woff2",
    ".ttf",
    ".dtd",
)
_COMPRESSION_RATIO = 4


@dataclass(frozen=True)
class _Candidate:
    file: File
    name: str
    size: int
    format: str = ""
    claim: Claim = Claim.NONE
    archive: str | None = None
    member: str = ""


def _recognised(candidate: _Candidate, head: bytes, options: ReadOptions) -> _Candidate:
    name = candidate.name
    path = candidate.file.path + (f"/{candidate.member}" if candidate.member else "")
    origin = Origin(path, name, options, head_text(head))
    if name.lower().endswith(PAGE_SUFFIXES) and "<docno" not in origin.head[:200].lower():
        return replace(candidate, format="html", claim=Claim.PAGE)
    best, claim = "", Claim.NONE
    for format_name, known in FORMATS.items():
        if claim < Claim.SURE and (own := known.claim(origin)) > claim:
            best, claim = format_name, own
    is_among_others = bool(candidate.file.name or candidate.member)
    if is_among_others and (
        _ABOUT_THE_DATA.search(name) or (claim == Claim.TEXT and _TASK_TEXT.search(name))
    ):
        claim = Claim.NONE
    elif is_among_others and claim > Claim.PAGE and best not in ("trec", "trecweb", "warc"):
        if _NOT_DOCUMENTS.search(name):
            claim = Claim.NONE
        elif name.lower().endswith(TEXT_SUFFIXES):  # Perhaps only a text that quotes a table.
            claim = Claim.LIKELY
    return replace(candidate, format=best, claim=claim)


def _plain(name: str) -> str:
    return name.rpartition(".")[0] if name.lower().endswith(COMPRESSED_SUFFIXES) else name


def _is_site(files: list[File]) -> bool:
    """Whether pages so outweigh all else that the other files need not be looked into."""
    pages = [file.stamp[0] for file in files if file.name.lower().endswith(PAGE_SUFFIXES)]
    others = [file.stamp[0] for file in files if not file.name.lower().endswith(PAGE_SUFFIXES + _MEDIA)]
    return len(pages) >= 100 and sum(pages) > sum(others)


def _candidates(file: File, options: ReadOptions, is_site: bool) -> Iterator[_Candidate]:
    itself = _Candidate(file, _plain(file.name or Path(file.path).name), file.stamp[0])
    if _HIDDEN.search(file.name) or file.name.lower().endswith(_MEDIA):
        yield itself
        return
    if file.name.lower().endswith(PAGE_SUFFIXES):
        yield replace(itself, format="html", claim=Claim.PAGE)
        return
    if is_site and not itself.name.lower().endswith(PAGE_SUFFIXES):
        yield itself
        return
    with open_bytes(file.path) as stream:
        head = stream.read(HEAD_BYTES)
    if not (kind := archive_kind(itself.name, head)):
        yield _recognised(itself, head, options)
        return
    inside = []
    for name, size, member in members(file.path, kind):
        candidate = _Candidate(file, _plain(name), size, archive=kind, member=name)
        if not _HIDDEN.search(name) and not name.lower().endswith(_MEDIA):
            with open_bytes(f"{file.path}/{name}", member) as stream:
                candidate = _recognised(candidate, stream.read(HEAD_BYTES), options)
        inside.append(candidate)
    # An archive of a folder names its files as the folder itself would.
    tops = {one.name.partition("/")[0] + "/" for one in inside if not _HIDDEN.search(one.name)}
    top = tops.pop() if len(tops) == 1 else ""
    yield from (replace(one, name=one.name.removeprefix(top)) for one in inside)


def _chosen(candidates: list[_Candidate]) -> list[_Candidate]:
    """The files of the surest kind, unless they are a few strays among a mass of pages or texts."""
    files, sizes = Counter(one.claim for one in candidates), Counter[Claim]()
    for one in candidates:
        sizes[one.claim] += one.size
    best = max(files, default=Claim.NONE)
    for claim in (Claim.PAGE, Claim.TEXT):
        is_many = files[claim] > 10 * files[best]
        if best == Claim.LIKELY:
            prevails = is_many or (files[claim] > files[best] and 3 * sizes[claim] > sizes[best])
        else:
            prevails = is_many and sizes[claim] > sizes[best]
        if best > claim and prevails:
            best = claim
    if best == Claim.TEXT:  # A text that happens to look like a table is one of the texts.
        texts = (one for one in candidates if one.claim not in (Claim.NONE, Claim.PAGE))
        return [replace(one, format="text") for one in texts if may_be_text(one.name)]
    return [one for one in candidates if best and one.claim == best]


def _parts_of_file(candidate: _Candidate) -> Iterator[Part]:
    file, boundary = candidate.file, FORMATS[candidate.format].boundary
    is_compressed = candidate.name != (file.name or Path(file.path).name)
    weight = candidate.size * (_COMPRESSION_RATIO if is_compressed else 1)
    whole = Part(file.path, file.stamp, ((candidate.name, candidate.format, ""),), weight)
    if boundary is None or candidate.size < 2 * BLOCK_BYTES:
        yield whole
        return
    with open_bytes(file.path) as stream, Path(file.path).open("rb") as raw:
        head = raw.read(HEAD_BYTES)
        if stream.read(HEAD_BYTES) != head or b"\0" in head[:4]:  # Compressed or UTF-16: it cannot be cut.
            yield whole
            return
        start = 0
        while start < candidate.size:
            raw.seek(start + BLOCK_BYTES)
            end = min(start + BLOCK_BYTES + next_record(raw, boundary, file.path)[1], candidate.size)
            yield replace(whole, weight=end - start, span=(start, end))
            start = end


def plan(
    sources: Sequence[str], files: Sequence[list[File]], options: ReadOptions
) -> tuple[list[Part], list[str]]:
    """The parts to read, and notices of the files that are not read."""
    parts, notices = list[Part](), []
    for source, listed in zip(sources, files, strict=True):
        if source.startswith(datasets.PREFIX):
            parts.append(Part(source, listed[0].stamp, ((source, DATASET, ""),), 0))
            continue
        is_site = _is_site(listed)
        candidates = [one for file in listed for one in _candidates(file, options, is_site)]
        chosen = _chosen(candidates)
        if not chosen:
            raise InputError("no documents here: no file is in a format for collections", source)
        read = {(one.file.path, one.member) for one in chosen}
        if skipped := [one.name for one in candidates if (one.file.path, one.member) not in read]:
            why = "as not documents, or of another kind than the rest"
            notices.append(f"Skipped {count(len(skipped), 'file')} in {source}, {why}: {some(skipped)}")
        in_archives: dict[File, list[_Candidate]] = {}
        for one in chosen:
            if one.archive:
                in_archives.setdefault(one.file, []).append(one)
            else:
                parts += _parts_of_file(one)
        for file, inside in in_archives.items():
            contents = tuple((one.name, one.format, one.member) for one in inside)
            weight = sum(one.size for one in inside)
            parts.append(Part(file.path, file.stamp, contents, weight, archive=inside[0].archive))
    # A file named twice, or also through its folder, is read once.
    return sorted(
        {(part.path, part.span): part for part in parts}.values(), key=lambda p: (p.path, p.span)
    ), notices

"""URLs: their types, and the addresses by which links are matched to pages."""

import re
from enum import IntEnum
from functools import lru_cache
from itertools import chain
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featmatrix.arrays import Longs, offsets_of
from featmatrix.formats.columns import strings, take, to_numpy

_SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]*):")
_HOST_AND_REST = re.compile(r"(?:[a-zA-Z][a-zA-Z0-9+.-]*://|//)?([^/?#]*)(.*)", re.DOTALL)
_PLAIN_PATH = re.compile(r"/?((?:\.\./)*+)((?:\w[\w.-]*+/)*+)(\w[\w.-]*+|)")
_INDEX_PAGES = ("index.html", "index.htm")


class UrlType(IntEnum):
    ROOT = 0
    SUBROOT = 1
    PATH = 2
    FILE = 3


def _host_and_rest(url: str) -> tuple[str, str]:
    match = _HOST_AND_REST.match(url.strip())
    assert match
    return match[1], match[2]


def url_type(url: str) -> int:
    """0 for a site's root, 1 for a folder under it, 2 for a deeper folder and 3 for a file."""
    path = _host_and_rest(url)[1]
    if path.endswith("/index.html"):
        path = path.removesuffix("index.html")
    if "?" in path or "#" in path or (path and not path.endswith("/")):
        return UrlType.FILE.value
    return min(max(path.count("/") - 1, 0), UrlType.PATH.value)


def _tidy(reference: str) -> tuple[int, str]:
    """A relative path and query, as the number of folders that it climbs and what follows from there."""
    if plain := _PLAIN_PATH.fullmatch(reference):
        return len(plain[1]) // 3, plain[2] + ("" if plain[3] in _INDEX_PAGES else plain[3])
    path, mark, query = reference.partition("?")
    climbs, names = 0, list[str]()
    steps = unquote(path).split("/")
    for name in steps:
        if name == "..":
            climbs += not names
            del names[-1:]
        elif name not in (".", ""):
            names.append(name)
    if steps[-1] in _INDEX_PAGES:
        names[-1] = ""
    elif steps[-1] in ("", ".", ".."):
        names.append("")
    return climbs, "/".join(names) + mark + query


def address(url: str) -> str:
    """One spelling for a page: no scheme, default port, fragment, dot steps or `index.html`."""
    host, rest = _host_and_rest(url.partition("#")[0])
    return host.lower().removesuffix(":80").removesuffix(":443") + "/" + _tidy(rest)[1]


_ELSEWHERE, _SAME_PAGE, _FROM_ROOT, _FROM_FOLDER = range(4)
_DEEPEST = 1000


@lru_cache(maxsize=1 << 17)
def _route(href: str) -> tuple[int, str]:
    """Where a link starts from, and what to append. Past _FROM_FOLDER, it first climbs so many folders."""
    href = href.strip().partition("#")[0]
    scheme = _SCHEME.match(href)
    if not href or (scheme and scheme[1].lower() not in ("http", "https")):
        return _ELSEWHERE, ""
    if scheme or href.startswith("//"):
        return _ELSEWHERE, address(href)
    if href.startswith("?"):
        return _SAME_PAGE, href
    climbs, rest = _tidy(href)
    return _FROM_ROOT if href.startswith("/") else _FROM_FOLDER + climbs, rest


def _origins(base: str) -> list[str]:
    page = base.partition("?")[0]
    names = page.split("/", _DEEPEST)[:-1] or [""]
    return ["", page, names[0] + "/", *("/".join(names[:depth]) + "/" for depth in range(len(names), 0, -1))]


def resolve(hrefs: pa.Array, bases: list[str], owners: Longs) -> pa.Array:
    """The address of each link, on the page at its owner's place in `bases`; empty if it leads to no page.

    A site repeats its links on every page, so each distinct one is parsed once.
    """
    distinct = hrefs.dictionary_encode()
    routes, rows = list(map(_route, distinct.dictionary.to_pylist())), to_numpy(distinct.indices)
    origins = list(map(_origins, bases))
    offsets = offsets_of(list(map(len, origins)))
    steps = np.array([step for step, _ in routes], np.int64)[rows]
    starts = take(
        strings(list(chain(*origins))), np.minimum(offsets[owners] + steps, offsets[owners + 1] - 1)
    )
    return pc.binary_join_element_wise(
        starts, take(strings([rest for _, rest in routes]), rows), strings([""])[0]
    )

"""URLs: their types, and the addresses by which links are matched to pages."""

import re
from enum import IntEnum
from functools import lru_cache
from urllib.parse import unquote

_SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]*):")
_HOST_AND_REST = re.compile(r"(?:[a-zA-Z][a-zA-Z0-9+.-]*://|//)?([^/?#]*)(.*)", re.DOTALL)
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


_ELSEWHERE, _SAME_PAGE, _FROM_ROOT = 0, 1, 2


@lru_cache(maxsize=1 << 17)
def _route(href: str) -> tuple[int, str] | None:
    """Where a link starts from, as a place in `resolve`'s list, and what to append. None if it is no link."""
    href = href.strip().partition("#")[0]
    scheme = _SCHEME.match(href)
    if not href or (scheme and scheme[1].lower() not in ("http", "https")):
        return None
    if scheme or href.startswith("//"):
        return _ELSEWHERE, address(href)
    if href.startswith("?"):
        return _SAME_PAGE, href
    climbs, rest = _tidy(href)
    return (_FROM_ROOT if href.startswith("/") else _FROM_ROOT + 1 + min(climbs, _DEEPEST)), rest


_DEEPEST = 32


def resolve(hrefs: list[str], base: str) -> list[str]:
    """The address of each link on the page at the address `base`; empty for one that leads to no other page.

    A site repeats its links on every page, so each is parsed once and only joined to the page's folder here.
    """
    page = base.partition("?")[0]
    names = page.split("/")[:-1]
    folders = ["/".join(names[:depth]) + "/" for depth in range(len(names), 0, -1)[: _DEEPEST + 1]]
    root = names[0] + "/"
    origins = ["", page, root, *folders, *[root] * _DEEPEST]
    return [origins[route[0]] + route[1] if route else "" for route in map(_route, hrefs)]

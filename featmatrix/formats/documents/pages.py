"""An HTML page as a document: its title, headings, text and links."""

import codecs
import re

from featmatrix.errors import InputError
from featmatrix.formats import urls
from featmatrix.formats.documents.batch import BODY, HEADINGS, TITLE, URL, Document
from featmatrix.formats.files import named_encoding, to_utf8

MAX_UNCLOSED_TAGS = 20_000
"""Building a tree takes time in the square of its depth."""

_CHARSET = re.compile(rb"""charset\s*=\s*["']?([\w:.-]+)""", re.IGNORECASE)
_NOT_TEXT = ["script", "style", "template", "noembed", "iframe"]
_WITHIN_WORDS = ["b", "i", "u", "em", "strong", "font", "big", "small", "mark", "wbr"]
_NESTING_TAG = re.compile(rb"<(/?)(?:div|span|table|ul|ol|dl|blockquote|section|center|b|i|font)[\s>]", re.I)


def _utf8(html: bytes, content_type: str, path: str) -> bytes:
    """The page in UTF-8, from the character set that it or its header declares."""
    declared = _CHARSET.search(content_type.encode() + b" " + html[:1024])
    if declared and not named_encoding.get() and not html.startswith(codecs.BOM_UTF8):
        try:
            name = codecs.lookup(declared[1].decode()).name
            if name == "utf-8":
                return html
            # Pages that declare one of these are so often in another that their bytes must decide.
            if not name.startswith(("utf", "ascii", "iso8859-1", "cp1252")) or name.startswith("iso8859-15"):
                return html.decode(name, "replace").encode(errors="replace")
        except (LookupError, UnicodeError):
            pass
    return to_utf8(html, path)


def _refuse_deep_nesting(html: bytes, path: str) -> None:
    depth = 0
    for closes in _NESTING_TAG.findall(html):
        depth = max(depth - 1, 0) if closes else depth + 1
        if depth > MAX_UNCLOSED_TAGS:
            raise InputError(f"a page nests more than the limit of {MAX_UNCLOSED_TAGS:,} tags", path)


def read_page(html: bytes, docno: str, url: str, address: str, path: str, content_type: str = "") -> Document:
    from selectolax.lexbor import LexborHTMLParser

    html = _utf8(html, content_type, path)
    if len(html) > 10 * MAX_UNCLOSED_TAGS and html.count(b"<") - 2 * html.count(b"</") > MAX_UNCLOSED_TAGS:
        _refuse_deep_nesting(html, path)
    tree = LexborHTMLParser(html)
    tree.strip_tags(_NOT_TEXT)
    document = Document(docno, {URL: url.encode()} if url else {}, address=address)
    if titles := tree.tags("title"):
        document.fields[TITLE] = titles[0].text().encode()
        titles[0].decompose()
    if tree.body is None:
        return document

    # Each text node ends a word, as in cells and lists, except where emphasis falls within one.
    tree.unwrap_tags(_WITHIN_WORDS, delete_empty=True)
    tree.merge_text_nodes()
    document.fields[BODY] = tree.body.text(separator=" ").encode()
    headings = tree.css("h1,h2,h3,h4,h5,h6")
    document.fields[HEADINGS] = " ".join([heading.text(separator=" ") for heading in headings]).encode()

    for base in tree.tags("base")[:1]:
        address = urls.resolve([base.attrs.get("href") or ""], address)[0] or address
    links = tree.tags("a")
    document.targets = urls.resolve([link.attrs.get("href") or "" for link in links], address)
    document.anchors = [link.text(separator=" ") for link in links]
    return document

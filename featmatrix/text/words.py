"""Text into words: runs of letters and digits, normalised and case-folded, in any script."""

import re
import unicodedata
from functools import cache, partial
from typing import Literal, NamedTuple

import numpy as np

from featmatrix.arrays import Array

_STOP, _NOTHING = ord("."), 0
_ZERO_WIDTH_SPACE = "\u200b"
_CJK = np.array(
    [0x3005, 0x3006, 0x3040, 0x3100, 0x3400, 0x4DC0, 0x4E00, 0xA000, 0xF900, 0xFB00, 0x20000, 0x323B0]
)
"""Where each range of kana and Han characters starts and ends."""
# What the compiled scanner takes for a word, and for a space.
_WORD = re.compile(r"[^\x00-/:-`{-\x7f]+")
_WORD_OR_SPACE = re.compile(rf"({_WORD.pattern})|[\t-\r\x1c- ]+")


class Word(NamedTuple):
    text: str
    joined: bool
    """No space parts it from the word before, as with `mail` in `e-mail`."""


@cache
def _replacement(code: int) -> int:
    character = chr(code)
    category = unicodedata.category(character)
    if category[0] in "LNM" and not "\ufe00" <= character <= "\ufe0f":
        return code
    if character.isspace() or character == _ZERO_WIDTH_SPACE:
        return code if character == "\n" else ord(" ")
    return _NOTHING if category in ("Cf", "Mn") else _STOP  # Soft hyphens and variation selectors vanish.


def _classified(text: str) -> Array:
    """The code points of words as they are, and the others as spaces and stops."""
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    table = np.zeros(codes.max(initial=0) + 1, np.uint32)
    table[codes] = 1
    used = np.flatnonzero(table)
    table[used] = [_replacement(code) for code in used.tolist()]
    replaced = table.take(codes)
    return replaced[replaced != _NOTHING]  # type: ignore[no-any-return]


def _text(codes: Array) -> str:
    return codes.tobytes().decode("utf-32-le")


def _in_bigrams(codes: Array) -> Array:
    """Chinese and Japanese have no spaces: `abcd` becomes `.ab.bc.cd.`, and a lone `a` becomes `.a.`."""
    is_cjk = np.zeros(len(codes) + 2, bool)
    is_cjk[1:-1] = np.searchsorted(_CJK, codes, "right") & 1
    before, own, after = is_cjk[:-2], is_cjk[1:-1], is_cjk[2:]
    sizes = 1 + own.astype(np.int64) + (own & (before == after))
    written, starts = np.repeat(codes, sizes), np.cumsum(sizes) - sizes
    written[starts[own & ~before]] = _STOP
    written[starts[own & before] + 1] = _STOP
    written[starts[own & ~before & ~after] + 2] = _STOP
    return written


def _in_form(form: Literal["NFC", "NFKC"], text: str) -> str:
    """Line by line, since most lines need no change, and that is quick to tell."""
    return "\n".join(map(partial(unicodedata.normalize, form), text.split("\n")))


def normalised(text: str) -> str:
    """The text in a form whose words an ASCII-minded scanner finds. Lines stay lines."""
    if text.isascii():
        return text.lower()
    # Symbols go before normalisation too, which would make letters of ™ and the like.
    folded = _in_form("NFKC", _text(_classified(text))).casefold().replace("i\u0307", "i")
    return _text(_in_bigrams(_classified(_in_form("NFC", folded))))


def words(text: str) -> list[Word]:
    found, after_space = [], True
    for word in _WORD_OR_SPACE.findall(normalised(text)):
        if word:
            found.append(Word(word, not after_space))
        after_space = not word
    return found


def bare_words(text: str) -> list[str]:
    return _WORD.findall(normalised(text))


def unbroken_words(text: str) -> list[str]:
    """The words with punctuation deleted rather than split at, so that `e-mail` is `email`."""
    return "".join(word.text if word.joined else " " + word.text for word in words(text)).split()

"""Text into words: runs of letters and digits, normalised and case-folded, in any script."""

import re
import unicodedata
from typing import NamedTuple

_SPACE, _PUNCTUATION = " ", "."
_ZERO_WIDTH_SPACE = "\u200b"
_CJK = "\u3005\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_PIECE = re.compile(rf"( )|([{_CJK}]+)|([^ .{_CJK}]+)")
# A raw word is what the compiled scanner finds: ASCII letters and digits, and everything beyond ASCII.
_RAW_WORD_OR_SPACE = re.compile(r"[0-9A-Za-z\x80-\U0010ffff]+|[\t-\r\x1c- ]+")


class Word(NamedTuple):
    text: str
    joined: bool
    """No space parts it from the word before, as with `mail` in `e-mail`."""


class _CharacterClasses(dict[int, str]):
    """For `str.translate`: a word's characters stay, and the others become a space, a stop or nothing."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if character.isspace() or character == _ZERO_WIDTH_SPACE:
            kept = _SPACE
        elif category == "Cf" or "\ufe00" <= character <= "\ufe0f":  # Soft hyphens, variation selectors.
            kept = ""
        else:
            kept = character if category[0] in "LNM" else _PUNCTUATION
        self[code] = kept
        return kept


_CLASSES = _CharacterClasses()


def split_raw_word(raw: str) -> tuple[list[Word], bool]:
    """The words in a raw word, and whether a space follows the last of them."""
    # Symbols go before normalisation too, which would make letters of ™ and the like.
    folded = unicodedata.normalize("NFKC", raw.translate(_CLASSES)).casefold().replace("i\u0307", "i")
    found, after_space = [], False
    for space, ideographs, letters in _PIECE.findall(
        unicodedata.normalize("NFC", folded).translate(_CLASSES)
    ):
        if space:
            after_space = True
            continue
        bigrams = [ideographs[i : i + 2] for i in range(len(ideographs) - 1)]
        for piece in bigrams or [letters or ideographs]:
            found.append(Word(piece, not after_space))
            after_space = False
    return found, after_space


def words(text: str) -> list[Word]:
    found, after_space = [], True
    for raw in _RAW_WORD_OR_SPACE.findall(text):
        if not raw.isascii():
            pieces, ends_in_space = split_raw_word(raw)
            for piece in pieces:
                found.append(Word(piece.text, piece.joined and not after_space))
                after_space = False
            after_space |= ends_in_space
        elif raw.isalnum():
            found.append(Word(raw.lower(), not after_space))
            after_space = False
        else:
            after_space = True
    return found


def unbroken_words(text: str) -> list[str]:
    """The words with punctuation deleted rather than split at, so that `e-mail` is `email`."""
    return "".join(word.text if word.joined else " " + word.text for word in words(text)).split()

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import featmatrix
from featmatrix.errors import InputError
from featmatrix.text.analysis import Analyzer, stop_list
from featmatrix.text.scanner import MOST_WORDS_A_BYTE, scan
from featmatrix.text.words import normalised, words

AWKWARD = "aB1 \n-.'é\u0301ß\xa0’—™\xad\u200b河里水カ한İﬁ①\ufe0f\0"


def scanned(texts):
    data = [text.encode() for text in texts]
    ends = np.cumsum([len(one) for one in data])
    found = scan([(np.frombuffer(b"".join(data), np.uint8), np.append(0, ends[:-1]), ends)])
    assert len(set(found.words)) == len(found.words)
    tokens = [(found.words[code >> 1], bool(code & 1)) for code in found.codes]
    return [tokens[start:end] for start, end in zip(found.offsets, found.offsets[1:], strict=False)]


@given(st.lists(st.text(AWKWARD, max_size=30) | st.text(max_size=30), min_size=1, max_size=8))
def test_documents_and_topics_are_split_alike(texts):
    assert scanned(texts) == [words(text) for text in texts]


def test_long_words_that_differ_late_and_more_words_than_the_first_table_holds():
    many = [f"{'w' * (n % 20)}{n}" for n in range(400_000)]
    assert [word for word, _ in scanned([" ".join(many)])[0]] == many


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("E-mail, owl's", "e mail owl s"),
        ("河里有水獭", "河里 里有 有水 水獭"),
        ("Linux内核 水 v2", "linux 内核 水 v2"),
        ("Linux™ co\xadoperate ﬁsh", "linux cooperate fish"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
    ],
)
def test_words(text, expected):
    assert [word.text for word in words(text)] == expected.split()


@pytest.mark.parametrize(
    ("document", "query"),
    [
        ("cafe\u0301", "café"),
        ("STRASSE", "straße"),
        ("“owl’s”", "owl's"),
        ("sea\xa0otter", "otter"),
        ("河里有水獭", "水獭"),
        ("カワウソが好き", "カワウソ"),
    ],
)
def test_spellings_that_match(document, query):
    assert list(featmatrix.search({"a": document, "b": "elk"}, {"1": query}).docno) == ["a"]


def test_another_language_has_its_stems_and_no_english_stop_words():
    assert Analyzer.of("german", None).terms("Häuser was Haus") == ["haus", "was", "haus"]
    with pytest.raises(InputError, match="did you mean 'german'"):
        Analyzer.of("germann", None)


def test_stop_lists():
    assert stop_list("The, of # why\ndon't | note\nwell-known\n") == {"the", "of", "don", "t"}


def test_no_character_makes_more_words_than_the_scanner_has_room_for():
    characters = [chr(code) for code in range(128, 0x110000) if not 0xD800 <= code < 0xE000]
    lines = normalised("\n".join(character * 2 for character in characters)).split("\n")
    for character, line in zip(characters, lines, strict=True):
        assert len(line.replace(".", " ").split()) < MOST_WORDS_A_BYTE * 2 * len(character.encode())

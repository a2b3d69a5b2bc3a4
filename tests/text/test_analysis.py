import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import featmatrix
from featmatrix.errors import InputError
from featmatrix.formats.columns import strings
from featmatrix.text.analysis import Analyzer, stop_list
from featmatrix.text.scanner import scan
from featmatrix.text.terms import terms_of
from featmatrix.text.vocabulary import Vocabulary, places_in_sorted, sorted_order
from featmatrix.text.words import words

AWKWARD = "aB1 \n-.'é\u0301ß\xa0’—™\xad\u200b河里水カ한İﬁ①\ufe0f\0"


def scanned(texts):
    data = [text.encode() for text in texts]
    ends = np.cumsum([len(one) for one in data])
    found = scan([(np.frombuffer(b"".join(data), np.uint8), np.append(0, ends[:-1]), ends)])
    assert len(set(found.words)) == len(found.words)
    spelled = found.words.to_pylist()
    tokens = [(spelled[code >> 1], bool(code & 1)) for code in found.codes]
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


def test_text_with_more_words_than_prose_has():
    texts = ["a b c " * 5000, "\ufdfa" * 300, "x" * 30 + "." * 20 + "y" + "." * 8 + " ." + "z"]
    assert scanned(texts) == [words(text) for text in texts]


def test_every_ascii_character_at_every_place_of_a_block():
    texts = [f"{'a' * place}{chr(code)}b" for code in range(128) for place in range(10)]
    assert scanned(texts) == [words(text) for text in texts]


WORD_LISTS = st.lists(
    st.text("abé", max_size=3).map(lambda end: "prefixed" * (len(end) % 3) + end), max_size=30
)


@given(WORD_LISTS, WORD_LISTS)
def test_distinct_words_and_their_order(first, second):
    vocabulary = Vocabulary(0, 0)
    places = [vocabulary.numbers(strings(own)) for own in (first, second)]
    found = vocabulary.words
    expected = list(dict.fromkeys(first + second))
    assert found.to_pylist() == expected
    assert [expected[place] for own in places for place in own] == first + second
    assert [expected[place] for place in sorted_order(found)] == sorted(expected)
    known = sorted(set(first))
    sought = places_in_sorted(strings(second), strings(known))
    assert sought.tolist() == [known.index(word) if word in known else -1 for word in second]


@given(
    st.lists(
        st.lists(st.sampled_from(["the", "owls", "running", "s", "häuser", "v2", "skies"]), unique=True),
        max_size=4,
    )
)
def test_remembered_stems_are_those_of_the_analyzer_at_hand(vocabularies):
    for analyzer in (Analyzer(), Analyzer("porter", frozenset()), Analyzer.of("german", None)):
        for vocabulary in vocabularies:
            terms, places = terms_of(strings(vocabulary), analyzer)
            assert terms.to_pylist() == list(dict.fromkeys(["", *analyzer.stems(vocabulary)]))
            assert [terms[place].as_py() for place in places] == analyzer.stems(vocabulary)

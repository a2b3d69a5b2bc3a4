import pytest
from hypothesis import given
from hypothesis import strategies as st

from featmatrix.report.pages.snippets import SNIPPET_WORDS, Document, Marker, Passages, marked
from featmatrix.text.analysis import Analyzer


@pytest.mark.parametrize(
    ("query", "text", "expected"),
    [
        ("the running owl", "The Owls’ run, and an elk", ["Owls", "run"]),
        ("café straße", "CAFE\u0301 in der STRASSE", ["CAFE\u0301", "STRASSE"]),
        ("水獭", "河里有水獭", ["水", "獭"]),
        ("#weight( 0.5 owl.(title) 0.5 #1( elk.body ) )", "weight title body 1 5 owl elk", ["elk", "owl"]),
    ],
)
def test_words_are_marked_as_the_analysis_matches_them(query, text, expected):
    forms = Marker(Analyzer().terms, [Document("", "", text)]).forms(query)
    assert marked(forms, [text]) == expected


def test_a_repeated_title_is_set_aside():
    fields = {"title": "An owl", "body": "Home An owl It hunts."}
    assert Document.of(fields) == ("An owl", "", "Home An owl It hunts.", "")
    assert Document.of(fields | {"headings": "An owl"}) == ("An owl", "", "It hunts.", "Home")


@given(st.lists(st.sampled_from(["owl", "elk", "fox", *["x"] * 40]), min_size=20, max_size=150))
def test_no_stretch_holds_more_query_terms_than_the_snippet(words):
    forms = {word: word for word in ("owl", "elk", "fox")}
    snippet = Passages(" ".join(words)).best(forms).strip("… \xa0")
    best = max(len(forms.keys() & words[at : at + SNIPPET_WORDS - 4]) for at in range(len(words)))
    assert snippet in " ".join(words)
    assert len(snippet.split()) == min(len(words), SNIPPET_WORDS)
    assert len(forms.keys() & snippet.split()) >= best

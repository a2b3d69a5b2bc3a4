import pytest

from featmatrix.errors import InputError
from featmatrix.formats.columns import strings
from featmatrix.formats.ids import match_docnos, match_ids, match_topics, respell_docnos


def test_leading_zeros_are_set_aside_only_where_that_is_unambiguous():
    assert match_ids(["051", "0001", "0", "EA1", "9"], ["51", "1", "000", "EA01"]) == {
        "051": "51",
        "0001": "1",
        "0": "000",
    }
    assert match_ids(["007", "7"], ["7"]) == {"7": "7"}
    assert match_ids(["07"], ["7", "007"]) == {}


def test_files_that_share_no_topic_are_refused_with_ids_of_each():
    with pytest.raises(InputError, match=r"a.run has 1, 2, 3, ….*qrels has T1"):
        match_topics(["1", "2", "3", "4"], ["T1"], "a.run", "qrels")


def test_qrels_that_count_topics_by_position_are_refused():
    with pytest.raises(InputError, match="--topic-ids position"):
        match_topics(["001", "002", "004", "008"], ["1", "2", "3", "4"], "topics", "qrels")
    assert len(match_topics(["2", "3", "4", "5"], ["1", "2", "3", "4"], "topics", "qrels")) == 3
    assert len(match_topics(["1", "2", "8"], ["1", "2", "3", "4"], "topics", "qrels")) == 2


@pytest.mark.parametrize(
    ("ours", "collection", "places"),
    [
        (["0046", "1410", "0046", "x"], ["1410", "46"], [1, 0, 1, -1]),
        (["46"], ["0046"], [0]),
        (["007", "7", "07"], ["7", "007"], [1, 0, -1]),
        (["007", "7"], ["7"], [-1, 0]),
        (["07"], ["7", "007"], [-1]),
        (["my%20notes.txt"], ["a", "my notes.txt"], [1]),
        (["a"], [], [-1]),
        ([], ["a"], []),
    ],
)
def test_docnos_are_found_in_a_collection(ours, collection, places):
    assert match_docnos(strings(ours), strings(collection)).tolist() == places


@pytest.mark.parametrize(
    ("run", "qrels", "respelled"),
    [
        (["46", "1410", "5"], ["0046", "1410"], ["0046", "1410", "5"]),
        (["0046", "0005"], ["46", "1410"], ["46", "0005"]),
        (["007", "12"], ["7", "12"], ["007", "12"]),
        (["007", "abc"], ["7"], ["007", "abc"]),
        (["7", "007"], ["007"], ["7", "007"]),
    ],
)
def test_a_run_is_respelled_only_if_one_side_pads_all_its_numbers(run, qrels, respelled):
    assert respell_docnos(strings(run), strings(qrels)).to_pylist() == respelled


def test_full_width_digits_are_the_same_number():
    assert match_ids(["\uff10\uff15\uff11", "52"], ["51", "52"]) == {"\uff10\uff15\uff11": "51", "52": "52"}

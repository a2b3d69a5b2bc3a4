import lzma

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from featmatrix.errors import InputError
from featmatrix.formats import pair_sources, priors
from featmatrix.formats.columns import strings
from featmatrix.formats.priors import read_edges, read_keep_list, read_prior, read_spam

WANTED = strings(["007", "absent", "7", "007"])


@pytest.fixture
def write(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "file.txt").write_bytes(text.encode(encoding))
        return tmp_path / "file.txt"

    return write


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "7 -1.5\n007 2\nother -20\n",
        "# a comment\r\n7\t-1.5\r\n\r\n007   2e0\r\nother\t-20\r\n7 -1.5",
        "PageRank of the crawl\npagerank,docno\n-1.5,7\n2,007\n-20,other\n",
        '"7";-1,5\n"007";2\n;\n"other";-20\n',
    ],
)
def test_prior(write, text, encoding):
    values, lowest = read_prior(write(text, encoding), WANTED)
    np.testing.assert_array_equal(values, [2, np.nan, -1.5, 2])
    assert lowest == -20


def test_spam_keep_list_and_edges(write):
    values, lowest = read_spam(write("70 7\n3 other\n99 007\n"), WANTED)
    np.testing.assert_array_equal(values, [99, np.nan, 70, 99])
    assert lowest == 3
    assert read_keep_list(write("7\nother\n7\n"), WANTED).tolist() == [False, False, True, False]
    for text in ("a b\nb c\n", "# from\tto\na\tb\nb\tc", "Target,Source\nb,a\nc,b\n"):
        assert [side.to_pylist() for side in read_edges(write(text))] == [["a", "b"], ["b", "c"]]


def test_docnos_that_are_urls(write):
    urls = ["http://a.example/x,y", "http://a.example/", "http://a.example/z"]
    assert read_keep_list(write("\n".join(urls)), strings(urls)).all()
    assert read_prior(write(f"{urls[0]} 1\n{urls[1]} 2\n{urls[2]} 3"), strings(urls[:2]))[0].tolist() == [
        1,
        2,
    ]


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_prior, "a 1\nb x\n", "line 2: the value 'x' is not a number"),
        (read_prior, "a 1\n\nb nan\n", "line 3: the value is NaN"),
        (read_prior, "a 1\nb -inf\n", "line 2: the value '-inf' is not finite"),
        (read_prior, "a 1\nb\n", "line 2: this line has 1 column"),
        (read_prior, "1 Q0 a 1 2 run\n", "line 1: a line of a prior is 'docno value'"),
        (read_prior, "7 1\nb 1\n7 2\n", "line 3: '7' has the value 2 here, and 1 on line 1"),
        (read_prior, "", "no documents"),
        (read_spam, "a 70\n", "line 1: the percentile 'a' is not a number"),
        (read_spam, "70 a\n170 b\n", "line 2: the percentile '170'"),
        (read_keep_list, "70 a\n", "line 1: a line of a keep list is 'docno'"),
    ],
)
def test_faults_are_named_with_their_line(write, read, text, message):
    with pytest.raises(InputError, match=message):
        read(write(text), WANTED)


DOCNOS = st.builds(str.__mul__, st.text("a0é", min_size=1, max_size=2), st.sampled_from([1, 4, 7, 9, 20]))


@given(st.dictionaries(DOCNOS, st.floats(-1e9, 1e9), min_size=1, max_size=40), st.lists(DOCNOS, max_size=9))
def test_small_pieces_agree_with_a_dict(write, monkeypatch, prior, wanted):
    monkeypatch.setattr(pair_sources, "BLOCK_BYTES", 32)
    monkeypatch.setattr(priors, "MIN_BATCH_ROWS", 3)
    path = write("".join(f"{docno} {value!r}\n" for docno, value in prior.items()))
    values, lowest = read_prior(path, strings(wanted))
    np.testing.assert_array_equal(values, [prior.get(docno, np.nan) for docno in wanted])
    assert lowest == min(prior.values())


def test_published_prior_and_keep_list(data):
    prior, keep = data / "ntcir13-www/pagerank.prior.xz", data / "ntcir13-www/spam.white.70.xz"
    expected = dict(line.split() for line in lzma.decompress(prior.read_bytes()).decode().splitlines())
    kept = set(lzma.decompress(keep.read_bytes()).decode().split())
    wanted = list(expected)[::50]
    values, lowest = read_prior(prior, strings(wanted))
    assert values.tolist() == [float(expected[docno]) for docno in wanted]
    assert round(lowest, 1) == -22.2
    assert read_keep_list(keep, strings(wanted)).tolist() == [docno in kept for docno in wanted]

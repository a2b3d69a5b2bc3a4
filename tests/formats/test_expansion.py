"""Small files that expand past the limit, for each reader."""

import gzip

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import featmatrix
from featmatrix.errors import InputError
from featmatrix.formats.matrix_sources import read_matrix
from featmatrix.formats.qrels_sources import read_qrels
from featmatrix.formats.run_sources import read_run

READERS = [read_qrels, read_run, read_matrix]


@pytest.fixture(autouse=True)
def a_low_limit(monkeypatch):
    monkeypatch.setattr("featmatrix.formats.files.FREE_EXPANSION_BYTES", 1 << 20)


def repeated(text, times):
    return pa.DictionaryArray.from_arrays(np.zeros(times, np.int8), [text])


def saved(path, **columns):
    pq.write_table(pa.table(columns), path, store_schema=False, compression="zstd")
    return path


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize(("letters", "rows"), [(100_000, 100), (1, 1_000_000)], ids=["long", "many"])
def test_a_repeated_value_in_parquet(tmp_path, read, letters, rows):
    ones = np.ones(rows)
    path = saved(
        tmp_path / "a.parquet", qid=ones, docno=repeated("d" * letters, rows), score=ones, label=ones
    )
    with pytest.raises(InputError, match="expands to more than the limit"):
        read(path)


@pytest.mark.parametrize("read", READERS)
def test_compressed_text(tmp_path, read):
    (tmp_path / "a.gz").write_bytes(gzip.compress((b"#" * 999 + b"\n") * 20_000))
    with pytest.raises(InputError, match="expands to more than the limit"):
        read(tmp_path / "a.gz")


def test_a_text_that_repeats_within_one_nested_cell(tmp_path):
    def paragraphs(times):
        cell = pa.ListArray.from_arrays([0, times], repeated("owl " * 25_000, times))
        return saved(
            tmp_path / f"{times}.parquet", id=["d"], text=pa.StructArray.from_arrays([cell], ["all"])
        )

    assert featmatrix.Index(paragraphs(2)).documents(["d"])["d"]["body"].split() == ["owl"] * 50_000
    with pytest.raises(InputError, match="expands to more than the limit"):
        featmatrix.Index(paragraphs(100))


def test_a_damaged_nested_cell_is_measured_without_a_traceback(tmp_path):
    path = tmp_path / "a.parquet"
    table = pa.table({"id": ["d"], "text": [["owl", "elk", "fox"]]})
    pq.write_table(table, path, compression="none", store_schema=False, data_page_version="1.0")
    places, past_the_end = b"\x02\x03\x24\x00", b"\x02\x03\x34\x00"  # Three of two bits each.
    path.write_bytes(path.read_bytes().replace(places, past_the_end))
    with pytest.raises(InputError, match="damaged"):
        featmatrix.Index(path)

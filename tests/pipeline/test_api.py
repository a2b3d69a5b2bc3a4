import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import featmatrix
from featmatrix import sample
from featmatrix.errors import InputError
from featmatrix.formats.qrels_sources import read_qrels
from featmatrix.formats.topics import read_topics


def test_importing_loads_no_heavy_library_and_every_name_exists():
    code = "import sys, featmatrix; print({'numpy', 'pandas', 'pyarrow', 'typer'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
    assert all(callable(getattr(featmatrix, name)) for name in featmatrix.__all__)


def test_frames_and_dicts_give_the_same_change_nothing_and_write_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    index = featmatrix.Index(sample.COLLECTION)
    texts = index.documents(index.sorted_docnos.to_pylist())
    frames = [
        pd.DataFrame(
            {"docno": docno, "title": one["title"], "text": one["body"]} for docno, one in texts.items()
        ),
        pd.DataFrame(read_topics(sample.TOPICS).items(), columns=["qid", "query"]),
        read_qrels(sample.QRELS).to_frame(),
    ]
    copies = [frame.copy() for frame in frames]
    matrix = featmatrix.build(*frames, features="bm25,min_span")
    names = {"docno": "doc_id", "qid": "query_id", "label": "relevance", "query": "text"}
    records = (iter(frame.rename(columns=names).to_dict("records")) for frame in frames)
    assert featmatrix.build(*records, features="bm25,min_span").equals(matrix)
    assert featmatrix.build(features="bm25,min_span").equals(matrix)
    assert len(featmatrix.compare(frames[2], featmatrix.train(matrix, folds=3).runs))
    assert all(map(pd.DataFrame.equals, frames, copies)) and not list(tmp_path.iterdir())
    assert index.search("ferry", depth=3).shape == (3, 4)


def test_users_features(monkeypatch):
    from featmatrix.features.registry import FEATURES

    monkeypatch.setattr(FEATURES, "entries", dict(FEATURES.entries))

    @featmatrix.feature(name="letters", direction=-1)
    def _(text: str):
        return len(text) or None

    def overlap(query, document):
        return query in document["body"]

    def broken(document):
        return 1 / 0

    arguments = {"a": "owl elk", "b": ""}, {"1": "elk"}, {"1": {"a": 1, "b": 0}}
    np.testing.assert_array_equal(
        featmatrix.build(*arguments, features=["letters", overlap]).iloc[:, 2:4], [[7, 1], [np.nan, 0]]
    )
    with pytest.raises(InputError, match="'broken' failed on document a: ZeroDivisionError"):
        featmatrix.build(*arguments, features=[broken])
    with pytest.raises(InputError, match="built-in"):
        featmatrix.feature(name="bm25")(overlap)


@pytest.mark.parametrize(
    ("module", "extra", "settings"),
    [
        ("onnxruntime", "neural", {"features": "dense(model=x)"}),
        ("distributed", "cluster", {"scheduler": "x"}),
        ("ir_datasets", "datasets", {"dataset": "x"}),
    ],
)
def test_a_missing_extra_names_its_install_command(monkeypatch, module, extra, settings):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf'pip install "\.\[{extra}\]"'):
        featmatrix.build(**settings)


def test_a_merged_frame_gets_its_qrels_back(caplog):
    matrix = featmatrix.build(features="bm25,pl2", candidates="bm25", depth=5)
    merged = matrix.merge(pd.DataFrame({"docno": matrix.docno.unique()}))
    whole, bare = (featmatrix.train(one, "linear").table for one in (matrix, merged))
    assert (bare.MAP > whole.MAP).all() and "qrels=" in caplog.text
    assert featmatrix.train(merged, "linear", qrels=sample.QRELS).table.MAP[::2].equals(whole.MAP[::2])

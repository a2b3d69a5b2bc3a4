import pytest

import featmatrix
from featmatrix.errors import InputError


def test_a_real_data_set_made_from_local_files(tmp_path, monkeypatch):
    monkeypatch.setenv("IR_DATASETS_HOME", str(tmp_path / "home"))
    ir_datasets = pytest.importorskip("ir_datasets")
    from ir_datasets.formats import TrecDocs, TrecQrels, TrecQueries
    from ir_datasets.util import LocalDownload

    files = {
        "docs": "<DOC>\n<DOCNO>a</DOCNO>\n<HEADLINE>\nowl\n</HEADLINE>\n<TEXT>\nelk elk\n</TEXT>\n</DOC>\n"
        "<DOC>\n<DOCNO>b</DOCNO>\n<TEXT>\nfox\n</TEXT>\n</DOC>\n",
        "topics": "<top>\n<num> Number: 7\n<title> owl\n<desc> Description:\nfox\n<narr> Narrative:\nnone\n</top>\n",
        "qrels": "7 0 a 1\n7 0 b 0\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    docs, topics, qrels = (LocalDownload(tmp_path / name) for name in files)
    parts = TrecDocs(docs, parser="sax"), TrecQueries(topics), TrecQrels(qrels, {})
    ir_datasets.registry.register("local-owls", ir_datasets.Dataset(*parts))

    settings = {"dataset": "local-owls", "output": tmp_path / "out"}
    matrix = featmatrix.build(features="bm25(field=title),doc_length", **settings)
    assert matrix.equals(
        featmatrix.build(*(tmp_path / name for name in files), features="bm25(field=title),doc_length")
    )
    assert list(featmatrix.search(topic_field="description", **settings).docno) == ["b"]
    with pytest.raises(InputError, match="no data set 'owls'"):
        featmatrix.build(dataset="owls")

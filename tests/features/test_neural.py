import shutil

import brute
import numpy as np
import pytest

import featmatrix
from featmatrix.errors import InputError
from featmatrix.features import neural, transformer

onnx = pytest.importorskip("onnx")
tokenizers = pytest.importorskip("tokenizers")

TEXTS = ["This is an example sentence", "Each sentence is converted", "The cat sat on the mat", ""]
DOCUMENTS = [{"docno": str(n), "body": text} for n, text in enumerate(TEXTS)]


@pytest.fixture(scope="module")
def minilm():
    try:
        return [transformer._file(neural.EMBEDDER, name) for name in ("onnx/model.onnx", "tokenizer.json")]
    except InputError as error:
        pytest.skip(str(error))


def test_dense_equals_a_plain_run_of_the_model_and_is_cached(minilm, tmp_path, monkeypatch):
    import onnxruntime

    session, tokenizer = (
        onnxruntime.InferenceSession(minilm[0]),
        tokenizers.Tokenizer.from_file(str(minilm[1])).compile(),
    )

    def embedding(text):
        padded = tokenizer.encode(text)
        ids, mask = np.array([padded.ids], np.int64), np.array([padded.attention_mask], np.int64)
        mean = (
            mask[0]
            @ session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0][0]
        )
        return mean / np.linalg.norm(mean)

    def columns():
        return (
            brute.features_of(DOCUMENTS, {"1": "a kitten on a mat"}, "dense,dense_feedback", output=tmp_path)
            .loc["1"]
            .sort_index()
        )

    first, vectors = columns(), np.array([embedding(text) for text in TEXTS])
    assert (
        list(first.dense) == pytest.approx(vectors @ embedding("a kitten on a mat"), abs=1e-5)
        and first.dense.idxmax() == "2"
    )
    assert list(first.dense_feedback) == pytest.approx(vectors @ vectors[2], abs=1e-5)
    (tmp_path / "cache" / neural.CACHE_NAME).write_bytes(b"damaged" * 999)
    assert columns().equals(first)
    monkeypatch.setattr(transformer.Transformer, "embed", None)
    assert columns().equals(first)


def test_a_cross_encoder_from_a_folder_scores_the_top_documents(minilm, tmp_path):
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 13]>
        second_text_length (int64[batch, tokens] input_ids, int64[batch, tokens] token_type_ids) => (float[batch, 1] logits)
        <int64[1] axis = {1}> { marks = Cast<to = 1>(token_type_ids) logits = ReduceSum(marks, axis) }""")
    onnx.save(model, tmp_path / "model.onnx")
    shutil.copy(minilm[1], tmp_path / "tokenizer.json")
    column = brute.features_of(DOCUMENTS, {"1": "sentence"}, f"cross_encoder(model={tmp_path},depth=2)").iloc[
        :, 0
    ]["1"]
    assert list(column.sort_index()) == [6, 5, 5, 5]
    with pytest.raises(InputError, match="use cross_encoder"):
        featmatrix.build(features=f"dense(model={tmp_path})")
    with pytest.raises(InputError, match=r"tokenizer\.json"):
        featmatrix.build(features=f"dense(model={tmp_path.parent})")

"""A pretrained model in ONNX form with its tokenizer, from a folder or the Hugging Face hub."""

import hashlib
import json
import re
import threading
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from featmatrix.arrays import Singles
from featmatrix.errors import InputError, import_extra
from featmatrix.workers import Workers

Text = str | tuple[str, str]
"""One text, or a topic and a document together."""

_TOKENS_A_BATCH = 1024
_loading = threading.Lock()


def _file(model: str, *names: str) -> Path | None:
    """The first of these files that the model has. One that was downloaded before needs no network."""
    if Path(model).is_dir():
        return next((path for name in names if (path := Path(model, name)).is_file()), None)
    hub = import_extra("huggingface_hub", "neural")
    for name in names:
        cached = (
            None
            if not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", model)
            else hub.try_to_load_from_cache(model, name)
        )
        try:
            if isinstance(cached, str | None):
                return Path(cached or hub.hf_hub_download(model, name))
        except Exception as error:  # The hub's client raises its own kinds, and those of its HTTP library.
            answer = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
            if getattr(answer, "status_code", None) not in (403, 404):
                cause = str(error).strip().partition("\n")[0]
                raise InputError(
                    f"the model '{model}' is no folder, and the hub did not give it ({cause})"
                ) from None
    return None


class Transformer:
    def __init__(self, model: str, tokens: int):
        runtime, tokenizers = import_extra("onnxruntime", "neural"), import_extra("tokenizers", "neural")
        weights, vocabulary = _file(model, "onnx/model.onnx", "model.onnx"), _file(model, "tokenizer.json")
        if not weights or not vocabulary:
            raise InputError(
                f"no folder or hub model '{model}' was found with tokenizer.json and model.onnx or onnx/model.onnx"
            )
        self.name, self.lock = model, threading.Lock()
        self._pools_first: bool | None = None
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # A batch to each core is quicker than all cores to each batch.
        try:
            self._session = runtime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
            tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
            tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(min(tokens, 512))
            self._tokenizer = tokenizer.compile()
        except Exception as error:
            raise InputError(f"the model '{model}' cannot be loaded ({error})") from None
        with weights.open("rb") as file:
            self.identity = hashlib.file_digest(file, "sha256").hexdigest(), tokens

    @property
    def prefixes(self) -> tuple[str, str]:
        """What the model was trained to see before a topic and before a document."""
        return ("query: ", "passage: ") if re.search(r"\be5-", Path(self.name).name) else ("", "")

    def _run(self, texts: Sequence[Text], pool: Callable[[Any], Singles]) -> Singles:
        # Only texts of one length share a batch: no padding is computed, and none changes a text's last bits.
        encodings, by_length = self._tokenizer.encode_batch(list(texts)), dict[int, list[int]]()
        for place, encoding in enumerate(encodings):
            by_length.setdefault(len(encoding.ids), []).append(place)
        sizes = {length: max(_TOKENS_A_BATCH // max(length, 1), 1) for length in by_length}
        batches = [
            own[at : at + sizes[length]]
            for length, own in by_length.items()
            for at in range(0, len(own), sizes[length])
        ]
        attributes = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}

        def outputs(batch: list[int]) -> Singles:
            names = [one.name for one in self._session.get_inputs()]
            feed = {
                name: np.array([getattr(encodings[i], attributes[name]) for i in batch], np.int64)
                for name in names
            }
            return pool(self._session.run(None, feed)[0])

        rows = np.concatenate(list(Workers().map(outputs, batches, f"Running {self.name}")))
        return rows[np.argsort(np.concatenate(batches))].astype(np.float32)

    def embed(self, texts: Sequence[Text]) -> Singles:
        if self._pools_first is None:
            pooling = _file(self.name, "1_Pooling/config.json")
            self._pools_first = bool(
                pooling and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token")
            )

        def pool(states: Singles) -> Singles:
            if states.ndim == 2 and states.shape[1] <= 2:
                raise InputError(
                    f"the model '{self.name}' gives scores and not embeddings: use cross_encoder"
                )
            return states if states.ndim == 2 else states[:, 0] if self._pools_first else states.mean(axis=1)

        return self._run(texts, pool)

    def score(self, texts: Sequence[Text]) -> Singles:
        def pool(logits: Singles) -> Singles:
            if logits.ndim != 2 or logits.shape[1] > 2:
                raise InputError(f"the model '{self.name}' gives embeddings and not scores: use dense")
            return logits if logits.shape[1] == 1 else np.diff(logits, axis=1)

        return self._run(texts, pool)


_load = lru_cache(maxsize=4)(Transformer)


def load(model: str, tokens: int) -> Transformer:
    with _loading:
        return _load(model, tokens)

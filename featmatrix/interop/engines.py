"""Models in the forms that search engines and LightGBM run."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from featmatrix.errors import InputError
from featmatrix.learning import Model
from featmatrix.learning.forms import Form, Linear, Network, Tree, Trees
from featmatrix.learning.normalisation import Raw
from featmatrix.spec import Registry

MODEL_FORMATS: Registry[str] = Registry("format")
"""Functions of a `Deployment`. The trait `suffix` ends the default file name."""

_SOLR_SLACK = np.float32(1e-6)
"""Solr adds this to every threshold as it loads a tree."""


@dataclass(frozen=True)
class Deployment:
    model: Model
    names: list[str]
    """What the engine calls the model's features."""
    store: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.model.normalisation, Raw):
            raise InputError(
                f"the model {self.model.name} normalises its features within each topic, which an engine "
                "cannot do, so it would score differently there: train it again with --deployable"
            )

    def written(self, target: str, writers: dict[type[Form], Callable[..., Any]]) -> Any:
        form = self.model.form
        if type(form) not in writers:
            kinds = " or ".join(kind.__name__.lower() for kind in writers)
            raise InputError(
                f"{target} takes the model forms {kinds}, and {self.model.name} is {type(form).__name__.lower()}"
            )
        return writers[type(form)](form, self)


def _solr_threshold(threshold: np.float32) -> float:
    """The largest value that Solr's slack does not lift above the threshold."""
    lowered = threshold - _SOLR_SLACK
    near = (np.nextafter(lowered, np.float32(np.inf)), lowered, np.nextafter(lowered, np.float32(-np.inf)))
    return float(next((one for one in near if one + _SOLR_SLACK <= threshold), near[-1]))


def _solr_linear(form: Linear, target: Deployment) -> tuple[str, dict[str, Any]]:
    return "LinearModel", {"weights": dict(zip(target.names, form.weights.tolist(), strict=True))}


def _solr_trees(form: Trees, target: Deployment) -> tuple[str, dict[str, Any]]:
    def node(tree: Tree, at: int) -> dict[str, Any]:
        if at < 0:
            return {"value": repr(float(tree.values[~at]))}
        return {
            "feature": target.names[tree.features[at]],
            "threshold": repr(_solr_threshold(tree.thresholds[at])),
            "left": node(tree, tree.left[at]),
            "right": node(tree, tree.right[at]),
        }

    return "MultipleAdditiveTreesModel", {
        "trees": [{"weight": "1", "root": node(one, one.root)} for one in form.trees]
    }


def _solr_network(form: Network, target: Deployment) -> tuple[str, dict[str, Any]]:
    layers = [
        {"matrix": weights.tolist(), "bias": biases.tolist(), "activation": "relu"}
        for weights, biases in form.layers
    ]
    return "NeuralNetworkModel", {"layers": [*layers[:-1], layers[-1] | {"activation": "identity"}]}


@MODEL_FORMATS.register(suffix=".solr.json")
def solr(target: Deployment) -> str:
    """For the model store of Solr's LTR module."""
    kind, params = target.written("Solr", {Linear: _solr_linear, Trees: _solr_trees, Network: _solr_network})
    head = {"class": f"org.apache.solr.ltr.model.{kind}", "name": target.model.name}
    store = {} if target.store is None else {"store": target.store}
    return (
        json.dumps(head | store | {"features": [{"name": name} for name in target.names], "params": params})
        + "\n"
    )


def _ranklib_linear(form: Linear, target: Deployment) -> tuple[str, str]:
    pairs = sorted(zip(target.model.numbers, form.weights.tolist(), strict=True))
    return "Coordinate Ascent", " ".join(f"{number}:{weight!r}" for number, weight in pairs)


def _ranklib_trees(form: Trees, target: Deployment) -> tuple[str, str]:
    def split(tree: Tree, at: int, position: str) -> Iterator[str]:
        yield f"<split{position}>"
        if at < 0:
            yield f"<output>{float(tree.values[~at])!r}</output>"
        else:
            yield f"<feature>{target.model.numbers[tree.features[at]]}</feature>"
            yield f"<threshold>{float(tree.thresholds[at])!r}</threshold>"
            yield from split(tree, tree.left[at], ' pos="left"')
            yield from split(tree, tree.right[at], ' pos="right"')
        yield "</split>"

    trees = [
        f'<tree id="{number}" weight="1.0">{"".join(split(tree, tree.root, ""))}</tree>'
        for number, tree in enumerate(form.trees, 1)
    ]
    return "LambdaMART", "\n".join(["<ensemble>", *trees, "</ensemble>"])


@MODEL_FORMATS.register(suffix=".ranklib.txt")
def ranklib(target: Deployment) -> str:
    """RankLib's model file, in which features go by their LETOR numbers."""
    if 0 in target.model.numbers:
        raise InputError("RankLib numbers features from 1, and this model's LETOR file numbered them from 0")
    kind, body = target.written("RankLib", {Linear: _ranklib_linear, Trees: _ranklib_trees})
    pairs = zip(target.model.numbers, target.names, strict=True)
    names = [
        f"## Feature {number} = {' '.join(name.split())}" for number, name in pairs if name != str(number)
    ]
    return "\n".join([f"## {kind}", *names, "", body]) + "\n"


@MODEL_FORMATS.register("opensearch", suffix=".opensearch.json")
@MODEL_FORMATS.register("elasticsearch", suffix=".elasticsearch.json")
def _plug_in(target: Deployment) -> str:
    """RankLib's form inside the body of the LTR plug-in's `_createmodel` request."""
    model = {"type": "model/ranklib", "definition": ranklib(target)}
    return json.dumps({"model": {"name": target.model.name, "model": model}}) + "\n"


def _lightgbm_trees(form: Trees, target: Deployment) -> Iterator[str]:
    for number, tree in enumerate(form.trees):
        # LightGBM compares doubles. Those up to halfway to the next 32-bit float round down to the threshold.
        above = np.nextafter(tree.thresholds, np.float32(np.inf))
        columns = {
            "split_feature": tree.features,
            "threshold": np.nextafter((tree.thresholds.astype(np.float64) + above) / 2, -np.inf),
            "decision_type": np.full(len(tree.features), 2),
            "left_child": tree.left,
            "right_child": tree.right,
            "leaf_value": tree.values,
            "leaf_count": tree.rows,
        }
        yield from (f"Tree={number}", f"num_leaves={len(tree.values)}", "num_cat=0")
        yield from (f"{key}={' '.join(map(repr, values.tolist()))}" for key, values in columns.items())
        yield from ("shrinkage=1", "", "")


@MODEL_FORMATS.register(suffix=".lightgbm.txt")
def lightgbm(target: Deployment) -> str:
    """LightGBM's own model file. Its columns are the model's features, in their order."""
    trees = target.written("LightGBM", {Trees: _lightgbm_trees})
    head = ["tree", "version=v4", "num_class=1", "num_tree_per_iteration=1", "label_index=0"]
    head += [f"max_feature_idx={len(target.names) - 1}", "objective=lambdarank"]
    head += ["feature_names=" + " ".join(re.sub(r'[\s,:"\[\]{}]', "_", name) for name in target.names)]
    head += ["feature_infos=" + " ".join(["none"] * len(target.names)), ""]
    return "\n".join([*head, *trees, "end of trees"]) + "\n"

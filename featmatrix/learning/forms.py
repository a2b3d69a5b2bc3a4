"""The few shapes that every learned function takes. Each is plain data.

Inputs have a row for each feature. A row's score never depends on the rows around it, so equal documents tie.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from featmatrix.arrays import Array, Floats, Longs, Singles
from featmatrix.spec import Registry


class Form:
    def score(self, inputs: Singles) -> Floats:
        raise NotImplementedError

    def contributions(self, inputs: Singles) -> Floats:
        """By feature, what each score loses when that input is set to 0, the topic's mean."""
        scores, changed = self.score(inputs), inputs.copy()
        parts = np.empty(inputs.shape)
        for feature, column in enumerate(inputs):
            changed[feature] = 0
            parts[feature] = scores - self.score(changed)
            changed[feature] = column
        return parts

    def to_json(self) -> dict[str, Any]:
        raise NotImplementedError


FORMS: Registry[Form] = Registry("model form")
"""Functions that read a form back, given its JSON and the number of features."""


def form_from(stored: dict[str, Any], width: int) -> Form:
    return FORMS[stored["form"]].function(stored, width)


def _numbers(stored: Any, *shape: int, kind: type = np.float64) -> Array:
    values: Array = np.array(stored, kind)
    if values.shape != shape or not (abs(values) < 1e200).all():
        raise ValueError("an array has the wrong size, or holds something that is not a number")
    return values


def _product(weights: Floats, inputs: Array) -> Floats:
    """`weights @ inputs`, summed in one order. BLAS rounds a row by its place in the array."""
    total = np.zeros((*weights.shape[:-1], inputs.shape[1]))
    for weight, column in zip(weights.T, inputs, strict=True):
        total += np.multiply.outer(weight, column, dtype=np.float64)
    return total


@dataclass(frozen=True, eq=False)
class Linear(Form):
    weights: Floats

    def score(self, inputs: Singles) -> Floats:
        return _product(self.weights, inputs)

    def contributions(self, inputs: Singles) -> Floats:
        return self.weights[:, None] * inputs

    def to_json(self) -> dict[str, Any]:
        return {"form": "linear", "weights": self.weights.tolist()}


@FORMS.register("linear")
def _read_linear(stored: dict[str, Any], width: int) -> Form:
    return Linear(_numbers(stored["weights"], width))


@dataclass(frozen=True, eq=False)
class Curves(Form):
    """A sum of one curve for each feature: linear, with a slope of its own on each side of each knot."""

    knots: Floats
    slopes: Floats
    """Stretches × features."""

    def score(self, inputs: Singles) -> Floats:
        return sum(self._curves(inputs), np.zeros(inputs.shape[1]))

    def contributions(self, inputs: Singles) -> Floats:
        return np.array(list(self._curves(inputs)))

    def _curves(self, inputs: Singles) -> Iterator[Floats]:
        bends = np.diff(self.slopes, axis=0)
        for feature, column in enumerate(inputs):
            values = column.astype(np.float64)
            curve = self.slopes[0, feature] * values
            for knot, bend in zip(self.knots, bends[:, feature], strict=True):
                curve += bend * np.maximum(values - knot, 0)
            yield curve

    def to_json(self) -> dict[str, Any]:
        return {"form": "curves", "knots": self.knots.tolist(), "slopes": self.slopes.tolist()}


@FORMS.register("curves")
def _read_curves(stored: dict[str, Any], width: int) -> Form:
    knots = len(stored["knots"])
    return Curves(_numbers(stored["knots"], knots), _numbers(stored["slopes"], knots + 1, width))


@dataclass(frozen=True, eq=False)
class Tree:
    """Split 0 is the root. A row goes left if its input is at most the threshold; child `~n` is leaf `n`."""

    features: Longs
    thresholds: Singles
    left: Longs
    right: Longs
    values: Floats
    rows: Longs
    """How many training rows reached each leaf."""

    @property
    def root(self) -> int:
        return 0 if len(self.features) else ~0

    @cached_property
    def _walk(self) -> tuple[list[tuple[int, np.float32, int, int]], list[int]]:
        """With leaves counted from the left: each split's first leaf and the step to its right half."""
        children = list(zip(self.left.tolist(), self.right.tolist(), strict=True))
        widths: dict[int, int] = {}
        for split in reversed(range(len(children))):
            widths[split] = sum(widths.get(child, 1) for child in children[split])
        steps, first = [], {self.root: 0}
        for split, (left, right) in enumerate(children):
            first[left], first[right] = first[split], first[split] + widths.get(left, 1)
            steps.append(
                (int(self.features[split]), self.thresholds[split], first[split], widths.get(left, 1))
            )
        return steps, sorted(range(len(self.values)), key=lambda leaf: first[~leaf])

    def look_up(self, by_leaf: Floats, inputs: Singles) -> Floats:
        """Each row's entry of a table. Whole columns of bytes are faster than following rows down."""
        steps, leaves = self._walk
        places = np.zeros(inputs.shape[1], np.min_scalar_type(len(leaves)))
        for feature, threshold, first, step in steps:
            moves = inputs[feature] > threshold
            moves &= places == first
            places += moves.view(np.uint8) * places.dtype.type(step)
        return by_leaf[leaves].take(places, axis=0)

    def path_gains(self) -> tuple[Longs, Floats]:
        """The features used, and by leaf how far the splits on each moved the expected value."""
        used, places = np.unique(self.features, return_inverse=True)
        rows = {~leaf: max(int(count), 1) for leaf, count in enumerate(self.rows)}
        mean = {~leaf: float(value) for leaf, value in enumerate(self.values)}
        children = list(zip(self.left.tolist(), self.right.tolist(), strict=True))
        for split, (left, right) in reversed(list(enumerate(children))):
            rows[split] = rows[left] + rows[right]
            mean[split] = (rows[left] * mean[left] + rows[right] * mean[right]) / rows[split]
        gains = {self.root: np.zeros(len(used))}
        for split, pair in enumerate(children):
            for child in pair:
                gains[child] = gains[split].copy()
                gains[child][places[split]] += mean[child] - mean[split]
        return used, np.array([gains[~leaf] for leaf in range(len(self.values))])


def at_most(thresholds: Array) -> Singles:
    """The 32-bit thresholds that send every 32-bit input the same way as these do."""
    singles = np.clip(thresholds, -3e38, 3e38).astype(np.float32)
    return np.where(singles > thresholds, np.nextafter(singles, np.float32(-np.inf)), singles)


@dataclass(frozen=True, eq=False)
class Trees(Form):
    """The sum of some regression trees."""

    trees: Sequence[Tree]

    def score(self, inputs: Singles) -> Floats:
        total = np.zeros(inputs.shape[1])
        for tree in self.trees:
            total += tree.look_up(tree.values, inputs)
        return total

    def contributions(self, inputs: Singles) -> Floats:
        """Each split's change of the expected score goes to its feature, so they sum to the score's excess."""
        parts = np.zeros(inputs.shape)
        for tree in self.trees:
            used, gains = tree.path_gains()
            parts[used] += tree.look_up(gains, inputs).T
        return parts

    def to_json(self) -> dict[str, Any]:
        fields = ("features", "thresholds", "left", "right", "values", "rows")
        trees = [{name: getattr(tree, name).tolist() for name in fields} for tree in self.trees]
        return {"form": "trees", "trees": trees}


@FORMS.register("trees")
def _read_trees(stored: dict[str, Any], width: int) -> Form:
    def read(one: dict[str, Any]) -> Tree:
        splits = len(one["features"])
        features, left, right = (
            _numbers(one[key], splits, kind=np.int64) for key in ("features", "left", "right")
        )
        children = np.concatenate([left, right])
        each_once = np.delete(np.arange(-splits - 1, splits), splits + 1) if splits else children
        is_below = (children < 0) | (children > np.tile(np.arange(splits), 2))
        if not (np.array_equal(np.sort(children), each_once) and is_below.all()):
            raise ValueError("the splits of a tree do not form one")
        if ((features < 0) | (features >= width)).any():
            raise ValueError("a tree splits on a feature that the model lacks")
        thresholds = at_most(_numbers(one["thresholds"], splits))
        values, rows = _numbers(one["values"], splits + 1), _numbers(one["rows"], splits + 1, kind=np.int64)
        return Tree(features, thresholds, left, right, values, rows)

    return Trees([read(one) for one in stored["trees"]])


@dataclass(frozen=True, eq=False)
class Network(Form):
    """Dense layers, each a matrix of outputs × inputs and its biases, with ReLU between them."""

    layers: Sequence[tuple[Floats, Floats]]

    def score(self, inputs: Singles) -> Floats:
        values: Array = inputs
        for depth, (weights, biases) in enumerate(self.layers):
            values = _product(weights, np.maximum(values, 0) if depth else values) + biases[:, None]
        scores: Floats = values[0]
        return scores

    def to_json(self) -> dict[str, Any]:
        layers = [{"weights": weights.tolist(), "biases": biases.tolist()} for weights, biases in self.layers]
        return {"form": "network", "layers": layers}


@FORMS.register("network")
def _read_network(stored: dict[str, Any], width: int) -> Form:
    layers = []
    for layer in stored["layers"]:
        outputs = len(layer["biases"])
        layers.append((_numbers(layer["weights"], outputs, width), _numbers(layer["biases"], outputs)))
        width = outputs
    if not layers or width != 1:
        raise ValueError("a network must end in one score")
    return Network(layers)


@dataclass(frozen=True, eq=False)
class Blend(Form):
    """A weighted sum of other forms."""

    members: Sequence[tuple[float, Form]]

    def score(self, inputs: Singles) -> Floats:
        return sum((weight * form.score(inputs) for weight, form in self.members), np.zeros(inputs.shape[1]))

    def contributions(self, inputs: Singles) -> Floats:
        parts = (weight * form.contributions(inputs) for weight, form in self.members)
        return sum(parts, np.zeros(inputs.shape))

    def to_json(self) -> dict[str, Any]:
        return {
            "form": "blend",
            "members": [{"weight": weight, **form.to_json()} for weight, form in self.members],
        }


@FORMS.register("blend")
def _read_blend(stored: dict[str, Any], width: int) -> Form:
    return Blend([(float(_numbers(one["weight"])), form_from(one, width)) for one in stored["members"]])

"""From a matrix's values to a learner's inputs. It is the same code in training and in ranking."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from featmatrix.arrays import Floats, Longs, Singles, offsets_of, ranges, rank_in_group
from featmatrix.formats.order import GroupSorter
from featmatrix.spec import Registry

REFERENCE_DEPTH = 100
LARGEST = 1e30
"""Inputs are 32-bit floats, as in search engines, and larger values are cut to this."""


@dataclass(frozen=True)
class Normalisation:
    def apply(self, by_feature: Floats, offsets: Longs) -> Singles:
        """The inputs for whole topics. Both arrays have a row for each feature, and no input is NaN."""
        raise NotImplementedError

    def to_json(self) -> dict[str, Any]:
        name = next(entry.name for entry in NORMALISATIONS if entry.function is type(self))
        return {"method": name, **asdict(self)}


NORMALISATIONS: Registry[Normalisation] = Registry("normalisation")


def _as_they_are(by_feature: Floats) -> Singles:
    return np.nan_to_num(np.clip(by_feature, -LARGEST, LARGEST).astype(np.float32), copy=False)


@NORMALISATIONS.register("none")
@dataclass(frozen=True)
class Raw(Normalisation):
    """The values as they are, and 0 for a missing one: what a search engine computes."""

    def apply(self, by_feature: Floats, offsets: Longs) -> Singles:
        return _as_they_are(by_feature)


@NORMALISATIONS.register("zscore")
@dataclass(frozen=True)
class TopicScale(Normalisation):
    """Standard scores within each topic, cut at ±`limit`. A missing value is 0, the topic's mean.

    The mean and deviation are those of the top `depth` rows. A judged pool and a top 1,000 begin with much
    the same documents, so a model carries from one to the other.
    """

    depth: int | None
    anchor: int | None = None
    """The column that says which rows are the top. Without one, they are the first."""
    limit: float = 5.0
    unscaled: tuple[int, ...] = ()
    """Columns that describe the topic, and that standard scores would wipe out."""

    def apply(self, by_feature: Floats, offsets: Longs) -> Singles:
        values = np.clip(by_feature, -LARGEST, LARGEST)
        sizes = np.diff(offsets)
        starts, sizes = offsets[:-1][sizes > 0], sizes[sizes > 0]
        if not len(sizes):
            return values.astype(np.float32)
        heads = np.minimum(sizes, self.depth or sizes.max())
        order = np.arange(values.shape[1])
        if self.anchor is not None:
            keys = np.nan_to_num(values[self.anchor], nan=-np.inf)
            if (keys[1:] > keys[:-1])[rank_in_group(offsets)[1:] > 0].any():
                order = GroupSorter(offsets).descending(keys)
            # Rows that tie with the last are all taken, so that their order does not matter.
            heads = np.add.reduceat(
                keys >= np.repeat(keys[order[starts + heads - 1]], sizes), starts, dtype=np.int64
            )
        head = values.take(order[ranges(starts, heads)], axis=1)
        firsts, is_missing = offsets_of(heads)[:-1], np.isnan(head)
        head[is_missing] = 0
        known = np.add.reduceat(~is_missing, firsts, axis=1, dtype=np.int32) if is_missing.any() else heads
        with np.errstate(invalid="ignore"):
            mean = np.add.reduceat(head, firsts, axis=1) / known
            head -= np.repeat(mean, heads, axis=1)
            head[is_missing] = 0
            deviation = np.sqrt(np.add.reduceat(head * head, firsts, axis=1) / known)
        values -= np.repeat(mean, sizes, axis=1)
        # The floor keeps rounding errors in a constant column from passing for differences.
        values /= np.repeat(np.maximum(deviation, 1e-7 * abs(mean) + 1e-100), sizes, axis=1)
        inputs: Singles = np.clip(values, -self.limit, self.limit, out=values).astype(np.float32)
        inputs[~(abs(inputs) > 1e-6)] = 0
        inputs[list(self.unscaled)] = _as_they_are(by_feature[list(self.unscaled)])
        return inputs


@NORMALISATIONS.register("order")
@dataclass(frozen=True)
class Order(Normalisation):
    """Minus the rank that a column gives in its `direction`, with missing values last."""

    direction: int
    first_stage_breaks_ties: bool

    def __post_init__(self) -> None:
        if self.direction not in (1, -1):
            raise ValueError("a direction is 1 or -1")

    def apply(self, by_feature: Floats, offsets: Longs) -> Singles:
        sorter, inputs = GroupSorter(offsets), np.empty(by_feature.shape, np.float32)
        for column, ranks in zip(by_feature, inputs, strict=True):
            keys = np.nan_to_num(self.direction * column, nan=-np.inf)
            order, places = sorter.descending(keys), rank_in_group(offsets)
            if not self.first_stage_breaks_ties:
                is_new = (places == 0) | (keys[order] != np.roll(keys[order], 1))
                places = places[np.maximum.accumulate(np.arange(len(keys)) * is_new)]
            ranks[order] = -1 - places
        return inputs


def normalisation_from(stored: dict[str, Any]) -> Normalisation:
    settings = {key: tuple(value) if isinstance(value, list) else value for key, value in stored.items()}
    return NORMALISATIONS[str(settings.pop("method"))].function(**settings)

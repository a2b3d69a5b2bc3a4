"""The registry of features. A feature is a function from `Pairs` to a value for each pair."""

from collections.abc import Callable
from typing import Any

from featmatrix.arrays import Floats
from featmatrix.index.reader import Index
from featmatrix.spec import F, Registry

FEATURES: Registry[Floats] = Registry("feature")

HIGHER, LOWER, EITHER = 1, -1, 0
"""Which values of a feature, taken alone, speak for a document."""

Need = Callable[[Index], str | None]
"""Says what a collection lacks for a feature, if anything."""


def feature(
    direction: int = HIGHER, needs: Need | None = None, name: str | None = None, **traits: Any
) -> Callable[[F], F]:
    return FEATURES.register(name, direction=direction, needs=needs, **traits)

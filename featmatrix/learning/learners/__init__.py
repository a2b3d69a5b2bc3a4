"""The learners. Importing a module registers those in it."""

from featmatrix.learning.learners import (
    auto,
    coordinate_ascent,
    linear,
    listwise,
    pointwise,
    rankboost,
    trees,
)

__all__ = ["auto", "coordinate_ascent", "linear", "listwise", "pointwise", "rankboost", "trees"]

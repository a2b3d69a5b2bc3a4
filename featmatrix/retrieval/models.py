"""The registry of scorers, with all of them in it."""

from featmatrix.retrieval import vector_space, language_models, structured, dependence, feedback, priors  # noqa: F401, I001
from featmatrix.retrieval.scorer import SCORERS, scorer_of

__all__ = ["SCORERS", "scorer_of"]

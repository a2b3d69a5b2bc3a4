"""How good is a run, and is the difference real?"""

from featmatrix.evaluation.evaluator import Evaluator, per_topic
from featmatrix.evaluation.measures import MEASURES

__all__ = ["MEASURES", "Evaluator", "per_topic"]

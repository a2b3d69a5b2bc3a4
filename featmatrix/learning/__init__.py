"""Which model ranks best?"""

from featmatrix.learning import learners
from featmatrix.learning.examples import LEARNERS
from featmatrix.learning.model import Model, load_model

__all__ = ["LEARNERS", "Model", "learners", "load_model"]

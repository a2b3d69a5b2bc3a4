"""Linear regression."""

import numpy as np

from featmatrix.learning.examples import LEARNERS, Task
from featmatrix.learning.forms import Linear
from featmatrix.spec import Count, Positive


@LEARNERS.register(grid={"l2": (0.1, 1, 3, 30, 100)})
def linear(task: Task, *, l2: Positive = 10.0, depth: Count = 100) -> Linear:
    """Ridge regression on the grades within each topic."""
    train = task.enough(depth)
    inputs, factors = train.standardised()
    rows_in_topic = len(train) / len(train.topics)
    gram = inputs @ inputs.T + l2 * rows_in_topic * np.eye(len(inputs))
    return Linear(np.linalg.solve(gram, inputs @ train.centred(train.grades)) * factors)

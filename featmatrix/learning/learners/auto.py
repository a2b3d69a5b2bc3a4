"""The default learner."""

import numpy as np

from featmatrix.learning.examples import LEARNERS, Task
from featmatrix.learning.forms import Blend, Form
from featmatrix.learning.learners.linear import linear, listnet
from featmatrix.learning.learners.trees import lambdamart


@LEARNERS.register()
def auto(task: Task) -> Form:
    """A blend of ridge regression, ListNet and LambdaMART."""
    if task.deployable:
        return listnet(task)
    head = task.train.sample(100_000, task.seed).head(100)
    forms = [linear(task), listnet(task), lambdamart(task)]
    return Blend([(1 / (float(np.std(head.centred(form.score(head.inputs)))) or 1), form) for form in forms])

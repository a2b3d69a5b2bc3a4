"""Which topics train and which test. A split depends on the seed and the ids, and on nothing else."""

import hashlib
from collections.abc import Iterable, Sequence

from featmatrix.errors import InputError, count
from featmatrix.formats.ids import in_order

TEST_SHARE = 0.2


def _shuffled(topics: Iterable[str], seed: int) -> list[str]:
    # A hash gives the same order in every release of every library.
    return sorted(topics, key=lambda topic: hashlib.sha256(f"{seed} {topic}".encode()).digest())


def random_split(topics: Sequence[str], seed: int) -> tuple[list[str], list[str]]:
    """Four fifths for training, and one for testing."""
    if len(topics) < 2:
        raise InputError(
            f"a split into training and test topics needs two, and there is {count(len(topics), 'topic')}; "
            "to train without a test, name it with --train"
        )
    shuffled, tested = _shuffled(topics, seed), max(1, round(TEST_SHARE * len(topics)))
    return in_order(shuffled[tested:]), in_order(shuffled[:tested])


def folds_of(topics: Sequence[str], folds: int, seed: int) -> list[tuple[list[str], list[str]]]:
    """The training and the test topics of each fold. Each topic is tested once."""
    fold_of = {topic: place % folds for place, topic in enumerate(_shuffled(topics, seed))}
    ordered = in_order(topics)
    return [
        ([one for one in ordered if fold_of[one] != fold], [one for one in ordered if fold_of[one] == fold])
        for fold in range(folds)
    ]

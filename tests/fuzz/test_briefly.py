import pytest
from fuzz.run import fuzz, targets

TARGETS = targets()


@pytest.mark.parametrize("name", TARGETS)
def test_mutated_files_are_read_or_refused(name):
    assert fuzz(TARGETS[name], lambda cases: cases < 100) == (100, [])

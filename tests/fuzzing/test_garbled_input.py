import random

import pytest

from tests.fuzzing.fuzzer import outcome, subjects


@pytest.mark.parametrize("name", ["forms", "units", "constraints", "effects", "models"])
def test_it_is_taken_or_refused_with_a_cause(name, tmp_path):
    make, use = subjects(tmp_path)[name]
    assert {outcome(use, make(random.Random(seed))) for seed in range(150)} == {"taken", "refused"}

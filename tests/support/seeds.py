"""Seeds and counts of the property tests.

DWARVES_SEED=N picks other random inputs (default 1). DWARVES_ROUNDS=N runs N times as many.
"""

import os
import random

import pytest

FIRST_SEED = int(os.environ.get("DWARVES_SEED", 1))
ROUNDS = int(os.environ.get("DWARVES_ROUNDS", 1))

each_seed = pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + ROUNDS), ids="seed{}".format)


def generator(seed, *labels):
    """A source of random numbers that depends on its arguments and on nothing else."""
    return random.Random(" ".join(map(str, (seed, *labels))))


def assert_no_faults(faults):
    """Fail with the count of faults and the shortest few, which are the easiest to study."""
    if faults:
        pytest.fail("\n\n".join([f"{len(faults)} wrong", *sorted(faults, key=len)[:3]]), pytrace=False)

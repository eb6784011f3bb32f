import random
import secrets

import pytest
import trio
from hypothesis import HealthCheck, settings

import asyncgp as gp

# No deadline, because the first example may compile.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def fixed_chance(monkeypatch):
    """A run that is given no seed, and the order in which trio wakes its tasks, are the same each time."""
    monkeypatch.setattr(secrets, "randbits", random.Random(0).getrandbits)
    random.seed(0)
    trio._core._run._r.seed(0)  # which pytest-trio has Hypothesis seed too


@pytest.fixture
def birth_order(monkeypatch):
    """What a search finds in arrival order depends on how its threads are timed, and not only on its seed."""
    monkeypatch.setattr(gp.Objective, "_usual_order", "birth")

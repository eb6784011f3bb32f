import pytest

import asyncgp as gp


@pytest.fixture
def arrival_order():
    """For a test that needs an Objective's own default order."""


@pytest.fixture(autouse=True)
def birth_order_by_default(request, monkeypatch):
    """What a search finds in arrival order depends on how its threads are timed, and not only on its seed."""
    if "arrival_order" not in request.fixturenames:
        monkeypatch.setattr(gp.Objective, "_usual_order", "birth")

import pytest


@pytest.fixture
def arrival_order():
    """For a test that needs an Objective's own default order."""


@pytest.fixture(autouse=True)
def birth_order_by_default(request):
    if "arrival_order" not in request.fixturenames:
        request.getfixturevalue("birth_order")

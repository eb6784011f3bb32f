import threading

import pytest

from tests.doors import PATIENCE


@pytest.fixture
def assert_threads_end():
    """Of those that this test's runs start. Another test may have left one inside a loss that never returns."""
    earlier = set(threading.enumerate())

    def check():
        for thread in set(threading.enumerate()) - earlier:
            if thread.name.startswith("asyncgp"):
                thread.join(PATIENCE)
                assert not thread.is_alive()

    return check

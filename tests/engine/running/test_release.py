import gc
import tracemalloc

import numpy as np
import pytest

import asyncgp as gp
from tests.doors import wait_until


@pytest.mark.parametrize("classic", [True, False])
def test_a_finished_run_frees_its_populations_without_a_garbage_collection(classic):
    x = np.linspace(1, 3, 20)
    problem = gp.Regression(x, np.sin(5 * x), max_size=1000, classic=classic)

    def search():
        gp.run(problem, gp.VirtualRamping(gp.SteadyState(capacity=100)), stop=gp.Stop(rounds=4), seed=1, threads=1)

    search()  # loads the kernels
    gc.disable()
    tracemalloc.start()
    try:
        search()
        peak = tracemalloc.get_traced_memory()[1]
        # One of trio's threads may still hold its last job for a moment.
        wait_until(lambda: tracemalloc.get_traced_memory()[0] < peak / 20)
    finally:
        tracemalloc.stop()
        gc.enable()

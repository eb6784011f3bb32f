import numpy as np
import pandas as pd
import pytest

import asyncgp as gp

TABLE = pd.DataFrame({"a": np.arange(1.0, 40), "town": list("xyz") * 13, "y": np.arange(1.0, 40) ** 2})


@pytest.mark.parametrize("target", ["y", "town"])
def test_a_filter_that_leaves_no_rows_gives_no_predictions(target):
    model = gp.fit_table(TABLE, target, stop=gp.Stop(matings=500), seed=1).model
    assert model.predict(TABLE[TABLE.a < 0]).shape == (0,)

"""What version 0.1.0 pickled still predicts as it did."""

import pickle

import numpy as np
import pytest

import asyncgp as gp
from tests.models.pickles import PATH, TABLE, X, Y


@pytest.mark.parametrize("name", ["regressor", "classifier", "model", "formula"])
def test_a_released_pickle_predicts_as_it_did(name):
    model, predictions = pickle.loads(PATH.read_bytes())[name]
    for each in (model, pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(each.predict(TABLE if name == "model" else X), predictions, rtol=1e-12)


def test_a_released_pickle_can_be_saved_and_trained_further(tmp_path):
    held = pickle.loads(PATH.read_bytes())
    model, predictions = held["model"]
    model.save(tmp_path / "model.json")
    np.testing.assert_allclose(gp.Model.load(tmp_path / "model.json").predict(TABLE), predictions, rtol=1e-12)
    assert held["regressor"][0].set_params(warm_start=True).fit(X, Y).score(X, Y) > 0.999

"""Numbers that only name things are categories or are left out, and amounts stay amounts."""

import numpy as np
import pytest

from asyncgp.tables._dataset import select
from asyncgp.tables._reading import as_table

RANDOM = np.random.default_rng(0)
BLOCK, AGE = np.repeat(np.arange(1, 9), 6), np.tile([3, 5, 10, 15, 20, 25], 8)
SMOOTH = AGE * BLOCK + RANDOM.normal(0, 1, 48)
ERRATIC = AGE + 5 * np.array([1, -1, 2, -2, 0, 2, -1, 1])[BLOCK - 1] + RANDOM.normal(0, 1, 48)


def variables(name, values, y=SMOOTH, **choices):
    return select(as_table({name: values, "after": AGE, "y": y}), {"target": "y"}, **choices).preparation.variables


@pytest.mark.parametrize("name", ["Subject", "Seed", "Tree", "patient_id", "StoreID", "Batch No.", "zip code"])
def test_recurring_numbers_under_the_name_of_a_thing_are_codes(name):
    assert variables(name, BLOCK + 300) == (*(f"{name}={300 + each}" for each in range(1, 9)), "after")
    assert variables(name, BLOCK + 300, amounts=[name]) == (name, "after")
    assert variables(name, BLOCK + 0.5) == (name, "after")


@pytest.mark.parametrize("name", ["SampleID", "sampleid", "Specimen", "customer number", "ID_patient"])
def test_an_identifier_is_left_out_even_if_a_few_recur(name):
    values = np.arange(1001, 1049).clip(1003)
    assert variables(name, values) == ("after",)
    assert variables(name, values, amounts=[name]) == variables(name, values, inputs=[name, "after"]) == (name, "after")


@pytest.mark.parametrize("name", ["dose", "Age", "year", "x", "Temperature (C)", "n_trees", "batch size", "cycle no"])
@pytest.mark.parametrize("values", [BLOCK, np.arange(1, 49)])
def test_a_quantity_stays_an_amount(name, values):
    assert variables(name, values, ERRATIC) == (name, "after")


@pytest.mark.parametrize("name", ["atomic number", "acid", "trees", "nitrogen"])
def test_under_another_name_only_erratic_blocks_are_codes(name):
    for y in (SMOOTH, AGE + RANDOM.normal(0, 1, 48), AGE * np.exp(3 * BLOCK), AGE + 50 * (BLOCK == 4)):
        assert variables(name, BLOCK, y) == (name, "after")
    assert f"{name}=3" in variables(name, BLOCK, ERRATIC)


def test_a_lot_may_be_a_size():
    for values in (RANDOM.integers(2000, 9000, 48), RANDOM.integers(2, 9, 48) * 1000):
        assert variables("lot", values) == ("lot", "after")


def test_words_cannot_be_amounts():
    with pytest.raises(ValueError, match="'town' is named in --amounts"):
        variables("town", ["Ayr", "Oban"] * 24, amounts=["town"])


def test_a_column_in_a_form_is_an_amount():
    assert variables("Tree", BLOCK, form="a*Tree*after") == ("Tree", "after")


@pytest.mark.parametrize("name", ["threads", "Employees", "number of pumps"])
def test_a_count_of_things_is_no_row_number(name):
    assert variables(name, np.arange(1, 49)) == (name, "after")
    assert variables("obs", np.arange(1, 49)) == ("after",)


def test_lines_of_code_and_doubling_batches_are_amounts():
    assert variables("lines of code", np.arange(48) ** 2 + 90) == ("lines of code", "after")
    assert variables("batch", 2**BLOCK) == ("batch", "after")
    assert "batch=30" in variables("batch", 10 * BLOCK)

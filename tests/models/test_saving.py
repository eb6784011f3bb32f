import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import asyncgp as gp
from tests.reference import noisy_table

FORMAT_1 = Path(__file__).with_name("format-1.json")


def test_a_file_of_format_1_still_loads_and_keeps_all_that_it_held(tmp_path):
    model = gp.Model.load(FORMAT_1)
    rows = pd.DataFrame({"town": ["Ayr", "Perth"], "floor area": [50, 70], "sold": ["02/01/2020", "2020-01-21"]})
    assert model.predict(rows) == pytest.approx([0.1 + 100 + 10, 2 + 140])
    assert (model.target, model.best.loss, [each.size for each in model.front]) == ("price", 0.25, [3, 11])
    model.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(FORMAT_1.read_text()) | {"version": 2}


def test_a_runs_whole_front_comes_back_bit_for_bit(tmp_path):
    X, y = noisy_table()
    result = gp.run(gp.Regression(X, y), stop=gp.Stop(rounds=5), seed=1)
    gp.Model.of(result).save(tmp_path / "model.json")
    model = pickle.loads(pickle.dumps(gp.Model.load(tmp_path / "model.json")))
    assert model.best == result.best
    for formula in result.front:
        assert model.at_size(formula.size).best.loss == formula.loss
        np.testing.assert_array_equal(model.at_size(formula.size).predict(X), formula.predict(X))


def test_a_classifier_keeps_its_labels(tmp_path):
    formulas = [gp.Formula.parse(text, ["x"]) for text in ("x", "0.5", "-x")]
    gp.Model.of(gp.Classifier([7, "seven", 0.5], formulas)).save(tmp_path / "model.json")
    with pytest.warns(UserWarning, match="No prediction for 1 row"):
        assert gp.Model.load(tmp_path / "model.json").predict({"x": [1, 0, -1, None]}).tolist() == [
            7,
            "seven",
            0.5,
            None,
        ]


def test_your_own_primitive_is_saved_by_name_and_supplied_again(tmp_path):
    cube = gp.Primitive(lambda a: a**3, name="cube")
    gp.Model.of(gp.Formula.parse("cube(x) + 1", primitives=[cube])).save(path := tmp_path / "model.json")
    for wrong in ([], [gp.Primitive(lambda a, b: a, name="cube")]):
        with pytest.raises(ValueError, match=r"'cube' of 1 argument.*primitives="):
            gp.Model.load(path, wrong)
    assert gp.Model.load(path, [cube]).predict({"x": [2]}).tolist() == [9]


def test_names_that_differ_only_in_case_do_not_stand_in_for_each_other():
    with pytest.raises(ValueError, match="needs the column 't'"):
        gp.Model.of(gp.Formula.parse("t", ["t", "T"])).predict({"T": [1]})


def test_a_row_on_which_the_formula_fails_is_named():
    with pytest.warns(UserWarning, match="1 row, from data row 2: the formula is not finite"):
        np.testing.assert_array_equal(gp.Model.of(gp.Formula.parse("1/x")).predict({"x": [2, 0]}), [0.5, np.nan])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 3', "has format 3.*install a newer"),
        ('"asyncgp model"', '"other"', "is not a model"),
        ('["price"]\n}', "[", "not JSON"),
        ("{", "[" * 100_000, "not JSON"),
        ("{", " " * 20_000_000, "at most 20,000,000 bytes"),
        ("2*`floor area`", "__import__('os').getcwd()", "damaged.*unknown primitive"),
        ("2*`floor area`", "2*area", "damaged.*unknown variable"),
        ('"size": 3', '"size": 1000000', "more than 500,000 nodes"),
        ('"front": [', '"front": [' + "{}," * 5000, "more than 5,000 formulas"),
        ('"labels": [', '"labels": [' + '"a",' * 10_000, "more than 10,000 variables"),
        ('"loss": 0.25', '"loss": ' + "9" * 400, "damaged.*too large"),
        ('"D2"', '"D2+WEBSERVICE(A1)"', "damaged.*address"),
        ('"best": 1', '"best": 2', "damaged.*'best'"),
    ],
    ids=lambda value: value[:20],
)
def test_a_damaged_or_newer_file_gets_a_clear_error(tmp_path, old, new, cause):
    (path := tmp_path / "model.json").write_text(FORMAT_1.read_text().replace(old, new, 1))
    with pytest.raises(ValueError, match=cause):
        gp.Model.load(path)


def places(content):
    for key in range(len(content)) if isinstance(content, list) else list(content) if isinstance(content, dict) else ():
        yield content, key
        yield from places(content[key])


def test_no_wrong_value_anywhere_causes_another_kind_of_error(tmp_path):
    content, refused = json.loads(FORMAT_1.read_text()), 0
    for holder, key in places(content):
        original = holder[key]
        for holder[key] in (None, -1, "x", [[]], {"a": 1}):
            (tmp_path / "model.json").write_text(json.dumps(content))
            try:
                gp.Model.load(tmp_path / "model.json").export("text")
            except ValueError as error:
                refused += "model.json" in str(error)
        holder[key] = original
    assert refused > 200

import datetime

import numpy as np
import pandas as pd
import pytest

from asyncgp.tables._dataset import select
from asyncgp.tables._reading import as_table

ROWS = 20
X, Y = np.random.default_rng(0).uniform(1, 2, (2, ROWS))


def prepared(columns, **choices):
    data = select(as_table({**columns, "x": X, "y": Y}), {"target": "y"}, **choices)
    return dict(zip(data.preparation.variables, data.X.T, strict=True)), " ".join(data.notes)


@pytest.mark.parametrize("wanted", ["Flow rate", "FLOW RATE", "flow_rate", 2, "2", "-3"])
def test_a_column_is_found_by_name_or_position(wanted):
    assert as_table(dict.fromkeys(["t", "Flow rate", "T", "1"], X)).find(wanted) == "Flow rate"


def test_an_exact_name_wins_and_a_wrong_one_gets_the_nearest():
    table = as_table(dict.fromkeys(["ab", "AB", "1", "X2 house age", "pressure"], X))
    assert [table.find(each) for each in ("ab", "AB", "1", 1)] == ["ab", "AB", "1", "ab"]
    wrong = {"Ab": "any of 'ab', 'AB'", "presure": "mean 'pressure'", "age": "mean 'X2 house age'", "0": "from 1 to 5"}
    for wanted, message in wrong.items():
        with pytest.raises(ValueError, match=message):
            table.find(wanted)


def test_words_become_indicators_whatever_their_case():
    towns = ["Ayr", "Oban", "None", "Ayr", " AYR"] * 4
    variables, notes = prepared({"town": towns, "on": ["yes", "no"] * 10, "doors": ["2", "3", "4", "5 or more"] * 5})
    assert list(variables)[:4] == ["town=Ayr", "town=None", "town=Oban", "on=yes"]
    assert variables["town=Ayr"].tolist() == [1, 0, 0, 1, 1] * 4
    assert variables["doors=5 or more"].tolist() == [0, 0, 0, 1] * 5
    assert "'town' becomes 3 indicators" in notes


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%a, %d %b %Y"],
)
@pytest.mark.parametrize("time", ["", " %H:%M:%S", " %I:%M %p"])
def test_dates_become_days_since_the_first(spelling, time):
    days = np.arange(ROWS) * (9.75 if time else 9)
    dates = [
        (datetime.datetime(2023, 12, 30) + datetime.timedelta(float(day))).strftime(spelling + time) for day in days
    ]
    variables, notes = prepared({"when": dates})
    assert variables["when"].tolist() == days.tolist()
    assert "days since 2023-12-30" in notes


def test_zones_times_and_units(read, numbers):
    table = read("at,took,cost,y\n2024-01-01T00:00Z,1:30,$5,10%\n2024-01-01T17:30+05:30,0:00:36,-$2.50,12.5 %\n")
    assert numbers(table) == {"at": [0, 0.5], "took": [1.5, 0.01], "cost": [5, -2.5], "y": [10, 12.5]}


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("instant", [*range(1, 9), *range(10, 22)], "row number"),
        ("Sample ID", np.arange(ROWS)[::-1] * 7, "row number"),
        ("remark", [f"seen by {each}" for each in range(ROWS)], "free text"),
        ("site", ["north"] * ROWS, "constant"),
        ("g", [9.81] * ROWS, "constant"),
        ("spare", [None] * ROWS, "empty"),
        ("rare", [*X[:5], *[None] * 15], "mostly empty"),
    ],
)
def test_a_useless_column_is_left_out_and_named(name, values, reason):
    variables, notes = prepared({name: values})
    assert (list(variables), len(variables["x"])) == (["x"], ROWS)
    assert f"Left out {name!r} ({reason})" in notes


def test_a_count_stays_if_it_is_a_quantity_or_is_asked_for(numbers):
    count = np.arange(ROWS)
    assert list(prepared({"t": count, "time_s": count, "built": count + 1990})[0]) == ["t", "time_s", "built", "x"]
    assert list(prepared({"id": count}, inputs=["id"])[0]) == ["id"]
    assert list(numbers(as_table({"id": count, "y": Y}))) == ["id", "y"]


def test_rows_with_gaps_are_counted_and_odd_cells_are_quoted():
    variables, notes = prepared({"a": ["?", "***", "", "12 or so", "inf", "3 kg", *map(str, X[6:])]})
    assert variables["a"].tolist() == X[6:].tolist()
    assert "3 cells with no finite number, such as '12 or so' (data row 4)" in notes
    assert "Left out 6 rows with missing cells: 6 in 'a'" in notes


def test_gaps_spread_over_columns_never_take_most_rows():
    rows = np.arange(ROWS)
    variables, notes = prepared({"a": np.where(rows < 9, np.nan, X), "b": np.where(rows >= 12, np.nan, Y)})
    assert (list(variables), len(variables["x"])) == (["a", "a is missing", "b", "x"], 12)
    assert "8 rows with missing cells: 8 in 'b'" in notes


def test_a_marker_such_as_minus_999_is_pointed_out():
    assert "--missing=-999" in prepared({"depth": [-999, *X[1:]]})[1]
    assert "--missing" not in prepared({"depth": [-999, -900, *X[2:]]})[1]


@pytest.mark.parametrize(
    ("roles", "choices", "cause"),
    [
        ({}, {}, "--target.*there are 'x', 'note', 'day', 'gap', 'y'"),
        ({"target": "note"}, {}, "classes that recur"),
        ({"target": "day"}, {}, "must hold numbers"),
        ({"target": "gap"}, {}, "'gap' is empty"),
        ({"target": "y"}, {"inputs": ["y"]}, "cannot be an input"),
        ({"target": "y"}, {"inputs": ["note"]}, "free text"),
        ({"target": "y"}, {"ignore": ["x", "day"]}, "no column is left"),
    ],
)
def test_an_impossible_choice_is_explained(roles, choices, cause):
    days = pd.date_range("2020-01-01", periods=ROWS)
    table = as_table({"x": X, "note": [f"n{each}" for each in X], "day": days, "gap": np.nan * X, "y": Y})
    with pytest.raises(ValueError, match=cause):
        select(table, roles, **choices)

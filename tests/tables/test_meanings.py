"""Cells that can be read in more than one way give what their author meant, or an error that names them."""

import datetime
import re

import numpy as np
import pytest

import asyncgp as gp
from asyncgp.tables._dataset import select


@pytest.fixture(params=[False, True], ids=["typed", "verbatim"])
def column(request, read):
    """A table with these cells under x, and beside them a column whose decimal mark is a point."""

    def column(cells, **options):
        rows = "".join(f'"{cell}",{index * 7 % 11}.5\n' for index, cell in enumerate(cells))
        return read("x,y\n" + rows, verbatim=request.param, **options)

    return column


def identity(table):
    """A model that predicts the first variable, as the table's column was prepared."""
    preparation = select(table, {"target": "y"}).preparation
    formula = gp.Formula.parse("x", preparation.variables)
    return gp.Model(formula, (formula,), "y", preparation)


@pytest.mark.parametrize(
    "cells",
    [
        {"1.2k": 1200, "950": 950, "1.1k": 1100},
        {"950": 950, "12": 12, "7": 7, "3k": 3000},
        {"1.2M": 1.2e6, "950K": 950e3, "1.5B": 1.5e9, "12": 12},
        {"$1.2m": 1.2e6, "$950": 950, "$2bn": 2e9, "($3K)": -3000},
        {"1,2 M€": 1.2e6, "950 k€": 950e3, "40 €": 40},
        {"2 million": 2e6, "500 thousand": 5e5},
        {"300 K": 300, "77 K": 77},
        {"1.5 m": 1.5, "12 m": 12},
        {"58:30": 58.5 / 60, "1:01:05": 1 + 65 / 3600, "9:30": 9.5 / 60},
        {"58:30.6": 58.51 / 60, "1:00:00.0": 1},
        {"10:30": 10.5, "11:15:00": 11.25},
        {"38:30": 38.5, "40:15": 40.25},
        {"$ (950.00)": -950, "$ -": 0, " $   1,200.00 ": 1200, " $-   ": 0},
        {"(950,00) €": -950, "-   €": 0, "1.200,00 €": 1200, "5,- €": 5},
        {"(6.1)%": -6.1, "(2%)": -2, "7%": 7, "0": 0},
        {"USD 5": 5, "USD (7.50)": -7.5, "- USD 2": -2},
        {"1.250 €": 1250, "950,50 €": 950.5},
        {"$3.459": 3.459, "$3.500": 3.5},
        {"1.250": 1.25, "950.000": 950},
        {"1.255": 1.255, "950": 950, "0.48": 0.48},
        {"CHF 950.-": 950, "CHF 12.50": 12.5, "CHF 3.--": 3},
        {"1.250,- €": 1250, "950,- €": 950},
        {"kr 950": 950, "kr -": 0, "kr (30)": -30},
        {"950 zł": 950, "- zł": 0},
        {"$1,250": 1250, "$950": 950},
        {"1 day": 1, "2 days": 2, "3 Days": 3},
    ],
    ids=lambda cells: " ".join(cells),
)
def test_a_column_of_numbers_is_read_as_a_whole(column, numbers, cells):
    assert numbers(column(cells))["x"] == pytest.approx(list(cells.values()), rel=1e-14)


@pytest.mark.parametrize(
    ("cells", "named"),
    [
        (["950 €", "1.250 €"], "1.250 €"),
        (["950", "1.250"], "1.250"),
        (["950", "1.255"], "1.255"),
        (["1.2 Million", "950", "3 Million"], "950"),
        (["2.5 Mio", "950", "3 Mio"], "950"),
        (["1:01:05", "15:20", "1:20:00", "10:00:00"], "15:20"),
        (["(950.00)", "\u2014", "3.00"], "\u2014"),
        (["15/03/1875", "15/03/25"], "15/03/25"),
        (["N/A", "Mar-55", "Apr-75"], "Mar-55"),
        (["950 kg", "1.255 kg"], "1.255 kg"),
        (["1.2M", "950", "3M"], "950"),
        (["950", "1.2K", "30"], "1.2K"),
        (["950k", "1.2m", "30k"], "1.2m"),
        (["1.2K", "512B", "3M"], "512B"),
        (["1.2 kg", "950 g", "3 kg"], "950 g"),
        (["1.2 kg", "950 g", "3 lb"], "950 g"),
        (["58:30", "45", "1:01:05"], "45"),
        (["1:01.5", "59.8", "1:03.2"], "59.8"),
        (["45.2", "1:01.5", "59.8"], "1:01.5"),
        (["$5", "€6", "$7"], "€6"),
        (["6.1%", "0.05", "7%"], "0.05"),
        (["0.061", "5%", "0.07"], "5%"),
        (["1:01:05", "12:30"], "12:30"),
        (["(950.00)", "-", "3.00"], "-"),
        (["15/03/80", "15/03/30"], "15/03/30"),
    ],
)
def test_a_cell_that_could_mean_two_things_is_named(column, numbers, cells, named):
    with pytest.raises(ValueError, match=re.escape(f"{named!r} in column 'x', line 3")):
        numbers(column(cells))


@pytest.mark.parametrize("unit", ["", " €"])
def test_a_doubtful_cell_is_found_far_down(column, numbers, unit):
    with pytest.raises(ValueError, match=f"'1.250{unit}' in column 'x', line 1602"):
        numbers(column([f"{each}{unit}" for each in [*range(100, 900)] * 2 + ["1.250", 950]]))


def test_two_digit_years_go_with_those_of_four(column, numbers):
    assert numbers(column(["15/03/1925", "15/03/26", "15/03/1927"]))["x"] == [0, 365, 730]


def test_fractions_are_refused_although_one_is_over_a_hundred_percent(column):
    with pytest.raises(ValueError, match="could be a fraction"):
        identity(column(["6.1%", "12%", "130%"])).predict({"x": [0.061, 0.12, 1.3]})


def test_a_flag_settles_what_the_cells_do_not(column, numbers):
    assert numbers(column(["950 €", "1.250 €"], decimal=","))["x"] == [950, 1250]
    assert numbers(column(["950", "1.250"], decimal="."))["x"] == [950, 1.25]
    assert numbers(column(["(950.00)", "-", "3.00"], missing="-"))["x"] == [-950, 3]


@pytest.mark.parametrize("years", [[1955, 1975], [1948, 1966, 1987, 2003], [1999, 2024], [1970, 2020], [2025, 2035]])
def test_two_digit_years_go_with_their_neighbours(column, years):
    model = identity(table := column([f"15/03/{year % 100:02}" for year in years]))
    days = [(datetime.date(year, 3, 15) - datetime.date(years[0], 3, 15)).days for year in years]
    assert model.predict(table).tolist() == days
    assert model.predict({"x": [f"{year}-03-15" for year in years]}).tolist() == days


@pytest.mark.parametrize(
    ("fitted", "new", "expected"),
    [
        (["58:30", "1:01:05"], "45:00", 0.75),
        (["1.2k", "950"], "2M", 2e6),
        (["1.2k", "3k"], "950", 950),
        (["15/03/55", "15/03/75"], "16/03/55", 1),
        (["6.1%", "9%"], "7", 7),
        (["6.1%", "9%"], "0.061", None),
        (["0.061", "0.09"], "6.1%", None),
        (["1200000", "950"], "1.2M", None),
        (["0:58:30", "1:01:05"], "45:00", None),
    ],
)
def test_a_saved_model_reads_new_rows_as_it_read_the_old(column, tmp_path, fitted, new, expected):
    identity(column(fitted)).save(tmp_path / "model.json")
    model = gp.Model.load(tmp_path / "model.json")
    if expected is None:
        with pytest.raises(ValueError, match=f"'{new}' in column 'x'"):
            model.predict({"x": [new]})
    else:
        assert model.predict({"x": [new]}).tolist() == [expected]


@pytest.mark.parametrize(
    "labels",
    [
        ["K", "Li", "Na"],
        ["APAC", "EU", "NA"],
        ["Asia", "Europe", "NA"],
        ["Ann", "Nan", "Nat", "Null"],
        ["1", "2", "None"],
        ["10 mg", "20 mg", "None"],
        ["1st", "2nd", "3rd"],
        ["*", "**", "***"],
        ["*", "***", "ns"],
        ["+", "-", "--"],
    ],
)
def test_a_label_that_looks_like_a_missing_cell_keeps_its_rows(column, numbers, labels):
    found = numbers(column(labels * 4))
    assert [found[f"x={label}"] for label in labels] == np.tile(np.eye(len(labels)), 4).tolist()


@pytest.mark.parametrize(
    "cells",
    [
        ["1.5", "2.5", "NA"],
        ["1.5", "2.5", "None"],
        ["TRUE", "FALSE", "NA"],
        ["red", "blue", "N/A"],
        ["red", "blue", "--"],
        ["1", "2", "*"],
    ],
)
def test_a_missing_cell_is_still_missing(column, numbers, cells):
    assert len(numbers(column(cells * 4))["y"]) == 8


def test_na_in_a_target(column):
    def classes(labels, **options):
        return set(select(column(labels * 4, **options), {"target": "x"}).outputs["target"])

    assert classes(["EU", "NA"]) == {"EU", "NA"}
    assert classes(["Li", "Na"]) == {"Li", "Na"}
    assert classes(["cat", "dog", "NA"]) == {"cat", "dog"}
    assert classes(["Asia", "NA", "Europe"], missing="NA") == {"Asia", "Europe"}
    with pytest.raises(ValueError, match="'NA' in column 'x', line 3"):
        classes(["Asia", "NA", "Europe"])


def test_bounds_in_a_target_become_intervals(column):
    outputs = select(column(["<0.01", "< 0.01", "0.5", "≤0,02", ">=9", "NA", "<0.01"]), {"target": "x"}).outputs
    assert outputs["lower"].tolist() == [-np.inf, -np.inf, 0.5, -np.inf, 9, -np.inf]
    assert outputs["upper"].tolist() == [0.01, 0.01, 0.5, 0.02, np.inf, 0.01]


@pytest.mark.parametrize("labels", [["<=50K", ">50K"], ["<30", ">30", "NO"], ["<18", "18-65", ">65"]])
def test_labels_that_look_like_bounds_are_classes(column, labels):
    assert set(select(column(labels * 4), {"target": "x"}).outputs["target"]) == set(labels)


@pytest.mark.parametrize(("word", "target"), [("ND", "x"), ("<LOD", "x"), ("<0.01", "y")])
def test_measurements_never_become_classes_or_categories(column, word, target):
    with pytest.raises(ValueError, match=f"'{word}' in column 'x', line 2"):
        select(column([word] * 40 + [f"0.{each}" for each in range(11, 31)]), {"target": target})


@pytest.mark.parametrize(
    "units",
    ["kilograms,metres,newtons", "Pounds,square feet,degrees Celsius", "grams,metres per second,widgets", "kg,,N"],
)
def test_a_row_of_units_in_words_is_not_the_header(read, numbers, units):
    table = read(f"Trial\nmass,length,force\n{units}\n1,2,5\n4,3,6\n")
    assert numbers(table) == {"mass": [1, 4], "length": [2, 3], "force": [5, 6]}


def test_names_are_found_above_units_and_remarks(read):
    assert read("mass,length,force\nkg,m,N\nweighed,measured,measured\n1,2,5\n4,3,6\n7,1,2\n").names[0] == "mass"
    with pytest.raises(ValueError, match="--header"):
        read("mass,length\nslugs,furlongs\n1,2\n4,3\n")


def test_two_rows_that_could_each_be_the_header_are_refused(read):
    content = "mass,length,force\nslugs,furlongs,poundals\n1,2,5\n4,3,6\n"
    with pytest.raises(ValueError, match=r"line 1.*line 2, 'slugs.*--header"):
        read(content)
    assert (read(content, header=1).names, len(read(content, header=1))) == (["mass", "length", "force"], 2)


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("Results, March\nyear,sales\n1,2\n4,3\n", ["year", "sales"], 2),
        ("name,5k,10k\nAnn,20,45\nBo,25,52\n", ["name", "5k", "10k"], 2),
        ("Na,kind\n1,a\n2,b\n", ["Na", "kind"], 2),
        ("a,b\n<1,<2\n3,4\n5,7\n2,9\n", ["a", "b"], 4),
        ("a,b\n1.2k,3k\n300,400\n500,700\n200,900\n", ["a", "b"], 4),
        ("who,age,deck\n" + "Ann,30,top\n" * 9 + "Bo,,top\n" + "Cy,40,2\n" * 30, ["who", "age", "deck"], 40),
    ],
)
def test_neither_names_nor_first_rows_are_mistaken_for_the_other(read, content, names, rows):
    assert (read(content).names, len(read(content))) == (names, rows)

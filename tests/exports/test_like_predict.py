"""Exports give what `predict` gives on awkward rows: empty cells, unseen categories, text, and values out of range."""

import csv
import ctypes
import datetime
import io
import itertools
import pickle
import re

import attrs
import numpy as np
import openpyxl
import pytest
import sympy
from openpyxl.formula.translate import Translator

import asyncgp as gp
from asyncgp.tables._dataset import select
from asyncgp.tables._inputs import Input
from asyncgp.tables._reading import as_table
from asyncgp.trees._lookups import lookup
from asyncgp.trees._nodes import as_tree
from tests.exports.programs import as_numbers, compiled, needs, recomputed, run
from tests.reference import FUNCTIONS, VARIABLES, as_calls

pytestmark = pytest.mark.filterwarnings("ignore:.*No prediction", "ignore:Column", "ignore::RuntimeWarning")

NAN, INF = np.nan, np.inf
EDGES = np.array(list(itertools.product([NAN, INF, -INF, 0.0, -1.0, 1.0, 0.5], repeat=3)))
ALONE = [as_calls((name, *VARIABLES[:arity])) for name, (arity, _) in FUNCTIONS.items()]
FORMULAS = [gp.Formula.parse(text, VARIABLES) for text in [*ALONE, "max(log(a), 0)", "min(0, max(sqrt(a), b))"]]
CLASSIFIERS = [
    gp.Classifier(["no", "yes"], [gp.Formula.parse("ifgtz(a, 1/b, log(c))", VARIABLES)]),
    gp.Classifier([3, 5, 8], [gp.Formula.parse(text, VARIABLES) for text in ("pdiv(a, b)", "0.5", "sqrt(c)")]),
    gp.JointClassifier([3, 5, 8], [gp.Formula.parse(text, VARIABLES) for text in ("1/a", "0.5 - b", "sqrt(c)")]),
]


@pytest.fixture(params=[NAN, 0.25], ids=["no prediction", "filled"])
def stand_in(request, monkeypatch):
    """A change to the one rule must reach `predict` and every export."""
    if np.isfinite(request.param):
        monkeypatch.setattr(Input, "stand_ins", property(lambda self: dict.fromkeys(self.meanings, request.param)))
    return request.param


def subjects(predictors):
    """Each bare and as a model: what predicts, the columns that its exports take, and how it is exported."""
    for each in predictors:
        used = EDGES[:, [VARIABLES.index(name) for name in each.used_variables]]
        yield each, used, lambda language, each=each: gp.export(each, language)
        yield (model := gp.Model.of(each)), used, model.export


def test_python(stand_in):
    for subject, used, export in subjects(FORMULAS):
        found = run(export("python"))["predict"](*used.T)
        np.testing.assert_allclose(found, subject.predict(EDGES), atol=1e-15, err_msg=repr(subject))
    for subject, used, export in subjects(CLASSIFIERS):
        module, wanted = run(export("python")), subject.predict(EDGES).tolist()
        np.testing.assert_allclose(module["probabilities"](*used.T), subject.predict_proba(EDGES))
        assert module["predict"](*used.T).tolist() == wanted == [module["predict"](*row) for row in used]


@needs("cc")
def test_c(stand_in, tmp_path):
    cases = list(subjects([*FORMULAS, *CLASSIFIERS]))
    functions = compiled([export("c") for _, _, export in cases], tmp_path)
    for (subject, used, _), function in zip(cases, functions, strict=True):
        if classes := getattr(subject, "classes", ()):
            shares = [(ctypes.c_double * len(classes))() for _ in used]
            labels = [(*classes, None)[position] for position in map(function, used, shares)]
            assert labels == subject.predict(EDGES).tolist()
            np.testing.assert_allclose(np.array(shares), subject.predict_proba(EDGES))
        else:
            found = list(map(function, used))
            np.testing.assert_allclose(found, subject.predict(EDGES), atol=1e-15, err_msg=repr(subject))


@needs("cc")
def test_no_name_hides_a_function_of_c(tmp_path):
    names = ["fmax", "max_or_nan", "isfinite", "isnan", "value", "fabs", "pow", "expm1", "tgamma", "NAN", "k", "y1"]
    gamma = gp.Primitive(lambda a: a, name="factorial", sympy=sympy.gamma)
    formula = gp.Formula.parse(f"max(abs({'+'.join(names)})**1.0, 0) + factorial(k)", names, [gamma])
    (function,) = compiled([gp.Model.of(formula).export("c")], tmp_path)
    assert function([3] * len(names)) == 3 * len(names) + 2


@pytest.mark.parametrize(
    "text",
    [
        "exp(0.5*`a year` - 1000.5)",
        "3/(1 + 2.5*exp(-0.5*(`a year` - 2001)))**2",
        "exp(150*log(`a year`) - 1140)",
        "(0.0005*`a year`)**150.5",
        "(`a year`/b)**150",
        "max(exp(`a year` - b - 30.5)**30, 0) + exp(0.35*`a year` - 700.5)*exp(0.35*b - 700.5)",
    ],
)
def test_sympy_takes_no_overflowing_factor_out_of_a_power(text):
    formula, row = gp.Formula.parse(text, ["a year", "b"]), (2003.0, 1972.0)
    year, b = symbols = [sympy.Symbol(name) for name in formula.variables]
    slope = (formula(row[0] + 1e-5, row[1]) - formula(row[0] - 1e-5, row[1])) / 2e-5
    for symbolic in (pickle.loads(pickle.dumps(formula.sympy())), run(gp.export(formula, "sympy"))["formula"]):
        assert sympy.lambdify(symbols, symbolic)(*np.array(row)) == pytest.approx(formula(*row))
        assert float(symbolic.subs({year: row[0], b: row[1]})) == pytest.approx(formula(*row))
        assert sympy.lambdify(symbols, symbolic.diff(year))(*np.array(row)) == pytest.approx(slope)
    assert not re.search(r"10\^\{-?\d{3}|\d{20}", formula.latex())


def test_latex_shows_the_exponent_as_it_was():
    assert gp.Formula.parse("exp(0.5*t - 1000.5)").latex() == "e^{0.5 t - 1000.5}"


def model_for(path, **options):
    """One that adds up all the variables of this file, each with its own weight, after saving and loading."""
    categories = options.pop("categories", ())
    preparation = select(gp.read_table(path, **options), {"target": "y"}, ["x"], (), categories).preparation
    text = " + ".join(f"{at + 2}*max(`{name}`, -1e9)" for at, name in enumerate(preparation.variables))
    model = gp.Model.of(gp.Formula.parse(text, preparation.variables))
    attrs.evolve(model, preparation=preparation).save(path.with_suffix(".json"))
    return gp.Model.load(path.with_suffix(".json"))


# The cells that a model is fitted to, and then cells in which there is no value for it.
COLUMNS = {
    "numbers": ([1.5, 0, "2.5", " 7 ", "1,234.5", "(3)"], [None, " ", "n/a", "#N/A", "soon"]),
    "units": (["12 kg", "1.5kg", "1,200.5 kg", "-3\u00a0kg", 4], [None, "12 lb"]),
    "metres": (["12 m", "13 m", "14 m"], ["12 mm", "12 km"]),
    "dollars": (["$5", "$1,200.50", "-$3", "($4.25)"], [None]),
    "euros": (["1,5 €", "1.250,75 €", "1.250 €", "2 000 €"], [None]),
    "commas": (["1,5", "2,25", "1.000,5"], [None]),
    "percent": (["12%", "6.1 %", "-3%"], [None]),
    "clock": (["10:30", "21:01:05", "26:15"], [None]),
    "stopwatch": (["58:30", "1:01:05", "59:10", datetime.timedelta(hours=1, seconds=7)], [None]),
    "multiples": (["1.2k", 950, "3M", "2 million"], [None, "many"]),
    "accounts": (["$ (950.00)", "$ -", "$1.5M", "$ 12.50"], [None]),
    "days": (["2 days", "1 day", "3 Days", "\u22124 days", "5 days"], [None, "2 weeks"]),
    "months": (["2020-01", "2020-03", "1880-02"], [None]),
    "named months": (["5 Jan 1980", "15-Mar-1955", "March 1990"], [None]),
    "francs": (["CHF 950.-", "CHF 12.50", "CHF 3.--"], [None]),
    "crowns": (["950,- kr", "12,50 kr", "- kr"], [None]),
    "stars": (["*", "**", "***"] * 2, [None, "****"]),
    "codes of money": (["USD 5", "USD 1,200.50", "7 USD"], [None]),
    "sodium": (["Na", "NA", "Li", "na", "NA", "Li"], [None, "K"]),
    "short years": (["15/03/55", "15/03/75", "01/02/99", "1/2/03 6:00 pm"], [None]),
    "towns": (["Ayr", " AYR", "Perth", "perth\u00a0", 'St "A"', 'St\n"A"', "a*", "a*"], [None, "Elgin", "ab", 0]),
    "pair": (["no", "yes", "no", "yes"], [None, "maybe", "#N/A"]),
    "codes": (["01", 1, "00", 0, 2.5, "2.50", "5 or more", "5 or more"], [None, 7]),
    "logical": ([True, False, True, False], [None, "maybe"]),
    "dates": ([datetime.datetime(2020, 1, 31, 6), "2021-03-04", "2021-03-04T18:00", "Jan 5, 2022"], [None, "soon"]),
    "old": (["1880-01-01", "1899-12-31", "1900-02-28 12:00", datetime.datetime(1950, 6, 1, 6)], [None, "unknown"]),
    "days first": (["31/01/1880", "01/02/2024", "3.4.2024 12:00", datetime.datetime(2020, 1, 2)], [None, "soon"]),
    "months first": (["01/31/2024", "01/02/2024", "3-4-2024"], [None]),
}


def workbook(path, cells, formula=None):
    book = openpyxl.Workbook()
    book.active.append(["y", "x"])
    for row, cell in enumerate(cells, 2):
        book.active.append([row, cell, formula and Translator(formula, "C2").translate_formula(f"C{row}")])
    book.save(path)
    return path


@needs("soffice")
@pytest.mark.parametrize("fills", [False, True])
def test_a_spreadsheet_reads_cells_as_predict_does(fills, monkeypatch, tmp_path):
    if not fills:  # as in a model of format 1
        monkeypatch.setattr(Input, "stand_ins", property(lambda self: dict.fromkeys(self.meanings, NAN)))
    paths, predictions = [], []
    for name, (known, unknown) in COLUMNS.items():
        model = model_for(workbook(tmp_path / "fitted.xlsx", known), categories=["x"] * (name == "codes"))
        predictions.append(model.predict(workbook(tmp_path / "new.xlsx", known + unknown)))
        assert np.isfinite(predictions[-1]).tolist() == [True] * len(known) + [fills] * len(unknown), name
        paths.append(workbook(tmp_path / f"{name}.xlsx", known + unknown, model.export("spreadsheet")))
        assert min(map(int, re.findall(r"DATE\((\d+)", model.export("spreadsheet"))), default=1904) >= 1904  # for Excel
    for name, rows, wanted in zip(COLUMNS, recomputed(paths), predictions, strict=True):
        np.testing.assert_allclose(as_numbers(row[2] for row in rows[1:]), wanted, err_msg=name)


@needs("soffice")
def test_a_date_that_only_predict_can_read_is_an_error_and_no_gap(tmp_path):
    known = ["2021-03-04", "2021-05-06", "2022-01-02"]
    model, cells = model_for(workbook(tmp_path / "fitted.xlsx", known)), ["2023-03-04T18:00:00+02:00", "1880-13-01"]
    [rows] = recomputed([workbook(tmp_path / "sheet.xlsx", [*cells, "#N/A", None], model.export("spreadsheet"))])
    assert np.isnan(as_numbers(row[2] for row in rows[1:])).tolist() == [True, True, False, False]


@needs("soffice")
def test_true_and_false_are_read_where_one_and_zero_were_fitted(tmp_path):
    model = model_for(workbook(tmp_path / "fitted.xlsx", [0, 1, 1, 0, 1]))
    cells, wanted = [True, False, "TRUE", " false", 1, 0, None], [2, 0, 2, 0, 2, 0, 2]
    assert model.predict(workbook(tmp_path / "new.xlsx", cells)).tolist() == wanted
    [rows] = recomputed([workbook(tmp_path / "sheet.xlsx", cells, model.export("spreadsheet"))])
    np.testing.assert_allclose(as_numbers(row[2] for row in rows[1:]), wanted)


@pytest.mark.parametrize("language", ["python", "c"])
def test_a_function_says_where_an_empty_cell_is_a_label(language, tmp_path):
    for gaps in (0, 24):
        source = model_for(workbook(tmp_path / "fitted.xlsx", list("abc") * 4 + [None] * gaps)).export(language)
        assert ("An empty cell of 'x' is an exception" in source) == bool(gaps)


@needs("soffice")
def test_a_spreadsheet_gives_a_gap_its_own_effect(tmp_path):
    gaps, paths, predictions = [None, "?", " ", "n/a", "#N/A", "NULL"], [], []
    for name, known in {"x is missing": list(range(21)), "x=(missing)": ["a", "b", "a", "b", 0] * 4}.items():
        model = model_for(workbook(tmp_path / "fitted.xlsx", known + gaps * 4))
        assert name in model.best.used_variables
        cells = [*known, *gaps, "unseen"]
        predictions.append(model.predict(workbook(tmp_path / "new.xlsx", cells)))
        paths.append(workbook(tmp_path / f"{len(paths)}.xlsx", cells, model.export("spreadsheet")))
    for rows, wanted in zip(recomputed(paths), predictions, strict=True):
        np.testing.assert_allclose(as_numbers(row[2] for row in rows[1:]), wanted, equal_nan=False)


@needs("soffice")
@needs("cc")
def test_a_table_of_hundreds_of_labels_in_a_spreadsheet_and_in_c(tmp_path):
    labels = ["a*", 'St "A"', 0, "NA", *(f"town {at}" for at in range(200))]
    fitted = workbook(tmp_path / "fitted.xlsx", [*labels, None] * 25)
    preparation = select(gp.read_table(fitted), {"target": "y"}, ["x"], (), ["x"]).preparation
    effects = np.arange(1.0, len(preparation.variables))  # the last label is left to the table's last value
    table = gp.Formula(as_tree(lookup(range(len(effects)), effects, -1.0)), preparation.variables)
    model = attrs.evolve(gp.Model.of(table), preparation=preparation)
    cells = [*labels[:6], "TOWN 7 ", "town 99", None, "?", "ab", "unseen"]
    wanted = model.predict(workbook(tmp_path / "new.xlsx", cells))
    assert len(set(wanted)) >= 8
    assert wanted[-1] == -1
    (rows,) = recomputed([workbook(tmp_path / "table.xlsx", cells, model.export("spreadsheet"))])
    assert as_numbers(row[2] for row in rows[1:]).tolist() == wanted.tolist()
    (function,) = compiled([model.export("c")], tmp_path)
    assert [function(row) for row in (np.eye(len(effects))[150], np.full(len(effects), NAN))] == [151, -1]


@needs("cc")
@pytest.mark.parametrize("gaps", [0, 24])
def test_a_category_is_given_by_its_label(gaps, tmp_path):
    labels = ["Ayr", 'St "A" ??/', "Malmö\\1", "7", "None"]
    model = model_for(workbook(tmp_path / "fitted.xlsx", labels * 5 + [None] * gaps))
    cells = [*labels, "unseen", None]
    wanted = model.predict(workbook(tmp_path / "new.xlsx", cells))
    in_python = run(model.export("python"))["predict_from_columns"]
    np.testing.assert_allclose(in_python(cells), wanted)
    np.testing.assert_allclose([in_python(" AYR"), in_python(7.0), in_python(NAN)], wanted[[0, 3, 6]])
    compiled([model.export("c")], tmp_path)
    in_c = ctypes.CDLL(str(tmp_path / "all.so")).f0_from_columns
    in_c.restype = ctypes.c_double
    np.testing.assert_allclose([in_c(each and each.encode()) for each in cells], wanted)


@needs("cc")
def test_a_classifier_takes_labels_and_works_out_where_a_number_is_missing(tmp_path):
    table = {"place": ["a", "b", "c"] * 20, "age": [*range(50), *[NAN] * 10], "y": ["no", "yes"] * 30}
    preparation = select(as_table(table), {"target": "y"}, ["place", "age"]).preparation
    formula = gp.Formula.parse("age/20 - 2*`place=b` - 3*`age is missing`", preparation.variables)
    model = attrs.evolve(gp.Model.of(gp.Classifier(["no", "yes"], [formula])), preparation=preparation)
    module, wanted = run(model.export("python")), model.predict_proba(table)
    np.testing.assert_allclose(module["probabilities_from_columns"](table["place"], table["age"]), wanted)
    assert module["predict_from_columns"](table["place"], table["age"]).tolist() == model.predict(table).tolist()
    compiled([model.export("c")], tmp_path)
    ctypes.CDLL(str(tmp_path / "all.so")).f0_from_columns(b"c", ctypes.c_double(NAN), shares := (ctypes.c_double * 2)())
    np.testing.assert_allclose(shares, wanted[-1])


@needs("cc")
@pytest.mark.parametrize("name", ["NULL", "NAN"])
def test_a_category_may_have_the_name_of_a_macro(name, tmp_path):
    preparation = select(as_table({name: ["a", "b", "c"] * 20, "y": range(60)}), {"target": "y"}).preparation
    model = gp.Model.of(gp.Formula.parse(f"2*`{name}=b`", preparation.variables))
    compiled([attrs.evolve(model, preparation=preparation).export("c")], tmp_path)
    in_c = ctypes.CDLL(str(tmp_path / "all.so")).f0_from_columns
    in_c.restype = ctypes.c_double
    assert (in_c(b"a"), in_c(b"b")) == (0, 2)


@needs("soffice")
def test_a_long_formula_takes_several_cells(tmp_path):
    formula = gp.Formula.parse("exp(" + " + ".join(f"sin({at + 1 / 7}*x)/100" for at in range(560)) + ")")
    parts, book = gp.export(formula, "spreadsheet").split("\t"), openpyxl.Workbook()
    assert len(parts) == 3
    assert max(map(len, parts)) <= 8192
    for row, x in enumerate(["x", 0.5, 2.0], 1):
        book.active.append([x, None, *(Translator(each, "C2").translate_formula(f"C{row}") for each in parts)])
    book.save(tmp_path / "long.xlsx")
    [rows] = recomputed([tmp_path / "long.xlsx"])
    np.testing.assert_allclose(as_numbers(row[2] for row in rows[1:]), formula.predict([0.5, 2.0]))


@needs("soffice")
def test_a_spreadsheet_tells_a_percentage_from_a_bare_number(tmp_path):
    model = model_for(workbook(tmp_path / "fitted.xlsx", ["5%", "130%"]))
    book = openpyxl.load_workbook(path := workbook(tmp_path / "new.xlsx", [0.05, 1.3, 12], model.export("spreadsheet")))
    book.active["B2"].number_format, book.active["B3"].number_format = "0%", "0.0%;[Red](0.0%)"
    book.save(path)
    np.testing.assert_allclose(as_numbers(row[2] for row in recomputed([path])[0][1:]), [10, 260, 24])


@needs("soffice")
def test_a_spreadsheet_takes_no_root_of_a_negative_number(tmp_path):
    formula = gp.Formula.parse("ifgtz(y - 3, x**(1/(y - 1)), x**0.2)", ["y", "x"])
    (rows,) = recomputed([workbook(tmp_path / "roots.xlsx", [32, -32, -8, 16], gp.export(formula, "spreadsheet"))])
    np.testing.assert_allclose(as_numbers(row[2] for row in rows[1:]), [2, NAN, NAN, 2])


# What stands above the data, and the row in which Excel shows the first value.
TOPS = {
    '"the\nname";y;x\n': 2,
    '"A title\nin three\nlines"\n\n# a comment\nname;y;x\n': 5,
    "sep=;\nname;y;x\n": 2,
    'sep=;\n"the\nname";y;x\n': 2,
}


@pytest.mark.parametrize(("top", "row"), TOPS.items())
def test_an_address_counts_rows_and_not_lines(top, row, tmp_path):
    (path := tmp_path / "in.csv").write_text(top + "a;1;5\nb;2;7\nc;3;4\n")
    assert gp.read_table(path).addresses["x"] == f"C{row}"


@needs("soffice")
def test_a_text_file_opened_in_a_spreadsheet(tmp_path):
    paths, data = [], [["a\nb", 1, "5 kg"], ["b", 2, "7,5 kg"], ["c", 3, ""], ["d", 4, "4 kg"]]

    def write(path, top, rows):
        csv.writer(body := io.StringIO(), delimiter=";", lineterminator="\n").writerows(rows)
        path.write_text(top + body.getvalue())
        return path

    for at, (top, row) in enumerate(TOPS.items()):
        formula = model_for(write(tmp_path / "fitted.csv", top, data)).export("spreadsheet")
        filled = [Translator(formula, f"D{row}").translate_formula(f"D{row + down}") for down in range(len(data))]
        paths.append(
            write(tmp_path / f"{at}.csv", top, [[*each, cell] for each, cell in zip(data, filled, strict=True)])
        )
    for rows in recomputed(paths, "--infilter=Text - txt - csv (StarCalc):59,34,76,1,,1033,false,false,,,,,true"):
        np.testing.assert_allclose(as_numbers(row[3] for row in rows[-4:]), [10, 15, 10, 8])

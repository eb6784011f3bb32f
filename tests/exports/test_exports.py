"""Each export is run, and compared with formulas in plain numpy."""

import ctypes
import datetime
import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import sympy
from openpyxl.formula.translate import Translator
from scipy.special import expit, softmax

import asyncgp as gp
from tests.exports.programs import compiled, needs, recomputed, run
from tests.reference import FUNCTIONS, VARIABLES, as_calls, random_expression, value_of

X = np.vstack([np.random.default_rng(0).uniform(-1, 1, (5, 3)), [0.5, 0, 2]])
RANDOM = np.random.default_rng(1)
EXPRESSIONS = [
    *((name, *VARIABLES[:arity]) for name, (arity, _) in FUNCTIONS.items()),
    *(random_expression(RANDOM, list(FUNCTIONS), 3) for _ in range(80)),
    ("neg", ("square", "a")),
    ("square", ("neg", "a")),
    ("pow", ("pow", "c", 2.0), 3.0),
    ("pow", -2.0, 3.0),
    ("sub", "a", ("neg", ("neg", -1.5))),
    ("div", "a", ("aq", "b", ("sub", "a", "c"))),
    ("mul", "a", ("div", 1.0, 3.0)),
    ("pdiv", 1.0, 0.0),
    ("exp", ("sub", ("add", "a", 1000.5), 1000.0)),
    ("mul", 1.2345678901234567e-30, "a"),
    2.5,
]
FORMULAS = [gp.Formula.parse(as_calls(each), VARIABLES) for each in EXPRESSIONS]
NAMES = ["<script>", "=1+1", "*/ int x = /*", "__import__('os')", "lambda", "numpy", "sin", "a b", "a_b", "流量"]
NAMES += ["NAN", "two\nlines\\", '"""', "??/", r"\input{x}%$", "2016"]
HOSTILE = gp.Formula.parse(" + ".join(f"{at}*`{name}`" for at, name in enumerate(NAMES)), NAMES)
SQUARES = sum(at * at for at in range(len(NAMES)))
CLASSIFIERS = [
    gp.Classifier(["no", "*/ yes"], [gp.Formula.parse("2*a - b*c", VARIABLES)]),
    gp.Classifier([3, 5, 8], [gp.Formula.parse(text, VARIABLES) for text in ("2*a - b*c", "0.5", "900*b")]),
]
SCORE = 2 * X[:, 0] - X[:, 1] * X[:, 2]
SHARES = [expit(np.column_stack(each)) for each in ([-SCORE, SCORE], [SCORE, 0 * SCORE + 0.5, 900 * X[:, 1]])]
PROBABILITIES = [each / each.sum(axis=1, keepdims=True) for each in SHARES]
CLASSIFIERS.append(gp.JointClassifier([3, 5, 8], CLASSIFIERS[1].formulas))
PROBABILITIES.append(softmax([SCORE, 0 * SCORE + 0.5, 900 * X[:, 1]], axis=0).T)


def is_defined(expression):
    """Languages differ on what follows from a NaN or an infinity."""
    arguments = expression[1:] if isinstance(expression, tuple) else ()
    return np.logical_and.reduce([np.isfinite(value_of(expression, X)), *map(is_defined, arguments)])


def check(expression, values):
    rows = is_defined(expression)
    values = np.broadcast_to(values, len(X))[rows].astype(float)
    np.testing.assert_allclose(values, value_of(expression, X)[rows], rtol=1e-11, err_msg=as_calls(expression))


def arguments(formula):
    return [X[:, VARIABLES.index(name)] for name in formula.used_variables]


def test_python():
    for expression, formula in zip(EXPRESSIONS, FORMULAS, strict=True):
        with np.errstate(all="ignore"):
            check(expression, run(gp.export(formula, "python"))["predict"](*map(list, arguments(formula))))
    assert run(gp.export(HOSTILE, "python", target="\nraise"))["predict"](*range(len(NAMES))) == SQUARES
    for classifier, expected in zip(CLASSIFIERS, PROBABILITIES, strict=True):
        module = run(gp.export(classifier, "python"))
        np.testing.assert_allclose(module["probabilities"](*X.T), expected)
        assert module["predict"](*X.T).tolist() == [classifier.classes[each] for each in expected.argmax(axis=1)]


def test_sympy():
    rows = [dict(zip(sympy.symbols(VARIABLES), row, strict=True)) for row in X]
    for expression, formula in zip(EXPRESSIONS, FORMULAS, strict=True):
        if is_defined(expression)[0]:
            symbolic = run(gp.export(formula, "sympy"))["formula"]
            assert float(symbolic.subs(rows[0])) == pytest.approx(value_of(expression, X)[0]), formula
    assert run(gp.export(HOSTILE, "sympy"))["formula"] == sum(at * sympy.Symbol(name) for at, name in enumerate(NAMES))
    for classifier, expected in zip(CLASSIFIERS, PROBABILITIES, strict=True):
        symbolic = run(gp.export(classifier, "sympy"))["probabilities"]
        assert [float(each.subs(rows[0])) for each in symbolic] == pytest.approx(expected[0])


@needs("cc")
def test_c(tmp_path):
    everything = [*FORMULAS, HOSTILE, *CLASSIFIERS]
    functions = compiled([gp.export(each, "c", target="*/") for each in everything], tmp_path)

    def call(subject, *arguments):
        return functions[everything.index(subject)](*arguments)

    for expression, formula in zip(EXPRESSIONS, FORMULAS, strict=True):
        check(expression, [call(formula, [each[row] for each in arguments(formula)]) for row in range(len(X))])
    assert call(HOSTILE, range(len(NAMES))) == SQUARES
    for classifier, expected in zip(CLASSIFIERS, PROBABILITIES, strict=True):
        for row, wanted in zip(X, expected, strict=True):
            assert call(classifier, row, found := (ctypes.c_double * len(wanted))()) == wanted.argmax()
            assert list(found) == pytest.approx(wanted)


@needs("soffice")
def test_a_spreadsheet(tmp_path):
    book = openpyxl.Workbook()
    exports = [gp.export(each, "spreadsheet") for each in [*FORMULAS, CLASSIFIERS[0]]]
    model = gp.Model.load(Path(__file__).parents[1] / "models" / "format-1.json")
    book.active.append(["header"])
    book.active.append([datetime.date(2020, 1, 31), " AYR", None, 4, 1, model.export("spreadsheet")])
    for line, row in enumerate(X.tolist(), 3):
        filled_down = [Translator(each, "D2").translate_formula(f"D{line}") for each in exports]
        book.active.append([*row, *filled_down])
    for cells in book.active["D3" : book.active.cell(len(X) + 2, len(exports) + 3).coordinate]:
        for cell in cells:
            cell.number_format = "0.00000000000000E+00"
    book.save(tmp_path / "in.xlsx")
    ((_, prepared, *rows),) = recomputed([tmp_path / "in.xlsx"])
    *columns, probabilities = np.array(rows).T[3:]
    for expression, column in zip(EXPRESSIONS, columns, strict=True):
        check(expression, column)
    np.testing.assert_allclose(probabilities.astype(float), PROBABILITIES[0][:, 1])
    assert float(prepared[5]) == pytest.approx(3 + 8 + 10)


@needs("pdflatex")
def test_latex_compiles(tmp_path):
    characters = map(chr, [*range(0x250), *range(0x370, 0x400), *range(0x2000, 0x2300)])
    names = [*NAMES, "ΔT²", "m³/s", *(f"{each}{each}".replace("`", "") + "x" for each in characters)]
    squares = [gp.Formula.parse("+".join(f"`{name}`**2" for name in names[at::20])) for at in range(20)]
    lines = [gp.export(each, "latex", target=r"\end{document}") for each in [*FORMULAS[:30], *squares, *CLASSIFIERS]]
    body = "\n".join(rf"\[{line}\]" for line in lines)
    start = r"\documentclass{article}\usepackage{amsmath}\begin{document}"
    (tmp_path / "all.tex").write_text(rf"{start}{body}\typeout{{reached the end}}\end{{document}}", "utf-8")
    command = ["pdflatex", "-halt-on-error", "-draftmode", "-no-shell-escape", "all.tex"]
    assert b"reached the end" in subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout


@pytest.mark.parametrize(
    ("name", "latex"),
    [
        ("age>60", r"{\text{age}{>}\text{60}}"),
        ("ΔT (°C)", r"{{\Delta}\text{T (}{}^{\circ}\text{C)}}"),
        ("\u00b5g/m³", r"{{\mu}\text{g/m}{}^{\text{3}}}"),
        ("Łódź", r"\text{Łódź}"),
        ("流", r"\text{[U+6D41]}"),
    ],
)
def test_latex_spells_what_pdflatex_would_lose(name, latex):
    assert gp.export(gp.Formula.parse(f"`{name}`"), "latex", target=name) == f"{latex} = {latex}"


def test_a_notebook_shows_any_script():
    assert r"\text{流}" in gp.Formula.parse("流")._repr_latex_()


def test_a_minus_before_a_power_is_safe_in_any_spreadsheet():
    assert ",-POWER(VALUE(A2),2)+1E-07*VALUE(B2)," in gp.export(gp.Formula.parse("-x**2 + 1e-7*y"), "spreadsheet")


def test_your_own_primitive_exports_through_its_sympy_form():
    bell = gp.Primitive(lambda a: np.exp(-(a**2)) / 2, name="bell", sympy=lambda a: sympy.exp(-(a**2)) / 2)
    formula = gp.Formula.parse("1/bell(x - 1)", primitives=[bell])
    assert run(gp.export(formula, "python"))["predict"](3) == pytest.approx(2 * np.exp(4))
    assert ",1/(EXP(-POWER(VALUE(A2)-1,2))/2)," in gp.export(formula, "spreadsheet")
    with pytest.raises(ValueError, match=r"to export odd.*sympy="):
        gp.export(gp.Formula.parse("odd(x)", primitives=[gp.Primitive(lambda a: a, name="odd")]), "c")


@pytest.mark.parametrize(
    ("text", "language", "cause"),
    [
        ("sin(" * 70 + "x" + ")" * 70, "spreadsheet", "at most 64 deep"),
        ("sin(" * 2000 + "x" + ")" * 2000, "latex", "nested too deeply"),
        ("asin(0.5*pdiv(x, 1e-320) + tanh(exp(1e308)))", "latex", "too large for sympy"),
        ("plog(" * 100 + "x" + ")" * 100, "c", "at most 1,000,000 characters"),
    ],
    ids=["deep", "recursion", "overflow", "doubling"],
)
def test_what_the_other_program_would_refuse_is_refused_here(text, language, cause):
    with pytest.raises(ValueError, match=cause):
        gp.export(gp.Formula.parse(text), language)

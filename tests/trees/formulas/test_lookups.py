import numpy as np
import pytest
import sympy

import asyncgp as gp

TEXT = "x*city{Austin: 2.5, `El Paso`: -1e-07, `else`: 2.5, `a``}`: 3, else: 0.5} + 1"
ROWS = np.column_stack([np.arange(2.0, 7), np.eye(5)[:, :4]])
WANTED = np.arange(2.0, 7) * [2.5, -1e-7, 2.5, 3, 0.5] + 1


def test_a_table_prints_as_it_was_read_and_gives_each_label_its_value():
    formula = gp.Formula.parse(TEXT)
    assert str(formula) == TEXT
    assert formula.variables == ("x", "city=Austin", "city=El Paso", "city=else", "city=a`}")
    assert formula.predict(ROWS) == pytest.approx(WANTED)
    assert [formula(*row) for row in ROWS] == pytest.approx(WANTED)


def test_a_table_counts_a_node_for_each_distinct_value():
    formula = gp.Formula.parse(TEXT)
    assert (formula.size, formula.depth) == (4 + 4, 2)


def test_sympy_and_python_agree():
    formula = gp.Formula.parse(TEXT)
    symbols = [sympy.Symbol(name) for name in formula.variables]
    assert [float(formula.sympy().subs(zip(symbols, row, strict=True))) for row in ROWS] == pytest.approx(WANTED)
    exec(gp.export(formula, "python"), names := {})
    assert names["predict"](*ROWS.T) == pytest.approx(WANTED)


def test_a_long_table_does_not_nest():
    formula = gp.Formula.parse("zip{" + "".join(f"{code}: {code / 7!r}, " for code in range(400)) + "else: -1}")
    exec(gp.export(formula, "python"), names := {})
    assert names["predict"](*np.eye(400)[14]) == 2
    assert formula.latex().count(r"\\") == 400


@pytest.mark.parametrize("text", ["ifgtz(x, 1, 2)", "ifgtz(`a=1`, 1, ifgtz(`b=1`, x, 3))"])
def test_other_conditions_are_left_as_they_are(text):
    assert str(gp.Formula.parse(text)) == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("c{a: 1}", "must read like"),
        ("c{a: x, else: 1}", "must read like"),
        ("c{else: 1, a: 2}", "must read like"),
        ("c{a: 1, a: 2, else: 0}", "lists a twice"),
        ("c{a: 1e999, else: 0}", "too large"),
        ("c{a: 1, else: 0", "expected an operator"),
        ("c{" + "".join(f"{code}: 1," for code in range(20_001)) + "else: 0}", "more than 20,000 labels"),
    ],
    ids=range(7),
)
def test_a_bad_table_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        gp.Formula.parse(text)

"""The typeset formula is read back as a person would read it, and must have the same value."""

from xml.etree import ElementTree

import numpy as np

import asyncgp as gp
from asyncgp.exports._mathml import to_mathml
from tests.reference import VARIABLES, as_calls, random_expression, value_of, value_of_text

LAYOUTS = {"mfrac": "(({})/({}))", "msup": "{}**({})", "msqrt": "sqrt({})"}
SIGNS = str.maketrans("\u2212\u22c5\u00d7", "-**")


def read_aloud(node):
    parts = [read_aloud(child) for child in node]
    if node.tag in LAYOUTS:
        return LAYOUTS[node.tag].format(*parts)
    if parts[:1] == ["|"]:
        return f"abs({parts[1]})"
    if node.tag == "mn":
        return repr(float(node.text.translate(SIGNS)))
    return (node.text or "").translate(SIGNS) + "".join(parts)


def test_brackets_stand_wherever_they_are_needed():
    random, X = np.random.default_rng(0), np.random.default_rng(1).uniform(0.5, 2, (4, 3))
    names = ["add", "sub", "mul", "div", "neg", "square", "sqrt", "abs", "sin", "aq"]
    for expression in [("div", "a", ("mul", -2.5e-7, "b")), *(random_expression(random, names, 4) for _ in range(300))]:
        markup = to_mathml(gp.Formula.parse(as_calls(expression), VARIABLES)).replace("<wbr>", "")
        text = read_aloud(ElementTree.fromstring(f"<p>{markup}</p>"))
        if np.isfinite(expected := value_of(expression, X)).all():
            found = value_of_text(text, dict(zip(VARIABLES, X.T, strict=True)))
            np.testing.assert_allclose(found, expected, atol=1e-12, err_msg=text)

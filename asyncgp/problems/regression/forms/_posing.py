"""What a `Regression` must check of its form."""

from asyncgp._jit._compile import Array
from asyncgp.fitting._form import Form
from asyncgp.fitting._form_parsing import template_of
from asyncgp.fitting._template import Template
from asyncgp.problems.regression.terms._space import ModelSpace
from asyncgp.trees.formulas._formula import Formula
from asyncgp.trees.formulas._parsing import parse
from asyncgp.trees.formulas._space import FormulaSpace


def checked_template(form: Form, space: FormulaSpace, rows: int) -> Template:
    if not isinstance(space, ModelSpace):
        raise ValueError(
            "a form's constants are fitted, so it cannot go with classic=True, constants=None or primitives without mul"
        )
    template = template_of(form, space.variables, space.vocabulary)
    if len(template.names) > rows:
        raise ValueError(f"the form has {len(template.names)} constants to fit, but there are only {rows} row(s)")
    return template


def tree_of_form(template: Template, formula: Formula | str) -> Array:
    """A user's formula as a tree, if it is of the form."""
    tree, _ = parse(str(formula) if isinstance(formula, Formula) else formula, template.variables, template.vocabulary)
    template.read(tree)
    return tree

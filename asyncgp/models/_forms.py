"""What a form asks of a table, and what is said of it afterwards."""

from typing import Any, cast

from asyncgp.fitting._form import Form
from asyncgp.fitting._form_parsing import columns_in, query_near_misses
from asyncgp.fitting._template import Template
from asyncgp.problems.regression._regression import Regression
from asyncgp.problems.regression.classes._classification import Classification
from asyncgp.problems.regression.classes._classifier import Classifier, Predictor
from asyncgp.tables._dataset import Columns, find_all
from asyncgp.tables._table import Table
from asyncgp.trees.formulas._formula import Formula


def inputs_of(form: Form, table: Table, inputs: Columns | None, ignore: Columns) -> Columns | None:
    """The columns that it names. So none of them is left out on suspicion, and no other costs a row."""
    query_near_misses(form, table.names)
    named = columns_in(form, table.names)
    offered = set(table.names if inputs is None else find_all(table, inputs)) - set(find_all(table, ignore))
    if left_out := [name for name in named if name not in offered]:
        raise ValueError(f"the form uses the column {left_out[0]!r}, which is not among the inputs")
    return named or inputs


def notes_on(problem: Regression | Classification, best: Predictor) -> list[str]:
    """What each unknown function was found to be, and which constants their bounds hold back."""
    if isinstance(problem, Regression):
        return _notes_on(problem._template, cast(Formula, best)) if problem._template and not problem._groups else []
    if (template := problem._parts[0]._template) is None:
        return []
    notes = []
    for label, formula in zip(problem.classes[-len(problem._parts) :], cast(Classifier, best).formulas, strict=True):
        # Classes have no table of constants.
        values = zip(template.names, template.read(formula._tree).values, strict=True)
        constants = [", ".join(f"{name} = {value:.6g}" for name, value in values)] * bool(template.names)
        notes += [f"In the log-odds of {label!r}, {each}" for each in constants + _notes_on(template, formula)]
    return notes


def _notes_on(template: Template, best: Formula) -> list[str]:
    reading, notes = template.read(best._tree), []

    def shown(tree: Any, variables: tuple[str, ...] = template.variables + template.names) -> Formula:
        return Formula(tree, variables, None, template.vocabulary).rounded(6)

    for number, function in enumerate(template.functions):
        arguments = ", ".join(str(shown(each)) for each in function.arguments)
        notes.append(
            f"{function.name}({arguments}) = {shown(template.filled(None, reading.bodies, template.call(number)))}"
        )
    for name, value, *bounds in zip(template.names, reading.values, template.lower, template.upper, strict=True):
        if value in bounds:
            notes.append(f"{name} lies on its bound of {value:g}, so the standard errors are only rough.")
    return notes

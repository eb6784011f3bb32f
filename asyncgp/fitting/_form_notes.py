"""What is said of a formula that fills a form."""

from typing import Any

from asyncgp.fitting._template import Template
from asyncgp.trees.formulas._formula import Formula


def named_values(template: Template, formula: Formula) -> list[str]:
    """One note that lists the named constants, if there are any."""
    values = zip(template.names, template.read(formula._tree).values, strict=True)
    return [", ".join(f"{name} = {value:.6g}" for name, value in values)] if template.names else []


def notes_on_form(template: Template, formula: Formula) -> list[str]:
    """What each unknown function was found to be, and which constants their bounds hold back."""
    reading, notes = template.read(formula._tree), []

    def shown(tree: Any, variables: tuple[str, ...] = template.variables + template.names) -> Formula:
        return Formula(tree, variables, None, template.vocabulary).rounded(6)

    for number, function in enumerate(template.functions):
        arguments = ", ".join(str(shown(each)) for each in function.arguments)
        notes.append(
            f"{function.name}({arguments}) = {shown(template.filled(None, reading.bodies, template.call(number)))}"
        )
    return notes + notes_on_bounds(template, formula)


def notes_on_bounds(template: Template, formula: Formula) -> list[str]:
    values, notes = template.read(formula._tree).values, []
    for name, value, *bounds in zip(template.names, values, template.lower, template.upper, strict=True):
        if value in bounds:
            notes.append(f"{name} lies on its bound of {value:g}, so the standard errors are only rough.")
    return notes

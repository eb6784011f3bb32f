"""The formulas of one form."""

import functools

import attrs

from asyncgp._jit._compile import Array
from asyncgp.fitting._form import Form
from asyncgp.fitting._form_parsing import template_of
from asyncgp.fitting._template import Template
from asyncgp.problems.regression.forms._soundness import check_sound
from asyncgp.problems.regression.terms._space import ModelSpace
from asyncgp.trees.formulas._formula import Formula
from asyncgp.trees.formulas._parsing import parse
from asyncgp.trees.formulas._space import FormulaSpace


@attrs.frozen(kw_only=True, slots=False)
class FormSpace(ModelSpace):
    """The primitives are those of the unknown functions. The limits bind the whole formula, if any is searched for."""

    form: Form

    @classmethod
    def within(cls, space: FormulaSpace, form: Form, rows: int) -> "FormSpace":
        if not isinstance(space, ModelSpace):
            others = "classic=True, constants=None or primitives without mul"
            raise ValueError(f"a form's constants are fitted, so it cannot go with {others}")
        narrowed = cls(**attrs.asdict(space, recurse=False), form=form)
        template = narrowed.template
        if len(template.names) > rows:
            raise ValueError(f"the form has {len(template.names)} constants to fit, but there are only {rows} row(s)")
        if template.functions:
            narrowed.check_limits(template.simplest(), f"the form {form}")
        for function in template.functions:
            narrowed.check_limits(max(function.arguments, key=len), f"an argument of {function.name}")
        if space.units:
            check_sound(template, space.units)
        return narrowed

    @functools.cached_property
    def template(self) -> Template:
        template = template_of(self.form, self.variables, self.vocabulary)
        return attrs.evolve(template, has_both_signs={"add", "sub"} <= set(self.primitives))

    def tree_of(self, formula: Formula | str) -> Array:
        tree, _ = parse(str(formula) if isinstance(formula, Formula) else formula, self.variables, self.vocabulary)
        for body in self.template.read(tree).bodies:
            self.check_limits(tree, formula)
            self.check_primitives(body, formula)
        return tree

"""A form's text as a template: which names are columns, which are constants, and which are unknown functions."""

import difflib
import re
from collections.abc import Collection, Sequence
from typing import Any

import attrs
import numpy as np

from asyncgp._jit._compile import Array
from asyncgp._support._checks import unknown
from asyncgp._support._text import quoted, shortened
from asyncgp.fitting._form import Form
from asyncgp.fitting._template import MOST_FUNCTIONS, UNKNOWN, Template, Unknown
from asyncgp.trees._nodes import CONSTANT, VARIABLE, as_tree
from asyncgp.trees._primitives import POW, PRIMITIVES
from asyncgp.trees._vocabulary import Vocabulary
from asyncgp.trees.formulas._parsing import _TOKEN, MAX_LENGTH, _Parser, _unquoted
from asyncgp.trees.formulas._printing import quote

MOST_CONSTANTS, MOST_ARGUMENTS = 64, 100
# A longer name is more likely a function that is misspelt or missing here, such as ln or erf.
_FUNCTION_NAME = re.compile(r"[^\W\d_](\d*|_\w+)")
_NEAR = 0.75


class _Functions:
    """A vocabulary that takes in new names, as unknown functions."""

    def __init__(self, vocabulary: Vocabulary, columns: Collection[str]) -> None:
        self._vocabulary, self._columns = vocabulary, columns
        self.operators = list(vocabulary.operators)
        self.known = len(self.operators)

    def opcode(self, name: str) -> int:
        names = [each.name for each in self.operators]
        if name in names:
            return names.index(name)
        if name in self._columns:
            raise ValueError(f"{name!r} is a column, not a function; to multiply, write {name}*(...)")
        if not _FUNCTION_NAME.fullmatch(name):
            try:
                return self._vocabulary.opcode(name)
            except ValueError as error:
                raise ValueError(f"{error}. A function to search for is named by one letter, such as f") from None
        if len(names) - self.known == MOST_FUNCTIONS:
            raise ValueError(f"a form may have at most {MOST_FUNCTIONS} unknown functions")
        self.operators.append(attrs.evolve(PRIMITIVES[0], name=name))
        return len(names)


class _FormParser(_Parser):
    """Takes new names for constants, and lets an unknown function have any number of arguments."""

    def __init__(self, variables: Sequence[str], functions: Any) -> None:
        super().__init__(variables, functions)
        self._takes_new_names, self._known = True, functions.known

    def _close_bracket(self) -> None:
        op, before = self._pending[-1][:2]
        if op >= self._known:
            if (given := len(self._operands) - before) > MOST_ARGUMENTS:
                self._fail(f"an unknown function takes at most {MOST_ARGUMENTS} arguments")
            operators: Any = self._operators
            operators[op] = attrs.evolve(operators[op], arity=given)
        super()._close_bracket()


def names_in(form: Form) -> list[str]:
    """Those that are not called, in the order in which they first appear."""
    if len(form.text) > MAX_LENGTH:
        raise ValueError(f"a form must be at most {MAX_LENGTH:,} characters long, not {len(form.text):,}")
    tokens = [each for each in _TOKEN.finditer(form.text) if each["name"] and not (each["call"] or each["table"])]
    return list(dict.fromkeys(_unquoted(each["name"]) for each in tokens))


def columns_in(form: Form, columns: Sequence[str]) -> list[str]:
    """Those that it names, whether whole, by an indicator such as `state=treated`, or in a table of values."""
    names = {*names_in(form), *(_unquoted(each["name"]) for each in _TOKEN.finditer(form.text) if each["table"])}
    indicators = [name for name in names if "=" in name and name not in columns]
    return [each for each in columns if each in names or any(name.startswith(f"{each}=") for name in indicators)]


def _with_indicators(form: Form, variables: Sequence[str], vocabulary: Vocabulary) -> Form:
    """A category that is an argument of an unknown function stands for all its indicators."""
    names_in(form)  # which refuses a text that is too long
    tokens, known = list(_TOKEN.finditer(form.text)), {each.name for each in vocabulary.operators}
    in_unknown, pieces, end = [False], [], 0
    for before, token, after in zip([None, *tokens], tokens, [*tokens[1:], None], strict=False):
        if token["call"] or token["mark"] == "(":
            in_unknown.append(bool(token["call"]) and token["name"] not in known)
        elif token["mark"] == ")" and len(in_unknown) > 1:
            in_unknown.pop()
        elif in_unknown[-1] and token["name"] and before and after and _unquoted(token["name"]) not in variables:
            indicators = [quote(each) for each in variables if each.startswith(f"{_unquoted(token[0])}=")]
            if indicators and (before["call"] or before["mark"] == ",") and after["mark"] in (",", ")"):
                pieces += [form.text[end : token.start()], ", ".join(indicators)]
                end = token.end()
    return attrs.evolve(form, text="".join([*pieces, form.text[end:]]))


def _nearly(name: str, column: str, is_in_use: bool) -> bool:
    """Beside the column t, T and t0 are likely to be meant as constants, so long as the form uses t too."""
    if is_in_use and (len(column) == 1 or re.fullmatch(rf"{re.escape(column)}(\d+|_\w+)", name)):
        return False
    name, column = name.casefold(), column.casefold()
    return name == column or (len(name) > 2 and difflib.SequenceMatcher(None, name, column).ratio() >= _NEAR)


def query_near_misses(form: Form, columns: Collection[str]) -> None:
    """Raises a ValueError for a name that would be taken for a constant, but may be meant for one of these columns."""
    names = names_in(form)
    # An indicator's name is checked once the table's categories are known.
    known = {*columns, *form._declared, "pi", *(name for name in names if "=" in name)}
    constants = [name for name in names if name not in known]
    are_numbered = list(columns) == [f"x{each}" for each in range(len(columns))]
    for name in constants[: MOST_CONSTANTS + 1]:
        near = [column for column in columns if _nearly(name, column, column in names)]
        near += [column for column in columns if column.startswith(f"{name}=")]  # a category's indicators
        near += list(columns)[-1:] * bool(are_numbered and re.fullmatch(r"x\d*", name))
        if near:
            meant = min(near, key=lambda each: -difflib.SequenceMatcher(None, name.casefold(), each.casefold()).ratio())
            raise ValueError(
                f"the form has {shortened(name, 100)!r}, which is no input's name; did you mean {meant!r}? "
                "If it is a constant, rename it, or give it a start or bounds"
            )


def _arguments_of(call: Array) -> list[Array]:
    arguments, start = [], 1
    while start < len(call):
        arguments.append(call[start : (start := start + int(call[start]["span"]))])
    return arguments


def _unknown_functions(tree: Array, names: Sequence[str], inputs: int) -> tuple[Unknown, ...]:
    functions = []
    for number, name in enumerate(names):
        first, *others = (tree[at : at + tree["span"][at]] for at in np.flatnonzero(tree["op"] == UNKNOWN + number))
        if ((first["op"][1:] >= UNKNOWN) & (first["arity"][1:] > 0)).any():
            raise ValueError(f"an unknown function cannot be inside another, as one is inside {name}")
        if not all(np.array_equal(first, each) for each in others):
            raise ValueError(f"{name} must have the same arguments each time; for others, use another letter")
        for argument in (arguments := _arguments_of(first)):
            if not ((argument["op"] == VARIABLE) & (argument["column"] < inputs)).any():
                raise ValueError(f"each argument of the unknown function {name} must use a column")
        functions.append(Unknown(name, arguments))
    return tuple(functions)


def _check_constants(
    form: Form, tree: Array, variables: Sequence[str], constants: list[str], called: list[str]
) -> None:
    for name, setting in form._declared.items():
        if name in variables:
            raise ValueError(f"{setting} names {name!r}, which is a column and not a constant")
        if name not in constants:
            cause = unknown("constant", name, constants) if constants else f"there is no constant {name!r}"
            raise ValueError(f"{setting} does not suit the form: {cause}")
    if labels := [name for name in constants if "=" in name]:
        raise ValueError(
            f"the form has an {unknown('indicator', labels[0], [each for each in variables if '=' in each])}"
        )
    if raised := [name for name in constants if re.search("[⁰¹²³⁴⁵⁶⁷⁸⁹]", name) and name not in form._declared]:
        raise ValueError(f"{shortened(raised[0])!r} would be a constant to fit; write a power as x**2 or x^2")
    if both := set(constants) & set(called):
        raise ValueError(f"{min(both)!r} is both a constant and a function; to multiply, write {min(both)}*(...)")
    if len(constants) > MOST_CONSTANTS:
        raise ValueError(f"a form may have at most {MOST_CONSTANTS} named constants, not {len(constants)}")
    if "e" in constants and "e" not in form._declared:
        bases = tree[np.flatnonzero(tree["op"] == POW) + 1]
        if ((bases["op"] == VARIABLE) & (bases["column"] == len(variables) + constants.index("e"))).any():
            raise ValueError("e would be a constant to fit; for Euler's number write exp(...), or else rename it")
    if constants and not ((tree["op"] == VARIABLE) & (tree["column"] < len(variables))).any():
        raise ValueError(
            f"the form has the names {quoted(constants, 8)}, but no input: those are {quoted(variables, 12)}"
        )


def template_of(form: Form, variables: tuple[str, ...], vocabulary: Vocabulary) -> Template:
    text, form = form.text, _with_indicators(form, variables, vocabulary)
    query_near_misses(form, variables)
    parser = _FormParser(variables, functions := _Functions(vocabulary, variables))
    tree, inputs = as_tree(parser.parse(_TOKEN.finditer(form.text))), len(variables)
    constants, called = list(parser.columns)[inputs:], [each.name for each in functions.operators[functions.known :]]
    _check_constants(form, tree, variables, constants, called)
    tree["op"][(tree["op"] >= functions.known) & (tree["arity"] > 0)] += UNKNOWN - functions.known
    names = tuple(name for name in constants if name not in form.fixed)
    for position in np.flatnonzero((tree["op"] == VARIABLE) & (tree["column"] >= inputs)):
        node = tree[position]
        if (name := constants[node["column"] - inputs]) in form.fixed:
            node["op"], node["column"], node["value"] = CONSTANT, 0, form.fixed[name]
        else:
            node["column"] = inputs + names.index(name)
    start = np.array([form.start.get(name, np.nan) for name in names])
    lower, upper = np.array([form._range_of(name) for name in names]).reshape(-1, 2).T
    return Template(
        text, tree, variables, vocabulary, names, start, lower, upper, _unknown_functions(tree, called, inputs)
    )

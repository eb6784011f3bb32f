"""Constraints from text, as the command line takes them. The text is parsed, and never run."""

import ast
from typing import Any

from asyncgp._support._checks import unknown
from asyncgp._support._text import shortened
from asyncgp.problems.regression.constraints._declaring import KINDS, Constraint

_BY_NAME = {kind.__name__.lower(): kind for kind in KINDS}


class _QuoteNames(ast.NodeTransformer):
    """Quotes within a shell's quotes are a nuisance, so a plain name needs none."""

    def visit_Name(self, node: ast.Name) -> ast.Constant:
        return ast.Constant(node.id)


def _constraint(call: ast.expr) -> Constraint:
    def value(node: ast.expr) -> Any:
        try:
            return ast.literal_eval(_QuoteNames().visit(node))
        except ValueError:
            raise ValueError("an argument must be a name, a number, None, or a tuple, list or dict of those") from None

    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
        raise ValueError("each must look like Increasing(x)")
    if call.func.id.lower() not in _BY_NAME:
        raise ValueError(unknown("constraint", call.func.id, [kind.__name__ for kind in KINDS]))
    keywords = {str(each.arg): value(each.value) for each in call.keywords}
    return _BY_NAME[call.func.id.lower()](*map(value, call.args), **keywords)


def read_constraints(text: str) -> list[Constraint]:
    """From such as `Increasing(m), Within(0, None), Through({m: 0}, 0)`."""
    try:
        body = ast.parse(text.strip(), mode="eval").body
        return list(map(_constraint, body.elts if isinstance(body, ast.Tuple | ast.List) else [body]))
    except SyntaxError as error:
        cause = f"{error.msg}; a name with spaces or signs needs quotes, as in Increasing('wind speed')"
    except (ValueError, TypeError, RecursionError, MemoryError) as error:
        cause = shortened(str(error), 400)
    raise ValueError(f"cannot read the constraints {shortened(text, 80)!r}: {cause}")

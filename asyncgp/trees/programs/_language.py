"""What a program's nodes mean: how they print, how they are read, and how they run."""

import ast
import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from asyncgp._jit._compile import Array
from asyncgp._support._checks import unknown
from asyncgp.trees._codegen import define, write_function
from asyncgp.trees._nodes import CONSTANT, VARIABLE, Node, as_tree, fold
from asyncgp.trees.programs._functions import Function

# Compiling a tree takes about as long as this many calls lose by running its closures.
_CALLS_WORTH_COMPILING = 100
# A call that skips branches runs only a few of the nodes that were compiled.
_CALLS_WORTH_COMPILING_BRANCHES = 600

# Takes the tuple of a program's arguments or, if it has just one, that one.
Closure = Callable[[Any], Any]


def _giving(value: Any) -> Closure:
    return lambda _: value


def _itself(value: Any) -> Any:
    return value


class Language:
    """Opcodes count the functions and then the terminals. `symbols` is the grammar's table."""

    def __init__(
        self, functions: Sequence[Function], terminals: Sequence[tuple[str, Any]], inputs: Sequence[str], symbols: Array
    ) -> None:
        self._functions, self._terminals, self._inputs, self._symbols = functions, terminals, inputs, symbols
        self._names = [*(function.name for function in functions), *(name for name, _ in terminals)]
        self._values = [*(function.function for function in functions), *(value for _, value in terminals)]
        self._namespace = {f"f{op}": value for op, value in enumerate(self._values)}
        templates = [*(function._template for function in functions), *["SELF"] * len(terminals)]
        self._templates = [template.replace("SELF", f"f{op}") for op, template in enumerate(templates)]
        self._number_types = [int if whole else float for whole in symbols["whole"]]
        context = {"context": "context"} if any(function.action for function in functions) else {}
        self._parameters = context | {f"v{column}": name for column, name in enumerate(inputs)}
        self._is_bare = len(self._parameters) == 1
        places = range(len(context), len(self._parameters))
        self._readers = [_itself if self._is_bare else operator.itemgetter(place) for place in places]
        skips = any(function.lazy for function in functions)
        self._patience = _CALLS_WORTH_COMPILING_BRANCHES if skips else _CALLS_WORTH_COMPILING

    def __reduce__(self) -> tuple[Any, ...]:
        return Language, (self._functions, self._terminals, self._inputs, self._symbols)

    def describe(self, node: Node) -> tuple[str, Any]:
        if node.op == VARIABLE:
            return "variable", self._inputs[node.column]
        if node.op == CONSTANT:
            return "constant", self._number_types[node.column](node.value)
        if node.op < len(self._functions):
            return "function", self._names[node.op]
        return "constant", self._values[node.op]

    def _label(self, node: Node) -> str:
        return str(self.describe(node)[1]) if node.op in (VARIABLE, CONSTANT) else self._names[node.op]

    def text(self, tree: Array) -> str:
        def show(node: Node, arguments: list[str]) -> str:
            return self._label(node) + (f"({', '.join(arguments)})" if node.op < len(self._functions) else "")

        return fold(tree, show)

    def compile(self, tree: Array) -> Callable[..., Any]:
        function = write_function(tree, self._parameters, self._templates, self._namespace, self._label)
        function.__qualname__ = "program"
        return function

    @functools.cached_property
    def _linkers(self) -> list[Callable[..., Closure]]:
        """For each opcode, makes a node's closure from those of its arguments, which it gets by calling `pop`."""
        definitions = []
        for op, template in enumerate(self._templates):
            names = [f"a{index}" for index in range(len(self._functions[op].takes) if op < len(self._functions) else 0)]
            context = "values" if self._is_bare else "values[0]"
            body = template.replace("context", context).format(*(f"{name}(values)" for name in names))
            # An action on a lone context is its own closure, which spares a call at most leaves.
            closure = f"f{op}" if body == f"f{op}(values)" else f"lambda values: {body}"
            pops = "".join(f"{name} = pop(); " for name in names)
            definitions.append(f"def link{op}(pop): {pops}return {closure}")
        namespace = define("\n".join(definitions), self._namespace)
        return [namespace[f"link{op}"] for op in range(len(definitions))]

    def _link(self, tree: Array) -> Closure:
        # Every child passes through here, and `fold` is several times slower.
        linkers, readers, stack = self._linkers, self._readers, list[Any]()
        push, pop, backwards = stack.append, stack.pop, tree[::-1]
        ops, columns, values = backwards["op"].tolist(), backwards["column"].tolist(), backwards["value"].tolist()
        for op, column, value in zip(ops, columns, values, strict=True):
            if op == VARIABLE:
                push(readers[column])
            elif op != CONSTANT:
                push(linkers[op](pop))
            else:
                push(_giving(self._number_types[column](value)))
        closure: Closure = stack[0]
        return closure

    def runner(self, tree: Array) -> Callable[..., Any]:
        """Most programs are called too seldom to repay compiling, so the first calls go through closures."""
        closure, calls_left, count = self._link(tree), self._patience, len(self._parameters)
        if count == 1 and not self._inputs:
            return closure  # its time goes to its actions, so counting calls would cost more than compiling saves
        compiled: Callable[..., Any] | None = None

        def run(*values: Any, **named: Any) -> Any:
            nonlocal calls_left, compiled
            if calls_left > 0 and len(values) == count and not named:
                calls_left -= 1
                return closure(values[0] if count == 1 else values)
            if compiled is None:
                compiled = self.compile(tree)
            return compiled(*values, **named)

        return run

    def read(self, text: str) -> Array:
        try:
            return as_tree(self._read(ast.parse(text.strip(), mode="eval").body, 0))
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise ValueError(f"cannot read the program {text[:80]!r}: {error}") from None

    def _read(self, expression: ast.expr, wanted: int) -> list[Node]:
        fitting = self._symbols[self._symbols["type"] == wanted]
        functions = self._names[: len(self._functions)]
        match expression:
            case ast.Call(ast.Name(name), arguments, []) if name in functions:
                if not len(found := fitting[fitting["op"] == functions.index(name)]):
                    raise ValueError(f"{name} has the wrong type where it stands")
                takes = found[0]["takes"][: found[0]["arity"]].tolist()
                if len(arguments) != len(takes):
                    raise ValueError(f"{name} takes {len(takes)} argument(s), not {len(arguments)}")
                below = [node for nodes in map(self._read, arguments, takes) for node in nodes]
                return [Node(functions.index(name), 1 + len(below), 0, len(takes), wanted), *below]
        text = ast.unparse(expression)
        number = _finite_number(text)
        leaves = [
            Node(op, 1, column, 0, wanted, number if number is not None and op == CONSTANT else 0.0)
            for op, column in fitting[["op", "column"]].tolist()
            if op >= len(functions) and (op != CONSTANT or number is not None)
        ]
        # A number belongs to a range that holds it, if there is one.
        lows, highs = self._symbols["low"], self._symbols["high"]
        leaves.sort(key=lambda leaf: leaf.op == CONSTANT and not lows[leaf.column] <= leaf.value <= highs[leaf.column])
        # 2 stands for 2.0 where there are no whole numbers.
        for spelling in (text, str(number) if number is not None else text):
            for leaf in leaves:
                if self._label(leaf) == spelling:
                    return [leaf]
        name = text.partition("(")[0] or text
        if name in functions:
            raise ValueError(f"{name} is a function, so it needs brackets, and its arguments by position")
        if number is not None or text in (*self._names, *self._inputs):
            raise ValueError(f"no leaf {text} has the type that is needed where it stands")
        raise ValueError(unknown("name", name[:80], [*self._names, *self._inputs]))


def _finite_number(text: str) -> float | None:
    try:
        return number if math.isfinite(number := float(text)) else None
    except ValueError:
        return None

"""Programs: trees over a user's own functions, bred by the same code as formulas."""

import ast
import contextlib
import functools
import keyword
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

from asyncgp._jit._compile import Array
from asyncgp._support._checks import check_whole
from asyncgp.trees._inputs import checked_names
from asyncgp.trees._nodes import VARIABLE
from asyncgp.trees.formulas._space import TreeLimits
from asyncgp.trees.programs._functions import UNSTATED, Function
from asyncgp.trees.programs._language import Language
from asyncgp.trees.programs._program import Program
from asyncgp.trees.variation._breeding import Breeding
from asyncgp.trees.variation._grammar import Grammar, Symbol, build_grammar, constant_symbols, least_sizes

# A lazy function takes three of Python's thousand frames at each level.
MAX_DEPTH = 150
_MOST_TYPES = 256


def _type_name(kind: Hashable) -> str:
    return getattr(kind, "__name__", str(kind))


def _spelling(terminal: Any) -> str:
    """How a terminal prints, which must be something that can be read back."""
    for text in (repr(terminal), str(terminal), getattr(terminal, "__name__", "")):
        with contextlib.suppress(SyntaxError):
            return ast.unparse(ast.parse(text, mode="eval"))
    raise ValueError(f"the terminal {terminal!r} needs a name, so give terminals as a dict from name to value")


class Programs:
    """The programs that an `Objective` searches, as its `genome`.

    functions: your functions, each bare or as a `Function`. One without arguments is a leaf.
    inputs: the names of the program's arguments, or with types a dict from name to type.
    terminals: fixed values for leaves, or a dict from name to value. With types, each has its own Python type.
    constants: random numbers for leaves, as for `Regression`: floats from a pair, ints from a `range`.
        Ints stay in their range. Mutation may take floats beyond theirs.
    returns: the type of a whole program. Giving it turns types on; they match only if equal.
    max_size, max_depth, breeding: as for `Regression`.
    """

    def __init__(
        self,
        functions: Iterable[Function | Callable[..., Any]],
        *,
        inputs: Iterable[str] | Mapping[str, Hashable] = (),
        terminals: Iterable[Any] | Mapping[str, Any] = (),
        constants: Any = None,
        returns: Hashable = UNSTATED,
        max_size: int = 200,
        max_depth: int = 17,
        breeding: Breeding | None = None,
    ) -> None:
        check_whole("max_depth", max_depth, 0, MAX_DEPTH)
        self._limits = TreeLimits(max_size=max_size, max_depth=max_depth, breeding=breeding)
        for name, given in (("functions", functions), ("inputs", inputs), ("terminals", terminals)):
            if isinstance(given, str) or not isinstance(given, Iterable):
                raise TypeError(f"{name} must be a list, not {given!r}")
        self.functions = tuple(each if isinstance(each, Function) else Function(each) for each in functions)
        self.inputs, self.max_size = checked_names(inputs), max_size
        self._check_names(terminals if isinstance(terminals, Mapping) else ())
        named = [*terminals.items()] if isinstance(terminals, Mapping) else [(_spelling(t), t) for t in terminals]
        self.terminals = tuple(value for _, value in named)
        self._types: dict[Hashable, int] = {}
        self._is_typed = returns is not UNSTATED
        self._number(returns, "a whole program")

        self._symbols = [self._symbol_of(op, function) for op, function in enumerate(self.functions)]
        for op, value in enumerate(self.terminals, len(self.functions)):
            self._symbols.append(Symbol(op, type=self._number(type(value), repr(value))))
        for column, name in enumerate(self.inputs):
            stated = inputs[name] if isinstance(inputs, Mapping) else UNSTATED
            self._symbols.append(Symbol(VARIABLE, column=column, type=self._number(stated, f"the input {name}")))
        for symbol in constant_symbols(constants):
            self._symbols.append(symbol._replace(type=self._number(int if symbol.whole else float, "a constant")))
        self._check_types_can_end()
        self._language = Language(self.functions, named, self.inputs, self.grammar().symbols)

    def _check_names(self, terminals: Iterable[str]) -> None:
        if "context" in self.inputs and any(function.action for function in self.functions):
            raise ValueError("programs with actions take the context first, so no input can be named 'context'")
        names = [*(function.name for function in self.functions), *self.inputs, *terminals]
        for name in names:
            if not isinstance(name, str) or not name.isidentifier() or keyword.iskeyword(name):
                raise ValueError(f"a name in a program must be an identifier and no keyword, not {name!r}")
            if names.count(name) > 1:
                raise ValueError(
                    f"each function, input and terminal needs its own name, but {name!r} is used more than once"
                )

    def _number(self, kind: Any, owner: str) -> int:
        if not self._is_typed:
            return self._types.setdefault(UNSTATED, 0)
        if kind is UNSTATED:
            raise TypeError(f"these programs have types, so {owner} must state all of its own")
        kind = type(None) if kind is None else kind  # as in annotations
        if self._types.setdefault(kind, len(self._types)) >= _MOST_TYPES:
            raise ValueError(f"programs may have at most {_MOST_TYPES} types, but {owner} adds one more")
        return self._types[kind]

    def _symbol_of(self, op: int, function: Function) -> Symbol:
        takes = tuple(self._number(kind, function.name) for kind in function.takes)
        return Symbol(op, takes, self._number(function.returns, function.name))

    def _check_types_can_end(self) -> None:
        """A type needs no terminal of its own, as long as some tree of that type is finite."""
        least = least_sizes(self._symbols)
        for kind, number in reversed(self._types.items()):
            if number not in least:
                what = f"of type {_type_name(kind)}" if self._is_typed else "at all"
                raise ValueError(f"no finite tree {what} can be built: add an input, a terminal or a constant")
        if least[0] > self.max_size:
            raise ValueError(f"the smallest program has {least[0]} nodes, but max_size is {self.max_size}")
        grammar = self.grammar()

        @functools.cache
        def depth_of_smallest(number: int) -> int:
            symbol = grammar.symbols[grammar.groups[number]["smallest"]]
            return max(map(depth_of_smallest, symbol["takes"][: symbol["arity"]].tolist()), default=-1) + 1

        if (depth := depth_of_smallest(0)) > grammar.rules["max_depth"]:
            raise ValueError(f"the smallest program is {depth} deep, but max_depth is {self._limits.max_depth}")

    def grammar(self) -> Grammar:
        return build_grammar(self._symbols, self._limits.breeding, self.max_size, self._limits.max_depth)

    def present(self, tree: Array, loss: float | None = None) -> Program:
        return Program(tree, self._language, loss)

    def parse(self, text: str) -> Program:
        """Reads what `str` prints for a program. Nothing is evaluated."""
        return self.present(self.tree_of(text))

    def tree_of(self, program: Program | str) -> Array:
        if not isinstance(program, Program | str):
            raise TypeError(f"a program must be text or a Program, not {program!r}")
        tree = self._language.read(str(program))
        self._limits.check_limits(tree, program)
        return tree

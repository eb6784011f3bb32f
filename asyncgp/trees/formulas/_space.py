"""The formulas that a search may try."""

import functools
from collections.abc import Iterable
from typing import Any

import attrs

from asyncgp._jit._compile import Array
from asyncgp._support._checks import whole
from asyncgp.trees._nodes import CONSTANT, MAX_SIZE, VARIABLE, tree_depth
from asyncgp.trees._primitives import OPCODES
from asyncgp.trees._vocabulary import Vocabulary
from asyncgp.trees.formulas._formula import Formula
from asyncgp.trees.formulas._parsing import parse
from asyncgp.trees.variation._breeding import Breeding
from asyncgp.trees.variation._grammar import Grammar, Symbol, build_grammar, constant_symbols

USUAL_PRIMITIVES = ("add", "sub", "mul", "div", "square", "sqrt", "exp", "log", "sin", "cos")
USUAL_MAX_SIZE = 40
USUAL_CONSTANTS = (-5.0, 5.0)


def _checked_primitives(primitives: Iterable[Any]) -> tuple[Any, ...]:
    """Without repeats, and with the built-in names in lower case."""
    if isinstance(primitives, str) or not isinstance(primitives, Iterable):
        raise TypeError(f"primitives must be a list of names, such as ['add', 'mul'], not {primitives!r}")
    if not (given := tuple(primitives)):
        raise ValueError("primitives must name at least one primitive, but it is empty")
    vocabulary = Vocabulary.of(given)
    known = (*OPCODES, *vocabulary.own)
    return tuple(known[opcode] for opcode in dict.fromkeys(map(vocabulary.opcode, given)))


@attrs.frozen(kw_only=True, slots=False)
class TreeLimits:
    """What formulas and programs have in common."""

    max_size: int = attrs.field(validator=whole(1, MAX_SIZE))
    max_depth: int | None = attrs.field(validator=attrs.validators.optional(whole(0)))
    breeding: Breeding = attrs.field(
        converter=attrs.converters.default_if_none(factory=Breeding),  # type: ignore[misc]
        validator=attrs.validators.instance_of(Breeding),
    )

    def check_limits(self, tree: Array, shown: object) -> None:
        if len(tree) > self.max_size:
            raise ValueError(f"{shown} has {len(tree)} nodes, but max_size is {self.max_size}")
        if self.max_depth is not None and (depth := tree_depth(tree)) > self.max_depth:
            raise ValueError(f"{shown} is {depth} deep, but max_depth is {self.max_depth}")


@attrs.frozen(kw_only=True, slots=False)
class FormulaSpace(TreeLimits):
    """The variables, primitives, constants and limits of the formulas that a search may try."""

    variables: tuple[str, ...]
    primitives: tuple[Any, ...] = attrs.field(converter=_checked_primitives)
    constants: Any = attrs.field(validator=lambda _, field, value: constant_symbols(value))

    @functools.cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.of(self.primitives)

    @property
    def has_constants(self) -> bool:
        return bool(constant_symbols(self.constants))

    def grammar(self) -> Grammar:
        operators = self.vocabulary.operators
        symbols = [
            *(Symbol(op, takes=(0,) * operators[op].arity) for op in map(self.vocabulary.opcode, self.primitives)),
            *(Symbol(VARIABLE, column=column) for column in range(len(self.variables))),
            *constant_symbols(self.constants),
        ]
        return build_grammar(symbols, self.breeding, self.max_size, self.max_depth)

    def present(self, tree: Array, loss: float | None = None) -> Formula:
        return Formula(tree, self.variables, loss, self.vocabulary)

    def allows(self, tree: Array) -> bool:
        """Whether the tree keeps to the primitives and the limits."""
        is_known = set(tree["op"][tree["arity"] > 0].tolist()) <= self._opcodes
        return (
            is_known and len(tree) <= self.max_size and (self.max_depth is None or tree_depth(tree) <= self.max_depth)
        )

    @functools.cached_property
    def _opcodes(self) -> set[int]:
        return set(map(self.vocabulary.opcode, self.primitives))

    def check_primitives(self, tree: Array, formula: object) -> None:
        operators = self.vocabulary.operators
        allowed = [operators[self.vocabulary.opcode(each)].name for each in self.primitives]
        for opcode in set(tree["op"][tree["arity"] > 0].tolist()):
            if operators[opcode].name not in allowed:
                raise ValueError(
                    f"{formula} uses {operators[opcode].name}, but the primitives are {', '.join(allowed)}"
                )

    def tree_of(self, formula: Formula | str) -> Array:
        """A user's formula as a tree of this space."""
        tree, _ = parse(str(formula) if isinstance(formula, Formula) else formula, self.variables, self.vocabulary)
        self.check_primitives(tree, formula)
        self.check_limits(tree, formula)
        if any(each.whole for each in constant_symbols(self.constants)):  # so that mutation keeps them in their range
            symbols, values = self.grammar().symbols, tree["value"]
            for each in symbols[symbols["whole"]]:
                is_within = (each["low"] <= values) & (values <= each["high"]) & (values % 1 == 0)
                tree["column"][is_within & (tree["op"] == CONSTANT)] = each["column"]
        return tree

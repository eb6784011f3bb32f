"""Text to tree, by operator precedence. Nothing is evaluated and nothing recurses."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, NoReturn

from asyncgp._jit._compile import Array
from asyncgp._support._checks import unknown
from asyncgp._support._text import shortened
from asyncgp.trees._lookups import MOST_LISTED, lookup
from asyncgp.trees._nodes import CONSTANT, MAX_SIZE, VARIABLE, Node, as_tree, branch
from asyncgp.trees._primitives import OPCODES, POWER, PRIMITIVES
from asyncgp.trees._vocabulary import BUILT_IN, Vocabulary
from asyncgp.trees.formulas._printing import OTHERWISE, PLAIN_NAME

MAX_LENGTH = 1_000_000

_NUMBER, _QUOTED = r"(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?", r"`(?:[^`]|``)*+`"
_TOKEN = re.compile(
    rf"(?P<number>{_NUMBER})|(?P<name>{PLAIN_NAME}|{_QUOTED})"
    rf"(?:(?<!`)(?P<call>\s*+\()|\s*+\{{(?P<table>(?:[^`{{}}]|{_QUOTED})*+)\}})?|(?P<comment>(?<=\n)#.*)|(?P<mark>\*\*|\S)"
)
_TABLE_ENTRY = re.compile(rf"\s*+(?P<label>\w++|{_QUOTED})\s*+:\s*+(?P<value>[-+]?{_NUMBER})\s*+(?:,|\Z)")
_INFIX = {primitive.symbol: opcode for opcode, primitive in enumerate(PRIMITIVES) if primitive.arity == 2}
_INFIX["^"] = _INFIX["**"]
_BRACKET = -1


def _unquoted(name: str) -> str:
    return name[1:-1].replace("``", "`") if name.startswith("`") else name


class _Operand(NamedTuple):
    """A subtree that has been read."""

    nodes: list[Node]
    literal: str = ""  # its text, if it is a bare number


class _Pending(NamedTuple):
    """An operator or a bracket that waits for its operands."""

    op: int
    operands_before: int = -1  # set where a bracket opened


class _Parser:
    """The two stacks of the shunting-yard algorithm."""

    def __init__(self, variables: Sequence[str] | None, vocabulary: Vocabulary) -> None:
        self._vocabulary, self._operators = vocabulary, vocabulary.operators
        self.columns = {name: column for column, name in enumerate(variables or ())}
        self._takes_new_names = variables is None
        self._operands: list[_Operand] = []
        self._pending: list[_Pending] = []
        self._position = self._size = self._listed = 0

    def parse(self, tokens: Iterator[re.Match[str]]) -> list[Node]:
        wants_operand = True
        for token in tokens:
            self._position = token.start()
            wants_operand = self._read_operand(token) if wants_operand else self._read_operator(token)
            if len(self._pending) > MAX_SIZE:
                self._fail(f"it is nested more than {MAX_SIZE:,} deep")
        if wants_operand:
            self._fail("it ends where a number or a name should follow")
        self._apply_down_to(0)
        if self._pending:
            self._fail("a bracket is never closed")
        return self._operands[0].nodes

    def _fail(self, cause: str) -> NoReturn:
        raise ValueError(f"cannot read the formula at character {self._position + 1}: {cause}") from None

    def _read_operand(self, token: re.Match[str]) -> bool:
        """Returns whether an operand is still wanted, as does `_read_operator`."""
        if token["call"]:
            try:
                self._pending.append(_Pending(self._vocabulary.opcode(token["name"]), len(self._operands)))
            except ValueError as error:
                self._fail(str(error))
        elif token["mark"] == "(":
            self._pending.append(_Pending(_BRACKET, len(self._operands)))
        elif token["mark"] == "-":
            self._pending.append(_Pending(OPCODES["neg"]))
        elif token["mark"] is None:
            self._count_node()
            nodes = [self._leaf(token)] if token["table"] is None else self._table(token["name"], token["table"])
            self._operands.append(_Operand(nodes, token["number"] or ""))
            return False
        elif token["mark"] != "+":
            self._fail(f"expected a number or a name, not {shortened(token[0])!r}")
        return True

    def _number(self, text: str) -> float:
        if not math.isfinite(value := float(text)):
            self._fail(f"{text[:30]} is too large for a number")
        return value

    def _column(self, name: str) -> int:
        if name not in self.columns and not self._takes_new_names:
            self._fail(unknown("variable", shortened(name, 100), self.columns))
        return self.columns.setdefault(name, len(self.columns))

    def _leaf(self, token: re.Match[str]) -> Node:
        if token["number"]:
            return Node(CONSTANT, value=self._number(token["number"]))
        if token["name"] == "pi" and "pi" not in self.columns:
            return Node(CONSTANT, value=math.pi)
        return Node(VARIABLE, column=self._column(_unquoted(token["name"])))

    def _table(self, category: str, entries: str) -> list[Node]:
        values, position = dict[int, float](), 0
        while (entry := _TABLE_ENTRY.match(entries, position)) and entry["label"] != OTHERWISE:
            self._listed += 1
            if self._listed > MOST_LISTED:
                self._fail(f"its tables list more than {MOST_LISTED:,} labels")
            if (column := self._column(f"{_unquoted(category)}={_unquoted(entry['label'])}")) in values:
                self._fail(f"the table lists {shortened(entry['label'], 100)} twice")
            values[column], position = self._number(entry["value"]), entry.end()
        if not entry or entry.end() < len(entries):
            self._fail(f"a table must read like {shortened(category, 100)}{{a: 1.5, b: -2, {OTHERWISE}: 0}}")
        return lookup(values, values.values(), self._number(entry["value"]))

    def _read_operator(self, token: re.Match[str]) -> bool:
        mark = token["mark"]
        if mark in _INFIX:
            binding = PRIMITIVES[_INFIX[mark]].binding
            self._apply_down_to(binding + (binding == POWER))  # powers group from the right
            self._pending.append(_Pending(_INFIX[mark]))
            return True
        if mark not in (",", ")"):
            self._fail(f"expected an operator, not {shortened(token[0])!r}")
        self._apply_down_to(0)
        if not self._pending or (mark == "," and self._pending[-1].op == _BRACKET):
            self._fail(f"{mark!r} is out of place")
        if mark == ")":
            self._close_bracket()
        return mark == ","

    def _close_bracket(self) -> None:
        op, before = self._pending.pop()
        if op != _BRACKET:
            primitive, given = self._operators[op], len(self._operands) - before
            if given != primitive.arity:
                self._fail(f"{primitive.name} takes {primitive.arity} argument(s), not {given}")
            self._apply(op)
        self._operands[-1] = _Operand(self._operands[-1].nodes)

    def _apply_down_to(self, binding: int) -> None:
        while self._pending and self._pending[-1].operands_before < 0:
            op = self._pending[-1].op
            if self._operators[op].binding < binding:
                return
            self._pending.pop()
            last = self._operands[-1]
            if op == OPCODES["neg"] and last.literal:
                self._operands[-1] = _Operand([Node(CONSTANT, value=-last.nodes[0].value)])
            elif op == OPCODES["pow"] and last.literal == "2":
                self._operands.pop()
                self._size -= 1
                self._apply(OPCODES["square"])
            else:
                self._apply(op)

    def _apply(self, op: int) -> None:
        arity = self._operators[op].arity
        nodes = branch(op, *(operand.nodes for operand in self._operands[-arity:]))
        self._count_node()
        self._operands[-arity:] = [_Operand(nodes)]

    def _count_node(self) -> None:
        """Over all the operands that wait, so that many large ones are refused before each is built."""
        self._size += 1
        if self._size > MAX_SIZE:
            self._fail(f"it has more than {MAX_SIZE:,} nodes")


def parse(
    text: str, variables: Sequence[str] | None, vocabulary: Vocabulary = BUILT_IN
) -> tuple[Array, tuple[str, ...]]:
    """The tree and its variables: those given, or else the names in the order that they appear."""
    if not isinstance(text, str):
        raise TypeError(f"a formula to parse must be text, not {text!r}")
    if len(text) > MAX_LENGTH:
        raise ValueError(f"a formula must be at most {MAX_LENGTH:,} characters long, not {len(text):,}")
    parser = _Parser(variables, vocabulary)
    tokens = (token for token in _TOKEN.finditer(text) if not token["comment"])
    return as_tree(parser.parse(tokens)), tuple(parser.columns)

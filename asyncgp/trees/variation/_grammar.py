"""Which nodes a tree may hold, in the arrays that creation and variation read."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from asyncgp._jit._compile import Array, Record, new_record, record_type
from asyncgp._support._checks import check_real
from asyncgp.trees._nodes import CONSTANT, NODE
from asyncgp.trees.variation._breeding import OPERATORS, STARTS, Breeding

MAX_ARITY = 8

SYMBOL = record_type(
    op=np.uint16,
    column=np.uint16,
    arity=np.uint8,
    type=np.uint8,
    whole=np.bool_,  # a constant that stays a whole number
    takes=(np.uint8, MAX_ARITY),
    least_size=np.int64,  # of any tree with this symbol at its root
    low=np.float64,
    high=np.float64,
)
# The symbols that return one type: functions from `first`, then leaves from `first_leaf` to `end`.
GROUP = record_type(first=np.int64, first_leaf=np.int64, end=np.int64, smallest=np.int64, least_size=np.int64)
HOLE = record_type(type=np.int32, depth=np.int32)
RULES = record_type(
    max_size=np.int64,
    max_depth=np.int64,
    start=np.int64,
    shallowest=np.int64,
    deepest=np.int64,
    inner_bias=np.float64,
    numeric_share=np.float64,
    step_by_loss=np.bool_,
    rate_totals=(np.float64, len(OPERATORS)),
)


class Symbol(NamedTuple):
    """One node that a tree may hold, with its types and its range."""

    op: int
    takes: tuple[int, ...] = ()
    type: int = 0  # a whole tree returns type 0
    column: int = 0
    low: float = 0.0
    high: float = 0.0
    whole: bool = False


class Grammar(NamedTuple):
    """The symbols of a space and the rules for breeding, as kernels take them."""

    symbols: Array
    groups: Array
    rules: Record
    graft: Array  # scratch from here on, so each population needs a copy
    holes: Array
    levels: Array

    def copy(self) -> "Grammar":
        return self._replace(graft=self.graft.copy(), holes=self.holes.copy(), levels=self.levels.copy())


def constant_symbols(constants: Any, type: int = 0) -> list[Symbol]:
    """From None, a pair (low, high) of reals, a `range` of whole numbers, or a list of those."""
    if constants is None:
        return []
    if isinstance(constants, range):
        if not constants or constants.step != 1:
            raise ValueError(f"a range of constants must rise in steps of 1 and not be empty, not {constants}")
        return [Symbol(CONSTANT, type=type, low=constants[0], high=constants[-1], whole=True)]
    if isinstance(constants, list | tuple) and all(isinstance(each, list | tuple | range) for each in constants):
        return [symbol for each in constants for symbol in constant_symbols(each, type)]
    if not isinstance(constants, list | tuple) or len(constants) != 2:
        raise TypeError(f"constants must be a pair (low, high), a range, a list of those or None, not {constants!r}")
    low, high = constants
    check_real("the lowest constant", low, -1e300)
    check_real("the highest constant", high, low, 1e300)
    return [Symbol(CONSTANT, type=type, low=low, high=high)]


def least_sizes(symbols: Sequence[Symbol]) -> dict[int, int]:
    """The size of the smallest tree of each type. A type that no finite tree returns is left out."""
    least: dict[int, int] = {}
    while True:
        before = dict(least)
        for symbol in symbols:
            if all(wanted in least for wanted in symbol.takes):
                size = 1 + sum(least[wanted] for wanted in symbol.takes)
                least[symbol.type] = min(size, least.get(symbol.type, size))
        if least == before:
            return least


def build_grammar(symbols: Sequence[Symbol], breeding: Breeding, max_size: int, max_depth: int | None) -> Grammar:
    least = least_sizes(symbols)
    table = np.zeros(len(symbols), SYMBOL)
    symbols = sorted(symbols, key=lambda each: (each.type, not each.takes))
    for name in ("op", "column", "type", "low", "high", "whole"):
        table[name] = [getattr(symbol, name) for symbol in symbols]
    table["least_size"] = 1
    for place, symbol in enumerate(symbols):
        if symbol.takes:
            table["arity"][place] = len(symbol.takes)
            table["takes"][place, : len(symbol.takes)] = symbol.takes
            table["least_size"][place] += sum(least[wanted] for wanted in symbol.takes)
    is_constant = table["op"] == CONSTANT
    table["column"][is_constant] = np.flatnonzero(is_constant)

    groups = np.zeros(max(least) + 1, GROUP)
    for returned, size in least.items():
        members = np.flatnonzero(table["type"] == returned)
        first_leaf = members[0] + np.count_nonzero(table["arity"][members])
        smallest = members[table["least_size"][members].argmin()]
        groups[returned] = (members[0], first_leaf, members[-1] + 1, smallest, size)

    rates = np.cumsum([breeding.operators.get(name, 0.0) for name in OPERATORS], dtype=float)
    depth_limit = int(min(max_size, math.inf if max_depth is None else max_depth))
    rules = new_record(
        RULES,
        max_size=max_size,
        max_depth=depth_limit,
        start=STARTS.index(breeding.start),
        shallowest=min(breeding.start_depth[0], depth_limit),
        deepest=min(breeding.start_depth[1], depth_limit),
        inner_bias=breeding.inner_bias,
        numeric_share=breeding.numeric_share,
        step_by_loss=breeding.numeric_step == "loss",
        rate_totals=rates / rates[-1],
    )
    room = max_size + MAX_ARITY
    return Grammar(table, groups, rules, np.zeros(room, NODE), np.zeros(room, HOLE), np.zeros(room, np.int32))

"""How each population searches. The saved one tries everything; each island takes a narrower bet."""

import functools
from typing import Any, NamedTuple

import numpy as np

from asyncgp._jit._compile import Array, Record, new_record
from asyncgp.problems.regression.terms._growing import OPERATORS, STYLE
from asyncgp.problems.regression.terms._links import LINKS
from asyncgp.problems.regression.terms._model import (
    ANGLES,
    GROWTHS,
    PRODUCT,
    RECIPROCAL,
    ROOT,
    SUM,
    TRANSCENDENTAL,
    WAVES,
)
from asyncgp.problems.regression.terms._mover import HABITS, MOST_FUNCTIONS, MOVES
from asyncgp.problems.regression.terms._samples import FIRST_ISLAND, MAIN
from asyncgp.trees._nodes import VARIABLE
from asyncgp.trees._primitives import OPCODES
from asyncgp.trees.formulas._space import FormulaSpace
from asyncgp.trees.variation._grammar import Grammar, Symbol, build_grammar, constant_symbols

# How often a primitive is drawn, if not once.
_FREQUENCY = {"mul": 4, "div": 4, "add": 3, "sub": 3, "square": 4, "sqrt": 2, "exp": 3, "log": 2, "sin": 3, "cos": 3}


class Bet(NamedTuple):
    basis: int
    links: dict[int, float]
    left_out: tuple[str, ...]
    operators: dict[str, float]
    moves: dict[str, float]
    term_size: int = 20
    again: float = 0.3
    longer: float = 0.45
    plain: float = 0.7
    centred: float = 0.05


_MOVES = {"multiply": 4, "add": 3, "shift": 1.5, "wrap": 2, "scale": 0.7, "power": 0.1, "snap": 0.5}
_MOVES |= {"rename": 1.5, "echo": 0.7, "shrink": 1.5, "rebase": 0.7, "vary": 4}
_OPERATORS = {"change": 10, "sprout": 3, "invent": 3, "borrow": 1.5, "distil": 2}
_OPERATORS |= {"remove": 0.4, "multiply": 0.5, "refit": 0.6}
SAVED = Bet(
    MAIN,
    {SUM: 6, PRODUCT: 3, RECIPROCAL: 0.5, ROOT: 0.5},
    (),
    _OPERATORS | {"sprout": 6, "invent": 6, "borrow": 3, "multiply": 0.1, "relink": 0.8},
    _MOVES,
    plain=0.4,
    centred=0.3,
)
ISLAND = Bet(MAIN, {}, (), _OPERATORS, _MOVES)
# The three cycles' lengths share no factor, so in time every combination is tried.
ISLAND_LINKS = (PRODUCT, SUM, PRODUCT, ROOT, PRODUCT, SUM, PRODUCT, RECIPROCAL, SUM, PRODUCT, SUM)
ISLAND_BASES = tuple(FIRST_ISLAND + each for each in (0, 1, 2, 0, 1, 2, 3))
ISLAND_LEFT_OUT = ((), TRANSCENDENTAL, (*GROWTHS, *ANGLES), (*WAVES, *ANGLES), (*GROWTHS, *ANGLES))


def bet_of(population: int) -> Bet:
    if population == 0:
        return SAVED
    cycles: tuple[tuple[Any, ...], ...] = (ISLAND_BASES, ISLAND_LINKS, ISLAND_LEFT_OUT)
    basis, link, left_out = (cycle[(population - 1) % len(cycle)] for cycle in cycles)
    return ISLAND._replace(basis=basis, links={link: 1}, left_out=left_out)


def _totals(chances: list[float]) -> Array:
    totals: Array = np.cumsum(chances) / sum(chances)
    return totals


class Portfolio:
    """Turns bets into what kernels read, within a space's primitives and limits."""

    def __init__(self, space: FormulaSpace, links: set[int], probe: Record, favourites: Array) -> None:
        self._space, self._probe, self._favourites = space, probe, favourites
        operators = space.vocabulary.operators
        self._opcodes = {operators[op].name: op for op in map(space.vocabulary.opcode, space.primitives)}
        self.links = {link for link in links if set(LINKS[link].needs) <= self._opcodes.keys()}
        self.primitives = sum(1 << op for name, op in self._opcodes.items() if name in OPCODES)
        self.grammar = functools.cache(self._grammar)

    def _drawn(self, left_out: tuple[str, ...]) -> list[str]:
        """`pow` comes only with a constant exponent, and `neg` is only for printing."""
        unused = {*left_out, "pow", "neg"}
        return [name for name in self._opcodes if name not in unused for _ in range(_FREQUENCY.get(name, 1))]

    def _grammar(self, left_out: tuple[str, ...], term_size: int) -> Grammar:
        space, operators = self._space, self._space.vocabulary.operators
        symbols = [
            Symbol(op, takes=(0,) * operators[op].arity) for op in map(self._opcodes.__getitem__, self._drawn(left_out))
        ]
        inputs = len(space.variables)
        symbols += [Symbol(VARIABLE, column=column) for column in range(inputs)] * max(1, 8 // inputs)
        symbols += constant_symbols([space.constants, range(1, 3)])
        return build_grammar(symbols, space.breeding, min(term_size, space.max_size), space.max_depth)

    def style(self, bet: Bet) -> Record:
        links = {link: chance for link, chance in bet.links.items() if link in self.links} or {SUM: 1.0}
        return new_record(
            STYLE,
            operator_totals=_totals([bet.operators.get(name, 0) for name in OPERATORS[:-1]]),
            link_totals=_totals([links.get(link, 0) for link in range(len(LINKS))]),
            term_size=bet.term_size,
            again=bet.again,
        )

    def habits(self, bet: Bet) -> Record:
        operators = self._space.vocabulary.operators
        unary = [name for name in self._drawn(bet.left_out) if operators[self._opcodes[name]].arity == 1]
        # Counted from 1, and negative if the argument's scale matters.
        functions = [
            (self._opcodes[name] + 1) * (1 if name in ("square", "sqrt", "abs", "log") else -1) for name in unary
        ]
        has_sums = "add" in self._opcodes
        is_possible = {
            "add": has_sums,
            "shift": has_sums,
            "echo": has_sums,
            "rebase": "div" in self._opcodes,
            "wrap": unary,
            "power": "pow" in self._opcodes,
        }
        return new_record(
            HABITS,
            probe=self._probe,
            inputs=len(self._space.variables),
            favourites=self._favourites,
            move_totals=_totals([bet.moves[name] if is_possible.get(name, True) else 0 for name in MOVES]),
            functions=np.resize(functions, MOST_FUNCTIONS),
            function_count=min(len(functions), MOST_FUNCTIONS),
            longer=bet.longer,
            plain=bet.plain,
            centred=bet.centred,
        )

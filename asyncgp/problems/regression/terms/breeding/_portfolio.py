"""Strategies as kernels read them."""

import functools

import numpy as np

from asyncgp._jit._compile import Array, Record, new_record
from asyncgp.problems.regression.terms._settings import SearchSettings, Strategy
from asyncgp.problems.regression.terms._space import ModelSpace
from asyncgp.problems.regression.terms.breeding._families import family_trees
from asyncgp.problems.regression.terms.breeding._growing import MATING_RATES, OPERATORS
from asyncgp.problems.regression.terms.breeding._mutator import MOST_FUNCTIONS, MOVES, MUTATION_RATES
from asyncgp.problems.regression.terms.links import LINKS, SUM
from asyncgp.trees._nodes import VARIABLE
from asyncgp.trees._primitives import OPCODES
from asyncgp.trees.variation._grammar import Grammar, Symbol, build_grammar, constant_symbols


def _totals(chances: list[float]) -> Array:
    totals: Array = np.cumsum(chances) / sum(chances)
    return totals


class Portfolio:
    """Turns strategies into what kernels read, within a space's primitives and limits."""

    def __init__(
        self, space: ModelSpace, settings: SearchSettings, links: set[int], probe: Record, favourites: Array
    ) -> None:
        self._space, self._settings, self._probe, self._favourites = space, settings, probe, favourites
        operators = space.vocabulary.operators
        self._opcodes = {operators[op].name: op for op in map(space.vocabulary.opcode, space.primitives)}
        self.links = {link for link in links if set(LINKS[link].needs) <= self._opcodes.keys()}
        self.primitives = sum(1 << op for name, op in self._opcodes.items() if name in OPCODES)
        self.grammar, self.families = functools.cache(self._grammar), functools.cache(self._families)

    def _families(self, left_out: tuple[str, ...]) -> Array:
        return family_trees(self.primitives & ~sum(1 << OPCODES[name] for name in left_out))

    def _drawn(self, left_out: tuple[str, ...]) -> list[str]:
        """`pow` comes only with a constant exponent, and `neg` is only for printing."""
        unused = {*left_out, *self._space.only_in_families, "pow", "neg"}
        return [
            name for name in self._opcodes if name not in unused for _ in range(self._settings.frequencies.get(name, 1))
        ]

    def _grammar(self, left_out: tuple[str, ...], term_size: int) -> Grammar:
        space, operators = self._space, self._space.vocabulary.operators
        symbols = [
            Symbol(op, takes=(0,) * operators[op].arity) for op in map(self._opcodes.__getitem__, self._drawn(left_out))
        ]
        inputs = len(space.variables)
        symbols += [Symbol(VARIABLE, column=column) for column in range(inputs)] * max(1, 8 // inputs)
        symbols += constant_symbols([space.constants, range(1, 3)])
        return build_grammar(symbols, space.breeding, min(term_size, space.max_size), space.max_depth)

    def mating(self, strategy: Strategy) -> Record:
        links = {link: chance for link, chance in strategy.links.items() if link in self.links} or {SUM: 1.0}
        return new_record(
            MATING_RATES,
            operator_totals=_totals([strategy.operators.get(name, 0) for name in OPERATORS[:-1]]),
            link_totals=_totals([links.get(link, 0) for link in range(len(LINKS))]),
            term_size=strategy.term_size,
            again=strategy.again,
            attempts=strategy.attempts,
            family=strategy.family * bool(len(self.families(strategy.left_out))),
            retune=strategy.retune,
            worth_refining=strategy.worth_refining,
        )

    def rates(self, strategy: Strategy) -> Record:
        operators = self._space.vocabulary.operators
        unary = [name for name in self._drawn(strategy.left_out) if operators[self._opcodes[name]].arity == 1]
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
            MUTATION_RATES,
            probe=self._probe,
            inputs=len(self._space.variables),
            favourites=self._favourites,
            move_totals=_totals([strategy.moves[name] if is_possible.get(name, True) else 0 for name in MOVES]),
            functions=np.resize(functions, MOST_FUNCTIONS),
            function_count=min(len(functions), MOST_FUNCTIONS),
            longer=strategy.longer,
            plain=strategy.plain,
            centred=strategy.centred,
            comparable=strategy.comparable,
            fastest_wave=strategy.fastest_wave,
        )

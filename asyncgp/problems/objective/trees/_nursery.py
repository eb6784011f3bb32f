"""Breeds the candidates among which the learner chooses."""

import numpy as np

from asyncgp._jit._compile import Array, bind, new_record
from asyncgp._jit._random import STREAM
from asyncgp.problems.objective.trees._fingerprints import TreeSpace
from asyncgp.trees._nodes import CONSTANT, NODE, VARIABLE
from asyncgp.trees._primitives import ADD, DIV, MUL, SUB
from asyncgp.trees.formulas._space import USUAL_PRIMITIVES, FormulaSpace
from asyncgp.trees.variation._breeding import COPY, NUMERIC
from asyncgp.trees.variation._grammar import Grammar
from asyncgp.trees.variation._litters import LITTER_OPERATORS, RANDOM, RECIPE, ROUND, breed_litter

_RATES = {
    **{"crossover": 2.0, "subtree": 1.0, "point": 2.0, "insert": 2.0, "delete": 1.5, "numeric": 1.0},
    **{"combine": 2.5, "swap": 0.5, "round": 0.3, "random": 0.3},
}
USUAL_BOLDNESS = 0.3
_FOUNDERS_DEPTHS = 2, 4
_ARITHMETIC_WEIGHT, _VARIABLE_WEIGHT = 7, 2


def draw(random: np.random.Generator, weights: Array, count: int) -> Array:
    """Like `random.choice` with `p=`, which takes several times as long."""
    totals = weights.cumsum()
    return totals[:-1].searchsorted(random.random(count) * totals[-1], side="right")


def _favouring_plain_formulas(space: FormulaSpace) -> Grammar:
    """Variables are drawn more often than constants. Among the default primitives, arithmetic outweighs the rest."""
    grammar = space.grammar()
    symbols = grammar.symbols
    counts = np.where(symbols["op"] == VARIABLE, _VARIABLE_WEIGHT, 1)
    if space.primitives == USUAL_PRIMITIVES:
        counts[np.isin(symbols["op"], (ADD, SUB, MUL, DIV))] = _ARITHMETIC_WEIGHT
    # The old table stays in front, since each constant names its symbol by its place there.
    table = np.concatenate([symbols, symbols.repeat(counts)], dtype=symbols.dtype)
    groups = grammar.groups.copy()
    groups["first"], groups["end"] = len(symbols), len(table)
    groups["first_leaf"] = len(symbols) + counts[symbols["arity"] > 0].sum()
    return grammar._replace(symbols=table, groups=groups)


class Nursery:
    """Breeds litters: arrays with a row for each tree. `rates` has the usual weight of each of `LITTER_OPERATORS`."""

    def __init__(self, space: TreeSpace) -> None:
        self._grammar = grammar = (
            _favouring_plain_formulas(space) if isinstance(space, FormulaSpace) else space.grammar()
        )
        rules = grammar.rules
        rules["shallowest"], rules["deepest"] = (min(depth, rules["max_depth"]) for depth in _FOUNDERS_DEPTHS)
        self.rates = np.array([_RATES.get(name, 0.0) for name in LITTER_OPERATORS])
        constants = grammar.symbols[grammar.symbols["op"] == CONSTANT]
        self.rates[NUMERIC] *= len(constants) > 0
        self.has_reals = not constants["whole"].all()
        self.rates[ROUND] *= self.has_reals
        self._second_rates = self.rates.copy()
        self._second_rates[[RANDOM, ROUND]] *= 0, 6
        self._stream, self._spare = new_record(STREAM), np.zeros(space.max_size, NODE)
        self._nobody = rows = np.zeros((1, space.max_size), NODE)
        self._breed = bind(breed_litter, grammar, self._stream, np.zeros(1, RECIPE), rows, rows, self._spare, rows)

    def founders(self, random: np.random.Generator, count: int) -> Array:
        recipes = np.zeros(count, RECIPE)
        recipes["first"], recipes["second"] = RANDOM, COPY
        return self.breed(random, recipes, self._nobody, self._nobody)

    def recipes(
        self, random: np.random.Generator, count: int, mothers: Array, fathers: Array, rates: Array, boldness: float
    ) -> Array:
        """`mothers` and `fathers` weigh the rows. `boldness` is the chance that a child is changed a second time."""
        recipes = np.zeros(count, RECIPE)
        recipes["mother"], recipes["father"] = draw(random, mothers, count), draw(random, fathers, count)
        recipes["first"] = draw(random, rates, count)
        recipes["second"] = np.where(random.random(count) < boldness, draw(random, self._second_rates, count), COPY)
        return recipes

    def breed(self, random: np.random.Generator, recipes: Array, mothers: Array, fathers: Array) -> Array:
        litter = np.empty((len(recipes), len(self._spare)), NODE)
        self._stream["state"] = random.bit_generator.random_raw()
        self._breed(self._grammar, self._stream, recipes, mothers, fathers, self._spare, litter)
        return litter

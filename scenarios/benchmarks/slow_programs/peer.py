"""DEAP's generational loop on the same tasks, under the same limits on size. Only changed trees are scored."""

import functools
import random

import numba
import numpy as np
from deap import base, gp, tools

from scenarios.benchmarks.slow_programs.tasks import LAWS, MOST_SCORINGS, SOLVED, error
from scenarios.programs import ant, multiplexer

POPULATIONS = {"ant": (100, 500, 2000), "multiplexer": (250, 1000, 4000)} | dict.fromkeys(LAWS, (100, 300, 1000))
CROSSOVER, MUTATION, TOURNAMENT = 0.8, 0.2, 7

_ANT_ARITIES = {"if_food_ahead": 2, "do2": 2, "do3": 3, "move": 0, "left": 0, "right": 0}
_ANT_CODES = {name: code for code, name in enumerate(_ANT_ARITIES)}
_ARITIES, _AHEAD, _FOOD = np.array([*_ANT_ARITIES.values()]), np.array(ant.AHEAD), np.frombuffer(ant.FOOD, np.uint8)
_STEPS = ant.STEPS


@numba.njit
def walk(codes):
    """`ant.pellets_missed` for a program in prefix order, compiled because DEAP needs millions of walks."""
    ends = np.empty(len(codes), np.int64)
    for place in range(len(codes) - 1, -1, -1):
        ends[place] = place + 1
        for _ in range(_ARITIES[codes[place]]):
            ends[place] = ends[ends[place]]
    food, waiting = _FOOD.copy(), np.zeros(len(codes) + 1, np.int64)
    cell = heading = steps = top = 0
    while steps < _STEPS:
        top = max(top - 1, -1)
        place, top = (waiting[top], top) if top >= 0 else (0, 0)
        code, first = codes[place], place + 1
        if code == 0:
            waiting[top] = first if food[_AHEAD[heading, cell]] else ends[first]
            top += 1
        elif code < 3:
            for argument in range(code + 1):
                waiting[top + code - argument], first = first, ends[first]
            top += code + 1
        elif code == 3:
            cell, steps = _AHEAD[heading, cell], steps + 1
            food[cell] = 0
        else:
            heading, steps = (heading + (3 if code == 4 else 1)) % 4, steps + 1
    return food.sum()


def _value(tree, meanings):
    """Several times quicker than `gp.compile`."""
    stack = []
    for node in reversed(tree):
        if node.arity:
            arguments = stack[: -node.arity - 1 : -1]
            stack[-node.arity :] = [meanings[node.name](*arguments)]
        else:
            stack.append(meanings.get(node.name, node.value))
    return stack[0]


def _primitive_set(arities):
    primitives = gp.PrimitiveSet("task", 0)
    for name, arity in arities.items():
        if arity:
            primitives.addPrimitive(print, arity, name)  # never called: `_value` goes by the name
        else:
            primitives.addTerminal(name, name)
    return primitives


def _constant():
    return random.choice((1.0, 2.0, round(random.uniform(-5, 5), 2)))


def _posed(task, seed):
    """The primitives, the loss, the loss that solves the task, and the largest size."""
    if task == "ant":
        return _primitive_set(_ANT_ARITIES), lambda tree: walk(np.array([_ANT_CODES[n.name] for n in tree])), 0, 60
    if task == "multiplexer":
        functions = multiplexer.PROGRAMS.functions
        meanings = {each.name: each.function for each in functions}
        meanings |= dict(zip(multiplexer.INPUTS, multiplexer.COLUMNS, strict=True))
        arities = {each.name: len(each.takes) for each in functions} | dict.fromkeys(multiplexer.INPUTS, 0)
        return _primitive_set(arities), lambda tree: (_value(tree, meanings) ^ multiplexer.WANTED).bit_count(), 0, 100
    law = LAWS[task]
    rows, targets = law.table(seed)
    functions = (np.add, np.subtract, np.multiply, np.divide, np.square, np.sqrt, np.exp, np.log, np.sin, np.cos)
    meanings = {each.__name__: each for each in functions} | dict(zip(law.ranges, rows.T.copy(), strict=True))
    primitives = _primitive_set({each.__name__: each.nin for each in functions} | dict.fromkeys(law.ranges, 0))
    primitives.addEphemeralConstant("constant", _constant)
    return primitives, lambda tree: error(_value(tree, meanings), targets), SOLVED * targets.var(), 40


class _Fitness(base.Fitness):
    """Lower is better."""

    weights = (-1.0,)


def _individual(nodes):
    tree = gp.PrimitiveTree(nodes)
    tree.fitness = _Fitness()
    return tree


@np.errstate(all="ignore")
def scorings_to_solve(task, size, seed):
    """The scorings spent, and whether they solved the task."""
    random.seed(seed)
    primitives, loss, goal, largest = _posed(task, seed)
    graft = functools.partial(gp.genGrow, min_=0, max_=2)
    population, scorings = [], 0
    while len(population) < size:
        if len(tree := _individual(gp.genHalfAndHalf(primitives, 1, 4))) <= largest:
            population.append(tree)
    while True:
        for tree in population:
            if not tree.fitness.valid:
                tree.fitness.values, scorings = (cost := loss(tree),), scorings + 1
                if cost <= goal or scorings == MOST_SCORINGS[task]:
                    return scorings, bool(cost <= goal)
        parents, population = tools.selTournament(population, size, TOURNAMENT), []
        for pair in zip(parents[::2], parents[1::2], strict=True):
            children = [_individual(parent) for parent in pair]
            if crossed := random.random() < CROSSOVER:
                gp.cxOnePoint(*children)
            for parent, child in zip(pair, children, strict=True):
                if mutated := random.random() < MUTATION:
                    gp.mutUniform(child, graft, primitives)
                population.append(child if (crossed or mutated) and len(child) <= largest else parent)

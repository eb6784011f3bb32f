"""The genome: a model, and then the formula that prints it.

A model is `link(offset + weight*term + ...)`. Under the product link a term may be *logged*, so that its weight is an
exponent. The model is laid out like a tree, so `copy_tree` copies it whole or a term at a time:

    HEAD        op: the link; value: the offset; type: 1 if a product is negative
    NOTES       value: the share of the first frame's variance that is left, which until scoring is the mother's;
                span, column: the nodes added to hers, and removed; arity: BRED, PRINTED or SEED;
                type: how many times over to quadruple the price of a node when pruning
    each term   op: LOGGED or PLAIN; value: the weight; arity: 1 if its constants may move; type: 1 if it is negative;
                and then its tree

The formula starts at `printed_at`, after an APPRAISAL. Until a child is scored, that space holds its population's
front instead.
"""

import numpy as np

from asyncgp._jit._compile import Array, Record, as_int, kernel, read_as, record_type, subroutine
from asyncgp.trees._nodes import CONSTANT, copy_nodes
from asyncgp.trees._primitives import ADD, DIV, EXP, LOG, MUL, NEG, OPCODES, SQRT, SQUARE, SUB
from asyncgp.trees.simplifying._products import is_fixed_power

HEAD, NOTES, FIRST_TERM = range(3)
SUM, PRODUCT, RECIPROCAL, ROOT = range(4)
PLAIN, LOGGED = range(2)
# A SEED has a formula and no model yet. It is scored as it stands too.
BRED, PRINTED, SEED = range(3)

# Functions of a pure number.
WAVES, GROWTHS, ANGLES = ("sin", "cos"), ("exp", "log", "tanh"), ("asin", "acos", "atan")
TRANSCENDENTAL = (*WAVES, *GROWTHS, *ANGLES)
_TRANSCENDENTAL_BITS = sum(1 << OPCODES[name] for name in TRANSCENDENTAL)

MOST_TERMS = 40
_SPARE_NODES = 120  # for the terms' own nodes, and for those that a child has before it is pruned

STAIR = record_type(bar=np.float64, cost=np.float64)  # the size of a node
# What choosing among formulas needs to know of the model behind each.
APPRAISAL = record_type(risk=np.float64, unused=np.float64)


def genome_length(max_size: int) -> int:
    return 2 * (max_size + 1) + _SPARE_NODES


@kernel
def is_transcendental(op: int) -> bool:
    return op < 64 and (_TRANSCENDENTAL_BITS >> op) & 1 == 1


@kernel
def printed_at(genome: Array) -> int:
    return (len(genome) + _SPARE_NODES) // 2


@kernel
def stair_at(genome: Array, size: int) -> Record:
    """The front at this size, as it was when the child was bred."""
    return read_as(genome[printed_at(genome) + size], STAIR)


@kernel
def appraise(printed: Array, risk: float) -> None:
    appraisal = read_as(printed[0], APPRAISAL)
    appraisal.risk, appraisal.unused = risk, 0.0


@kernel
def start_model(model: Array, link: int) -> None:
    model[HEAD].op, model[HEAD].span, model[HEAD].type, model[HEAD].value = link, FIRST_TERM, 0, 0.0


@kernel
def count_terms(model: Array) -> int:
    count, term = 0, FIRST_TERM
    while term < model[HEAD].span:
        count, term = count + 1, term + model[term].span
    return count


@kernel
def term_at(model: Array, index: int) -> int:
    term = as_int(FIRST_TERM)
    for _ in range(index):
        term += model[term].span
    return term


@kernel
def append_term(model: Array, tree: Array, position: int, form: int, is_new: bool) -> None:
    """Does nothing if the model is full."""
    term, span = as_int(model[HEAD].span), as_int(tree[position].span)
    if term + 1 + span <= len(model):
        model[term].op, model[term].span, model[term].arity = form, span + 1, is_new
        copy_nodes(tree, position, span, model, term + 1)
        model[HEAD].span += span + 1


@subroutine
def add_terms(model: Array, tree: Array) -> None:
    """Adds a tidy tree, in as many parts as can have a weight of their own. It may be overwritten."""
    position, size = 0, as_int(tree[0].span)
    plain_until = 0 if model[HEAD].op == PRODUCT else size
    while position < size:
        node, is_plain = tree[position], position < plain_until
        op, end = node.op, position + node.span
        is_product = op == MUL or op == DIV or op == SQUARE or op == SQRT or is_fixed_power(tree, position)
        if is_plain and model[HEAD].op == PRODUCT and op == LOG:
            append_term(model, tree, position + 1, LOGGED, True)
        elif op == EXP and not is_plain:
            plain_until, end = end, position + 1
        elif op == NEG or ((op == ADD or op == SUB) if is_plain else is_product):
            end = position + 1
        elif op != CONSTANT:
            append_term(model, tree, _without_coefficient(tree, position), PLAIN if is_plain else LOGGED, True)
        position = end


@kernel
def _without_coefficient(tree: Array, root: int) -> int:
    """Takes the constant off the front of a product, in place. Gives the new root."""
    leaf = root
    while tree[leaf].op == MUL or (leaf == root and tree[leaf].op == DIV):
        leaf += 1
    if leaf == root or tree[leaf].op != CONSTANT:
        return root
    if tree[leaf - 1].op == DIV:
        tree[leaf].value = 1.0
        return root
    for position in range(leaf - 2, root - 1, -1):
        tree[position + 2] = tree[position]
        tree[position + 2].span -= 2
    return root + 2
